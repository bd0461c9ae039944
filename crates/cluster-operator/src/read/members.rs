//! Asks each member how it is, all at once.

use std::{net::IpAddr, pin::pin, time::Duration};

use etcd_operator_api::{
    names::{METRICS_PORT, PEER_PORT, http_url},
    version::Version,
};
use etcd_operator_etcd::{Access, Client, Error, KvHash};
use etcd_operator_pass::{Look, describe::probe_from_metrics};
use etcd_operator_planner::model::{PodState, Probe, Report};
use etcd_operator_runtime::http;
use futures::future::join_all;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::member;

const PROCESS_PROBE_LIMIT: Duration = Duration::from_secs(1);
/// A member that has not reached a quorum accepts connections and never answers. After this long,
/// its process is asked as well.
const ANSWER_TIME: Duration = Duration::from_millis(500);
/// A Pod's address goes silent as it stops, and a look must not sleep through the Pod's end.
const STOPPING_ANSWER_TIME: Duration = Duration::from_millis(250);

/// What one member has shown.
struct Probed {
    name: String,
    probe: Probe,
    /// The one that it presents to clients, as DER.
    certificate: Option<Vec<u8>>,
}

pub async fn probe_all(look: &mut Look) {
    let access = &look.security.access;
    let may_versions_differ = look.may_versions_differ();
    let probes = look.pods_to_probe().map(async |(name, pod)| {
        let mut certificate = None;
        let asking = probe(pod, access, may_versions_differ, &mut certificate);
        let probe = if pod.is_in_grace_period {
            timeout(STOPPING_ANSWER_TIME, asking).await.ok()??
        } else {
            asking.await?
        };
        Some(Probed {
            name: name.clone(),
            probe,
            certificate,
        })
    });
    let answers = join_all(probes).await;
    for answer in answers.into_iter().flatten() {
        if let Some(der) = &answer.certificate {
            look.add_served_certificate(&answer.name, der);
        }
        look.seen.probes.insert(answer.name, answer.probe);
    }

    if let Some(revision) = look.revision_to_hash() {
        add_hashes(look, revision).await;
    }
}

async fn probe(
    pod: &PodState,
    access: &Access,
    may_versions_differ: bool,
    certificate: &mut Option<Vec<u8>>,
) -> Option<Probe> {
    let ip = pod.ip?;
    let mut asking = pin!(async {
        let mut client = member::connect(pod, access).await?;
        let report = report_of(&mut client, may_versions_differ).await?;
        *certificate = client.served_certificate().map(<[u8]>::to_vec);
        Ok(report)
    });
    let process_probe = async {
        sleep(ANSWER_TIME).await;
        probe_process(pod, ip).await
    };
    let mut has_asked_process = false;
    let mut from_process = None;
    let answer = tokio::select! {
        answer = &mut asking => answer,
        probe = process_probe => {
            has_asked_process = true;
            from_process = probe;
            asking.await
        }
    };
    match answer {
        Ok(report) => Some(Probe::Answered(report)),
        Err(Error::Denied(_)) => Some(Probe::Denied),
        Err(error) => {
            tracing::debug!(%ip, "no answer: {error}");
            // A failed handshake is quick, and does not mean that the member is down.
            if !has_asked_process && pod.security.has_client_tls() {
                return probe_process(pod, ip).await;
            }
            from_process
        }
    }
}

/// What a member says of itself, and of the cluster if it can read through the quorum.
pub async fn report_of(client: &mut Client, may_versions_differ: bool) -> Result<Report, Error> {
    let mut report = Report {
        status: client.status_with_alarms().await?,
        ..Report::default()
    };
    let can_read_through_quorum = !report.status.is_learner && report.status.leader_id != 0;
    if can_read_through_quorum {
        report.members = match client.current_members().await {
            Ok(members) => Some(members),
            Err(denied @ Error::Denied(_)) => return Err(denied),
            Err(_) => None,
        };
    }
    if may_versions_differ || report.status.downgrading {
        report.cluster_minor = client.cluster_minor().await;
    }
    Ok(report)
}

/// Asks the metrics port, or where there is none, sees whether the peer port is open.
async fn probe_process(pod: &PodState, ip: IpAddr) -> Option<Probe> {
    if pod.original.is_some() || pod.version.is_some_and(Version::is_legacy) {
        let connecting = TcpStream::connect((ip, PEER_PORT));
        timeout(PROCESS_PROBE_LIMIT, connecting).await.ok()?.ok()?;
        return Some(Probe::Starting {
            revision: 0,
            has_leader: false,
        });
    }
    let url = format!("{}/metrics", http_url(ip, METRICS_PORT));
    let metrics = http::get_text(&url, PROCESS_PROBE_LIMIT).await.ok()?;
    probe_from_metrics(&metrics)
}

async fn add_hashes(look: &mut Look, revision: i64) {
    let access = &look.security.access;
    let pods = &look.seen.pods;
    let hashing = look.seen.probes.iter_mut().map(async |(name, probe)| {
        if let Probe::Answered(report) = probe
            && report.members.is_some()
            && let Some(pod) = pods.get(name)
        {
            report.hash = hash(pod, access, revision).await.ok();
        }
    });
    join_all(hashing).await;
}

async fn hash(pod: &PodState, access: &Access, revision: i64) -> Result<KvHash, Error> {
    member::connect(pod, access).await?.hash(revision).await
}
