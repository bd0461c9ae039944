//! OLM's two operators, from its own source, as Pods of the lab.

use etcd_operator_e2e::{
    Namespace,
    daemon::tool,
    target::{self, setting},
};

pub fn image(program: &str) -> String {
    format!("{}/olm/{program}:test", setting("E2E_REGISTRY"))
}

fn run_pod(space: &Namespace, name: &str, image: &str, arguments: &str) {
    space.kubectl(&format!(
        "run {name} --image {image} --image-pull-policy Always {arguments}"
    ));
    space.kubectl(&format!(
        "wait pod/{name} --for condition=Ready --timeout 5m"
    ));
}

pub fn start(space: &Namespace) {
    for program in ["olm", "catalog", "opm"] {
        target::run(&format!(
            "{} image {} {}",
            setting("E2E_LAB"),
            image(program),
            tool(&format!("olm/{program}"))
        ));
    }
    // The job that unpacks a bundle runs /bin/cp on /bin/cpb.
    let layer = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    target::run(&format!(
        "tar -C {} --transform s,^,bin/, -cf {} cpb",
        tool("olm"),
        layer.display()
    ));
    target::run(&format!(
        "crane append -b {}/library/busybox -f {} -t {}",
        setting("E2E_REGISTRY"),
        layer.display(),
        image("cpb")
    ));

    let (name, crds) = (&space.name, tool("olm/crds"));
    target::run(&format!("kubectl apply --server-side -f {crds}"));
    target::run(&format!(
        "kubectl wait --for condition=Established -f {crds}"
    ));
    target::run(&format!(
        "kubectl label --overwrite namespace {name} pod-security.kubernetes.io/enforce=baseline"
    ));
    target::run(&format!(
        "kubectl create clusterrolebinding {name} --clusterrole cluster-admin --serviceaccount {name}:default"
    ));
    run_pod(
        space,
        "olm",
        &image("olm"),
        &format!("-- --namespace {name} --writeStatusName= --writePackageServerStatusName="),
    );
    let images = format!("--opmImage {} --util-image {}", image("opm"), image("cpb"));
    run_pod(
        space,
        "catalog",
        &image("catalog"),
        &format!("-- --namespace {name} --writeStatusName= {images}"),
    );
}

/// Returns its address. A Pod that OLM made would need grpc_health_probe, which only the official opm image has.
pub fn serve(space: &Namespace, catalog: &str) -> String {
    run_pod(space, "source", catalog, "");
    format!(
        "{}:50051",
        space.kubectl("get pod source -o jsonpath={.status.podIP}")
    )
}
