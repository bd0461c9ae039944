//! The format of a merged object: a mark, each segment after its length, a length of zero, and the
//! SHA-256 of all that.

use bytes::{Buf, Bytes, BytesMut};
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use sha2::{Digest, Sha256};

use crate::{backend::Fault, error::Error, segment, store::Store};

const MARK: &[u8] = b"etcdmerge\x01";
const LENGTH_BYTES: usize = 4;
const CHECKSUM_BYTES: usize = 32;

/// Segments, each just as it is stored.
type Segments<'a> = BoxStream<'a, Result<Vec<u8>, Error>>;

/// The bytes of the merged object that holds these segments.
pub fn encode(segments: Segments<'_>) -> impl Stream<Item = Result<Bytes, Error>> {
    let encoder = Encoder {
        segments,
        hasher: Sha256::new_with_prefix(MARK),
        has_ended: false,
    };
    let records = stream::try_unfold(encoder, |mut encoder| async move {
        let Some(record) = encoder.next_record().await? else {
            return Ok::<_, Error>(None);
        };
        let length = Bytes::copy_from_slice(&record.length);
        let chunks = stream::iter([Ok(length), Ok(record.body.into())]);
        Ok(Some((chunks, encoder)))
    });
    let mark = stream::iter([Ok(Bytes::from_static(MARK))]);
    mark.chain(records.try_flatten())
}

struct Encoder<'a> {
    segments: Segments<'a>,
    hasher: Sha256,
    has_ended: bool,
}

/// A segment after its length, or the checksum after a length of zero.
struct Record {
    length: [u8; LENGTH_BYTES],
    body: Vec<u8>,
}

impl Encoder<'_> {
    async fn next_record(&mut self) -> Result<Option<Record>, Error> {
        if self.has_ended {
            return Ok(None);
        }
        let record = match self.segments.try_next().await? {
            Some(segment) => self.segment_record(segment),
            None => self.last_record(),
        };
        Ok(Some(record))
    }

    fn segment_record(&mut self, segment: Vec<u8>) -> Record {
        let length = (segment.len() as u32).to_be_bytes();
        self.hasher.update(length);
        self.hasher.update(&segment);
        Record {
            length,
            body: segment,
        }
    }

    fn last_record(&mut self) -> Record {
        self.has_ended = true;
        let length = [0; LENGTH_BYTES];
        self.hasher.update(length);
        Record {
            length,
            body: self.hasher.clone().finalize().to_vec(),
        }
    }
}

impl Store {
    /// The segments in a merged object, as they were stored. Its checksum is checked after the last
    /// of them.
    pub(crate) fn read_merged(&self, key: String) -> BoxStream<'_, Result<Bytes, Error>> {
        let open = async move {
            let reader = Reader::open(self, key).await?;
            let segments = stream::try_unfold(reader, |mut reader| async move {
                let segment = reader.next_segment().await?;
                Ok(segment.map(|segment| (segment, reader)))
            });
            Ok::<_, Error>(segments)
        };
        stream::once(open).try_flatten().boxed()
    }
}

/// Reads a merged object as it downloads.
struct Reader<'a> {
    store: &'a Store,
    key: String,
    body: BoxStream<'static, Result<Bytes, Fault>>,
    /// What has arrived and has not been taken yet.
    unread: BytesMut,
    /// The hash of all that has been taken.
    hasher: Sha256,
}

impl<'a> Reader<'a> {
    async fn open(store: &'a Store, key: String) -> Result<Self, Error> {
        let body = store
            .backend
            .get(&key)
            .await
            .map_err(store.error_at(&key))?;
        let mut reader = Self {
            store,
            key,
            body,
            unread: BytesMut::new(),
            hasher: Sha256::new(),
        };
        if reader.take(MARK.len()).await? != MARK {
            return Err(reader.unreadable("it is no merged object, or is from a later release"));
        }
        Ok(reader)
    }

