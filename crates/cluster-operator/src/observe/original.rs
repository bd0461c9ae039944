//! Recognises what coreos/etcd-operator made.

use etcd_operator_api::{EtcdCluster, names};
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;

use crate::{
    model::{ADOPTED_SETTINGS, Observation, OriginalPod, Security},
    render::{self, SETTINGS_ANNOTATION, pod::CONTAINER, pod::DATA_VOLUME},
};

pub fn pod(cluster: &EtcdCluster, pod: &Pod) -> Option<OriginalPod> {
    let is_theirs = render::is_owned(&pod.metadata, cluster)
        && !pod.annotations().contains_key(SETTINGS_ANNOTATION);
    let spec = pod.spec.as_ref().filter(|_| is_theirs)?;
    let command = spec
        .containers
        .iter()
        .find(|it| it.name == CONTAINER)?
        .command
        .as_ref()?;
    let flag = |name: &str| command.iter().find_map(|word| word.strip_prefix(name));
    let volume = spec
        .volumes
        .iter()
        .flatten()
        .find(|volume| volume.name == DATA_VOLUME)?;
    Some(OriginalPod {
        peer_url: flag("--initial-advertise-peer-urls=")?.to_owned(),
        has_client_tls: flag("--listen-client-urls=")?.starts_with("https"),
        has_claim: volume.persistent_volume_claim.is_some(),
    })
}

pub fn is_client_service(cluster: &EtcdCluster, service: &Service) -> bool {
    let selector = service
        .spec
        .as_ref()
        .and_then(|spec| spec.selector.as_ref());
    service.name_any() == names::client_service(&cluster.name_any())
        && render::is_owned(&service.metadata, cluster)
        && selector == Some(&render::labels(cluster))
}

/// Its Pods do not say which CAs they trust. They have those that the spec's Secrets held at the adoption.
pub fn assume_settings(seen: &mut Observation) {
    let adopted = seen
        .ledger
        .as_ref()
        .and_then(|ledger| ledger.settings.get(ADOPTED_SETTINGS));
    let security = &adopted.unwrap_or(&seen.desired.settings).security;
    for pod in seen.pods.values_mut().filter(|pod| pod.original.is_some()) {
        pod.settings = ADOPTED_SETTINGS.into();
        pod.security = Security {
            token_key: None,
            accept_plaintext: false,
            ..security.clone()
        };
    }
}
