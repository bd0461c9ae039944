//! How a schedule begins: a cluster, its backup, and what earlier operators have left on the path.

use std::time::Duration;

use super::Schedule;
use crate::first_release::{Author, leave_backups, leave_single_snapshot};

/// What the path holds at the start. A stranger is an earlier cluster that is gone.
#[derive(Clone, Copy)]
enum Past {
    Nothing,
    /// coreos/etcd-operator has run this very backup.
    Original,
    /// The first release has.
    FirstRelease,
    OriginalThenFirstRelease,
    /// The first release has backed up a stranger, and then this cluster.
    StrangerThenFirstRelease,
    /// coreos/etcd-operator has left dated snapshots of a stranger.
    StrangerByOriginal,
    /// The path's own key holds a stranger's snapshot.
    StrangersSingleSnapshot,
}

impl Past {
    fn draw(random: &mut fastrand::Rng) -> Self {
        match random.u8(..12) {
            0 => Self::StrangerThenFirstRelease,
            1 => Self::StrangerByOriginal,
            2 => Self::Original,
            3 => Self::OriginalThenFirstRelease,
            4 | 5 => Self::FirstRelease,
            6 => Self::StrangersSingleSnapshot,
            _ => Self::Nothing,
        }
    }
}

impl Schedule {
    /// Leaves namespace 0 with a cluster and a recurring backup, on which no worker has started.
    pub(super) fn set_out(&mut self) {
        let past = Past::draw(&mut self.sim.state().random);
        self.leave_strangers_objects(past);
        self.sim.state().found(0);
        let spec = self.random_spec();
        let has_log = spec.get("continuous").is_some();
        self.create_backup(0, spec);
        self.leave_own_objects(past, has_log);
        self.sim.state().has_changed = true;
    }

    fn leave_strangers_objects(&self, past: Past) {
        let sim = &self.sim;
        match past {
            Past::StrangerThenFirstRelease => {
                sim.state().found(0);
                let author = Author::FirstRelease {
                    backup_uid: "gone",
                    has_log: true,
                };
                leave_backups(sim, &author);
            }
            Past::StrangerByOriginal => {
                sim.state().found(0);
                leave_backups(sim, &Author::Original);
                sim.state().now += Duration::from_secs(5);
            }
            Past::StrangersSingleSnapshot => {
                sim.state().found(0);
                leave_single_snapshot(sim);
            }
            Past::Nothing
            | Past::Original
            | Past::FirstRelease
            | Past::OriginalThenFirstRelease => {}
        }
    }

    fn leave_own_objects(&self, past: Past, has_log: bool) {
        let sim = &self.sim;
        let first_release = Author::FirstRelease {
            backup_uid: "uid0",
            has_log,
        };
        match past {
            Past::Original => leave_backups(sim, &Author::Original),
            Past::FirstRelease | Past::StrangerThenFirstRelease => {
                leave_backups(sim, &first_release)
            }
            Past::OriginalThenFirstRelease => {
                leave_backups(sim, &Author::Original);
                leave_backups(sim, &first_release);
            }
            Past::Nothing | Past::StrangerByOriginal | Past::StrangersSingleSnapshot => {}
        }
    }
}
