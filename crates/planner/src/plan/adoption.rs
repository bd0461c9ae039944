//! Takes over a cluster that coreos/etcd-operator runs: its members are recorded as they are, and then replaced.

use std::{collections::BTreeSet, sync::Arc};

use etcd_operator_api::{names, version::Version};
use etcd_operator_etcd::Peer;

use super::View;
use crate::model::{
    ADOPTED_SETTINGS, Action, History, Member, OriginalPod, Probe, Reason, Report, Role, Run,
    Settings, Stage, Step, Storage,
};

pub fn begin(view: &View) -> Option<Step> {
    if view.header.history.is_some() || view.header.founding.is_some() {
        return None;
    }
    if live_pods(view).next().is_none() {
        return mourn(view);
    }
    Some(match (&view.want.problem, &view.want.protection.hold) {
        (Some(problem), _) => Reason::InvalidSpec.wait(problem),
        (_, Some(hold)) => Step::Wait(hold.clone()),
        _ => adopt(view).unwrap_or_else(|why| {
            Reason::Blocked.wait(format!("the cluster cannot be adopted: {why}"))
        }),
    })
}

/// A cluster whose members have all ended is never founded anew unasked.
fn mourn(view: &View) -> Option<Step> {
    let has_ended = view.seen.pods.values().all(|pod| pod.run == Run::Finished);
    let is_lost = view.seen.has_original_service && has_ended && view.want.restore_from.is_none();
    let rescue = match view.seen.claims.is_empty() {
        true => "",
        false => " Its latest data is on its claims: first save data/member/snap/db from each.",
    };
    is_lost.then(|| {
        Reason::Blocked.wait(format!(
            "coreos/etcd-operator ran this cluster, and none of its members is running.{rescue} To go on, delete its \
             Pods and claims and set spec.restoreFrom, or to start empty also delete the Service {}",
            names::client_service(&view.want.name)
        ))
    })
}

fn live_pods<'a>(view: &View<'a>) -> impl Iterator<Item = (&'a String, &'a OriginalPod)> + Clone {
    let live = view
        .seen
        .pods
        .iter()
        .filter(|(_, pod)| pod.run != Run::Finished);
    live.filter_map(|(name, pod)| Some((name, pod.original.as_ref()?)))
}

/// What the members say, once that is certain to be the whole truth.
fn testimony<'a>(view: &View<'a>) -> Result<(&'a Report, &'a [Peer]), String> {
    let security = &view.want.settings.security;
    let differs = |pod: &OriginalPod| {
        (pod.peer_url.starts_with("https"), pod.has_client_tls)
            != (security.has_peer_tls(), security.has_client_tls())
    };
    if let Some((name, _)) = live_pods(view).find(|(_, pod)| differs(pod)) {
        return Err(format!(
            "spec.TLS is not what {name} runs with. Set it as it was when that Pod was made"
        ));
    }
    if view
        .seen
        .probes
        .values()
        .any(|probe| matches!(probe, Probe::Denied))
    {
        return Err("etcd has authentication on. Turn it off, or from etcd 3.4 set spec.auth.rootPasswordSecret".into());
    }
    if view
        .seen
        .probes
        .values()
        .all(|probe| probe.report().is_none())
    {
        return Err(
            "no member answers the operator on port 2379. If they serve their clients, look for a NetworkPolicy \
                    that keeps it out, or a fault in spec.TLS.static.operatorSecret"
                .into(),
        );
    }
    let mut reports = view.seen.probes.values().filter_map(Probe::report);
    if reports
        .clone()
        .map(|report| report.status.cluster_id)
        .collect::<BTreeSet<_>>()
        .len()
        > 1
    {
        return Err(
            "its Pods belong to different etcd clusters. Delete those that you do not want".into(),
        );
    }
    let (report, peers) = reports.find_map(|report| Some((report, report.members.as_deref()?))).ok_or(
        "no member is in touch with a quorum. If none will be, save a snapshot and restore it to a new cluster",
    )?;
    // One that the original removed stays terminating for as long as its node is dead.
    let is_leaving =
        |name: &String| view.seen.pods[name].terminating && !view.seen.probes.contains_key(name);
    match live_pods(view)
        .filter(|(name, _)| !is_leaving(name))
        .find(|(_, pod)| peers.iter().all(|peer| peer.peer_url != pod.peer_url))
    {
        Some((name, _)) => Err(format!(
            "the Pod {name} is no member, and may hold other data. Delete it"
        )),
        None => Ok((report, peers)),
    }
}

