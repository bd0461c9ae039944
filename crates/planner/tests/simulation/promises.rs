//! The design's promises, checked against the truth and not against what the operator believes.

use etcd_operator_planner::model::{Action, Call, Fixture, PeerAddress, Role, Run, Source};

use crate::{act::Request, world::World};

impl World {
    /// Performs a request. Only if the world has stood still since it was planned can it be held to every promise.
    pub fn perform_checked(&mut self, request: &Request, is_fresh: bool) -> bool {
        let Some(history) = self.served else {
            return self.perform(request);
        };
        let founding = request
            .seen
            .ledger
            .as_ref()
            .and_then(|ledger| ledger.header.founding.as_ref());
        let is_committed = self
            .recorded_history()
            .is_some_and(|recorded| recorded != history);
        let is_handing_over = is_committed || founding.is_some_and(|it| it.proven.is_some());
        let may_stop_all = is_handing_over
            || request.seen.desired.size == 0
            || founding.is_some_and(|it| it.old_stopped_at.is_some());
        let is_large = self.histories[history].voters().count() >= 3;
        let (had_quorum, had_copy) = (
            self.histories[history].leader.is_some() && self.quorum_side(history, false).is_some(),
            self.has_every_write(history),
        );
        if is_fresh && !is_handing_over {
            self.check_intent(history, &request.action, may_stop_all);
        }
        let accepted = self.perform(request);
        if let Action::Record(ledger) = &request.action
            && let Some(begun) = ledger
                .header
                .founding
                .as_ref()
                .filter(|_| accepted && founding.is_none() && request.seen.ledger.is_some())
        {
            self.check_founding(history, &begun.source, is_fresh);
        }
        if is_fresh {
            let keeps_quorum = !had_quorum
                || !is_large
                || may_stop_all
                || self.quorum_side(history, false).is_some();
            self.require(keeps_quorum, "the operator cost the cluster its quorum");
            // A voter that is down may be removed whatever the user has done to the others' claims, and keeps its own.
            let keeps_volumes = match &request.action {
                Action::Etcd {
                    call: Call::Remove(id),
                    ..
                } => {
                    let mut reports = request
                        .seen
                        .probes
                        .values()
                        .filter(|it| it.serves())
                        .filter_map(|it| it.report());
                    reports.all(|report| report.status.member_id != *id)
                }
                action => matches!(action, Action::Record(_)),
            };
            self.require(
                !had_copy || is_handing_over || keeps_volumes || self.has_every_write(history),
                "the operator lost a write",
            );
        }
        accepted
    }

    fn recorded_history(&self) -> Option<usize> {
        let token = &self.ledger.as_ref()?.header.history.as_ref()?.token;
        self.histories
            .iter()
            .position(|history| history.token == *token)
    }

    /// Whether some voter's volume, which is not being deleted, holds the last acknowledged write.
    fn has_every_write(&self, history: usize) -> bool {
        let known = &self.histories[history];
        self.all_data().any(|(name, data)| {
            let is_going = self.claims.get(name).map_or_else(
                || self.pods[name].state.terminating,
                |it| it.state.terminating,
            );
            let is_condemned = self
                .ledger
                .as_ref()
                .and_then(|it| it.member(name))
                .is_some_and(|it| it.condemned.is_some());
            let is_buried = self
                .claims
                .get(name)
                .and_then(|it| it.node)
                .is_some_and(|node| self.nodes[node].gone_for_good);
            data.history == history
                && known.votes(data.id)
                && !data.damaged
                && !is_condemned
                && !is_buried
                && data.revision >= known.revision
                && !is_going
        })
    }

    fn is_whole(&self, history: usize) -> bool {
        let known = &self.histories[history];
        let is_up = |name: &str| self.serves(name) && !self.pods[name].state.terminating;
        known.voters().all(|voter| {
            self.running(history)
                .any(|(name, _, data)| data.id == voter.id && is_up(name))
        })
    }

