//! etcd before 3.4.

use etcd_operator_api::condition::{self, SUPPORTED};
use etcd_operator_e2e::{
    Namespace, Writer, backups::continuous, bucket, eventually, history, lab::Disk,
};
use serde_json::json;

async fn is_resized_healed_and_restored(version: &str) {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1, "version": version})).await;
    let writer = Writer::start(&cluster).await;
    let conditions = cluster.status().await.conditions;
    let supported = condition::find(&conditions, SUPPORTED).unwrap();
    assert_eq!(supported.reason.as_deref(), Some("EndOfLife"));

    let leader = cluster.change(json!({"size": 3})).await.leader.unwrap();
    space.kubectl(&format!("delete pvc,pod {leader} --wait=false"));
    cluster.replaced(&leader).await;
    cluster.change(json!({"size": 2})).await;
    writer.verify(&cluster).await;

    let log = continuous(bucket::location(&space, "log"));
    space.start_log(log).await;
    cluster.put("key", "backed up").await;
    let revision = cluster.all_logged().await;
    cluster.put("key", "later").await;
    let spec = json!({
        "etcdCluster": {"name": "main"},
        "backup": {"name": "log"},
        "target": {"revision": revision},
    });
    let restore = space.restore("main", spec).await;
    assert!(restore.succeeded, "{restore:?}");
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
    assert!(history::revision(&mut cluster.client().await).await > 1_000_000_000);

    cluster.put("undone", "kept").await;
    let revision = cluster.all_logged().await;
    cluster.put("undone", "rubbish").await;
    space.plugin_output(&format!("undo --prefix u --to {revision} --mode exact -y"));
    assert_eq!(cluster.get("undone").await.unwrap(), "kept");

    cluster.edit(json!({"auth": {}})).await;
    let message = cluster.reason("InvalidSpec").await;
    assert!(message.contains("spec.auth needs etcd 3.4"), "{message}");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn etcd_3_1_is_resized_healed_and_restored() {
    is_resized_healed_and_restored("3.1.16").await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn etcd_3_2_is_resized_healed_and_restored() {
    is_resized_healed_and_restored("v3.2.21").await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn etcd_3_3_is_resized_healed_and_restored() {
    is_resized_healed_and_restored("3.3.15").await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn one_edit_takes_3_1_to_3_2_and_another_to_3_6() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.1.16"})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    cluster.change(json!({"version": "3.2.21"})).await;

    cluster.edit(json!({"version": "3.6.18"})).await;
    let path = cluster.until("a path", |_| true).await.version_path;
    assert_eq!(path, ["3.3.15", "3.4.23", "3.5.37", "3.6.18"]);
    for hop in ["3.3.15", "3.4.23", "3.5.37"] {
        cluster
            .until(hop, |status| !status.version_path.contains(&hop.to_owned()))
            .await;
    }

    let status = cluster.ready().await;
    assert_eq!(status.current_version, "3.6.18");
    assert_eq!(condition::find(&status.conditions, SUPPORTED), None);
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_etcd_3_2_clears_a_full_database_and_recovers_its_quorum() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "version": "3.2.21", "etcd": {"quotaBackendBytes": "16Mi"}});
    let cluster = space.cluster(spec).await;

    let mut client = cluster.client().await;
    loop {
        let written = client.put("history", vec![0; 256 << 10], None).await;
        if written.is_err_and(|error| error.to_string().contains("space")) {
            break;
        }
    }
    eventually("the alarm to clear", async || {
        space.events("AlarmCleared").await.pop()
    })
    .await;
    cluster.put("key", "kept").await;

    let members = cluster.ready().await.members.details;
    for member in &members[..2] {
        Disk::of(&space, &member.name).await.wipe();
    }
    cluster.reason("RecoveryAwaitsConsent").await;

    // The plugin asks for the cluster's name.
    assert_eq!(space.plugin("recover", "no\n").code, 4);
    let output = space.plugin("recover", "main\n").output;
    assert!(output.starts_with("recovered from revision"), "{output}");
    assert_eq!(cluster.get("key").await.unwrap(), "kept");
}
