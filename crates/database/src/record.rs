//! etcd's records in the buckets `key`, `lease` and `meta`.

use bytes::{Buf, BufMut, Bytes};
use prost::Message;

use crate::{bolt::Item, error::Error};

// The names of buckets.
pub const ALARM_BUCKET: &[u8] = b"alarm";
pub const KEY_BUCKET: &[u8] = b"key";
pub const USER_BUCKET: &[u8] = b"authUsers";
pub const LEASE_BUCKET: &[u8] = b"lease";
pub const META_BUCKET: &[u8] = b"meta";

/// The keys, in `meta`, of the compaction that was last completed and the one last asked for.
pub const COMPACTION_KEYS: [&[u8]; 2] = [b"finishedCompactRev", b"scheduledCompactRev"];
/// In `meta`, from etcd 3.6 on.
pub const STORAGE_VERSION_KEY: &[u8] = b"storageVersion";

const ID_BYTES: usize = 17;
const ID_SEPARATOR: u8 = b'_';
/// Follows the ID of a deletion.
const TOMBSTONE: &[u8] = b"t";

/// What a change is stored under.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct ChangeId {
    pub revision: i64,
    /// Its place among the changes of that revision.
    pub index: u32,
}

impl ChangeId {
    /// Reads one, and moves past it.
    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        let revision = bytes.try_get_i64().ok()?;
        let separator = bytes.try_get_u8().ok()?;
        let index = bytes.try_get_i64().ok()?.try_into().ok()?;
        // The upper limit leaves room to count on from any revision.
        let is_sound = separator == ID_SEPARATOR && (0..i64::MAX / 2).contains(&revision);
        is_sound.then_some(Self { revision, index })
    }

    pub fn encode(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(ID_BYTES);
        bytes.put_i64(self.revision);
        bytes.put_u8(ID_SEPARATOR);
        bytes.put_i64(self.index.into());
        bytes
    }
}

/// etcd's `mvccpb.KeyValue`. That of a deletion has only the key.
#[derive(Clone, PartialEq, Message)]
pub struct KeyValue {
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    #[prost(int64, tag = "2")]
    pub create_revision: i64,
    #[prost(int64, tag = "3")]
    pub mod_revision: i64,
    #[prost(int64, tag = "4")]
    pub version: i64,
    #[prost(bytes = "bytes", tag = "5")]
    pub value: Bytes,
    #[prost(int64, tag = "6")]
    pub lease: i64,
}

impl KeyValue {
    pub fn read(bytes: impl Buf) -> Result<Self, Error> {
        match Self::decode(bytes) {
            Ok(pair) if !pair.key.is_empty() => Ok(pair),
            _ => Err(Error::damaged("a record holds no key")),
        }
    }
}

/// etcd's `leasepb.Lease`, without the time that remains, which then counts as all of it.
#[derive(Clone, PartialEq, Message)]
pub struct Lease {
    #[prost(int64, tag = "1")]
    pub id: i64,
    /// In seconds.
    #[prost(int64, tag = "2")]
    pub ttl: i64,
}

/// A put or a deletion that a snapshot still holds.
pub struct Record {
    pub(crate) id: ChangeId,
    pub(crate) pair: KeyValue,
    is_deletion: bool,
    /// Where in the file the encoded pair is.
    pub(crate) offset: u64,
    pub(crate) length: u32,
}

impl Record {
    /// `etcdutl snapshot restore --bump-revision` leaves an empty record under the new revision,
    /// and no compaction ever removes it.
    pub(crate) fn bumped_revision(item: &Item) -> Option<i64> {
        let mut suffix = item.key;
        let id = ChangeId::take(&mut suffix)?;
        (suffix.is_empty() && item.value.is_empty()).then_some(id.revision)
    }

    pub(crate) fn read(item: &Item) -> Result<Self, Error> {
        let mut suffix = item.key;
        let id = ChangeId::take(&mut suffix);
        let Some(id) = id.filter(|_| suffix.is_empty() || suffix == TOMBSTONE) else {
            return Err(Error::damaged("a record is stored under no revision"));
        };
        let pair = KeyValue::read(item.value)?;
        let is_deletion = suffix == TOMBSTONE;
        let is_consistent = pair.mod_revision == id.revision && pair.version <= i64::MAX / 2;
        if !is_deletion && !is_consistent {
            let revision = id.revision;
            return Err(Error::Damaged(format!(
                "a record of revision {revision} contradicts itself"
            )));
        }
        Ok(Self {
            id,
            pair,
            is_deletion,
            offset: item.offset,
            length: item.value.len() as u32,
        })
    }

    /// The revision that made it.
    pub fn revision(&self) -> i64 {
        self.id.revision
    }

    /// The key that it changed.
    pub fn key(&self) -> &Bytes {
        &self.pair.key
    }

    /// `None` for a deletion.
    pub fn value(&self) -> Option<&Bytes> {
        (!self.is_deletion).then_some(&self.pair.value)
    }

    /// The ID of the key's lease, or zero for none.
    pub fn lease(&self) -> i64 {
        self.pair.lease
    }
}

/// An entry of the bucket of users.
#[derive(Clone, PartialEq, prost::Message)]
pub struct User {
    #[prost(bytes = "vec", tag = "1")]
    pub name: Vec<u8>,
    /// A bcrypt hash.
    #[prost(bytes = "vec", tag = "2")]
    pub password: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "3")]
    pub roles: Vec<Vec<u8>>,
    /// etcd before 3.4 stored none.
    #[prost(message, optional, tag = "4")]
    pub options: Option<UserOptions>,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct UserOptions {
    #[prost(bool, tag = "1")]
    pub no_password: bool,
}
