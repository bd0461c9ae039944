//! The operator's way into the etcd of `spec.takeOver`. A fault here holds up nothing else.

use etcd_operator_api::cluster::{ROOT, TakeOverPolicy};
use etcd_operator_etcd::Access;
use etcd_operator_pki::{anonymous_config, client_config};
use etcd_operator_planner::model::{Note, Reason};

use super::{
    credential::{Credentials, keys_in, read_bundle, read_identity},
    inputs::{Inputs, text_of},
    users::given_password,
};
use crate::secret_layout::Holder;

/// How the outsiders are called, and tried.
#[derive(Clone, Default)]
pub struct OutsideAccess {
    /// For their client ports.
    pub client: Access,
    /// For their peer ports, as a member would dial them.
    pub peer: Access,
    /// Why a Secret that the spec names cannot be used.
    pub obstacle: Option<Note>,
}

pub fn access(inputs: &Inputs, held: &Credentials) -> OutsideAccess {
    let mut access = OutsideAccess::default();
    let Some(policy) = &inputs.cluster.spec.take_over else {
        return access;
    };
    let config_of = |holder: Holder| {
        let credential = held.get(&holder)?;
        client_config(&credential.identity, &credential.trust).ok()
    };
    access.peer.tls = config_of(Holder::Peer);
    access.client.tls = config_of(Holder::Client);
    let certificate = use_certificate(inputs, policy, held, &mut access.client);
    let password = use_password(inputs, policy, &mut access.client);
    access.obstacle = certificate.and(password).err();
    access
}

fn use_certificate(
    inputs: &Inputs,
    policy: &TakeOverPolicy,
    held: &Credentials,
    access: &mut Access,
) -> Result<(), Note> {
    let Some(secret) = &policy.client_tls_secret else {
        return Ok(());
    };
    let entries = inputs.given(secret)?;
    let keys = keys_in(entries, Holder::Client);
    // `kubectl create secret tls` stores no CA.
    let trust = match held.get(&Holder::Client) {
        Some(own) if !entries.contains_key(keys.trust) => own.trust.clone(),
        _ => read_bundle(secret, entries, keys.trust)?,
    };
    let config = if entries.contains_key(keys.certificate) {
        let identity = read_identity(secret, entries, keys.certificate, keys.private_key)?;
        client_config(&identity, &trust)
    } else {
        anonymous_config(&trust)
    };
    let unusable =
        |error| Reason::CertificateInvalid.because(format!("the Secret {secret} {error}"));
    access.tls = Some(config.map_err(unusable)?);
    Ok(())
}

fn use_password(inputs: &Inputs, policy: &TakeOverPolicy, access: &mut Access) -> Result<(), Note> {
    let auth = inputs.cluster.spec.auth.as_ref();
    let of_root = auth.and_then(|auth| auth.root_password_secret.as_ref());
    let Some(secret) = policy.auth_secret.as_ref().or(of_root) else {
        return Ok(());
    };
    let named = text_of(inputs.given(secret)?, "username");
    let user = named.as_deref().map_or(ROOT, str::trim);
    access.login = Some((user.to_owned(), given_password(inputs, secret)?));
    Ok(())
}
