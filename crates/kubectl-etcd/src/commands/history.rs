//! `history`: each change to a key or a prefix, with its revision and its time.

use etcd_operator_past::{Action, ChangeRow, Question, Row, Target};
use indicatif::HumanBytes;
use jiff::Timestamp;

use crate::{
    connection::Connection,
    output::{self, Format, heading, or_dash, table},
    past::{Answer, KeyFlags, SourceFlags, advice_if_empty, moment},
};

/// The flags of `history`.
#[derive(clap::Args)]
pub struct History {
    #[command(flatten)]
    keys: KeyFlags,
    /// Only the changes after this time, duration ago or revision [default: all in the backup]
    #[arg(long, value_parser = moment::parse, allow_hyphen_values = true, value_name = "MOMENT")]
    since: Option<Target>,
    /// Also print the values
    #[arg(long)]
    values: bool,
    #[command(flatten)]
    source: SourceFlags,
}

impl History {
    /// Prints the changes, oldest first.
    pub async fn run(self, connection: &Connection, format: Option<Format>) -> anyhow::Result<()> {
        let subject = self.keys.subject()?;
        let advice = advice_if_empty(&subject.scope);
        let question = Question::History {
            scope: subject.scope,
            since: self.since,
            with_values: self.values,
        };
        let cluster_name = subject.cluster_name.as_deref();
        let answer = self.source.ask(connection, cluster_name, question).await?;
        answer.show(format, text)?;

        let mut changes = answer.items.iter().filter_map(change_of).peekable();
        if changes.peek().is_none() {
            let span = match self.since {
                Some(Target::Time(time)) if time > Timestamp::now() => {
                    " after --since, which is in the future"
                }
                Some(_) => " after --since",
                None => "",
            };
            eprintln!("No change was found{span}.{advice}");
        }
        if let Some(last) = changes.rfind(|change| change.action == Action::Delete) {
            let before = last.revision - 1;
            eprintln!("The last revision before the last deletion is {before}.");
        }
        Ok(())
    }
}

fn change_of(row: &Row) -> Option<&ChangeRow> {
    match row {
        Row::Change(change) => Some(change),
        _ => None,
    }
}

/// A gap is a line of its own, between the table's.
fn text(answer: &Answer) -> String {
    let mut rows = vec![heading("REVISION TIME CHANGE KEY DETAIL")];
    rows.extend(answer.items.iter().filter_map(change_of).map(cells));
    let table = table(&rows);
    let mut lines = table.split_inclusive('\n');
    let mut text = lines.next().unwrap_or_default().to_owned();
    for row in &answer.items {
        match row {
            Row::Gap { message } => text += &format!("-- {message}\n"),
            _ => text += lines.next().unwrap_or_default(),
        }
    }
    text
}

fn cells(change: &ChangeRow) -> output::Row {
    let time = change.time.map(|time| {
        if change.is_time_exact {
            format!("{time:.3}")
        } else {
            format!("by {time:.0}")
        }
    });
    let verb = match change.action {
        Action::Delete => "delete",
        _ => "put",
    };
    let wildcard = if change.count > 1 { "*" } else { "" };
    vec![
        change.revision.to_string(),
        or_dash(time),
        verb.to_owned(),
        format!("{}{wildcard}", change.key),
        detail(change),
    ]
}

fn detail(change: &ChangeRow) -> String {
    let mut parts = Vec::new();
    if change.count > 1 {
        parts.push(format!("{} keys", change.count));
    }
    if change.action == Action::Delete && change.deleted_in_revision > change.count {
        let all = change.deleted_in_revision;
        parts.push(format!("of {all} deleted at once"));
    }
    parts.extend(change.bytes.map(|size| HumanBytes(size as u64).to_string()));
    parts.extend(change.lease.as_ref().map(|id| format!("lease {id}")));
    parts.extend(change.value.as_ref().map(|value| format!("value {value}")));
    parts.join(", ")
}
