//! The Pod that has a backup's claim, its Secret, and what its status means. Pure.

use std::{collections::BTreeMap, net::IpAddr};

use etcd_operator_api::{
    EtcdBackup,
    cluster::EtcdClusterSpec,
    digest, exit,
    metadata::{UserMetadata, is_about_members, is_for_platform},
    names::{self, BACKUP_OPERATOR, TLS_KEYS, VOLUME_LABEL, VOLUME_PORT},
    scheduling::{Shortage, beside_users_of},
    security,
};
use etcd_operator_pki::Identity;
use etcd_operator_store::backend::VOLUME_PATH;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Resource, ResourceExt};
use serde_json::json;

/// Where the Pod mounts its Secret.
pub const TLS_PATH: &str = "/tls";
/// On the Pod: its EtcdBackup's UID.
const BACKUP_LABEL: &str = "etcd.database.coreos.com/backup-uid";
/// On the Pod: a digest of all that it was made from.
const DIGEST_ANNOTATION: &str = "etcd.database.coreos.com/digest";

/// What the Pod is made from.
pub struct Recipe<'a> {
    pub backup: &'a EtcdBackup,
    pub claim: &'a str,
    pub image: &'a str,
    /// It runs where and as the members do, like the Pod that will restore the files.
    pub cluster: EtcdClusterSpec,
    pub secret: &'a Secret,
}

/// Selects the Pods of this very EtcdBackup.
pub fn selector(backup: &EtcdBackup) -> String {
    format!("{BACKUP_LABEL}={}", backup.uid().unwrap_or_default())
}

pub fn pod(recipe: &Recipe) -> Pod {
    let members = recipe.cluster.pod.clone().unwrap_or_default();
    let container = json!({
        "name": "volume",
        "image": recipe.image,
        "command": [format!("/usr/local/bin/{BACKUP_OPERATOR}"), "serve-volume"],
        "readinessProbe": {"tcpSocket": {"port": VOLUME_PORT}, "periodSeconds": 2},
        "resources": members.resources.as_ref().map(|resources| json!({
            "requests": {"cpu": "10m", "memory": "32Mi"},
            "limits": resources.limits,
        })),
        "securityContext": security::container_context_with(members.container_security_context.as_ref()),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [
            {"name": "volume", "mountPath": VOLUME_PATH},
            {"name": "tls", "mountPath": TLS_PATH},
        ],
    });
    let spec = json!({
        "containers": [container],
        "volumes": [
            {"name": "volume", "persistentVolumeClaim": {"claimName": recipe.claim}},
            {"name": "tls", "secret": {"secretName": recipe.secret.name_any()}},
        ],
        "affinity": {"podAffinity": beside_users_of(recipe.claim)},
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "imagePullSecrets": members.image_pull_secrets,
        "nodeSelector": members.node_selector,
        "priorityClassName": members.priority_class_name,
        "securityContext": security::pod_context(members.security_context.as_ref()),
        "serviceAccountName": members.service_account_name,
        "terminationGracePeriodSeconds": 1,
        "tolerations": members.tolerations,
    });
    let UserMetadata {
        mut labels,
        mut annotations,
        ..
    } = UserMetadata::of(&recipe.cluster);
    let members_labels = members.labels.into_iter().flatten();
    labels.extend(members_labels.filter(|(key, _)| is_for_platform(key)));
    let members_annotations = members.annotations.into_iter().flatten();
    annotations.extend(members_annotations.filter(|(key, _)| !is_about_members(key)));
    let made_from = digest(&(&spec, &labels, &annotations, recipe.secret.uid()));
    labels.insert(BACKUP_LABEL.into(), recipe.backup.uid().unwrap_or_default());
    labels.insert(VOLUME_LABEL.into(), digest(&recipe.claim));
    annotations.insert(DIGEST_ANNOTATION.into(), made_from);
    let metadata = json!({
        "generateName": recipe.secret.name_any() + "-",
        "labels": labels,
        "annotations": annotations,
        "ownerReferences": [recipe.backup.controller_owner_ref(&())],
    });
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).expect("it is a Pod")
}

/// The operator and the Pod both present this one certificate, whose CA's key is thrown away.
pub fn secret(backup: &EtcdBackup, identity: &Identity, authority: &Identity) -> Secret {
    let values = [
        identity.chain().pem(),
        identity.key_pem().to_owned(),
        authority.chain().pem(),
    ];
    let entries: BTreeMap<_, _> = TLS_KEYS
        .map(str::to_owned)
        .into_iter()
        .zip(values)
        .collect();
    let mut secret = Secret {
        string_data: Some(entries),
        immutable: Some(true),
        ..Secret::default()
    };
    secret.metadata.name = Some(names::volume_secret(&backup.name_any()));
    secret.metadata.owner_references = Some(backup.controller_owner_ref(&()).into_iter().collect());
    secret
}

/// Whether a Pod that exists can do the work of the wanted one.
pub fn will_do(found: &Pod, wanted: &Pod) -> bool {
    let phase = found
        .status
        .as_ref()
        .and_then(|status| status.phase.as_deref());
    let digest_of = |pod: &Pod| pod.annotations().get(DIGEST_ANNOTATION).cloned();
    digest_of(found) == digest_of(wanted) && !matches!(phase, Some("Failed" | "Succeeded"))
}

/// Its address once it serves, or else the rest of a sentence that says why it does not.
pub fn address_of(pod: &Pod) -> Result<IpAddr, String> {
    let status = pod.status.clone().unwrap_or_default();
    let container = status.container_statuses.iter().flatten().next();
    if container.is_some_and(|container| container.ready)
        && let Some(ip) = status.pod_ip.as_ref().and_then(|ip| ip.parse().ok())
    {
        return Ok(ip);
    }
    let mut conditions = status.conditions.iter().flatten();
    if let Some(unscheduled) =
        conditions.find(|condition| condition.reason.as_deref() == Some("Unschedulable"))
    {
        let why = Shortage::explain(unscheduled.message.as_deref().unwrap_or_default());
        return Err(format!("cannot be scheduled: {why}"));
    }
    let last_exit =
        container.and_then(|container| container.last_state.as_ref()?.terminated.as_ref());
    Err(match last_exit {
        Some(ended) => format!("keeps exiting: {}", exit::summary(ended)),
        None => "has not started. Its Events say why".to_owned(),
    })
}

/// Whether the scheduler says that the claim does not exist, which no wait will change.
pub fn lacks_claim(pod: &Pod) -> bool {
    let conditions = pod
        .status
        .iter()
        .flat_map(|status| &status.conditions)
        .flatten();
    let mut messages = conditions.filter_map(|condition| condition.message.as_ref());
    messages
        .any(|message| message.contains("persistentvolumeclaim") && message.contains("not found"))
}
