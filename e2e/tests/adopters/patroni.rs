//! Patroni, which keeps the leader lock of a PostgreSQL pair in a managed cluster.

use std::{fs, os::unix::fs::chown, path::Path};

use etcd_operator_e2e::{
    Cluster, Login, Namespace,
    daemon::{Daemon, tool},
    eventually, target, throughout,
};
use serde_json::json;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Starts the instance `db{nth}`. `directory` must hold a file for each entry of `login`.
fn start_patroni(nth: u16, directory: &Path, etcd_address: &str, login: &Login) -> Daemon {
    let home = directory.display();
    let bin = tool("patroni/bin");
    let api = format!("127.0.0.1:{}", 8008 + nth);
    let database = format!("127.0.0.1:{}", 5432 + nth);
    let settings = json!({
        "scope": "db",
        "name": format!("db{nth}"),
        "restapi": {"listen": api, "connect_address": api},
        "etcd3": {
            "hosts": [etcd_address],
            "use_proxies": true,
            "protocol": "https",
            "username": login.get("username"),
            "password": login.get("password"),
            "cacert": format!("{home}/ca.crt"),
            "cert": format!("{home}/tls.crt"),
            "key": format!("{home}/tls.key"),
        },
        "bootstrap": {"dcs": {}},
        "postgresql": {
            "listen": database,
            "connect_address": database,
            "bin_dir": bin,
            "data_dir": format!("{home}/data{nth}"),
            "pgpass": format!("{home}/pgpass{nth}"),
            "parameters": {"unix_socket_directories": home.to_string()},
            "authentication": {
                "superuser": {"username": "postgres"},
                "replication": {"username": "postgres"},
            },
        },
    });
    fs::write(format!("{home}/{nth}.yml"), settings.to_string()).unwrap();

    Daemon::start(&format!(
        "setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups \
         env -C {home} HOME={home} {bin}/patroni {nth}.yml"
    ))
}

fn query(port: u16, sql: &str) -> Result<String, String> {
    let psql = format!("{}/psql", tool("patroni/bin"));
    let url = format!("postgres://postgres@127.0.0.1:{port}");
    target::try_run(&psql, &["-Atc", sql, &url], "")
}

#[derive(Debug, PartialEq)]
struct LeaderLock {
    holder: String,
    /// Changes if the lock is lost and taken again, even by the same holder.
    mod_revision: i64,
}

async fn leader_lock(cluster: &Cluster<'_>) -> LeaderLock {
    let found = eventually("the lock", async || {
        let mut client = cluster.client().await;
        client.get("/service/db/leader", None).await.ok()
    })
    .await;
    let entry = found.kvs().first().unwrap();
    LeaderLock {
        holder: entry.value_str().unwrap().to_owned(),
        mod_revision: entry.mod_revision(),
    }
}

#[tokio::test]
async fn patroni_keeps_its_leader_through_a_rollout() {
    let space = Namespace::new().await;
    let user = json!({
        "name": "patroni",
        "permissions": [{"prefix": "/service/db/", "access": "ReadWrite"}],
    });
    let spec = json!({"size": 3, "TLS": {"auto": {}}, "auth": {"users": [user]}});
    let cluster = space.cluster(spec).await;

    // Outside the Pods, the Service has an address and no name.
    let address = cluster.client_url().await.replace("http://", "");
    let edit = json!({
        "TLS": {"auto": {"extraSANs": [address.trim_end_matches(":2379")]}},
        "pod": {"annotations": {"round": "1"}},
    });
    cluster.change(edit).await;

    let login = space.login("main-etcd-user-patroni").await;
    let directory = tempfile::tempdir().unwrap();
    chown(directory.path(), Some(NOBODY), None).unwrap();
    for (key, value) in &login.0 {
        fs::write(directory.path().join(key), value).unwrap();
    }

    let primary = start_patroni(0, directory.path(), &address, &login);
    eventually("the primary", async || {
        query(5432, "create table t (n int)").ok()
    })
    .await;
    let _replica = start_patroni(1, directory.path(), &address, &login);
    eventually("the replica", async || query(5433, "table t").ok()).await;
    let before = leader_lock(&cluster).await;
    assert_eq!(before.holder, "db0");

    for round in ["2", "3"] {
        cluster
            .change(json!({"pod": {"annotations": {"round": round}}}))
            .await;
    }

    // Longer than the lock lasts unrenewed.
    throughout(35, async || {
        query(5432, "insert into t values (1)").unwrap();
    })
    .await;
    assert_eq!(leader_lock(&cluster).await, before);
    let log = primary.log();
    assert!(!log.to_lowercase().contains("demot"), "{log}");
}
