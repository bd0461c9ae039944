//! What must hold of the outside etcd before anything is added to it.

use std::collections::BTreeSet;

use etcd_operator_api::{quantity, version::Version};
use etcd_operator_etcd::{Alarm, Peer, Status};

use crate::{
    model::{
        OutsideAnswer, OutsideTls, Outsider, PeerFault, Silence, Storage, TakeOverOrder, is_local,
    },
    plan::{membership::shrink::our_name_in, view::View},
};

const REQUEST_FLAG: &str = "max-request-bytes";
const OPERATIONS_FLAG: &str = "max-txn-ops";
/// Limits on requests, with etcd's defaults.
const LIMITS: [(&str, u64); 2] = [(REQUEST_FLAG, 1536 << 10), (OPERATIONS_FLAG, 128)];
const TOKEN_FLAG: &str = "auth-token";
const RETENTION_FLAG: &str = "auto-compaction-retention";

/// The end of a message that starts with "the etcd cannot be joined".
type Obstacle = String;

/// What the take-over is recorded with.
pub struct Findings {
    pub status: Status,
    /// The release that our members join with.
    pub version: Version,
    pub outsiders: Vec<Outsider>,
    pub peer_tls: OutsideTls,
    pub warnings: Vec<String>,
}

pub fn examine(view: &View, order: &TakeOverOrder) -> Result<Findings, Obstacle> {
    check_room(view)?;
    let first = one_cluster(view, order)?;
    let mut outsiders = Vec::new();
    let mut answers = Vec::new();
    for peer in first.report.members.iter().flatten() {
        // An earlier attempt, whose ledger is lost, has left it. It is removed like any such.
        if peer.is_learner && our_name_in(view.want, &peer.peer_url).is_some() {
            continue;
        }
        let outsider = outsider(view, first, peer)?;
        answers.push(answer_of(view, &outsider)?);
        outsiders.push(outsider);
    }

    let version = joining_version(view, &answers)?;
    let peer_tls = peer_tls(view, &outsiders)?;
    for answer in &answers {
        check_alarms(&answer.report.status)?;
        check_limits(view, answer)?;
    }
    if first.needs_password && !order.names_root_password {
        return Err(
            "it has authentication on. Set spec.auth.rootPasswordSecret to the Secret \
                    with root's password, which then stays as it is"
                .into(),
        );
    }
    Ok(Findings {
        status: first.report.status.clone(),
        version,
        warnings: warnings(view, first, peer_tls),
        outsiders,
        peer_tls,
    })
}

fn check_room(view: &View) -> Result<(), Obstacle> {
    if view.want.size == 0 {
        return Err("spec.size is 0. Raise it".into());
    }
    if view.want.storage.is_none() && view.storage() == Some(&Storage::Ephemeral) {
        return Err(
            "there is no default StorageClass, so the data would move to emptyDir \
                    volumes. Set spec.pod.persistentVolumeClaimSpec"
                .into(),
        );
    }
    Ok(())
}

/// An answer through the quorum of the only cluster that the endpoints lead to.
fn one_cluster<'a>(view: &View<'a>, order: &TakeOverOrder) -> Result<&'a OutsideAnswer, Obstacle> {
    let outside = &view.seen.outside;
    let answers = outside.answered().map(|(_, answer)| answer);
    let ids: BTreeSet<_> = answers
        .map(|answer| answer.report.status.cluster_id)
        .collect();
    if ids.len() > 1 {
        return Err("its URLs lead to different etcd clusters. Name those of one".into());
    }
    if let Some((_, answer)) = outside.serving().next() {
        return Ok(answer);
    }
    match order.endpoints.first() {
        Some(url) if ids.is_empty() => Err(why_silent(view, url)),
        Some(_) => Err("it has no quorum. Mend it, or restore a backup instead".into()),
        None => Err("spec.takeOver.endpoints is empty. Name a client URL".into()),
    }
}

/// Why a client URL is of no use, and what to do about that.
pub fn why_silent(view: &View, url: &str) -> String {
    match view.seen.outside.answers.get(url) {
        Some(Err(Silence::Denied)) => format!(
            "{url} does not take the operator for root. Name root's password in \
             spec.auth.rootPasswordSecret, or root's certificate in spec.takeOver.clientTLSSecret"
        ),
        Some(Err(Silence::Failed(why))) => format!(
            "{url} does not answer the operator ({why}). Check the URL's scheme, \
             spec.takeOver.clientTLSSecret, and any NetworkPolicy"
        ),
        _ => format!("{url} serves no read through a quorum"),
    }
}

