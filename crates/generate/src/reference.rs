//! The API reference, from the CRDs' schemas.

use serde_json::Value;

/// Fields of Kubernetes' own types, which its documentation describes.
const BORROWED: [&str; 10] = [
    "affinity",
    "clients",
    "etcdEnv",
    "imagePullSecrets",
    "persistentVolumeClaimSpec",
    "resources",
    "scrapers",
    "securityContext",
    "tolerations",
    "topologySpreadConstraints",
];

pub fn page(crds: &[Value]) -> String {
    let mut page = "# API reference\n\nEvery kind is in `etcd.database.coreos.com/v1beta2`. Fields in bold are \
                    required within their parent.\n"
        .to_owned();
    for crd in crds {
        let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        page += &format!(
            "\n## {}\n\n{}\n",
            text(&crd["spec"]["names"]["kind"]),
            text(&root["description"])
        );
        for half in ["spec", "status"] {
            page += &format!("\n| `{half}` | Type | Meaning |\n|---|---|---|\n");
            page.extend(rows("", &root["properties"][half]));
        }
    }
    page
}

fn rows(prefix: &str, schema: &Value) -> Vec<String> {
    let mut fields: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .collect();
    fields.sort_by_key(|(name, _)| name.to_lowercase());
    let mut table = Vec::new();
    for (name, field) in fields {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == name));
        let bold = if is_required { "**" } else { "" };
        table.push(format!(
            "| {bold}`{prefix}{name}`{bold} | {} | {} |\n",
            type_of(field),
            text(&field["description"])
        ));
        if !BORROWED.contains(&name.as_str()) {
            table.extend(rows(&format!("{prefix}{name}."), field));
            table.extend(rows(&format!("{prefix}{name}[]."), &field["items"]));
        }
    }
    table
}

fn type_of(field: &Value) -> &str {
    match field["type"].as_str() {
        Some("array") => "list",
        Some("object") if field.get("additionalProperties").is_some() => "map",
        Some(other) => other,
        None => "quantity",
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('\n', " ")
}
