//! A thousand clusters: a real API server and the real operators, with simulated kubelets and members.

mod control_plane;
mod kubelet;
mod member;

use std::time::{Duration, Instant};

use etcd_operator_api::{EtcdCluster, names::OPERATORS};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{Namespace, Pod, Secret};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, ListParams, WatchEvent, WatchParams},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use self::{control_plane::ControlPlane, member::Hung};
use crate::{
    RUNS,
    figures::{Figures, until},
    process::Process,
};

const FOUNDED_AT_ONCE: usize = 8;
const UNRELATED: usize = 10_000;
const HANGING: usize = 100;
const REACTIONS: usize = 15;
/// Just over the operator's slowest round of looks.
const WINDOW: Duration = Duration::from_secs(50);

pub async fn run(figures: &mut Figures) {
    let (plane, hung) = (ControlPlane::start().await, Hung::default());
    let kubelet = tokio::spawn(kubelet::run(plane.client.clone(), hung.clone()));
    let operator = plane.operator(OPERATORS[0]);
    let mut founded = 0;
    for count in [100, 1000] {
        futures::stream::iter(founded..count)
            .for_each_concurrent(FOUNDED_AT_ONCE, |nth| found(&plane, nth))
            .await;
        founded = count;
        sleep(Duration::from_secs(2)).await;
        for _ in 0..RUNS {
            let (process, before) = (Process(operator.id()), plane.writes());
            let window = if count > 100 { WINDOW } else { WINDOW / 5 };
            figures.add(
                &format!("{count} simulated clusters at rest, CPU"),
                process.cores_during(sleep(window)).await,
                "cores",
            );
            plane.scrape();
            figures.add(
                &format!("{count} simulated clusters at rest, memory"),
                process.resident(),
                "MiB",
            );
            figures.add(
                &format!("{count} simulated clusters at rest, API writes"),
                (plane.writes() - before) as f64,
                "",
            );
        }
    }
    react(figures, &plane, "none hanging", HANGING).await;
    hung.set((0..HANGING).map(namespace).collect());
    for nth in 0..HANGING {
        let clusters = Api::<EtcdCluster>::namespaced(plane.client.clone(), &namespace(nth));
        until("it to be found hanging", async || {
            clusters.get("main").await.unwrap().status.unwrap().phase == "Unavailable"
        })
        .await;
    }
    react(figures, &plane, "100 hanging", HANGING + REACTIONS).await;
    figures.add(
        "1000 simulated clusters, peak memory with 100 hanging (one run)",
        Process(operator.id()).peak(),
        "MiB",
    );
    hung.set(vec![]);
    drop(operator);

    start_afresh(figures, &plane, "none unrelated").await;
    add_unrelated(&plane).await;
    start_afresh(figures, &plane, "10,000 unrelated Pods and Secrets").await;
    kubelet.abort();
}

fn namespace(nth: usize) -> String {
    format!("team{nth}")
}

async fn create<
    K: Resource + Clone + std::fmt::Debug + serde::de::DeserializeOwned + serde::Serialize,
>(
    api: &Api<K>,
    object: Value,
) {
    api.create(
        &Default::default(),
        &serde_json::from_value(object).unwrap(),
    )
    .await
    .unwrap();
}

async fn found(plane: &ControlPlane, nth: usize) {
    create(
        &Api::<Namespace>::all(plane.client.clone()),
        json!({"metadata": {"name": namespace(nth)}}),
    )
    .await;
    let clusters = Api::<EtcdCluster>::namespaced(plane.client.clone(), &namespace(nth));
    create(
        &clusters,
        json!({"metadata": {"name": "main"}, "spec": {"size": 3, "pod": {"persistentVolumeClaimSpec": {}}}}),
    )
    .await;
    let reason = async || clusters.get("main").await.unwrap().status?.reason;
    until("a cluster", async || {
        sleep(Duration::from_millis(300)).await;
        reason().await.as_deref() == Some("Ready")
    })
    .await;
}

/// From a Pod's deletion to its creation, each time in another cluster.
async fn react(figures: &mut Figures, plane: &ControlPlane, beside: &str, first: usize) {
    for nth in first..first + REACTIONS {
        let pods = Api::<Pod>::namespaced(plane.client.clone(), &namespace(nth));
        let all = pods.list(&ListParams::default()).await.unwrap();
        let events = pods
            .watch(
                &WatchParams::default(),
                all.metadata.resource_version.as_ref().unwrap(),
            )
            .await
            .unwrap();
        let (mut events, started) = (events.boxed(), Instant::now());
        pods.delete(
            &all.items[0].name_any(),
            &DeleteParams::default().grace_period(0),
        )
        .await
        .unwrap();
        while !matches!(
            events.try_next().await.unwrap().unwrap(),
            WatchEvent::Added(_)
        ) {}
        figures.time(
            &format!("Deleted Pod to its creation, simulated, {beside}"),
            started.elapsed(),
        );
        sleep(Duration::from_millis(500)).await;
    }
}

async fn start_afresh(figures: &mut Figures, plane: &ControlPlane, beside: &str) {
    for _ in 0..RUNS {
        let operators = OPERATORS.map(|name| plane.operator(name));
        until("a look at every cluster", async || {
            sleep(Duration::from_secs(2)).await;
            plane
                .scrape()
                .matches("\netcd_operator_cluster_ready{")
                .count()
                == 1000
        })
        .await;
        for (name, operator) in OPERATORS.iter().zip(&operators) {
            figures.add(
                &format!("Peak memory of a start on 1000 clusters, {beside}, {name}"),
                Process(operator.id()).peak(),
                "MiB",
            );
        }
    }
}

async fn add_unrelated(plane: &ControlPlane) {
    let (pods, secrets) = (
        Api::<Pod>::namespaced(plane.client.clone(), "default"),
        Api::<Secret>::namespaced(plane.client.clone(), "default"),
    );
    let add = async |nth| {
        let metadata = json!({"name": format!("other{nth}"), "labels": {"app": "other"}});
        create(&pods, json!({"metadata": metadata, "spec": {"containers": [{"name": "app", "image": "app"}]}})).await;
        create(
            &secrets,
            json!({"metadata": metadata, "stringData": {"key": "x".repeat(1000)}}),
        )
        .await;
    };
    futures::stream::iter(0..UNRELATED)
        .for_each_concurrent(32, add)
        .await;
}
