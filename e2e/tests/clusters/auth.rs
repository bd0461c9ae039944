use etcd_operator_api::names::RECOVER_QUORUM_ANNOTATION;
use etcd_operator_e2e::{
    Cluster, Login, Namespace, Writer, eventually,
    target::{self, HOME, OPERATORS},
    throughout,
};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::{Value, json};

fn writer_of(name: &str, prefix: &str) -> Value {
    json!({"name": name, "permissions": [{"prefix": prefix, "access": "ReadWrite"}]})
}

async fn assert_denied(cluster: &Cluster<'_>, login: &Login, key: &str, cause: &str) {
    let refusal = cluster.write_as(login, key).await.unwrap_err();
    assert!(refusal.contains(cause), "{refusal}");
}

async fn users(cluster: &Cluster<'_>) -> Vec<String> {
    cluster
        .client()
        .await
        .user_list()
        .await
        .unwrap()
        .users()
        .to_vec()
}

/// Nothing that a Secret in the namespace hides, nor `stored`, is in a log, an Event, a status or a Pod.
async fn assert_discreet(space: &Namespace, stored: &str) {
    let logs = OPERATORS.map(|it| {
        target::run(&format!(
            "kubectl -n {HOME} logs --tail -1 -l {}",
            target::selector(it)
        ))
    });
    let shown = logs.concat()
        + &space.kubectl("get etcd,etcdbackup,etcdrestore,event,pod,pvc,configmap -o json");
    let entries = space
        .list::<Secret>()
        .await
        .into_iter()
        .flat_map(|secret| secret.data.unwrap_or_default());
    let hidden = entries
        .filter(|(key, _)| key.ends_with("key") || key == "password")
        .map(|(_, value)| String::from_utf8(value.0).unwrap());
    let lines: Vec<_> = hidden
        .filter_map(|text| {
            Some(
                text.lines()
                    .find(|line| !line.starts_with("-----"))?
                    .to_owned(),
            )
        })
        .collect();
    assert!(lines.len() >= 3 && shown.contains(&space.name));
    assert!(lines.iter().all(|line| !shown.contains(line)) && !shown.contains(stored));
}

#[tokio::test]
async fn declared_users_get_their_prefix_only_and_outlast_a_restore_of_older_passwords() {
    let space = Namespace::new().await;
    let roles = json!([{"name": "reader", "permissions": [{"prefix": "", "access": "Read"}]}]);
    let mut proxy = writer_of("proxy", "/proxy/");
    (proxy["authentication"], proxy["roles"]) = (json!("Certificate"), json!(["reader"]));
    let auth = json!({"users": [writer_of("app", "/app/"), proxy, writer_of("leaver", "/")], "roles": roles});
    let cluster = space
        .cluster(json!({"size": 3, "TLS": {"auto": {}}, "auth": auth}))
        .await;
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
    assert_denied(
        &cluster,
        &space.login("main-etcd-client").await,
        "/app/a",
        "etcdserver:",
    )
    .await;
    cluster
        .client()
        .await
        .user_add("by-hand", "secret", None)
        .await
        .unwrap();
    cluster.put("marker", "a stored value").await;
    space.back_up("before").await;

    space.secret(
        "chosen",
        json!({"password": "with a $(SPACE) and a newline\n"}),
    );
    let mut changed = writer_of("app", "/new/");
    changed["passwordSecret"] = json!("chosen");
    space.kubectl("delete secret main-etcd-user-root");
    cluster.change(json!({"auth": {"users": [changed]}})).await;
    let check = async || {
        let rotated = space.login("main-etcd-user-app").await;
        assert_eq!(rotated.get("password"), "with a $(SPACE) and a newline");
        cluster.write_as(&rotated, "/new/a").await.unwrap();
        assert_denied(&cluster, &rotated, "/app/a", "permission denied").await;
        for old in [&app, &leaver] {
            assert_denied(&cluster, old, "/new/a", "authentication failed").await;
        }
        assert_eq!(users(&cluster).await, ["app", "by-hand", "root"]);
    };
    check().await;
    assert!(
        space
            .api::<Secret>()
            .get_opt("main-etcd-user-leaver")
            .await
            .unwrap()
            .is_none()
    );

    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "before"}});
    assert_eq!(space.restore("main", restore).await.reason, None);
    check().await;
    assert_eq!(cluster.get("marker").await.unwrap(), "a stored value");
    assert_discreet(&space, "a stored value").await;

    Cluster::apply(&space, "open", json!({"size": 1, "restoreFrom": "copy"}));
    let refused = space
        .restore(
            "copy",
            json!({"etcdCluster": {"name": "open"}, "backup": {"name": "before"}}),
        )
        .await;
    assert!(refused.reason.unwrap().contains("Set spec.auth"));
}

