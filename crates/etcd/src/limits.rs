//! How long a call may take, and how many are made at once.

use std::time::Duration;

use crate::error::Error;

/// For calls that a healthy member answers at once.
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(2);
/// For calls that go through the raft log, or that take some work.
pub const CHANGE_TIMEOUT: Duration = Duration::from_secs(10);
/// For calls that read or rewrite the whole database.
pub const SCAN_TIMEOUT: Duration = Duration::from_secs(300);
/// For each message of a snapshot. The whole may take any time.
pub const SNAPSHOT_IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// The most calls that are in flight on one connection.
pub const CALLS_AT_ONCE: usize = 64;

/// Makes the call, or gives up on it after `limit`.
pub async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, etcd_client::Error>>,
) -> Result<T, Error> {
    match tokio::time::timeout(limit, call).await {
        Ok(answer) => Ok(answer?),
        Err(_elapsed) => Err(Error::Timeout(limit)),
    }
}
