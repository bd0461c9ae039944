//! Deleting a lineage that a person has named.

use std::time::Duration;

use etcd_operator_api::condition::{self, Condition, LINEAGE_DELETED};

use super::{Chore, Machine, Progress, Task, Timers};
use crate::{Notice, Now};

const TRY_AGAIN_AFTER: Duration = Duration::from_secs(15);

/// How the `delete-lineage` annotation has fared.
#[derive(Default)]
pub struct Removal {
    lineage: Option<String>,
    verdict: Option<Condition>,
    /// `None` once it has ended either way.
    try_at: Option<Duration>,
}

fn deleted(lineage: &str) -> Condition {
    Condition::new(
        LINEAGE_DELETED,
        true,
        "Deleted",
        format!("the lineage {lineage} is deleted"),
    )
}

impl Removal {
    /// One that status shows as done is not done again, in case a writer elsewhere has brought the lineage back.
    pub fn of(lineage: Option<String>, conditions: &[Condition]) -> Self {
        let Some(id) = &lineage else {
            return Self::default();
        };
        let done = deleted(id);
        if condition::find(conditions, LINEAGE_DELETED)
            .is_some_and(|shown| shown.message == done.message)
        {
            return Self {
                lineage,
                verdict: Some(done),
                try_at: None,
            };
        }
        let verdict = Condition::new(
            LINEAGE_DELETED,
            false,
            "Deleting",
            format!("deleting the lineage {id}"),
        );
        Self {
            lineage,
            verdict: Some(verdict),
            try_at: Some(Duration::ZERO),
        }
    }

    pub fn is_open(&self) -> bool {
        self.try_at.is_some()
    }

    pub fn condition(&self) -> Option<Condition> {
        self.verdict.clone()
    }

    fn refuse(&mut self, reason: &str, message: String) {
        self.verdict = Some(Condition::new(LINEAGE_DELETED, false, reason, message));
        self.try_at = None;
    }

    fn put_off(&mut self, message: String, now: Now) {
        self.verdict = Some(Condition::new(LINEAGE_DELETED, false, "Deleting", message));
        self.try_at = Some(now.uptime + TRY_AGAIN_AFTER);
    }
}

impl Machine {
    pub(super) fn next_removal(&mut self, timers: &mut Timers) -> Option<Chore> {
        if !timers.has_reached(self.removal.try_at?) {
            return None;
        }
        let id = self.removal.lineage.clone()?;
        let view = self.view.as_ref()?;
        let is_own = view.own.as_ref().is_some_and(|own| own.id == id);
        match view.catalog.lineage(&id) {
            Some(_) if is_own => {
                let message =
                    format!("{id} is this backup's own lineage, which only its retention deletes");
                self.removal.refuse("StillWritten", message);
            }
            Some(lineage) => {
                let writers = view
                    .catalog
                    .writers
                    .iter()
                    .filter(|writer| writer.lineage == id)
                    .cloned()
                    .collect();
                return Some(Chore::Remove {
                    lineage: Box::new(lineage.clone()),
                    writers,
                });
            }
            None => {
                let message = format!(
                    "the path holds no lineage {id}. It holds: {}",
                    view.catalog.describe()
                );
                self.removal.refuse("UnknownLineage", message);
            }
        }
        self.status.invalidate();
        self.next_status(timers);
        None
    }

    pub(super) fn end_removal(&mut self, id: String, result: anyhow::Result<Progress>, now: Now) {
        if self.removal.lineage.as_ref() != Some(&id) {
            self.must_look = true;
            return;
        }
        match result {
            Ok(Progress::Done) => {
                self.removal.verdict = Some(deleted(&id));
                self.removal.try_at = None;
                self.must_look = true;
                self.orders.push(Task::Notify(Notice::LineageDeleted(id)));
            }
            Ok(Progress::MoreToDo) => self.must_look = true,
            Ok(Progress::Pinned) => self
                .removal
                .put_off("waiting for a restore that is reading the path".into(), now),
            Ok(Progress::StillWritten(writer)) => {
                let message = format!(
                    "the EtcdBackup {}/{} writes the lineage {id}, so it is the present backup of that one's cluster. \
                     A restore in place keeps a cluster's lineage, also if the cluster was empty before",
                    writer.namespace, writer.name
                );
                self.removal.refuse("StillWritten", message);
            }
            Err(error) => self
                .removal
                .put_off(format!("cannot delete the lineage {id}: {error:#}"), now),
        }
    }
}
