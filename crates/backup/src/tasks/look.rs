//! A look: survey the path, then ask the cluster, place it among the lineages, and leave a marker.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::bail;
use etcd_operator_store::{
    Catalog, Entry, Error, Lineage, Position, SEGMENTS_PER_MERGE, Store, Subject, Target, Writer,
};
use jiff::Timestamp;
use kube::ResourceExt;

use super::Tasks;
use crate::{
    machine::{CheckedLog, ClusterAnswer, LookOrder, Placed, View},
    world::{Cluster, Freshness},
};

/// A marker's key says it all, but not every store takes an empty object.
const MARKER: &str = "an EtcdBackup writes to this path\n";

impl Tasks<'_> {
    /// Lists the writers' markers, which costs far less than a look.
    pub async fn glance(self) -> anyhow::Result<BTreeSet<Writer>> {
        let destination = self.world.destination(Freshness::AsOpened).await?;
        Ok(destination.store.writers().await?)
    }

    /// A cluster that does not answer is no failure here, since status can still describe the path.
    pub async fn look(self, order: LookOrder) -> anyhow::Result<Box<View>> {
        let destination = self.world.destination(Freshness::Required).await?;
        let store = &destination.store;
        let mut catalog = store.survey(order.earlier.as_deref()).await?;
        if let Some(why) = &catalog.refusal
            && self.job.must_list()
        {
            bail!(Error::Refused {
                path: store.path(&store.key),
                why: why.clone(),
            });
        }

        let mut cluster = self.ask_cluster(&catalog, &order).await;
        let own = self.own_lineage(&catalog, &cluster, &order);
        if let ClusterAnswer::Placed(placed) = &mut cluster
            && self.job.is_recurring
        {
            self.register(store, &mut catalog, placed, own.as_ref())
                .await?;
        }
        // What another EtcdBackup may prune at any moment is not this one's to offer.
        let own = own.filter(|own| !self.is_written_only_by_others(&catalog, own));

        let checked_log = match &own {
            Some(own) if self.job.retention.is_continuous => {
                check_log(store, own, order.open_log.as_deref()).await?
            }
            _ => None,
        };
        Ok(Box::new(View {
            at: self.world.now().uptime,
            catalog: Arc::new(catalog),
            cluster,
            own,
            checked_log,
        }))
    }

    fn backup_uid(self) -> String {
        self.backup.uid().unwrap_or_default()
    }

    async fn ask_cluster(self, catalog: &Catalog, order: &LookOrder) -> ClusterAnswer {
        if !order.wants_cluster {
            return ClusterAnswer::NotAsked;
        }
        match self.place(catalog, order).await {
            Ok(placed) => ClusterAnswer::Placed(Box::new(placed)),
            Err(error) => ClusterAnswer::Failed(format!("{error:#}")),
        }
    }

    /// Without the cluster's word, this goes by status, and failing that by who wrote what.
    fn own_lineage(
        self,
        catalog: &Catalog,
        cluster: &ClusterAnswer,
        order: &LookOrder,
    ) -> Option<Lineage> {
        if let Some(placed) = cluster.placed() {
            return catalog.own_lineage(&placed.placement, &placed.subject);
        }
        match &order.lineage {
            Some(id) => catalog.lineage(id).cloned(),
            None => catalog.written_by(&self.backup_uid()).cloned(),
        }
    }

    /// Whether the lineage has markers, and none is this backup's. A single snapshot leaves none.
    fn is_written_only_by_others(self, catalog: &Catalog, lineage: &Lineage) -> bool {
        if !self.job.is_recurring {
            return false;
        }
        let uid = self.backup_uid();
        let writers: Vec<_> = catalog
            .writers
            .iter()
            .filter(|writer| writer.lineage == lineage.id)
            .collect();
        !writers.is_empty() && writers.iter().all(|writer| writer.uid != uid)
    }

    async fn place(self, catalog: &Catalog, order: &LookOrder) -> anyhow::Result<Placed> {
        let seen_at = self.world.now().wall;
        let cluster = self.world.cluster().await?;
        let fresh_id = self.fresh_id(catalog, order, &cluster);
        let created = self.backup.creation_timestamp();
        let subject = Subject {
            lineage: cluster.lineage,
            parent: cluster.parent,
            earlier_histories: cluster.earlier_histories,
            cluster_id: format!("{:x}", cluster.cluster_id),
            revision: cluster.revision,
            backup_uid: self.backup_uid(),
            backup_created_at: created.map_or(Timestamp::MAX, |created| created.0),
            last: order.last.clone(),
        };
        let placement = catalog.place(&subject, &fresh_id);
        let writer = Writer {
            lineage: placement.lineage.clone(),
            namespace: self.backup.namespace().unwrap_or_default(),
            name: self.backup.name_any(),
            uid: self.backup_uid(),
        };
        Ok(Placed {
            cluster_id: cluster.cluster_id,
            subject,
            seen_at,
            placement,
            fresh_id,
            writer,
            is_alone: false,
            yields_to: None,
            nonce: self.world.random(),
        })
    }

    /// The ID for a new lineage, should the cluster need one. The last look's stays until a
    /// snapshot has used it, or the cluster has another history.
    fn fresh_id(self, catalog: &Catalog, order: &LookOrder, cluster: &Cluster) -> String {
        if let Some(earlier) = &order.placed
            && earlier.cluster_id == cluster.cluster_id
            && earlier.subject.revision <= cluster.revision
            && !is_in_use(&earlier.fresh_id, catalog, order)
        {
            return earlier.fresh_id.clone();
        }
        let high = self.world.random();
        let low = self.world.random() >> 16;
        format!("{high:08x}{low:04x}")
    }

    /// Each writer leaves its marker before it looks for the others', so of two that arrive
    /// together one at least sees the other. That one tags its snapshots' names, or gives way if
    /// they have the same lineage.
    async fn register(
        self,
        store: &Store,
        catalog: &mut Catalog,
        placed: &mut Placed,
        own: Option<&Lineage>,
    ) -> anyhow::Result<()> {
        let writer = placed.writer.clone();
        if !catalog.writers.contains(&writer) {
            self.ensure_may_write()?;
            ignore_refusal(store.put(&writer.key(&store.key), MARKER.into()).await)?;
            catalog.writers = store.writers().await?;
        }

        let is_incumbent = own.is_some_and(|own| wrote_last_snapshot(&writer, own));
        for other in catalog.writers.clone() {
            let is_own_earlier = other.uid == writer.uid && other != writer;
            let is_same_lineage = other.uid != writer.uid && other.lineage == writer.lineage;
            if is_same_lineage && self.world.lives(&other).await? {
                placed.yields_to = if is_incumbent { None } else { Some(other) };
            } else if is_same_lineage || is_own_earlier {
                self.unregister(store, catalog, &other).await?;
            }
        }
        if placed.yields_to.is_some() {
            self.unregister(store, catalog, &writer).await?;
        }

        let is_own = |lineage: &Lineage| own.is_some_and(|own| own.id == lineage.id);
        let has_only_own_lineage = catalog.lineages.iter().all(is_own);
        let has_only_own_marker = catalog.writers.iter().eq([&writer]);
        placed.is_alone = has_only_own_lineage && has_only_own_marker && catalog.refusal.is_none();
        Ok(())
    }

    async fn unregister(
        self,
        store: &Store,
        catalog: &mut Catalog,
        writer: &Writer,
    ) -> anyhow::Result<()> {
        self.ensure_may_write()?;
        ignore_refusal(store.delete(&writer.key(&store.key)).await)?;
        catalog.writers.remove(writer);
        Ok(())
    }
}

