//! Keeps what may be secret out of a report. etcd logs its variables, and a Pod's status quotes the
//! end of its log.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const HIDDEN: &str = "(hidden)";
/// A flag or a variable with one of these in its name may hold a secret.
const SENSITIVE_WORDS: [&str; 5] = ["PASS", "TOKEN", "SECRET", "KEY", "CREDENTIAL"];
/// A shorter value is hidden where it is set, and not wherever the same letters occur.
const SHORTEST_SECRET: usize = 4;

/// What must not appear in a report.
#[derive(Default)]
pub struct Secrets {
    values: BTreeSet<String>,
    /// Variables that come from Secrets. Their values are unknown here, so every line that names
    /// one goes.
    variables: BTreeSet<String>,
}

impl Secrets {
    /// Finds them in these objects, and hides them there.
    pub fn take_from<'a>(objects: impl Iterator<Item = &'a mut Value>) -> Self {
        let mut objects: Vec<_> = objects.collect();
        let mut secrets = Self::default();
        // Two passes, since a secret that one object sets may be quoted in an earlier one.
        for object in &mut objects {
            secrets.take_within(object);
        }
        for object in &mut objects {
            secrets.scrub_within(object);
        }
        secrets
    }

    /// The text, with each secret value hidden, and each line that may hold one.
    pub fn scrub(&self, text: &str) -> String {
        let mut scrubbed = String::new();
        for line in text.split_inclusive('\n') {
            if self.may_quote_a_variable(line) {
                scrubbed += HIDDEN;
                scrubbed += "\n";
            } else {
                scrubbed += line;
            }
        }
        // In reverse, a value comes before any that it starts with.
        for value in self.values.iter().rev() {
            scrubbed = scrubbed.replace(value, HIDDEN);
        }
        scrubbed
    }

    /// A variable's name alone, as a Pod's spec has it, gives nothing away.
    fn may_quote_a_variable(&self, line: &str) -> bool {
        self.variables
            .iter()
            .any(|name| line.contains(name) && line != name)
    }

    fn scrub_within(&self, object: &mut Value) {
        match object {
            Value::String(text) => *text = self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_within(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| self.scrub_within(field)),
            _ => {}
        }
    }

    fn take_within(&mut self, object: &mut Value) {
        match object {
            Value::String(text) => {
                // Annotations and the ledger hold JSON, which may hold a spec.
                if let Ok(embedded @ Value::Object(_)) = serde_json::from_str(text) {
                    *object = embedded;
                    self.take_within(object);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.take_within(item)),
            Value::Object(fields) => {
                self.take_from_extra_args(fields);
                self.take_from_variable(fields);
                fields
                    .values_mut()
                    .for_each(|field| self.take_within(field));
            }
            _ => {}
        }
    }

    fn take_from_extra_args(&mut self, fields: &mut Map<String, Value>) {
        let Some(Value::Object(flags)) = fields.get_mut("extraArgs") else {
            return;
        };
        for (flag, value) in flags {
            if is_sensitive(flag) {
                self.take(value);
            }
        }
    }

    /// Any object with a `name` may be an environment variable.
    fn take_from_variable(&mut self, fields: &mut Map<String, Value>) {
        let Some(Value::String(name)) = fields.get("name").cloned() else {
            return;
        };
        let is_plain_etcd_setting = name.starts_with("ETCD") && !is_sensitive(&name);
        if !is_plain_etcd_setting && let Some(value) = fields.get_mut("value") {
            self.take(value);
        }
        if let Some(source) = fields.get("valueFrom")
            && source.get("secretKeyRef").is_some()
        {
            self.variables.insert(name);
        }
    }

    /// Hides a value, and remembers it both as it is and as a JSON log would quote it.
    fn take(&mut self, value: &mut Value) {
        let Value::String(text) = value else { return };
        let plain = std::mem::replace(text, HIDDEN.into());
        let quoted = json!(plain).to_string();
        let escaped = quoted[1..quoted.len() - 1].to_owned();
        for form in [escaped, plain] {
            if form.len() >= SHORTEST_SECRET {
                self.values.insert(form);
            }
        }
    }
}

fn is_sensitive(name: &str) -> bool {
    let name = name.to_uppercase();
    SENSITIVE_WORDS.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_hidden_wherever_it_was_copied_to() {
        let variables = json!([
            {"name": "ETCD_ROOT_PASSWORD", "value": "hun\"ter2"},
            {"name": "ETCD_OTHER", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
            {"name": "ETCD_MAX_WALS", "value": "12345"},
        ]);
        let spec = json!({"etcdEnv": variables, "extraArgs": {"discovery-password": "hunter3"}});
        let mut pod = json!({
            "env": variables,
            "copy": spec.to_string(),
            "args": ["--discovery-password=hunter3"],
            "message": "ETCD_OTHER=hunter4",
        });
        let secrets = Secrets::take_from([&mut pod].into_iter());

        let json_line = json!("ETCD_ROOT_PASSWORD=hun\"ter2");
        let log = secrets.scrub(&format!("{json_line}\nETCD_OTHER=hunter4\nkept\n"));
        assert_eq!(log, "\"ETCD_ROOT_PASSWORD=(hidden)\"\n(hidden)\nkept\n");

        let pod = pod.to_string();
        assert!(!pod.contains("hun"), "{pod}");
        assert!(pod.contains("12345"), "{pod}");
        assert!(pod.contains("ETCD_OTHER"), "{pod}");
    }
}
