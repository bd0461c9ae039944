//! Admission policies that refuse writes in one namespace.

use serde_json::{Value, json};

use crate::Namespace;

impl Namespace {
    /// Refuses one kind of write, unless the CEL expression holds. The policy takes effect a moment
    /// later, replaces any earlier one, and goes with the namespace.
    pub fn admit_only(&self, operation: &str, resource: &str, expression: &str) {
        let name = &self.name;
        let uid = self.kubectl(&format!(
            "get namespace {name} -o jsonpath={{.metadata.uid}}"
        ));
        let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": uid});
        let apply = |kind: &str, spec: Value| {
            self.apply(&json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": {"name": name, "ownerReferences": [owner]},
                "spec": spec,
            }));
        };
        let rule = json!({
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "operations": [operation],
            "resources": [resource],
        });
        let here = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
        apply(
            "ValidatingAdmissionPolicy",
            json!({
                "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
                "validations": [{"expression": expression, "message": "against our policy"}],
            }),
        );
        apply(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": name, "validationActions": ["Deny"]}),
        );
    }

    /// Ends [`Namespace::admit_only`].
    pub fn admit_all(&self) {
        let name = &self.name;
        self.kubectl(&format!("delete validatingadmissionpolicybinding {name}"));
    }
}
