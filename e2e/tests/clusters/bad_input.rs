use etcd_operator_e2e::{Cluster, Namespace, target};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

#[tokio::test]
async fn apply_refuses_a_wrong_value_and_names_the_field_and_the_fix() {
    let space = Namespace::new().await;
    let (s3, main) = (
        json!({"path": "b/k", "awsSecret": "aws"}),
        json!({"name": "main"}),
    );
    let cluster = |spec| Namespace::manifest("EtcdCluster", "main", spec);
    let backup = |spec| Namespace::manifest("EtcdBackup", "main", spec);
    let cases = [
        (
            cluster(json!({"size": 10})),
            "spec.size must be from 0 to 9",
        ),
        (
            cluster(json!({"size": -1})),
            "spec.size must be from 0 to 9",
        ),
        (
            cluster(json!({"size": 3, "version": "latest"})),
            "spec.version must be an etcd release",
        ),
        (
            cluster(json!({"size": 3, "repository": "a/etcd:v3"})),
            "spec.repository must have no tag",
        ),
        (
            cluster(json!({"size": 3, "pod": {"labels": {"etcd_node": "x"}}})),
            "rename the label",
        ),
        (
            cluster(json!({"size": 3, "etcd": {"extraArgs": {"data-dir": "/"}}})),
            "remove the flag",
        ),
        (
            cluster(json!({"size": 3, "pod": {"etcdEnv": [{"name": "ETCD_NAME"}]}})),
            "remove the variable",
        ),
        (
            cluster(json!({"size": 0, "storage": {"ephemeral": true}})),
            "move it to claims first",
        ),
        (
            cluster(json!({"size": 3, "failover": {"after": "soon"}})),
            "spec.failover.after must be a duration",
        ),
        (
            cluster(json!({"size": 3, "etcd": {"extraArgs": {"client-cert-auth": "false"}}})),
            "remove the flag",
        ),
        (
            cluster(json!({"size": 3, "pod": {"etcdEnv": [{"name": "ETCD_AUTH_TOKEN"}]}})),
            "remove the variable",
        ),
        (
            cluster(json!({"size": 3, "pod": {"serviceAccountName": "etcd-operator"}})),
            "use one of your own",
        ),
        (
            cluster(json!({"size": 3, "pod": {"ClusterDomain": ",x=http://$(A)"}})),
            "must be a DNS domain",
        ),
        (
            cluster(json!({"size": 3, "TLS": {"auto": {}, "static": {}}})),
            "set only one of auto",
        ),
        (
            cluster(json!({"size": 3, "TLS": {"auto": {"duration": "1m"}}})),
            "duration must be at least 4m",
        ),
        (
            cluster(json!({"size": 3, "TLS": {"static": {"operatorSecret": "a"}}})),
            "set both member.serverSecret",
        ),
        (
            cluster(json!({"size": 3, "auth": {"users": [{"name": "root"}]}})),
            "see rootPasswordSecret",
        ),
        (
            cluster(json!({"size": 3, "auth": {"users": [{"name": "a/b"}]}})),
            "spec.auth.users[0].name",
        ),
        (
            Namespace::manifest("EtcdCluster", "a.b", json!({"size": 3})),
            "metadata.name also names Services",
        ),
        (
            Namespace::manifest("EtcdCluster", &"a".repeat(53), json!({"size": 3})),
            "at most 52 characters",
        ),
        (
            backup(json!({"etcdCluster": main, "storageType": "s3", "s3": s3})),
            "spec.storageType must be S3",
        ),
        (
            backup(json!({"etcdCluster": main, "storageType": "S3"})),
            "set spec.s3 with the backup's path",
        ),
        (
            backup(json!({"etcdCluster": main, "storageType": "ABS", "abs": {"path": "b/k"}})),
            "set spec.abs.absSecret",
        ),
        (
            backup(
                json!({"etcdCluster": main, "storageType": "S3", "s3": s3, "backupPolicy": {"schedule": "@daily", "backupIntervalInSecond": 5}}),
            ),
            "not both",
        ),
        (
            Namespace::manifest("EtcdRestore", "main", json!({"backup": main})),
            "set spec.etcdCluster.name, or spec.dryRun",
        ),
        (
            Namespace::manifest(
                "EtcdRestore",
                "main",
                json!({"backup": main, "dryRun": true, "target": {"time": "noon"}}),
            ),
            "must be a time with its zone",
        ),
        (
            backup(json!({"etcdCluster": main, "storageType": "S3", "s3": {}})),
            "set spec.s3.path",
        ),
        (
            backup(json!({"etcdCluster": main, "storageType": "HostPath"})),
            "must be S3, ABS, GCS or OSS",
        ),
        (
            cluster(json!({"size": 3, "version": 3.3})),
            "spec.version in body must be of type string",
        ),
        (
            backup(json!({"storageType": "S3", "s3": s3})),
            "set exactly one of spec.etcdCluster.name",
        ),
        (
            backup(json!({"etcdCluster": main, "storageType": "S3", "s3": {"path": "s3://b/k"}})),
            "must be bucket/key",
        ),
        (
            Namespace::manifest("EtcdRestore", "main", json!({"etcdCluster": main})),
            "set exactly one of spec.backup.name",
        ),
    ];
    for (manifest, advice) in cases {
        let refusal = space.try_apply(&manifest).unwrap_err();
        assert!(refusal.contains(advice), "{refusal}");
    }
    space.kubectl(concat!(
        "apply --dry-run=server -R -f ",
        env!("CARGO_MANIFEST_DIR"),
        "/../config/samples"
    ));
}

