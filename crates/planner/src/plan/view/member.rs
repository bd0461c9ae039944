//! One member's record, joined with what was seen of it, and what follows from that.

use std::{sync::Arc, time::Duration};

use crate::model::{
    Bootstrap, CrashCause, Ledger, Loss, Member, NodeState, Note, Observation, PodState, Probe,
    PvcState, Reason, Report, Run, Shortage, Stage, elapsed,
};

/// Being down for less than this is what any restart looks like.
const RESTART_TIME: Duration = Duration::from_secs(30);
/// Longer than attaching a volume and pulling an image should take.
const CREATION_TIME: Duration = Duration::from_secs(120);

/// All that is known of one member.
pub struct MemberView<'a> {
    /// Its entry in the ledger.
    pub record: &'a Arc<Member>,
    /// The Pod of its name, if there is one.
    pub pod: Option<&'a PodState>,
    /// The name that its PVC has, or would have.
    pub pvc_name: &'a str,
    /// That PVC, if it exists.
    pub claim: Option<&'a PvcState>,
    /// What answered at its Pod's address, if anything did.
    pub probe: Option<&'a Probe>,
    /// Only if it came from this very member. A Pod's address may have passed to another.
    pub report: Option<&'a Report>,
    /// Serves, and is not about to stop.
    pub healthy: bool,
    /// It can start only with its data: on a blank disk it exits.
    pub sealed: bool,
    /// Evidence, seen now or recorded, that it will never be of use again.
    pub loss: Option<Loss>,
    /// The node that it runs on or is tied to. Usually [`NodeState::Unknown`] while it serves.
    pub node: NodeState,
    /// For how long it has not been seen to have a leader.
    pub down_for: Duration,
    /// For how long it has answered, and has come no closer to the members that serve.
    pub stalled_for: Duration,
    /// The node that it last ran on, if that is cordoned and no other takes its Pod.
    pub cordoned_node: Option<&'a str>,
    /// Zero if it has no Pod.
    pub pod_age: Duration,
}

impl<'a> MemberView<'a> {
    /// `cluster_id` is the ID that its answer must have. A founder's is not known yet.
    pub fn new(
        seen: &'a Observation,
        ledger: &Ledger,
        record: &'a Arc<Member>,
        cluster_id: Option<u64>,
    ) -> Self {
        let pod = seen.pods.get(&record.name);
        let reused = seen
            .ledger
            .as_ref()
            .map(|ledger| ledger.pvc_name(&record.name));
        let pvc_name = reused.unwrap_or(&record.name);
        let pvc = seen.claims.get(pvc_name);
        let probe = seen.probes.get(&record.name);
        let report = probe
            .and_then(Probe::report)
            .filter(|report| is_from(report, record, ledger, cluster_id));
        let stalled_for = seen.clocks.stalled_for(&record.name, seen.now);
        let serves =
            report.is_some() && probe.is_some_and(Probe::serves) && stalled_for < RESTART_TIME;
        let node = match node_name(record, pod, pvc) {
            Some(name) => seen.node(name),
            None => NodeState::Unknown,
        };
        let mut member = Self {
            record,
            pod,
            pvc_name,
            claim: pvc,
            probe,
            report,
            healthy: serves && pod.is_some_and(|pod| !pod.terminating),
            sealed: ledger.bootstrap(record) == Some(Bootstrap::Sealed),
            loss: None,
            node,
            down_for: seen.clocks.down_for(&record.name, seen.now),
            stalled_for,
            cordoned_node: None,
            pod_age: pod.map_or(Duration::ZERO, |pod| elapsed(pod.created_at, seen.now)),
        };
        if member.scheduler_objection().is_some() && member.has_bound_pvc() {
            let last_node = record.node.as_deref();
            member.cordoned_node = last_node.filter(|node| seen.node(node) == NodeState::Cordoned);
        }
        member.loss = member.evident_loss().or(record.condemned);
        member
    }

