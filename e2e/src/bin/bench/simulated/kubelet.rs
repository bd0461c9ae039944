//! Stands in for the scheduler and the kubelets: each member's Pod gets a node, an address, and a
//! member at it.

use std::{
    collections::{HashMap, HashSet},
    net::Ipv4Addr,
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams, PostParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};

use super::member::{self, Hung};

const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

/// Runs until it is aborted. A member outlives its Pod, and the next Pod of that name gets its
/// address.
pub async fn run(client: kube::Client, hung: Hung) {
    let of_members = watcher::Config::default().labels("app=etcd");
    let mut changes = watcher(Api::<Pod>::all(client.clone()), of_members)
        .default_backoff()
        .applied_objects()
        .boxed();
    let mut addresses_by_name = HashMap::new();
    let mut seen_uids = HashSet::new();
    while let Some(change) = changes.next().await {
        let Ok(pod) = change else {
            continue;
        };
        let is_new = seen_uids.insert(pod.uid());
        if !is_new {
            continue;
        }
        let unused = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + addresses_by_name.len() as u32);
        let address = *addresses_by_name.entry(pod.name_any()).or_insert_with(|| {
            member::start(&client, &pod, unused, hung.clone());
            unused
        });
        let pods = Api::namespaced(client.clone(), &pod.namespace().unwrap());
        tokio::spawn(bind_and_report_ready(pods, pod, address));
    }
}

async fn bind_and_report_ready(pods: Api<Pod>, pod: Pod, address: Ipv4Addr) {
    let name = pod.name_any();
    let now = format!("{:.0}", jiff::Timestamp::now());
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": name},
        "target": {"name": "node"},
    });
    pods.create_subresource::<_, Value>("binding", &name, &PostParams::default(), &binding)
        .await
        .unwrap();

    let patch = Patch::Strategic(json!({"status": ready_status(&pod, address, &now)}));
    pods.patch_status(&name, &PatchParams::default(), &patch)
        .await
        .unwrap();
}

fn ready_status(pod: &Pod, address: Ipv4Addr, now: &str) -> Value {
    let image = &pod.spec.as_ref().unwrap().containers[0].image;
    let digest = "0".repeat(64);
    let container = json!({
        "name": "etcd",
        "ready": true,
        "started": true,
        "restartCount": 0,
        "state": {"running": {"startedAt": now}},
        "image": image,
        "imageID": format!("etcd@sha256:{digest}"),
        "containerID": format!("containerd://{digest}"),
        "volumeMounts": [{"name": "etcd-data", "mountPath": "/var/etcd"}],
    });
    let condition_types = [
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
    ];
    let conditions = condition_types
        .map(|type_| json!({"type": type_, "status": "True", "lastTransitionTime": now}));
    json!({
        "phase": "Running",
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": now,
        "containerStatuses": [container],
        "conditions": conditions,
    })
}
