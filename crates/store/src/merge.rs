//! Merges a log's small segments into one object. They go in as they are stored, so no private key
//! is needed.

use std::pin::pin;

use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    error::Error,
    layout::{Piece, SegmentName},
    merged, segment,
    store::Store,
    upload::Upload,
};

/// A segment a second then leaves 675 merged objects a day, and fewer than twice this many beside
/// them.
pub const SEGMENTS_PER_MERGE: usize = 128;
/// A merge must fit in an upload's memory, and a full segment has 4 MiB.
const READS_AT_ONCE: usize = 2;

/// Where the merging of a log stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Merging {
    /// Nothing up to this revision is left to merge.
    pub done_through: i64,
    /// The segments after that. With as many as one merge takes, another is due.
    pub loose: usize,
}

/// Segments, and the merged object that takes their place.
#[derive(Debug, PartialEq)]
struct Merge {
    merged: Piece,
    /// By their first revisions.
    segments: Vec<Piece>,
    /// False if a merge that was cut short has stored it already.
    must_store: bool,
}

impl Merge {
    /// The merge of some segments that have no hole between them, in the order of their listing.
    fn of_run(run: &[Piece]) -> Self {
        // Where segments overlap, one that ends later may begin earlier.
        let mut segments = run.to_vec();
        segments.sort_by_key(|segment| segment.name.first);
        let name = SegmentName {
            first: segments[0].name.first,
            last: run[run.len() - 1].name.last,
        };
        Self {
            merged: Piece {
                name,
                is_merged: true,
            },
            segments,
            must_store: true,
        }
    }

    /// The merge that stored this object, if it was cut short before it had deleted every segment.
    fn cut_short(merged: Piece, loose: &[Piece]) -> Option<Self> {
        let is_covered = |segment: &Piece| {
            merged.name.first <= segment.name.first
                && segment.name.last.revision <= merged.name.last.revision
        };
        let mut segments: Vec<_> = loose.iter().copied().filter(is_covered).collect();
        if segments.is_empty() {
            return None;
        }
        segments.sort_by_key(|segment| segment.name.first);
        Some(Self {
            merged,
            segments,
            must_store: false,
        })
    }

    /// Whether the merged object could be made again from the segments that are left.
    fn has_every_segment(&self) -> bool {
        let mut reached = self.merged.name.first - 1;
        for segment in &self.segments {
            if segment.name.first > reached + 1 {
                return false;
            }
            reached = reached.max(segment.name.last.revision);
        }
        reached == self.merged.name.last.revision
    }
}

/// The next merge, if one is due, and where merging stands once it is done.
#[derive(Debug, PartialEq)]
struct Plan {
    merge: Option<Merge>,
    then: Merging,
}

/// Plans a merge of `size` segments among some pieces, which are in order. Pure.
fn plan(pieces: &[Piece], done_through: i64, size: usize) -> Plan {
    let (merged, loose): (Vec<Piece>, Vec<Piece>) =
        pieces.iter().partition(|piece| piece.is_merged);

    let cut_short = merged
        .iter()
        .find_map(|object| Merge::cut_short(*object, &loose));
    if let Some(merge) = cut_short {
        // Counting a whole merge's worth brings the caller back for what follows.
        let then = Merging {
            done_through,
            loose: size,
        };
        return Plan {
            merge: Some(merge),
            then,
        };
    }

    // A run is a stretch of segments with no hole.
    let runs: Vec<&[Piece]> = loose
        .chunk_by(|one, next| next.name.first <= one.name.last.revision + 1)
        .collect();
    if let Some(run) = runs.iter().find(|run| run.len() >= size) {
        let merge = Merge::of_run(&run[..size]);
        let then = Merging {
            done_through: merge.merged.name.last.revision,
            loose: loose.len() - size,
        };
        return Plan {
            merge: Some(merge),
            then,
        };
    }

    // Only the last run can still grow long enough.
    let last_merged = merged
        .last()
        .map_or(done_through, |object| object.name.last.revision);
    let then = match runs.last() {
        Some(run) if run[run.len() - 1].name.last.revision > last_merged => Merging {
            done_through: run[0].name.last.revision - 1,
            loose: run.len(),
        },
        _ => Merging {
            done_through: last_merged,
            loose: 0,
        },
    };
    Plan { merge: None, then }
}

/// The start of what is left to merge in a log.
struct Backlog {
    pieces: Vec<Piece>,
    /// The listing was stopped, so more may follow.
    is_partial: bool,
}

impl Store {
    /// Does one merge of `size` segments, if that many follow `done_through`. `may_write` is asked
    /// before each change.
    pub async fn merge(
        &self,
        log: &str,
        done_through: i64,
        size: usize,
        may_write: impl Fn() -> bool,
    ) -> Result<Merging, Error> {
        // Twice as many, to meet the merged object that may already cover the first of them.
        let backlog = self.backlog(log, done_through, 2 * size).await?;
        let Plan { merge, mut then } = plan(&backlog.pieces, done_through, size);
        if let Some(merge) = merge {
            self.replace_segments(log, &merge, may_write).await?;
        } else if backlog.is_partial && then.done_through > done_through {
            // A merge may be due among the segments that were not listed.
            then.loose = size;
        }
        Ok(then)
    }

