//! Clients that fill a cluster, and one that measures its pauses.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use etcd_client::Client;
use etcd_operator_e2e::Login;
use futures::StreamExt;
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};

use crate::timing::until;

const RETRY_AFTER: Duration = Duration::from_millis(250);
const PACE: Duration = Duration::from_millis(10);
const BYTES_IN_FLIGHT: usize = 1 << 20;

/// Writes `count` keys, with values of this many bytes. Half of each value is random, so it
/// compresses to about half.
pub async fn fill(client: &Client, prefix: &str, count: usize, bytes: usize) {
    let put = |nth| {
        let mut client = client.kv_client();
        let mut value = vec![b'x'; bytes];
        fastrand::fill(&mut value[..bytes / 2]);
        async move {
            until("a write", async || {
                let key = format!("{prefix}{nth}");
                client.put(key, value.clone(), None).await.is_ok()
            })
            .await;
        }
    };
    let writes_in_flight = (BYTES_IN_FLIGHT / bytes).clamp(1, 128);
    futures::stream::iter(0..count)
        .map(put)
        .buffer_unordered(writes_in_flight)
        .count()
        .await;
}

/// Writes through a Service for as long as this lives, and gives a write up for a new connection
/// after a quarter of a second.
pub struct Pulse {
    acknowledged: Arc<Mutex<Vec<Instant>>>,
    task: JoinHandle<()>,
}

impl Pulse {
    /// The Service need not answer yet.
    pub fn start(url: String) -> Self {
        let acknowledged = Arc::<Mutex<Vec<_>>>::default();
        let task = tokio::spawn(write_forever(url, acknowledged.clone()));
        Self { acknowledged, task }
    }

    /// Waits until one more write is acknowledged.
    pub async fn next_write(&self) {
        let now = Instant::now();
        until("a write", async || {
            let acknowledged = self.acknowledged.lock().unwrap();
            acknowledged.last().is_some_and(|last| *last > now)
        })
        .await;
    }

    /// The longest span with no acknowledged write, from a write before `work` to one after it.
    pub async fn longest_gap_in<T>(&self, work: impl Future<Output = T>) -> Duration {
        self.next_write().await;
        let first = self.acknowledged.lock().unwrap().len() - 1;
        work.await;
        self.next_write().await;

        let acknowledged = self.acknowledged.lock().unwrap();
        let gaps = acknowledged[first..]
            .windows(2)
            .map(|pair| pair[1] - pair[0]);
        gaps.max().unwrap()
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn write_forever(url: String, acknowledged: Arc<Mutex<Vec<Instant>>>) {
    loop {
        if let Ok(mut client) = Login::default().connect(&url, RETRY_AFTER).await {
            while write_in_time(&mut client).await {
                acknowledged.lock().unwrap().push(Instant::now());
                sleep(PACE).await;
            }
        }
        sleep(PACE).await;
    }
}

async fn write_in_time(client: &mut Client) -> bool {
    let outcome = timeout(RETRY_AFTER, client.put("pulse", "", None)).await;
    matches!(outcome, Ok(Ok(_)))
}
