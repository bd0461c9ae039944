//! Counts failed foundings, so that a restore or a recovery is not tried for ever.

use crate::{
    model::{Failure, Header, Source},
    plan::view::View,
};

/// How many attempts a run has.
pub const ATTEMPTS: u32 = 3;

/// The last failure of this run of a restore or a recovery, if it has no attempts left.
pub fn has_given_up<'a>(header: &'a Header, run: &str) -> Option<&'a Failure> {
    failure_of(header, run).filter(|failure| failure.attempts >= ATTEMPTS)
}

/// The last failure of a quorum recovery that has no attempts left.
pub fn abandoned_recovery<'a>(view: &'a View) -> Option<&'a Failure> {
    has_given_up(view.header, &recovery_run(view))
}

pub fn failure_of<'a>(header: &'a Header, run: &str) -> Option<&'a Failure> {
    header.failure.as_ref().filter(|failure| failure.run == run)
}

/// Names a recovery's attempts. An edit of the spec earns new ones.
pub fn recovery_run(view: &View) -> String {
    format!("recovery/{}", view.want.generation)
}

/// What failures are counted against. An empty cluster is tried for ever.
pub fn run_of(view: &View, source: &Source) -> Option<String> {
    match source {
        Source::Nothing => None,
        Source::Snapshot { staged, .. } => Some(staged.run.clone()),
        Source::Survivor { .. } => Some(recovery_run(view)),
    }
}
