//! Deletes what is no longer wanted. Snapshots go first, so that none is ever left without its log.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future::ready};
use jiff::Timestamp;

use crate::{Error, Snapshot, Store, layout};

const MOST_PINS: usize = 1000;
const DELETES_AT_ONCE: usize = 16;
/// A restore that has died stops holding the objects after this.
const PIN_LIFE: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retention {
    pub most: Option<usize>,
    pub longest: Option<Duration>,
    pub is_continuous: bool,
}

impl Retention {
    pub fn deletes(&self) -> bool {
        self.most.is_some() || self.longest.is_some()
    }

    /// How many of the snapshots, oldest first, are surplus. The newest never is.
    fn surplus(&self, snapshots: &[Snapshot], now: Timestamp) -> usize {
        let is_old = |it: &&Snapshot| {
            self.longest.is_some_and(|age| now.checked_sub(age).is_ok_and(|limit| it.taken_at < limit))
        };
        // The segments that are young enough need the last snapshot that is not.
        let too_old = snapshots.iter().take_while(is_old).count().saturating_sub(self.is_continuous.into());
        let too_many = self.most.map_or(0, |most| snapshots.len().saturating_sub(most));
        too_old.max(too_many).min(snapshots.len().saturating_sub(1))
    }
}

/// A snapshot that went further than the newest one has. It is what is left if the cluster was made again, empty.
pub(crate) fn high_water<'a>(snapshots: &'a [Snapshot], stored: &Snapshot) -> Option<&'a Snapshot> {
    snapshots.iter().max_by_key(|it| it.revision).filter(|it| it.revision > stored.revision)
}

impl Store {
    /// Call this only once the snapshot `stored` is verified. Returns false if a restore made it hold off.
    pub async fn prune(&self, retention: &Retention, stored: &str, now: Timestamp) -> Result<bool, Error> {
        if self.is_pinned(now).await? {
            return Ok(false);
        }
        let mut snapshots = self.snapshots().await?;
        // One that is dated later, by a wrong clock, must not push out the one just proven.
        let Some(at) = snapshots.iter().position(|it| it.key == stored) else { return Ok(true) };
        snapshots.truncate(at + 1);
        let (surplus, kept) = snapshots.split_at(retention.surplus(&snapshots, now));
        let spared = high_water(&snapshots, &snapshots[at]).filter(|it| surplus.contains(it));
        for snapshot in surplus.iter().filter(|it| Some(*it) != spared) {
            // The manifest first: a snapshot without one is still found, and deleted next time.
            if snapshot.has_manifest {
                self.delete(&layout::manifest_key(&snapshot.key)).await?;
            }
            self.delete(&snapshot.key).await?;
        }
        self.prune_logs(kept, spared, retention).await.map(|()| true)
    }

    async fn prune_logs(
        &self,
        kept: &[Snapshot],
        spared: Option<&Snapshot>,
        retention: &Retention,
    ) -> Result<(), Error> {
        let prefix = layout::logs_prefix(&self.key);
        if std::pin::pin!(self.list(prefix.clone(), None)).try_next().await?.is_none() {
            return Ok(());
        }
        let log_of =
            async |snapshot: &Snapshot| Ok::<_, Error>(self.manifest_of(snapshot).await?.and_then(|it| it.log));
        let mut limit =
            (!retention.is_continuous).then(|| format!("{prefix}{}", layout::log_name(kept[0].taken_at, 0)));
        for snapshot in kept {
            if let Some(log) = log_of(snapshot).await? {
                limit = Some(layout::boundary(&self.key, &log, snapshot.revision));
                break;
            }
        }
        let Some(limit) = limit else { return Ok(()) };
        let spared_log = match spared {
            Some(snapshot) => log_of(snapshot).await?,
            None => None,
        };
        let is_surplus =
            |key: &String| layout::log_of(&self.key, key).is_some_and(|log| Some(log) != spared_log.as_deref());
        let earlier = self.list(prefix, None).try_take_while(|key| ready(Ok(*key < limit)));
        let delete = |key: String| async move { self.delete(&key).await };
        earlier.try_filter(|key| ready(is_surplus(key))).try_for_each_concurrent(DELETES_AT_ONCE, delete).await
    }

    /// Keeps every object until the pin is deleted, wherever the backup runs. Returns the pin's key.
    pub async fn pin(&self, holder: &str, now: Timestamp) -> Result<String, Error> {
        let key = format!("{}{}-{holder}", layout::pins_prefix(&self.key), (now + PIN_LIFE).as_second());
        self.put(&key, "a restore is reading this backup\n".into()).await.map(|()| key)
    }

    async fn is_pinned(&self, now: Timestamp) -> Result<bool, Error> {
        let prefix = layout::pins_prefix(&self.key);
        for key in self.list(prefix.clone(), None).take(MOST_PINS).try_collect::<Vec<_>>().await? {
            match key[prefix.len()..].split_once('-').and_then(|(until, _)| until.parse::<i64>().ok()) {
                Some(until) if until > now.as_second() => return Ok(true),
                Some(_) => self.delete(&key).await?,
                None => {}
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_holds_and_the_newest_always_stays() {
        let at = |hour: i64| Timestamp::from_second(hour * 3600).unwrap();
        let all: Vec<_> = (1..=5)
            .map(|hour| Snapshot { key: String::new(), revision: 1, taken_at: at(hour), has_manifest: false })
            .collect();
        let surplus = |most, hours: Option<u64>, is_continuous| {
            Retention { most, longest: hours.map(|it| Duration::from_secs(it * 3600)), is_continuous }
                .surplus(&all, at(6))
        };
        assert_eq!(
            [surplus(None, None, false), surplus(Some(2), None, false), surplus(Some(9), None, false)],
            [0, 3, 0]
        );
        assert_eq!(
            [surplus(None, Some(3), false), surplus(None, Some(3), true), surplus(Some(1), Some(3), true)],
            [2, 1, 4]
        );
        assert_eq!([surplus(None, Some(0), false), surplus(None, Some(u32::MAX.into()), false)], [4, 0]);
    }
}
