//! One piece of a log: a mark, whole revisions in order, and a checksum.

use std::io::Read;

use bytes::Bytes;
use etcd_operator_etcd::{LARGEST_REVISION, Revision};
use jiff::Timestamp;
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{Keys, Position, SegmentName};

const MARK: &[u8] = b"etcdlog";
const FORMAT: u8 = 1;
const CHECKSUM_BYTES: usize = 32;
/// A segment is closed once it has this much.
pub const FULL: usize = 4 << 20;
/// Packed or not, with room for what packing and lease times add.
pub const LARGEST: usize = FULL + LARGEST_REVISION + (8 << 20);

pub fn position(revision: &Revision) -> Position {
    Position {
        revision: revision.number,
        time: Timestamp::from_millisecond(revision.received_at).unwrap_or(Timestamp::MAX),
    }
}

pub fn name(revisions: &[Revision]) -> Option<SegmentName> {
    Some(SegmentName {
        first: revisions.first()?.number,
        last: position(revisions.last()?),
    })
}

/// Covers the log's name, so that no segment passes for one of another history.
fn checksum(log: &str, body: &[u8]) -> [u8; CHECKSUM_BYTES] {
    Sha256::new()
        .chain_update(log)
        .chain_update(body)
        .finalize()
        .into()
}

pub fn encode(log: &str, revisions: &[Revision]) -> Vec<u8> {
    let mut bytes = [MARK, &[FORMAT]].concat();
    for revision in revisions {
        revision
            .encode_length_delimited(&mut bytes)
            .expect("a vector has room");
    }
    bytes.extend(checksum(log, &bytes));
    bytes
}

pub fn decode(log: &str, stored: &[u8], keys: &Keys) -> Result<Vec<Revision>, String> {
    let mut plain = Vec::new();
    let read = keys
        .unpack(stored)
        .and_then(|reader| reader.take(LARGEST as u64 + 1).read_to_end(&mut plain));
    if read.map_err(|error| error.to_string())? > LARGEST {
        return Err("it is too large".into());
    }
    let end = plain
        .len()
        .checked_sub(CHECKSUM_BYTES)
        .filter(|end| *end > MARK.len() && plain.starts_with(MARK));
    let end = end.ok_or("it is no segment")?;
    if plain[MARK.len()] > FORMAT {
        return Err(format!(
            "it is damaged, or has format {} from a later release",
            plain[MARK.len()]
        ));
    }
    if checksum(log, &plain[..end]) != plain[end..] {
        return Err("it does not match its checksum".into());
    }
    let (mut body, mut revisions) = (
        Bytes::from(plain).slice(MARK.len() + 1..end),
        Vec::<Revision>::new(),
    );
    while !body.is_empty() {
        let next = Revision::decode_length_delimited(&mut body)
            .map_err(|_| "it holds something that is no revision")?;
        if next.changes.is_empty()
            || revisions
                .last()
                .is_some_and(|last| last.number.checked_add(1) != Some(next.number))
        {
            return Err("its revisions do not follow one another".into());
        }
        revisions.push(next);
    }
    Ok(revisions)
}

#[cfg(test)]
mod tests {
    use age::secrecy::ExposeSecret;
    use etcd_operator_etcd::Change;

    use super::*;
    use crate::Packing;

    fn history(random: &mut fastrand::Rng) -> Vec<Revision> {
        let first = random.i64(1..1 << 40);
        let revision = |number| {
            let mut bytes = |least| {
                Bytes::from(
                    std::iter::repeat_n(random.u8(..), random.usize(least..40)).collect::<Vec<_>>(),
                )
            };
            let changes = vec![
                Change {
                    key: bytes(1),
                    value: Some(bytes(0)),
                    lease: -7,
                },
                Change {
                    key: bytes(1),
                    value: None,
                    lease: 0,
                },
            ];
            Revision {
                number,
                received_at: number,
                changes,
                lease_ttls: [(-7, 5)].into(),
                late_since: None,
            }
        };
        (first..first + 5).map(revision).collect()
    }

    #[test]
    fn whatever_is_done_to_a_segment_it_is_read_whole_or_refused() {
        let (identity, mut random) = (age::pq::Identity::generate(), fastrand::Rng::with_seed(1));
        let texts = [
            ("recipients", identity.to_public().to_string()),
            ("identity", identity.to_string().expose_secret().into()),
        ];
        let entries = texts
            .map(|(key, text)| (key.to_owned(), text.into_bytes()))
            .into();
        let (keys, sealed) = (
            Keys::read("s", &entries).unwrap(),
            Packing::encrypting(true, "s", &entries).unwrap(),
        );
        for packing in [Packing::plain(false), Packing::plain(true), sealed]
            .iter()
            .cycle()
            .take(300)
        {
            let revisions = history(&mut random);
            let mut stored = packing.pack(&encode("log", &revisions)).unwrap();
            assert_eq!(decode("log", &stored, &keys).unwrap(), revisions);
            assert_eq!(
                decode("other", &stored, &keys).unwrap_err(),
                "it does not match its checksum"
            );
            let at = random.usize(..stored.len());
            match random.u8(..3) {
                0 => stored[at] ^= 1 << random.u8(..8),
                1 => stored.truncate(at),
                _ => stored.insert(at, random.u8(..)),
            }
            // zstd has a few bits that mean nothing.
            assert!(
                decode("log", &stored, &keys)
                    .map_or_else(|why| !why.is_empty(), |read| read == revisions)
            );
        }
    }

    #[test]
    fn one_that_unpacks_to_gigabytes_is_refused_at_the_limit() {
        let bomb = Packing::plain(true)
            .pack(&vec![0; 16 << 20])
            .unwrap()
            .repeat(1000);
        assert_eq!(
            decode("log", &bomb, &Keys::default()).unwrap_err(),
            "it is too large"
        );
    }
}
