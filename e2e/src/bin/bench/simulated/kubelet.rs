//! Stands in for the scheduler and the kubelets: each member's Pod gets a node, an address, and a member at it.

use std::{
    collections::{HashMap, HashSet},
    net::Ipv4Addr,
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{Patch, PostParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;

use super::member::{Hung, Member};

const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

pub async fn run(client: kube::Client, hung: Hung) {
    let members = watcher::Config::default().labels("app=etcd");
    let mut pods = watcher(Api::<Pod>::all(client.clone()), members)
        .default_backoff()
        .applied_objects()
        .boxed();
    let (mut addresses, mut started) = (HashMap::new(), HashSet::new());
    while let Some(pod) = pods.next().await {
        let Some(pod) = pod.ok().filter(|pod| started.insert(pod.uid())) else {
            continue;
        };
        let next = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + addresses.len() as u32);
        let address = *addresses
            .entry(pod.name_any())
            .or_insert_with(|| Member::start(&client, &pod, next, hung.clone()));
        tokio::spawn(start(
            Api::namespaced(client.clone(), &pod.namespace().unwrap()),
            pod,
            address,
        ));
    }
}

async fn start(pods: Api<Pod>, pod: Pod, address: Ipv4Addr) {
    let (name, now) = (pod.name_any(), format!("{:.0}", jiff::Timestamp::now()));
    let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": "node"}});
    pods.create_subresource::<_, serde_json::Value>(
        "binding",
        &name,
        &PostParams::default(),
        &binding,
    )
    .await
    .unwrap();
    let types = [
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
    ];
    let (image, digest) = (
        &pod.spec.as_ref().unwrap().containers[0].image,
        "0".repeat(64),
    );
    let container = json!({
        "name": "etcd", "ready": true, "started": true, "restartCount": 0, "state": {"running": {"startedAt": now}},
        "image": image, "imageID": format!("etcd@sha256:{digest}"), "containerID": format!("containerd://{digest}"),
        "volumeMounts": [{"name": "etcd-data", "mountPath": "/var/etcd"}],
    });
    let status = json!({
        "phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "startTime": now, "containerStatuses": [container],
        "conditions": types.map(|type_| json!({"type": type_, "status": "True", "lastTransitionTime": now})),
    });
    pods.patch_status(
        &name,
        &Default::default(),
        &Patch::Strategic(json!({"status": status})),
    )
    .await
    .unwrap();
}
