//! What settling the Secrets comes to.

use std::collections::{BTreeMap, BTreeSet};

use etcd_operator_etcd::{Access, Accounts};
use etcd_operator_planner::model::{Note, Protection, Reason, Security};
use jiff::Timestamp;
use serde_json::Value;

use super::{inputs::Inputs, outside::OutsideAccess};
use crate::secret_layout::Entries;

/// The writes that are due, and what follows from the Secrets as they are stored now.
#[derive(Clone, Default)]
pub struct Outcome {
    /// What members are to be started with.
    pub security: Security,
    /// What else the planner must know.
    pub protection: Protection,
    /// The Secrets to store or delete.
    pub writes: Vec<SecretWrite>,
    /// By name, the specs of the cert-manager Certificates that there should be.
    pub certificates: BTreeMap<String, Value>,
    /// The operator's own way into etcd.
    pub access: Access,
    /// Its way into the etcd of `spec.takeOver`.
    pub outside: OutsideAccess,
    /// The names beyond the Services' own that the members' certificate is being issued with.
    pub external_names: BTreeSet<String>,
    /// The users and roles that etcd should have.
    pub accounts: Option<Accounts>,
    /// The Secret for clients, once it exists.
    pub client_secret: Option<String>,
    /// The Secret with root's password, once it exists.
    pub root_secret: Option<String>,
    /// When the first certificate in use expires.
    pub expiry: Option<Timestamp>,
}

/// A change to one of the operator's Secrets.
#[derive(Clone)]
pub struct SecretWrite {
    /// The Secret's name.
    pub name: String,
    /// All that it is to hold. `None` deletes it.
    pub entries: Option<Entries>,
}

impl Outcome {
    /// Holds up rollouts. Only the first cause is kept.
    pub(super) fn hold(&mut self, why: Note) {
        self.protection.hold.get_or_insert(why);
    }

    /// The value, or else nothing, with the failure as a hold.
    pub(super) fn or_hold<T>(&mut self, result: Result<T, Note>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(why) => {
                self.hold(why);
                None
            }
        }
    }

    /// Asks for a write, unless the Secret has these entries already.
    pub(super) fn store(&mut self, inputs: &Inputs, name: String, entries: Entries) {
        if inputs.own.get(&name) != Some(&entries) {
            self.writes.push(SecretWrite {
                name,
                entries: Some(entries),
            });
        }
    }

    pub(super) fn delete(&mut self, name: &str) {
        self.writes.push(SecretWrite {
            name: name.to_owned(),
            entries: None,
        });
    }
}

pub fn not_written_yet(secret: &str) -> Note {
    Reason::WaitingForSecret.because(format!("the Secret {secret} has not been written yet"))
}
