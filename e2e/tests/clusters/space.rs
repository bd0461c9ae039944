use etcd_client::DeleteOptions;
use etcd_operator_e2e::{Namespace, Writer, eventually, throughout};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

#[tokio::test]
async fn a_full_database_is_reclaimed_or_else_waits_for_a_larger_quota() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "version": "3.5.37", "etcd": {"quotaBackendBytes": "16Mi"}}))
        .await;
    let (writer, pods) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await,
    );
    let fill = async |key: fn() -> String| {
        let mut client = cluster.client().await;
        loop {
            if let Err(error) = client.put(key(), vec![0; 256 << 10], None).await {
                return error.to_string().contains("space exceeded").then_some(());
            }
        }
    };
    eventually("the alarm", async || fill(|| "history".into()).await).await;
    eventually("the alarm to clear", async || {
        space.events("AlarmCleared").await.pop()
    })
    .await;
    writer.makes_progress().await;

    // The first alarms may still be cleared, by squeezing the slack out of the file.
    eventually("live data to fill it", async || {
        fill(|| format!("live{}", fastrand::u64(..))).await?;
        cluster
            .status()
            .await
            .reason
            .filter(|reason| reason == "DatabaseFull")
    })
    .await;
    assert!(
        cluster
            .reason("DatabaseFull")
            .await
            .contains("raise spec.etcd.quotaBackendBytes")
    );
    let compactions = space.events("Compacted").await;
    throughout(5, async || {
        assert_eq!(space.events("Compacted").await, compactions)
    })
    .await;
    assert!(space.back_up("while-full").await.status.unwrap().succeeded);
    assert_eq!(space.identities::<Pod>().await, pods);

    cluster
        .change(json!({"etcd": {"quotaBackendBytes": "64Mi"}}))
        .await;
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn bloated_members_are_defragmented_with_the_leader_last() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "maintenance": {"defragment": {"enabled": false}}}))
        .await;
    let (writer, mut client) = (Writer::start(&cluster).await, cluster.client().await);
    for nth in 0..12 {
        client
            .put(format!("bulk{nth}"), vec![0; 1 << 20], None)
            .await
            .unwrap();
    }
    let deleted = client
        .delete("bulk", Some(DeleteOptions::new().with_prefix()))
        .await
        .unwrap();
    client
        .compact(deleted.header().unwrap().revision(), None)
        .await
        .unwrap();
    let sizes = async || {
        let mut sizes = Vec::new();
        for member in cluster.members().await {
            let status = cluster
                .member_client(&member.name)
                .await?
                .status()
                .await
                .ok()?;
            sizes.push((status.db_size(), status.raft_used_db_size()));
        }
        Some(sizes)
    };
    eventually("free pages", async || {
        sizes()
            .await
            .filter(|all| all.iter().all(|size| size.1 < 4 << 20))
    })
    .await;

    let leader = cluster.status().await.leader.unwrap();
    cluster
        .change(json!({"maintenance": {"defragment": {"enabled": true, "minFreeBytes": "4Mi"}}}))
        .await;
    assert!(sizes().await.unwrap().iter().all(|size| size.0 < 4 << 20));
    let order = space.events("Defragmented").await;
    assert!(order.len() == 3 && order[2].contains(&leader), "{order:?}");
    writer.verify(&cluster).await;
}
