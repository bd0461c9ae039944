//! Pods that are deleted or evicted while their data stays.

use std::collections::BTreeSet;

use etcd_operator_e2e::{Namespace, Writer, eventually, throughout};
use k8s_openapi::api::core::v1::Pod;
use kube::api::Patch;
use serde_json::json;

#[tokio::test]
async fn a_stopped_pod_returns_as_the_same_member() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;
    let pods_return_after = async |command: &str, count: usize| {
        let before = space.identities::<Pod>().await;
        space.kubectl(command);
        eventually("new Pods", async || {
            let now = space.identities::<Pod>().await;
            let renewed = now.iter().filter(|pod| !before.contains(pod)).count();
            (renewed == count).then_some(())
        })
        .await;
        writer.makes_progress().await;
        cluster.ready().await;
    };

    let (first, _) = &members[0];
    pods_return_after(&format!("delete pod {first}"), 1).await;
    pods_return_after("delete pod --all", 3).await;
    pods_return_after("delete pod --all --force --grace-period 0", 3).await;

    // kubelet ends a Pod that passes its deadline just as one that it evicts: the object stays, as
    // Failed.
    let before = space.identities::<Pod>().await;
    for (name, _) in &before[..2] {
        let deadline = Patch::Merge(json!({"spec": {"activeDeadlineSeconds": 1}}));
        space
            .api::<Pod>()
            .patch(name, &Default::default(), &deadline)
            .await
            .unwrap();
    }
    for (name, uid) in &before[..2] {
        let is_new = |pod: &Pod| pod.metadata.uid.as_ref() != Some(uid);
        space.until(name, "a new Pod", is_new).await;
    }

    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_rollout_that_another_budget_blocks_goes_on_reporting() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let pods = space.identities::<Pod>().await;

    space.kubectl("create pdb extra --selector app=etcd --min-available 1");
    cluster
        .edit(json!({"pod": {"annotations": {"rolled": "yes"}}}))
        .await;
    let message = cluster.reason("Refused").await;
    assert!(message.contains("PodDisruptionBudget"), "{message}");
    assert_eq!(space.identities::<Pod>().await, pods);

    space.kubectl("delete pdb extra");
    cluster.ready().await;
}

#[tokio::test]
async fn evictions_take_one_voter_and_no_more() {
    let space = Namespace::new().await;
    let spec = json!({"size": 5, "version": "3.5.37", "failover": {"after": "2s"}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    // The quota keeps an evicted Pod from coming back.
    space.limit_pods(4);
    let mut evicted = BTreeSet::new();
    // Returns how many members have been evicted so far.
    let mut try_to_evict_all = async || {
        for (name, _) in &members {
            let eviction = space.api::<Pod>().evict(name, &Default::default()).await;
            if eviction.is_ok() {
                evicted.insert(name);
            }
        }
        evicted.len()
    };
    eventually("one eviction", async || {
        (try_to_evict_all().await > 0).then_some(())
    })
    .await;
    throughout(15, async || assert_eq!(try_to_evict_all().await, 1)).await;
    writer.makes_progress().await;

    space.kubectl("delete quota pods");
    writer.verify(&cluster).await;
}
