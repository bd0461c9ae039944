//! The size of etcd's database: its quota, the NOSPACE alarm, and defragmentation.

use etcd_client::DeleteOptions;
use etcd_operator_e2e::{Cluster, Namespace, Writer, eventually, throughout};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

/// Writes until a write fails. `None` if it failed for another cause than the quota.
async fn fill(cluster: &Cluster<'_>, next_key: fn() -> String) -> Option<()> {
    let mut client = cluster.client().await;
    loop {
        if let Err(error) = client.put(next_key(), vec![0; 256 << 10], None).await {
            return error.to_string().contains("space exceeded").then_some(());
        }
    }
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_full_database_is_reclaimed_or_else_waits_for_a_larger_quota() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "version": "3.5.37", "etcd": {"quotaBackendBytes": "16Mi"}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;

    // Old revisions of one key can be compacted away.
    eventually("the alarm", async || {
        fill(&cluster, || "history".into()).await
    })
    .await;
    eventually("the alarm to clear", async || {
        space.events("AlarmCleared").await.pop()
    })
    .await;
    writer.makes_progress().await;

    // The first alarms may still be cleared, by squeezing the slack out of the file.
    eventually("live data to fill it", async || {
        fill(&cluster, || format!("live{}", fastrand::u64(..))).await?;
        let reason = cluster.status().await.reason?;
        (reason == "DatabaseFull").then_some(())
    })
    .await;
    let message = cluster.reason("DatabaseFull").await;
    assert!(
        message.contains("raise spec.etcd.quotaBackendBytes"),
        "{message}"
    );

    // The operator stops compacting and restarts nothing, and a backup can still be taken.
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

/// In bytes.
struct DatabaseSize {
    on_disk: i64,
    in_use: i64,
}

/// `None` unless every member answers.
async fn database_sizes(cluster: &Cluster<'_>) -> Option<Vec<DatabaseSize>> {
    let mut sizes = Vec::new();
    for member in cluster.members().await {
        let mut client = cluster.member_client(&member.name).await?;
        let status = client.status().await.ok()?;
        sizes.push(DatabaseSize {
            on_disk: status.db_size(),
            in_use: status.raft_used_db_size(),
        });
    }
    Some(sizes)
}

#[tokio::test]
async fn bloated_members_are_defragmented_with_the_leader_last() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "maintenance": {"defragment": {"enabled": false}}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;

    // Data that is written, deleted and compacted leaves free pages in the file.
    let mut client = cluster.client().await;
    for nth in 0..12 {
        let key = format!("bulk{nth}");
        client.put(key, vec![0; 1 << 20], None).await.unwrap();
    }
    let by_prefix = DeleteOptions::new().with_prefix();
    let deletion = client.delete("bulk", Some(by_prefix)).await.unwrap();
    let revision = deletion.header().unwrap().revision();
    client.compact(revision, None).await.unwrap();
    eventually("free pages", async || {
        let sizes = database_sizes(&cluster).await?;
        sizes.iter().all(|size| size.in_use < 4 << 20).then_some(())
    })
    .await;

    let leader = cluster.status().await.leader.unwrap();
    let edit = json!({"maintenance": {"defragment": {"enabled": true, "minFreeBytes": "4Mi"}}});
    cluster.change(edit).await;

    let sizes = database_sizes(&cluster).await.unwrap();
    assert!(sizes.iter().all(|size| size.on_disk < 4 << 20));
    let order = space.events("Defragmented").await;
    assert_eq!(order.len(), 3, "{order:?}");
    assert!(order[2].contains(&leader), "{order:?}");
    writer.verify(&cluster).await;
}