    /// The loss that this observation shows.
    fn evident_loss(&self) -> Option<Loss> {
        let may_have_run = self.sealed || self.record.node.is_some();
        if (may_have_run || self.reuses_pvc()) && !self.has_volume() {
            return Some(Loss::VolumeGone);
        }
        let Some(probe) = self.probe else {
            return self.loss_shown_by_crash();
        };
        let answer = probe.report()?;
        let is_another_member = self.report.is_none() && has_peer_url_of(answer, self.record);
        is_another_member.then_some(Loss::OtherCluster)
    }

    fn has_volume(&self) -> bool {
        if self.record.is_ephemeral() {
            self.pod.is_some_and(|pod| pod.run != Run::Finished)
        } else {
            self.claim.is_some_and(|pvc| !pvc.lost || self.healthy)
        }
    }

    fn loss_shown_by_crash(&self) -> Option<Loss> {
        let Run::Crashed(crash) = self.run()? else {
            return None;
        };
        match crash.cause {
            CrashCause::Blank if self.sealed => Some(Loss::Blank),
            CrashCause::Damaged => Some(Loss::Damaged),
            CrashCause::Blank | CrashCause::Environment | CrashCause::Unknown => None,
        }
    }

    /// Also the name of its Pod and its Service.
    pub fn name(&self) -> &'a str {
        &self.record.name
    }

    /// The state of its etcd container, if it has a Pod.
    pub fn run(&self) -> Option<&'a Run> {
        self.pod.map(|pod| &pod.run)
    }

    /// Its Pod, unless that is terminating.
    pub(crate) fn live_pod(&self) -> Option<&'a PodState> {
        self.pod.filter(|pod| !pod.terminating)
    }

    /// Whether it says that it is the leader.
    pub fn leads(&self) -> bool {
        self.report
            .is_some_and(|report| report.status.leader_id == report.status.member_id)
    }

    /// Whether it has read the member list through a quorum.
    pub fn knows_members(&self) -> bool {
        self.report.is_some_and(|report| report.members.is_some())
    }

    /// The revision of its data, if it tells.
    pub fn revision(&self) -> Option<i64> {
        match *self.probe? {
            Probe::Starting { revision, .. } if revision > 0 => Some(revision),
            Probe::Starting { .. } | Probe::Denied => None,
            Probe::Answered(_) => self.report.map(|report| report.status.revision),
        }
    }

    /// Whether nothing is known against its data. A founder that came late is to be removed, but
    /// votes until then, and may have the last write.
    pub(crate) fn has_sound_data(&self) -> bool {
        matches!(self.loss, None | Some(Loss::MissedFounding))
    }

    /// Whether its data outlives its Pod.
    pub fn survives_restart(&self) -> bool {
        self.claim.is_some_and(|pvc| !pvc.terminating && !pvc.lost)
    }

    /// Its data lasts only as long as its Pod holds on to a PVC that has been deleted.
    pub fn is_losing_pvc(&self) -> bool {
        !self.record.is_ephemeral() && !self.survives_restart()
    }

    /// The earlier name of [`Self::is_losing_pvc`].
    #[deprecated = "use `is_losing_pvc`"]
    pub fn is_losing_claim(&self) -> bool {
        self.is_losing_pvc()
    }

    /// Whether its PVC has been given a volume.
    pub(crate) fn has_bound_pvc(&self) -> bool {
        self.claim.is_some_and(|pvc| pvc.capacity_bytes.is_some())
    }

    /// Whether it has taken over an earlier member's PVC.
    pub fn reuses_pvc(&self) -> bool {
        self.pvc_name != self.name()
    }

    /// The scheduler's message, if no node takes its Pod.
    pub(crate) fn scheduler_objection(&self) -> Option<&'a str> {
        match self.run()? {
            Run::Unschedulable(why) => Some(why),
            _ => None,
        }
    }

    /// Whether this is among the reasons for which no node takes its Pod.
    pub(crate) fn lacks(&self, shortage: Shortage) -> bool {
        self.scheduler_objection()
            .is_some_and(|why| shortage.is_in(why))
    }

    /// Whether its Pod still mounts the PVC of the survivor that it was recovered from.
    pub(crate) fn borrows_pvc(&self) -> bool {
        self.pod.is_some_and(|pod| pod.borrows_claim)
    }

    /// Whether another container in its Pod fails.
    pub(crate) fn has_failing_sidecar(&self) -> bool {
        self.live_pod()
            .is_some_and(|pod| pod.failing_sidecar.is_some())
    }

    /// Whether its Pod has the version and settings that the ledger has for it.
    pub fn runs_as_recorded(&self) -> bool {
        self.pod.is_some_and(|pod| {
            pod.version == Some(self.record.version) && pod.settings == self.record.settings
        })
    }

    /// Its Pod is from before its record last changed.
    pub fn awaits_restart(&self) -> bool {
        self.pod.is_some() && !self.runs_as_recorded()
    }

    /// Whether it is in touch with the leader, and at worst has yet to catch up.
    pub fn is_slow(&self) -> bool {
        match self.probe {
            Some(Probe::Starting { has_leader, .. }) => *has_leader,
            _ => self.report.is_some_and(Report::has_leader),
        }
    }

    /// Whether it runs, and has not yet opened its client port.
    pub fn is_starting(&self) -> bool {
        matches!(self.probe, Some(Probe::Starting { .. }))
    }

    /// Whether it runs, and its authentication keeps the operator out.
    pub(crate) fn denies_operator(&self) -> bool {
        matches!(self.probe, Some(Probe::Denied))
    }

    /// Whether its Pod has a node, a volume and an image, and lacks only its bootstrap settings.
    pub(crate) fn is_ready_to_start(&self) -> bool {
        self.run() == Some(&Run::Held)
    }

    /// Whether Kubernetes itself says that its etcd cannot run.
    pub fn is_failing(&self) -> bool {
        if self.probe.is_some() {
            return false;
        }
        match self.run() {
            Some(Run::Unschedulable(_)) => true,
            // An unreachable kubelet's last word may be long out of date. The node of a Pod that
            // does not answer is always looked up.
            Some(Run::CannotStart(_) | Run::SeedFailed(_) | Run::Crashed(_)) => {
                self.node != NodeState::Unreachable
            }
            Some(Run::Starting | Run::Held | Run::Running | Run::Finished) | None => false,
        }
    }

    /// What is wrong with it, if anything.
    pub fn problem(&self) -> Option<Note> {
        if let Some(loss) = self.loss {
            return Some(self.note(Reason::MemberDown, loss.describe()));
        }
        if self.healthy {
            return None;
        }
        if self.denies_operator() {
            return Some(self.note(Reason::CredentialsNeeded, "asks for credentials"));
        }
        self.fault_in_kubernetes()
            .or_else(|| Some(self.why_not_serving()))
    }

    fn fault_in_kubernetes(&self) -> Option<Note> {
        if let Some(node) = self.cordoned_node {
            let what = format!("waits for its volume's node {node}, which is cordoned");
            return Some(self.note(Reason::WaitingForNode, &what));
        }
        let note = match (self.run(), self.node) {
            (Some(Run::Unschedulable(why)), _) => {
                let mut what = format!("cannot be scheduled: {}", Shortage::explain(why));
                let class = self.claim.and_then(|pvc| pvc.class.as_ref());
                if let Some(class) = class
                    && !self.has_bound_pvc()
                    && Shortage::Binding.is_in(why)
                {
                    what += &format!(". Its StorageClass is {class}");
                }
                self.note(Reason::Unschedulable, &what)
            }
            (_, NodeState::Unreachable) => {
                self.note(Reason::MemberDown, "is on a node that cannot be reached")
            }
            (Some(_), NodeState::Gone) => {
                self.note(Reason::MemberDown, "is on a node that is gone")
            }
            (Some(Run::CannotStart(why)), _) => {
                self.note(Reason::CannotStart, &format!("cannot start: {why}"))
            }
            (Some(Run::SeedFailed(why)), _) => {
                self.note(Reason::CannotStart, &format!("cannot load its data: {why}"))
            }
            (Some(Run::Crashed(crash)), _) => {
                let what = format!("keeps exiting: {}", crash.message);
                self.note(Reason::CrashLooping, &what)
            }
            _ => return None,
        };
        Some(note)
    }

    /// For a member that Kubernetes finds no fault with.
    fn why_not_serving(&self) -> Note {
        if self.record.stage == Stage::Reserved {
            self.note(Reason::MemberStarting, "has not been added yet")
        } else if self.is_slow() && self.stalled_for >= RESTART_TIME {
            self.note(
                Reason::MemberDown,
                "answers but makes no progress, as if its disk hangs",
            )
        } else if self.is_slow() && self.pod.is_some_and(|pod| pod.ready) && self.is_starting() {
            self.note(
                Reason::MemberStarting,
                "is ready, but does not answer the operator",
            )
        } else if self.is_slow() && self.live_pod().is_some() {
            self.note(Reason::MemberStarting, "is catching up")
        } else if self.run() == Some(&Run::Running) && self.down_for >= RESTART_TIME {
            self.note(Reason::MemberDown, "runs but does not serve")
        } else if self.pod.is_some_and(|pod| pod.terminating) {
            self.note(Reason::MemberStarting, "is stopping")
        } else if self.run() == Some(&Run::Starting)
            && self.pod_age.min(self.down_for) >= CREATION_TIME
        {
            let what = "has not started for minutes, as when a volume does not attach. The Events \
                        of its Pod say why";
            self.note(Reason::CannotStart, what)
        } else if self.pod.is_none() && self.down_for >= RESTART_TIME {
            self.note(Reason::MemberStarting, "has no Pod")
        } else {
            self.note(Reason::MemberStarting, "is starting")
        }
    }

    fn note(&self, reason: Reason, what: &str) -> Note {
        reason.because(format!("{} {what}", self.name()))
    }
}

