//! Restores from a single snapshot, in place and into a new cluster.

use etcd_client::GetOptions;
use etcd_operator_api::{
    condition::{self, REVISION_BUMPED},
    restore::RestorePhase,
};
use etcd_operator_e2e::{Cluster, Namespace, Writer, bucket, eventually, throughout};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use serde_json::{Value, json};

/// The spec of a restore of the cluster `main` from this EtcdBackup.
fn from_backup(name: &str) -> Value {
    json!({"etcdCluster": {"name": "main"}, "backup": {"name": name}})
}

#[tokio::test]
async fn a_restore_in_place_moves_the_revision_forward_and_runs_once() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "version": "3.5.37",
        "pod": {"securityContext": {"runAsUser": 1000660000, "fsGroup": 1000660000}},
    });
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let address = cluster.client_url().await;

    cluster.put("key", "backed up").await;
    let backup = space.back_up("one").await.status.unwrap();
    let saved_revision = backup.etcd_revision.unwrap();
    cluster.put("key", "later").await;

    assert!(space.restore("main", from_backup("one")).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
    assert_eq!(cluster.client_url().await, address);
    let counted = space.kubectl("get etcdcluster main -o jsonpath={.status.earlierHistories}");
    assert_eq!(counted.trim(), "1");

    // The last revision that a client saw of the old cluster counts as compacted.
    let written = writer.acknowledged();
    let mut client = cluster.client().await;
    let old_id = written[0].cluster_id;
    let last_seen = written
        .iter()
        .rfind(|write| write.cluster_id == old_id)
        .unwrap();
    let at_last_seen = GetOptions::new().with_revision(last_seen.revision);
    let refusal = client.get("key", Some(at_last_seen)).await.unwrap_err();
    assert!(
        refusal.to_string().contains("compacted"),
        "a watcher must be made to list again"
    );

    let cluster_ids = writer
        .verify_kept(&cluster, |write| {
            write.cluster_id != old_id || write.revision <= saved_revision
        })
        .await;
    assert_eq!(cluster_ids.len(), 2);
    eventually("the old members and the staging to go", async || {
        let pods = space.list::<Pod>().await.len();
        let pvcs = space.list::<PersistentVolumeClaim>().await.len();
        let secrets = space.list::<Secret>().await.len();
        (pods == 3 && pvcs == 3 && secrets == 1).then_some(())
    })
    .await;

    // The same restore, created again, does not run.
    cluster.put("key", "after").await;
    space.kubectl("delete etcdrestore main");
    let repeated = space.restore("main", from_backup("one")).await;
    let reason = repeated.reason.unwrap();
    assert!(reason.starts_with("AlreadyApplied"), "{reason}");
    assert_eq!(cluster.get("key").await.unwrap(), "after");

    // As another attempt, it does.
    let mut again = from_backup("one");
    again["attempt"] = json!(2);
    assert!(space.restore("main", again).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
}

#[tokio::test]
async fn a_bad_backup_fails_with_its_cause_and_touches_nothing() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let writer = Writer::start(&cluster).await;
    let pod = space.identities::<Pod>().await.remove(0);

    space.back_up("good").await;
    space.back_up("overwritten").await;
    let good = bucket::read(&space, "good").await.unwrap();
    let mut altered = good.clone();
    altered[good.len() / 2] ^= 1;
    bucket::write(&space, "empty", &[]).await;
    bucket::write(&space, "truncated", &good[..good.len() - 100]).await;
    bucket::write(&space, "altered", &altered).await;
    bucket::write(&space, "overwritten", &good).await;
    let wrong_credentials = "[default]\naws_access_key_id = a\naws_secret_access_key = b";
    space.secret("wrong", json!({"credentials": wrong_credentials}));

    let assert_fails = async |file: &str, secret: &str, cause: &str| {
        let mut s3 = bucket::location(&space, file);
        s3["awsSecret"] = json!(secret);
        let spec = json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3});
        let status = space.restore("main", spec).await;
        assert!(
            !status.succeeded && status.reason.as_ref().unwrap().contains(cause),
            "{file}: {:?}",
            status.reason
        );
    };
    assert_fails("missing", "aws", "does not exist").await;
    assert_fails("empty", "aws", "is empty").await;
    assert_fails("truncated", "aws", "is truncated").await;
    assert_fails("altered", "aws", "has been altered").await;
    assert_fails(
        "overwritten",
        "aws",
        "not the snapshot that its manifest describes",
    )
    .await;
    assert_fails("good", "wrong", "InvalidAccessKeyId").await;
    assert_fails("good", "absent", "the Secret absent does not exist").await;

    // A good backup touches nothing either, in a restore of another name or in a dry run.
    let misnamed = space.restore("other", from_backup("good")).await;
    let reason = misnamed.reason.unwrap();
    assert!(reason.contains("spec.overwrite"), "{reason}");

    let mut dry_run = from_backup("good");
    dry_run["dryRun"] = json!(true);
    let status = space.restore("rehearsal", dry_run).await;
    assert_eq!(status.phase, Some(RestorePhase::Succeeded));
    assert!(!status.succeeded);

    assert!(space.identities::<Pod>().await.contains(&pod));
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn a_new_cluster_starts_from_the_bucket_alone_and_never_empty() {
    let source = Namespace::new().await;
    let space = Namespace::new().await;

    let spec = json!({"size": 1, "version": "3.5.37"});
    source.cluster(spec).await.put("key", "carried over").await;
    source.back_up("one").await;
    let s3 = bucket::location(&source, "one");
    drop(source);

    let spec = json!({"size": 3, "version": "3.6.18", "restoreFrom": "seed"});
    let cluster = Cluster::apply(&space, "copy", spec);
    cluster.reason("WaitingForRestore").await;
    throughout(2, async || assert!(space.list::<Pod>().await.is_empty())).await;

    space.secret("aws", bucket::credentials());
    let spec = json!({"etcdCluster": {"name": "copy"}, "backupStorageType": "S3", "s3": s3});
    assert!(space.restore("seed", spec).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "carried over");
    Writer::start(&cluster).await.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn etcd_3_4_is_restored_under_anti_affinity_with_its_revision_bumped() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "version": "3.4.23", "pod": {"antiAffinity": true}});
    let cluster = space.cluster(spec).await;

    cluster.put("key", "backed up").await;
    space.back_up("one").await;
    cluster.put("key", "later").await;

    assert!(space.restore("main", from_backup("one")).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
    let conditions = cluster.ready().await.conditions;
    assert_eq!(condition::find(&conditions, REVISION_BUMPED), None);
    let revision = etcd_operator_e2e::history::revision(&mut cluster.client().await).await;
    assert!(revision > 1_000_000_000);
    Writer::start(&cluster).await.verify(&cluster).await;
}
