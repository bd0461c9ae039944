//! Settles a cluster's Secrets: from the spec and the Secrets as they are, to those it should have.
//!
//! Members mount only the keyring, a Secret of ours that is filled from the source that the spec
//! names. So nothing unchecked reaches a member, and every source gets the same safe change of CA.
//! Each stage works from what the stage before it has stored, never from what that is about to store.

mod accounts;
mod authority;
mod cert_manager;
mod clients;
mod credential;
mod inputs;
mod keyring;
mod outcome;
mod outside;
mod sources;
mod subjects;
#[cfg(test)]
mod tests;
mod tls;
mod users;

use etcd_operator_api::EtcdCluster;

pub use self::{
    cert_manager::is_issued,
    inputs::Inputs,
    outcome::{Outcome, SecretWrite},
    outside::OutsideAccess,
};

/// The Secrets that others fill: the user, or cert-manager.
pub fn given_secrets(cluster: &EtcdCluster) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(tls) = &cluster.spec.tls
        && let Some(given) = &tls.static_
    {
        names.extend(given.secrets().into_iter().flatten().map(str::to_owned));
    }
    if let Some(auth) = &cluster.spec.auth {
        let users = auth.users().iter();
        names.extend(users.filter_map(|user| user.password_secret.clone()));
        names.extend(auth.root_password_secret.clone());
    }
    if let Some(take_over) = &cluster.spec.take_over {
        names.extend(take_over.client_tls_secret.clone());
        names.extend(take_over.auth_secret.clone());
    }
    names.extend(cert_manager::secrets(cluster));
    names
}

/// Works out the next writes to the Secrets, and what the members may be started with meanwhile.
pub fn settle(inputs: &Inputs) -> Outcome {
    let mut outcome = Outcome::default();
    let clients = tls::settle(inputs, &mut outcome);
    accounts::settle(inputs, &clients, &mut outcome);
    delete_unwanted_issues(inputs, &mut outcome);
    if inputs.seen.desired.paused {
        // Renewals go on, or a pause would end in an outage.
        outcome.writes.retain(|write| is_renewal(inputs, write));
    }
    if let Some(write) = outcome.writes.first() {
        outcome.hold(outcome::not_written_yet(&write.name));
    }
    outcome
}

/// cert-manager leaves its Secret behind when a Certificate goes.
fn delete_unwanted_issues(inputs: &Inputs, outcome: &mut Outcome) {
    for name in inputs.own.keys() {
        if is_issued(inputs.name(), name) && !given_secrets(inputs.cluster).contains(name) {
            outcome.delete(name);
        }
    }
}

/// Whether it changes a Secret that exists, and leaves its password alone.
fn is_renewal(inputs: &Inputs, write: &SecretWrite) -> bool {
    let (Some(stored), Some(next)) = (inputs.own.get(&write.name), &write.entries) else {
        return false;
    };
    stored.get(users::PASSWORD_KEY) == next.get(users::PASSWORD_KEY)
}
