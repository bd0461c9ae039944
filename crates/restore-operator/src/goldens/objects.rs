//! Every object that the operator creates: staging Pods, their Secrets, and drills.

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdRestore, endpoints::AllowedEndpoints, names::STAGING_KEY,
    schedule::Schedule,
};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::{
    assert_golden,
    fixtures::{self, OWN_IMAGE, POD_NAME, backup, by_backup, by_location, cluster, restore},
};
use crate::{
    decide::{model::Step, plan::plan},
    render::{drill, install::Install, staging},
};

/// Everything that a staging Pod is rendered from.
struct Case {
    restore: EtcdRestore,
    cluster: Option<EtcdCluster>,
    backup: Option<EtcdBackup>,
    proxy: Value,
    ca_bundle: Option<String>,
}

impl Case {
    fn of(spec: Value) -> Self {
        let restore = restore(spec);
        Self {
            cluster: Some(cluster(&restore, json!({}), json!({}))),
            restore,
            backup: None,
            proxy: json!([]),
            ca_bundle: None,
        }
    }

    fn with_cluster(mut self, spec: Value, status: Value) -> Self {
        self.cluster = Some(cluster(&self.restore, spec, status));
        self
    }

    fn assert_renders(self, name: &str) {
        let endpoints = AllowedEndpoints::default();
        let mut seen = fixtures::alone(&self.restore, &endpoints);
        seen.cluster = self.cluster;
        seen.backup = self.backup;
        let order = match plan(&seen) {
            Step::Stage(order) => order,
            other => panic!("{name} is not staged: {other:?}"),
        };
        let install = Install {
            image_mirror: None,
            image: OWN_IMAGE.into(),
            proxy: serde_json::from_value(self.proxy).unwrap(),
            has_ca_bundle: self.ca_bundle.is_some(),
        };
        let pod = staging::pod(
            &self.restore,
            &order,
            POD_NAME,
            &install,
            Default::default(),
        );

        let mut created = pod.clone();
        created.metadata.uid = Some("pod-uid".into());
        let key = age::pq::Identity::generate();
        let mut secret = staging::secret(
            staging::labels(&self.restore),
            &created,
            &key,
            self.ca_bundle,
        );
        let entries = secret.string_data.as_mut().unwrap();
        let stored = entries
            .insert(STAGING_KEY.into(), "(random)".into())
            .unwrap();
        assert!(stored.parse::<age::pq::Identity>().is_ok());

        assert_json(&format!("staging-{name}"), &json!([pod, secret]));
    }
}

fn assert_json(name: &str, objects: &Value) {
    assert_golden(&format!("{name}.json"), &format!("{objects:#}\n"));
}

#[test]
fn staging_follows_the_location_and_the_target() {
    Case::of(by_location(json!({}))).assert_renders("s3");

    let azure = json!({
        "backupStorageType": "ABS",
        "abs": {"path": "container/$(HOME)", "absSecret": "azure"},
        "target": {"revision": 42},
        "lineage": " ABC\n",
        "encryption": {"secret": "private-keys"},
    });
    Case::of(azure).assert_renders("abs-encrypted-at-a-revision");

    let google = json!({
        "backupStorageType": "GCS",
        "gcs": {"path": "bucket/key"},
        "target": {"time": "2030-01-01T06:00:00Z"},
        "pod": {"serviceAccountName": "reader"},
    });
    Case::of(google).assert_renders("gcs-by-identity-at-a-time");
}

#[test]
fn staging_runs_the_etcd_that_the_founders_will() {
    Case::of(by_location(json!({})))
        .with_cluster(json!({}), json!({"currentVersion": "3.2.13"}))
        .assert_renders("etcd-3.2");

    let spec = json!({"version": "3.5.16", "repository": "mirror.example/etcd"});
    let status = json!({"currentVersion": "", "targetVersion": "3.4.37"});
    Case::of(by_location(json!({})))
        .with_cluster(spec, status)
        .assert_renders("etcd-3.4-from-a-mirror");
}

#[test]
fn staging_takes_settings_from_the_members_and_the_install() {
    let members = json!({"pod": {
        "labels": {"only": "members"},
        "annotations": {"only": "members"},
        "antiAffinity": true,
        "nodeSelector": {"pool": "etcd"},
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
        "resources": {"requests": {"cpu": "2"}, "limits": {"memory": "8Gi"}},
        "securityContext": {"runAsUser": 1234, "fsGroup": 1234},
        "priorityClassName": "critical",
        "imagePullSecrets": [{"name": "registry"}],
        "serviceAccountName": "members",
    }});
    let labels = json!({"team": "a", "app.kubernetes.io/managed-by": "someone-else"});
    Case::of(by_location(json!({"pod": {"labels": labels}})))
        .with_cluster(members, json!({}))
        .assert_renders("pod-policy");

    let mut case = Case::of(by_location(json!({})));
    case.proxy = json!([{"name": "HTTPS_PROXY", "value": "http://proxy.example:3128"}]);
    case.ca_bundle = Some("the install's CAs".into());
    case.assert_renders("proxy-and-ca-bundle");
}

#[test]
fn staging_follows_the_backup_that_is_named() {
    let stored = json!({
        "path": "bucket/nightly_v7",
        "sha256": "5a5a",
        "revision": 7,
        "size": 20480,
    });
    let mut single = Case::of(by_backup(json!({})));
    single.backup = Some(backup(
        json!({}),
        json!({"succeeded": true, "lastBackup": stored}),
    ));
    single.assert_renders("single-snapshot");

    let recurring = backup(
        json!({"backupPolicy": {"backupIntervalInSecond": 60}, "encryption": {"secret": "keys"}}),
        json!({"lineage": "backup-lineage", "etcdVersion": "3.5.21"}),
    );
    let mut drill = Case::of(by_backup(json!({"dryRun": true})));
    drill
        .restore
        .owner_references_mut()
        .extend(recurring.controller_owner_ref(&()));
    drill.cluster = None;
    drill.backup = Some(recurring);
    drill.assert_renders("drill-without-a-cluster");
}

fn assert_drill(name: &str, backup: &EtcdBackup) {
    let cron = &backup.spec.drill.as_ref().unwrap().schedule;
    let schedule = Schedule::cron(cron, None).unwrap();
    // Five seconds before a minute begins.
    let now = "2030-01-01T11:59:55Z".parse().unwrap();
    let drill = drill::dry_run(backup, "nightly-drill", &schedule, now).unwrap();
    assert_json(&format!("drill-{name}"), &json!(drill));
}

#[test]
fn a_drill_is_a_dry_run_with_deadlines() {
    let daily = json!({"drill": {"schedule": "0 3 * * *"}});
    assert_drill("defaults", &backup(daily, json!({})));

    let by_endpoints = json!({
        "etcdCluster": null,
        "etcdEndpoints": ["http://outside.example:2379"],
        "drill": {"schedule": "* * * * *", "timeout": "0s"},
    });
    assert_drill(
        "by-endpoints-near-its-slot",
        &backup(by_endpoints, json!({})),
    );

    let settings = json!({"drill": {
        "schedule": "30 * * * *",
        "timeout": "10m",
        "encryption": {"secret": "private-keys"},
        "pod": {"serviceAccountName": "reader", "labels": {"team": "a"}},
    }});
    let mut labelled = backup(settings, json!({}));
    labelled.labels_mut().insert("shard".into(), "blue".into());
    labelled
        .labels_mut()
        .insert("app.kubernetes.io/instance".into(), "gitops".into());
    assert_drill("every-setting", &labelled);
}
