//! The chore of deleting a lineage that a person has named.

use etcd_operator_api::reason::LineageDeletedReason;

use super::{Chore, Machine, Progress, Timers};
use crate::world::{Notice, Now};

impl Machine {
    /// The deletion, if it is due. One that the last look rules out is refused here.
    pub(super) fn next_removal(&mut self, timers: &mut Timers) -> Option<Chore> {
        if !timers.has_reached(self.removal.try_at()?) {
            return None;
        }
        let id = self.removal.lineage()?;
        let view = self.view.as_ref()?;
        let Some(lineage) = view.catalog.lineage(id) else {
            let held = view.catalog.describe();
            let message = format!("the path holds no lineage {id}. It holds: {held}");
            self.refuse_removal(LineageDeletedReason::UnknownLineage, message, timers);
            return None;
        };
        if view.is_own(id) {
            let message =
                format!("{id} is this backup's own lineage, which only its retention deletes");
            self.refuse_removal(LineageDeletedReason::StillWritten, message, timers);
            return None;
        }
        let markers = view.catalog.writers.iter();
        let writers = markers.filter(|writer| writer.lineage == id);
        Some(Chore::Remove {
            lineage: Box::new(lineage.clone()),
            writers: writers.cloned().collect(),
        })
    }

    /// No task ends to bring another step, so the status is worded again in this one.
    fn refuse_removal(
        &mut self,
        reason: LineageDeletedReason,
        message: String,
        timers: &mut Timers,
    ) {
        self.removal.refuse(reason, message);
        self.status.invalidate();
        self.next_status(timers);
    }

    /// Takes in how far the deletion of the lineage `id` has come.
    pub(super) fn end_removal(&mut self, id: String, result: anyhow::Result<Progress>, now: Now) {
        if self.removal.lineage() != Some(&id) {
            // The annotation has changed meanwhile, and so may the path have.
            self.must_look = true;
            return;
        }
        match result {
            Ok(Progress::Done) => {
                self.removal.finish(&id);
                self.must_look = true;
                self.notify(Notice::LineageDeleted(id));
            }
            Ok(Progress::MoreToDo) => self.must_look = true,
            Ok(Progress::Pinned) => {
                let message = "waiting for a restore that is reading the path";
                self.removal.put_off(message.into(), now);
            }
            Ok(Progress::StillWritten(writer)) => {
                let message = format!(
                    "the EtcdBackup {}/{} writes the lineage {id}, so it is the present backup of \
                     that one's cluster. A restore in place keeps a cluster's lineage, also if the \
                     cluster was empty before",
                    writer.namespace, writer.name
                );
                self.removal
                    .refuse(LineageDeletedReason::StillWritten, message);
            }
            Err(error) => {
                let message = format!("cannot delete the lineage {id}: {error:#}");
                self.removal.put_off(message, now);
            }
        }
    }
}
