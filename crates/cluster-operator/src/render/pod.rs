//! A member's Pod: the stock etcd image, with no shell and no sidecar.

use etcd_operator_api::{
    EtcdCluster,
    cluster::{PodPolicy, variable_of},
    names::{self, CLIENT_PORT, CLUSTER_LABEL, MEMBER_LABEL, METRICS_PORT, PEER_PORT, ROLE_LABEL},
    security,
};
use k8s_openapi::{
    api::core::v1::{
        Affinity, ConfigMapKeySelector, Container, ContainerPort, EnvVar, EnvVarSource, Lifecycle,
        LifecycleHandler, PersistentVolumeClaimVolumeSource, Pod, PodAffinityTerm, PodAntiAffinity,
        PodReadinessGate, PodSpec, SleepAction, Toleration, Volume, VolumeMount,
        WeightedPodAffinityTerm,
    },
    api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm},
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta},
};

use super::{
    ADMITTED_GATE, Install, LEDGER_ANNOTATION, RELEASED_ANNOTATION, SECURITY_ANNOTATION,
    SETTINGS_ANNOTATION, bootstrap_keys,
    flags::{METRICS_FLAG, VOLUME_PATH, flags},
    labels, ledger_json, metadata, readiness, role_label, secret, seed, with,
};
use crate::{
    model::{Desired, Ledger, Member, Role, Settings},
    plan::role_of,
    security::Use,
};

pub const CONTAINER: &str = "etcd";
pub const DATA_VOLUME: &str = "etcd-data";
/// Lets founders spread among themselves, whatever the old members occupy.
const HISTORY_LABEL: &str = "etcd.database.coreos.com/history";

/// The labels, owner and copy of the ledger that a Pod carries.
pub fn marks(cluster: &EtcdCluster, ledger: &Ledger, member: &Member) -> ObjectMeta {
    let labels = with(
        with(labels(cluster), MEMBER_LABEL, &member.name),
        HISTORY_LABEL,
        &member.token,
    );
    let copy = member
        .is_ephemeral()
        .then(|| (LEDGER_ANNOTATION.to_owned(), ledger_json(ledger)));
    let released = ledger
        .bootstrap(member)
        .map(|_| (RELEASED_ANNOTATION.to_owned(), "true".to_owned()));
    ObjectMeta {
        labels: Some(with(
            labels,
            ROLE_LABEL,
            role_label(role_of(ledger, member)),
        )),
        annotations: Some(copy.into_iter().chain(released).collect()),
        ..metadata(cluster, &member.name)
    }
}

