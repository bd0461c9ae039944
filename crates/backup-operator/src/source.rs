//! Chooses the member to read: one that has caught up and is not corrupt, and a follower if there
//! is one.

use anyhow::{Context as _, bail, ensure};
use etcd_operator_api::{
    EtcdCluster,
    cluster::{EtcdClusterStatus, MemberRole},
    lineage::Origin,
    names::namespace_in,
};
use etcd_operator_backup::Cluster;
use etcd_operator_etcd::{Access, Alarm, Client, Status};
use etcd_operator_runtime::cache::get_custom;
use futures::future::join_all;
use kube::ResourceExt;

use crate::{replica::BackupContext, secrets};

/// A member that is fit to be read.
pub struct Source {
    /// Connected to this member alone.
    pub client: Client,
    /// Its name in etcd.
    pub member: String,
    /// What it said of itself when it was chosen.
    pub status: Status,
    /// What its EtcdCluster says, if it has one.
    lineage: Option<String>,
    parent: Option<Origin>,
    earlier_histories: i64,
}

impl Source {
    /// The cluster as it was when the member was chosen.
    pub fn cluster(&self) -> Cluster {
        Cluster {
            lineage: self.lineage.clone(),
            parent: self.parent.clone(),
            earlier_histories: self.earlier_histories,
            cluster_id: self.status.cluster_id,
            revision: self.status.revision,
        }
    }

    fn is_leader(&self) -> bool {
        self.status.leader_id == self.status.member_id
    }

    /// The ID is in hexadecimal, as an EtcdCluster's status has it.
    fn belongs_to(&self, cluster_id: &str) -> bool {
        format!("{:x}", self.status.cluster_id) == cluster_id
    }
}

/// Asks all the voters of the backup's EtcdCluster and all of its `etcdEndpoints` at once.
pub async fn choose(context: &BackupContext) -> anyhow::Result<Source> {
    let operator = &context.replica.context;
    let spec = &context.backup.spec;
    let namespace = context.backup.namespace().unwrap_or_default();
    let managed = match &spec.etcd_cluster {
        Some(cluster) => status_of(&operator.client, &namespace, &cluster.name).await?,
        None => EtcdClusterStatus::default(),
    };

    let tls_secret = secret_name(&spec.client_tls_secret, &managed.client_secret);
    let login_secret = secret_name(&spec.auth_secret, &managed.root_secret);
    let access = secrets::access(&context.secrets, tls_secret, login_secret).await?;

    let mut urls = voter_urls(&managed);
    for endpoint in spec.etcd_endpoints.iter().flatten() {
        urls.push(qualify(endpoint, &namespace, tls_secret.is_some()));
    }
    // Whoever may write to the operator's own namespace can take its place anyway.
    let tenant = if namespace == operator.own_namespace {
        None
    } else {
        Some(namespace.as_str())
    };
    let answers = join_all(urls.iter().map(|url| ask(url, &access, tenant))).await;

    let best = best_of(&urls, answers, managed.cluster_id.as_deref())?;
    Ok(Source {
        lineage: managed.lineage,
        parent: managed.parent,
        earlier_histories: managed.earlier_histories.unwrap_or(0),
        ..best
    })
}

/// The Secret that the backup names, or else the one of its EtcdCluster.
fn secret_name<'a>(own: &'a Option<String>, of_cluster: &'a Option<String>) -> Option<&'a str> {
    let own = own.as_deref().filter(|name| !name.is_empty());
    own.or(of_cluster.as_deref())
}

fn voter_urls(cluster: &EtcdClusterStatus) -> Vec<String> {
    let members = cluster.members.details.iter();
    members
        .filter(|member| member.role == MemberRole::Voter.as_str())
        .map(|voter| voter.client_url.clone())
        .collect()
}

/// The first follower that has answered, or else the leader. There is one answer for each URL.
fn best_of(
    urls: &[String],
    answers: Vec<anyhow::Result<Source>>,
    cluster_id: Option<&str>,
) -> anyhow::Result<Source> {
    let mut usable = Vec::new();
    let mut problems = Vec::new();
    for (url, answer) in urls.iter().zip(answers) {
        match answer {
            Ok(source) if cluster_id.is_none_or(|id| source.belongs_to(id)) => usable.push(source),
            Ok(_) => problems.push(format!("{url}: it belongs to another etcd cluster")),
            Err(error) => problems.push(format!("{url}: {error}")),
        }
    }
    let differs_from_first =
        |source: &Source| source.status.cluster_id != usable[0].status.cluster_id;
    if usable.iter().any(differs_from_first) {
        bail!("spec.etcdEndpoints names members of different etcd clusters");
    }
    let best = usable.into_iter().min_by_key(Source::is_leader);
    best.with_context(|| {
        let problems = problems.join("; ");
        format!("no member is in touch with a quorum ({problems})")
    })
}

/// `tenant` is the namespace that a member must run in, unless it asks for credentials.
async fn ask(url: &str, access: &Access, tenant: Option<&str>) -> anyhow::Result<Source> {
    let mut client = Client::new(url, access).await?;
    // This reads through the quorum, so the snapshot will hold every write acknowledged before now.
    let members = client.current_members().await?;

    // NetworkPolicies admit the operator, and it must not lend that to a namespace that they keep
    // out.
    let has_credentials = url.starts_with("https://") || client.is_logged_in;
    if !has_credentials && let Some(tenant) = tenant {
        let mut namespaces = members
            .iter()
            .filter_map(|member| namespace_in(&member.peer_url));
        ensure!(
            namespaces.all(|namespace| namespace == tenant),
            "it runs in another namespace and asks for no credentials. Create the EtcdBackup there"
        );
    }

    let status = client.status().await?;
    if status.alarms.contains(&Alarm::Corrupt) {
        let corrupt = client.corrupt_members().await?;
        ensure!(
            !is_suspect(status.member_id, &corrupt),
            "it has a CORRUPT alarm, so its data may be wrong"
        );
    }
    let itself = members
        .into_iter()
        .find(|member| member.id == status.member_id);
    Ok(Source {
        client,
        member: itself.map(|member| member.name).unwrap_or_default(),
        status,
        lineage: None,
        parent: None,
        earlier_histories: 0,
    })
}

/// An alarm for member zero means that etcd cannot tell which member is at fault.
fn is_suspect(member_id: u64, corrupt: &[u64]) -> bool {
    corrupt.contains(&member_id) || corrupt.contains(&0)
}

/// Fails unless the EtcdCluster has a cluster ID and a lineage.
async fn status_of(
    kubernetes: &kube::Client,
    namespace: &str,
    name: &str,
) -> anyhow::Result<EtcdClusterStatus> {
    let Some(cluster) = get_custom::<EtcdCluster>(kubernetes, namespace, name).await? else {
        bail!("there is no EtcdCluster {name} in this namespace");
    };
    let Some(status) = cluster.status.filter(|status| status.cluster_id.is_some()) else {
        bail!("the EtcdCluster {name} has not been founded yet");
    };
    ensure!(
        status.lineage.is_some(),
        "the EtcdCluster {name} reports no lineage yet: is the cluster operator upgraded?"
    );
    Ok(status)
}

/// The operator may run in another namespace, where a bare Service name would mean another Service.
fn qualify(endpoint: &str, namespace: &str, has_tls: bool) -> String {
    let endpoint = endpoint.trim();
    let default_scheme = if has_tls { "https" } else { "http" };
    let (scheme, address) = endpoint
        .split_once("://")
        .unwrap_or((default_scheme, endpoint));
    let host_length = address.find([':', '/']).unwrap_or(address.len());
    let (host, rest) = address.split_at(host_length);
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
