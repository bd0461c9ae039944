//! Years in the life of a cluster's Secrets, with Pods that trust only what they were started with.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::{EtcdCluster, names::ROTATE_CA_ANNOTATION};
use jiff::SignedDuration;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{credential::*, keyring::Keyring, *};
use crate::model::{Desired, PodState};

const DAY: SignedDuration = SignedDuration::from_hours(24);

struct World {
    cluster: EtcdCluster,
    seen: Observation,
    own: BTreeMap<String, Entries>,
    /// Each Pod's CAs, and the certificates that kubelet last brought it.
    pods: BTreeMap<String, (Credentials, Credentials)>,
    restarts: usize,
}

impl World {
    fn new(spec: Value) -> Self {
        let mut cluster = EtcdCluster::new("a", serde_json::from_value(spec).unwrap());
        cluster.metadata.namespace = Some("ns".into());
        let seen = Observation {
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            ..Default::default()
        };
        let mut world = Self {
            cluster,
            seen,
            own: BTreeMap::new(),
            pods: BTreeMap::new(),
            restarts: 0,
        };
        let security = world.settle().security;
        ["a-1", "a-2", "a-3"]
            .iter()
            .for_each(|pod| world.start(pod, &security));
        world.restarts = 0;
        world
    }

    fn settle(&mut self) -> Outcome {
        self.seen.desired = Arc::new(Desired::of(&self.cluster));
        self.seen.now += SignedDuration::from_secs(1);
        for _ in 0..10 {
            let outcome = settle(&Inputs {
                cluster: &self.cluster,
                seen: &self.seen,
                own: &self.own,
                given: &BTreeMap::new(),
                install: &Default::default(),
            });
            if outcome.writes.is_empty() {
                return outcome;
            }
            for (name, entries) in outcome.writes {
                self.own.remove(&name);
                self.own.extend(entries.map(|entries| (name, entries)));
            }
        }
        panic!("the Secrets never settle");
    }

    fn keyring(&self) -> Credentials {
        self.own
            .get("a-etcd-tls")
            .map(|entries| Keyring::read(entries).held)
            .unwrap_or_default()
    }

    fn start(&mut self, pod: &str, security: &Security) {
        self.seen.pods.insert(
            pod.into(),
            PodState {
                security: security.clone(),
                ..Default::default()
            },
        );
        self.pods
            .insert(pod.into(), (self.keyring(), self.keyring()));
        self.restarts += 1;
    }

    /// Rolls every Pod that is due, checking after each step that all ends accept each other.
    fn roll(&mut self) {
        loop {
            let outcome = self.settle();
            assert_eq!(outcome.protection.hold, None);
            self.assert_connected();
            let mut pods = self.seen.pods.iter();
            let Some(pod) = pods
                .find(|(_, pod)| pod.security != outcome.security)
                .map(|(name, _)| name.clone())
            else {
                return;
            };
            self.start(&pod, &outcome.security);
        }
    }

    fn assert_connected(&self) {
        let now = self.keyring();
        let ends: Vec<_> = self
            .pods
            .values()
            .flat_map(|(trust, mounted)| [(trust, mounted), (trust, &now)])
            .collect();
        let accepts = |trust: &Credentials, holder: &Credentials, role: Use| {
            let objection = objection(
                &holder[&role].identity,
                role,
                &trust[&role.verifier()].trust,
                "it",
                self.seen.now,
            );
            assert_eq!(objection, None, "{role:?} at {}", self.seen.now);
        };
        for (trust, mounted) in &ends {
            ends.iter()
                .for_each(|(other, _)| accepts(other, mounted, Use::Peer));
            accepts(trust, &now, Use::Client);
            accepts(&now, mounted, Use::Server);
        }
    }

