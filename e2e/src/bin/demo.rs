//! Takes one cluster through its life, as a user would, and leaves it running.

use std::time::{Duration, Instant};

use etcd_operator_api::EtcdCluster;
use etcd_operator_e2e::{Namespace, eventually, target};
use indicatif::{ProgressBar, ProgressStyle};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use serde_json::json;

const NAMESPACE: &str = "demo";
const GREETING: &str = "hello, etcd";
const STEPS: usize = 10;

struct Narrator {
    clusters: Api<EtcdCluster>,
    done: usize,
}

impl Narrator {
    /// Shows the cluster's status while `work` runs, and then the line that `work` returns.
    async fn step(&mut self, title: &str, work: impl Future<Output = String>) {
        self.done += 1;
        let (heading, started) = (format!("[{:2}/{STEPS}] {title}", self.done), Instant::now());
        let style = ProgressStyle::with_template("{prefix} {spinner} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new_spinner()
            .with_style(style)
            .with_prefix(heading.clone());
        bar.enable_steady_tick(Duration::from_millis(100));
        let follow = async {
            loop {
                let status = self
                    .clusters
                    .get("main")
                    .await
                    .ok()
                    .and_then(|cluster| cluster.status);
                bar.set_message(
                    status
                        .and_then(|it| it.conditions.first()?.message.clone())
                        .unwrap_or_default(),
                );
                tokio::time::sleep(Duration::from_millis(300)).await;
            }
        };
        let outcome = tokio::select! { outcome = work => outcome, never = follow => never };
        bar.finish_and_clear();
        println!(
            "{heading:<48} {:3} s  {outcome}",
            started.elapsed().as_secs()
        );
    }
}

#[tokio::main]
async fn main() {
    let mut narrator = Narrator {
        clusters: Api::namespaced(target::client().await, NAMESPACE),
        done: 0,
    };
    let install = async {
        target::install_once();
        target::run(&format!(
            "kubectl delete namespace {NAMESPACE} --ignore-not-found"
        ));
        target::OPERATORS.join(", ")
    };
    narrator.step("Install the chart", install).await;

    let space = Namespace::named(NAMESPACE).await;
    let cluster =
        etcd_operator_e2e::Cluster::apply(&space, "main", json!({"size": 3, "version": "3.5.16"}));
    let settle = async |spec| {
        let status = cluster.change(spec).await;
        format!("{} ready, etcd {}", status.ready, status.current_version)
    };
    let read = async || cluster.get("greeting").await;
    narrator.step("Create a cluster", settle(json!({}))).await;
    let write = async {
        cluster.put("greeting", GREETING).await;
        format!(
            "greeting = {:?}",
            read().await.expect("the key was written")
        )
    };
    narrator.step("Write a key", write).await;
    narrator
        .step("Grow to 5 members", settle(json!({"size": 5})))
        .await;
    narrator
        .step("Shrink to 3 members", settle(json!({"size": 3})))
        .await;
    let heal = async {
        let leader = cluster
            .ready()
            .await
            .leader
            .expect("a Ready cluster has a leader");
        let old = space.get::<Pod>(&leader).await.uid();
        space.kubectl(&format!("delete pod {leader} --wait=false"));
        space
            .until::<Pod>(&leader, "a new Pod", |pod| pod.uid() != old)
            .await;
        eventually("the member", async || {
            cluster.member_client(&leader).await?.status().await.ok()
        })
        .await;
        format!("{leader} is back on its claim; {}", settle(json!({})).await)
    };
    narrator.step("Delete the leader's Pod", heal).await;
    narrator
        .step("Upgrade to 3.5.37", settle(json!({"version": "3.5.37"})))
        .await;
    let back_up = async {
        let stored = space
            .back_up("nightly")
            .await
            .status
            .and_then(|it| it.last_backup)
            .expect("the backup succeeded");
        format!("{} bytes at s3://{}", stored.size, stored.path)
    };
    narrator.step("Back up to S3", back_up).await;
    let delete = async {
        cluster
            .client()
            .await
            .delete("greeting", None)
            .await
            .expect("the key is deleted");
        assert_eq!(read().await, None);
        "greeting is gone".to_owned()
    };
    narrator.step("Delete the key", delete).await;
    let restore = async {
        let status = space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "nightly"}}),
            )
            .await;
        assert!(status.succeeded, "{:?}", status.reason);
        cluster.ready().await;
        let found = read().await.expect("the key is back");
        assert_eq!(found, GREETING);
        format!("greeting = {found:?}")
    };
    narrator
        .step("Restore the backup, and read the key", restore)
        .await;

    println!("\nThe cluster is still running. To use it:\n");
    println!("  e2e/lab/lab run kubectl -n {NAMESPACE} get etcd,etcdbackup,etcdrestore,pod");
    println!(
        "  e2e/lab/lab run etcdctl --endpoints {} get greeting",
        cluster.client_url().await
    );
    println!("\nTo remove it, with the whole lab:\n\n  make lab-down");
    // Dropping it would delete the namespace.
    std::mem::forget(space);
}
