//! Asks each member how it is, all at once and each at its Pod's own address.

use std::{net::IpAddr, time::Duration};

use etcd_operator_api::names::{CLIENT_PORT, METRICS_PORT, http_url};
use etcd_operator_etcd::{Alarm, Client, Error, minor_of};
use etcd_operator_runtime::http;
use futures::future::join_all;

use crate::model::{Observation, Probe, Report, Run};

const HTTP_LIMIT: Duration = Duration::from_secs(1);

pub async fn client_of(ip: IpAddr) -> Result<Client, Error> {
    Client::new(&http_url(ip, CLIENT_PORT), None).await
}

pub async fn probe_all(seen: &mut Observation, compare_data: bool) {
    let Some(ledger) = seen.ledger.clone() else { return };
    let settled = ledger.header.history.as_ref().map(|history| history.version);
    let versions_differ =
        ledger.members.iter().map(|member| member.version).chain(seen.desired.version).any(|it| Some(it) != settled);
    let addresses = ledger.members.iter().filter(|member| !member.is_out()).filter_map(|member| {
        let pod = seen.pods.get(&member.name).filter(|pod| pod.run != Run::Finished)?;
        Some((member.name.clone(), pod.ip?))
    });
    let probes = join_all(addresses.map(async |(name, ip)| Some((name, probe(ip, versions_differ).await?)))).await;
    seen.probes = probes.into_iter().flatten().collect();

    let is_corrupt =
        |probe: &Probe| probe.report().is_some_and(|report| report.status.alarms.contains(&Alarm::Corrupt));
    if compare_data || seen.probes.values().any(is_corrupt) {
        add_hashes(seen).await;
    }
}

async fn probe(ip: IpAddr, versions_differ: bool) -> Option<Probe> {
    // A member that has not reached a quorum accepts connections and never answers, so ask its metrics meanwhile.
    let metrics = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        probe_metrics(ip).await
    };
    let (mut answer, mut metrics) = (std::pin::pin!(ask(ip, versions_differ)), std::pin::pin!(metrics));
    let (answer, starting) = tokio::select! {
        answer = &mut answer => (answer, None),
        starting = &mut metrics => (answer.await, Some(starting)),
    };
    match answer {
        Ok(report) => Some(Probe::Answered(report)),
        Err(Error::Denied(_)) => Some(Probe::Denied),
        Err(error) => {
            tracing::debug!(%ip, "no answer: {error}");
            starting.flatten()
        }
    }
}

async fn ask(ip: IpAddr, versions_differ: bool) -> Result<Report, Error> {
    let mut client = client_of(ip).await?;
    let status = client.status().await?;
    let members = match status.is_learner || status.leader_id == 0 {
        true => None,
        false => match client.current_members().await {
            Err(denied @ Error::Denied(_)) => return Err(denied),
            members => members.ok(),
        },
    };
    let cluster_minor = if versions_differ || status.downgrading { cluster_minor(ip).await } else { None };
    Ok(Report { status, members, cluster_minor, hash: None })
}

async fn cluster_minor(ip: IpAddr) -> Option<u16> {
    let text = http::get_text(&format!("{}/version", http_url(ip, CLIENT_PORT)), HTTP_LIMIT).await.ok()?;
    minor_of(serde_json::from_str::<serde_json::Value>(&text).ok()?["etcdcluster"].as_str()?)
}

async fn probe_metrics(ip: IpAddr) -> Option<Probe> {
    let text = http::get_text(&format!("{}/metrics", http_url(ip, METRICS_PORT)), HTTP_LIMIT).await.ok()?;
    let value =
        |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse::<f64>().ok());
    let revision = value("etcd_debugging_mvcc_current_revision")? as i64;
    Some(Probe::Starting { revision, has_leader: value("etcd_server_has_leader")? > 0.0 })
}

/// At the highest revision that every voter has.
async fn add_hashes(seen: &mut Observation) {
    let mut voters: Vec<_> = (seen.probes.iter_mut())
        .filter_map(|(name, probe)| match probe {
            Probe::Answered(report) if report.members.is_some() => Some((seen.pods.get(name)?.ip?, report)),
            _ => None,
        })
        .collect();
    let Some(revision) = voters.iter().map(|(_, report)| report.status.revision).min() else { return };
    join_all(voters.iter_mut().map(async |(ip, report)| {
        report.hash = async { client_of(*ip).await?.hash(revision).await }.await.ok();
    }))
    .await;
}
