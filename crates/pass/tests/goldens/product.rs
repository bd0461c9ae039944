//! The calls into the product whose results are pinned.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::EtcdCluster;
use etcd_operator_pass::{
    Install, render,
    secret_layout::Entries,
    security::{self, Inputs, Outcome},
    status::cluster_status,
};
use etcd_operator_pki::{Bundle, SystemMint};
use etcd_operator_planner::{
    model::{Desired, Ledger, Member, Note, Observation, SupportObject},
    plan::View,
};
use serde_json::{Value, json};

use super::clusters::{Case, NOW};

fn install() -> Install {
    Install {
        image_mirror: None,
        namespace: "operators".into(),
        image: Some("registry.example/etcd-operator:1".into()),
        domain: Some("lab.example".into()),
        allows_shared_issuers: false,
    }
}

pub fn pod(case: &Case, ledger: &Ledger, member: &Member) -> Value {
    let pod = render::pod::pod(&case.cluster, &install(), &case.desired, ledger, member);
    json!(pod.unwrap())
}

pub fn config_map(cluster: &EtcdCluster, ledger: &Ledger) -> Value {
    json!(render::config_map::config_map(cluster, ledger))
}

pub fn pvc(case: &Case, ledger: &Ledger, member: &str, class: Option<String>, bytes: u64) -> Value {
    let marks = render::pvc::marks(&case.cluster, ledger, member, case.desired.retain);
    json!(render::pvc::pvc(&case.cluster, marks, class, bytes))
}

pub fn service(cluster: &EtcdCluster, seen: &Observation, which: &SupportObject) -> Value {
    json!(render::service::service(cluster, seen, which))
}

pub fn network_policy(cluster: &EtcdCluster, which: &SupportObject) -> Value {
    json!(render::network_policy::network_policy(
        cluster,
        &install(),
        which
    ))
}

pub fn budget(cluster: &EtcdCluster, min_available: usize) -> Value {
    json!(render::budget::budget(cluster, min_available))
}

pub fn status(seen: &Observation, note: &Note) -> Value {
    let view = View::new(seen);
    json!(cluster_status(
        &view,
        note,
        &Outcome::default(),
        &Default::default()
    ))
}

/// A new cluster's Secrets and Certificates once they have settled, without their random values.
pub fn secrets(cluster: &EtcdCluster) -> Value {
    let seen = Observation {
        now: NOW,
        desired: Arc::new(Desired::of(cluster)),
        ..Observation::default()
    };
    let mut own = BTreeMap::new();
    let mut rounds = Vec::new();
    let outcome = loop {
        let outcome = security::settle(&Inputs {
            cluster,
            seen: &seen,
            own: &own,
            given: &BTreeMap::new(),
            external_hosts: &[],
            install: &install(),
            mint: &SystemMint::default(),
        });
        if outcome.writes.is_empty() {
            break outcome;
        }
        let mut written = Vec::new();
        for write in outcome.writes {
            written.push(write.name.clone());
            own.insert(write.name, write.entries.unwrap());
        }
        rounds.push(written);
    };

    let mut secrets = Vec::new();
    for (name, entries) in &own {
        let blank: Entries = entries.keys().map(|key| (key.clone(), vec![])).collect();
        secrets.push(render::secret::secret(
            cluster,
            name,
            blank,
            None,
            seen.desired.retain,
        ));
    }
    let mut certificates = Vec::new();
    for (name, spec) in &outcome.certificates {
        certificates.push(render::secret::certificate(cluster, name, spec));
    }
    let server_names = own.get("shop-etcd-tls").map(|keyring| {
        let chain = Bundle::read(&keyring["server.crt"]).unwrap();
        chain.0[0].names()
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
