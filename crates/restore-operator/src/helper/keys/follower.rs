//! Watches the cluster from the baseline on, so that no key which a client writes is overwritten.
//!
//! A condition on a key's revision alone would miss a key that was created and deleted again.

use std::time::Duration;

use etcd_operator_etcd::{Received, Watch};
use etcd_operator_past::undo::Touched;

use super::{Failure, connection::Connection};

/// A member that sends nothing for this long, though there is more, is given up for another.
const SILENCE: Duration = Duration::from_secs(20);

/// Keeps [`Touched`] up to date.
pub struct Follower {
    pub touched: Touched,
    watch: Option<Watch>,
}

impl Follower {
    pub fn new(touched: Touched) -> Self {
        Self {
            touched,
            watch: None,
        }
    }

    /// Returns once it has seen this revision, which the cluster has made.
    pub async fn catch_up(
        &mut self,
        connection: &mut Connection,
        revision: i64,
    ) -> Result<(), Failure> {
        while self.touched.revision < revision {
            if !self.receive(connection, SILENCE).await? {
                self.watch = None;
                connection.wait_after("the watch is silent").await?;
            }
        }
        Ok(())
    }

    /// Takes in etcd's next message. Returns false if none came in time.
    pub async fn receive(
        &mut self,
        connection: &mut Connection,
        patience: Duration,
    ) -> Result<bool, Failure> {
        let last = self.touched.revision;
        let mut watch = match self.watch.take() {
            Some(watch) => watch,
            None => {
                let start = connection.read(async |client| client.watch_after(last).await);
                start.await?
            }
        };
        let revisions = match watch.receive(patience).await {
            Ok(Received::Revisions(revisions)) => Some(revisions),
            Ok(Received::Nothing) => None,
            Ok(Received::Missed(why)) => {
                let cause = format!("the revisions after {last} cannot be watched ({why})");
                return Err(Failure::history_lost(&cause));
            }
            Err(error) => {
                connection.wait_after(error).await?;
                return Ok(true);
            }
        };
        self.watch = Some(watch);
        for revision in revisions.iter().flatten() {
            self.touched.note(revision);
        }
        Ok(revisions.is_some())
    }
}
