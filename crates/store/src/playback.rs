//! Reads a log back: each revision once and in order, up to a target.

use std::pin::pin;

use bytes::Bytes;
use etcd_operator_etcd::Revision;
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;

use crate::{
    error::Error,
    layout::Piece,
    log::Chain,
    packing::Keys,
    position::{Position, Target},
    segment,
    store::Store,
};

const READS_AT_ONCE: usize = 8;

impl Store {
    /// Hands on the revisions that lead from a chain's snapshot to the target. Returns the last
    /// one's position, if any.
    pub async fn play(
        &self,
        chain: &Chain,
        keys: &Keys,
        target: Target,
        mut take: impl FnMut(Vec<Revision>) -> Result<(), Error>,
    ) -> Result<Option<Position>, Error> {
        let mut cursor = Cursor::after(chain.after, target);
        let mut rest = chain.clone();
        loop {
            let missing = match self.play_pieces(&rest, keys, &mut cursor, &mut take).await {
                Ok(()) => return Ok(cursor.last_played()),
                Err(missing @ Error::NotFound(_)) => missing,
                Err(error) => return Err(cursor.say_what_is_sound(error)),
            };
            // A merge may have moved segments since the listing.
            let relisted = self.chain(&chain.log, cursor.last, target).await?;
            let is_whole =
                relisted.end.revision >= chain.end.revision || target.is_reached_at(relisted.end);
            if !is_whole || relisted.segments == rest.segments {
                return Err(missing);
            }
            rest = relisted;
        }
    }

    async fn play_pieces(
        &self,
        chain: &Chain,
        keys: &Keys,
        cursor: &mut Cursor,
        take: &mut impl FnMut(Vec<Revision>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut segments = pin!(self.read_chain(chain, keys));
        while !cursor.has_met_target
            && let Some(mut revisions) = segments.try_next().await?
        {
            cursor.advance(&mut revisions)?;
            take(revisions)?;
        }
        Ok(())
    }

    /// The revisions of each segment in turn. Where segments overlap, a revision comes twice.
    pub fn read_chain<'a>(
        &'a self,
        chain: &'a Chain,
        keys: &'a Keys,
    ) -> impl Stream<Item = Result<Vec<Revision>, Error>> {
        let open = move |piece: Piece| async move {
            let reader = PieceReader::open(self, &chain.log, piece, keys).await?;
            Ok::<_, Error>(reader.into_stream())
        };
        stream::iter(chain.pieces())
            .map(open)
            .buffered(READS_AT_ONCE)
            .try_flatten()
    }
}

/// How far a playback has come. Pure.
struct Cursor {
    target: Target,
    /// The last revision that was played, or before that the snapshot's.
    last: Position,
    has_moved: bool,
    has_met_target: bool,
}

impl Cursor {
    fn after(revision: i64, target: Target) -> Self {
        Self {
            target,
            last: Position {
                revision,
                time: Timestamp::UNIX_EPOCH,
            },
            has_moved: false,
            has_met_target: false,
        }
    }

    fn last_played(&self) -> Option<Position> {
        self.has_moved.then_some(self.last)
    }

    /// Drops what has been seen, and what lies beyond the target, and moves past the rest.
    fn advance(&mut self, revisions: &mut Vec<Revision>) -> Result<(), Error> {
        revisions.retain(|revision| revision.number > self.last.revision);
        let first_beyond = revisions
            .iter()
            .position(|revision| !self.target.includes(segment::position(revision)));
        if let Some(index) = first_beyond {
            self.check_is_certainly_beyond(&revisions[index])?;
            revisions.truncate(index);
        }
        if let Some(last) = revisions.last() {
            self.last = segment::position(last);
            self.has_moved = true;
        }
        self.has_met_target =
            first_beyond.is_some() || self.target == Target::Revision(self.last.revision);
        Ok(())
    }

    /// A revision that was received late, after the target's time, may have been made before it.
    fn check_is_certainly_beyond(&self, revision: &Revision) -> Result<(), Error> {
        if let Target::Time(time) = self.target
            && let Some(late_since) = revision.late_since
            && let Ok(from) = Timestamp::from_millisecond(late_since)
            && from < time
        {
            return Err(Error::TimeUnknown {
                from,
                to: segment::position(revision).time,
                revision: revision.number - 1,
            });
        }
        Ok(())
    }

    /// Adds to the error of a damaged piece how far a restore can go without it.
    fn say_what_is_sound(&self, error: Error) -> Error {
        let Error::Unreadable { path, why } = error else {
            return error;
        };
        let sound = match self.last_played() {
            Some(last) => last.to_string(),
            None => "its snapshot".to_owned(),
        };
        Error::Unreadable {
            path,
            why: format!("{why}. The backup can be restored up to {sound}"),
        }
    }
}

/// Decodes the segments of one piece, and checks that they hold just what it is named for.
struct PieceReader<'a> {
    store: &'a Store,
    log: &'a str,
    piece: Piece,
    keys: &'a Keys,
    /// The segments that are left, as they are stored.
    segments: BoxStream<'a, Result<Bytes, Error>>,
    /// The highest revision that has been decoded, or the one before the piece.
    reached: i64,
}

impl<'a> PieceReader<'a> {
    /// A segment is downloaded at once. A merged object may be large, and is downloaded as it is
    /// read.
    async fn open(
        store: &'a Store,
        log: &'a str,
        piece: Piece,
        keys: &'a Keys,
    ) -> Result<Self, Error> {
        let key = piece.key(&store.key, log);
        let segments = if piece.is_merged {
            store.read_merged(key)
        } else {
            let segment = store.read(&key, segment::LARGEST).await?;
            stream::iter([Ok(segment.into())]).boxed()
        };
        Ok(Self {
            store,
            log,
            piece,
            keys,
            segments,
            reached: piece.name.first - 1,
        })
    }

    fn into_stream(self) -> impl Stream<Item = Result<Vec<Revision>, Error>> {
        stream::try_unfold(self, |mut reader| async move {
            let revisions = reader.next_segment().await?;
            Ok(revisions.map(|revisions| (revisions, reader)))
        })
    }

    async fn next_segment(&mut self) -> Result<Option<Vec<Revision>>, Error> {
        let Some(stored) = self.segments.try_next().await? else {
            if self.reached != self.piece.name.last.revision {
                return Err(self.misnamed());
            }
            return Ok(None);
        };
        let revisions =
            segment::decode(self.log, &stored, self.keys).map_err(|why| self.unreadable(&why))?;
        let Some(name) = segment::name(&revisions) else {
            return Err(self.misnamed());
        };
        let fits = if self.piece.is_merged {
            name.first <= self.reached + 1
        } else {
            name == self.piece.name
        };
        if !fits {
            return Err(self.misnamed());
        }
        self.reached = self.reached.max(name.last.revision);
        Ok(Some(revisions))
    }

    fn misnamed(&self) -> Error {
        self.unreadable("it holds other revisions than it is named for")
    }

    fn unreadable(&self, why: &str) -> Error {
        let key = self.piece.key(&self.store.key, self.log);
        self.store.unreadable(&key, why)
    }
}
