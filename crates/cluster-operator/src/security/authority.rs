//! `TLS.auto`: the cluster's own two CAs, and the certificates that they sign.

use std::{collections::BTreeMap, time::Duration};

use etcd_operator_api::{cluster::AutoTls, names::ROTATE_CA_ANNOTATION};
use etcd_operator_pki::{Bundle, Error, Identity, Request};
use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Entries, Inputs, Outcome, Use, after,
    credential::{Credential, Credentials, read_bundle, read_identity},
    duration_or, entry, subjects, text_of,
};
use crate::model::{Note, Reason, Security, elapsed};

const DEFAULT_DURATION: Duration = Duration::from_secs(3650 * 86400);
/// How far the clock of the operator that issued a certificate may have been ahead.
const CLOCK_SLACK: Duration = Duration::from_secs(300);
/// Go follows no chain that is much longer.
const MOST_BRIDGES: usize = 3;

#[derive(Clone)]
pub struct Authority {
    peer: Identity,
    client: Identity,
    /// The CAs that signed the certificates in use, until those are swapped. However long that takes, they are renewed.
    former: BTreeMap<Use, Identity>,
    /// Each client CA as signed by the one before it, newest first. Members present these, so that a client that
    /// read its CA once, as kube-apiserver does, goes on trusting them.
    bridges: Bundle,
    /// The value of the annotation when these were made.
    request: String,
    leaf_duration: Duration,
}

const SIGNERS: [Use; 2] = [Use::Peer, Use::Client];

fn former_keys(role: Use) -> [String; 2] {
    ["crt", "key"].map(|ending| format!("former-{}-ca.{ending}", role.name()))
}

fn failed(error: Error) -> Note {
    Reason::CertificateInvalid.because(format!("a certificate {error}"))
}

/// Whether less than one part in `parts` is left, or the spec has since asked for a shorter life.
fn is_due(identity: &Identity, duration: Duration, parts: u32, now: Timestamp) -> bool {
    let left = elapsed(now, identity.leaf().not_after());
    left < duration / parts || left > duration + CLOCK_SLACK
}

impl Authority {
    /// The CAs that are stored. Their successors, if due, are stored first.
    pub fn settle(
        inputs: &Inputs,
        spec: &AutoTls,
        held: &Credentials,
        outcome: &mut Outcome,
    ) -> Result<Self, Note> {
        let (name, now) = (format!("{}-etcd-ca", inputs.name()), inputs.seen.now);
        let (duration, leaf_duration) = (
            duration_or(spec.ca_duration.as_ref(), DEFAULT_DURATION),
            subjects::duration(&spec.leaves),
        );
        let request = inputs
            .cluster
            .annotations()
            .get(ROTATE_CA_ANNOTATION)
            .filter(|value| !value.is_empty());
        let stored = inputs
            .own
            .get(&name)
            .map(|entries| Self::read(&name, entries, leaf_duration))
            .transpose()?;
        let is_served = inputs.running().any(Security::has_client_tls);
        let old = match stored {
            Some(old) if inputs.seen.desired.paused => return Ok(old),
            Some(old)
                if request.is_none_or(|it| *it == old.request)
                    && !is_due(&old.client, duration, 3, now) =>
            {
                let mut former = old.signers_of(held);
                former.retain(|role, signer| signer != old.signer(*role));
                outcome.store(
                    inputs,
                    name,
                    Self {
                        former,
                        ..old.clone()
                    }
                    .entries(),
                );
                return Ok(old);
            }
            None if is_served && held.is_empty() && request.is_none() => {
                return Err(Reason::WaitingForSecret.because(format!(
                    "the Secret {name} and the members' certificates are gone. Put it back, or set the annotation \
                     {ROTATE_CA_ANNOTATION} to make new CAs, which restarts every member at once"
                )));
            }
            old => old,
        };
        let make = |role: Use| {
            let title = format!("etcd {} CA", role.name());
            Identity::authority(&title, now, after(now, duration)).map_err(failed)
        };
        let (peer, client) = (make(Use::Peer)?, make(Use::Client)?);
        let bridge = old
            .as_ref()
            .map(|old| old.client.vouch_for(&client, now))
            .transpose()
            .map_err(failed)?;
        let earlier = old.iter().flat_map(|old| old.bridges.0.clone());
        let bridges = Bundle(
            bridge
                .into_iter()
                .chain(earlier)
                .take(MOST_BRIDGES)
                .collect(),
        );
        let next = Self {
            peer,
            client,
            former: old
                .as_ref()
                .map(|old| old.signers_of(held))
                .unwrap_or_default(),
            bridges,
            request: request.cloned().unwrap_or_default(),
            leaf_duration,
        };
        outcome.store(inputs, name.clone(), next.entries());
        old.ok_or_else(|| {
            Reason::WaitingForSecret.because(format!("the Secret {name} has not been written yet"))
        })
    }

