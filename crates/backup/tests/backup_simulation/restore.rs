//! A restore, by the code that a staging Pod runs: survey, select, download and play.

use etcd_operator_api::lineage::Origin;
use etcd_operator_etcd::Revision;
use etcd_operator_store::{Catalog, Error, Keys, Selection, Store, Target, Whose};

use crate::{
    bucket::Client,
    connection,
    etcd::{Point, Restored},
    world::Sim,
};

/// What a restore is for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// It replaces the data of the cluster that is there.
    InPlace { namespace: usize },
    /// It founds a cluster there.
    NewCluster { namespace: usize },
}

/// The state that a selection leads to.
pub async fn apply(store: &Store, selection: &Selection, target: Target) -> Result<Point, Error> {
    let snapshot = store.read(&selection.key, usize::MAX).await?;
    let mut point = Point::of_snapshot(&snapshot);
    if let Some(chain) = &selection.chain {
        let replay = |revisions: Vec<Revision>| {
            let already_held = point.revision;
            for revision in &revisions {
                if revision.number > already_held {
                    point.apply(revision);
                }
            }
            Ok(())
        };
        store.play(chain, &Keys::default(), target, replay).await?;
    }
    Ok(point)
}

/// Chooses a lineage and a snapshot in it, and applies that.
pub async fn stage(
    store: &Store,
    catalog: &Catalog,
    whose: &Whose,
    target: Target,
) -> Result<Restored, Error> {
    let selection = store.select_in(catalog, whose, Some(target)).await?;
    let point = apply(store, &selection, target).await?;
    let origin = Origin {
        revision: point.revision,
        ..selection.origin.unwrap()
    };
    Ok(Restored { point, origin })
}

/// Runs beside the backups, and meets the same faults. One that fails changes no cluster.
pub async fn run(sim: Sim, whose: Whose, purpose: Purpose) {
    let store = connection::store(&sim, Client::Restore);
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
    state.tell(|| {
        let result = staged.as_ref().map(|staged| (staged.point, &staged.origin));
        format!("the restore of {whose:?} for {purpose:?} ends: {result:?}")
    });
    let Ok(restored) = staged else {
        return;
    };
    state.ensure_true(restored.point);
    match purpose {
        Purpose::InPlace { namespace } => {
            state.happened.insert("RestoredInPlace");
            state.refound(namespace, restored.point, Some(restored.origin));
        }
        Purpose::NewCluster { namespace } => {
            state.happened.insert("Cloned");
            state.found_from(namespace, restored);
        }
    }
}
