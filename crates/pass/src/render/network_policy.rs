//! The NetworkPolicies of the members and of staging Pods. They limit only what comes in.

use etcd_operator_api::{
    EtcdCluster,
    names::{
        BACKUP_OPERATOR, CLIENT_OF_LABEL, CLIENT_PORT, CLUSTER_OPERATOR, METRICS_PORT, PEER_PORT,
        RESTORE_OPERATOR, STAGING_FOR_LABEL, STAGING_PORT,
    },
};
use etcd_operator_planner::model::{Observation, SupportObject};
use k8s_openapi::{
    api::networking::v1::{
        NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort,
        NetworkPolicySpec,
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::ResourceExt;

use super::metadata::{self, Labels};
use crate::install::Install;

/// One of the cluster's two policies.
pub fn network_policy(
    cluster: &EtcdCluster,
    install: &Install,
    which: &SupportObject,
) -> NetworkPolicy {
    let spec = match which {
        SupportObject::StagingPolicy => for_staging(cluster, install),
        _ => for_members(cluster, install),
    };
    let own = metadata::owned_by(cluster, &metadata::name_of(cluster, which));
    NetworkPolicy {
        metadata: metadata::with_users(cluster, own),
        spec: Some(spec),
    }
}

/// The same, but during a take-over the peer port is open to all, since outsiders may be anywhere.
pub fn network_policy_for(
    cluster: &EtcdCluster,
    install: &Install,
    seen: &Observation,
    which: &SupportObject,
) -> NetworkPolicy {
    let mut policy = network_policy(cluster, install, which);
    if seen.desired.outside_peers.is_some() && *which == SupportObject::MemberPolicy {
        let rules = policy
            .spec
            .iter_mut()
            .flat_map(|spec| &mut spec.ingress)
            .flatten();
        let peer_ports = rule(PEER_PORT, Vec::new()).ports;
        for rule in rules.filter(|rule| rule.ports == peer_ports) {
            rule.from = None;
        }
    }
    policy
}

fn for_members(cluster: &EtcdCluster, install: &Install) -> NetworkPolicySpec {
    let allowed = cluster.spec.network_policy.clone().unwrap_or_default();
    let mut clients = vec![
        // A recovery's founder may stream its data from the survivor.
        members(cluster),
        operator(install, CLUSTER_OPERATOR),
        operator(install, BACKUP_OPERATOR),
        key_restores(cluster),
    ];
    clients.extend(allowed.clients.unwrap_or_default());
    let mut scrapers = vec![operator(install, CLUSTER_OPERATOR)];
    scrapers.extend(allowed.scrapers.unwrap_or_default());
    let rules = vec![
        rule(PEER_PORT, vec![members(cluster)]),
        rule(CLIENT_PORT, clients),
        rule(METRICS_PORT, scrapers),
    ];
    ingress(metadata::selector(metadata::labels(cluster)), rules)
}

fn for_staging(cluster: &EtcdCluster, install: &Install) -> NetworkPolicySpec {
    let readers = vec![members(cluster), operator(install, RESTORE_OPERATOR)];
    let staging_pods = with_label(STAGING_FOR_LABEL, &cluster.name_any());
    ingress(staging_pods, vec![rule(STAGING_PORT, readers)])
}

fn ingress(pods: LabelSelector, rules: Vec<NetworkPolicyIngressRule>) -> NetworkPolicySpec {
    NetworkPolicySpec {
        pod_selector: Some(pods),
        policy_types: Some(vec!["Ingress".into()]),
        ingress: Some(rules),
        egress: None,
    }
}

fn rule(port: u16, from: Vec<NetworkPolicyPeer>) -> NetworkPolicyIngressRule {
    let port = NetworkPolicyPort {
        port: Some(IntOrString::Int(port.into())),
        protocol: Some("TCP".into()),
        end_port: None,
    };
    NetworkPolicyIngressRule {
        from: Some(from),
        ports: Some(vec![port]),
    }
}

fn members(cluster: &EtcdCluster) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        pod_selector: Some(metadata::selector(metadata::labels(cluster))),
        ..NetworkPolicyPeer::default()
    }
}

fn key_restores(cluster: &EtcdCluster) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        pod_selector: Some(with_label(CLIENT_OF_LABEL, &cluster.name_any())),
        ..NetworkPolicyPeer::default()
    }
}

fn operator(install: &Install, name: &str) -> NetworkPolicyPeer {
    let namespace = with_label("kubernetes.io/metadata.name", &install.namespace);
    NetworkPolicyPeer {
        namespace_selector: Some(namespace),
        pod_selector: Some(with_label("app.kubernetes.io/name", name)),
        ip_block: None,
    }
}

fn with_label(key: &str, value: &str) -> LabelSelector {
    metadata::selector(Labels::from([(key.to_owned(), value.to_owned())]))
}
