//! Which keys a command asks about, as they are typed.

use anyhow::{Context, bail};
use base64::{Engine, engine::general_purpose::STANDARD};
use etcd_operator_past::Scope;

/// `[CLUSTER] KEY`, or `[CLUSTER] --prefix PREFIX`.
#[derive(clap::Args)]
pub struct KeyFlags {
    /// The key, after the EtcdCluster's name if that is needed
    #[arg(value_name = "[NAME] KEY", num_args = 0..=2)]
    words: Vec<String>,
    /// Every key that starts with this. As for etcdctl, it can also follow the key
    #[arg(long, num_args = 0..=1)]
    prefix: Option<Option<String>>,
    /// The key or prefix is in base64, as -o json shows one that is not text
    #[arg(long)]
    base64: bool,
}

/// What those come to.
#[derive(Debug, PartialEq)]
pub struct Subject {
    pub cluster_name: Option<String>,
    pub scope: Scope,
}

impl KeyFlags {
    pub fn subject(&self) -> anyhow::Result<Subject> {
        let mut words = self.words.clone();
        let Some(text) = self.prefix.clone().flatten().or_else(|| words.pop()) else {
            bail!("name a key, or give --prefix. --prefix '' has every key");
        };
        if words.len() > 1 {
            bail!("give either a key or --prefix with a prefix, and not both");
        }
        if words.iter().any(|name| name.contains('/')) {
            bail!("give the cluster's name first, and then the one key");
        }
        let mut bytes = text.into_bytes();
        if self.base64 {
            bytes = STANDARD.decode(bytes).context("the key is not base64")?;
        }
        Ok(Subject {
            cluster_name: words.pop(),
            scope: match self.prefix {
                Some(_) => Scope::Prefixes(vec![bytes]),
                None => Scope::Key(bytes),
            },
        })
    }
}

/// The slip that may be why nothing was found, as a sentence after a space. Or nothing.
pub fn advice_if_empty(scope: &Scope) -> &'static str {
    match scope {
        Scope::Key(_) => " For the keys that start with it, add --prefix.",
        Scope::Prefixes(prefixes) if prefixes.iter().any(|prefix| prefix.ends_with(b"*")) => {
            " A prefix is not a pattern: leave the * out."
        }
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        keys: KeyFlags,
    }

    fn subject(line: &str) -> Option<Subject> {
        let words = std::iter::once("get").chain(line.split_whitespace());
        Line::parse_from(words).keys.subject().ok()
    }

    #[test]
    fn a_prefix_is_taken_in_our_form_and_in_etcdctls() {
        for name in [None, Some("main")] {
            let cluster_name = name.map(str::to_owned);
            let scope = Scope::Prefixes(vec![b"/a".into()]);
            let expected = Some(Subject {
                cluster_name,
                scope,
            });
            for form in ["--prefix /a", "/a --prefix", "--prefix L2E= --base64"] {
                let line = format!("{} {form}", name.unwrap_or_default());
                assert_eq!(subject(&line), expected, "{line}");
            }
        }
        assert_eq!(subject("/a").unwrap().scope, Scope::Key(b"/a".into()));
        assert_eq!(subject(""), None);
        assert_eq!(subject("main /a --prefix /b"), None);
        assert_eq!(subject("/a main"), None);
    }

    #[test]
    fn a_forgotten_flag_and_a_pattern_are_pointed_out() {
        let advice = |line| advice_if_empty(&subject(line).unwrap().scope);
        assert!(advice("/a/").contains("add --prefix"));
        assert!(advice("--prefix /a/*").contains("not a pattern"));
        assert_eq!(advice("--prefix /a/"), "");
    }
}