/// The node of the member's Pod, or else the last one that it ran on, if its data stays there.
fn node_name<'a>(
    record: &'a Member,
    pod: Option<&'a PodState>,
    pvc: Option<&PvcState>,
) -> Option<&'a str> {
    if let Some(node) = pod.and_then(|pod| pod.node.as_deref()) {
        return Some(node);
    }
    // A volume that is not known to be local may be mounted on any node.
    if pvc.is_some_and(|pvc| !pvc.is_local) {
        return None;
    }
    record.node.as_deref()
}

/// Whether the member list has the answering member at this member's URL.
fn has_peer_url_of(report: &Report, member: &Member) -> bool {
    let mut peers = report.members.iter().flatten();
    let own_entry = peers.find(|peer| peer.id == report.status.member_id);
    own_entry.is_some_and(|peer| peer.peer_url == member.peer_url)
}

fn is_from(report: &Report, member: &Member, ledger: &Ledger, cluster_id: Option<u64>) -> bool {
    if cluster_id.is_some_and(|id| id != report.status.cluster_id) {
        return false;
    }
    let answering_id = Some(report.status.member_id);
    if member.id.is_some() {
        return member.id == answering_id;
    }
    // The quorum can be lost before a joiner's ID is recorded, and then nobody has the member list.
    let is_joining = matches!(member.stage, Stage::Joining { .. });
    if is_joining && cluster_id.is_some() && report.members.is_none() {
        return ledger.members.iter().all(|other| other.id != answering_id);
    }
    has_peer_url_of(report, member)
}
