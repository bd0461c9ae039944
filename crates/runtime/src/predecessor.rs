//! The election locks of coreos/etcd-operator. They are Endpoints, so our Leases do not keep it
//! out.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Endpoints;
use kube::{ResourceExt, api::ListParams};

use crate::{
    cache::{Cache, Freshness, Grouping},
    context::Context,
    queue::Queue,
    report::explain,
};

const RECORD_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";
/// Its lease is 15 seconds.
const EXPIRY: Duration = Duration::from_secs(20);
/// A lock that is first seen with an older renewal than this is dead, whatever the clocks'
/// difference.
const CLOCK_SLACK: Duration = Duration::from_secs(300);

/// Tells whether coreos/etcd-operator still runs, so that the two never manage the same objects.
pub struct Predecessor {
    client: kube::Client,
    /// The name of its lock, which is also that of its Deployment.
    name: &'static str,
    locks: Arc<Cache<Endpoints>>,
    /// By namespace.
    observations: Mutex<HashMap<String, Observation>>,
}

impl Predecessor {
    /// Watches the locks called `name` in every namespace, since an operator that serves them all
    /// may run in any.
    pub async fn watch(context: &Context, name: &'static str) -> Self {
        let everywhere = Context {
            namespaces: vec![],
            ..context.clone()
        };
        let wakes_nothing = Queue::default().waker();
        let locks = Cache::built_in(&everywhere, wakes_nothing, Grouping::Named(name)).await;
        Self {
            client: context.client.clone(),
            name,
            locks,
            observations: Mutex::default(),
        }
    }

    /// A message if a lock is being renewed in this namespace, or with `None` in any, or if that
    /// cannot be told.
    pub async fn objection(&self, namespace: Option<&str>, freshness: Freshness) -> Option<String> {
        let locks = match self.list_locks(freshness).await {
            Ok(locks) => locks,
            Err(error) => {
                let why = explain(&error.into());
                return Some(format!(
                    "cannot tell whether coreos/etcd-operator runs: {why}"
                ));
            }
        };
        let locked_namespace = self.first_live(&locks, namespace)?;
        let name = self.name;
        Some(format!(
            "waiting for coreos/etcd-operator's lock, the Endpoints {locked_namespace}/{name}, to \
             run out. It does so 20 seconds after that {name} is scaled to zero"
        ))
    }

    /// In the order of their namespaces.
    async fn list_locks(&self, freshness: Freshness) -> kube::Result<Vec<Arc<Endpoints>>> {
        let is_cache_enough =
            freshness == Freshness::Cached && self.locks.has_listed_all_namespaces();
        let mut locks: Vec<_> = if is_cache_enough {
            self.locks.all().map(|(_, lock)| lock).collect()
        } else {
            let named = ListParams::default().fields(&format!("metadata.name={}", self.name));
            let listed = kube::Api::all(self.client.clone()).list(&named).await?;
            listed.into_iter().map(Arc::new).collect()
        };
        locks.sort_by_key(|lock| lock.namespace());
        Ok(locks)
    }

    /// The namespace of the first lock that is being renewed. It remembers each lock that it looks
    /// at.
    fn first_live(&self, locks: &[Arc<Endpoints>], only_in: Option<&str>) -> Option<String> {
        let mut observations = self
            .observations
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let now = Timestamp::now();
        for lock in locks {
            let Some(namespace) = lock.namespace() else {
                continue;
            };
            if only_in.is_some_and(|wanted| wanted != namespace) {
                continue;
            }
            let last = observations.remove(&namespace);
            let Some(record) = lock.annotations().get(RECORD_ANNOTATION) else {
                continue;
            };
            let observation = Observation::after(last, record, now);
            let is_live = now < observation.live_until;
            observations.insert(namespace.clone(), observation);
            if is_live {
                return Some(namespace);
            }
        }
        None
    }
}

/// A lock's leader record as it was last seen.
struct Observation {
    record: String,
    /// By our own clock. It counts as held until then, even if it does not change again.
    live_until: Timestamp,
}

impl Observation {
    fn after(last: Option<Self>, record: &str, now: Timestamp) -> Self {
        let is_recent = renew_time(record).is_some_and(|renewed| now - CLOCK_SLACK < renewed);
        let live_until = match last {
            Some(last) if last.record == record => return last,
            None if !is_recent => now,
            _ => now + EXPIRY,
        };
        Self {
            record: record.to_owned(),
            live_until,
        }
    }
}

/// By the clock of the lock's holder.
fn renew_time(record: &str) -> Option<Timestamp> {
    let json: serde_json::Value = serde_json::from_str(record).ok()?;
    json["renewTime"].as_str()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sees, in the second `now`, a lock that says that it was renewed in the second `renewed`.
    fn observe(last: Option<Observation>, now: i64, renewed: i64) -> Observation {
        let at = |second| Timestamp::from_second(second).unwrap();
        let record = format!(r#"{{"renewTime":"{}"}}"#, at(renewed));
        Observation::after(last, &record, at(now))
    }

    #[test]
    fn a_lock_lives_while_it_changes_whatever_its_holders_clock_says() {
        let recent = observe(None, 1000, 999);
        assert_eq!(recent.live_until.as_second(), 1020);

        let long_ago = observe(None, 1000, 5);
        assert_eq!(long_ago.live_until.as_second(), 1000);
        let changed = observe(Some(long_ago), 1010, 15);
        assert_eq!(changed.live_until.as_second(), 1030);

        let in_the_future = observe(None, 1000, 9000);
        let unchanged = observe(Some(in_the_future), 1030, 9000);
        assert_eq!(unchanged.live_until.as_second(), 1020);
    }
}
