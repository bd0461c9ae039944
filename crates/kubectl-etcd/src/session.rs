//! What every command does: find objects, ask for consent, and wait for an operator.

use std::{
    io::IsTerminal,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use etcd_operator_api::{
    EtcdCluster,
    condition::{self, Condition},
    decode::decode,
    names, quantity,
};
use indicatif::{ProgressBar, ProgressStyle};
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, Patch},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Ending,
    output::{self, Format},
};

const POLL: Duration = Duration::from_millis(500);

pub trait Kind: Resource<DynamicType = ()> + DeserializeOwned + Serialize {}
impl<K: Resource<DynamicType = ()> + DeserializeOwned + Serialize> Kind for K {}

#[derive(Clone)]
pub struct Session {
    pub client: kube::Client,
    /// For port-forwards.
    pub tunnels: kube::Client,
    pub namespace: String,
    pub format: Option<Format>,
}

#[derive(clap::Args)]
pub struct Patience {
    /// Stop waiting after this long; the work goes on. 0s does not wait
    #[arg(long, value_parser = span, default_value = "1h")]
    timeout: Duration,
}

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

/// How far an operator has come.
pub enum Progress {
    At { step: u64, of: u64, saying: String },
    Done(String),
    Failed(String),
}

pub fn span(text: &str) -> Result<Duration, &'static str> {
    quantity::duration(if text == "0" { "0s" } else { text })
        .ok_or("give a duration, such as 90s or 1h30m")
}

pub fn ready_message(conditions: &[Condition]) -> String {
    let message = condition::find(conditions, condition::READY).and_then(|it| it.message.clone());
    message.unwrap_or_else(|| "waiting for the operator to report".into())
}

impl Patience {
    /// For work that ends when the command does.
    pub fn until_done() -> Self {
        Self {
            timeout: Duration::MAX,
        }
    }
}

impl Consent {
    pub fn ask(&self, warning: &str, cluster: &str) -> anyhow::Result<()> {
        if self.yes {
            Ok(())
        } else {
            read_consent(warning, cluster, "that is not the cluster's name")
        }
    }

    /// The same for another word, with the runtime left free to notice Ctrl-C.
    pub async fn ask_for(
        &self,
        warning: &str,
        word: &str,
        mismatch: &'static str,
    ) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        let (answered, answer) = tokio::sync::oneshot::channel();
        let warning = warning.to_owned();
        let word = word.to_owned();
        // The runtime would wait for a blocking task of its own before it let the program end.
        std::thread::spawn(move || answered.send(read_consent(&warning, &word, mismatch)));
        answer.await?
    }
}

fn read_consent(warning: &str, word: &str, mismatch: &'static str) -> anyhow::Result<()> {
    eprint!("{warning}\nType {word} to go on: ");
    let mut answer = String::new();
    match std::io::stdin().read_line(&mut answer)? {
        0 => bail!(Ending::Declined(
            "there was no answer. In a script, give --yes"
        )),
        _ if answer.trim() != word => bail!(Ending::Declined(mismatch)),
        _ => Ok(()),
    }
}

impl Session {
    pub fn within(&self, object: &impl Resource) -> Self {
        Self {
            namespace: object.namespace().unwrap_or_default(),
            ..self.clone()
        }
    }

    pub fn api<K: Resource<DynamicType = ()>>(&self) -> Api<DynamicObject> {
        Api::namespaced_with(
            self.client.clone(),
            &self.namespace,
            &ApiResource::erase::<K>(&()),
        )
    }

    pub async fn get<K: Kind>(&self, name: &str) -> anyhow::Result<K> {
        let found = self.api::<K>().get_opt(name).await?;
        Ok(decode(&found.with_context(|| {
            format!(
                "there is no {} {name} in the namespace {}",
                K::kind(&()),
                self.namespace
            )
        })?)?)
    }

