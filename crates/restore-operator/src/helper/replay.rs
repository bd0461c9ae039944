//! The log that `download` leaves beside the snapshot, and its replay on the scratch etcd.

use std::{fs, io, path::Path, time::Duration};

use anyhow::{Context, anyhow, ensure};
use etcd_operator_api::lineage::Origin;
use etcd_operator_etcd::{Client, LeaseSurvey, Replay, Revision};
use etcd_operator_runtime::http;
use etcd_operator_store::{Keys, segment};
use serde::{Deserialize, Serialize};

/// History beyond this is dropped, so that the restored database is not much larger than the original was.
const TOLERATED_GROWTH: u64 = 64 << 20;

#[derive(Deserialize, Serialize)]
pub struct Plan {
    pub segments: usize,
    /// The revision that was asked for by its number.
    pub exactly: Option<i64>,
    /// Where the snapshot is from.
    pub origin: Option<Origin>,
    /// When the state that the replay leaves was the latest.
    pub time: Option<jiff::Timestamp>,
}

impl Plan {
    pub fn write(&self, snapshot: &Path) -> io::Result<()> {
        fs::write(snapshot.with_extension("plan"), serde_json::to_vec(self)?)
    }

    pub fn read(snapshot: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(
            snapshot.with_extension("plan"),
        )?)?)
    }

    pub fn write_segment(snapshot: &Path, nth: usize, revisions: &[Revision]) -> io::Result<()> {
        fs::write(
            snapshot.with_extension(nth.to_string()),
            segment::encode("", revisions),
        )
    }

    fn segments(&self, snapshot: &Path) -> impl Iterator<Item = anyhow::Result<Vec<Revision>>> {
        (0..self.segments).map(|nth| {
            segment::decode(
                "",
                &fs::read(snapshot.with_extension(nth.to_string()))?,
                &Keys::default(),
            )
            .map_err(|why| anyhow!(why))
        })
    }

    /// Whether the revision matters, and so no lease may expire.
    pub fn is_exact(&self) -> bool {
        self.segments > 0 || self.exactly.is_some()
    }

    /// The result must live until the final snapshot has begun.
    pub async fn replay(
        &self,
        etcd: &mut Client,
        url: &str,
        snapshot: &Path,
    ) -> anyhow::Result<Replay> {
        let (mut replay, mut survey, before) = (
            Replay::begin(url).await?,
            LeaseSurvey::default(),
            etcd.status().await?.db_bytes,
        );
        for revisions in self.segments(snapshot) {
            revisions?
                .iter()
                .filter(|it| it.number > replay.revision)
                .for_each(|revision| survey.note(revision));
        }
        let lasting = survey.lasting();
        for revisions in self.segments(snapshot) {
            replay
                .apply(&revisions?, &lasting)
                .await
                .context("cannot replay the log")?;
        }
        replay.finish().await?;
        ensure!(
            self.exactly.is_none_or(|it| it == replay.revision),
            "the snapshot opens at revision {}, not at the target",
            replay.revision
        );
        if etcd.status().await?.db_bytes > before + TOLERATED_GROWTH {
            etcd.compact(replay.revision).await?;
            let compacted = etcd.status().await?;
            if compacted.db_bytes > compacted.db_bytes_in_use.max(before) + TOLERATED_GROWTH {
                etcd.defragment().await?;
            }
        }
        Ok(replay)
    }
}

/// An expiry just as the scratch etcd starts would pass for a revision of the snapshot, and no later check would tell.
pub async fn ensure_no_lease_expired(url: &str) -> anyhow::Result<()> {
    let metrics = http::get_text(&format!("{url}/metrics"), Duration::from_secs(30)).await?;
    let expired = metrics
        .lines()
        .find_map(|line| line.strip_prefix("etcd_debugging_server_lease_expired_total "));
    ensure!(
        expired.context("etcd does not count expired leases")? == "0",
        "a lease expired during the replay, which was starved of CPU. Run it again"
    );
    Ok(())
}
