//! One test's namespace, under restricted Pod Security.

use std::fmt::Debug;

use etcd_operator_api::{EtcdBackup, EtcdRestore, backup::EtcdBackupStatus, restore::RestorePhase};
use k8s_openapi::{NamespaceResourceScope, api::core::v1::Event};
use kube::{
    Api, Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    Cluster, Login, bucket, eventually,
    target::{self, HOME, OPERATORS},
};

pub trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned
{
}
impl<
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
> Kind for K
{
}

pub struct Namespace {
    pub name: String,
    pub client: kube::Client,
}

impl Namespace {
    pub async fn new() -> Self {
        target::install_once();
        Self::beside_any_install().await
    }

    /// Leaves the operators as they are installed.
    pub async fn beside_any_install() -> Self {
        Self::create_named(&format!("e2e-{:06x}", fastrand::u32(..1 << 24))).await
    }

    pub async fn named(name: &str) -> Self {
        target::install_once();
        Self::create_named(name).await
    }

    async fn create_named(name: &str) -> Self {
        let space = Self {
            name: name.to_owned(),
            client: target::client().await,
        };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        space.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}));
        space
    }

    pub fn api<K: Kind>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.name)
    }

    pub async fn get<K: Kind>(&self, name: &str) -> K {
        self.api()
            .get(name)
            .await
            .unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub async fn list<K: Kind>(&self) -> Vec<K> {
        self.api().list(&Default::default()).await.unwrap().items
    }

    /// Name and UID of every object of a kind, to show that none was replaced.
    pub async fn identities<K: Kind>(&self) -> Vec<(String, String)> {
        self.list::<K>()
            .await
            .iter()
            .map(|it| (it.name_any(), it.uid().unwrap()))
            .collect()
    }

    pub async fn patch<K: Kind>(&self, name: &str, patch: Value) -> K {
        self.api()
            .patch(name, &PatchParams::default(), &Patch::Merge(patch))
            .await
            .unwrap()
    }

    pub async fn until<K: Kind>(&self, name: &str, what: &str, holds: impl Fn(&K) -> bool) -> K {
        eventually(what, async || {
            self.api().get(name).await.ok().filter(&holds)
        })
        .await
    }

    pub fn kubectl(&self, arguments: &str) -> String {
        target::run(&format!("kubectl -n {} {arguments}", self.name))
    }

    pub fn try_apply(&self, manifest: &Value) -> Result<String, String> {
        target::try_run(
            "kubectl",
            &["-n", &self.name, "apply", "-f", "-"],
            &manifest.to_string(),
        )
    }

    pub fn apply(&self, manifest: &Value) {
        self.try_apply(manifest).unwrap();
    }

    pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
        json!({"apiVersion": "etcd.database.coreos.com/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
    }

    pub fn create(&self, kind: &str, name: &str, spec: Value) {
        self.apply(&Self::manifest(kind, name, spec));
    }

    pub fn secret(&self, name: &str, entries: Value) {
        self.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries}));
    }

    pub async fn login(&self, secret: &str) -> Login {
        Login::read(&self.client, &self.name, secret)
            .await
            .unwrap_or_else(|| panic!("there is no Secret {secret}"))
    }

    pub async fn logins<const N: usize>(&self, secrets: [&str; N]) -> [Login; N] {
        let mut logins = futures::future::join_all(secrets.map(|secret| self.login(secret)))
            .await
            .into_iter();
        secrets.map(|_| logins.next().unwrap())
    }

    /// Limits the number of Pods, until `kubectl delete quota pods`.
    pub fn limit_pods(&self, most: usize) {
        self.kubectl(&format!("create quota pods --hard pods={most}"));
        self.kubectl("wait quota/pods --for jsonpath={.status.hard.pods}");
    }

    /// The messages of the Events with this reason, oldest first.
    pub async fn events(&self, reason: &str) -> Vec<String> {
        let mut events = self.list::<Event>().await;
        events.retain(|event| event.reason.as_deref() == Some(reason));
        events.sort_by_key(|event| event.event_time.clone());
        events
            .into_iter()
            .filter_map(|event| event.message)
            .collect()
    }

    /// A cluster called `main`, once it is Ready.
    pub async fn cluster(&self, spec: Value) -> Cluster<'_> {
        let cluster = Cluster::apply(self, "main", spec);
        cluster.ready().await;
        cluster
    }

    /// Backs up `main` to [`bucket::location`].
    pub async fn back_up(&self, name: &str) -> EtcdBackup {
        self.secret("aws", bucket::credentials());
        let s3 = bucket::location(self, name);
        self.create(
            "EtcdBackup",
            name,
            json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3}),
        );
        self.until(name, "the backup", EtcdBackup::is_finished)
            .await
    }

    /// Waits for a status that describes the present spec.
    pub async fn backup_when(
        &self,
        name: &str,
        what: &str,
        holds: impl Fn(&EtcdBackupStatus) -> bool,
    ) -> EtcdBackupStatus {
        let is_current = |backup: &EtcdBackup| {
            backup
                .status
                .as_ref()
                .is_some_and(|it| it.observed_generation == backup.metadata.generation && holds(it))
        };
        self.until(name, what, is_current).await.status.unwrap()
    }

    /// Applies a restore, and waits for it to end either way.
    pub async fn restore(
        &self,
        name: &str,
        spec: Value,
    ) -> etcd_operator_api::restore::EtcdRestoreStatus {
        self.create("EtcdRestore", name, spec);
        let has_ended = |restore: &EtcdRestore| {
            restore.status.as_ref().is_some_and(|status| {
                status.observed_generation == restore.metadata.generation
                    && matches!(
                        status.phase,
                        Some(RestorePhase::Succeeded | RestorePhase::Failed)
                    )
            })
        };
        self.until(name, "the restore to end", has_ended)
            .await
            .status
            .unwrap()
    }

    fn describe(&self) {
        let show = |arguments: &str| {
            target::try_line(&format!("kubectl {arguments}")).unwrap_or_else(|error| error)
        };
        let (name, ours) = (&self.name, "etcd,etcdbackup,etcdrestore,etcdmemberrebuild");
        println!("{}", show(&format!("-n {name} get {ours},pod,pvc -o wide")));
        println!(
            "{}",
            show(&format!(
                "-n {name} get {ours} -o jsonpath={{.items[*].status.conditions[0].message}}"
            ))
        );
        for operator in OPERATORS {
            let log = show(&format!(
                "-n {HOME} logs --tail 2000 -l {}",
                target::selector(operator)
            ));
            log.lines()
                .filter(|line| line.contains(name))
                .for_each(|line| println!("{line}"));
        }
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.describe();
            if std::env::var_os("E2E_KEEP_FAILED").is_some() {
                return;
            }
        }
        // The cluster first: a namespace's deletion takes its objects in any order, and slowly.
        for what in [
            format!("-n {} etcd --all", self.name),
            format!("namespace {}", self.name),
        ] {
            let _ = target::try_line(&format!("kubectl delete --wait=false {what}"));
        }
    }
}