    /// One that cannot be read is named on standard error, and left out.
    pub async fn list<K: Kind>(&self, everywhere: bool) -> anyhow::Result<Vec<K>> {
        let api = if everywhere {
            Api::all_with(self.client.clone(), &ApiResource::erase::<K>(&()))
        } else {
            self.api::<K>()
        };
        let objects = match api.list(&Default::default()).await {
            Err(kube::Error::Api(refusal)) if refusal.code == 404 => {
                bail!("the etcd operator's CRDs are not installed")
            }
            objects => objects?,
        };
        let read = |it: &DynamicObject| {
            decode(it)
                .inspect_err(|why| eprintln!("warning: {}: {why}", it.name_any()))
                .ok()
        };
        Ok(objects.iter().filter_map(read).collect())
    }

    pub async fn cluster(&self, name: Option<&str>) -> anyhow::Result<EtcdCluster> {
        match name {
            Some(name) => self.get(name).await,
            None => the_only(
                self.list(false).await?,
                &format!("the namespace {}", self.namespace),
                "name one",
            ),
        }
    }

    /// Returns the name, which starts with `stem`.
    pub async fn create<K: Kind>(
        &self,
        stem: &str,
        cluster: &EtcdCluster,
        spec: Value,
    ) -> anyhow::Result<String> {
        let name = self
            .create_labelled::<K>(stem, json!(names::inherited_labels(cluster.labels())), spec)
            .await?;
        eprintln!("created the {} {name}", K::kind(&()));
        Ok(name)
    }

    pub async fn create_labelled<K: Kind>(
        &self,
        stem: &str,
        labels: Value,
        spec: Value,
    ) -> anyhow::Result<String> {
        let metadata = json!({"generateName": format!("{stem}-"), "labels": labels});
        let object = json!({"apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata, "spec": spec});
        Ok(self
            .api::<K>()
            .create(&Default::default(), &serde_json::from_value(object)?)
            .await?
            .name_any())
    }

    pub async fn patch<K: Kind>(&self, name: &str, patch: Value) -> anyhow::Result<()> {
        Ok(self
            .api::<K>()
            .patch(name, &Default::default(), &Patch::Merge(patch))
            .await
            .map(drop)?)
    }

    /// Shows a progress bar on a terminal, and elsewhere a line for each change.
    pub async fn follow<K: Kind>(
        &self,
        name: &str,
        patience: &Patience,
        judge: impl Fn(&K) -> Progress,
    ) -> anyhow::Result<()> {
        let bar = ProgressBar::new(1).with_style(ProgressStyle::with_template(
            "{bar:24} {elapsed:>3} {wide_msg}",
        )?);
        let (started, mut last) = (Instant::now(), String::new());
        let (object, text) = loop {
            let object: K = self
                .get(name)
                .await
                .inspect_err(|_| bar.finish_and_clear())?;
            match judge(&object) {
                Progress::Done(text) => break (object, Ok(text)),
                Progress::Failed(why) => break (object, Err(anyhow::anyhow!(why))),
                Progress::At { .. } if patience.timeout.is_zero() => {
                    break (object, Ok("not waiting".into()));
                }
                Progress::At { saying, .. } if started.elapsed() >= patience.timeout => {
                    break (object, Err(Ending::TimedOut(saying).into()));
                }
                Progress::At { step, of, saying } => {
                    if !std::io::stderr().is_terminal() && saying != last {
                        eprintln!("[{step}/{of}] {saying}");
                    }
                    bar.set_length(of);
                    bar.set_position(step);
                    bar.set_message(saying.clone());
                    last = saying;
                }
            }
            tokio::time::sleep(POLL).await;
        };
        bar.finish_and_clear();
        self.show(&object, text? + "\n")
    }

    pub fn show(&self, data: &impl Serialize, text: String) -> anyhow::Result<()> {
        output::print(&self.format.map_or(Ok(text), |format| format.render(data))?)
    }
}

pub fn the_only<K: Kind>(mut all: Vec<K>, place: &str, advice: &str) -> anyhow::Result<K> {
    let names: Vec<_> = all.iter().map(ResourceExt::name_any).collect();
    anyhow::ensure!(
        names.len() <= 1,
        "{place} has several {}s ({}): {advice}",
        K::kind(&()),
        names.join(", ")
    );
    all.pop()
        .with_context(|| format!("{place} has no {}", K::kind(&())))
}
