//! Points in a cluster's history: those that a backup has reached, and those that a restore asks
//! for.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A revision, and a time at which it was the latest.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Position {
    /// etcd's revision of the whole key space.
    pub revision: i64,
    /// By the clock of whoever backed it up, since etcd keeps no times.
    pub time: Timestamp,
}

impl Position {
    /// The higher revision with the later time, which need not come from the same one of the two.
    pub fn max(self, other: Self) -> Self {
        Self {
            revision: self.revision.max(other.revision),
            time: self.time.max(other.time),
        }
    }

    /// Whether both its revision and its time lie between those of two others, inclusive.
    pub(crate) fn is_between(self, from: Self, to: Self) -> bool {
        (from.revision..=to.revision).contains(&self.revision)
            && (from.time..=to.time).contains(&self.time)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "revision {} at {:.3}", self.revision, self.time)
    }
}

/// The state that a restore is to bring back.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Target {
    /// The last one that the backup holds.
    Latest,
    /// The one just after this revision was made.
    Revision(i64),
    /// The one that was the latest at this time.
    Time(Timestamp),
}

impl Target {
    /// Whether the position is at or before the target.
    pub fn includes(self, position: Position) -> bool {
        match self {
            Self::Latest => true,
            Self::Revision(revision) => position.revision <= revision,
            Self::Time(time) => position.time <= time,
        }
    }

    /// Whether a log that has come this far needs nothing more.
    pub(crate) fn is_reached_at(self, end: Position) -> bool {
        !self.includes(end) || self == Self::Revision(end.revision)
    }
}
