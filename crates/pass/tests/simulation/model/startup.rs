//! How a member's containers start: with data, from a seed, as a founder or as a joiner.

use etcd_operator_etcd::{Accounts, Peer};
use etcd_operator_planner::model::{Bootstrap, CrashCause, Run, Source};

use super::{Data, Flaw, History, World, crashed};
use crate::family::Family;

/// The entries after which etcd's log no longer holds an earlier one.
const ENTRIES_KEPT: u64 = 15_000;

/// What a Pod is left as, if a step of its start does not succeed.
type Started<T = ()> = Result<T, Run>;

impl World {
    pub fn start_container(&mut self, name: &str) -> Run {
        match self.try_to_start(name) {
            Ok(()) => Run::Running,
            Err(run) => run,
        }
    }

    fn try_to_start(&mut self, name: &str) -> Started {
        self.sweep(name);
        let pod = &self.pods[name];
        let node = &self.nodes[pod.node.unwrap()];
        if pod.flaw == Some(Flaw::NoImage) {
            return Err(Run::CannotStart("no image".into()));
        }
        let Some(ledger) = node.ledger.clone() else {
            return Err(Run::CannotStart("no ConfigMap".into()));
        };
        let bootstrap = ledger
            .member(name)
            .and_then(|member| ledger.bootstrap(member));
        let bootstrap = bootstrap.ok_or(Run::Held)?;
        let awaits_seed = pod.seed.as_ref().is_some_and(|seed| !seed.is_done);
        if awaits_seed && let Bootstrap::Found { peers } = bootstrap {
            self.load_seed(name, peers)?;
        }
        if self.pods[name].flaw == Some(Flaw::Crashes) {
            return Err(crashed(CrashCause::Unknown));
        }
        if self.data(name).is_none() {
            match bootstrap {
                Bootstrap::Sealed => return Err(crashed(CrashCause::Blank)),
                Bootstrap::Found { peers } => self.found(name, peers, 1)?,
                Bootstrap::Join { peers } => self.join(name, peers)?,
            }
        }
        self.open_data(name)
    }

    fn open_data(&self, name: &str) -> Started {
        let data = self.data(name).unwrap();
        let minor = self.pods[name].member.version.minor;
        let history = &self.histories[data.history];
        let has_v2_entries = history
            .v2_entries_until
            .is_some_and(|index| history.last_index() <= index + ENTRIES_KEPT);
        if minor >= 6 && has_v2_entries {
            return Err(crashed(CrashCause::Unknown));
        }
        if data.is_damaged {
            return Err(crashed(CrashCause::Damaged));
        }
        let fits_version = (data.storage_minor..=history.minor + 1).contains(&minor);
        if !history.lists(data.id) || !fits_version {
            return Err(crashed(CrashCause::Unknown));
        }
        Ok(())
    }

    fn load_seed(&mut self, name: &str, peers: &str) -> Started {
        if self.data(name).is_some() {
            return Err(Run::SeedFailed("the data directory is not empty".into()));
        }
        let seed = self.pods[name].seed.as_ref().unwrap();
        let revision = self.fetch(&seed.source)?;
        // The bump is added to the newest key's revision, and a compaction may have left only old
        // keys. The schedules with local volumes stand for that case too.
        let newest_key = if seed.bump > 0 && self.has_local_volumes {
            0
        } else {
            revision
        };
        let accounts = self.accounts_in(&seed.source);
        self.found(name, peers, newest_key + seed.bump)?;
        let history = self.data(name).unwrap().history;
        let known = &mut self.histories[history];
        known.accounts = known.accounts.take().or(accounts);
        self.pod_mut(name).seed.as_mut().unwrap().is_done = true;
        Ok(())
    }

    /// A survivor's accounts are the cluster's. A backup's are as good as none.
    fn accounts_in(&self, source: &Source) -> Option<Accounts> {
        let Source::Survivor { kept, .. } = source else {
            return None;
        };
        let history = self.data(&kept.survivor)?.history;
        self.histories[history].accounts.clone()
    }

