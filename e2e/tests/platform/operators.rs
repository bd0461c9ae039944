//! The operators' own processes: restarted, deposed as leader, stopped, or absent for long.

use std::{collections::BTreeSet, time::Duration};

use etcd_operator_api::EtcdRestore;
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, eventually, lab,
    target::{self, HOME, OPERATORS, metrics},
    throughout,
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::turn;

/// Waits for one of the operator's Pods to lead, and returns its name.
async fn leader_of(operator: &str) -> String {
    let leads = |pod: &String| metrics(pod).contains("\netcd_operator_leader 1");
    eventually("a leader", async || {
        let pods = target::pod_fields(operator, ".metadata.name");
        pods.into_iter().find(leads)
    })
    .await
}

/// Deletes the leading Pod, whose log must be all JSON, and returns its name.
async fn depose(operator: &str) -> String {
    let leader = leader_of(operator).await;

    let log = target::run(&format!("kubectl -n {HOME} logs {leader}"));
    let is_json = |line: &str| serde_json::from_str::<Value>(line).is_ok();
    assert!(log.lines().all(is_json), "{log}");

    target::run(&format!(
        "kubectl -n {HOME} delete pod {leader} --wait=false"
    ));
    leader
}

/// How many writes to the namespace the API server's audit log shows so far.
fn audited_writes(space: &Namespace) -> usize {
    lab::audit_log()
        .iter()
        .filter(|entry| entry["objectRef"]["namespace"] == space.name && lab::is_write(entry))
        .count()
}

fn restore_spec() -> Value {
    json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_at_rest_neither_a_restart_nor_a_reapply_causes_a_write() {
    let _turn = turn().await;
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "TLS": {"auto": {}},
        "auth": {"users": [{"name": "app"}]},
        "networkPolicy": {},
    });

    // Each operator does some work, and comes to rest.
    let cluster = space.cluster(spec.clone()).await;
    space.back_up("one").await;
    assert!(space.restore("main", restore_spec()).await.succeeded);
    eventually("the old members to be forgotten", async || {
        let is_tidy = space.list::<Pod>().await.len() == 3
            && !space.kubectl("get configmap -o yaml").contains("retired");
        is_tidy.then_some(())
    })
    .await;
    cluster.ready().await;

    // The last step's Event and status may still be on their way.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let writes_before = audited_writes(&space);
    let pods = space.identities::<Pod>().await;
    assert!(writes_before > 0, "the audit log shows nothing");

    for operator in OPERATORS {
        target::restart(operator);
        leader_of(operator).await;
    }
    space.create("EtcdCluster", "main", spec);
    space.create("EtcdRestore", "main", restore_spec());

    let ready_metric = format!(
        "etcd_operator_cluster_ready{{name=\"main\",namespace=\"{}\"}} 1",
        space.name
    );
    eventually("a pass", async || {
        let leader = leader_of("etcd-operator").await;
        metrics(&leader).contains(&ready_metric).then_some(())
    })
    .await;
    throughout(12, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;
    assert_eq!(audited_writes(&space), writes_before);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn work_goes_on_while_leaders_are_deleted_again_and_again() {
    let _turn = turn().await;
    let space = Namespace::new().await;
    target::helm_install(
        "--set clusterOperator.replicas=2,restoreOperator.replicas=2,log.format=json",
    );
    let mut deposed = BTreeSet::new();

    // While the cluster is founded.
    let cluster = Cluster::apply(&space, "main", json!({"size": 1, "version": "3.5.37"}));
    deposed.insert(depose("etcd-operator").await);
    cluster.ready().await;

    // While it grows.
    let writer = Writer::start(&cluster).await;
    cluster.edit(json!({"size": 3})).await;
    for members in [2, 3] {
        cluster
            .until("a new member", |status| {
                status.members.details.len() >= members
            })
            .await;
        deposed.insert(depose("etcd-operator").await);
    }
    writer.verify(&cluster).await;

    // While it is restored.
    cluster.put("key", "backed up").await;
    space.back_up("one").await;
    cluster.put("key", "later").await;
    space.create("EtcdRestore", "main", restore_spec());
    deposed.insert(depose("etcd-restore-operator").await);
    let is_staged = |restore: &EtcdRestore| {
        let status = restore.status.as_ref();
        status.is_some_and(|status| status.staged.is_some() || status.succeeded)
    };
    space.until("main", "staging", is_staged).await;
    deposed.insert(depose("etcd-operator").await);

    assert!(space.restore("main", restore_spec()).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
    assert_eq!(cluster.ready().await.applied_restores.len(), 1);
    eventually("no orphans", async || {
        let pvcs = space.list::<PersistentVolumeClaim>().await.len();
        let services = space.list::<Service>().await.len();
        (pvcs == 3 && services == 5).then_some(())
    })
    .await;
    assert!(deposed.len() >= 3);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_operator_runs_from_a_kubeconfig_and_stops_cleanly() {
    let _turn = turn().await;
    let space = Namespace::new().await;
    target::helm_install("--set clusterOperator.enabled=false");

    let program = format!("{}/etcd-operator", target::setting("E2E_BINARIES"));
    let mut operator = Command::new(program)
        .args(["--kubeconfig", &target::setting("E2E_KUBECONFIG")])
        .args(["--own-namespace", &space.name])
        .args(["--listen-addr", "127.0.0.1:0", "--log-level", "error"])
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    space.cluster(json!({"size": 1})).await;

    target::run(&format!("kill -TERM {}", operator.id().unwrap()));
    assert!(operator.wait().await.unwrap().success());
    let holder = space.kubectl("get lease etcd-operator -o jsonpath={.spec.holderIdentity}");
    assert_eq!(holder, "");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_cluster_comes_back_after_its_cas_have_expired_with_no_operator_running() {
    let _turn = turn().await;
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "TLS": {"auto": {"caDuration": "4m"}}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;
    let old = space.login("main-etcd-client").await;

    target::helm_install("--set clusterOperator.enabled=false");
    eventually("the certificates to expire", async || {
        let error = cluster.write_as(&old, "key").await.err()?;
        error.to_lowercase().contains("expired").then_some(())
    })
    .await;

    cluster
        .edit(json!({"TLS": {"auto": {"caDuration": null}}}))
        .await;
    target::helm_install("");

    writer.verify(&cluster).await;
    let new = space.login("main-etcd-client").await;
    cluster.write_as(&new, "key").await.unwrap();
    assert_eq!(cluster.identities().await, members);
}
