//! The format of a log's segment: a mark, whole revisions in order, and a checksum.

use std::io::Read;

use bytes::Bytes;
use etcd_operator_etcd::{LARGEST_REVISION, Revision};
use jiff::Timestamp;
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{layout::SegmentName, packing::Keys, position::Position};

const MARK: &[u8] = b"etcdlog";
/// The byte that follows the mark.
const FORMAT: u8 = 1;
const HEADER_BYTES: usize = MARK.len() + 1;
const CHECKSUM_BYTES: usize = 32;
/// A segment is closed once it has this many bytes.
pub const FULL: usize = 4 << 20;
/// The size limit of a segment, packed or not, with room for what packing and lease times add.
pub const LARGEST: usize = FULL + LARGEST_REVISION + (8 << 20);

/// A revision's number, and when it was received. A time that is out of range counts as the latest.
pub fn position(revision: &Revision) -> Position {
    Position {
        revision: revision.number,
        time: Timestamp::from_millisecond(revision.received_at).unwrap_or(Timestamp::MAX),
    }
}

/// The name of the segment that holds these revisions. `None` if there are none.
pub fn name(revisions: &[Revision]) -> Option<SegmentName> {
    Some(SegmentName {
        first: revisions.first()?.number,
        last: position(revisions.last()?),
    })
}

/// Covers the log's name, so that no segment passes for one of another history.
fn checksum(log: &str, contents: &[u8]) -> [u8; CHECKSUM_BYTES] {
    Sha256::new()
        .chain_update(log)
        .chain_update(contents)
        .finalize()
        .into()
}

/// The bytes of a segment of this log, before packing.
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

/// Unpacks and checks a stored segment of this log. The error says what is wrong, for a person.
pub fn decode(log: &str, stored: &[u8], keys: &Keys) -> Result<Vec<Revision>, String> {
    let plain = unpack(stored, keys).map_err(|error| error.to_string())?;
    if plain.len() > LARGEST {
        return Err("it is too large".into());
    }
    let body = checked_body(log, plain.into())?;
    decode_revisions(body)
}

/// Stops one byte past the size limit, since a small object may unpack to gigabytes.
fn unpack(stored: &[u8], keys: &Keys) -> std::io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    let mut reader = keys.unpack(stored)?.take(LARGEST as u64 + 1);
    reader.read_to_end(&mut plain)?;
    Ok(plain)
}

/// What lies between the header and the checksum, if both are right.
fn checked_body(log: &str, plain: Bytes) -> Result<Bytes, String> {
    if plain.len() < HEADER_BYTES + CHECKSUM_BYTES || !plain.starts_with(MARK) {
        return Err("it is no segment".into());
    }
    let format = plain[MARK.len()];
    if format > FORMAT {
        return Err(format!(
            "it is damaged, or has format {format} from a later release"
        ));
    }
    let checksum_at = plain.len() - CHECKSUM_BYTES;
    if checksum(log, &plain[..checksum_at]) != plain[checksum_at..] {
        return Err("it does not match its checksum".into());
    }
    Ok(plain.slice(HEADER_BYTES..checksum_at))
}

