//! What the Secrets are settled from, and small helpers for reading it.

use std::{collections::BTreeMap, time::Duration};

use etcd_operator_api::{EtcdCluster, names::ROTATE_CA_ANNOTATION, quantity};
use etcd_operator_pki::Mint;
use etcd_operator_planner::model::{Member, Note, Observation, Reason, Security};
use kube::ResourceExt;

use crate::{install::Install, secret_layout::Entries};

/// Everything that a cluster's Secrets depend on.
pub struct Inputs<'a> {
    /// The cluster, with its annotations.
    pub cluster: &'a EtcdCluster,
    /// So far only the time, the spec, the ledger and the Pods.
    pub seen: &'a Observation,
    /// The Secrets that the operator made for this cluster.
    pub own: &'a BTreeMap<String, Entries>,
    /// Those that others fill, as far as they exist.
    pub given: &'a BTreeMap<String, Entries>,
    /// The host names and addresses of the client Service's load balancer.
    pub external_hosts: &'a [String],
    /// How the operator runs.
    pub install: &'a Install,
    /// The source of new keys and passwords.
    pub mint: &'a dyn Mint,
}

impl Inputs<'_> {
    pub(super) fn name(&self) -> &str {
        &self.seen.desired.name
    }

    pub(super) fn given(&self, name: &str) -> Result<&Entries, Note> {
        self.given.get(name).ok_or_else(|| {
            Reason::WaitingForSecret.because(format!("there is no Secret {name} in this namespace"))
        })
    }

    /// The text of one entry of one of the operator's Secrets.
    pub(super) fn own_text(&self, secret: &str, key: &str) -> Option<String> {
        text_of(self.own.get(secret)?, key)
    }

    /// Every member in the ledger, also those that have left.
    pub(super) fn members(&self) -> impl Iterator<Item = &Member> + Clone {
        let members = self.seen.ledger.iter().flat_map(|ledger| &ledger.members);
        members.map(|member| &**member)
    }

    /// The names that the peer certificate must have for the present members.
    pub(super) fn tls_peer_hosts(&self) -> impl Iterator<Item = &str> {
        let ledger = self.seen.ledger.iter();
        ledger.flat_map(|ledger| ledger.tls_peer_hosts())
    }

    /// What the members' Pods were started with. A removed member's Pod does not count, since it
    /// may be stuck on a dead node for ever.
    pub(super) fn running(&self) -> impl Iterator<Item = &Security> {
        let pods = self.seen.pods.iter();
        pods.filter(|(name, _)| !self.has_left(name))
            .map(|(_, pod)| &pod.security)
    }

    /// What members would be started with, and what they were.
    pub(super) fn in_use(&self) -> impl Iterator<Item = &Security> {
        let ledger = self.seen.ledger.iter();
        let recorded = ledger.flat_map(|ledger| ledger.settings.values());
        recorded
            .map(|settings| &settings.security)
            .chain(self.running())
    }

    /// The value of the annotation that asks for new CAs.
    pub(super) fn rotation_request(&self) -> Option<&str> {
        let request = self.cluster.annotations().get(ROTATE_CA_ANNOTATION)?;
        (!request.is_empty()).then_some(request)
    }

    /// Whether that has a value which has not been acted on. One that is left from an earlier
    /// rotation is no consent to replace what has been lost since.
    pub(super) fn has_new_rotation_request(&self) -> bool {
        let stored = self.seen.ledger.iter();
        let copies = self.seen.ledger_copies().map(|(_carrier, copy)| copy);
        let mut answered = stored
            .chain(copies)
            .map(|ledger| &ledger.header.answered_rotation);
        let request = self.rotation_request();
        request.is_some() && answered.all(|answered| answered.as_deref() != request)
    }

    fn has_left(&self, name: &str) -> bool {
        let Some(ledger) = &self.seen.ledger else {
            return false;
        };
        ledger.member(name).is_none_or(|member| member.is_out())
    }
}

/// A duration from the spec. The API server has checked its form.
pub fn duration_or(text: Option<&String>, default: Duration) -> Duration {
    text.and_then(|text| quantity::duration(text))
        .unwrap_or(default)
}

/// An entry, if it is there and is text.
pub fn text_of(entries: &Entries, key: &str) -> Option<String> {
    String::from_utf8(entries.get(key)?.clone()).ok()
}

/// An entry that holds text.
pub fn entry(key: &str, value: impl ToString) -> (String, Vec<u8>) {
    (key.to_owned(), value.to_string().into_bytes())
}
