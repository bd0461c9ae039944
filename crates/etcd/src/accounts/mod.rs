//! Brings etcd's users and roles in line with the declared ones. Every step is safe to repeat.

mod grant;
mod register;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

pub use grant::Grant;
use register::{Created, REGISTER};

use crate::{
    client::Client,
    error::Error,
    limits::{CHANGE_TIMEOUT, within},
};

/// The role that makes a user an administrator.
const ROOT_ROLE: &str = "root";

/// The users and roles that a cluster is to have.
#[derive(Clone, Default, Hash)]
pub struct Accounts {
    /// Whether authentication is on. While it is off, the users and roles are left as they are.
    pub enabled: bool,
    /// By name. `None` for a user that is declared but cannot be set yet, which is left as it is.
    pub users: BTreeMap<String, Option<Account>>,
    /// What each role may do, by its name.
    pub roles: BTreeMap<String, BTreeSet<Grant>>,
}

/// One user.
#[derive(Clone, Hash)]
pub struct Account {
    /// In plain text. Every user is created with one, even if it does not need it.
    pub password: String,
    /// False if it logs in by certificate.
    pub needs_password: bool,
    /// The names of its roles. Any other is taken from it.
    pub roles: BTreeSet<String>,
}

impl Accounts {
    fn declares(&self, entry: &Created) -> bool {
        match entry {
            Created::User(name) => self.users.contains_key(name),
            Created::Role(name) => name == ROOT_ROLE || self.roles.contains_key(name),
        }
    }
}

/// The names that etcd had before anything was changed.
struct Existing {
    users: Vec<String>,
    roles: Vec<String>,
}

impl Existing {
    fn has_user(&self, name: &str) -> bool {
        self.users.iter().any(|user| user == name)
    }

    fn has_role(&self, name: &str) -> bool {
        self.roles.iter().any(|role| role == name)
    }
}

impl Client {
    /// Sets the users and roles, and turns authentication on. Or only turns it off.
    ///
    /// Of those that are not declared, it deletes only the ones that it has created.
    pub async fn set_accounts(&mut self, wanted: &Accounts) -> Result<(), Error> {
        self.set_some_accounts(wanted, 0..wanted.users.len()).await
    }

    /// Does one piece of [`Self::set_accounts`]: the users at these positions. The first piece also
    /// sets the roles, and the last turns authentication on.
    pub async fn set_some_accounts(
        &mut self,
        wanted: &Accounts,
        users: Range<usize>,
    ) -> Result<(), Error> {
        if !wanted.enabled {
            return self.set_auth(false).await;
        }
        let existing = self.list_accounts().await?;
        if users.start == 0 {
            self.set_declared_roles(wanted, &existing).await?;
        }
        let is_last = users.end >= wanted.users.len();
        let users_set = self.set_users(wanted, users, &existing).await;
        if !is_last {
            return users_set;
        }
        // One user that cannot be set must not keep authentication off.
        let auth_enabled = self.set_auth(true).await;
        users_set.and(auth_enabled)
    }

    /// The users that exist, and that [`Self::set_accounts`] would delete unless they are declared.
    pub async fn created_users(&mut self) -> Result<Vec<String>, Error> {
        let existing = self.list_accounts().await?;
        if !existing.has_role(REGISTER) {
            return Ok(Vec::new());
        }
        let mut users = Vec::new();
        for grant in self.grants(REGISTER).await? {
            if let Some(Created::User(name)) = Created::from_grant(&grant)
                && existing.has_user(&name)
            {
                users.push(name);
            }
        }
        Ok(users)
    }

    async fn set_declared_roles(
        &mut self,
        wanted: &Accounts,
        existing: &Existing,
    ) -> Result<(), Error> {
        for role in [REGISTER, ROOT_ROLE] {
            if !existing.has_role(role) {
                within(CHANGE_TIMEOUT, self.etcd.role_add(role)).await?;
            }
        }
        self.remove_undeclared(wanted, existing).await?;
        for (name, grants) in &wanted.roles {
            if !existing.has_role(name) {
                self.create_role(name).await?;
            }
            self.set_grants(name, grants).await?;
        }
        Ok(())
    }

