//! The scheduler, the kubelets and the controllers.

use etcd_operator_planner::model::{NodeState, Run, Source};

use super::{Flaw, Pod, Pvc, World, is_outsider};

/// After this many seconds on a silent node, a Pod is deleted.
const TOLERATION: i64 = 340;

impl World {
    /// Lets time pass. In it, each part of Kubernetes and etcd takes at most one step.
    pub fn tick(&mut self, seconds: i64) {
        if self.clock + seconds >= self.secrets_return_at {
            self.put_secrets_back();
        }
        for node in &mut self.nodes {
            if node.reports() {
                node.silent_since = None;
                node.ledger.clone_from(&self.ledger);
                node.keyring.clone_from(&self.keyring);
            } else {
                node.silent_since.get_or_insert(self.clock);
            }
        }
        self.clock += seconds;
        let names: Vec<String> = self.pods.keys().cloned().collect();
        for name in &names {
            if self.chance(80) {
                self.advance(name);
            } else {
                // It has missed its turn, so the world is not at rest.
                let pod = &self.pods[name];
                self.moved |= pod.run == Run::Starting || pod.state.terminating;
            }
        }
        for history in 0..self.histories.len() {
            self.replicate(history);
        }
        self.report_pods();
        self.tend_pvcs();
        self.check_handshakes();
    }

    fn advance(&mut self, name: &str) {
        if is_outsider(name) {
            return self.advance_outsider(name);
        }
        let pod = &self.pods[name];
        let Some(node) = pod.node.map(|node| &self.nodes[node]) else {
            return self.schedule(name);
        };
        if node.state(self.clock) == NodeState::Gone || (pod.state.terminating && node.reports()) {
            return self.remove_pod(name);
        }
        // A kubelet that has never heard of the Pod cannot start it.
        let is_unknown_to_kubelet = node.is_hidden && pod.state.ip.is_none();
        if node.is_off || is_unknown_to_kubelet || matches!(pod.run, Run::Running | Run::Finished) {
            return;
        }
        let keyring = node.keyring.clone();
        let run = self.start_container(name);
        self.moved |= self.pods[name].run != run;
        let pod = self.pod_mut(name);
        pod.run = run;
        pod.is_published = false;
        pod.keyring_at_start = keyring;
    }

    fn remove_pod(&mut self, name: &str) {
        self.pods.remove(name);
        self.moved = true;
    }

    fn schedule(&mut self, name: &str) {
        if self.pods[name].state.terminating {
            return self.remove_pod(name);
        }
        match self.choose_node(name) {
            Ok(node) => self.bind(name, node),
            Err(why) => {
                let run = Run::Unschedulable(why.into());
                self.moved |= self.pods[name].run != run;
                let pod = self.pod_mut(name);
                pod.state.run = run.clone();
                pod.run = run;
            }
        }
    }

