use etcd_operator_api::{
    cluster::{EtcdClusterStatus, MemberDetail, Members, RestoreOutcome, RestoreProgress},
    condition::{self, Condition},
    names::{self, CLIENT_PORT},
    version::DEFAULT_VERSION,
};

use crate::{
    model::{Note, Reason, Source, Stage},
    plan::{MemberView, View, has_given_up},
    render::secret::member_url,
    security::Outcome,
};

pub fn status(
    view: &View,
    note: &Note,
    security: &Outcome,
    previous: &EtcdClusterStatus,
) -> EtcdClusterStatus {
    let (want, history) = (view.want, view.header.history.as_ref());
    if view.seen.is_originals() || (history.is_none() && view.seen.obstacle.is_some()) {
        return untouched(view, note, previous);
    }
    let service = history.map(|_| names::client_service(&want.name));
    let shown = if history.is_some() {
        &view.members
    } else {
        &view.founders
    };
    let names = |healthy| {
        shown
            .iter()
            .filter(|it| it.healthy == healthy)
            .map(|it| it.name().to_owned())
            .collect()
    };
    let is_moving = history.is_none() || !view.course.path.is_empty();
    let generation = Some(want.generation);
    EtcdClusterStatus {
        phase: phase(view, note.reason).to_owned(),
        reason: Some(note.reason.to_string()),
        observed_generation: generation,
        conditions: conditions(view, note)
            .map(|it| it.succeeding(&previous.conditions, generation, view.seen.now))
            .collect(),
        control_paused: want.paused,
        size: if note.reason == Reason::Hibernated {
            0
        } else {
            view.voters().count() as i32
        },
        ready: format!(
            "{}/{}",
            view.voters().filter(|voter| voter.healthy).count(),
            want.size
        ),
        endpoints: service
            .iter()
            .map(|service| want.service_url(service, want.settings.security.has_client_tls()))
            .collect(),
        client_secret: security.client_secret.clone(),
        root_secret: security.root_secret.clone(),
        certificate_expiry: security.expiry.map(|expiry| expiry.to_string()),
        client_port: service.as_ref().map(|_| CLIENT_PORT.into()),
        service_name: service,
        cluster_id: history.map(|history| format!("{:x}", history.cluster_id)),
        lineage: history.map(|_| view.header.lineage.clone()),
        parent: view.header.parent.clone(),
        leader: view
            .members
            .iter()
            .find(|member| member.healthy && member.leads())
            .map(|it| it.name().to_owned()),
        members: Members {
            ready: names(true),
            unready: names(false),
            details: shown.iter().map(|it| detail(view, it)).collect(),
        },
        current_version: history
            .map(|history| history.version.to_string())
            .unwrap_or_default(),
        target_version: if is_moving && want.problem.is_none() {
            view.course.goal().to_string()
        } else {
            String::new()
        },
        version_path: view.course.path.iter().map(ToString::to_string).collect(),
        restore: restore(view, note),
        applied_restores: view.header.restores.clone(),
        known_restores: view.header.known_restores.clone(),
        recovery: history.and_then(|history| history.recovery.clone()),
    }
}

/// coreos/etcd-operator decides by `phase` whether to found a cluster anew, so that stays as it is.
fn untouched(view: &View, note: &Note, previous: &EtcdClusterStatus) -> EtcdClusterStatus {
    let unknown = Condition::new(
        condition::AVAILABLE,
        false,
        note.reason,
        "the operator does not run this cluster",
    );
    let conditions = [
        Condition::new(condition::READY, false, note.reason, &note.message),
        Condition {
            status: "Unknown".into(),
            ..unknown
        },
    ];
    let generation = Some(view.want.generation);
    EtcdClusterStatus {
        reason: Some(note.reason.to_string()),
        observed_generation: generation,
        conditions: conditions
            .map(|it| it.succeeding(&previous.conditions, generation, view.seen.now))
            .into(),
        ..previous.clone()
    }
}

fn phase(view: &View, reason: Reason) -> &'static str {
    let source = view
        .header
        .founding
        .as_ref()
        .map(|founding| &founding.source);
    let is_whole = view.voters().all(|voter| voter.healthy) && !reason.is_warning();
    match reason {
        Reason::Hibernated => "Hibernated",
        _ if source.is_some_and(|source| *source != Source::Nothing) => "Restoring",
        Reason::InvalidSpec if view.header.history.is_none() => "Invalid",
        _ if view.header.history.is_none() => "Creating",
        _ if view.quorum.is_none() => "Unavailable",
        _ if is_whole => "Running",
        _ => "Degraded",
    }
}

