//! `TLS.auto`: the cluster's own two CAs, and the certificates that they sign.

use std::{collections::BTreeMap, time::Duration};

use etcd_operator_api::{
    cluster::{AutoTls, Leaves},
    names::ROTATE_CA_ANNOTATION,
};
use etcd_operator_pki::{Bundle, Error, Identity, Request};
use etcd_operator_planner::model::{Note, Reason, Security, elapsed};
use jiff::Timestamp;

use super::{
    credential::{Credential, Credentials, read_bundle, read_identity},
    inputs::{Inputs, duration_or, entry, text_of},
    outcome::{Outcome, not_written_yet},
    subjects,
};
use crate::secret_layout::{Entries, Holder, authority_secret};

const DEFAULT_DURATION: Duration = Duration::from_secs(3650 * 86400);
/// How far the clock of the operator that issued a certificate may have been ahead.
const CLOCK_SLACK: Duration = Duration::from_secs(300);
/// Go follows no chain that is much longer.
const MOST_BRIDGES: usize = 3;
/// The holders that have a CA named after them. The client's also signs the server's certificate.
const SIGNERS: [Holder; 2] = [Holder::Peer, Holder::Client];
const BRIDGES_KEY: &str = "bridges.crt";
const REQUEST_KEY: &str = "request";

/// The content of the CAs' Secret.
#[derive(Clone)]
pub struct Authority {
    peer: Identity,
    client: Identity,
    /// The CAs that signed the certificates in use, until those are swapped. However long that
    /// takes, they go on renewing them.
    former: BTreeMap<Holder, Identity>,
    /// Each client CA as signed by the one before it, newest first. Members present these, so that
    /// a client that read its CA once, as kube-apiserver does, goes on trusting them.
    bridges: Bundle,
    /// The value of the rotation annotation when these were made.
    request: String,
    leaf_duration: Duration,
}

impl Authority {
    /// The CAs that are stored. Their successors, if due, are only asked to be stored.
    pub fn settle(
        inputs: &Inputs,
        spec: &AutoTls,
        held: &Credentials,
        outcome: &mut Outcome,
    ) -> Result<Self, Note> {
        let secret = authority_secret(inputs.name());
        let Some(entries) = inputs.own.get(&secret) else {
            if is_relied_on(inputs, held) && !inputs.has_new_rotation_request() {
                return Err(Reason::WaitingForSecret.because(format!(
                    "the Secret {secret} is gone, so no certificate is renewed. Put it back, or \
                     give the annotation {ROTATE_CA_ANNOTATION} a new value to make new CAs, which \
                     every client must then trust"
                )));
            }
            let first = Self::new(inputs, spec)?;
            outcome.store(inputs, secret.clone(), first.entries());
            return Err(not_written_yet(&secret));
        };
        let stored = Self::read(&secret, entries, subjects::duration(&spec.leaves))?;
        // Without the certificates there is no telling which of the former CAs are still in use.
        let is_keyring_lost = held.is_empty() && !inputs.has_new_rotation_request();
        if inputs.seen.desired.paused || (is_keyring_lost && !stored.former.is_empty()) {
            return Ok(stored);
        }
        let next = if stored.is_due_for_rotation(inputs, spec) {
            stored.successor(inputs, spec, held)?
        } else {
            stored.without_unused_signers(held)
        };
        outcome.store(inputs, secret, next.entries());
        Ok(stored)
    }

    fn new(inputs: &Inputs, spec: &AutoTls) -> Result<Self, Note> {
        let now = inputs.seen.now;
        let until = after(now, ca_duration(spec));
        let make = |holder: Holder| {
            let name = common_name(holder);
            inputs.mint.authority(&name, now, until).map_err(not_issued)
        };
        Ok(Self {
            peer: make(Holder::Peer)?,
            client: make(Holder::Client)?,
            former: BTreeMap::new(),
            bridges: Bundle::default(),
            request: inputs.rotation_request().unwrap_or_default().to_owned(),
            leaf_duration: subjects::duration(&spec.leaves),
        })
    }

    fn is_due_for_rotation(&self, inputs: &Inputs, spec: &AutoTls) -> bool {
        let is_requested = inputs
            .rotation_request()
            .is_some_and(|request| request != self.request);
        let duration = ca_duration(spec);
        is_requested || is_due(&self.client, duration, duration / 3, inputs.seen.now)
    }

