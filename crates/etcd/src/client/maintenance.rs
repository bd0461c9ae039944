//! The calls that care for the database: alarms, hashes, space, downgrades and snapshots.

use std::time::Duration;

use bytes::Bytes;
use etcd_client::{
    AlarmAction, AlarmOptions, AlarmResponse, AlarmType, CompactionOptions, DowngradeOptions,
};
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::Client;
use crate::{
    error::Error,
    limits::{CALLS_AT_ONCE, CHANGE_TIMEOUT, SCAN_TIMEOUT, SNAPSHOT_IDLE_TIMEOUT, within},
    status::{Alarm, KvHash},
};

impl Client {
    /// Every raised alarm, with the member that raised it. This adds an entry to the raft log.
    pub(super) async fn list_alarms(&mut self, limit: Duration) -> Result<AlarmResponse, Error> {
        let list = self.etcd.alarm(AlarmAction::Get, AlarmType::None, None);
        within(limit, list).await
    }

    /// The IDs of the members that have raised this alarm.
    async fn members_with(&mut self, alarm: Alarm) -> Result<Vec<u64>, Error> {
        let list = self.list_alarms(CHANGE_TIMEOUT).await?;
        let ids = list
            .alarms()
            .iter()
            .filter(|entry| entry.alarm() == alarm.kind())
            .map(|entry| entry.member_id());
        Ok(ids.collect())
    }

    /// The IDs of the members that have a CORRUPT alarm. Zero means that etcd cannot tell which is
    /// at fault.
    pub async fn corrupt_members(&mut self) -> Result<Vec<u64>, Error> {
        self.members_with(Alarm::Corrupt).await
    }

    /// Clears the alarm for every member ID that raised it, including those that a restored backup
    /// brought along.
    pub async fn disarm(&mut self, alarm: Alarm) -> Result<(), Error> {
        for id in self.members_with(alarm).await? {
            let mut options = AlarmOptions::new();
            options.with_member(id);
            let deactivate = self
                .etcd
                .alarm(AlarmAction::Deactivate, alarm.kind(), Some(options));
            within(CHANGE_TIMEOUT, deactivate).await?;
        }
        Ok(())
    }

    /// Hashes this member's history up to a revision, which reads all of it.
    pub async fn hash(&mut self, revision: i64) -> Result<KvHash, Error> {
        let response = within(SCAN_TIMEOUT, self.etcd.hash_kv(revision)).await?;
        Ok(KvHash {
            revision,
            compact_revision: response.compact_version(),
            hash: response.hash(),
        })
    }

    /// Drops the history before a revision, and waits until it has left the database. It is no
    /// error if that history is gone already.
    pub async fn compact(&mut self, revision: i64) -> Result<(), Error> {
        let options = CompactionOptions::new().with_physical();
        match within(SCAN_TIMEOUT, self.etcd.compact(revision, Some(options))).await {
            Ok(_) => Ok(()),
            Err(error) if error.is_compacted() => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Rewrites this member's database file without its free pages. It serves nobody meanwhile.
    pub async fn defragment(&mut self) -> Result<(), Error> {
        within(SCAN_TIMEOUT, self.etcd.defragment()).await?;
        Ok(())
    }

    /// Adds this many entries to the raft log.
    ///
    /// Each lists the alarms, which changes nothing, and works in a full database.
    pub async fn pad_log(&mut self, entries: u64) -> Result<(), Error> {
        let add_entry = |_index| {
            let mut maintenance = self.etcd.maintenance_client();
            async move {
                let list = maintenance.alarm(AlarmAction::Get, AlarmType::None, None);
                within(CHANGE_TIMEOUT, list).await.map(drop)
            }
        };
        stream::iter(0..entries)
            .map(add_entry)
            .buffer_unordered(CALLS_AT_ONCE)
            .try_collect()
            .await
    }

    /// Has every member prepare its files for the etcd `3.<minor>`.
    pub async fn enable_downgrade(&mut self, minor: u16) -> Result<(), Error> {
        let target = format!("3.{minor}");
        self.downgrade(DowngradeOptions::Enable(target)).await
    }

    /// Calls a downgrade off. It is no error if none is under way.
    pub async fn cancel_downgrade(&mut self) -> Result<(), Error> {
        match self.downgrade(DowngradeOptions::Cancel).await {
            Err(error) if error.says("no inflight downgrade") => Ok(()),
            result => result,
        }
    }

    async fn downgrade(&mut self, options: DowngradeOptions) -> Result<(), Error> {
        let mut maintenance = self.etcd.maintenance_client();
        within(CHANGE_TIMEOUT, maintenance.downgrade(options)).await?;
        Ok(())
    }

    /// Streams the database file, then its SHA-256.
    pub async fn snapshot(
        &mut self,
    ) -> Result<impl Stream<Item = Result<Bytes, Error>> + use<>, Error> {
        let messages = within(SNAPSHOT_IDLE_TIMEOUT, self.etcd.snapshot()).await?;
        let chunks = stream::try_unfold(messages, async |mut messages| {
            let Some(message) = within(SNAPSHOT_IDLE_TIMEOUT, messages.message()).await? else {
                return Ok(None);
            };
            Ok(Some((Bytes::copy_from_slice(message.blob()), messages)))
        });
        Ok(chunks)
    }
}
