//! Stories of volumes that would have filled.

use etcd_operator_planner::model::Reason;
use serde_json::{Value, json};

use crate::cluster::Cluster;

/// The claims are the default, of 10Gi.
fn spec(quota: &str, up_to: &str) -> Value {
    json!({
        "size": 3,
        "version": "3.6.18",
        "etcd": {"quotaBackendBytes": quota},
        "storage": {"autoGrow": {"upTo": up_to}},
    })
}

#[test]
fn claims_grow_at_once_under_a_quota_that_they_cannot_hold() {
    let mut cluster = Cluster::running(spec("2Gi", "100Gi"));
    cluster.set_spec(spec("16Gi", "100Gi"));
    cluster.expect_record("raising the claims to 64Gi");
}

#[test]
fn claims_grow_no_further_than_their_limit_for_a_quota() {
    let mut cluster = Cluster::running(spec("2Gi", "20Gi"));
    cluster.set_spec(spec("16Gi", "20Gi"));
    cluster.expect_record("raising the claims to 20Gi");
}

#[test]
fn claims_that_hold_the_quota_twice_wait_for_the_data() {
    let mut cluster = Cluster::running(spec("5Gi", "100Gi"));
    cluster.expect_wait(Reason::Ready, "every member is healthy");
}
