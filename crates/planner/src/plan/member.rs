//! One member's record, joined with what was seen of it, and what follows from that.

use std::{sync::Arc, time::Duration};

use crate::model::{
    Bootstrap, ClaimState, CrashCause, Ledger, Loss, Member, NodeState, Note, Observation,
    PodState, Probe, Reason, Report, Run, Stage,
};

/// Being down for less than this is what any restart looks like.
const RESTART_TIME: Duration = Duration::from_secs(30);

pub struct MemberView<'a> {
    pub record: &'a Arc<Member>,
    pub pod: Option<&'a PodState>,
    pub claim: Option<&'a ClaimState>,
    pub probe: Option<&'a Probe>,
    /// Only if it came from this very member. A Pod's address may have passed to another.
    pub report: Option<&'a Report>,
    /// Serves, and is not about to stop.
    pub healthy: bool,
    pub sealed: bool,
    pub loss: Option<Loss>,
    pub node: NodeState,
    pub down_for: Duration,
}

impl<'a> MemberView<'a> {
    pub fn new(
        seen: &'a Observation,
        ledger: &Ledger,
        record: &'a Arc<Member>,
        cluster_id: Option<u64>,
    ) -> Self {
        let (pod, claim, probe) = (
            seen.pods.get(&record.name),
            seen.claims.get(&record.name),
            seen.probes.get(&record.name),
        );
        let answer = probe.and_then(Probe::report);
        let report = answer.filter(|report| is_from(report, record, cluster_id));
        let healthy = report.is_some()
            && probe.is_some_and(Probe::serves)
            && pod.is_some_and(|pod| !pod.terminating);
        let sealed = ledger.bootstrap(record) == Some(Bootstrap::Sealed);

        let has_volume = match record.is_ephemeral() {
            true => pod.is_some_and(|pod| pod.run != Run::Finished),
            false => claim.is_some_and(|claim| !claim.lost || healthy),
        };
        let crash = pod.and_then(|pod| {
            if let Run::Crashed(crash) = &pod.run {
                Some(crash.cause)
            } else {
                None
            }
        });
        let loss = match crash.filter(|_| probe.is_none()) {
            _ if !has_volume && (sealed || record.node.is_some()) => Some(Loss::VolumeGone),
            Some(CrashCause::Blank) if sealed => Some(Loss::Blank),
            Some(CrashCause::Damaged) => Some(Loss::Damaged),
            _ if report.is_none()
                && answer.is_some_and(|it| calls_itself(it, record) == Some(true)) =>
            {
                Some(Loss::OtherCluster)
            }
            _ => record.condemned,
        };
        let is_portable = claim.is_some_and(|claim| !claim.is_local);
        let node = pod
            .and_then(|pod| pod.node.as_ref())
            .or(record.node.as_ref().filter(|_| !is_portable));
        let node = node
            .and_then(|node| seen.nodes.get(node))
            .copied()
            .unwrap_or_default();
        let down_for = seen.clocks.down_for(&record.name, seen.now);
        Self {
            record,
            pod,
            claim,
            probe,
            report,
            healthy,
            sealed,
            loss,
            node,
            down_for,
        }
    }

