//! Starts a history, from nothing, a snapshot or a survivor: record, start, prove, fence, commit.

use std::{sync::Arc, time::Duration};

use super::{MemberView, View, pods, safety, secure, view::Quorum};
use crate::model::{
    Action, Failure, Fixture, Founding, Header, History, Ledger, Loss, NodeState, Reason,
    RestoreRequest, Run, Source, Stage, Step, Subject, elapsed,
};

/// More revisions than the old history can have given out unseen.
const REVISION_MARGIN: i64 = 1_000_000_000;
const REVISION_SLACK: i64 = 1_000_000;
const ATTEMPTS: u32 = 3;
/// After this an empty cluster is founded without the founders that have not started, if the rest are a majority.
const STRAGGLER_PATIENCE: Duration = Duration::from_secs(60);
const SEEDING_PATIENCE: Duration = Duration::from_secs(3600);
const ACCOUNTS_PATIENCE: Duration = Duration::from_secs(600);
/// How long the old members stay stopped for founders that Kubernetes cannot run.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(60);

pub fn has_given_up<'a>(header: &'a Header, run: &str) -> Option<&'a Failure> {
    header
        .failure
        .as_ref()
        .filter(|failure| failure.run == run && failure.attempts >= ATTEMPTS)
}

fn is_pending(header: &Header, request: &RestoreRequest) -> bool {
    !header
        .restores
        .iter()
        .any(|applied| applied.fingerprint == request.restore.fingerprint)
}

/// Names a recovery's attempts. An edit of the spec earns new ones.
pub fn recovery_run(view: &View) -> String {
    format!("recovery/{}", view.want.generation)
}

pub fn begin(view: &View) -> Option<Step> {
    if view.want.size == 0 {
        return None;
    }
    // A new cluster never starts without the certificates and passwords that its spec names.
    if let Some(hold) = view
        .want
        .protection
        .hold
        .as_ref()
        .filter(|_| view.header.history.is_none())
    {
        return Some(Step::Wait(hold.clone()));
    }
    // Only one failure is kept, so the next restore waits until the failed one has heard of it.
    let mut pending = view
        .seen
        .restores
        .iter()
        .filter(|request| is_pending(view.header, request));
    let unheard = pending
        .clone()
        .any(|request| has_given_up(view.header, &request.staged.run).is_some());
    if let Some(RestoreRequest { restore, staged }) = pending
        .next()
        .filter(|_| !unheard && !secure::accounts_are_in_doubt(view))
        .cloned()
    {
        return record(view, Source::Snapshot { restore, staged });
    }
    if view.header.history.is_some() {
        return None;
    }
    if let Some(restore) = &view.want.restore_from {
        let message = format!(
            "waiting for the EtcdRestore {restore} to stage its backup. If it has ended already, change its spec.attempt"
        );
        return Some(Reason::WaitingForRestore.wait(message));
    }
    record(view, Source::Nothing)
}

pub fn record(view: &View, source: Source) -> Option<Step> {
    let from_survivor = matches!(source, Source::Survivor { .. });
    let (count, version) = (
        if from_survivor { 1 } else { view.size() },
        view.course.base,
    );
    let token = view.random_name(count);
    let mut founders = (0..count)
        .map(|nth| view.new_member(nth))
        .collect::<Option<Vec<_>>>()?;
    for founder in &mut founders {
        (founder.token, founder.stage, founder.version) = (token.clone(), Stage::Voter, version);
        founder.peer_url = view
            .want
            .peer_url(&founder.name, view.want.protection.peers);
    }
    let first_revision = view
        .header
        .history
        .as_ref()
        .map(|history| history.first_revision);
    let highest = view
        .members
        .iter()
        .filter_map(MemberView::revision)
        .chain(first_revision)
        .max()
        .unwrap_or(0);
    let (bump, least_revision) = match source != Source::Nothing && version.can_bump_revision() {
        true => bump(view, &source, highest.max(source.revision())),
        false => (0, source.revision()),
    };
    let founding = Founding {
        token,
        founders: count,
        peers: founders
            .iter()
            .map(|it| format!("{}={}", it.name, it.peer_url))
            .collect::<Vec<_>>()
            .join(","),
        version,
        bump,
        least_revision,
        started_at: view.seen.now,
        old_stopped_at: from_survivor.then_some(view.seen.now),
        proven: None,
        source,
    };
    let note = reason(&founding).because(format!(
        "founding {} on etcd {version}",
        describe(&founding)
    ));
    let action = view.record(|ledger| {
        ledger.members.extend(founders.into_iter().map(Arc::new));
        ledger.header_mut().founding = Some(founding);
    });
    Some(action.announcing("FoundingStarted", note))
}

