//! Repairs. Each run has a fresh three-member cluster, with default settings but for its quota.

use std::time::{Duration, Instant};

use etcd_operator_api::{backup::EtcdBackupStatus, names::RECOVER_QUORUM_ANNOTATION};
use etcd_operator_e2e::{
    Cluster, Namespace, Writer,
    backups::continuous,
    bucket, eventually,
    lab::{self, Disk},
    target::{self, HOME},
};
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::json;

use crate::{RUNS, figures::Figures};

/// Gives each cluster one fault after another, and ends with the loss of its namespace.
pub async fn run(figures: &mut Figures) {
    target::helm_install("--set backupOperator.replicas=2");
    for _ in 0..RUNS {
        let space = Namespace::new().await;
        let spec = json!({"size": 3, "etcd": {"quotaBackendBytes": "64Mi"}});
        let cluster = space.cluster(spec).await;

        let took = replace_wiped_member(&cluster).await;
        figures.time("Disk wiped, to Ready with a new member", took);
        let took = clear_no_space(&cluster).await;
        figures.time("NOSPACE raised, to the next write", took);
        let took = recover_quorum(&cluster).await;
        figures.time("Recovery triggered, to the next write", took);
        let took = take_over_backup(&cluster).await;
        figures.time("Backup replica frozen, to its backup's takeover", took);
        let lost = lose_namespace(&cluster).await;
        figures.time(
            "Namespace deleted, the span of writes not in the bucket",
            lost,
        );
    }
    target::helm_install("");
}

async fn replace_wiped_member(cluster: &Cluster<'_>) -> Duration {
    let status = cluster.ready().await;
    let member = &status.members.details[0].name;
    Disk::of(cluster.space, member).await.wipe();
    let started = Instant::now();
    cluster.replaced(member).await;
    started.elapsed()
}

async fn clear_no_space(cluster: &Cluster<'_>) -> Duration {
    let mut client = cluster.client().await;
    let mut write = async || client.put("history", vec![0; 256 << 10], None).await;
    loop {
        match write().await {
            Err(error) if error.to_string().contains("space exceeded") => break,
            _ => {}
        }
    }
    let started = Instant::now();
    eventually("a write", async || write().await.ok()).await;
    started.elapsed()
}

async fn recover_quorum(cluster: &Cluster<'_>) -> Duration {
    let writer = Writer::start(cluster).await;
    let status = cluster.ready().await;
    for member in &status.members.details[..2] {
        Disk::of(cluster.space, &member.name).await.wipe();
    }
    cluster.reason("RecoveryAwaitsConsent").await;

    let old_id = writer.acknowledged()[0].cluster_id;
    let started = Instant::now();
    cluster.space.kubectl(&format!(
        "annotate etcd main {RECOVER_QUORUM_ANNOTATION}={old_id:x}"
    ));
    let first_write = eventually("a write", async || {
        let mut writes = writer.acknowledged().into_iter();
        writes.find(|write| write.cluster_id != old_id)
    })
    .await;
    first_write.at - started
}

/// Leaves the continuous EtcdBackup `log` running.
async fn take_over_backup(cluster: &Cluster<'_>) -> Duration {
    let space = cluster.space;
    let spec = continuous(bucket::location(space, "log"));
    cluster.ready().await;
    space.secret("aws", bucket::credentials());
    space.create("EtcdBackup", "log", spec);
    space
        .backup_when("log", "the first snapshot", |status| status.succeeded)
        .await;

    let frozen = lease_holder(space).await.expect("a replica has the backup");
    let (pod, _suffix) = frozen
        .rsplit_once('-')
        .expect("a replica is named after its Pod");
    lab::signal_pod(pod, "STOP");
    let started = Instant::now();
    eventually("the takeover", async || {
        lease_holder(space).await.filter(|holder| *holder != frozen)
    })
    .await;
    let took = started.elapsed();

    target::run(&format!(
        "kubectl -n {HOME} delete pod {pod} --grace-period 1"
    ));
    target::run(&format!(
        "kubectl -n {HOME} rollout status deployment/etcd-backup-operator"
    ));
    took
}

/// The replica that runs the EtcdBackup `log`.
async fn lease_holder(space: &Namespace) -> Option<String> {
    let lease = space.get::<Lease>("log-etcd-backup").await;
    lease.spec?.holder_identity
}

/// From the last write that the EtcdBackup `log` can restore to the last that was acknowledged.
async fn lose_namespace(cluster: &Cluster<'_>) -> Duration {
    let space = cluster.space;
    let writer = Writer::start(cluster).await;
    let elsewhere = Namespace::new().await;
    let first_revision = writer.acknowledged()[0].revision;
    let has_some_writes = |status: &EtcdBackupStatus| {
        let range = status.recoverable.as_ref();
        range.is_some_and(|range| range.to_revision > first_revision)
    };
    space.backup_when("log", "the log", has_some_writes).await;
    target::run(&format!("kubectl delete namespace {}", space.name));

    elsewhere.secret("aws", bucket::credentials());
    let spec = json!({
        "dryRun": true,
        "backupStorageType": "S3",
        "s3": bucket::location(space, "log"),
    });
    let restored = elsewhere.restore("try", spec).await.restored_revision;
    let written = writer.acknowledged();
    let last_kept = written
        .iter()
        .rfind(|write| restored.is_some_and(|restored| write.revision <= restored))
        .expect("some writes are kept");
    written.last().unwrap().at - last_kept.at
}
