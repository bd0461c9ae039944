//! The election locks of coreos/etcd-operator. They are Endpoints, so our Leases do not keep it out.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Endpoints;
use kube::{ResourceExt, api::ListParams};

use crate::{
    Context,
    cache::{Cache, Freshness, Grouping},
    queue::Queue,
    report::explain,
};

const RECORD_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";
/// Its lease is 15 seconds.
const EXPIRY: Duration = Duration::from_secs(20);
/// A lock that is first seen with an older renewal than this is dead, whatever the clocks' difference.
const CLOCK_SLACK: Duration = Duration::from_secs(300);

pub struct Predecessor {
    client: kube::Client,
    name: &'static str,
    locks: Arc<Cache<Endpoints>>,
    /// By namespace.
    sightings: Mutex<HashMap<String, Sighting>>,
}

struct Sighting {
    record: String,
    live_until: Timestamp,
}

impl Predecessor {
    /// In every namespace, since one that serves them all may run in any.
    pub async fn watch(context: &Context, name: &'static str) -> Self {
        let everywhere = Context {
            namespaces: vec![],
            ..context.clone()
        };
        let locks =
            Cache::built_in(&everywhere, Queue::default().waker(), Grouping::Named(name)).await;
        Self {
            client: context.client.clone(),
            name,
            locks,
            sightings: Mutex::default(),
        }
    }

    /// Says which lock is being renewed in this namespace, or with `None` in any.
    pub async fn objection(&self, namespace: Option<&str>, freshness: Freshness) -> Option<String> {
        let freshness = if self.locks.is_filled(None) {
            freshness
        } else {
            Freshness::Live
        };
        let locked = self.live_lock(namespace, freshness).await;
        locked.unwrap_or_else(|error| {
            Some(format!(
                "cannot tell whether coreos/etcd-operator runs: {}",
                explain(&error.into())
            ))
        })
    }

    async fn live_lock(
        &self,
        namespace: Option<&str>,
        freshness: Freshness,
    ) -> kube::Result<Option<String>> {
        let mut locks: Vec<_> = match freshness {
            Freshness::Cached => self.locks.all().map(|(_, lock)| lock).collect(),
            Freshness::Live => {
                let named = ListParams::default().fields(&format!("metadata.name={}", self.name));
                kube::Api::all(self.client.clone())
                    .list(&named)
                    .await?
                    .into_iter()
                    .map(Arc::new)
                    .collect()
            }
        };
        locks.sort_by_key(|lock| lock.namespace());
        let (mut sightings, now) = (
            self.sightings
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
            Timestamp::now(),
        );
        Ok(locks.iter().find_map(|lock| {
            let home = lock.namespace().filter(|home| namespace.is_none_or(|wanted| wanted == home))?;
            let sighting = Sighting::after(sightings.remove(&home), lock.annotations().get(RECORD_ANNOTATION)?, now);
            let is_live = now < sighting.live_until;
            sightings.insert(home.clone(), sighting);
            is_live.then(|| {
                format!(
                    "coreos/etcd-operator is still renewing its lock, the Endpoints {home}/{0}. To hand over, scale \
                     its {0} to zero",
                    self.name
                )
            })
        }))
    }
}

impl Sighting {
    fn after(last: Option<Self>, record: &str, now: Timestamp) -> Self {
        let json: serde_json::Value = serde_json::from_str(record).unwrap_or_default();
        let is_recent = json["renewTime"]
            .as_str()
            .and_then(|it| it.parse().ok())
            .is_some_and(|it| now - CLOCK_SLACK < it);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_lives_while_it_changes_whatever_its_holders_clock_says() {
        let at = |second: i64| Timestamp::from_second(second).unwrap();
        let live_until = |looks: &[(i64, i64)]| {
            let look = |last, (now, renewed): &(i64, i64)| {
                Some(Sighting::after(
                    last,
                    &format!(r#"{{"renewTime":"{}"}}"#, at(*renewed)),
                    at(*now),
                ))
            };
            looks
                .iter()
                .fold(None, look)
                .unwrap()
                .live_until
                .as_second()
        };
        assert_eq!(live_until(&[(1000, 999)]), 1020);
        assert_eq!(live_until(&[(1000, 5)]), 1000);
        assert_eq!(live_until(&[(1000, 5), (1010, 15)]), 1030);
        assert_eq!(live_until(&[(1000, 9000), (1030, 9000)]), 1020);
    }
}
