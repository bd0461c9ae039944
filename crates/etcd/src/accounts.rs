//! Brings etcd's users and roles in line with the declared ones. Every step is safe to repeat.

use std::collections::{BTreeMap, BTreeSet};

use etcd_client::{Permission, PermissionType, RoleRevokePermissionOptions};

use crate::{
    Client, Error,
    client::{CHANGE, within},
};

/// A role that nobody holds. Its keys name the users and roles that we created, so a backup carries that along.
const REGISTER: &str = "etcd-operator:created";
const ROOT: &str = "root";

#[derive(Clone, Default, Hash)]
pub struct Accounts {
    pub enabled: bool,
    /// `None` for a user that is declared but cannot be set yet, which is left as it is.
    pub users: BTreeMap<String, Option<Account>>,
    pub roles: BTreeMap<String, BTreeSet<Grant>>,
}

#[derive(Clone, Hash)]
pub struct Account {
    pub password: String,
    /// False if it logs in by certificate.
    pub needs_password: bool,
    pub roles: BTreeSet<String>,
}

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Grant {
    key: Vec<u8>,
    end: Vec<u8>,
    kind: PermissionType,
}

impl Grant {
    pub fn of_prefix(prefix: &str, reads: bool, writes: bool) -> Self {
        let kind = match (reads, writes) {
            (true, true) => PermissionType::Readwrite,
            (false, true) => PermissionType::Write,
            (_, false) => PermissionType::Read,
        };
        match prefix.as_bytes() {
            // No byte of UTF-8 is 0xff.
            [start @ .., last] => Self {
                key: prefix.into(),
                end: [start, &[last + 1]].concat(),
                kind,
            },
            [] => Self {
                key: vec![0],
                end: vec![0],
                kind,
            },
        }
    }

    fn entry(kind: &str, name: &str) -> Self {
        Self {
            key: format!("{kind}/{name}").into(),
            end: vec![],
            kind: PermissionType::Read,
        }
    }
}

impl Client {
    pub async fn set_accounts(&mut self, wanted: &Accounts) -> Result<(), Error> {
        if !wanted.enabled {
            return self.set_auth(false).await;
        }
        let users = within(CHANGE, self.etcd.user_list())
            .await?
            .users()
            .to_vec();
        let roles = within(CHANGE, self.etcd.role_list())
            .await?
            .roles()
            .to_vec();
        for role in [REGISTER, ROOT]
            .into_iter()
            .filter(|role| !roles.iter().any(|it| it == role))
        {
            within(CHANGE, self.etcd.role_add(role)).await?;
        }
        self.remove_undeclared(wanted, &users, &roles).await?;
        for (name, grants) in &wanted.roles {
            if !roles.contains(name) {
                self.grant(REGISTER, &Grant::entry("role", name)).await?;
                within(CHANGE, self.etcd.role_add(name)).await?;
            }
            self.set_grants(name, grants).await?;
        }
        // One user that cannot be set must not keep authentication off, or another's old password alive.
        let mut outcome = Ok(());
        for (name, account) in wanted
            .users
            .iter()
            .filter_map(|(name, account)| Some((name, account.as_ref()?)))
        {
            let result = self.set_user(name, account, users.contains(name)).await;
            outcome = outcome.and(
                result
                    .map_err(|error| Error::Other(format!("cannot set the user {name}: {error}"))),
            );
        }
        outcome.and(self.set_auth(true).await)
    }

    async fn remove_undeclared(
        &mut self,
        wanted: &Accounts,
        users: &[String],
        roles: &[String],
    ) -> Result<(), Error> {
        for entry in self.grants(REGISTER).await? {
            match String::from_utf8_lossy(&entry.key).split_once('/') {
                Some(("user", name)) if !wanted.users.contains_key(name) => {
                    if users.iter().any(|it| it == name) {
                        within(CHANGE, self.etcd.user_delete(name)).await?;
                    }
                }
                Some(("role", name)) if !wanted.roles.contains_key(name) => {
                    if roles.iter().any(|it| it == name) {
                        within(CHANGE, self.etcd.role_delete(name)).await?;
                    }
                }
                _ => continue,
            }
            self.revoke(REGISTER, &entry).await?;
        }
        Ok(())
    }

    async fn set_user(&mut self, name: &str, wanted: &Account, exists: bool) -> Result<(), Error> {
        if !exists {
            self.grant(REGISTER, &Grant::entry("user", name)).await?;
            within(CHANGE, self.etcd.user_add(name, &wanted.password, None)).await?;
        }
        let held = BTreeSet::from_iter(
            within(CHANGE, self.etcd.user_get(name))
                .await?
                .roles()
                .to_vec(),
        );
        for role in held.difference(&wanted.roles) {
            within(CHANGE, self.etcd.user_revoke_role(name, role)).await?;
        }
        for role in wanted.roles.difference(&held) {
            within(CHANGE, self.etcd.user_grant_role(name, role)).await?;
        }
        // Any change makes every client log in again, so a password that works is left alone.
        if !exists {
            return Ok(());
        }
        match within(
            CHANGE,
            self.etcd
                .auth_client()
                .authenticate(name.to_owned(), wanted.password.clone()),
        )
        .await
        {
            Ok(_) => return Ok(()),
            // etcd would take a new password for such a user, and ignore it.
            Err(Error::Denied(text)) if text.contains("no password user") => {
                let advice = "it was created with --no-password. Delete it, to have it made again";
                return if wanted.needs_password {
                    Err(Error::other(advice))
                } else {
                    Ok(())
                };
            }
            Err(Error::Denied(_)) => {}
            Err(Error::Other(text)) if text.contains("authentication is not enabled") => {}
            Err(error) => return Err(error),
        }
        within(
            CHANGE,
            self.etcd.user_change_password(name, &wanted.password),
        )
        .await
        .map(drop)
    }

    async fn set_grants(&mut self, role: &str, wanted: &BTreeSet<Grant>) -> Result<(), Error> {
        let held = self.grants(role).await?;
        // etcd revokes by range alone, and a grant replaces the kind of the same range.
        for grant in held.iter().filter(|it| {
            !wanted
                .iter()
                .any(|other| (&other.key, &other.end) == (&it.key, &it.end))
        }) {
            self.revoke(role, grant).await?;
        }
        for grant in wanted.difference(&held) {
            self.grant(role, grant).await?;
        }
        Ok(())
    }

    async fn grants(&mut self, role: &str) -> Result<BTreeSet<Grant>, Error> {
        let held = within(CHANGE, self.etcd.role_get(role))
            .await?
            .permissions();
        let grant = |it: &Permission| Grant {
            key: it.key().into(),
            end: it.range_end().into(),
            kind: it.get_type().try_into().unwrap_or_default(),
        };
        Ok(held.iter().map(grant).collect())
    }

    async fn grant(&mut self, role: &str, grant: &Grant) -> Result<(), Error> {
        let permission =
            Permission::new(grant.kind, grant.key.clone()).with_range_end(grant.end.clone());
        within(CHANGE, self.etcd.role_grant_permission(role, permission))
            .await
            .map(drop)
    }

    async fn revoke(&mut self, role: &str, grant: &Grant) -> Result<(), Error> {
        let range = RoleRevokePermissionOptions::new().with_range_end(grant.end.clone());
        within(
            CHANGE,
            self.etcd
                .role_revoke_permission(role, grant.key.clone(), Some(range)),
        )
        .await
        .map(drop)
    }
}
