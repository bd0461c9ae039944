//! Chooses the member to read: one that has caught up, and a follower if there is one.

use anyhow::{Context, bail};
use etcd_operator_api::{EtcdBackup, EtcdCluster};
use etcd_operator_etcd::{Client, Error, Status, Tls};
use etcd_operator_runtime::cache::get_custom;
use futures::future::join_all;
use kube::ResourceExt;

pub struct Source {
    pub client: Client,
    pub member: String,
    pub status: Status,
}

pub async fn choose(kubernetes: &kube::Client, backup: &EtcdBackup, tls: Option<&Tls>) -> anyhow::Result<Source> {
    let (urls, cluster_id) = endpoints(kubernetes, backup, tls.is_some()).await?;
    let (mut fit, mut problems) = (Vec::new(), Vec::new());
    for (url, answer) in urls.iter().zip(join_all(urls.iter().map(|url| ask(url, tls))).await) {
        match answer {
            Ok(source) if cluster_id.as_ref().is_none_or(|id| *id == format!("{:x}", source.status.cluster_id)) => {
                fit.push(source);
            }
            Ok(_) => problems.push(format!("{url}: it belongs to another etcd cluster")),
            Err(error) => problems.push(format!("{url}: {error}")),
        }
    }
    if fit.iter().any(|source| source.status.cluster_id != fit[0].status.cluster_id) {
        bail!("spec.etcdEndpoints names members of different etcd clusters");
    }
    let best = fit.into_iter().min_by_key(|source| source.status.leader_id == source.status.member_id);
    best.with_context(|| format!("no member is in touch with a quorum ({})", problems.join("; ")))
}

async fn ask(url: &str, tls: Option<&Tls>) -> Result<Source, Error> {
    let mut client = Client::new(url, tls).await?;
    // This reads through the quorum, so the snapshot will hold every write acknowledged before now.
    let members = client.current_members().await?;
    let status = client.status().await?;
    let member = members.into_iter().find(|peer| peer.id == status.member_id).map(|peer| peer.name);
    Ok(Source { client, member: member.unwrap_or_default(), status })
}

/// The URLs to try, and the cluster ID that they must have if that is known.
async fn endpoints(
    kubernetes: &kube::Client,
    backup: &EtcdBackup,
    secure: bool,
) -> anyhow::Result<(Vec<String>, Option<String>)> {
    let namespace = backup.namespace().unwrap_or_default();
    let Some(wanted) = &backup.spec.etcd_cluster else {
        let given = backup.spec.etcd_endpoints.iter().flatten();
        return Ok((given.map(|endpoint| qualify(endpoint, &namespace, secure)).collect(), None));
    };
    let cluster: Option<EtcdCluster> = get_custom(kubernetes, &namespace, &wanted.name).await?;
    let cluster = cluster.with_context(|| format!("there is no EtcdCluster {} in this namespace", wanted.name))?;
    let status = cluster.status.filter(|status| status.cluster_id.is_some());
    let status = status.with_context(|| format!("the EtcdCluster {} has not been founded yet", wanted.name))?;
    let voters = status.members.details.into_iter().filter(|member| member.role == "Voter");
    Ok((voters.map(|voter| voter.client_url).collect(), status.cluster_id))
}

/// The operator may run in another namespace, where a bare Service name would mean another Service.
fn qualify(endpoint: &str, namespace: &str, secure: bool) -> String {
    let endpoint = endpoint.trim();
    let (scheme, address) = endpoint.split_once("://").unwrap_or((if secure { "https" } else { "http" }, endpoint));
    let (host, rest) = address.split_at(address.find([':', '/']).unwrap_or(address.len()));
    let is_bare = !host.contains(['.', '[']) && host != "localhost";
    if is_bare { format!("{scheme}://{host}.{namespace}.svc{rest}") } else { format!("{scheme}://{address}") }
}

#[cfg(test)]
mod tests {
    use super::qualify;

    #[test]
    fn only_a_bare_name_gains_the_namespace() {
        assert_eq!(qualify("http://main-client:2379", "team", false), "http://main-client.team.svc:2379");
        assert_eq!(qualify(" main-client:2379", "team", true), "https://main-client.team.svc:2379");
        for whole in ["https://a.b.svc:2379", "http://10.0.0.1:2379", "http://[fd00::1]:2379"] {
            assert_eq!(qualify(whole, "team", false), whole);
        }
    }
}
