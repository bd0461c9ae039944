//! `spec.auth`: the key that signs tokens, and the users and roles that etcd should have.

use std::{collections::BTreeSet, hash::BuildHasher};

use etcd_operator_api::{
    cluster::{Access, AuthPolicy, Permission, ROOT, User},
    digest, names,
};
use etcd_operator_etcd::{Account, Accounts, Grant};
use etcd_operator_planner::model::Reason;

use super::{
    clients::Clients,
    inputs::{Inputs, entry},
    outcome::Outcome,
    sources::is_asked_for,
    users::{PASSWORD_KEY, UserSecrets},
};
use crate::secret_layout::{Entries, Holder, TOKEN_KEY, token_secret};

const TOKEN_KEY_BYTES: usize = 32;

pub fn settle(inputs: &Inputs, clients: &Clients, outcome: &mut Outcome) {
    let spec = inputs.cluster.spec.auth.as_ref();
    // Without `spec.auth` etcd keeps its authentication, so the operator keeps its way in.
    let key_in_use = inputs
        .in_use()
        .find_map(|security| security.token_key.clone());
    if spec.is_none() && key_in_use.is_none() {
        return;
    }
    let root_secret = names::user_secret(inputs.name(), ROOT);
    if let Some(password) = inputs.own_text(&root_secret, PASSWORD_KEY) {
        outcome.root_secret = Some(root_secret);
        outcome.access.login = Some((ROOT.to_owned(), password));
    }

    let secret = token_secret(inputs.name());
    let token_key = inputs.own_text(&secret, TOKEN_KEY).unwrap_or_default();
    if token_key.is_empty() {
        let new_key = inputs.mint.random_text(TOKEN_KEY_BYTES);
        outcome.store(inputs, secret, Entries::from([entry(TOKEN_KEY, new_key)]));
        outcome.security.token_key = key_in_use;
        return;
    }
    outcome.security.token_key = Some(digest(&token_key));
    outcome.access.token_key = Some(token_key.clone().into_bytes());

    let secrets = UserSecrets {
        inputs,
        clients,
        token_key: &token_key,
    };
    if let Some(spec) = spec {
        settle_declared(&secrets, spec, outcome);
    } else {
        // Their certificates must still be renewed.
        for user in secrets.stored_users() {
            secrets.settle(&user, outcome);
        }
    }
}

fn settle_declared(secrets: &UserSecrets, spec: &AuthPolicy, outcome: &mut Outcome) {
    let inputs = secrets.inputs;
    // One mistake must not keep a removed user or an old password alive, so the rest still goes on.
    if let Some(mistake) = first_mistake(inputs, spec) {
        outcome.hold(Reason::InvalidSpec.because(mistake));
    }
    let accounts = declared_accounts(secrets, spec, outcome);
    for user in secrets.stored_users() {
        if !accounts.users.contains_key(&user.name) {
            outcome.delete(&names::user_secret(inputs.name(), &user.name));
        }
    }
    if accounts.users[ROOT].is_some() {
        outcome.protection.accounts = Some(inputs.mint.hasher().hash_one(&accounts));
        outcome.accounts = Some(accounts);
    }
}

/// Of two users or roles with one name, the first counts.
fn declared_accounts(secrets: &UserSecrets, spec: &AuthPolicy, outcome: &mut Outcome) -> Accounts {
    let mut accounts = Accounts {
        enabled: spec.is_enabled(),
        ..Accounts::default()
    };
    for role in spec.roles() {
        if role.name != ROOT && !accounts.roles.contains_key(&role.name) {
            accounts
                .roles
                .insert(role.name.clone(), grants(&role.permissions));
        }
    }
    let root = User {
        name: ROOT.into(),
        password_secret: spec.root_password_secret.clone(),
        roles: Some(vec![ROOT.into()]),
        ..User::default()
    };
    for user in [&root].into_iter().chain(spec.users()) {
        if accounts.users.contains_key(&user.name) {
            continue;
        }
        let mut roles: BTreeSet<String> = user.roles.iter().flatten().cloned().collect();
        roles.retain(|role| is_declared(spec, role));
        if let Some(permissions) = &user.permissions {
            let own_role = format!("user:{}", user.name);
            accounts.roles.insert(own_role.clone(), grants(permissions));
            roles.insert(own_role);
        }
        let account = secrets.settle(user, outcome).map(|password| Account {
            password,
            needs_password: !user.uses_certificate(),
            roles,
        });
        accounts.users.insert(user.name.clone(), account);
    }
    accounts
}

fn is_declared(spec: &AuthPolicy, role: &str) -> bool {
    role == ROOT || spec.roles().iter().any(|declared| declared.name == role)
}

fn first_mistake(inputs: &Inputs, spec: &AuthPolicy) -> Option<String> {
    let mut role_names = BTreeSet::from([ROOT]);
    for role in spec.roles() {
        if !role_names.insert(&role.name) {
            return Some(format!(
                "spec.auth.roles: there is a role {} already",
                role.name
            ));
        }
    }
    let mut user_names = BTreeSet::from([ROOT]);
    for user in spec.users() {
        if !user_names.insert(&user.name) {
            return Some(format!("spec.auth.users: {} is named twice", user.name));
        }
        if let Some(mistake) = mistake_in(inputs, spec, user) {
            return Some(format!("spec.auth.users: {} {mistake}", user.name));
        }
    }
    None
}

fn mistake_in(inputs: &Inputs, spec: &AuthPolicy, user: &User) -> Option<String> {
    let mut roles = user.roles.iter().flatten();
    if let Some(role) = roles.find(|role| !is_declared(spec, role)) {
        return Some(format!(
            "has the role {role}, which is not in spec.auth.roles"
        ));
    }
    if !user.uses_certificate() {
        return None;
    }
    let tls = inputs.cluster.spec.tls.as_ref();
    if !tls.is_some_and(|tls| is_asked_for(tls, Holder::Server)) {
        return Some("uses a certificate, so set spec.TLS".to_owned());
    }
    if user.password_secret.is_some() {
        return Some("uses a certificate, so remove its passwordSecret".to_owned());
    }
    None
}

/// etcd keeps one kind of access for each range, so the permissions on one prefix add up.
fn grants(permissions: &[Permission]) -> BTreeSet<Grant> {
    let grant_on = |prefix: &str| {
        let on_prefix = || {
            permissions
                .iter()
                .filter(|permission| permission.prefix == prefix)
        };
        let reads = on_prefix().any(|permission| permission.access != Access::Write);
        let writes = on_prefix().any(|permission| permission.access != Access::Read);
        Grant::of_prefix(prefix, reads, writes)
    };
    permissions
        .iter()
        .map(|permission| grant_on(&permission.prefix))
        .collect()
}
