//! The NetworkPolicies. They limit only what comes in.

use etcd_operator_api::{
    EtcdCluster,
    names::{
        BACKUP_OPERATOR, CLIENT_PORT, CLUSTER_OPERATOR, METRICS_PORT, PEER_PORT, RESTORE_OPERATOR,
        STAGING_FOR_LABEL, STAGING_PORT,
    },
};
use k8s_openapi::{
    api::networking::v1::{
        NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort,
        NetworkPolicySpec,
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Install, Labels, fixture, is_owned, labels, metadata};
use crate::model::Fixture;

fn selector(labels: Labels) -> Option<LabelSelector> {
    Some(LabelSelector {
        match_labels: Some(labels),
        match_expressions: None,
    })
}

fn one(key: &str, value: &str) -> Option<LabelSelector> {
    selector([(key.to_owned(), value.to_owned())].into())
}

pub fn policy(cluster: &EtcdCluster, install: &Install, fixture: &Fixture) -> NetworkPolicy {
    let members = || NetworkPolicyPeer {
        pod_selector: selector(labels(cluster)),
        ..Default::default()
    };
    let operator = |name| NetworkPolicyPeer {
        namespace_selector: one("kubernetes.io/metadata.name", &install.namespace),
        pod_selector: one("app.kubernetes.io/name", name),
        ip_block: None,
    };
    let chosen = cluster.spec.network_policy.clone().unwrap_or_default();
    let from = |ours: Vec<NetworkPolicyPeer>, theirs: Option<Vec<_>>| {
        [ours, theirs.unwrap_or_default()].concat()
    };
    let (pod_selector, rules) = match fixture {
        Fixture::StagingPolicy => (
            one(STAGING_FOR_LABEL, &cluster.name_any()),
            vec![(STAGING_PORT, vec![members(), operator(RESTORE_OPERATOR)])],
        ),
        _ => (
            selector(labels(cluster)),
            vec![
                (PEER_PORT, vec![members()]),
                // A recovery's founder may stream its data from the survivor.
                (
                    CLIENT_PORT,
                    from(
                        vec![
                            members(),
                            operator(CLUSTER_OPERATOR),
                            operator(BACKUP_OPERATOR),
                        ],
                        chosen.clients,
                    ),
                ),
                (
                    METRICS_PORT,
                    from(vec![operator(CLUSTER_OPERATOR)], chosen.scrapers),
                ),
            ],
        ),
    };
    let rule = |(port, from): (u16, _)| {
        let port = NetworkPolicyPort {
            port: Some(IntOrString::Int(port.into())),
            protocol: Some("TCP".into()),
            end_port: None,
        };
        NetworkPolicyIngressRule {
            from: Some(from),
            ports: Some(vec![port]),
        }
    };
    let spec = NetworkPolicySpec {
        pod_selector,
        policy_types: Some(vec!["Ingress".into()]),
        ingress: Some(rules.into_iter().map(rule).collect()),
        egress: None,
    };
    NetworkPolicy {
        metadata: metadata(cluster, &fixture::name(cluster, fixture)),
        spec: Some(spec),
    }
}

pub fn recognise(
    cluster: &EtcdCluster,
    install: &Install,
    found: &NetworkPolicy,
) -> Option<(Fixture, bool)> {
    let mut both = [Fixture::MemberPolicy, Fixture::StagingPolicy].into_iter();
    let fixture = both.find(|fixture| fixture::name(cluster, fixture) == found.name_any())?;
    let (wanted, spec) = (policy(cluster, install, &fixture).spec, found.spec.clone());
    let spec = spec.map(|spec| NetworkPolicySpec {
        egress: None,
        ..spec
    });
    Some((
        fixture,
        is_owned(&found.metadata, cluster) && as_stored(json!(spec)) == as_stored(json!(wanted)),
    ))
}

/// The API server drops empty lists and label sets, and keeps an empty selector.
fn as_stored(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(as_stored).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(name, value)| {
                *value != json!([]) && !(name == "matchLabels" && *value == json!({}))
            })
            .map(|(name, value)| (name, as_stored(value)))
            .collect(),
        other => other,
    }
}
