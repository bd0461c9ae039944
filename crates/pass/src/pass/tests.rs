//! What follows each kind of outcome, on a new cluster whose objects are described from nothing.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::EtcdCluster;
use etcd_operator_pki::SystemMint;
use etcd_operator_planner::model::Action;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::{
    describe::{Objects, Secrets},
    install::Install,
};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

fn look_at(spec: Value) -> Look {
    let mut cluster = EtcdCluster::new("shop", serde_json::from_value(spec).unwrap());
    cluster.metadata.namespace = Some("prod".into());
    let install = Install::default();
    let mut look = Look::of(Arc::new(cluster), Objects::default(), &install, NOW, 1);
    if look.has_secrets() {
        let settlement = look.settle_secrets(Secrets::default(), &install, &SystemMint::default());
        look.add_secrets(settlement);
    }
    look
}

fn new_cluster() -> Look {
    look_at(json!({"size": 3}))
}

fn paused_cluster() -> Look {
    look_at(json!({"size": 3, "paused": true}))
}

fn secured_cluster() -> Look {
    look_at(json!({"size": 3, "auth": {}}))
}

fn failure(is_transient: bool) -> Failure {
    Failure {
        is_transient,
        message: "the webhook says no".into(),
    }
}

struct Run {
    writes: Vec<Effect>,
    end: End,
}

/// Runs a pass whose reports succeed, and whose other writes have this outcome.
fn run(look: Look, reads: Reads, memory: &mut Memory, outcome: Result<(), Failure>) -> Run {
    let mut pass = Pass::decide(look, reads, 1, memory);
    let mut writes = Vec::new();
    loop {
        let effect = match pass.turn() {
            Turn::Perform(effect) => effect,
            Turn::End(end) => return Run { writes, end },
        };
        match effect {
            Effect::Act(_) | Effect::ChangeSecrets => pass.after(outcome.clone(), NOW),
            _ => pass.after(Ok(()), NOW),
        }
        if effect.is_write() {
            writes.push(effect);
        }
    }
}

impl Run {
    fn ready_message(&self) -> Option<&str> {
        self.writes.iter().rev().find_map(|effect| match effect {
            Effect::WriteStatus(status) => status.conditions[0].message.as_deref(),
            _ => None,
        })
    }

    fn changes_secrets(&self) -> bool {
        matches!(self.writes[..], [Effect::ChangeSecrets])
    }
}

#[test]
fn a_pass_over_the_caches_never_writes() {
    for look in [new_cluster(), paused_cluster(), secured_cluster()] {
        let mut memory = Memory::default();
        let run = run(look, Reads::Cached, &mut memory, Ok(()));
        assert!(run.writes.is_empty());
        assert_eq!(run.end, End::LookLive);
        assert!(!memory.take_caches_behind());
    }
}

#[test]
fn after_an_action_the_next_look_is_live_and_at_once() {
    let mut memory = Memory::default();
    let run = run(new_cluster(), Reads::Live, &mut memory, Ok(()));
    assert!(matches!(run.writes[0], Effect::Act(Action::Record(_))));
    assert_eq!(run.end, AT_ONCE);
    assert!(memory.take_caches_behind());
    assert!(!memory.take_caches_behind());
}

#[test]
fn a_status_that_is_current_is_not_written_again() {
    let mut memory = Memory::default();
    let first = run(paused_cluster(), Reads::Live, &mut memory, Ok(()));
    let [Effect::WriteStatus(status)] = &first.writes[..] else {
        panic!("only the status is due: {:?}", first.writes);
    };
    let mut look = paused_cluster();
    Arc::make_mut(&mut look.cluster).status = Some((**status).clone());
    let second = run(look, Reads::Cached, &mut memory, Ok(()));
    assert!(second.writes.is_empty());
    assert_eq!(second.end, End::LookAfter(Duration::from_secs(10)));
}

#[test]
fn a_cluster_at_rest_is_looked_at_less_often_in_a_large_fleet() {
    let pause = |reason, fleet_size| pace::while_waiting(&new_cluster(), reason, fleet_size);
    assert_eq!(pause(Reason::Ready, 100), Duration::from_secs(10));
    assert_eq!(pause(Reason::Ready, 400), Duration::from_secs(18));
    assert_eq!(pause(Reason::Ready, 5000), Duration::from_secs(45));
    assert_eq!(pause(Reason::QuorumLost, 5000), Duration::from_secs(2));
}

