//! Creating, restarting and resizing three members, beside the [`floor`].
//!
//! Where both are measured, `who` ends the measure's name and says which it was.

use std::time::{Duration, Instant};

use etcd_client::Client;
use etcd_operator_e2e::{Cluster, Namespace, target::OPERATORS};
use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{Pod, Service},
};
use kube::{ResourceExt, api::DeleteParams};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    RUNS,
    figures::Figures,
    floor::{self, Names},
    load::{Pulse, fill},
    process::Process,
    timing::{timed, until},
};

const HEADLESS: [(Names, &str); 2] = [
    (Names::Headless, "headless names"),
    (Names::HeadlessUncached, "headless names with no DNS cache"),
];
/// kubelet looks at its containers once a second, so a start takes a second more or less by chance.
const START_RUNS: usize = 15;

/// Takes turns between the floor and the operator, each in a new namespace.
pub async fn run(figures: &mut Figures) {
    for _ in 0..RUNS {
        measure_floor(figures, "floor", Names::MemberServices).await;
        measure_operator(figures).await;
    }
}

/// The floor, with the names that a StatefulSet usually has.
pub async fn run_headless(figures: &mut Figures) {
    for _ in 0..RUNS {
        for (names, who) in HEADLESS {
            measure_floor(figures, who, names).await;
        }
    }
}

/// Only the creation and the deleted Pod, many times over.
pub async fn run_starts(figures: &mut Figures) {
    for _ in 0..START_RUNS {
        let space = namespace_that_takes_pods().await;
        let pulse = create_floor(figures, "floor", &space, Names::MemberServices).await;
        time_pod_replacement(figures, "floor", &space).await;
        drop(pulse);
        delete_all(&space, "statefulset").await;

        let space = namespace_that_takes_pods().await;
        let pulse = create_cluster(figures, &space).await;
        time_pod_replacement(figures, "operator", &space).await;
        drop(pulse);
        delete_all(&space, "etcd").await;
    }
}

async fn create_floor(figures: &mut Figures, who: &str, space: &Namespace, names: Names) -> Pulse {
    let manifests = floor::manifests(space, names);
    // A StatefulSet is ready when its Pods are.
    time_creation(figures, who, space, manifests, async || true).await
}

async fn create_cluster(figures: &mut Figures, space: &Namespace) -> Pulse {
    let cluster = main_cluster(space);
    let spec = json!({"size": 3, "maintenance": {"defragment": {"minFreeBytes": "16Mi"}}});
    let manifest = Namespace::manifest("EtcdCluster", "main", spec);
    let is_ready = async || cluster.status().await.reason.as_deref() == Some("Ready");
    time_creation(figures, "operator", space, manifest, is_ready).await
}

async fn measure_floor(figures: &mut Figures, who: &str, names: Names) {
    let space = namespace_that_takes_pods().await;
    let pulse = create_floor(figures, who, &space, names).await;
    if let Names::MemberServices = names {
        time_pod_replacement(figures, who, &space).await;
    }
    let patch = json!({"spec": {"template": {"metadata": {"labels": {"rolled": "yes"}}}}});
    let edit = space.patch::<StatefulSet>("main", patch);
    time_rollout(figures, who, &space, &pulse, edit).await;
    delete_all(&space, "statefulset").await;
}

async fn measure_operator(figures: &mut Figures) {
    let who = "operator";
    let space = namespace_that_takes_pods().await;
    let cluster = main_cluster(&space);
    let pulse = create_cluster(figures, &space).await;

    time_pod_replacement(figures, who, &space).await;
    cluster.ready().await;
    let edit = cluster.edit(json!({"pod": {"annotations": {"rolled": "yes"}}}));
    time_rollout(figures, who, &space, &pulse, edit).await;

    time_leader_rebuild(figures, &cluster, &pulse).await;
    time_resizing(figures, &cluster, &pulse).await;
    let mut client = cluster.client().await;
    time_defragmentation(figures, &space, &mut client, &pulse).await;

    for operator in OPERATORS {
        let resident = Process::of(operator).resident();
        figures.memory(&format!("Memory with one cluster, {operator}"), resident);
    }
    delete_all(&space, "etcd").await;
}

/// Names the cluster `main`, and applies nothing.
fn main_cluster(space: &Namespace) -> Cluster<'_> {
    Cluster {
        space,
        name: "main".into(),
    }
}

async fn namespace_that_takes_pods() -> Namespace {
    let space = Namespace::new().await;
    space.kubectl("wait --for create serviceaccount/default");
    space
}

/// Waits for the Pods to go, so that their end does not slow the next run's start.
async fn delete_all(space: &Namespace, kind: &str) {
    space.kubectl(&format!("delete {kind} --all"));
    until("the Pods to go", async || {
        space.list::<Pod>().await.is_empty()
    })
    .await;
}

