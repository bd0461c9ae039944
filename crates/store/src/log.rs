//! A log: every revision of one history from some point on, with no gap. A gap ends it, and another begins.

use std::collections::HashSet;

use etcd_operator_etcd::Revision;
use futures::{Stream, TryStreamExt, future::ready};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Head, Packing, SegmentName, Store,
    layout::{self, Piece},
    segment,
};

/// A revision, and a time at which it was the latest.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Position {
    pub revision: i64,
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Target {
    Latest,
    Revision(i64),
    Time(Timestamp),
}

/// The segments that continue a snapshot.
#[derive(Clone, Debug)]
pub struct Chain {
    pub log: String,
    /// The snapshot has at least this revision.
    pub after: i64,
    pub segments: Vec<SegmentName>,
    /// Those of the segments that are merged objects.
    pub merged: HashSet<SegmentName>,
    pub end: Position,
    /// The log went further than `end`, so a segment is missing.
    pub is_broken: bool,
}

impl Position {
    pub fn max(self, other: Self) -> Self {
        Self {
            revision: self.revision.max(other.revision),
            time: self.time.max(other.time),
        }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "revision {} at {:.3}", self.revision, self.time)
    }
}

impl Target {
    pub fn includes(self, position: Position) -> bool {
        match self {
            Self::Latest => true,
            Self::Revision(revision) => position.revision <= revision,
            Self::Time(time) => position.time <= time,
        }
    }

    /// Whether a log that has come this far needs nothing more.
    pub(crate) fn is_reached_at(self, end: Position) -> bool {
        !self.includes(end) || self == Self::Revision(end.revision)
    }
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

    /// Pieces come in the order of their last revisions. Two overlap during a merge, or if a replica wrote out of turn.
    fn extend(&mut self, piece: Piece) {
        let segment = piece.name;
        if segment.last.revision <= self.end.revision {
            return self.prefer(piece);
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

    /// A merged object is proven only once the segments in it begin to go, so while they are all there they are read.
    fn prefer(&mut self, piece: Piece) {
        let [earlier @ .., last] = &mut self.segments[..] else {
            return;
        };
        let reached = earlier
            .last()
            .map_or(self.after, |earlier| earlier.last.revision);
        if !piece.is_merged
            && piece.name.last == last.last
            && piece.name.first <= reached + 1
            && self.merged.remove(last)
        {
            *last = piece.name;
        }
    }

    fn ends_in_merged(&self) -> bool {
        self.segments
            .last()
            .is_some_and(|last| self.merged.contains(last))
    }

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
    /// Writing the same revisions again gives the same name, so a retry leaves no second copy.
    pub async fn append(
        &self,
        log: &str,
        revisions: &[Revision],
        packing: &Packing,
    ) -> Result<(), Error> {
        let Some(name) = segment::name(revisions) else {
            return Ok(());
        };
        self.put(
            &name.key(&self.key, log),
            packing.pack(&segment::encode(log, revisions))?.into(),
        )
        .await
    }

    /// Writes a head that names no lineage.
    pub async fn set_head(&self, log: &str, head: Position) -> Result<(), Error> {
        self.put_head(
            log,
            &Head {
                end: head,
                lineage: None,
                writer: None,
                keys: None,
            },
        )
        .await
    }

    /// Says that nothing changed between the last segment and this time, and betrays a last segment that is missing.
    pub async fn put_head(&self, log: &str, head: &Head) -> Result<(), Error> {
        self.put_json(&layout::head_key(&self.key, log), head).await
    }

    /// A damaged head counts as none, since the segments are checked by themselves.
    pub(crate) async fn head(&self, log: &str) -> Result<Option<Head>, Error> {
        match self.read_json(&layout::head_key(&self.key, log)).await {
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
        let keys = self.list(
            prefix.clone(),
            Some(layout::boundary(&self.key, log, after)),
        );
        keys.try_filter_map(move |key| ready(Ok(Piece::parse(&key[prefix.len()..]))))
    }

    /// From `start`, as far as the target needs or the log goes.
    pub async fn chain(&self, log: &str, start: Position, target: Target) -> Result<Chain, Error> {
        // Before the listing, or a log that is being written would seem to lack its last segment.
        let head = self.head(log).await?.map(|head| head.end);
        let mut chain = Chain::starting_at(log, start);
        let mut pieces = std::pin::pin!(self.pieces(log, start.revision));
        while !target.is_reached_at(chain.end)
            && let Some(piece) = pieces.try_next().await?
        {
            chain.extend(piece);
        }
        if chain.ends_in_merged()
            && target.is_reached_at(chain.end)
            && let Some(piece) = pieces.try_next().await?
        {
            chain.prefer(piece);
        }
        match head {
            Some(head) if head.revision == chain.end.revision => chain.end = chain.end.max(head),
            Some(head) if head.revision > chain.end.revision => chain.is_broken = true,
            _ => {}
        }
        Ok(chain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(after: i64, ranges: &[(i64, i64)]) -> (i64, usize, bool) {
        let at = |revision| Position {
            revision,
            time: Timestamp::UNIX_EPOCH,
        };
        let mut chain = Chain::starting_at("", at(after));
        for (first, last) in ranges {
            chain.extend(Piece {
                name: SegmentName {
                    first: *first,
                    last: at(*last),
                },
                is_merged: false,
            });
        }
        (chain.end.revision, chain.segments.len(), chain.is_broken)
    }

    #[test]
    fn an_overlap_is_harmless_and_a_missing_segment_ends_the_chain() {
        assert_eq!(follow(4, &[(2, 6), (7, 9)]), (9, 2, false));
        assert_eq!(
            follow(0, &[(3, 5), (1, 10), (6, 10), (9, 12)]),
            (12, 2, false)
        );
        assert_eq!(follow(0, &[(1, 2), (4, 5), (6, 7)]), (2, 1, true));
    }
}
