//! A take-over of three members with 500 MB, and an adoption from coreos/etcd-operator.

use std::time::Instant;

use etcd_operator_api::names::CLUSTER_OPERATOR;
use etcd_operator_e2e::{
    Namespace, Writer,
    charts::Bitnami,
    original::{self, Lock},
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use crate::{
    RUNS,
    figures::Figures,
    load::{Pulse, fill},
    timing::until,
};

const VALUES: usize = 5000;
const VALUE_BYTES: usize = 100_000;

/// It panics if an acknowledged write is lost.
pub async fn run(figures: &mut Figures) {
    take_over(figures).await;
    adopt(figures).await;
}

/// etcd 3.3 has no learners, and with static TLS its members are found by headless names.
async fn adopt(figures: &mut Figures) {
    let space = Namespace::new().await;
    let (tls, login) = original::certificates(&space);
    let lock = Lock::hold(&space, CLUSTER_OPERATOR);
    let spec = json!({"size": 3, "version": "3.3.15", "TLS": tls});
    let cluster = original::cluster(&space, spec).await;
    let writer = Writer::start_as(&cluster, Some(login)).await;

    drop(lock);
    cluster
        .until("the adoption", |status| status.cluster_id.is_some())
        .await;
    cluster.ready().await;
    writer.makes_progress().await;
    let written = writer.acknowledged();
    let gaps = written.windows(2).map(|pair| pair[1].at - pair[0].at);
    figures.time(
        "Longest write gap, adoption of 3.3 with static TLS",
        gaps.max().unwrap(),
    );
    writer.verify(&cluster).await;
}

async fn take_over(figures: &mut Figures) {
    for _ in 0..RUNS {
        let space = Namespace::new().await;
        let values = Bitnami {
            has_password: false,
            ..Bitnami::default()
        };
        let old = values.install(&space).await;
        fill(&old.client().await, "data/", VALUES, VALUE_BYTES).await;
        let writer = old.writer().await;
        let pulse = Pulse::start(old.url.clone());

        let started = Instant::now();
        let moving = async {
            let line = "take-over statefulset/old --name main --yes";
            tokio::task::block_in_place(|| space.plugin_output(line));
            until("the old Pods to go", async || {
                space.list::<Pod>().await.len() == 3
            })
            .await;
        };
        let gap = pulse.longest_gap_in(moving).await;
        figures.time("Take-over of 500 MB", started.elapsed());
        figures.time("Longest write gap, take-over of 500 MB", gap);
        writer.verify(&old.successor).await;
    }
}
