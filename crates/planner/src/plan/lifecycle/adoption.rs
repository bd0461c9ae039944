//! Takes over a cluster that coreos/etcd-operator runs: its members are recorded as they are, and
//! then replaced.

use std::{collections::BTreeSet, sync::Arc};

use etcd_operator_api::{names, reason::ClusterEvent, version::Version};
use etcd_operator_etcd::Peer;

use crate::{
    model::{
        ADOPTED_SETTINGS, History, Member, OriginalPod, PodState, Probe, Reason, Report, Run,
        Settings, Stage, Storage,
    },
    plan::{
        decision::{Decision, Write},
        view::View,
    },
};

/// The end of a message that starts with "the cluster cannot be adopted".
type Obstacle = String;

/// A Pod that coreos/etcd-operator made, and that has not ended.
struct Original<'a> {
    name: &'a str,
    pod: &'a PodState,
    setup: &'a OriginalPod,
}

pub fn begin(view: &View) -> Option<Decision> {
    if view.header.has_begun() {
        return None;
    }
    if originals(view).next().is_none() {
        return refuse_if_ended(view);
    }
    if let Some(problem) = &view.want.problem {
        return Some(Decision::wait(Reason::InvalidSpec, problem));
    }
    if let Some(hold) = &view.want.protection.hold {
        return Some(Decision::Wait(hold.clone()));
    }
    match adopt(view) {
        Ok(decision) => Some(decision),
        Err(why) => {
            let message = format!("the cluster cannot be adopted: {why}");
            Some(Decision::wait(Reason::Blocked, message))
        }
    }
}

fn originals<'a>(view: &View<'a>) -> impl Iterator<Item = Original<'a>> {
    let pods = view.seen.pods.iter();
    pods.filter(|(_, pod)| pod.run != Run::Finished)
        .filter_map(|(name, pod)| {
            let setup = pod.original.as_ref()?;
            Some(Original { name, pod, setup })
        })
}

fn reports<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Report> {
    view.seen.probes.values().filter_map(Probe::report)
}

/// A cluster whose members have all ended is never founded anew unasked.
fn refuse_if_ended(view: &View) -> Option<Decision> {
    let has_ended = view.seen.pods.values().all(|pod| pod.run == Run::Finished);
    if !view.seen.has_original_service || !has_ended || view.want.restore_from.is_some() {
        return None;
    }
    let rescue = if view.seen.claims.is_empty() {
        ""
    } else {
        " Its latest data is on its claims: first save data/member/snap/db from each."
    };
    let message = format!(
        "coreos/etcd-operator ran this cluster, and none of its members is running.{rescue} To go \
         on, delete its Pods and claims and set spec.restoreFrom, or to start empty also delete \
         the Service {}",
        names::client_service(&view.want.name)
    );
    Some(Decision::wait(Reason::Blocked, message))
}

/// Makes the ledger from etcd's own member list, once that is certain to be the whole truth.
fn adopt(view: &View) -> Result<Decision, Obstacle> {
    check_tls_is_unchanged(view)?;
    check_one_cluster_answers(view)?;
    let through_quorum = reports(view).find_map(|report| Some((report, report.members.as_ref()?)));
    let Some((report, peers)) = through_quorum else {
        return Err(
            "no member is in touch with a quorum. If none will be, save a snapshot and restore it \
             to a new cluster"
                .into(),
        );
    };
    check_every_pod_is_a_member(view, peers)?;

    let history = history(view, report, cluster_version(view, report)?);
    let mut members = Vec::new();
    for peer in peers {
        members.push(Arc::new(member(view, peer, &history)?));
    }
    let note = Reason::Adopting.because(format!(
        "adopted {:x}, with {} members on etcd {}",
        history.cluster_id,
        members.len(),
        history.version
    ));
    let write = Write::record(view, |ledger| {
        let header = ledger.header_mut();
        header.size = members.len();
        header.history = Some(history);
        header.restores.clone_from(&view.seen.spent_restores);
        ledger.members = members;
        let settings = Arc::new(settings(view));
        ledger.settings.insert(ADOPTED_SETTINGS.into(), settings);
    });
    Ok(write.announcing(ClusterEvent::Adopted, note))
}

fn check_tls_is_unchanged(view: &View) -> Result<(), Obstacle> {
    let wanted = &view.want.settings.security;
    for Original { name, setup, .. } in originals(view) {
        let has_peer_tls = setup.peer_url.starts_with("https");
        if has_peer_tls != wanted.has_peer_tls() || setup.has_client_tls != wanted.has_client_tls()
        {
            return Err(format!(
                "spec.TLS is not what {name} runs with. Set it as it was when that Pod was made"
            ));
        }
    }
    Ok(())
}

