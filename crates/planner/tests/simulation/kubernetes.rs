//! The scheduler, kubelets and controllers.

use etcd_operator_planner::model::{Crash, CrashCause, Fixture, NodeState, Role, Run};

use crate::world::{Flaw, World};

const TOLERATION: i64 = 340;

pub fn crashed(cause: CrashCause) -> Run {
    Run::Crashed(Crash {
        cause,
        restarts: 2,
        message: String::new(),
    })
}

impl World {
    pub fn tick(&mut self, seconds: i64) {
        self.clock += seconds;
        for node in &mut self.nodes {
            node.silent_since = if node.reports() {
                None
            } else {
                node.silent_since.or(Some(self.clock - seconds))
            };
            if node.reports() {
                node.ledger.clone_from(&self.ledger);
            }
        }
        for name in self.pods.keys().cloned().collect::<Vec<_>>() {
            match self.chance(80) {
                true => self.advance(&name),
                false => {
                    self.moved |=
                        self.pods[&name].run == Run::Starting || self.pods[&name].state.terminating
                }
            }
        }
        (0..self.histories.len()).for_each(|history| self.replicate(history));
        self.report_pods();
        self.tend_claims();
    }

    fn advance(&mut self, name: &str) {
        let pod = &self.pods[name];
        let Some(node) = pod.node.map(|node| &self.nodes[node]) else {
            return self.schedule(name);
        };
        if node.state(self.clock) == NodeState::Gone || (pod.state.terminating && node.reports()) {
            self.pods.remove(name);
            self.moved = true;
        } else if !node.off && !matches!(pod.run, Run::Running | Run::Finished) {
            // A kubelet that has never heard of the Pod cannot start it.
            if node.hidden && pod.state.ip.is_none() {
                return;
            }
            let run = self.start_container(name);
            let pod = self.pods.get_mut(name).unwrap();
            self.moved |= pod.run != run;
            (pod.run, pod.published) = (run, false);
        }
    }

    fn schedule(&mut self, name: &str) {
        let pod = &self.pods[name];
        if pod.state.terminating {
            self.pods.remove(name);
            self.moved = true;
            return;
        }
        let claims = [
            self.claims.get(name),
            self.borrowed(name)
                .and_then(|lender| self.claims.get(lender)),
        ];
        let has_claims = (pod.member.is_ephemeral() || claims[0].is_some())
            && (!pod.state.borrows_claim || claims[1].is_some())
            && claims
                .iter()
                .flatten()
                .all(|claim| !claim.state.terminating);
        let pinned = pod
            .member
            .rebuild
            .as_ref()
            .and_then(|order| order.node.as_ref())
            .filter(|_| !pod.member.votes());
        let fits = |index: &usize| {
            let node = &self.nodes[*index];
            node.state(self.clock) == NodeState::Ready
                && pinned.is_none_or(|name| *name == node.name)
                && claims
                    .iter()
                    .flatten()
                    .all(|claim| claim.node.is_none_or(|at| at == *index))
        };
        let crowd = |index: &usize| {
            self.pods
                .values()
                .filter(|other| other.node == Some(*index))
                .count()
        };
        let chosen = (0..self.nodes.len()).filter(fits).min_by_key(crowd);
        let is_placeable = has_claims && pod.flaw != Some(Flaw::Unschedulable);
        let is_bound = is_placeable && claims.iter().flatten().any(|claim| claim.node.is_some());
        let why = if is_bound {
            "node(s) didn't match PersistentVolume's node affinity"
        } else {
            "no node fits"
        };
        let chosen = chosen.filter(|_| is_placeable);
        let pod = self.pods.get_mut(name).unwrap();
        let run = if chosen.is_some() {
            Run::Starting
        } else {
            Run::Unschedulable(why.into())
        };
        self.moved |= pod.run != run || chosen.is_some();
        (pod.node, pod.state.node) = (chosen, chosen.map(|node| self.nodes[node].name.clone()));
        (pod.state.run, pod.run) = (run.clone(), run);
        if let Some(claim) = self.claims.get_mut(name).filter(|_| chosen.is_some()) {
            claim.node = chosen.filter(|_| self.local_volumes);
            claim
                .state
                .capacity_bytes
                .get_or_insert(claim.state.requested_bytes);
        }
    }

    /// The survivor whose claim this Pod mounts.
    fn borrowed(&self, name: &str) -> Option<&String> {
        match &self.pods[name].seed.as_ref()?.source {
            etcd_operator_planner::model::Source::Survivor {
                kept,
                from_claim: true,
            } => Some(&kept.survivor),
            _ => None,
        }
    }

    fn report_pods(&mut self) {
        let serving: Vec<_> = self.pods.keys().map(|name| self.serves(name)).collect();
        for (pod, serves) in self.pods.values_mut().zip(serving) {
            let Some(node) = pod.node.map(|node| &self.nodes[node]) else {
                continue;
            };
            let was_ready = pod.state.ready;
            if node.reports() {
                pod.state.ip = Some([10, 0, 0, 1].into());
                pod.state.run.clone_from(&pod.run);
                pod.state.ready = serves && !pod.state.gated;
            } else {
                pod.state.ready &= !matches!(
                    node.state(self.clock),
                    NodeState::Unreachable | NodeState::Gone
                );
                pod.state.terminating |= node
                    .silent_since
                    .is_some_and(|since| self.clock - since >= TOLERATION);
            }
            self.moved |= was_ready != pod.state.ready;
        }
    }

    fn tend_claims(&mut self) {
        let is_used = |claim: &String| {
            let mut scheduled = self.pods.iter().filter(|(_, pod)| pod.node.is_some());
            scheduled.any(|(name, _)| name == claim || self.borrowed(name) == Some(claim))
        };
        let going = self
            .claims
            .iter()
            .filter(|(name, claim)| claim.state.terminating && !is_used(name));
        for name in going.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.claims.remove(&name);
            self.moved = true;
        }
        for claim in self.claims.values_mut() {
            claim.state.capacity_bytes = claim
                .state
                .capacity_bytes
                .map(|_| claim.state.requested_bytes);
        }
    }

    /// The Eviction API.
    pub fn evict(&mut self, name: &str) -> bool {
        let least = self.fixtures.keys().find_map(|fixture| match fixture {
            Fixture::Budget { min_available } => Some(*min_available),
            _ => None,
        });
        let counts = |pod: &crate::world::Pod| {
            pod.state.role == Role::Voter && pod.state.ready && !pod.state.terminating
        };
        let others = self
            .pods
            .iter()
            .filter(|(other, pod)| *other != name && counts(pod))
            .count();
        let Some(pod) = self.pods.get_mut(name) else {
            return false;
        };
        pod.state.terminating |= pod.state.role != Role::Voter || others >= least.unwrap_or(0);
        pod.state.terminating
    }

    /// The container ends, and kubelet will start it again.
    pub fn stop_container(&mut self, name: &str, run: Run) {
        if let Some(pod) = self
            .pods
            .get_mut(name)
            .filter(|pod| pod.run == Run::Running)
        {
            pod.run = run;
            pod.end_if_original();
            self.moved = true;
        }
    }

    pub fn power_off(&mut self, node: usize) {
        self.nodes[node].off = true;
        for pod in self
            .pods
            .values_mut()
            .filter(|pod| pod.node == Some(node) && pod.run != Run::Finished)
        {
            pod.run = Run::Starting;
            pod.end_if_original();
            // kubelet runs the init containers again.
            pod.seed.iter_mut().for_each(|seed| seed.done = false);
        }
    }
}
