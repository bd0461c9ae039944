//! Clients that fill a cluster, and one that feels its pauses.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use etcd_client::Client;
use etcd_operator_e2e::Login;
use futures::StreamExt;
use tokio::task::JoinHandle;

use crate::figures::until;

const RETRY_AFTER: Duration = Duration::from_millis(250);
const PACE: Duration = Duration::from_millis(10);

/// Half of each value is random, so it compresses to about half.
pub async fn fill(client: &Client, prefix: &str, count: usize, bytes: usize) {
    let put = |nth| {
        let (mut client, mut value) = (client.kv_client(), vec![b'x'; bytes]);
        fastrand::fill(&mut value[..bytes / 2]);
        async move {
            until("a write", async || {
                client
                    .put(format!("{prefix}{nth}"), value.clone(), None)
                    .await
                    .is_ok()
            })
            .await
        }
    };
    futures::stream::iter(0..count)
        .map(put)
        .buffer_unordered(((1 << 20) / bytes).clamp(1, 128))
        .count()
        .await;
}

/// Writes through a Service, and gives a write up for a new connection after a quarter of a second.
pub struct Pulse {
    acknowledged: Arc<Mutex<Vec<Instant>>>,
    task: JoinHandle<()>,
}

impl Pulse {
    pub fn start(url: String) -> Self {
        let acknowledged = Arc::<Mutex<Vec<_>>>::default();
        let log = acknowledged.clone();
        let task = tokio::spawn(async move {
            loop {
                if let Ok(mut client) = Login::default().connect(&url, RETRY_AFTER).await {
                    while matches!(
                        tokio::time::timeout(RETRY_AFTER, client.put("pulse", "", None)).await,
                        Ok(Ok(_))
                    ) {
                        log.lock().unwrap().push(Instant::now());
                        tokio::time::sleep(PACE).await;
                    }
                }
                tokio::time::sleep(PACE).await;
            }
        });
        Self { acknowledged, task }
    }

    pub async fn beats(&self) {
        let now = Instant::now();
        until("a write", async || {
            self.acknowledged.lock().unwrap().last() > Some(&now)
        })
        .await;
    }

    pub async fn longest_gap_in<T>(&self, work: impl Future<Output = T>) -> Duration {
        self.beats().await;
        let first = self.acknowledged.lock().unwrap().len() - 1;
        work.await;
        self.beats().await;
        self.acknowledged.lock().unwrap()[first..]
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .max()
            .unwrap()
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.task.abort();
    }
}
