use etcd_operator_e2e::{
    Cluster, Namespace, Writer,
    target::{self, CHART, HOME, OPERATORS},
    throughout,
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use crate::turn;

fn may(operator: &str, request: &str) -> bool {
    target::try_line(&format!(
        "kubectl auth can-i --as system:serviceaccount:{HOME}:{operator} {request}"
    ))
    .is_ok()
}

#[tokio::test]
async fn an_upgrade_updates_the_crds_and_an_uninstall_leaves_the_clusters() {
    let (_turn, space) = (turn().await, Namespace::new().await);
    let cluster = space.cluster(json!({"size": 1})).await;
    let (writer, pods) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await,
    );
    target::uninstall();
    assert_eq!(
        target::run(&format!("kubectl -n {HOME} get deployment -o name")),
        ""
    );
    writer.makes_progress().await;

    let older = tempfile::tempdir().unwrap();
    target::try_run(
        "cp",
        &["-r", &format!("{CHART}/."), older.path().to_str().unwrap()],
        "",
    )
    .unwrap();
    let crd = older.path().join("files/crds/etcdclusters.yaml");
    std::fs::write(
        &crd,
        std::fs::read_to_string(&crd)
            .unwrap()
            .replace("name: Reason", "name: Former"),
    )
    .unwrap();
    let none = "clusterOperator.replicas=0,backupOperator.replicas=0,restoreOperator.replicas=0";
    target::run(&format!(
        "helm install etcd-operator {} -n {HOME} --set {none}",
        older.path().display()
    ));
    let columns = || {
        target::run(
            "kubectl get crd etcdclusters.etcd.database.coreos.com -o jsonpath={..additionalPrinterColumns}",
        )
    };
    assert!(columns().contains("Former"));
    target::helm_install("");
    assert!(!columns().contains("Former"));

    writer.verify(&cluster).await;
    assert_eq!(space.identities::<Pod>().await, pods);
    assert!(
        target::try_run(
            "helm",
            &["template", CHART, "--set", "clusterOperator.replica=2"],
            ""
        )
        .unwrap_err()
        .contains("replica")
    );
}

#[tokio::test]
async fn each_operator_writes_its_own_kinds_in_the_listed_namespaces_only() {
    let (_turn, served, other) = (turn().await, Namespace::new().await, Namespace::new().await);
    target::helm_install(&format!(
        "--set watchNamespaces={{{},default}}",
        served.name
    ));
    let ignored = Cluster::apply(&other, "main", json!({"size": 1}));
    served.cluster(json!({"size": 1})).await;
    throughout(1, async || {
        assert_eq!(ignored.status().await.observed_generation, None)
    })
    .await;

    for (operator, own) in
        OPERATORS
            .into_iter()
            .zip(["etcdclusters", "etcdbackups", "etcdrestores"])
    {
        for kind in ["etcdclusters", "etcdbackups", "etcdrestores"] {
            assert_eq!(
                may(
                    operator,
                    &format!("-n {} patch {kind} --subresource status", served.name)
                ),
                kind == own
            );
            // A backup loses the original's finalizer, and a restore gains a mark.
            let edits_metadata = kind == own && kind != "etcdclusters";
            assert_eq!(
                may(operator, &format!("-n {} patch {kind}", served.name)),
                edits_metadata
            );
        }
        assert!(!may(operator, &format!("-n {} get {own}", other.name)));
        assert_eq!(
            may(operator, &format!("-n {} list secrets", served.name)),
            operator == "etcd-operator"
        );
        assert!(!may(operator, &format!("-n {} get secrets", other.name)));
    }
}