#[test]
fn a_conflict_is_retried_in_silence_and_a_refusal_reaches_status() {
    let mut memory = Memory::default();
    let conflict = run(new_cluster(), Reads::Live, &mut memory, Err(failure(true)));
    assert_eq!(conflict.end, IN_A_MOMENT);
    assert_eq!(conflict.ready_message(), None);

    let attempt = run(new_cluster(), Reads::Live, &mut memory, Err(failure(false)));
    assert_eq!(attempt.end, AT_ONCE);
    let refusal = run(new_cluster(), Reads::Live, &mut memory, Ok(()));
    assert_eq!(refusal.ready_message(), Some("the webhook says no"));
    assert!(matches!(refusal.writes.last(), Some(Effect::Warn(_))));
}

#[test]
fn a_write_that_keeps_being_undone_is_named_in_words() {
    let mut memory = Memory::default();
    for _ in 0..=10 {
        assert_eq!(
            run(new_cluster(), Reads::Live, &mut memory, Ok(())).end,
            AT_ONCE
        );
    }
    let last = run(new_cluster(), Reads::Live, &mut memory, Ok(()));
    assert_eq!(
        last.ready_message().unwrap(),
        "writing the ledger's ConfigMap keeps being undone: is a webhook or another controller \
         changing the object?"
    );
}

#[test]
fn refused_secrets_leave_the_planner_its_turn_and_are_tried_again_later() {
    let mut memory = Memory::default();
    assert!(
        run(
            secured_cluster(),
            Reads::Live,
            &mut memory,
            Err(failure(false))
        )
        .changes_secrets()
    );
    assert!(!run(secured_cluster(), Reads::Live, &mut memory, Ok(())).changes_secrets());

    let mut later = secured_cluster();
    later.seen.now = NOW + Duration::from_secs(5);
    assert!(run(later, Reads::Live, &mut memory, Ok(())).changes_secrets());
}

#[test]
fn a_failed_status_write_ends_the_pass() {
    let mut memory = Memory::default();
    let look = look_at(json!({"size": 99, "paused": true}));
    let mut pass = Pass::decide(look, Reads::Live, 1, &mut memory);
    assert!(matches!(pass.turn(), Turn::Perform(Effect::Measure(_))));
    pass.after(Ok(()), NOW);
    assert!(matches!(pass.turn(), Turn::Perform(Effect::WriteStatus(_))));
    pass.after(Err(failure(true)), NOW);
    assert!(matches!(pass.turn(), Turn::End(End::Failed(_))));
}

#[test]
fn a_spec_that_would_not_fit_in_the_ledger_is_refused() {
    let with_note = |bytes: usize| {
        let annotations = json!({"note": "x".repeat(bytes)});
        look_at(json!({"size": 3, "pod": {"annotations": annotations}}))
    };
    assert_eq!(with_note(100_000).seen.desired.problem, None);
    let problem = with_note(300_000).seen.desired.problem.clone().unwrap();
    assert!(problem.contains("there is room for 112 KiB"), "{problem}");
}

#[test]
fn every_user_is_tried_once_in_a_round_even_after_a_failure() {
    let mut look = new_cluster();
    look.security.accounts = Some(etcd_operator_etcd::Accounts {
        enabled: true,
        users: (0..20).map(|nth| (format!("user-{nth}"), None)).collect(),
        ..Default::default()
    });
    let mut round = crate::users::Round::default();
    assert_eq!(round.piece(), 0..8);
    assert_eq!(round.advance(&look, Err("no".into())), None);
    assert!(round.is_pausing);
    assert_eq!(round.advance(&look, Ok(())), None);
    assert_eq!(round.piece(), 16..24);
    assert_eq!(round.advance(&look, Ok(())), Some(Err("no".into())));

    round.advance(&look, Ok(()));
    Arc::make_mut(&mut look.seen.desired).protection.accounts = Some(1);
    round.follow(&look.seen);
    assert_eq!(round.piece(), 0..8, "other accounts start over");
}
