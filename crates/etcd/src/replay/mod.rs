//! Repeats logged revisions on a scratch etcd, so that each gets the number that it had.

mod leases;
mod transaction;

use std::collections::{BTreeMap, BTreeSet};

use etcd_client::{LeaseGrantOptions, TxnResponse};
use futures::future::join_all;
pub use leases::LeaseSurvey;
use tokio::sync::watch;

use crate::{
    access::Access,
    client::Client,
    error::Error,
    limits::{CALLS_AT_ONCE, CHANGE_TIMEOUT, SCAN_TIMEOUT, within},
    revision::Revision,
    status::Alarm,
};

/// Applies a log to an etcd that was started from a snapshot, and that nobody else writes to.
///
/// While this lives it renews every lease, since an expiry would take a revision and shift all that
/// follow.
pub struct Replay {
    client: Client,
    /// The revision that the scratch etcd has reached.
    pub revision: i64,
    /// The leases that outlast the replay, and that a thread renews until this is dropped.
    renewed_leases: watch::Sender<BTreeSet<i64>>,
    /// The leases that have no key left at the end, and are revoked then.
    temporary_leases: BTreeSet<i64>,
    /// How many revisions to send at once.
    window: usize,
}

impl Replay {
    /// Connects to the scratch etcd, and starts to renew its leases. Authentication must be off.
    pub async fn begin(url: &str) -> Result<Self, Error> {
        let mut client = Client::new(url, &Access::default()).await?;
        let existing_leases = leases::list(&mut client).await?;
        let renewed_leases = leases::start_renewing(url, existing_leases)?;
        // A backup of a full database brings its alarm along.
        client.disarm(Alarm::NoSpace).await?;
        let revision = client.status().await?.revision;
        Ok(Self {
            client,
            revision,
            renewed_leases,
            temporary_leases: BTreeSet::new(),
            window: 1,
        })
    }

    /// Applies consecutive revisions, but skips those that the snapshot has already. `lasting` is
    /// what [`LeaseSurvey::lasting`] found in the whole log.
    ///
    /// Several are sent at once. etcd may take them in any order, so each is conditional on the one
    /// before it, and what is turned away, which takes no revision, is sent again. That is rare
    /// when both ends run on one thread.
    pub async fn apply(
        &mut self,
        revisions: &[Revision],
        lasting: &BTreeMap<i64, i64>,
    ) -> Result<(), Error> {
        loop {
            let applied = revisions.partition_point(|revision| revision.number <= self.revision);
            let pending = &revisions[applied..];
            if pending.is_empty() {
                return Ok(());
            }
            let batch = transaction::next_batch(pending, self.window);
            for revision in batch {
                for id in revision.lease_ttls.keys() {
                    self.grant_lease(*id, lasting.get(id).copied()).await?;
                }
            }
            let answers = self.send(batch).await;
            let accepted = self.advance(batch, answers)?;
            self.window = (accepted * 2).clamp(2, CALLS_AT_ONCE);
        }
    }

    /// Sends one transaction for each revision, all at once.
    async fn send(&mut self, batch: &[Revision]) -> Vec<Result<TxnResponse, Error>> {
        let mut calls = Vec::new();
        let mut previous = None;
        for revision in batch {
            let txn = transaction::repeating(revision, previous);
            let mut kv = self
                .client
                .etcd
                .kv_client()
                .max_decoding_message_size(usize::MAX);
            calls.push(async move { within(SCAN_TIMEOUT, kv.txn(txn)).await });
            previous = Some(revision);
        }
        join_all(calls).await
    }

    /// Moves on to the last revision of the batch that etcd accepted, and returns how many it did.
    fn advance(
        &mut self,
        batch: &[Revision],
        answers: Vec<Result<TxnResponse, Error>>,
    ) -> Result<usize, Error> {
        let mut accepted = 0;
        for (revision, answer) in batch.iter().zip(answers) {
            let number = revision.number;
            let answer = answer.map_err(|why| Error::Other(format!("revision {number}: {why}")))?;
            if !answer.succeeded() {
                break;
            }
            transaction::check(revision, &answer)?;
            self.revision = number;
            accepted += 1;
        }
        Ok(accepted)
    }

    /// Grants a lease, unless etcd has it. `lasting_ttl` is set if it outlasts the replay.
    async fn grant_lease(&mut self, id: i64, lasting_ttl: Option<i64>) -> Result<(), Error> {
        if self.renewed_leases.borrow().contains(&id) || self.temporary_leases.contains(&id) {
            return Ok(());
        }
        let seconds = leases::seconds_to_grant(lasting_ttl);
        let options = LeaseGrantOptions::new().with_id(id);
        let grant = self.client.etcd.lease_grant(seconds, Some(options));
        within(CHANGE_TIMEOUT, grant).await?;
        if lasting_ttl.is_some() {
            self.renewed_leases.send_modify(|ids| {
                ids.insert(id);
            });
        } else {
            self.temporary_leases.insert(id);
        }
        Ok(())
    }

    /// Takes back the leases that were needed only on the way. They have no keys, so that takes no
    /// revision. Fails if anything else has taken one, such as the expiry of a lease.
    pub async fn finish(&mut self) -> Result<(), Error> {
        for id in std::mem::take(&mut self.temporary_leases) {
            within(CHANGE_TIMEOUT, self.client.etcd.lease_revoke(id)).await?;
        }
        let expected = self.revision;
        let actual = self.client.status().await?.revision;
        if actual != expected {
            return Err(Error::Other(format!(
                "revision {expected} has moved on to {actual}"
            )));
        }
        Ok(())
    }
}
