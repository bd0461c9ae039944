//! Takes one cluster through its life, as a user would, and leaves it running.

use std::time::{Duration, Instant};

use etcd_operator_api::EtcdCluster;
use etcd_operator_e2e::{Cluster, Namespace, eventually, target};
use indicatif::{ProgressBar, ProgressStyle};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

const NAMESPACE: &str = "demo";
const GREETING: &str = "hello, etcd";
const STEPS: usize = 12;

#[tokio::main]
async fn main() {
    let mut narrator = Narrator {
        clusters: Api::namespaced(target::client().await, NAMESPACE),
        step: 0,
    };
    narrator.step("Install the chart", install()).await;

    let space = Namespace::named(NAMESPACE).await;
    let cluster = Cluster::apply(&space, "main", json!({"size": 3, "version": "3.5.16"}));
    narrator
        .step("Create a cluster", change(&cluster, json!({})))
        .await;
    narrator.step("Write a key", write_key(&cluster)).await;
    narrator
        .step("Grow to 5 members", change(&cluster, json!({"size": 5})))
        .await;
    narrator
        .step("Shrink to 3 members", change(&cluster, json!({"size": 3})))
        .await;
    narrator
        .step("Delete the leader's Pod", delete_leader(&cluster))
        .await;
    let upgrade = change(&cluster, json!({"version": "3.5.37"}));
    narrator.step("Upgrade to 3.5.37", upgrade).await;
    narrator.step("Back up to S3", back_up(&space)).await;
    narrator.step("Delete the key", delete_key(&cluster)).await;
    narrator
        .step("Undo that, with no pause", undo(&cluster))
        .await;
    narrator
        .step("Delete the key again", delete_key(&cluster))
        .await;
    narrator
        .step("Restore the backup, and read the key", restore(&cluster))
        .await;

    println!("\nThe cluster is still running. To use it:\n");
    println!("  e2e/lab/lab run kubectl -n {NAMESPACE} get etcd,etcdbackup,etcdrestore,pod");
    let url = cluster.client_url().await;
    println!("  e2e/lab/lab run etcdctl --endpoints {url} get greeting");
    println!("\nTo remove it, with the whole lab:\n\n  make lab-down");
    // Dropping it would delete the namespace.
    std::mem::forget(space);
}

/// Also removes what an earlier demo left.
async fn install() -> String {
    target::install_once();
    target::run(&format!(
        "kubectl delete namespace {NAMESPACE} --ignore-not-found"
    ));
    target::OPERATORS.join(", ")
}

/// Edits the spec, and waits for the cluster to match it.
async fn change(cluster: &Cluster<'_>, spec: Value) -> String {
    let status = cluster.change(spec).await;
    format!("{} ready, etcd {}", status.ready, status.current_version)
}

async fn write_key(cluster: &Cluster<'_>) -> String {
    cluster.put("greeting", GREETING).await;
    let found = cluster.get("greeting").await.expect("the key was written");
    format!("greeting = {found:?}")
}

async fn delete_leader(cluster: &Cluster<'_>) -> String {
    let space = cluster.space;
    let status = cluster.ready().await;
    let leader = status.leader.expect("a Ready cluster has a leader");
    let old_uid = space.get::<Pod>(&leader).await.uid();
    space.kubectl(&format!("delete pod {leader} --wait=false"));
    space
        .until::<Pod>(&leader, "a new Pod", |pod| pod.uid() != old_uid)
        .await;
    eventually("the member", async || {
        cluster.member_client(&leader).await?.status().await.ok()
    })
    .await;
    let settled = change(cluster, json!({})).await;
    format!("{leader} is back on its claim; {settled}")
}

async fn back_up(space: &Namespace) -> String {
    let backup = space.back_up("nightly").await;
    let stored = backup
        .status
        .and_then(|status| status.last_backup)
        .expect("the backup succeeded");
    format!("{} bytes at s3://{}", stored.size, stored.path)
}

async fn delete_key(cluster: &Cluster<'_>) -> String {
    let deleted = cluster.client().await.delete("greeting", None).await;
    deleted.expect("the key is deleted");
    assert_eq!(cluster.get("greeting").await, None);
    "greeting is gone".to_owned()
}

async fn undo(cluster: &Cluster<'_>) -> String {
    let line = "undo --prefix greeting --to latest --yes";
    cluster.space.plugin_output(line);
    let found = cluster.get("greeting").await.expect("the key is back");
    format!("kubectl etcd {line}: greeting = {found:?}")
}

async fn restore(cluster: &Cluster<'_>) -> String {
    let spec = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "nightly"}});
    let status = cluster.space.restore("main", spec).await;
    assert!(status.succeeded, "{:?}", status.reason);
    cluster.ready().await;
    let found = cluster.get("greeting").await.expect("the key is back");
    assert_eq!(found, GREETING);
    format!("greeting = {found:?}")
}

/// Prints a numbered line for each step.
struct Narrator {
    clusters: Api<EtcdCluster>,
    step: usize,
}

impl Narrator {
    /// Shows the cluster's status while `work` runs, and then the line that `work` returns.
    async fn step(&mut self, title: &str, work: impl Future<Output = String>) {
        self.step += 1;
        let heading = format!("[{:2}/{STEPS}] {title}", self.step);
        let started = Instant::now();
        let spinner = spinner(&heading);
        let follow_status = async {
            loop {
                spinner.set_message(self.status_message().await.unwrap_or_default());
                tokio::time::sleep(Duration::from_millis(300)).await;
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            never = follow_status => never,
        };
        spinner.finish_and_clear();
        let seconds = started.elapsed().as_secs();
        println!("{heading:<48} {seconds:3} s  {outcome}");
    }

    async fn status_message(&self) -> Option<String> {
        let cluster = self.clusters.get("main").await.ok()?;
        let status = cluster.status?;
        status.conditions.first()?.message.clone()
    }
}

fn spinner(heading: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {spinner} {wide_msg}")
        .expect("the template is valid");
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_prefix(heading.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
