//! Writes the files that follow from the API types: those that are kept in the repository, and the
//! OLM bundle of a release.

mod bundle;
mod json;
mod output;
mod rbac;
mod reasons;
mod reference;

use std::path::Path;

use anyhow::Context;
pub use bundle::Bundle;
use output::Output;
use serde_json::json;

const CHART_FILES: &str = "charts/etcd-operator/files";
const NOTICE: &str = "Written by `make generate`. Do not edit.";

/// Writes the CRDs, the RBAC rules, the API reference and the list of reasons, under the root of a
/// checkout.
pub fn write_sources(root: &Path) -> anyhow::Result<()> {
    let output = Output::new(root).with_notice(NOTICE);
    let crds = etcd_operator_api::crd::all();
    let mut files = Vec::new();
    for crd in &crds {
        let plural = crd["spec"]["names"]["plural"].as_str();
        let file = format!("{}.yaml", plural.context("a CRD has no name")?);
        output.yaml(&format!("config/crd/{file}"), crd)?;
        output.yaml(&format!("{CHART_FILES}/crds/{file}"), crd)?;
        files.push(file);
    }
    let kustomization = json!({"resources": files});
    output.yaml("config/crd/kustomization.yaml", &kustomization)?;
    output.yaml(&format!("{CHART_FILES}/rbac.yaml"), &rbac::rules())?;
    output.markdown("docs/api.md", &reference::page(&crds))?;
    output.markdown("docs/reasons.md", &reasons::page())
}