    fn check_intent(&mut self, history: usize, action: &Action, may_stop_all: bool) {
        let known = &self.histories[history];
        let is_voter = |name: &str| {
            self.data(name)
                .is_some_and(|it| it.history == history && known.votes(it.id))
        };
        let broken = match action {
            Action::EvictPod(name) | Action::DeletePod(name)
                if is_voter(name) && self.serves(name) && !may_stop_all =>
            {
                let is_hidden = self.is_hidden(&self.pods[name]);
                (!self.is_whole(history) && !is_hidden)
                    .then_some("a healthy voter was stopped while another was down")
            }
            Action::Etcd {
                via,
                call: Call::Defragment,
            } if self.backed_up.contains(via) => {
                Some("the member being backed up was defragmented")
            }
            Action::Etcd {
                call: Call::Defragment,
                ..
            } if !self.is_whole(history) => {
                Some("a member was defragmented while another was down")
            }
            Action::Etcd {
                call: Call::Remove(id),
                ..
            } if known.votes(*id) => self.objection_to_removal(history, *id),
            Action::Etcd {
                call: Call::AddVoter { peer_url },
                ..
            } if !self
                .pods
                .values()
                .any(|it| it.member.peer_url == *peer_url && it.state.run == Run::Held) =>
            {
                Some("a voter was added before its Pod was ready to start")
            }
            Action::Apply(Fixture::ClientService)
                if self
                    .pods
                    .values()
                    .any(|it| it.state.original.is_some() && !it.state.terminating)
                    && self.pods.values().all(|it| it.state.role != Role::Voter) =>
            {
                Some("the client Service was narrowed to no Pod")
            }
            Action::Etcd {
                call: Call::AddLearner { peer_url } | Call::AddVoter { peer_url },
                ..
            } if peer_url.starts_with("https") => {
                let mut members = self
                    .running(history)
                    .filter(|it| known.peers.iter().any(|peer| peer.id == it.2.id));
                members
                    .any(|(_, pod, _)| !pod.state.security.has_peer_tls())
                    .then_some("a member cannot dial the new one")
            }
            Action::DeleteClaim(name) if is_voter(name) => Some("a voter's claim was deleted"),
            Action::DeleteClaim(name) if self.data(name).is_some_and(|it| it.history < history) => {
                let was_served = self
                    .ledger
                    .as_ref()
                    .and_then(|it| it.member(name))
                    .is_some_and(|it| it.stage == etcd_operator_planner::model::Stage::Retired);
                (was_served && !self.is_whole(history))
                    .then_some("an old claim went before the new cluster was whole")
            }
            _ => None,
        };
        self.require(broken.is_none(), broken.unwrap_or_default());
    }

