//! The leases of a replay: which of them outlast it, and how they are kept from expiring.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use tokio::sync::watch;

use crate::{
    access::Access,
    client::Client,
    error::Error,
    limits::{CHANGE_TIMEOUT, within},
    revision::Revision,
};

const RENEW_EVERY: Duration = Duration::from_millis(250);
/// For a lease that has no key left at the end. It needs no renewing meanwhile, however many there
/// are.
const ENDLESS_TTL: i64 = 1_000_000_000;
/// For a lease that ended before the backup could ask about it.
const UNKNOWN_TTL: i64 = 60;

/// Finds the leases that have a key once all the revisions are applied.
#[derive(Default)]
pub struct LeaseSurvey {
    lease_of_key: HashMap<Vec<u8>, Lease>,
}

struct Lease {
    id: i64,
    ttl: i64,
}

impl LeaseSurvey {
    /// Takes in the next revision of the log.
    pub fn note(&mut self, revision: &Revision) {
        for change in &revision.changes {
            let id = change.lease;
            match revision.lease_ttls.get(&id) {
                Some(&ttl) if !change.is_deletion() => {
                    self.lease_of_key
                        .insert(change.key.to_vec(), Lease { id, ttl });
                }
                _ => {
                    self.lease_of_key.remove(&change.key[..]);
                }
            }
        }
    }

    /// The granted seconds of each lease that still has a key, by its ID.
    pub fn lasting(self) -> BTreeMap<i64, i64> {
        let mut ttls = BTreeMap::new();
        for lease in self.lease_of_key.into_values() {
            // A revision has zero for a lease that had ended by then, where another may know more.
            let longest = ttls.entry(lease.id).or_insert(lease.ttl);
            *longest = lease.ttl.max(*longest);
        }
        ttls
    }
}

/// `lasting_ttl` is what the survey has for the lease, if it outlasts the replay.
pub fn seconds_to_grant(lasting_ttl: Option<i64>) -> i64 {
    match lasting_ttl {
        None => ENDLESS_TTL,
        Some(ttl) if ttl > 0 => ttl,
        Some(_) => UNKNOWN_TTL,
    }
}

/// The IDs of the leases that etcd has.
pub async fn list(client: &mut Client) -> Result<BTreeSet<i64>, Error> {
    match within(CHANGE_TIMEOUT, client.etcd.leases()).await {
        Ok(response) => Ok(response.leases().iter().map(|lease| lease.id()).collect()),
        Err(error) if error.says("unknown method") => Err(Error::other(
            "etcd before 3.3 cannot replay a log. Restore into a newer cluster, or name one \
             snapshot's path",
        )),
        Err(error) => Err(error),
    }
}

/// Renews these leases, and those that are added through the sender, until that is dropped.
///
/// It does so on a thread of its own, which a huge revision cannot hold up.
pub fn start_renewing(
    url: &str,
    ids: BTreeSet<i64>,
) -> Result<watch::Sender<BTreeSet<i64>>, Error> {
    let (sender, receiver) = watch::channel(ids);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::other)?;
    let url = url.to_owned();
    std::thread::spawn(move || runtime.block_on(keep_renewing(&url, receiver)));
    Ok(sender)
}

async fn keep_renewing(url: &str, receiver: watch::Receiver<BTreeSet<i64>>) -> Result<(), Error> {
    let mut client = Client::new(url, &Access::default()).await?;
    // `has_changed` fails once the sender is dropped.
    while receiver.has_changed().is_ok() {
        let ids = receiver.borrow().clone();
        // A failure shows as an expiry, which the replay looks for.
        renew_once(&mut client, &ids).await;
        tokio::time::sleep(RENEW_EVERY).await;
    }
    Ok(())
}

/// Renews them all over one stream. `None` if there is none, or if an answer is missing.
async fn renew_once(client: &mut Client, ids: &BTreeSet<i64>) -> Option<()> {
    let first = *ids.first()?;
    let (mut keeper, mut answers) = client.etcd.lease_keep_alive(first).await.ok()?;
    let send = async {
        for id in ids {
            keeper.id = *id;
            keeper.keep_alive().await.ok()?;
        }
        Some(())
    };
    let receive = async {
        for _ in ids {
            answers.message().await.ok()??;
        }
        Some(())
    };
    let (_sent, received) = tokio::join!(send, receive);
    received
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Change,
        revision::examples::{delete, put, put_with_lease, revision},
    };

    /// A revision of one change, which found its lease to have been granted for `ttl` seconds.
    fn leased(change: Change, ttl: i64) -> Revision {
        Revision {
            lease_ttls: BTreeMap::from([(change.lease, ttl)]),
            ..revision(1, [change])
        }
    }

    fn lasting(log: &[Revision]) -> BTreeMap<i64, i64> {
        let mut survey = LeaseSurvey::default();
        for revision in log {
            survey.note(revision);
        }
        survey.lasting()
    }

    #[test]
    fn a_lease_lasts_while_any_of_its_keys_does() {
        let log = [
            leased(put_with_lease("a", 7), 30),
            leased(put_with_lease("b", 7), 30),
            revision(3, [delete("a")]),
            revision(4, [delete("b")]),
        ];
        assert_eq!(lasting(&log[..3]), BTreeMap::from([(7, 30)]));
        assert_eq!(lasting(&log), BTreeMap::new());
    }

    #[test]
    fn a_put_takes_a_key_from_its_earlier_lease() {
        let log = [
            leased(put_with_lease("a", 7), 30),
            leased(put_with_lease("a", 8), 10),
            revision(3, [put("a")]),
        ];
        assert_eq!(lasting(&log[..2]), BTreeMap::from([(8, 10)]));
        assert_eq!(lasting(&log), BTreeMap::new());
    }

    #[test]
    fn a_known_ttl_wins_over_one_that_was_looked_up_too_late() {
        let log = [
            leased(put_with_lease("a", 7), 30),
            leased(put_with_lease("b", 7), 0),
        ];
        assert_eq!(lasting(&log), BTreeMap::from([(7, 30)]));
    }

    #[test]
    fn only_a_lease_that_the_replay_revokes_is_granted_without_end() {
        assert_eq!(seconds_to_grant(Some(30)), 30);
        assert_eq!(seconds_to_grant(Some(0)), UNKNOWN_TTL);
        assert_eq!(seconds_to_grant(None), ENDLESS_TTL);
    }
}
