//! OLM's two operators, from its own source, as Pods of the lab.

use etcd_operator_e2e::{
    Namespace,
    daemon::tool,
    target::{self, setting},
};

/// The name, in the lab's registry, of the image that [`start`] builds for one of OLM's programs.
pub fn image(program: &str) -> String {
    format!("{}/olm/{program}:test", setting("E2E_REGISTRY"))
}

/// Installs OLM's CRDs, and runs its operators in this namespace.
pub fn start(space: &Namespace) {
    build_images();

    let crds = tool("olm/crds");
    target::run(&format!("kubectl apply --server-side -f {crds}"));
    target::run(&format!(
        "kubectl wait --for condition=Established -f {crds}"
    ));

    let name = &space.name;
    relax_pod_security(space);
    target::run(&format!(
        "kubectl create clusterrolebinding {name} --clusterrole cluster-admin \
         --serviceaccount {name}:default"
    ));

    let flags = format!("-- --namespace {name} --writeStatusName=");
    let olm_flags = format!("{flags} --writePackageServerStatusName=");
    run_pod(space, "olm", &image("olm"), &olm_flags);
    let catalog_flags = format!(
        "{flags} --opmImage {} --util-image {}",
        image("opm"),
        image("cpb")
    );
    run_pod(space, "catalog", &image("catalog"), &catalog_flags);
}

/// Runs a catalog's image, and returns its address. A Pod that OLM made would need
/// grpc_health_probe, which only the official opm image has.
pub fn serve(space: &Namespace, catalog: &str) -> String {
    run_pod(space, "source", catalog, "");
    let ip = space.kubectl("get pod source -o jsonpath={.status.podIP}");
    format!("{ip}:50051")
}

/// Lets the namespace run Pods that do not meet the restricted standard.
pub fn relax_pod_security(space: &Namespace) {
    target::run(&format!(
        "kubectl label --overwrite namespace {} pod-security.kubernetes.io/enforce=baseline",
        space.name
    ));
}

fn build_images() {
    let lab = setting("E2E_LAB");
    for program in ["olm", "catalog", "opm"] {
        let binary = tool(&format!("olm/{program}"));
        target::run(&format!("{lab} image {} {binary}", image(program)));
    }

    // The job that unpacks a bundle runs /bin/cp on /bin/cpb.
    let layer_file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let layer = layer_file.display();
    target::run(&format!(
        "tar -C {} --transform s,^,bin/, -cf {layer} cpb",
        tool("olm")
    ));
    let registry = setting("E2E_REGISTRY");
    target::run(&format!(
        "crane append -b {registry}/library/busybox -f {layer} -t {}",
        image("cpb")
    ));
}

fn run_pod(space: &Namespace, name: &str, image: &str, arguments: &str) {
    space.kubectl(&format!(
        "run {name} --image {image} --image-pull-policy Always {arguments}"
    ));
    space.kubectl(&format!(
        "wait pod/{name} --for condition=Ready --timeout 5m"
    ));
}