/// The bump, and the revision that it must reach.
///
/// etcd adds the bump to the newest stored key's revision, which after a compaction can be far below the source's.
/// A retry therefore counts on nothing from the source. Doing so at once would double the revision at each restore.
fn bump(view: &View, source: &Source, highest: i64) -> (i64, i64) {
    let is_retry = view
        .header
        .failure
        .as_ref()
        .is_some_and(|it| Some(&it.run) == run_of(view, source).as_ref());
    let counted_on = if is_retry { 0 } else { source.revision() };
    (
        highest - counted_on + REVISION_MARGIN + REVISION_SLACK,
        highest + REVISION_MARGIN,
    )
}

/// Whether an old member is to be kept stopped. Until the founders are proven, only those that can come back are.
pub fn must_stop(view: &View, old: &MemberView) -> bool {
    view.header.founding.as_ref().is_some_and(|founding| {
        let is_streaming =
            matches!(&founding.source, Source::Survivor { kept, from_claim: false } if kept.survivor == old.name());
        founding.proven.is_some() || (founding.old_stopped_at.is_some() && old.survives_restart() && !is_streaming)
    })
}

pub fn advance(view: &View) -> Option<Step> {
    let founding = view.header.founding.as_ref()?;
    if let Some(step) = give_up(view, founding) {
        return Some(step);
    }
    let is_up = |old: &&MemberView| old.pod.is_some_and(|pod| !pod.terminating);
    if let Some(old) = view
        .members
        .iter()
        .filter(is_up)
        .find(|old| must_stop(view, old))
    {
        let note = reason(founding).because("stopping the old members");
        return Some(Action::DeletePod(old.name().to_owned()).saying(note));
    }
    Some(match founding.proven {
        Some(cluster_id) => {
            fence(view, founding).unwrap_or_else(|| commit(view, founding, cluster_id))
        }
        None => prove(view, founding)
            .or_else(|| reconsider(view, founding))
            .unwrap_or_else(|| start(view, founding)),
    })
}

/// Undoes a founding whose source is withdrawn or whose founders are lost.
fn give_up(view: &View, founding: &Founding) -> Option<Step> {
    if founding.proven.is_some() {
        let usable = view
            .founders
            .iter()
            .filter(|founder| founder.loss.is_none())
            .count();
        return (usable < safety::majority(founding.founders))
            .then(|| fail(view, founding, "the founders were lost", 1));
    }
    let withdrawn = match &founding.source {
        Source::Nothing => view.want.restore_from.is_some(),
        Source::Snapshot { staged, .. }
            if view.seen.restores.iter().any(|it| it.staged == *staged) =>
        {
            false
        }
        // Counted, or a staging Pod that keeps being evicted would have the old members stopped again and again.
        Source::Snapshot { .. } => {
            return Some(fail(view, founding, "the staged snapshot was withdrawn", 1));
        }
        Source::Survivor { kept, from_claim } => {
            let is_usable = |it: &MemberView| {
                it.loss.is_none()
                    && it.node != NodeState::Gone
                    && (it.survives_restart() || !from_claim)
            };
            view.quorum.is_some() || !view.member(&kept.survivor).is_some_and(is_usable)
        }
    };
    let incomplete = view.founders.len() != founding.founders;
    (withdrawn || incomplete).then(|| undo(view, founding, "its source has changed", None))
}

fn prove(view: &View, founding: &Founding) -> Option<Step> {
    let quorum = Quorum::among(&view.founders)?;
    let status = &quorum.report.status;
    let agrees = |founder: &MemberView| {
        founder.healthy
            && founder
                .report
                .is_some_and(|report| report.status.cluster_id == status.cluster_id)
    };
    let goes_on_without = founding.source == Source::Nothing
        && elapsed(founding.started_at, view.seen.now) >= STRAGGLER_PATIENCE
        && view
            .founders
            .iter()
            .filter(|founder| agrees(founder))
            .count()
            >= safety::majority(founding.founders);
    if !goes_on_without && !view.founders.iter().all(agrees) {
        return None;
    }
    let expected = founding.least_revision;
    if status.revision < expected {
        let why = format!(
            "the founders serve revision {}, below the {expected} expected",
            status.revision
        );
        return Some(fail(view, founding, &why, 1));
    }
    // A survivor has the present users already, and its recovery must not wait.
    if !matches!(founding.source, Source::Survivor { .. }) {
        // Founders that predate `spec.auth` have no token key, and are undone instead.
        let is_current = view
            .founders
            .iter()
            .all(|it| it.record.settings == view.want.settings_digest);
        match secure::set_accounts_of(view, quorum) {
            _ if secure::accounts_are_in_doubt(view) => return None,
            Some(step @ Step::Act { .. }) if is_current => return Some(step),
            Some(_) => return None,
            None => {}
        }
    }
    let seal = view.record(|ledger| {
        for founder in &view.founders {
            let id = quorum.peer_of(founder.record).map(|peer| peer.id);
            let condemned = (!agrees(founder)).then_some(Loss::MissedFounding);
            ledger.change(
                |member| member.name == founder.name(),
                |member| (member.id, member.condemned) = (id, condemned),
            );
        }
        ledger.header_mut().founding = Some(Founding {
            proven: Some(status.cluster_id),
            ..founding.clone()
        });
    });
    Some(seal.saying(reason(founding).because("the founders are proven")))
}

