//! The labels and annotations that a user asks for on a cluster's objects.
//!
//! One that Kubernetes would refuse is left out and reported, so that it keeps no Pod from being
//! made.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};

use crate::{
    cluster::EtcdClusterSpec,
    names::{APP_LABEL, PREFIX, VERSION_ANNOTATION},
};

/// Lists the keys that came from the spec, so that one which leaves the spec can be taken off, and
/// those of other tools can stay.
pub const KEYS_ANNOTATION: &str = "etcd.database.coreos.com/from-spec";
/// A PVC has little room beside the ledger.
const MOST_ANNOTATION_BYTES: usize = 16 << 10;
const LONGEST_NAME: usize = 63;
const LONGEST_PREFIX: usize = 253;

/// Parts of the keys of annotations that name a port, a volume or a container of the members.
const MEMBERS_ANNOTATIONS: [&str; 4] =
    [PREFIX, "prometheus.io/", "velero.io/", "ad.datadoghq.com/"];
/// Parts of the keys of labels that turn a service mesh or a cloud identity on or off.
const PLATFORM_LABELS: [&str; 4] = ["istio.io/", "kuma.io/", "linkerd.io/", "workload.identity/"];

type Entries = BTreeMap<String, String>;

/// What one kind of object is to carry.
#[derive(Clone, Debug, Default)]
pub struct UserMetadata {
    /// The usable labels.
    pub labels: Entries,
    /// The usable annotations.
    pub annotations: Entries,
    /// Why the first of the others was left out.
    pub problem: Option<String>,
}

/// The content of [`KEYS_ANNOTATION`].
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct UserKeys {
    /// Of labels.
    pub labels: BTreeSet<String>,
    /// Of annotations.
    pub annotations: BTreeSet<String>,
}

impl UserKeys {
    /// Those that the object lists, if it has the annotation.
    pub fn listed_on(object: &ObjectMeta) -> Option<Self> {
        let json = object.annotations.as_ref()?.get(KEYS_ANNOTATION)?;
        serde_json::from_str(json).ok()
    }
}

impl UserMetadata {
    /// For any object but a Pod.
    pub fn of(spec: &EtcdClusterSpec) -> Self {
        let mut metadata = Self::default();
        metadata.add_labels("spec.labels", spec.labels.as_ref());
        if let Some(annotations) = &spec.annotations {
            metadata.add_annotations(annotations);
        }
        metadata
    }

    /// For a Pod, where what `spec.pod` says goes first.
    pub fn of_pods(spec: &EtcdClusterSpec) -> Self {
        let mut metadata = Self::of(spec);
        if let Some(pod) = &spec.pod {
            metadata.add_labels("spec.pod.labels", pod.labels.as_ref());
            for (key, _value) in pod.annotations.iter().flatten() {
                metadata.annotations.remove(key);
            }
        }
        metadata
    }

    fn add_labels(&mut self, field: &str, labels: Option<&Entries>) {
        for (key, value) in labels.into_iter().flatten() {
            // The API server refuses these, unless they were stored before it had the rule.
            if is_reserved(key) {
                continue;
            }
            if !is_key(key) || !(value.is_empty() || is_name(value)) {
                self.refuse(format!(
                    "{field} has {key:?}: {value:?}, which is no Kubernetes label. Use up to 63 \
                     letters, digits, dashes, dots and underscores"
                ));
            } else {
                self.labels.insert(key.clone(), value.clone());
            }
        }
    }

    fn add_annotations(&mut self, annotations: &Entries) {
        let sizes = annotations
            .iter()
            .map(|(key, value)| 2 * key.len() + value.len());
        if sizes.sum::<usize>() > MOST_ANNOTATION_BYTES {
            return self.refuse("spec.annotations take over 16 KiB: remove the large ones".into());
        }
        for (key, value) in annotations {
            if key.starts_with(PREFIX) || key == VERSION_ANNOTATION || !is_key(key) {
                self.refuse(format!(
                    "spec.annotations has the key {key:?}, which is reserved or malformed: rename it"
                ));
            } else {
                self.annotations.insert(key.clone(), value.clone());
            }
        }
    }

