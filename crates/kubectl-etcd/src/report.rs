//! `report`: objects, Events and logs in one archive. It holds no Secret, and no variable's value that may be one.

use std::{fs::File, path::PathBuf};

use anyhow::Context;
use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdMemberRebuild, EtcdRestore,
    names::{APP, APP_LABEL, CLUSTER_LABEL, MEMBER_SUFFIX_LENGTH},
};
use flate2::write::GzEncoder;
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

use crate::{
    output::{Format, explain},
    redaction::Secrets,
    session::Session,
    status::Summary,
};

const LOG_LINES: i64 = 5000;

#[derive(clap::Args)]
pub struct Report {
    /// The EtcdCluster
    name: Option<String>,
    /// Where to save it [default: <cluster>-report-<time>.tar.gz]
    #[arg(long)]
    file: Option<PathBuf>,
}

#[derive(Default)]
struct Findings {
    objects: Vec<(String, Value)>,
    logs: Vec<(String, String)>,
    /// What could not be read, and why.
    gaps: Vec<String>,
}

impl Report {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let name = cluster.name_any();
        let mut findings = Findings::default();
        findings.add(
            "status",
            Summary::of(session, &cluster)
                .await
                .map(|summary| json!(summary)),
        );
        findings.add(
            "etcdcluster",
            session
                .api::<EtcdCluster>()
                .get(&name)
                .await
                .map(|it| json!(it))
                .map_err(Into::into),
        );
        findings.add_objects(session, &name).await;
        findings.add_logs(session, &name).await;

        let stem = format!(
            "{name}-report-{}",
            jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")
        );
        let path = self.file.unwrap_or_else(|| format!("{stem}.tar.gz").into());
        let gaps = findings.gaps.clone();
        let file =
            File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        findings.save(file, &stem)?;
        gaps.iter()
            .for_each(|gap| eprintln!("warning: left out {gap}"));
        session.show(
            &json!({"file": path, "leftOut": gaps}),
            format!("saved {}\n", path.display()),
        )
    }
}

/// By its name alone, since the Events of a member that is gone are often the telling ones.
fn is_member(cluster: &str, name: &str) -> bool {
    name.rsplit_once('-')
        .is_some_and(|(start, suffix)| start == cluster && suffix.len() == MEMBER_SUFFIX_LENGTH)
}

impl Findings {
    fn add(&mut self, title: &str, found: anyhow::Result<Value>) {
        match found {
            Ok(found) => self.objects.push((format!("{title}.yaml"), found)),
            Err(error) => self.gaps.push(format!("{title}: {}", explain(&error))),
        }
    }

    async fn add_kind<K: Resource<DynamicType = ()>>(
        &mut self,
        session: &Session,
        which: &ListParams,
        keep: impl Fn(&Value) -> bool,
    ) {
        let found = session.api::<K>().list(which).await.map_err(Into::into);
        self.add(
            &K::plural(&()),
            found.map(|all| all.iter().map(|it| json!(it)).filter(&keep).collect()),
        );
    }

    async fn add_objects(&mut self, session: &Session, name: &str) {
        let (labelled, all) = (members_of(name), ListParams::default());
        self.add_kind::<Pod>(session, &labelled, |_| true).await;
        self.add_kind::<PersistentVolumeClaim>(session, &labelled, |_| true)
            .await;
        self.add_kind::<Service>(session, &labelled, |_| true).await;
        self.add_kind::<PodDisruptionBudget>(session, &labelled, |_| true)
            .await;
        self.add_kind::<NetworkPolicy>(session, &labelled, |_| true)
            .await;
        // A user's own ConfigMap may have the labels too, and hold anything.
        let ledger = etcd_operator_api::names::ledger(name);
        self.add_kind::<ConfigMap>(session, &labelled, |it| it["metadata"]["name"] == ledger)
            .await;
        let is_about_it = |it: &Value| {
            it["spec"]["etcdCluster"]["name"]
                .as_str()
                .is_none_or(|it| it == name)
        };
        self.add_kind::<EtcdBackup>(session, &all, is_about_it)
            .await;
        self.add_kind::<EtcdRestore>(session, &all, is_about_it)
            .await;
        self.add_kind::<EtcdMemberRebuild>(session, &all, is_about_it)
            .await;
        let found = self.objects.iter().flat_map(|(_, it)| {
            it.as_array()
                .map_or(std::slice::from_ref(it), Vec::as_slice)
        });
        let uids: Vec<_> = found
            .filter_map(|it| it["metadata"].get("uid").cloned())
            .collect();
        let is_ours = |about: &Value| {
            uids.contains(&about["uid"])
                || about["name"].as_str().is_some_and(|it| is_member(name, it))
        };
        self.add_kind::<Event>(session, &all, |event| is_ours(&event["involvedObject"]))
            .await;
    }

