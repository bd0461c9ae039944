//! What the certificates that are issued for a cluster say.

use std::{collections::BTreeSet, net::IpAddr, time::Duration};

use etcd_operator_api::{cluster::Leaves, names};
use etcd_operator_pki::{Purpose, Request};

use super::{Inputs, Use, duration_or};

const DEFAULT_DURATION: Duration = Duration::from_secs(90 * 86400);

pub fn duration(leaves: &Leaves) -> Duration {
    duration_or(leaves.duration.as_ref(), DEFAULT_DURATION)
}

pub fn wildcard(host: &str) -> String {
    format!(
        "*.{}",
        host.split_once('.').map_or(host, |(_, parent)| parent)
    )
}

pub fn request(inputs: &Inputs, leaves: &Leaves, role: Use) -> Request {
    let want = &inputs.seen.desired;
    let names = match role {
        Use::Peer => {
            let present = inputs
                .seen
                .ledger
                .iter()
                .flat_map(|ledger| ledger.tls_peer_hosts());
            present
                .map(wildcard)
                .chain([want.host("*"), want.headless_host("*")])
                .collect()
        }
        Use::Server => server_names(inputs, leaves),
        // With no common name it is no user, and etcd's HTTP gateway takes it beside a password.
        Use::Client => [names::client_secret(&want.name)].into(),
    };
    // The gateway presents the server's certificate as a client.
    let purposes = if role == Use::Client {
        vec![Purpose::Client]
    } else {
        vec![Purpose::Server, Purpose::Client]
    };
    Request {
        common_name: None,
        names,
        purposes,
    }
}

pub fn user_request(user: &str) -> Request {
    Request {
        common_name: Some(user.to_owned()),
        names: BTreeSet::new(),
        purposes: vec![Purpose::Client],
    }
}

fn server_names(inputs: &Inputs, leaves: &Leaves) -> BTreeSet<String> {
    let want = &inputs.seen.desired;
    let (cluster, namespace) = (&want.name, &want.namespace);
    let found = inputs
        .install
        .domain
        .as_ref()
        .map(|domain| format!(".{domain}"))
        .unwrap_or_default();
    let endings = [
        String::new(),
        ".cluster.local".into(),
        want.settings.domain(),
        found,
    ];
    let mut all = BTreeSet::from(["localhost", "127.0.0.1", "::1"].map(String::from));
    for service in [
        names::client_service(cluster),
        names::learner_service(cluster),
        cluster.clone(),
        format!("*.{cluster}"),
    ] {
        all.extend(
            endings
                .iter()
                .map(|ending| format!("{service}.{namespace}.svc{ending}")),
        );
        if !service.starts_with('*') {
            all.extend([format!("{service}.{namespace}"), service]);
        }
    }
    // As a certificate spells them, or they would seem to change at every look.
    let spell = |name: &String| {
        name.parse::<IpAddr>()
            .map_or_else(|_| name.to_lowercase(), |address| address.to_string())
    };
    all.extend(leaves.extra_sans.iter().flatten().map(spell));
    all
}
