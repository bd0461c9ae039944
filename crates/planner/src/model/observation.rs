//! One look at a cluster: everything that the planner may know.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use etcd_operator_api::{
    cluster::{AppliedRestore, KnownRestore},
    restore::Staged,
};
use jiff::Timestamp;

use super::{
    clocks::{Clocks, Symptom},
    desired::Desired,
    ledger::Ledger,
    member::Member,
    objects::{NodeState, PodState, PvcState, SupportObject},
    outside::Outside,
    pace::{BackupState, Fleet, Pacing},
    probe::Probe,
    step::Action,
    topology::Topology,
};

/// The planner's whole input. The same observation always gives the same step.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// When the look was taken. The planner has no clock of its own.
    pub now: Timestamp,
    /// The source of new names.
    pub entropy: u64,
    /// What the spec and the Secrets ask for.
    pub desired: Arc<Desired>,
    /// As the ConfigMap has it. `None` for a new cluster, or if the ConfigMap was deleted.
    pub ledger: Option<Arc<Ledger>>,
    /// The ConfigMap's other keys, its labels or its owner are not what the ledger calls for.
    pub ledger_drifted: bool,
    /// Why the operator must keep its hands off, if it must.
    pub obstacle: Option<String>,
    /// The client Service is still as coreos/etcd-operator made it for this cluster.
    pub has_original_service: bool,
    /// The Pods with the cluster's labels, by name.
    pub pods: BTreeMap<String, PodState>,
    /// The PVCs with the cluster's labels, by name.
    pub claims: BTreeMap<String, PvcState>,
    /// The Services, NetworkPolicies and PodDisruptionBudget that exist, and whether each is as it
    /// should be.
    pub fixtures: BTreeMap<SupportObject, bool>,
    /// By Pod. A Pod that is missing here did not answer.
    pub probes: BTreeMap<String, Probe>,
    /// The etcd of `spec.takeOver`. It is asked only until that has finished.
    pub outside: Outside,
    /// The EtcdCluster has the finalizer of a take-over.
    pub has_finalizer: bool,
    /// When the EtcdCluster was deleted, if only that finalizer keeps it.
    pub deleted_at: Option<Timestamp>,
    /// The EtcdCluster has the finalizer of `spec.deletionProtection`.
    pub has_protection_finalizer: bool,
    /// The EtcdCluster has been deleted, and that finalizer keeps it.
    pub is_deletion_held: bool,
    /// The EtcdBackups of this cluster.
    pub backups: Vec<BackupState>,
    /// `None` if the install sets no limit on rollouts.
    pub fleet: Option<Fleet>,
    /// What is held back.
    pub pacing: Pacing,
    /// Why the EtcdRestore of `spec.restoreFrom` has failed, if it has.
    pub restore_failure: Option<String>,
    /// Only the nodes of members that do not serve, and those that a rebuild names. Any other is
    /// [`NodeState::Unknown`].
    pub nodes: BTreeMap<String, NodeState>,
    /// Every node, from a cache. Empty while that has not been filled.
    pub topology: Arc<Topology>,
    /// A default StorageClass is known to exist. Looked up only when a decision depends on it:
    /// while neither the spec nor the ledger names the storage.
    pub has_default_class: bool,
    /// The EtcdRestores that are ready to replace the data.
    pub restores: Vec<RestoreRequest>,
    /// Those that coreos/etcd-operator finished. They must not run again if they come back without
    /// their status.
    pub spent_restores: Vec<AppliedRestore>,
    /// Every EtcdRestore that may replace the data, in whatever phase.
    pub asked_restores: Vec<KnownRestore>,
    /// The unfinished EtcdMemberRebuilds.
    pub rebuilds: Vec<RebuildRequest>,
    /// The members that a snapshot is being read from.
    pub members_being_backed_up: BTreeSet<String>,
    /// The timers, already advanced by this observation.
    pub clocks: Clocks,
    /// The cluster ID and the digest of the users and roles that were lately set.
    pub accounts_set: Option<(u64, u64)>,
    /// Set between two pieces of setting many users, when the rest of the work has its turn.
    pub accounts_pause: Option<AccountsPause>,
    /// What has lately been refused, and why. The planner goes on with the rest.
    pub refused: BTreeMap<Subject, String>,
}

