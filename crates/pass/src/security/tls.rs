//! From the source that the spec names, through the keyring, to the members' settings and the
//! clients' Secret.

use std::{collections::BTreeSet, time::Duration};

use etcd_operator_api::{
    cluster::TlsPolicy,
    names::{self, ROTATE_CA_ANNOTATION},
    version::Version,
};
use etcd_operator_pki::{Certificate, client_config};
use etcd_operator_planner::model::{PeerAddress, Reason, Security};
use jiff::Timestamp;

use super::{
    clients::Clients,
    credential::Credentials,
    inputs::{Inputs, duration_or},
    keyring::{Keyring, Port},
    outcome::Outcome,
    outside,
    sources::{self, is_asked_for},
    subjects,
};
use crate::secret_layout::{Holder, keyring_secret};

/// Moves the keyring one step on, and fills the outcome from the keyring as it is stored now.
pub fn settle(inputs: &Inputs, outcome: &mut Outcome) -> Clients {
    let spec = inputs.cluster.spec.tls.clone().unwrap_or_default();
    let secret = keyring_secret(inputs.name());
    let keyring = inputs
        .own
        .get(&secret)
        .map(Keyring::read)
        .unwrap_or_default();

    let mut renewed = keyring.clone();
    let mut offer = sources::offer(inputs, &spec, &mut renewed, outcome);
    if keyring.held.is_empty() {
        renewed.epoch = epoch_in_use(inputs);
        if would_cut_members_off(inputs, &offer.wanted) && !inputs.has_new_rotation_request() {
            offer.wanted.clear();
            outcome.hold(Reason::WaitingForSecret.because(format!(
                "the Secret {secret} is gone, and the members do not trust the CAs that it would \
                 be filled from. Put it back, or give the annotation {ROTATE_CA_ANNOTATION} a new \
                 value, which restarts every member at once"
            )));
        }
    } else if !offer.wanted.is_empty() && outcome.writes.is_empty() {
        outcome.protection.answered_rotation = inputs.rotation_request().map(str::to_owned);
    }
    if !offer.wanted.is_empty() {
        let next = renewed.toward(inputs, &offer.wanted, overlap(&spec));
        outcome.store(inputs, secret, next.entries());
    } else if inputs.cluster.spec.tls.is_none() && renewed.held != keyring.held {
        outcome.store(inputs, secret, renewed.entries());
    }

    outcome.security = members_security(inputs, &spec, &keyring, &offer.wanted);
    if outcome.security.has_peer_tls() || outcome.security.has_client_tls() {
        describe_keyring(inputs, &keyring, outcome);
    }
    if is_asked_for(&spec, Holder::Peer) && outcome.security.has_peer_tls() {
        address_peers(inputs, &keyring.held, &offer.wanted, outcome);
    }
    give_access(inputs, &keyring.held, outcome);
    outcome.outside = outside::access(inputs, &keyring.held);
    let auto = spec.auto.as_ref().map(|auto| &auto.leaves);
    if let Some(leaves) = auto.or(spec.cert_manager.as_ref().map(|issued| &issued.leaves)) {
        outcome.external_names = subjects::external_names(inputs, leaves);
    }

    let has_client_tls = outcome.security.has_client_tls();
    let service = names::client_service(inputs.name());
    let clients = Clients {
        issuer: offer.issuer,
        held: if has_client_tls {
            keyring.held
        } else {
            Credentials::new()
        },
        endpoints: inputs.seen.desired.service_url(&service, has_client_tls),
    };
    settle_client_secret(inputs, &clients, outcome);
    clients
}

/// A keyring that is lost must not change this, which would restart every member.
fn epoch_in_use(inputs: &Inputs) -> Option<Timestamp> {
    let epochs = inputs
        .in_use()
        .filter_map(|security| security.epoch.as_ref());
    epochs.filter_map(|epoch| epoch.parse().ok()).max()
}

/// Whether a running member would refuse these certificates. Without the keyring there are no
/// others to go on with, as there are in a rotation.
fn would_cut_members_off(inputs: &Inputs, wanted: &Credentials) -> bool {
    [Holder::Peer, Holder::Client].into_iter().any(|holder| {
        let port = Port::of(holder);
        wanted.get(&holder).is_some_and(|credential| {
            !port.every_pod_trusts(inputs, &port.anchors(wanted, &credential.identity))
        })
    })
}

/// How long a replaced CA stays trusted. By default, until the last of its certificates has expired.
fn overlap(spec: &TlsPolicy) -> Duration {
    let default = match (&spec.auto, &spec.cert_manager) {
        (Some(auto), _) => subjects::duration(&auto.leaves),
        (None, Some(issued)) => subjects::duration(&issued.leaves),
        (None, None) => Duration::ZERO,
    };
    duration_or(spec.ca_overlap.as_ref(), default)
}

fn members_security(
    inputs: &Inputs,
    spec: &TlsPolicy,
    keyring: &Keyring,
    wanted: &Credentials,
) -> Security {
    let mut security = Security::default();
    let has_tls_peers = inputs.tls_peer_hosts().next().is_some();
    if is_asked_for(spec, Holder::Peer) || has_tls_peers {
        security.peer_trust = trusted_cas(inputs, keyring, wanted, Port::Peer);
    }
    if is_asked_for(spec, Holder::Server) {
        security.client_trust = trusted_cas(inputs, keyring, wanted, Port::Client);
        security.accept_plaintext =
            security.has_client_tls() && spec.accept_plaintext == Some(true);
    }
    if security.has_peer_tls() || security.has_client_tls() {
        let epoch = if keyring.held.is_empty() {
            epoch_in_use(inputs)
        } else {
            keyring.epoch
        };
        security.epoch = epoch.map(|epoch| epoch.to_string());
    }
    security
}

