//! Years in the life of a cluster's Secrets, with Pods that trust only what they were started with.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::{EtcdCluster, names::ROTATE_CA_ANNOTATION};
use etcd_operator_pki::SystemMint;
use etcd_operator_planner::model::{Desired, Ledger, Observation, PodState, Security};
use jiff::SignedDuration;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    Inputs, Outcome,
    credential::{Credentials, keys_in, objection, read_identity},
    keyring::Keyring,
    settle,
};
use crate::{
    install::Install,
    secret_layout::{Entries, Holder},
};

const DAY: SignedDuration = SignedDuration::from_hours(24);

struct World {
    cluster: EtcdCluster,
    seen: Observation,
    own: BTreeMap<String, Entries>,
    members: BTreeMap<String, RunningMember>,
    restarts: usize,
}

struct RunningMember {
    /// etcd read its CAs from these.
    at_start: Credentials,
    /// What kubelet last brought it.
    mounted: Credentials,
}

impl World {
    fn new(spec: Value) -> Self {
        let mut cluster = EtcdCluster::new("a", serde_json::from_value(spec).unwrap());
        cluster.metadata.namespace = Some("ns".into());
        let seen = Observation {
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            ..Observation::default()
        };
        let mut world = Self {
            cluster,
            seen,
            own: BTreeMap::new(),
            members: BTreeMap::new(),
            restarts: 0,
        };
        let security = world.settle().security;
        for pod in ["a-1", "a-2", "a-3"] {
            world.start(pod, &security);
        }
        world.restarts = 0;
        world
    }

    fn with_auto_tls() -> Self {
        Self::new(json!({"size": 3, "TLS": {"auto": {}}}))
    }

    /// Carries out the writes until there are none.
    fn settle(&mut self) -> Outcome {
        self.seen.desired = Arc::new(Desired::of(&self.cluster));
        self.seen.now += SignedDuration::from_secs(1);
        for _ in 0..10 {
            let outcome = settle(&Inputs {
                cluster: &self.cluster,
                seen: &self.seen,
                own: &self.own,
                given: &BTreeMap::new(),
                external_hosts: &[],
                install: &Install::default(),
                mint: &SystemMint::default(),
            });
            if outcome.writes.is_empty() {
                return outcome;
            }
            for write in outcome.writes {
                match write.entries {
                    Some(entries) => self.own.insert(write.name, entries),
                    None => self.own.remove(&write.name),
                };
            }
        }
        panic!("the Secrets never settle");
    }

    fn keyring(&self) -> Credentials {
        match self.own.get("a-etcd-tls") {
            Some(entries) => Keyring::read(entries).held,
            None => Credentials::new(),
        }
    }

    fn trusted_cas(&self, holder: Holder) -> usize {
        self.keyring()[&holder].trust.0.len()
    }

    fn request_rotation(&mut self, request: &str) {
        let annotations = self.cluster.annotations_mut();
        annotations.insert(ROTATE_CA_ANNOTATION.into(), request.into());
    }

    fn start(&mut self, name: &str, security: &Security) {
        let pod = PodState {
            security: security.clone(),
            ..PodState::default()
        };
        let member = RunningMember {
            at_start: self.keyring(),
            mounted: self.keyring(),
        };
        self.seen.pods.insert(name.into(), pod);
        self.members.insert(name.into(), member);
        self.restarts += 1;
    }

    fn refresh_mounts(&mut self) {
        let keyring = self.keyring();
        for member in self.members.values_mut() {
            member.mounted = keyring.clone();
        }
    }

    /// Rolls every Pod that is due, checking after each step that all ends accept each other.
    fn roll(&mut self) {
        loop {
            let outcome = self.settle();
            assert_eq!(outcome.protection.hold, None);
            self.assert_connected();
            let mut pods = self.seen.pods.iter();
            let Some((name, _)) = pods.find(|(_, pod)| pod.security != outcome.security) else {
                return;
            };
            self.start(&name.clone(), &outcome.security);
        }
    }

    /// A member may present what it has mounted, or at any moment be brought what is stored.
    fn assert_connected(&self) {
        let stored = self.keyring();
        for member in self.members.values() {
            self.assert_accepts(&member.at_start, &stored, Holder::Client);
            for presented in [&member.mounted, &stored] {
                self.assert_accepts(&stored, presented, Holder::Server);
                for peer in self.members.values() {
                    self.assert_accepts(&peer.at_start, presented, Holder::Peer);
                }
            }
        }
    }

