//! What status and Events call a founding.

use crate::model::{Founding, Reason, Source};

pub fn reason(founding: &Founding) -> Reason {
    match founding.source {
        Source::Nothing => Reason::Founding,
        Source::Snapshot { .. } => Reason::Restoring,
        Source::Survivor { .. } => Reason::Recovering,
    }
}

pub fn describe(founding: &Founding) -> String {
    match &founding.source {
        Source::Nothing => "an empty cluster".to_owned(),
        Source::Snapshot { restore, .. } => {
            format!("a cluster from the EtcdRestore {}", restore.name)
        }
        Source::Survivor { kept, .. } => format!(
            "a cluster from revision {} of {}",
            kept.revision, kept.survivor
        ),
    }
}