    fn successor(&self, inputs: &Inputs, spec: &AutoTls, held: &Credentials) -> Result<Self, Note> {
        let mut successor = Self::new(inputs, spec)?;
        let bridge = inputs
            .mint
            .vouch_for(&self.client, &successor.client, inputs.seen.now)
            .map_err(not_issued)?;
        let mut bridges = vec![bridge];
        bridges.extend(self.bridges.0.iter().cloned());
        bridges.truncate(MOST_BRIDGES);
        successor.bridges = Bundle(bridges);
        successor.former = self.signers_of(held);
        Ok(successor)
    }

    fn without_unused_signers(&self, held: &Credentials) -> Self {
        let mut former = self.signers_of(held);
        former.retain(|holder, signer| signer != self.signer(*holder));
        Self {
            former,
            ..self.clone()
        }
    }

    fn read(secret: &str, entries: &Entries, leaf_duration: Duration) -> Result<Self, Note> {
        let read_ca = |stem: &str| {
            read_identity(
                secret,
                entries,
                &format!("{stem}.crt"),
                &format!("{stem}.key"),
            )
        };
        let mut former = BTreeMap::new();
        for holder in SIGNERS {
            if let Ok(signer) = read_ca(&former_stem(holder)) {
                former.insert(holder, signer);
            }
        }
        Ok(Self {
            peer: read_ca("peer-ca")?,
            client: read_ca("client-ca")?,
            former,
            bridges: read_bundle(secret, entries, BRIDGES_KEY).unwrap_or_default(),
            request: text_of(entries, REQUEST_KEY).unwrap_or_default(),
            leaf_duration,
        })
    }

    fn entries(&self) -> Entries {
        let mut entries = Entries::from([
            entry(BRIDGES_KEY, self.bridges.pem()),
            entry(REQUEST_KEY, &self.request),
        ]);
        let mut add_ca = |stem: &str, signer: &Identity| {
            entries.extend([
                entry(&format!("{stem}.crt"), signer.chain().pem()),
                entry(&format!("{stem}.key"), signer.key_pem()),
            ]);
        };
        add_ca("peer-ca", &self.peer);
        add_ca("client-ca", &self.client);
        for (holder, signer) in &self.former {
            add_ca(&former_stem(*holder), signer);
        }
        entries
    }

    fn signer(&self, holder: Holder) -> &Identity {
        match holder {
            Holder::Peer => &self.peer,
            Holder::Server | Holder::Client => &self.client,
        }
    }

    /// The CAs, present or former, that signed the certificates in use.
    fn signers_of(&self, held: &Credentials) -> BTreeMap<Holder, Identity> {
        let mut signers = BTreeMap::new();
        for holder in SIGNERS {
            let Some(credential) = held.get(&holder) else {
                continue;
            };
            let leaf = credential.identity.leaf();
            let mut known = [self.signer(holder)]
                .into_iter()
                .chain(self.former.get(&holder));
            if let Some(signer) = known.find(|signer| leaf.is_signed_by(signer.leaf())) {
                signers.insert(holder, signer.clone());
            }
        }
        signers
    }

    /// The CAs that the members trust for now. Their successors take over once all trust those.
    pub fn in_use(&self, held: &Credentials) -> Self {
        let mut signers = self.signers_of(held);
        let mut in_use = self.clone();
        if let Some(peer) = signers.remove(&Holder::Peer) {
            in_use.peer = peer;
        }
        if let Some(client) = signers.remove(&Holder::Client) {
            in_use.client = client;
        }
        in_use
    }

    /// The certificates in use, with those that a former CA signed renewed by that CA.
    pub fn renewed(
        &self,
        inputs: &Inputs,
        spec: &AutoTls,
        held: &Credentials,
    ) -> Result<Credentials, Note> {
        let in_use = self.in_use(held);
        let mut renewed = held.clone();
        for (&holder, credential) in &mut renewed {
            if in_use.signer(holder) == self.signer(holder) {
                continue;
            }
            let request = subjects::request(inputs, &spec.leaves, holder);
            credential.identity = in_use.renewal(inputs, holder, &request, &credential.identity)?;
        }
        Ok(renewed)
    }

    /// The certificates in use, with those that these CAs signed renewed as they are, once half of
    /// their life is over. It needs no spec, so it serves members that have outlived `spec.TLS`.
    pub fn prolonged(inputs: &Inputs, held: &Credentials) -> Result<Credentials, Note> {
        let mut prolonged = held.clone();
        let secret = authority_secret(inputs.name());
        let Some(entries) = inputs.own.get(&secret) else {
            return Ok(prolonged);
        };
        for (&holder, credential) in &mut prolonged {
            let present = credential.identity.leaf();
            let life = elapsed(present.not_before(), present.not_after());
            let in_use = Self::read(&secret, entries, life)?.in_use(held);
            if !present.is_signed_by(in_use.signer(holder).leaf()) {
                continue;
            }
            let request = Request {
                names: present.names(),
                ..subjects::request(inputs, &Leaves::default(), holder)
            };
            credential.identity = in_use.renewal(inputs, holder, &request, &credential.identity)?;
        }
        Ok(prolonged)
    }