    fn assert_accepts(&self, verifier: &Credentials, presented: &Credentials, holder: Holder) {
        let identity = &presented[&holder].identity;
        let trust = &verifier[&holder.verifier()].trust;
        let now = self.seen.now;
        let objection = objection(identity, holder, trust, "its CA", now);
        assert_eq!(objection, None, "{holder:?} at {now}");
    }

    fn live(&mut self, days: i32) {
        for _ in 0..days / 20 {
            self.refresh_mounts();
            self.seen.now += DAY * 20;
            self.roll();
        }
    }
}

#[test]
fn renewals_restart_nobody_and_a_new_ca_takes_three_rollouts() {
    let mut world = World::new(json!({"size": 3, "TLS": {"auto": {"caDuration": "14400h"}}}));
    let first = world.keyring();

    world.live(380);
    assert_eq!(world.restarts, 0);
    assert_eq!(
        world.keyring()[&Holder::Peer].trust,
        first[&Holder::Peer].trust
    );

    world.live(60);
    assert_eq!(world.restarts, 6);
    assert_eq!(
        world.trusted_cas(Holder::Server),
        2,
        "the old CA outlasts its leaves"
    );

    world.live(100);
    assert_eq!(world.restarts, 9);
    assert_eq!(world.trusted_cas(Holder::Server), 1);
    assert_ne!(
        world.keyring()[&Holder::Server].trust,
        first[&Holder::Server].trust
    );
}

#[test]
fn a_second_rotation_may_overtake_the_first_at_any_step() {
    for steps in 0..9 {
        let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}, "caOverlap": "0s"}}));
        world.request_rotation("1");
        for step in 0..steps {
            let security = world.settle().security;
            world.start(&format!("a-{}", step % 3 + 1), &security);
        }
        world.request_rotation("2");
        world.roll();
        for holder in Holder::ALL {
            assert_eq!(world.trusted_cas(holder), 1);
        }
    }
}

#[test]
fn certificates_are_renewed_for_as_long_as_a_rotation_is_stuck_and_after_auth_is_removed() {
    let auth = json!({"users": [{"name": "app", "authentication": "Certificate"}]});
    let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}}, "auth": auth}));
    world.request_rotation("1");
    world.cluster.spec.auth = None;
    for _ in 0..20 {
        world.seen.now += DAY * 20;
        world.settle();
        world.refresh_mounts();
        world.assert_connected();

        let user = read_identity("", &world.own["a-etcd-user-app"], "tls.crt", "tls.key").unwrap();
        let trust = &world.members["a-1"].at_start[&Holder::Server].trust;
        assert_eq!(
            objection(&user, Holder::Client, trust, "its CA", world.seen.now),
            None
        );
    }
    world.roll();
    assert!(
        world.own["a-etcd-ca"]
            .keys()
            .all(|key| !key.starts_with("former"))
    );
}

#[test]
fn certificates_are_renewed_for_members_that_outlive_tls_in_the_spec() {
    let tls = json!({"auto": {"extraSANs": ["etcd.example"]}});
    let mut world = World::new(json!({"size": 3, "TLS": tls}));
    world.cluster.spec.tls = None;
    for _ in 0..10 {
        world.seen.now += DAY * 20;
        world.settle();
        world.refresh_mounts();
        world.assert_connected();
    }
    let server = &world.keyring()[&Holder::Server].identity;
    assert!(server.leaf().covers("etcd.example"));
}

#[test]
fn an_issuer_that_other_namespaces_share_needs_the_installs_consent() {
    let tls = json!({"certManager": {"issuerRef": {"name": "shared", "kind": "ClusterIssuer"}}});
    let outcome = World::new(json!({"size": 3, "TLS": tls})).settle();
    assert!(outcome.certificates.is_empty());
    assert!(
        outcome
            .protection
            .hold
            .unwrap()
            .message
            .contains("allowSharedIssuers")
    );
}

#[test]
fn after_everything_has_expired_the_running_members_are_known_to_be_cut_off() {
    let mut world = World::with_auto_tls();
    world.seen.now += DAY * 100;
    world.settle();
    world.refresh_mounts();
    world.roll();
    assert_eq!(world.restarts, 0, "the CAs are still good");

    world.seen.now += DAY * 4000;
    let protection = world.settle().protection;
    assert_eq!(protection.hold, None);
    assert!(!protection.peer_anchors.is_empty());
    let trusted = &world.seen.pods["a-1"].security.peer_trust;
    assert!(trusted.is_disjoint(&protection.peer_anchors));
}