    fn refuse(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    /// Their keys.
    pub fn keys(&self) -> UserKeys {
        UserKeys {
            labels: self.labels.keys().cloned().collect(),
            annotations: self.annotations.keys().cloned().collect(),
        }
    }

    /// Whether the object has all of them, and none that it was given earlier.
    pub fn is_on(&self, object: &ObjectMeta) -> bool {
        self.is_on_with(object, &UserKeys::listed_on(object).unwrap_or_default())
    }

    /// The same, for an object that is known to have been given these keys.
    pub fn is_on_with(&self, object: &ObjectMeta, given: &UserKeys) -> bool {
        let has_all = |found: &Option<Entries>, wanted: &Entries| {
            let value_of = |key: &String| found.as_ref()?.get(key);
            wanted
                .iter()
                .all(|(key, value)| value_of(key) == Some(value))
        };
        given.labels.iter().eq(self.labels.keys())
            && given.annotations.iter().eq(self.annotations.keys())
            && has_all(&object.labels, &self.labels)
            && has_all(&object.annotations, &self.annotations)
    }

    /// Puts them on the object, in place of those that it lists.
    pub fn put_on(&self, object: &mut ObjectMeta) {
        let earlier = UserKeys::listed_on(object).unwrap_or_default();
        let keys = self.keys();
        if earlier == UserKeys::default() && keys == earlier {
            return;
        }
        let labels = object.labels.get_or_insert_default();
        labels.retain(|key, _| !earlier.labels.contains(key));
        labels.extend(self.labels.clone());

        let annotations = object.annotations.get_or_insert_default();
        annotations.retain(|key, _| !earlier.annotations.contains(key));
        annotations.extend(self.annotations.clone());
        self.list_on(object);
    }

    /// Notes their keys on the object, even if there are none.
    pub fn list_on(&self, object: &mut ObjectMeta) {
        let listed = serde_json::to_string(&self.keys()).expect("keys serialise");
        let annotations = object.annotations.get_or_insert_default();
        annotations.insert(KEYS_ANNOTATION.into(), listed);
    }
}

/// Whether the operator sets labels of this key itself.
pub fn is_reserved(label: &str) -> bool {
    label == APP_LABEL || label.starts_with("etcd_") || label.starts_with(PREFIX)
}

/// Whether an annotation of the members would be wrong on another of the cluster's Pods.
pub fn is_about_members(annotation: &str) -> bool {
    MEMBERS_ANNOTATIONS
        .iter()
        .any(|part| annotation.contains(part))
}

/// Whether every Pod of the cluster needs this label of the members, to be treated as they are.
pub fn is_for_platform(label: &str) -> bool {
    PLATFORM_LABELS.iter().any(|part| label.contains(part))
}

/// A name, after an optional DNS prefix and a slash.
fn is_key(key: &str) -> bool {
    let Some((prefix, name)) = key.split_once('/') else {
        return is_name(key);
    };
    let is_dns_label = |label: &str| {
        is_name(label) && !label.contains(|letter: char| letter == '_' || letter.is_uppercase())
    };
    is_name(name) && prefix.len() <= LONGEST_PREFIX && prefix.split('.').all(is_dns_label)
}

fn is_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    name.len() <= LONGEST_NAME
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name
            .chars()
            .all(|letter| is_plain(letter) || "-_.".contains(letter))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn metadata(labels: Value) -> UserMetadata {
        let spec = json!({"size": 1, "labels": labels});
        UserMetadata::of(&serde_json::from_value(spec).unwrap())
    }

    #[test]
    fn a_key_that_leaves_the_spec_goes_and_those_of_others_stay() {
        let mut object = ObjectMeta {
            labels: Some([("theirs".into(), "1".into())].into()),
            ..ObjectMeta::default()
        };
        metadata(json!({"old": "1", "team": "a"})).put_on(&mut object);
        let edited = metadata(json!({"team": "b"}));
        assert!(!edited.is_on(&object));
        edited.put_on(&mut object);
        assert!(edited.is_on(&object));
        assert_eq!(json!(object.labels), json!({"team": "b", "theirs": "1"}));
    }

    #[test]
    fn what_kubernetes_would_refuse_is_left_out_and_named() {
        for (key, value) in [("a b", "x"), ("a", "x y"), ("A.org/a", "")] {
            let metadata = metadata(json!({key: value, "example.org/good": ""}));
            assert_eq!(Vec::from_iter(metadata.labels.keys()), ["example.org/good"]);
            assert!(metadata.problem.unwrap().contains(key));
        }
    }
}
