//! `kubectl etcd`, command by command, on one cluster with TLS and authentication.

use std::os::unix::fs::symlink;

use etcd_operator_e2e::{Cluster, Namespace, bucket, lab, mock::Mock, target};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

const PASSWORD: &str = "in-no-report";

#[tokio::test]
async fn the_plugin_shows_backs_up_restores_and_repairs_a_secured_cluster() {
    let space = Namespace::new().await;
    assert_complains(&space, "status", "has no EtcdCluster");
    assert_eq!(space.plugin("restore --revision 2 --ago 1m", "").code, 2);

    let spec = json!({
        "size": 1,
        "TLS": {"auto": {}},
        "auth": {},
        "pod": {"etcdEnv": [{"name": "ETCD_OLD_PASSWORD", "value": PASSWORD}]},
    });
    let cluster = space.cluster(spec).await;
    assert_complains(&space, "backup", "has no recurring EtcdBackup");
    let status = space.plugin_output("status");
    assert!(status.contains("Nothing backs it up"), "{status}");

    backs_up_through_a_continuous_backup(&space);
    let good_revision = writes_a_good_value_and_then_a_bad_one(&space).await;
    shows_the_cluster_and_its_backups(&space);
    completes_names_and_commands(&space);
    restores_once_confirmed(&space, good_revision);
    let member = rebuilds_and_restarts(&cluster).await;
    assert_complains(&space, "recover --yes", "no recovery is on offer");
    backs_up_once_to_a_url(&space).await;
    reports_without_secrets(&space, &member).await;

    cluster.edit(json!({"size": 0})).await;
    assert_eq!(space.plugin("status", "").code, 3);
}

#[track_caller]
fn assert_complains(space: &Namespace, command: &str, complaint: &str) {
    let errors = space.plugin(command, "").errors;
    assert!(errors.contains(complaint), "{errors}");
}

fn backs_up_through_a_continuous_backup(space: &Namespace) {
    space.secret("aws", bucket::credentials());
    let spec = json!({
        "etcdCluster": {"name": "main"},
        "storageType": "S3",
        "s3": bucket::location(space, "log"),
        "continuous": {},
    });
    space.create("EtcdBackup", "log", spec);

    let output = space.plugin_output("backup");
    assert!(output.starts_with("stored revision"), "{output}");
}

/// Returns the revision of the good value, once the log has both.
async fn writes_a_good_value_and_then_a_bad_one(space: &Namespace) -> i64 {
    let output = space.plugin_output("ctl -- put key good -w json");
    let written: Value = serde_json::from_str(&output).unwrap();
    let revision = written["header"]["revision"].as_i64().unwrap();
    space.plugin_output("ctl -- put key bad");

    let without_a_key = space.plugin("ctl -- get", "");
    assert_eq!(without_a_key.code, 128, "etcdctl's own code");

    space
        .backup_when("log", "the log", |status| {
            let range = status.recoverable.as_ref();
            range.is_some_and(|range| range.to_revision > revision)
        })
        .await;
    revision
}

fn shows_the_cluster_and_its_backups(space: &Namespace) {
    let output = space.plugin_output("status main -o json");
    let status: Value = serde_json::from_str(&output).unwrap();
    let member = &status["members"][0];
    assert_eq!(member["lag"], json!(0));
    assert_eq!(status["quotaBytes"], json!(2u64 << 30));
    assert_eq!(status["next"], json!([]));
    assert!(member["dbBytes"].as_u64() > Some(0), "{status}");
    assert!(status["certificateExpiry"].is_string(), "{status}");

    let backups = space.plugin_output("backups -o yaml");
    assert!(backups.contains("toRevision"), "{backups}");
}

fn completes_names_and_commands(space: &Namespace) {
    let backups = complete(&["-n", &space.name, "restore", "--backup", ""]);
    assert_eq!(backups, "log\n:4\n");
    assert_eq!(complete(&["res"]), "restore\nrestart\n:4\n");
}

/// What the plugin offers after these words, under the name by which kubectl asks it.
fn complete(typed: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("kubectl_complete-etcd");
    let plugin = format!("{}/kubectl-etcd", target::setting("E2E_BINARIES"));
    symlink(plugin, &link).unwrap();
    target::try_run(link.to_str().unwrap(), typed, "").unwrap()
}

fn restores_once_confirmed(space: &Namespace, revision: i64) {
    let restore = format!("restore --revision {revision}");
    assert_eq!(space.plugin(&restore, "").code, 4);
    assert_eq!(space.plugin(&restore, "other\n").code, 4);

    let out_of_reach = space.plugin("restore --dry-run --revision 999999", "");
    assert_eq!(out_of_reach.code, 1);

    let confirmed = space.plugin(&restore, "main\n");
    let errors = confirmed.errors;
    assert_eq!(confirmed.code, 0, "{errors}");
    assert!(errors.contains("Every later write is lost"), "{errors}");
    let value = space.plugin_output("ctl -- get key --print-value-only");
    assert_eq!(value, "good\n");
}

