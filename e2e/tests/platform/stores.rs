//! What an install says about stores: a proxy, its CAs, and the endpoints that it allows.

use etcd_operator_api::backup::BackupPhase;
use etcd_operator_e2e::{
    Namespace,
    backups::continuous,
    bucket, lab,
    minio::Minio,
    mock::Mock,
    target::{self, HOME},
};
use serde_json::json;

use crate::turn;

#[tokio::test]
async fn lab_backups_and_staging_pods_use_the_installs_proxy_and_cas_and_only_its_endpoints() {
    let _turn = turn().await;
    let space = Namespace::new().await;
    let minio = Minio::new(lab::hub(), true).await;
    let proxy = Mock::proxy_to(minio.address);
    // Nothing listens here, so only the proxy leads to the store.
    let endpoint = format!("https://{}:1", lab::hub());

    let bundle = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "store-ca"},
        "data": {"ca.crt": minio.ca},
    });
    let apply = ["-n", HOME, "apply", "-f", "-"];
    target::try_run("kubectl", &apply, &bundle.to_string()).unwrap();
    let env = json!([
        {"name": "HTTPS_PROXY", "value": proxy.url()},
        {"name": "NO_PROXY", "value": "direct.example"},
    ]);
    target::helm_install(&format!(
        "--set caBundle.configMap=store-ca --set allowedEndpoints={{{endpoint}}} \
         --set-json env={env}"
    ));

    // The backup's own Secret has no CA.
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("own", json!({"credentials": minio.secret()["credentials"]}));
    let mut s3 = minio.location("log");
    s3["endpoint"] = json!(endpoint);
    space.start_log(continuous(s3)).await;

    cluster.put("key", "value").await;
    let revision = cluster.all_logged().await;
    let dry_run = space.rehearse(json!({"backup": {"name": "log"}})).await;
    assert_eq!(dry_run.restored_revision, Some(revision));
    assert!(proxy.count("connect ") >= 2);

    // Any other endpoint is refused, to a backup and to a restore.
    let elsewhere = bucket::location(&space, "other");
    space.create("EtcdBackup", "other", continuous(elsewhere.clone()));
    let backup = space
        .backup_when("other", "the refusal", |status| {
            status.phase == Some(BackupPhase::Failed)
        })
        .await;
    let restore = space
        .rehearse(json!({"backupStorageType": "S3", "s3": elsewhere}))
        .await;
    for reason in [backup.reason.unwrap(), restore.reason.unwrap()] {
        assert!(reason.contains("does not allow the endpoint"), "{reason}");
        assert!(reason.contains(&endpoint), "{reason}");
    }
}