    async fn add_logs(&mut self, session: &Session, name: &str) {
        let members = Api::<Pod>::namespaced(session.client.clone(), &session.namespace)
            .list(&members_of(name))
            .await;
        let ours = ListParams::default().labels("app.kubernetes.io/part-of=etcd-operator");
        let operators = Api::<Pod>::all(session.client.clone()).list(&ours).await;
        let operators = operators.map_err(|error| {
            self.gaps
                .push(format!("the operators' logs: {}", explain(&error.into())))
        });
        for pod in members.into_iter().flatten() {
            self.add_log(session, &pod, |_| true).await;
        }
        // Their other lines are about other people's clusters.
        let forms = [
            format!("namespace=\"{}\"", session.namespace),
            format!("\"namespace\":\"{}\"", session.namespace),
        ];
        for pod in operators.into_iter().flatten() {
            self.add_log(session, &pod, |line| {
                !line.contains("namespace") || forms.iter().any(|it| line.contains(it))
            })
            .await;
        }
    }

    async fn add_log(&mut self, session: &Session, pod: &Pod, keep: impl Fn(&str) -> bool) {
        let pods =
            Api::<Pod>::namespaced(session.client.clone(), &pod.namespace().unwrap_or_default());
        let containers = pod
            .status
            .iter()
            .flat_map(|it| {
                it.init_container_statuses
                    .iter()
                    .chain(&it.container_statuses)
            })
            .flatten();
        for container in containers {
            for previous in [false]
                .into_iter()
                .chain((container.restart_count > 0).then_some(true))
            {
                let title = format!(
                    "logs/{}.{}{}.log",
                    pod.name_any(),
                    container.name,
                    if previous { ".previous" } else { "" }
                );
                let which = LogParams {
                    container: Some(container.name.clone()),
                    previous,
                    tail_lines: Some(LOG_LINES),
                    ..Default::default()
                };
                match pods.logs(&pod.name_any(), &which).await {
                    Ok(log) => self.logs.push((
                        title,
                        log.split_inclusive('\n')
                            .filter(|line| keep(line))
                            .collect(),
                    )),
                    Err(error) => self
                        .gaps
                        .push(format!("{title}: {}", explain(&error.into()))),
                }
            }
        }
    }

    fn save(self, file: File, folder: &str) -> anyhow::Result<()> {
        let mut archive = tar::Builder::new(GzEncoder::new(file, Default::default()));
        for (title, text) in self.without_secrets()? {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, format!("{folder}/{title}"), text.as_bytes())?;
        }
        Ok(archive.into_inner()?.finish().map(drop)?)
    }

    fn without_secrets(mut self) -> anyhow::Result<Vec<(String, String)>> {
        let secrets = Secrets::take_from(self.objects.iter_mut().map(|(_, object)| object));
        let mut files: Vec<_> = self
            .logs
            .into_iter()
            .map(|(title, log)| (title, secrets.scrub(&log)))
            .collect();
        for (title, object) in self.objects {
            files.push((title, Format::Yaml.render(&object)?));
        }
        files.extend(
            (!self.gaps.is_empty())
                .then(|| ("left-out.txt".to_owned(), self.gaps.join("\n") + "\n")),
        );
        Ok(files)
    }
}

fn members_of(cluster: &str) -> ListParams {
    ListParams::default().labels(&format!("{APP_LABEL}={APP},{CLUSTER_LABEL}={cluster}"))
}
