use etcd_operator_e2e::{Namespace, bucket, target};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

const PASSWORD: &str = "in-no-report";

#[tokio::test]
async fn the_plugin_shows_backs_up_restores_and_repairs_a_secured_cluster() {
    let space = Namespace::new().await;
    assert!(
        space
            .plugin("status", "")
            .errors
            .contains("has no EtcdCluster")
    );
    assert_eq!(space.plugin("restore --revision 2 --ago 1m", "").code, 2);
    let pod = json!({"etcdEnv": [{"name": "ETCD_OLD_PASSWORD", "value": PASSWORD}]});
    let cluster = space
        .cluster(json!({"size": 1, "TLS": {"auto": {}}, "auth": {}, "pod": pod}))
        .await;
    assert!(
        space
            .plugin("backup", "")
            .errors
            .contains("has no recurring EtcdBackup")
    );
    assert!(
        space
            .plugin_output("status")
            .contains("Nothing backs it up")
    );

    space.secret("aws", bucket::credentials());
    let s3 = bucket::location(&space, "log");
    space.create(
        "EtcdBackup",
        "log",
        json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "continuous": {}}),
    );
    assert!(space.plugin_output("backup").starts_with("stored revision"));
    let written: Value =
        serde_json::from_str(&space.plugin_output("ctl -- put key good -w json")).unwrap();
    let revision = written["header"]["revision"].as_i64().unwrap();
    space.plugin_output("ctl -- put key bad");
    assert_eq!(
        space.plugin("ctl -- get", "").code,
        128,
        "etcdctl's own code"
    );
    space
        .backup_when("log", "the log", |it| {
            it.recoverable
                .as_ref()
                .is_some_and(|it| it.to_revision > revision)
        })
        .await;

    let status: Value = serde_json::from_str(&space.plugin_output("status main -o json")).unwrap();
    assert_eq!(
        (
            &status["members"][0]["lag"],
            &status["quotaBytes"],
            &status["next"]
        ),
        (&json!(0), &json!(2u64 << 30), &json!([]))
    );
    assert!(
        status["members"][0]["dbBytes"].as_u64() > Some(0)
            && status["certificateExpiry"].is_string(),
        "{status}"
    );
    assert!(
        space
            .plugin_output("backups -o yaml")
            .contains("toRevision")
    );
    assert_eq!(
        complete(&["-n", &space.name, "restore", "--backup", ""]),
        "log\n:4\n"
    );
    assert_eq!(complete(&["res"]), "restore\nrestart\n:4\n");

    let restore = format!("restore --revision {revision}");
    assert_eq!(
        (
            space.plugin(&restore, "").code,
            space.plugin(&restore, "other\n").code
        ),
        (4, 4)
    );
    assert_eq!(
        space.plugin("restore --dry-run --revision 999999", "").code,
        1
    );
    let answer = space.plugin(&restore, "main\n");
    assert!(
        answer.code == 0 && answer.errors.contains("Every later write is lost"),
        "{}",
        answer.errors
    );
    assert_eq!(
        space.plugin_output("ctl -- get key --print-value-only"),
        "good\n"
    );

    let member = cluster.ready().await.leader.unwrap();
    assert!(
        space
            .plugin(&format!("rebuild {member} --node nowhere"), "")
            .errors
            .contains("does not exist")
    );
    assert!(
        space
            .plugin_output(&format!("rebuild {member}"))
            .contains("has replaced")
    );
    let member = cluster.ready().await.leader.unwrap();
    let before = space.get::<Pod>(&member).await.metadata.uid;
    space.plugin_output("restart");
    assert_ne!(space.get::<Pod>(&member).await.metadata.uid, before);
    assert!(
        space
            .plugin("recover --yes", "")
            .errors
            .contains("no recovery is on offer")
    );
    let (endpoint, path) = (
        target::setting("E2E_S3_ENDPOINT"),
        format!("{}/{}", bucket::name(), bucket::key(&space, "once")),
    );
    space.plugin_output(&format!(
        "backup --to s3://{path} --secret aws --endpoint {endpoint}"
    ));
    assert!(bucket::read(&space, "once").await.is_some());

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.tar.gz").display().to_string();
    space.plugin_output(&format!("report --file {file}"));
    let (names, report) = (
        target::run(&format!("tar -tf {file}")),
        target::run(&format!("tar -xOf {file}")),
    );
    assert!(
        names.contains(&format!("logs/{member}.etcd.log")) && names.contains("logs/etcd-operator-"),
        "{names}"
    );
    let root = space.login("main-etcd-user-root").await;
    assert!(
        [PASSWORD, "PRIVATE KEY", root.get("password")]
            .iter()
            .all(|secret| !report.contains(secret))
    );
    assert!(report.contains("ETCD_OLD_PASSWORD") && report.contains("reason: MemberPromoted"));

    cluster.edit(json!({"size": 0})).await;
    assert_eq!(space.plugin("status", "").code, 3);
}

fn complete(typed: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("kubectl_complete-etcd");
    std::os::unix::fs::symlink(
        format!("{}/kubectl-etcd", target::setting("E2E_BINARIES")),
        &link,
    )
    .unwrap();
    target::try_run(link.to_str().unwrap(), typed, "").unwrap()
}
