//! One run of the real worker on one replica, in the simulated world.

use std::{
    sync::Arc,
    task::{Poll, Waker},
    time::Duration,
};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_api::{EtcdBackup, backup::EtcdBackupStatus};
use etcd_operator_backup::{
    Cluster, Destination, Freshness, Job, MessageSize, Notice, Now, Pressure, Read, ReadOrder,
    ReadOutcome, Signals, SnapshotSource, SourceFacts, World,
};
use etcd_operator_store::{Packing, Position, Writer};
use futures::{StreamExt, future::select, stream::BoxStream};
use jiff::{SignedDuration, Timestamp};

use crate::{
    bucket::{self, Client},
    etcd::Etcd,
    world::{Sim, State, Weather},
};

/// Few, so that a short schedule has merges.
const SEGMENTS_PER_MERGE: usize = 3;
const PROBE_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct ReplicaState {
    pub backup: usize,
    pub skew: SignedDuration,
    pub has_lost_lease: bool,
    pub signals: Signals,
    pub has_new_signals: bool,
    pub listener: Option<Waker>,
    pub reader: Option<Waker>,
    /// The life of the cluster that it has last been told of.
    pub seen_life: Option<usize>,
    /// The lineage of the last snapshot that it has stored, and when that was.
    pub stored: Option<(String, Duration)>,
    /// The log that it has last written to.
    pub logs: Vec<String>,
}

struct Replica {
    sim: Sim,
    index: usize,
    object: EtcdBackup,
    destination: Arc<Destination>,
}

struct Member {
    sim: Sim,
    replica: usize,
    facts: SourceFacts,
}

