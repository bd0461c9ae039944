//! Writes the files that follow from the API types.

mod bundle;
mod rbac;
mod reference;

use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;
use serde_json::Value;

const CHART_FILES: &str = "charts/etcd-operator/files";
const NOTICE: &str = "Written by `make generate`. Do not edit.";

/// Writes the CRDs, the RBAC rules and the API reference, or else the OLM bundle.
#[derive(Parser)]
struct Arguments {
    /// The directory to write under
    root: PathBuf,
    #[command(subcommand)]
    instead: Option<Instead>,
}

#[derive(clap::Subcommand)]
enum Instead {
    Bundle(bundle::Bundle),
}

struct Output {
    root: PathBuf,
    heading: String,
}

fn main() -> anyhow::Result<()> {
    let Arguments { root, instead } = Arguments::parse();
    match instead {
        Some(Instead::Bundle(bundle)) => bundle.write(&Output {
            root,
            heading: String::new(),
        }),
        None => write_sources(&Output {
            root,
            heading: format!("# {NOTICE}\n"),
        }),
    }
}

fn write_sources(output: &Output) -> anyhow::Result<()> {
    let crds = etcd_operator_api::crd::all();
    let mut names = Vec::new();
    for crd in &crds {
        let name = format!(
            "{}.yaml",
            crd["spec"]["names"]["plural"]
                .as_str()
                .context("a CRD has no name")?
        );
        output.yaml(&format!("config/crd/{name}"), crd)?;
        output.yaml(&format!("{CHART_FILES}/crds/{name}"), crd)?;
        names.push(name);
    }
    output.yaml(
        "config/crd/kustomization.yaml",
        &serde_json::json!({"resources": names}),
    )?;
    output.yaml(&format!("{CHART_FILES}/rbac.yaml"), &rbac::rules())?;
    output.text(
        "docs/api.md",
        &format!("<!-- {NOTICE} -->\n{}", reference::page(&crds)),
    )
}

impl Output {
    fn text(&self, path: &str, text: &str) -> anyhow::Result<()> {
        let path = self.root.join(path);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    fn yaml(&self, path: &str, value: &Value) -> anyhow::Result<()> {
        let mut value = value.clone();
        value.sort_all_objects();
        self.text(
            path,
            &format!("{}{}", self.heading, serde_saphyr::to_string(&value)?),
        )
    }
}
