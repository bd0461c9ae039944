//! The certificates that are in force, and the steps by which they become the wanted ones.
//!
//! etcd reads its CAs only at its start. So a new CA is first trusted beside the old one, then used
//! once every Pod has started with it. The old one is dropped once every Pod has started again and
//! the overlap is over. At each step the keyring suits every running member, so any of them may
//! restart at any time.

use std::{collections::BTreeSet, time::Duration};

use etcd_operator_api::digest;
use etcd_operator_pki::Identity;
use etcd_operator_planner::model::{Security, elapsed};
use jiff::Timestamp;

use super::{
    credential::{Credential, Credentials, objection},
    inputs::{Inputs, entry, text_of},
};
use crate::secret_layout::{Entries, Holder};

const EPOCH_KEY: &str = "epoch";
const REMAINING_KEY: &str = "remaining";

/// One of a member's two ports. The certificates that meet on it must change together.
#[derive(Clone, Copy, PartialEq)]
pub enum Port {
    Peer,
    Client,
}

impl Port {
    pub const BOTH: [Self; 2] = [Self::Peer, Self::Client];

    pub fn of(holder: Holder) -> Self {
        match holder {
            Holder::Peer => Self::Peer,
            Holder::Server | Holder::Client => Self::Client,
        }
    }

    fn holders(self) -> &'static [Holder] {
        match self {
            Self::Peer => &[Holder::Peer],
            Self::Client => &[Holder::Server, Holder::Client],
        }
    }

    /// The credential that a member listens with.
    pub fn listener(self) -> Holder {
        match self {
            Self::Peer => Holder::Peer,
            Self::Client => Holder::Server,
        }
    }

    /// The CAs that a member with these settings checks callers against. Empty without TLS.
    pub fn trust(self, security: &Security) -> &BTreeSet<String> {
        match self {
            Self::Peer => &security.peer_trust,
            Self::Client => &security.client_trust,
        }
    }

    pub fn has_tls(self, security: &Security) -> bool {
        !self.trust(security).is_empty()
    }

    /// The CAs by which a member with these credentials would accept this certificate.
    pub fn anchors(self, credentials: &Credentials, identity: &Identity) -> BTreeSet<String> {
        match credentials.get(&self.listener()) {
            Some(listener) => listener.trust.anchors_of(identity.chain()).fingerprints(),
            None => BTreeSet::new(),
        }
    }

    /// Whether every Pod that has TLS here was started with one of these CAs.
    pub fn every_pod_trusts(self, inputs: &Inputs, anchors: &BTreeSet<String>) -> bool {
        let mut pods = inputs.running();
        pods.all(|pod| !self.has_tls(pod) || !self.trust(pod).is_disjoint(anchors))
    }
}

/// The content of the Secret that members mount.
#[derive(Clone, Default)]
pub struct Keyring {
    /// The credentials in force.
    pub held: Credentials,
    /// When the last CAs to be replaced went out of use.
    pub epoch: Option<Timestamp>,
    /// A digest of the CAs that will remain, while others wait to be dropped.
    remaining: Option<String>,
}

impl Keyring {
    /// What cannot be read is left out, and so is filled again from the source.
    pub fn read(entries: &Entries) -> Self {
        let read = |holder: &Holder| {
            let credential = Credential::read("", entries, holder.keys()).ok()?;
            Some((*holder, credential))
        };
        let mut held = Credentials::new();
        for port in Port::BOTH {
            let all_or_none: Option<Credentials> = port.holders().iter().map(read).collect();
            held.extend(all_or_none.unwrap_or_default());
        }
        Self {
            held,
            epoch: text_of(entries, EPOCH_KEY).and_then(|text| text.parse().ok()),
            remaining: text_of(entries, REMAINING_KEY),
        }
    }

    pub fn entries(&self) -> Entries {
        let mut entries = Entries::new();
        for (holder, credential) in &self.held {
            entries.extend(credential.entries(holder.keys()));
        }
        if let Some(epoch) = self.epoch {
            entries.extend([entry(EPOCH_KEY, epoch)]);
        }
        if let Some(remaining) = &self.remaining {
            entries.extend([entry(REMAINING_KEY, remaining)]);
        }
        entries
    }