    pub fn name(&self) -> &'a str {
        &self.record.name
    }

    pub fn run(&self) -> Option<&'a Run> {
        self.pod.map(|pod| &pod.run)
    }

    pub fn leads(&self) -> bool {
        self.report
            .is_some_and(|report| report.status.leader_id == report.status.member_id)
    }

    pub fn knows_members(&self) -> bool {
        self.report.is_some_and(|report| report.members.is_some())
    }

    pub fn revision(&self) -> Option<i64> {
        match self.probe? {
            Probe::Starting { revision, .. } => Some(*revision).filter(|known| *known > 0),
            _ => self.report.map(|report| report.status.revision),
        }
    }

    /// Whether its data outlives its Pod.
    pub fn survives_restart(&self) -> bool {
        self.claim
            .is_some_and(|claim| !claim.terminating && !claim.lost)
    }

    /// Its data lasts only as long as its Pod holds on to a claim that has been deleted.
    pub fn is_losing_claim(&self) -> bool {
        !self.record.is_ephemeral() && !self.survives_restart()
    }

    pub fn runs_as_recorded(&self) -> bool {
        self.pod.is_some_and(|pod| {
            pod.version == Some(self.record.version) && pod.settings == self.record.settings
        })
    }

    /// Its Pod is from before its record last changed.
    pub fn awaits_restart(&self) -> bool {
        self.pod.is_some() && !self.runs_as_recorded()
    }

    /// Whether it is in touch with the leader, and only has yet to catch up.
    pub fn is_slow(&self) -> bool {
        match self.probe {
            Some(Probe::Starting { has_leader, .. }) => *has_leader,
            _ => self
                .report
                .is_some_and(|report| report.status.leader_id != 0),
        }
    }

    /// Whether it runs, and has not yet opened its client port.
    pub fn is_starting(&self) -> bool {
        matches!(self.probe, Some(Probe::Starting { .. }))
    }

    /// Whether Kubernetes itself says that its etcd cannot run.
    pub fn is_failing(&self) -> bool {
        self.probe.is_none()
            && self.run().is_some_and(|run| match run {
                Run::Unschedulable(_) => true,
                // An unreachable kubelet's last word may be long out of date.
                Run::CannotStart(_) | Run::SeedFailed(_) | Run::Crashed(_) => {
                    self.node != NodeState::Unreachable
                }
                Run::Starting | Run::Held | Run::Running | Run::Finished => false,
            })
    }

    /// What is wrong with it, if anything.
    pub fn problem(&self) -> Option<Note> {
        let say =
            |reason: Reason, what: &str| Some(reason.because(format!("{} {what}", self.name())));
        if let Some(loss) = self.loss {
            return say(Reason::MemberDown, loss.describe());
        }
        match (self.run(), self.node) {
            _ if self.healthy => None,
            _ if matches!(self.probe, Some(Probe::Denied)) => {
                say(Reason::CredentialsNeeded, "asks for credentials")
            }
            (Some(Run::Unschedulable(why)), _) => say(
                Reason::Unschedulable,
                &format!("cannot be scheduled: {why}"),
            ),
            (_, NodeState::Unreachable) => {
                say(Reason::MemberDown, "is on a node that cannot be reached")
            }
            (Some(_), NodeState::Gone) => say(Reason::MemberDown, "is on a node that is gone"),
            (Some(Run::CannotStart(why)), _) => {
                say(Reason::CannotStart, &format!("cannot start: {why}"))
            }
            (Some(Run::SeedFailed(why)), _) => {
                say(Reason::CannotStart, &format!("cannot load its data: {why}"))
            }
            (Some(Run::Crashed(crash)), _) => say(
                Reason::CrashLooping,
                &format!("keeps exiting: {}", crash.message),
            ),
            _ if self.record.stage == Stage::Reserved => {
                say(Reason::MemberStarting, "has not been added yet")
            }
            _ if self.is_slow() => say(Reason::MemberStarting, "is catching up"),
            (Some(Run::Running), _) if self.down_for >= RESTART_TIME => {
                say(Reason::MemberDown, "runs but does not serve")
            }
            _ if self.pod.is_some_and(|pod| pod.terminating) => {
                say(Reason::MemberStarting, "is stopping")
            }
            _ => say(Reason::MemberStarting, "is starting"),
        }
    }
}

/// Whether the member list has the answering member at this member's URL.
fn calls_itself(report: &Report, member: &Member) -> Option<bool> {
    let own = report
        .members
        .as_ref()?
        .iter()
        .find(|peer| peer.id == report.status.member_id)?;
    Some(own.peer_url == member.peer_url)
}

fn is_from(report: &Report, member: &Member, cluster_id: Option<u64>) -> bool {
    let status = &report.status;
    cluster_id.is_none_or(|id| id == status.cluster_id)
        && member.id.map_or_else(
            || calls_itself(report, member) == Some(true),
            |id| id == status.member_id,
        )
}
