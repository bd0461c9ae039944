//! A look: survey the path, then ask the cluster, place it among the lineages, and leave a marker.

use std::sync::Arc;

use anyhow::bail;
use etcd_operator_store::{Catalog, Error, Lineage, Position, Store, Subject, Target, Writer};
use jiff::Timestamp;
use kube::ResourceExt;

use super::Tasks;
use crate::{
    Freshness,
    machine::{CheckedLog, LookOrder, Placed, View},
};

/// Its key says it all, and not every store takes an empty object.
const MARKER: &str = "an EtcdBackup writes to this path\n";

impl Tasks<'_> {
    pub async fn look(self, order: LookOrder) -> anyhow::Result<Box<View>> {
        let destination = self.world.destination(Freshness::Required).await?;
        let store = &destination.store;
        let mut catalog = store.survey(order.earlier.as_deref()).await?;
        if let Some(why) = catalog.refusal.clone().filter(|_| self.job.must_list()) {
            bail!(Error::Refused {
                path: store.path(&store.key),
                why
            });
        }
        let mut placed = None;
        if order.wants_cluster {
            placed = Some(
                self.place(&catalog, &order)
                    .await
                    .map_err(|error| format!("{error:#}")),
            );
        }
        let own = match &mut placed {
            Some(Ok(placed)) => {
                let own = catalog.own_lineage(&placed.placement, &placed.subject);
                if self.job.is_recurring {
                    self.register(store, &mut catalog, placed, own.as_ref())
                        .await?;
                }
                own
            }
            _ => {
                let named = order.lineage.as_ref().map(|id| catalog.lineage(id));
                named
                    .unwrap_or_else(|| catalog.written_by(&self.backup.uid().unwrap_or_default()))
                    .cloned()
            }
        };
        // What another EtcdBackup may prune at any moment is not this one's to offer.
        let uid = self.backup.uid().unwrap_or_default();
        let is_anothers = |own: &Lineage| {
            let mut writers = catalog
                .writers
                .iter()
                .filter(|writer| writer.lineage == own.id)
                .peekable();
            self.job.is_recurring
                && writers.peek().is_some()
                && writers.all(|writer| writer.uid != uid)
        };
        let own = own.filter(|own| !is_anothers(own));
        let checked_log = match &own {
            Some(own) if self.job.retention.is_continuous => {
                check_log(store, own, order.open_log.as_deref()).await?
            }
            _ => None,
        };
        Ok(Box::new(View {
            at: self.world.now().uptime,
            catalog: Arc::new(catalog),
            placed,
            own,
            checked_log,
        }))
    }

    async fn place(self, catalog: &Catalog, order: &LookOrder) -> anyhow::Result<Placed> {
        let seen_at = self.world.now().wall;
        let cluster = self.world.cluster().await?;
        let subject = Subject {
            lineage: cluster.lineage,
            parent: cluster.parent,
            cluster_id: format!("{:x}", cluster.cluster_id),
            revision: cluster.revision,
            backup_uid: self.backup.uid().unwrap_or_default(),
            backup_created_at: self
                .backup
                .creation_timestamp()
                .map_or(Timestamp::MAX, |created| created.0),
            last: order.last.clone(),
        };
        let is_unused = |id: &str| {
            let in_status = order.last.iter().map(|last| last.lineage.as_str());
            !catalog
                .entries()
                .filter_map(|entry| entry.lineage())
                .chain(in_status)
                .any(|used| used.ends_with(id))
        };
        let unborn = order.placed.as_ref().filter(|earlier| {
            earlier.cluster_id == cluster.cluster_id
                && earlier.subject.revision <= cluster.revision
                && is_unused(&earlier.fresh_id)
        });
        let fresh_id = match unborn {
            Some(earlier) => earlier.fresh_id.clone(),
            None => format!(
                "{:08x}{:04x}",
                self.world.random(),
                self.world.random() >> 16
            ),
        };
        let placement = catalog.place(&subject, &fresh_id);
        let writer = Writer {
            lineage: placement.lineage.clone(),
            namespace: self.backup.namespace().unwrap_or_default(),
            name: self.backup.name_any(),
            uid: subject.backup_uid.clone(),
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

    /// Each writer leaves its marker before it looks for the others', so of two that arrive together one at least
    /// sees the other. That one tags its snapshots' names, or gives way if they have the same lineage.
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
            unless_refused(store.put(&writer.key(&store.key), MARKER.into()).await)?;
            catalog.writers = store.writers().await?;
        }
        let last_writer = own.and_then(|own| own.dated().next_back()?.manifest.as_ref());
        let is_incumbent = last_writer.is_some_and(|manifest| manifest.backup_uid == writer.uid);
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
        let has_only_own = catalog
            .lineages
            .iter()
            .all(|lineage| own.is_some_and(|own| own.id == lineage.id));
        placed.is_alone =
            has_only_own && catalog.refusal.is_none() && catalog.writers.iter().eq([&writer]);
        Ok(())
    }

    async fn unregister(
        self,
        store: &Store,
        catalog: &mut Catalog,
        writer: &Writer,
    ) -> anyhow::Result<()> {
        self.ensure_may_write()?;
        unless_refused(store.delete(&writer.key(&store.key)).await)?;
        catalog.writers.remove(writer);
        Ok(())
    }
}

/// Credentials that may write snapshots only are enough for a schedule.
fn unless_refused(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::Refused { .. }) => Ok(()),
        result => result,
    }
}

/// Lists the open log, or else the one that goes furthest, from its last snapshot on.
async fn check_log(
    store: &Store,
    own: &Lineage,
    open_log: Option<&str>,
) -> Result<Option<CheckedLog>, Error> {
    let logged = || {
        own.last_history()
            .filter(|snapshot| snapshot.log().is_some())
    };
    let of_open_log = logged().rfind(|snapshot| snapshot.log() == open_log);
    let base = of_open_log.or_else(|| logged().max_by_key(|snapshot| own.reach(snapshot).revision));
    let Some((base, log)) = base.and_then(|base| Some((base, base.log()?))) else {
        return Ok(None);
    };
    let start = Position {
        revision: base.start.revision,
        time: base.bound().time,
    };
    let chain = store.chain(log, start, Target::Latest).await?;
    let merged_segments = chain.merged.len() * (etcd_operator_store::SEGMENTS_PER_MERGE - 1);
    Ok(Some(CheckedLog {
        name: log.to_owned(),
        end: chain.end,
        is_broken: chain.is_broken || chain.end.revision < own.reach(base).revision,
        segments: chain.segments.len() + merged_segments,
    }))
}