fn check_one_cluster_answers(view: &View) -> Result<(), Obstacle> {
    let mut probes = view.seen.probes.values();
    if probes.any(|probe| matches!(probe, Probe::Denied)) {
        return Err(
            "etcd has authentication on. Turn it off, or from etcd 3.4 set \
             spec.auth.rootPasswordSecret"
                .into(),
        );
    }
    let cluster_ids: BTreeSet<_> = reports(view)
        .map(|report| report.status.cluster_id)
        .collect();
    match cluster_ids.len() {
        0 => Err(
            "no member answers the operator on port 2379. If they serve their clients, look for a \
             NetworkPolicy that keeps it out, or a fault in spec.TLS.static.operatorSecret"
                .into(),
        ),
        1 => Ok(()),
        _ => Err(
            "its Pods belong to different etcd clusters. Delete those that you do not want".into(),
        ),
    }
}

fn check_every_pod_is_a_member(view: &View, peers: &[Peer]) -> Result<(), Obstacle> {
    for Original { name, pod, setup } in originals(view) {
        // One that the original removed stays terminating for as long as its node is dead.
        let is_leaving = pod.terminating && !view.seen.probes.contains_key(name);
        let is_member = peers.iter().any(|peer| peer.peer_url == setup.peer_url);
        if !is_leaving && !is_member {
            return Err(format!(
                "the Pod {name} is no member, and may hold other data. Delete it"
            ));
        }
    }
    Ok(())
}

/// The oldest version that a member runs.
fn cluster_version(view: &View, report: &Report) -> Result<Version, Obstacle> {
    let answering =
        reports(view).filter_map(|answer| answer.status.version.parse::<Version>().ok());
    let Some(oldest_answering) = answering.min() else {
        return Err(format!("{} is no etcd release", report.status.version));
    };
    // A silent member may be older still, and then the others have not moved on either.
    let holds_back = |version: &Version| {
        Some(version.minor) == report.cluster_minor && version.minor < oldest_answering.minor
    };
    let pods = view.seen.pods.values();
    let oldest = pods
        .filter_map(|pod| pod.version)
        .filter(holds_back)
        .fold(oldest_answering, Version::min);
    oldest.supported().map_err(|error| error.to_string())
}

fn history(view: &View, report: &Report, version: Version) -> History {
    // It may have been on 3.4 until a moment ago.
    let may_have_v2_entries = version.reads_v2_log_entries();
    History {
        token: view.random_name(0),
        cluster_id: report.status.cluster_id,
        version,
        first_revision: report.status.revision,
        bumped: true,
        recovery: None,
        restore_run: None,
        v2_entries_until: may_have_v2_entries.then_some(report.status.applied_index),
        downgrading: false,
        consent_expired: false,
    }
}

fn member(view: &View, peer: &Peer, history: &History) -> Result<Member, Obstacle> {
    let name = match view.want.headless_member(&peer.peer_url) {
        Some(name) if !peer.is_learner => name,
        _ => {
            return Err(
                "it has a learner, or a member from outside its Service. Remove that with etcdctl"
                    .into(),
            );
        }
    };
    let pod = view.seen.pods.get(name);
    let report = view.seen.probes.get(name).and_then(Probe::report);
    let reported_version = report.and_then(|report| report.status.version.parse().ok());
    let pod_version = pod.and_then(|pod| pod.version);
    Ok(Member {
        name: name.to_owned(),
        token: history.token.clone(),
        stage: Stage::Voter,
        standing: false,
        id: Some(peer.id),
        peer_url: peer.peer_url.clone(),
        version: reported_version.or(pod_version).unwrap_or(history.version),
        settings: ADOPTED_SETTINGS.into(),
        storage: storage(view, name),
        node: pod.and_then(|pod| pod.node.clone()),
        replaces: None,
        rebuild: None,
        condemned: None,
        recorded_at: view.seen.now,
        adopted: true,
    })
}

/// The PVC of the member's name, unless its Pod is known not to use that.
fn storage(view: &View, name: &str) -> Storage {
    let pod = view.seen.pods.get(name);
    let setup = pod.and_then(|pod| pod.original.as_ref());
    let may_use_pvc = setup.is_none_or(|setup| setup.has_claim);
    match view.seen.claims.get(name) {
        Some(pvc) if may_use_pvc => Storage::Claim {
            class: pvc.class.clone(),
            bytes: pvc.requested_bytes,
            options: String::new(),
        },
        _ => Storage::Ephemeral,
    }
}

/// For a Pod that is started again on an adopted PVC, whose files belong to the image's own user.
fn settings(view: &View) -> Settings {
    let mut settings = Settings::clone(&view.want.settings);
    settings.pod.security_context.get_or_insert_default();
    settings
}
