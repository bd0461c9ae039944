//! etcd: how a member starts, how a cluster commits, and what it allows an operator to do.

use etcd_operator_etcd::{Alarm, Peer};
use etcd_operator_planner::model::{Bootstrap, Call, CrashCause, Role, Run, Source};

use crate::{
    kubernetes::crashed,
    world::{Data, Flaw, History, World},
};

impl World {
    pub fn start_container(&mut self, name: &str) -> Run {
        let pod = &self.pods[name];
        if pod.flaw == Some(Flaw::NoImage) {
            return Run::CannotStart("no image".into());
        }
        let Some(ledger) = self.nodes[pod.node.unwrap()].ledger.clone() else {
            return Run::CannotStart("no ConfigMap".into());
        };
        let Some(bootstrap) = ledger
            .member(name)
            .and_then(|member| ledger.bootstrap(member))
        else {
            return Run::Held;
        };
        if let (Bootstrap::Found { peers }, Some(false)) =
            (&bootstrap, pod.seed.as_ref().map(|seed| seed.done))
            && let Err(run) = self.seed(name, peers)
        {
            return run;
        }
        if self.pods[name].flaw == Some(Flaw::Crashes) {
            return crashed(CrashCause::Unknown);
        }
        if self.data(name).is_none() {
            let started = match bootstrap {
                Bootstrap::Sealed => Err(crashed(CrashCause::Blank)),
                Bootstrap::Found { peers } => self.found(name, peers, 1),
                Bootstrap::Join { peers } => self.join(name, peers),
            };
            if let Err(run) = started {
                return run;
            }
        }
        let (data, minor) = (
            self.data(name).unwrap(),
            self.pods[name].member.version.minor,
        );
        let history = &self.histories[data.history];
        let is_log_clean = history
            .v2_entries_until
            .is_none_or(|it| history.revision as u64 + history.padding > it + 15_000);
        match history.peers.iter().any(|peer| peer.id == data.id) {
            _ if minor >= 6 && !is_log_clean => crashed(CrashCause::Unknown),
            _ if data.damaged => crashed(CrashCause::Damaged),
            true if minor >= data.storage_minor && minor <= history.minor + 1 => Run::Running,
            _ => crashed(CrashCause::Unknown),
        }
    }

    fn seed(&mut self, name: &str, peers: &str) -> Result<(), Run> {
        if self.data(name).is_some() {
            return Err(Run::SeedFailed("the data directory is not empty".into()));
        }
        let seed = self.pods[name].seed.as_ref().unwrap();
        let revision = match &seed.source {
            Source::Nothing => unreachable!("nothing to seed from"),
            Source::Snapshot { staged, .. } => self
                .restores
                .iter()
                .any(|it| it.staged == *staged)
                .then_some(staged.revision),
            Source::Survivor { kept, from_claim } => {
                let streams = self
                    .pods
                    .get(&kept.survivor)
                    .is_some_and(|pod| pod.run == Run::Running && pod.published);
                let data = self.data(&kept.survivor).filter(|data| !data.damaged);
                if *from_claim && data.is_none() {
                    return Err(Run::SeedFailed("no database".into()));
                }
                data.filter(|_| *from_claim || streams)
                    .map(|data| data.revision)
            }
        };
        let revision = revision.ok_or(Run::CannotStart("the fetch failed".into()))?;
        // The bump is added to the newest key's revision, and a compaction may have left only old keys.
        let newest_key = if seed.bump > 0 && self.local_volumes {
            0
        } else {
            revision
        };
        self.found(name, peers, newest_key + seed.bump)?;
        self.pods.get_mut(name).unwrap().seed.as_mut().unwrap().done = true;
        Ok(())
    }

    /// The same token and peers give the same IDs, whether or not they have been used before.
    fn found(&mut self, name: &str, peers: &str, revision: i64) -> Result<(), Run> {
        let member = self.pods[name].member.clone();
        let history = self
            .histories
            .iter()
            .position(|history| history.token == member.token)
            .unwrap_or_else(|| {
                let urls = peers
                    .split(',')
                    .map(|entry| entry.split_once('=').unwrap().1.to_owned());
                let peers = urls
                    .map(|peer_url| Peer {
                        id: self.uid(),
                        name: String::new(),
                        peer_url,
                        is_learner: false,
                    })
                    .collect();
                let (token, minor) = (member.token.clone(), member.version.minor);
                self.histories.push(History {
                    token,
                    peers,
                    revision,
                    minor,
                    ..History::default()
                });
                self.histories.len() - 1
            });
        self.take_identity(name, history, revision)
    }

