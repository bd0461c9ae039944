//! What a change waits for. The window goes first, so that the snapshot is fresh when it opens. The
//! turn goes last, so that no cluster holds one while it waits for something else.

use std::time::Duration;

use etcd_operator_api::{
    cluster::{Pending, PendingChange, WaitsFor},
    names::ROLL_NOW_ANNOTATION,
};
use jiff::Timestamp;

use super::change::{self, Change};
use crate::{
    model::{Halt, Pacing, RolloutTurn, SnapshotRequest},
    plan::{
        safety,
        view::{MemberView, View},
    },
};

/// An upgrade that has waited longer for its turn asks for another snapshot.
const SNAPSHOT_LIFE: Duration = Duration::from_secs(3600);

/// Why a change does not start.
pub struct Wait {
    waits_for: WaitsFor,
    until: Option<Timestamp>,
    snapshot_after: Option<Timestamp>,
    /// The rest of a sentence that starts with the change.
    why: String,
}

impl Wait {
    fn new(waits_for: WaitsFor, why: String) -> Self {
        Self {
            waits_for,
            until: None,
            snapshot_after: None,
            why,
        }
    }

    /// `None` while the window is open, or there is none.
    pub fn for_window(view: &View) -> Option<Self> {
        let Ok(window) = view.want.window.as_ref()? else {
            let why = "waits for spec.maintenance.window to be mended".to_owned();
            return Some(Self::new(WaitsFor::Window, why));
        };
        let until = window.closed_until(view.seen.now)?;
        let opening = window.spell(until);
        let why = format!("waits for the maintenance window, which opens at {opening}");
        Some(Self {
            until: Some(until),
            ..Self::new(WaitsFor::Window, why)
        })
    }

    fn with_way_past(mut self, view: &View) -> Self {
        let want = view.want;
        if want.has_unreadable_roll_now {
            self.why += &format!(
                ". The annotation {ROLL_NOW_ANNOTATION} is ignored, since it must be the spec's generation"
            );
        }
        let purpose = match self.waits_for {
            WaitsFor::StuckElsewhere => "To risk it",
            _ => "To start now",
        };
        self.why += &format!(
            ". {purpose}: kubectl -n {} annotate --overwrite etcd {} {ROLL_NOW_ANNOTATION}={}",
            want.namespace, want.name, want.generation
        );
        self
    }

    /// Its entry in status.
    pub fn entry(&self, change: PendingChange, what: &str) -> Pending {
        let in_seconds = |time: Timestamp| format!("{time:.0}");
        Pending {
            change: change.to_string(),
            waits_for: self.waits_for.to_string(),
            until: self.until.map(in_seconds),
            snapshot_after: self.snapshot_after.map(in_seconds),
            message: format!("{what} {}", self.why),
        }
    }
}

/// `None` if the change may go on. Notes in `pacing` what the ledger needs for that.
pub fn wait_of(view: &View, change: &Change, pacing: &mut Pacing) -> Option<Wait> {
    if change::is_between_minors(view) {
        pacing.turn = turn_for(view, change);
        return None;
    }
    pacing.halt = standing_halt(view, change);
    if !view.want.rolls_now
        && let Some(wait) = Wait::for_window(view)
    {
        return Some(wait.with_way_past(view));
    }
    for_snapshot(view, pacing).or_else(|| for_turn(view, change, pacing))
}

