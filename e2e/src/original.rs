//! What coreos/etcd-operator leaves in a Kubernetes: its lock, and a cluster's Services, PVCs, Pods
//! and status.

mod certificates;
mod lock;
mod pod;

use etcd_operator_api::EtcdCluster;
use kube::ResourceExt;
use serde_json::{Value, json};

pub use self::{certificates::certificates, lock::Lock};
use crate::{Cluster, Namespace, target};

/// A running cluster called `main`. The lock must be held, or our operator would found it.
pub async fn cluster(space: &Namespace, spec: Value) -> Cluster<'_> {
    // Its members run as root.
    target::run(&format!(
        "kubectl label --overwrite namespace {} pod-security.kubernetes.io/enforce=baseline",
        space.name
    ));
    let cluster = Cluster::apply(space, "main", spec.clone());
    let owner = Owner::read(space).await;
    owner.create_services();

    let size = spec["size"].as_u64().unwrap();
    let members: Vec<_> = (0..size)
        .map(|nth| format!("main-original{nth:02}"))
        .collect();
    for member in &members {
        owner.create_member(member, &members, &spec);
    }
    space.kubectl("wait pod -l etcd_cluster=main --for condition=Ready --timeout 7m");
    space.kubectl(r#"patch service main -p {"spec":{"publishNotReadyAddresses":null}}"#);
    write_status(space, &members, &spec["version"]);
    cluster
}

fn cluster_labels() -> Value {
    json!({"app": "etcd", "etcd_cluster": "main"})
}

/// The EtcdCluster `main`, as the owner of what the original would create for it.
struct Owner<'a> {
    namespace: &'a str,
    reference: Value,
}

impl<'a> Owner<'a> {
    async fn read(space: &'a Namespace) -> Self {
        let clusters = space.api::<EtcdCluster>();
        let cluster = clusters.get_metadata("main").await.unwrap();
        Self {
            namespace: &space.name,
            reference: json!({
                "apiVersion": "etcd.database.coreos.com/v1beta2",
                "kind": "EtcdCluster",
                "name": "main",
                "uid": cluster.uid(),
                "controller": true,
            }),
        }
    }

    /// An object whose metadata has no labels gets the cluster's.
    fn create(&self, kind: &str, mut metadata: Value, spec: Value) {
        metadata["ownerReferences"] = json!([self.reference]);
        if metadata["labels"].is_null() {
            metadata["labels"] = cluster_labels();
        }
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec});
        let arguments = ["-n", self.namespace, "create", "-f", "-"];
        target::try_run("kubectl", &arguments, &object.to_string()).unwrap();
    }

    fn create_services(&self) {
        let client_port = json!({"name": "client", "port": 2379});
        let peer_port = json!({"name": "peer", "port": 2380});
        let annotations = json!({"service.alpha.kubernetes.io/tolerate-unready-endpoints": "true"});
        let headless = json!({
            "clusterIP": "None",
            "selector": cluster_labels(),
            "ports": [client_port, peer_port],
            // Kubernetes no longer honours that annotation, so a field stands in for it until the
            // members have met.
            "publishNotReadyAddresses": true,
        });
        self.create(
            "Service",
            json!({"name": "main", "annotations": annotations}),
            headless,
        );
        self.create(
            "Service",
            json!({"name": "main-client", "annotations": annotations}),
            json!({"selector": cluster_labels(), "ports": [client_port]}),
        );
    }

    fn create_member(&self, member: &str, members: &[String], spec: &Value) {
        if let Some(pvc) = spec.pointer("/pod/persistentVolumeClaimSpec") {
            self.create(
                "PersistentVolumeClaim",
                json!({"name": member}),
                pvc.clone(),
            );
        }
        let metadata = json!({
            "name": member,
            "labels": {"app": "etcd", "etcd_cluster": "main", "etcd_node": member},
            "annotations": {"etcd.version": spec["version"]},
        });
        let pod = pod::spec(self.namespace, member, members, spec);
        self.create("Pod", metadata, pod);
    }
}

fn write_status(space: &Namespace, members: &[String], version: &Value) {
    let status = json!({
        "phase": "Running",
        "conditions": [{
            "type": "Available",
            "status": "True",
            "reason": "Cluster available",
            "lastUpdateTime": "2019-01-01T00:00:00Z",
        }],
        "size": members.len(),
        "members": {"ready": members},
        "currentVersion": version,
    });
    let patch = json!({"status": status}).to_string();
    let line = format!(
        "-n {} patch etcd main --type merge --subresource status -p",
        space.name
    );
    // The patch has spaces in it, so it is added after the split.
    let mut arguments: Vec<_> = line.split(' ').collect();
    arguments.push(&patch);
    target::try_run("kubectl", &arguments, "").unwrap();
}