    async fn list_accounts(&mut self) -> Result<Existing, Error> {
        let users = within(CHANGE_TIMEOUT, self.etcd.user_list()).await?;
        let roles = within(CHANGE_TIMEOUT, self.etcd.role_list()).await?;
        Ok(Existing {
            users: users.users().to_vec(),
            roles: roles.roles().to_vec(),
        })
    }

    async fn remove_undeclared(
        &mut self,
        wanted: &Accounts,
        existing: &Existing,
    ) -> Result<(), Error> {
        for grant in self.grants(REGISTER).await? {
            let Some(entry) = Created::from_grant(&grant) else {
                continue;
            };
            if wanted.declares(&entry) {
                continue;
            }
            match &entry {
                Created::User(name) if existing.has_user(name) => {
                    within(CHANGE_TIMEOUT, self.etcd.user_delete(name)).await?;
                }
                Created::Role(name) if existing.has_role(name) => {
                    within(CHANGE_TIMEOUT, self.etcd.role_delete(name)).await?;
                }
                // It is gone already, and only its entry is left.
                _ => {}
            }
            self.revoke(REGISTER, &grant).await?;
        }
        Ok(())
    }

    /// Comes before the creation, so that an interruption leaves nothing that is not on record.
    async fn register(&mut self, entry: Created) -> Result<(), Error> {
        self.grant(REGISTER, &entry.to_grant()).await
    }

    async fn create_role(&mut self, name: &str) -> Result<(), Error> {
        self.register(Created::Role(name.to_owned())).await?;
        within(CHANGE_TIMEOUT, self.etcd.role_add(name)).await?;
        Ok(())
    }

    /// Tries them all, so that one that fails keeps no other's old password alive. Returns the
    /// first error.
    async fn set_users(
        &mut self,
        wanted: &Accounts,
        positions: Range<usize>,
        existing: &Existing,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        for (name, account) in wanted
            .users
            .iter()
            .take(positions.end)
            .skip(positions.start)
        {
            let Some(account) = account else {
                continue;
            };
            let result = if existing.has_user(name) {
                self.update_user(name, account).await
            } else {
                self.create_user(name, account).await
            };
            if let Err(error) = result
                && outcome.is_ok()
            {
                outcome = Err(Error::Other(format!("cannot set the user {name}: {error}")));
            }
        }
        outcome
    }

    async fn create_user(&mut self, name: &str, wanted: &Account) -> Result<(), Error> {
        self.register(Created::User(name.to_owned())).await?;
        let add = self.etcd.user_add(name, &wanted.password, None);
        within(CHANGE_TIMEOUT, add).await?;
        self.set_roles(name, &wanted.roles).await
    }

    async fn update_user(&mut self, name: &str, wanted: &Account) -> Result<(), Error> {
        self.set_roles(name, &wanted.roles).await?;
        // Any change makes every client log in again, so a password that works is left alone.
        let mut auth = self.etcd.auth_client();
        let log_in = auth.authenticate(name.to_owned(), wanted.password.clone());
        let login = within(CHANGE_TIMEOUT, log_in).await.map(drop);
        if must_set_password(wanted, login)? {
            let change = self.etcd.user_change_password(name, &wanted.password);
            within(CHANGE_TIMEOUT, change).await?;
        }
        Ok(())
    }

    async fn set_roles(&mut self, user: &str, wanted: &BTreeSet<String>) -> Result<(), Error> {
        let response = within(CHANGE_TIMEOUT, self.etcd.user_get(user)).await?;
        let held: BTreeSet<String> = response.roles().iter().cloned().collect();
        for role in held.difference(wanted) {
            within(CHANGE_TIMEOUT, self.etcd.user_revoke_role(user, role)).await?;
        }
        for role in wanted.difference(&held) {
            within(CHANGE_TIMEOUT, self.etcd.user_grant_role(user, role)).await?;
        }
        Ok(())
    }

