//! `spec.etcd`: the settings of etcd itself.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{flags::QUOTA_FLAG, pod::PodPolicy};
use crate::quantity;

/// 2 GiB.
const ETCD_DEFAULT_QUOTA: u64 = 2 << 30;

/// The settings that become etcd's flags.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EtcdPolicy {
    /// The largest size of the database, such as `8Gi`. Default: etcd's `2Gi`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota_backend_bytes: Option<Quantity>,
    /// How much history is kept. Default: one hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_compaction: Option<AutoCompaction>,
    /// More etcd flags, by name without dashes. Flags that the operator owns are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_args: Option<BTreeMap<String, String>>,
}

/// How much history etcd keeps of its keys.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct AutoCompaction {
    /// `periodic` (the default) or `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// A duration such as `30m`, or a number of revisions. `"0"` turns compaction off.
    pub retention: String,
}

impl AutoCompaction {
    /// Whether `retention` is a number of revisions, and not a duration.
    pub fn counts_revisions(&self) -> bool {
        self.mode.as_deref() == Some("revision")
    }
}

impl EtcdPolicy {
    /// The value that the user gave a flag, directly or as a variable. Empty if that comes from a
    /// reference.
    pub fn given<'a>(&'a self, pod: &'a PodPolicy, flag: &str) -> Option<&'a str> {
        let extra_arg = self.extra_args.as_ref().and_then(|flags| flags.get(flag));
        match extra_arg {
            Some(value) => Some(value),
            None => pod.variable(flag),
        }
    }

    /// The largest size of the database: from `quotaBackendBytes`, or else the flag or its
    /// variable. It is etcd's default if that is unset, zero or unreadable.
    pub fn quota_bytes(&self, pod: &PodPolicy) -> u64 {
        let given = match &self.quota_backend_bytes {
            Some(amount) => Some(amount.0.as_str()),
            None => self.given(pod, QUOTA_FLAG),
        };
        match given.and_then(quantity::bytes) {
            None | Some(0) => ETCD_DEFAULT_QUOTA,
            Some(bytes) => bytes,
        }
    }
}