/// The keyring's, or without it those in use, so that no member falls back to plaintext.
fn trusted_cas(
    inputs: &Inputs,
    keyring: &Keyring,
    wanted: &Credentials,
    port: Port,
) -> BTreeSet<String> {
    let in_use = inputs.in_use().find(|security| port.has_tls(security));
    // A credential that is not in use may be left from long ago, and must wait for its source.
    let is_current = in_use.is_some() || wanted.contains_key(&port.listener());
    if is_current && let Some(listener) = keyring.held.get(&port.listener()) {
        return listener.trust.fingerprints();
    }
    match in_use {
        Some(security) => port.trust(security).clone(),
        None => BTreeSet::new(),
    }
}

fn describe_keyring(inputs: &Inputs, keyring: &Keyring, outcome: &mut Outcome) {
    let held = &keyring.held;
    let anchors = |holder: Holder| match held.get(&holder) {
        Some(credential) => Port::of(holder).anchors(held, &credential.identity),
        None => BTreeSet::new(),
    };
    outcome.protection.peer_anchors = anchors(Holder::Peer);
    outcome.protection.client_anchors = anchors(Holder::Client);
    outcome.expiry = held
        .iter()
        .filter(|(holder, _)| Port::of(**holder).has_tls(&outcome.security))
        .map(|(_, credential)| credential.identity.leaf().not_after())
        .min();
    let fault = Port::BOTH
        .into_iter()
        .filter(|port| port.has_tls(&outcome.security))
        .find_map(|port| keyring.fault(port, inputs.seen.now));
    if let Some(fault) = fault {
        outcome.hold(Reason::CertificateInvalid.because(fault));
    }
}

/// Peers meet through the members' own Services, unless a certificate, or an etcd before 3.4, knows
/// only the headless one.
fn address_peers(inputs: &Inputs, held: &Credentials, wanted: &Credentials, outcome: &mut Outcome) {
    let desired = &inputs.seen.desired;
    let leaves: Vec<&Certificate> = [held, wanted].into_iter().filter_map(peer_leaf).collect();
    let all_cover = |name: &str| leaves.iter().all(|leaf| leaf.covers(name));
    let mut versions: Vec<Version> = inputs.members().map(|member| member.version).collect();
    versions.extend(desired.version);

    let has_legacy = versions.iter().any(|version| version.is_legacy());
    let address = if !has_legacy && all_cover(&desired.host("*")) {
        PeerAddress::Service
    } else {
        PeerAddress::Headless
    };
    outcome.protection.peers = address;

    if let Some(domain) = &inputs.install.domain
        && versions.iter().any(|version| version.looks_up_peers())
    {
        let name = format!("*.{}.{}.svc.{domain}", desired.name, desired.namespace);
        if !all_cover(&name) {
            outcome.hold(Reason::CertificateInvalid.because(format!(
                "the peer certificate lacks the SAN {name}, which etcd 3.2 and 3.3 check their \
                 peers by"
            )));
        }
    }
    if let Some(leaf) = peer_leaf(wanted)
        && let Some(host) = hosts_that_stay(inputs, address).find(|host| !leaf.covers(host))
    {
        let lacking = subjects::wildcard(host);
        let message = format!("the new peer certificate lacks the SAN {lacking}");
        outcome.hold(Reason::CertificateInvalid.because(message));
    }
}

fn peer_leaf(credentials: &Credentials) -> Option<&Certificate> {
    Some(credentials.get(&Holder::Peer)?.identity.leaf())
}

/// The peer hosts of the members that will not be replaced for their address.
fn hosts_that_stay<'a>(inputs: &'a Inputs, address: PeerAddress) -> impl Iterator<Item = &'a str> {
    let desired = &inputs.seen.desired;
    inputs
        .members()
        .filter(|member| !member.is_out())
        .filter(move |member| {
            address == PeerAddress::Service || desired.address_of(member) == address
        })
        .filter_map(|member| member.tls_peer_host())
}

/// The operator dials a Pod's address, so it picks a name that the server's certificate has.
fn give_access(inputs: &Inputs, held: &Credentials, outcome: &mut Outcome) {
    let (Some(server), Some(client)) = (held.get(&Holder::Server), held.get(&Holder::Client))
    else {
        return;
    };
    let members = format!("*.{}.{}.svc", inputs.name(), inputs.seen.desired.namespace);
    let names = server.identity.leaf().names();
    let wildcard = names.iter().find(|name| name.starts_with(&members));
    outcome.access.server_name = wildcard.map(|name| name.replacen('*', "member", 1));
    match client_config(&client.identity, &client.trust) {
        Ok(config) => outcome.access.tls = Some(config),
        Err(error) => {
            let message = format!("the operator's certificate {error}");
            outcome.hold(Reason::CertificateInvalid.because(message));
        }
    }
}

fn settle_client_secret(inputs: &Inputs, clients: &Clients, outcome: &mut Outcome) {
    let secret = names::client_secret(inputs.name());
    if let Some(entries) = clients.shared_entries() {
        outcome.store(inputs, secret.clone(), entries);
    }
    let is_needed =
        outcome.security.has_client_tls() || inputs.running().any(Security::has_client_tls);
    if is_needed && inputs.own.contains_key(&secret) {
        outcome.client_secret = Some(secret);
    }
}
