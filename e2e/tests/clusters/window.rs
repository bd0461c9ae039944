//! Changes that wait for the maintenance window, or for a snapshot.

use std::time::Duration;

use etcd_operator_api::{cluster::EtcdClusterStatus, names::ROLL_NOW_ANNOTATION};
use etcd_operator_e2e::{Cluster, Namespace, Writer, bucket, eventually, throughout};
use jiff::{Timestamp, tz::TimeZone};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};

/// It opens in half a day.
fn closed() -> Value {
    let opening = Timestamp::now() + Duration::from_secs(12 * 3600);
    let in_tokyo = opening.to_zoned(TimeZone::get("Asia/Tokyo").unwrap());
    let schedule = format!("0 {} * * *", in_tokyo.hour());
    json!({"window": {"schedule": schedule, "duration": "1h", "timeZone": "Asia/Tokyo"}})
}

fn open() -> Value {
    json!({"window": {"schedule": "@hourly", "duration": "1d"}})
}

async fn waits_for(cluster: &Cluster<'_>, what: &str) -> EtcdClusterStatus {
    let is_waiting = |status: &EtcdClusterStatus| {
        status.reason.as_deref() == Some("Ready")
            && status
                .pending
                .iter()
                .any(|pending| pending.waits_for == what)
    };
    cluster.until(what, is_waiting).await
}

async fn edited_pods(space: &Namespace) -> usize {
    let pods = space.list::<Pod>().await;
    pods.iter()
        .filter(|pod| pod.annotations().contains_key("edited"))
        .count()
}

/// A recurring backup whose own schedule takes no snapshot during a test.
fn back_up_yearly(space: &Namespace) {
    space.secret("aws", bucket::credentials());
    let yearly = json!({
        "etcdCluster": {"name": "main"},
        "storageType": "S3",
        "s3": bucket::location(space, "yearly"),
        "backupPolicy": {"schedule": "@yearly"},
    });
    space.create("EtcdBackup", "yearly", yearly);
}

#[tokio::test]
async fn a_repair_does_not_bring_in_the_upgrade_that_waits_for_its_window_and_its_snapshot() {
    let space = Namespace::new().await;
    let mut maintenance = closed();
    maintenance["backupBeforeUpgrade"] = json!(true);
    let spec = json!({"size": 3, "version": "3.5.37", "maintenance": maintenance});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;

    let edit = json!({"version": "3.6.18", "pod": {"annotations": {"edited": "yes"}}});
    cluster.edit(edit).await;
    let status = waits_for(&cluster, "Window").await;
    let until: Timestamp = status.pending[0].until.as_ref().unwrap().parse().unwrap();
    assert!((10..=12).contains(&Timestamp::now().duration_until(until).as_hours()));
    assert_eq!(
        (&*status.pending[0].change, &*status.target_version),
        ("Upgrade", "3.6.18")
    );
    assert!(
        space
            .plugin_output("status main")
            .contains("waits for the maintenance window")
    );
    assert_eq!(space.identities::<Pod>().await, pods);

    let lost = &status.members.ready[0];
    space.kubectl(&format!("delete pvc/{lost} pod/{lost} --wait=false"));
    let repaired = cluster.replaced(lost).await;
    let mut members = repaired.members.details.iter();
    assert!(members.all(|member| member.version.as_deref() == Some("3.5.37")));
    assert_eq!(edited_pods(&space).await, 0);

    cluster.edit(json!({"maintenance": open()})).await;
    let status = waits_for(&cluster, "Backup").await;
    assert!(
        status.pending[0]
            .message
            .contains("no recurring EtcdBackup")
    );
    assert_eq!(edited_pods(&space).await, 0);
    back_up_yearly(&space);
    cluster
        .until("the upgrade", |status| status.current_version == "3.6.18")
        .await;
    assert_eq!(cluster.ready().await.pending, []);
    assert_eq!(edited_pods(&space).await, 3);
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn each_minor_version_gets_a_snapshot_of_its_own() {
    let space = Namespace::new().await;
    let maintenance = json!({"backupBeforeUpgrade": true});
    let cluster = space
        .cluster(json!({"size": 1, "version": "3.5.37", "maintenance": maintenance}))
        .await;
    back_up_yearly(&space);
    space
        .backup_when("yearly", "the first snapshot", |status| status.succeeded)
        .await;

    cluster.edit(json!({"version": "3.7.5"})).await;
    cluster
        .until("the upgrade", |status| status.current_version == "3.7.5")
        .await;
    assert_eq!(space.events("Stored").await.len(), 3);
    let last = space.backup_when("yearly", "its status", |_| true).await;
    assert!(last.etcd_version.unwrap().starts_with("3.6."));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_rollout_that_the_window_overtakes_stops_whole_and_can_be_sent_on() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "maintenance": open()}))
        .await;
    let writer = Writer::start(&cluster).await;
    cluster
        .edit(json!({"pod": {"annotations": {"edited": "yes"}}}))
        .await;
    eventually("the first restart", async || {
        space.events("MemberRestarted").await.pop()
    })
    .await;
    cluster.edit(json!({"maintenance": closed()})).await;

    let status = waits_for(&cluster, "Window").await;
    assert_eq!(status.ready, "3/3");
    let rolled = edited_pods(&space).await;
    assert!((1..3).contains(&rolled), "{rolled}");
    throughout(5, async || assert_eq!(edited_pods(&space).await, rolled)).await;

    let generation = status.observed_generation.unwrap();
    space.kubectl(&format!(
        "annotate etcd main {ROLL_NOW_ANNOTATION}={generation}"
    ));
    cluster
        .until("the rest", |status| status.pending.is_empty())
        .await;
    cluster.ready().await;
    assert_eq!(edited_pods(&space).await, 3);
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_full_database_gets_its_quota_and_nothing_else_outside_the_window() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "etcd": {"quotaBackendBytes": "16MB"}, "maintenance": closed()});
    let cluster = space.cluster(spec).await;
    let mut client = cluster.client().await;
    // After the first refusal, a defragmentation may still make room.
    let mut key = 0;
    eventually("DatabaseFull", async || {
        let put = client.put(format!("{key}"), vec![0; 1 << 20], None).await;
        key += usize::from(put.is_ok());
        let reason = cluster.status().await.reason;
        reason.filter(|reason| reason == "DatabaseFull")
    })
    .await;

    let edit =
        json!({"etcd": {"quotaBackendBytes": "1GB"}, "pod": {"annotations": {"edited": "yes"}}});
    cluster.edit(edit).await;
    waits_for(&cluster, "Window").await;
    cluster.put("key", "fits").await;
    assert_eq!(edited_pods(&space).await, 0);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_new_ca_waits_unless_the_certificates_expire_soon() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "TLS": {"auto": {"duration": "90d"}}, "maintenance": closed()});
    let cluster = space.cluster(spec).await;
    let pods = space.identities::<Pod>().await;
    space.kubectl("annotate etcd main etcd.database.coreos.com/rotate-ca=1");
    waits_for(&cluster, "Window").await;
    assert_eq!(space.identities::<Pod>().await, pods);

    cluster
        .edit(json!({"TLS": {"auto": {"duration": "2d"}}}))
        .await;
    eventually("a restart", async || {
        space.events("MemberRestarted").await.pop()
    })
    .await;
    cluster.put("key", "value").await;
}
