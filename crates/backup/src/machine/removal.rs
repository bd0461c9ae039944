//! How a person's request to delete a lineage has fared, and the condition that says so.

use std::time::Duration;

use etcd_operator_api::{
    condition::{self, Condition, LINEAGE_DELETED},
    reason::LineageDeletedReason,
};

use crate::world::Now;

const TRY_AGAIN_AFTER: Duration = Duration::from_secs(15);

/// The state of the `delete-lineage` annotation. The default is for an object that has none.
#[derive(Default)]
pub struct Removal {
    lineage: Option<String>,
    condition: Option<Condition>,
    /// `None` once it has ended either way.
    try_at: Option<Duration>,
}

fn deleted(lineage: &str) -> Condition {
    let message = format!("the lineage {lineage} is deleted");
    Condition::new(
        LINEAGE_DELETED,
        true,
        LineageDeletedReason::Deleted,
        message,
    )
}

fn not_deleted(reason: LineageDeletedReason, message: String) -> Condition {
    Condition::new(LINEAGE_DELETED, false, reason, message)
}

impl Removal {
    /// One that status shows as done is not done again, in case a writer elsewhere has brought the
    /// lineage back.
    pub fn of(lineage: Option<String>, conditions: &[Condition]) -> Self {
        let Some(id) = &lineage else {
            return Self::default();
        };
        let done = deleted(id);
        let shown = condition::find(conditions, LINEAGE_DELETED);
        // Only the message says which lineage the condition is about.
        if shown.is_some_and(|shown| shown.message == done.message) {
            return Self {
                lineage,
                condition: Some(done),
                try_at: None,
            };
        }
        let message = format!("deleting the lineage {id}");
        Self {
            lineage,
            condition: Some(not_deleted(LineageDeletedReason::Deleting, message)),
            try_at: Some(Duration::ZERO),
        }
    }

    /// The ID that the annotation names.
    pub fn lineage(&self) -> Option<&str> {
        self.lineage.as_deref()
    }

    /// When to try next. `None` once it is done or refused.
    pub fn try_at(&self) -> Option<Duration> {
        self.try_at
    }

    /// Whether it is neither done nor refused.
    pub fn is_pending(&self) -> bool {
        self.try_at.is_some()
    }

    /// The `LineageDeleted` condition, which is present for as long as the annotation is.
    pub fn condition(&self) -> Option<Condition> {
        self.condition.clone()
    }

    /// Ends it, with the lineage gone.
    pub fn finish(&mut self, id: &str) {
        self.condition = Some(deleted(id));
        self.try_at = None;
    }

    /// Ends it, with nothing deleted.
    pub fn refuse(&mut self, reason: LineageDeletedReason, message: String) {
        self.condition = Some(not_deleted(reason, message));
        self.try_at = None;
    }

    /// Says what it waits for, and has it tried again in a while.
    pub fn put_off(&mut self, message: String, now: Now) {
        self.condition = Some(not_deleted(LineageDeletedReason::Deleting, message));
        self.try_at = Some(now.uptime + TRY_AGAIN_AFTER);
    }
}
