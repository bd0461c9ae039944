//! Faults of nodes and of the network between them.

use crate::model::World;

const MOST_LOST_NODES: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Fault {
    PowerCut,
    PowerCutEverywhere,
    Hide,
    HideTwo,
    Drain,
    Lose,
    Mend,
}

/// The common ones are here twice.
const FAULTS: [Fault; 10] = [
    Fault::PowerCut,
    Fault::PowerCut,
    Fault::PowerCutEverywhere,
    Fault::Hide,
    Fault::Hide,
    Fault::HideTwo,
    Fault::Drain,
    Fault::Lose,
    Fault::Lose,
    Fault::Mend,
];

impl World {
    pub(super) fn hurt_node(&mut self) {
        let fault = self.pick(&FAULTS);
        // Mostly the nodes that a cluster of three runs on.
        let [node, neighbour] = self.pick(&[[0, 1], [1, 2], [2, 0], [0, 2], [3, 4]]);
        self.tell(format_args!("FAULT {fault:?} node{node}"));
        let lost = self
            .nodes
            .iter()
            .filter(|node| node.is_gone_for_good)
            .count();
        match fault {
            Fault::PowerCut => self.power_off(node),
            Fault::PowerCutEverywhere => {
                for node in 0..self.nodes.len() {
                    self.power_off(node);
                }
            }
            Fault::Hide => self.nodes[node].is_hidden = true,
            Fault::HideTwo => {
                self.nodes[node].is_hidden = true;
                self.nodes[neighbour].is_hidden = true;
            }
            Fault::Drain => self.drain(node),
            Fault::Lose if lost < MOST_LOST_NODES => {
                self.power_off(node);
                self.nodes[node].is_gone_for_good = true;
                self.nodes[node].is_out_of_service = self.random.bool();
            }
            Fault::Lose | Fault::Mend => self.mend_nodes(),
        }
    }

    fn drain(&mut self, node: usize) {
        self.nodes[node].is_cordoned = true;
        for name in self.pod_names() {
            if self.pods[&name].node == Some(node) {
                self.evict(&name);
            }
        }
    }

    pub(super) fn mend_nodes(&mut self) {
        for node in &mut self.nodes {
            node.is_off = node.is_gone_for_good;
            node.is_hidden = false;
            node.is_cordoned = false;
        }
    }
}
