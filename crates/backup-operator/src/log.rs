//! Continuous backup: stores what `changes` reads, as segments. The store alone says where to go on from.

use std::time::Duration;

use etcd_operator_etcd::Revision;
use etcd_operator_runtime::report::explain;
use etcd_operator_store::{Error, Gap, Position, log_name, segment};
use jiff::Timestamp;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout, timeout_at},
};

use crate::{
    changes::{Ending, Item, Reader},
    plan::LogPolicy,
    secrets::Destination,
    source,
    worker::{Log, Worker},
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
const WRITE_LIMIT: Duration = Duration::from_secs(120);
/// Also how soon new credentials and recipients are used.
const HEAD_EVERY: Duration = Duration::from_secs(60);
/// With `LogPolicy::snapshot_after`, these keep a replay short.
const SNAPSHOT_AFTER_SEGMENTS: usize = 10_000;
const SNAPSHOT_AFTER_BYTES: usize = 1 << 30;

struct Writer<'a> {
    worker: &'a Worker,
    policy: LogPolicy,
    destination: Destination,
    log: Log,
    /// All up to here is in the store.
    end: Position,
    /// Since a snapshot was last asked for.
    segments: usize,
    bytes: usize,
}

impl Worker {
    pub async fn keep_log(&self) {
        let Some(policy) = self.job.log else { return };
        let mut missed = None;
        while let Some(opened) = self.unless_stopped(self.open_log(policy, missed)).await {
            match opened {
                Ok(mut writer) => {
                    self.report.note_log(None).await;
                    missed = match writer.run().await {
                        Some(Ending::Missed(cause)) => Some((writer.end, cause)),
                        Some(Ending::NewHistory) | None => None,
                    };
                }
                Err(error) => {
                    self.report.note_log(Some(format!("cannot open the log: {}", explain(&error)))).await;
                    self.log.send_if_modified(|log| log.is_none() && log.replace(None).is_none());
                    self.unless_stopped(sleep(RETRY_AFTER * 2)).await;
                }
            }
        }
    }

    /// Goes on with the stored log, or begins another if that is of another history or cannot be continued.
    async fn open_log(
        &self,
        policy: LogPolicy,
        mut missed: Option<(Position, &'static str)>,
    ) -> anyhow::Result<Writer<'_>> {
        let destination = self.destination().await?;
        let snapshots = destination.store.snapshots().await?;
        let stored = match destination.store.newest_chain(&snapshots).await {
            Err(Error::Unreadable { .. }) => None,
            stored => stored?,
        };
        let now = source::choose(&self.replica.context, &self.secrets, &self.backup).await?.status;
        let (cluster_id, start) = (now.cluster_id, Position { revision: now.revision, time: Timestamp::now() });
        let same_history = stored.filter(|(manifest, chain)| {
            manifest.cluster_id == format!("{cluster_id:x}") && chain.end.max(manifest.bound()).revision <= now.revision
        });
        missed = missed.or(same_history
            .as_ref()
            .filter(|(_, chain)| chain.is_broken)
            .map(|(_, chain)| (chain.end, "a segment is gone from the store")));
        let (log, end, segments) = match same_history.filter(|_| missed.is_none()) {
            Some((manifest, chain)) => {
                let end = destination.store.end_of_log(&chain, &snapshots).await?;
                (
                    Log { name: chain.log, cluster_id, gap: manifest.gap, wants_snapshot_at: 0 },
                    end,
                    chain.segments.len(),
                )
            }
            None => {
                if let Some((from, cause)) = missed {
                    let message = format!(
                        "the changes after {from} and up to {start} are not in the log, since {cause}. A new snapshot follows"
                    );
                    self.report.warn("LogGap", &message).await;
                    // Names have whole seconds, and this log's must differ from the last one's.
                    sleep(Duration::from_secs(1)).await;
                }
                let gap = missed.map(|(from, cause)| Gap { from, to: start, cause: cause.to_owned() });
                (
                    Log {
                        name: log_name(Timestamp::now(), cluster_id),
                        cluster_id,
                        gap,
                        wants_snapshot_at: start.revision,
                    },
                    start,
                    0,
                )
            }
        };
        self.progress.send_modify(|progress| progress.logged = Some((log.name.clone(), end)));
        self.log.send_replace(Some(Some(log.clone())));
        Ok(Writer { worker: self, policy, destination, log, end, segments, bytes: 0 })
    }
}

