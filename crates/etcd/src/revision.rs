//! The changes of one revision, as a continuous backup stores them.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

/// In bytes: about a million deleted keys. A larger revision is not held in memory, and counts as
/// missed.
pub const LARGEST_REVISION: usize = 64 << 20;

/// All that one transaction changed. Backups store this message, so its fields are only ever added
/// to.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Revision {
    /// The revision that etcd gave these changes.
    #[prost(int64, tag = "1")]
    pub number: i64,
    /// When the watch got it, in milliseconds since 1970. etcd keeps no times.
    #[prost(int64, tag = "2")]
    pub received_at: i64,
    /// In the order in which etcd made them. A key can change twice.
    #[prost(message, repeated, tag = "3")]
    pub changes: Vec<Change>,
    /// The granted seconds of each lease that the changes name, or zero if it had ended before it
    /// was looked up.
    #[prost(btree_map = "int64, int64", tag = "4")]
    pub lease_ttls: BTreeMap<i64, i64>,
    /// Set if it was received late: all that is known is that it came after this time.
    #[prost(int64, optional, tag = "5")]
    pub late_since: Option<i64>,
}

/// A put or a deletion of one key.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Change {
    /// Any bytes, and not always UTF-8.
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    /// `None` deletes the key.
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub value: Option<Bytes>,
    /// The ID of the lease that the key is attached to, or zero for none.
    #[prost(int64, tag = "3")]
    pub lease: i64,
}

impl Revision {
    /// The IDs of the leases that its changes name.
    pub(crate) fn lease_ids(&self) -> BTreeSet<i64> {
        self.changes
            .iter()
            .map(|change| change.lease)
            .filter(|id| *id != 0)
            .collect()
    }
}

impl Change {
    pub(crate) fn is_deletion(&self) -> bool {
        self.value.is_none()
    }
}

/// Short ways to write changes in tests.
#[cfg(test)]
pub(crate) mod examples {
    use super::*;

    pub fn put(key: &'static str) -> Change {
        Change {
            key: key.into(),
            value: Some("value".into()),
            lease: 0,
        }
    }

    pub fn put_with_lease(key: &'static str, lease: i64) -> Change {
        Change { lease, ..put(key) }
    }

    pub fn delete(key: &'static str) -> Change {
        Change {
            value: None,
            ..put(key)
        }
    }

    pub fn revision(number: i64, changes: impl Into<Vec<Change>>) -> Revision {
        Revision {
            number,
            changes: changes.into(),
            ..Revision::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::{examples::*, *};

    #[test]
    fn the_encoding_is_the_one_that_backups_hold() {
        let logged = Revision {
            number: 7,
            received_at: 9,
            changes: vec![put_with_lease("k", 5)],
            lease_ttls: BTreeMap::from([(5, 60)]),
            late_since: Some(8),
        };
        let stored: &[u8] = b"\x08\x07\x10\x09\
            \x1a\x0c\x0a\x01k\x12\x05value\x18\x05\
            \x22\x04\x08\x05\x10\x3c\
            \x28\x08";
        assert_eq!(logged.encode_to_vec(), stored);
        assert_eq!(Revision::decode(stored).unwrap(), logged);
    }

    #[test]
    fn an_empty_value_does_not_come_back_as_a_deletion() {
        let emptied = Change {
            value: Some(Bytes::new()),
            ..put("k")
        };
        let decoded = Change::decode(&emptied.encode_to_vec()[..]).unwrap();
        assert!(!decoded.is_deletion());
    }

    #[test]
    fn each_lease_is_named_once_and_zero_is_none() {
        let changes = [put_with_lease("a", 5), put("b"), put_with_lease("c", 5)];
        assert_eq!(revision(1, changes).lease_ids(), BTreeSet::from([5]));
    }
}
