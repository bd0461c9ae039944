//! Rules about things that the simulator's world does not have: other clusters, other operators,
//! months.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{EtcdCluster, cluster::AppliedRestore, restore::Staged};
use etcd_operator_planner::{
    model::*,
    plan::{View, follow_up, plan},
};
use serde_json::{Value, json};

/// The voters `a-1` to `a-3` in the namespace `ns`. They have PVCs, and last ran on `node1`.
fn three_voters() -> Ledger {
    let mut ledger: Ledger = serde_json::from_str(include_str!("ledger-format-1.json")).unwrap();
    let voter = |nth| Member {
        name: format!("a-{nth}"),
        id: Some(nth),
        ..Member::clone(&ledger.members[0])
    };
    ledger.members = (1..=3).map(voter).map(Arc::new).collect();
    let header = ledger.header_mut();
    header.founding = None;
    header.failure = None;
    header.history.as_mut().unwrap().consent_expired = false;
    ledger
}

/// The cluster `a`, with a PVC for each member of the ledger, and no Pods.
fn observe(namespace: &str, spec: Value, ledger: Option<Ledger>) -> Observation {
    let mut cluster = EtcdCluster::new("a", serde_json::from_value(spec).unwrap());
    cluster.metadata.namespace = Some(namespace.into());
    let ledger = ledger.map(Arc::new);
    let pvc = PvcState {
        marked: true,
        ledger_copy: ledger.clone(),
        ..Default::default()
    };
    let claims = ledger
        .iter()
        .flat_map(|ledger| &ledger.members)
        .map(|member| (member.name.clone(), pvc.clone()))
        .collect();
    Observation {
        desired: Arc::new(Desired::of(&cluster)),
        ledger,
        claims,
        ..Default::default()
    }
}

/// Gives every member that has a PVC this Pod, labelled as a voter's.
fn add_voter_pods(seen: &mut Observation, pod: PodState) {
    let pod = PodState {
        marked: true,
        role: Role::Voter,
        ..pod
    };
    for name in seen.claims.keys() {
        seen.pods.insert(name.clone(), pod.clone());
    }
}

fn next_action(seen: &Observation) -> Action {
    match plan(seen) {
        Step::Act { action, .. } => action,
        wait => panic!("{wait:?}"),
    }
}

/// The first step that does not apply a Service or the PodDisruptionBudget.
fn step_after_services(seen: &mut Observation) -> Step {
    loop {
        let step = plan(seen);
        let Step::Act {
            action: Action::Apply(object),
            ..
        } = step
        else {
            return step;
        };
        seen.fixtures.insert(object, true);
    }
}

fn assert_blocked(seen: &Observation, cause: &str) {
    let step = plan(seen);
    let Step::Wait(note) = step else {
        panic!("{step:?}")
    };
    assert_eq!(note.reason, Reason::Blocked, "{note:?}");
    assert!(note.message.contains(cause), "{note:?}");
}

#[test]
fn another_operators_cluster_is_not_touched_even_by_a_restore() {
    let mut seen = observe("ns", json!({"size": 3}), None);
    let their_pod = PodState {
        marked: true,
        ..Default::default()
    };
    seen.pods.insert("a-theirs".into(), their_pod);
    seen.fixtures.insert(SupportObject::ClientService, false);
    seen.restores.push(RestoreRequest {
        restore: AppliedRestore {
            name: "a".into(),
            uid: "u".into(),
            fingerprint: "f".into(),
            revision: 1,
        },
        staged: Staged::default(),
    });
    assert_blocked(&seen, "a-theirs");
}

#[test]
fn pvcs_of_an_unrelated_cluster_are_neither_adopted_nor_deleted() {
    // Older than our own ledger, and newer.
    for sequence in [1, 1000] {
        let mut unrelated = three_voters();
        unrelated.sequence = sequence;
        unrelated.header_mut().lineage = "other".into();
        let their_pvc = PvcState {
            ledger_copy: Some(Arc::new(unrelated)),
            ..Default::default()
        };
        let mut seen = observe("ns", json!({"size": 3}), Some(three_voters()));
        seen.claims.insert("a-other".into(), their_pvc);
        assert_blocked(&seen, "two different clusters");
    }
}

#[test]
fn pvcs_copied_from_another_namespace_are_never_started() {
    let seen = observe("staging", json!({"size": 3}), Some(three_voters()));
    assert_blocked(&seen, "from the namespace ns");
}