    /// `None` at the end, once the checksum has matched.
    async fn next_segment(&mut self) -> Result<Option<Bytes>, Error> {
        let length = self.take(LENGTH_BYTES).await?.get_u32() as usize;
        if length > segment::LARGEST {
            return Err(self.unreadable("it is damaged: a segment in it is too large"));
        }
        if length > 0 {
            return self.take(length).await.map(Some);
        }
        let expected = self.hasher.clone().finalize();
        if self.take(CHECKSUM_BYTES).await? != expected[..] {
            return Err(self.unreadable("it does not match its checksum"));
        }
        Ok(None)
    }

    /// Exactly `count` bytes.
    async fn take(&mut self, count: usize) -> Result<Bytes, Error> {
        while self.unread.len() < count {
            let next = self.body.try_next().await;
            let Some(chunk) = next.map_err(self.store.error_at(&self.key))? else {
                return Err(self.unreadable("it is truncated"));
            };
            self.unread.extend_from_slice(&chunk);
        }
        let bytes = self.unread.split_to(count).freeze();
        self.hasher.update(&bytes);
        Ok(bytes)
    }

    fn unreadable(&self, why: &str) -> Error {
        self.store.unreadable(&self.key, why)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::testing::{Bucket, arbitrary_bytes, damage, for_seeds, run};

    /// None is empty, as no real one is.
    fn arbitrary_segments(random: &mut Rng) -> Vec<Vec<u8>> {
        let count = random.usize(..6);
        (0..count)
            .map(|_| [vec![random.u8(..)], arbitrary_bytes(random, 60)].concat())
            .collect()
    }

    fn write(segments: &[Vec<u8>]) -> Vec<u8> {
        let segments = stream::iter(segments.to_vec()).map(Ok).boxed();
        let chunks: Vec<Bytes> = run(encode(segments).try_collect()).unwrap();
        chunks.concat()
    }

    /// The object arrives in chunks of a random size.
    fn read(random: &mut Rng, object: Vec<u8>) -> Result<Vec<Bytes>, Error> {
        let store = Bucket::with_chunks_of(random.usize(1..100)).into_store();
        run(store.put("merged", object.into())).unwrap();
        run(store.read_merged("merged".into()).try_collect())
    }

    #[test]
    fn the_bytes_are_those_that_the_format_specifies() {
        let contents = b"etcdmerge\x01\0\0\0\x02ab\0\0\0\x01c\0\0\0\0";
        let expected = [&contents[..], &Sha256::digest(contents)[..]].concat();
        assert_eq!(write(&[b"ab".to_vec(), b"c".to_vec()]), expected);
    }

    #[test]
    fn segments_come_back_as_they_went_in_however_the_download_is_chunked() {
        for_seeds(500, |random| {
            let segments = arbitrary_segments(random);
            assert_eq!(read(random, write(&segments)).unwrap(), segments);
        });
    }

    #[test]
    fn a_damaged_object_is_read_whole_or_refused() {
        for_seeds(2000, |random| {
            let segments = arbitrary_segments(random);
            let sound = write(&segments);
            let mut damaged = sound.clone();
            damage(random, &mut damaged);
            // Nothing after the checksum is read.
            let is_intact = damaged.starts_with(&sound);
            let result = read(random, damaged);
            if is_intact {
                assert_eq!(result.unwrap(), segments);
            } else {
                assert!(
                    matches!(result, Err(Error::Unreadable { .. })),
                    "{result:?}"
                );
            }
        });
    }

    #[test]
    fn arbitrary_bytes_are_refused_even_after_the_mark() {
        let starts: [&[u8]; 3] = [b"", MARK, b"etcdmerge\x01\0\0\0"];
        for_seeds(2000, |random| {
            let start = random.choice(starts).unwrap();
            let object = [start, &arbitrary_bytes(random, 300)].concat();
            let result = read(random, object);
            assert!(
                matches!(result, Err(Error::Unreadable { .. })),
                "{result:?}"
            );
        });
    }
}
