//! Waiting for something, and measuring how long it took.

use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(900);

/// How long `work` takes. Its result is dropped.
pub async fn timed<T>(work: impl Future<Output = T>) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed()
}

/// Waits until `holds` is true. It looks more often, and for longer, than a test does.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(POLL).await;
    }
}
