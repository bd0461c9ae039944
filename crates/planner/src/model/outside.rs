//! The etcd that `spec.takeOver` names: what is asked, what is remembered, and what is seen.

use std::collections::BTreeMap;

use etcd_operator_api::cluster::{EtcdClusterSpec, TakeOverStage};
use etcd_operator_etcd::{Addresses, Peer, Setup};
use serde::{Deserialize, Serialize};

use super::{probe::Report, reason::Note};

/// `spec.takeOver`.
#[derive(Clone, Debug, Default)]
pub struct TakeOverOrder {
    /// Each with its scheme and its port.
    pub endpoints: Vec<String>,
    /// The user has agreed that the votes move.
    pub may_finish: bool,
    /// `spec.auth` names root's password, where it would otherwise make one up.
    pub names_root_password: bool,
}

/// The ledger's record of a take-over. It is stored as JSON, so fields are only ever added.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TakeOver {
    /// The members that were there when it began. No other is ever removed.
    pub outsiders: Vec<Outsider>,
    /// How they talk to each other.
    pub peer_tls: OutsideTls,
    /// What the checks have found that stops nothing.
    pub warnings: Vec<String>,
    /// None of them is left.
    pub is_finished: bool,
}

/// A member that someone else runs. It is known by its peer URL, because a chart's scripts remove
/// it and add it again, under a new ID, at each restart.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outsider {
    /// Its name in etcd.
    pub name: String,
    /// Its ID when the take-over began.
    pub first_id: u64,
    /// All of them, since a joiner must name each.
    pub peer_urls: Vec<String>,
    /// The one that reaches it alone, if it advertises such a one.
    pub client_url: Option<String>,
}

/// How the outsiders protect what they send each other.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum OutsideTls {
    /// Not at all.
    #[default]
    Off,
    /// With certificates from a CA that `spec.TLS` has too.
    Certified,
    /// With `--peer-auto-tls`, which checks nobody.
    SelfSigned,
}

/// One look at the outside etcd.
#[derive(Clone, Debug, Default)]
pub struct Outside {
    /// Why it could not be asked at all.
    pub obstacle: Option<Note>,
    /// By the client URL that was asked.
    pub answers: BTreeMap<String, Result<OutsideAnswer, Silence>>,
    /// By peer URL. Dialled only before the take-over begins.
    pub peer_ports: BTreeMap<String, Result<OutsideTls, PeerFault>>,
}

/// What answered at a client URL.
#[derive(Clone, Debug, Default)]
pub struct OutsideAnswer {
    /// As of one of our own members.
    pub report: Report,
    /// By member ID. Read only before the take-over begins, like the rest.
    pub addresses: BTreeMap<u64, Addresses>,
    /// What it shows of its settings.
    pub setup: Setup,
    /// It asked for a password.
    pub needs_password: bool,
}

/// Why a client URL gave no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Silence {
    /// The operator is not root there.
    Denied,
    /// In the words of the network, of TLS or of etcd.
    Failed(String),
}

/// Why a peer URL cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub enum PeerFault {
    /// No connection is made.
    Unreachable(String),
    /// The peer certificate of `spec.TLS` and that member's do not accept each other.
    Untrusted(String),
}

impl TakeOverOrder {
    pub(super) fn of(spec: &EtcdClusterSpec) -> Option<Self> {
        let policy = spec.take_over.as_ref()?;
        let has_tls = policy.client_tls_secret.is_some();
        let listed = policy.endpoints.iter().flat_map(|entry| entry.split(','));
        let endpoints = listed.map(str::trim).filter(|entry| !entry.is_empty());
        let auth = spec.auth.as_ref();
        Some(Self {
            endpoints: endpoints.map(|entry| whole_url(entry, has_tls)).collect(),
            may_finish: policy.stage == Some(TakeOverStage::Finish),
            names_root_password: auth.is_some_and(|auth| auth.root_password_secret.is_some()),
        })
    }
}

/// People leave out the scheme and the port, as etcdctl lets them.
fn whole_url(endpoint: &str, has_tls: bool) -> String {
    let default_scheme = etcd_operator_api::names::scheme(has_tls);
    let (scheme, address) = endpoint
        .split_once("://")
        .unwrap_or((default_scheme, endpoint));
    let address = address.trim_end_matches('/');
    let has_port = address.contains(':') && !address.ends_with(']');
    let port = if has_port { "" } else { ":2379" };
    format!("{}://{address}{port}", scheme.to_lowercase())
}

impl TakeOver {
    /// The outsider that this entry of the member list is.
    pub fn outsider(&self, peer: &Peer) -> Option<&Outsider> {
        let mut outsiders = self.outsiders.iter();
        outsiders.find(|outsider| outsider.peer_urls.contains(&peer.peer_url))
    }
}

impl Outside {
    /// The answers, each with the URL that gave it.
    pub fn answered(&self) -> impl Iterator<Item = (&String, &OutsideAnswer)> + Clone {
        let answers = self.answers.iter();
        answers.filter_map(|(url, answer)| Some((url, answer.as_ref().ok()?)))
    }

    /// Those of them that came through a quorum.
    pub fn serving(&self) -> impl Iterator<Item = (&String, &OutsideAnswer)> + Clone {
        self.answered()
            .filter(|(_, answer)| answer.report.members.is_some())
    }
}

impl OutsideAnswer {
    /// The client URL that only this member advertises. Charts add their Service's to each.
    pub fn own_client_url(&self, id: u64) -> Option<&String> {
        let is_shared = |url: &String| {
            let mut others = self.addresses.iter().filter(|(other, _)| **other != id);
            others.any(|(_, addresses)| addresses.client_urls.contains(url))
        };
        let mut urls = self.addresses.get(&id)?.client_urls.iter();
        urls.find(|url| !is_shared(url) && !is_local(url))
    }
}

/// Whether a URL means another machine to everyone who dials it.
pub(crate) fn is_local(url: &str) -> bool {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let starts = ["localhost:", "127.", "0.0.0.0:", "[::1]", "[::]"];
    starts.iter().any(|start| address.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::whole_url;

    #[test]
    fn an_endpoint_gets_the_scheme_and_the_port_that_it_lacks() {
        for typed in ["etcd", "etcd:2379", "HTTP://etcd/", "http://etcd:2379"] {
            assert_eq!(whole_url(typed, false), "http://etcd:2379");
        }
        assert_eq!(whole_url("[fd00::1]", true), "https://[fd00::1]:2379");
    }
}