fn conditions(view: &View, note: &Note) -> impl Iterator<Item = Condition> {
    let ready = Condition::new(
        condition::READY,
        note.reason == Reason::Ready,
        note.reason,
        &note.message,
    );
    let available = match view.quorum {
        Some(_) => Condition::new(
            condition::AVAILABLE,
            true,
            "QuorumServes",
            "a majority of the voters serves",
        ),
        None if note.reason == Reason::CredentialsNeeded
            || (note.reason == Reason::CertificateInvalid
                && view.members.iter().any(MemberView::is_slow)) =>
        {
            Condition {
                status: "Unknown".into(),
                ..Condition::new(
                    condition::AVAILABLE,
                    false,
                    note.reason,
                    "etcd does not let the operator look",
                )
            }
        }
        None => Condition::new(
            condition::AVAILABLE,
            false,
            "NoQuorum",
            "no majority of the voters answers",
        ),
    };
    let durable = match (
        view.voters().any(|voter| voter.record.is_ephemeral()),
        &view.want.storage,
    ) {
        (false, _) => Condition::new(
            condition::DURABLE,
            true,
            "Claims",
            "every voter's data is on a claim",
        ),
        (true, None) => Condition::new(
            condition::DURABLE,
            false,
            "NoDefaultStorageClass",
            "there was no default StorageClass, so data is in emptyDir volumes and dies with the Pods. Set \
             spec.pod.persistentVolumeClaimSpec to move it to claims",
        ),
        (true, Some(_)) => Condition::new(
            condition::DURABLE,
            false,
            "Ephemeral",
            "data is in emptyDir volumes and dies with the Pods",
        ),
    };
    let unbumped = view.header.history.as_ref().filter(|history| !history.bumped).map(|_| {
        let message = "etcd before 3.4.27 and 3.5.10 cannot bump the revision, so it went backwards. Restart every \
                       client that watches or caches";
        Condition::new(condition::REVISION_BUMPED, false, "EtcdTooOld", message)
    });
    let outdated = view.course.base.is_legacy().then(|| {
        let message = format!(
            "etcd {} is past its end of life, and gets no fixes. Set spec.version to {DEFAULT_VERSION}, and the \
             operator walks there",
            view.course.base
        );
        Condition::new(condition::SUPPORTED, false, "EndOfLife", message)
    });
    let secured = match &view.want.protection.hold {
        Some(hold) => Some(Condition::new(
            condition::SECURED,
            false,
            hold.reason,
            &hold.message,
        )),
        None if view.want.settings.security.is_off() => None,
        None => Some(Condition::new(
            condition::SECURED,
            true,
            "SecretsValid",
            "every certificate and password is usable",
        )),
    };
    [
        Some(ready),
        Some(available),
        view.header.history.as_ref().map(|_| durable),
        secured,
        unbumped,
        outdated,
    ]
    .into_iter()
    .flatten()
}

fn detail(view: &View, member: &MemberView) -> MemberDetail {
    let role = match member.record.stage {
        Stage::Voter => "Voter",
        Stage::Leaving => "Leaving",
        Stage::Learner => "Learner",
        _ => "Joining",
    };
    let is_asleep = view.want.size == 0 && member.pod.is_none();
    MemberDetail {
        name: member.name().to_owned(),
        id: member.record.id.map(|id| format!("{id:x}")),
        role: role.to_owned(),
        healthy: member.healthy,
        problem: member
            .problem()
            .filter(|_| !is_asleep)
            .map(|note| note.message),
        version: member.report.map(|report| report.status.version.clone()),
        node: member.pod.and_then(|pod| pod.node.clone()),
        client_url: member_url(
            view.want,
            member.record,
            member
                .pod
                .map_or(&view.want.settings.security, |pod| &pod.security),
        ),
    }
}

fn restore(view: &View, note: &Note) -> Option<RestoreProgress> {
    let progress = |name: &str, run: &str, phase, message: &str| {
        let irreversible = view
            .header
            .founding
            .as_ref()
            .map_or(phase != RestoreOutcome::Failed, |it| it.proven.is_some());
        Some(RestoreProgress {
            name: name.to_owned(),
            run: run.to_owned(),
            phase,
            irreversible,
            message: message.to_owned(),
        })
    };
    if let Some(Source::Snapshot { restore, staged }) = view
        .header
        .founding
        .as_ref()
        .map(|founding| &founding.source)
    {
        return progress(
            &restore.name,
            &staged.run,
            RestoreOutcome::Founding,
            &note.message,
        );
    }
    let mut requests = view.seen.restores.iter();
    if let Some((request, failure)) =
        requests.find_map(|it| Some((it, has_given_up(view.header, &it.staged.run)?)))
    {
        return progress(
            &request.restore.name,
            &request.staged.run,
            RestoreOutcome::Failed,
            &failure.message,
        );
    }
    let last = view.header.restores.last()?;
    let run = view.header.history.as_ref()?.restore_run.as_ref()?;
    let is_served = view.quorum.is_some()
        && view
            .voters()
            .any(|voter| voter.healthy && voter.pod.is_some_and(|pod| pod.ready));
    match is_served {
        true => progress(
            &last.name,
            run,
            RestoreOutcome::Served,
            "the cluster serves the restored data",
        ),
        false => progress(
            &last.name,
            run,
            RestoreOutcome::Founding,
            "waiting for the restored members to enter the client Service",
        ),
    }
}
