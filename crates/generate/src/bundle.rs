//! The OLM bundle, in operatorhub.io's layout, and its file-based catalog. The Deployments are the chart's own.

use std::{fs, path::PathBuf};

use anyhow::Context;
use base64::Engine;
use etcd_operator_api::{cluster::DEFAULT_REPOSITORY, names::OPERATORS, version::DEFAULT_VERSION};
use serde_json::{Value, json};

use crate::{Output, rbac};

const CHANNEL: &str = "stable";
const SAMPLES: [&str; 4] = ["cluster", "continuous-backup", "restore", "rebuild"];
const ANNOTATION: &str = "operators.operatorframework.io.bundle";

#[derive(clap::Args)]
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
    /// Name <address>
    #[arg(long)]
    maintainer: String,
    #[arg(long)]
    created_at: String,
}

impl Bundle {
    pub fn write(&self, output: &Output) -> anyhow::Result<()> {
        let rendered: Vec<Value> =
            serde_saphyr::from_multiple(&fs::read_to_string(&self.rendered)?)?;
        let (crds, package) = (etcd_operator_api::crd::all(), &self.package);
        let csv = self.service_version(&rendered, &crds)?;
        let folder = format!("operators/{package}/{}", self.release);
        output.yaml(
            &format!("{folder}/manifests/{package}.clusterserviceversion.yaml"),
            &csv,
        )?;
        // Among the CSV's permissions, the Leases' rights would hold in every namespace that is served.
        let own_roles = rendered
            .iter()
            .filter(|it| it["kind"] == "Role" || it["kind"] == "RoleBinding")
            .map(without_namespace);
        for object in crds.iter().cloned().chain(own_roles) {
            let (name, kind) = (
                text(&object["metadata"]["name"]),
                text(&object["kind"]).to_lowercase(),
            );
            output.yaml(&format!("{folder}/manifests/{name}.{kind}.yaml"), &object)?;
        }
        let annotations = [
            ("mediatype.v1", "registry+v1"),
            ("manifests.v1", "manifests/"),
            ("metadata.v1", "metadata/"),
            ("package.v1", package),
            ("channels.v1", CHANNEL),
            ("channel.default.v1", CHANNEL),
        ];
        let annotations: Value = annotations
            .iter()
            .map(|(key, value)| (format!("{ANNOTATION}.{key}"), *value))
            .collect();
        output.yaml(
            &format!("{folder}/metadata/annotations.yaml"),
            &json!({"annotations": annotations}),
        )?;
        output.yaml(
            &format!("operators/{package}/ci.yaml"),
            &json!({"updateGraph": "replaces-mode"}),
        )?;
        let entries = self.catalog(&csv).map(|entry| format!("{entry:#}\n"));
        output.text(
            &format!("catalog/{package}/catalog.json"),
            &entries.concat(),
        )
    }

    fn name_of(&self, release: &str) -> String {
        format!("{}.v{release}", self.package)
    }

    fn read(&self, file: &str) -> anyhow::Result<String> {
        fs::read_to_string(self.config.join(file)).with_context(|| format!("cannot read {file}"))
    }

    fn service_version(&self, rendered: &[Value], crds: &[Value]) -> anyhow::Result<Value> {
        let mut csv: Value = serde_saphyr::from_str(&self.read("olm/listing.yaml")?)?;
        let (name, address) = self
            .maintainer
            .trim_end_matches('>')
            .split_once(" <")
            .context("give the maintainer as Name <address>")?;
        let sample = |name| {
            Ok(serde_saphyr::from_str(
                &self.read(&format!("samples/{name}.yaml"))?,
            )?)
        };
        let samples = SAMPLES
            .into_iter()
            .map(sample)
            .collect::<anyhow::Result<Vec<Value>>>()?;
        let deployments: Vec<_> = rendered
            .iter()
            .filter(|it| it["kind"] == "Deployment")
            .map(deployment)
            .collect();
        let image = |it: &Value| json!({"name": it["name"], "image": it["spec"]["template"]["spec"]["containers"][0]["image"]});
        let etcd = json!({"name": "etcd", "image": DEFAULT_VERSION.image(DEFAULT_REPOSITORY)});
        let images: Vec<_> = deployments.iter().map(image).chain([etcd]).collect();
        let main = images
            .iter()
            .find(|it| it["name"] == OPERATORS[0])
            .context("the chart has no cluster operator")?;

        csv["metadata"]["name"] = json!(self.name_of(&self.release));
        let annotations = json!({
            "alm-examples": format!("{:#}", json!(samples)),
            "containerImage": main["image"],
            "createdAt": self.created_at,
            "repository": self.repository,
            "support": name,
        });
        extend(&mut csv["metadata"]["annotations"], annotations);
        let rights = |reach: &str| {
            OPERATORS.map(|it| json!({"serviceAccountName": it, "rules": rbac::rules()[it][reach]}))
        };
        let install = json!({"deployments": deployments, "permissions": rights("served"), "clusterPermissions": rights("cluster")});
        let icon = base64::engine::general_purpose::STANDARD.encode(self.read("olm/icon.svg")?);
        let spec = json!({
            "version": self.release,
            "provider": {"name": name, "url": self.repository},
            "maintainers": [{"name": name, "email": address}],
            "links": [{"name": "Source and documentation", "url": self.repository}],
            "icon": [{"base64data": icon, "mediatype": "image/svg+xml"}],
            "install": {"strategy": "deployment", "spec": install},
            "relatedImages": images,
        });
        extend(&mut csv["spec"], spec);
        if let Some(earlier) = &self.replaces {
            csv["spec"]["replaces"] = json!(self.name_of(earlier));
        }
        for owned in csv["spec"]["customresourcedefinitions"]["owned"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            describe(owned, crds)?;
        }
        Ok(csv)
    }

