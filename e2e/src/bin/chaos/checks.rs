//! What must hold whatever the faults were, beyond what the writers verify.

use std::{collections::HashSet, time::Duration};

use etcd_operator_e2e::{Acknowledged, Cluster, Namespace, history, minio::Minio};
use futures::future::join_all;
use serde_json::Value;

use crate::specs;

const STATUS_TIMEOUT: Duration = Duration::from_millis(500);

/// Asks the members directly, since a second cluster might not be behind the Service.
pub async fn assert_one_cluster(cluster: &Cluster<'_>, expected: u64) {
    let members = cluster.members().await;
    let questions = members
        .iter()
        .map(|member| cluster_id_of(cluster, &member.name));
    let ids = join_all(questions).await;
    assert!(
        ids.iter().flatten().all(|id| *id == expected),
        "two cluster IDs serve: {ids:x?}"
    );
}

/// `None` if the member does not answer at once.
async fn cluster_id_of(cluster: &Cluster<'_>, member: &str) -> Option<u64> {
    let ask = async { cluster.member_client(member).await?.status().await.ok() };
    let Ok(Some(status)) = tokio::time::timeout(STATUS_TIMEOUT, ask).await else {
        return None;
    };
    Some(status.header()?.cluster_id())
}

/// Restores a new cluster from the bucket alone. Returns how many acknowledged writes it had to
/// hold.
pub async fn restore_and_compare(
    minio: &Minio,
    age_keys: &Value,
    written: &[Acknowledged],
    revision: i64,
) -> usize {
    let space = Namespace::new().await;
    space.secret("own", minio.secret());
    space.secret("age", age_keys.clone());
    let copy = Cluster::apply(&space, "main", specs::copy());
    let status = space.restore("main", specs::restore(minio, revision)).await;
    assert_eq!(
        status.restored_revision,
        Some(revision),
        "{:?}",
        status.reason
    );

    let entries = history::state_at(&copy.client().await, 0).await;
    let mut restored = HashSet::new();
    for (key, value, _create_revision, mod_revision, ..) in &entries {
        assert!(key == value && *mod_revision <= revision);
        restored.insert((key.as_slice(), *mod_revision));
    }

    let expected: Vec<_> = written
        .iter()
        .filter(|write| write.revision <= revision)
        .collect();
    for write in &expected {
        let is_restored = restored.contains(&(write.key.as_bytes(), write.revision));
        assert!(is_restored, "revision {revision} lacks {}", write.key);
    }
    expected.len()
}
