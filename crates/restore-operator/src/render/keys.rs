//! The Pod of an EtcdKeyRestore, and the ConfigMap that records its run.

use std::collections::BTreeMap;

use etcd_operator_api::{
    EtcdKeyRestore,
    names::{self, CLIENT_OF_LABEL, KEY_RESTORE_LABEL},
};
use k8s_openapi::{
    api::core::v1::{ConfigMap, Pod},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::{Resource, ResourceExt};

use super::{
    containers::Containers,
    install::Install,
    shape::Shape,
    staging::{self, Contents, Owner},
};
use crate::decide::keys::{Job, Record};

const RECORD_KEY: &str = "record";

/// It runs where and as the members do, and the restore owns it.
pub fn pod(
    restore: &EtcdKeyRestore,
    job: &Job,
    name: &str,
    install: &Install,
    shape: Shape,
) -> Pod {
    let settings = restore.spec.pod.clone().unwrap_or_default();
    let containers = Containers::new(name, &job.order, install, &settings, shape);
    let cluster = job.cluster.as_ref();
    let contents = Contents {
        init_containers: None,
        containers: vec![containers.keys(&job.work, cluster)],
        volumes: containers.volumes_with_credentials(cluster),
    };
    let owner = Owner {
        reference: restore.controller_owner_ref(&()),
        labels: labels(restore),
        run: restore.run(),
    };
    staging::placed(&containers, owner, contents, shape)
}

/// Those of its Pod and that Pod's Secret.
pub fn labels(restore: &EtcdKeyRestore) -> BTreeMap<String, String> {
    let cluster_name = &restore.spec.etcd_cluster.name;
    let mut labels = staging::labels_for(cluster_name);
    labels.insert(KEY_RESTORE_LABEL.to_owned(), restore.name_any());
    labels.insert(CLIENT_OF_LABEL.to_owned(), cluster_name.clone());
    labels
}

pub fn record_name(restore: &EtcdKeyRestore) -> String {
    names::key_restore_record(&restore.name_any(), &restore.fingerprint())
}

/// It outlasts the restore, unless that has a generated name, which no tool will use again.
pub fn record(restore: &EtcdKeyRestore, record: &Record) -> ConfigMap {
    let has_generated_name = restore.metadata.generate_name.is_some();
    let owner = restore.owner_ref(&()).filter(|_| has_generated_name);
    let json = serde_json::to_string(record).expect("it serialises");
    ConfigMap {
        metadata: ObjectMeta {
            name: Some(record_name(restore)),
            labels: Some([(KEY_RESTORE_LABEL.to_owned(), restore.name_any())].into()),
            owner_references: owner.map(|owner| vec![owner]),
            ..Default::default()
        },
        data: Some([(RECORD_KEY.to_owned(), json)].into()),
        ..Default::default()
    }
}

/// `None` if it holds none that can be read.
pub fn record_in(config_map: &ConfigMap) -> Option<Record> {
    serde_json::from_str(config_map.data.as_ref()?.get(RECORD_KEY)?).ok()
}
