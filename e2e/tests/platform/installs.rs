use etcd_operator_e2e::{
    Namespace,
    target::{self, CONFIG, HOME, OPERATORS, setting},
};
use serde_json::json;

use crate::turn;

/// A restore needs all three operators, and that the restore operator knows its own image.
async fn works(space: &Namespace) {
    target::run(&format!(
        "kubectl -n {HOME} wait deployment --all --for condition=Available --timeout 5m"
    ));
    space.cluster(json!({"size": 1})).await;
    space.back_up("one").await;
    assert!(
        space
            .restore("try", json!({"backup": {"name": "one"}, "dryRun": true}))
            .await
            .restored_revision
            .is_some()
    );
    space.kubectl("delete etcd,etcdbackup,etcdrestore --all --cascade=foreground");
}

#[tokio::test]
async fn kustomize_installs_the_operators() {
    let (_turn, space, overlay) = (
        turn().await,
        Namespace::new().await,
        tempfile::tempdir().unwrap(),
    );
    target::uninstall();
    let at = overlay.path().display();
    target::run(&format!("cp -r {CONFIG} {at}"));
    let image = |name| json!({"name": format!("localhost:5000/{name}"), "newName": format!("{}/{name}", setting("E2E_REGISTRY")), "newTag": setting("E2E_TAG")});
    let kustomization = json!({"resources": ["config/default"], "images": OPERATORS.map(image)});
    std::fs::write(
        format!("{at}/kustomization.yaml"),
        kustomization.to_string(),
    )
    .unwrap();
    target::run(&format!("kubectl apply --server-side -k {at}"));
    works(&space).await;
    target::run(&format!(
        "kubectl delete -k {at} -l app.kubernetes.io/part-of=etcd-operator"
    ));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_packaged_chart_and_the_plain_manifests_install_from_outside_the_checkout() {
    let (_turn, space, dist) = (
        turn().await,
        Namespace::new().await,
        tempfile::tempdir().unwrap(),
    );
    target::uninstall();
    let at = dist.path().display();
    target::dist(dist.path(), &["chart", "manifests", "plugin"]);
    target::run(&format!(
        "kubectl apply --server-side --force-conflicts -f {at}/etcd-operator.yaml"
    ));
    works(&space).await;
    target::run(&format!(
        "kubectl delete -f {at}/etcd-operator.yaml -l app.kubernetes.io/part-of=etcd-operator"
    ));

    let version = env!("CARGO_PKG_VERSION");
    target::run(&format!(
        "env -C {at} helm install etcd-operator etcd-operator-{version}.tgz -n {HOME} --force-conflicts"
    ));
    works(&space).await;
    target::run(&format!(
        "tar -C {at} -xf {at}/kubectl-etcd-{version}-linux-{}.tar.gz",
        std::env::consts::ARCH
    ));
    assert_eq!(
        target::run(&format!("{at}/kubectl-etcd --version")),
        format!("kubectl-etcd {version}\n")
    );
}
