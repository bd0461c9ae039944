//! Many real clusters.

use std::time::Duration;

use etcd_operator_api::names::CLUSTER_OPERATOR;
use etcd_operator_e2e::{Cluster, Namespace, lab};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tokio::time::sleep;

use crate::{
    RUNS,
    figures::Figures,
    process::Process,
    timing::{timed, until},
};

const CLUSTERS: usize = 20;

/// Measures how fast they come up together, and what they then cost the operator at rest.
pub async fn run(figures: &mut Figures) {
    let space = Namespace::new().await;
    let clusters: Vec<_> = (0..CLUSTERS)
        .map(|nth| Cluster::apply(&space, &format!("c{nth}"), json!({"size": 3})))
        .collect();
    let all_ready = async {
        for cluster in &clusters {
            cluster.ready().await;
        }
    };
    let took = timed(all_ready).await;
    figures.time("20 real clusters applied at once, to Ready (one run)", took);

    sleep(Duration::from_secs(10)).await;
    for _ in 0..RUNS {
        let operator = Process::of(CLUSTER_OPERATOR);
        let writes_before = api_writes(&space);
        let cores = operator.cores_during(sleep(Duration::from_secs(11))).await;
        figures.add("20 real clusters at rest, CPU", cores, "cores");
        figures.memory("20 real clusters at rest, memory", operator.resident());
        let writes = api_writes(&space) - writes_before;
        figures.count("20 real clusters at rest, API writes", writes);
    }

    space.kubectl("delete etcd --all");
    until("the Pods to go", async || {
        space.list::<Pod>().await.is_empty()
    })
    .await;
}

fn api_writes(space: &Namespace) -> usize {
    lab::audit_log()
        .iter()
        .filter(|entry| entry["objectRef"]["namespace"] == space.name && lab::is_write(entry))
        .count()
}
