//! What the API server refuses at `kubectl apply`, as CEL rules. Each message names the field and the fix.

use crate::{
    cluster::{MAX_LEARNERS, MAX_SIZE, OWNED_FLAGS, variable_of},
    location::STORAGE_TYPES,
    names::{MAX_CLUSTER_NAME_LENGTH, OPERATORS, PREFIX},
    version::DEFAULT_VERSION,
};

pub struct Rule {
    /// Dotted, from the object's root.
    pub field: String,
    pub rule: String,
    pub message: String,
}

fn rule(field: &str, rule: impl ToString, message: impl ToString) -> Rule {
    Rule {
        field: field.to_owned(),
        rule: rule.to_string(),
        message: message.to_string(),
    }
}

fn must(field: &str, test: impl ToString, be: &str) -> Rule {
    rule(field, test, format!("{field} must {be}"))
}

fn between(field: &str, least: i32, most: i32) -> Rule {
    must(
        field,
        format!("self >= {least} && self <= {most}"),
        &format!("be from {least} to {most}"),
    )
}

fn duration(field: &str) -> Rule {
    must(
        field,
        "self.matches('^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$') && self != ''",
        "be a duration such as 90s, 5m or 1h30m",
    )
}

fn unreserved_keys(field: &str) -> Rule {
    must(
        field,
        format!(
            "self.all(key, key != 'app' && !key.startsWith('etcd_') && !key.startsWith('{PREFIX}'))"
        ),
        &format!(
            "not use the reserved key app, nor one that starts with etcd_ or {PREFIX}: rename the label"
        ),
    )
}

fn own_account(field: &str) -> Rule {
    must(
        field,
        format!("!(self in {OPERATORS:?})"),
        "not be an operator's ServiceAccount: use one of your own",
    )
}

fn security() -> Vec<Rule> {
    let named = |path: &str| format!("has(self.{path}) && self.{path} != ''");
    let (server, operator) = (
        format!("has(self.member) && {}", named("member.serverSecret")),
        named("operatorSecret"),
    );
    let mut rules = vec![
        must(
            "spec.TLS",
            "[has(self.auto), has(self.certManager), has(self.static)].filter(set, set).size() <= 1",
            "set only one of auto, certManager and static",
        ),
        must(
            "spec.TLS.static",
            format!("({server}) == ({operator})"),
            "set both member.serverSecret and operatorSecret, or neither",
        ),
        must(
            "spec.auth.users",
            "self.all(user, user.name != 'root')",
            "not name root, which always exists: see rootPasswordSecret",
        ),
        must(
            "spec.pod.ClusterDomain",
            "self.matches('^[-.a-z0-9]*$')",
            "be a DNS domain, such as .cluster.local",
        ),
        own_account("spec.pod.serviceAccountName"),
        duration("spec.TLS.caOverlap"),
    ];
    for (field, least) in [
        ("auto.duration", "4m"),
        ("auto.caDuration", "4m"),
        ("certManager.duration", "1h"),
    ] {
        let field = format!("spec.TLS.{field}");
        rules.extend([
            duration(&field),
            must(
                &field,
                format!("duration(self) >= duration('{least}')"),
                &format!("be at least {least}"),
            ),
        ]);
    }
    rules
}

fn location(type_field: &str) -> Vec<Rule> {
    let field = format!("spec.{type_field}");
    let mut rules = vec![must(
        &field,
        format!("self in {STORAGE_TYPES:?}"),
        "be S3, ABS, GCS or OSS, in capitals",
    )];
    for storage_type in STORAGE_TYPES {
        let block = storage_type.to_lowercase();
        rules.push(rule(
            "spec",
            format!("!has(self.{type_field}) || self.{type_field} != '{storage_type}' || has(self.{block})"),
            format!("{field} is {storage_type}, so set spec.{block} with the backup's path"),
        ));
        rules.push(must(
            &format!("spec.{block}.path"),
            "self.matches('^[^/:]+/.+')",
            "be bucket/key with no scheme, such as backups/etcd.db",
        ));
    }
    for block in ["abs", "oss"] {
        let test = format!("has(self.{block}Secret) && self.{block}Secret != ''");
        rules.push(rule(
            &format!("spec.{block}"),
            test,
            format!("set spec.{block}.{block}Secret to a Secret with the store's keys"),
        ));
    }
    rules
}

