//! `spec.TLS`: where the certificates come from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A DNS name, which may start with `*.`, or an IP address.
const HOST_OR_ADDRESS: &str = r"^((\*\.)?([-A-Za-z0-9]+\.)*[-A-Za-z0-9]+|[0-9A-Fa-f:.]+)$";

/// Mutual TLS. At most one of its three sources is set.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TlsPolicy {
    /// The operator keeps two CAs for this cluster, and issues and renews every certificate. `{}`
    /// is enough.
    pub auto: Option<AutoTls>,
    /// cert-manager issues and renews every certificate.
    pub cert_manager: Option<CertManagerTls>,
    /// Certificates that you provide.
    #[serde(rename = "static")]
    pub static_: Option<StaticTls>,
    /// Serves plaintext clients as well, on the same port, while they move to TLS.
    pub accept_plaintext: Option<bool>,
    /// How long a replaced CA stays trusted. Default: the certificates' `duration`, or `0s` with
    /// `static`.
    pub ca_overlap: Option<String>,
}

/// Certificates that the operator issues from CAs of its own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AutoTls {
    /// How long a CA lasts, at least `4m`. It is replaced with a third left. Default: `87600h`, ten
    /// years.
    pub ca_duration: Option<String>,
    /// Settings of the certificates that the CAs sign.
    #[serde(flatten)]
    pub leaves: Leaves,
}

/// Certificates that the operator orders from cert-manager.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CertManagerTls {
    /// Signs the members' and clients' certificates. It must fill in `ca.crt`.
    pub issuer_ref: IssuerReference,
    /// Signs the certificate that peers use. Default: `issuerRef`.
    pub peer_issuer_ref: Option<IssuerReference>,
    /// Settings of the certificates that are ordered.
    #[serde(flatten)]
    pub leaves: Leaves,
}

/// Settings of the members' and clients' certificates, whoever issues them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Leaves {
    /// How long a certificate lasts, at least `4m`, or `1h` with cert-manager. Default: `2160h`, 90
    /// days.
    pub duration: Option<String>,
    /// More DNS names and IP addresses at which clients reach the cluster.
    #[serde(rename = "extraSANs")]
    #[schemars(inner(pattern(HOST_OR_ADDRESS)))]
    pub extra_sans: Option<Vec<String>>,
}

/// A cert-manager issuer, as a Certificate's `issuerRef` names it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct IssuerReference {
    /// The issuer's name.
    pub name: String,
    /// `Issuer` (the default). Any other kind needs the chart's `allowSharedIssuers`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Default: `cert-manager.io`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

/// Secrets with certificates that the user provides and renews.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StaticTls {
    /// The members' certificates. Each Secret may have `tls.crt`, `tls.key` and `ca.crt` instead of
    /// its own keys.
    pub member: Option<MemberSecrets>,
    /// A Secret with `etcd-client.crt`, `etcd-client.key`, and `etcd-client-ca.crt`, which verifies
    /// the members.
    pub operator_secret: Option<String>,
}

/// The Secrets with the certificates that members show to each other, and to clients.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberSecrets {
    /// A Secret with `peer.crt`, `peer.key` and `peer-ca.crt`.
    pub peer_secret: Option<String>,
    /// A Secret with `server.crt`, `server.key`, and `server-ca.crt`, which verifies the clients.
    pub server_secret: Option<String>,
}

impl StaticTls {
    /// The peer, server and operator Secrets. An empty name is none.
    pub fn secrets(&self) -> [Option<&str>; 3] {
        let member = self.member.as_ref();
        let peer = member.and_then(|member| member.peer_secret.as_deref());
        let server = member.and_then(|member| member.server_secret.as_deref());
        let operator = self.operator_secret.as_deref();
        [peer, server, operator].map(|name| name.filter(|name| !name.is_empty()))
    }
}
