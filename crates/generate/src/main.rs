//! Writes the CRDs, the RBAC rules and the API reference under the directory given.

mod rbac;
mod reference;

use std::path::Path;

use anyhow::Context;
use serde_json::Value;

const CHART_FILES: &str = "charts/etcd-operator/files";
const NOTICE: &str = "Written by `make generate`. Do not edit.";

fn main() -> anyhow::Result<()> {
    let root = std::env::args().nth(1).context("usage: etcd-operator-generate DIRECTORY")?;
    let write = |path: &str, text: &str| {
        let path = Path::new(&root).join(path);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    let crds = etcd_operator_api::crd::all();
    let mut names = Vec::new();
    for crd in &crds {
        let name = format!("{}.yaml", crd["spec"]["names"]["plural"].as_str().context("a CRD has no name")?);
        write(&format!("config/crd/{name}"), &yaml(crd)?)?;
        write(&format!("{CHART_FILES}/crds/{name}"), &yaml(crd)?)?;
        names.push(name);
    }
    write("config/crd/kustomization.yaml", &yaml(&serde_json::json!({"resources": names}))?)?;
    write(&format!("{CHART_FILES}/rbac.yaml"), &yaml(&rbac::rules())?)?;
    write("docs/api.md", &format!("<!-- {NOTICE} -->\n{}", reference::page(&crds)))
}

fn yaml(value: &Value) -> anyhow::Result<String> {
    let mut value = value.clone();
    value.sort_all_objects();
    Ok(format!("# {NOTICE}\n{}", serde_saphyr::to_string(&value)?))
}
