//! Brings the keys back, a few at a time. It can be stopped and started again at any point.

use std::time::Duration;

use etcd_operator_api::{quantity, reason::KeyRestoreReason};
use etcd_operator_database::Keyspace;
use etcd_operator_past::{
    self as past, Reply, Scope, State,
    undo::{Outcome, Plan, Step, Tally, Touched},
};
use tokio::{runtime::Handle, task::JoinHandle};

use super::{Failure, Progress, connection::Connection, follower::Follower};
use crate::helper::{
    protocol::{Ending, Undo},
    source::{Attempts, SourceFlags},
};

/// Below etcd's default limits, of 128 operations and 1.5 MiB. Lower ones are found by trying.
const BATCH_KEYS: usize = 100;
const BATCH_BYTES: u64 = 512 << 10;
/// The part of the quota that is left to the cluster's own clients.
const QUOTA_RESERVE: u64 = 20;
/// How often the download is checked for its end.
const DOWNLOAD_POLL: Duration = Duration::from_millis(50);

/// No failure, since an `Exact` restore to such a point deletes the prefix.
pub const NO_KEYS: &str = "the backup has no key with that prefix at that point. A prefix is not a \
                           pattern, and the point must be before a deletion";

pub async fn run(
    undo: &Undo,
    source: &SourceFlags,
    mut connection: Connection,
    progress: &Progress,
) -> Result<Ending, Failure> {
    let start = match undo.start {
        Some(start) => start,
        None => connection.present().await?,
    };
    connection.cluster_id = Some(start.cluster_id);
    let revision = undo.keep_writes_after.unwrap_or(start.revision);
    let scope = scope_of(&undo.prefixes);

    // The cluster is read and followed during the download, which etcd's history may not outlast.
    let download = download(source.clone(), undo, progress.clone());
    let baseline = connection.baseline(&undo.prefixes, revision).await?;
    let mut follower = Follower::new(Touched::since(revision, scope));
    while !download.is_finished() {
        follower.receive(&mut connection, DOWNLOAD_POLL).await?;
    }
    let state = download.await.expect("the download does not panic")?;
    let plan = Plan::new(&state.keyspace, baseline, undo.mode)?;

    let mut writer = Writer {
        connection,
        follower,
        progress,
        past: &state.keyspace,
        quota_bytes: undo.quota_bytes,
        tally: Tally::default(),
    };
    let outcome = match undo.start {
        Some(_) => writer.write_all(&plan.steps).await,
        None => writer.rehearse(&plan.steps).await,
    };
    let mut ending = match outcome {
        Ok(()) => conclusion(&writer.tally, undo),
        Err(failure) => failure.into_ending(),
    };
    if plan.steps.is_empty() && state.keyspace.entries().len() == 0 {
        ending.message += &format!("; {NO_KEYS}");
    }
    Ok(Ending {
        keys: Some(writer.tally.keys),
        revision_before: Some(start.revision),
        restored: Some(state.point()),
        ..ending
    })
}

pub fn scope_of(prefixes: &[String]) -> Scope {
    Scope::Prefixes(prefixes.iter().cloned().map(Vec::from).collect())
}

/// On a thread of its own, since reading a snapshot blocks.
fn download(
    source: SourceFlags,
    undo: &Undo,
    progress: Progress,
) -> JoinHandle<Result<State, past::Error>> {
    let target = undo.target;
    let scope = scope_of(&undo.prefixes);
    let mut listener = move |reply: Reply| {
        if let Reply::Progress { message, .. } = reply {
            progress.set(message);
        }
        Ok(())
    };
    tokio::task::spawn_blocking(move || {
        let reading = source.read(Attempts::Several, async |backup| {
            backup.state_at(target, scope.clone(), &mut listener).await
        });
        Handle::current().block_on(reading)
    })
}

struct Writer<'a> {
    connection: Connection,
    follower: Follower,
    progress: &'a Progress,
    past: &'a Keyspace,
    /// For an etcd that does not tell its own.
    quota_bytes: u64,
    tally: Tally,
}

