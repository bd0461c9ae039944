//! A log: every revision of one history from some point on, with no gap. A gap ends it, and another begins.

use etcd_operator_etcd::Revision;
use futures::{Stream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Keys, Packing, SegmentName, Store, layout, segment};

const READS_AT_ONCE: usize = 8;

/// A revision, and a time at which it was the latest.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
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
    pub end: Position,
    /// The log went further than `end`, so a segment is missing.
    pub is_broken: bool,
}

impl Position {
    pub fn max(self, other: Self) -> Self {
        Self { revision: self.revision.max(other.revision), time: self.time.max(other.time) }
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
    /// Segments come in the order of their last revisions. Two may overlap, if a replica wrote on after its turn.
    pub(crate) fn extend(&mut self, segment: SegmentName) {
        self.is_broken = segment.first > self.end.revision + 1;
        if !self.is_broken && segment.last.revision > self.end.revision {
            self.segments.push(segment);
            self.end = self.end.max(segment.last);
        }
    }
}

impl Store {
    /// Writing the same revisions again gives the same name, so a retry leaves no second copy.
    pub async fn append(&self, log: &str, revisions: &[Revision], packing: &Packing) -> Result<(), Error> {
        let Some(name) = segment::name(revisions) else { return Ok(()) };
        self.put(&name.key(&self.key, log), packing.pack(&segment::encode(log, revisions))?.into()).await
    }

    /// Says that nothing changed between the last segment and this time, and betrays a last segment that is missing.
    pub async fn set_head(&self, log: &str, head: Position) -> Result<(), Error> {
        self.put_json(&layout::head_key(&self.key, log), &head).await
    }

    /// From `start`, as far as the target needs or the log goes.
    pub async fn chain(&self, log: &str, start: Position, target: Target) -> Result<Chain, Error> {
        // Before the listing, or a log that is being written would seem to lack its last segment.
        let head: Option<Position> = self.read_json(&layout::head_key(&self.key, log)).await?;
        let mut chain =
            Chain { log: log.to_owned(), after: start.revision, segments: vec![], end: start, is_broken: false };
        let prefix = format!("{}{log}/", layout::logs_prefix(&self.key));
        let mut keys =
            std::pin::pin!(self.list(prefix.clone(), Some(layout::boundary(&self.key, log, start.revision))));
        while !target.is_reached_at(chain.end)
            && let Some(key) = keys.try_next().await?
        {
            SegmentName::parse(&key[prefix.len()..]).into_iter().for_each(|segment| chain.extend(segment));
        }
        match head {
            Some(head) if head.revision == chain.end.revision => chain.end = chain.end.max(head),
            Some(head) if head.revision > chain.end.revision => chain.is_broken = true,
            _ => {}
        }
        Ok(chain)
    }

    /// The revisions of each segment in turn.
    pub fn read_chain<'a>(
        &'a self,
        chain: &'a Chain,
        keys: &'a Keys,
    ) -> impl Stream<Item = Result<Vec<Revision>, Error>> {
        let fetch = async |name: &SegmentName| {
            let key = name.key(&self.key, &chain.log);
            self.read(&key, segment::LARGEST).await.map(|stored| (*name, key, stored))
        };
        futures::stream::iter(&chain.segments).map(fetch).buffered(READS_AT_ONCE).map(|fetched| {
            let (name, key, stored) = fetched?;
            let revisions = segment::decode(&chain.log, &stored, keys).map_err(|why| self.unreadable(&key, why))?;
            let is_as_named = segment::name(&revisions) == Some(name);
            is_as_named
                .then_some(revisions)
                .ok_or_else(|| self.unreadable(&key, "it holds other revisions than it is named for"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(after: i64, ranges: &[(i64, i64)]) -> (i64, usize, bool) {
        let at = |revision| Position { revision, time: Timestamp::UNIX_EPOCH };
        let mut chain = Chain { log: String::new(), after, segments: vec![], end: at(after), is_broken: false };
        ranges.iter().for_each(|(first, last)| chain.extend(SegmentName { first: *first, last: at(*last) }));
        (chain.end.revision, chain.segments.len(), chain.is_broken)
    }

    #[test]
    fn an_overlap_is_harmless_and_a_missing_segment_ends_the_chain() {
        assert_eq!(follow(4, &[(2, 6), (7, 9)]), (9, 2, false));
        assert_eq!(follow(0, &[(3, 5), (1, 10), (6, 10), (9, 12)]), (12, 2, false));
        assert_eq!(follow(0, &[(1, 2), (4, 5), (6, 7)]), (2, 1, true));
    }
}
