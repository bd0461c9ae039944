//! TLS and authentication, as far as the planner must know them: fingerprints and digests, never a key.

use std::collections::BTreeSet;

use etcd_operator_api::names::PEER_PORT;
use serde::{Deserialize, Serialize};

use super::{Desired, Ledger, Member, Note};

/// What etcd reads only when it starts. It reads its own certificates at each handshake, so they are not here.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Security {
    /// The CAs that peers are checked against. Empty without TLS between peers.
    pub peer_trust: BTreeSet<String>,
    /// The CAs that clients are checked against. Empty without TLS for clients.
    pub client_trust: BTreeSet<String>,
    pub accept_plaintext: bool,
    /// A digest of the key that signs tokens.
    pub token_key: Option<String>,
    /// Changed to restart every member, which proves that none still presents a certificate of a replaced CA.
    pub epoch: Option<String>,
}

/// What the cluster's Secrets call for, beyond its members' settings.
#[derive(Clone, Debug, Default)]
pub struct Protection {
    pub peers: PeerAddress,
    /// The CAs that vouch for the peer and the operator's certificate. A member that trusts none is cut off.
    pub peer_anchors: BTreeSet<String>,
    pub client_anchors: BTreeSet<String>,
    /// A digest of the users and roles that etcd should have.
    pub accounts: Option<u64>,
    /// Why no rollout may start. Members are still healed, with the certificates that they have.
    pub hold: Option<Note>,
}

/// How a member's peers reach it. That never changes, so another way takes another member.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PeerAddress {
    /// Its own Service, in plaintext.
    #[default]
    Plain,
    /// Its own Service, with TLS.
    Service,
    /// Its name under the headless Service, with TLS, for a certificate that names nothing else.
    Headless,
}

impl Security {
    pub fn is_off(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_peer_tls(&self) -> bool {
        !self.peer_trust.is_empty()
    }

    pub fn has_client_tls(&self) -> bool {
        !self.client_trust.is_empty()
    }
}

impl Desired {
    pub fn peer_url(&self, member: &str, address: PeerAddress) -> String {
        match address {
            PeerAddress::Plain => format!("http://{}:{PEER_PORT}", self.host(member)),
            PeerAddress::Service => format!("https://{}:{PEER_PORT}", self.host(member)),
            PeerAddress::Headless => format!("https://{}:{PEER_PORT}", self.headless_host(member)),
        }
    }

    pub fn address_of(&self, member: &Member) -> PeerAddress {
        match member.tls_peer_host() {
            None => PeerAddress::Plain,
            Some(_) if self.headless_member(&member.peer_url).is_some() => PeerAddress::Headless,
            Some(_) => PeerAddress::Service,
        }
    }

    /// The member in a URL, if that is a name under the headless Service.
    pub fn headless_member<'a>(&self, url: &'a str) -> Option<&'a str> {
        let (member, parent) = url.split_once("://")?.1.split_once('.')?;
        let rest = parent
            .strip_prefix(&self.name)?
            .strip_prefix('.')?
            .strip_prefix(&self.namespace)?;
        rest.starts_with(".svc").then_some(member)
    }
}

impl Member {
    /// The name that its peer certificate must have, if its peers use TLS to reach it.
    pub fn tls_peer_host(&self) -> Option<&str> {
        Some(self.peer_url.strip_prefix("https://")?.rsplit_once(':')?.0)
    }
}

impl Ledger {
    /// While there is one, every member needs the peer certificate, whatever the spec says.
    pub fn tls_peer_hosts(&self) -> impl Iterator<Item = &str> {
        self.members
            .iter()
            .filter(|member| !member.is_out())
            .filter_map(|member| member.tls_peer_host())
    }
}
