//! From the source that the spec names, through the keyring, to the members' settings and the clients' Secret.

use std::time::Duration;

use etcd_operator_api::{
    cluster::{StaticTls, TlsPolicy},
    names::{self, TLS_KEYS},
    version::Version,
};
use etcd_operator_pki::{Identity, client_config};

use super::{
    Entries, Inputs, Outcome, Use,
    authority::Authority,
    credential::{Credential, Credentials, invalid, keys_in, objection},
    duration_or, entry, issuer,
    keyring::{Keyring, SIDES, anchors, every_pod_trusts, trust_of},
    keyring_secret, subjects,
};
use crate::model::{Note, PeerAddress, Reason};

#[derive(Default)]
enum Source {
    Auto(Box<Authority>),
    CertManager,
    /// Also a source that cannot be read just now.
    #[default]
    Other,
}

/// What users' Secrets are made from.
#[derive(Default)]
pub struct Clients {
    source: Source,
    /// Empty without TLS for clients.
    held: Credentials,
    pub endpoints: String,
}

pub fn settle(inputs: &Inputs, outcome: &mut Outcome) -> Clients {
    let (want, secret) = (&inputs.seen.desired, keyring_secret(inputs.name()));
    let spec = inputs.cluster.spec.tls.clone().unwrap_or_default();
    let keyring = inputs
        .own
        .get(&secret)
        .map(Keyring::read)
        .unwrap_or_default();
    let mut source = Source::default();
    let mut renewed = keyring.clone();
    let wanted = wanted(inputs, &spec, &mut renewed, &mut source, outcome)
        .map_err(|why| outcome.hold(why))
        .unwrap_or_default();
    if !wanted.is_empty() {
        let leaves = spec
            .auto
            .as_ref()
            .map(|it| &it.leaves)
            .or(spec.cert_manager.as_ref().map(|it| &it.leaves));
        let overlap = duration_or(
            spec.ca_overlap.as_ref(),
            leaves.map_or(Duration::ZERO, subjects::duration),
        );
        outcome.store(
            inputs,
            secret,
            renewed.toward(inputs, &wanted, overlap).entries(),
        );
    }

    let asks_for = |role| asks_for(&spec, role);
    let has_tls_peers = inputs
        .seen
        .ledger
        .as_ref()
        .is_some_and(|ledger| ledger.tls_peer_hosts().next().is_some());
    // A side that is not in use may be left from long ago, and must wait for its source.
    let trust = |role| {
        let in_use = inputs
            .in_use()
            .map(|it| trust_of(it, role))
            .find(|trust| !trust.is_empty());
        let held = keyring
            .held
            .get(&role)
            .filter(|_| in_use.is_some() || wanted.contains_key(&role));
        held.map(|it| it.trust.fingerprints())
            .or(in_use.cloned())
            .unwrap_or_default()
    };
    let security = &mut outcome.security;
    if asks_for(Use::Peer) || has_tls_peers {
        security.peer_trust = trust(Use::Peer);
    }
    if asks_for(Use::Server) {
        security.client_trust = trust(Use::Server);
        security.accept_plaintext =
            security.has_client_tls() && spec.accept_plaintext == Some(true);
    }
    if security.has_peer_tls() || security.has_client_tls() {
        security.epoch = keyring.epoch.map(|epoch| epoch.to_string());
        describe(inputs, &keyring, outcome);
    }
    if asks_for(Use::Peer) && outcome.security.has_peer_tls() {
        address_peers(inputs, &keyring.held, &wanted, outcome);
    }
    give_access(inputs, &keyring.held, outcome);

    let has_client_tls = outcome.security.has_client_tls();
    let endpoints = want.service_url(&names::client_service(&want.name), has_client_tls);
    let clients = Clients {
        source,
        held: if has_client_tls {
            keyring.held
        } else {
            Credentials::new()
        },
        endpoints,
    };
    if let Some(client) = clients.held.get(&Use::Client) {
        let entries = client
            .client_entries()
            .into_iter()
            .chain([entry("endpoints", &clients.endpoints)]);
        outcome.store(inputs, names::client_secret(&want.name), entries.collect());
    }
    let is_needed = has_client_tls || inputs.running().any(|pod| pod.has_client_tls());
    outcome.client_secret = Some(names::client_secret(&want.name))
        .filter(|name| is_needed && inputs.own.contains_key(name));
    clients
}

