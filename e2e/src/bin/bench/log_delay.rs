//! How long an acknowledged write takes to reach the bucket, under a steady load. A disaster would
//! lose the writes of that span.

use std::time::Duration;

use etcd_client::Client;
use etcd_operator_e2e::{Cluster, Namespace, bucket};
use futures::StreamExt;
use tokio::time::{Instant, sleep, sleep_until};

const LOAD_SECONDS: u32 = 15;
const WRITES_A_SECOND: u32 = 1000;
const WRITES_IN_FLIGHT: usize = 256;
/// Longer than the load, so that the last writes are seen to arrive.
const WATCH_SECONDS: u32 = LOAD_SECONDS + 5;

/// When a revision was acknowledged, or was seen in the bucket.
struct Reached {
    revision: i64,
    at: Instant,
}

/// The 99th percentile of that delay, for the running EtcdBackup `log`.
pub async fn p99(cluster: &Cluster<'_>) -> Duration {
    let client = cluster.client().await;
    let started = Instant::now();
    let (written, stored) = tokio::join!(
        write_steadily(&client, started),
        watch_bucket(cluster.space, started),
    );

    let mut delays = Vec::new();
    for write in written {
        let first_seen = stored
            .iter()
            .find(|seen| seen.revision >= write.revision)
            .expect("the load kept its pace");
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
    futures::stream::iter(0..LOAD_SECONDS * WRITES_A_SECOND)
        .map(write)
        .buffer_unordered(WRITES_IN_FLIGHT)
        .collect()
        .await
}

/// The newest revision in the bucket, at each listing.
async fn watch_bucket(space: &Namespace, started: Instant) -> Vec<Reached> {
    let mut stored = Vec::new();
    while started.elapsed().as_secs() < WATCH_SECONDS.into() {
        let keys = bucket::list(space, "log.log/").await;
        let newest = keys.iter().filter_map(|key| last_revision(key)).max();
        stored.push(Reached {
            revision: newest.unwrap_or(0),
            at: Instant::now(),
        });
        sleep(Duration::from_millis(100)).await;
    }
    stored
}

/// A segment's name starts with its last revision.
fn last_revision(key: &str) -> Option<i64> {
    let name = key.rsplit('/').next()?;
    name.split('-').next()?.parse().ok()
}
