//! What etcd allows an operator, or a person with etcdctl, to do.

use etcd_operator_etcd::{Accounts, Peer};
use etcd_operator_planner::model::Call;

use super::{History, World};

/// The members that the one who is asked can reach.
struct Reachable {
    ids: Vec<u64>,
    /// Those of them that have applied the whole log.
    caught_up: Vec<u64>,
}

impl World {
    /// Returns whether etcd accepts the call. `accounts` goes with a call that sets them.
    pub fn call(&mut self, via: &str, call: &Call, accounts: Option<&Accounts>) -> bool {
        let Some(via) = &self.reached_by(via) else {
            return false;
        };
        if !self.pods.contains_key(via) || !self.serves(via) || self.is_hidden(&self.pods[via]) {
            return false;
        }
        let own = self.data(via).unwrap().clone();
        let version = self.pods[via].member.version;
        let reachable = self.reachable(own.history);
        let new_id = self.uid();
        let known = &mut self.histories[own.history];
        match call {
            Call::AddLearner { peer_url } | Call::AddVoter { peer_url } => {
                let is_learner = matches!(call, Call::AddLearner { .. });
                assert!(
                    !is_learner || known.minor >= 4,
                    "a learner was added to an etcd that has none"
                );
                let learner_limit = if version.minor >= 6 { 10 } else { 1 };
                if !may_add(known, &reachable, peer_url, learner_limit) {
                    return false;
                }
                known.peers.push(Peer {
                    id: new_id,
                    name: String::new(),
                    peer_url: peer_url.clone(),
                    is_learner,
                });
            }
            Call::Promote(id) if reachable.caught_up.contains(id) => {
                if let Some(peer) = known.peers.iter_mut().find(|peer| peer.id == *id) {
                    peer.is_learner = false;
                }
            }
            Call::Remove(id) if may_remove(known, &reachable, *id) => {
                known.peers.retain(|peer| peer.id != *id);
            }
            Call::MoveLeader(id) => {
                let leads = known.leader == Some(own.id);
                let is_fit = known.votes(*id) && reachable.ids.contains(id);
                if !version.can_move_leader() || !leads || !is_fit {
                    return false;
                }
                known.leader = Some(*id);
            }
            Call::Compact(_) => {}
            Call::SetAccounts => known.accounts = Some(accounts.unwrap().clone()),
            Call::PadLog { entries, .. } => known.padding += entries,
            Call::Defragment => self.volume(via).as_mut().unwrap().free_bytes = 0,
            Call::Disarm(alarm) => known.alarms.retain(|raised| raised != alarm),
            Call::EnableDowngrade { minor }
                if minor + 1 == known.minor && !known.is_downgrading =>
            {
                known.minor = *minor;
                known.is_downgrading = true;
            }
            Call::CancelDowngrade => known.is_downgrading = false,
            Call::Promote(_) | Call::Remove(_) | Call::EnableDowngrade { .. } => return false,
        }
        true
    }

    fn reachable(&self, history: usize) -> Reachable {
        let mut reachable = Reachable {
            ids: Vec::new(),
            caught_up: Vec::new(),
        };
        for process in self
            .running(history)
            .filter(|process| !self.is_hidden(process.pod))
        {
            reachable.ids.push(process.data.id);
            if process.pod.is_published && process.pod.slow_until <= self.clock {
                reachable.caught_up.push(process.data.id);
            }
        }
        reachable
    }
}

fn live_voters(history: &History, reachable: &Reachable) -> usize {
    history
        .voters()
        .filter(|peer| reachable.ids.contains(&peer.id))
        .count()
}

fn may_add(history: &History, reachable: &Reachable, peer_url: &str, learner_limit: usize) -> bool {
    let voters = history.voters().count();
    let learners = history.peers.len() - voters;
    let is_new = history.peers.iter().all(|peer| peer.peer_url != peer_url);
    is_new && live_voters(history, reachable) == voters && learners < learner_limit
}

fn may_remove(history: &History, reachable: &Reachable, id: u64) -> bool {
    if !history.votes(id) {
        return true;
    }
    let voters = history.voters().count();
    let is_down = !reachable.ids.contains(&id);
    voters > 1 && (is_down || live_voters(history, reachable) > voters.div_ceil(2))
}
