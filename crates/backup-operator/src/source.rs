//! Chooses the member to read: one that has caught up and is not corrupt, and a follower if there is one.

use anyhow::{Context as _, bail, ensure};
use etcd_operator_api::{
    EtcdBackup, EtcdCluster, cluster::EtcdClusterStatus, lineage::Origin, names::namespace_in,
};
use etcd_operator_backup::Cluster;
use etcd_operator_etcd::{Access, Alarm, Client, Status};
use etcd_operator_runtime::{Context, cache::get_custom};
use futures::future::join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt};

use crate::secrets;

pub struct Source {
    pub client: Client,
    pub member: String,
    pub status: Status,
    /// What its EtcdCluster says, if it has one.
    lineage: Option<String>,
    parent: Option<Origin>,
}

impl Source {
    pub fn cluster(&self) -> Cluster {
        Cluster {
            lineage: self.lineage.clone(),
            parent: self.parent.clone(),
            cluster_id: self.status.cluster_id,
            revision: self.status.revision,
        }
    }
}

pub async fn choose(
    context: &Context,
    secrets: &Api<Secret>,
    backup: &EtcdBackup,
) -> anyhow::Result<Source> {
    let (spec, namespace) = (&backup.spec, backup.namespace().unwrap_or_default());
    let managed = match &spec.etcd_cluster {
        Some(cluster) => status_of(&context.client, &namespace, &cluster.name).await?,
        None => EtcdClusterStatus::default(),
    };
    let named = |own: &Option<String>, usual: Option<String>| {
        own.clone().filter(|name| !name.is_empty()).or(usual)
    };
    let (tls, login) = (
        named(&spec.client_tls_secret, managed.client_secret),
        named(&spec.auth_secret, managed.root_secret),
    );
    let access = secrets::access(secrets, tls.as_deref(), login.as_deref()).await?;
    let voters = managed
        .members
        .details
        .into_iter()
        .filter(|member| member.role == "Voter")
        .map(|voter| voter.client_url);
    let given = spec
        .etcd_endpoints
        .iter()
        .flatten()
        .map(|endpoint| qualify(endpoint, &namespace, tls.is_some()));
    let (urls, cluster_id): (Vec<_>, _) = (voters.chain(given).collect(), managed.cluster_id);
    // Whoever may write to the operator's own namespace can take its place anyway.
    let tenant = Some(&*namespace).filter(|namespace| *namespace != context.own_namespace);

    let (mut fit, mut problems) = (Vec::new(), Vec::new());
    for (url, answer) in urls
        .iter()
        .zip(join_all(urls.iter().map(|url| ask(url, &access, tenant))).await)
    {
        match answer {
            Ok(source)
                if cluster_id
                    .as_ref()
                    .is_none_or(|id| *id == format!("{:x}", source.status.cluster_id)) =>
            {
                fit.push(source);
            }
            Ok(_) => problems.push(format!("{url}: it belongs to another etcd cluster")),
            Err(error) => problems.push(format!("{url}: {error}")),
        }
    }
    if fit
        .iter()
        .any(|source| source.status.cluster_id != fit[0].status.cluster_id)
    {
        bail!("spec.etcdEndpoints names members of different etcd clusters");
    }
    let best = fit
        .into_iter()
        .min_by_key(|source| source.status.leader_id == source.status.member_id);
    let best = best.with_context(|| {
        format!(
            "no member is in touch with a quorum ({})",
            problems.join("; ")
        )
    })?;
    Ok(Source {
        lineage: managed.lineage,
        parent: managed.parent,
        ..best
    })
}

async fn ask(url: &str, access: &Access, tenant: Option<&str>) -> anyhow::Result<Source> {
    let mut client = Client::new(url, access).await?;
    // This reads through the quorum, so the snapshot will hold every write acknowledged before now.
    let members = client.current_members().await?;
    // NetworkPolicies admit the operator, and it must not lend that to a namespace that they keep out.
    let has_credentials = url.starts_with("https://") || client.is_logged_in;
    ensure!(
        has_credentials
            || tenant.is_none_or(|tenant| members
                .iter()
                .filter_map(|it| namespace_in(&it.peer_url))
                .all(|it| it == tenant)),
        "it runs in another namespace and asks for no credentials. Create the EtcdBackup there"
    );
    let status = client.status().await?;
    if status.alarms.contains(&Alarm::Corrupt) {
        let corrupt = client.corrupt_members().await?;
        ensure!(
            !is_suspect(status.member_id, &corrupt),
            "it has a CORRUPT alarm, so its data may be wrong"
        );
    }
    let member = members
        .into_iter()
        .find(|peer| peer.id == status.member_id)
        .map(|peer| peer.name);
    Ok(Source {
        client,
        member: member.unwrap_or_default(),
        status,
        lineage: None,
        parent: None,
    })
}

/// An alarm for member zero means that etcd cannot tell which member is at fault.
fn is_suspect(member_id: u64, corrupt: &[u64]) -> bool {
    corrupt.contains(&member_id) || corrupt.contains(&0)
}

async fn status_of(
    kubernetes: &kube::Client,
    namespace: &str,
    name: &str,
) -> anyhow::Result<EtcdClusterStatus> {
    let cluster: Option<EtcdCluster> = get_custom(kubernetes, namespace, name).await?;
    let cluster =
        cluster.with_context(|| format!("there is no EtcdCluster {name} in this namespace"))?;
    let status = cluster.status.filter(|status| status.cluster_id.is_some());
    let status =
        status.with_context(|| format!("the EtcdCluster {name} has not been founded yet"))?;
    ensure!(
        status.lineage.is_some(),
        "the EtcdCluster {name} reports no lineage yet: is the cluster operator upgraded?"
    );
    Ok(status)
}

/// The operator may run in another namespace, where a bare Service name would mean another Service.
fn qualify(endpoint: &str, namespace: &str, secure: bool) -> String {
    let endpoint = endpoint.trim();
    let (scheme, address) = endpoint
        .split_once("://")
        .unwrap_or((if secure { "https" } else { "http" }, endpoint));
    let (host, rest) = address.split_at(address.find([':', '/']).unwrap_or(address.len()));
    let is_bare = !host.contains(['.', '[']) && host != "localhost";
    if is_bare {
        format!("{scheme}://{host}.{namespace}.svc{rest}")
    } else {
        format!("{scheme}://{address}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_name_gains_the_namespace() {
        assert_eq!(
            qualify("http://main-client:2379", "team", false),
            "http://main-client.team.svc:2379"
        );
        assert_eq!(
            qualify(" main-client:2379", "team", true),
            "https://main-client.team.svc:2379"
        );
        for whole in [
            "https://a.b.svc:2379",
            "http://10.0.0.1:2379",
            "http://[fd00::1]:2379",
        ] {
            assert_eq!(qualify(whole, "team", false), whole);
        }
    }
}
