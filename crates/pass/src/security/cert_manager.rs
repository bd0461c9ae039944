//! `TLS.certManager`: the Certificates to ask for, and the Secrets that they fill.

use std::{collections::BTreeMap, net::IpAddr};

use etcd_operator_api::{
    EtcdCluster,
    cluster::{CertManagerTls, IssuerReference},
};
use etcd_operator_pki::{Bundle, Purpose, Request};
use etcd_operator_planner::model::{Note, Reason};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    credential::{Credential, Credentials},
    inputs::Inputs,
    subjects,
};
use crate::{
    render::secret::managed_labels,
    secret_layout::{Holder, Keys},
};

/// Names both a Certificate and its Secret.
pub fn secret(cluster: &str, holder: Holder) -> String {
    format!("{cluster}-etcd-issued-{}", holder.name())
}

fn user_secret(cluster: &str, user: &str) -> String {
    format!("{cluster}-etcd-issued-user-{user}")
}

/// Whether the name is that of a Secret which cert-manager fills for this cluster.
pub fn is_issued(cluster: &str, secret: &str) -> bool {
    secret.starts_with(&format!("{cluster}-etcd-issued-"))
}

fn certificate_users(cluster: &EtcdCluster) -> impl Iterator<Item = &str> {
    let users = cluster.spec.auth.iter().flat_map(|auth| auth.users());
    users
        .filter(|user| user.uses_certificate())
        .map(|user| user.name.as_str())
}

/// The Secrets that the spec asks cert-manager to fill.
pub fn secrets(cluster: &EtcdCluster) -> Vec<String> {
    let tls = cluster.spec.tls.as_ref();
    if tls.is_none_or(|tls| tls.cert_manager.is_none()) {
        return Vec::new();
    }
    let name = cluster.name_any();
    let mut secrets = Holder::ALL.map(|holder| secret(&name, holder)).to_vec();
    secrets.extend(certificate_users(cluster).map(|user| user_secret(&name, user)));
    secrets
}

/// By name, the specs of the Certificates that fill them.
pub fn certificates(
    inputs: &Inputs,
    spec: &CertManagerTls,
) -> Result<BTreeMap<String, Value>, Note> {
    let mut issuers = [&spec.issuer_ref].into_iter().chain(&spec.peer_issuer_ref);
    if let Some(issuer) = issuers.find(|issuer| may_be_shared(issuer))
        && !inputs.install.allows_shared_issuers
    {
        return Err(Reason::InvalidSpec.because(format!(
            "the issuer {} may serve other namespaces, whose clusters its certificates would \
             open. Use an Issuer, or install the operator with allowSharedIssuers",
            issuer.name
        )));
    }
    let mut certificates = BTreeMap::new();
    let mut add = |name: String, holder: Holder, request: Request| {
        let certificate = certificate_spec(inputs, spec, &name, holder, request);
        certificates.insert(name, certificate);
    };
    for holder in Holder::ALL {
        let request = subjects::request(inputs, &spec.leaves, holder);
        add(secret(inputs.name(), holder), holder, request);
    }
    for user in certificate_users(inputs.cluster) {
        let request = subjects::user_request(user);
        add(user_secret(inputs.name(), user), Holder::Client, request);
    }
    Ok(certificates)
}

/// Only cert-manager's own Issuer is known to belong to one namespace.
fn may_be_shared(issuer: &IssuerReference) -> bool {
    let kind = issuer.kind.as_deref().unwrap_or("Issuer");
    let group = issuer.group.as_deref().unwrap_or("cert-manager.io");
    kind != "Issuer" || group != "cert-manager.io"
}

fn certificate_spec(
    inputs: &Inputs,
    spec: &CertManagerTls,
    name: &str,
    holder: Holder,
    request: Request,
) -> Value {
    let issuer = match &spec.peer_issuer_ref {
        Some(peer_issuer) if holder == Holder::Peer => peer_issuer,
        _ => &spec.issuer_ref,
    };
    let (addresses, hosts): (Vec<_>, Vec<_>) = request
        .names
        .iter()
        .partition(|name| name.parse::<IpAddr>().is_ok());
    let usage = |purpose: &Purpose| match purpose {
        Purpose::Server => "server auth",
        Purpose::Client => "client auth",
    };
    let mut usages: Vec<&str> = request.purposes.iter().map(usage).collect();
    usages.push("digital signature");
    let mut certificate = json!({
        "secretName": name,
        "secretTemplate": {"labels": managed_labels(inputs.cluster)},
        "issuerRef": issuer,
        "duration": format!("{}s", subjects::duration(&spec.leaves).as_secs()),
        "privateKey": {"algorithm": "ECDSA", "size": 256, "rotationPolicy": "Always"},
        "subject": {"organizations": ["etcd-operator"]},
        "usages": usages,
        "dnsNames": hosts,
        "ipAddresses": addresses,
    });
    if let Some(user) = request.common_name {
        certificate["commonName"] = json!(user);
    }
    certificate
}

fn read_issued(inputs: &Inputs, name: &str) -> Result<Credential, Note> {
    let read = || Credential::read(name, inputs.given(name)?, Keys::KUBERNETES);
    read().map_err(|note| Note {
        message: format!("{}: see the Certificate {name}", note.message),
        ..note
    })
}

/// What cert-manager has issued for one user.
pub fn of_user(inputs: &Inputs, user: &str) -> Result<Credential, Note> {
    read_issued(inputs, &user_secret(inputs.name(), user))
}

/// What it has issued for the members and the operator.
pub fn credentials(inputs: &Inputs) -> Result<Credentials, Note> {
    let read = |holder: Holder| read_issued(inputs, &secret(inputs.name(), holder));
    let peer = read(Holder::Peer)?;
    let mut server = read(Holder::Server)?;
    let mut client = read(Holder::Client)?;
    // When the issuer's CA changes, each certificate follows at its own next renewal.
    let mut trust = Bundle::default().with(&server.trust).with(&client.trust);
    for user in certificate_users(inputs.cluster) {
        if let Ok(credential) = of_user(inputs, user) {
            trust = trust.with(&credential.trust);
        }
    }
    server.trust = trust.clone();
    client.trust = trust;
    Ok(Credentials::from([
        (Holder::Peer, peer),
        (Holder::Server, server),
        (Holder::Client, client),
    ]))
}
