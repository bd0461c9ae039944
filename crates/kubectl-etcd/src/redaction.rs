//! Keeps what may be secret out of a report. etcd logs its variables, and a Pod's status quotes the end of its log.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const HIDDEN: &str = "(hidden)";
const TELLING_NAMES: [&str; 5] = ["PASS", "TOKEN", "SECRET", "KEY", "CREDENTIAL"];
/// A shorter value is hidden where it is set, and not wherever the same letters occur.
const SHORTEST_SECRET: usize = 4;

#[derive(Default)]
pub struct Secrets {
    values: BTreeSet<String>,
    /// Variables that come from Secrets. Their values are unknown here, so every line that names one goes.
    variables: BTreeSet<String>,
}

fn is_telling(name: &str) -> bool {
    TELLING_NAMES
        .iter()
        .any(|word| name.to_uppercase().contains(word))
}

impl Secrets {
    /// Finds them in these objects, and hides them there.
    pub fn take_from<'a>(objects: impl Iterator<Item = &'a mut Value>) -> Self {
        let (mut secrets, mut objects) = (Self::default(), objects.collect::<Vec<_>>());
        objects.iter_mut().for_each(|object| secrets.find(object));
        objects
            .iter_mut()
            .for_each(|object| secrets.scrub_within(object));
        secrets
    }

    pub fn scrub(&self, text: &str) -> String {
        let tells = |line: &str| {
            self.variables
                .iter()
                .any(|name| line.contains(name) && line != name)
        };
        let lines = text.split_inclusive('\n').map(|line| {
            if tells(line) {
                format!("{HIDDEN}\n")
            } else {
                line.into()
            }
        });
        // In reverse, a value comes before any that it starts with.
        self.values
            .iter()
            .rfold(lines.collect(), |text: String, value| {
                text.replace(value, HIDDEN)
            })
    }

    /// It opens the JSON that annotations and the ledger hold.
    fn find(&mut self, object: &mut Value) {
        match object {
            Value::String(text)
                if let Ok(inner @ Value::Object(_)) = serde_json::from_str(text) =>
            {
                *object = inner;
                self.find(object);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.find(item)),
            Value::Object(fields) => {
                self.find_among(fields);
                fields.values_mut().for_each(|field| self.find(field));
            }
            _ => {}
        }
    }

    fn find_among(&mut self, fields: &mut Map<String, Value>) {
        let flags = fields
            .get_mut("extraArgs")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        flags
            .filter(|(flag, _)| is_telling(flag))
            .for_each(|(_, value)| self.take(value));
        let Some(name) = fields
            .get("name")
            .and_then(Value::as_str)
            .map(str::to_owned)
        else {
            return;
        };
        if let Some(value) = fields
            .get_mut("value")
            .filter(|_| !name.starts_with("ETCD") || is_telling(&name))
        {
            self.take(value);
        }
        self.variables.extend(
            fields
                .get("valueFrom")
                .and_then(|from| from.get("secretKeyRef"))
                .map(|_| name),
        );
    }

    fn take(&mut self, value: &mut Value) {
        let Value::String(text) = value else { return };
        let (quoted, plain) = (
            json!(text).to_string(),
            std::mem::replace(text, HIDDEN.into()),
        );
        let forms = [quoted[1..quoted.len() - 1].to_owned(), plain];
        self.values.extend(
            forms
                .into_iter()
                .filter(|form| form.len() >= SHORTEST_SECRET),
        );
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
        let mut pod = json!({"env": variables, "copy": spec.to_string(), "args": ["--discovery-password=hunter3"], "message": "ETCD_OTHER=hunter4"});
        let secrets = Secrets::take_from([&mut pod].into_iter());
        let log = secrets.scrub(&format!(
            "{}\nETCD_OTHER=hunter4\nkept\n",
            json!("ETCD_ROOT_PASSWORD=hun\"ter2")
        ));
        assert_eq!(log, "\"ETCD_ROOT_PASSWORD=(hidden)\"\n(hidden)\nkept\n");
        let pod = pod.to_string();
        assert!(
            !pod.contains("hun") && pod.contains("12345") && pod.contains("ETCD_OTHER"),
            "{pod}"
        );
    }
}
