//! The exit codes that a script may want to tell from a plain failure.

use std::fmt;

/// The last paragraph of `--help`.
pub const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a cluster is not \
    Ready, 4 not confirmed, 5 timed out. ctl passes on etcdctl's.";

/// An error with an exit code of its own.
#[derive(Debug)]
pub enum Exit {
    /// `status` has shown a cluster that is not Ready.
    NotReady,
    /// The user did not confirm, for this reason.
    Declined(&'static str),
    /// The user did not confirm, and this is what had been done by then.
    Stopped(String),
    /// `--timeout` passed while the operator reported this.
    TimedOut(String),
    /// etcdctl failed with this code.
    Etcdctl(u8),
}

impl Exit {
    /// The process's exit code, as [`EXIT_CODES`] lists it.
    pub fn code(&self) -> u8 {
        match self {
            Self::NotReady => 3,
            Self::Declined(_) | Self::Stopped(_) => 4,
            Self::TimedOut(_) => 5,
            Self::Etcdctl(code) => *code,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // What was printed before says it all.
            Self::NotReady | Self::Etcdctl(_) => Ok(()),
            Self::Stopped(state) => formatter.write_str(state),
            Self::Declined(why) => write!(formatter, "nothing was changed: {why}"),
            Self::TimedOut(state) => {
                write!(formatter, "stopped waiting, and the work goes on: {state}")
            }
        }
    }
}

impl std::error::Error for Exit {}
