//! The loop over EtcdBackups: it starts and stops a worker for each one that is this replica's.

use std::{collections::HashSet, sync::Arc, time::Duration};

use etcd_operator_api::{
    EtcdBackup, EtcdRestore, decode::decode, names::BACKUP_OPERATOR, quantity,
};
use etcd_operator_backup::{Signals, Stop};
use etcd_operator_runtime::{
    Context, Predecessor, Roster, StoreOptions,
    cache::{Cache, Freshness, Grouping},
    queue::{Key, Next, Queue, Reconciler, Waker},
};
use etcd_operator_store::Ambient;
use kube::{ResourceExt, api::DynamicObject};
use tokio::sync::{Notify, watch};

use crate::{
    assignment::{favourite, share_out},
    budget::{self, Budget},
    claim, finalizer,
    metrics::Metrics,
    worker::{Handle, Replica, signals_of},
};

const WHILE_HELD_ELSEWHERE: Next = Next::After(Duration::from_secs(1));
/// Watches report every change, so this only keeps the worker's handle, and starts one that has died again.
const WHILE_WORKING: Next = Next::After(Duration::from_secs(30));

/// The flags of this operator alone.
#[derive(clap::Args)]
#[group(id = "backup")]
pub struct Options {
    /// How many snapshots this replica starts at once, and takes to one store. Each holds 16 MiB
    #[arg(long, default_value = "4")]
    max_concurrent_snapshots: std::num::NonZeroU16,
    /// Lend this Pod's cloud identity to every EtcdBackup that has no credentials of its own
    #[arg(long)]
    ambient_credentials: bool,
    /// The memory that all of this replica's uploads and logs may take together
    #[arg(long, default_value = "448Mi", value_parser = memory_budget)]
    memory_budget: usize,
    #[command(flatten)]
    stores: StoreOptions,
}

fn memory_budget(text: &str) -> Result<usize, &'static str> {
    let bytes = quantity::bytes(text.trim()).and_then(|bytes| usize::try_from(bytes).ok());
    bytes
        .filter(|bytes| *bytes >= budget::LEAST_BYTES)
        .ok_or("give a size of at least 64Mi, such as 448Mi")
}

struct Controller {
    replica: Arc<Replica>,
    backups: Arc<Cache<DynamicObject>>,
    /// By the backup that they name.
    restores: Arc<Cache<DynamicObject>>,
    share: watch::Receiver<HashSet<Key>>,
    changed: Arc<Notify>,
}

pub async fn run(context: Context, roster: Roster, options: Options) -> anyhow::Result<()> {
    options.stores.ca_bundle()?;
    let queue = Queue::default();
    let by_backup = Grouping::By(|restore: &DynamicObject| {
        restore.data["spec"]["backup"]["name"]
            .as_str()
            .map(str::to_owned)
    });
    let (backups, restores) = tokio::join!(
        Cache::custom::<EtcdBackup>(&context, queue.waker(), Grouping::OwnName),
        Cache::custom::<EtcdRestore>(&context, queue.waker(), by_backup),
    );
    let replica = Arc::new(Replica {
        predecessor: Predecessor::watch(&context, BACKUP_OPERATOR).await,
        context,
        roster,
        ambient: if options.ambient_credentials {
            Ambient::from_environment()
        } else {
            Ambient::default()
        },
        budget: Budget::new(
            options.memory_budget,
            options.max_concurrent_snapshots.get().into(),
        ),
        stores: options.stores,
        metrics: Metrics::register()?,
    });
    let ((shares, share), changed, waker) = (
        watch::channel(HashSet::new()),
        Arc::new(Notify::new()),
        queue.waker(),
    );
    let controller = Controller {
        replica: replica.clone(),
        backups: backups.clone(),
        restores,
        share,
        changed: changed.clone(),
    };
    tokio::join!(
        queue.run(controller),
        keep_share(&replica, &backups, &changed, shares, waker)
    );
    Ok(())
}

/// Works out which backups are this replica's, and wakes those for which that has changed.
async fn keep_share(
    Replica {
        roster, context, ..
    }: &Replica,
    backups: &Cache<DynamicObject>,
    changed: &Notify,
    shares: watch::Sender<HashSet<Key>>,
    waker: Waker,
) {
    let mut replicas = roster.replicas();
    loop {
        let (all, mut recurring, mut share) = (
            replicas.borrow_and_update().clone(),
            Vec::new(),
            HashSet::new(),
        );
        for (key, object) in backups
            .all()
            .filter(|(_, object)| context.selects(&**object))
        {
            match decode::<EtcdBackup>(&object) {
                Ok(backup) if backup.is_recurring() => recurring.push(key),
                // By path, so that two uploads to one key meet on one replica. These come and go, and must move no other.
                backup => {
                    let path = backup.ok().and_then(|it| {
                        Some(
                            it.spec
                                .locations
                                .select(&it.spec.storage_type)
                                .ok()?
                                .path()
                                .to_owned(),
                        )
                    });
                    share.extend(
                        (favourite(&path.unwrap_or_default(), &*all) == Some(&roster.identity))
                            .then_some(key),
                    );
                }
            }
        }
        share.extend(
            share_out(recurring, &all)
                .into_iter()
                .filter(|(_, replica)| **replica == roster.identity)
                .map(|(key, _)| key),
        );
        let before = shares.send_replace(share.clone());
        before
            .symmetric_difference(&share)
            .for_each(|key| waker.wake(key.clone()));
        tokio::time::sleep(Duration::from_millis(200)).await;
        tokio::select! { _ = replicas.changed() => {}, () = changed.notified() => {} }
    }
}

