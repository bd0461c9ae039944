//! What clients are given: the address, the CAs and a certificate.

use etcd_operator_pki::Identity;
use etcd_operator_planner::model::Note;

use super::{
    cert_manager,
    credential::{Credential, Credentials},
    inputs::{Inputs, entry},
    keyring::Port,
    sources::Issuer,
    subjects,
};
use crate::secret_layout::{Entries, Holder, Keys};

/// What the Secrets of clients and users are made from.
pub struct Clients {
    pub issuer: Issuer,
    /// The credentials in force. Empty without TLS for clients.
    pub held: Credentials,
    /// The URL of the client Service.
    pub endpoints: String,
}

impl Clients {
    /// The Secret that all clients may share, if they need one.
    pub fn shared_entries(&self) -> Option<Entries> {
        let mut entries = self.held.get(&Holder::Client)?.client_entries();
        entries.extend([entry("endpoints", &self.endpoints)]);
        Some(entries)
    }

    /// The TLS entries of a user's Secret. `certificate_user` names one who logs in by certificate,
    /// and `present` is the certificate that the Secret has now.
    pub fn tls_entries(
        &self,
        inputs: &Inputs,
        certificate_user: Option<&str>,
        present: Option<Identity>,
    ) -> Result<Entries, Note> {
        let Some(shared) = self.held.get(&Holder::Client) else {
            return Ok(Entries::new());
        };
        let tls = inputs.cluster.spec.tls.as_ref();
        let is_issued = tls.is_some_and(|tls| tls.static_.is_none());
        let identity = match certificate_user {
            _ if !is_issued => None,
            Some(user) => self.identity_of(inputs, user, present)?,
            // A common name would lend them that user's rights.
            None if shared.identity.leaf().common_name().is_some() => None,
            None => Some(shared.identity.clone()),
        };
        let trust = shared.trust.clone();
        Ok(match identity {
            Some(identity) => Credential { identity, trust }.client_entries(),
            None => Entries::from([entry(Keys::KUBERNETES.trust, trust.pem())]),
        })
    }

    /// The user's newest certificate that every member accepts.
    fn identity_of(
        &self,
        inputs: &Inputs,
        user: &str,
        present: Option<Identity>,
    ) -> Result<Option<Identity>, Note> {
        let newest = match &self.issuer {
            Issuer::Auto(authority) => {
                let request = subjects::user_request(user);
                let in_use = authority.in_use(&self.held);
                in_use.leaf(inputs, Holder::Client, &request, present.as_ref())?
            }
            Issuer::CertManager => cert_manager::of_user(inputs, user)?.identity,
            Issuer::Nobody => return Ok(present),
        };
        let anchors = Port::Client.anchors(&self.held, &newest);
        if Port::Client.every_pod_trusts(inputs, &anchors) {
            Ok(Some(newest))
        } else {
            Ok(present)
        }
    }
}
