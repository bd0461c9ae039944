//! `diff`: which keys were added, changed and deleted between two points.

use std::time::Duration;

use etcd_operator_past::{Action, DifferenceRow, Question, Row, Scope, Target, Text};
use similar::TextDiff;

use crate::{
    connection::Connection,
    output::{Format, safe_lines},
    past::{Answer, SourceFlags, moment},
};

/// For one value. After this the diff is still right, but not the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// The flags of `diff`.
#[derive(clap::Args)]
pub struct Diff {
    /// The EtcdCluster
    name: Option<String>,
    /// The old side: a time, a duration ago or a revision
    #[arg(long, value_parser = moment::parse, allow_hyphen_values = true, value_name = "MOMENT")]
    from: Target,
    /// The new side
    #[arg(long, value_parser = moment::parse, allow_hyphen_values = true, value_name = "MOMENT", default_value = "now")]
    to: Target,
    /// Only the keys that start with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// Also print a unified diff of each value that is text
    #[arg(long)]
    values: bool,
    #[command(flatten)]
    source: SourceFlags,
}

impl Diff {
    /// Prints the keys that differ, in order.
    pub async fn run(self, connection: &Connection, format: Option<Format>) -> anyhow::Result<()> {
        let question = Question::Diff {
            scope: Scope::Prefixes(vec![self.prefix.into()]),
            from: self.from,
            to: self.to,
            with_values: self.values,
        };
        let cluster_name = self.name.as_deref();
        let answer = self.source.ask(connection, cluster_name, question).await?;
        answer.show(format, text)?;
        eprintln!(
            "From {}: {} added, {} changed, {} deleted.",
            answer.describe_points(),
            answer.count(Action::Create),
            answer.count(Action::Update),
            answer.count(Action::Delete)
        );
        Ok(())
    }
}

impl Answer {
    /// The rows of a diff or an undo.
    pub fn differences(&self) -> impl Iterator<Item = &DifferenceRow> {
        self.items.iter().filter_map(|row| match row {
            Row::Difference(difference) => Some(difference),
            _ => None,
        })
    }

    /// How many of those have this action.
    pub fn count(&self, action: Action) -> usize {
        let differences = self.differences();
        differences.filter(|row| row.action == action).count()
    }
}

fn text(answer: &Answer) -> String {
    let mut text = String::new();
    for row in answer.differences() {
        let verb = match row.action {
            Action::Create => "added",
            Action::Delete => "deleted",
            _ => "changed",
        };
        text += &format!("{verb:7}  {}\n", row.key);
        if row.before.is_some() || row.after.is_some() {
            text += &unified(row.before.as_ref(), row.after.as_ref());
        }
    }
    text
}

fn unified(before: Option<&Text>, after: Option<&Text>) -> String {
    let nothing = Text::of(b"");
    let before = before.unwrap_or(&nothing);
    let after = after.unwrap_or(&nothing);
    let (Some(old), Some(new)) = (before.as_plain(), after.as_plain()) else {
        return format!("binary: {} bytes, then {}\n", before.0.len(), after.0.len());
    };
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(old, new);
    let hunks = diff.unified_diff().missing_newline_hint(false).to_string();
    safe_lines(&Text(hunks.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_gets_a_unified_diff_and_anything_else_its_sizes() {
        let before = Text::of(b"a: 1\nb: 2");
        let after = Text::of("a: 1\nb: \u{202e}3".as_bytes());
        assert_eq!(
            unified(Some(&before), Some(&after)),
            "@@ -1,2 +1,2 @@\n a: 1\n-b: 2\n+b: \\u{202e}3\n"
        );
        let binary = Text::of(b"\x1b[2J");
        assert_eq!(unified(None, Some(&binary)), "binary: 0 bytes, then 4\n");
    }
}
