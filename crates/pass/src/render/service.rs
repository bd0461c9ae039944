//! The Services: the client's, the learners', the headless one, and one for each member.

use etcd_operator_api::{
    EtcdCluster,
    cluster::ServicePolicy,
    names::{CLIENT_PORT, MEMBER_LABEL, PEER_PORT},
};
use etcd_operator_planner::model::{Observation, OutsideTls, PodState, Role, SupportObject};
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
    let client_port = ServicePort {
        node_port: policy.node_port,
        ..port("client", CLIENT_PORT)
    };
    let mut ports = vec![client_port];
    if is_for_peers {
        ports.push(port("peer", PEER_PORT));
    }
    let mut spec = ServiceSpec {
        type_: Some(format!("{:?}", policy.type_.unwrap_or_default())),
        ports: Some(ports),
        // Peers must find each other before any of them is ready.
        publish_not_ready_addresses: Some(is_for_peers || do_sidecars_hide_all(seen)),
        selector: Some(selector(cluster, seen, which)),
        load_balancer_class: policy.load_balancer_class.clone(),
        load_balancer_source_ranges: policy
            .load_balancer_source_ranges
            .clone()
            .filter(|ranges| !ranges.is_empty()),
        external_traffic_policy: policy.external_traffic_policy.clone(),
        internal_traffic_policy: policy.internal_traffic_policy.clone(),
        ip_families: policy.ip_families.clone(),
        ip_family_policy: policy.ip_family_policy.clone(),
        ..ServiceSpec::default()
    };
    if *which == SupportObject::HeadlessService {
        spec.cluster_ip = Some("None".into());
    }

    let mut metadata = metadata::owned_by(cluster, &metadata::name_of(cluster, which));
    if let SupportObject::MemberService(member) = which {
        metadata.labels = Some(metadata::labels_with(cluster, MEMBER_LABEL, member));
    }
    metadata.annotations = annotations(policy);
    Service {
        metadata: metadata::with_users(cluster, metadata),
        spec: Some(spec),
        status: None,
    }
}

/// The policy's own, with a digest that shows when something has been dropped from the policy.
fn annotations(policy: ServicePolicy) -> Option<Labels> {
    let mut annotations = policy.annotations.clone().unwrap_or_default();
    let optional_fields = ServicePolicy {
        type_: None,
        annotations: None,
        ..policy
    };
    if optional_fields != ServicePolicy::default() {
        annotations.extend([metadata::digest_annotation(&(
            &annotations,
            optional_fields,
        ))]);
    } else if !annotations.is_empty() {
        annotations.extend([metadata::digest_annotation(&annotations)]);
    }
    (!annotations.is_empty()).then_some(annotations)
}

/// Kubernetes would then send clients nowhere, although etcd serves.
fn do_sidecars_hide_all(seen: &Observation) -> bool {
    let voters = || seen.pods.values().filter(|pod| pod.role == Role::Voter);
    let is_hidden = |pod: &PodState| pod.failing_sidecar.is_some() && pod.is_etcd_ready;
    let can_be_relied_on = |pod: &PodState| pod.ready && pod.failing_sidecar.is_none();
    voters().any(is_hidden) && !voters().any(can_be_relied_on)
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
/// The same holds beside outsiders with certificates, which look a caller's address up in DNS.
fn has_headless_peers(seen: &Observation) -> bool {
    if seen.desired.outside_peers == Some(OutsideTls::Certified) {
        return true;
    }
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
