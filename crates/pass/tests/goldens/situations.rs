//! The situations in which status is pinned.

use std::sync::Arc;

use etcd_operator_etcd::{Peer, Status};
use etcd_operator_planner::model::{
    ClaimState, Failure, Member, Observation, PodState, Probe, Reason, Report, RestoreRequest,
    Role, Run, Stage,
};

use super::clusters::{self, CLUSTER_ID, Case, NOW};

pub struct Situation {
    pub title: &'static str,
    pub reason: Reason,
    pub seen: Observation,
}

/// Three voters that serve, of which the first leads.
pub fn healthy(case: &Case) -> Observation {
    let ledger = case.running_ledger();
    let peer_of = |member: &Arc<Member>| Peer {
        id: member.id.unwrap(),
        name: member.name.clone(),
        peer_url: member.peer_url.clone(),
        is_learner: false,
    };
    let peers: Vec<Peer> = ledger.members.iter().map(peer_of).collect();
    let mut seen = Observation {
        now: NOW,
        desired: case.desired.clone(),
        ..Observation::default()
    };
    for member in &ledger.members {
        let pod = PodState {
            node: member.node.clone(),
            version: Some(member.version),
            settings: member.settings.clone(),
            security: case.desired.settings.security.clone(),
            role: Role::Voter,
            ready: true,
            run: Run::Running,
            ..PodState::default()
        };
        let status = Status {
            cluster_id: CLUSTER_ID,
            member_id: member.id.unwrap(),
            leader_id: 1,
            revision: 40,
            version: member.version.to_string(),
            ..Status::default()
        };
        let report = Report {
            status,
            members: Some(peers.clone()),
            ..Report::default()
        };
        let name = &member.name;
        seen.pods.insert(name.clone(), pod);
        seen.probes.insert(name.clone(), Probe::Answered(report));
        if !member.is_ephemeral() {
            seen.claims.insert(name.clone(), ClaimState::default());
        }
    }
    seen.ledger = Some(Arc::new(ledger));
    seen
}

pub fn all(case: &Case) -> Vec<Situation> {
    let situation = |title, reason, change: &dyn Fn(&mut Observation)| {
        let mut seen = healthy(case);
        change(&mut seen);
        Situation {
            title,
            reason,
            seen,
        }
    };
    vec![
        situation("whole", Reason::Ready, &|_| {}),
        situation("new", Reason::Founding, &forget_everything),
        situation("new and invalid", Reason::InvalidSpec, &forget_everything),
        situation("left alone", Reason::Blocked, &|seen| {
            forget_everything(seen);
            seen.obstacle = Some("an obstacle".into());
        }),
        situation("one is down", Reason::CannotStart, &|seen| {
            seen.probes.remove("shop-c");
            seen.pods.get_mut("shop-c").unwrap().run = Run::CannotStart("no image".into());
        }),
        situation(
            "one joins and one leaves",
            Reason::ReplacingMember,
            &|seen| {
                let learner = Member {
                    stage: Stage::Learner,
                    ..case.voter("shop-d", 4)
                };
                let mut ledger = case.beside_the_voters("", learner).ledger;
                Arc::make_mut(&mut ledger.members[2]).stage = Stage::Leaving;
                seen.ledger = Some(Arc::new(ledger));
            },
        ),
        situation("none answers", Reason::QuorumLost, &|seen| {
            seen.probes.clear();
        }),
        situation("locked out", Reason::CredentialsNeeded, &|seen| {
            for probe in seen.probes.values_mut() {
                *probe = Probe::Denied;
            }
            let hold = Reason::WaitingForSecret.because("a Secret is missing");
            Arc::make_mut(&mut seen.desired).protection.hold = Some(hold);
        }),
        situation("hibernated", Reason::Hibernated, &|seen| {
            seen.probes.clear();
            seen.pods.clear();
            Arc::make_mut(&mut seen.desired).size = 0;
        }),
        situation("a restore runs", Reason::Restoring, &|seen| {
            seen.ledger = Some(Arc::new(case.founder("", clusters::snapshot()).ledger));
        }),
        situation("a restore has failed", Reason::Ready, &fail_restore),
        situation("a restore is served", Reason::Ready, &finish_restore),
        situation("a restore is not served", Reason::MemberStarting, &|seen| {
            finish_restore(seen);
            seen.probes.clear();
        }),
    ]
}

fn forget_everything(seen: &mut Observation) {
    *seen = Observation {
        now: NOW,
        desired: seen.desired.clone(),
        ..Observation::default()
    };
}

fn fail_restore(seen: &mut Observation) {
    let staged = clusters::staged();
    let ledger = Arc::make_mut(seen.ledger.as_mut().unwrap());
    ledger.header_mut().failure = Some(Failure {
        run: staged.run.clone(),
        attempts: 100,
        message: "the founders did not start".into(),
    });
    seen.restores.push(RestoreRequest {
        restore: clusters::applied_restore(),
        staged,
    });
}

fn finish_restore(seen: &mut Observation) {
    let header = Arc::make_mut(seen.ledger.as_mut().unwrap()).header_mut();
    header.restores.push(clusters::applied_restore());
    let history = header.history.as_mut().unwrap();
    history.restore_run = Some(clusters::staged().run);
    history.bumped = false;
}
