//! A take-over of three members with 500 MB, by the plugin.

use std::time::Instant;

use etcd_operator_e2e::{Namespace, charts::Bitnami};
use k8s_openapi::api::core::v1::Pod;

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
