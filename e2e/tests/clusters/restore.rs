use etcd_client::GetOptions;
use etcd_operator_api::{
    condition::{self, REVISION_BUMPED},
    restore::RestorePhase,
};
use etcd_operator_e2e::{Cluster, Namespace, Writer, bucket, eventually, throughout};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use serde_json::{Value, json};

fn from_backup(name: &str) -> Value {
    json!({"etcdCluster": {"name": "main"}, "backup": {"name": name}})
}

#[tokio::test]
async fn a_restore_in_place_moves_the_revision_forward_and_runs_once() {
    let space = Namespace::new().await;
    let security = json!({"runAsUser": 1000660000, "fsGroup": 1000660000});
    let cluster = space
        .cluster(json!({"size": 3, "version": "3.5.37", "pod": {"securityContext": security}}))
        .await;
    let (writer, address) = (Writer::start(&cluster).await, cluster.client_url().await);
    cluster.put("key", "backed up").await;
    let saved = space
        .back_up("one")
        .await
        .status
        .unwrap()
        .etcd_revision
        .unwrap();
    cluster.put("key", "later").await;

    assert!(space.restore("main", from_backup("one")).await.succeeded);
    assert_eq!(
        (
            cluster.get("key").await.unwrap(),
            cluster.client_url().await
        ),
        ("backed up".into(), address)
    );
    let (written, mut client) = (writer.acknowledged(), cluster.client().await);
    let old_id = written[0].cluster_id;
    let last_seen = written
        .iter()
        .rfind(|write| write.cluster_id == old_id)
        .unwrap()
        .revision;
    let stale = client
        .get("key", Some(GetOptions::new().with_revision(last_seen)))
        .await;
    assert!(
        stale.unwrap_err().to_string().contains("compacted"),
        "a watcher must be made to list again"
    );
    assert_eq!(
        writer
            .verify_kept(&cluster, |write| write.cluster_id != old_id
                || write.revision <= saved)
            .await
            .len(),
        2
    );
    let leftovers = async || {
        (
            space.list::<Pod>().await.len(),
            space.list::<PersistentVolumeClaim>().await.len(),
            space.list::<Secret>().await.len(),
        )
    };
    eventually("the old members and the staging to go", async || {
        (leftovers().await == (3, 3, 1)).then_some(())
    })
    .await;

    cluster.put("key", "after").await;
    space.kubectl("delete etcdrestore main");
    assert!(
        space
            .restore("main", from_backup("one"))
            .await
            .reason
            .unwrap()
            .starts_with("AlreadyApplied")
    );
    assert_eq!(cluster.get("key").await.unwrap(), "after");
    let mut again = from_backup("one");
    again["attempt"] = json!(2);
    assert!(space.restore("main", again).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
}

#[tokio::test]
async fn a_bad_backup_fails_with_its_cause_and_touches_nothing() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let (writer, pod) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await.remove(0),
    );
    space.back_up("good").await;
    space.back_up("overwritten").await;
    let good = bucket::read(&space, "good").await.unwrap();
    let mut altered = good.clone();
    altered[good.len() / 2] ^= 1;
    let files: [(&str, &[u8]); 4] = [
        ("empty", &[]),
        ("truncated", &good[..good.len() - 100]),
        ("altered", &altered),
        ("overwritten", &good),
    ];
    for (name, bytes) in files {
        bucket::write(&space, name, bytes).await;
    }
    space.secret(
        "wrong",
        json!({"credentials": "[default]\naws_access_key_id = a\naws_secret_access_key = b"}),
    );

    let cases = [
        ("missing", "aws", "does not exist"),
        ("empty", "aws", "is empty"),
        ("truncated", "aws", "is truncated"),
        ("altered", "aws", "has been altered"),
        (
            "overwritten",
            "aws",
            "not the snapshot that its manifest describes",
        ),
        ("good", "wrong", "InvalidAccessKeyId"),
        ("good", "absent", "the Secret absent does not exist"),
    ];
    for (file, secret, cause) in cases {
        let mut s3 = bucket::location(&space, file);
        s3["awsSecret"] = json!(secret);
        let status = space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3}),
            )
            .await;
        assert!(
            !status.succeeded && status.reason.as_ref().unwrap().contains(cause),
            "{file}: {:?}",
            status.reason
        );
    }
    assert!(
        space
            .restore("other", from_backup("good"))
            .await
            .reason
            .unwrap()
            .contains("spec.overwrite")
    );
    let mut rehearsal = from_backup("good");
    rehearsal["dryRun"] = json!(true);
    let status = space.restore("rehearsal", rehearsal).await;
    assert_eq!(
        (status.phase, status.succeeded),
        (Some(RestorePhase::Succeeded), false)
    );

    assert!(space.identities::<Pod>().await.contains(&pod));
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn a_new_cluster_starts_from_the_bucket_alone_and_never_empty() {
    let (source, space) = (Namespace::new().await, Namespace::new().await);
    source
        .cluster(json!({"size": 1, "version": "3.5.37"}))
        .await
        .put("key", "carried over")
        .await;
    source.back_up("one").await;
    let s3 = bucket::location(&source, "one");
    drop(source);

    let cluster = Cluster::apply(
        &space,
        "copy",
        json!({"size": 3, "version": "3.6.18", "restoreFrom": "seed"}),
    );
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
async fn etcd_3_4_is_restored_under_anti_affinity_and_says_that_it_cannot_bump() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "version": "3.4.23", "pod": {"antiAffinity": true}}))
        .await;
    cluster.put("key", "backed up").await;
    space.back_up("one").await;
    cluster.put("key", "later").await;
    assert!(space.restore("main", from_backup("one")).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
    assert!(
        !condition::find(&cluster.ready().await.conditions, REVISION_BUMPED)
            .unwrap()
            .holds()
    );
    Writer::start(&cluster).await.verify(&cluster).await;
}
