//! The file-based catalog, from which OLM can install the bundle without operatorhub.io.

use serde_json::{Value, json};

use super::{Bundle, CHANNEL};
use crate::json::{items, text};

/// The fields of a CSV's spec that the catalog repeats, for a console to show.
const SHOWN_FIELDS: [&str; 9] = [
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

impl Bundle {
    /// The text of `catalog.json`: the package, its channel and this bundle, one after the other.
    pub(super) fn catalog(&self, csv: &Value) -> String {
        let name = &csv["metadata"]["name"];
        let package = json!({
            "schema": "olm.package",
            "name": self.package,
            "defaultChannel": CHANNEL,
            "icon": csv["spec"]["icon"][0],
        });
        let channel = json!({
            "schema": "olm.channel",
            "name": CHANNEL,
            "package": self.package,
            // It lists one release, which every earlier one may upgrade to.
            "entries": [{"name": name, "skipRange": format!("<{}", self.release)}],
        });
        let mut images = items(&csv["spec"]["relatedImages"]).to_vec();
        images.push(json!({"name": "", "image": self.image}));
        let bundle = json!({
            "schema": "olm.bundle",
            "name": name,
            "package": self.package,
            "image": self.image,
            "properties": self.properties(csv),
            "relatedImages": images,
        });
        format!("{package:#}\n{channel:#}\n{bundle:#}\n")
    }

    /// What OLM knows of the bundle before it pulls the image.
    fn properties(&self, csv: &Value) -> Vec<Value> {
        let kinds = items(&csv["spec"]["customresourcedefinitions"]["owned"]);
        let mut properties: Vec<_> = kinds.iter().map(provided_kind).collect();
        properties.push(json!({
            "type": "olm.package",
            "value": {"packageName": self.package, "version": self.release},
        }));
        properties.push(json!({"type": "olm.csv.metadata", "value": csv_metadata(csv)}));
        properties
    }
}

fn provided_kind(owned: &Value) -> Value {
    let crd_name = text(&owned["name"]);
    let group = crd_name.split_once('.').map(|(_plural, group)| group);
    json!({
        "type": "olm.gvk",
        "value": {"group": group, "version": owned["version"], "kind": owned["kind"]},
    })
}

fn csv_metadata(csv: &Value) -> Value {
    let spec = &csv["spec"];
    let mut metadata = json!({});
    for field in SHOWN_FIELDS {
        metadata[field] = spec[field].clone();
    }
    metadata["annotations"] = csv["metadata"]["annotations"].clone();
    metadata["crdDescriptions"] = spec["customresourcedefinitions"].clone();
    metadata
}