impl Writer<'_> {
    async fn rehearse(&mut self, steps: &[Step]) -> Result<(), Failure> {
        self.catch_up().await?;
        for step in steps {
            let outcome = self.follower.touched.outcome(step);
            self.tally.add(step, outcome.unwrap_or(Outcome::Done));
        }
        self.check_room_for(&self.unwritten(steps, usize::MAX))
            .await
    }

    /// Only the watch tells that a step is done, so an answer that is lost does no harm.
    async fn write_all(&mut self, steps: &[Step]) -> Result<(), Failure> {
        self.catch_up().await?;
        self.check_room_for(&self.unwritten(steps, usize::MAX))
            .await?;
        let mut pending = steps;
        let mut batch_keys = BATCH_KEYS;
        loop {
            pending = self.count_settled(pending);
            let Some((first, rest)) = pending.split_first() else {
                return Ok(());
            };
            let total = steps.len();
            let done = total - pending.len();
            self.progress
                .set(format!("writing the keys: {done} of {total}"));

            let mut batch = self.unwritten(pending, batch_keys);
            batch.truncate(fitting_one_request(&batch));
            if self.send(&batch).await? {
                continue;
            }
            batch_keys = batch.len() / 2;
            if batch_keys == 0 {
                self.tally.add(first, Outcome::TooLarge);
                pending = rest;
                batch_keys = BATCH_KEYS;
            }
        }
    }

    /// Counts the steps at the front that have an outcome, and returns the others.
    fn count_settled<'s>(&mut self, mut steps: &'s [Step]) -> &'s [Step] {
        while let Some((step, rest)) = steps.split_first()
            && let Some(outcome) = self.follower.touched.outcome(step)
        {
            self.tally.add(step, outcome);
            steps = rest;
        }
        steps
    }

    fn unwritten<'s>(&self, steps: &'s [Step], most: usize) -> Vec<&'s Step> {
        let touched = &self.follower.touched;
        let unwritten = steps.iter().filter(|step| touched.outcome(step).is_none());
        unwritten.take(most).collect()
    }

    /// Tries once. Returns false if etcd refuses a request of that size.
    async fn send(&mut self, batch: &[&Step]) -> Result<bool, Failure> {
        self.check_room_for(batch).await?;
        let writes = batch.iter().map(|step| step.write(self.past));
        let writes: Vec<_> = writes.collect::<Result<_, _>>()?;
        let mut client = self.connection.client().await?;
        match client.write_if_unchanged(&writes).await {
            Ok(revision) => {
                let connection = &mut self.connection;
                self.follower.catch_up(connection, revision).await?;
            }
            Err(error) if error.is_too_large() => return Ok(false),
            Err(error) => {
                self.connection.wait_after(error).await?;
                self.catch_up().await?;
            }
        }
        Ok(true)
    }

    async fn catch_up(&mut self) -> Result<(), Failure> {
        let present = self.connection.present().await?;
        let connection = &mut self.connection;
        self.follower.catch_up(connection, present.revision).await
    }

    /// A write past the quota would raise NOSPACE, and stop every client's writes.
    async fn check_room_for(&mut self, steps: &[&Step]) -> Result<(), Failure> {
        if steps.is_empty() {
            return Ok(());
        }
        let status = self.connection.read(async |client| client.status().await);
        let status = status.await?;
        let quota = status.quota_bytes.unwrap_or(self.quota_bytes);
        let needed: u64 = steps.iter().map(|step| step.database_bytes()).sum();
        let fits_beside_data = status.db_bytes_in_use + needed <= quota - quota / QUOTA_RESERVE;
        // etcd itself goes by the size of the file, free pages and all.
        let fits_file = status.db_bytes + needed.min(4 * BATCH_BYTES) < quota;
        if fits_beside_data && fits_file {
            return Ok(());
        }
        let message = format!(
            "the keys need up to {} more, and the database has {} of its quota of {}. Raise the \
             EtcdCluster's spec.etcd.quotaBackendBytes, and run the restore anew",
            quantity::text(needed.next_multiple_of(1 << 20)),
            quantity::text(status.db_bytes),
            quantity::text(quota)
        );
        Err(Failure::new(KeyRestoreReason::QuotaTooSmall, message))
    }
}

/// How many of the first steps go into one request. At least one.
fn fitting_one_request(steps: &[&Step]) -> usize {
    let mut bytes = 0;
    let fitting = steps.iter().take_while(|step| {
        bytes += step.request_bytes();
        bytes <= BATCH_BYTES
    });
    fitting.count().max(1)
}

fn conclusion(tally: &Tally, undo: &Undo) -> Ending {
    let keys = tally.keys;
    let mut message = format!(
        "{} keys created, {} updated, {} deleted and {} skipped",
        keys.created, keys.updated, keys.deleted, keys.skipped
    );
    let causes = [
        (tally.leased, "with a lease"),
        (tally.written_by_others(), "written by a client meanwhile"),
        (tally.too_large, "above the cluster's max-request-bytes"),
    ];
    let causes = causes.iter().filter(|(count, _cause)| *count > 0);
    let causes: Vec<_> = causes
        .map(|(count, cause)| format!("{count} {cause}"))
        .collect();
    if !causes.is_empty() {
        message += &format!(" ({})", causes.join(", "));
    }
    if undo.start.is_none() {
        let message = format!("this would end with {message}; a dry run changes nothing");
        return Ending::new(KeyRestoreReason::DryRunPassed, message);
    }
    if tally.too_large > 0 {
        let message = format!("{message}. Raise that flag, and run the restore anew");
        return Ending::new(KeyRestoreReason::KeysTooLarge, message);
    }
    Ending::new(KeyRestoreReason::Restored, message)
}
