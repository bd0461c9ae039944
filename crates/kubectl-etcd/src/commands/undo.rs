//! `undo`: shows what an EtcdKeyRestore would change, asks, and creates it.

use anyhow::{anyhow, ensure};
use etcd_operator_api::{
    EtcdCluster, EtcdKeyRestore,
    key_restore::{KeyRestoreMode, KeyRestorePhase},
};
use etcd_operator_past::{Action, Question, Target};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    consent::Consent,
    past::{Answer, BackupFlags, ask_pod, moment},
    session::Session,
    wait::{Progress, Wait, ready_message},
};

/// Of each kind of change, before the question. `--dry-run` lists them all.
const KEYS_SHOWN: usize = 10;

/// The flags of `undo`.
#[derive(clap::Args)]
pub struct Undo {
    /// The EtcdCluster
    name: Option<String>,
    /// The keys that start with this come back. It can be given several times
    #[arg(long = "prefix", required = true, value_name = "PREFIX")]
    prefixes: Vec<String>,
    /// The point to go back to: a time, a duration ago or a revision
    #[arg(long, visible_alias = "revision", value_parser = moment::parse, allow_hyphen_values = true, value_name = "MOMENT")]
    to: Target,
    /// missing only creates keys. exact also resets changed keys, and deletes those made since
    #[arg(long, value_enum, ignore_case = true, default_value = "missing")]
    mode: Mode,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten, next_help_heading = "Source")]
    backup: BackupFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    Missing,
    Exact,
}

impl Undo {
    /// Asks the user, unless nothing would change, and then follows the restore to its end.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        ensure!(
            self.prefixes.iter().all(|prefix| !prefix.is_empty()),
            "an empty prefix would be every key: use restore for that"
        );
        let cluster = session.cluster(self.name.as_deref()).await?;
        let cluster_name = cluster.name_any();
        let reading = self.backup.reading(session, Some(&cluster_name)).await?;
        let question = Question::Undo {
            prefixes: self.prefixes.clone(),
            mode: self.mode(),
            to: self.to,
        };
        let plan = ask_pod(session, &reading, question).await?;

        if self.dry_run {
            return plan.show(session.format, |plan| preview(plan, usize::MAX));
        }
        if plan.count(Action::Skip) == plan.items.len() {
            let text = |plan: &Answer| preview(plan, KEYS_SHOWN) + "This would change nothing.\n";
            return plan.show(session.format, text);
        }
        eprint!("{}", preview(&plan, KEYS_SHOWN));
        let spec = self.spec(reading.spec, &plan);
        // Asking the Pod has taken over Ctrl-C, for as long as the process lives.
        tokio::select! {
            result = self.carry_out(session, &cluster, spec) => result,
            _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
        }
    }

    async fn carry_out(
        &self,
        session: &Session,
        cluster: &EtcdCluster,
        spec: Value,
    ) -> anyhow::Result<()> {
        let cluster_name = cluster.name_any();
        let warning = format!(
            "This changes those keys of {}/{cluster_name}, but none that is written from now on.",
            session.namespace
        );
        self.consent.ask_for_undo(&warning, &cluster_name).await?;
        let name = session
            .create_for::<EtcdKeyRestore>(cluster, &format!("{cluster_name}-undo"), spec)
            .await?;
        self.wait.follow(session, &name, progress).await
    }

    fn mode(&self) -> KeyRestoreMode {
        match self.mode {
            Mode::Missing => KeyRestoreMode::Missing,
            Mode::Exact => KeyRestoreMode::Exact,
        }
    }

    /// It changes only what the user was shown.
    fn spec(&self, mut spec: Value, plan: &Answer) -> Value {
        spec["prefixes"] = json!(self.prefixes);
        spec["mode"] = json!(self.mode());
        spec["keepWritesAfter"] = json!(plan.baseline);
        spec["target"] = match self.to {
            Target::Time(time) => json!({"time": time}),
            _ => json!({"revision": plan.points.first().map(|point| point.revision)}),
        };
        spec
    }
}

fn preview(plan: &Answer, keys_shown: usize) -> String {
    let mut text = format!("Going back to {}:\n", plan.describe_points());
    for (action, verb) in [
        (Action::Create, "create"),
        (Action::Update, "update"),
        (Action::Delete, "delete"),
        (Action::Skip, "skip, because of a lease,"),
    ] {
        let count = plan.count(action);
        if count == 0 {
            continue;
        }
        let noun = if count == 1 { "key" } else { "keys" };
        text += &format!("  {verb} {count} {noun}\n");
        let rows = plan.differences().filter(|row| row.action == action);
        for row in rows.take(keys_shown) {
            text += &format!("    {}\n", row.key);
        }
        if count > keys_shown {
            text += "    ... (--dry-run lists them all)\n";
        }
    }
    for note in &plan.notes {
        text += &format!("Note: {note}.\n");
    }
    text
}

fn progress(restore: &EtcdKeyRestore) -> Progress {
    let status = restore.status.clone().unwrap_or_default();
    let message = ready_message(&status.conditions);
    let step = match status.phase {
        None | Some(KeyRestorePhase::Pending) => 0,
        Some(KeyRestorePhase::Running) => 1,
        Some(KeyRestorePhase::Failed) => return Progress::Failed(message),
        Some(KeyRestorePhase::Succeeded) => {
            let before = status.revision_before.unwrap_or_default();
            return Progress::Done(format!(
                "{message}\nTo take this back, undo the same prefixes with --to {before} --mode \
                 exact"
            ));
        }
    };
    Progress::Underway {
        step,
        of: 2,
        message,
    }
}
