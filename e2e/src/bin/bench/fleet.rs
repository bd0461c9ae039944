//! Many real clusters, and many scheduled backups.

use std::{collections::BTreeMap, time::Duration};

use etcd_operator_api::{
    names::{BACKUP_OPERATOR, CLUSTER_OPERATOR},
    schedule::Schedule,
};
use etcd_operator_e2e::{Cluster, Namespace, bucket, lab, target};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tokio::time::sleep;

use crate::{
    RUNS,
    figures::{Figures, timed, until},
    process::Process,
};

const CLUSTERS: usize = 20;
const BACKUPS: usize = 200;
const INTERVAL_SECONDS: i64 = 20;

pub async fn run(figures: &mut Figures) {
    let space = Namespace::new().await;
    let clusters: Vec<_> = (0..CLUSTERS)
        .map(|nth| Cluster::apply(&space, &format!("c{nth}"), json!({"size": 3})))
        .collect();
    let took = timed(async {
        for cluster in &clusters {
            cluster.ready().await;
        }
    });
    figures.time(
        "20 real clusters applied at once, to Ready (one run)",
        took.await,
    );
    sleep(Duration::from_secs(10)).await;
    let writes = || {
        lab::audit_log()
            .iter()
            .filter(|it| it["objectRef"]["namespace"] == space.name && lab::is_write(it))
            .count()
    };
    for _ in 0..RUNS {
        let (operator, before) = (Process::of(CLUSTER_OPERATOR), writes());
        figures.add(
            "20 real clusters at rest, CPU",
            operator.cores_during(sleep(Duration::from_secs(11))).await,
            "cores",
        );
        figures.add(
            "20 real clusters at rest, memory",
            operator.resident(),
            "MiB",
        );
        figures.add(
            "20 real clusters at rest, API writes",
            (writes() - before) as f64,
            "",
        );
    }
    space.kubectl("delete etcd --all");
    until("the Pods to go", async || {
        space.list::<Pod>().await.is_empty()
    })
    .await;
}

/// One series of slots runs through every change of the replicas, so a handover that misses or doubles one shows.
pub async fn run_schedules(figures: &mut Figures) {
    let space = Namespace::new().await;
    space.cluster(json!({"size": 1})).await;
    space.secret("aws", bucket::credentials());
    let backup = |nth| {
        let (name, policy) = (
            format!("b{nth}"),
            json!({"backupIntervalInSecond": INTERVAL_SECONDS}),
        );
        let spec = json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": bucket::location(&space, &name), "backupPolicy": policy});
        Namespace::manifest("EtcdBackup", &name, spec)
    };
    space.apply(&json!({"apiVersion": "v1", "kind": "List", "items": (0..BACKUPS).map(backup).collect::<Vec<_>>()}));
    let interval = Duration::from_secs(INTERVAL_SECONDS as u64);
    sleep(interval).await;
    let from = Timestamp::now();
    for replicas in [1, 2, 4] {
        target::helm_install(&format!("--set backupOperator.replicas={replicas}"));
        sleep(interval / 2).await;
        for _ in 0..RUNS {
            let (before, even) = (stored(), (BACKUPS / replicas) as f64);
            sleep(interval).await;
            let shares = stored()
                .into_iter()
                .zip(before)
                .map(|(now, before)| (now - before - even).abs() / even * 100.0);
            figures.add(
                &format!("200 backups on {replicas}, furthest from an even share"),
                shares.fold(0.0, f64::max),
                "%",
            );
        }
    }
    let to = Timestamp::now();
    sleep(interval).await;
    figures.add(
        "200 backups, memory of one of four replicas",
        Process::of(BACKUP_OPERATOR).resident(),
        "MiB",
    );
    space.kubectl("delete etcdbackup --all --wait=false");
    let counts = snapshots_by_slot(&space, from, to).await;
    figures.add("200 backups, slots", counts.len() as f64, "");
    figures.add(
        "200 backups, slots missed",
        counts.iter().filter(|count| **count == 0).count() as f64,
        "",
    );
    figures.add(
        "200 backups, slots doubled",
        counts.iter().filter(|count| **count > 1).count() as f64,
        "",
    );
    target::helm_install("");
}

fn stored() -> Vec<f64> {
    let count = |pod: &String| {
        target::metrics(pod).lines().find_map(|it| {
            it.strip_prefix("etcd_operator_backups_stored_total ")?
                .parse()
                .ok()
        })
    };
    target::pod_fields(BACKUP_OPERATOR, ".metadata.name")
        .iter()
        .map(|pod| count(pod).unwrap())
        .collect()
}

async fn snapshots_by_slot(space: &Namespace, from: Timestamp, to: Timestamp) -> Vec<usize> {
    let mut taken = BTreeMap::<_, Vec<_>>::new();
    for key in bucket::list(space, "b").await {
        let (name, time) = (
            key.split('_').next().unwrap().to_owned(),
            key.rsplit('_').next().unwrap(),
        );
        let time = DateTime::strptime("%Y-%m-%d-%H:%M:%S", time)
            .and_then(|it| TimeZone::UTC.to_timestamp(it));
        taken.entry(name).or_default().extend(time);
    }
    assert_eq!(taken.len(), BACKUPS);
    let of_one = |(name, times): (String, Vec<Timestamp>)| {
        let schedule = Schedule::every(INTERVAL_SECONDS, &format!("{}/{name}", space.name));
        let slots: Vec<_> = std::iter::successors(Some(schedule.after(from)), |it| {
            (*it < to).then(|| schedule.after(*it))
        })
        .collect();
        slots
            .windows(2)
            .map(|slot| {
                times
                    .iter()
                    .filter(|it| (slot[0]..slot[1]).contains(it))
                    .count()
            })
            .collect::<Vec<_>>()
    };
    taken.into_iter().flat_map(of_one).collect()
}
