//! Asking a backup about the past, and bringing keys back into a running cluster.

use etcd_client::{Client, DeleteOptions, GetOptions, PutOptions};
use etcd_operator_api::{
    EtcdKeyRestore,
    key_restore::{EtcdKeyRestoreStatus, KeyCounts, KeyRestorePhase},
    names::KEY_RESTORE_LABEL,
};
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, age, backups::continuous, bucket, eventually, history,
};
use serde_json::{Value, json};

async fn delete_prefix(client: &mut Client, prefix: &str) {
    let by_prefix = DeleteOptions::new().with_prefix();
    client.delete(prefix, Some(by_prefix)).await.unwrap();
}

/// Each key of the prefix, as `key=value`.
async fn contents(cluster: &Cluster<'_>, prefix: &str) -> Vec<String> {
    let by_prefix = GetOptions::new().with_prefix();
    let response = cluster.client().await.get(prefix, Some(by_prefix)).await;
    let describe = |pair: &etcd_client::KeyValue| {
        format!("{}={}", pair.key_str().unwrap(), pair.value_str().unwrap())
    };
    response.unwrap().kvs().iter().map(describe).collect()
}

fn json_of(space: &Namespace, line: &str) -> Value {
    serde_json::from_str(&space.plugin_output(&format!("{line} -o json"))).unwrap()
}

fn undo_spec(prefix: &str, revision: i64) -> Value {
    json!({
        "etcdCluster": {"name": "main"},
        "backup": {"name": "log"},
        "target": {"revision": revision},
        "prefixes": [prefix],
    })
}

fn reason(status: &EtcdKeyRestoreStatus) -> &str {
    status.conditions[0].reason.as_deref().unwrap()
}

fn counts(status: &EtcdKeyRestoreStatus) -> [i64; 4] {
    let keys: KeyCounts = status.keys.unwrap();
    [keys.created, keys.updated, keys.deleted, keys.skipped]
}

#[tokio::test]
async fn a_deleted_prefix_is_found_and_undone_and_that_is_undone_again() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "TLS": {"auto": {}}, "auth": {}});
    let cluster = space.cluster(spec).await;
    space.secret("age", age::key_pair(""));
    let mut log = continuous(bucket::location(&space, "log"));
    log["encryption"] = json!({"secret": "age"});
    space.start_log(log).await;

    let mut client = cluster.client().await;
    for key in ["/app/a", "/app/b", "/app/c", "/other"] {
        client.put(key, "old", None).await.unwrap();
    }
    let lease = client.lease_grant(900, None).await.unwrap().id();
    let leased = PutOptions::new().with_lease(lease);
    client.put("/app/lock", "held", Some(leased)).await.unwrap();
    cluster.all_logged().await;
    delete_prefix(&mut client, "/app/").await;
    for key in ["/app/b", "/app/d", "/other"] {
        client.put(key, "new", None).await.unwrap();
    }
    // Only the backup knows the past now.
    let latest = cluster.all_logged().await;
    client.compact(latest, None).await.unwrap();

    let changes = json_of(&space, "history --prefix /app/ --since 1h")["items"].take();
    let deletion = &changes[4];
    assert_eq!(deletion["count"], 4, "{changes}");
    assert_eq!(changes[0]["value"], Value::Null);
    let before = deletion["revision"].as_i64().unwrap() - 1;
    let time_before = changes[3]["time"].as_str().unwrap();

    let then = space.plugin_output(&format!("get /app/b --at {time_before}"));
    assert_eq!(then, "/app/b\nold\n");
    let diff = space.plugin_output(&format!("diff --from {before} --prefix /app/"));
    let expected = "deleted  /app/a\nchanged  /app/b\ndeleted  /app/c\nadded    /app/d\n\
                    deleted  /app/lock\n";
    assert_eq!(diff, expected);
    let since_its_start = space.plugin_output("diff --from 30d --prefix /app/");
    assert_eq!(since_its_start, "added    /app/b\nadded    /app/d\n");
    let growth = json_of(&space, &format!("top --since {before}"))["items"].take();
    assert_eq!(growth[1]["keysAdded"], -2, "{growth}");
    assert!(growth[1]["writesPerSecond"].as_f64().unwrap() > 0.0);
    let live = json_of(&space, "top --live")["items"].take();
    assert_eq!(live[0]["bytes"], growth[0]["bytes"]);

    let undo = format!("undo --prefix /app/ --to {time_before}");
    let declined = space.plugin(&undo, "no\n");
    assert_eq!(declined.code, 4, "{}", declined.errors);
    assert!(declined.errors.contains("create 2 keys\n    /app/a\n"));
    assert_eq!(contents(&cluster, "/app/").await.len(), 2);

    let done = space.plugin(&undo, "main\n");
    let summary = "2 keys created, 0 updated, 0 deleted and 1 skipped (1 with a lease)";
    assert!(done.output.contains(summary), "{}", done.errors);
    let with_missing = ["/app/a=old", "/app/b=new", "/app/c=old", "/app/d=new"];
    assert_eq!(contents(&cluster, "/app/").await, with_missing);

    let exact = json_of(&space, &format!("{undo} --mode Exact --yes"));
    let as_it_was = ["/app/a=old", "/app/b=old", "/app/c=old", "/other=new"];
    assert_eq!(contents(&cluster, "/").await, as_it_was);

    cluster.all_logged().await;
    let revision_before = &exact["status"]["revisionBefore"];
    space.plugin_output(&format!(
        "undo --prefix /app/ --to {revision_before} --mode exact --yes"
    ));
    assert_eq!(contents(&cluster, "/app/").await, with_missing);

    assert_eq!(space.list::<EtcdKeyRestore>().await.len(), 3);
    eventually("the Pods and their Secrets to go", async || {
        let left = space.kubectl(&format!("get pod,secret -o name -l {KEY_RESTORE_LABEL}"));
        left.is_empty().then_some(())
    })
    .await;
}

