//! Repeats logged revisions on a scratch etcd, so that each gets the number that it had.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use bytes::Bytes;
use etcd_client::{
    Compare, CompareOp, DeleteOptions, LeaseGrantOptions, PutOptions, Txn, TxnOp, TxnOpResponse,
    TxnResponse,
};
use futures::future::join_all;
use tokio::sync::watch;

use crate::{
    Access, Alarm, Change, Client, Error, Revision,
    client::{CALLS_AT_ONCE, CHANGE, SCAN, within},
};

const RENEW_EVERY: Duration = Duration::from_millis(250);
/// For a lease that has no key left at the end. It needs no renewing meanwhile, however many there are.
const NEVER: i64 = 1_000_000_000;
/// For a lease that ended before the backup could ask about it.
const UNKNOWN_TTL: i64 = 60;

/// Finds the leases that have a key once all the revisions are applied.
#[derive(Default)]
pub struct LeaseSurvey(HashMap<Vec<u8>, (i64, i64)>);

impl LeaseSurvey {
    pub fn note(&mut self, revision: &Revision) {
        for change in &revision.changes {
            match revision
                .lease_ttls
                .get(&change.lease)
                .filter(|_| change.value.is_some())
            {
                Some(ttl) => self.0.insert(change.key.to_vec(), (change.lease, *ttl)),
                None => self.0.remove(&change.key[..]),
            };
        }
    }

    /// With their seconds.
    pub fn lasting(self) -> BTreeMap<i64, i64> {
        let mut lasting = BTreeMap::new();
        for (id, ttl) in self.0.into_values() {
            lasting
                .entry(id)
                .and_modify(|known: &mut i64| *known = ttl.max(*known))
                .or_insert(ttl);
        }
        lasting
    }
}

/// While this lives it renews every lease, since an expiry would take a revision and shift all that follow.
pub struct Replay {
    client: Client,
    pub revision: i64,
    renewed: watch::Sender<BTreeSet<i64>>,
    passing: BTreeSet<i64>,
    /// How many revisions to send at once.
    window: usize,
}

impl Replay {
    /// Authentication must be off.
    pub async fn begin(url: &str) -> Result<Self, Error> {
        let mut client = Client::new(url, &Access::default()).await?;
        let leases = within(CHANGE, client.etcd.leases()).await.map_err(|error| match error {
            Error::Other(text) if text.contains("unknown method") => Error::other(
                "etcd before 3.3 cannot replay a log. Restore into a newer cluster, or name one snapshot's path",
            ),
            other => other,
        })?;
        let (renewed, ids) = watch::channel(leases.leases().iter().map(|it| it.id()).collect());
        // On a thread of its own, which a huge revision cannot hold up.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::other)?;
        let url = url.to_owned();
        std::thread::spawn(move || runtime.block_on(renew(&url, ids)));
        // A backup of a full database brings its alarm along.
        client.disarm(Alarm::NoSpace).await?;
        Ok(Self {
            revision: client.status().await?.revision,
            client,
            renewed,
            passing: BTreeSet::new(),
            window: 1,
        })
    }

    /// Skips those that the snapshot has already.
    ///
    /// Several are sent at once. etcd may take them in any order, so each is conditional on the one before it, and
    /// what is turned away, which takes no revision, is sent again. That is rare when both ends run on one thread.
    pub async fn apply(
        &mut self,
        revisions: &[Revision],
        lasting: &BTreeMap<i64, i64>,
    ) -> Result<(), Error> {
        while let rest @ [_, ..] =
            &revisions[revisions.partition_point(|it| it.number <= self.revision)..]
        {
            let flight = first_flight(rest, self.window);
            for id in flight
                .iter()
                .flat_map(|revision| revision.lease_ttls.keys())
            {
                self.grant(*id, lasting.get(id).copied()).await?;
            }
            let conditions = [None].into_iter().chain(flight.iter().map(witness));
            let send = |(revision, condition): (&Revision, Option<Compare>)| {
                let mut kv = self
                    .client
                    .etcd
                    .kv_client()
                    .max_decoding_message_size(usize::MAX);
                let txn = Txn::new()
                    .when(Vec::from_iter(condition))
                    .and_then(operations(&revision.changes));
                async move { within(SCAN, kv.txn(txn)).await }
            };
            let answers = join_all(flight.iter().zip(conditions).map(send)).await;
            let mut taken = 0;
            for (revision, answer) in flight.iter().zip(answers) {
                let answer = answer
                    .map_err(|why| Error::Other(format!("revision {}: {why}", revision.number)))?;
                if !answer.succeeded() {
                    break;
                }
                check(revision, &answer)?;
                (self.revision, taken) = (revision.number, taken + 1);
            }
            self.window = (taken * 2).clamp(2, CALLS_AT_ONCE);
        }
        Ok(())
    }

