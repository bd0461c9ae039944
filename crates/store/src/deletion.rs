//! Deletes a lineage's objects, in an order that leaves a sound backup wherever it is cut short.

use futures::{StreamExt, TryStreamExt, future::ready, stream};

use crate::{
    error::Error,
    layout::{self, Piece},
    lineage::{Entry, Lineage},
    store::Store,
};

const DELETES_AT_ONCE: usize = 16;
/// A snapshot that falls due waits for a deletion, so a long one goes in rounds.
const SEGMENTS_PER_ROUND: usize = 2000;

/// Objects to delete. Snapshots go before logs, so that none is ever left without its log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deletion {
    /// The keys of snapshots and manifests, to be deleted one after the other.
    pub(crate) objects: Vec<String>,
    pub(crate) logs: Vec<LogCut>,
}

/// How much of one log is deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct LogCut {
    /// The log's name.
    pub log: String,
    /// The segments that end at or before this revision go. `None` takes the whole log.
    pub through: Option<i64>,
}

impl LogCut {
    fn takes(&self, piece: &Piece) -> bool {
        self.through
            .is_none_or(|through| piece.name.last.revision <= through)
    }
}

impl Deletion {
    /// All of a lineage, as two deletions to carry out in order. The oldest snapshot goes last,
    /// since an ID that is made up for older objects depends on it.
    pub fn of_lineage(lineage: &Lineage) -> [Self; 2] {
        let oldest = &lineage.snapshots[0];
        let later = &lineage.snapshots[1..];

        let mut objects = leftover_keys(lineage);
        objects.extend(later.iter().rev().flat_map(keys_of));
        let logs = lineage
            .logs
            .keys()
            .map(|log| LogCut {
                log: log.clone(),
                through: None,
            })
            .collect();
        // While one snapshot is left, the lineage still shows, and a deletion that was cut short
        // can go on.
        let all_but_oldest = Self { objects, logs };
        let oldest = Self {
            objects: keys_of(oldest),
            logs: vec![],
        };
        [all_but_oldest, oldest]
    }
}

/// A snapshot goes before its manifest, so that it never loses its lineage.
pub fn keys_of(snapshot: &Entry) -> Vec<String> {
    vec![snapshot.key.clone(), layout::manifest_key(&snapshot.key)]
}

/// The keys of a lineage's manifests that have no snapshot.
fn leftover_keys(lineage: &Lineage) -> Vec<String> {
    lineage
        .leftovers
        .iter()
        .map(|leftover| layout::manifest_key(&leftover.key))
        .collect()
}

impl Store {
    /// Does one round of a deletion. Returns false if there is more to delete. `may_delete` is
    /// asked before each request.
    pub async fn carry_out(
        &self,
        deletion: &Deletion,
        may_delete: impl Fn() -> bool,
    ) -> Result<bool, Error> {
        for key in &deletion.objects {
            self.delete_all(vec![key.clone()], &may_delete).await?;
        }
        for cut in &deletion.logs {
            let keys = self.keys_for_one_round(cut).await?;
            let may_have_more = keys.len() == SEGMENTS_PER_ROUND;
            self.delete_all(keys, &may_delete).await?;
            if may_have_more {
                return Ok(false);
            }
            if cut.through.is_none() {
                let head = layout::head_key(&self.key, &cut.log);
                self.delete_all(vec![head], &may_delete).await?;
            }
        }
        Ok(true)
    }

    /// The oldest of the pieces that a cut takes.
    async fn keys_for_one_round(&self, cut: &LogCut) -> Result<Vec<String>, Error> {
        self.pieces(&cut.log, 0)
            .try_take_while(|piece| ready(Ok(cut.takes(piece))))
            .take(SEGMENTS_PER_ROUND)
            .map_ok(|piece| piece.key(&self.key, &cut.log))
            .try_collect()
            .await
    }

    /// Deletes several at a time, in no certain order. `may_delete` is asked before each request.
    pub(crate) async fn delete_all(
        &self,
        keys: Vec<String>,
        may_delete: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let delete = |key: String| {
            let is_allowed = may_delete();
            async move {
                if !is_allowed {
                    return Err(Error::LeaseLost);
                }
                self.delete(&key).await
            }
        };
        stream::iter(keys)
            .map(Ok)
            .try_for_each_concurrent(DELETES_AT_ONCE, delete)
            .await
    }
}
