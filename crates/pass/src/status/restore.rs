//! `status.restore`, through which the restore operator follows its restore.

use etcd_operator_api::cluster::{RestoreOutcome, RestoreProgress};
use etcd_operator_planner::{
    model::{Note, PodState, Source},
    plan::{MemberView, View, has_given_up},
};

/// The restore in progress, or else one that has failed, or else the last one that was applied.
pub fn progress(view: &View, note: &Note) -> Option<RestoreProgress> {
    in_progress(view, note)
        .or_else(|| given_up(view))
        .or_else(|| last_applied(view))
}

fn in_progress(view: &View, note: &Note) -> Option<RestoreProgress> {
    let Source::Snapshot { restore, staged } = &view.header.founding.as_ref()?.source else {
        return None;
    };
    let phase = RestoreOutcome::Founding;
    Some(describe(
        view,
        &restore.name,
        &staged.run,
        phase,
        &note.message,
    ))
}

fn given_up(view: &View) -> Option<RestoreProgress> {
    view.seen.restores.iter().find_map(|request| {
        let run = &request.staged.run;
        let failure = has_given_up(view.header, run)?;
        let phase = RestoreOutcome::Failed;
        Some(describe(
            view,
            &request.restore.name,
            run,
            phase,
            &failure.message,
        ))
    })
}

fn last_applied(view: &View) -> Option<RestoreProgress> {
    let name = &view.header.restores.last()?.name;
    let run = view.header.history.as_ref()?.restore_run.as_ref()?;
    let is_in_service = |voter: &MemberView| {
        voter.healthy && voter.pod.is_some_and(PodState::is_ready_but_for_sidecar)
    };
    if view.quorum.is_some() && view.voters().any(is_in_service) {
        let message = "the cluster serves the restored data";
        return Some(describe(view, name, run, RestoreOutcome::Served, message));
    }
    let message = "waiting for the restored members to enter the client Service";
    Some(describe(view, name, run, RestoreOutcome::Founding, message))
}

fn describe(
    view: &View,
    name: &str,
    run: &str,
    phase: RestoreOutcome,
    message: &str,
) -> RestoreProgress {
    let irreversible = match &view.header.founding {
        Some(founding) => founding.proven.is_some(),
        None => phase != RestoreOutcome::Failed,
    };
    RestoreProgress {
        name: name.to_owned(),
        run: run.to_owned(),
        phase,
        irreversible,
        message: message.to_owned(),
    }
}
