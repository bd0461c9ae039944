//! The OLM bundle, in operatorhub.io's layout, and its file-based catalog. The Deployments are the
//! chart's own.

mod catalog;
mod service_version;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{json::text, output::Output};

const CHANNEL: &str = "stable";
const ANNOTATION_PREFIX: &str = "operators.operatorframework.io.bundle";

/// The flags that describe one release's bundle.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Bundle {
    /// The project's config directory
    #[arg(long)]
    config: PathBuf,
    /// What helm template printed
    #[arg(long)]
    rendered: PathBuf,
    #[arg(long)]
    package: String,
    #[arg(long)]
    release: String,
    /// The release that this one upgrades
    #[arg(long)]
    replaces: Option<String>,
    /// Where the bundle's image will be
    #[arg(long)]
    image: String,
    /// The source's URL
    #[arg(long)]
    repository: String,
    #[arg(long, help = "Name <address>")]
    maintainer: String,
    #[arg(long)]
    created_at: String,
}

impl Bundle {
    /// Writes the bundle to `operators/`, and its catalog to `catalog/`, under `root`.
    pub fn write(&self, root: &Path) -> anyhow::Result<()> {
        let output = Output::new(root);
        let package = &self.package;
        let folder = format!("operators/{package}/{}", self.release);
        let chart: Vec<Value> = serde_saphyr::from_multiple(&fs::read_to_string(&self.rendered)?)?;
        let crds = etcd_operator_api::crd::all();

        let csv = self.service_version(&chart, &crds)?;
        let csv_file = format!("{folder}/manifests/{package}.clusterserviceversion.yaml");
        output.yaml(&csv_file, &csv)?;
        for object in crds.into_iter().chain(own_roles(&chart)) {
            let name = text(&object["metadata"]["name"]);
            let kind = text(&object["kind"]).to_lowercase();
            output.yaml(&format!("{folder}/manifests/{name}.{kind}.yaml"), &object)?;
        }
        output.yaml(
            &format!("{folder}/metadata/annotations.yaml"),
            &self.metadata(),
        )?;
        let pipeline = json!({"updateGraph": "replaces-mode"});
        output.yaml(&format!("operators/{package}/ci.yaml"), &pipeline)?;
        output.text(
            &format!("catalog/{package}/catalog.json"),
            &self.catalog(&csv),
        )
    }

    /// Tells OLM how the bundle is laid out, and which package and channel it belongs to.
    fn metadata(&self) -> Value {
        let annotations = [
            ("mediatype.v1", "registry+v1"),
            ("manifests.v1", "manifests/"),
            ("metadata.v1", "metadata/"),
            ("package.v1", &self.package),
            ("channels.v1", CHANNEL),
            ("channel.default.v1", CHANNEL),
        ];
        let annotations: Value = annotations
            .into_iter()
            .map(|(key, value)| (format!("{ANNOTATION_PREFIX}.{key}"), value))
            .collect();
        json!({"annotations": annotations})
    }
}

/// The chart's Roles and RoleBindings, for the operators' own namespace.
///
/// Among the CSV's permissions, the Leases' rights would hold in every namespace that is served.
fn own_roles(chart: &[Value]) -> impl Iterator<Item = Value> {
    chart
        .iter()
        .filter(|object| object["kind"] == "Role" || object["kind"] == "RoleBinding")
        .map(without_namespace)
}

/// OLM chooses the namespace. That of a binding's subject then defaults to the binding's own.
fn without_namespace(object: &Value) -> Value {
    let mut object = object.clone();
    for pointer in ["/metadata", "/subjects/0"] {
        if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
            fields.remove("namespace");
        }
    }
    object
}
