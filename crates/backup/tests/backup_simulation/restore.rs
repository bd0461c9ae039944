//! A restore, by the code that a staging Pod runs: survey, select, download and play.

use etcd_operator_api::lineage::Origin;
use etcd_operator_store::{Catalog, Error, Keys, Selection, Store, Target, Whose};

use crate::{
    bucket::{self, Client},
    etcd::Point,
    world::Sim,
};

/// What a restore is for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    InPlace { namespace: usize },
    NewCluster { namespace: usize },
}

/// The state that a selection leads to.
pub async fn apply(store: &Store, selection: &Selection, target: Target) -> Result<Point, Error> {
    let mut point = Point::of_snapshot(&store.read(&selection.key, usize::MAX).await?);
    if let Some(chain) = &selection.chain {
        let replay = |revisions: Vec<etcd_operator_etcd::Revision>| {
            let in_snapshot = point.revision;
            revisions
                .iter()
                .filter(|revision| revision.number > in_snapshot)
                .for_each(|revision| point.apply(revision));
            Ok(())
        };
        store.play(chain, &Keys::default(), target, replay).await?;
    }
    Ok(point)
}

pub async fn stage(
    store: &Store,
    catalog: &Catalog,
    whose: &Whose,
    target: Target,
) -> Result<(Point, Origin), Error> {
    let selection = store.select_in(catalog, whose, Some(target)).await?;
    let point = apply(store, &selection, target).await?;
    Ok((
        point,
        Origin {
            revision: point.revision,
            ..selection.origin.unwrap()
        },
    ))
}

/// Runs beside the backups, and meets the same faults.
pub async fn run(sim: Sim, whose: Whose, purpose: Purpose) {
    let store = bucket::store(&sim, Client::Restore);
    let now = sim.state().wall();
    let pin = store.pin("restore", now).await;
    // Its Pod may take a while to get going.
    let pause = sim.state().millis(0..12_000);
    sim.sleep(pause).await;
    let staged = match store.survey(None).await {
        Ok(catalog) => stage(&store, &catalog, &whose, Target::Latest).await,
        Err(error) => Err(error),
    };
    if let Ok(pin) = pin {
        drop(store.delete(&pin).await);
    }
    let mut state = sim.state();
    state.tell(|| format!("the restore of {whose:?} for {purpose:?} ends: {staged:?}"));
    let Ok((point, origin)) = staged else { return };
    state.ensure_true(point);
    match purpose {
        Purpose::InPlace { namespace } => {
            state.happened.insert("RestoredInPlace");
            state.refound(namespace, point, Some(origin));
        }
        Purpose::NewCluster { namespace } => {
            state.happened.insert("Cloned");
            state.found(namespace, Some((point, origin)));
        }
    }
}
