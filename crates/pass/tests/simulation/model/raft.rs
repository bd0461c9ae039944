//! How a cluster elects a leader, agrees on its version and commits.

use etcd_operator_planner::model::{CrashCause, Role, Run};

use super::{Pod, Process, World, crashed};

/// One side of the partition that hidden nodes make.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// With the API server and the operator.
    InSight,
    Hidden,
}

/// A member on the side that has the quorum.
struct Present {
    name: String,
    id: u64,
    revision: i64,
    minor: u16,
}

impl World {
    pub fn side_of(&self, pod: &Pod) -> Side {
        if self.is_hidden(pod) {
            Side::Hidden
        } else {
            Side::InSight
        }
    }

    /// The side that has a majority of the voters running.
    pub fn quorum_side(&self, history: usize) -> Option<Side> {
        self.side_with_majority(history, |_| true)
    }

    /// Whether there will still be a quorum once the stopping Pods have stopped.
    pub fn has_lasting_quorum(&self, history: usize) -> bool {
        let stays = |process: &Process| !process.pod.state.terminating;
        self.side_with_majority(history, stays).is_some()
    }

    fn side_with_majority(
        &self,
        history: usize,
        counts: impl Fn(&Process) -> bool,
    ) -> Option<Side> {
        let known = &self.histories[history];
        let mut in_sight = 0;
        let mut hidden = 0;
        for process in self.running(history) {
            if known.votes(process.data.id) && !process.data.hangs && counts(&process) {
                match self.side_of(process.pod) {
                    Side::InSight => in_sight += 1,
                    Side::Hidden => hidden += 1,
                }
            }
        }
        if in_sight >= known.majority() {
            Some(Side::InSight)
        } else if hidden >= known.majority() {
            Some(Side::Hidden)
        } else {
            None
        }
    }

    pub fn knows_leader(&self, name: &str) -> bool {
        let pod = &self.pods[name];
        let Some(data) = self.data(name) else {
            return false;
        };
        let history = &self.histories[data.history];
        // It is stuck with what it last knew, and does not get as far after a restart.
        if data.hangs {
            return pod.run == Run::Running && pod.is_published;
        }
        pod.run == Run::Running
            && history.leader.is_some()
            && history.lists(data.id)
            && self.quorum_side(data.history) == Some(self.side_of(pod))
    }

    pub fn serves(&self, name: &str) -> bool {
        let pod = &self.pods[name];
        let Some(data) = self.data(name) else {
            return false;
        };
        let has_caught_up = !data.hangs && data.revision >= self.histories[data.history].revision;
        pod.is_published && pod.slow_until <= self.clock && has_caught_up && self.knows_leader(name)
    }

    /// One round: an election if one is due, and then one write if a client can reach the cluster.
    pub fn replicate(&mut self, history: usize) {
        self.stop_removed_members(history);
        let Some(side) = self.quorum_side(history) else {
            self.moved |= self.histories[history].leader.take().is_some();
            return;
        };
        let present: Vec<Present> = self
            .running(history)
            .filter(|process| self.side_of(process.pod) == side && !process.data.hangs)
            .map(|process| Present {
                name: process.name.clone(),
                id: process.data.id,
                revision: process.data.revision,
                minor: process.pod.member.version.minor,
            })
            .collect();
        self.elect(history, &present);
        self.agree_on_version(history, &present);

        let is_in_service = present
            .iter()
            .any(|member| self.pods[&member.name].state.role == Role::Voter);
        let known = &mut self.histories[history];
        if is_in_service && known.alarms.is_empty() {
            known.revision += 1;
        }
        for member in &present {
            self.catch_up(history, member);
        }
        if is_in_service {
            self.check_service(history);
        }
    }

    fn stop_removed_members(&mut self, history: usize) {
        let removed: Vec<String> = self
            .running(history)
            .filter(|process| !self.histories[history].lists(process.data.id))
            .map(|process| process.name.clone())
            .collect();
        for name in removed {
            self.stop_container(&name, crashed(CrashCause::Unknown));
        }
    }

    fn elect(&mut self, history: usize, present: &[Present]) {
        let known = &mut self.histories[history];
        if present.iter().any(|member| known.leader == Some(member.id)) {
            return;
        }
        let voters = present.iter().filter(|member| known.votes(member.id));
        let leader = voters.max_by_key(|member| member.revision).unwrap();
        known.leader = Some(leader.id);
        self.moved = true;
        let has_every_write = leader.revision >= known.revision;
        let is_served = self.served == Some(history);
        self.require(
            has_every_write || !is_served,
            "a leader lacks an acknowledged write",
        );
    }

    fn agree_on_version(&mut self, history: usize, present: &[Present]) {
        let oldest = present.iter().map(|member| member.minor).min().unwrap();
        let newest = present.iter().map(|member| member.minor).max().unwrap();
        let known = &mut self.histories[history];
        if present.len() == known.peers.len() {
            known.is_downgrading &= newest > known.minor;
            if !known.is_downgrading && known.minor < oldest {
                known.minor = oldest;
                self.moved = true;
            }
        }
        if oldest == 4 {
            known.v2_entries_until = Some(known.last_index());
        }
    }

    /// A slow member has the log, which is what counts for a commit, and has yet to apply it.
    fn catch_up(&mut self, history: usize, member: &Present) {
        let pod = self.pods.get_mut(&member.name).unwrap();
        let known = &mut self.histories[history];
        if pod.slow_until <= self.clock && !pod.is_published {
            pod.is_published = true;
            self.moved = true;
            if let Some(peer) = known.peers.iter_mut().find(|peer| peer.id == member.id) {
                peer.name = member.name.clone();
            }
        }
        let revision = known.revision;
        let minor = known.minor;
        let data = self.volume(&member.name).as_mut().unwrap();
        data.revision = revision;
        data.storage_minor = minor;
    }
}