    fn join(&mut self, name: &str, peers: &str) -> Result<(), Run> {
        let pod = &self.pods[name];
        let history = self
            .histories
            .iter()
            .position(|history| history.token == pod.member.token)
            .unwrap();
        if !self
            .running(history)
            .any(|(_, other, _)| self.is_hidden(other) == self.is_hidden(pod))
        {
            return Err(crashed(CrashCause::Blank));
        }
        let listed = &self.histories[history].peers;
        if self.histories[history].downgrading
            || peers.split(',').count() != listed.len()
            || listed.iter().any(|peer| !peers.contains(&peer.peer_url))
        {
            return Err(crashed(CrashCause::Unknown));
        }
        self.take_identity(name, history, 0)
    }

    fn take_identity(&mut self, name: &str, history: usize, revision: i64) -> Result<(), Run> {
        let (pod, known) = (&self.pods[name], &self.histories[history]);
        let peer = known
            .peers
            .iter()
            .find(|peer| peer.peer_url == pod.member.peer_url)
            .ok_or(crashed(CrashCause::Unknown))?;
        let data = Data {
            history,
            id: peer.id,
            revision,
            storage_minor: known.minor,
            ..Data::default()
        };
        let has_run = !peer.name.is_empty();
        if has_run && self.is_hidden(pod) {
            // Its kubelet was cut off before it heard of the seal, which no operator can prevent.
            return Err(crashed(CrashCause::Damaged));
        }
        if has_run
            && self
                .running(history)
                .any(|(_, other, _)| self.is_hidden(other) == self.is_hidden(pod))
        {
            // Its peers remember how far it had come, and it panics.
            // Before 3.4 a member has a vote before the operator can have sealed it.
            let is_joiner = matches!(self.ledger.as_ref().and_then(|it| it.member(name)), Some(it) if self.is_legacy && !it.votes());
            let is_voter = !peer.is_learner && self.served == Some(history) && !is_joiner;
            self.require(!is_voter, "a blank voter came back under its old identity");
            return Err(crashed(CrashCause::Damaged));
        }
        self.require(
            !has_run || self.served != Some(history),
            "a blank disk founded the served cluster again",
        );
        *self.volume(name).unwrap() = Some(data);
        Ok(())
    }

    /// Which side of a partition has a majority of the voters. Stopping Pods count only if `count_stopping`.
    pub fn quorum_side(&self, history: usize, count_stopping: bool) -> Option<bool> {
        let (known, mut sides) = (&self.histories[history], [0, 0]);
        for (_, pod, data) in self.running(history) {
            let counts = known.votes(data.id) && (count_stopping || !pod.state.terminating);
            sides[usize::from(self.is_hidden(pod))] += usize::from(counts);
        }
        [false, true]
            .into_iter()
            .find(|side| sides[usize::from(*side)] >= known.majority())
    }

    pub fn knows_leader(&self, name: &str) -> bool {
        let (pod, Some(data)) = (&self.pods[name], self.data(name)) else {
            return false;
        };
        pod.run == Run::Running
            && self.histories[data.history].leader.is_some()
            && self.histories[data.history]
                .peers
                .iter()
                .any(|peer| peer.id == data.id)
            && self.quorum_side(data.history, true) == Some(self.is_hidden(pod))
    }

    pub fn serves(&self, name: &str) -> bool {
        let pod = &self.pods[name];
        let has_caught_up = |data: &Data| data.revision >= self.histories[data.history].revision;
        pod.published
            && pod.slow_until <= self.clock
            && self.knows_leader(name)
            && self.data(name).is_some_and(has_caught_up)
    }

    pub fn replicate(&mut self, history: usize) {
        let is_removed = |data: &Data| {
            self.histories[history]
                .peers
                .iter()
                .all(|peer| peer.id != data.id)
        };
        let removed: Vec<_> = self
            .running(history)
            .filter(|it| is_removed(it.2))
            .map(|it| it.0.clone())
            .collect();
        removed
            .iter()
            .for_each(|name| self.stop_container(name, crashed(CrashCause::Unknown)));
        let Some(side) = self.quorum_side(history, true) else {
            self.moved |= self.histories[history].leader.take().is_some();
            return;
        };
        let present = self
            .running(history)
            .filter(|(_, pod, _)| self.is_hidden(pod) == side);
        let present: Vec<_> = present
            .map(|(name, _, data)| (name.clone(), data.id, data.revision))
            .collect();
        let known = &mut self.histories[history];
        if !present.iter().any(|(_, id, _)| known.leader == Some(*id)) {
            let (_, id, revision) = present
                .iter()
                .filter(|it| known.votes(it.1))
                .max_by_key(|it| it.2)
                .unwrap();
            (known.leader, self.moved) = (Some(*id), true);
            let has_every_write = *revision >= known.revision;
            self.require(
                has_every_write || self.served != Some(history),
                "a leader lacks an acknowledged write",
            );
        }
        let versions = present
            .iter()
            .map(|(name, ..)| self.pods[name].member.version.minor);
        let (oldest, newest) = (versions.clone().min().unwrap(), versions.max().unwrap());
        let is_in_service = present
            .iter()
            .any(|(name, ..)| self.pods[name].state.role == Role::Voter);
        let known = &mut self.histories[history];
        if present.len() == known.peers.len() {
            known.downgrading &= newest > known.minor;
            self.moved |= !known.downgrading && known.minor < oldest;
            known.minor = if known.downgrading {
                known.minor
            } else {
                oldest.max(known.minor)
            };
        }
        if oldest == 4 {
            known.v2_entries_until = Some(known.revision as u64 + known.padding);
        }
        known.revision += i64::from(is_in_service && known.alarms.is_empty());
        for (name, id, _) in &present {
            self.catch_up(history, name, *id);
        }
        if is_in_service {
            self.check_service(history);
        }
    }