    /// The least crowded node that fits, or the scheduler's message.
    fn choose_node(&self, name: &str) -> Result<usize, &'static str> {
        let pod = &self.pods[name];
        let own = self.pvc_of(name);
        let borrowed = borrowed_pvc(pod).and_then(|lender| self.pvc_of(lender));
        let pvcs: Vec<&Pvc> = own.into_iter().chain(borrowed).collect();
        let has_pvcs = (pod.member.is_ephemeral() || own.is_some())
            && (!pod.state.borrows_claim || borrowed.is_some())
            && pvcs.iter().all(|pvc| !pvc.state.terminating);
        if !has_pvcs || pod.flaw == Some(Flaw::Unschedulable) {
            return Err("no node fits");
        }
        let pinned_to = match &pod.member.rebuild {
            Some(rebuild) if !pod.member.votes() => rebuild.node.as_ref(),
            _ => None,
        };
        let fits = |index: &usize| {
            let node = &self.nodes[*index];
            node.state(self.clock) == NodeState::Ready
                && (pod.chosen_nodes.is_empty() || pod.chosen_nodes.contains(&node.name))
                && pinned_to.is_none_or(|name| *name == node.name)
                && pvcs
                    .iter()
                    .all(|pvc| pvc.node.is_none_or(|tied_to| tied_to == *index))
        };
        let crowd = |index: &usize| {
            self.pods
                .values()
                .filter(|other| other.node == Some(*index))
                .count()
        };
        let is_unbound = own.is_some_and(|pvc| pvc.state.capacity_bytes.is_none());
        let has_volume = |index: &usize| !is_unbound || self.nodes[*index].free_volumes != Some(0);
        let mut fitting = (0..self.nodes.len()).filter(fits);
        match fitting.clone().filter(has_volume).min_by_key(crowd) {
            Some(node) => Ok(node),
            None if fitting.next().is_some() => {
                Err("node(s) didn't find available persistent volumes to bind")
            }
            None if pvcs.iter().any(|pvc| pvc.node.is_some()) => {
                Err("node(s) didn't match PersistentVolume's node affinity")
            }
            None => Err("no node fits"),
        }
    }

    fn bind(&mut self, name: &str, node: usize) {
        self.moved = true;
        let node_name = self.nodes[node].name.clone();
        let pod = self.pod_mut(name);
        pod.node = Some(node);
        pod.state.node = Some(node_name);
        pod.run = Run::Starting;
        pod.state.run = Run::Starting;
        if let Some(pvc) = self.pvcs.get_mut(name) {
            if pvc.state.capacity_bytes.is_none()
                && let Some(free) = &mut self.nodes[node].free_volumes
            {
                *free -= 1;
            }
            if self.has_local_volumes {
                pvc.node = Some(node);
            }
            pvc.state
                .capacity_bytes
                .get_or_insert(pvc.state.requested_bytes);
        }
    }

    fn report_pods(&mut self) {
        let serving: Vec<bool> = self.pods.keys().map(|name| self.serves(name)).collect();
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
                if matches!(
                    node.state(self.clock),
                    NodeState::Unreachable | NodeState::Gone
                ) {
                    pod.state.ready = false;
                }
                pod.state.terminating |= node.is_silent_for(TOLERATION, self.clock);
            }
            self.moved |= was_ready != pod.state.ready;
        }
    }

    /// A deleted PVC goes once no scheduled Pod mounts it, and a bound one grows as it asks.
    fn tend_pvcs(&mut self) {
        let is_mounted = |pvc: &String| {
            let mut scheduled = self.pods.iter().filter(|(_, pod)| pod.node.is_some());
            let is_on_it = |member: &String| {
                self.lodgers
                    .get(member)
                    .map_or(member, |lodger| &lodger.pvc)
                    == pvc
            };
            scheduled.any(|(name, pod)| is_on_it(name) || borrowed_pvc(pod).is_some_and(is_on_it))
        };
        let count_before = self.pvcs.len();
        self.pvcs
            .retain(|name, pvc| !pvc.state.terminating || is_mounted(name));
        self.moved |= self.pvcs.len() != count_before;
        for lodger in self.lodgers.values_mut() {
            if !self.pvcs.contains_key(&lodger.pvc) {
                lodger.data = None;
            }
        }
        for pvc in self.pvcs.values_mut() {
            if let Some(capacity) = &mut pvc.state.capacity_bytes {
                *capacity = pvc.state.requested_bytes;
            }
        }
    }

    /// The container ends, and kubelet will start it again.
    pub fn stop_container(&mut self, name: &str, run: Run) {
        if let Some(pod) = self.pods.get_mut(name)
            && pod.run == Run::Running
        {
            pod.run = run;
            pod.end_if_original();
            self.moved = true;
        }
    }

    pub fn power_off(&mut self, node: usize) {
        self.nodes[node].is_off = true;
        for pod in self.pods.values_mut() {
            if pod.node != Some(node) || pod.run == Run::Finished {
                continue;
            }
            pod.run = Run::Starting;
            pod.end_if_original();
            // kubelet runs the init containers again.
            if let Some(seed) = &mut pod.seed {
                seed.is_done = false;
            }
        }
    }
}

/// The survivor whose PVC this founder mounts.
fn borrowed_pvc(pod: &Pod) -> Option<&String> {
    match &pod.seed.as_ref()?.source {
        Source::Survivor {
            kept,
            from_claim: true,
        } => Some(&kept.survivor),
        _ => None,
    }
}
