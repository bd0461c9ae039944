//! The rules for the location of a backup, which EtcdBackup and EtcdRestore share.

use super::rule::{Rule, must, rule};
use crate::location::{STORAGE_TYPES, VOLUME_TYPE};

/// `type_field` is the name, within the spec, of the field that holds the storage type.
pub fn location(type_field: &str) -> Vec<Rule> {
    let field = format!("spec.{type_field}");
    let mut rules = vec![must(
        &field,
        format!("self in {STORAGE_TYPES:?} || self == '{VOLUME_TYPE}'"),
        "be S3, ABS, GCS, OSS or Volume, spelt just so",
    )];
    for storage_type in STORAGE_TYPES {
        let block = storage_type.to_lowercase();
        let is_another_type =
            format!("!has(self.{type_field}) || self.{type_field} != '{storage_type}'");
        rules.push(rule(
            "spec",
            format!("{is_another_type} || has(self.{block})"),
            format!("{field} is {storage_type}, so set spec.{block} with the backup's path"),
        ));
        rules.push(must(
            &format!("spec.{block}.path"),
            "self.matches('^[^/:]+/.+')",
            "be bucket/key with no scheme, such as backups/etcd.db",
        ));
    }
    rules.push(rule(
        "spec",
        format!(
            "!has(self.{type_field}) || self.{type_field} != '{VOLUME_TYPE}' || has(self.volume)"
        ),
        format!("{field} is {VOLUME_TYPE}, so set spec.volume with a claimName and a path"),
    ));
    rules.push(must(
        "spec.volume.claimName",
        "self.matches('^[a-z0-9][-.a-z0-9]*$')",
        "name a PersistentVolumeClaim in this namespace",
    ));
    for block in ["abs", "oss"] {
        rules.push(rule(
            &format!("spec.{block}"),
            format!("has(self.{block}Secret) && self.{block}Secret != ''"),
            format!("set spec.{block}.{block}Secret to a Secret with the store's keys"),
        ));
    }
    rules
}
