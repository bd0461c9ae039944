//! Reads a log back: each revision once and in order, up to a target.

use bytes::Bytes;
use etcd_operator_etcd::Revision;
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;

use crate::{Chain, Error, Keys, Position, Store, Target, layout::Piece, segment};

const READS_AT_ONCE: usize = 8;

/// How far a playback has come. Pure.
struct Cursor {
    target: Target,
    last: Position,
    has_moved: bool,
    has_met_target: bool,
}

impl Cursor {
    /// Drops what has been seen, and what lies beyond the target.
    fn trim(&mut self, revisions: &mut Vec<Revision>) -> Result<(), Error> {
        revisions.retain(|revision| revision.number > self.last.revision);
        let beyond = revisions
            .iter()
            .position(|revision| !self.target.includes(segment::position(revision)));
        if let (Target::Time(time), Some(next)) =
            (self.target, beyond.map(|index| &revisions[index]))
            && let Some(from) = next
                .late_since
                .and_then(|since| Timestamp::from_millisecond(since).ok())
            && from < time
        {
            return Err(Error::TimeUnknown {
                from,
                to: segment::position(next).time,
                revision: next.number - 1,
            });
        }
        revisions.truncate(beyond.unwrap_or(revisions.len()));
        if let Some(last) = revisions.last() {
            self.last = segment::position(last);
            self.has_moved = true;
        }
        self.has_met_target =
            beyond.is_some() || self.target == Target::Revision(self.last.revision);
        Ok(())
    }

    fn say_what_is_sound(&self, error: Error) -> Error {
        let Error::Unreadable { path, why } = error else {
            return error;
        };
        let sound = if self.has_moved {
            self.last.to_string()
        } else {
            "its snapshot".to_owned()
        };
        Error::Unreadable {
            path,
            why: format!("{why}. The backup can be restored up to {sound}"),
        }
    }
}

impl Store {
    /// Hands on the revisions that lead from a chain's snapshot to the target. Returns the last one's position, if any.
    pub async fn play(
        &self,
        chain: &Chain,
        keys: &Keys,
        target: Target,
        mut take: impl FnMut(Vec<Revision>) -> Result<(), Error>,
    ) -> Result<Option<Position>, Error> {
        let start = Position {
            revision: chain.after,
            time: Timestamp::UNIX_EPOCH,
        };
        let mut cursor = Cursor {
            target,
            last: start,
            has_moved: false,
            has_met_target: false,
        };
        let mut rest = chain.clone();
        loop {
            match self.play_pieces(&rest, keys, &mut cursor, &mut take).await {
                Ok(()) => return Ok(cursor.has_moved.then_some(cursor.last)),
                // A merge has moved segments since the listing.
                Err(missing @ Error::NotFound(_)) => {
                    let relisted = self.chain(&chain.log, cursor.last, target).await?;
                    let is_whole = relisted.end.revision >= chain.end.revision
                        || target.is_reached_at(relisted.end);
                    if !is_whole || relisted.segments == rest.segments {
                        return Err(missing);
                    }
                    rest = relisted;
                }
                Err(error) => return Err(cursor.say_what_is_sound(error)),
            }
        }
    }

    async fn play_pieces(
        &self,
        chain: &Chain,
        keys: &Keys,
        cursor: &mut Cursor,
        take: &mut impl FnMut(Vec<Revision>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut segments = std::pin::pin!(self.read_chain(chain, keys));
        while !cursor.has_met_target
            && let Some(mut revisions) = segments.try_next().await?
        {
            cursor.trim(&mut revisions)?;
            take(revisions)?;
        }
        Ok(())
    }

    /// The revisions of each segment in turn.
    pub fn read_chain<'a>(
        &'a self,
        chain: &'a Chain,
        keys: &'a Keys,
    ) -> impl Stream<Item = Result<Vec<Revision>, Error>> {
        let open = move |piece: Piece| async move {
            let key = piece.key(&self.key, &chain.log);
            let stored = match piece.is_merged {
                true => self.read_merged(key.clone()),
                false => {
                    stream::iter([Ok(self.read(&key, segment::LARGEST).await?.into())]).boxed()
                }
            };
            Ok::<_, Error>(self.decode_piece(piece, &chain.log, stored, keys))
        };
        stream::iter(chain.pieces())
            .map(open)
            .buffered(READS_AT_ONCE)
            .try_flatten()
    }

    /// Checks that the segments hold just what the piece is named for.
    fn decode_piece<'a>(
        &'a self,
        piece: Piece,
        log: &'a str,
        stored: BoxStream<'a, Result<Bytes, Error>>,
        keys: &'a Keys,
    ) -> impl Stream<Item = Result<Vec<Revision>, Error>> {
        stream::try_unfold(
            (stored, piece.name.first - 1),
            move |(mut stored, reached)| async move {
                let fault = |why: &str| self.unreadable(&piece.key(&self.key, log), why);
                let misnamed = || fault("it holds other revisions than it is named for");
                let Some(bytes) = stored.try_next().await? else {
                    return if reached == piece.name.last.revision {
                        Ok(None)
                    } else {
                        Err(misnamed())
                    };
                };
                let revisions = segment::decode(log, &bytes, keys).map_err(|why| fault(&why))?;
                let name = segment::name(&revisions).ok_or_else(misnamed)?;
                let fits = if piece.is_merged {
                    name.first <= reached + 1
                } else {
                    name == piece.name
                };
                if !fits {
                    return Err(misnamed());
                }
                Ok(Some((revisions, (stored, reached.max(name.last.revision)))))
            },
        )
    }
}
