//! One run of the real worker on one replica, in the simulated world.

use std::{future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_api::{EtcdBackup, backup::EtcdBackupStatus, reason::BackupEvent};
use etcd_operator_backup::{
    Cluster, Destination, Freshness, Job, MessageSize, Notice, Now, Pressure, Read, ReadOrder,
    ReadOutcome, Signals, SnapshotSource, SourceFacts, World,
};
use etcd_operator_store::{Packing, Position, Writer};
use futures::{
    StreamExt,
    future::{Either, select},
    stream::BoxStream,
};
use jiff::Timestamp;

use crate::{
    bucket::Client,
    connection,
    etcd::{Etcd, Point},
    refusals,
    world::{Backup, Sim, State, Weather},
};

/// Few, so that a short schedule has merges.
const SEGMENTS_PER_MERGE: usize = 3;
const PROBE_EVERY: Duration = Duration::from_secs(2);
/// Every write is to the same key.
const KEYS: Option<i64> = Some(1);

/// The [`World`] of one worker.
struct Replica {
    sim: Sim,
    /// Its place among the state's replicas.
    index: usize,
    /// The EtcdBackup as it was when the worker started.
    object: EtcdBackup,
    destination: Arc<Destination>,
}

/// The member that a replica has chosen for a snapshot.
struct Member {
    sim: Sim,
    replica: usize,
    facts: SourceFacts,
}

/// Runs the worker of the replica with this index, until it ends by itself.
pub async fn work(sim: Sim, index: usize) {
    let object = sim.state().backup_of(index).object.clone();
    let signals = sim.state().replicas[index].signals.clone();
    let mut job = Job::of(&object).unwrap();
    if let Some(log) = &mut job.log {
        log.segments_per_merge = SEGMENTS_PER_MERGE;
    }
    let destination = Destination {
        store: connection::store(&sim, Client::Replica(index)),
        packing: Packing::default(),
    };
    let replica = Replica {
        sim,
        index,
        object,
        destination: Arc::new(destination),
    };
    etcd_operator_backup::run(&replica, &replica.object, &job, signals).await;
}

impl State {
    fn clock_of(&self, replica: usize) -> Timestamp {
        self.wall() + self.replicas[replica].skew
    }

    fn backup_of(&self, replica: usize) -> &Backup {
        &self.backups[self.replicas[replica].backup]
    }

    /// The cluster that a replica reaches, if it does.
    fn etcd_of(&self, replica: usize) -> anyhow::Result<&Etcd> {
        ensure!(
            !self.has(Weather::EtcdDown),
            "no member is in touch with a quorum"
        );
        let cluster = &self.clusters[self.backup_of(replica).namespace];
        cluster.as_ref().context("there is no EtcdCluster")
    }

    fn ensure_api_server_is_up(&self) -> anyhow::Result<()> {
        ensure!(!self.has(Weather::ApiServerDown), "the API server is down");
        Ok(())
    }

    fn write_status(&mut self, replica: usize, status: &EtcdBackupStatus) -> anyhow::Result<()> {
        self.ensure_api_server_is_up()?;
        let backup = self.replicas[replica].backup;
        self.tell(|| format!("backup {backup} has {}", summary(status)));
        if refusals::gives_way_to_rival(status) {
            self.happened.insert("RivalRefused");
        }
        if refusals::spares_another_cluster(status) {
            self.happened.insert("SingleRefused");
        }
        let before = self.backups[backup].object.status.replace(status.clone());
        let offers_the_same = before.is_some_and(|before| {
            before.recoverable == status.recoverable && before.lineage == status.lineage
        });
        if !offers_the_same {
            self.has_changed = true;
        }
        Ok(())
    }
}

/// The lineage, the recoverable revisions and the `Ready` condition, for the story.
fn summary(status: &EtcdBackupStatus) -> String {
    let recoverable = status.recoverable.as_ref();
    let revisions = recoverable.map(|range| range.from_revision..=range.to_revision);
    let ready = status.conditions.first();
    let ready = ready.map(|ready| (&ready.status, &ready.message));
    format!("{:?} {revisions:?} {ready:?}", status.lineage)
}

impl Replica {
    async fn ask_kubernetes<T>(&self, answer: impl FnOnce(&State) -> T) -> anyhow::Result<T> {
        self.sim.round_trip().await;
        let state = self.sim.state();
        state.ensure_api_server_is_up()?;
        Ok(answer(&state))
    }

    /// `None` if the cluster with this ID does not answer.
    fn probe(&self, cluster_id: u64) -> Option<Position> {
        let state = self.sim.state();
        let etcd = state.etcd_of(self.index).ok()?;
        if etcd.cluster_id != cluster_id {
            return None;
        }
        Some(Position {
            revision: etcd.point.revision,
            time: state.clock_of(self.index),
        })
    }

    /// What the watch has for the replica. Pending while there is nothing to say.
    fn poll_watch(&self, order: ReadOrder) -> Poll<ReadOutcome> {
        let mut state = self.sim.state();
        let most_revisions = state.random.usize(1..6);
        let etcd = match state.etcd_of(self.index) {
            Ok(etcd) if etcd.cluster_id == order.cluster_id => etcd,
            Ok(_) => return Poll::Ready(ReadOutcome::NewHistory),
            Err(error) => return Poll::Ready(ReadOutcome::Failed(error.to_string())),
        };
        let Some(writes) = etcd.writes_after(order.after) else {
            return Poll::Ready(ReadOutcome::Missed("compacted"));
        };
        if writes.is_empty() || state.has(Weather::WatchesSilent) {
            return Poll::Pending;
        }
        if state.has(Weather::MessagesLarge) && order.size == MessageSize::Usual {
            return Poll::Ready(ReadOutcome::TooLarge {
                bytes: 5 << 20,
                fits_large: true,
            });
        }
        let revisions = writes
            .iter()
            .take(most_revisions)
            .map(|write| write.as_revision(state.clock_of(self.index)))
            .collect();
        Poll::Ready(ReadOutcome::Revisions {
            revisions,
            keys: KEYS,
        })
    }
}

#[async_trait]
impl World for Replica {
    fn now(&self) -> Now {
        let state = self.sim.state();
        Now {
            wall: state.clock_of(self.index),
            uptime: state.now,
        }
    }

    fn random(&self) -> u32 {
        self.sim.state().random.u32(..)
    }

    async fn sleep(&self, span: Duration) {
        self.sim.sleep(span).await;
    }

    fn may_write(&self) -> bool {
        !self.sim.state().replicas[self.index].has_lost_lease
    }

    async fn next_signals(&self) -> Signals {
        poll_fn(|context| {
            let mut state = self.sim.state();
            let replica = &mut state.replicas[self.index];
            replica.listener = Some(context.waker().clone());
            if std::mem::take(&mut replica.has_new_signals) {
                Poll::Ready(replica.signals.clone())
            } else {
                Poll::Pending
            }
        })
        .await
    }

    async fn is_still_wanted(&self) -> anyhow::Result<bool> {
        self.ask_kubernetes(|state| {
            let backup = state.backup_of(self.index);
            backup.exists && backup.object.metadata.generation == self.object.metadata.generation
        })
        .await
    }

    async fn lives(&self, writer: &Writer) -> anyhow::Result<bool> {
        let is_the_writer = |backup: &Backup| {
            backup.exists && backup.object.metadata.uid.as_ref() == Some(&writer.uid)
        };
        self.ask_kubernetes(|state| state.backups.iter().any(is_the_writer))
            .await
    }

    /// It lands at once, and the answer takes its time.
    async fn write_status(&self, status: &EtcdBackupStatus) -> anyhow::Result<()> {
        self.sim.state().write_status(self.index, status)?;
        self.sim.round_trip().await;
        Ok(())
    }

    fn notify(&self, notice: Notice) {
        let event = match notice {
            Notice::Warning { reason, .. } => reason,
            Notice::LineageDeleted(_) => BackupEvent::LineageDeleted.as_str(),
            _ => return,
        };
        self.sim.state().happened.insert(event);
    }

    async fn destination(&self, _: Freshness) -> anyhow::Result<Arc<Destination>> {
        Ok(self.destination.clone())
    }

    async fn cluster(&self) -> anyhow::Result<Cluster> {
        self.sim.round_trip().await;
        let mut state = self.sim.state();
        let etcd = state.etcd_of(self.index)?;
        let cluster = match self.object.spec.etcd_cluster {
            Some(_) => etcd.seen_by_name(),
            None => etcd.seen_by_endpoints(),
        };
        state.replicas[self.index].seen_life = Some(etcd.point.life);
        Ok(cluster)
    }

    async fn snapshot_source(&self) -> anyhow::Result<Box<dyn SnapshotSource>> {
        let wait_for_turn = self.sim.state().millis(0..1500);
        self.sim.sleep(wait_for_turn).await;
        let facts = SourceFacts {
            cluster: self.cluster().await?,
            member: "member".into(),
            version: "3.6.0".into(),
            keys: KEYS,
        };
        Ok(Box::new(Member {
            sim: self.sim.clone(),
            replica: self.index,
            facts,
        }))
    }

    async fn merge_turn(&self) -> Box<dyn Send> {
        Box::new(())
    }

    async fn read_changes(&self, order: ReadOrder) -> Read {
        self.sim.round_trip().await;
        let probe = self.probe(order.cluster_id);
        let changes = poll_fn(|context| {
            self.sim.state().replicas[self.index].reader = Some(context.waker().clone());
            self.poll_watch(order)
        });
        let outcome = match select(changes, pin!(self.sim.sleep(PROBE_EVERY))).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => ReadOutcome::Revisions {
                revisions: Vec::new(),
                keys: KEYS,
            },
        };
        Read { probe, outcome }
    }

    fn hang_up(&self) {}

    fn account(&self, _: usize) -> Pressure {
        self.sim.state().pressure()
    }
}

impl Member {
    /// What the cluster holds after one round trip.
    async fn read(&self) -> anyhow::Result<Point> {
        self.sim.round_trip().await;
        let state = self.sim.state();
        let etcd = state.etcd_of(self.replica)?;
        ensure!(
            etcd.cluster_id == self.facts.cluster.cluster_id,
            "the connection was lost"
        );
        Ok(etcd.point)
    }
}

#[async_trait]
impl SnapshotSource for Member {
    fn facts(&self) -> SourceFacts {
        self.facts.clone()
    }

    /// Writes go on meanwhile, so the snapshot lies somewhere between its least revision and its
    /// bound.
    async fn open(
        &mut self,
    ) -> anyhow::Result<(BoxStream<'static, anyhow::Result<Bytes>>, Position)> {
        let contents = self.read().await?;
        let latest = self.read().await?;
        let at_most = Position {
            revision: latest.revision,
            time: self.sim.state().clock_of(self.replica),
        };
        let bytes = futures::stream::iter([Ok(contents.snapshot())]);
        Ok((bytes.boxed(), at_most))
    }
}
