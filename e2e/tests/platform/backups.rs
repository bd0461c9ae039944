//! Replicas of the backup operator, which share the backups and take over each other's.

use std::collections::BTreeMap;

use etcd_operator_api::names::BACKUP_OPERATOR;
use etcd_operator_e2e::{
    Namespace, Writer, bucket, eventually,
    history::revision,
    lab,
    minio::Minio,
    relay::Relay,
    target::{self, HOME},
};
use jiff::{civil::DateTime, tz::TimeZone};
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::json;

use crate::turn;

/// The time from one scheduled snapshot to the next.
const SLOT_SECONDS: i64 = 30;

/// By backup's Lease, the Pod that has it.
async fn holders(space: &Namespace) -> BTreeMap<String, String> {
    let name_and_pod = |lease: Lease| {
        let name = lease.metadata.name?;
        let identity = lease.spec?.holder_identity?;
        let (pod, _) = identity.rsplit_once('-')?;
        Some((name, pod.to_owned()))
    };
    let leases = space.list::<Lease>().await;
    leases.into_iter().filter_map(name_and_pod).collect()
}

/// Waits until there are this many replicas, and each holds this many Leases.
async fn spread_over(space: &Namespace, replicas: usize, each: usize) {
    eventually("an even spread", async || {
        let holders = holders(space).await;
        let pods = target::pod_fields(BACKUP_OPERATOR, ".metadata.name");
        let has_share =
            |pod: &String| holders.values().filter(|holder| *holder == pod).count() == each;
        (pods.len() == replicas && pods.iter().all(has_share)).then_some(())
    })
    .await;
}

/// The slot of the schedule in which a snapshot was taken. `None` for any other object.
fn slot_of(key: &str) -> Option<i64> {
    let suffix = key.rsplit('_').next()?;
    let time = DateTime::strptime("%Y-%m-%d-%H:%M:%S", suffix).ok()?;
    let timestamp = TimeZone::UTC.to_timestamp(time).ok()?;
    Some(timestamp.as_second() / SLOT_SECONDS)
}

fn assert_one_snapshot_in_each_slot(name: &str, keys: &[String]) {
    let mut slots: Vec<_> = keys.iter().filter_map(|key| slot_of(key)).collect();
    slots.sort();
    let are_consecutive = slots.windows(2).all(|pair| pair[0] + 1 == pair[1]);
    assert!(slots.len() > 1 && are_consecutive, "{name}: {slots:?}");
}

/// The revisions in one object of a log.
#[derive(Debug)]
struct Segment {
    first: i64,
    last: i64,
}

impl Segment {
    /// `None` for any other object.
    fn from_key(key: &str) -> Option<Self> {
        let stem = key
            .strip_suffix(".segment")
            .or(key.strip_suffix(".merged"))?;
        let file = stem.rsplit('/').next()?;
        let mut numbers = file.split('-').map(|number| number.parse().unwrap());
        let last = numbers.next()?;
        let first = numbers.next()?;
        Some(Self { first, last })
    }
}