fn outsider(view: &View, first: &OutsideAnswer, peer: &Peer) -> Result<Outsider, Obstacle> {
    let url = &peer.peer_url;
    let id = peer.id;
    if peer.is_learner || peer.name.is_empty() {
        return Err(format!(
            "its member at {url} is a learner, or has never started. Finish adding it, or run \
             etcdctl member remove {id:x}"
        ));
    }
    if is_local(url) {
        return Err(format!(
            "{} has the peer URL {url}, which no Pod can reach. Have it listen on an address that \
             they can, and run etcdctl member update {id:x} --peer-urls",
            peer.name
        ));
    }
    if our_name_in(view.want, url).is_some() {
        return Err(format!(
            "its member at {url} is named as this cluster's would be. Choose another name"
        ));
    }
    let addresses = first.addresses.get(&id).cloned().unwrap_or_default();
    let mut peer_urls = addresses.peer_urls;
    if peer_urls.is_empty() {
        peer_urls.push(url.clone());
    }
    Ok(Outsider {
        name: peer.name.clone(),
        first_id: id,
        peer_urls,
        client_url: first.own_client_url(id).cloned(),
    })
}

/// Every member must be seen to be healthy, since each counts towards the quorum.
fn answer_of<'a>(view: &View<'a>, outsider: &Outsider) -> Result<&'a OutsideAnswer, Obstacle> {
    let mut answers = view.seen.outside.serving().map(|(_, answer)| answer);
    if let Some(own) = answers.find(|answer| answer.report.status.member_id == outsider.first_id) {
        return Ok(own);
    }
    let name = &outsider.name;
    Err(match &outsider.client_url {
        Some(url) => format!("{name} is not healthy: {}", why_silent(view, url)),
        None => format!(
            "{name} advertises no client URL of its own. Add one to spec.takeOver.endpoints"
        ),
    })
}

/// One of the outsiders' minor version. An upgrade follows the take-over, by the usual rules.
fn joining_version(view: &View, answers: &[&OutsideAnswer]) -> Result<Version, Obstacle> {
    let mut versions = BTreeSet::new();
    for answer in answers {
        let version = answer
            .report
            .status
            .version
            .parse()
            .and_then(Version::supported);
        versions.insert(version.map_err(|error| error.to_string())?);
    }
    let (Some(&oldest), Some(&newest)) = (versions.first(), versions.last()) else {
        return Err("it has no members of its own".into());
    };
    if oldest.is_legacy() {
        return Err(format!(
            "it runs etcd {oldest}, which has no learners. Upgrade it to 3.4, or restore a backup"
        ));
    }
    let is_downgrading = answers
        .iter()
        .any(|answer| answer.report.status.downgrading);
    if oldest.minor != newest.minor || is_downgrading {
        return Err(format!(
            "it is changing its version, with members on {oldest} and {newest}. Finish that first"
        ));
    }
    let goal = view.want.version.unwrap_or(newest);
    if goal.minor < newest.minor {
        return Err(format!(
            "it runs etcd {newest}, and spec.version is {goal}. Raise spec.version"
        ));
    }
    let hops = newest.path_to(goal).map_err(|error| error.to_string())?;
    let first_hop = hops.first().filter(|hop| hop.minor == newest.minor);
    Ok(first_hop.copied().unwrap_or(newest))
}

fn peer_tls(view: &View, outsiders: &[Outsider]) -> Result<OutsideTls, Obstacle> {
    let mut kinds = Vec::new();
    for Outsider {
        name, peer_urls, ..
    } in outsiders
    {
        let url = &peer_urls[0];
        match view.seen.outside.peer_ports.get(url) {
            Some(Ok(kind)) => kinds.push(*kind),
            Some(Err(PeerFault::Untrusted(why))) => {
                return Err(format!(
                    "{name} has a peer certificate that the members would not accept ({why}). \
                     Give them one from the same CA, with spec.TLS.static or spec.TLS.certManager"
                ));
            }
            Some(Err(PeerFault::Unreachable(why))) => {
                return Err(format!(
                    "the peer URL {url} cannot be reached ({why}). Open it to the operator and to \
                     this cluster's Pods"
                ));
            }
            None => return Err(format!("the peer URL {url} has not been tried yet")),
        }
    }
    kinds.dedup();
    match kinds[..] {
        [kind] => Ok(kind),
        _ => Err("its members differ in their peer TLS. Finish that change first".into()),
    }
}

