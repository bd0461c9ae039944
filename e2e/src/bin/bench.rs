//! Times the repairs on the lab. Each run has a fresh three-member cluster, with default settings but for its quota.

use std::time::{Duration, Instant};

use etcd_operator_api::names::RECOVER_QUORUM_ANNOTATION;
use etcd_operator_e2e::{Cluster, Namespace, Writer, eventually, lab::Disk};
use serde_json::json;

const RUNS: usize = 3;
const MEASURES: [&str; 3] = [
    "Disk wiped, to Ready with a new member",
    "NOSPACE raised, to the next write",
    "Recovery triggered, to the next write",
];

#[tokio::main]
async fn main() {
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let space = Namespace::new().await;
        let cluster = space.cluster(json!({"size": 3, "etcd": {"quotaBackendBytes": "64Mi"}})).await;
        runs.push([replace_blank(&cluster).await, clear_no_space(&cluster).await, recover_quorum(&cluster).await]);
    }
    println!("| Measure | Median | Runs |\n|---|---|---|");
    for (nth, measure) in MEASURES.iter().enumerate() {
        let mut times: Vec<_> = runs.iter().map(|run| run[nth].as_secs_f64()).collect();
        times.sort_by(f64::total_cmp);
        println!("| {measure} | {:.1} s | {times:.1?} |", times[RUNS / 2]);
    }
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
    while !write().await.is_err_and(|error| error.to_string().contains("space exceeded")) {}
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
    cluster.space.kubectl(&format!("annotate etcd main {RECOVER_QUORUM_ANNOTATION}={old_id:x}"));
    let first =
        eventually("a write", async || writer.acknowledged().into_iter().find(|it| it.cluster_id != old_id)).await;
    first.at - started
}
