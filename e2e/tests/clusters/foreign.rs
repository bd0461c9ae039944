//! Backups that other tools have made, and files with no bucket.

use std::{fs, path::Path};

use etcd_client::UserAddOptions;
use etcd_operator_e2e::{
    Cluster, Namespace, age, archives,
    backups::continuous,
    bucket,
    lone_etcd::{Etcd, read_snapshot},
};
use etcd_operator_etcd::{Access, Client};
use serde_json::{Value, json};

async fn from_bucket(space: &Namespace, file: &str, bytes: &[u8]) -> Value {
    space.secret("aws", bucket::credentials());
    bucket::write(space, file, bytes).await;
    let s3 = bucket::location(space, file);
    json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3, "overwrite": true})
}

/// Stores `key`, and has authentication on with a root that has no password.
async fn locked_etcd(version: &str, home: &Path) -> (Etcd, Vec<u8>) {
    let mut etcd = Etcd::fresh(version, home).await;
    let client = &mut etcd.client;
    client.put("key", "foreign", None).await.unwrap();
    let mut reader = Client::new(&etcd.url, &Access::default()).await.unwrap();
    for user in ["root", "app"] {
        let no_password = UserAddOptions::new().with_no_pwd();
        client.user_add(user, "", Some(no_password)).await.unwrap();
    }
    let snapshot = read_snapshot(&mut reader).await;
    client.user_grant_role("root", "root").await.unwrap();
    client.auth_enable().await.unwrap();
    (etcd, snapshot)
}

#[tokio::test]
async fn a_snapshot_goes_to_a_file_and_comes_back_from_a_zip_of_it() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "TLS": {"auto": {}}, "auth": {}}))
        .await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("snapshot");
    let save = format!("backup --to-file {}", file.display());
    cluster.put("key", "saved").await;
    space.plugin_output(&save);
    cluster.put("key", "later").await;
    assert!(space.plugin(&save, "").errors.contains("exists already"));

    let snapshot = fs::read(&file).unwrap();
    fs::write(&file, archives::zip(&[("on-demand-1700000000", &snapshot)])).unwrap();
    space.plugin_output(&format!("restore --from-file {} --yes", file.display()));
    assert_eq!(cluster.get("key").await.unwrap(), "saved");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_dead_members_database_is_restored_when_asked_whatever_its_accounts() {
    let space = Namespace::new().await;
    let home = tempfile::tempdir().unwrap();
    let (etcd, _snapshot) = locked_etcd("3.5.16", home.path()).await;
    // etcd commits its database every tenth of a second.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    drop(etcd);
    let database = fs::read(home.path().join("data/member/snap/db")).unwrap();
    let archive = archives::tar_gz(&[("member/snap/db", &database), ("member/wal/0.wal", b"log")]);

    let auth = json!({"users": [{"name": "app", "roles": []}]});
    let spec = json!({"size": 1, "TLS": {"auto": {}}, "auth": auth, "restoreFrom": "main"});
    let cluster = Cluster::apply(&space, "main", spec);
    let mut restore = from_bucket(&space, "node.tar.gz", &archive).await;
    let reason = space.restore("main", restore.clone()).await.reason.unwrap();
    assert!(reason.contains("skipHashCheck"), "{reason}");
    let gives_the_failure = |status: &etcd_operator_api::cluster::EtcdClusterStatus| {
        let message = status
            .conditions
            .first()
            .and_then(|ready| ready.message.as_ref());
        message.is_some_and(|message| message.contains("skipHashCheck"))
    };
    cluster
        .until("the restore's failure", gives_the_failure)
        .await;

    restore["skipHashCheck"] = json!(true);
    assert!(space.restore("main", restore).await.succeeded);
    cluster.ready().await;
    assert_eq!(cluster.get("key").await.unwrap(), "foreign");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_gzipped_snapshot_with_a_root_that_is_no_administrator_is_restored() {
    let space = Namespace::new().await;
    let home = tempfile::tempdir().unwrap();
    let (_etcd, snapshot) = locked_etcd("3.4.23", home.path()).await;
    let cluster = space
        .cluster(json!({"size": 1, "version": "3.5.37", "auth": {}}))
        .await;

    let two = archives::zip(&[("monday", &snapshot), ("tuesday", &snapshot)]);
    let refused = space
        .restore("main", from_bucket(&space, "two.zip", &two).await)
        .await;
    let reason = refused.reason.unwrap();
    assert!(
        reason.contains("monday") && reason.contains("tuesday"),
        "{reason}"
    );

    let restore = from_bucket(&space, "one.gz", &archives::gzip(&snapshot)).await;
    assert!(space.restore("main", restore).await.succeeded);
    cluster.ready().await;
    assert_eq!(cluster.get("key").await.unwrap(), "foreign");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_user_that_a_restore_would_delete_is_named_first() {
    let space = Namespace::new().await;
    let auth = json!({"users": [{"name": "app"}]});
    let cluster = space.cluster(json!({"size": 1, "auth": auth})).await;
    space.secret("age", age::key_pair(""));
    let mut log = continuous(bucket::location(&space, "log"));
    log["encryption"] = json!({"secret": "age"});
    space.start_log(log).await;

    // An extra backup is encrypted as the recurring one is.
    let s3 = bucket::location(&space, "extra");
    let text = |field: &str| s3[field].as_str().unwrap();
    space.plugin_output(&format!(
        "backup --to s3://{} --secret aws --endpoint {}",
        text("path"),
        text("endpoint")
    ));
    let stored = bucket::read(&space, "extra").await.unwrap();
    assert!(stored.starts_with(b"age-encryption.org"));

    cluster.change(json!({"auth": {"users": null}})).await;
    let mut restore = from_bucket(&space, "copy", &stored).await;
    restore["encryption"] = json!({"secret": "age"});
    assert_eq!(space.rehearse(restore).await.dropped_users, ["app"]);
}