    /// The revision of the source's data.
    fn fetch(&self, source: &Source) -> Started<i64> {
        let fetch_failed = || Run::CannotStart("the fetch failed".into());
        match source {
            Source::Nothing => unreachable!("there is nothing to seed from"),
            Source::Snapshot { staged, .. } => {
                let is_served = self
                    .restores
                    .iter()
                    .any(|request| request.staged == *staged);
                if is_served {
                    Ok(staged.revision)
                } else {
                    Err(fetch_failed())
                }
            }
            Source::Survivor { kept, from_claim } => {
                let data = self.data(&kept.survivor).filter(|data| !data.is_damaged);
                let survivor = self.pods.get(&kept.survivor);
                let streams =
                    survivor.is_some_and(|pod| pod.run == Run::Running && pod.is_published);
                match data {
                    Some(data) if *from_claim || streams => Ok(data.revision),
                    None if *from_claim => Err(Run::SeedFailed("no database".into())),
                    _ => Err(fetch_failed()),
                }
            }
        }
    }

    /// The same token and peers give the same IDs, whether or not they have been used before.
    fn found(&mut self, name: &str, peers: &str, revision: i64) -> Started {
        let member = self.pods[name].member.clone();
        if self.history_with(&member.token).is_none() {
            let mut history = History {
                token: member.token.clone(),
                revision,
                minor: member.version.minor,
                ..History::default()
            };
            for entry in peers.split(',') {
                let (_, peer_url) = entry.split_once('=').unwrap();
                history.peers.push(Peer {
                    id: self.uid(),
                    name: String::new(),
                    peer_url: peer_url.to_owned(),
                    is_learner: false,
                });
            }
            self.histories.push(history);
        }
        let history = self.history_with(&member.token).unwrap();
        self.take_identity(name, history, revision)
    }

    fn join(&mut self, name: &str, peers: &str) -> Started {
        let history = self.history_with(&self.pods[name].member.token).unwrap();
        if !self.reaches_a_peer(name, history) {
            return Err(crashed(CrashCause::Blank));
        }
        let listed = &self.histories[history].peers;
        let is_same_list = peers.split(',').count() == listed.len()
            && listed.iter().all(|peer| peers.contains(&peer.peer_url));
        if !is_same_list || self.histories[history].is_downgrading {
            return Err(crashed(CrashCause::Unknown));
        }
        self.take_identity(name, history, 0)
    }

    fn reaches_a_peer(&self, name: &str, history: usize) -> bool {
        let side = self.side_of(&self.pods[name]);
        self.running(history)
            .any(|other| self.side_of(other.pod) == side)
    }

    /// Makes a data directory for the member that the list has at this Pod's peer URL.
    fn take_identity(&mut self, name: &str, history: usize, revision: i64) -> Started {
        let pod = &self.pods[name];
        let known = &self.histories[history];
        let peer = known
            .peers
            .iter()
            .find(|peer| peer.peer_url == pod.member.peer_url);
        let peer = peer.ok_or(crashed(CrashCause::Unknown))?;
        let data = Data {
            history,
            id: peer.id,
            revision,
            storage_minor: known.minor,
            ..Data::default()
        };
        let has_run = !peer.name.is_empty();
        let is_served = self.served == Some(history);
        if has_run && self.is_hidden(pod) {
            // Its kubelet was cut off before it heard of the seal, which no operator can prevent.
            return Err(crashed(CrashCause::Damaged));
        }
        if has_run && self.reaches_a_peer(name, history) {
            // Before 3.4 a member has a vote before the operator can have sealed it.
            let is_joiner = self.family == Family::Legacy
                && self.record_of(name).is_some_and(|member| !member.votes());
            let is_voter = !peer.is_learner && is_served && !is_joiner;
            self.require(!is_voter, "a blank voter came back under its old identity");
            // Its peers remember how far it had come, and it panics.
            return Err(crashed(CrashCause::Damaged));
        }
        self.require(
            !has_run || !is_served,
            "a blank disk founded the served cluster again",
        );
        *self.volume(name) = Some(data);
        Ok(())
    }
}
