//! Reads an AWS Secret. Only keys and the region are taken: a profile can also name commands, files
//! and URLs, and following those would lend the operator's identity to whoever wrote the Secret.

use aws_sdk_s3::config::Credentials;
use etcd_operator_api::secret::lacks;
use ini::{Ini, ParseOption, Properties};

use super::secret::Secret;
use crate::error::Error;

/// The sections that may hold the default profile, best first. `None` is what precedes any heading.
const DEFAULT_SECTIONS: [Option<&str>; 3] = [Some("default"), Some("profile default"), None];

/// The key of the Secret that holds AWS's file of keys.
const CREDENTIALS_FILE: &str = "credentials";
const KEY_ID: &str = "aws_access_key_id";
const SECRET_KEY: &str = "aws_secret_access_key";

/// The default profile, as each of AWS's two files has it, and as variables do.
pub struct Profile {
    /// Keys of the Secret such as `AWS_ACCESS_KEY_ID`, as Rook and External Secrets write them.
    variables: Properties,
    credentials: Properties,
    config: Properties,
}

impl Profile {
    /// A file that the Secret lacks counts as empty.
    pub fn read(secret: &Secret) -> Result<Self, Error> {
        Ok(Self {
            variables: variables(secret),
            credentials: default_section(secret, CREDENTIALS_FILE)?,
            config: default_section(secret, "config")?,
        })
    }

    /// From the `credentials` file, or else `config`, or else a variable. An empty value counts as
    /// missing.
    fn value(&self, name: &str) -> Option<String> {
        let sections = [&self.credentials, &self.config, &self.variables];
        let settings = sections.into_iter().flat_map(Properties::iter);
        settings
            .filter(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| without_comment(value))
            .find(|value| !value.is_empty())
            .map(str::to_owned)
    }

    /// The bucket's region, if the Secret names one.
    pub fn region(&self) -> Option<String> {
        let names = ["region", "aws_region", "aws_default_region"];
        names.into_iter().find_map(|name| self.value(name))
    }

    /// Whether the Secret is meant to hold keys, and not only a region or a CA.
    pub fn is_meant_to_have_keys(&self, secret: &Secret) -> bool {
        let mut variables = self.variables.iter().map(|(name, _)| name);
        secret.entries.contains_key(CREDENTIALS_FILE)
            || variables.any(|name| [KEY_ID, SECRET_KEY].contains(&name))
    }

    /// The access keys, or an error that says what the Secret lacks.
    pub fn keys(&self, secret: &Secret) -> Result<Credentials, Error> {
        let required = |name: &str| self.value(name).ok_or_else(|| self.lack_of(name, secret));
        let id = required(KEY_ID)?;
        let key = required(SECRET_KEY)?;
        let session_token = self.value("aws_session_token");
        Ok(Credentials::new(id, key, session_token, None, "Secret"))
    }

