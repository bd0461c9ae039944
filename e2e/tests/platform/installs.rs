//! The other ways to install: Kustomize, and the files of a release.

use std::{env::consts::ARCH, fs};

use etcd_operator_e2e::{
    Namespace,
    target::{self, CONFIG, HOME, OPERATORS, setting},
};
use serde_json::json;

use crate::turn;

/// A restore needs all three operators, and that the restore operator knows its own image.
async fn assert_operators_work() {
    // A namespace has its own path in the bucket, where no earlier cluster has a snapshot.
    let space = Namespace::new().await;
    target::run(&format!(
        "kubectl -n {HOME} wait deployment --all --for condition=Available --timeout 5m"
    ));

    space.cluster(json!({"size": 1})).await;
    space.back_up("one").await;
    let spec = json!({"backup": {"name": "one"}, "dryRun": true});
    assert!(space.restore("try", spec).await.restored_revision.is_some());

    space.kubectl("delete etcd,etcdbackup,etcdrestore --all --cascade=foreground");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn kustomize_installs_the_operators() {
    let _turn = turn().await;
    let overlay = tempfile::tempdir().unwrap();
    let folder = overlay.path().display();
    target::uninstall();

    target::run(&format!("cp -r {CONFIG} {folder}"));
    let images = OPERATORS.map(|name| {
        json!({
            "name": format!("localhost:5000/{name}"),
            "newName": format!("{}/{name}", setting("E2E_REGISTRY")),
            "newTag": setting("E2E_TAG"),
        })
    });
    let kustomization = json!({"resources": ["config/default"], "images": images});
    let file = format!("{folder}/kustomization.yaml");
    fs::write(file, kustomization.to_string()).unwrap();

    target::run(&format!("kubectl apply --server-side -k {folder}"));
    assert_operators_work().await;
    target::run(&format!(
        "kubectl delete -k {folder} -l app.kubernetes.io/part-of=etcd-operator"
    ));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_packaged_chart_and_the_plain_manifests_install_from_outside_the_checkout() {
    let _turn = turn().await;
    let dist = tempfile::tempdir().unwrap();
    let folder = dist.path().display();
    let version = env!("CARGO_PKG_VERSION");
    target::uninstall();
    target::dist(dist.path(), &["chart", "manifests", "plugin"]);

    // The plain manifests.
    target::run(&format!(
        "kubectl apply --server-side --force-conflicts -f {folder}/etcd-operator.yaml"
    ));
    assert_operators_work().await;
    target::run(&format!(
        "kubectl delete -f {folder}/etcd-operator.yaml -l app.kubernetes.io/part-of=etcd-operator"
    ));

    // The packaged chart.
    target::run(&format!(
        "env -C {folder} helm install etcd-operator etcd-operator-{version}.tgz \
         -n {HOME} --force-conflicts"
    ));
    assert_operators_work().await;

    // The plugin's archive.
    target::run(&format!(
        "tar -C {folder} -xf {folder}/kubectl-etcd-{version}-linux-{ARCH}.tar.gz"
    ));
    let output = target::run(&format!("{folder}/kubectl-etcd --version"));
    assert_eq!(output, format!("kubectl-etcd {version}\n"));
}
