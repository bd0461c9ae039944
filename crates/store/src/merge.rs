//! Merges a log's small segments into one object. They go in as they are stored, so no private key is needed.

use bytes::{Buf, Bytes, BytesMut};
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use sha2::{Digest, Sha256};

use crate::{Error, SegmentName, Store, Upload, backend::Fault, layout::Piece, segment};

/// A segment a second then leaves 675 merged objects a day, and fewer than twice this many beside them.
pub const SEGMENTS_PER_MERGE: usize = 128;
const MARK: &[u8] = b"etcdmerge\x01";
const LENGTH_BYTES: usize = 4;
const CHECKSUM_BYTES: usize = 32;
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
    fn has_every_segment(&self) -> bool {
        let extend = |reached: i64, piece: &Piece| {
            (piece.name.first <= reached + 1).then(|| reached.max(piece.name.last.revision))
        };
        self.segments
            .iter()
            .try_fold(self.merged.name.first - 1, extend)
            == Some(self.merged.name.last.revision)
    }
}

/// The next merge among some pieces, which are in order, and where merging stands once it is done. Pure.
fn plan(pieces: &[Piece], done_through: i64, size: usize) -> (Option<Merge>, Merging) {
    let (merged, loose): (Vec<Piece>, Vec<Piece>) =
        pieces.iter().partition(|piece| piece.is_merged);
    for whole in &merged {
        let is_covered = |piece: &Piece| {
            whole.name.first <= piece.name.first
                && piece.name.last.revision <= whole.name.last.revision
        };
        let mut segments: Vec<_> = loose.iter().copied().filter(is_covered).collect();
        segments.sort_by_key(|piece| piece.name.first);
        if !segments.is_empty() {
            let merge = Merge {
                merged: *whole,
                segments,
                must_store: false,
            };
            return (
                Some(merge),
                Merging {
                    done_through,
                    loose: size,
                },
            );
        }
    }
    let runs = loose.chunk_by(|one, next| next.name.first <= one.name.last.revision + 1);
    if let Some(run) = runs.clone().find_map(|run| run.get(..size)) {
        // Where segments overlap, one that ends later may begin earlier.
        let mut segments = run.to_vec();
        segments.sort_by_key(|piece| piece.name.first);
        let name = SegmentName {
            first: segments[0].name.first,
            last: run[size - 1].name.last,
        };
        let merge = Merge {
            merged: Piece {
                name,
                is_merged: true,
            },
            segments,
            must_store: true,
        };
        return (
            Some(merge),
            Merging {
                done_through: name.last.revision,
                loose: loose.len() - size,
            },
        );
    }
    let last_merged = merged
        .last()
        .map_or(done_through, |piece| piece.name.last.revision);
    let merging = match runs
        .last()
        .filter(|run| run[run.len() - 1].name.last.revision > last_merged)
    {
        Some(run) => Merging {
            done_through: run[0].name.last.revision - 1,
            loose: run.len(),
        },
        None => Merging {
            done_through: last_merged,
            loose: 0,
        },
    };
    (None, merging)
}

impl Store {
    /// Does one merge of `size` segments, if that many follow `done_through`. `may_write` is asked before each change.
    pub async fn merge(
        &self,
        log: &str,
        done_through: i64,
        size: usize,
        may_write: impl Fn() -> bool,
    ) -> Result<Merging, Error> {
        let mut listing = std::pin::pin!(self.pieces(log, done_through));
        let mut pieces = Vec::new();
        let mut loose = 0;
        // Twice as many, to meet the merged object that may already cover the first of them.
        while loose < 2 * size
            && let Some(piece) = listing.try_next().await?
        {
            loose += usize::from(!piece.is_merged);
            pieces.push(piece);
        }
        let (merge, mut merging) = plan(&pieces, done_through, size);
        let Some(merge) = merge else {
            if loose == 2 * size && merging.done_through > done_through {
                merging.loose = size;
            }
            return Ok(merging);
        };
        let key = merge.merged.key(&self.key, log);
        let segment_keys: Vec<_> = merge
            .segments
            .iter()
            .map(|piece| piece.key(&self.key, log))
            .collect();
        let must_store = merge.must_store
            || match self.prove_merged(&key).await {
                // It is written over and never deleted, since a deletion that landed late could take the good one.
                Err(Error::Unreadable { .. }) if merge.has_every_segment() => true,
                proof => proof.map(|()| false)?,
            };
        if must_store {
            self.store_merged(&key, segment_keys.clone(), &may_write)
                .await?;
            self.prove_merged(&key).await?;
        }
        self.delete_all(segment_keys, &may_write).await?;
        Ok(merging)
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
        let mut stored = upload.send_unchecked(frame(segments)).await;
        if stored.is_ok() {
            stored = if may_write() {
                upload.commit().await
            } else {
                Err(Error::LeaseLost)
            };
        }
        if stored.is_err() {
            upload.abort().await;
        }
        stored
    }

    /// Reads it back.
    async fn prove_merged(&self, key: &str) -> Result<(), Error> {
        self.read_merged(key.to_owned())
            .try_for_each(|_| std::future::ready(Ok(())))
            .await
    }