pub fn pod(
    cluster: &EtcdCluster,
    install: &Install,
    want: &Desired,
    ledger: &Ledger,
    member: &Member,
) -> anyhow::Result<Pod> {
    let settings = ledger.settings_of(member);
    let policy = settings.pod.clone();
    let mut metadata = marks(cluster, ledger, member);
    let version = [(
        names::VERSION_ANNOTATION.to_owned(),
        member.version.to_string(),
    )];
    let ours = metadata.annotations.into_iter().flatten().chain(version);
    let ours = ours.chain([(SETTINGS_ANNOTATION.to_owned(), member.settings.clone())]);
    let ours = ours.chain((!settings.security.is_off()).then_some((
        SECURITY_ANNOTATION.to_owned(),
        serde_json::to_string(&settings.security)?,
    )));
    let users = policy
        .annotations
        .into_iter()
        .flatten()
        .filter(|(key, _)| !key.starts_with(names::PREFIX));
    metadata.annotations = Some(users.chain(ours).collect());
    metadata.labels = Some(
        policy
            .labels
            .into_iter()
            .chain(metadata.labels)
            .flatten()
            .collect(),
    );

    // A voter that returns needs no gate, and so no operator to open one.
    let gated = role_of(ledger, member) == Role::Standby;
    let mut spec = PodSpec {
        containers: vec![etcd(want, member, &settings)],
        volumes: Some(vec![volume(
            DATA_VOLUME,
            (!member.is_ephemeral()).then_some(&member.name),
        )]),
        hostname: Some(member.name.clone()),
        subdomain: Some(want.name.clone()),
        readiness_gates: gated.then(|| {
            vec![PodReadinessGate {
                condition_type: ADMITTED_GATE.into(),
            }]
        }),
        automount_service_account_token: Some(false),
        // A Service named etcd would otherwise give variables that etcd takes for its own.
        enable_service_links: Some(false),
        affinity: Some(affinity(want, member, &settings.pod)),
        security_context: Some(security::pod_context(policy.security_context.as_ref())),
        node_selector: policy.node_selector,
        tolerations: Some(tolerations(policy.tolerations.unwrap_or_default())),
        topology_spread_constraints: policy.topology_spread_constraints,
        priority_class_name: policy.priority_class_name,
        image_pull_secrets: policy.image_pull_secrets,
        service_account_name: policy.service_account_name,
        ..Default::default()
    };
    // An old member's probe is a client.
    let uses = if member.version.is_legacy() {
        &Use::ALL[..]
    } else {
        &[Use::Peer, Use::Server]
    };
    for (volume, mount) in secret::volumes(want, "etcd", uses, &settings.security) {
        spec.volumes.get_or_insert_default().push(volume);
        spec.containers[0]
            .volume_mounts
            .get_or_insert_default()
            .push(mount);
    }
    if let Some(founding) = ledger
        .founding_of(member)
        .filter(|founding| founding.proven.is_none())
    {
        seed::add(&mut spec, install, want, ledger, founding, member)?;
    }
    Ok(Pod {
        metadata,
        spec: Some(spec),
        status: None,
    })
}

/// Kubernetes would delete the Pod five minutes into a power cut, and then only the operator could bring it back.
fn tolerations(mut given: Vec<Toleration>) -> Vec<Toleration> {
    for taint in [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
    ] {
        if given
            .iter()
            .all(|toleration| toleration.key.as_deref() != Some(taint))
        {
            let (key, operator, effect) = (
                Some(taint.into()),
                Some("Exists".into()),
                Some("NoExecute".into()),
            );
            given.push(Toleration {
                key,
                operator,
                effect,
                ..Default::default()
            });
        }
    }
    given
}

pub(super) fn volume(name: &str, claim: Option<&String>) -> Volume {
    Volume {
        name: name.to_owned(),
        empty_dir: claim.is_none().then(Default::default),
        persistent_volume_claim: claim.map(|claim| PersistentVolumeClaimVolumeSource {
            claim_name: claim.clone(),
            read_only: None,
        }),
        ..Default::default()
    }
}

pub(super) fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: volume.to_owned(),
        mount_path: path.to_owned(),
        ..Default::default()
    }
}

pub(super) fn from_ledger(want: &Desired, variable: &str, key: String) -> EnvVar {
    let selector = ConfigMapKeySelector {
        name: names::ledger(&want.name),
        key,
        optional: None,
    };
    let source = EnvVarSource {
        config_map_key_ref: Some(selector),
        ..Default::default()
    };
    EnvVar {
        name: variable.to_owned(),
        value: None,
        value_from: Some(source),
    }
}

/// What every container of the Pod has in common. It runs the etcd image unless told otherwise.
pub(super) fn container(
    name: &str,
    member: &Member,
    settings: &Settings,
    command: Vec<String>,
) -> Container {
    Container {
        name: name.to_owned(),
        image: Some(member.version.image(&settings.repository)),
        command: Some(command),
        resources: settings.pod.resources.clone(),
        security_context: Some(security::container_context()),
        // The last lines tell a blank or damaged directory from a bad setting.
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    }
}

