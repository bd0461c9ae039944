//! What the certificates that are issued for a cluster say.

use std::{collections::BTreeSet, net::IpAddr, time::Duration};

use etcd_operator_api::{cluster::Leaves, names};
use etcd_operator_pki::{Purpose, Request};

use super::inputs::{Inputs, duration_or};
use crate::secret_layout::Holder;

const DEFAULT_DURATION: Duration = Duration::from_secs(90 * 86400);

/// How long a certificate lasts.
pub fn duration(leaves: &Leaves) -> Duration {
    duration_or(leaves.duration.as_ref(), DEFAULT_DURATION)
}

/// The wildcard that covers this host and its siblings.
pub fn wildcard(host: &str) -> String {
    let parent = host.split_once('.').map_or(host, |(_, parent)| parent);
    format!("*.{parent}")
}

/// None has a common name, so none is an etcd user, and etcd's HTTP gateway takes the client's
/// beside a password.
pub fn request(inputs: &Inputs, leaves: &Leaves, holder: Holder) -> Request {
    let names = match holder {
        Holder::Peer => peer_names(inputs),
        Holder::Server => server_names(inputs, leaves),
        Holder::Client => BTreeSet::from([names::client_secret(inputs.name())]),
    };
    let purposes = match holder {
        Holder::Client => vec![Purpose::Client],
        // The gateway presents the server's certificate as a client.
        Holder::Peer | Holder::Server => vec![Purpose::Server, Purpose::Client],
    };
    Request {
        common_name: None,
        names,
        purposes,
    }
}

/// For a user who logs in by certificate.
pub fn user_request(user: &str) -> Request {
    Request {
        common_name: Some(user.to_owned()),
        names: BTreeSet::new(),
        purposes: vec![Purpose::Client],
    }
}

fn peer_names(inputs: &Inputs) -> BTreeSet<String> {
    let desired = &inputs.seen.desired;
    let mut names: BTreeSet<String> = inputs.tls_peer_hosts().map(wildcard).collect();
    names.extend([desired.host("*"), desired.headless_host("*")]);
    // Outsiders look a caller's address up in DNS, and want that name in its certificate.
    if desired.take_over.is_some()
        && let Some(domain) = &inputs.install.domain
    {
        names.insert(format!(
            "*.{}.{}.svc.{domain}",
            desired.name, desired.namespace
        ));
    }
    names
}

fn server_names(inputs: &Inputs, leaves: &Leaves) -> BTreeSet<String> {
    let desired = &inputs.seen.desired;
    let cluster = &desired.name;
    let namespace = &desired.namespace;
    let mut endings = vec![
        String::new(),
        ".cluster.local".into(),
        desired.settings.domain(),
    ];
    if let Some(domain) = &inputs.install.domain {
        endings.push(format!(".{domain}"));
    }
    let services = [
        names::client_service(cluster),
        names::learner_service(cluster),
        cluster.clone(),
    ];

    let mut names = BTreeSet::from(["localhost", "127.0.0.1", "::1"].map(String::from));
    for ending in &endings {
        names.insert(format!("*.{cluster}.{namespace}.svc{ending}"));
        for service in &services {
            names.insert(format!("{service}.{namespace}.svc{ending}"));
        }
    }
    for service in services {
        names.insert(format!("{service}.{namespace}"));
        names.insert(service);
    }
    names.extend(external_names(inputs, leaves));
    names
}

/// `extraSANs`, and with `TLS.auto` the load balancer's. Another issuer might refuse those.
pub fn external_names(inputs: &Inputs, leaves: &Leaves) -> BTreeSet<String> {
    let tls = inputs.cluster.spec.tls.as_ref();
    let is_auto = tls.is_some_and(|tls| tls.auto.is_some());
    let of_balancer = if is_auto { inputs.external_hosts } else { &[] };
    let names = leaves.extra_sans.iter().flatten().chain(of_balancer);
    names.map(|name| as_in_a_certificate(name)).collect()
}

/// A name that is spelt another way would seem to change at every pass.
fn as_in_a_certificate(name: &str) -> String {
    match name.parse::<IpAddr>() {
        Ok(address) => address.to_string(),
        Err(_) => name.to_lowercase(),
    }
}
