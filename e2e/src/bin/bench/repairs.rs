//! Repairs. Each run has a fresh three-member cluster, with default settings but for its quota.

use std::time::{Duration, Instant};

use etcd_operator_api::names::RECOVER_QUORUM_ANNOTATION;
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, bucket, eventually,
    lab::{self, Disk},
    target,
};
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::json;

use crate::{RUNS, figures::Figures};

pub async fn run(figures: &mut Figures) {
    target::helm_install("--set backupOperator.replicas=2");
    for _ in 0..RUNS {
        let space = Namespace::new().await;
        let cluster = space
            .cluster(json!({"size": 3, "etcd": {"quotaBackendBytes": "64Mi"}}))
            .await;
        figures.time(
            "Disk wiped, to Ready with a new member",
            replace_blank(&cluster).await,
        );
        figures.time(
            "NOSPACE raised, to the next write",
            clear_no_space(&cluster).await,
        );
        figures.time(
            "Recovery triggered, to the next write",
            recover_quorum(&cluster).await,
        );
        figures.time(
            "Backup replica frozen, to its backup's takeover",
            take_over(&cluster).await,
        );
        figures.time(
            "Namespace deleted, the span of writes not in the bucket",
            lose_namespace(&cluster).await,
        );
    }
    target::helm_install("");
}

async fn replace_blank(cluster: &Cluster<'_>) -> Duration {
    let member = cluster.ready().await.members.details.remove(0).name;
    Disk::of(cluster.space, &member).await.wipe();
    let started = Instant::now();
    cluster.replaced(&member).await;
    started.elapsed()
}

async fn clear_no_space(cluster: &Cluster<'_>) -> Duration {
    let mut client = cluster.client().await;
    let mut write = async || client.put("history", vec![0; 256 << 10], None).await;
    while !write()
        .await
        .is_err_and(|error| error.to_string().contains("space exceeded"))
    {}
    let started = Instant::now();
    eventually("a write", async || write().await.ok()).await;
    started.elapsed()
}

async fn recover_quorum(cluster: &Cluster<'_>) -> Duration {
    let (writer, status) = (Writer::start(cluster).await, cluster.ready().await);
    for member in &status.members.details[..2] {
        Disk::of(cluster.space, &member.name).await.wipe();
    }
    cluster.reason("RecoveryAwaitsConsent").await;
    let (old_id, started) = (writer.acknowledged()[0].cluster_id, Instant::now());
    cluster.space.kubectl(&format!(
        "annotate etcd main {RECOVER_QUORUM_ANNOTATION}={old_id:x}"
    ));
    let first = eventually("a write", async || {
        writer
            .acknowledged()
            .into_iter()
            .find(|it| it.cluster_id != old_id)
    })
    .await;
    first.at - started
}

async fn take_over(cluster: &Cluster<'_>) -> Duration {
    let (space, s3) = (cluster.space, bucket::location(cluster.space, "log"));
    cluster.ready().await;
    space.secret("aws", bucket::credentials());
    space.create(
        "EtcdBackup",
        "log",
        json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "continuous": {}}),
    );
    space
        .backup_when("log", "the first snapshot", |status| status.succeeded)
        .await;
    let holder = async || {
        space
            .get::<Lease>("log-etcd-backup")
            .await
            .spec?
            .holder_identity
    };
    let frozen = holder().await.expect("a replica has the backup");
    let pod = frozen
        .rsplit_once('-')
        .expect("a replica is named after its Pod")
        .0;
    lab::signal_pod(pod, "STOP");
    let started = Instant::now();
    eventually("the takeover", async || {
        holder().await.filter(|holder| *holder != frozen)
    })
    .await;
    let elapsed = started.elapsed();
    target::run(&format!(
        "kubectl -n {} delete pod {pod} --grace-period 1",
        target::HOME
    ));
    target::run(&format!(
        "kubectl -n {} rollout status deployment/etcd-backup-operator",
        target::HOME
    ));
    elapsed
}

async fn lose_namespace(cluster: &Cluster<'_>) -> Duration {
    let (writer, elsewhere) = (Writer::start(cluster).await, Namespace::new().await);
    let first = writer.acknowledged()[0].revision;
    cluster
        .space
        .backup_when("log", "the log", |it| {
            it.recoverable
                .as_ref()
                .is_some_and(|it| it.to_revision > first)
        })
        .await;
    target::run(&format!("kubectl delete namespace {}", cluster.space.name));
    elsewhere.secret("aws", bucket::credentials());
    let spec = json!({"dryRun": true, "backupStorageType": "S3", "s3": bucket::location(cluster.space, "log")});
    let (restored, written) = (
        elsewhere.restore("try", spec).await.restored_revision,
        writer.acknowledged(),
    );
    let kept = written
        .iter()
        .rfind(|write| Some(write.revision) <= restored)
        .expect("some writes are kept");
    written[written.len() - 1].at - kept.at
}
