//! etcd's authentication: declared users and roles, their passwords, and the operator's own access.

use etcd_client::UserAddOptions;
use etcd_operator_api::names::RECOVER_QUORUM_ANNOTATION;
use etcd_operator_e2e::{
    Cluster, Login, Namespace, Writer, eventually,
    target::{self, HOME, OPERATORS},
    throughout,
};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::{Value, json};

/// An entry of `spec.auth.users` that may read and write under one prefix.
fn user_with_prefix(name: &str, prefix: &str) -> Value {
    json!({"name": name, "permissions": [{"prefix": prefix, "access": "ReadWrite"}]})
}

async fn assert_denied(cluster: &Cluster<'_>, login: &Login, key: &str, cause: &str) {
    let refusal = cluster.write_as(login, key).await.unwrap_err();
    assert!(refusal.contains(cause), "{refusal}");
}

async fn user_names(cluster: &Cluster<'_>) -> Vec<String> {
    let listed = cluster.client().await.user_list().await.unwrap();
    listed.users().to_vec()
}

/// One line of each private key and password in the namespace's Secrets.
async fn secret_lines(space: &Namespace) -> Vec<String> {
    let mut lines = Vec::new();
    for secret in space.list::<Secret>().await {
        for (key, value) in secret.data.unwrap_or_default() {
            if key.ends_with("key") || key == "password" {
                let text = String::from_utf8(value.0).unwrap();
                let first_of_body = text.lines().find(|line| !line.starts_with("-----"));
                lines.extend(first_of_body.map(str::to_owned));
            }
        }
    }
    lines
}

