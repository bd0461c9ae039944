//! The first step of a founding: its source, its founders' names and its revision go in the ledger.

use std::sync::Arc;

use etcd_operator_api::{cluster::Recovery, reason::ClusterEvent};

use super::{attempts, wording};
use crate::{
    model::{Founding, Member, Reason, RestoreRequest, Source, Stage},
    plan::{
        access::accounts,
        decision::{Decision, Write},
        safety::MayRecover,
        view::{MemberView, View},
    },
};

/// More revisions than the old history can have given out unseen.
const REVISION_MARGIN: i64 = 1_000_000_000;
/// How far the newest stored key may be below the source's revision without costing an attempt.
const REVISION_SLACK: i64 = 1_000_000;

/// Begins a restore that is due, or founds a new cluster.
pub fn begin(view: &View) -> Option<Decision> {
    if view.want.size == 0 {
        return None;
    }
    let is_new = view.header.history.is_none();
    // A new cluster never starts without the certificates and passwords that its spec names.
    if is_new && let Some(hold) = &view.want.protection.hold {
        return Some(Decision::Wait(hold.clone()));
    }
    if let Some(request) = next_restore(view) {
        let RestoreRequest { restore, staged } = request.clone();
        return record(view, Source::Snapshot { restore, staged });
    }
    if !is_new {
        return None;
    }
    if let Some(restore) = &view.want.restore_from {
        let message = match &view.seen.restore_failure {
            Some(why) => format!("the EtcdRestore {restore} has failed: {why}"),
            None => format!(
                "waiting for the EtcdRestore {restore} to stage its backup. If it has ended \
                 already, change its spec.attempt"
            ),
        };
        return Some(Decision::wait(Reason::WaitingForRestore, message));
    }
    record(view, Source::Nothing)
}

/// Begins a founding from a survivor.
pub fn record_recovery(
    view: &View,
    _proof: MayRecover,
    kept: Recovery,
    from_claim: bool,
) -> Option<Decision> {
    record(view, Source::Survivor { kept, from_claim })
}

fn next_restore<'a>(view: &View<'a>) -> Option<&'a RestoreRequest> {
    let requests = view.seen.restores.iter();
    let mut pending = requests.filter(|request| !was_applied(view, request));
    // Only one failure is kept, so the next restore waits until the failed one has heard of it.
    let has_failed = |request: &RestoreRequest| {
        attempts::has_given_up(view.header, &request.staged.run).is_some()
    };
    if pending.clone().any(has_failed) || accounts::are_in_doubt(view) {
        return None;
    }
    pending.next()
}

/// Goes by what the restore asks for, since its object may have been created again.
fn was_applied(view: &View, request: &RestoreRequest) -> bool {
    let mut restores = view.header.restores.iter();
    restores.any(|applied| applied.fingerprint == request.restore.fingerprint)
}

fn record(view: &View, source: Source) -> Option<Decision> {
    let Attempt { founding, founders } = Attempt::new(view, source)?;
    let note = wording::reason(&founding).because(format!(
        "founding {} on etcd {}",
        wording::describe(&founding),
        founding.version
    ));
    let write = Write::record(view, |ledger| {
        ledger.members.extend(founders.into_iter().map(Arc::new));
        let header = ledger.header_mut();
        header.rebalances |= header.history.is_none();
        header.founding = Some(founding);
    });
    Some(write.announcing(ClusterEvent::FoundingStarted, note))
}

/// A founding that has yet to be recorded.
pub struct Attempt {
    pub founding: Founding,
    pub founders: Vec<Member>,
}

impl Attempt {
    /// `None` until the storage is known.
    pub fn new(view: &View, source: Source) -> Option<Self> {
        // A recovery founds one member and then grows, since a local volume can be read on one node
        // only.
        let count = if source.is_survivor() { 1 } else { view.size() };
        // The names before this one are the founders'.
        let token = view.random_name(count);
        let mut founders = Vec::new();
        for nth in 0..count {
            founders.push(new_founder(view, nth, &token)?);
        }
        let peers: Vec<_> = founders.iter().map(Member::initial_cluster_entry).collect();
        let bump = Bump::of(view, &source);
        let founding = Founding {
            token,
            founders: count,
            peers: peers.join(","),
            version: view.course.base,
            bump: bump.by,
            least_revision: bump.least_revision,
            started_at: view.seen.now,
            old_stopped_at: source.is_survivor().then_some(view.seen.now),
            proven: None,
            source,
        };
        Some(Self { founding, founders })
    }
}

fn new_founder(view: &View, nth: usize, token: &str) -> Option<Member> {
    let mut founder = view.new_member(nth)?;
    founder.token = token.to_owned();
    founder.stage = Stage::Voter;
    founder.version = view.course.base;
    // No old member has to dial it, so it gets the final kind of address at once.
    let address = view.want.protection.peers;
    founder.peer_url = view.want.peer_url(&founder.name, address);
    Some(founder)
}

/// What keeps clients from seeing the revision go back.
struct Bump {
    by: i64,
    /// The revision that it must reach.
    least_revision: i64,
}

impl Bump {
    fn of(view: &View, source: &Source) -> Self {
        let can_bump = match source {
            Source::Nothing => false,
            Source::Snapshot { staged, .. } if staged.can_bump => true,
            _ => view.course.base.can_bump_revision(),
        };
        if !can_bump {
            return Self {
                by: 0,
                least_revision: source.revision(),
            };
        }
        // etcd adds the bump to the newest stored key's revision, which after a compaction can be
        // far below the source's. A retry therefore counts on nothing from the source. Doing so at
        // once would double the revision at each restore.
        let run = attempts::run_of(view, source);
        let is_retry = run.is_some_and(|run| attempts::failure_of(view.header, &run).is_some());
        let counted_on = if is_retry { 0 } else { source.revision() };
        let highest = highest_old_revision(view).max(source.revision());
        let by = highest - counted_on + REVISION_MARGIN + REVISION_SLACK;
        let least_revision = highest + REVISION_MARGIN;
        Self { by, least_revision }
    }
}

/// The highest revision that the history being served is known to have reached.
fn highest_old_revision(view: &View) -> i64 {
    let history = view.header.history.as_ref();
    let first = history.map(|history| history.first_revision);
    let told = view.members.iter().filter_map(MemberView::revision);
    told.chain(first).max().unwrap_or(0)
}
