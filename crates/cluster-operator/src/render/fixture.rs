//! The Services and the disruption budget.

use etcd_operator_api::{
    EtcdCluster,
    names::{self, CLIENT_PORT, MEMBER_LABEL, PEER_PORT, ROLE_LABEL},
};
use k8s_openapi::{
    api::{
        core::v1::{Service, ServicePort, ServiceSpec},
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::ResourceExt;

use super::{
    Labels, digest_annotation, has_digest_of, has_labels, is_owned, labels, metadata, role_label,
    with,
};
use crate::model::{Fixture, Observation, Role};

pub fn name(cluster: &EtcdCluster, fixture: &Fixture) -> String {
    let cluster = cluster.name_any();
    match fixture {
        Fixture::Budget { .. } | Fixture::HeadlessService => cluster,
        Fixture::ClientService => names::client_service(&cluster),
        Fixture::LearnerService => names::learner_service(&cluster),
        Fixture::MemberService(member) => member.clone(),
        Fixture::MemberPolicy => format!("{cluster}-etcd-members"),
        Fixture::StagingPolicy => format!("{cluster}-etcd-staging"),
    }
}

fn with_role(cluster: &EtcdCluster, role: Role) -> Labels {
    with(labels(cluster), ROLE_LABEL, role_label(role))
}

pub fn budget(cluster: &EtcdCluster, min_available: usize) -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        min_available: Some(IntOrString::Int(min_available as i32)),
        selector: Some(LabelSelector {
            match_labels: Some(with_role(cluster, Role::Voter)),
            match_expressions: None,
        }),
        ..Default::default()
    };
    PodDisruptionBudget {
        metadata: metadata(cluster, &cluster.name_any()),
        spec: Some(spec),
        status: None,
    }
}

/// Such a member must be found before it votes, so the headless Service must then name every Pod.
fn has_headless_peers(seen: &Observation) -> bool {
    let mut members = seen
        .ledger
        .iter()
        .flat_map(|ledger| &ledger.members)
        .filter(|member| !member.is_out());
    members.any(|member| seen.desired.headless_member(&member.peer_url).is_some())
}

pub fn service(cluster: &EtcdCluster, seen: &Observation, fixture: &Fixture) -> Service {
    let port = |name: &str, number: u16| ServicePort {
        name: Some(name.to_owned()),
        port: number.into(),
        protocol: Some("TCP".into()),
        target_port: Some(IntOrString::Int(number.into())),
        ..Default::default()
    };
    // Peers must find each other before any of them is ready.
    let for_peers = matches!(
        fixture,
        Fixture::HeadlessService | Fixture::MemberService(_)
    );
    let selector = match fixture {
        Fixture::MemberService(member) => with(labels(cluster), MEMBER_LABEL, member),
        Fixture::LearnerService => with_role(cluster, Role::Learner),
        Fixture::HeadlessService if has_headless_peers(seen) => labels(cluster),
        _ => with_role(cluster, Role::Voter),
    };
    let chosen = cluster
        .spec
        .service
        .clone()
        .filter(|_| *fixture == Fixture::ClientService)
        .unwrap_or_default();
    let spec = ServiceSpec {
        type_: Some(format!("{:?}", chosen.type_.unwrap_or_default())),
        cluster_ip: (*fixture == Fixture::HeadlessService).then(|| "None".into()),
        ports: Some(
            [port("client", CLIENT_PORT)]
                .into_iter()
                .chain(for_peers.then(|| port("peer", PEER_PORT)))
                .collect(),
        ),
        publish_not_ready_addresses: Some(for_peers),
        selector: Some(selector),
        ..Default::default()
    };
    let mut metadata = metadata(cluster, &name(cluster, fixture));
    if let Fixture::MemberService(member) = fixture {
        metadata.labels = Some(with(labels(cluster), MEMBER_LABEL, member));
    }
    metadata.annotations = chosen
        .annotations
        .filter(|it| !it.is_empty())
        .map(|mut annotations| {
            annotations.extend([digest_annotation(&annotations)]);
            annotations
        });
    Service {
        metadata,
        spec: Some(spec),
        status: None,
    }
}

/// Which fixture a Service is, and whether it is intact. Users label Services of their own as ours; those are none.
pub fn recognise_service(
    cluster: &EtcdCluster,
    seen: &Observation,
    found: &Service,
) -> Option<(Fixture, bool)> {
    let found_name = found.name_any();
    let of_member = found
        .labels()
        .get(MEMBER_LABEL)
        .filter(|member| **member == found_name);
    let mut fixed = [
        Fixture::HeadlessService,
        Fixture::ClientService,
        Fixture::LearnerService,
    ]
    .into_iter();
    let fixture = match of_member {
        Some(member) => Fixture::MemberService(member.clone()),
        None => fixed.find(|fixture| name(cluster, fixture) == found_name)?,
    };
    let Service {
        metadata,
        spec: wanted,
        ..
    } = service(cluster, seen, &fixture);
    let (wanted, spec) = (wanted?, found.spec.as_ref()?);
    let ports = spec.ports.as_deref().unwrap_or_default();
    let is_intact = is_owned(&found.metadata, cluster)
        && has_digest_of(&found.metadata, &metadata)
        && metadata
            .annotations
            .iter()
            .flatten()
            .all(|(key, value)| found.annotations().get(key) == Some(value))
        && found.metadata.deletion_timestamp.is_none()
        && (&spec.type_, &spec.selector) == (&wanted.type_, &wanted.selector)
        && spec.publish_not_ready_addresses.unwrap_or(false)
            == wanted.publish_not_ready_addresses.unwrap_or(false)
        && wanted.ports.iter().flatten().all(|wanted| {
            ports.iter().any(|port| {
                (&port.name, port.port, &port.target_port)
                    == (&wanted.name, wanted.port, &wanted.target_port)
            })
        });
    Some((fixture, is_intact))
}

pub fn recognise_budget(
    cluster: &EtcdCluster,
    found: &PodDisruptionBudget,
) -> Option<(Fixture, bool)> {
    let spec = found
        .spec
        .as_ref()
        .filter(|_| found.name_any() == cluster.name_any())?;
    let Some(IntOrString::Int(least)) = spec.min_available else {
        return None;
    };
    let min_available = least.try_into().ok()?;
    let is_intact = is_owned(&found.metadata, cluster)
        && has_labels(&found.metadata, &labels(cluster))
        && spec.selector == budget(cluster, min_available).spec?.selector;
    Some((Fixture::Budget { min_available }, is_intact))
}