pub fn asks_for(spec: &TlsPolicy, role: Use) -> bool {
    spec.auto.is_some()
        || spec.cert_manager.is_some()
        || spec
            .static_
            .as_ref()
            .is_some_and(|it| it.secrets()[role as usize].is_some())
}

fn wanted(
    inputs: &Inputs,
    spec: &TlsPolicy,
    keyring: &mut Keyring,
    source: &mut Source,
    outcome: &mut Outcome,
) -> Result<Credentials, Note> {
    if let Some(auto) = &spec.auto {
        let authority = Authority::settle(inputs, auto, &keyring.held, outcome)?;
        keyring.held = authority.renewed(inputs, auto, &keyring.held)?;
        let wanted = authority.credentials(inputs, auto, &keyring.held)?;
        *source = Source::Auto(Box::new(authority));
        return Ok(wanted);
    }
    if let Some(cert_manager) = &spec.cert_manager {
        (*source, outcome.certificates) = (
            Source::CertManager,
            issuer::certificates(inputs, cert_manager)?,
        );
        return checked(inputs, issuer::credentials(inputs)?, |role| {
            (issuer::secret(inputs.name(), role), TLS_KEYS)
        });
    }
    spec.static_
        .as_ref()
        .map_or(Ok(Credentials::new()), |given| read_static(inputs, given))
}

fn read_static(inputs: &Inputs, given: &StaticTls) -> Result<Credentials, Note> {
    let (mut credentials, mut places) = (Credentials::new(), std::collections::BTreeMap::new());
    for (role, name) in Use::ALL
        .into_iter()
        .zip(given.secrets())
        .filter_map(|(role, name)| Some((role, name?)))
    {
        let entries = inputs.given(name)?;
        credentials.insert(
            role,
            Credential::read(name, entries, keys_in(entries, role))?,
        );
        places.insert(role, (name.to_owned(), keys_in(entries, role)));
    }
    if credentials.contains_key(&Use::Server) != credentials.contains_key(&Use::Client) {
        return Err(Reason::InvalidSpec
            .because("spec.TLS.static must set both member.serverSecret and operatorSecret"));
    }
    checked(inputs, credentials, |role| places[&role].clone())
}

