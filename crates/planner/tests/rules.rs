//! Rules about things that the simulator's world does not have: other clusters, other operators, months.

use std::sync::Arc;

use etcd_operator_api::{EtcdCluster, cluster::AppliedRestore, restore::Staged};
use etcd_operator_planner::{model::*, plan::plan};
use serde_json::{Value, json};

/// Three voters that have claims, and no Pods.
fn ledger() -> Ledger {
    let mut ledger: Ledger = serde_json::from_str(include_str!("ledger-format-1.json")).unwrap();
    let voter = |nth| Member {
        name: format!("a-{nth}"),
        id: Some(nth),
        ..Member::clone(&ledger.members[0])
    };
    ledger.members = (1..=3).map(voter).map(Arc::new).collect();
    let header = ledger.header_mut();
    (header.founding, header.failure) = (None, None);
    header.history.as_mut().unwrap().consent_expired = false;
    ledger
}

fn look(namespace: &str, spec: Value, ledger: Option<Ledger>) -> Observation {
    let mut cluster = EtcdCluster::new("a", serde_json::from_value(spec).unwrap());
    cluster.metadata.namespace = Some(namespace.into());
    let ledger = ledger.map(Arc::new);
    let claim = ClaimState {
        marked: true,
        ledger_copy: ledger.clone(),
        ..Default::default()
    };
    let claims = ledger
        .iter()
        .flat_map(|it| &it.members)
        .map(|member| (member.name.clone(), claim.clone()))
        .collect();
    Observation {
        desired: Arc::new(Desired::of(&cluster)),
        ledger,
        claims,
        ..Default::default()
    }
}

fn action(seen: &Observation) -> Action {
    let Step::Act { action, .. } = plan(seen) else {
        panic!("{:?}", plan(seen))
    };
    action
}

fn assert_blocked(seen: &Observation, cause: &str) {
    let Step::Wait(note) = plan(seen) else {
        panic!("{:?}", plan(seen))
    };
    assert!(
        note.reason == Reason::Blocked && note.message.contains(cause),
        "{note:?}"
    );
}

#[test]
fn another_operators_cluster_is_not_touched_even_by_a_restore() {
    let mut seen = look("ns", json!({"size": 3}), None);
    seen.pods.insert(
        "a-theirs".into(),
        PodState {
            marked: true,
            ..Default::default()
        },
    );
    seen.fixtures.insert(Fixture::ClientService, false);
    let restore = AppliedRestore {
        name: "a".into(),
        uid: "u".into(),
        fingerprint: "f".into(),
        revision: 1,
    };
    seen.restores.push(RestoreRequest {
        restore,
        staged: Staged::default(),
    });
    assert_blocked(&seen, "a-theirs");
}

#[test]
fn claims_of_an_unrelated_cluster_are_neither_adopted_nor_deleted() {
    for sequence in [1, 1000] {
        let (mut seen, mut other) = (
            look("ns", json!({"size": 3}), Some(ledger())),
            Ledger {
                sequence,
                ..ledger()
            },
        );
        other.header_mut().lineage = "other".into();
        seen.claims.insert(
            "a-other".into(),
            ClaimState {
                ledger_copy: Some(Arc::new(other)),
                ..Default::default()
            },
        );
        assert_blocked(&seen, "two different clusters");
    }
}

#[test]
fn claims_copied_from_another_namespace_are_never_started() {
    assert_blocked(
        &look("staging", json!({"size": 3}), Some(ledger())),
        "from the namespace ns",
    );
}

#[test]
fn leaving_the_claims_out_of_the_spec_keeps_them() {
    for pinned in [None, Some(Storage::Ephemeral)] {
        let mut ledger = ledger();
        ledger.header_mut().default_storage = pinned;
        let Action::Record(next) = action(&look("ns", json!({"size": 3}), Some(ledger))) else {
            panic!("not pinned")
        };
        assert_eq!(
            next.header.default_storage.as_ref(),
            Some(&next.members[0].storage)
        );
    }
}

#[test]
fn retain_takes_effect_while_paused() {
    let mut seen = look(
        "ns",
        json!({"size": 3, "paused": true, "storage": {"retain": true}}),
        Some(ledger()),
    );
    seen.claims.get_mut("a-2").unwrap().marked = false;
    assert_eq!(action(&seen), Action::MarkClaim("a-2".into()));
}

/// The reason that the planner settles on while every Pod waits for a node, the old one having been deleted.
fn reason_without_nodes(is_local: bool) -> Reason {
    let mut seen = look("ns", json!({"size": 3}), Some(ledger()));
    seen.nodes.insert("node1".into(), NodeState::Gone);
    seen.claims
        .values_mut()
        .for_each(|claim| claim.is_local = is_local);
    let pod = PodState {
        marked: true,
        role: Role::Voter,
        run: Run::Unschedulable(String::new()),
        ..Default::default()
    };
    seen.pods = seen
        .claims
        .keys()
        .map(|name| (name.clone(), pod.clone()))
        .collect();
    loop {
        match plan(&seen) {
            Step::Wait(note) => return note.reason,
            Step::Act {
                action: Action::Apply(fixture),
                ..
            } => seen.fixtures.insert(fixture, true),
            other => panic!("{other:?}"),
        };
    }
}

#[test]
fn only_a_local_volume_is_lost_with_its_node() {
    assert_eq!(
        (reason_without_nodes(true), reason_without_nodes(false)),
        (Reason::NoSurvivor, Reason::QuorumLost)
    );
}

#[test]
fn members_that_keep_their_leader_past_the_end_of_their_ca_are_restarted() {
    let mut seen = look("ns", json!({"size": 3}), Some(ledger()));
    let trusting = |ca: &str| Security {
        peer_trust: [ca.to_owned()].into(),
        ..Default::default()
    };
    let protection = Protection {
        peer_anchors: ["new".to_owned()].into(),
        ..Default::default()
    };
    Arc::make_mut(&mut seen.desired).protect(trusting("new"), protection);
    let pod = PodState {
        marked: true,
        role: Role::Voter,
        security: trusting("old"),
        ..Default::default()
    };
    for name in seen.claims.keys() {
        seen.pods.insert(
            name.clone(),
            PodState {
                ready: true,
                ..pod.clone()
            },
        );
        seen.probes.insert(
            name.clone(),
            Probe::Starting {
                revision: 1,
                has_leader: true,
            },
        );
    }
    let step = loop {
        let mut clocks = seen.clocks.clone();
        clocks.advance(&seen);
        seen.clocks = clocks;
        match plan(&seen) {
            Step::Act {
                action: Action::Apply(fixture),
                ..
            } => drop(seen.fixtures.insert(fixture, true)),
            Step::Wait(_) if seen.now.as_second() < 60 => {
                seen.now += std::time::Duration::from_secs(1)
            }
            step => break step,
        }
    };
    let Step::Act {
        note: Some(note), ..
    } = step
    else {
        panic!("{step:?}")
    };
    assert!(
        note.message.contains("trusts no CA that is in use"),
        "{note:?}"
    );
}
