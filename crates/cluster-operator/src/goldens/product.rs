//! The calls into the product whose results are pinned.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::EtcdCluster;
use etcd_operator_planner::{
    model::{Desired, Fixture, Ledger, Member, Note, Observation},
    plan::View,
};
use serde_json::{Value, json};

use super::clusters::{Case, NOW};
use crate::{
    render::{self, Install},
    report, security,
};

fn install() -> Install {
    Install {
        namespace: "operators".into(),
        image: Some("registry.example/etcd-operator:1".into()),
        domain: Some("lab.example".into()),
        allows_shared_issuers: false,
    }
}

pub fn pod(case: &Case, ledger: &Ledger, member: &Member) -> Value {
    json!(render::pod::pod(&case.cluster, &install(), &case.desired, ledger, member).unwrap())
}

pub fn config_map(cluster: &EtcdCluster, ledger: &Ledger) -> Value {
    json!(render::config_map(cluster, ledger))
}

pub fn pvc(case: &Case, ledger: &Ledger, member: &str, class: Option<String>, bytes: u64) -> Value {
    let metadata = render::claim_metadata(&case.cluster, ledger, member, case.desired.retain);
    json!(render::claim(&case.cluster, metadata, class, bytes))
}

pub fn service(cluster: &EtcdCluster, seen: &Observation, which: &Fixture) -> Value {
    json!(render::fixture::service(cluster, seen, which))
}

pub fn network_policy(cluster: &EtcdCluster, which: &Fixture) -> Value {
    json!(render::policy::policy(cluster, &install(), which))
}

pub fn budget(cluster: &EtcdCluster, min_available: usize) -> Value {
    json!(render::fixture::budget(cluster, min_available))
}

pub fn status(seen: &Observation, note: &Note) -> Value {
    json!(report::cluster::status(
        &View::new(seen),
        note,
        &Default::default(),
        &Default::default()
    ))
}

/// The Secrets and Certificates of a new cluster once they have settled, without their random values.
pub fn secrets(cluster: &EtcdCluster) -> Value {
    let seen = Observation {
        now: NOW,
        desired: Arc::new(Desired::of(cluster)),
        ..Observation::default()
    };
    let mut own = BTreeMap::new();
    let mut rounds = Vec::new();
    let outcome = loop {
        let outcome = security::settle(&security::Inputs {
            cluster,
            seen: &seen,
            own: &own,
            given: &BTreeMap::new(),
            install: &install(),
        });
        if outcome.writes.is_empty() {
            break outcome;
        }
        rounds.push(
            outcome
                .writes
                .iter()
                .map(|(name, _)| name.clone())
                .collect::<Vec<_>>(),
        );
        own.extend(
            outcome
                .writes
                .into_iter()
                .map(|(name, entries)| (name, entries.unwrap())),
        );
    };
    let secrets: Vec<_> = own
        .iter()
        .map(|(name, entries)| {
            let blank = entries.keys().map(|key| (key.clone(), vec![])).collect();
            render::secret::secret(cluster, name, blank, None, seen.desired.retain)
        })
        .collect();
    let certificates: Vec<_> = outcome
        .certificates
        .iter()
        .map(|(name, spec)| render::secret::certificate(cluster, name, spec))
        .collect();
    let server_names = own.get("shop-etcd-tls").map(|entries| {
        etcd_operator_pki::Bundle::read(&entries["server.crt"])
            .unwrap()
            .0[0]
            .names()
    });
    json!({
        "writtenInRounds": rounds,
        "secrets": secrets,
        "certificates": certificates,
        "serverNames": server_names,
        "clientSecret": outcome.client_secret,
        "rootSecret": outcome.root_secret,
        "expiry": outcome.expiry,
        "hold": outcome.protection.hold.map(|hold| hold.message),
    })
}