fn for_snapshot(view: &View, pacing: &mut Pacing) -> Option<Wait> {
    let base = view.course.base;
    let hop = view.course.path.first()?;
    if !view.want.backs_up_before_upgrade || hop.minor == base.minor {
        return None;
    }
    let backups = || view.seen.backups.iter();
    let newest = backups().filter_map(|backup| backup.taken_at).max();
    let earlier = view.header.snapshot_request;
    let earlier = earlier.filter(|request| request.version == base);
    let answer = newest.filter(|taken| earlier.is_some_and(|request| *taken >= request.after));
    let request = match (earlier, answer) {
        (Some(request), None) => request,
        (Some(request), Some(taken)) if view.since(taken) < SNAPSHOT_LIFE => {
            pacing.snapshot_request = Some(request);
            return None;
        }
        // Status has whole seconds, and the snapshot must not be from before this moment.
        _ => SnapshotRequest {
            after: Timestamp::from_second(view.seen.now.as_second() + 1).unwrap_or(Timestamp::MAX),
            version: base,
        },
    };
    pacing.snapshot_request = Some(request);

    let recurring = backups().filter(|backup| backup.is_recurring);
    let why = match recurring.min_by_key(|backup| backup.fault.is_some()) {
        Some(backup) => match backup.fault {
            Some(fault) => format!("from the EtcdBackup {}, which {fault}", backup.name),
            None => format!("from the EtcdBackup {}", backup.name),
        },
        None => "of this cluster, which has no recurring EtcdBackup. Take one with kubectl etcd \
                 backup --to, or set spec.maintenance.backupBeforeUpgrade to false"
            .to_owned(),
    };
    Some(Wait {
        snapshot_after: Some(request.after),
        ..Wait::new(
            WaitsFor::Backup,
            format!("waits for a fresh snapshot {why}"),
        )
    })
}

fn for_turn(view: &View, change: &Change, pacing: &mut Pacing) -> Option<Wait> {
    let fleet = view.seen.fleet.as_ref()?;
    let turn = turn_for(view, change)?;
    let mut stuck = fleet.stuck.iter();
    if view.want.rolls_now || change.has_begun {
        pacing.halt = None;
    } else if let Some(other) = stuck.find(|other| !other.turn.marks.is_disjoint(&turn.marks)) {
        pacing.halt = Some(Halt {
            marks: &other.turn.marks & &turn.marks,
            stuck_cluster: other.cluster.clone(),
            stuck_generation: other.turn.generation,
        });
    }
    if let Some(halt) = &pacing.halt {
        let why = format!(
            "waits, since the same change got stuck in {}. If the change was the cause, revert it here too",
            halt.stuck_cluster
        );
        return Some(Wait::new(WaitsFor::StuckElsewhere, why).with_way_past(view));
    }

    let has_turn = view.header.turn.is_some() || view.want.rolls_now;
    if has_turn || (fleet.has_free_turn && can_use_turn(view)) {
        pacing.turn = Some(turn);
    }
    // Nothing starts until the ledger has the turn.
    if has_turn {
        return None;
    }
    // Naming the holders would rewrite the status of every waiting cluster at each turn.
    let why = if can_use_turn(view) {
        "waits for its turn under the install's limit on rollouts. kubectl etcd status -A shows \
         which clusters are rolling"
    } else {
        "waits for this cluster to be whole, and then for its turn under the install's limit on \
         rollouts"
    };
    Some(Wait::new(WaitsFor::Turn, why.to_owned()).with_way_past(view))
}

/// The ledger's halt, until the change is corrected here, or the stuck cluster gets through with it.
fn standing_halt(view: &View, change: &Change) -> Option<Halt> {
    let halt = view.header.halt.as_ref()?;
    let fleet = view.seen.fleet.as_ref()?;
    let got_through = fleet.recovered.get(&halt.stuck_cluster) == Some(&halt.stuck_generation);
    (!got_through && halt.marks.is_subset(&change.marks(view))).then(|| halt.clone())
}

/// `None` if the install sets no limit.
fn turn_for(view: &View, change: &Change) -> Option<RolloutTurn> {
    view.seen.fleet.as_ref()?;
    let generation = view.want.generation;
    Some(match &view.header.turn {
        Some(turn) if turn.generation == generation => turn.clone(),
        _ => RolloutTurn {
            marks: change.marks(view),
            generation,
        },
    })
}

/// A cluster that could not start would only keep the turn from others. The change may also be what
/// a new member lacks.
fn can_use_turn(view: &View) -> bool {
    let mut newcomers = view.joiners().chain(&view.founders);
    view.may_roll() && (safety::all_voters_healthy(view) || newcomers.any(MemberView::is_failing))
}
