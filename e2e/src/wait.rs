//! Waiting for something to happen, and watching that something does not.

use std::time::{Duration, Instant};

/// Only ends a test that hangs. No test measures time.
const PATIENCE: Duration = Duration::from_secs(420);
const POLL: Duration = Duration::from_millis(250);

fn patience() -> Duration {
    let Ok(seconds) = std::env::var("E2E_PATIENCE_SECONDS") else {
        return PATIENCE;
    };
    match seconds.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => PATIENCE,
    }
}

/// Repeats `check` until it finds something, and returns that.
///
/// After seven minutes, or `E2E_PATIENCE_SECONDS`, it panics with "gave up waiting for `what`".
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + patience();
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(POLL).await;
    }
}

/// Repeats a check that asserts, to show that something does not happen.
pub async fn throughout(seconds: u64, mut check: impl AsyncFnMut()) {
    let end = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < end {
        check().await;
        tokio::time::sleep(POLL).await;
    }
    check().await;
}