    async fn grant(&mut self, id: i64, ttl: Option<i64>) -> Result<(), Error> {
        if self.renewed.borrow().contains(&id) || self.passing.contains(&id) {
            return Ok(());
        }
        let seconds = ttl.map_or(NEVER, |ttl| if ttl > 0 { ttl } else { UNKNOWN_TTL });
        within(
            CHANGE,
            self.client
                .etcd
                .lease_grant(seconds, Some(LeaseGrantOptions::new().with_id(id))),
        )
        .await?;
        match ttl {
            Some(_) => self.renewed.send_modify(|ids| ids.extend([id])),
            None => self.passing.extend([id]),
        }
        Ok(())
    }

    /// Takes back the leases that were needed only on the way. They have no keys, so that takes no revision.
    pub async fn finish(&mut self) -> Result<(), Error> {
        for id in std::mem::take(&mut self.passing) {
            within(CHANGE, self.client.etcd.lease_revoke(id)).await?;
        }
        let got = self.client.status().await?.revision;
        if got == self.revision {
            Ok(())
        } else {
            Err(Error::Other(format!(
                "revision {} has moved on to {got}",
                self.revision
            )))
        }
    }
}

/// What holds just after this revision, and at no time before. One that ends with a deletion leaves no such mark.
fn witness(revision: &Revision) -> Option<Compare> {
    let put = revision
        .changes
        .last()
        .filter(|change| change.value.is_some())?;
    Some(Compare::mod_revision(
        put.key.clone(),
        CompareOp::Equal,
        revision.number,
    ))
}

fn first_flight(revisions: &[Revision], most: usize) -> &[Revision] {
    let followed = revisions
        .iter()
        .take(most - 1)
        .take_while(|revision| witness(revision).is_some())
        .count();
    &revisions[..revisions.len().min(followed + 1)]
}

fn check(revision: &Revision, answer: &TxnResponse) -> Result<(), Error> {
    let (got, deleted) = (
        answer.header().map_or(0, |header| header.revision()),
        deletions(answer.op_responses()),
    );
    let expected = revision
        .changes
        .iter()
        .filter(|change| change.value.is_none())
        .count() as i64;
    if (got, deleted) == (revision.number, expected) {
        return Ok(());
    }
    Err(Error::Other(format!(
        "revision {} with {expected} deletions came out as revision {got} with {deleted}, so the log does not continue \
         this snapshot",
        revision.number
    )))
}

/// Until the sender is dropped.
async fn renew(url: &str, ids: watch::Receiver<BTreeSet<i64>>) -> Result<(), Error> {
    let mut client = Client::new(url, &Access::default()).await?;
    while ids.has_changed().is_ok() {
        let all = ids.borrow().clone();
        let round = async {
            let (mut keeper, mut answers) =
                client.etcd.lease_keep_alive(*all.first()?).await.ok()?;
            let send = async {
                for id in &all {
                    keeper.id = *id;
                    keeper.keep_alive().await.ok()?;
                }
                Some(())
            };
            let receive = async {
                for _ in &all {
                    answers.message().await.ok()??;
                }
                Some(())
            };
            tokio::join!(send, receive).1
        };
        // A failure shows as an expiry, which the caller looks for.
        round.await;
        tokio::time::sleep(RENEW_EVERY).await;
    }
    Ok(())
}

/// One operation for each change, unless a key changes twice, which etcd allows only in the two ways used here.
fn operations(changes: &[Change]) -> Vec<TxnOp> {
    let plain = |change: &Change| match &change.value {
        Some(value) => TxnOp::put(
            change.key.clone(),
            value.clone(),
            Some(PutOptions::new().with_lease(change.lease)),
        ),
        None => TxnOp::delete(change.key.clone(), None),
    };
    let mut keys = HashSet::new();
    if changes.iter().all(|change| keys.insert(&change.key)) {
        return changes.iter().map(plain).collect();
    }
    let puts = changes
        .iter()
        .enumerate()
        .filter(|(_, change)| change.value.is_some());
    let put_at: HashMap<&Bytes, usize> = puts.map(|(at, change)| (&change.key, at)).collect();
    let (mut nested, mut swept): (Vec<_>, Option<&Bytes>) = (Vec::new(), None);
    for (at, change) in changes.iter().enumerate() {
        let is_swept = change.value.is_none() && swept.is_some_and(|last| *last < change.key);
        // Only a deletion of everything from a key on can be followed by a put.
        let sweeps = change.value.is_none() && put_at.get(&change.key).is_some_and(|put| *put > at);
        swept = (is_swept || sweeps).then_some(&change.key);
        if !is_swept {
            let sweep = || {
                TxnOp::delete(
                    change.key.clone(),
                    Some(DeleteOptions::new().with_from_key()),
                )
            };
            nested.push(TxnOp::txn(Txn::new().and_then([if sweeps {
                sweep()
            } else {
                plain(change)
            }])));
        }
    }
    nested
}

fn deletions(answers: Vec<TxnOpResponse>) -> i64 {
    let count = |answer| match answer {
        TxnOpResponse::Delete(answer) => answer.deleted(),
        TxnOpResponse::Txn(answer) => deletions(answer.op_responses()),
        _ => 0,
    };
    answers.into_iter().map(count).sum()
}
