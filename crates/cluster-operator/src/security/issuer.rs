//! `TLS.certManager`: the Certificates to ask for, and the Secrets that they fill.

use std::{collections::BTreeMap, net::IpAddr};

use etcd_operator_api::{
    EtcdCluster,
    cluster::{CertManagerTls, IssuerReference},
    names::TLS_KEYS,
};
use etcd_operator_pki::{Bundle, Purpose, Request};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    Inputs, Use,
    credential::{Credential, Credentials},
    subjects,
};
use crate::model::{Note, Reason};

/// Names both a Certificate and its Secret.
pub fn secret(cluster: &str, role: Use) -> String {
    format!("{cluster}-etcd-issued-{}", role.name())
}

fn user_secret(cluster: &str, user: &str) -> String {
    format!("{cluster}-etcd-issued-user-{user}")
}

fn certificate_users(cluster: &EtcdCluster) -> impl Iterator<Item = &str> {
    let users = cluster.spec.auth.iter().flat_map(|auth| auth.users());
    users
        .filter(|user| user.uses_certificate())
        .map(|user| &*user.name)
}

pub fn is_issued(cluster: &str, secret: &str) -> bool {
    secret.starts_with(&format!("{cluster}-etcd-issued-"))
}

pub fn secrets(cluster: &EtcdCluster) -> Vec<String> {
    if cluster
        .spec
        .tls
        .as_ref()
        .is_none_or(|tls| tls.cert_manager.is_none())
    {
        return vec![];
    }
    let name = cluster.name_any();
    let users = certificate_users(cluster).map(|user| user_secret(&name, user));
    Use::ALL
        .into_iter()
        .map(|role| secret(&name, role))
        .chain(users)
        .collect()
}

pub fn certificates(
    inputs: &Inputs,
    spec: &CertManagerTls,
) -> Result<BTreeMap<String, Value>, Note> {
    let is_shared = |issuer: &&IssuerReference| {
        issuer.kind.as_deref().is_some_and(|kind| kind != "Issuer")
            || issuer
                .group
                .as_deref()
                .is_some_and(|group| group != "cert-manager.io")
    };
    if let Some(issuer) = [&spec.issuer_ref]
        .into_iter()
        .chain(&spec.peer_issuer_ref)
        .find(is_shared)
        .filter(|_| !inputs.install.allows_shared_issuers)
    {
        return Err(Reason::InvalidSpec.because(format!(
            "the issuer {} may serve other namespaces, whose clusters its certificates would open. Use an Issuer, or \
             install the operator with allowSharedIssuers",
            issuer.name
        )));
    }
    let labels = crate::render::secret::managed_labels(inputs.cluster);
    let certificate = |name: String, role, request: Request| {
        let (addresses, hosts): (Vec<_>, Vec<_>) = request
            .names
            .iter()
            .partition(|it| it.parse::<IpAddr>().is_ok());
        let usage = |purpose: &Purpose| {
            if *purpose == Purpose::Server {
                "server auth"
            } else {
                "client auth"
            }
        };
        let mut wanted = json!({
            "secretName": name,
            "secretTemplate": {"labels": labels},
            "issuerRef": spec.peer_issuer_ref.as_ref().filter(|_| role == Use::Peer).unwrap_or(&spec.issuer_ref),
            "duration": format!("{}s", subjects::duration(&spec.leaves).as_secs()),
            "privateKey": {"algorithm": "ECDSA", "size": 256, "rotationPolicy": "Always"},
            "subject": {"organizations": ["etcd-operator"]},
            "usages": request.purposes.iter().map(usage).chain(["digital signature"]).collect::<Vec<_>>(),
            "dnsNames": hosts,
            "ipAddresses": addresses,
        });
        if let Some(user) = request.common_name {
            wanted["commonName"] = json!(user);
        }
        (name, wanted)
    };
    let own = |role| {
        Ok(certificate(
            secret(inputs.name(), role),
            role,
            subjects::request(inputs, &spec.leaves, role),
        ))
    };
    let of_user = |user| {
        Ok(certificate(
            user_secret(inputs.name(), user),
            Use::Client,
            subjects::user_request(user),
        ))
    };
    Use::ALL
        .into_iter()
        .map(own)
        .chain(certificate_users(inputs.cluster).map(of_user))
        .collect()
}

fn issued(inputs: &Inputs, name: &str) -> Result<Credential, Note> {
    let advise = |note: Note| Note {
        message: format!("{}: see the Certificate {name}", note.message),
        ..note
    };
    inputs
        .given(name)
        .and_then(|entries| Credential::read(name, entries, TLS_KEYS))
        .map_err(advise)
}

pub fn of_user(inputs: &Inputs, user: &str) -> Result<Credential, Note> {
    issued(inputs, &user_secret(inputs.name(), user))
}

pub fn credentials(inputs: &Inputs) -> Result<Credentials, Note> {
    let all = Use::ALL
        .into_iter()
        .map(|role| Ok((role, issued(inputs, &secret(inputs.name(), role))?)));
    let mut all: Credentials = all.collect::<Result<_, Note>>()?;
    // When the issuer's CA changes, each certificate follows at its own next renewal.
    let users = certificate_users(inputs.cluster).filter_map(|user| of_user(inputs, user).ok());
    let clients = [&Use::Server, &Use::Client]
        .map(|role| all[role].clone())
        .into_iter()
        .chain(users);
    let trust = clients.fold(Bundle::default(), |trust, credential| {
        trust.with(&credential.trust)
    });
    all.iter_mut()
        .filter(|(role, _)| **role != Use::Peer)
        .for_each(|(_, credential)| credential.trust = trust.clone());
    Ok(all)
}