/// Why the users are being set, piece by piece.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AccountsPause {
    /// The cluster has not been Ready with this spec yet.
    InChange,
    /// They are only being compared again, which status does not mention.
    InRecheck,
}

/// A write that can be refused without holding up other work. Names are those of Pods and PVCs.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Subject {
    /// Creating a Pod.
    Pod(String),
    /// Creating or expanding a PVC.
    Claim(String),
    /// Evicting a Pod.
    Eviction(String),
    /// Defragmenting a member's database.
    Defragmentation(String),
    /// Applying a Service, a NetworkPolicy or the PodDisruptionBudget.
    Fixture(SupportObject),
    /// Writing the cluster's certificates and keys.
    Secrets,
    /// Setting etcd's users and roles.
    Accounts,
    /// Writing the ledger's ConfigMap.
    Ledger,
    /// Labelling a Pod, or opening its readiness gate.
    PodMarks(String),
    /// Deleting a Pod.
    PodDeletion(String),
    /// Labelling a PVC, or copying the ledger to it.
    ClaimMarks(String),
    /// Deleting a PVC.
    ClaimDeletion(String),
    /// Adding or removing the EtcdCluster's finalizer.
    Finalizer,
    /// A call to an outsider.
    Outside,
}

/// A staged restore that the user has consented to.
#[derive(Clone, Debug)]
pub struct RestoreRequest {
    /// What the ledger keeps of it, so that it runs only once.
    pub restore: AppliedRestore,
    /// Where its snapshot is served.
    pub staged: Staged,
}

/// An EtcdMemberRebuild, which asks for one voter to be replaced.
#[derive(Clone, Debug)]
pub struct RebuildRequest {
    /// Tells this request's successor from an earlier request's.
    pub uid: String,
    /// The voter to replace.
    pub member: String,
    /// The node that the successor must run on.
    pub node: Option<String>,
}

impl Observation {
    /// Whether coreos/etcd-operator made the cluster, and it has not been adopted.
    pub fn is_originals(&self) -> bool {
        if self.has_begun() {
            return false;
        }
        self.has_original_service || self.pods.values().any(|pod| pod.original.is_some())
    }

    /// Whether the spec asks for a take-over, and none has begun.
    pub fn awaits_take_over(&self) -> bool {
        self.desired.take_over.is_some() && !self.has_begun() && !self.is_originals()
    }

    /// Whether the ledger says that the cluster has been founded or adopted, or is being founded.
    pub(crate) fn has_begun(&self) -> bool {
        let ledger = self.ledger.as_ref();
        ledger.is_some_and(|ledger| ledger.header.has_begun())
    }

    /// The copies on PVCs and Pods, each with the name of the object that carries it.
    pub fn ledger_copies(&self) -> impl Iterator<Item = (&String, &Arc<Ledger>)> {
        let on_pvcs = self
            .claims
            .iter()
            .filter_map(|(name, pvc)| Some((name, pvc.ledger_copy.as_ref()?)));
        let on_pods = self
            .pods
            .iter()
            .filter_map(|(name, pod)| Some((name, pod.ledger_copy.as_ref()?)));
        on_pvcs.chain(on_pods)
    }

    /// Whether a write of this kind to this object has lately been refused.
    pub(crate) fn refuses(&self, action: &Action) -> bool {
        // The usual case, which need not copy a name.
        if self.refused.is_empty() {
            return false;
        }
        action
            .subject()
            .is_some_and(|subject| self.refused.contains_key(&subject))
    }

    /// The state of a node, which is [`NodeState::Unknown`] unless it was looked up.
    pub fn node(&self, name: &str) -> NodeState {
        self.nodes.get(name).copied().unwrap_or(NodeState::Unknown)
    }
}

