//! One EtcdCluster, as its user sees it.

use std::time::Duration;

use etcd_client::Client;
use etcd_operator_api::{
    EtcdCluster,
    cluster::{EtcdClusterStatus, MemberDetail},
    condition::{self, READY},
    names::{CLIENT_PORT, client_service, http_url},
};
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::{Value, json};

use crate::{Login, Namespace, eventually};

const CALL_TIMEOUT: Duration = Duration::from_secs(20);
/// For a Service that may not route to a member yet.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// For a single member, which may be down.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(3);

/// Names an EtcdCluster. It holds no state, and dropping it deletes nothing.
pub struct Cluster<'a> {
    /// The namespace that the EtcdCluster is in.
    pub space: &'a Namespace,
    /// The EtcdCluster's `metadata.name`.
    pub name: String,
}

/// A value for `spec.pod.persistentVolumeClaimSpec`.
pub fn claims(class: &str, size: &str) -> Value {
    json!({"storageClassName": class, "resources": {"requests": {"storage": size}}})
}

impl Namespace {
    /// Applies a cluster called `main`, and waits until it is Ready.
    pub async fn cluster(&self, spec: Value) -> Cluster<'_> {
        let cluster = Cluster::apply(self, "main", spec);
        cluster.ready().await;
        cluster
    }
}

impl<'a> Cluster<'a> {
    /// Applies an EtcdCluster, and does not wait for it.
    pub fn apply(space: &'a Namespace, name: &str, spec: Value) -> Self {
        space.create("EtcdCluster", name, spec);
        Self {
            space,
            name: name.to_owned(),
        }
    }

    /// Merges these fields into the spec, and does not wait for the cluster to match it.
    pub async fn edit(&self, spec: Value) {
        self.space
            .patch::<EtcdCluster>(&self.name, json!({"spec": spec}))
            .await;
    }

    /// Edits the spec, and waits for the cluster to match it.
    pub async fn change(&self, spec: Value) -> EtcdClusterStatus {
        self.edit(spec).await;
        self.ready().await
    }

    /// The status as it is now, which may be empty or describe an older spec.
    pub async fn status(&self) -> EtcdClusterStatus {
        let cluster = self.space.get::<EtcdCluster>(&self.name).await;
        cluster.status.unwrap_or_default()
    }

    /// Waits for a status that describes the present spec, and of which `holds` is true.
    pub async fn until(
        &self,
        what: &str,
        holds: impl Fn(&EtcdClusterStatus) -> bool,
    ) -> EtcdClusterStatus {
        let is_awaited = |cluster: &EtcdCluster| {
            let Some(status) = &cluster.status else {
                return false;
            };
            status.observed_generation == cluster.metadata.generation && holds(status)
        };
        let cluster = self.space.until(&self.name, what, is_awaited).await;
        cluster.status.unwrap()
    }

    /// Waits until the Ready condition is true for the present spec.
    pub async fn ready(&self) -> EtcdClusterStatus {
        self.until("Ready", is_ready).await
    }

    /// Waits for a reason, and returns its message.
    pub async fn reason(&self, reason: &str) -> String {
        let status = self
            .until(reason, |status| status.reason.as_deref() == Some(reason))
            .await;
        let ready = condition::find(&status.conditions, READY).unwrap();
        ready.message.clone().unwrap()
    }

    /// Waits until the cluster is Ready without this member.
    pub async fn replaced(&self, member: &str) -> EtcdClusterStatus {
        let is_replaced = |status: &EtcdClusterStatus| {
            let members = &status.members.details;
            is_ready(status) && members.iter().all(|listed| listed.name != member)
        };
        self.until(&format!("{member} to be replaced"), is_replaced)
            .await
    }

    /// The members that the status lists now.
    pub async fn members(&self) -> Vec<MemberDetail> {
        self.status().await.members.details
    }

    /// Names and IDs, to show that nobody was replaced.
    pub async fn identities(&self) -> Vec<(String, Option<String>)> {
        let members = self.members().await;
        members
            .into_iter()
            .map(|member| (member.name, member.id))
            .collect()
    }

    /// The client port at a Service's ClusterIP. It starts with `http://` even if there is TLS,
    /// which [`Login::connect`] corrects.
    pub async fn service_url(&self, service: &str) -> String {
        let service = self.space.get::<Service>(service).await;
        let address = service.spec.unwrap().cluster_ip.unwrap();
        http_url(address.parse().unwrap(), CLIENT_PORT)
    }

    /// The [`Cluster::service_url`] of the Service that applications use.
    pub async fn client_url(&self) -> String {
        self.service_url(&client_service(&self.name)).await
    }

    async fn administrator(&self) -> Login {
        Login::administrator(&self.space.client, &self.space.name, &self.name).await
    }

    /// One write on a new connection to a member, with no retry.
    pub async fn write_as(&self, login: &Login, key: &str) -> Result<(), String> {
        let ready_members = self.status().await.members.ready;
        let member = fastrand::choice(ready_members).unwrap();
        let url = self.service_url(&member).await;
        let write = async {
            let mut client = login.connect(&url, CALL_TIMEOUT).await?;
            client.put(key, "", None).await
        };
        match write.await {
            Ok(_) => Ok(()),
            Err(error) => Err(format!("{error:?}")),
        }
    }

    /// The administrator's client of a Service, once that routes to a member.
    pub async fn client_of(&self, service: &str) -> Client {
        let url = self.service_url(service).await;
        eventually(&format!("{service} to answer"), async || {
            let login = self.administrator().await;
            connect_and_probe(&login, &url, PROBE_TIMEOUT).await?;
            connect_and_probe(&login, &url, CALL_TIMEOUT).await
        })
        .await
    }

    /// The administrator's client of the Service that applications use, once that answers.
    pub async fn client(&self) -> Client {
        self.client_of(&client_service(&self.name)).await
    }

    /// A client of one member's Pod, if that has an address.
    pub async fn member_client(&self, member: &str) -> Option<Client> {
        let pod = self.space.api::<Pod>().get(member).await.ok()?;
        let address = pod.status?.pod_ip?;
        let url = http_url(address.parse().ok()?, CLIENT_PORT);
        let administrator = self.administrator().await;
        // A member without quorum accepts a connection and leaves its TLS handshake unanswered.
        let connect = administrator.connect(&url, MEMBER_TIMEOUT);
        let connected = tokio::time::timeout(MEMBER_TIMEOUT, connect).await.ok()?;
        connected.ok()
    }

    /// Writes a key, and tries again until that is acknowledged.
    pub async fn put(&self, key: &str, value: impl Into<Vec<u8>> + Clone) {
        eventually("a write", async || {
            self.client().await.put(key, value.clone(), None).await.ok()
        })
        .await;
    }

    /// Reads a key, and tries again until there is an answer. `None` if the key does not exist.
    pub async fn get(&self, key: &str) -> Option<String> {
        let response = eventually("a read", async || {
            self.client().await.get(key, None).await.ok()
        })
        .await;
        let entry = response.kvs().first()?;
        Some(entry.value_str().unwrap().to_owned())
    }
}

/// A client on a new connection, if a member answers on it.
async fn connect_and_probe(login: &Login, url: &str, timeout: Duration) -> Option<Client> {
    let mut client = login.connect(url, timeout).await.ok()?;
    client.status().await.ok()?;
    Some(client)
}

fn is_ready(status: &EtcdClusterStatus) -> bool {
    condition::find(&status.conditions, READY).is_some_and(|ready| ready.holds())
}
