//! What the operator can see of the world.

use std::sync::Arc;

use etcd_operator_etcd::{Alarm, KvHash, Status};
use etcd_operator_planner::model::{
    NodeState, Observation, PeerAddress, Probe, Protection, Report, Run, Security,
};

use crate::world::{World, cluster_id};

impl World {
    /// `blind` has the operator cut off from every member, but not from the API server.
    pub fn observe(&mut self, blind: bool, compare_data: bool) -> Observation {
        self.settle_secrets();
        let mut seen = Observation {
            now: self.now(),
            entropy: self.random.u64(..),
            desired: self.desired.clone(),
            ledger: self.ledger.clone(),
            pods: self
                .pods
                .iter()
                .map(|(name, pod)| (name.clone(), pod.state.clone()))
                .collect(),
            claims: self
                .claims
                .iter()
                .map(|(name, claim)| (name.clone(), claim.state.clone()))
                .collect(),
            fixtures: self.fixtures.clone(),
            has_default_class: true,
            restores: self.restores.clone(),
            rebuilds: self.rebuilds.clone(),
            members_being_backed_up: self.backed_up.clone(),
            ..Observation::default()
        };
        if self.ledger.is_none()
            && self
                .claims
                .values()
                .all(|claim| claim.state.ledger_copy.is_none())
        {
            let originals = self
                .pods
                .iter()
                .filter(|(_, pod)| pod.state.original.is_some());
            seen.probes.extend(
                originals.filter_map(|(name, _)| Some((name.clone(), self.probe(name, false)?))),
            );
        }
        let members = self
            .ledger
            .iter()
            .flat_map(|ledger| &ledger.members)
            .filter(|member| !member.is_out());
        for member in members {
            let probe = self.probe(&member.name, compare_data).filter(|_| !blind);
            if !probe.as_ref().is_some_and(Probe::serves) {
                let node = self
                    .pods
                    .get(&member.name)
                    .and_then(|pod| pod.state.node.as_ref())
                    .or(member.node.as_ref());
                seen.nodes.extend(node.map(|node| self.look_up(node)));
            }
            seen.probes
                .extend(probe.map(|probe| (member.name.clone(), probe)));
        }
        for (name, _) in seen.probes.iter().filter(|(_, probe)| probe.has_leader()) {
            let (history, id) = self.data(name).map(|data| (data.history, data.id)).unwrap();
            self.histories[history].last_heard.insert(id, self.clock);
        }
        seen.nodes.extend(
            self.rebuilds
                .iter()
                .filter_map(|rebuild| Some(self.look_up(rebuild.node.as_ref()?))),
        );
        seen
    }

    /// As the operator does with a source of certificates that is always in order.
    fn settle_secrets(&mut self) {
        let is_wanted = self
            .cluster
            .as_ref()
            .is_some_and(|cluster| cluster.spec.tls.is_some());
        let is_needed = is_wanted
            || self
                .ledger
                .as_ref()
                .is_some_and(|it| it.tls_peer_hosts().next().is_some());
        let peers = if is_wanted {
            PeerAddress::Service
        } else {
            PeerAddress::Plain
        };
        if (
            self.desired.settings.security.has_peer_tls(),
            self.desired.protection.peers,
        ) != (is_needed, peers)
        {
            let security = Security {
                peer_trust: is_needed.then(|| "ca".into()).into_iter().collect(),
                ..Default::default()
            };
            Arc::make_mut(&mut self.desired).protect(
                security,
                Protection {
                    peers,
                    ..Default::default()
                },
            );
        }
    }

    fn look_up(&self, name: &str) -> (String, NodeState) {
        let node = self.nodes.iter().find(|node| node.name == name);
        (
            name.to_owned(),
            node.map_or(NodeState::Gone, |node| node.state(self.clock)),
        )
    }

    fn probe(&self, name: &str, compare_data: bool) -> Option<Probe> {
        let pod = self.pods.get(name).filter(|pod| {
            pod.run == Run::Running && pod.state.ip.is_some() && !self.is_hidden(pod)
        })?;
        let (data, has_leader) = (self.data(name)?, self.knows_leader(name));
        if !pod.published {
            let tells = !pod.member.version.is_legacy();
            return Some(Probe::Starting {
                revision: if tells { data.revision } else { 0 },
                has_leader: has_leader && tells,
            });
        }
        let history = &self.histories[data.history];
        let is_learner = history
            .peers
            .iter()
            .any(|peer| peer.id == data.id && peer.is_learner);
        let status = Status {
            cluster_id: cluster_id(data.history),
            member_id: data.id,
            leader_id: history.leader.filter(|_| has_leader).unwrap_or(0),
            is_learner,
            revision: data.revision,
            applied_index: data.revision as u64 + history.padding,
            db_bytes: history.live_bytes + data.free_bytes,
            db_bytes_in_use: history.live_bytes,
            quota_bytes: (pod.member.version.minor >= 6).then_some(pod.quota),
            storage_minor: (pod.member.version.minor >= 6).then_some(data.storage_minor),
            downgrading: history.downgrading && pod.member.version.minor >= 6,
            alarms: history.alarms.clone(),
            version: if pod.member.adopted {
                pod.member.version.to_string()
            } else {
                String::new()
            },
        };
        let members = (has_leader
            && !is_learner
            && pod.slow_until <= self.clock
            && data.revision >= history.revision)
            .then(|| history.peers.clone());
        let is_asked =
            members.is_some() && (compare_data || history.alarms.contains(&Alarm::Corrupt));
        let hash = KvHash {
            revision: 1,
            compact_revision: 0,
            hash: if data.differs { data.id as u32 } else { 0 },
        };
        Some(Probe::Answered(Report {
            status,
            members,
            cluster_minor: Some(history.minor),
            hash: is_asked.then_some(hash),
        }))
    }
}