#[tokio::test]
async fn an_undo_outlasts_kills_spares_what_clients_write_and_runs_once() {
    const KEYS: i64 = 6000;
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let log = continuous(bucket::location(&space, "log"));
    space.start_log(log).await;
    cluster.fill_with_keys("app/", KEYS as usize).await;
    let before = cluster.all_logged().await;
    delete_prefix(&mut cluster.client().await, "app/").await;
    // The undo has to find this limit, which also makes it slow enough to be interrupted.
    let few_operations = json!({"etcd": {"extraArgs": {"max-txn-ops": "3"}}});
    cluster.change(few_operations).await;
    let writer = Writer::start(&cluster).await;
    let mut client = cluster.client().await;

    let mut spec = undo_spec("app/", before);
    spec["mode"] = json!("Exact");
    space.create("EtcdKeyRestore", "undo", spec.clone());
    eventually("the first key", async || cluster.get("app/0/0").await).await;

    // Its Pod is killed, and no other can start while clients write.
    space.limit_pods(1);
    space.kubectl(&format!("delete pod -l {KEY_RESTORE_LABEL}"));
    let last_key = cluster.get("app/9/99").await;
    assert_eq!(last_key, None, "the undo ended before it was killed");
    client.delete("app/0/0", None).await.unwrap();
    client.put("app/9/99", "a client's", None).await.unwrap();
    client.put("app/9/98", "", None).await.unwrap();
    client.put("app/9/97", "brief", None).await.unwrap();
    client.delete("app/9/97", None).await.unwrap();
    client.put("app/new", "a client's", None).await.unwrap();
    space.kubectl(
        r#"patch etcdkeyrestore undo --subresource=status --type=merge -p={"status":null}"#,
    );
    space.kubectl("delete resourcequota --all");

    let status = space.key_restore_ended("undo").await;
    assert_eq!(status.phase, Some(KeyRestorePhase::Succeeded), "{status:?}");
    assert_eq!(counts(&status), [KEYS - 2, 0, 0, 2]);
    for (key, value) in [
        ("app/0/0", None),
        ("app/9/97", None),
        ("app/9/99", Some("a client's")),
        ("app/new", Some("a client's")),
    ] {
        assert_eq!(cluster.get(key).await.as_deref(), value, "{key}");
    }
    assert_eq!(contents(&cluster, "app/").await.len() as i64, KEYS - 1);
    writer.verify(&cluster).await;

    // GitOps makes it again.
    space.kubectl("delete etcdkeyrestore undo");
    let copy = space.restore_keys("undo", spec).await;
    assert_eq!(reason(&copy), "AlreadyEnded");
    assert_eq!(cluster.get("app/new").await.unwrap(), "a client's");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn an_undo_that_cannot_be_done_says_why_and_harms_nobody() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let mut client = cluster.client().await;
    for nth in 0..20 {
        let key = format!("large/{nth}");
        client.put(key, vec![nth; 1 << 20], None).await.unwrap();
    }
    client.put("large/1-small", "", None).await.unwrap();
    let before = history::revision(&mut client).await;
    delete_prefix(&mut client, "large/").await;
    // A single snapshot, which still has that history within it.
    space.back_up("log").await;

    let mut rehearsal = undo_spec("large/1", before);
    rehearsal["dryRun"] = json!(true);
    let rehearsed = space.restore_keys("rehearsal", rehearsal).await;
    assert_eq!(counts(&rehearsed), [12, 0, 0, 0]);
    assert!(contents(&cluster, "large/").await.is_empty());

    let misspelled = space.restore_keys("typo", undo_spec("big/", before)).await;
    let message = misspelled.conditions[0].message.as_deref().unwrap();
    assert!(message.contains("no key with that prefix"), "{message}");

    let future = space.restore_keys("future", undo_spec("l", 999)).await;
    assert_eq!(reason(&future), "BackupUnusable");

    let limits = json!({"quotaBackendBytes": "40Mi", "extraArgs": {"max-request-bytes": "500000"}});
    cluster.change(json!({"etcd": limits})).await;
    let too_much = space.restore_keys("all", undo_spec("l", before)).await;
    assert_eq!(reason(&too_much), "QuotaTooSmall");
    assert_eq!(counts(&too_much), [0; 4]);

    let too_large = space.restore_keys("some", undo_spec("large/1", before));
    let too_large = too_large.await;
    assert_eq!(reason(&too_large), "KeysTooLarge");
    assert_eq!(counts(&too_large), [1, 0, 0, 11]);

    let mut client = cluster.client().await;
    let latest = history::revision(&mut client).await;
    client.compact(latest, None).await.unwrap();
    let mut stale = undo_spec("large/2", before);
    stale["keepWritesAfter"] = json!(before);
    let stale = space.restore_keys("stale", stale).await;
    assert_eq!(reason(&stale), "HistoryLost");
    cluster.put("still", "writable").await;
}