/// What went before has ended on one of kubelet's ticks, which would favour one start or another.
async fn get_out_of_step() {
    sleep(Duration::from_millis(fastrand::u64(..1000))).await;
}

/// Returns the client that found the cluster writable, which goes on writing.
async fn time_creation(
    figures: &mut Figures,
    who: &str,
    space: &Namespace,
    manifest: Value,
    reports_ready: impl AsyncFn() -> bool,
) -> Pulse {
    get_out_of_step().await;
    let started = Instant::now();
    space.apply(&manifest);
    until("the Service", async || {
        space.api::<Service>().get("main-client").await.is_ok()
    })
    .await;
    let pulse = Pulse::start(main_cluster(space).client_url().await);
    three_ready_pods_except(space, &[]).await;
    until("Ready", &reports_ready).await;
    pulse.next_write().await;

    let took = started.elapsed();
    figures.time(&format!("Apply to Ready and writable, {who}"), took);
    pulse
}

async fn time_pod_replacement(figures: &mut Figures, who: &str, space: &Namespace) {
    get_out_of_step().await;
    let mut pods = space.identities::<Pod>().await;
    let (name, uid) = pods.swap_remove(fastrand::usize(..3));
    let replace = async {
        let pods = space.api::<Pod>();
        pods.delete(&name, &DeleteParams::default()).await.unwrap();
        three_ready_pods_except(space, &[uid]).await;
    };
    let took = timed(replace).await;
    figures.time(&format!("Deleted Pod to whole, {who}"), took);
}

/// `edit` must make every Pod be replaced.
async fn time_rollout<T>(
    figures: &mut Figures,
    who: &str,
    space: &Namespace,
    pulse: &Pulse,
    edit: impl Future<Output = T>,
) {
    let old_pods = space.identities::<Pod>().await;
    let old_uids: Vec<_> = old_pods.into_iter().map(|(_name, uid)| uid).collect();
    let mut took = Duration::ZERO;
    let rollout = async {
        edit.await;
        took = timed(three_ready_pods_except(space, &old_uids)).await;
    };
    let gap = pulse.longest_gap_in(rollout).await;
    figures.time(&format!("Longest write gap, rollout, {who}"), gap);
    figures.time(&format!("Rollout, {who}"), took);
}

async fn time_leader_rebuild(figures: &mut Figures, cluster: &Cluster<'_>, pulse: &Pulse) {
    let leader = cluster.ready().await.leader.unwrap();
    let spec = json!({"etcdCluster": {"name": "main"}, "memberName": leader});
    cluster.space.create("EtcdMemberRebuild", "one", spec);
    let gap = pulse.longest_gap_in(cluster.replaced(&leader)).await;
    figures.time("Longest write gap, rebuild of the leader", gap);
}

async fn time_resizing(figures: &mut Figures, cluster: &Cluster<'_>, pulse: &Pulse) {
    let mut growth = Duration::ZERO;
    let resize = async {
        growth = timed(cluster.change(json!({"size": 5}))).await;
        cluster.change(json!({"size": 3})).await;
    };
    let gap = pulse.longest_gap_in(resize).await;
    figures.time("Longest write gap, 3 to 5 to 3", gap);
    figures.time("3 to 5 members", growth);
}

async fn time_defragmentation(
    figures: &mut Figures,
    space: &Namespace,
    client: &mut Client,
    pulse: &Pulse,
) {
    // The same 20 MB of keys each time, so that a compaction frees three quarters.
    for _ in 0..4 {
        fill(client, "bloat", 200, 100 << 10).await;
    }
    let defragment = async {
        let revision = client.status().await.unwrap().header().unwrap().revision();
        client.compact(revision, None).await.unwrap();
        until("the defragmentations", async || {
            space.events("Defragmented").await.len() >= 3
        })
        .await;
    };
    let gap = pulse.longest_gap_in(defragment).await;
    figures.time("Longest write gap, defragmentation of 80 MB to 20", gap);
}

/// Waits until just three Pods are ready, not counting those with these UIDs.
async fn three_ready_pods_except(space: &Namespace, old_uids: &[String]) {
    let is_old = |pod: &Pod| pod.uid().is_some_and(|uid| old_uids.contains(&uid));
    until("three ready Pods", async || {
        let pods = space.list::<Pod>().await;
        let ready = pods.iter().filter(|pod| !is_old(pod) && is_ready(pod));
        ready.count() == 3
    })
    .await;
}

fn is_ready(pod: &Pod) -> bool {
    let Some(status) = &pod.status else {
        return false;
    };
    let mut conditions = status.conditions.iter().flatten();
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}
