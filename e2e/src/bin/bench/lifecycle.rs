//! Creating, restarting and resizing three members, beside the floor.

use std::time::Duration;

use etcd_operator_e2e::{Cluster, Namespace, target::OPERATORS};
use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{Pod, Service},
};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    RUNS,
    figures::{Figures, timed, until},
    floor::{self, Names},
    load::{Pulse, fill},
    process::Process,
};

const FLOORS: [(Names, &str); 3] = [
    (Names::MemberServices, "floor"),
    (Names::Headless, "headless names"),
    (Names::HeadlessUncached, "headless names with no DNS cache"),
];

pub async fn run(figures: &mut Figures) {
    for _ in 0..RUNS {
        for (names, who) in FLOORS {
            let space = fresh().await;
            let pulse = create(
                figures,
                who,
                &space,
                floor::manifests(&space, names),
                async || true,
            )
            .await;
            let edit = space.patch::<StatefulSet>(
                "main",
                json!({"spec": {"template": {"metadata": {"labels": {"rolled": "yes"}}}}}),
            );
            if let Names::MemberServices = names {
                replace_pod(figures, who, &space).await;
            }
            roll(figures, who, &space, &pulse, edit).await;
            clear(&space, "statefulset").await;
        }
        operator(figures).await;
    }
}

async fn operator(figures: &mut Figures) {
    let (space, who) = (fresh().await, "operator");
    let cluster = Cluster {
        space: &space,
        name: "main".into(),
    };
    let spec = json!({"size": 3, "maintenance": {"defragment": {"minFreeBytes": "16Mi"}}});
    let is_ready = async || cluster.status().await.reason.as_deref() == Some("Ready");
    let pulse = create(
        figures,
        who,
        &space,
        Namespace::manifest("EtcdCluster", "main", spec),
        is_ready,
    )
    .await;
    replace_pod(figures, who, &space).await;
    cluster.ready().await;
    roll(
        figures,
        who,
        &space,
        &pulse,
        cluster.edit(json!({"pod": {"labels": {"rolled": "yes"}}})),
    )
    .await;

    let leader = cluster.ready().await.leader.unwrap();
    space.create(
        "EtcdMemberRebuild",
        "one",
        json!({"etcdCluster": {"name": "main"}, "memberName": leader}),
    );
    figures.time(
        "Longest write gap, rebuild of the leader",
        pulse.longest_gap_in(cluster.replaced(&leader)).await,
    );
    let mut growth = Duration::ZERO;
    let resize = async {
        growth = timed(cluster.change(json!({"size": 5}))).await;
        cluster.change(json!({"size": 3})).await;
    };
    figures.time(
        "Longest write gap, 3 to 5 to 3",
        pulse.longest_gap_in(resize).await,
    );
    figures.time("3 to 5 members", growth);

    let mut client = cluster.client().await;
    for _ in 0..4 {
        fill(&client, "bloat", 200, 100 << 10).await;
    }
    let defragment = async {
        let revision = client.status().await.unwrap().header().unwrap().revision();
        client.compact(revision, None).await.unwrap();
        until("the defragmentations", async || {
            space.events("Defragmented").await.len() >= 3
        })
        .await;
    };
    figures.time(
        "Longest write gap, defragmentation of 80 MB to 20",
        pulse.longest_gap_in(defragment).await,
    );
    OPERATORS.iter().for_each(|name| {
        figures.add(
            &format!("Memory with one cluster, {name}"),
            Process::of(name).resident(),
            "MiB",
        )
    });
    clear(&space, "etcd").await;
}

/// Once Pods can be made in it.
async fn fresh() -> Namespace {
    let space = Namespace::new().await;
    space.kubectl("wait --for create serviceaccount/default");
    space
}

/// So that its end does not slow the next run's start.
async fn clear(space: &Namespace, kind: &str) {
    space.kubectl(&format!("delete {kind} --all"));
    until("the Pods to go", async || {
        space.list::<Pod>().await.is_empty()
    })
    .await;
}

async fn create(
    figures: &mut Figures,
    who: &str,
    space: &Namespace,
    manifest: Value,
    says_so: impl AsyncFn() -> bool,
) -> Pulse {
    let mut pulse = None;
    let work = async {
        space.apply(&manifest);
        until("the Service", async || {
            space.api::<Service>().get("main-client").await.is_ok()
        })
        .await;
        let started = pulse.insert(Pulse::start(
            Cluster {
                space,
                name: "main".into(),
            }
            .client_url()
            .await,
        ));
        whole_without(space, &[]).await;
        until("Ready", &says_so).await;
        started.beats().await;
    };
    figures.time(
        &format!("Apply to Ready and writable, {who}"),
        timed(work).await,
    );
    pulse.unwrap()
}

async fn replace_pod(figures: &mut Figures, who: &str, space: &Namespace) {
    let pod = space
        .identities::<Pod>()
        .await
        .swap_remove(fastrand::usize(..3));
    let work = async {
        space
            .api::<Pod>()
            .delete(&pod.0, &Default::default())
            .await
            .unwrap();
        whole_without(space, std::slice::from_ref(&pod)).await;
    };
    figures.time(&format!("Deleted Pod to whole, {who}"), timed(work).await);
}

async fn roll<T>(
    figures: &mut Figures,
    who: &str,
    space: &Namespace,
    pulse: &Pulse,
    edit: impl Future<Output = T>,
) {
    let (old, mut took) = (space.identities::<Pod>().await, Duration::ZERO);
    let work = async {
        edit.await;
        took = timed(whole_without(space, &old)).await;
    };
    figures.time(
        &format!("Longest write gap, rollout, {who}"),
        pulse.longest_gap_in(work).await,
    );
    figures.time(&format!("Rollout, {who}"), took);
}

async fn whole_without(space: &Namespace, old: &[(String, String)]) {
    let counts = |pod: &&Pod| {
        let mut conditions = pod
            .status
            .iter()
            .flat_map(|status| status.conditions.iter().flatten());
        old.iter().all(|(_, uid)| Some(uid) != pod.uid().as_ref())
            && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
    };
    until("three ready Pods", async || {
        space.list::<Pod>().await.iter().filter(counts).count() == 3
    })
    .await;
}