#[derive(Default)]
pub struct Memory {
    /// The UID and generation that the shares were last worked out with.
    version: Option<(Option<String>, Option<i64>)>,
    worker: Option<Handle>,
    has_claim: bool,
}

impl Reconciler for Controller {
    type Memory = Memory;

    async fn reconcile(&self, key: &Key, memory: &mut Memory) -> anyhow::Result<Next> {
        let mut object = self
            .backups
            .get(key, Freshness::Cached)
            .await?
            .filter(|it| self.replica.context.selects(&**it));
        let deleted = object.take_if(|it| it.metadata.deletion_timestamp.is_some());
        let version = object.as_ref().map(|it| (it.uid(), it.metadata.generation));
        let is_edited = std::mem::replace(&mut memory.version, version) != memory.version;
        if is_edited || object.is_none() {
            self.changed.notify_one();
        }
        let is_ours = self.share.borrow().contains(key);
        if let Some(worker) = memory
            .worker
            .take_if(|worker| is_edited || !is_ours || worker.has_ended())
        {
            // An upload that is still wanted may finish first.
            worker
                .stop(if is_edited {
                    Stop::Now
                } else {
                    Stop::AfterUpload
                })
                .await;
        }
        if let Some(deleted) = deleted {
            finalizer::release(&self.backups.api(&key.namespace), &deleted).await?;
        }
        let backup = match object
            .as_deref()
            .map(|object| (object, decode::<EtcdBackup>(object)))
        {
            Some((_, Ok(backup)))
                if is_ours
                    && (memory.worker.is_some()
                        || !backup.is_finished()
                        || backup.spec.drill.is_some()) =>
            {
                backup
            }
            Some((object, Err(error))) if is_ours => {
                return self
                    .replica
                    .context
                    .reporter
                    .undecodable::<EtcdBackup>(object, &error)
                    .await
                    .map(|()| Next::Never);
            }
            other => {
                if memory.has_claim {
                    claim::release(&self.replica.context.client, &self.replica.roster, key).await?;
                }
                memory.has_claim = false;
                // Its version is kept, so that each write to its status does not have the shares worked out again.
                return Ok(
                    if other.is_some_and(|(_, backup)| backup.is_ok_and(|it| !it.is_finished())) {
                        WHILE_WORKING
                    } else {
                        Next::Never
                    },
                );
            }
        };
        let restores = self.restores.list(key, Freshness::Cached).await?;
        let restores: Vec<_> = restores
            .iter()
            .filter_map(|restore| decode(restore).ok())
            .collect();
        let signals = signals_of(&backup, &restores, jiff::Timestamp::now());
        match &memory.worker {
            Some(worker) => worker.tell(signals),
            None => return self.start(key, backup, signals, memory).await,
        }
        Ok(WHILE_WORKING)
    }
}

impl Controller {
    async fn start(
        &self,
        key: &Key,
        cached: EtcdBackup,
        signals: Signals,
        memory: &mut Memory,
    ) -> anyhow::Result<Next> {
        // A write that fails may have landed.
        memory.has_claim = true;
        memory.has_claim = claim::take(
            &self.replica.context.client,
            &self.replica.roster,
            key,
            &cached,
        )
        .await?;
        if !memory.has_claim {
            return Ok(WHILE_HELD_ELSEWHERE);
        }
        // The cache may lag behind what the last worker wrote.
        let live = self
            .backups
            .get(key, Freshness::Live)
            .await?
            .and_then(|object| decode::<EtcdBackup>(&object).ok());
        let is_same =
            |live: &EtcdBackup| Some((live.uid(), live.metadata.generation)) == memory.version;
        if let Some(backup) =
            live.filter(|live| is_same(live) && (!live.is_finished() || live.spec.drill.is_some()))
        {
            memory.worker = Some(Handle::start(
                self.replica.clone(),
                key.clone(),
                backup,
                signals,
            ));
        }
        Ok(WHILE_WORKING)
    }
}
