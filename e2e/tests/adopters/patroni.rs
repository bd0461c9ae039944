use std::{fs, os::unix::fs::chown};

use etcd_operator_e2e::{
    Namespace,
    daemon::{Daemon, tool},
    eventually, target, throughout,
};
use serde_json::json;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

#[tokio::test]
async fn patroni_keeps_its_leader_through_a_rollout() {
    let space = Namespace::new().await;
    let user = json!({"name": "patroni", "permissions": [{"prefix": "/service/db/", "access": "ReadWrite"}]});
    let cluster = space
        .cluster(json!({"size": 3, "TLS": {"auto": {}}, "auth": {"users": [user]}}))
        .await;
    let address = cluster.client_url().await.replace("http://", "");
    // Outside the Pods, the Service has an address and no name.
    let names = json!({"TLS": {"auto": {"extraSANs": [address.trim_end_matches(":2379")]}}, "pod": {"labels": {"round": "1"}}});
    cluster.change(names).await;

    let (login, directory) = (
        space.login("main-etcd-user-patroni").await,
        tempfile::tempdir().unwrap(),
    );
    let (home, bin) = (directory.path().display(), tool("patroni/bin"));
    chown(directory.path(), Some(NOBODY), None).unwrap();
    login
        .0
        .iter()
        .for_each(|(key, value)| fs::write(directory.path().join(key), value).unwrap());
    let start = |nth: u16| {
        let (api, database) = (
            format!("127.0.0.1:{}", 8008 + nth),
            format!("127.0.0.1:{}", 5432 + nth),
        );
        let settings = json!({
            "scope": "db", "name": format!("db{nth}"), "restapi": {"listen": api, "connect_address": api},
            "etcd3": {
                "hosts": [address], "use_proxies": true, "protocol": "https",
                "username": login.get("username"), "password": login.get("password"),
                "cacert": format!("{home}/ca.crt"), "cert": format!("{home}/tls.crt"), "key": format!("{home}/tls.key"),
            },
            "bootstrap": {"dcs": {}},
            "postgresql": {
                "listen": database, "connect_address": database, "bin_dir": bin, "data_dir": format!("{home}/data{nth}"),
                "pgpass": format!("{home}/pgpass{nth}"), "parameters": {"unix_socket_directories": home.to_string()},
                "authentication": {"superuser": {"username": "postgres"}, "replication": {"username": "postgres"}},
            },
        });
        fs::write(format!("{home}/{nth}.yml"), settings.to_string()).unwrap();
        Daemon::start(&format!(
            "setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups env -C {home} HOME={home} {bin}/patroni {nth}.yml"
        ))
    };
    let query = |port: u16, sql| {
        target::try_run(
            &format!("{bin}/psql"),
            &[
                "-Atc",
                sql,
                &format!("postgres://postgres@127.0.0.1:{port}"),
            ],
            "",
        )
    };
    let primary = start(0);
    eventually("the primary", async || {
        query(5432, "create table t (n int)").ok()
    })
    .await;
    let _replica = start(1);
    eventually("the replica", async || query(5433, "table t").ok()).await;
    let lock = async || {
        let found = eventually("the lock", async || {
            cluster
                .client()
                .await
                .get("/service/db/leader", None)
                .await
                .ok()
        })
        .await;
        found
            .kvs()
            .first()
            .map(|it| (it.value_str().unwrap().to_owned(), it.mod_revision()))
            .unwrap()
    };
    let before = lock().await;
    assert_eq!(before.0, "db0");

    for round in ["2", "3"] {
        cluster
            .change(json!({"pod": {"labels": {"round": round}}}))
            .await;
    }
    // Longer than the lock lasts unrenewed.
    throughout(35, async || {
        drop(query(5432, "insert into t values (1)").unwrap())
    })
    .await;
    assert_eq!(lock().await, before);
    assert!(
        !primary.log().to_lowercase().contains("demot"),
        "{}",
        primary.log()
    );
}