#[tokio::test]
async fn what_shows_later_becomes_a_condition_and_holds_up_no_other_cluster() {
    let space = Namespace::new().await;
    let unreadable =
        json!({"size": 1, "pod": {"resources": {"limits": {"cpu": ["not", "an", "amount"]}}}});
    space.create("EtcdCluster", "unreadable", unreadable);
    let vague = Cluster::apply(&space, "vague", json!({"size": 1, "version": "3.5"}));
    let secure = Cluster::apply(
        &space,
        "secure",
        json!({"size": 1, "TLS": {"static": {"member": {"peerSecret": "tls"}}}}),
    );
    let longest = Cluster::apply(&space, &"a".repeat(52), json!({"size": 1}));
    longest.ready().await;
    assert!(
        vague
            .reason("InvalidSpec")
            .await
            .contains("give all three numbers")
    );
    assert!(
        secure
            .reason("WaitingForSecret")
            .await
            .contains("there is no Secret tls")
    );
    space.kubectl("wait etcd/unreadable --for jsonpath={.status.conditions[0].reason}=InvalidSpec");
    assert_eq!(
        (
            space.events("InvalidSpec").await.len(),
            space.list::<Pod>().await.len()
        ),
        (2, 1)
    );
}

#[tokio::test]
async fn manifests_for_the_original_apply_as_people_save_them() {
    let space = Namespace::new().await;
    let apply = |kind: &str, rest: &str| {
        let text = format!(
            "\u{feff}apiVersion: etcd.database.coreos.com/v1beta2\nkind: {kind}\nmetadata: {{name: main}}\n{rest}"
        );
        target::try_run(
            "kubectl",
            &["-n", &space.name, "apply", "--validate=warn", "-f", "-"],
            &text.replace('\n', "\r\n"),
        )
        .unwrap();
    };
    apply(
        "EtcdCluster",
        "spec:\n  size: 1\n  version: v3.5.37\n  selfHosted: {}\n  pod:\n    labels:\nstatus: {phase: Running}\n",
    );
    apply(
        "EtcdBackup",
        "spec:\n  clusterName: main\n  storageType: S3\n  s3: {awsSecret: null, s3Bucket: null}\n",
    );
    assert_eq!(
        Cluster {
            space: &space,
            name: "main".into()
        }
        .ready()
        .await
        .current_version,
        "3.5.37"
    );
    let blank = space
        .backup_when("main", "a verdict", |status| status.reason.is_some())
        .await;
    assert!(
        blank
            .reason
            .unwrap()
            .starts_with("set spec.etcdCluster.name or spec.etcdEndpoints")
    );
}