    async fn set_grants(&mut self, role: &str, wanted: &BTreeSet<Grant>) -> Result<(), Error> {
        let held = self.grants(role).await?;
        for grant in grant::to_revoke(&held, wanted) {
            self.revoke(role, grant).await?;
        }
        for grant in wanted.difference(&held) {
            self.grant(role, grant).await?;
        }
        Ok(())
    }

    async fn grants(&mut self, role: &str) -> Result<BTreeSet<Grant>, Error> {
        let response = within(CHANGE_TIMEOUT, self.etcd.role_get(role)).await?;
        let permissions = response.permissions();
        Ok(permissions.iter().map(Grant::from_permission).collect())
    }

    async fn grant(&mut self, role: &str, grant: &Grant) -> Result<(), Error> {
        let call = self.etcd.role_grant_permission(role, grant.to_permission());
        within(CHANGE_TIMEOUT, call).await?;
        Ok(())
    }

    async fn revoke(&mut self, role: &str, grant: &Grant) -> Result<(), Error> {
        let call =
            self.etcd
                .role_revoke_permission(role, grant.key(), Some(grant.revoke_options()));
        within(CHANGE_TIMEOUT, call).await?;
        Ok(())
    }
}

/// Decides from the outcome of a login with the wanted password.
fn must_set_password(wanted: &Account, login: Result<(), Error>) -> Result<bool, Error> {
    match login {
        Ok(()) => Ok(false),
        // etcd would take a new password for such a user, and ignore it.
        Err(Error::Denied(text)) if text.contains("no password user") => {
            if wanted.needs_password {
                let advice = "it was created with --no-password. Delete it, to have it made again";
                return Err(Error::other(advice));
            }
            Ok(false)
        }
        Err(Error::Denied(_)) => Ok(true),
        // Until then, no password can be tried.
        Err(error) if error.says("authentication is not enabled") => Ok(true),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password_user() -> Account {
        Account {
            password: "secret".into(),
            needs_password: true,
            roles: BTreeSet::new(),
        }
    }

    #[test]
    fn a_password_that_works_is_left_alone() {
        assert!(!must_set_password(&password_user(), Ok(())).unwrap());
    }

    #[test]
    fn a_password_that_is_wrong_or_cannot_be_tried_is_set() {
        for failure in [
            Error::Denied("etcdserver: authentication failed, invalid user ID or password".into()),
            Error::other("etcdserver: authentication is not enabled"),
        ] {
            assert!(must_set_password(&password_user(), Err(failure)).unwrap());
        }
    }

    #[test]
    fn a_login_that_times_out_changes_no_password() {
        let outcome = must_set_password(&password_user(), Err(Error::Timeout(CHANGE_TIMEOUT)));
        assert!(matches!(outcome, Err(Error::Timeout(_))));
    }

    #[test]
    fn a_user_that_cannot_have_a_password_is_an_error_only_if_it_needs_one() {
        let refusal = || {
            let text = "auth: authentication failed, password was given for no password user";
            Err(Error::Denied(text.into()))
        };
        let error = must_set_password(&password_user(), refusal()).unwrap_err();
        assert!(error.says("--no-password"), "{error}");

        let certificate_user = Account {
            needs_password: false,
            ..password_user()
        };
        assert!(!must_set_password(&certificate_user, refusal()).unwrap());
    }

    #[test]
    fn a_user_that_cannot_be_set_yet_is_still_declared_and_so_is_not_deleted() {
        let accounts = Accounts {
            users: BTreeMap::from([("app".into(), None)]),
            ..Accounts::default()
        };
        assert!(accounts.declares(&Created::User("app".into())));
        assert!(!accounts.declares(&Created::User("other".into())));
        assert!(!accounts.declares(&Created::Role("app".into())));
    }
}
