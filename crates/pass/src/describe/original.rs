//! Recognises what coreos/etcd-operator made.

use etcd_operator_api::{EtcdCluster, names};
use etcd_operator_planner::model::{ADOPTED_SETTINGS, Observation, OriginalPod, Security};
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;

use crate::render::{
    metadata,
    pod::{DATA_VOLUME, ETCD_CONTAINER, SETTINGS_ANNOTATION},
};

/// Its Pods have the cluster as their owner, as ours do, and lack our annotations.
pub fn pod(cluster: &EtcdCluster, pod: &Pod) -> Option<OriginalPod> {
    let is_ours = pod.annotations().contains_key(SETTINGS_ANNOTATION);
    if is_ours || !metadata::is_owned(&pod.metadata, cluster) {
        return None;
    }
    let spec = pod.spec.as_ref()?;
    let etcd = spec
        .containers
        .iter()
        .find(|container| container.name == ETCD_CONTAINER)?;
    let command = etcd.command.as_ref()?;
    let flag = |prefix: &str| command.iter().find_map(|word| word.strip_prefix(prefix));
    let mut volumes = spec.volumes.iter().flatten();
    let data_volume = volumes.find(|volume| volume.name == DATA_VOLUME)?;
    Some(OriginalPod {
        peer_url: flag("--initial-advertise-peer-urls=")?.to_owned(),
        has_client_tls: flag("--listen-client-urls=")?.starts_with("https"),
        has_claim: data_volume.persistent_volume_claim.is_some(),
    })
}

/// Its client Service selects every Pod of the cluster, where ours selects the voters.
pub fn is_client_service(cluster: &EtcdCluster, service: &Service) -> bool {
    let selector = service
        .spec
        .as_ref()
        .and_then(|spec| spec.selector.as_ref());
    service.name_any() == names::client_service(&cluster.name_any())
        && metadata::is_owned(&service.metadata, cluster)
        && selector == Some(&metadata::labels(cluster))
}

/// Its Pods do not say which CAs they trust. They have those that the spec's Secrets held at the
/// adoption, or before that hold now.
pub fn assume_settings(seen: &mut Observation) {
    let ledger = seen.ledger.as_ref();
    let adopted = ledger.and_then(|ledger| ledger.settings.get(ADOPTED_SETTINGS));
    let settings = adopted.unwrap_or(&seen.desired.settings);
    for pod in seen.pods.values_mut().filter(|pod| pod.original.is_some()) {
        pod.settings = ADOPTED_SETTINGS.into();
        pod.security = Security {
            token_key: None,
            accept_plaintext: false,
            ..settings.security.clone()
        };
    }
}