/// Nothing that a Secret in the namespace hides, nor `stored`, is in a log, an Event, a status or
/// a Pod.
async fn assert_nothing_leaks(space: &Namespace, stored: &str) {
    let logs = OPERATORS.map(|operator| {
        let selector = target::selector(operator);
        target::run(&format!("kubectl -n {HOME} logs --tail -1 -l {selector}"))
    });
    let objects = space.kubectl("get etcd,etcdbackup,etcdrestore,event,pod,pvc,configmap -o json");
    let shown = logs.concat() + &objects;
    let hidden = secret_lines(space).await;

    assert!(hidden.len() >= 3);
    assert!(shown.contains(&space.name));
    assert!(hidden.iter().all(|line| !shown.contains(line)));
    assert!(!shown.contains(stored));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn declared_users_get_their_prefix_only_and_outlast_a_restore_of_older_passwords() {
    let space = Namespace::new().await;
    let mut proxy = user_with_prefix("proxy", "/proxy/");
    proxy["authentication"] = json!("Certificate");
    proxy["roles"] = json!(["reader"]);
    let auth = json!({
        "users": [user_with_prefix("app", "/app/"), proxy, user_with_prefix("leaver", "/")],
        "roles": [{"name": "reader", "permissions": [{"prefix": "", "access": "Read"}]}],
    });
    let spec = json!({"size": 3, "TLS": {"auto": {}}, "auth": auth});
    let cluster = space.cluster(spec).await;

    // Each user writes under its own prefix, and nowhere else.
    let [app, by_certificate, leaver] = space
        .logins([
            "main-etcd-user-app",
            "main-etcd-user-proxy",
            "main-etcd-user-leaver",
        ])
        .await;
    cluster.write_as(&app, "/app/a").await.unwrap();
    cluster.write_as(&by_certificate, "/proxy/a").await.unwrap();
    assert_denied(&cluster, &app, "/app0", "permission denied").await;
    assert_denied(&cluster, &by_certificate, "/app/a", "permission denied").await;
    let no_user = space.login("main-etcd-client").await;
    assert_denied(&cluster, &no_user, "/app/a", "etcdserver:").await;

    // The backup holds the first passwords, and a user that the spec does not declare.
    cluster
        .client()
        .await
        .user_add("by-hand", "secret", None)
        .await
        .unwrap();
    cluster.put("marker", "a stored value").await;
    space.back_up("before").await;

    // One user gets another password and prefix, the others leave, and root's Secret is lost.
    let chosen = json!({"password": "with a $(SPACE) and a newline\n"});
    space.secret("chosen", chosen);
    let mut changed = user_with_prefix("app", "/new/");
    changed["passwordSecret"] = json!("chosen");
    space.kubectl("delete secret main-etcd-user-root");
    cluster.change(json!({"auth": {"users": [changed]}})).await;

    let assert_users_follow_spec = async || {
        let rotated = space.login("main-etcd-user-app").await;
        assert_eq!(rotated.get("password"), "with a $(SPACE) and a newline");
        cluster.write_as(&rotated, "/new/a").await.unwrap();
        assert_denied(&cluster, &rotated, "/app/a", "permission denied").await;
        for old in [&app, &leaver] {
            assert_denied(&cluster, old, "/new/a", "authentication failed").await;
        }
        assert_eq!(user_names(&cluster).await, ["app", "by-hand", "root"]);
    };
    assert_users_follow_spec().await;
    let leavers_secret = space.api::<Secret>().get_opt("main-etcd-user-leaver").await;
    assert!(leavers_secret.unwrap().is_none());

    // A restore brings back the data, but not the old accounts.
    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "before"}});
    assert_eq!(space.restore("main", restore).await.reason, None);
    assert_users_follow_spec().await;
    assert_eq!(cluster.get("marker").await.unwrap(), "a stored value");
    assert_nothing_leaks(&space, "a stored value").await;

    // A cluster without `spec.auth` cannot start from that backup.
    Cluster::apply(&space, "open", json!({"size": 1, "restoreFrom": "copy"}));
    let copy = json!({"etcdCluster": {"name": "open"}, "backup": {"name": "before"}});
    let reason = space.restore("copy", copy).await.reason.unwrap();
    assert!(reason.contains("Set spec.auth"), "{reason}");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn authentication_that_is_turned_on_by_hand_replaces_nobody_and_asks_for_the_password() {
    let space = Namespace::new().await;
    let spec = json!({"size": 2, "version": "3.5.16", "failover": {"after": "1s"}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;

    let etcdctl = format!("etcdctl --endpoints {}", cluster.client_url().await);
    for step in [
        "user add root:by-hand",
        "user grant-role root root",
        "auth enable",
    ] {
        target::run(&format!("{etcdctl} {step}"));
    }
    let message = cluster.reason("CredentialsNeeded").await;
    assert!(
        message.contains("spec.auth.rootPasswordSecret"),
        "{message}"
    );

    // With the wrong password, the operator goes on waiting.
    space.secret("root", json!({"password": "wrong"}));
    cluster
        .edit(json!({"auth": {"rootPasswordSecret": "root"}}))
        .await;
    cluster.reason("CredentialsNeeded").await;
    throughout(4, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;

    // With the right one, it manages the cluster again.
    space.secret("root", json!({"password": "by-hand"}));
    cluster.change(json!({"size": 3, "failover": null})).await;
    assert!(space.back_up("one").await.status.unwrap().succeeded);

    // Removing `spec.auth` leaves authentication on. Only `enabled: false` turns it off.
    cluster.change(json!({"auth": null})).await;
    assert_denied(&cluster, &Login::default(), "key", "user name is empty").await;
    cluster.change(json!({"auth": {"enabled": false}})).await;
    cluster.write_as(&Login::default(), "key").await.unwrap();

    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn every_version_is_reached_and_tended_with_tls_and_authentication_on() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "version": "3.4.23",
        "TLS": {"auto": {}},
        "auth": {},
        "etcd": {"quotaBackendBytes": "16Mi"},
    });
    let cluster = space.cluster(spec).await;

    cluster.put("marker", "kept").await;
    space.back_up("one").await;
    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);

    // The upgrade from 3.4 waits for authentication to be turned off.
    cluster.edit(json!({"version": "3.5.37"})).await;
    let message = cluster.reason("UnsupportedVersionChange").await;
    assert!(message.contains("spec.auth.enabled"), "{message}");
    cluster.change(json!({"auth": {"enabled": false}})).await;

    let writer = Writer::start(&cluster).await;
    for edit in [
        json!({"version": "3.7.5", "learners": 1, "auth": {"enabled": true}}),
        json!({"version": "3.6.18", "learners": 0}),
    ] {
        cluster.change(edit).await;
        let no_user = space.login("main-etcd-client").await;
        assert_denied(&cluster, &no_user, "key", "etcdserver:").await;

        // Fill the database, so that the operator has an alarm to clear.
        let mut client = cluster.client().await;
        let cleared_before = space.events("AlarmCleared").await.len();
        loop {
            let written = client.put("history", vec![0; 256 << 10], None).await;
            if written.is_err() {
                break;
            }
        }
        writer.makes_progress().await;
        eventually("the alarm's Event", async || {
            let cleared = space.events("AlarmCleared").await.len();
            (cleared >= cleared_before.max(1)).then_some(())
        })
        .await;
    }

    assert_eq!(cluster.get("marker").await.unwrap(), "kept");
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn quorum_is_recovered_with_tls_and_authentication_on_from_a_claim_or_a_running_survivor() {
    for ephemeral in [true, false] {
        let space = Namespace::new().await;
        let spec = json!({
            "size": 3,
            "TLS": {"auto": {}},
            "auth": {},
            "storage": {"ephemeral": ephemeral},
        });
        let cluster = space.cluster(spec).await;
        let writer = Writer::start(&cluster).await;
        let members = cluster.members().await;

        let kinds = if ephemeral { "pod" } else { "pvc,pod" };
        space.kubectl(&format!(
            "delete {kinds} {} {} --wait=false",
            members[0].name, members[1].name
        ));
        cluster.reason("RecoveryAwaitsConsent").await;

        let old_id = writer.acknowledged()[0].cluster_id;
        space.kubectl(&format!(
            "annotate etcd main {RECOVER_QUORUM_ANNOTATION}={old_id:x}"
        ));
        let recovery = cluster.replaced(&members[2].name).await.recovery.unwrap();

        assert!(recovery.revision >= writer.acknowledged()[10].revision);
        writer
            .verify_kept(&cluster, |write| {
                write.cluster_id != old_id || write.revision <= recovery.revision
            })
            .await;
        let no_user = space.login("main-etcd-client").await;
        assert_denied(&cluster, &no_user, "key", "etcdserver:").await;
    }
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_operator_gets_back_in_after_a_setting_or_the_loss_of_its_secrets_has_locked_it_out() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "TLS": {"auto": {}}, "auth": {}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    // A user that was made without a password cannot be given one.
    let no_password = UserAddOptions::new().with_no_pwd();
    cluster
        .client()
        .await
        .user_add("by-hand", "", Some(no_password))
        .await
        .unwrap();
    cluster
        .edit(json!({"auth": {"users": [{"name": "by-hand"}]}}))
        .await;
    let message = cluster.reason("Refused").await;
    assert!(message.contains("--no-password"), "{message}");
    let user = json!({"name": "by-hand", "authentication": "Certificate"});
    cluster.change(json!({"auth": {"users": [user]}})).await;

    // A flag makes a member turn the operator's certificate away, and is taken back.
    let flags = json!({"client-cert-allowed-hostname": "nobody"});
    cluster.edit(json!({"etcd": {"extraArgs": flags}})).await;
    let runs_with_flag = |pod: &Pod| {
        let has_flag = json!(pod).to_string().contains("=nobody");
        let is_ready = json!(pod.status).to_string().contains(r#""ready":true"#);
        has_flag && is_ready
    };
    eventually("a member with the flag", async || {
        space.list::<Pod>().await.into_iter().find(runs_with_flag)
    })
    .await;
    cluster.change(json!({"etcd": null})).await;

    // The Secrets of the token key and of root's password are lost.
    let pods = space.identities::<Pod>().await;
    space.kubectl("delete secret main-etcd-token main-etcd-user-root");
    eventually("a restart", async || {
        (space.identities::<Pod>().await != pods).then_some(())
    })
    .await;

    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}
