//! A role's permission on a range of keys.

use std::collections::BTreeSet;

use etcd_client::{Permission, PermissionType, RoleRevokePermissionOptions};

/// The right to read, to write, or to do both, in one range of keys.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Grant {
    key: Vec<u8>,
    /// The first key after the range. Empty for `key` alone, and a zero byte for no end.
    end: Vec<u8>,
    kind: PermissionType,
}

impl Grant {
    /// Covers every key that starts with `prefix`. etcd has no permission that allows nothing, so
    /// one that does not write always reads.
    pub fn of_prefix(prefix: &str, reads: bool, writes: bool) -> Self {
        let kind = match (reads, writes) {
            (true, true) => PermissionType::Readwrite,
            (false, true) => PermissionType::Write,
            (_, false) => PermissionType::Read,
        };
        let Some((last, start)) = prefix.as_bytes().split_last() else {
            // etcd's way to say "all keys".
            return Self {
                key: vec![0],
                end: vec![0],
                kind,
            };
        };
        Self {
            key: prefix.into(),
            // No byte of UTF-8 is 0xff, so this cannot overflow.
            end: [start, &[last + 1]].concat(),
            kind,
        }
    }

    /// The right to read one key.
    pub(super) fn to_read(key: String) -> Self {
        Self {
            key: key.into(),
            end: vec![],
            kind: PermissionType::Read,
        }
    }

    pub(super) fn from_permission(permission: &Permission) -> Self {
        Self {
            key: permission.key().into(),
            end: permission.range_end().into(),
            kind: permission.get_type().try_into().unwrap_or_default(),
        }
    }

    pub(super) fn to_permission(&self) -> Permission {
        Permission::new(self.kind, self.key.clone()).with_range_end(self.end.clone())
    }

    /// The first key of the range.
    pub(super) fn key(&self) -> &[u8] {
        &self.key
    }

    pub(super) fn revoke_options(&self) -> RoleRevokePermissionOptions {
        RoleRevokePermissionOptions::new().with_range_end(self.end.clone())
    }

    fn has_range_of(&self, other: &Self) -> bool {
        self.key == other.key && self.end == other.end
    }
}

/// The held grants whose range is not wanted at all.
///
/// etcd revokes by range alone, and a grant replaces the kind of the same range. So one that only
/// changes its kind is not revoked.
pub fn to_revoke<'a>(held: &'a BTreeSet<Grant>, wanted: &BTreeSet<Grant>) -> Vec<&'a Grant> {
    held.iter()
        .filter(|grant| !wanted.iter().any(|other| other.has_range_of(grant)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(prefix: &str) -> Grant {
        Grant::of_prefix(prefix, true, false)
    }

    #[test]
    fn a_prefix_ends_where_its_last_byte_is_one_higher() {
        assert_eq!(read("/app/").key, b"/app/");
        assert_eq!(read("/app/").end, b"/app0");
        assert_eq!(read("é").end, [0xc3, 0xaa]);
    }

    #[test]
    fn the_empty_prefix_covers_all_keys() {
        assert_eq!(read("").key, [0]);
        assert_eq!(read("").end, [0]);
    }

    #[test]
    fn a_grant_writes_only_if_asked_to() {
        let kind = |reads, writes| Grant::of_prefix("/", reads, writes).kind;
        assert_eq!(kind(true, true), PermissionType::Readwrite);
        assert_eq!(kind(false, true), PermissionType::Write);
        assert_eq!(kind(true, false), PermissionType::Read);
        assert_eq!(kind(false, false), PermissionType::Read);
    }

    #[test]
    fn a_grant_that_etcd_holds_equals_the_one_that_was_sent() {
        for grant in [
            read(""),
            Grant::of_prefix("/app/", false, true),
            Grant::to_read("user/app".into()),
        ] {
            assert_eq!(Grant::from_permission(&grant.to_permission()), grant);
        }
    }

    #[test]
    fn a_range_that_only_changes_its_kind_is_not_revoked() {
        let held = BTreeSet::from([read("/kept/"), read("/widened/"), read("/dropped/")]);
        let wanted = BTreeSet::from([read("/kept/"), Grant::of_prefix("/widened/", true, true)]);
        assert_eq!(to_revoke(&held, &wanted), [&read("/dropped/")]);
    }
}
