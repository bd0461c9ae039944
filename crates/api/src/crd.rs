//! The CustomResourceDefinitions: the derived schemas, with the validation rules added.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::{EtcdBackup, EtcdCluster, EtcdMemberRebuild, EtcdRestore, rules};

pub fn all() -> Vec<Value> {
    vec![
        definition::<EtcdCluster>(rules::cluster()),
        definition::<EtcdBackup>(rules::backup()),
        definition::<EtcdRestore>(rules::restore()),
        definition::<EtcdMemberRebuild>(rules::rebuild()),
    ]
}

fn definition<K: CustomResourceExt>(rules: Vec<rules::Rule>) -> Value {
    let mut crd = serde_json::to_value(K::crd()).expect("a CRD serialises");
    let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    loosen(root, false);
    for rules::Rule {
        field,
        rule,
        message,
    } in rules
    {
        let pointer: String = field
            .split_terminator('.')
            .map(|name| format!("/properties/{name}"))
            .collect();
        let schema = root
            .pointer_mut(&pointer)
            .unwrap_or_else(|| panic!("a rule names {field}, which is no field"));
        // The API server prices a rule by the largest value that it could meet.
        match schema["type"].as_str() {
            Some("array") => schema["maxItems"] = json!(256),
            Some("object") if schema.get("additionalProperties").is_some() => {
                schema["maxProperties"] = json!(256)
            }
            _ => {}
        }
        let entry = json!({"rule": rule, "message": message});
        match schema["x-kubernetes-validations"].as_array_mut() {
            Some(entries) => entries.push(entry),
            None => schema["x-kubernetes-validations"] = json!([entry]),
        }
    }
    crd
}

/// Lets a quantity be any number or string, and has the API server drop nulls, so that rules never meet one.
fn loosen(schema: &mut Value, quantity: bool) {
    let Some(fields) = schema.as_object_mut() else {
        return;
    };
    fields.remove("nullable");
    fields.remove("default");
    if let Some(Value::Array(choices)) = fields.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if quantity && fields.get("type") != Some(&json!("object")) {
        fields.retain(|key, _| key == "description");
        fields.insert("x-kubernetes-preserve-unknown-fields".into(), json!(true));
    }
    if let Some(Value::Object(properties)) = fields.get_mut("properties") {
        for (name, property) in properties {
            loosen(
                property,
                crate::decode::QUANTITY_FIELDS.contains(&name.as_str()),
            );
        }
    }
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = fields.get_mut(key) {
            loosen(inner, quantity);
            if let (true, Some(inner)) = (quantity, inner.as_object_mut()) {
                inner.remove("description");
            }
        }
    }
}