#[test]
fn a_lost_secret_that_the_cas_can_fill_again_restarts_nobody() {
    for lost in ["a-etcd-tls", "a-etcd-client"] {
        let mut world = World::with_auto_tls();
        world.request_rotation("1");
        world.roll();
        world.restarts = 0;
        world.own.remove(lost);
        let outcome = world.settle();
        assert!(outcome.protection.hold.is_none(), "without {lost}");
        assert_eq!(
            outcome.security.epoch,
            world.seen.pods["a-1"].security.epoch
        );
        world.refresh_mounts();
        world.assert_connected();
    }
}

/// It asks the user, writes no Secret, and would start members as they run.
#[track_caller]
fn assert_waits_for_the_user(world: &mut World) {
    let stored = world.own.clone();
    let outcome = world.settle();
    let message = outcome.protection.hold.unwrap().message;
    assert!(message.contains(ROTATE_CA_ANNOTATION), "{message}");
    assert_eq!(world.own, stored);
    assert_eq!(outcome.security, world.seen.pods["a-1"].security);
}

#[test]
fn lost_cas_are_replaced_only_on_a_request_that_has_not_been_answered() {
    let mut world = World::with_auto_tls();
    world.request_rotation("earlier");
    world.roll();
    let mut ledger = Ledger::default();
    ledger.header_mut().answered_rotation = world.settle().protection.answered_rotation;
    // A copy, since this world's Pods are in no ledger.
    world.seen.pods.get_mut("a-1").unwrap().ledger_copy = Some(Arc::new(ledger));

    world.own.remove("a-etcd-ca");
    assert_waits_for_the_user(&mut world);
    let keyring = world.own.remove("a-etcd-tls").unwrap();
    assert_waits_for_the_user(&mut world);

    world.own.insert("a-etcd-tls".into(), keyring);
    world.request_rotation("now");
    world.roll();
    assert!(world.settle().protection.hold.is_none());
}

#[test]
fn certificates_that_are_lost_in_a_rotation_are_not_filled_from_cas_that_nobody_trusts_yet() {
    let mut world = World::with_auto_tls();
    world.request_rotation("1");
    let mut ledger = Ledger::default();
    ledger.header_mut().answered_rotation = world.settle().protection.answered_rotation;
    world.seen.pods.get_mut("a-1").unwrap().ledger_copy = Some(Arc::new(ledger));
    world.own.remove("a-etcd-tls");
    assert_waits_for_the_user(&mut world);
}

#[test]
fn a_wrong_user_is_named_and_the_rest_are_still_set() {
    let cases = [
        (
            json!([{"name": "app"}, {"name": "app"}]),
            "app is named twice",
        ),
        (
            json!([{"name": "app", "roles": ["typo"]}]),
            "the role typo, which is not in spec.auth.roles",
        ),
        (
            json!([{"name": "app", "authentication": "Certificate"}]),
            "so set spec.TLS",
        ),
    ];
    for (users, cause) in cases {
        let mut world = World::new(json!({"size": 3, "auth": {"users": users}}));
        let protection = world.settle().protection;
        assert!(protection.accounts.is_some());
        assert!(protection.hold.unwrap().message.contains(cause));
    }
}

#[test]
fn the_stored_keys_never_change_since_running_pods_and_clients_read_them() {
    let world = World::new(json!({"size": 3, "TLS": {"auto": {}}, "auth": {}}));
    let keys = |secret: &str| {
        world.own[secret]
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        keys("a-etcd-ca"),
        "bridges.crt client-ca.crt client-ca.key peer-ca.crt peer-ca.key request"
    );
    assert_eq!(
        keys("a-etcd-tls"),
        "etcd-client-ca.crt etcd-client.crt etcd-client.key peer-ca.crt peer.crt peer.key \
         server-ca.crt server.crt server.key"
    );
    assert_eq!(
        keys("a-etcd-user-root"),
        "ca.crt endpoints etcd-client-ca.crt etcd-client.crt etcd-client.key password tls.crt \
         tls.key username"
    );
    assert_eq!(keys("a-etcd-token"), "key");
}

#[test]
fn a_given_secret_is_read_by_the_keys_that_it_has() {
    let read_by = |keys: &[&str]| {
        let entries = keys.iter().map(|key| (key.to_string(), vec![])).collect();
        keys_in(&entries, Holder::Peer).all()
    };
    assert_eq!(read_by(&[]), ["peer.crt", "peer.key", "peer-ca.crt"]);
    assert_eq!(read_by(&["tls.crt"]), ["tls.crt", "tls.key", "ca.crt"]);
    assert_eq!(
        read_by(&["tls.crt", "peer-ca.crt"]),
        ["tls.crt", "tls.key", "peer-ca.crt"]
    );
    assert_eq!(
        read_by(&["tls.crt", "peer.key", "ca.crt"]),
        ["peer.crt", "peer.key", "ca.crt"]
    );
}