    /// Why the certificates of a port no longer work.
    pub fn fault(&self, port: Port, now: Timestamp) -> Option<String> {
        port.holders().iter().find_map(|holder| {
            let identity = &self.held.get(holder)?.identity;
            let trust = &self.held.get(&holder.verifier())?.trust;
            let why = objection(identity, *holder, trust, "a trusted CA", now)?;
            Some(format!("the {} certificate in use {why}", holder.name()))
        })
    }

    /// The keyring one step closer to `wanted`, which has been checked.
    pub fn toward(&self, inputs: &Inputs, wanted: &Credentials, overlap: Duration) -> Self {
        let mut next = self.clone();
        for port in Port::BOTH {
            if wanted.contains_key(&port.listener()) {
                next.held
                    .extend(self.next_credentials(inputs, wanted, port));
            }
        }
        next.drop_replaced_cas(inputs, wanted, overlap);
        next
    }

    /// They trust the wanted CAs at once, and present the wanted certificates once all accept those.
    fn next_credentials(&self, inputs: &Inputs, wanted: &Credentials, port: Port) -> Credentials {
        let now = inputs.seen.now;
        let is_in_use = inputs.in_use().any(|security| port.has_tls(security));
        let mut holders = port.holders().iter();
        let may_swap = self.fault(port, now).is_some()
            || holders.all(|holder| is_accepted(inputs, wanted, *holder));

        let mut credentials = Credentials::new();
        for holder in port.holders() {
            let mut next = wanted[holder].clone();
            if is_in_use && let Some(held) = self.held.get(holder) {
                next.trust = next.trust.with(&held.trust.unexpired(now));
                if !may_swap {
                    next.identity = held.identity.clone();
                }
            }
            credentials.insert(*holder, next);
        }
        credentials
    }

    fn drop_replaced_cas(&mut self, inputs: &Inputs, wanted: &Credentials, overlap: Duration) {
        let now = inputs.seen.now;
        let remaining = self.cas_that_will_remain(wanted);
        if remaining != self.remaining {
            if remaining.is_some() {
                // A new epoch restarts every member, which proves that none uses a replaced CA.
                self.epoch = Some(now);
            }
            self.remaining = remaining;
            return;
        }
        if self.remaining.is_some()
            && let Some(epoch) = self.epoch
            && inputs
                .running()
                .all(|pod| pod.epoch == Some(epoch.to_string()))
            && elapsed(epoch, now) >= overlap
        {
            self.held.extend(wanted.clone());
            self.remaining = None;
        }
    }

    /// A digest of the wanted CAs, if the wanted certificates are in force and other CAs are too.
    fn cas_that_will_remain(&self, wanted: &Credentials) -> Option<String> {
        let mut has_surplus = false;
        let mut wanted_cas = Vec::new();
        for (holder, credential) in wanted {
            let held = &self.held[holder];
            if held.identity != credential.identity {
                return None;
            }
            let cas = credential.trust.fingerprints();
            has_surplus |= held.trust.fingerprints() != cas;
            wanted_cas.push(cas);
        }
        if has_surplus {
            Some(digest(&wanted_cas))
        } else {
            None
        }
    }
}

/// Whether every running member would accept the wanted certificate of this holder.
fn is_accepted(inputs: &Inputs, wanted: &Credentials, holder: Holder) -> bool {
    let identity = &wanted[&holder].identity;
    let port = Port::of(holder);
    let anchors = port.anchors(wanted, identity);
    let is_trusted = port.every_pod_trusts(inputs, &anchors);
    match holder {
        Holder::Peer => {
            is_trusted
                && inputs
                    .tls_peer_hosts()
                    .all(|host| identity.leaf().covers(host))
        }
        // Only etcd's HTTP gateway presents this one to a member, and it need not be able to.
        Holder::Server => is_trusted || anchors.is_empty(),
        Holder::Client => is_trusted,
    }
}
