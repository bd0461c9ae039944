use std::collections::BTreeSet;

use etcd_operator_api::EtcdRestore;
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, eventually, lab,
    target::{self, HOME, OPERATORS, metrics},
    throughout,
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use serde_json::{Value, json};

use crate::turn;

async fn leader_of(operator: &str) -> String {
    let leads = |pod: &String| metrics(pod).contains("\netcd_operator_leader 1");
    eventually("a leader", async || {
        target::pod_fields(operator, ".metadata.name")
            .into_iter()
            .find(leads)
    })
    .await
}

fn restore_spec() -> Value {
    json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
}

#[tokio::test]
async fn lab_at_rest_neither_a_restart_nor_a_reapply_causes_a_write() {
    let (_turn, space, spec) = (
        turn().await,
        Namespace::new().await,
        json!({"size": 3, "TLS": {"auto": {}}, "auth": {"users": [{"name": "app"}]}, "networkPolicy": {}}),
    );
    let cluster = space.cluster(spec.clone()).await;
    space.back_up("one").await;
    assert!(space.restore("main", restore_spec()).await.succeeded);
    let is_tidy = async || {
        space.list::<Pod>().await.len() == 3
            && !space.kubectl("get configmap -o yaml").contains("retired")
    };
    eventually("the old members to be forgotten", async || {
        is_tidy().await.then_some(())
    })
    .await;
    cluster.ready().await;
    let writes = || {
        lab::audit_log()
            .iter()
            .filter(|it| it["objectRef"]["namespace"] == space.name && lab::is_write(it))
            .count()
    };
    // The last step's Event and status may still be on their way.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    let (before, pods) = (writes(), space.identities::<Pod>().await);
    assert!(before > 0, "the audit log shows nothing");

    for operator in OPERATORS {
        target::restart(operator);
        leader_of(operator).await;
    }
    space.create("EtcdCluster", "main", spec);
    space.create("EtcdRestore", "main", restore_spec());
    let has_looked = format!(
        "etcd_operator_cluster_ready{{name=\"main\",namespace=\"{}\"}} 1",
        space.name
    );
    eventually("a pass", async || {
        metrics(&leader_of("etcd-operator").await)
            .contains(&has_looked)
            .then_some(())
    })
    .await;
    throughout(12, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;
    assert_eq!(writes(), before);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn work_goes_on_while_leaders_are_deleted_again_and_again() {
    let (_turn, space) = (turn().await, Namespace::new().await);
    target::helm_install(
        "--set clusterOperator.replicas=2,restoreOperator.replicas=2,log.format=json",
    );
    let mut leaders = BTreeSet::new();
    let mut depose = async |operator: &str| {
        let leader = leader_of(operator).await;
        let log = target::run(&format!("kubectl -n {HOME} logs {leader}"));
        assert!(
            log.lines()
                .all(|line| serde_json::from_str::<Value>(line).is_ok()),
            "{log}"
        );
        target::run(&format!(
            "kubectl -n {HOME} delete pod {leader} --wait=false"
        ));
        leaders.insert(leader);
    };
    let cluster = Cluster::apply(&space, "main", json!({"size": 1, "version": "3.5.37"}));
    depose("etcd-operator").await;
    cluster.ready().await;
    let writer = Writer::start(&cluster).await;
    cluster.edit(json!({"size": 3})).await;
    for members in [2, 3] {
        cluster
            .until("a new member", |status| {
                status.members.details.len() >= members
            })
            .await;
        depose("etcd-operator").await;
    }
    writer.verify(&cluster).await;

    cluster.put("key", "backed up").await;
    space.back_up("one").await;
    cluster.put("key", "later").await;
    space.create("EtcdRestore", "main", restore_spec());
    depose("etcd-restore-operator").await;
    space
        .until::<EtcdRestore>("main", "staging", |it| {
            it.status
                .as_ref()
                .is_some_and(|it| it.staged.is_some() || it.succeeded)
        })
        .await;
    depose("etcd-operator").await;
    assert!(space.restore("main", restore_spec()).await.succeeded);
    assert_eq!(
        (
            cluster.get("key").await.unwrap(),
            cluster.ready().await.applied_restores.len()
        ),
        ("backed up".into(), 1)
    );
    let objects = async || {
        (
            space.list::<PersistentVolumeClaim>().await.len(),
            space.list::<Service>().await.len(),
        )
    };
    eventually("no orphans", async || {
        (objects().await == (3, 5)).then_some(())
    })
    .await;
    assert!(leaders.len() >= 3);
}

#[tokio::test]
async fn the_operator_runs_from_a_kubeconfig_and_stops_cleanly() {
    let (_turn, space) = (turn().await, Namespace::new().await);
    target::helm_install("--set clusterOperator.enabled=false");
    let mut operator =
        tokio::process::Command::new(format!("{}/etcd-operator", target::setting("E2E_BINARIES")))
            .args([
                "--kubeconfig",
                &target::setting("E2E_KUBECONFIG"),
                "--own-namespace",
                &space.name,
            ])
            .args(["--listen-addr", "127.0.0.1:0", "--log-level", "error"])
            .kill_on_drop(true)
            .spawn()
            .unwrap();
    space.cluster(json!({"size": 1})).await;
    target::run(&format!("kill -TERM {}", operator.id().unwrap()));
    assert!(operator.wait().await.unwrap().success());
    assert_eq!(
        space.kubectl("get lease etcd-operator -o jsonpath={.spec.holderIdentity}"),
        ""
    );
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_cluster_comes_back_after_its_cas_have_expired_with_no_operator_running() {
    let (_turn, space) = (turn().await, Namespace::new().await);
    let cluster = space
        .cluster(json!({"size": 3, "TLS": {"auto": {"caDuration": "4m"}}}))
        .await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    let old = space.login("main-etcd-client").await;
    target::helm_install("--set clusterOperator.enabled=false");
    let has_expired = async || {
        cluster
            .write_as(&old, "key")
            .await
            .is_err_and(|why| why.to_lowercase().contains("expired"))
    };
    eventually("the certificates to expire", async || {
        has_expired().await.then_some(())
    })
    .await;

    cluster
        .edit(json!({"TLS": {"auto": {"caDuration": null}}}))
        .await;
    target::helm_install("");
    writer.verify(&cluster).await;
    cluster
        .write_as(&space.login("main-etcd-client").await, "key")
        .await
        .unwrap();
    assert_eq!(cluster.identities().await, members);
}