impl Writer<'_> {
    /// `None` if the worker must stop. Either way, all that was read is stored first.
    async fn run(&mut self) -> Option<Ending> {
        let (worker, (queue, items)) = (self.worker, mpsc::unbounded_channel());
        let reader = Reader {
            worker,
            cluster_id: self.log.cluster_id,
            last: self.end.revision,
            current_at: self.end.time,
            queue,
        };
        tokio::join!(worker.unless_stopped(reader.run()), self.write(items)).0
    }

    async fn write(&mut self, mut items: mpsc::UnboundedReceiver<Item>) {
        let (mut batch, mut room, mut bytes) = (Vec::new(), Vec::new(), 0);
        let (mut flush_at, mut head_at, mut is_open) = (Instant::now(), Instant::now() + HEAD_EVERY, true);
        while is_open {
            // What has queued up behind a slow write goes out in one segment.
            let next = match items.try_recv() {
                Ok(item) => Ok(Some(item)),
                Err(_) => timeout_at(if batch.is_empty() { head_at } else { flush_at }, items.recv()).await,
            };
            let is_due = next.is_err();
            match next {
                Ok(Some(Item::Revision(revision, permit))) => {
                    bytes += permit.num_permits();
                    batch.push(revision);
                    room.push(permit);
                }
                Ok(Some(Item::Unchanged(position))) if position.revision == self.end.revision => {
                    self.end = self.end.max(position)
                }
                Ok(Some(Item::Trouble(why))) => self.worker.report.note_log(why).await,
                Ok(None) => is_open = false,
                Ok(Some(Item::Unchanged(_))) | Err(_) => {}
            }
            if !batch.is_empty() && (is_due || !is_open || bytes >= segment::FULL) {
                flush_at = Instant::now() + self.policy.flush_every;
                // A revision that is large by itself must not make its segment too large to read.
                let alone = room.last().filter(|it| it.num_permits() >= segment::FULL).and_then(|_| batch.pop());
                self.flush(&batch).await;
                self.flush(alone.as_slice()).await;
                self.grow(std::mem::take(&mut bytes));
                (batch, room) = (Vec::new(), Vec::new());
            }
            if !is_open || Instant::now() >= head_at {
                head_at = Instant::now() + HEAD_EVERY;
                self.set_head().await;
            }
        }
    }

    /// Tries until it is stored.
    async fn flush(&mut self, revisions: &[Revision]) {
        let Some(name) = segment::name(revisions) else { return };
        let mut has_failed = false;
        loop {
            let Destination { store, packing, .. } = &self.destination;
            let append = async {
                anyhow::ensure!(self.worker.replica.roster.is_valid(), "this replica has lost its Lease");
                Ok(timeout(WRITE_LIMIT, store.append(&self.log.name, revisions, packing)).await??)
            };
            let Err(error) = append.await else { break };
            has_failed = true;
            self.worker.report.note_log(Some(format!("cannot write the log: {}", explain(&error)))).await;
            sleep(RETRY_AFTER).await;
            self.worker.refresh(&mut self.destination).await;
        }
        (self.end, self.segments) = (self.end.max(name.last), self.segments + 1);
        self.worker.replica.metrics.segments.inc();
        self.worker.progress.send_modify(|progress| progress.logged = Some((self.log.name.clone(), self.end)));
        if has_failed {
            self.worker.report.note_log(None).await;
        }
    }

    /// Asks for a snapshot once a replay would be long.
    fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        let based = self
            .worker
            .progress
            .borrow()
            .based
            .as_ref()
            .filter(|(log, ..)| *log == self.log.name)
            .map(|(.., latest)| *latest);
        let Some(latest) = based.filter(|latest| *latest >= self.log.wants_snapshot_at) else { return };
        if self.end.revision - latest >= self.policy.snapshot_after
            || self.segments >= SNAPSHOT_AFTER_SEGMENTS
            || self.bytes >= SNAPSHOT_AFTER_BYTES
        {
            (self.log.wants_snapshot_at, self.segments, self.bytes) = (self.end.revision, 0, 0);
            self.worker.log.send_replace(Some(Some(self.log.clone())));
        }
    }

    async fn set_head(&mut self) {
        if self.worker.replica.roster.is_valid() {
            let written = timeout(WRITE_LIMIT, self.destination.store.set_head(&self.log.name, self.end)).await;
            written
                .into_iter()
                .filter_map(Result::err)
                .for_each(|error| tracing::warn!("cannot mark the log's end: {error}"));
        }
        self.worker.refresh(&mut self.destination).await;
    }
}
