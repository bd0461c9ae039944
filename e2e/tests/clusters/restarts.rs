use etcd_operator_e2e::{Namespace, Writer, eventually, throughout};
use k8s_openapi::api::core::v1::Pod;
use kube::api::Patch;
use serde_json::json;

#[tokio::test]
async fn a_stopped_pod_returns_as_the_same_member() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    let all_return = async |stop: &dyn Fn() -> String, count: usize| {
        let before = space.identities::<Pod>().await;
        stop();
        let renewed = async || {
            space
                .identities::<Pod>()
                .await
                .iter()
                .filter(|pod| !before.contains(pod))
                .count()
        };
        eventually("new Pods", async || {
            (renewed().await == count).then_some(())
        })
        .await;
        writer.makes_progress().await;
        cluster.ready().await;
    };
    all_return(
        &|| space.kubectl(&format!("delete pod {}", members[0].0)),
        1,
    )
    .await;
    all_return(&|| space.kubectl("delete pod --all"), 3).await;
    all_return(
        &|| space.kubectl("delete pod --all --force --grace-period 0"),
        3,
    )
    .await;

    // kubelet ends a Pod that passes its deadline just as one that it evicts: the object stays, as Failed.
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
        space
            .until::<Pod>(name, "a new Pod", |pod| {
                pod.metadata.uid.as_ref() != Some(uid)
            })
            .await;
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
        .edit(json!({"pod": {"labels": {"rolled": "yes"}}}))
        .await;
    assert!(
        cluster
            .reason("Refused")
            .await
            .contains("PodDisruptionBudget")
    );
    assert_eq!(space.identities::<Pod>().await, pods);
    space.kubectl("delete pdb extra");
    cluster.ready().await;
}

#[tokio::test]
async fn evictions_take_one_voter_and_no_more() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 5, "version": "3.5.37", "failover": {"after": "2s"}}))
        .await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    space.limit_pods(4);
    let mut evicted = std::collections::BTreeSet::new();
    let mut evict_all = async || {
        for (name, _) in &members {
            if space
                .api::<Pod>()
                .evict(name, &Default::default())
                .await
                .is_ok()
            {
                evicted.insert(name);
            }
        }
        evicted.len()
    };
    eventually("one eviction", async || {
        (evict_all().await > 0).then_some(())
    })
    .await;
    throughout(15, async || assert_eq!(evict_all().await, 1)).await;
    writer.makes_progress().await;
    space.kubectl("delete quota pods");
    writer.verify(&cluster).await;
}