/// Returns the name of the member that the cluster ends with.
async fn rebuilds_and_restarts(cluster: &Cluster<'_>) -> String {
    let space = cluster.space;

    let old = cluster.ready().await.leader.unwrap();
    let to_nowhere = format!("rebuild {old} --node nowhere");
    assert_complains(space, &to_nowhere, "does not exist");
    let output = space.plugin_output(&format!("rebuild {old}"));
    assert!(output.contains("has replaced"), "{output}");

    let member = cluster.ready().await.leader.unwrap();
    let before = space.get::<Pod>(&member).await.metadata.uid;
    space.plugin_output("restart");
    assert_ne!(space.get::<Pod>(&member).await.metadata.uid, before);
    member
}

async fn backs_up_once_to_a_url(space: &Namespace) {
    let endpoint = target::setting("E2E_S3_ENDPOINT");
    let path = format!("{}/{}", bucket::name(), bucket::key(space, "once"));
    space.plugin_output(&format!(
        "backup --to s3://{path} --secret aws --endpoint {endpoint}"
    ));
    assert!(bucket::read(space, "once").await.is_some());
}

async fn reports_without_secrets(space: &Namespace, member: &str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.tar.gz").display().to_string();
    space.plugin_output(&format!("report --file {file}"));
    let names = target::run(&format!("tar -tf {file}"));
    let report = target::run(&format!("tar -xOf {file}"));

    let member_log = format!("logs/{member}.etcd.log");
    assert!(names.contains(&member_log), "{names}");
    assert!(names.contains("logs/etcd-operator-"), "{names}");

    let root = space.login("main-etcd-user-root").await;
    for secret in [PASSWORD, "PRIVATE KEY", root.get("password")] {
        assert!(!report.contains(secret));
    }
    assert!(report.contains("ETCD_OLD_PASSWORD"));
    assert!(report.contains("reason: MemberPromoted"));
}

#[tokio::test]
async fn lab_the_plugin_goes_through_a_proxy_unless_no_proxy_names_the_api_server() {
    let space = Namespace::new().await;
    space.cluster(json!({"size": 1})).await;
    let api_server = std::net::SocketAddr::new(lab::hub(), 6443);
    let proxy = Mock::proxy_to(api_server);
    let plugin = format!("{}/kubectl-etcd", target::setting("E2E_BINARIES"));
    let status_with = |no_proxy: &str| {
        let variables = format!("HTTPS_PROXY={} NO_PROXY={no_proxy}", proxy.url());
        let kubeconfig = target::setting("E2E_KUBECONFIG");
        let flags = format!("--kubeconfig {kubeconfig} -n {}", space.name);
        target::run(&format!(
            "env -u no_proxy {variables} {plugin} {flags} status"
        ))
    };

    assert!(status_with(&lab::hub().to_string()).contains("is Ready"));
    assert_eq!(proxy.count("connect "), 0);
    let through_proxy = status_with("other.example");
    assert!(
        through_proxy.contains("Alarms:") && !through_proxy.contains("No figures"),
        "{through_proxy}"
    );
    assert!(proxy.count("connect ") > 0);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_the_plugin_follows_a_kubeconfigs_proxy_url_and_its_oidc_and_exec_logins() {
    let space = Namespace::new().await;
    space.cluster(json!({"size": 1})).await;
    let name = &space.name;
    space.kubectl(&format!(
        "create rolebinding user --clusterrole cluster-admin --serviceaccount {name}:default"
    ));
    // An ID token is a JWT that is sent as a bearer token, as this one is.
    let token = space.kubectl("create token default").trim().to_owned();
    let credential = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": token},
    });
    let exec = json!({"exec": {
        "apiVersion": credential["apiVersion"],
        "command": "echo",
        "args": [credential.to_string()],
        "interactiveMode": "Never",
    }});
    let oidc = json!({"auth-provider": {"name": "oidc", "config": {"id-token": token}}});
    let plugin = format!("{}/kubectl-etcd", target::setting("E2E_BINARIES"));
    let admin = space.kubectl("config view --raw --minify -o json");

    for login in [exec, oidc] {
        let proxy = Mock::proxy_to(std::net::SocketAddr::new(lab::hub(), 6443));
        let mut kubeconfig: Value = serde_json::from_str(&admin).unwrap();
        kubeconfig["users"][0]["user"] = login;
        kubeconfig["clusters"][0]["cluster"]["proxy-url"] = json!(proxy.url());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig.to_string()).unwrap();
        let path = file.path().display();

        let status = target::run(&format!(
            "env -u no_proxy -u NO_PROXY {plugin} --kubeconfig {path} -n {name} status"
        ));
        assert!(status.contains("is Ready"), "{status}");
        assert!(!status.contains("No figures"), "{status}");
        assert!(proxy.count("connect ") > 0);
    }
}