/// Whether a lineage on the path, or the one in status, was made from this fresh ID.
fn is_in_use(fresh_id: &str, catalog: &Catalog, order: &LookOrder) -> bool {
    let on_path = catalog.entries().filter_map(Entry::lineage);
    let in_status = order.last.iter().map(|last| last.lineage.as_str());
    on_path.chain(in_status).any(|id| id.ends_with(fresh_id))
}

fn wrote_last_snapshot(writer: &Writer, lineage: &Lineage) -> bool {
    let last = lineage.dated().next_back();
    let manifest = last.and_then(|snapshot| snapshot.manifest.as_ref());
    manifest.is_some_and(|manifest| manifest.backup_uid == writer.uid)
}

/// Credentials that may write snapshots only are enough for a schedule.
fn ignore_refusal(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::Refused { .. }) => Ok(()),
        result => result,
    }
}

/// The last base of the open log, or else of the log that goes furthest.
fn base_to_check<'a>(own: &'a Lineage, open_log: Option<&str>) -> Option<&'a Entry> {
    let bases = || {
        own.last_history()
            .filter(|snapshot| snapshot.log().is_some())
    };
    if let Some(base) = bases().rfind(|base| base.log() == open_log) {
        return Some(base);
    }
    bases().max_by_key(|base| own.reach(base).revision)
}

/// Lists one log from its last snapshot on, to see whether it is whole.
async fn check_log(
    store: &Store,
    own: &Lineage,
    open_log: Option<&str>,
) -> Result<Option<CheckedLog>, Error> {
    let Some(base) = base_to_check(own, open_log) else {
        return Ok(None);
    };
    let Some(log) = base.log() else {
        return Ok(None);
    };
    let start = Position {
        revision: base.start.revision,
        time: base.bound().time,
    };
    let chain = store.chain(log, start, Target::Latest).await?;
    // The chain counts a merged object as one segment already.
    let merged_away = chain.merged.len() * (SEGMENTS_PER_MERGE - 1);
    let ends_early = chain.end.revision < own.reach(base).revision;
    Ok(Some(CheckedLog {
        name: log.to_owned(),
        end: chain.end,
        is_broken: chain.is_broken || ends_early,
        segments: chain.segments.len() + merged_away,
    }))
}
