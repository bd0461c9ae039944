//! Asks a backup a question, through a Pod.
//!
//! The laptop may reach neither the store nor its keys. So the restore operator starts a Pod for a
//! short-lived EtcdKeyRestore, which answers whoever can read the Pod's Secret and forward a port.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use etcd_operator_api::{
    EtcdKeyRestore,
    key_restore::KeyRestorePhase,
    names::{BROWSE_PORT, STAGING_KEY},
};
use etcd_operator_past::{Listener, Question, Reply, Request};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Api, api::DeleteParams};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{Answer, Collector, backup::Reading};
use crate::{session::Session, wait::ready_message};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// An operator that serves the namespace writes status at once.
const WAIT_FOR_OPERATOR: Duration = Duration::from_secs(60);
/// Only a longer wait is worth the operator's account of it.
const USUAL_START: Duration = Duration::from_secs(10);

/// The EtcdKeyRestore is deleted afterwards, also at Ctrl-C.
pub async fn ask_pod(
    session: &Session,
    reading: &Reading,
    question: Question,
) -> anyhow::Result<Answer> {
    let mut spec = reading.spec.clone();
    spec["dryRun"] = json!(true);
    spec["browse"] = json!(true);
    let labels = reading.labels.clone();
    let name = session
        .create::<EtcdKeyRestore>("browse", labels, spec)
        .await?;

    let result = tokio::select! {
        result = wait_and_ask(session, &name, question) => result,
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };

    let restores = session.api::<EtcdKeyRestore>();
    if let Err(error) = restores.delete(&name, &DeleteParams::default()).await {
        eprintln!("warning: cannot delete the EtcdKeyRestore {name}: {error}");
    }
    result
}

async fn wait_and_ask(session: &Session, name: &str, question: Question) -> anyhow::Result<Answer> {
    let mut collector = Collector::new()?;
    let started = Instant::now();
    loop {
        let Some(status) = session.get::<EtcdKeyRestore>(name).await?.status else {
            if started.elapsed() >= WAIT_FOR_OPERATOR {
                bail!("no restore operator has answered. Check that one serves this namespace");
            }
            tokio::time::sleep(POLL_INTERVAL).await;
            continue;
        };
        let message = ready_message(&status.conditions);
        match (status.phase, &status.pod) {
            (Some(KeyRestorePhase::Failed | KeyRestorePhase::Succeeded), _) => bail!(message),
            (_, Some(pod)) if ask(session, pod, &question, &mut collector).await? => {
                return Ok(collector.into_answer());
            }
            _ if started.elapsed() < USUAL_START => {
                collector.show_progress("starting a Pod that reads the backup", 0);
            }
            _ => collector.show_progress(&message, 0),
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Returns false if the Pod does not listen yet.
async fn ask(
    session: &Session,
    pod: &str,
    question: &Question,
    collector: &mut Collector,
) -> anyhow::Result<bool> {
    let request = Request {
        token: token_of(session, pod).await?,
        question: question.clone(),
    };
    let pods = Api::<Pod>::namespaced(session.tunnel_client.clone(), &session.namespace);
    let mut forwarder = match pods.portforward(pod, &[BROWSE_PORT]).await {
        Ok(forwarder) => forwarder,
        Err(error) => {
            bail!("cannot forward a port to {pod}, which needs pods/portforward: {error}")
        }
    };
    let stream = forwarder.take_stream(BROWSE_PORT);
    let mut stream = stream.context("the port is not forwarded")?;
    let line = serde_json::to_string(&request)? + "\n";
    if stream.write_all(line.as_bytes()).await.is_err() {
        return Ok(false);
    }

    let mut lines = BufReader::with_capacity(64 << 10, stream).lines();
    let mut has_replied = false;
    while let Ok(Some(line)) = lines.next_line().await {
        has_replied = true;
        match serde_json::from_str(&line) {
            Ok(Reply::Done) => return Ok(true),
            Ok(Reply::Failed(why)) => bail!(why),
            Ok(reply) => collector.reply(reply)?,
            Err(error) if error.is_eof() => break,
            Err(error) => bail!("{error}. Use the plugin of the operators' own release"),
        }
    }
    if has_replied {
        bail!("the Pod {pod} has stopped answering, perhaps for want of memory or disk. Try again");
    }
    Ok(false)
}

/// From the Secret that has the Pod's own name.
async fn token_of(session: &Session, pod: &str) -> anyhow::Result<String> {
    let secrets = Api::<Secret>::namespaced(session.client.clone(), &session.namespace);
    let mut entries = secrets.get(pod).await?.data.unwrap_or_default();
    let token = entries.remove(STAGING_KEY).unwrap_or_default();
    Ok(String::from_utf8(token.0)?)
}
