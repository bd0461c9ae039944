//! The three sources of certificates, and the checks on those that others issue.

use std::collections::BTreeMap;

use etcd_operator_api::cluster::{StaticTls, TlsPolicy};
use etcd_operator_planner::model::{Note, Reason, Security};

use super::{
    authority::Authority,
    cert_manager,
    credential::{Credential, Credentials, invalid, keys_in, objection},
    inputs::Inputs,
    keyring::Keyring,
    outcome::Outcome,
};
use crate::secret_layout::{Holder, Keys};

/// Who issues users' certificates.
#[derive(Default)]
pub enum Issuer {
    Auto(Box<Authority>),
    CertManager,
    /// Nobody, or a source that cannot be read just now.
    #[default]
    Nobody,
}

/// What the source that the spec names has to offer.
#[derive(Default)]
pub struct Offer {
    pub issuer: Issuer,
    /// Empty if there is no source, or if it is at fault.
    pub wanted: Credentials,
}

/// Where a credential was read from, for messages.
struct Origin {
    secret: String,
    keys: Keys,
}

/// Whether the spec names a source for this holder's certificate.
pub fn is_asked_for(spec: &TlsPolicy, holder: Holder) -> bool {
    let is_given = |given: &StaticTls| given.secrets()[holder as usize].is_some();
    spec.auto.is_some()
        || spec.cert_manager.is_some()
        || spec.static_.as_ref().is_some_and(is_given)
}

/// Asks the source. A fault becomes a hold. `TLS.auto` also renews what is in the keyring.
pub fn offer(
    inputs: &Inputs,
    spec: &TlsPolicy,
    keyring: &mut Keyring,
    outcome: &mut Outcome,
) -> Offer {
    let mut offer = Offer::default();
    if let Err(why) = fill(&mut offer, inputs, spec, keyring, outcome) {
        outcome.hold(why);
    }
    offer
}

fn fill(
    offer: &mut Offer,
    inputs: &Inputs,
    spec: &TlsPolicy,
    keyring: &mut Keyring,
    outcome: &mut Outcome,
) -> Result<(), Note> {
    if let Some(auto) = &spec.auto {
        let authority = Authority::settle(inputs, auto, &keyring.held, outcome)?;
        keyring.held = authority.renewed(inputs, auto, &keyring.held)?;
        offer.wanted = authority.credentials(inputs, auto, &keyring.held)?;
        offer.issuer = Issuer::Auto(Box::new(authority));
    } else if let Some(issued) = &spec.cert_manager {
        outcome.certificates = cert_manager::certificates(inputs, issued)?;
        // Users' certificates can be in order while the members' are not.
        offer.issuer = Issuer::CertManager;
        offer.wanted = read_issued(inputs)?;
    } else if let Some(given) = &spec.static_ {
        offer.wanted = read_static(inputs, given)?;
    } else if inputs.in_use().any(has_any_tls) {
        // Members can be kept from dropping TLS for longer than a certificate lasts.
        keyring.held = Authority::prolonged(inputs, &keyring.held)?;
    }
    Ok(())
}

fn has_any_tls(security: &Security) -> bool {
    security.has_peer_tls() || security.has_client_tls()
}

fn read_issued(inputs: &Inputs) -> Result<Credentials, Note> {
    let credentials = cert_manager::credentials(inputs)?;
    let origin = |holder: Holder| Origin {
        secret: cert_manager::secret(inputs.name(), holder),
        keys: Keys::KUBERNETES,
    };
    let origins = BTreeMap::from(Holder::ALL.map(|holder| (holder, origin(holder))));
    check(inputs, &credentials, &origins)?;
    Ok(credentials)
}

fn read_static(inputs: &Inputs, given: &StaticTls) -> Result<Credentials, Note> {
    let mut credentials = Credentials::new();
    let mut origins = BTreeMap::new();
    for (holder, secret) in Holder::ALL.into_iter().zip(given.secrets()) {
        let Some(secret) = secret else {
            continue;
        };
        let entries = inputs.given(secret)?;
        let keys = keys_in(entries, holder);
        credentials.insert(holder, Credential::read(secret, entries, keys)?);
        let secret = secret.to_owned();
        origins.insert(holder, Origin { secret, keys });
    }
    if credentials.contains_key(&Holder::Server) != credentials.contains_key(&Holder::Client) {
        let message = "spec.TLS.static must set both member.serverSecret and operatorSecret";
        return Err(Reason::InvalidSpec.because(message));
    }
    check(inputs, &credentials, &origins)?;
    Ok(credentials)
}

/// Fails unless each certificate would be accepted by the other end.
fn check(
    inputs: &Inputs,
    credentials: &Credentials,
    origins: &BTreeMap<Holder, Origin>,
) -> Result<(), Note> {
    let members = inputs.seen.desired.headless_host("*");
    for (&holder, credential) in credentials {
        let origin = &origins[&holder];
        let refuse = |why: String| Err(invalid(&origin.secret, origin.keys.certificate, why));

        let identity = &credential.identity;
        let trust = &credentials[&holder.verifier()].trust;
        let verifier = &origins[&holder.verifier()];
        let trust_name = format!("{} in the Secret {}", verifier.keys.trust, verifier.secret);
        if let Some(why) = objection(identity, holder, trust, &trust_name, inputs.seen.now) {
            return refuse(why);
        }
        if holder != Holder::Client && !identity.leaf().covers(&members) {
            return refuse(format!("lacks the SAN {members}"));
        }
    }
    Ok(())
}