impl Clocks {
    /// Starts and stops the timers by what an observation shows.
    pub fn advance(&mut self, seen: &Observation) {
        let Some(ledger) = &seen.ledger else { return };
        let take_over = ledger.header.ongoing_take_over();
        // An outsider's clock is under its peer URL.
        let is_outsiders = |name: &str| take_over.is_some() && name.contains("://");
        self.keep_down_clocks(|name| ledger.member(name).is_some() || is_outsiders(name));
        self.keep_answering_clocks(|name| seen.probes.contains_key(name));

        // A hibernating member is not down, and must not be found overdue when it wakes.
        let is_hibernated = seen.desired.size == 0 && seen.pods.is_empty();
        let reports = seen.probes.values().filter_map(Probe::report);
        let outside = seen.outside.serving().map(|(_, answer)| &answer.report);
        let serving = reports
            .chain(outside)
            .filter(|report| report.members.is_some());
        let latest_revision = serving.map(|report| report.status.revision).max();
        let mut has_quorum = false;
        if take_over.is_some() {
            has_quorum = seen.outside.serving().next().is_some();
            self.note_outsiders(seen);
        }
        for member in &ledger.members {
            if !ledger.is_current(member) {
                continue;
            }
            let probe = seen.probes.get(&member.name);
            if probe.is_some() {
                self.note_answer(&member.name, seen.now);
            }
            // Nor is a new member that waits for a place, which an autoscaler may take long to add.
            let pvc = seen.claims.get(ledger.pvc_name(&member.name));
            let is_unplaced = !member.votes()
                && member.node.is_none()
                && pvc.is_none_or(|pvc| pvc.capacity_bytes.is_none());
            if probe.is_some_and(Probe::has_leader) || is_hibernated || is_unplaced {
                self.note_up(&member.name);
            } else {
                self.note_down(&member.name, seen.now);
                let pod = seen.pods.get(&member.name);
                let symptom = Symptom {
                    run: pod.map(|pod| std::mem::discriminant(&pod.run)),
                    answers: probe.is_some(),
                };
                self.note_symptom(&member.name, symptom, seen.now);
            }
            match latest_revision {
                Some(latest) => self.note_progress(seen, member, latest),
                None => self.note_no_lag(&member.name),
            }
            has_quorum |= member.votes() && probe.is_some_and(Probe::serves);
        }

        let has_consent = seen.desired.recover_on_request.is_some();
        self.note_idle_consent(has_quorum && has_consent, seen.now);
        self.note_quorum(has_quorum, seen.now);
    }

    fn note_outsiders(&mut self, seen: &Observation) {
        let own = seen.probes.values().filter_map(Probe::report);
        let outside = || seen.outside.serving().map(|(_, answer)| &answer.report);
        let listed = own
            .chain(outside())
            .find_map(|report| report.members.as_ref());
        for peer in listed.into_iter().flatten() {
            if outside().any(|report| report.status.member_id == peer.id) {
                self.note_up(&peer.peer_url);
            } else {
                self.note_down(&peer.peer_url, seen.now);
            }
        }
    }

    /// `latest` is the revision of the members that serve.
    fn note_progress(&mut self, seen: &Observation, member: &Member, latest: i64) {
        let name = &member.name;
        // A member that is held up by its disk does not answer every time.
        let Some(probe) = seen.probes.get(name) else {
            return;
        };
        let is_ready = seen.pods.get(name).is_some_and(|pod| pod.ready);
        let behind_at = revision_if_behind(probe, is_ready);
        match (behind_at, probe.report()) {
            (Some(own), _) if member.votes() => self.note_lag(name, own, latest, seen.now),
            (_, Some(report)) if report.status.is_learner => {
                self.note_learner(name, report.status.revision, latest, seen.now);
            }
            (Some(own), _) if own > 1 => self.note_learner(name, own, latest, seen.now),
            (Some(_), _) => self.note_first_snapshot(name, latest, largest_db(seen), seen.now),
            _ => self.note_no_lag(name),
        }
    }
}

/// The size of the largest database file, which is what a snapshot sends.
fn largest_db(seen: &Observation) -> u64 {
    let reports = seen.probes.values().filter_map(Probe::report);
    let sizes = reports.map(|report| report.status.db_bytes);
    sizes.max().unwrap_or(0)
}

/// The revision of a member that tells it, and does not serve.
fn revision_if_behind(probe: &Probe, is_ready: bool) -> Option<i64> {
    match probe {
        Probe::Answered(report) if !probe.serves() => Some(report.status.revision),
        // A hanging disk can block the client port too. A ready member only refuses the operator.
        Probe::Starting {
            revision,
            has_leader: true,
        } if !is_ready => Some(*revision),
        _ => None,
    }
}