    fn catalog(&self, csv: &Value) -> [Value; 3] {
        let (package, name, spec) = (&self.package, &csv["metadata"]["name"], &csv["spec"]);
        let owned = spec["customresourcedefinitions"]["owned"]
            .as_array()
            .into_iter()
            .flatten();
        let provides = owned.map(|it| {
            let group = text(&it["name"]).split_once('.').map(|(_, group)| group);
            json!({"type": "olm.gvk", "value": {"group": group, "version": it["version"], "kind": it["kind"]}})
        });
        let shown = [
            "description",
            "displayName",
            "installModes",
            "keywords",
            "links",
            "maintainers",
            "maturity",
            "minKubeVersion",
            "provider",
        ];
        let mut listing: Value = shown
            .into_iter()
            .map(|field| (field, spec[field].clone()))
            .collect();
        extend(
            &mut listing,
            json!({"annotations": csv["metadata"]["annotations"], "crdDescriptions": spec["customresourcedefinitions"]}),
        );
        let about = [
            json!({"type": "olm.package", "value": {"packageName": package, "version": self.release}}),
            json!({"type": "olm.csv.metadata", "value": listing}),
        ];
        let images = spec["relatedImages"]
            .as_array()
            .into_iter()
            .flatten()
            .cloned()
            .chain([json!({"name": "", "image": self.image})]);
        // It lists one release, which every earlier one may upgrade to.
        let entry = json!({"name": name, "skipRange": format!("<{}", self.release)});
        [
            json!({"schema": "olm.package", "name": package, "defaultChannel": CHANNEL, "icon": spec["icon"][0]}),
            json!({"schema": "olm.channel", "name": CHANNEL, "package": package, "entries": [entry]}),
            json!({
                "schema": "olm.bundle", "name": name, "package": package, "image": self.image,
                "properties": provides.chain(about).collect::<Vec<_>>(), "relatedImages": images.collect::<Vec<_>>(),
            }),
        ]
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(fields), Value::Object(more)) = (object, more) {
        fields.extend(more);
    }
}

/// OLM chooses it. A binding's subject then defaults to the binding's own.
fn without_namespace(object: &Value) -> Value {
    let mut object = object.clone();
    for place in ["/metadata", "/subjects/0"] {
        object
            .pointer_mut(place)
            .and_then(Value::as_object_mut)
            .map(|fields| fields.remove("namespace"));
    }
    object
}

/// It serves the namespaces of its OperatorGroup.
fn deployment(rendered: &Value) -> Value {
    let mut spec = rendered["spec"].clone();
    let container = &mut spec["template"]["spec"]["containers"][0];
    for argument in container["args"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter(|it| *it == "--all-namespaces")
    {
        *argument = json!("--namespaces=$(TARGET_NAMESPACES)");
    }
    let source = json!({"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}});
    container["env"]
        .as_array_mut()
        .into_iter()
        .for_each(|all| all.push(json!({"name": "TARGET_NAMESPACES", "valueFrom": source})));
    json!({"name": rendered["metadata"]["name"], "label": rendered["metadata"]["labels"], "spec": spec})
}

fn describe(owned: &mut Value, crds: &[Value]) -> anyhow::Result<()> {
    let crd = crds
        .iter()
        .find(|crd| crd["spec"]["names"]["kind"] == owned["kind"])
        .context("the listing names no kind of ours")?;
    let version = &crd["spec"]["versions"][0];
    let root = &version["schema"]["openAPIV3Schema"];
    extend(
        owned,
        json!({"name": crd["metadata"]["name"], "version": version["name"], "description": root["description"]}),
    );
    for half in ["spec", "status"] {
        for descriptor in owned[format!("{half}Descriptors")]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            let path = format!("{half}.{}", text(&descriptor["path"]));
            let field = path
                .split('.')
                .fold(root, |parent, name| &parent["properties"][name]);
            descriptor["description"] = json!(
                field["description"]
                    .as_str()
                    .with_context(|| format!("the listing names {path}, which is no field"))?
            );
        }
    }
    Ok(())
}
