//! The Services: the client's, the learners', the headless one, and one for each member.

use etcd_operator_api::{
    EtcdCluster,
    cluster::ServicePolicy,
    names::{CLIENT_PORT, MEMBER_LABEL, PEER_PORT},
};
use etcd_operator_planner::model::{Observation, Role, SupportObject};
use k8s_openapi::{
    api::core::v1::{Service, ServicePort, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::metadata::{self, Labels};

/// One of the cluster's Services.
pub fn service(cluster: &EtcdCluster, seen: &Observation, which: &SupportObject) -> Service {
    let policy = match which {
        SupportObject::ClientService => cluster.spec.service.clone().unwrap_or_default(),
        _ => ServicePolicy::default(),
    };
    let is_for_peers = matches!(
        which,
        SupportObject::HeadlessService | SupportObject::MemberService(_)
    );
    let mut ports = vec![port("client", CLIENT_PORT)];
    if is_for_peers {
        ports.push(port("peer", PEER_PORT));
    }
    let mut spec = ServiceSpec {
        type_: Some(format!("{:?}", policy.type_.unwrap_or_default())),
        ports: Some(ports),
        // Peers must find each other before any of them is ready.
        publish_not_ready_addresses: Some(is_for_peers),
        selector: Some(selector(cluster, seen, which)),
        ..ServiceSpec::default()
    };
    if *which == SupportObject::HeadlessService {
        spec.cluster_ip = Some("None".into());
    }

    let mut metadata = metadata::owned_by(cluster, &metadata::name_of(cluster, which));
    if let SupportObject::MemberService(member) = which {
        metadata.labels = Some(metadata::labels_with(cluster, MEMBER_LABEL, member));
    }
    let mut annotations = policy.annotations.unwrap_or_default();
    if !annotations.is_empty() {
        annotations.extend([metadata::digest_annotation(&annotations)]);
        metadata.annotations = Some(annotations);
    }
    Service {
        metadata,
        spec: Some(spec),
        status: None,
    }
}

fn selector(cluster: &EtcdCluster, seen: &Observation, which: &SupportObject) -> Labels {
    match which {
        SupportObject::MemberService(member) => {
            metadata::labels_with(cluster, MEMBER_LABEL, member)
        }
        SupportObject::LearnerService => metadata::role_labels(cluster, Role::Learner),
        SupportObject::HeadlessService if has_headless_peers(seen) => metadata::labels(cluster),
        _ => metadata::role_labels(cluster, Role::Voter),
    }
}

/// Such a member must be found before it votes, so the headless Service must then name every Pod.
fn has_headless_peers(seen: &Observation) -> bool {
    let mut members = seen.ledger.iter().flat_map(|ledger| &ledger.members);
    members
        .any(|member| !member.is_out() && seen.desired.headless_member(&member.peer_url).is_some())
}

fn port(name: &str, number: u16) -> ServicePort {
    ServicePort {
        name: Some(name.to_owned()),
        port: number.into(),
        protocol: Some("TCP".into()),
        // A mesh that took this for HTTP would buffer raft's streams and time watches out.
        app_protocol: Some("tcp".into()),
        target_port: Some(IntOrString::Int(number.into())),
        ..ServicePort::default()
    }
}