fn decode_revisions(mut body: Bytes) -> Result<Vec<Revision>, String> {
    let mut revisions = Vec::<Revision>::new();
    while !body.is_empty() {
        let Ok(next) = Revision::decode_length_delimited(&mut body) else {
            return Err("it holds something that is no revision".into());
        };
        let follows = revisions
            .last()
            .is_none_or(|last| last.number.checked_add(1) == Some(next.number));
        if next.changes.is_empty() || !follows {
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
    use fastrand::Rng;

    use super::*;
    use crate::{
        backend::Entries,
        packing::Packing,
        testing::{arbitrary_bytes, damage, for_seeds},
    };

    /// One byte, at least `shortest` times.
    fn repeated_byte(random: &mut Rng, shortest: usize) -> Bytes {
        let byte = random.u8(..);
        vec![byte; random.usize(shortest..40)].into()
    }

    fn revision(random: &mut Rng, number: i64) -> Revision {
        let put = Change {
            key: repeated_byte(random, 1),
            value: Some(repeated_byte(random, 0)),
            lease: -7,
        };
        let delete = Change {
            key: repeated_byte(random, 1),
            value: None,
            lease: 0,
        };
        Revision {
            number,
            received_at: number,
            changes: vec![put, delete],
            lease_ttls: [(-7, 5)].into(),
            late_since: None,
        }
    }

    fn history(random: &mut Rng) -> Vec<Revision> {
        let first = random.i64(1..1 << 40);
        (first..first + 5)
            .map(|number| revision(random, number))
            .collect()
    }

    /// A Secret with a new pair of age keys.
    fn key_pair() -> Entries {
        let identity = age::pq::Identity::generate();
        let public = identity.to_public().to_string();
        let private = identity.to_string().expose_secret().to_owned();
        Entries::from([
            ("recipients".to_owned(), public.into_bytes()),
            ("identity".to_owned(), private.into_bytes()),
        ])
    }

    fn decode_plain(stored: &[u8]) -> Result<Vec<Revision>, String> {
        decode("log", stored, &Keys::default())
    }

    /// A segment with any body, under a checksum that fits it.
    fn with_checksum(format: u8, body: &[u8]) -> Vec<u8> {
        let mut bytes = [MARK, &[format], body].concat();
        bytes.extend(checksum("log", &bytes));
        bytes
    }

    #[test]
    fn whatever_is_done_to_a_segment_it_is_read_whole_or_refused() {
        let entries = key_pair();
        let keys = Keys::read("s", &entries).unwrap();
        let packings = [
            Packing::plain(false),
            Packing::plain(true),
            Packing::encrypting(true, "s", &entries).unwrap(),
        ];
        for packing in &packings {
            for_seeds(100, |random| {
                let revisions = history(random);
                let mut stored = packing.pack(&encode("log", &revisions)).unwrap();
                assert_eq!(decode("log", &stored, &keys).unwrap(), revisions);
                assert_eq!(
                    decode("other", &stored, &keys).unwrap_err(),
                    "it does not match its checksum"
                );

                damage(random, &mut stored);
                match decode("log", &stored, &keys) {
                    // zstd has a few bits that mean nothing.
                    Ok(read) => assert_eq!(read, revisions),
                    Err(why) => assert!(!why.is_empty()),
                }
            });
        }
    }

    #[test]
    fn arbitrary_bytes_are_refused_whatever_they_start_like() {
        let starts: [&[u8]; 4] = [
            b"",
            b"etcdlog\x01",
            b"\x28\xb5\x2f\xfd",
            b"age-encryption.org/v1\n",
        ];
        for_seeds(2000, |random| {
            let start = random.choice(starts).unwrap();
            let stored = [start, &arbitrary_bytes(random, 100)].concat();
            assert!(decode_plain(&stored).is_err());
        });
    }

    #[test]
    fn a_damaged_body_under_a_good_checksum_never_gives_revisions_out_of_order() {
        for_seeds(2000, |random| {
            let sound = encode("log", &history(random));
            let mut body = sound[HEADER_BYTES..sound.len() - CHECKSUM_BYTES].to_vec();
            damage(random, &mut body);
            let Ok(read) = decode_plain(&with_checksum(FORMAT, &body)) else {
                return;
            };
            assert!(read.iter().all(|revision| !revision.changes.is_empty()));
            for pair in read.windows(2) {
                assert_eq!(pair[0].number + 1, pair[1].number);
            }
        });
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let mut revisions = history(&mut Rng::with_seed(1));
        revisions.remove(2);
        assert_eq!(
            decode_plain(&encode("log", &revisions)).unwrap_err(),
            "its revisions do not follow one another"
        );
        assert_eq!(
            decode_plain(&with_checksum(FORMAT, b"\x05")).unwrap_err(),
            "it holds something that is no revision"
        );
        assert_eq!(
            decode_plain(&with_checksum(2, b"")).unwrap_err(),
            "it is damaged, or has format 2 from a later release"
        );

        let shortest = encode("log", &[]);
        assert_eq!(decode_plain(&shortest).unwrap(), []);
        assert_eq!(
            decode_plain(&shortest[..shortest.len() - 1]).unwrap_err(),
            "it is no segment"
        );
    }

    #[test]
    fn one_that_unpacks_to_gigabytes_is_refused_at_the_limit() {
        let zeros = Packing::plain(true).pack(&vec![0; 16 << 20]).unwrap();
        let bomb = zeros.repeat(1000);
        assert_eq!(decode_plain(&bomb).unwrap_err(), "it is too large");
    }
}