    fn lack_of(&self, name: &str, secret: &Secret) -> Error {
        if secret.entries.contains_key(CREDENTIALS_FILE) {
            return secret.error(format!("has no {name} under [default] in its credentials"));
        }
        let wanted = if self.is_meant_to_have_keys(secret) {
            name.to_uppercase()
        } else {
            format!("{CREDENTIALS_FILE}, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        };
        secret.error(lacks(&wanted, secret.entries.keys()))
    }
}

fn variables(secret: &Secret) -> Properties {
    let mut variables = Properties::new();
    // Backwards, so that the usual spelling, in upper case, is the one that stays.
    for key in secret.entries.keys().rev() {
        let name = key.to_lowercase();
        if name.starts_with("aws_") {
            variables.insert(name, secret.text(key).unwrap_or_default());
        }
    }
    variables
}

/// A comment starts after a space, so a `#` within a key stays.
fn without_comment(value: &str) -> &str {
    let mut marks = value.match_indices(['#', ';']).map(|(index, _)| index);
    let start = marks.find(|index| value[..*index].ends_with([' ', '\t']));
    value[..start.unwrap_or(value.len())].trim_end()
}

fn default_section(secret: &Secret, file_name: &str) -> Result<Properties, Error> {
    let text = secret.text(file_name).unwrap_or_default();
    let verbatim = ParseOption {
        enabled_escape: false,
        ..Default::default()
    };
    let file = Ini::load_from_str_opt(&text, verbatim).map_err(|error| {
        // The parser's message can quote the file, so only the line number is passed on.
        let line = error.line;
        secret.error(format!(
            "has a {file_name} file that cannot be read near line {line}"
        ))
    })?;
    let section = DEFAULT_SECTIONS
        .into_iter()
        .find_map(|name| file.section(name));
    Ok(section.cloned().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::testing::{arbitrary_bytes, damage, for_seeds};

    #[derive(Debug)]
    struct Found {
        keys: Credentials,
        region: Option<String>,
    }

    fn read(files: &[(&str, &[u8])]) -> Result<Found, Error> {
        let entries = files
            .iter()
            .map(|(name, contents)| (name.to_string(), contents.to_vec()))
            .collect();
        let secret = Secret {
            name: Some("aws"),
            entries: &entries,
            ca_bundle: None,
        };
        let profile = Profile::read(&secret)?;
        Ok(Found {
            keys: profile.keys(&secret)?,
            region: profile.region(),
        })
    }

    fn problem(files: &[(&str, &[u8])]) -> String {
        read(files).unwrap_err().to_string()
    }

    /// In the alphabet of base64, as AWS's keys are.
    fn arbitrary_key(random: &mut Rng) -> String {
        let length = random.usize(20..60);
        (0..length)
            .map(|_| char::from(*random.choice(b"ABCXYZabcxyz0189+/=").unwrap()))
            .collect()
    }

    /// A file with this default profile between two others, in one of the ways that people write
    /// it.
    fn arbitrary_file(random: &mut Rng, settings: &[(&str, &str)]) -> Vec<u8> {
        let heading = random.choice(["[default]", "[profile default]"]).unwrap();
        let mut own_lines = vec!["# a comment".to_owned(), String::new()];
        for (name, value) in settings {
            let equals = random.choice(["=", " = ", "\t=  "]).unwrap();
            own_lines.push(format!("{name}{equals}{value}"));
        }
        random.shuffle(&mut own_lines);

        let mut lines = vec!["[before]", "aws_access_key_id = wrong", heading];
        lines.extend(own_lines.iter().map(String::as_str));
        lines.extend(["[after]", "aws_session_token = wrong", "region = wrong"]);
        let byte_order_mark = random.choice(["", "\u{feff}"]).unwrap();
        let line_ending = random.choice(["\n", "\r\n"]).unwrap();
        format!("{byte_order_mark}{}", lines.join(line_ending)).into_bytes()
    }

    #[test]
    fn takes_files_as_people_save_them() {
        let file =
            "\u{feff}[default]\r\naws_access_key_id = id\r\naws_secret_access_key=a/b+c\\d= \r\n";
        let config = b"[default]\nregion = eu-west-1\ns3 =\n  max_queue_size = 9\n";
        let found = read(&[("credentials", file.as_bytes()), ("config", config)]).unwrap();
        assert_eq!(found.keys.access_key_id(), "id");
        assert_eq!(found.keys.secret_access_key(), "a/b+c\\d=");
        assert_eq!(found.region.unwrap(), "eu-west-1");
    }

    #[test]
    fn takes_variables_upper_case_keys_and_comments() {
        let file =
            b"[default]\nAWS_ACCESS_KEY_ID = id # ours\nAWS_SECRET_ACCESS_KEY=a#b\t; new\nREGION=r";
        let variables: [(&str, &[u8]); 4] = [
            ("aws_access_key_id", b"stale"),
            ("AWS_ACCESS_KEY_ID", b"id\n"),
            ("AWS_SECRET_ACCESS_KEY", b"a#b"),
            ("AWS_DEFAULT_REGION", b"r"),
        ];
        for found in [read(&[("credentials", file)]), read(&variables)] {
            let found = found.unwrap();
            assert_eq!(found.keys.access_key_id(), "id");
            assert_eq!(found.keys.secret_access_key(), "a#b");
            assert_eq!(found.region.unwrap(), "r");
        }
    }

    #[test]
    fn names_what_is_missing_and_runs_no_command() {
        assert_eq!(
            problem(&[(
                "credentials",
                b"[default]\ncredential_process = /bin/true\n"
            )]),
            "the Secret aws has no aws_access_key_id under [default] in its credentials"
        );
        assert_eq!(
            problem(&[]),
            "the Secret aws does not exist, or is empty. It needs the key credentials, or \
             AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        );
        assert_eq!(
            problem(&[("AWS_ACCESS_KEY_ID", b"id"), ("secret", b"hunter2")]),
            "the Secret aws has no key AWS_SECRET_ACCESS_KEY. Its keys are AWS_ACCESS_KEY_ID, secret"
        );
        assert!(!problem(&[("credentials", b"[default\nhunter2")]).contains("hunter2"));
    }

    #[test]
    fn the_default_profile_reads_back_however_it_is_laid_out() {
        for_seeds(500, |random| {
            let id = arbitrary_key(random);
            let key = arbitrary_key(random);
            let token = random.choice([None, Some("a/token=")]).unwrap();
            let settings = [
                ("aws_access_key_id", id.as_str()),
                ("aws_secret_access_key", key.as_str()),
                ("aws_session_token", token.unwrap_or_default()),
            ];
            let credentials = arbitrary_file(random, &settings);
            let config = arbitrary_file(
                random,
                &[("region", "eu-west-1"), ("aws_access_key_id", "outranked")],
            );

            let found = read(&[("credentials", &credentials), ("config", &config)]).unwrap();
            assert_eq!(found.keys.access_key_id(), id);
            assert_eq!(found.keys.secret_access_key(), key);
            assert_eq!(found.keys.session_token(), token);
            assert_eq!(found.region.unwrap(), "eu-west-1");
        });
    }

    #[test]
    fn a_damaged_file_gives_no_panic_and_no_error_that_quotes_a_key() {
        for_seeds(3000, |random| {
            let key = arbitrary_key(random);
            let settings = [
                ("aws_access_key_id", "id"),
                ("aws_secret_access_key", key.as_str()),
            ];
            let mut file = arbitrary_file(random, &settings);
            damage(random, &mut file);
            if let Err(error) = read(&[("credentials", &file)]) {
                assert!(matches!(error, Error::Credentials { .. }));
                assert!(!error.to_string().contains(&key[..8]));
            }
        });
    }

    #[test]
    fn arbitrary_bytes_hold_no_keys() {
        for_seeds(3000, |random| {
            let mut file = arbitrary_bytes(random, 60);
            for byte in &mut file {
                if random.bool() {
                    *byte = *random.choice(b"[]=:;#\"'\\ \r\n").unwrap();
                }
            }
            let result = read(&[("credentials", &file), ("config", &file)]);
            assert!(matches!(result, Err(Error::Credentials { .. })));
        });
    }
}
