//! A log: every revision of one history from some point on, with no gap. A gap ends it, and another
//! begins.

use std::{collections::HashSet, pin::pin};

use etcd_operator_etcd::Revision;
use futures::{Stream, TryStreamExt, future::ready};

use crate::{
    error::Error,
    layout::{self, Piece, SegmentName},
    manifest::Head,
    packing::Packing,
    position::{Position, Target},
    segment,
    store::Store,
};

/// The segments that continue a snapshot.
#[derive(Clone, Debug)]
pub struct Chain {
    /// The name of the log that they are in.
    pub log: String,
    /// The snapshot has at least this revision.
    pub after: i64,
    /// In order, with no revision missing between them. They may overlap.
    pub segments: Vec<SegmentName>,
    /// Those of the segments that are merged objects.
    pub merged: HashSet<SegmentName>,
    /// How far the segments lead, or the snapshot's own position if there are none.
    pub end: Position,
    /// The log went further than `end`, so a segment is missing.
    pub is_broken: bool,
}

impl Chain {
    fn starting_at(log: &str, start: Position) -> Self {
        Self {
            log: log.to_owned(),
            after: start.revision,
            segments: vec![],
            merged: HashSet::new(),
            end: start,
            is_broken: false,
        }
    }

    /// Pieces come in the order of their last revisions. Two overlap during a merge, or if a
    /// replica wrote out of turn.
    fn extend(&mut self, piece: Piece) {
        let segment = piece.name;
        if segment.last.revision <= self.end.revision {
            self.prefer_to_merged(piece);
            return;
        }
        self.is_broken = segment.first > self.end.revision + 1;
        if self.is_broken {
            return;
        }
        if piece.is_merged {
            self.merged.insert(segment);
        }
        self.segments.push(segment);
        self.end = self.end.max(segment.last);
    }

    /// Puts a segment in the place of the merged object that ends the chain, if it leads just as
    /// far.
    ///
    /// A merged object is proven only once the segments in it begin to go, so while they are all
    /// there they are read.
    fn prefer_to_merged(&mut self, piece: Piece) {
        let [earlier @ .., last] = &mut self.segments[..] else {
            return;
        };
        let reached_without_last = match earlier.last() {
            Some(previous) => previous.last.revision,
            None => self.after,
        };
        let can_stand_in = !piece.is_merged
            && piece.name.last == last.last
            && piece.name.first <= reached_without_last + 1;
        if can_stand_in && self.merged.contains(last) {
            self.merged.remove(last);
            *last = piece.name;
        }
    }

    fn ends_in_merged(&self) -> bool {
        self.segments
            .last()
            .is_some_and(|last| self.merged.contains(last))
    }

    /// The head says for how long the last revision stayed the latest, or shows that there were
    /// more.
    fn compare_with_head(&mut self, head: Position) {
        if head.revision == self.end.revision {
            self.end = self.end.max(head);
        } else if head.revision > self.end.revision {
            self.is_broken = true;
        }
    }

    /// The objects to read, in order.
    pub(crate) fn pieces(&self) -> Vec<Piece> {
        self.segments
            .iter()
            .map(|name| Piece {
                name: *name,
                is_merged: self.merged.contains(name),
            })
            .collect()
    }
}

impl Store {
    /// Stores revisions as one segment. Writing the same revisions again gives the same name, so a
    /// retry leaves no second copy.
    pub async fn append(
        &self,
        log: &str,
        revisions: &[Revision],
        packing: &Packing,
    ) -> Result<(), Error> {
        let Some(name) = segment::name(revisions) else {
            return Ok(());
        };
        let key = name.key(&self.key, log);
        let packed = packing.pack(&segment::encode(log, revisions))?;
        self.put(&key, packed.into()).await
    }

    /// Writes a head that names no lineage.
    pub async fn set_head(&self, log: &str, head: Position) -> Result<(), Error> {
        self.put_head(log, &Head::at(head)).await
    }

    /// Says that nothing changed between the last segment and this time, and betrays a last segment
    /// that is missing.
    pub async fn put_head(&self, log: &str, head: &Head) -> Result<(), Error> {
        self.put_json(&layout::head_key(&self.key, log), head).await
    }

    /// A damaged head counts as none, since the segments are checked by themselves.
    pub(crate) async fn head(&self, log: &str) -> Result<Option<Head>, Error> {
        let key = layout::head_key(&self.key, log);
        match self.read_optional_json(&key).await {
            Err(Error::Unreadable { .. }) => Ok(None),
            head => head,
        }
    }

    /// The pieces of a log that end after this revision, in order.
    pub(crate) fn pieces(
        &self,
        log: &str,
        after: i64,
    ) -> impl Stream<Item = Result<Piece, Error>> + Send {
        let prefix = layout::log_prefix(&self.key, log);
        let boundary = layout::boundary(&self.key, log, after);
        let keys = self.list(prefix.clone(), Some(boundary));
        keys.try_filter_map(move |key| {
            let file = &key[prefix.len()..];
            ready(Ok(Piece::parse(file)))
        })
    }

    /// Lists a log from `start`, as far as the target needs or the log goes.
    pub async fn chain(&self, log: &str, start: Position, target: Target) -> Result<Chain, Error> {
        // Before the listing, or a log that is being written would seem to lack its last segment.
        let head = self.head(log).await?;

        let mut chain = Chain::starting_at(log, start);
        let mut pieces = pin!(self.pieces(log, start.revision));
        while !target.is_reached_at(chain.end)
            && let Some(piece) = pieces.try_next().await?
        {
            chain.extend(piece);
        }
        // A merged object is listed just before the last of its segments, if that is still there.
        if chain.ends_in_merged()
            && target.is_reached_at(chain.end)
            && let Some(piece) = pieces.try_next().await?
        {
            chain.prefer_to_merged(piece);
        }

        if let Some(head) = head {
            chain.compare_with_head(head.end);
        }
        Ok(chain)
    }
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use super::*;
    use crate::testing::at;

    fn follow(after: i64, segments: &[RangeInclusive<i64>]) -> Chain {
        let mut chain = Chain::starting_at("", at(after, 0));
        for revisions in segments {
            let name = SegmentName {
                first: *revisions.start(),
                last: at(*revisions.end(), 0),
            };
            chain.extend(Piece {
                name,
                is_merged: false,
            });
        }
        chain
    }

    #[test]
    fn an_overlap_is_harmless() {
        let overlapping_the_snapshot = follow(4, &[2..=6, 7..=9]);
        assert_eq!(overlapping_the_snapshot.end.revision, 9);
        assert_eq!(overlapping_the_snapshot.segments.len(), 2);
        assert!(!overlapping_the_snapshot.is_broken);

        let overlapping_each_other = follow(0, &[3..=5, 1..=10, 6..=10, 9..=12]);
        assert_eq!(overlapping_each_other.end.revision, 12);
        assert_eq!(overlapping_each_other.segments.len(), 2);
        assert!(!overlapping_each_other.is_broken);
    }

    #[test]
    fn a_missing_segment_ends_the_chain() {
        let chain = follow(0, &[1..=2, 4..=5, 6..=7]);
        assert_eq!(chain.end.revision, 2);
        assert_eq!(chain.segments.len(), 1);
        assert!(chain.is_broken);
    }
}