fn adopt(view: &View) -> Result<Step, String> {
    let (report, peers) = testimony(view)?;
    let answers = view.seen.probes.values().filter_map(Probe::report);
    let oldest = answers
        .filter_map(|it| it.status.version.parse::<Version>().ok())
        .min();
    let oldest = oldest.ok_or_else(|| format!("{} is no etcd release", report.status.version))?;
    // A silent member may be older still, and then the others have not moved on either.
    let silent = view
        .seen
        .pods
        .values()
        .filter_map(|pod| pod.version)
        .filter(|it| Some(it.minor) == report.cluster_minor);
    let version = silent
        .filter(|it| it.minor < oldest.minor)
        .fold(oldest, Version::min);
    let version = version.supported().map_err(|error| error.to_string())?;
    let token = view.random_name(0);
    let members: Vec<_> = peers
        .iter()
        .filter_map(|peer| member(view, peer, &token, version))
        .map(Arc::new)
        .collect();
    if members.len() != peers.len() {
        return Err(
            "it has a learner, or a member from outside its Service. Remove that with etcdctl"
                .into(),
        );
    }
    let history = History {
        token,
        cluster_id: report.status.cluster_id,
        version,
        first_revision: report.status.revision,
        bumped: true,
        recovery: None,
        restore_run: None,
        // It may have been on 3.4 until a moment ago.
        v2_entries_until: version
            .reads_v2_log_entries()
            .then_some(report.status.applied_index),
        downgrading: false,
        consent_expired: false,
    };
    let message = format!(
        "adopted {:x}, with {} members on etcd {version}",
        history.cluster_id,
        members.len()
    );
    let record = view.record(|ledger| {
        let header = ledger.header_mut();
        (header.size, header.history) = (members.len(), Some(history));
        header.restores.clone_from(&view.seen.spent_restores);
        ledger.members = members;
        ledger
            .settings
            .insert(ADOPTED_SETTINGS.into(), Arc::new(settings(view)));
    });
    Ok(record.announcing("Adopted", Reason::Adopting.because(message)))
}

fn member(view: &View, peer: &Peer, token: &str, oldest: Version) -> Option<Member> {
    let name = view
        .want
        .headless_member(&peer.peer_url)
        .filter(|_| !peer.is_learner)?;
    let (pod, probe) = (view.seen.pods.get(name), view.seen.probes.get(name));
    let uses_claim = pod
        .and_then(|pod| pod.original.as_ref())
        .is_none_or(|pod| pod.has_claim);
    let storage =
        view.seen
            .claims
            .get(name)
            .filter(|_| uses_claim)
            .map_or(Storage::Ephemeral, |claim| Storage::Claim {
                class: claim.class.clone(),
                bytes: claim.requested_bytes,
                options: String::new(),
            });
    let runs = probe
        .and_then(Probe::report)
        .and_then(|report| report.status.version.parse().ok());
    Some(Member {
        name: name.to_owned(),
        token: token.to_owned(),
        stage: Stage::Voter,
        standing: false,
        id: Some(peer.id),
        peer_url: peer.peer_url.clone(),
        version: runs.or(pod.and_then(|pod| pod.version)).unwrap_or(oldest),
        settings: ADOPTED_SETTINGS.into(),
        storage,
        node: pod.and_then(|pod| pod.node.clone()),
        replaces: None,
        rebuild: None,
        condemned: None,
        recorded_at: view.seen.now,
        adopted: true,
    })
}

/// For a Pod that is started again on an adopted claim, whose files belong to the image's own user.
fn settings(view: &View) -> Settings {
    let mut settings = Settings::clone(&view.want.settings);
    settings.pod.security_context.get_or_insert_default();
    settings
}

/// Before the Services are narrowed to Pods that have a role, or for a moment they would select none.
pub fn label(view: &View) -> Option<Step> {
    let mut voters = view
        .voters()
        .filter(|it| it.record.adopted && super::role_of(view.ledger, it.record) == Role::Voter);
    let unlabelled = voters.find(|voter| voter.pod.is_some_and(|pod| pod.role != Role::Voter))?;
    Some(Action::MarkPod(unlabelled.name().to_owned()).quietly())
}