fn assert_segments_join_up(keys: &[String]) {
    let segments: Vec<_> = keys
        .iter()
        .filter_map(|key| Segment::from_key(key))
        .collect();

    let mut overlaps = 0;
    for pair in segments.windows(2) {
        let next_revision = pair[0].last + 1;
        assert!(pair[1].first <= next_revision, "{segments:?}");
        if pair[1].first < next_revision {
            overlaps += 1;
        }
    }
    // Only a write that was already on its way can overlap.
    assert!(overlaps <= 4, "{segments:?}");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_replicas_share_the_backups_and_neither_a_restart_nor_a_freeze_skips_doubles_or_breaks_one()
 {
    let _turn = turn().await;
    let space = Namespace::new().await;
    target::helm_install("--set backupOperator.replicas=3");
    let cluster = space.cluster(json!({"size": 1})).await;
    let writer = Writer::start(&cluster).await;

    space.secret("aws", bucket::credentials());
    let names: Vec<_> = (0..6).map(|nth| format!("b{nth}")).collect();
    for name in &names {
        let spec = json!({
            "etcdCluster": {"name": "main"},
            "storageType": "S3",
            "s3": bucket::location(&space, name),
            "backupPolicy": {"schedule": format!("*/{SLOT_SECONDS} * * * * *")},
            "continuous": {},
        });
        space.create("EtcdBackup", name, spec);
    }
    spread_over(&space, 3, 2).await;

    // A frozen replica loses its Leases, and stops when it wakes.
    let frozen = holders(&space).await.into_values().next().unwrap();
    assert_eq!(lab::signal_pod(&frozen, "STOP"), 1);
    eventually("the takeover", async || {
        let holders = holders(&space).await;
        holders.values().all(|pod| *pod != frozen).then_some(())
    })
    .await;
    lab::signal_pod(&frozen, "CONT");
    eventually("it to stop", async || {
        let restarts =
            target::pod_fields(BACKUP_OPERATOR, ".status.containerStatuses[0].restartCount");
        restarts.into_iter().find(|count| count != "0")
    })
    .await;

    for _ in 0..3 {
        target::restart(BACKUP_OPERATOR);
        spread_over(&space, 3, 2).await;
    }

    target::helm_install("--set backupOperator.replicas=2");
    spread_over(&space, 2, 3).await;

    // Through all that, no backup has missed or repeated a snapshot, and no log has a gap.
    let end = revision(&mut cluster.client().await).await;
    for name in &names {
        let status = space
            .backup_when(name, "the log", |status| {
                let range = status.recoverable.as_ref();
                range.is_some_and(|range| range.to_revision >= end)
            })
            .await;
        let keys = bucket::list(&space, name).await;
        assert_one_snapshot_in_each_slot(name, &keys);
        assert_eq!(status.gap, None);
        assert_segments_join_up(&keys);
    }

    let spec = json!({"dryRun": true, "backup": {"name": "b0"}, "target": {"revision": end}});
    let dry_run = space.restore("try", spec).await;
    assert_eq!(dry_run.restored_revision, Some(end));
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_replica_that_is_killed_in_an_upload_leaves_nothing_behind() {
    let _turn = turn().await;
    let space = Namespace::new().await;
    let minio = Minio::new(lab::hub(), false).await;
    target::helm_install(
        "--set backupOperator.autoscaling.enabled=true,backupOperator.autoscaling.minReplicas=2",
    );
    target::run(&format!(
        "kubectl -n {HOME} wait deployment/{BACKUP_OPERATOR} \
         --for jsonpath={{.status.readyReplicas}}=2 --timeout 5m"
    ));
    let cluster = space.cluster(json!({"size": 1})).await;
    cluster.put("key", vec![1; 1 << 20]).await;

    // The upload is slow enough to be caught under way.
    let relay = Relay::to(minio.address);
    let mut s3 = minio.location("etcd");
    s3["endpoint"] = json!(format!("http://{}", relay.address));
    relay.limit(20 << 10);
    space.secret("own", minio.secret());
    let spec = json!({
        "etcdCluster": {"name": "main"},
        "storageType": "S3",
        "s3": s3,
        "backupPolicy": {"schedule": "@yearly"},
    });
    space.create("EtcdBackup", "one", spec);
    eventually("the upload", async || {
        (relay.count("x-id=uploadpart") > 0).then_some(())
    })
    .await;

    let holders = holders(&space).await;
    assert_eq!(lab::signal_pod(&holders["one-etcd-backup"], "KILL"), 1);
    relay.limit(u64::MAX);

    space
        .backup_when("one", "the snapshot", |status| status.succeeded)
        .await;
    assert_eq!(relay.count("x-id=uploadpart"), 2);
    assert_eq!(relay.count("x-id=abortmultipartupload"), 1);

    let spec = json!({"dryRun": true, "backup": {"name": "one"}});
    assert_eq!(space.restore("try", spec).await.restored_revision, Some(2));
}
