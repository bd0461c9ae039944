//! The record of the users and roles that the operator has created, and so may delete.
//!
//! It is a role that nobody holds, whose keys are their names. So a backup carries it along.

use super::grant::Grant;

/// The name of that role.
pub const REGISTER: &str = "etcd-operator:created";

/// One entry of the register.
#[derive(Debug, PartialEq)]
pub enum Created {
    User(String),
    Role(String),
}

impl Created {
    /// `None` for a grant that the operator did not put there.
    pub fn from_grant(grant: &Grant) -> Option<Self> {
        match String::from_utf8_lossy(grant.key()).split_once('/')? {
            ("user", name) => Some(Self::User(name.to_owned())),
            ("role", name) => Some(Self::Role(name.to_owned())),
            _ => None,
        }
    }

    pub fn to_grant(&self) -> Grant {
        Grant::to_read(match self {
            Self::User(name) => format!("user/{name}"),
            Self::Role(name) => format!("role/{name}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_keep_the_spelling_that_clusters_and_backups_hold() {
        assert_eq!(Created::User("app".into()).to_grant().key(), b"user/app");
        assert_eq!(Created::Role("app".into()).to_grant().key(), b"role/app");
    }

    #[test]
    fn an_entry_is_read_back_and_a_strangers_grant_is_none() {
        for entry in [Created::User("a/b".into()), Created::Role("a".into())] {
            assert_eq!(Created::from_grant(&entry.to_grant()), Some(entry));
        }
        for key in ["user", "/user/a", "group/a"] {
            assert_eq!(Created::from_grant(&Grant::to_read(key.into())), None);
        }
    }
}
