//! Completes `kubectl etcd ...`. kubectl runs this program for that if it finds it under another
//! name.

use clap::{Arg, Command, CommandFactory};
use etcd_operator_api::{EtcdBackup, EtcdCluster};
use kube::ResourceExt;

use crate::{arguments::Arguments, connection::Connection, output};

/// The name under which kubectl looks for this plugin's completer.
pub const PROGRAM: &str = "kubectl_complete-etcd";
/// Tells the shell not to offer file names.
const NO_FILES: &str = ":4";

/// The things whose names come from the API server.
enum Lookup {
    Clusters,
    Members,
    Backups,
}

/// Prints the words that could complete the last of `typed`, one a line.
pub async fn suggest(typed: &[String]) -> anyhow::Result<()> {
    let (partial, before) = match typed.split_last() {
        Some((last, before)) => (last.as_str(), before),
        None => ("", typed),
    };
    let mut lines = String::new();
    for candidate in candidates(before, partial).await {
        if candidate.starts_with(partial) {
            lines += &format!("{candidate}\n");
        }
    }
    output::print(&format!("{lines}{NO_FILES}\n"))
}

/// Every word that could follow `before`.
async fn candidates(before: &[String], partial: &str) -> Vec<String> {
    let mut root = Arguments::command();
    root.build();
    let subcommand = before.iter().find_map(|word| root.find_subcommand(word));
    let command = subcommand.unwrap_or(&root);

    if let Some(previous) = before.last()
        && let Some(flag) = find_flag(command, previous)
        && flag.get_action().takes_values()
    {
        return match flag.get_id().as_str() {
            "backup" => names(Lookup::Backups, before).await,
            "member" => names(Lookup::Members, before).await,
            _ => possible_values(flag),
        };
    }
    if partial.starts_with('-') {
        let long_names = command.get_arguments().filter_map(Arg::get_long);
        return long_names.map(|long| format!("--{long}")).collect();
    }
    match subcommand.map(Command::get_name) {
        None => root
            .get_subcommands()
            .map(Command::get_name)
            .map(str::to_owned)
            .collect(),
        Some("rebuild") => names(Lookup::Members, before).await,
        Some(_) => names(Lookup::Clusters, before).await,
    }
}

fn find_flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| {
        flag.get_long()
            .is_some_and(|long| word == format!("--{long}"))
            || flag
                .get_short()
                .is_some_and(|short| word == format!("-{short}"))
    })
}

fn possible_values(flag: &Arg) -> Vec<String> {
    let values = flag.get_possible_values();
    values
        .iter()
        .map(|value| value.get_name().to_owned())
        .collect()
}

/// Empty if the API server cannot tell, since a shell has no place for an error.
async fn names(lookup: Lookup, before: &[String]) -> Vec<String> {
    list_names(lookup, &connection_from(before))
        .await
        .unwrap_or_default()
}

async fn list_names(lookup: Lookup, connection: &Connection) -> anyhow::Result<Vec<String>> {
    let session = connection.open(None).await?;
    match lookup {
        Lookup::Clusters => {
            let clusters = session.list::<EtcdCluster>().await?;
            Ok(clusters.iter().map(ResourceExt::name_any).collect())
        }
        Lookup::Members => {
            let clusters = session.list::<EtcdCluster>().await?;
            let statuses = clusters.into_iter().filter_map(|cluster| cluster.status);
            let members = statuses.flat_map(|status| status.members.details);
            Ok(members.map(|member| member.name).collect())
        }
        Lookup::Backups => {
            let backups = session.list::<EtcdBackup>().await?;
            Ok(backups.iter().map(ResourceExt::name_any).collect())
        }
    }
}

/// The line is unfinished, so clap cannot parse it.
fn connection_from(words: &[String]) -> Connection {
    let mut connection = Connection::default();
    connection.namespace = flag_value(words, "-n").or(flag_value(words, "--namespace"));
    connection.context = flag_value(words, "--context");
    connection.kubeconfig = flag_value(words, "--kubeconfig").map(Into::into);
    connection
}

/// From `--flag value`, or else from `--flag=value`.
fn flag_value(words: &[String], flag: &str) -> Option<String> {
    if let Some(pair) = words.windows(2).find(|pair| pair[0] == flag) {
        return Some(pair[1].clone());
    }
    let prefix = format!("{flag}=");
    let value = words.iter().find_map(|word| word.strip_prefix(&prefix))?;
    Some(value.to_owned())
}
