//! What the planner decides: one action, or a reason to wait.

use std::time::Duration;

use etcd_operator_etcd::Alarm;

use super::{Fixture, Ledger, Subject};

#[derive(Clone, Debug)]
pub enum Step {
    Act {
        action: Action,
        /// Written once the action has succeeded. Only for actions that are safe to repeat.
        then_record: Option<Box<Ledger>>,
        /// What status says meanwhile. Bookkeeping says nothing.
        note: Option<Note>,
        /// The reason of an Event that carries the note's message.
        event: Option<&'static str>,
    },
    Wait(Note),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub reason: Reason,
    pub message: String,
}

/// One write. Names are members' names.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Record(Ledger),
    CreateClaim(String),
    /// Sets the labels, owner and copy of the ledger.
    MarkClaim(String),
    ExpandClaim {
        member: String,
        bytes: u64,
    },
    DeleteClaim(String),
    CreatePod(String),
    /// Sets the labels, owner, role and, without a claim, the copy of the ledger.
    MarkPod(String),
    OpenGate(String),
    /// Stops a Pod only if the disruption budget agrees.
    EvictPod(String),
    DeletePod(String),
    Apply(Fixture),
    Withdraw(Fixture),
    Etcd {
        via: String,
        call: Call,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    AddLearner {
        peer_url: String,
    },
    /// For an etcd that has no learners.
    AddVoter {
        peer_url: String,
    },
    Promote(u64),
    Remove(u64),
    MoveLeader(u64),
    Compact(i64),
    Defragment,
    Disarm(Alarm),
    EnableDowngrade {
        minor: u16,
    },
    CancelDowngrade,
    /// Sets the users and roles, and turns authentication on or off.
    SetAccounts,
    /// Adds this many entries that change nothing to the raft log.
    PadLog {
        from: u64,
        entries: u64,
    },
}

/// The reason of the `Ready` condition.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Reason {
    // At rest.
    Ready,
    Paused,
    Hibernated,
    WaitingForRestore,
    // In flight.
    Founding,
    Adopting,
    Restoring,
    Recovering,
    Hibernating,
    MemberStarting,
    AddingMember,
    RemovingMember,
    ReplacingMember,
    RollingOut,
    ExpandingVolume,
    Defragmenting,
    ReclaimingSpace,
    // Stuck until something else changes.
    InvalidSpec,
    UnsupportedVersionChange,
    Blocked,
    Refused,
    Unschedulable,
    CannotStart,
    CrashLooping,
    MemberDown,
    UnknownMember,
    CredentialsNeeded,
    WaitingForSecret,
    CertificateInvalid,
    QuorumLost,
    RecoveryAwaitsConsent,
    FencingUnproven,
    NoSurvivor,
    DatabaseFull,
    DataDiverged,
}

impl Reason {
    pub fn is_at_rest(self) -> bool {
        self < Self::Founding
    }

    pub fn is_warning(self) -> bool {
        self >= Self::InvalidSpec
    }

    /// Watches report changes in Kubernetes. Only etcd needs polling.
    pub fn poll_interval(self) -> Duration {
        Duration::from_millis(if self.is_at_rest() {
            10_000
        } else if self.is_warning() {
            2_000
        } else {
            400
        })
    }

    pub fn because(self, message: impl Into<String>) -> Note {
        Note {
            reason: self,
            message: message.into(),
        }
    }

    pub fn wait(self, message: impl Into<String>) -> Step {
        Step::Wait(self.because(message))
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

impl Action {
    pub fn quietly(self) -> Step {
        Step::Act {
            action: self,
            then_record: None,
            note: None,
            event: None,
        }
    }

    pub fn saying(self, note: Note) -> Step {
        Step::Act {
            action: self,
            then_record: None,
            note: Some(note),
            event: None,
        }
    }

    pub fn announcing(self, event: &'static str, note: Note) -> Step {
        Step::Act {
            action: self,
            then_record: None,
            note: Some(note),
            event: Some(event),
        }
    }

    /// What it is about, if its failure should not hold up other work.
    pub fn subject(&self) -> Option<Subject> {
        match self {
            Self::CreatePod(member) => Some(Subject::Pod(member.clone())),
            Self::CreateClaim(member) | Self::ExpandClaim { member, .. } => {
                Some(Subject::Claim(member.clone()))
            }
            Self::EvictPod(member) => Some(Subject::Eviction(member.clone())),
            Self::Etcd {
                via,
                call: Call::Defragment,
            } => Some(Subject::Defragmentation(via.clone())),
            Self::Etcd {
                call: Call::SetAccounts,
                ..
            } => Some(Subject::Accounts),
            Self::Apply(fixture) => Some(Subject::Fixture(fixture.clone())),
            _ => None,
        }
    }
}

impl Step {
    pub fn then_record(mut self, ledger: Ledger) -> Self {
        if let Self::Act { then_record, .. } = &mut self {
            *then_record = Some(Box::new(ledger));
        }
        self
    }

    pub fn note(&self) -> Option<&Note> {
        match self {
            Self::Act { note, .. } => note.as_ref(),
            Self::Wait(note) => Some(note),
        }
    }
}