pub async fn work(sim: Sim, index: usize) {
    let (object, signals) = {
        let state = sim.state();
        let replica = &state.replicas[index];
        (
            state.backups[replica.backup].object.clone(),
            replica.signals.clone(),
        )
    };
    let mut job = Job::of(&object).unwrap();
    job.log
        .iter_mut()
        .for_each(|log| log.segments_per_merge = SEGMENTS_PER_MERGE);
    let destination = Destination {
        store: bucket::store(&sim, Client::Replica(index)),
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

    fn etcd_of(&self, replica: usize) -> anyhow::Result<&Etcd> {
        ensure!(
            !self.has(Weather::EtcdDown),
            "no member is in touch with a quorum"
        );
        self.clusters[self.backups[self.replicas[replica].backup].namespace]
            .as_ref()
            .context("there is no EtcdCluster")
    }
}

impl Replica {
    async fn ask_kubernetes<T>(&self, answer: impl FnOnce(&mut State) -> T) -> anyhow::Result<T> {
        self.sim.round_trip().await;
        let mut state = self.sim.state();
        ensure!(!state.has(Weather::ApiServerDown), "the API server is down");
        Ok(answer(&mut state))
    }

    /// `None` if there is nothing to say yet.
    fn try_read(&self, order: ReadOrder) -> Option<ReadOutcome> {
        let mut state = self.sim.state();
        let most = state.random.usize(1..6);
        let etcd = match state.etcd_of(self.index) {
            Ok(etcd) if etcd.cluster_id == order.cluster_id => etcd,
            Ok(_) => return Some(ReadOutcome::NewHistory),
            Err(error) => return Some(ReadOutcome::Failed(error.to_string())),
        };
        let Some(writes) = etcd.writes_after(order.after) else {
            return Some(ReadOutcome::Missed("compacted"));
        };
        if writes.is_empty() || state.has(Weather::WatchesSilent) {
            return None;
        }
        if state.has(Weather::MessagesLarge) && order.size == MessageSize::Usual {
            return Some(ReadOutcome::TooLarge {
                bytes: 5 << 20,
                fits_large: true,
            });
        }
        let revisions = writes
            .iter()
            .take(most)
            .map(|write| write.as_revision(state.clock_of(self.index)))
            .collect();
        Some(ReadOutcome::Revisions {
            revisions,
            keys: Some(1),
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
        std::future::poll_fn(|context| {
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
            let backup = &state.backups[state.replicas[self.index].backup];
            backup.exists && backup.object.metadata.generation == self.object.metadata.generation
        })
        .await
    }

    async fn lives(&self, writer: &Writer) -> anyhow::Result<bool> {
        let uid = Some(&writer.uid);
        self.ask_kubernetes(|state| {
            state
                .backups
                .iter()
                .any(|other| other.exists && other.object.metadata.uid.as_ref() == uid)
        })
        .await
    }

    async fn write_status(&self, status: &EtcdBackupStatus) -> anyhow::Result<()> {
        {
            let mut state = self.sim.state();
            ensure!(!state.has(Weather::ApiServerDown), "the API server is down");
            let backup = state.replicas[self.index].backup;
            let range = status
                .recoverable
                .as_ref()
                .map(|range| range.from_revision..=range.to_revision);
            let ready = status
                .conditions
                .first()
                .map(|ready| (&ready.status, &ready.message));
            state.tell(|| {
                format!(
                    "backup {backup} has {:?} {range:?} {ready:?}",
                    status.lineage
                )
            });
            let reason = status.reason.as_deref().unwrap_or_default();
            for (words, event) in [
                ("another EtcdBackup", "RivalRefused"),
                ("another etcd cluster", "SingleRefused"),
            ] {
                if reason.contains(words) {
                    state.happened.insert(event);
                }
            }
            let before = state.backups[backup].object.status.replace(status.clone());
            state.has_changed |= before.is_none_or(|old| {
                old.recoverable != status.recoverable || old.lineage != status.lineage
            });
        }
        self.sim.round_trip().await;
        Ok(())
    }

    fn notify(&self, notice: Notice) {
        let event = match notice {
            Notice::Warning { reason, .. } => reason,
            Notice::LineageDeleted(_) => "LineageDeleted",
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
        let cluster = etcd.as_seen(self.object.spec.etcd_cluster.is_some());
        state.replicas[self.index].seen_life = Some(etcd.point.life);
        Ok(cluster)
    }

    async fn snapshot_source(&self) -> anyhow::Result<Box<dyn SnapshotSource>> {
        let wait = self.sim.state().millis(0..1500);
        self.sim.sleep(wait).await;
        let cluster = self.cluster().await?;
        let facts = SourceFacts {
            cluster,
            member: "member".into(),
            version: "3.6.0".into(),
            keys: Some(1),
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
        let probe = {
            let state = self.sim.state();
            let etcd = state
                .etcd_of(self.index)
                .ok()
                .filter(|etcd| etcd.cluster_id == order.cluster_id);
            etcd.map(|etcd| Position {
                revision: etcd.point.revision,
                time: state.clock_of(self.index),
            })
        };
        let changes = std::future::poll_fn(|context| {
            self.sim.state().replicas[self.index].reader = Some(context.waker().clone());
            self.try_read(order).map_or(Poll::Pending, Poll::Ready)
        });
        let outcome = match select(changes, std::pin::pin!(self.sim.sleep(PROBE_EVERY))).await {
            futures::future::Either::Left((outcome, _)) => outcome,
            futures::future::Either::Right(_) => ReadOutcome::Revisions {
                revisions: vec![],
                keys: Some(1),
            },
        };
        Read { probe, outcome }
    }

    fn hang_up(&self) {}

    fn account(&self, _: usize) -> Pressure {
        self.sim.state().pressure()
    }
}

#[async_trait]
impl SnapshotSource for Member {
    fn facts(&self) -> SourceFacts {
        self.facts.clone()
    }

    /// Writes go on meanwhile, so the snapshot lies somewhere between its least revision and its bound.
    async fn open(
        &mut self,
    ) -> anyhow::Result<(BoxStream<'static, anyhow::Result<Bytes>>, Position)> {
        let read = async || {
            self.sim.round_trip().await;
            let state = self.sim.state();
            let etcd = state.etcd_of(self.replica)?;
            ensure!(
                etcd.cluster_id == self.facts.cluster.cluster_id,
                "the connection was lost"
            );
            Ok((etcd.point, state.clock_of(self.replica)))
        };
        let (contents, _) = read().await?;
        let (latest, time) = read().await?;
        Ok((
            futures::stream::iter([Ok(contents.snapshot())]).boxed(),
            Position {
                revision: latest.revision,
                time,
            },
        ))
    }
}
