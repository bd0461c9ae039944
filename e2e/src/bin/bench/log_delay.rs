//! How long an acknowledged write takes to reach the bucket, under a steady load. A disaster would
//! lose the writes of that span.

use std::{cell::OnceCell, time::Duration};

use etcd_client::Client;
use etcd_operator_e2e::{Cluster, Namespace, bucket};
use futures::StreamExt;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{RUNS, backups, figures::Figures};

const WRITES_A_SECOND: u32 = 1000;
const WRITES: u32 = 15 * WRITES_A_SECOND;
const WRITES_IN_FLIGHT: usize = 256;
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

/// When a revision was acknowledged, or was seen in the bucket.
struct Reached {
    revision: i64,
    at: Instant,
}

/// With three members, and a compressed and encrypted log.
pub async fn run(figures: &mut Figures) {
    let space = Namespace::new().await;
    let cluster = backups::filled_cluster(&space, 3, 1).await;
    backups::back_up(&space, "log", json!({})).await;
    for _ in 0..RUNS {
        measure(figures, &cluster).await;
    }
}

/// A slow machine cannot keep the pace, so the rate that it reached is a figure too.
async fn measure(figures: &mut Figures, cluster: &Cluster<'_>) {
    let client = cluster.client().await;
    let started = Instant::now();
    let final_revision = OnceCell::new();
    let write = async {
        let written = write_steadily(&client, started).await;
        let revisions = written.iter().map(|write| write.revision);
        final_revision.set(revisions.max().unwrap()).unwrap();
        let rate = f64::from(WRITES) / started.elapsed().as_secs_f64();
        figures.add("The load on the log", rate, "writes/s");
        written
    };
    let (written, stored) = tokio::join!(write, watch_bucket(cluster.space, &final_revision));
    let delay = p99(&written, &stored);
    figures.time("Acknowledged to in the bucket, p99", delay);
}

fn p99(written: &[Reached], stored: &[Reached]) -> Duration {
    let mut delays = Vec::new();
    for write in written {
        let first_seen = stored
            .iter()
            .find(|seen| seen.revision >= write.revision)
            .expect("the bucket was watched until it had every write");
        delays.push(first_seen.at - write.at);
    }
    delays.sort();
    delays[delays.len() * 99 / 100]
}

async fn write_steadily(client: &Client, started: Instant) -> Vec<Reached> {
    let write = |nth: u32| {
        let mut client = client.kv_client();
        async move {
            sleep_until(started + Duration::from_secs(1) * nth / WRITES_A_SECOND).await;
            let key = format!("paced{}", nth % 100);
            let response = client.put(key, [0; 100], None).await.unwrap();
            Reached {
                revision: response.header().unwrap().revision(),
                at: Instant::now(),
            }
        }
    };
    futures::stream::iter(0..WRITES)
        .map(write)
        .buffer_unordered(WRITES_IN_FLIGHT)
        .collect()
        .await
}

/// The newest revision in the bucket, at each listing, until that is the final one.
async fn watch_bucket(space: &Namespace, final_revision: &OnceCell<i64>) -> Vec<Reached> {
    let started = Instant::now();
    let mut stored = Vec::new();
    while started.elapsed() < GIVE_UP_AFTER {
        let keys = bucket::list(space, "log.log/").await;
        let newest = keys.iter().filter_map(|key| last_revision(key)).max();
        stored.push(Reached {
            revision: newest.unwrap_or(0),
            at: Instant::now(),
        });
        if final_revision
            .get()
            .is_some_and(|&last| newest >= Some(last))
        {
            return stored;
        }
        sleep(Duration::from_millis(100)).await;
    }
    panic!("the log has not caught up after {GIVE_UP_AFTER:?}");
}

/// A segment's name starts with its last revision.
fn last_revision(key: &str) -> Option<i64> {
    let name = key.rsplit('/').next()?;
    name.split('-').next()?.parse().ok()
}
