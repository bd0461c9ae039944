//! What a rollout may have to wait for: the maintenance window, a snapshot, and its turn.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use etcd_operator_api::{
    backup::BackupFault,
    cluster::{MaintenanceWindow, Pending},
    quantity,
    schedule::Schedule,
    version::Version,
};
use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};

/// `spec.maintenance.window`.
#[derive(Clone, Debug)]
pub struct Window {
    opens: Schedule,
    /// Elapsed time, so a change of the clocks makes no window longer or shorter.
    duration: Duration,
}

impl Window {
    /// Fails with a message that names the field at fault.
    pub fn of(spec: &MaintenanceWindow) -> Result<Self, String> {
        const FIELD: &str = "spec.maintenance.window";
        let opens = Schedule::cron(&spec.schedule, spec.time_zone.as_deref()).map_err(|error| {
            error.blaming(&format!("{FIELD}.schedule"), &format!("{FIELD}.timeZone"))
        })?;
        match quantity::duration(&spec.duration) {
            Some(duration) if !duration.is_zero() => Ok(Self { opens, duration }),
            _ => Err(format!("{FIELD}.duration must be a duration such as 4h")),
        }
    }

    /// When it next opens. `None` while it is open.
    pub fn closed_until(&self, now: Timestamp) -> Option<Timestamp> {
        let earliest = now.saturating_sub(self.duration).unwrap_or(Timestamp::MIN);
        let opening = self.opens.after(earliest);
        (opening > now).then_some(opening)
    }

    /// A time in UTC, and in the window's own zone if that differs.
    pub fn spell(&self, time: Timestamp) -> String {
        match &self.opens {
            Schedule::Cron(_, zone) if zone.to_offset(time) != Offset::UTC => {
                let local = time.to_zoned(zone.clone());
                format!("{time:.0} ({})", local.strftime("%a %H:%M in %Q"))
            }
            _ => format!("{time:.0}"),
        }
    }
}

/// The leave to roll, under an install-wide limit. It is in the ledger, so it outlasts the operator.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct RolloutTurn {
    /// A digest of each thing that changes. Two rollouts that share one are the same change.
    pub marks: BTreeSet<String>,
    /// The generation of the spec that the marks are of.
    pub generation: i64,
}

/// The snapshot that an upgrade has asked for.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct SnapshotRequest {
    /// It must be taken at this time or later.
    pub after: Timestamp,
    /// The version that the cluster ran then. Each hop needs a snapshot of its own.
    pub version: Version,
}

/// Why a change does not start. It is in the ledger, so that reverting, pausing or deleting the
/// cluster where the change stuck does not pass the change on to the next.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Halt {
    /// The marks that the two changes share. It ends once the spec has lost one of them.
    pub marks: BTreeSet<String>,
    /// Where it stuck, as `namespace/name`.
    pub stuck_cluster: String,
    /// The generation of the spec that stuck there.
    pub stuck_generation: i64,
}

/// The rollouts of the install's other clusters.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    /// Fewer of them are rolling than the limit allows.
    pub has_free_turn: bool,
    /// Those that have stuck.
    pub stuck: Vec<StuckRollout>,
    /// For each that was stuck and has got past it, the generation of the spec with which it did.
    pub recovered: Arc<BTreeMap<String, i64>>,
}

/// A rollout that has harmed a member of another cluster.
#[derive(Clone, Debug)]
pub struct StuckRollout {
    /// As `namespace/name`.
    pub cluster: String,
    /// What it was rolling out.
    pub turn: RolloutTurn,
}

/// An EtcdBackup of the cluster, as its status has it.
#[derive(Clone, Debug, Default)]
pub struct BackupState {
    /// The EtcdBackup's name.
    pub name: String,
    /// It goes on after its first snapshot.
    pub is_recurring: bool,
    /// Why it cannot be relied on.
    pub fault: Option<BackupFault>,
    /// When its last snapshot was taken, if that is of the history being served.
    pub taken_at: Option<Timestamp>,
}

/// What [`hold_back`](crate::plan::hold_back) has decided. The default holds nothing back.
#[derive(Clone, Debug, Default)]
pub struct Pacing {
    /// No healthy member is given another version or other settings.
    pub holds_restarts: bool,
    /// No healthy member is replaced for its storage or its address.
    pub holds_replacements: bool,
    /// No member is defragmented or moved, but for a full database.
    pub is_window_closed: bool,
    /// For status.
    pub pending: Vec<Pending>,
    /// The hops to the spec's version, while those are held back.
    pub held_path: Vec<Version>,
    /// A member has been given the change, and does not serve with it yet.
    pub is_in_flight: bool,
    /// What the ledger should have.
    pub turn: Option<RolloutTurn>,
    /// What the ledger should have.
    pub snapshot_request: Option<SnapshotRequest>,
    /// What the ledger should have.
    pub halt: Option<Halt>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nightly_in_paris() -> Window {
        let spec = MaintenanceWindow {
            schedule: "30 2 * * *".into(),
            duration: "1h".into(),
            time_zone: Some("Europe/Paris".into()),
        };
        Window::of(&spec).unwrap()
    }

    #[test]
    fn an_opening_is_also_told_in_the_windows_zone() {
        let window = nightly_in_paris();
        let opening = window.closed_until("2030-07-01T12:00:00Z".parse().unwrap());
        assert_eq!(
            window.spell(opening.unwrap()),
            "2030-07-02T00:30:00Z (Tue 02:30 in Europe/Paris)"
        );
    }

    /// Each opening and closing in two days.
    fn edges(from: &str) -> Vec<String> {
        let window = nightly_in_paris();
        let start: Timestamp = from.parse().unwrap();
        let minute = Duration::from_secs(60);
        let is_open = |time| window.closed_until(time).is_none();
        (0..2 * 1440)
            .map(|nth| start + minute * nth)
            .filter(|time| is_open(*time) != is_open(*time - minute))
            .map(|time| time.strftime("%d %H:%M").to_string())
            .collect()
    }

    #[test]
    fn a_change_of_the_clocks_neither_skips_nor_doubles_nor_stretches_a_window() {
        assert_eq!(
            edges("2030-03-30T12:00:00Z"),
            ["31 01:00", "31 02:00", "01 00:30", "01 01:30"]
        );
        assert_eq!(
            edges("2030-10-26T12:00:00Z"),
            ["27 00:30", "27 01:30", "28 01:30", "28 02:30"]
        );
    }
}
