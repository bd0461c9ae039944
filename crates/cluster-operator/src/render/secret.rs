//! The operator's Secrets and cert-manager Certificates, and how a Pod mounts the Secrets.

use etcd_operator_api::{EtcdCluster, names};
use etcd_operator_etcd::token_flag;
use k8s_openapi::{
    ByteString,
    api::core::v1::{KeyToPath, Secret, SecretVolumeSource, Volume, VolumeMount},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};

use super::{Labels, digest_annotation, labels, metadata, owner, pod::mount, with};
use crate::{
    model::{Desired, Member, Security},
    security::{Entries, TOKEN_KEY, Use, keyring_secret, token_secret},
};

/// Users label their own Secrets with the cluster's name, and those must never be cached or changed.
pub const SELECTOR: &str = "etcd.database.coreos.com/managed=true";
const MANAGED_LABEL: &str = "etcd.database.coreos.com/managed";
pub const TLS_PATH: &str = "/etc/etcdtls";
pub const TOKEN_PATH: &str = "/etc/etcdtoken";

pub fn managed_labels(cluster: &EtcdCluster) -> Labels {
    with(labels(cluster), MANAGED_LABEL, "true")
}

fn managed(cluster: &EtcdCluster, name: &str) -> ObjectMeta {
    ObjectMeta {
        labels: Some(managed_labels(cluster)),
        ..metadata(cluster, name)
    }
}

/// Keeps the rest of the Secret that it replaces, whose version makes the write conditional.
pub fn secret(
    cluster: &EtcdCluster,
    name: &str,
    entries: Entries,
    found: Option<&Secret>,
    retain: bool,
) -> Secret {
    let mut secret = found.cloned().unwrap_or_else(|| Secret {
        metadata: managed(cluster, name),
        ..Default::default()
    });
    // Retained claims are of little use if every client's CA and password change.
    secret.metadata.owner_references = (!retain).then(|| vec![owner(cluster)]);
    secret.data = Some(
        entries
            .into_iter()
            .map(|(key, value)| (key, ByteString(value)))
            .collect(),
    );
    secret
}

pub fn certificate_kind() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(
        "cert-manager.io",
        "v1",
        "Certificate",
    ))
}

pub fn certificate(cluster: &EtcdCluster, name: &str, spec: &Value) -> DynamicObject {
    let metadata = ObjectMeta {
        annotations: Some([digest_annotation(spec)].into()),
        ..managed(cluster, name)
    };
    DynamicObject {
        metadata,
        ..DynamicObject::new(name, &certificate_kind()).data(json!({"spec": spec}))
    }
}

/// The volumes, with their mounts, that hold these certificates and the token key if there is one.
pub fn volumes(
    want: &Desired,
    prefix: &str,
    uses: &[Use],
    security: &Security,
) -> Vec<(Volume, VolumeMount)> {
    let is_on = |role: &&Use| {
        if **role == Use::Peer {
            security.has_peer_tls()
        } else {
            security.has_client_tls()
        }
    };
    let certificates = uses
        .iter()
        .filter(is_on)
        .flat_map(|role| role.keys())
        .collect();
    let token = security.token_key.iter().map(|_| TOKEN_KEY).collect();
    let volume = |(name, secret, keys, path): (&str, String, Vec<&str>, &str)| {
        let items: Vec<_> = keys
            .into_iter()
            .map(|key| KeyToPath {
                key: key.into(),
                path: key.into(),
                mode: None,
            })
            .collect();
        // The default mode, since a platform may assign any user and no group.
        let secret = SecretVolumeSource {
            secret_name: Some(secret),
            items: Some(items),
            ..Default::default()
        };
        let name = format!("{prefix}-{name}");
        let mount = VolumeMount {
            read_only: Some(true),
            ..mount(&name, path)
        };
        (
            Volume {
                name,
                secret: Some(secret),
                ..Default::default()
            },
            mount,
        )
    };
    let all = [
        ("tls", keyring_secret(&want.name), certificates, TLS_PATH),
        ("token", token_secret(&want.name), token, TOKEN_PATH),
    ];
    all.into_iter()
        .filter(|(_, _, keys, _): &(_, _, Vec<_>, _)| !keys.is_empty())
        .map(volume)
        .collect()
}

/// etcd's flags for TLS and tokens.
pub fn flags(want: &Desired, member: &Member, security: &Security) -> Vec<(String, String)> {
    let files = |prefix: &str, role: Use| {
        let paths = ["cert-file", "key-file", "trusted-ca-file"]
            .into_iter()
            .zip(role.keys());
        let paths = paths
            .map(|(flag, key)| (flag, format!("{TLS_PATH}/{key}")))
            .chain([("client-cert-auth", "true".into())]);
        paths
            .map(|(flag, value)| (format!("{prefix}{flag}"), value))
            .collect::<Vec<_>>()
    };
    let mut flags = Vec::new();
    if security.has_peer_tls() {
        flags.extend(files("peer-", Use::Peer));
    }
    if security.has_peer_tls() && !member.version.is_legacy() {
        // etcd would look up each peer's source address in DNS, which is stale after a restart and wrong behind a
        // Service. Asking for a member's name instead also keeps out clients whose CA is the peers'.
        let name = member
            .tls_peer_host()
            .map_or_else(|| want.headless_host(&member.name), str::to_owned);
        flags.extend([
            (member.version.skip_peer_address_flag(), "true".into()),
            ("peer-cert-allowed-hostname".into(), name),
        ]);
    }
    if security.has_client_tls() {
        flags.extend(files("", Use::Server));
    }
    flags.extend(security.token_key.as_ref().map(|_| {
        (
            "auth-token".into(),
            token_flag(&format!("{TOKEN_PATH}/{TOKEN_KEY}")),
        )
    }));
    flags
}

/// The name that reaches one member, and that every server certificate has.
pub fn member_url(want: &Desired, member: &Member, security: &Security) -> String {
    // The headless Service names voters only.
    match security.has_client_tls() && !member.standing {
        true => format!(
            "https://{}:{}",
            want.headless_host(&member.name),
            names::CLIENT_PORT
        ),
        false => want.service_url(&member.name, security.has_client_tls()),
    }
}
