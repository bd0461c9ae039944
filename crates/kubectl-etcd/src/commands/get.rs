//! `get`: a key or a prefix, as it was.

use anyhow::bail;
use etcd_operator_past::{KeyRow, Question, Row, Scope, Target};

use crate::{
    connection::Connection,
    output::{self, Format},
    past::{Answer, KeyFlags, SourceFlags, advice_if_empty, moment},
};

/// The flags of `get`.
#[derive(clap::Args)]
pub struct Get {
    #[command(flatten)]
    keys: KeyFlags,
    /// A time, a duration ago or a revision [default: the latest in the backup]
    #[arg(long, value_parser = moment::parse, allow_hyphen_values = true, value_name = "MOMENT")]
    at: Option<Target>,
    /// Exactly this revision
    #[arg(long, conflicts_with = "at", value_parser = clap::value_parser!(i64).range(1..))]
    revision: Option<i64>,
    /// Leave the values out
    #[arg(long)]
    keys_only: bool,
    /// Print just one key's value, byte for byte, into a file or a pipe
    #[arg(long, conflicts_with_all = ["keys_only", "prefix", "output"])]
    raw: bool,
    #[command(flatten)]
    source: SourceFlags,
}

impl Get {
    /// Prints each key, and under it its value. A single key that did not exist is a failure.
    pub async fn run(self, connection: &Connection, format: Option<Format>) -> anyhow::Result<()> {
        let subject = self.keys.subject()?;
        let is_one_key = matches!(subject.scope, Scope::Key(_));
        let advice = advice_if_empty(&subject.scope);
        let at = self.revision.map(Target::Revision).or(self.at);
        let question = Question::Get {
            scope: subject.scope,
            at: at.unwrap_or(Target::Latest),
            with_values: !self.keys_only,
        };
        let cluster_name = subject.cluster_name.as_deref();
        let answer = self.source.ask(connection, cluster_name, question).await?;

        let point = answer.describe_points();
        if is_one_key && answer.items.is_empty() {
            bail!("the key did not exist at {point}. history tells when it did.{advice}");
        }
        eprintln!("Keys at {point}: {}", answer.items.len());
        if answer.items.is_empty() && !advice.is_empty() {
            eprintln!("{}", advice.trim_start());
        }
        match keys(&answer).next().and_then(|row| row.value.as_ref()) {
            Some(value) if self.raw => output::print_raw(value),
            _ => answer.show(format, text),
        }
    }
}

fn keys(answer: &Answer) -> impl Iterator<Item = &KeyRow> {
    answer.items.iter().filter_map(|row| match row {
        Row::Key(key) => Some(key),
        _ => None,
    })
}

/// As etcdctl prints them.
fn text(answer: &Answer) -> String {
    let mut text = String::new();
    for row in keys(answer) {
        text += &format!("{}\n", row.key);
        if let Some(value) = &row.value {
            text += &output::safe_lines(value);
        }
    }
    text
}