fn check_alarms(status: &Status) -> Result<(), Obstacle> {
    match status.alarms.first() {
        None => Ok(()),
        Some(Alarm::NoSpace) => Err(
            "it has a NOSPACE alarm. Compact and defragment it, and run \
                                     etcdctl alarm disarm"
                .into(),
        ),
        Some(Alarm::Corrupt) => Err("it has a CORRUPT alarm, so a new member might copy wrong \
                                     data. Replace the member at fault, and disarm it"
            .into()),
    }
}

/// Our members must take every write that the outsiders do.
fn check_limits(view: &View, answer: &OutsideAnswer) -> Result<(), Obstacle> {
    let status = &answer.report.status;
    let own_quota = view.want.settings.quota_bytes();
    let quota = status.quota_bytes.or(answer.setup.quota_bytes);
    let needed = quota.unwrap_or(0).max(status.db_bytes);
    if own_quota < needed {
        return Err(format!(
            "its quota is {}, and a member with less could raise NOSPACE for all. Set \
             spec.etcd.quotaBackendBytes to {needed}",
            quantity::text(needed)
        ));
    }
    if let Some(Storage::Claim { bytes, .. }) = view.storage()
        && *bytes < status.db_bytes * 2
    {
        return Err(format!(
            "its database of {} needs claims of twice that. Raise \
             spec.pod.persistentVolumeClaimSpec",
            quantity::text(status.db_bytes.next_power_of_two())
        ));
    }
    for (flag, default) in LIMITS {
        let theirs = answer
            .setup
            .flags
            .get(flag)
            .and_then(|text| text.parse::<u64>().ok());
        let ours = view.want.settings.user_sets(flag);
        if let Some(theirs) = theirs
            && ours.is_none()
            && theirs > default
        {
            return Err(format!(
                "it runs with --{flag}={theirs}, so its clients may send what this cluster would \
                 refuse. Set {flag} in spec.etcd.extraArgs"
            ));
        }
    }
    Ok(())
}

fn warnings(view: &View, answer: &OutsideAnswer, peer_tls: OutsideTls) -> Vec<String> {
    let settings = &view.want.settings;
    let mut warnings = Vec::new();
    let theirs = answer.setup.flags.get(RETENTION_FLAG);
    match (&settings.etcd.auto_compaction, theirs) {
        _ if settings.user_sets(RETENTION_FLAG).is_some() => {}
        (Some(ours), Some(theirs)) if ours.retention != *theirs => warnings.push(format!(
            "this cluster keeps {} of history, where the outside members keep {theirs}. See \
             spec.etcd.autoCompaction",
            ours.retention
        )),
        (Some(_), _) => {}
        (None, _) => warnings.push(format!(
            "this cluster keeps one hour of history, where the outside members {}. Set \
             spec.etcd.autoCompaction to keep more",
            theirs.map_or("may keep all".into(), |retention| format!(
                "keep {retention}"
            ))
        )),
    }
    if answer.needs_password {
        let flag = answer.setup.flags.get(TOKEN_FLAG);
        let kind = flag
            .and_then(|options| options.split(',').next())
            .unwrap_or("other");
        warnings.push(format!(
            "these members sign JWT tokens with a key of their own, and take none of the outside \
             members' {kind} tokens, so a client that moves to one logs in again"
        ));
    } else if view.want.has_auth {
        warnings.push(
            "once the outside members have gone, spec.auth turns authentication on and sets \
             root's password"
                .into(),
        );
    }
    if view.want.size == 1 {
        warnings.push(
            "one member loses its quorum if a removed member adds itself again and is then \
             stopped. Keep spec.size at 2 or more until the outside members have stopped for good"
                .into(),
        );
    }
    if peer_tls == OutsideTls::SelfSigned {
        warnings.push(
            "what is sent to these members' peer ports is not encrypted until the outside members \
             have gone, and spec.TLS is rolled out"
                .into(),
        );
    }
    warnings
}