    /// As [`Self::leaf`], with the bridges that follow the present certificate.
    fn renewal(
        &self,
        inputs: &Inputs,
        holder: Holder,
        request: &Request,
        present: &Identity,
    ) -> Result<Identity, Note> {
        let bridges = Bundle(present.chain().0[1..].to_vec());
        let leaf = self.leaf(inputs, holder, request, Some(present))?;
        Ok(leaf.followed_by(&bridges))
    }

    /// The certificate that is held, until half of its life is over, and then a new one.
    pub fn leaf(
        &self,
        inputs: &Inputs,
        holder: Holder,
        request: &Request,
        held: Option<&Identity>,
    ) -> Result<Identity, Note> {
        let now = inputs.seen.now;
        let signer = self.signer(holder);
        if let Some(held) = held
            && self.is_still_good(held, signer, request, now)
        {
            return Ok(held.clone());
        }
        let until = after(now, self.leaf_duration);
        let issued = inputs.mint.issue(signer, request, now, until);
        issued.map_err(not_issued)
    }

    fn is_still_good(
        &self,
        held: &Identity,
        signer: &Identity,
        request: &Request,
        now: Timestamp,
    ) -> bool {
        let leaf = held.leaf();
        let duration = self.leaf_duration;
        let lasts_as_long_as_it_can = leaf.not_after() == signer.leaf().not_after()
            && elapsed(now, leaf.not_after()) <= duration;
        leaf.is_signed_by(signer.leaf())
            && leaf.names() == request.names
            && leaf.common_name() == request.common_name
            && (lasts_as_long_as_it_can || !is_due(held, duration, duration / 2, now))
    }

    /// The credentials that these CAs call for.
    pub fn credentials(
        &self,
        inputs: &Inputs,
        spec: &AutoTls,
        held: &Credentials,
    ) -> Result<Credentials, Note> {
        let mut credentials = Credentials::new();
        for holder in Holder::ALL {
            let request = subjects::request(inputs, &spec.leaves, holder);
            let present = held.get(&holder).map(|credential| &credential.identity);
            let bridges = match holder {
                Holder::Server => self.bridges.unexpired(inputs.seen.now),
                Holder::Peer | Holder::Client => Bundle::default(),
            };
            let leaf = self.leaf(inputs, holder, &request, present)?;
            let credential = Credential {
                identity: leaf.followed_by(&bridges),
                trust: self.signer(holder).chain().clone(),
            };
            credentials.insert(holder, credential);
        }
        Ok(credentials)
    }
}

/// Whether members or clients rely on CAs that the operator has made. Without the certificates
/// there is no telling whose they rely on.
fn is_relied_on(inputs: &Inputs, held: &Credentials) -> bool {
    let Some(credential) = held.get(&Holder::Client) else {
        return held.is_empty() && inputs.in_use().any(Security::has_client_tls);
    };
    let own_name = common_name(Holder::Client);
    let mut names = credential.trust.0.iter().filter_map(|ca| ca.common_name());
    let is_own = names.any(|name| name.starts_with(&own_name));
    is_own && inputs.in_use().any(Security::has_client_tls)
}

fn common_name(holder: Holder) -> String {
    format!("etcd {} CA", holder.name())
}

fn ca_duration(spec: &AutoTls) -> Duration {
    duration_or(spec.ca_duration.as_ref(), DEFAULT_DURATION)
}

fn former_stem(holder: Holder) -> String {
    format!("former-{}-ca", holder.name())
}

/// Whether less than `margin` is left, or the spec has since asked for a shorter life.
fn is_due(identity: &Identity, duration: Duration, margin: Duration, now: Timestamp) -> bool {
    let left = elapsed(now, identity.leaf().not_after());
    left < margin || left > duration + CLOCK_SLACK
}

fn after(now: Timestamp, span: Duration) -> Timestamp {
    now.saturating_add(span).unwrap_or(Timestamp::MAX)
}

fn not_issued(error: Error) -> Note {
    Reason::CertificateInvalid.because(format!("a certificate {error}"))
}
