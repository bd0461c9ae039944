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
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::json;

use crate::turn;

/// By backup's Lease, the Pod that has it.
async fn holders(space: &Namespace) -> BTreeMap<String, String> {
    let pod = |lease: Lease| {
        Some((
            lease.metadata.name?,
            lease.spec?.holder_identity?.rsplit_once('-')?.0.to_owned(),
        ))
    };
    space
        .list::<Lease>()
        .await
        .into_iter()
        .filter_map(pod)
        .collect()
}

async fn spread_over(space: &Namespace, replicas: usize, each: usize) {
    eventually("an even spread", async || {
        let (holders, pods) = (
            holders(space).await,
            target::pod_fields(BACKUP_OPERATOR, ".metadata.name"),
        );
        let has_share =
            |pod: &String| holders.values().filter(|holder| *holder == pod).count() == each;
        (pods.len() == replicas && pods.iter().all(has_share)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn lab_replicas_share_the_backups_and_neither_a_restart_nor_a_freeze_skips_doubles_or_breaks_one()
 {
    const SLOT: i64 = 30;
    let (_turn, space) = (turn().await, Namespace::new().await);
    target::helm_install("--set backupOperator.replicas=3");
    let cluster = space.cluster(json!({"size": 1})).await;
    let writer = Writer::start(&cluster).await;
    space.secret("aws", bucket::credentials());
    let names: Vec<_> = (0..6).map(|nth| format!("b{nth}")).collect();
    for name in &names {
        let (s3, policy) = (
            bucket::location(&space, name),
            json!({"schedule": format!("*/{SLOT} * * * * *")}),
        );
        space.create("EtcdBackup", name, json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "backupPolicy": policy, "continuous": {}}));
    }
    spread_over(&space, 3, 2).await;

    let frozen = holders(&space).await.into_values().next().unwrap();
    assert_eq!(lab::signal_pod(&frozen, "STOP"), 1);
    eventually("the takeover", async || {
        holders(&space)
            .await
            .values()
            .all(|pod| *pod != frozen)
            .then_some(())
    })
    .await;
    lab::signal_pod(&frozen, "CONT");
    eventually("it to stop", async || {
        target::pod_fields(BACKUP_OPERATOR, ".status.containerStatuses[0].restartCount")
            .into_iter()
            .find(|count| count != "0")
    })
    .await;
    for _ in 0..3 {
        target::restart(BACKUP_OPERATOR);
        spread_over(&space, 3, 2).await;
    }
    target::helm_install("--set backupOperator.replicas=2");
    spread_over(&space, 2, 3).await;

    let end = revision(&mut cluster.client().await).await;
    for name in &names {
        let status = space
            .backup_when(name, "the log", |it| {
                it.recoverable
                    .as_ref()
                    .is_some_and(|it| it.to_revision >= end)
            })
            .await;
        let objects = bucket::list(&space, name).await;
        let slot = |key: &String| {
            let time =
                jiff::civil::DateTime::strptime("%Y-%m-%d-%H:%M:%S", key.rsplit('_').next()?)
                    .ok()?;
            Some(jiff::tz::TimeZone::UTC.to_timestamp(time).ok()?.as_second() / SLOT)
        };
        let mut slots: Vec<_> = objects.iter().filter_map(slot).collect();
        slots.sort();
        assert!(
            slots.len() > 1 && slots.windows(2).all(|pair| pair[0] + 1 == pair[1]),
            "{name}: {slots:?}"
        );
        let range = |key: &String| {
            let mut numbers = key
                .strip_suffix(".segment")
                .or(key.strip_suffix(".merged"))?
                .rsplit('/')
                .next()?
                .split('-')
                .map(|it| it.parse::<i64>().unwrap());
            numbers.next().zip(numbers.next())
        };
        let ranges: Vec<_> = objects.iter().filter_map(range).collect();
        // Only a write that was already on its way can overlap.
        let joins = |is: fn(i64, i64) -> bool| {
            ranges
                .windows(2)
                .filter(|pair| is(pair[0].0 + 1, pair[1].1))
                .count()
        };
        assert!(
            status.gap.is_none()
                && joins(|next, first| first > next) == 0
                && joins(|next, first| first < next) <= 4,
            "{ranges:?}"
        );
    }
    let spec = json!({"dryRun": true, "backup": {"name": "b0"}, "target": {"revision": end}});
    assert_eq!(
        space.restore("try", spec).await.restored_revision,
        Some(end)
    );
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_replica_that_is_killed_in_an_upload_leaves_nothing_behind() {
    let (_turn, space, minio) = (
        turn().await,
        Namespace::new().await,
        Minio::new(lab::hub(), false).await,
    );
    target::helm_install(
        "--set backupOperator.autoscaling.enabled=true,backupOperator.autoscaling.minReplicas=2",
    );
    target::run(&format!(
        "kubectl -n {HOME} wait deployment/{BACKUP_OPERATOR} --for jsonpath={{.status.readyReplicas}}=2 --timeout 5m"
    ));
    let cluster = space.cluster(json!({"size": 1})).await;
    cluster.put("key", vec![1; 1 << 20]).await;
    let (relay, mut s3) = (Relay::to(minio.address), minio.location("etcd"));
    s3["endpoint"] = json!(format!("http://{}", relay.address));
    relay.limit(20 << 10);
    space.secret("own", minio.secret());
    space.create("EtcdBackup", "one", json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "backupPolicy": {"schedule": "@yearly"}}));
    eventually("the upload", async || {
        (relay.count("x-id=uploadpart") > 0).then_some(())
    })
    .await;
    assert_eq!(
        lab::signal_pod(&holders(&space).await["one-etcd-backup"], "KILL"),
        1
    );
    relay.limit(u64::MAX);

    space
        .backup_when("one", "the snapshot", |it| it.succeeded)
        .await;
    assert_eq!(
        (
            relay.count("x-id=uploadpart"),
            relay.count("x-id=abortmultipartupload")
        ),
        (2, 1)
    );
    assert_eq!(
        space
            .restore("try", json!({"dryRun": true, "backup": {"name": "one"}}))
            .await
            .restored_revision,
        Some(2)
    );
}
