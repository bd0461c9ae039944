//! Nodes as places for members, and volumes that are used again.

use std::sync::Arc;

use etcd_operator_planner::model::{Ledger, NodeFacts, Topology, ZONE_LABEL};

use super::{Lodger, World};

impl World {
    /// Three to five nodes, each with one or two static volumes.
    pub fn cramp(&mut self) {
        self.has_local_volumes = true;
        let usable = self.pick(&[3, 3, 4, 5]);
        let volumes = self.pick(&[1, 1, 2]);
        for (nth, node) in self.nodes.iter_mut().enumerate() {
            node.free_volumes = Some(if nth < usable { volumes } else { 0 });
        }
    }

    /// What an administrator does who is told that no volume is free.
    pub fn add_volumes(&mut self) {
        self.tell(format_args!("the user adds volumes"));
        for free in self
            .nodes
            .iter_mut()
            .flat_map(|node| &mut node.free_volumes)
        {
            *free += 1;
        }
    }

    /// Brings the operator's cache of the nodes up to date.
    pub fn watch_nodes(&mut self) -> Arc<Topology> {
        for node in &self.nodes {
            let state = node.state(self.clock);
            if self
                .topology
                .get(&node.name)
                .is_none_or(|known| known.state != state)
            {
                let facts = NodeFacts {
                    state,
                    labels: [(ZONE_LABEL.to_owned(), node.zone.clone())].into(),
                    taints: Vec::new(),
                };
                Arc::make_mut(&mut self.topology).insert(node.name.clone(), Arc::new(facts));
            }
        }
        self.topology.clone()
    }

    pub(super) fn store_ledger(&mut self, ledger: &Ledger) {
        for (member, pvc) in &ledger.header.reused.pvcs {
            let pvc = pvc.clone();
            self.lodgers
                .entry(member.clone())
                .or_insert(Lodger { pvc, data: None });
        }
        let last_move = self
            .ledger
            .as_ref()
            .and_then(|old| old.header.last_move.as_ref());
        if last_move.is_some_and(|last| last.failure.is_none()) && ledger.header.last_move.is_none()
        {
            self.milestones.push("Moved");
        }
        self.ledger = Some(Arc::new(ledger.clone()));
    }

    /// The init container that deletes directories.
    pub(super) fn sweep(&mut self, member: &str) {
        for directory in self.pods[member].state.sweeps.clone() {
            let pvc = self.pvc_name(member).to_owned();
            let owner = if self.lodgers.contains_key(&directory) {
                &directory
            } else {
                &pvc
            };
            let Some(data) = self.volume(owner).take() else {
                continue;
            };
            self.milestones.push("Swept");
            let votes = self.histories[data.history].votes(data.id);
            let is_current = self.recorded_history() == Some(data.history);
            self.require(!(votes && is_current), "a voter's data was swept away");
        }
    }
}
