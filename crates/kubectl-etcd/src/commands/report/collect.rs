//! Reads the objects, Events and logs of one cluster, and leaves out those of others.

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdKeyRestore, EtcdMemberRebuild, EtcdRestore,
    names::{self, APP, APP_LABEL, CLUSTER_LABEL, MEMBER_SUFFIX_LENGTH},
};
use k8s_openapi::api::{
    core::v1::{ConfigMap, Event, PersistentVolumeClaim, Pod, Service},
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{ListParams, LogParams},
};
use serde_json::{Value, json};

use super::bundle::Bundle;
use crate::{commands::status::summarise, session::Session};

/// How much of the end of each log is kept.
const LOG_LINES: i64 = 5000;
const OPERATOR_SELECTOR: &str = "app.kubernetes.io/part-of=etcd-operator";

/// Never fails: the bundle notes what could not be read.
pub async fn collect(session: &Session, cluster: &EtcdCluster) -> Bundle {
    let mut collector = Collector {
        session,
        cluster_name: &cluster.name_any(),
        bundle: Bundle::default(),
    };
    collector.add_cluster(cluster).await;
    collector.add_built_in_objects().await;
    collector.add_custom_resources().await;
    // After the objects, since Events are matched to them.
    collector.add_events().await;
    collector.add_logs().await;
    collector.bundle
}

struct Collector<'a> {
    session: &'a Session,
    cluster_name: &'a str,
    bundle: Bundle,
}

impl Collector<'_> {
    async fn add_cluster(&mut self, cluster: &EtcdCluster) {
        let summary = summarise(self.session, cluster).await;
        self.bundle
            .add_manifest("status", summary.map(|summary| json!(summary)));

        // Read again, untyped, to keep the fields that this release does not know.
        let stored = self
            .session
            .api::<EtcdCluster>()
            .get(self.cluster_name)
            .await;
        let stored = stored.map(|object| json!(object)).map_err(Into::into);
        self.bundle.add_manifest("etcdcluster", stored);
    }

    async fn add_built_in_objects(&mut self) {
        self.add_labelled::<Pod>().await;
        self.add_labelled::<PersistentVolumeClaim>().await;
        self.add_labelled::<Service>().await;
        self.add_labelled::<PodDisruptionBudget>().await;
        self.add_labelled::<NetworkPolicy>().await;

        // A user's own ConfigMap may have the labels too, and hold anything.
        let ledger_name = names::ledger(self.cluster_name);
        let is_ledger = |object: &Value| object["metadata"]["name"] == ledger_name;
        self.add_list::<ConfigMap>(&self.cluster_selector(), is_ledger)
            .await;
    }

    async fn add_custom_resources(&mut self) {
        let cluster_name = self.cluster_name;
        // A backup by endpoints names no cluster, and may be this one's.
        let may_concern_it = |object: &Value| {
            let named_cluster = object["spec"]["etcdCluster"]["name"].as_str();
            named_cluster.is_none_or(|name| name == cluster_name)
        };
        let all = ListParams::default();
        self.add_list::<EtcdBackup>(&all, may_concern_it).await;
        self.add_list::<EtcdRestore>(&all, may_concern_it).await;
        self.add_list::<EtcdKeyRestore>(&all, may_concern_it).await;
        self.add_list::<EtcdMemberRebuild>(&all, may_concern_it)
            .await;
    }

    async fn add_events(&mut self) {
        let cluster_name = self.cluster_name;
        let uids = self.bundle.uids();
        let concerns_it = |event: &Value| {
            let subject = &event["involvedObject"];
            let subject_name = subject["name"].as_str().unwrap_or_default();
            uids.contains(&subject["uid"]) || is_member(cluster_name, subject_name)
        };
        self.add_list::<Event>(&ListParams::default(), concerns_it)
            .await;
    }

    async fn add_labelled<K: Resource<DynamicType = ()>>(&mut self) {
        self.add_list::<K>(&self.cluster_selector(), |_| true).await;
    }

    async fn add_list<K: Resource<DynamicType = ()>>(
        &mut self,
        selector: &ListParams,
        keep: impl Fn(&Value) -> bool,
    ) {
        let kept = match self.session.api::<K>().list(selector).await {
            Ok(list) => Ok(list
                .iter()
                .map(|object| json!(object))
                .filter(keep)
                .collect()),
            Err(error) => Err(error.into()),
        };
        self.bundle.add_manifest(&K::plural(&()), kept);
    }

    async fn add_logs(&mut self) {
        let Session {
            client, namespace, ..
        } = self.session;
        // A failure to list these has been noted with the objects.
        let member_pods = Api::<Pod>::namespaced(client.clone(), namespace)
            .list(&self.cluster_selector())
            .await
            .map(|list| list.items)
            .unwrap_or_default();
        let operator_selector = ListParams::default().labels(OPERATOR_SELECTOR);
        let operator_pods = match Api::<Pod>::all(client.clone())
            .list(&operator_selector)
            .await
        {
            Ok(list) => list.items,
            Err(error) => {
                self.bundle.leave_out("the operators' logs", error);
                Vec::new()
            }
        };

        for pod in &member_pods {
            self.add_logs_of(pod, |_| true).await;
        }
        // The operators' other lines are about other people's clusters.
        let as_text = format!("namespace=\"{namespace}\"");
        let as_json = format!("\"namespace\":\"{namespace}\"");
        let may_concern_it = |line: &str| {
            !line.contains("namespace") || line.contains(&as_text) || line.contains(&as_json)
        };
        for pod in &operator_pods {
            self.add_logs_of(pod, may_concern_it).await;
        }
    }

    async fn add_logs_of(&mut self, pod: &Pod, keep_line: impl Fn(&str) -> bool) {
        let namespace = pod.namespace().unwrap_or_default();
        let pods = Api::<Pod>::namespaced(self.session.client.clone(), &namespace);
        let pod_name = pod.name_any();
        for request in log_requests(pod) {
            let container = request.container.as_deref().unwrap_or_default();
            let suffix = if request.previous { ".previous" } else { "" };
            let path = format!("logs/{pod_name}.{container}{suffix}.log");
            match pods.logs(&pod_name, &request).await {
                Ok(log) => {
                    let lines = log.split_inclusive('\n').filter(|line| keep_line(line));
                    self.bundle.add_log(path, lines.collect());
                }
                Err(error) => self.bundle.leave_out(&path, error),
            }
        }
    }

    fn cluster_selector(&self) -> ListParams {
        let labels = format!("{APP_LABEL}={APP},{CLUSTER_LABEL}={}", self.cluster_name);
        ListParams::default().labels(&labels)
    }
}

/// The log of each container, and that of its previous run if it has restarted.
fn log_requests(pod: &Pod) -> Vec<LogParams> {
    let Some(status) = &pod.status else {
        return Vec::new();
    };
    let init_containers = status.init_container_statuses.iter().flatten();
    let containers = status.container_statuses.iter().flatten();
    let mut requests = Vec::new();
    for container in init_containers.chain(containers) {
        let current = LogParams {
            container: Some(container.name.clone()),
            tail_lines: Some(LOG_LINES),
            ..Default::default()
        };
        requests.push(current.clone());
        if container.restart_count > 0 {
            requests.push(LogParams {
                previous: true,
                ..current
            });
        }
    }
    requests
}

/// By its name alone, since the Events of a member that is gone are often the telling ones.
fn is_member(cluster_name: &str, name: &str) -> bool {
    let Some((prefix, suffix)) = name.rsplit_once('-') else {
        return false;
    };
    prefix == cluster_name && suffix.len() == MEMBER_SUFFIX_LENGTH
}
