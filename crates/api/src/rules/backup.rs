//! The validation rules of an EtcdBackup.

use super::{
    location::location,
    rule::{
        Rule, at_least, between, duration, must, not_an_operators_account, rule, unreserved_labels,
    },
};

/// The rules of an EtcdBackup.
pub fn backup() -> Vec<Rule> {
    let groups = [location("storageType"), source(), policy(), drill()];
    groups.into_iter().flatten().collect()
}

fn source() -> Vec<Rule> {
    let has_cluster = "has(self.etcdCluster)";
    let has_endpoints = "(has(self.etcdEndpoints) && size(self.etcdEndpoints) > 0)";
    // The Helm chart of coreos/etcd-operator makes one with neither a source nor a path. Refusing
    // it would fail the whole release.
    let is_blank =
        format!("!{has_cluster} && !{has_endpoints} && has(self.s3) && !has(self.s3.path)");
    let is_suspended =
        "has(self.backupPolicy) && has(self.backupPolicy.suspend) && self.backupPolicy.suspend";
    let only_lists = format!("!{has_cluster} && {is_suspended}");
    vec![
        rule(
            "spec",
            format!("{has_cluster} != {has_endpoints} || {is_blank} || {only_lists}"),
            "set exactly one of spec.etcdCluster.name and spec.etcdEndpoints",
        ),
        rule(
            "spec",
            format!("!has(self.s3) || has(self.s3.path) || {is_blank}"),
            "set spec.s3.path to bucket/key",
        ),
    ]
}

fn policy() -> Vec<Rule> {
    vec![
        at_least("spec.backupPolicy.backupIntervalInSecond", 0),
        at_least("spec.backupPolicy.maxBackups", 0),
        must(
            "spec.backupPolicy",
            "!has(self.schedule) || !has(self.backupIntervalInSecond) \
             || self.backupIntervalInSecond == 0",
            "set schedule or backupIntervalInSecond, not both",
        ),
        duration("spec.backupPolicy.maxAge"),
        between("spec.continuous.flushIntervalInSecond", 1, 3600),
        at_least("spec.continuous.snapshotAfterRevisions", 100),
    ]
}

fn drill() -> Vec<Rule> {
    vec![
        duration("spec.drill.timeout"),
        unreserved_labels("spec.drill.pod.labels"),
        not_an_operators_account("spec.drill.pod.serviceAccountName"),
    ]
}
