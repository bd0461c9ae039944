//! Repeats logged revisions on a scratch etcd, so that each gets the number that it had.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use bytes::Bytes;
use etcd_client::{DeleteOptions, LeaseGrantOptions, PutOptions, Txn, TxnOp, TxnOpResponse};
use tokio::{sync::watch, task::JoinHandle};

use crate::{
    Alarm, Change, Client, Error, Revision,
    client::{CHANGE, SCAN, within},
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
            match revision.lease_ttls.get(&change.lease).filter(|_| change.value.is_some()) {
                Some(ttl) => self.0.insert(change.key.to_vec(), (change.lease, *ttl)),
                None => self.0.remove(&change.key[..]),
            };
        }
    }

    /// With their seconds.
    pub fn lasting(self) -> BTreeMap<i64, i64> {
        let mut lasting = BTreeMap::new();
        for (id, ttl) in self.0.into_values() {
            lasting.entry(id).and_modify(|known: &mut i64| *known = ttl.max(*known)).or_insert(ttl);
        }
        lasting
    }
}

/// While this lives it renews every lease, since an expiry would take a revision and shift all that follow.
pub struct Replay {
    client: Client,
    pub revision: i64,
    renewed: watch::Sender<BTreeSet<i64>>,
    renewing: JoinHandle<()>,
    passing: BTreeSet<i64>,
}

impl Replay {
    pub async fn begin(mut client: Client) -> Result<Self, Error> {
        let leases = within(CHANGE, client.etcd.leases()).await.map_err(|error| match error {
            Error::Other(text) if text.contains("unknown method") => Error::other(
                "etcd before 3.3 cannot replay a log. Restore into a newer cluster, or name one snapshot's path",
            ),
            other => other,
        })?;
        let (renewed, ids) = watch::channel(leases.leases().iter().map(|it| it.id()).collect());
        let renewing = tokio::spawn(renew(client.clone(), ids));
        // A backup of a full database brings its alarm along.
        client.disarm(Alarm::NoSpace).await?;
        Ok(Self { revision: client.status().await?.revision, client, renewed, renewing, passing: BTreeSet::new() })
    }

    /// Skips a revision that the snapshot has already.
    pub async fn apply(&mut self, revision: &Revision, lasting: &BTreeMap<i64, i64>) -> Result<(), Error> {
        if revision.number <= self.revision {
            return Ok(());
        }
        for id in revision.lease_ttls.keys() {
            self.grant(*id, lasting.get(id).copied()).await?;
        }
        let mut kv = self.client.etcd.kv_client().max_decoding_message_size(usize::MAX);
        let answer = within(SCAN, kv.txn(Txn::new().and_then(operations(&revision.changes)))).await?;
        let (got, deleted) = (answer.header().map_or(0, |header| header.revision()), deletions(answer.op_responses()));
        let expected = revision.changes.iter().filter(|change| change.value.is_none()).count() as i64;
        if (got, deleted) != (revision.number, expected) {
            return Err(Error::Other(format!(
                "revision {} with {expected} deletions came out as revision {got} with {deleted}, so the log does not \
                 continue this snapshot",
                revision.number
            )));
        }
        self.revision = got;
        Ok(())
    }

    async fn grant(&mut self, id: i64, ttl: Option<i64>) -> Result<(), Error> {
        if self.renewed.borrow().contains(&id) || self.passing.contains(&id) {
            return Ok(());
        }
        let seconds = ttl.map_or(NEVER, |ttl| if ttl > 0 { ttl } else { UNKNOWN_TTL });
        within(CHANGE, self.client.etcd.lease_grant(seconds, Some(LeaseGrantOptions::new().with_id(id)))).await?;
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
            Err(Error::Other(format!("revision {} has moved on to {got}", self.revision)))
        }
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        self.renewing.abort();
    }
}

async fn renew(mut client: Client, ids: watch::Receiver<BTreeSet<i64>>) {
    loop {
        let all = ids.borrow().clone();
        let round = async {
            let (mut keeper, mut answers) = client.etcd.lease_keep_alive(*all.first()?).await.ok()?;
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
}

/// One operation for each change, unless a key changes twice, which etcd allows only in the two ways used here.
fn operations(changes: &[Change]) -> Vec<TxnOp> {
    let plain = |change: &Change| match &change.value {
        Some(value) => TxnOp::put(change.key.clone(), value.clone(), Some(PutOptions::new().with_lease(change.lease))),
        None => TxnOp::delete(change.key.clone(), None),
    };
    let mut keys = HashSet::new();
    if changes.iter().all(|change| keys.insert(&change.key)) {
        return changes.iter().map(plain).collect();
    }
    let puts = changes.iter().enumerate().filter(|(_, change)| change.value.is_some());
    let put_at: HashMap<&Bytes, usize> = puts.map(|(at, change)| (&change.key, at)).collect();
    let (mut nested, mut swept): (Vec<_>, Option<&Bytes>) = (Vec::new(), None);
    for (at, change) in changes.iter().enumerate() {
        let is_swept = change.value.is_none() && swept.is_some_and(|last| *last < change.key);
        // Only a deletion of everything from a key on can be followed by a put.
        let sweeps = change.value.is_none() && put_at.get(&change.key).is_some_and(|put| *put > at);
        swept = (is_swept || sweeps).then_some(&change.key);
        if !is_swept {
            let sweep = || TxnOp::delete(change.key.clone(), Some(DeleteOptions::new().with_from_key()));
            nested.push(TxnOp::txn(Txn::new().and_then([if sweeps { sweep() } else { plain(change) }])));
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