#[tokio::test]
async fn authentication_that_is_turned_on_by_hand_replaces_nobody_and_asks_for_the_password() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 2, "version": "3.5.16", "failover": {"after": "1s"}}))
        .await;
    let (writer, pods) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await,
    );
    let etcdctl = format!("etcdctl --endpoints {}", cluster.client_url().await);
    for step in [
        "user add root:by-hand",
        "user grant-role root root",
        "auth enable",
    ] {
        target::run(&format!("{etcdctl} {step}"));
    }
    assert!(
        cluster
            .reason("CredentialsNeeded")
            .await
            .contains("spec.auth.rootPasswordSecret")
    );
    space.secret("root", json!({"password": "wrong"}));
    cluster
        .edit(json!({"auth": {"rootPasswordSecret": "root"}}))
        .await;
    cluster.reason("CredentialsNeeded").await;
    throughout(4, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;

    space.secret("root", json!({"password": "by-hand"}));
    cluster.change(json!({"size": 3, "failover": null})).await;
    assert!(space.back_up("one").await.status.unwrap().succeeded);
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
    let etcd = json!({"quotaBackendBytes": "16Mi"});
    let cluster = space
        .cluster(
            json!({"size": 3, "version": "3.4.23", "TLS": {"auto": {}}, "auth": {}, "etcd": etcd}),
        )
        .await;
    cluster.put("marker", "kept").await;
    space.back_up("one").await;
    assert!(
        space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
            )
            .await
            .succeeded
    );
    cluster.edit(json!({"version": "3.5.37"})).await;
    assert!(
        cluster
            .reason("UnsupportedVersionChange")
            .await
            .contains("spec.auth.enabled")
    );
    cluster.change(json!({"auth": {"enabled": false}})).await;
    let writer = Writer::start(&cluster).await;
    for spec in [
        json!({"version": "3.7.5", "learners": 1, "auth": {"enabled": true}}),
        json!({"version": "3.6.18", "learners": 0}),
    ] {
        cluster.change(spec).await;
        assert_denied(
            &cluster,
            &space.login("main-etcd-client").await,
            "key",
            "etcdserver:",
        )
        .await;
        let (mut client, cleared) = (
            cluster.client().await,
            space.events("AlarmCleared").await.len(),
        );
        while client
            .put("history", vec![0; 256 << 10], None)
            .await
            .is_ok()
        {}
        writer.makes_progress().await;
        eventually("the alarm's Event", async || {
            (space.events("AlarmCleared").await.len() >= cleared.max(1)).then_some(())
        })
        .await;
    }
    assert_eq!(cluster.get("marker").await.unwrap(), "kept");
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn quorum_is_recovered_with_tls_and_authentication_on_from_a_claim_or_a_running_survivor() {
    for (ephemeral, objects) in [(true, "pod"), (false, "pvc,pod")] {
        let space = Namespace::new().await;
        let spec = json!({"size": 3, "TLS": {"auto": {}}, "auth": {}, "storage": {"ephemeral": ephemeral}});
        let cluster = space.cluster(spec).await;
        let (writer, members) = (Writer::start(&cluster).await, cluster.members().await);
        space.kubectl(&format!(
            "delete {objects} {} {} --wait=false",
            members[0].name, members[1].name
        ));
        cluster.reason("RecoveryAwaitsConsent").await;
        let old_id = writer.acknowledged()[0].cluster_id;
        space.kubectl(&format!(
            "annotate etcd main {RECOVER_QUORUM_ANNOTATION}={old_id:x}"
        ));
        let kept = cluster.replaced(&members[2].name).await.recovery.unwrap();
        assert!(kept.revision >= writer.acknowledged()[10].revision);
        writer
            .verify_kept(&cluster, |write| {
                write.cluster_id != old_id || write.revision <= kept.revision
            })
            .await;
        assert_denied(
            &cluster,
            &space.login("main-etcd-client").await,
            "key",
            "etcdserver:",
        )
        .await;
    }
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_operator_gets_back_in_after_a_setting_or_the_loss_of_its_secrets_has_locked_it_out() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "TLS": {"auto": {}}, "auth": {}}))
        .await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    let options = etcd_client::UserAddOptions::new().with_no_pwd();
    cluster
        .client()
        .await
        .user_add("by-hand", "", Some(options))
        .await
        .unwrap();
    cluster
        .edit(json!({"auth": {"users": [{"name": "by-hand"}]}}))
        .await;
    assert!(cluster.reason("Refused").await.contains("--no-password"));
    cluster
        .change(json!({"auth": {"users": [{"name": "by-hand", "authentication": "Certificate"}]}}))
        .await;

    cluster
        .edit(json!({"etcd": {"extraArgs": {"client-cert-allowed-hostname": "nobody"}}}))
        .await;
    let is_up = |pod: &Pod| {
        json!(pod).to_string().contains("=nobody")
            && json!(pod.status).to_string().contains(r#""ready":true"#)
    };
    eventually("a member with the flag", async || {
        space.list::<Pod>().await.into_iter().find(is_up)
    })
    .await;
    cluster.change(json!({"etcd": null})).await;

    let pods = space.identities::<Pod>().await;
    space.kubectl("delete secret main-etcd-token main-etcd-user-root");
    eventually("a restart", async || {
        (space.identities::<Pod>().await != pods).then_some(())
    })
    .await;
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}
