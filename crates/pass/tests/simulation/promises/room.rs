//! Promise 12: no refusal keeps a member stopped, volumes that exist are used, and voters end up
//! apart.

use etcd_operator_api::cluster::{EtcdClusterStatus, Survives};
use etcd_operator_pass::Look;
use etcd_operator_planner::model::{Stage, Subject};

use crate::model::{Node, World};

impl World {
    /// At rest, every member has been replaced whose disk its owner has not mended.
    pub fn check_no_disk_hangs(&mut self) {
        let history = self.served.unwrap();
        let one_hangs = self.running(history).any(|process| process.data.hangs);
        self.require(!one_hangs, "status says Ready, and a member's disk hangs");
    }

    /// Called after a pass that only waited.
    pub fn check_pods_are_back(&mut self, look: &Look) {
        let desired = &look.seen.desired;
        let Some(ledger) = &look.seen.ledger else {
            return;
        };
        let is_newest = look
            .seen
            .ledger_copies()
            .all(|(_, copy)| copy.sequence <= ledger.sequence);
        if desired.paused || desired.size == 0 || ledger.header.founding.is_some() || !is_newest {
            return;
        }
        let is_left_stopped = ledger.members.iter().any(|member| {
            let name = &member.name;
            let has_pvc = self.pvc_of(name).is_some_and(|pvc| !pvc.state.terminating);
            let is_pod_refused = look.seen.refused.contains_key(&Subject::Pod(name.clone()));
            let is_voter = ledger.is_current(member) && member.stage == Stage::Voter;
            is_voter && has_pvc && !self.pods.contains_key(name) && !is_pod_refused
        });
        self.require(
            !is_left_stopped,
            "a voter that has its data was left without a Pod",
        );
    }

    /// Called when status has long asked for a volume.
    pub fn check_volumes_are_short(&mut self) {
        let ledger = self.ledger.clone().unwrap();
        let current = || {
            ledger
                .members
                .iter()
                .filter(|member| ledger.is_current(member))
        };
        // A member that still votes keeps its volume, and so does one that cannot be stopped.
        let awaits_successor = current().any(|old| {
            current().any(|new| !new.votes() && new.replaces.as_ref() == Some(&old.name))
        });
        let can_all_stop = current().all(|old| {
            self.pvc_of(&old.name)
                .is_some_and(|pvc| !pvc.state.terminating)
        });
        if awaits_successor || (ledger.header.founding.is_some() && !can_all_stop) {
            return;
        }
        let storage = self
            .desired
            .storage
            .as_ref()
            .or(ledger.header.default_storage.as_ref());
        let is_usable = |name: &&String| {
            let pvc = &self.pvcs[*name];
            let mut users = ledger.users_of(name).filter_map(|user| ledger.member(user));
            pvc.node.is_some_and(|node| self.nodes[node].reports())
                && !pvc.state.terminating
                && users.any(|user| Some(&user.storage) == storage && user.node.is_some())
        };
        let usable = self.pvcs.keys().filter(is_usable).count();
        let needed = self.desired.size + self.desired.learners;
        self.require(
            usable < needed,
            "status asks for a volume, and there are enough",
        );
    }

    pub(super) fn check_survivability(&mut self, history: usize, status: &EtcdClusterStatus) {
        let claimed = status.survives.as_ref().map(|text| text.parse().unwrap());
        let is_true = match claimed {
            Some(Survives::Zone) => self.outlasts_any(history, |node| &node.zone),
            Some(Survives::Node) => self.outlasts_any(history, |node| &node.name),
            Some(Survives::Nothing) | None => true,
        };
        self.require(
            is_true,
            "status names a loss that the quorum would not outlast",
        );
    }

    /// At the end of a schedule.
    pub fn check_spread(&mut self) {
        let header = &self.ledger.as_ref().unwrap().header;
        let version = header.history.as_ref().unwrap().version;
        let nodes = self.nodes.iter().filter(|node| node.reports()).count();
        let has_failed = header
            .last_move
            .as_ref()
            .is_some_and(|last| last.failure.is_some());
        let can_spread = self.desired.size >= 3 && nodes >= self.desired.size && !has_failed;
        if can_spread && header.rebalances && !version.is_legacy() {
            let is_spread = self.outlasts_any(self.served.unwrap(), |node| &node.name);
            self.require(is_spread, "voters were left on one node, beside a free one");
        }
    }

    /// Whether a majority would still run after the loss of any one place.
    fn outlasts_any(&self, history: usize, place: fn(&Node) -> &String) -> bool {
        let known = &self.histories[history];
        self.nodes.iter().all(|lost| {
            let voters = self
                .running(history)
                .filter(|process| known.votes(process.data.id));
            let nodes = voters.map(|voter| &self.nodes[voter.pod.node.unwrap()]);
            nodes.filter(|node| place(node) != place(lost)).count() >= known.majority()
        })
    }
}
