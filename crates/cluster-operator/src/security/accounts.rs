//! `spec.auth`: the key that signs tokens, each user's Secret, and the users and roles that etcd should have.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use etcd_operator_api::{
    cluster::{Access, AuthPolicy, Authentication, Permission, ROOT, User},
    digest,
    names::{self, TLS_KEYS},
};
use etcd_operator_etcd::{Account, Accounts, Grant};
use etcd_operator_pki::random_text;

use super::{
    Entries, Inputs, Outcome, Use,
    credential::read_identity,
    entry, text_of,
    tls::{Clients, asks_for},
    token_secret,
};
use crate::model::{Note, Reason};

pub const TOKEN_KEY: &str = "key";
const PASSWORD: &str = "password";
/// bcrypt reads no further, and later versions of etcd refuse more.
const LONGEST_PASSWORD: usize = 72;

/// Keyed anew by each process, so that the digest says nothing of the passwords.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

pub fn settle(inputs: &Inputs, clients: &Clients, outcome: &mut Outcome) {
    let spec = inputs.cluster.spec.auth.as_ref();
    // Without `spec.auth` etcd keeps its authentication, so the operator keeps its way in.
    let in_use = inputs
        .in_use()
        .find_map(|security| security.token_key.clone());
    if spec.is_none() && in_use.is_none() {
        return;
    }
    let (name, root_secret) = (
        token_secret(inputs.name()),
        names::user_secret(inputs.name(), ROOT),
    );
    let root_password = inputs
        .own
        .get(&root_secret)
        .and_then(|entries| text_of(entries, PASSWORD));
    outcome.root_secret = root_password.as_ref().map(|_| root_secret);
    outcome.access.login = root_password.map(|password| (ROOT.to_owned(), password));
    let Some(key) = inputs
        .own
        .get(&name)
        .and_then(|entries| text_of(entries, TOKEN_KEY))
        .filter(|key| !key.is_empty())
    else {
        outcome.store(inputs, name, [entry(TOKEN_KEY, random_text(32))].into());
        outcome.security.token_key = in_use;
        return;
    };
    (outcome.security.token_key, outcome.access.token_key) =
        (Some(digest(&key)), Some(key.clone().into_bytes()));

    let Some(spec) = spec else {
        // Their certificates must still be renewed.
        for user in inputs
            .own
            .iter()
            .filter_map(|(name, entries)| former_user(inputs, name, entries))
        {
            settle_user(inputs, clients, &user, &key, outcome);
        }
        return;
    };
    // One mistake must not keep a removed user or an old password alive, so the rest is still carried out.
    if let Some(problem) = problem(inputs, spec) {
        outcome.hold(Reason::InvalidSpec.because(problem));
    }
    let root = User {
        name: ROOT.into(),
        password_secret: spec.root_password_secret.clone(),
        roles: Some(vec![ROOT.into()]),
        ..User::default()
    };
    let mut accounts = Accounts {
        enabled: spec.is_enabled(),
        ..Accounts::default()
    };
    accounts.roles.extend(
        spec.roles()
            .iter()
            .rev()
            .filter(|role| role.name != ROOT)
            .map(|role| (role.name.clone(), grants(&role.permissions))),
    );
    for user in [&root].into_iter().chain(spec.users()) {
        if accounts.users.contains_key(&user.name) {
            continue;
        }
        let own_role = user
            .permissions
            .as_ref()
            .map(|permissions| (format!("user:{}", user.name), grants(permissions)));
        let declared = user
            .roles
            .iter()
            .flatten()
            .filter(|role| *role == ROOT || spec.roles().iter().any(|it| it.name == **role));
        let roles = declared
            .chain(own_role.as_ref().map(|(name, _)| name))
            .cloned()
            .collect();
        let password = settle_user(inputs, clients, user, &key, outcome);
        accounts.users.insert(
            user.name.clone(),
            password.map(|password| Account {
                password,
                needs_password: !user.uses_certificate(),
                roles,
            }),
        );
        accounts.roles.extend(own_role);
    }
    let prefix = names::user_secret(inputs.name(), "");
    let is_undeclared = |name: &&String| {
        name.strip_prefix(&prefix)
            .is_some_and(|user| !accounts.users.contains_key(user))
    };
    outcome.writes.extend(
        inputs
            .own
            .keys()
            .filter(is_undeclared)
            .map(|name| (name.clone(), None)),
    );
    if accounts.users[ROOT].is_some() {
        (outcome.protection.accounts, outcome.accounts) =
            (Some(HASHER.hash_one(&accounts)), Some(accounts));
    }
}