/// Undoes a founding that is out of date, or that will not succeed.
fn reconsider(view: &View, founding: &Founding) -> Option<Step> {
    let is_current = |founder: &MemberView| {
        founder.record.settings == view.want.settings_digest
            && view.storage() == Some(&founder.record.storage)
    };
    let from_survivor = matches!(founding.source, Source::Survivor { .. });
    let resized = founding.founders != view.size() && !from_survivor;
    if resized
        || view.want.size == 0
        || founding.version != view.course.base
        || !view.founders.iter().all(is_current)
    {
        return Some(undo(view, founding, "the spec has changed", None));
    }
    let seeded = founding.source != Source::Nothing;
    let outage = founding
        .old_stopped_at
        .map_or(Duration::ZERO, |since| elapsed(since, view.seen.now));
    let overdue = elapsed(founding.started_at, view.seen.now) >= SEEDING_PATIENCE;
    let has_waited = outage >= OUTAGE_PATIENCE
        || elapsed(founding.started_at, view.seen.now) >= ACCOUNTS_PATIENCE;
    let hold = view
        .want
        .protection
        .hold
        .as_ref()
        .filter(|_| view.want.has_auth)
        .map(|hold| &hold.message);
    if let Some(why) = view
        .seen
        .refused
        .get(&Subject::Accounts)
        .or(hold)
        .filter(|_| seeded && !from_survivor && has_waited)
    {
        return Some(fail(view, founding, why, 1));
    }
    view.founders.iter().find_map(|founder| {
        let attempts = match founder.run() {
            _ if founder.loss.is_some()
                || matches!(founder.node, NodeState::Gone | NodeState::Unreachable) =>
            {
                1
            }
            Some(Run::SeedFailed(_)) => 1,
            Some(Run::Crashed(crash)) if seeded && crash.restarts >= 2 => 1,
            _ if seeded && !founder.healthy && overdue => ATTEMPTS,
            _ if founder.is_failing() && outage >= OUTAGE_PATIENCE && !from_survivor => ATTEMPTS,
            _ => return None,
        };
        Some(fail(view, founding, &founder.problem()?.message, attempts))
    })
}

fn start(view: &View, founding: &Founding) -> Step {
    let reason = reason(founding);
    if let Source::Survivor {
        kept,
        from_claim: true,
    } = &founding.source
        && view
            .member(&kept.survivor)
            .is_some_and(|survivor| survivor.pod.is_some())
    {
        return reason.wait(format!(
            "waiting for {} to stop, so that its data can be copied",
            kept.survivor
        ));
    }
    if view.want.has_network_policy
        && view.header.history.is_none()
        && !view.has(&Fixture::MemberPolicy)
    {
        return reason.wait("no member starts before its NetworkPolicy is in place");
    }
    if let Some(action) = view
        .founders
        .iter()
        .find_map(|founder| pods::start(view, founder))
    {
        return action.quietly();
    }
    let is_crowded_out = |founder: &MemberView| matches!(founder.run(), Some(Run::Unschedulable(why)) if why.contains("anti-affinity"));
    let old_can_return = view
        .members
        .iter()
        .all(|old| old.survives_restart() || old.loss.is_some() || !old.sealed);
    if founding.old_stopped_at.is_none()
        && view.founders.iter().any(is_crowded_out)
        && !view.members.is_empty()
        && old_can_return
    {
        let stopped = Founding {
            old_stopped_at: Some(view.seen.now),
            ..founding.clone()
        };
        let note = reason
            .because("anti-affinity leaves no room beside the old members, so they stop first");
        return view
            .record(|ledger| ledger.header_mut().founding = Some(stopped))
            .announcing("MakingRoom", note);
    }
    let problems = view.founders.iter().filter_map(MemberView::problem);
    match problems.min_by_key(|problem| !problem.reason.is_warning()) {
        Some(problem) if problem.reason.is_warning() => Step::Wait(problem),
        _ => reason.wait(format!(
            "waiting for the founders of {} to start",
            describe(founding)
        )),
    }
}

