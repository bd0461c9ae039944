//! How the old etcd is configured, from its container's command, variables and files. Pure.

use std::{collections::BTreeMap, path::Path};

use etcd_operator_api::names::CLIENT_PORT;
use etcd_operator_etcd::Setup as CommandLine;
use k8s_openapi::api::core::v1::{Container, EnvVar, KeyToPath, Volume};

use super::old::{Entries, Old};

/// Where Bitnami's image looks for a file that takes the place of the variables.
const BITNAMI_CONFIG_FILE: &str = "/opt/bitnami/etcd/conf/etcd.yaml";

/// The old etcd's settings.
pub struct Setup<'a> {
    old: &'a Old,
    container: &'a Container,
    /// By the name of etcd's flag, whether it was given as one or as a variable.
    pub flags: BTreeMap<String, String>,
}

impl<'a> Setup<'a> {
    pub fn of(old: &'a Old) -> anyhow::Result<Self> {
        let container = old.container()?;
        let mut setup = Self {
            old,
            container,
            flags: BTreeMap::new(),
        };
        for (name, value) in setup.variables() {
            if let Some(flag) = name.strip_prefix("ETCD_") {
                setup
                    .flags
                    .insert(flag.to_lowercase().replace('_', "-"), value);
            }
        }
        // A script's words are near enough to a command line.
        let arguments = container.command.iter().chain(&container.args).flatten();
        let words = arguments.flat_map(|argument| argument.split_whitespace());
        let words = words.filter(|word| *word != "\\");
        for (flag, value) in CommandLine::parse_flags(words) {
            setup
                .flags
                .insert(flag, value.trim_matches(['"', '\'', '\\', ';']).to_owned());
        }
        setup.read_config_file();
        Ok(setup)
    }

    fn variables(&self) -> BTreeMap<String, String> {
        let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
        let mut variables = BTreeMap::new();
        for source in self.container.env_from.iter().flatten() {
            let of_secret = source
                .secret_ref
                .as_ref()
                .and_then(|from| self.old.secrets.get(&from.name));
            let of_map = source
                .config_map_ref
                .as_ref()
                .and_then(|from| self.old.config_maps.get(&from.name));
            let prefix = source.prefix.as_deref().unwrap_or_default();
            for (name, value) in of_secret.or(of_map).into_iter().flatten() {
                variables.insert(format!("{prefix}{name}"), text(value));
            }
        }
        for variable in self.container.env.iter().flatten() {
            let value = variable
                .value
                .clone()
                .or_else(|| self.referenced(variable).map(text));
            variables.extend(value.map(|value| (variable.name.clone(), value)));
        }
        variables
    }

    fn referenced(&self, variable: &EnvVar) -> Option<&Vec<u8>> {
        let source = variable.value_from.as_ref()?;
        if let Some(from) = &source.secret_key_ref {
            return self.old.secrets.get(&from.name)?.get(&from.key);
        }
        let from = source.config_map_key_ref.as_ref()?;
        self.old.config_maps.get(&from.name)?.get(&from.key)
    }

    fn read_config_file(&mut self) {
        let path = self.flag("config-file").unwrap_or(BITNAMI_CONFIG_FILE);
        let Some(file) = self.file(path) else {
            return;
        };
        let text = String::from_utf8_lossy(file);
        let parsed: BTreeMap<String, serde_json::Value> =
            serde_saphyr::from_str(&text).unwrap_or_default();
        let mut add = |flag: String, value: &serde_json::Value| {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            if !value.is_null() {
                self.flags.insert(flag, text);
            }
        };
        for (name, value) in &parsed {
            let prefix = match name.as_str() {
                "client-transport-security" => "",
                "peer-transport-security" => "peer-",
                _ => {
                    add(name.clone(), value);
                    continue;
                }
            };
            for (inner, value) in value.as_object().into_iter().flatten() {
                add(format!("{prefix}{inner}"), value);
            }
        }
    }

    /// `None` if it is unset or empty.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.flag(flag)
            .is_some_and(|value| ["true", "1", "t"].contains(&value.to_lowercase().as_str()))
    }

    pub fn has_client_tls(&self) -> bool {
        self.flag("listen-client-urls")
            .is_some_and(|urls| urls.contains("https://"))
    }

    pub fn has_peer_tls(&self) -> bool {
        self.flag("listen-peer-urls")
            .is_some_and(|urls| urls.contains("https://"))
    }

    pub fn client_port(&self) -> u16 {
        let first = self
            .flag("listen-client-urls")
            .and_then(|urls| urls.split(',').next());
        let port = first.and_then(|url| url.rsplit(':').next()?.parse().ok());
        port.unwrap_or(CLIENT_PORT)
    }

    /// Root's password, as Bitnami's image takes it.
    pub fn root_password(&self) -> Option<&[u8]> {
        let given = self.flag("root-password").map(str::as_bytes);
        self.file_of("root-password-file").or(given)
    }

    /// The file that a flag names.
    pub fn file_of(&self, flag: &str) -> Option<&'a [u8]> {
        self.file(self.flag(flag)?)
    }

    /// A file in the container, if it comes from a Secret or a ConfigMap.
    fn file(&self, path: &str) -> Option<&'a [u8]> {
        let volumes = self.old.pod_spec().ok()?.volumes.as_ref()?;
        self.container
            .volume_mounts
            .iter()
            .flatten()
            .find_map(|mount| {
                let within = Path::new(path).strip_prefix(&mount.mount_path).ok()?;
                let name = match &mount.sub_path {
                    Some(sub_path) if within.as_os_str().is_empty() => sub_path.clone(),
                    Some(sub_path) => format!("{sub_path}/{}", within.display()),
                    None => within.display().to_string(),
                };
                let volume = volumes.iter().find(|volume| volume.name == mount.name)?;
                self.file_in(volume, &name)
            })
    }

    fn file_in(&self, volume: &Volume, name: &str) -> Option<&'a [u8]> {
        let in_secret = |secret: &str, items| entry_at(self.old.secrets.get(secret)?, items, name);
        let in_config_map =
            |map: &str, items| entry_at(self.old.config_maps.get(map)?, items, name);
        if let Some(from) = &volume.secret {
            return in_secret(from.secret_name.as_ref()?, &from.items);
        }
        if let Some(from) = &volume.config_map {
            return in_config_map(&from.name, &from.items);
        }
        let sources = volume.projected.as_ref()?.sources.as_ref()?;
        sources
            .iter()
            .find_map(|source| match (&source.secret, &source.config_map) {
                (Some(from), _) => in_secret(&from.name, &from.items),
                (_, Some(from)) => in_config_map(&from.name, &from.items),
                _ => None,
            })
    }
}

/// The value that a volume shows under this name.
fn entry_at<'a>(
    entries: &'a Entries,
    items: &Option<Vec<KeyToPath>>,
    name: &str,
) -> Option<&'a [u8]> {
    let key = match items {
        Some(items) => &items.iter().find(|item| item.path == name)?.key,
        None => name,
    };
    entries.get(key).map(Vec::as_slice)
}