fn former_user(inputs: &Inputs, secret: &str, entries: &Entries) -> Option<User> {
    let name = secret
        .strip_prefix(&names::user_secret(inputs.name(), ""))?
        .to_owned();
    let authentication = (!entries.contains_key(PASSWORD)).then_some(Authentication::Certificate);
    Some(User {
        name,
        authentication,
        ..User::default()
    })
}

fn problem(inputs: &Inputs, spec: &AuthPolicy) -> Option<String> {
    let (mut users, mut roles) = (BTreeSet::from([ROOT]), BTreeSet::from([ROOT]));
    if let Some(role) = spec.roles().iter().find(|role| !roles.insert(&role.name)) {
        return Some(format!(
            "spec.auth.roles: there is a role {} already",
            role.name
        ));
    }
    let has_tls = inputs
        .cluster
        .spec
        .tls
        .as_ref()
        .is_some_and(|tls| asks_for(tls, Use::Server));
    spec.users().iter().find_map(|user| {
        let why = match user
            .roles
            .iter()
            .flatten()
            .find(|role| !roles.contains(role.as_str()))
        {
            _ if !users.insert(&user.name) => "is named twice".to_owned(),
            Some(role) => format!("has the role {role}, which is not in spec.auth.roles"),
            None if user.uses_certificate() && !has_tls => {
                "uses a certificate, so set spec.TLS".to_owned()
            }
            None if user.uses_certificate() && user.password_secret.is_some() => {
                "uses a certificate, so remove its passwordSecret".to_owned()
            }
            None => return None,
        };
        Some(format!("spec.auth.users: {} {why}", user.name))
    })
}

fn grants(permissions: &[Permission]) -> BTreeSet<Grant> {
    let allows = |prefix: &str, not: Access| {
        permissions
            .iter()
            .any(|it| it.prefix == prefix && it.access != not)
    };
    // etcd keeps one kind of access for each range.
    let grant = |it: &Permission| {
        Grant::of_prefix(
            &it.prefix,
            allows(&it.prefix, Access::Write),
            allows(&it.prefix, Access::Read),
        )
    };
    permissions.iter().map(grant).collect()
}

/// The password that etcd should have. It is stored first, so that it is never one that nobody knows.
fn settle_user(
    inputs: &Inputs,
    clients: &Clients,
    user: &User,
    key: &str,
    outcome: &mut Outcome,
) -> Option<String> {
    let name = names::user_secret(inputs.name(), &user.name);
    let stored = inputs.own.get(&name);
    let held =
        stored.and_then(|entries| read_identity(&name, entries, TLS_KEYS[0], TLS_KEYS[1]).ok());
    let held = held.filter(|it| it.leaf().common_name().as_ref() == Some(&user.name));
    let certificate_user = user.uses_certificate().then_some(&*user.name);
    let mut entries = clients
        .entries_for(inputs, certificate_user, held)
        .map_err(|why| outcome.hold(why))
        .ok()?;
    entries.extend([
        entry("username", &user.name),
        entry("endpoints", &clients.endpoints),
    ]);
    if user.uses_certificate() {
        outcome.store(inputs, name, entries);
        // One that nobody is given. A user with no password at all could never be given one later.
        return Some([1, 2].map(|half| digest(&(half, key, &user.name))).concat());
    }
    let last = stored
        .and_then(|entries| text_of(entries, PASSWORD))
        .filter(|password| !password.is_empty());
    let given = user
        .password_secret
        .as_ref()
        .map(|secret| given_password(inputs, secret).map_err(|why| outcome.hold(why)));
    let password = match given {
        Some(given) => given.ok().or(last.clone())?,
        None => last.clone().unwrap_or_else(|| random_text(16)),
    };
    entries.extend([entry(PASSWORD, password)]);
    outcome.store(inputs, name, entries);
    last
}

fn given_password(inputs: &Inputs, secret: &str) -> Result<String, Note> {
    let text = text_of(inputs.given(secret)?, PASSWORD).unwrap_or_default();
    // What `echo` and editors add is no part of it.
    match text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
    {
        "" => Err(Reason::WaitingForSecret.because(format!(
            "the Secret {secret} has no text in the key {PASSWORD}"
        ))),
        long if long.len() > LONGEST_PASSWORD => Err(Reason::WaitingForSecret.because(format!(
            "the password in the Secret {secret} is longer than etcd's {LONGEST_PASSWORD} bytes"
        ))),
        password => Ok(password.to_owned()),
    }
}
