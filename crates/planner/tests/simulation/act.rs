//! The API server's side of each action, with the preconditions that the real operator sends.

use std::sync::Arc;

use etcd_operator_planner::{
    model::{
        Action, ClaimState, Fixture, Ledger, Observation, PodState, Role, Run, Source, Storage,
    },
    plan::role_of,
};

use crate::world::{Claim, Flaw, Pod, Seed, World};

pub const MISSING_PATCH: u16 = 999;

/// An action on its way, which may arrive after the world has moved on.
pub struct Request {
    pub action: Action,
    pub seen: Observation,
    /// The UID of the object that it is about, when that was observed.
    uid: Option<u64>,
}

impl World {
    pub fn request(&self, action: Action, seen: Observation) -> Request {
        Request {
            uid: self.uid_of_target(&action),
            action,
            seen,
        }
    }

    fn uid_of_target(&self, action: &Action) -> Option<u64> {
        use Action::*;
        match action {
            CreateClaim(name)
            | MarkClaim(name)
            | ExpandClaim { member: name, .. }
            | DeleteClaim(name) => self.claims.get(name).map(|claim| claim.uid),
            CreatePod(name) | MarkPod(name) | OpenGate(name) | EvictPod(name) | DeletePod(name) => {
                self.pods.get(name).map(|pod| pod.uid)
            }
            Record(_) | Apply(_) | Withdraw(_) | Etcd { .. } => None,
        }
    }

    pub fn record(&mut self, seen: &Observation, ledger: &Ledger) -> bool {
        let is_unchanged = self.ledger == seen.ledger;
        if is_unchanged {
            self.ledger = Some(Arc::new(ledger.clone()));
        }
        is_unchanged
    }

    /// Whether it was accepted.
    pub fn perform(&mut self, Request { action, seen, uid }: &Request) -> bool {
        let is_creation = matches!(action, Action::CreatePod(_) | Action::CreateClaim(_));
        let is_about_one = !matches!(
            action,
            Action::Record(_) | Action::Etcd { .. } | Action::Apply(_) | Action::Withdraw(_)
        );
        if self.uid_of_target(action) != *uid || (is_about_one && uid.is_none() != is_creation) {
            return false;
        }
        match action {
            Action::Record(ledger) => return self.record(seen, ledger),
            Action::Etcd { via, call } => return self.call(via, call),
            Action::EvictPod(name) => return self.evict(name),
            Action::CreatePod(_) if self.refuses_pods => return false,
            Action::CreatePod(name) => self.create_pod(name, seen.ledger.as_ref().unwrap()),
            Action::CreateClaim(name) => self.create_claim(name, seen.ledger.as_ref().unwrap()),
            Action::MarkClaim(name) => {
                let claim = self.claim_state(name);
                (claim.marked, claim.ledger_copy) = (true, seen.ledger.clone());
            }
            Action::ExpandClaim { member, bytes } => {
                self.claim_state(member).requested_bytes = *bytes
            }
            Action::DeleteClaim(name) => self.claim_state(name).terminating = true,
            Action::MarkPod(name) => {
                mark(self.pod_state(name), name, seen.ledger.as_ref().unwrap())
            }
            Action::OpenGate(name) => self.pod_state(name).gated = false,
            Action::DeletePod(name) => self.pod_state(name).terminating = true,
            Action::Apply(fixture) => {
                let is_budget = |fixture: &Fixture| matches!(fixture, Fixture::Budget { .. });
                self.fixtures
                    .retain(|old, _| !(is_budget(old) && is_budget(fixture)));
                self.fixtures.insert(fixture.clone(), true);
            }
            Action::Withdraw(fixture) => drop(self.fixtures.remove(fixture)),
        }
        true
    }

    pub fn pod_state(&mut self, name: &str) -> &mut PodState {
        &mut self.pods.get_mut(name).unwrap().state
    }

    pub fn claim_state(&mut self, name: &str) -> &mut ClaimState {
        &mut self.claims.get_mut(name).unwrap().state
    }

    fn create_claim(&mut self, name: &str, ledger: &Arc<Ledger>) {
        let Storage::Claim { class, bytes, .. } = &ledger.member(name).unwrap().storage else {
            panic!("no claim is due")
        };
        let class = class.as_deref().unwrap_or("standard");
        let state = ClaimState {
            class: Some(class.to_owned()),
            requested_bytes: *bytes,
            expandable: class == "standard",
            is_local: self.local_volumes,
            marked: true,
            ledger_copy: Some(ledger.clone()),
            ..ClaimState::default()
        };
        let uid = self.uid();
        self.claims.insert(
            name.to_owned(),
            Claim {
                uid,
                state,
                node: None,
                data: None,
            },
        );
    }

    fn create_pod(&mut self, name: &str, ledger: &Arc<Ledger>) {
        let member = ledger.member(name).unwrap().clone();
        let settings = ledger.settings_of(&member);
        let founding = ledger
            .founding_of(&member)
            .filter(|it| it.proven.is_none() && it.source != Source::Nothing);
        let mut state = PodState {
            version: Some(member.version),
            settings: member.settings.clone(),
            security: settings.security.clone(),
            borrows_claim: founding.is_some_and(|it| {
                matches!(
                    it.source,
                    Source::Survivor {
                        from_claim: true,
                        ..
                    }
                )
            }),
            created_at: self.now(),
            ..PodState::default()
        };
        mark(&mut state, name, ledger);
        state.gated = state.role == Role::Standby;
        let flaws = [
            (member.version.patch == MISSING_PATCH, Flaw::NoImage),
            (settings.etcd.extra_args.is_some(), Flaw::Crashes),
            (settings.pod.node_selector.is_some(), Flaw::Unschedulable),
        ];
        let pod = Pod {
            uid: self.uid(),
            state,
            run: Run::Starting,
            node: None,
            flaw: flaws
                .into_iter()
                .find(|(has, _)| *has)
                .map(|(_, flaw)| flaw),
            quota: settings.quota_bytes(),
            seed: founding.map(|it| Seed {
                source: it.source.clone(),
                bump: it.bump,
                done: false,
            }),
            empty_dir: None,
            published: false,
            slow_until: 0,
            member,
        };
        self.pods.insert(name.to_owned(), pod);
    }
}

fn mark(pod: &mut PodState, name: &str, ledger: &Arc<Ledger>) {
    let member = ledger.member(name).unwrap();
    (pod.marked, pod.role) = (true, role_of(ledger, member));
    pod.ledger_copy = member.is_ephemeral().then(|| ledger.clone());
}
