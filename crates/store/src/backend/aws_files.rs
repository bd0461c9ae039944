//! Reads an AWS Secret. Only keys and the region are taken: a profile can also name commands, files and URLs,
//! and following those would lend the operator's identity to whoever wrote the Secret.

use aws_sdk_s3::config::Credentials;
use ini::{Ini, ParseOption, Properties};

use super::Secret;
use crate::Error;

/// The `default` section of the `credentials` file, and of the `config` file.
pub struct Profile([Properties; 2]);

impl Profile {
    pub(super) fn read(secret: &Secret) -> Result<Self, Error> {
        let section = |name: &str| {
            let verbatim = ParseOption {
                enabled_escape: false,
                ..Default::default()
            };
            // The parser's message can quote the file, so only the line number is passed on.
            let file = Ini::load_from_str_opt(&secret.text(name).unwrap_or_default(), verbatim)
                .map_err(|error| {
                    secret.fault(format!(
                        "has a {name} file that cannot be read near line {}",
                        error.line
                    ))
                })?;
            let sections = [Some("default"), Some("profile default"), None];
            Ok::<_, Error>(
                sections
                    .into_iter()
                    .find_map(|section| file.section(section))
                    .cloned()
                    .unwrap_or_default(),
            )
        };
        Ok(Self([section("credentials")?, section("config")?]))
    }

    fn value(&self, name: &str) -> Option<String> {
        self.0
            .iter()
            .find_map(|section| section.get(name).filter(|it| !it.is_empty()))
            .map(str::to_owned)
    }

    pub fn region(&self) -> Option<String> {
        self.value("region")
    }

    pub(super) fn keys(&self, secret: &Secret) -> Result<Credentials, Error> {
        secret.required("credentials")?;
        let required = |name| {
            self.value(name).ok_or_else(|| {
                secret.fault(format!("has no {name} under [default] in its credentials"))
            })
        };
        let (id, key) = (
            required("aws_access_key_id")?,
            required("aws_secret_access_key")?,
        );
        Ok(Credentials::new(
            id,
            key,
            self.value("aws_session_token"),
            None,
            "Secret",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> Result<(Credentials, Option<String>), String> {
        let entries = files
            .iter()
            .map(|(name, text)| (name.to_string(), Vec::from(*text)))
            .collect();
        let secret = Secret {
            name: Some("aws"),
            entries: &entries,
            ca_bundle: None,
        };
        Profile::read(&secret)
            .and_then(|it| Ok((it.keys(&secret)?, it.region())))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn takes_files_as_people_save_them() {
        let file =
            "\u{feff}[default]\r\naws_access_key_id = id\r\naws_secret_access_key=a/b+c\\d= \r\n";
        let config = "[default]\nregion = eu-west-1\ns3 =\n  max_queue_size = 9\n";
        let (keys, region) = read(&[("credentials", file), ("config", config)]).unwrap();
        assert_eq!(
            (keys.access_key_id(), keys.secret_access_key()),
            ("id", "a/b+c\\d=")
        );
        assert_eq!(region.unwrap(), "eu-west-1");
    }

    #[test]
    fn names_what_is_missing_and_runs_no_command() {
        let problem =
            read(&[("credentials", "[default]\ncredential_process = /bin/true\n")]).unwrap_err();
        assert_eq!(
            problem,
            "the Secret aws has no aws_access_key_id under [default] in its credentials"
        );
        assert_eq!(
            read(&[]).unwrap_err(),
            "the Secret aws does not exist, or has no key named credentials"
        );
        assert!(
            !read(&[("credentials", "[default\nhunter2")])
                .unwrap_err()
                .contains("hunter2")
        );
    }
}
