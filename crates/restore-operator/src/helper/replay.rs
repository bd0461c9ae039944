//! The log that `download` leaves beside the snapshot, and its replay on the scratch etcd.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use etcd_operator_api::lineage::Origin;
use etcd_operator_etcd::{Client, LeaseSurvey, Replay, Revision};
use etcd_operator_runtime::http;
use etcd_operator_store::{Keys, segment};
use serde::{Deserialize, Serialize};

/// History beyond this many bytes is dropped, so that the restored database is not much larger than
/// the original was.
const TOLERATED_GROWTH: u64 = 64 << 20;
const METRICS_TIMEOUT: Duration = Duration::from_secs(30);

/// What `download` tells `serve`, in a file beside the snapshot.
#[derive(Deserialize, Serialize)]
pub struct ReplayPlan {
    /// How many files of revisions there are, numbered from 0.
    pub segments: usize,
    /// The revision that was asked for by its number.
    pub exactly: Option<i64>,
    /// Where the snapshot is from.
    pub origin: Option<Origin>,
    /// When the state that the replay leaves was the latest.
    pub time: Option<jiff::Timestamp>,
}

impl ReplayPlan {
    /// Saves it beside this snapshot.
    pub fn write(&self, snapshot: &Path) -> io::Result<()> {
        fs::write(plan_file(snapshot), serde_json::to_vec(self)?)
    }

    /// Reads the one beside this snapshot.
    pub fn read(snapshot: &Path) -> io::Result<Self> {
        let json = fs::read(plan_file(snapshot))?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Saves revisions beside this snapshot, unencrypted.
    pub fn write_segment(snapshot: &Path, index: usize, revisions: &[Revision]) -> io::Result<()> {
        fs::write(
            segment_file(snapshot, index),
            segment::encode("", revisions),
        )
    }

    /// Whether the revision matters, and so no lease may expire.
    pub fn is_exact(&self) -> bool {
        self.segments > 0 || self.exactly.is_some()
    }

    /// Applies the log to the etcd at `url`. The result keeps the leases alive, so it must live
    /// until the final snapshot has begun.
    pub async fn replay(
        &self,
        etcd: &mut Client,
        url: &str,
        snapshot: &Path,
    ) -> anyhow::Result<Replay> {
        let mut replay = Replay::begin(url).await?;
        let bytes_before = etcd.status().await?.db_bytes;

        let lasting_leases = self.survey_leases(snapshot, replay.revision)?.lasting();
        for index in 0..self.segments {
            let revisions = read_segment(snapshot, index)?;
            replay
                .apply(&revisions, &lasting_leases)
                .await
                .context("cannot replay the log")?;
        }
        replay.finish().await?;
        ensure!(
            self.exactly.is_none_or(|target| target == replay.revision),
            "the snapshot opens at revision {}, not at the target",
            replay.revision
        );

        shrink_if_grown(etcd, replay.revision, bytes_before).await?;
        Ok(replay)
    }

    /// A first pass over the revisions that the snapshot lacks.
    fn survey_leases(
        &self,
        snapshot: &Path,
        snapshot_revision: i64,
    ) -> anyhow::Result<LeaseSurvey> {
        let mut survey = LeaseSurvey::default();
        for index in 0..self.segments {
            for revision in &read_segment(snapshot, index)? {
                if revision.number > snapshot_revision {
                    survey.note(revision);
                }
            }
        }
        Ok(survey)
    }
}

fn plan_file(snapshot: &Path) -> PathBuf {
    snapshot.with_extension("plan")
}

fn segment_file(snapshot: &Path, index: usize) -> PathBuf {
    snapshot.with_extension(index.to_string())
}

fn read_segment(snapshot: &Path, index: usize) -> anyhow::Result<Vec<Revision>> {
    let bytes = fs::read(segment_file(snapshot, index))?;
    segment::decode("", &bytes, &Keys::default()).map_err(|why| anyhow!(why))
}

async fn shrink_if_grown(
    etcd: &mut Client,
    revision: i64,
    bytes_before: u64,
) -> anyhow::Result<()> {
    let replayed = etcd.status().await?;
    if replayed.db_bytes <= bytes_before + TOLERATED_GROWTH {
        return Ok(());
    }
    etcd.compact(revision).await?;
    let compacted = etcd.status().await?;
    let bytes_needed = compacted.db_bytes_in_use.max(bytes_before);
    if compacted.db_bytes > bytes_needed + TOLERATED_GROWTH {
        etcd.defragment().await?;
    }
    Ok(())
}

/// An expiry just as the scratch etcd starts would pass for a revision of the snapshot, and no
/// later check would tell.
pub async fn ensure_no_lease_expired(url: &str) -> anyhow::Result<()> {
    let metrics = http::get_text(&format!("{url}/metrics"), METRICS_TIMEOUT).await?;
    let expired = metrics
        .lines()
        .find_map(|line| line.strip_prefix("etcd_debugging_server_lease_expired_total "))
        .context("etcd does not count expired leases")?;
    ensure!(
        expired == "0",
        "a lease expired during the replay, which was starved of CPU. Run it again"
    );
    Ok(())
}