    /// A slow member has the log, which is what counts for a commit, and has yet to apply it.
    fn catch_up(&mut self, history: usize, name: &str, id: u64) {
        let (pod, known) = (
            self.pods.get_mut(name).unwrap(),
            &mut self.histories[history],
        );
        if pod.slow_until <= self.clock && !pod.published {
            (pod.published, self.moved) = (true, true);
            known
                .peers
                .iter_mut()
                .filter(|peer| peer.id == id)
                .for_each(|peer| peer.name = name.to_owned());
        }
        let (revision, minor) = (known.revision, known.minor);
        let data = self.volume(name).unwrap().as_mut().unwrap();
        (data.revision, data.storage_minor) = (revision, minor);
    }

    /// Whether etcd accepts the call.
    pub fn call(&mut self, via: &str, call: &Call) -> bool {
        if !self.pods.contains_key(via) || !self.serves(via) || self.is_hidden(&self.pods[via]) {
            return false;
        }
        let (history, own_id) = self.data(via).map(|data| (data.history, data.id)).unwrap();
        let present = self
            .running(history)
            .filter(|(_, pod, _)| !self.is_hidden(pod));
        let present: Vec<_> = present
            .map(|(_, pod, data)| (data.id, pod.published && pod.slow_until <= self.clock))
            .collect();
        let is_present = |id: u64| present.iter().any(|it| it.0 == id);
        let (new_id, learner_limit) = (
            self.uid(),
            if self.pods[via].member.version.minor >= 6 {
                10
            } else {
                1
            },
        );
        let known = &mut self.histories[history];
        let (voters, live_voters) = (
            known.voters().count(),
            known.voters().filter(|peer| is_present(peer.id)).count(),
        );
        match call {
            Call::AddLearner { .. } if known.minor < 4 => {
                panic!("a learner was added to an etcd that has none")
            }
            Call::AddLearner { peer_url } | Call::AddVoter { peer_url } => {
                let is_new = known.peers.iter().all(|peer| peer.peer_url != *peer_url);
                if !is_new || live_voters < voters || known.peers.len() - voters >= learner_limit {
                    return false;
                }
                known.peers.push(Peer {
                    id: new_id,
                    name: String::new(),
                    peer_url: peer_url.clone(),
                    is_learner: matches!(call, Call::AddLearner { .. }),
                });
            }
            Call::Promote(id) if present.contains(&(*id, true)) => {
                known
                    .peers
                    .iter_mut()
                    .filter(|peer| peer.id == *id)
                    .for_each(|peer| peer.is_learner = false);
            }
            Call::Remove(id)
                if !known.votes(*id)
                    || (voters > 1 && (!is_present(*id) || live_voters > voters.div_ceil(2))) =>
            {
                known.peers.retain(|peer| peer.id != *id);
            }
            Call::MoveLeader(_) if !self.pods[via].member.version.can_move_leader() => {
                return false;
            }
            Call::MoveLeader(id)
                if known.leader == Some(own_id) && known.votes(*id) && is_present(*id) =>
            {
                known.leader = Some(*id);
            }
            Call::Compact(_) | Call::SetAccounts => {}
            Call::PadLog { entries, .. } => known.padding += entries,
            Call::Defragment => self.volume(via).unwrap().as_mut().unwrap().free_bytes = 0,
            Call::Disarm(alarm) => known.alarms.retain(|raised| raised != alarm),
            Call::EnableDowngrade { minor } if minor + 1 == known.minor && !known.downgrading => {
                (known.minor, known.downgrading) = (*minor, true);
            }
            Call::CancelDowngrade => known.downgrading = false,
            _ => return false,
        }
        true
    }

    pub fn raise(&mut self, history: usize, alarm: Alarm) {
        if !self.histories[history].alarms.contains(&alarm) {
            self.histories[history].alarms.push(alarm);
        }
    }
}