pub fn cluster() -> Vec<Rule> {
    let owned_variables = OWNED_FLAGS.map(variable_of);
    let mut rules = vec![
        rule(
            "",
            format!(
                "size(self.metadata.name) <= {MAX_CLUSTER_NAME_LENGTH} && self.metadata.name.matches('^[a-z][-a-z0-9]*$')"
            ),
            format!(
                "metadata.name also names Services, so it must start with a letter, have no dots, and be at most {MAX_CLUSTER_NAME_LENGTH} characters"
            ),
        ),
        must(
            "spec.size",
            format!("self >= 0 && self <= {MAX_SIZE}"),
            &format!("be from 0 to {MAX_SIZE}: use 3 or 5, or 0 to hibernate"),
        ),
        between("spec.learners", 0, MAX_LEARNERS),
        must(
            "spec.version",
            "self == '' || self.matches('^v*3[.][1-7]([.][0-9]{1,4})?$')",
            &format!("be an etcd release up to 3.7, such as {DEFAULT_VERSION}"),
        ),
        must(
            "spec.repository",
            "!self.matches('[@ ]|/[^/]*:[^/]*$')",
            "have no tag or digest: spec.version gives the tag",
        ),
        unreserved_keys("spec.pod.labels"),
        must(
            "spec.pod.etcdEnv",
            format!("self.all(variable, !(variable.name in {owned_variables:?}))"),
            "not set a member's name, directories, URLs, certificates, tokens or bootstrap settings, which the operator owns: remove the variable",
        ),
        must(
            "spec.etcd.extraArgs",
            format!("self.all(flag, !(flag in {OWNED_FLAGS:?}))"),
            "not set a member's name, directories, URLs, certificates, tokens or bootstrap settings, which the operator owns: remove the flag",
        ),
        must(
            "spec.etcd.autoCompaction.mode",
            "self in ['periodic', 'revision']",
            "be periodic or revision",
        ),
        must(
            "spec.etcd.autoCompaction.retention",
            "self.matches('^([0-9]+|([0-9]+[hms])+)$')",
            "be a duration such as 30m, or a number",
        ),
        must(
            "spec.pod.persistentVolumeClaimSpec",
            "!has(self.volumeName) || self.volumeName == ''",
            "not set volumeName: each member needs its own volume",
        ),
        rule(
            "spec",
            "!(has(self.storage) && has(self.storage.ephemeral) && self.storage.ephemeral) || self.size > 0",
            "spec.size 0 would lose the data of a cluster with spec.storage.ephemeral: move it to claims first",
        ),
        rule(
            "spec",
            "!(has(self.storage) && has(self.storage.ephemeral) && self.storage.ephemeral && has(self.pod) && has(self.pod.persistentVolumeClaimSpec))",
            "set spec.storage.ephemeral or spec.pod.persistentVolumeClaimSpec, not both",
        ),
        duration("spec.failover.after"),
        duration("spec.quorumRecovery.after"),
        duration("spec.maintenance.hashCheckInterval"),
        between("spec.maintenance.defragment.minFreePercent", 10, 95),
    ];
    rules.extend(security());
    rules
}

pub fn backup() -> Vec<Rule> {
    let mut rules = location("storageType");
    let (named, listed) = (
        "has(self.etcdCluster)",
        "(has(self.etcdEndpoints) && size(self.etcdEndpoints) > 0)",
    );
    // The original's Helm chart makes one with neither a source nor a path. Refusing it would fail the whole release.
    let is_blank = format!("!{named} && !{listed} && has(self.s3) && !has(self.s3.path)");
    let is_suspended =
        "has(self.backupPolicy) && has(self.backupPolicy.suspend) && self.backupPolicy.suspend";
    rules.extend([
        rule(
            "spec",
            format!("{named} != {listed} || {is_blank} || !{named} && {is_suspended}"),
            "set exactly one of spec.etcdCluster.name and spec.etcdEndpoints",
        ),
        rule(
            "spec",
            format!("!has(self.s3) || has(self.s3.path) || {is_blank}"),
            "set spec.s3.path to bucket/key",
        ),
    ]);
    for field in [
        "spec.backupPolicy.backupIntervalInSecond",
        "spec.backupPolicy.maxBackups",
    ] {
        rules.push(must(field, "self >= 0", "be 0 or more"));
    }
    rules.extend([
        must(
            "spec.backupPolicy",
            "!has(self.schedule) || !has(self.backupIntervalInSecond) || self.backupIntervalInSecond == 0",
            "set schedule or backupIntervalInSecond, not both",
        ),
        duration("spec.backupPolicy.maxAge"),
        duration("spec.drill.timeout"),
        between("spec.continuous.flushIntervalInSecond", 1, 3600),
        must("spec.continuous.snapshotAfterRevisions", "self >= 100", "be 100 or more"),
        unreserved_keys("spec.drill.pod.labels"),
        own_account("spec.drill.pod.serviceAccountName"),
    ]);
    rules
}

pub fn restore() -> Vec<Rule> {
    let mut rules = location("backupStorageType");
    rules.push(rule(
        "spec.s3",
        "has(self.path)",
        "set spec.s3.path to bucket/key",
    ));
    rules.push(rule(
        "spec",
        "has(self.backup) != has(self.backupStorageType)",
        "set exactly one of spec.backup.name and spec.backupStorageType",
    ));
    rules.push(rule(
        "",
        "size(self.metadata.name) <= 63",
        "metadata.name is also a label, so it must be at most 63 characters",
    ));
    rules.push(must(
        "spec.etcdCluster.name",
        "self.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')",
        "name an EtcdCluster in this namespace",
    ));
    rules.extend([
        rule(
            "spec",
            "has(self.etcdCluster) || (has(self.dryRun) && self.dryRun)",
            "set spec.etcdCluster.name, or spec.dryRun",
        ),
        must("spec.target", "!has(self.revision) || !has(self.time)", "set revision or time, not both"),
        must("spec.target.revision", "self >= 1", "be 1 or more"),
        must(
            "spec.target.time",
            "self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9.]{2,12}(Z|[-+][0-9]{2}:[0-9]{2})$')",
            "be a time with its zone, such as 2030-01-31T12:00:00Z",
        ),
    ]);
    rules.extend([
        unreserved_keys("spec.pod.labels"),
        own_account("spec.pod.serviceAccountName"),
    ]);
    rules
}

pub fn rebuild() -> Vec<Rule> {
    vec![must(
        "spec",
        "self == oldSelf",
        "not change: create another EtcdMemberRebuild",
    )]
}
