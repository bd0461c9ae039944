//! A member's Pod: the stock etcd image, with no shell, and no sidecar of ours.

mod etcd;
mod flags;
mod parts;
mod placement;
mod readiness;
mod seed;
mod sweep;
mod tls;

use etcd_operator_api::{
    EtcdCluster, image,
    metadata::{KEYS_ANNOTATION, UserKeys, UserMetadata, is_reserved},
    names, security,
};
use etcd_operator_planner::{
    model::{Desired, Ledger, Member, Role, Settings},
    plan::role_of,
};
use k8s_openapi::{
    api::core::v1::{Pod, PodReadinessGate, PodSpec},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{Value, json};

pub use self::{
    parts::{DATA_VOLUME, ETCD_CONTAINER},
    seed::{LOAD_CONTAINER, MissingImage, SEED_VOLUME},
    sweep::SWEEPS_ANNOTATION,
};
use super::{
    config_map::ledger_json,
    metadata::{self, LEDGER_ANNOTATION, Labels},
};
use crate::{install::Install, secret_layout::Holder};

/// The digest of the settings that the Pod was made from.
pub const SETTINGS_ANNOTATION: &str = "etcd.database.coreos.com/settings";
/// The CAs and the token key that the Pod's etcd was started with, as fingerprints.
pub const SECURITY_ANNOTATION: &str = "etcd.database.coreos.com/security";
/// On a Pod whose bootstrap settings exist. Adding it makes kubelet look for them at once.
pub const RELEASED_ANNOTATION: &str = "etcd.database.coreos.com/released";
/// Keeps a founder or learner unready, and so out of Services that users have made from our labels.
pub const ADMITTED_GATE: &str = "etcd.database.coreos.com/admitted";
/// Without it, the cluster autoscaler keeps the node of any Pod whose controller it does not know.
const SAFE_TO_EVICT_ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// The labels, owner and copy of the ledger that a Pod carries. They change while it runs.
pub fn marks(cluster: &EtcdCluster, ledger: &Ledger, member: &Member) -> ObjectMeta {
    let mut labels = metadata::role_labels(cluster, role_of(ledger, member));
    labels.insert(names::MEMBER_LABEL.into(), member.name.clone());
    labels.insert(names::HISTORY_LABEL.into(), member.token.clone());

    let mut annotations = Labels::new();
    if member.is_ephemeral() {
        annotations.insert(LEDGER_ANNOTATION.into(), ledger_json(ledger));
    }
    if ledger.bootstrap(member).is_some() {
        annotations.insert(RELEASED_ANNOTATION.into(), "true".into());
    }
    let mut marks = ObjectMeta {
        labels: Some(labels),
        annotations: Some(annotations),
        ..metadata::owned_by(cluster, &member.name)
    };
    UserMetadata::of_pods(&cluster.spec).put_on(&mut marks);
    marks
}

/// The user's keys that a Pod has been given. One that lists none has the labels of its settings.
pub fn given_keys(pod: &ObjectMeta, ledger: Option<&Ledger>) -> UserKeys {
    if let Some(listed) = UserKeys::listed_on(pod) {
        return listed;
    }
    let digest = metadata::annotation(pod, SETTINGS_ANNOTATION);
    let settings = digest.and_then(|digest| ledger?.settings.get(digest));
    settings.map_or_else(UserKeys::default, |settings| keys_in(settings))
}

fn keys_in(settings: &Settings) -> UserKeys {
    let labels = settings.pod.labels.iter().flatten();
    let keys = labels.map(|(key, _)| key.clone());
    UserKeys {
        labels: keys.filter(|key| !is_reserved(key)).collect(),
        ..UserKeys::default()
    }
}

/// The patch of a Pod's status that opens its readiness gate.
pub fn admission_patch(pod: &Pod) -> Value {
    let admitted = json!({"type": ADMITTED_GATE, "status": "True"});
    json!({"metadata": {"uid": pod.metadata.uid}, "status": {"conditions": [admitted]}})
}

/// The Pod of a member, with the version and settings that the ledger records for it.
pub fn pod(
    cluster: &EtcdCluster,
    install: &Install,
    desired: &Desired,
    ledger: &Ledger,
    member: &Member,
) -> Result<Pod, MissingImage> {
    let settings = ledger.settings_of(member);
    let mut spec = spec(desired, ledger, member, &settings);
    // A voter that returns needs no gate, and so no operator to open one.
    if role_of(ledger, member) == Role::Standby {
        let gate = PodReadinessGate {
            condition_type: ADMITTED_GATE.into(),
        };
        spec.readiness_gates = Some(vec![gate]);
    }
    if let Some(founding) = ledger.founding_of(member)
        && founding.proven.is_none()
    {
        let founder = seed::Founder {
            install,
            desired,
            ledger,
            founding,
            member,
        };
        if let Some(seed) = founder.seed()? {
            spec.init_containers = Some(seed.containers);
            spec.volumes.get_or_insert_default().extend(seed.volumes);
        }
    }
    let mut metadata = full_metadata(marks(cluster, ledger, member), member, &settings);
    let users = UserMetadata::of_pods(&cluster.spec);
    if users.keys() == keys_in(&settings) {
        metadata
            .annotations
            .get_or_insert_default()
            .remove(KEYS_ANNOTATION);
    } else {
        users.list_on(&mut metadata);
    }
    let leftovers = ledger.leftovers_beside(&member.name);
    if !leftovers.is_empty() {
        if let Some(sweep) = sweep::container(install, member, &settings, &leftovers) {
            spec.init_containers
                .get_or_insert_default()
                .insert(0, sweep);
        }
        let listed = Vec::from_iter(leftovers).join(",");
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.insert(SWEEPS_ANNOTATION.into(), listed);
    }
    add_users_parts(&mut spec, &settings);
    image::use_mirror(&mut spec, install.image_mirror.as_deref());
    Ok(Pod {
        metadata,
        spec: Some(spec),
        status: None,
    })
}

/// The user's init containers go first, since they may have to prepare the volume. A sidecar is an
/// ordinary container, so that one which cannot start does not keep etcd from starting.
fn add_users_parts(spec: &mut PodSpec, settings: &Settings) {
    let policy = settings.pod.clone();
    if let Some(mut first) = policy.init_containers {
        first.extend(spec.init_containers.take().unwrap_or_default());
        spec.init_containers = Some(first);
    }
    spec.containers.extend(policy.sidecars.unwrap_or_default());
    let volumes = spec.volumes.get_or_insert_default();
    volumes.extend(policy.volumes.unwrap_or_default());
}

/// Adds what a Pod keeps for life: `spec.pod.annotations`, and what it was made from.
fn full_metadata(marks: ObjectMeta, member: &Member, settings: &Settings) -> ObjectMeta {
    let mut annotations = settings.pod.annotations.clone().unwrap_or_default();
    annotations.retain(|key, _| !key.starts_with(names::PREFIX));
    let outlives_its_pod = !member.is_ephemeral();
    annotations
        .entry(SAFE_TO_EVICT_ANNOTATION.into())
        .or_insert(outlives_its_pod.to_string());
    annotations.extend(marks.annotations.unwrap_or_default());
    annotations.insert(names::VERSION_ANNOTATION.into(), member.version.to_string());
    annotations.insert(SETTINGS_ANNOTATION.into(), member.settings.clone());
    if !settings.security.is_off() {
        let security = serde_json::to_string(&settings.security).expect("fingerprints serialise");
        annotations.insert(SECURITY_ANNOTATION.into(), security);
    }
    ObjectMeta {
        annotations: Some(annotations),
        ..marks
    }
}

fn spec(desired: &Desired, ledger: &Ledger, member: &Member, settings: &Settings) -> PodSpec {
    let data_volume = if member.is_ephemeral() {
        parts::empty_dir(DATA_VOLUME)
    } else {
        parts::pvc_volume(DATA_VOLUME, ledger.pvc_name(&member.name))
    };
    // An old member's probe is a client.
    let holders: &[Holder] = if member.version.is_legacy() {
        &Holder::ALL
    } else {
        &[Holder::Peer, Holder::Server]
    };
    let secrets = tls::mounted_secrets(desired, "etcd", holders, &settings.security);
    let mut volumes = vec![data_volume];
    volumes.extend(secrets.volumes);

    let policy = settings.pod.clone();
    PodSpec {
        containers: vec![etcd::container(
            desired,
            ledger,
            member,
            settings,
            secrets.mounts,
        )],
        volumes: Some(volumes),
        hostname: Some(member.name.clone()),
        subdomain: Some(desired.name.clone()),
        automount_service_account_token: Some(false),
        // A Service named etcd would otherwise give variables that etcd takes for its own.
        enable_service_links: Some(false),
        affinity: Some(placement::affinity(desired, ledger, member, &settings.pod)),
        tolerations: Some(placement::tolerations(&settings.pod)),
        security_context: Some(security::pod_context(policy.security_context.as_ref())),
        node_selector: policy.node_selector,
        topology_spread_constraints: policy.topology_spread_constraints,
        priority_class_name: policy.priority_class_name,
        image_pull_secrets: policy.image_pull_secrets,
        service_account_name: policy.service_account_name,
        ..PodSpec::default()
    }
}
