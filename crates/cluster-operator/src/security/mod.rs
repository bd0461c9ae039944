//! Settles a cluster's Secrets: from the spec and the Secrets as they are, to those that it should have. No I/O.
//!
//! Members mount only the keyring, a Secret of ours that is filled from the source that the spec names. So nothing
//! unchecked reaches a member, and every source gets the same safe change of CA. Each stage works from what the
//! stage before it has stored, never from what that is about to store.

mod accounts;
mod authority;
mod credential;
mod issuer;
mod keyring;
mod subjects;
#[cfg(test)]
mod tests;
mod tls;

use std::{collections::BTreeMap, time::Duration};

use etcd_operator_api::{EtcdCluster, quantity};
use etcd_operator_etcd::{Access, Accounts};
use jiff::Timestamp;
use serde_json::Value;

pub use self::{accounts::TOKEN_KEY, credential::Use, issuer::is_issued};
use crate::{
    model::{Note, Observation, Protection, Reason, Security},
    render::Install,
};

pub type Entries = BTreeMap<String, Vec<u8>>;

pub struct Inputs<'a> {
    pub cluster: &'a EtcdCluster,
    /// So far only the spec, the ledger and the Pods.
    pub seen: &'a Observation,
    /// The Secrets that the operator made for this cluster.
    pub own: &'a BTreeMap<String, Entries>,
    /// Those of [`given_secrets`] that exist.
    pub given: &'a BTreeMap<String, Entries>,
    pub install: &'a Install,
}

#[derive(Default)]
pub struct Outcome {
    pub security: Security,
    pub protection: Protection,
    /// The Secrets to store, or with `None` to delete.
    pub writes: Vec<(String, Option<Entries>)>,
    /// The specs of the cert-manager Certificates that there should be.
    pub certificates: BTreeMap<String, Value>,
    /// The operator's own way in.
    pub access: Access,
    pub accounts: Option<Accounts>,
    pub client_secret: Option<String>,
    pub root_secret: Option<String>,
    pub expiry: Option<Timestamp>,
}

pub fn keyring_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-tls")
}

pub fn token_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-token")
}

/// The Secrets that others fill: the user, or cert-manager.
pub fn given_secrets(cluster: &EtcdCluster) -> Vec<String> {
    let (tls, auth) = (cluster.spec.tls.as_ref(), cluster.spec.auth.as_ref());
    let certificates = tls
        .and_then(|tls| tls.static_.as_ref())
        .into_iter()
        .flat_map(|it| it.secrets())
        .flatten();
    let users = auth
        .into_iter()
        .flat_map(|auth| auth.users())
        .map(|user| &user.password_secret);
    let passwords = users
        .chain(auth.map(|auth| &auth.root_password_secret))
        .flatten()
        .map(String::as_str);
    certificates
        .chain(passwords)
        .map(str::to_owned)
        .chain(issuer::secrets(cluster))
        .collect()
}

pub fn settle(inputs: &Inputs) -> Outcome {
    let mut outcome = Outcome::default();
    let clients = tls::settle(inputs, &mut outcome);
    accounts::settle(inputs, &clients, &mut outcome);
    let is_left_over = |name: &&String| {
        is_issued(inputs.name(), name) && !given_secrets(inputs.cluster).contains(name)
    };
    outcome.writes.extend(
        inputs
            .own
            .keys()
            .filter(is_left_over)
            .map(|name| (name.clone(), None)),
    );
    if inputs.seen.desired.paused {
        // Renewals go on, or a pause would end in an outage.
        let passwords = |entries: &Entries| entries.get("password").cloned();
        outcome.writes.retain(|(name, next)| {
            inputs
                .own
                .get(name)
                .zip(next.as_ref())
                .is_some_and(|(now, next)| passwords(now) == passwords(next))
        });
    }
    if let Some((name, _)) = outcome.writes.first() {
        outcome.hold(
            Reason::WaitingForSecret.because(format!("the Secret {name} has not been written yet")),
        );
    }
    outcome
}

impl Outcome {
    /// Keeps the first cause.
    pub fn hold(&mut self, why: Note) {
        self.protection.hold.get_or_insert(why);
    }

    /// Whether the Secret has these entries already.
    fn store(&mut self, inputs: &Inputs, name: String, entries: Entries) -> bool {
        let is_stored = inputs.own.get(&name) == Some(&entries);
        self.writes
            .extend((!is_stored).then_some((name, Some(entries))));
        is_stored
    }
}

impl Inputs<'_> {
    fn name(&self) -> &str {
        &self.seen.desired.name
    }

    fn given(&self, name: &str) -> Result<&Entries, Note> {
        let missing = || {
            Reason::WaitingForSecret.because(format!("there is no Secret {name} in this namespace"))
        };
        self.given.get(name).ok_or_else(missing)
    }

    /// What the members' Pods were started with. A removed member's Pod may be stuck on a dead node for ever.
    fn running(&self) -> impl Iterator<Item = &Security> + Clone {
        let is_out = |name: &str| {
            self.seen
                .ledger
                .as_ref()
                .is_some_and(|it| it.member(name).is_none_or(|member| member.is_out()))
        };
        self.seen
            .pods
            .iter()
            .filter(move |(name, _)| !is_out(name))
            .map(|(_, pod)| &pod.security)
    }

    /// That, and what members would be started with.
    fn in_use(&self) -> impl Iterator<Item = &Security> {
        self.seen
            .ledger
            .iter()
            .flat_map(|ledger| ledger.settings.values())
            .map(|it| &it.security)
            .chain(self.running())
    }
}

/// The API server has checked its form.
fn duration_or(text: Option<&String>, default: Duration) -> Duration {
    text.and_then(|text| quantity::duration(text))
        .unwrap_or(default)
}

fn after(now: Timestamp, span: Duration) -> Timestamp {
    now.saturating_add(span).unwrap_or(Timestamp::MAX)
}

fn text_of(entries: &Entries, key: &str) -> Option<String> {
    String::from_utf8(entries.get(key)?.clone()).ok()
}

fn entry(key: &str, value: impl ToString) -> (String, Vec<u8>) {
    (key.to_owned(), value.to_string().into_bytes())
}
