//! The certificates that are in force, and the steps by which they become the wanted ones.
//!
//! etcd reads its CAs only at its start. So a new CA is first trusted beside the old one, then used once every Pod
//! has started with it, and the old one is dropped once every Pod has started again and the overlap is over. At
//! each step the keyring suits every running member, so any of them may restart at any time.

use std::{collections::BTreeSet, time::Duration};

use etcd_operator_api::digest;
use etcd_operator_pki::Identity;
use jiff::Timestamp;

use super::{
    Entries, Inputs, Use,
    credential::{Credential, Credentials, objection},
    entry, text_of,
};
use crate::model::{Security, elapsed};

/// The certificates that must change together.
pub const SIDES: [&[Use]; 2] = [&[Use::Peer], &[Use::Server, Use::Client]];

#[derive(Clone, Default)]
pub struct Keyring {
    pub held: Credentials,
    /// When the last CAs to be replaced went out of use.
    pub epoch: Option<Timestamp>,
    /// A digest of the CAs that will remain, while others wait to be dropped.
    remaining: Option<String>,
}

/// The CAs that a member checks the other end of this side against.
pub fn trust_of(security: &Security, role: Use) -> &BTreeSet<String> {
    if role == Use::Peer {
        &security.peer_trust
    } else {
        &security.client_trust
    }
}

/// The CAs by which a member would accept this certificate.
pub fn anchors(credentials: &Credentials, role: Use, identity: &Identity) -> BTreeSet<String> {
    let member = if role == Use::Peer {
        Use::Peer
    } else {
        Use::Server
    };
    credentials
        .get(&member)
        .map(|it| it.trust.anchors_of(identity.chain()).fingerprints())
        .unwrap_or_default()
}

pub fn every_pod_trusts(inputs: &Inputs, role: Use, anchors: &BTreeSet<String>) -> bool {
    inputs
        .running()
        .map(|pod| trust_of(pod, role))
        .all(|trust| trust.is_empty() || !trust.is_disjoint(anchors))
}

impl Keyring {
    /// What cannot be read is left out, and so is filled again from the source.
    pub fn read(entries: &Entries) -> Self {
        let side = |side: &[Use]| -> Option<Vec<_>> {
            side.iter()
                .map(|role| Some((*role, Credential::read("", entries, role.keys()).ok()?)))
                .collect()
        };
        Self {
            held: SIDES.into_iter().filter_map(side).flatten().collect(),
            epoch: text_of(entries, "epoch").and_then(|text| text.parse().ok()),
            remaining: text_of(entries, "remaining"),
        }
    }

    pub fn entries(&self) -> Entries {
        let certificates = self
            .held
            .iter()
            .flat_map(|(role, credential)| credential.entries(role.keys()));
        let progress = [
            self.epoch.map(|it| entry("epoch", it)),
            self.remaining.as_ref().map(|it| entry("remaining", it)),
        ];
        certificates.chain(progress.into_iter().flatten()).collect()
    }

    /// Why the certificates of a side no longer work.
    pub fn fault(&self, side: &[Use], now: Timestamp) -> Option<String> {
        side.iter().find_map(|role| {
            let trust = &self.held.get(&role.verifier())?.trust;
            let why = objection(
                &self.held.get(role)?.identity,
                *role,
                trust,
                "a trusted CA",
                now,
            )?;
            Some(format!("the {} certificate in use {why}", role.name()))
        })
    }

    /// The keyring one step closer to `wanted`, which has been checked.
    pub fn toward(&self, inputs: &Inputs, wanted: &Credentials, overlap: Duration) -> Self {
        let (mut next, now) = (self.clone(), inputs.seen.now);
        for side in SIDES
            .into_iter()
            .filter(|side| wanted.contains_key(&side[0]))
        {
            let is_in_use = inputs
                .in_use()
                .any(|security| !trust_of(security, side[0]).is_empty());
            let may_swap = self.fault(side, now).is_some()
                || side.iter().all(|role| is_accepted(inputs, wanted, *role));
            for role in side {
                let credential = match self.held.get(role).filter(|_| is_in_use) {
                    Some(held) => Credential {
                        identity: if may_swap {
                            &wanted[role].identity
                        } else {
                            &held.identity
                        }
                        .clone(),
                        trust: wanted[role].trust.clone().with(&held.trust.unexpired(now)),
                    },
                    None => wanted[role].clone(),
                };
                next.held.insert(*role, credential);
            }
        }
        next.drop_replaced(inputs, wanted, overlap);
        next
    }

    fn drop_replaced(&mut self, inputs: &Inputs, wanted: &Credentials, overlap: Duration) {
        let is_swapped = wanted
            .iter()
            .all(|(role, it)| self.held[role].identity == it.identity);
        let has_surplus = wanted
            .iter()
            .any(|(role, it)| self.held[role].trust.fingerprints() != it.trust.fingerprints());
        let goal = (is_swapped && has_surplus).then(|| {
            digest(
                &wanted
                    .values()
                    .map(|it| it.trust.fingerprints())
                    .collect::<Vec<_>>(),
            )
        });
        if std::mem::replace(&mut self.remaining, goal) != self.remaining {
            self.epoch = self
                .remaining
                .as_ref()
                .map(|_| inputs.seen.now)
                .or(self.epoch);
            return;
        }
        let Some(since) = self.epoch.filter(|_| self.remaining.is_some()) else {
            return;
        };
        if inputs
            .running()
            .all(|pod| pod.epoch == Some(since.to_string()))
            && elapsed(since, inputs.seen.now) >= overlap
        {
            self.held.extend(wanted.clone());
            self.remaining = None;
        }
    }
}

fn is_accepted(inputs: &Inputs, wanted: &Credentials, role: Use) -> bool {
    let identity = &wanted[&role].identity;
    let mut hosts = inputs
        .seen
        .ledger
        .iter()
        .flat_map(|ledger| ledger.tls_peer_hosts());
    let anchors = anchors(wanted, role, identity);
    // Only etcd's HTTP gateway presents the server's certificate to a member, and it need not be able to.
    let is_unchecked = role == Use::Server && anchors.is_empty();
    (is_unchecked || every_pod_trusts(inputs, role, &anchors))
        && (role != Use::Peer || hosts.all(|host| identity.leaf().covers(host)))
}