    fn read(name: &str, entries: &Entries, leaf_duration: Duration) -> Result<Self, Note> {
        Ok(Self {
            peer: read_identity(name, entries, "peer-ca.crt", "peer-ca.key")?,
            client: read_identity(name, entries, "client-ca.crt", "client-ca.key")?,
            former: SIGNERS
                .into_iter()
                .filter_map(|role| {
                    let [certificate, key] = former_keys(role);
                    Some((role, read_identity(name, entries, &certificate, &key).ok()?))
                })
                .collect(),
            bridges: read_bundle(name, entries, "bridges.crt").unwrap_or_default(),
            request: text_of(entries, "request").unwrap_or_default(),
            leaf_duration,
        })
    }

    fn entries(&self) -> Entries {
        let mut entries = Entries::from([
            entry("peer-ca.crt", self.peer.chain().pem()),
            entry("peer-ca.key", self.peer.key_pem()),
            entry("client-ca.crt", self.client.chain().pem()),
            entry("client-ca.key", self.client.key_pem()),
            entry("bridges.crt", self.bridges.pem()),
            entry("request", &self.request),
        ]);
        for (role, signer) in &self.former {
            let [certificate, key] = former_keys(*role);
            entries.extend([
                entry(&certificate, signer.chain().pem()),
                entry(&key, signer.key_pem()),
            ]);
        }
        entries
    }

    fn signer(&self, role: Use) -> &Identity {
        if role == Use::Peer {
            &self.peer
        } else {
            &self.client
        }
    }

    fn signers_of(&self, held: &Credentials) -> BTreeMap<Use, Identity> {
        let signer = |role| {
            let leaf = held.get(&role)?.identity.leaf();
            let mut known = [self.signer(role)]
                .into_iter()
                .chain(self.former.get(&role));
            Some((
                role,
                known
                    .find(|signer| leaf.is_signed_by(signer.leaf()))?
                    .clone(),
            ))
        };
        SIGNERS.into_iter().filter_map(signer).collect()
    }

    /// The authority that the members trust for now. Its successor takes over once they all trust that.
    pub fn in_use(&self, held: &Credentials) -> Self {
        let mut signers = self.signers_of(held);
        let mut signer = |role| {
            signers
                .remove(&role)
                .unwrap_or_else(|| self.signer(role).clone())
        };
        Self {
            peer: signer(Use::Peer),
            client: signer(Use::Client),
            ..self.clone()
        }
    }

    /// The certificates in use, renewed by the former CAs that signed them.
    pub fn renewed(
        &self,
        inputs: &Inputs,
        spec: &AutoTls,
        held: &Credentials,
    ) -> Result<Credentials, Note> {
        let (in_use, mut renewed) = (self.in_use(held), held.clone());
        for (role, credential) in renewed
            .iter_mut()
            .filter(|(role, _)| in_use.signer(**role) != self.signer(**role))
        {
            let (request, old) = (
                subjects::request(inputs, &spec.leaves, *role),
                &credential.identity,
            );
            let links = Bundle(old.chain().0[1..].to_vec());
            credential.identity = in_use
                .leaf(*role, &request, Some(old), inputs.seen.now)?
                .followed_by(&links);
        }
        Ok(renewed)
    }

    /// The certificate that is held, until half of its life is over, and then a new one.
    pub fn leaf(
        &self,
        role: Use,
        request: &Request,
        held: Option<&Identity>,
        now: Timestamp,
    ) -> Result<Identity, Note> {
        let signer = self.signer(role);
        let is_good = |held: &&Identity| {
            let leaf = held.leaf();
            let lasts_as_long_as_it_can = leaf.not_after() == signer.leaf().not_after()
                && elapsed(now, leaf.not_after()) <= self.leaf_duration;
            leaf.is_signed_by(signer.leaf())
                && (leaf.names(), leaf.common_name())
                    == (request.names.clone(), request.common_name.clone())
                && (lasts_as_long_as_it_can || !is_due(held, self.leaf_duration, 2, now))
        };
        held.filter(is_good).cloned().map_or_else(
            || {
                signer
                    .issue(request, now, after(now, self.leaf_duration))
                    .map_err(failed)
            },
            Ok,
        )
    }

    pub fn credentials(
        &self,
        inputs: &Inputs,
        spec: &AutoTls,
        held: &Credentials,
    ) -> Result<Credentials, Note> {
        let now = inputs.seen.now;
        let credential = |role| {
            let request = subjects::request(inputs, &spec.leaves, role);
            let links = if role == Use::Server {
                self.bridges.unexpired(now)
            } else {
                Bundle::default()
            };
            let identity = self
                .leaf(role, &request, held.get(&role).map(|it| &it.identity), now)?
                .followed_by(&links);
            Ok((
                role,
                Credential {
                    identity,
                    trust: self.signer(role).chain().clone(),
                },
            ))
        };
        Use::ALL.into_iter().map(credential).collect()
    }
}
