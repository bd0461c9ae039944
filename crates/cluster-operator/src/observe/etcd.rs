//! Asks each member how it is, all at once and each at its Pod's own address.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use etcd_operator_api::{
    names::{CLIENT_PORT, METRICS_PORT, PEER_PORT, http_url, scheme},
    version::Version,
};
use etcd_operator_etcd::{Access, Alarm, Client, Error};
use etcd_operator_runtime::http;
use futures::future::join_all;
use tokio::net::TcpStream;

use crate::model::{Observation, PodState, Probe, Report, Run};

const HTTP_LIMIT: Duration = Duration::from_secs(1);

pub async fn client_of(pod: &PodState, access: &Access) -> Result<Client, Error> {
    let address = SocketAddr::new(
        pod.ip
            .ok_or(Error::Other("the member has no address".into()))?,
        CLIENT_PORT,
    );
    // A member with etcd's default tokens takes one of ours for a forgery.
    let token_key = access
        .token_key
        .clone()
        .filter(|_| pod.security.token_key.is_some());
    Client::new(
        &format!("{}://{address}", scheme(pod.security.has_client_tls())),
        &Access {
            token_key,
            ..access.clone()
        },
    )
    .await
}

pub async fn probe_all(seen: &mut Observation, access: &Access, compare_data: bool) {
    let (ledger, is_originals) = (seen.ledger.clone().unwrap_or_default(), seen.is_originals());
    let settled = ledger
        .header
        .history
        .as_ref()
        .map(|history| history.version);
    let versions_differ = is_originals
        || ledger
            .members
            .iter()
            .map(|member| member.version)
            .chain(seen.desired.version)
            .any(|it| Some(it) != settled);
    let is_member = |name: &str, pod: &PodState| match is_originals {
        true => pod.original.is_some(),
        false => ledger.member(name).is_some_and(|member| !member.is_out()),
    };
    let addresses = seen
        .pods
        .iter()
        .filter(|(name, pod)| pod.run != Run::Finished && is_member(name, pod));
    let probes =
        join_all(addresses.map(async |(name, pod)| {
            Some((name.clone(), probe(pod, access, versions_differ).await?))
        }))
        .await;
    seen.probes = probes.into_iter().flatten().collect();

    let is_corrupt = |probe: &Probe| {
        probe
            .report()
            .is_some_and(|report| report.status.alarms.contains(&Alarm::Corrupt))
    };
    if compare_data || seen.probes.values().any(is_corrupt) {
        add_hashes(seen, access).await;
    }
}

async fn probe(pod: &PodState, access: &Access, versions_differ: bool) -> Option<Probe> {
    let ip = pod.ip?;
    // A member that has not reached a quorum accepts connections and never answers, so ask its metrics meanwhile.
    let metrics = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        probe_process(pod, ip).await
    };
    let (mut answer, mut metrics) = (
        std::pin::pin!(ask(pod, access, versions_differ)),
        std::pin::pin!(metrics),
    );
    let (answer, starting) = tokio::select! {
        answer = &mut answer => (answer, None),
        starting = &mut metrics => (answer.await, Some(starting)),
    };
    match answer {
        Ok(report) => Some(Probe::Answered(report)),
        Err(Error::Denied(_)) => Some(Probe::Denied),
        Err(error) => {
            tracing::debug!(%ip, "no answer: {error}");
            match starting {
                // A failed handshake is quick, and does not mean that the member is down.
                None if pod.security.has_client_tls() => probe_process(pod, ip).await,
                starting => starting.flatten(),
            }
        }
    }
}

async fn ask(pod: &PodState, access: &Access, versions_differ: bool) -> Result<Report, Error> {
    let mut client = client_of(pod, access).await?;
    let status = client.status_with_alarms().await?;
    let members = match status.is_learner || status.leader_id == 0 {
        true => None,
        false => match client.current_members().await {
            Err(denied @ Error::Denied(_)) => return Err(denied),
            members => members.ok(),
        },
    };
    let cluster_minor = if versions_differ || status.downgrading {
        client.cluster_minor().await
    } else {
        None
    };
    Ok(Report {
        status,
        members,
        cluster_minor,
        hash: None,
    })
}

async fn probe_process(pod: &PodState, ip: IpAddr) -> Option<Probe> {
    if pod.original.is_some() || pod.version.is_some_and(Version::is_legacy) {
        tokio::time::timeout(HTTP_LIMIT, TcpStream::connect((ip, PEER_PORT)))
            .await
            .ok()?
            .ok()?;
        return Some(Probe::Starting {
            revision: 0,
            has_leader: false,
        });
    }
    let text = http::get_text(
        &format!("{}/metrics", http_url(ip, METRICS_PORT)),
        HTTP_LIMIT,
    )
    .await
    .ok()?;
    let value = |name: &str| {
        text.lines().find_map(|line| {
            line.strip_prefix(name)?
                .strip_prefix(' ')?
                .parse::<f64>()
                .ok()
        })
    };
    let revision = value("etcd_debugging_mvcc_current_revision")? as i64;
    Some(Probe::Starting {
        revision,
        has_leader: value("etcd_server_has_leader")? > 0.0,
    })
}

/// At the highest revision that every voter has.
async fn add_hashes(seen: &mut Observation, access: &Access) {
    let mut voters: Vec<_> = (seen.probes.iter_mut())
        .filter_map(|(name, probe)| match probe {
            Probe::Answered(report) if report.members.is_some() => {
                Some((seen.pods.get(name)?, report))
            }
            _ => None,
        })
        .collect();
    let Some(revision) = voters
        .iter()
        .map(|(_, report)| report.status.revision)
        .min()
    else {
        return;
    };
    join_all(voters.iter_mut().map(async |(pod, report)| {
        report.hash = async { client_of(pod, access).await?.hash(revision).await }
            .await
            .ok();
    }))
    .await;
}
