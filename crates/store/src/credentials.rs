//! Reads an AWS Secret. Only keys and the region are taken: a profile can also name commands, files and URLs,
//! and following those would lend the operator's identity to whoever wrote the Secret.

use ini::{Ini, ParseOption, Properties};

use crate::Error;

const DEFAULT_REGION: &str = "us-east-1";

pub struct Credentials {
    pub(crate) keys: aws_sdk_s3::config::Credentials,
    pub(crate) region: String,
}

impl Credentials {
    /// `entry` gives the value of one of the Secret's keys.
    pub fn read(secret: &str, entry: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self, Error> {
        let fault = |problem: String| Error::Credentials { secret: secret.to_owned(), problem };
        let profile = |name: &str| entry(name).map(|bytes| default_profile(name, &bytes)).transpose().map_err(fault);
        let credentials =
            profile("credentials")?.ok_or_else(|| fault("does not exist, or has no key named credentials".into()))?;
        let config = profile("config")?.unwrap_or_default();
        let value =
            |name: &str| [&credentials, &config].into_iter().find_map(|it| it.get(name).filter(|it| !it.is_empty()));
        let required =
            |name: &str| value(name).ok_or_else(|| fault(format!("has no {name} under [default] in its credentials")));
        let (id, key) = (required("aws_access_key_id")?, required("aws_secret_access_key")?);
        let token = value("aws_session_token").map(str::to_owned);
        Ok(Self {
            keys: aws_sdk_s3::config::Credentials::new(id, key, token, None, "Secret"),
            region: value("region").unwrap_or(DEFAULT_REGION).to_owned(),
        })
    }
}

fn default_profile(name: &str, bytes: &[u8]) -> Result<Properties, String> {
    let text = String::from_utf8_lossy(bytes);
    let verbatim = ParseOption { enabled_escape: false, ..Default::default() };
    // The parser's message can quote the file, so only the line number is passed on.
    let file = Ini::load_from_str_opt(text.trim_start_matches('\u{feff}'), verbatim)
        .map_err(|error| format!("has a {name} file that cannot be read near line {}", error.line))?;
    let sections = [Some("default"), Some("profile default"), None];
    Ok(sections.into_iter().find_map(|section| file.section(section)).cloned().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(credentials: &str, config: Option<&str>) -> Result<Credentials, String> {
        let entry = |key: &str| if key == "config" { config } else { Some(credentials) }.map(Vec::from);
        Credentials::read("aws", entry).map_err(|error| error.to_string())
    }

    #[test]
    fn takes_files_as_people_save_them() {
        let file = "\u{feff}[default]\r\naws_access_key_id = id\r\naws_secret_access_key=a/b+c\\d= \r\n";
        let found = read(file, Some("[default]\nregion = eu-west-1\ns3 =\n  max_queue_size = 9\n")).unwrap();
        assert_eq!((found.keys.access_key_id(), found.keys.secret_access_key()), ("id", "a/b+c\\d="));
        assert_eq!(found.region, "eu-west-1");
        assert_eq!(read(file, None).unwrap().region, "us-east-1");
    }

    #[test]
    fn names_what_is_missing_and_runs_no_command() {
        let problem = read("[default]\ncredential_process = /bin/true\n", None).err().unwrap();
        assert_eq!(problem, "the Secret aws has no aws_access_key_id under [default] in its credentials");
        let problem = Credentials::read("aws", |_| None).err().unwrap().to_string();
        assert_eq!(problem, "the Secret aws does not exist, or has no key named credentials");
        assert!(!read("[default\nhunter2", None).err().unwrap().contains("hunter2"));
    }
}
