//! Completes `kubectl etcd ...`. kubectl runs this program for that if it finds it under another name.

use clap::{Command, CommandFactory};
use etcd_operator_api::{EtcdBackup, EtcdCluster};
use kube::ResourceExt;

use crate::{Arguments, connection::Connection, output};

pub const PROGRAM: &str = "kubectl_complete-etcd";
/// Tells the shell not to offer file names.
const NO_FILES: &str = ":4";

pub async fn suggest(typed: &[String]) -> anyhow::Result<()> {
    let (partial, before) = typed
        .split_last()
        .map_or(("", typed), |(last, before)| (last, before));
    let mut root = Arguments::command();
    root.build();
    let chosen = before.iter().find_map(|word| root.find_subcommand(word));
    let command = chosen.unwrap_or(&root);
    let flag = before.last().and_then(|word| takes_value(command, word));
    let all = match (flag, chosen.map(Command::get_name)) {
        (Some(flag), _) if flag.get_id() == "backup" || flag.get_id() == "member" => {
            names(before, flag.get_id().as_str())
                .await
                .unwrap_or_default()
        }
        (Some(flag), _) => flag
            .get_possible_values()
            .iter()
            .map(|value| value.get_name().to_owned())
            .collect(),
        _ if partial.starts_with('-') => command
            .get_arguments()
            .filter_map(|it| Some(format!("--{}", it.get_long()?)))
            .collect(),
        (_, None) => root
            .get_subcommands()
            .map(|it| it.get_name().to_owned())
            .collect(),
        (_, Some(name)) => names(
            before,
            if name == "rebuild" {
                "member"
            } else {
                "cluster"
            },
        )
        .await
        .unwrap_or_default(),
    };
    let fitting = all
        .iter()
        .map(String::as_str)
        .filter(|word| word.starts_with(partial));
    output::print(
        &fitting
            .chain([NO_FILES])
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    )
}

fn takes_value<'a>(command: &'a Command, word: &str) -> Option<&'a clap::Arg> {
    let is_it = |flag: &&clap::Arg| {
        flag.get_long().is_some_and(|it| word == format!("--{it}"))
            || flag.get_short().is_some_and(|it| word == format!("-{it}"))
    };
    command
        .get_arguments()
        .find(is_it)
        .filter(|flag| flag.get_action().takes_values())
}

async fn names(before: &[String], what: &str) -> anyhow::Result<Vec<String>> {
    let given = |flag: &str| {
        let separate = before
            .windows(2)
            .find(|pair| pair[0] == flag)
            .map(|pair| pair[1].clone());
        separate.or_else(|| {
            before
                .iter()
                .find_map(|word| Some(word.strip_prefix(flag)?.strip_prefix('=')?.to_owned()))
        })
    };
    let mut connection = Connection::default();
    (connection.namespace, connection.context) =
        (given("-n").or(given("--namespace")), given("--context"));
    connection.kubeconfig = given("--kubeconfig").map(Into::into);
    let session = connection.open().await?;
    if what == "backup" {
        return Ok(session
            .list::<EtcdBackup>(false)
            .await?
            .iter()
            .map(ResourceExt::name_any)
            .collect());
    }
    let clusters = session.list::<EtcdCluster>(false).await?.into_iter();
    Ok(match what {
        "member" => clusters
            .filter_map(|it| it.status)
            .flat_map(|it| it.members.details)
            .map(|it| it.name)
            .collect(),
        _ => clusters.map(|it| it.name_any()).collect(),
    })
}