/// `place` gives the Secret and the keys that a credential came from.
fn checked(
    inputs: &Inputs,
    credentials: Credentials,
    place: impl Fn(Use) -> (String, [&'static str; 3]),
) -> Result<Credentials, Note> {
    let members = inputs.seen.desired.headless_host("*");
    for (role, credential) in &credentials {
        let ((secret, [certificate, ..]), (other, [.., trust])) =
            (place(*role), place(role.verifier()));
        let (identity, trust_name) = (
            &credential.identity,
            format!("{trust} in the Secret {other}"),
        );
        let unnamed = (*role != Use::Client && !identity.leaf().covers(&members))
            .then(|| format!("lacks the SAN {members}"));
        let refusal = objection(
            identity,
            *role,
            &credentials[&role.verifier()].trust,
            &trust_name,
            inputs.seen.now,
        );
        if let Some(why) = refusal.or(unnamed) {
            return Err(invalid(&secret, certificate, why));
        }
    }
    Ok(credentials)
}

fn describe(inputs: &Inputs, keyring: &Keyring, outcome: &mut Outcome) {
    let (held, security) = (&keyring.held, outcome.security.clone());
    let is_on = |role: Use| !trust_of(&security, role).is_empty();
    let anchors = |role| {
        held.get(&role)
            .map(|it| anchors(held, role, &it.identity))
            .unwrap_or_default()
    };
    (
        outcome.protection.peer_anchors,
        outcome.protection.client_anchors,
    ) = (anchors(Use::Peer), anchors(Use::Client));
    outcome.expiry = held
        .iter()
        .filter(|(role, _)| is_on(**role))
        .map(|(_, it)| it.identity.leaf().not_after())
        .min();
    if let Some(fault) = SIDES
        .into_iter()
        .filter(|side| is_on(side[0]))
        .find_map(|side| keyring.fault(side, inputs.seen.now))
    {
        outcome.hold(Reason::CertificateInvalid.because(fault));
    }
}

/// Through the members' own Services, unless a certificate, or an etcd before 3.4, knows only the headless one.
fn address_peers(inputs: &Inputs, held: &Credentials, wanted: &Credentials, outcome: &mut Outcome) {
    let want = &inputs.seen.desired;
    let mut leaves = [held, wanted]
        .into_iter()
        .filter_map(|it| Some(it.get(&Use::Peer)?.identity.leaf()));
    let running = inputs
        .seen
        .ledger
        .iter()
        .flat_map(|ledger| &ledger.members)
        .map(|member| member.version);
    let mut versions = running.chain(want.version);
    let is_direct = !versions.clone().any(Version::is_legacy)
        && leaves.clone().all(|leaf| leaf.covers(&want.host("*")));
    let address = if is_direct {
        PeerAddress::Service
    } else {
        PeerAddress::Headless
    };
    outcome.protection.peers = address;
    if let Some(domain) = inputs
        .install
        .domain
        .as_ref()
        .filter(|_| versions.any(Version::looks_up_peers))
        && let name = format!("*.{}.{}.svc.{domain}", want.name, want.namespace)
        && leaves.any(|leaf| !leaf.covers(&name))
    {
        let why = format!(
            "the peer certificate lacks the SAN {name}, which etcd 3.2 and 3.3 check their peers by"
        );
        outcome.hold(Reason::CertificateInvalid.because(why));
    }

    let members = inputs
        .seen
        .ledger
        .iter()
        .flat_map(|ledger| &ledger.members)
        .filter(|member| !member.is_out());
    let staying = members
        .filter(|member| address == PeerAddress::Service || want.address_of(member) == address);
    let is_lacking = |host: &&str| {
        wanted
            .get(&Use::Peer)
            .is_some_and(|it| !it.identity.leaf().covers(host))
    };
    if let Some(host) = staying
        .filter_map(|member| member.tls_peer_host())
        .find(is_lacking)
    {
        let lacking = subjects::wildcard(host);
        outcome.hold(
            Reason::CertificateInvalid
                .because(format!("the new peer certificate lacks the SAN {lacking}")),
        );
    }
}

fn give_access(inputs: &Inputs, held: &Credentials, outcome: &mut Outcome) {
    let (Some(server), Some(client)) = (held.get(&Use::Server), held.get(&Use::Client)) else {
        return;
    };
    let members = format!("*.{}.{}.svc", inputs.name(), inputs.seen.desired.namespace);
    let name = server
        .identity
        .leaf()
        .names()
        .into_iter()
        .find(|name| name.starts_with(&members));
    outcome.access.server_name = name.map(|name| name.replacen('*', "member", 1));
    match client_config(&client.identity, &client.trust) {
        Ok(config) => outcome.access.tls = Some(config),
        Err(error) => outcome.hold(
            Reason::CertificateInvalid.because(format!("the operator's certificate {error}")),
        ),
    }
}

impl Clients {
    /// The TLS entries of a user's Secret. `held` is the certificate that it has now.
    pub fn entries_for(
        &self,
        inputs: &Inputs,
        certificate_user: Option<&str>,
        held: Option<Identity>,
    ) -> Result<Entries, Note> {
        let Some(shared) = self.held.get(&Use::Client) else {
            return Ok(Entries::new());
        };
        let is_issued = inputs
            .cluster
            .spec
            .tls
            .as_ref()
            .is_some_and(|tls| tls.static_.is_none());
        let identity = match (certificate_user, &self.source) {
            _ if !is_issued => None,
            // A common name would lend them that user's rights.
            (None, _) => {
                Some(shared.identity.clone()).filter(|it| it.leaf().common_name().is_none())
            }
            (Some(user), Source::Auto(authority)) => {
                let next = authority.in_use(&self.held).leaf(
                    Use::Client,
                    &subjects::user_request(user),
                    held.as_ref(),
                    inputs.seen.now,
                )?;
                self.if_accepted(inputs, next).or(held)
            }
            (Some(user), Source::CertManager) => self
                .if_accepted(inputs, issuer::of_user(inputs, user)?.identity)
                .or(held),
            (Some(_), Source::Other) => held,
        };
        let only_trust = || Entries::from([entry(TLS_KEYS[2], shared.trust.pem())]);
        Ok(identity.map_or_else(only_trust, |identity| {
            Credential {
                identity,
                trust: shared.trust.clone(),
            }
            .client_entries()
        }))
    }

    fn if_accepted(&self, inputs: &Inputs, identity: Identity) -> Option<Identity> {
        every_pod_trusts(
            inputs,
            Use::Client,
            &anchors(&self.held, Use::Client, &identity),
        )
        .then_some(identity)
    }
}
