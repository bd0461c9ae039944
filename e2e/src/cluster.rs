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

pub struct Cluster<'a> {
    pub space: &'a Namespace,
    pub name: String,
}

const CALL_LIMIT: Duration = Duration::from_secs(20);

impl<'a> Cluster<'a> {
    pub fn apply(space: &'a Namespace, name: &str, spec: Value) -> Self {
        space.create("EtcdCluster", name, spec);
        Self {
            space,
            name: name.to_owned(),
        }
    }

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

    pub async fn status(&self) -> EtcdClusterStatus {
        self.space
            .get::<EtcdCluster>(&self.name)
            .await
            .status
            .unwrap_or_default()
    }

    /// Waits for a status that describes the present spec.
    pub async fn until(
        &self,
        what: &str,
        holds: impl Fn(&EtcdClusterStatus) -> bool,
    ) -> EtcdClusterStatus {
        let is_current = |cluster: &EtcdCluster| {
            cluster.status.as_ref().is_some_and(|it| {
                it.observed_generation == cluster.metadata.generation && holds(it)
            })
        };
        self.space
            .until(&self.name, what, is_current)
            .await
            .status
            .unwrap()
    }

    pub async fn ready(&self) -> EtcdClusterStatus {
        self.until("Ready", is_ready).await
    }

    /// Waits for a reason, and returns its message.
    pub async fn reason(&self, reason: &str) -> String {
        let status = self
            .until(reason, |status| status.reason.as_deref() == Some(reason))
            .await;
        condition::find(&status.conditions, READY)
            .unwrap()
            .message
            .clone()
            .unwrap()
    }

    /// Waits until the cluster is Ready without this member.
    pub async fn replaced(&self, member: &str) -> EtcdClusterStatus {
        let is_gone =
            |status: &EtcdClusterStatus| status.members.details.iter().all(|it| it.name != member);
        self.until(&format!("{member} to be replaced"), |status| {
            is_ready(status) && is_gone(status)
        })
        .await
    }

    pub async fn members(&self) -> Vec<MemberDetail> {
        self.status().await.members.details
    }

    /// Names and IDs, to show that nobody was replaced.
    pub async fn identities(&self) -> Vec<(String, Option<String>)> {
        self.members()
            .await
            .into_iter()
            .map(|member| (member.name, member.id))
            .collect()
    }

    pub async fn service_url(&self, service: &str) -> String {
        let address = self
            .space
            .get::<Service>(service)
            .await
            .spec
            .unwrap()
            .cluster_ip
            .unwrap();
        http_url(address.parse().unwrap(), CLIENT_PORT)
    }

    pub async fn client_url(&self) -> String {
        self.service_url(&client_service(&self.name)).await
    }

    async fn administrator(&self) -> Login {
        Login::administrator(&self.space.client, &self.space.name, &self.name).await
    }

    /// One write on a new connection to a member, with no retry.
    pub async fn write_as(&self, login: &Login, key: &str) -> Result<(), String> {
        let url = self
            .service_url(&fastrand::choice(self.status().await.members.ready).unwrap())
            .await;
        let write = async {
            login
                .connect(&url, CALL_LIMIT)
                .await?
                .put(key, "", None)
                .await
        };
        write.await.map(drop).map_err(|error| format!("{error:?}"))
    }

    /// A client of a Service, once that routes to a member.
    pub async fn client_of(&self, service: &str) -> Client {
        let url = self.service_url(service).await;
        eventually(&format!("{service} to answer"), async || {
            let login = self.administrator().await;
            login
                .connect(&url, Duration::from_secs(2))
                .await
                .ok()?
                .status()
                .await
                .ok()?;
            let mut client = login.connect(&url, CALL_LIMIT).await.ok()?;
            client.status().await.ok().map(|_| client)
        })
        .await
    }

    pub async fn client(&self) -> Client {
        self.client_of(&client_service(&self.name)).await
    }

    /// A client of one member's Pod, if that has an address.
    pub async fn member_client(&self, member: &str) -> Option<Client> {
        let address = self
            .space
            .api::<Pod>()
            .get(member)
            .await
            .ok()?
            .status?
            .pod_ip?;
        let url = http_url(address.parse().ok()?, CLIENT_PORT);
        let limit = Duration::from_secs(3);
        let administrator = self.administrator().await;
        // A member without quorum accepts a connection and leaves its TLS handshake unanswered.
        tokio::time::timeout(limit, administrator.connect(&url, limit))
            .await
            .ok()?
            .ok()
    }

    pub async fn put(&self, key: &str, value: impl Into<Vec<u8>> + Clone) {
        eventually("a write", async || {
            self.client().await.put(key, value.clone(), None).await.ok()
        })
        .await;
    }

    pub async fn get(&self, key: &str) -> Option<String> {
        let found = eventually("a read", async || {
            self.client().await.get(key, None).await.ok()
        })
        .await;
        found
            .kvs()
            .first()
            .map(|entry| entry.value_str().unwrap().to_owned())
    }
}

fn is_ready(status: &EtcdClusterStatus) -> bool {
    condition::find(&status.conditions, READY).is_some_and(|ready| ready.holds())
}
