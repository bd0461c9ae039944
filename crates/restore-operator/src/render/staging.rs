//! The staging Pod and its Secret. The Pod downloads the backup, starts a scratch etcd on it, and
//! serves the result to the founders.

use std::collections::BTreeMap;

use age::secrecy::ExposeSecret;
use etcd_operator_api::{
    EtcdRestore, image,
    metadata::is_about_members,
    names::{PREFIX, RESTORE_LABEL, STAGING_FOR_LABEL, STAGING_KEY},
    scheduling::beside_users_of,
    security,
};
use k8s_openapi::{
    api::core::v1::{Affinity, Container, Pod, PodReadinessGate, PodSpec, Secret, Volume},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use kube::{Resource, ResourceExt};

use super::{
    containers::Containers,
    install::{CA_BUNDLE_KEY, Install},
    shape::Shape,
};
use crate::decide::model::Order;

/// Selects every staging Pod and Secret.
pub const SELECTOR: &str = "app.kubernetes.io/managed-by=etcd-restore-operator";
/// On a staging Pod: the run that it is for. An edit of the restore begins another.
const RUN_ANNOTATION: &str = "etcd.database.coreos.com/run";
/// Leaves room for `-staging-` and eight digits in a name of 63 characters.
const LONGEST_NAME_STEM: usize = 46;

/// A staging Pod's name, without its random suffix.
pub fn name_prefix(restore_name: &str) -> String {
    let length = restore_name.len().min(LONGEST_NAME_STEM);
    let stem = restore_name[..length].trim_end_matches(['.', '-']);
    format!("{stem}-staging")
}

/// The run of its restore that the Pod was made for.
pub fn run_of(pod: &Pod) -> Option<&String> {
    pod.annotations().get(RUN_ANNOTATION)
}

/// What a Pod has from the restore that it works for.
pub struct Owner {
    pub reference: Option<OwnerReference>,
    pub labels: BTreeMap<String, String>,
    pub run: String,
}

/// What runs in a Pod.
pub struct Contents {
    pub init_containers: Option<Vec<Container>>,
    pub containers: Vec<Container>,
    pub volumes: Vec<Volume>,
}

/// The Pod runs where and as the members do, and the restore owns it.
pub fn pod(
    restore: &EtcdRestore,
    order: &Order,
    name: &str,
    install: &Install,
    shape: Shape,
) -> Pod {
    let settings = restore.spec.pod.clone().unwrap_or_default();
    let containers = Containers::new(name, order, install, &settings, shape);
    let contents = Contents {
        init_containers: Some(vec![containers.download(), containers.load()]),
        containers: vec![containers.serve(), containers.scratch_etcd()],
        volumes: containers.volumes(),
    };
    let owner = Owner {
        reference: restore.controller_owner_ref(&()),
        labels: labels(restore),
        run: restore.run(),
    };
    placed(&containers, owner, contents, shape)
}

/// A Pod with the members' placement and identity, where the restore's settings name no other.
pub fn placed(containers: &Containers, owner: Owner, contents: Contents, shape: Shape) -> Pod {
    let settings = containers.settings.clone();
    let members = containers.order.members.clone();

    let mut pod_labels = members.labels.unwrap_or_default();
    pod_labels.retain(|key, _| shape.inherits_label(key));
    pod_labels.extend(settings.labels.clone().unwrap_or_default());
    pod_labels.extend(owner.labels);

    let mut annotations = members.annotations.unwrap_or_default();
    annotations.retain(|key, _| !is_about_members(key));
    annotations.extend(settings.annotations.clone().unwrap_or_default());
    annotations.insert(RUN_ANNOTATION.to_owned(), owner.run);

    let metadata = ObjectMeta {
        name: Some(containers.pod_name.to_owned()),
        labels: Some(pod_labels),
        annotations: Some(annotations),
        owner_references: Some(owner.reference.into_iter().collect()),
        ..Default::default()
    };
    let security_context = settings.security_context.as_ref();
    let security_context = security_context.or(members.security_context.as_ref());
    let mut affinity = match settings.node_selector {
        Some(_) => None,
        None => members.affinity.and_then(only_node_affinity),
    };
    if let Some(claim) = containers.order.wanted.location.claim() {
        affinity.get_or_insert_default().pod_affinity = Some(beside_users_of(claim));
    }
    let mut spec = PodSpec {
        init_containers: contents.init_containers,
        containers: contents.containers,
        volumes: Some(contents.volumes),
        restart_policy: Some("Never".into()),
        termination_grace_period_seconds: Some(1),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        security_context: Some(security::pod_context(security_context)),
        service_account_name: settings
            .service_account_name
            .or(members.service_account_name),
        node_selector: settings.node_selector.or(members.node_selector),
        affinity,
        tolerations: settings.tolerations.or(members.tolerations),
        readiness_gates: shape.has_all_labels.then(never_ready),
        priority_class_name: members.priority_class_name,
        image_pull_secrets: members.image_pull_secrets,
        ..Default::default()
    };
    for container in spec
        .init_containers
        .iter_mut()
        .flatten()
        .chain(&mut spec.containers)
    {
        let given = members.container_security_context.as_ref();
        container.security_context = Some(security::container_context_with(given));
    }
    image::use_mirror(&mut spec, containers.install.image_mirror.as_deref());
    Pod {
        metadata,
        spec: Some(spec),
        status: None,
    }
}

fn only_node_affinity(affinity: Affinity) -> Option<Affinity> {
    Some(Affinity {
        node_affinity: Some(affinity.node_affinity?),
        ..Default::default()
    })
}

/// Keeps a Pod that has the members' labels out of the Services that select by them.
fn never_ready() -> Vec<PodReadinessGate> {
    let condition_type = format!("{PREFIX}serves-clients");
    vec![PodReadinessGate { condition_type }]
}

/// Holds the one-time key, and the install's CAs. The Pod owns it, so the operator needs no right
/// to read or delete Secrets.
pub fn secret(
    mut labels: BTreeMap<String, String>,
    pod: &Pod,
    one_time_key: &age::pq::Identity,
    ca_bundle: Option<String>,
) -> Secret {
    labels.extend(pod.labels().clone());
    let mut annotations = pod.annotations().clone();
    annotations.remove(RUN_ANNOTATION);
    let metadata = ObjectMeta {
        name: pod.metadata.name.clone(),
        labels: Some(labels),
        annotations: (!annotations.is_empty()).then_some(annotations),
        owner_references: Some(pod.owner_ref(&()).into_iter().collect()),
        ..Default::default()
    };
    let key_text = one_time_key.to_string().expose_secret().to_owned();
    let mut entries = BTreeMap::from([(STAGING_KEY.to_owned(), key_text)]);
    if let Some(pem) = ca_bundle {
        entries.insert(CA_BUNDLE_KEY.to_owned(), pem);
    }
    Secret {
        metadata,
        string_data: Some(entries),
        immutable: Some(true),
        ..Default::default()
    }
}

/// Those of a restore's Pod and that Pod's Secret.
pub fn labels(restore: &EtcdRestore) -> BTreeMap<String, String> {
    let mut labels = labels_for(&restore.spec.etcd_cluster.name);
    labels.insert(RESTORE_LABEL.to_owned(), restore.name_any());
    labels
}

/// Not the cluster's labels, which would put the Pod into its Services and anti-affinity.
pub fn labels_for(cluster_name: &str) -> BTreeMap<String, String> {
    let (managed_by, operator) = SELECTOR.split_once('=').expect("it selects one label");
    BTreeMap::from([
        (managed_by.to_owned(), operator.to_owned()),
        (STAGING_FOR_LABEL.to_owned(), cluster_name.to_owned()),
    ])
}

#[cfg(test)]
mod tests {
    use super::name_prefix;

    #[test]
    fn a_long_name_is_cut_to_fit_and_never_at_a_separator() {
        assert_eq!(name_prefix("main"), "main-staging");
        assert_eq!(name_prefix(&"a".repeat(253)).len() + "-0000abcd".len(), 63);
        let stem = "a".repeat(45);
        assert_eq!(name_prefix(&format!("{stem}.b")), format!("{stem}-staging"));
    }
}