/// Waits while the old history can still take a write.
fn fence(view: &View, founding: &Founding) -> Option<Step> {
    let may_run = |old: &MemberView| {
        old.node != NodeState::Gone && old.pod.is_some_and(|pod| pod.run != Run::Finished)
    };
    let running = view.members.iter().filter(|old| may_run(old));
    if running
        .clone()
        .any(|old| old.node != NodeState::Unreachable)
    {
        return Some(reason(founding).wait("waiting for the old members to stop"));
    }
    (safety::could_form_quorum(view, may_run) || safety::is_one_removal_from_quorum(view, may_run)).then(|| {
        Reason::FencingUnproven.wait(format!(
            "the old members {} may still be serving on nodes that cannot be reached. Bring those nodes back, or \
             power them off and then delete them or taint them node.kubernetes.io/out-of-service",
            running.map(MemberView::name).collect::<Vec<_>>().join(", ")
        ))
    })
}

fn commit(view: &View, founding: &Founding, cluster_id: u64) -> Step {
    let history = History {
        token: founding.token.clone(),
        cluster_id,
        v2_entries_until: None,
        downgrading: false,
        consent_expired: false,
        version: founding.version,
        first_revision: founding.least_revision,
        bumped: founding.bump > 0 || founding.source == Source::Nothing,
        recovery: if let Source::Survivor { kept, .. } = &founding.source {
            Some(kept.clone())
        } else {
            None
        },
        restore_run: if let Source::Snapshot { staged, .. } = &founding.source {
            Some(staged.run.clone())
        } else {
            None
        },
    };
    let action = view.record(|ledger| {
        ledger.change(
            |member| !member.is_out() && member.token != founding.token,
            |old| old.stage = Stage::Retired,
        );
        ledger.reclaim = None;
        let header = ledger.header_mut();
        (header.history, header.founding, header.failure) = (Some(history), None, None);
        if let Source::Snapshot { restore, staged } = &founding.source {
            header.restores.push(restore.clone());
            let foreign = staged
                .origin
                .as_deref()
                .cloned()
                .filter(|origin| origin.lineage != header.lineage);
            header.parent = foreign.or(header.parent.take());
        }
    });
    action.announcing(
        "Founded",
        reason(founding).because(format!("founded {} as {cluster_id:x}", describe(founding))),
    )
}

/// What failures are counted against. An empty cluster is tried for ever.
fn run_of(view: &View, source: &Source) -> Option<String> {
    match source {
        Source::Nothing => None,
        Source::Snapshot { staged, .. } => Some(staged.run.clone()),
        Source::Survivor { .. } => Some(recovery_run(view)),
    }
}

fn fail(view: &View, founding: &Founding, why: &str, attempts: u32) -> Step {
    let Some(run) = run_of(view, &founding.source) else {
        return undo(view, founding, why, None);
    };
    let before = view
        .header
        .failure
        .as_ref()
        .filter(|failure| failure.run == run)
        .map_or(0, |it| it.attempts);
    undo(
        view,
        founding,
        why,
        Some(Failure {
            run,
            attempts: before + attempts,
            message: why.to_owned(),
        }),
    )
}

fn undo(view: &View, founding: &Founding, why: &str, failure: Option<Failure>) -> Step {
    let discard = |ledger: &mut Ledger| {
        ledger.change(
            |member| member.token == founding.token,
            |founder| founder.stage = Stage::Discarded,
        );
        let header = ledger.header_mut();
        (header.founding, header.failure) = (None, failure.or(header.failure.take()));
    };
    view.record(discard).announcing(
        "FoundingUndone",
        reason(founding).because(format!("the founding is undone: {why}")),
    )
}

fn reason(founding: &Founding) -> Reason {
    match founding.source {
        Source::Nothing => Reason::Founding,
        Source::Snapshot { .. } => Reason::Restoring,
        Source::Survivor { .. } => Reason::Recovering,
    }
}

fn describe(founding: &Founding) -> String {
    match &founding.source {
        Source::Nothing => "an empty cluster".to_owned(),
        Source::Snapshot { restore, .. } => {
            format!("a cluster from the EtcdRestore {}", restore.name)
        }
        Source::Survivor { kept, .. } => format!(
            "a cluster from revision {} of {}",
            kept.revision, kept.survivor
        ),
    }
}