fn etcd(want: &Desired, member: &Member, settings: &Settings) -> Container {
    let [peers, state, _] = bootstrap_keys(member);
    let bootstrap = [
        from_ledger(want, "ETCD_INITIAL_CLUSTER", peers),
        from_ledger(want, "ETCD_INITIAL_CLUSTER_STATE", state),
    ];
    let users = settings
        .pod
        .etcd_env
        .iter()
        .flatten()
        .filter(|variable| variable.name != variable_of(METRICS_FLAG));
    let metrics = member
        .version
        .has_metrics_port()
        .then_some(("metrics", METRICS_PORT));
    let ports = [("client", CLIENT_PORT), ("server", PEER_PORT)]
        .into_iter()
        .chain(metrics)
        .map(|(name, port)| ContainerPort {
            name: Some(name.into()),
            container_port: port.into(),
            ..Default::default()
        });
    // Time for the Services to drop the Pod before it refuses connections.
    let linger = LifecycleHandler {
        sleep: Some(SleepAction { seconds: 1 }),
        ..Default::default()
    };
    Container {
        args: Some(flags(want, member, settings)),
        env: Some(
            users
                .cloned()
                .chain(bootstrap)
                .chain(member.version.tool_environment())
                .collect(),
        ),
        ports: Some(ports.collect()),
        readiness_probe: Some(readiness::probe(member.version, &settings.security)),
        lifecycle: Some(Lifecycle {
            pre_stop: Some(linger),
            ..Default::default()
        }),
        volume_mounts: Some(vec![mount(DATA_VOLUME, VOLUME_PATH)]),
        ..container(
            CONTAINER,
            member,
            settings,
            vec!["/usr/local/bin/etcd".into()],
        )
    }
}

fn affinity(want: &Desired, member: &Member, policy: &PodPolicy) -> Affinity {
    let apart = |label: &str, value: &str, topology: &str, but: Option<&String>| PodAffinityTerm {
        label_selector: Some(LabelSelector {
            match_labels: Some([(label.into(), value.into())].into()),
            match_expressions: but.map(|name| {
                let (key, operator) = (MEMBER_LABEL.into(), "NotIn".into());
                vec![LabelSelectorRequirement {
                    key,
                    operator,
                    values: Some(vec![name.clone()]),
                }]
            }),
        }),
        topology_key: topology.to_owned(),
        ..Default::default()
    };
    let (node, zone) = ("kubernetes.io/hostname", "topology.kubernetes.io/zone");
    // With no free node or zone, a successor must take its predecessor's, or it ends up beside a member that stays.
    let preferred = [(100, node), (50, zone)].map(|(weight, topology)| WeightedPodAffinityTerm {
        weight,
        pod_affinity_term: apart(
            HISTORY_LABEL,
            &member.token,
            topology,
            member.replaces.as_ref(),
        ),
    });
    let is_required = policy.anti_affinity == Some(true) && policy.affinity.is_none();
    let mut affinity = policy.affinity.clone().unwrap_or_default();
    affinity
        .pod_anti_affinity
        .get_or_insert_with(|| PodAntiAffinity {
            preferred_during_scheduling_ignored_during_execution: Some(preferred.into()),
            required_during_scheduling_ignored_during_execution: is_required
                .then(|| vec![apart(CLUSTER_LABEL, &want.name, node, None)]),
        });
    if let Some(node) = member
        .rebuild
        .as_ref()
        .and_then(|order| order.node.as_ref())
        .filter(|_| !member.votes())
    {
        pin(&mut affinity, node);
    }
    affinity
}

/// Through the scheduler, not `nodeName`, which would skip the taints and the provisioning of the volume.
fn pin(affinity: &mut Affinity, node: &str) {
    let by_node = affinity.node_affinity.get_or_insert_default();
    let terms = &mut by_node
        .required_during_scheduling_ignored_during_execution
        .get_or_insert_default()
        .node_selector_terms;
    if terms.is_empty() {
        terms.push(NodeSelectorTerm::default());
    }
    let name = NodeSelectorRequirement {
        key: "metadata.name".into(),
        operator: "In".into(),
        values: Some(vec![node.into()]),
    };
    terms
        .iter_mut()
        .for_each(|term| term.match_fields.get_or_insert_default().push(name.clone()));
}