#[test]
fn leaving_the_pvcs_out_of_the_spec_keeps_them() {
    for pinned in [None, Some(Storage::Ephemeral)] {
        let mut ledger = three_voters();
        ledger.header_mut().default_storage = pinned;
        let seen = observe("ns", json!({"size": 3}), Some(ledger));
        let Action::Record(next) = next_action(&seen) else {
            panic!("not pinned")
        };
        let in_use = &next.members[0].storage;
        assert_eq!(next.header.default_storage.as_ref(), Some(in_use));
    }
}

#[test]
fn retain_takes_effect_while_paused() {
    let spec = json!({"size": 3, "paused": true, "storage": {"retain": true}});
    let mut seen = observe("ns", spec, Some(three_voters()));
    seen.claims.get_mut("a-2").unwrap().marked = false;
    assert_eq!(next_action(&seen), Action::MarkClaim("a-2".into()));
}

/// The reason that the planner settles on while every Pod waits for a node, the old one having been
/// deleted.
fn reason_without_nodes(volumes_are_local: bool) -> Reason {
    let mut seen = observe("ns", json!({"size": 3}), Some(three_voters()));
    seen.nodes.insert("node1".into(), NodeState::Gone);
    for pvc in seen.claims.values_mut() {
        pvc.is_local = volumes_are_local;
    }
    let unschedulable = PodState {
        run: Run::Unschedulable(String::new()),
        ..Default::default()
    };
    add_voter_pods(&mut seen, unschedulable);
    match step_after_services(&mut seen) {
        Step::Wait(note) => note.reason,
        action => panic!("{action:?}"),
    }
}

#[test]
fn only_a_local_volume_is_lost_with_its_node() {
    assert_eq!(reason_without_nodes(true), Reason::NoSurvivor);
    assert_eq!(reason_without_nodes(false), Reason::QuorumLost);
}

#[test]
fn a_node_that_was_not_looked_up_is_unknown_and_not_ready() {
    let mut seen = observe("ns", json!({"size": 3}), Some(three_voters()));
    let scheduled = PodState {
        node: Some("node1".into()),
        ..Default::default()
    };
    add_voter_pods(&mut seen, scheduled);
    assert_eq!(View::new(&seen).members[0].node, NodeState::Unknown);

    seen.nodes.insert("node1".into(), NodeState::Ready);
    assert_eq!(View::new(&seen).members[0].node, NodeState::Ready);
}

#[test]
fn members_that_keep_their_leader_past_the_end_of_their_ca_are_restarted() {
    let trusting = |ca: &str| Security {
        peer_trust: [ca.to_owned()].into(),
        ..Default::default()
    };
    let protection = Protection {
        peer_anchors: ["new".to_owned()].into(),
        ..Default::default()
    };
    let mut seen = observe("ns", json!({"size": 3}), Some(three_voters()));
    Arc::make_mut(&mut seen.desired).protect(trusting("new"), protection);
    let trusting_old_ca = PodState {
        ready: true,
        security: trusting("old"),
        ..Default::default()
    };
    add_voter_pods(&mut seen, trusting_old_ca);
    let only_metrics_answer = Probe::Starting {
        revision: 1,
        has_leader: true,
    };
    for name in seen.claims.keys() {
        seen.probes
            .insert(name.clone(), only_metrics_answer.clone());
    }

    let step = first_action_within_a_minute(&mut seen);
    let note = step.note().unwrap_or_else(|| panic!("{step:?}"));
    assert!(
        note.message.contains("trusts no CA that is in use"),
        "{note:?}"
    );
}

fn first_action_within_a_minute(seen: &mut Observation) -> Step {
    loop {
        let mut clocks = seen.clocks.clone();
        clocks.advance(seen);
        seen.clocks = clocks;
        let step = step_after_services(seen);
        if let Step::Act { .. } = step {
            return step;
        }
        assert!(seen.now.as_second() < 60, "{step:?}");
        seen.now += Duration::from_secs(1);
    }
}

#[test]
fn pods_are_created_in_a_row_but_never_straight_after_a_change_of_the_ledger() {
    let mut seen = observe("ns", json!({"size": 3}), Some(three_voters()));
    let mut first = next_action(&seen);
    while matches!(first, Action::Record(_) | Action::MarkClaim(_)) {
        let follower = follow_up(&mut seen, &first);
        assert!(!matches!(follower, Some(Action::CreatePod(_))));
        first = next_action(&seen);
    }
    let ledger = Ledger::clone(seen.ledger.as_ref().unwrap());
    assert_eq!(follow_up(&mut seen, &Action::Record(ledger)), None);

    let row = std::iter::successors(Some(first), |done| follow_up(&mut seen, done));
    let expected = ["a-1", "a-2", "a-3"].map(|name| Action::CreatePod(name.into()));
    assert_eq!(row.take(3).collect::<Vec<_>>(), expected);
}
