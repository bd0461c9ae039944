//! `report`: objects, Events and logs in one archive. It holds no Secret, and no variable's value
//! that may be one.

mod bundle;
mod collect;
mod redaction;

use std::{fs::File, path::PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use crate::session::Session;

/// The flags of `report`.
#[derive(clap::Args)]
pub struct Report {
    /// The EtcdCluster
    name: Option<String>,
    /// Where to save it [default: <cluster>-report-<time>.tar.gz]
    #[arg(long)]
    file: Option<PathBuf>,
}

impl Report {
    /// Saves what the user may read, and warns of the rest. It overwrites no file.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let bundle = collect::collect(session, &cluster).await;
        let left_out = bundle.left_out.clone();

        let time = Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let folder = format!("{}-report-{time}", cluster.name_any());
        let path = self
            .file
            .unwrap_or_else(|| format!("{folder}.tar.gz").into());
        let file =
            File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        bundle.save(file, &folder)?;

        for omission in &left_out {
            eprintln!("warning: left out {omission}");
        }
        let text = format!("saved {}\n", path.display());
        session.show(&json!({"file": path, "leftOut": left_out}), text)
    }
}
