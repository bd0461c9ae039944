//! The names and keys of a cluster's Secrets, and where Pods mount them.
//!
//! Running Pods and clients read these, so none of them may change.

use std::collections::BTreeMap;

use etcd_operator_api::names::{CLIENT_TLS_KEYS, TLS_KEYS};

/// Where a Pod mounts its certificates.
pub const TLS_PATH: &str = "/etc/etcdtls";
/// Where a Pod mounts the key that signs tokens.
pub const TOKEN_PATH: &str = "/etc/etcdtoken";
/// The key of the token Secret's one entry.
pub const TOKEN_KEY: &str = "key";

/// A Secret's data.
pub type Entries = BTreeMap<String, Vec<u8>>;

/// Who presents a certificate. A cluster has up to one for each.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Holder {
    /// A member, to its peers.
    Peer,
    /// A member, to its clients.
    Server,
    /// The operator, and other clients.
    Client,
}

/// The keys under which a Secret holds one certificate.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Keys {
    /// The certificate and its chain.
    pub certificate: &'static str,
    /// Its private key.
    pub private_key: &'static str,
    /// The CAs that its holder trusts.
    pub trust: &'static str,
}

impl Keys {
    /// Those of a Secret of type `kubernetes.io/tls`.
    pub const KUBERNETES: Self = Self::of(TLS_KEYS);

    const fn of([certificate, private_key, trust]: [&'static str; 3]) -> Self {
        Self {
            certificate,
            private_key,
            trust,
        }
    }

    /// The certificate, the private key and the CAs.
    pub fn all(self) -> [&'static str; 3] {
        [self.certificate, self.private_key, self.trust]
    }
}

impl Holder {
    /// Every holder, in the order of `spec.TLS.static`'s Secrets.
    pub const ALL: [Self; 3] = [Self::Peer, Self::Server, Self::Client];

    /// Its keys, as coreos/etcd-operator named them.
    pub fn keys(self) -> Keys {
        Keys::of(match self {
            Self::Peer => ["peer.crt", "peer.key", "peer-ca.crt"],
            Self::Server => ["server.crt", "server.key", "server-ca.crt"],
            Self::Client => CLIENT_TLS_KEYS,
        })
    }

    /// The word for it in names and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Peer => "peer",
            Self::Server => "server",
            Self::Client => "client",
        }
    }

    /// Who checks its certificate.
    pub fn verifier(self) -> Self {
        match self {
            Self::Peer => Self::Peer,
            Self::Server => Self::Client,
            Self::Client => Self::Server,
        }
    }
}

/// The Secret that members mount their certificates from.
pub fn keyring_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-tls")
}

/// The Secret with the CAs of `TLS.auto`.
pub fn authority_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-ca")
}

/// The Secret with the key that signs tokens.
pub fn token_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-token")
}