    /// The segments in a merged object, as they were stored.
    pub(crate) fn read_merged(&self, key: String) -> BoxStream<'_, Result<Bytes, Error>> {
        let open = async move {
            let body = self.backend.get(&key).await.map_err(self.blame(&key))?;
            let mut reader = Reader {
                store: self,
                key,
                body,
                unread: BytesMut::new(),
                hasher: Sha256::new(),
            };
            if reader.take(MARK.len()).await? != MARK {
                return Err(self.unreadable(
                    &reader.key,
                    "it is no merged object, or is from a later release",
                ));
            }
            Ok(stream::try_unfold(reader, Reader::next_segment))
        };
        stream::once(open).try_flatten().boxed()
    }
}

/// The mark, each segment after its length, a length of zero, and the SHA-256 of all that.
fn frame(
    segments: BoxStream<'_, Result<Vec<u8>, Error>>,
) -> impl Stream<Item = Result<Bytes, Error>> {
    let start = Some((segments, Sha256::new_with_prefix(MARK)));
    let records = stream::try_unfold(start, |state| async move {
        let Some((mut segments, mut hasher)) = state else {
            return Ok::<_, Error>(None);
        };
        let segment = segments.try_next().await?;
        let length = (segment.as_ref().map_or(0, Vec::len) as u32).to_be_bytes();
        hasher.update(length);
        let (body, state) = match segment {
            Some(segment) => {
                hasher.update(&segment);
                (segment, Some((segments, hasher)))
            }
            None => (hasher.finalize().to_vec(), None),
        };
        Ok(Some((
            stream::iter([Ok(Bytes::copy_from_slice(&length)), Ok(body.into())]),
            state,
        )))
    });
    stream::iter([Ok(Bytes::from_static(MARK))]).chain(records.try_flatten())
}

struct Reader<'a> {
    store: &'a Store,
    key: String,
    body: BoxStream<'static, Result<Bytes, Fault>>,
    unread: BytesMut,
    hasher: Sha256,
}

impl Reader<'_> {
    async fn take(&mut self, count: usize) -> Result<Bytes, Error> {
        while self.unread.len() < count {
            let chunk = self
                .body
                .try_next()
                .await
                .map_err(self.store.blame(&self.key))?;
            self.unread.extend_from_slice(
                &chunk.ok_or_else(|| self.store.unreadable(&self.key, "it is truncated"))?,
            );
        }
        let bytes = self.unread.split_to(count).freeze();
        self.hasher.update(&bytes);
        Ok(bytes)
    }

    async fn next_segment(mut self) -> Result<Option<(Bytes, Self)>, Error> {
        let length = self.take(LENGTH_BYTES).await?.get_u32() as usize;
        if length > segment::LARGEST {
            return Err(self
                .store
                .unreadable(&self.key, "it is damaged: a segment in it is too large"));
        }
        if length > 0 {
            return Ok(Some((self.take(length).await?, self)));
        }
        let expected = self.hasher.clone().finalize();
        if self.take(CHECKSUM_BYTES).await? != expected[..] {
            return Err(self
                .store
                .unreadable(&self.key, "it does not match its checksum"));
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Position;

    fn piece(first: i64, last: i64, is_merged: bool) -> Piece {
        let last = Position {
            revision: last,
            time: jiff::Timestamp::UNIX_EPOCH,
        };
        Piece {
            name: SegmentName { first, last },
            is_merged,
        }
    }

    fn segments(revisions: std::ops::RangeInclusive<i64>) -> Vec<Piece> {
        revisions
            .map(|revision| piece(revision, revision, false))
            .collect()
    }

    #[test]
    fn a_merge_never_spans_a_hole() {
        let (merge, merging) = plan(&[segments(1..=2), segments(4..=7)].concat(), 0, 3);
        assert_eq!(merge.unwrap().merged, piece(4, 6, true));
        assert_eq!(merging.done_through, 6);
        assert_eq!(
            plan(&[segments(1..=2), segments(4..=5)].concat(), 0, 3),
            (
                None,
                Merging {
                    done_through: 3,
                    loose: 2
                }
            )
        );
    }

    #[test]
    fn overlapping_segments_are_merged_in_the_order_in_which_they_begin() {
        let pieces = [
            piece(12, 19, false),
            piece(9, 21, false),
            piece(22, 22, false),
        ];
        let merge = plan(&pieces, 11, 3).0.unwrap();
        assert_eq!(merge.merged, piece(9, 22, true));
        assert_eq!(merge.segments, [pieces[1], pieces[0], pieces[2]]);
    }

    #[test]
    fn a_merge_that_was_cut_short_is_finished_first() {
        let pieces = [segments(2..=2), vec![piece(1, 3, true)], segments(3..=9)].concat();
        let expected = Merge {
            merged: piece(1, 3, true),
            segments: segments(2..=3),
            must_store: false,
        };
        assert!(!expected.has_every_segment());
        assert_eq!(plan(&pieces, 0, 3).0, Some(expected));
    }

    #[test]
    fn a_segment_each_second_leaves_under_2000_objects_a_day() {
        let mut pieces = Vec::new();
        let mut merging = Merging {
            done_through: 0,
            loose: 0,
        };
        let mut merged = 0;
        for second in 1..=86_400 {
            pieces.push(piece(second, second, false));
            merging.loose += 1;
            if merging.loose >= SEGMENTS_PER_MERGE {
                let merge;
                (merge, merging) = plan(&pieces, merging.done_through, SEGMENTS_PER_MERGE);
                pieces.drain(..merge.unwrap().segments.len());
                merged += 1;
            }
        }
        assert_eq!(merged + pieces.len(), 675);
    }
}
