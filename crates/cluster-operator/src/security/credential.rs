//! A certificate with its key, and the CAs that its holder trusts. A cluster has up to three.

use std::collections::BTreeMap;

use etcd_operator_api::names::{CLIENT_TLS_KEYS, TLS_KEYS};
use etcd_operator_pki::{Bundle, Error, Identity, Purpose};
use jiff::Timestamp;

use super::{Entries, entry};
use crate::model::{Note, Reason};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Use {
    Peer,
    Server,
    Client,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    pub identity: Identity,
    pub trust: Bundle,
}

pub type Credentials = BTreeMap<Use, Credential>;

impl Use {
    pub const ALL: [Self; 3] = [Self::Peer, Self::Server, Self::Client];

    /// The certificate, the key and the CAs, as coreos/etcd-operator named them.
    pub fn keys(self) -> [&'static str; 3] {
        match self {
            Self::Peer => ["peer.crt", "peer.key", "peer-ca.crt"],
            Self::Server => ["server.crt", "server.key", "server-ca.crt"],
            Self::Client => CLIENT_TLS_KEYS,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Peer => "peer",
            Self::Server => "server",
            Self::Client => "client",
        }
    }

    /// Who checks this certificate.
    pub fn verifier(self) -> Self {
        match self {
            Self::Peer => Self::Peer,
            Self::Server => Self::Client,
            Self::Client => Self::Server,
        }
    }

    fn needs(self) -> &'static [Purpose] {
        match self {
            Self::Peer => &[Purpose::Server, Purpose::Client],
            Self::Server => &[Purpose::Server],
            Self::Client => &[Purpose::Client],
        }
    }
}

fn value<'a>(secret: &str, entries: &'a Entries, key: &str) -> Result<&'a [u8], Note> {
    let missing =
        || Reason::WaitingForSecret.because(format!("the Secret {secret} has no key {key}"));
    entries
        .get(key)
        .map(Vec::as_slice)
        .filter(|value| !value.is_empty())
        .ok_or_else(missing)
}

pub fn invalid(secret: &str, key: &str, why: impl std::fmt::Display) -> Note {
    Reason::CertificateInvalid.because(format!("{key} in the Secret {secret} {why}"))
}

pub fn read_bundle(secret: &str, entries: &Entries, key: &str) -> Result<Bundle, Note> {
    Bundle::read(value(secret, entries, key)?).map_err(|error| invalid(secret, key, error))
}

pub fn read_identity(
    secret: &str,
    entries: &Entries,
    certificate: &str,
    key: &str,
) -> Result<Identity, Note> {
    let chain = read_bundle(secret, entries, certificate)?;
    Identity::new(chain, value(secret, entries, key)?)
        .map_err(|error: Error| invalid(secret, key, error))
}

/// The keys that a given Secret is read by.
pub fn keys_in(entries: &Entries, role: Use) -> [&'static str; 3] {
    let has_any = |keys: [&str; 3]| keys[..2].iter().any(|key| entries.contains_key(*key));
    let [certificate, key, _] = if has_any(TLS_KEYS) && !has_any(role.keys()) {
        TLS_KEYS
    } else {
        role.keys()
    };
    let (own, usual) = (role.keys()[2], TLS_KEYS[2]);
    let is_usual =
        !entries.contains_key(own) && (entries.contains_key(usual) || certificate == TLS_KEYS[0]);
    [certificate, key, if is_usual { usual } else { own }]
}

impl Credential {
    pub fn read(
        secret: &str,
        entries: &Entries,
        [certificate, key, trust]: [&str; 3],
    ) -> Result<Self, Note> {
        Ok(Self {
            identity: read_identity(secret, entries, certificate, key)?,
            trust: read_bundle(secret, entries, trust)?,
        })
    }

    pub fn entries(&self, [certificate, key, trust]: [&str; 3]) -> [(String, Vec<u8>); 3] {
        [
            entry(certificate, self.identity.chain().pem()),
            entry(key, self.identity.key_pem()),
            entry(trust, self.trust.pem()),
        ]
    }

    /// Under both sets of keys that clients look for.
    pub fn client_entries(&self) -> Entries {
        self.entries(TLS_KEYS)
            .into_iter()
            .chain(self.entries(CLIENT_TLS_KEYS))
            .collect()
    }
}

/// Why a holder of `trust`, which is called `trust_name`, would refuse this certificate.
pub fn objection(
    identity: &Identity,
    role: Use,
    trust: &Bundle,
    trust_name: &str,
    now: Timestamp,
) -> Option<String> {
    let (leaf, anchors) = (identity.leaf(), trust.anchors_of(identity.chain()));
    let lacking = role.needs().iter().find(|purpose| !leaf.serves(**purpose));
    Some(match (lacking, anchors.0.first()) {
        _ if now > leaf.not_after() => format!("expired at {}", leaf.not_after()),
        _ if now < leaf.not_before() => format!("is not valid before {}", leaf.not_before()),
        (Some(Purpose::Server), _) => "lacks the extended key usage serverAuth".into(),
        (Some(Purpose::Client), _) => "lacks the extended key usage clientAuth".into(),
        (_, None) => format!("is not signed by {trust_name}"),
        (_, Some(anchor)) if anchors.unexpired(now).0.is_empty() => {
            format!("is signed by a CA that expired at {}", anchor.not_after())
        }
        _ if trust
            .unexpired(now)
            .anchors_of(&identity.chain().unexpired(now))
            .0
            .is_empty() =>
        {
            "has an expired certificate in its chain".into()
        }
        _ => return None,
    })
}