#[tokio::test]
async fn an_undo_of_no_prefix_or_of_every_key_is_refused() {
    let space = Namespace::new().await;
    for (prefixes, cause) in [
        (json!(null), "at least one prefix"),
        (json!([]), "at least one prefix"),
        (json!(["a", ""]), "no empty prefix"),
    ] {
        let mut spec = undo_spec("", 1);
        spec["prefixes"] = prefixes;
        let manifest = Namespace::manifest("EtcdKeyRestore", "undo", spec);
        let refusal = space.try_apply(&manifest).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_history_crosses_snapshots_and_a_restore_and_outlives_its_cluster() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    cluster.put("key", "before the backup").await;
    let location = bucket::location(&space, "log");
    space.start_log(continuous(location.clone())).await;
    cluster.put("key", "first").await;
    let first = cluster.all_logged().await;
    space.plugin_output("backup");
    cluster.put("key", "second").await;
    cluster.all_logged().await;
    space.plugin_output(&format!("restore --revision {first} --yes"));
    cluster.all_logged().await;
    cluster.put("key", "third").await;
    cluster.all_logged().await;
    space.kubectl("delete etcd,etcdbackup --all");

    let from_bucket = format!(
        "--location s3://{} --secret aws --endpoint {}",
        location["path"].as_str().unwrap(),
        location["endpoint"].as_str().unwrap()
    );
    let values = |flags: &str| -> Vec<String> {
        let answer = json_of(
            &space,
            &format!("history key --values {from_bucket}{flags}"),
        );
        let rows = answer["items"].as_array().unwrap().iter();
        let values = rows.filter_map(|row| row["value"].as_str());
        values.map(str::to_owned).collect()
    };
    assert_eq!(
        values(""),
        ["before the backup", "first", "second", "third"]
    );
    assert_eq!(values(&format!(" --since {first}")), ["second", "third"]);
    let text = space.plugin_output(&format!("history key {from_bucket}"));
    assert!(text.contains("-- the cluster was restored"), "{text}");
}