    /// A restart is not a death.
    fn objection_to_removal(&self, history: usize, id: u64) -> Option<&'static str> {
        let (known, ledger) = (&self.histories[history], self.ledger.as_ref()?);
        let (name, _) = self
            .all_data()
            .find(|(_, it)| it.id == id && !it.damaged && !it.differs)?;
        let is_surplus = known.voters().count() > ledger.header.size;
        let has_ended = self
            .pods
            .get(name)
            .is_some_and(|pod| pod.member.is_ephemeral() && pod.run == Run::Finished);
        let is_condemned = ledger
            .member(name)
            .is_none_or(|member| member.condemned.is_some());
        let down_for = self.clock - known.last_heard.get(&id).copied().unwrap_or(0);
        let is_overdue = down_for >= self.desired.failover_after.as_secs() as i64;
        let has_joined = ledger.member(name).is_some_and(|member| member.votes());
        let is_justified = !has_joined
            || is_surplus
            || has_ended
            || is_condemned
            || is_overdue
            || self.ever_rebuilt.contains(name);
        (!is_justified).then_some("a voter with its data was removed before failover.after")
    }

    fn check_founding(&mut self, history: usize, source: &Source, is_fresh: bool) {
        match source {
            Source::Nothing => {
                let has_data = self.all_data().any(|(_, data)| data.history == history);
                self.require(!has_data, "an empty cluster was founded beside data");
            }
            Source::Snapshot { restore, .. } => {
                self.require(
                    !self.applied_restores.contains(&restore.fingerprint),
                    "a restore ran twice",
                );
            }
            Source::Survivor { kept, .. } => {
                self.require(self.recovery_allowed, "a recovery began without consent");
                if is_fresh && self.recorded_history() == Some(history) {
                    self.require(
                        self.quorum_side(history, true).is_none(),
                        "a recovery began beside a working majority",
                    );
                    let known = &self.histories[history];
                    let in_sight = self
                        .running(history)
                        .filter(|(_, pod, it)| !self.is_hidden(pod) && known.votes(it.id));
                    let heard = in_sight
                        .filter(|(_, pod, _)| pod.published || !pod.member.version.is_legacy());
                    let usable = heard.filter(|(name, _, it)| {
                        !it.differs
                            && self
                                .claims
                                .get(*name)
                                .is_some_and(|it| !it.state.terminating)
                    });
                    let best = usable.map(|(.., data)| data.revision).max();
                    self.require(
                        best <= Some(kept.revision),
                        "a recovery passed over the most advanced survivor",
                    );
                }
            }
        }
    }

    /// Called when a history takes a write through the client Service.
    pub fn check_service(&mut self, history: usize) {
        let is_other = |(name, pod): (&String, &crate::world::Pod)| {
            pod.state.role == Role::Voter
                && pod.state.ready
                && self.data(name).is_some_and(|it| it.history != history)
        };
        self.require(
            !self.pods.iter().any(is_other),
            "two histories are in the client Service",
        );
        let Some(old) = self.served.replace(history).filter(|old| *old != history) else {
            return;
        };
        self.require(old < history, "an old history served again");
        self.require(
            self.quorum_side(old, true).is_none(),
            "two histories serve at once",
        );
        let header = self
            .ledger
            .as_ref()
            .map(|ledger| ledger.header.clone())
            .unwrap_or_default();
        let bumped = header
            .history
            .as_ref()
            .is_some_and(|it| it.bumped && it.first_revision > 0);
        self.require(
            !bumped || self.histories[history].revision > self.histories[old].revision,
            "the revision went back",
        );
        self.applied_restores.extend(
            header
                .restores
                .iter()
                .map(|restore| restore.fingerprint.clone()),
        );
    }

    /// Status is true.
    pub fn check_ready(&mut self) {
        let (history, want) = (self.recorded_history().unwrap(), self.desired.clone());
        let known = &self.histories[history];
        let is_sized =
            known.voters().count() == want.size && known.peers.len() == want.size + want.learners;
        let is_on_spec =
            self.running(history)
                .filter(|it| known.votes(it.2.id))
                .all(|(_, pod, _)| {
                    pod.member.settings == want.settings_digest
                        && want.version.is_none_or(|it| it == pod.member.version)
                });
        let has_tls = want.protection.peers != PeerAddress::Plain;
        let is_on_spec = is_on_spec
            && known
                .peers
                .iter()
                .all(|peer| peer.peer_url.starts_with("https") == has_tls);
        let has_alarm = !known.alarms.is_empty();
        self.require(
            is_sized && is_on_spec && !has_alarm && self.is_whole(history),
            "status says Ready, and it is not",
        );
    }

    pub fn check_tidy(&mut self) {
        let members = self.desired.size + self.desired.learners;
        let is_stuck = |pod: &crate::world::Pod| {
            pod.state.terminating && !self.nodes[pod.node.unwrap()].reports()
        };
        let pods = self.pods.values().filter(|pod| !is_stuck(pod)).count();
        let claims = self
            .claims
            .values()
            .filter(|claim| !claim.state.terminating)
            .count();
        self.require(
            pods == members && claims <= members,
            "Pods or claims were left behind",
        );
        let differs = self
            .running(self.served.unwrap())
            .any(|(_, pod, data)| data.differs && !pod.member.standing);
        self.require(
            !differs || self.desired.size < 2,
            "a member that differs was kept",
        );
    }
}