    async fn backlog(&self, log: &str, after: i64, most_segments: usize) -> Result<Backlog, Error> {
        let mut listing = pin!(self.pieces(log, after));
        let mut pieces = Vec::new();
        let mut segments = 0;
        while segments < most_segments
            && let Some(piece) = listing.try_next().await?
        {
            if !piece.is_merged {
                segments += 1;
            }
            pieces.push(piece);
        }
        Ok(Backlog {
            pieces,
            is_partial: segments == most_segments,
        })
    }

    /// No segment is deleted until the merged object has been read back whole.
    async fn replace_segments(
        &self,
        log: &str,
        merge: &Merge,
        may_write: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let key = merge.merged.key(&self.key, log);
        let segment_keys: Vec<_> = merge
            .segments
            .iter()
            .map(|segment| segment.key(&self.key, log))
            .collect();
        if merge.must_store || self.must_store_again(&key, merge).await? {
            self.store_merged(&key, segment_keys.clone(), &may_write)
                .await?;
            self.prove_merged(&key).await?;
        }
        self.delete_all(segment_keys, &may_write).await
    }

    /// Checks the object that an earlier merge stored. Damage is an error unless the segments can
    /// mend it.
    async fn must_store_again(&self, key: &str, merge: &Merge) -> Result<bool, Error> {
        match self.prove_merged(key).await {
            Ok(()) => Ok(false),
            // It is written over and never deleted, since a deletion that landed late could take
            // the good one.
            Err(Error::Unreadable { .. }) if merge.has_every_segment() => Ok(true),
            Err(error) => Err(error),
        }
    }

    async fn store_merged(
        &self,
        key: &str,
        segment_keys: Vec<String>,
        may_write: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let read = |key: String| async move { self.read(&key, segment::LARGEST).await };
        let segments = stream::iter(segment_keys)
            .map(read)
            .buffered(READS_AT_ONCE)
            .boxed();
        let mut upload = Upload::begin_beside_others(self, key).await?;
        let stored = match upload.send_unchecked(merged::encode(segments)).await {
            Ok(()) if may_write() => upload.commit().await,
            Ok(()) => Err(Error::LeaseLost),
            Err(error) => Err(error),
        };
        if stored.is_err() {
            upload.abort().await;
        }
        stored
    }

    /// Reads a merged object back to its end, where its checksum is checked.
    async fn prove_merged(&self, key: &str) -> Result<(), Error> {
        let mut segments = self.read_merged(key.to_owned());
        while segments.try_next().await?.is_some() {}
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use super::*;
    use crate::testing::at;

    fn segment(revisions: RangeInclusive<i64>) -> Piece {
        let name = SegmentName {
            first: *revisions.start(),
            last: at(*revisions.end(), 0),
        };
        Piece {
            name,
            is_merged: false,
        }
    }

    fn merged(revisions: RangeInclusive<i64>) -> Piece {
        Piece {
            is_merged: true,
            ..segment(revisions)
        }
    }

    /// One for each revision.
    fn segments(revisions: RangeInclusive<i64>) -> Vec<Piece> {
        revisions
            .map(|revision| segment(revision..=revision))
            .collect()
    }

    #[test]
    fn a_merge_never_spans_a_hole() {
        let enough_after_it = plan(&[segments(1..=2), segments(4..=7)].concat(), 0, 3);
        assert_eq!(enough_after_it.merge.unwrap().merged, merged(4..=6));
        assert_eq!(enough_after_it.then.done_through, 6);

        let too_few_after_it = plan(&[segments(1..=2), segments(4..=5)].concat(), 0, 3);
        assert_eq!(too_few_after_it.merge, None);
        assert_eq!(
            too_few_after_it.then,
            Merging {
                done_through: 3,
                loose: 2
            }
        );
    }

    #[test]
    fn overlapping_segments_are_merged_in_the_order_in_which_they_begin() {
        let pieces = [segment(12..=19), segment(9..=21), segment(22..=22)];
        let merge = plan(&pieces, 11, 3).merge.unwrap();
        assert_eq!(merge.merged, merged(9..=22));
        assert_eq!(merge.segments, [pieces[1], pieces[0], pieces[2]]);
    }

    #[test]
    fn a_merge_that_was_cut_short_is_finished_first() {
        let pieces = [segments(2..=2), vec![merged(1..=3)], segments(3..=9)].concat();
        let expected = Merge {
            merged: merged(1..=3),
            segments: segments(2..=3),
            must_store: false,
        };
        assert!(!expected.has_every_segment());
        assert_eq!(plan(&pieces, 0, 3).merge, Some(expected));
    }

    #[test]
    fn a_segment_each_second_leaves_under_2000_objects_a_day() {
        let mut pieces = Vec::new();
        let mut merging = Merging {
            done_through: 0,
            loose: 0,
        };
        let mut merged_objects = 0;
        for second in 1..=86_400 {
            pieces.push(segment(second..=second));
            merging.loose += 1;
            if merging.loose >= SEGMENTS_PER_MERGE {
                let Plan { merge, then } = plan(&pieces, merging.done_through, SEGMENTS_PER_MERGE);
                pieces.drain(..merge.unwrap().segments.len());
                merging = then;
                merged_objects += 1;
            }
        }
        assert_eq!(merged_objects + pieces.len(), 675);
    }
}
