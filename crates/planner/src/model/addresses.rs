//! The host names and URLs of a cluster's Services and members.

use etcd_operator_api::names::{self, CLIENT_PORT, PEER_PORT};

use super::{desired::Desired, member::Member, security::PeerAddress};

impl Desired {
    /// The name of a Service in the cluster's namespace.
    pub fn host(&self, service: &str) -> String {
        format!("{service}.{}.svc{}", self.namespace, self.settings.domain())
    }

    /// The name of a member under the headless Service.
    pub fn headless_host(&self, member: &str) -> String {
        self.host(&format!("{member}.{}", self.name))
    }

    /// A Service's client port.
    pub fn service_url(&self, service: &str, tls: bool) -> String {
        let scheme = names::scheme(tls);
        format!("{scheme}://{}:{CLIENT_PORT}", self.host(service))
    }

    /// The URL under which a member of this name goes into etcd's member list.
    pub fn peer_url(&self, member: &str, address: PeerAddress) -> String {
        match address {
            PeerAddress::Plain => format!("http://{}:{PEER_PORT}", self.host(member)),
            PeerAddress::Service => format!("https://{}:{PEER_PORT}", self.host(member)),
            PeerAddress::Headless => format!("https://{}:{PEER_PORT}", self.headless_host(member)),
        }
    }

    /// The kind of peer URL that a member was given.
    pub fn address_of(&self, member: &Member) -> PeerAddress {
        if member.tls_peer_host().is_none() {
            PeerAddress::Plain
        } else if self.headless_member(&member.peer_url).is_some() {
            PeerAddress::Headless
        } else {
            PeerAddress::Service
        }
    }

    /// The member in a URL, if that is a name under the headless Service.
    pub fn headless_member<'a>(&self, url: &'a str) -> Option<&'a str> {
        let (_scheme, host) = url.split_once("://")?;
        let (member, service) = host.split_once('.')?;
        let after_namespace = service
            .strip_prefix(&self.name)?
            .strip_prefix('.')?
            .strip_prefix(&self.namespace)?;
        after_namespace.starts_with(".svc").then_some(member)
    }
}