    fn live(&mut self, days: i32) {
        for _ in 0..days / 20 {
            let now = self.keyring();
            self.pods
                .values_mut()
                .for_each(|(_, mounted)| *mounted = now.clone());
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
    assert_eq!(
        (world.restarts, world.keyring()[&Use::Peer].trust.clone()),
        (0, first[&Use::Peer].trust.clone())
    );
    world.live(60);
    assert_eq!(
        (world.restarts, world.keyring()[&Use::Server].trust.0.len()),
        (6, 2),
        "the old CA outlasts its leaves"
    );
    world.live(100);
    assert_eq!(
        (world.restarts, world.keyring()[&Use::Server].trust.0.len()),
        (9, 1)
    );
    assert_ne!(
        world.keyring()[&Use::Server].trust,
        first[&Use::Server].trust
    );
}

#[test]
fn a_second_rotation_may_overtake_the_first_at_any_step() {
    for steps in 0..9 {
        let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}, "caOverlap": "0s"}}));
        world
            .cluster
            .annotations_mut()
            .insert(ROTATE_CA_ANNOTATION.into(), "1".into());
        for step in 0..steps {
            let security = world.settle().security;
            world.start(&format!("a-{}", step % 3 + 1), &security);
        }
        world
            .cluster
            .annotations_mut()
            .insert(ROTATE_CA_ANNOTATION.into(), "2".into());
        world.roll();
        assert!(
            world
                .keyring()
                .values()
                .all(|credential| credential.trust.0.len() == 1)
        );
    }
}

#[test]
fn certificates_are_renewed_for_as_long_as_a_rotation_is_stuck_and_after_auth_is_removed() {
    let auth = json!({"users": [{"name": "app", "authentication": "Certificate"}]});
    let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}}, "auth": auth}));
    world
        .cluster
        .annotations_mut()
        .insert(ROTATE_CA_ANNOTATION.into(), "1".into());
    world.cluster.spec.auth = None;
    for _ in 0..20 {
        world.seen.now += DAY * 20;
        world.settle();
        let now = world.keyring();
        world
            .pods
            .values_mut()
            .for_each(|(_, mounted)| *mounted = now.clone());
        world.assert_connected();
        let user = read_identity("", &world.own["a-etcd-user-app"], "tls.crt", "tls.key").unwrap();
        assert_eq!(
            objection(
                &user,
                Use::Client,
                &world.pods["a-1"].0[&Use::Server].trust,
                "it",
                world.seen.now
            ),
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
fn an_issuer_that_other_namespaces_share_needs_the_installs_consent() {
    let tls = json!({"certManager": {"issuerRef": {"name": "shared", "kind": "ClusterIssuer"}}});
    let outcome = World::new(json!({"size": 3, "TLS": tls})).settle();
    assert!(
        outcome.certificates.is_empty()
            && outcome
                .protection
                .hold
                .unwrap()
                .message
                .contains("allowSharedIssuers")
    );
}

#[test]
fn after_everything_has_expired_the_running_members_are_known_to_be_cut_off() {
    let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}}}));
    world.seen.now += DAY * 100;
    world.settle();
    let renewed = world.keyring();
    world
        .pods
        .values_mut()
        .for_each(|(_, mounted)| *mounted = renewed.clone());
    world.roll();
    assert_eq!(world.restarts, 0, "the CAs are still good");

    world.seen.now += DAY * 4000;
    let protection = world.settle().protection;
    assert!(protection.hold.is_none() && !protection.peer_anchors.is_empty());
    assert!(
        world.seen.pods["a-1"]
            .security
            .peer_trust
            .is_disjoint(&protection.peer_anchors)
    );
}

#[test]
fn one_lost_secret_is_mended_and_two_wait_for_the_user() {
    for lost in ["a-etcd-tls", "a-etcd-ca", "a-etcd-client"] {
        let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}}}));
        world.own.remove(lost);
        world.roll();
        assert_eq!(world.restarts, if lost == "a-etcd-ca" { 6 } else { 0 });
    }
    let mut world = World::new(json!({"size": 3, "TLS": {"auto": {}}}));
    world.own.clear();
    let outcome = world.settle();
    assert!(
        outcome
            .protection
            .hold
            .unwrap()
            .message
            .contains(ROTATE_CA_ANNOTATION)
            && world.own.is_empty()
    );
    assert_eq!(
        outcome.security, world.seen.pods["a-1"].security,
        "no member may fall back to plaintext"
    );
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
        let protection = World::new(json!({"size": 3, "auth": {"users": users}}))
            .settle()
            .protection;
        assert!(protection.accounts.is_some() && protection.hold.unwrap().message.contains(cause));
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
        "etcd-client-ca.crt etcd-client.crt etcd-client.key peer-ca.crt peer.crt peer.key server-ca.crt server.crt server.key"
    );
    assert_eq!(
        keys("a-etcd-user-root"),
        "ca.crt endpoints etcd-client-ca.crt etcd-client.crt etcd-client.key password tls.crt tls.key username"
    );
    assert_eq!(keys("a-etcd-token"), "key");
}
