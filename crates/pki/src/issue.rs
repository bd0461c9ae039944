//! Makes CAs and certificates. Every key is a fresh P-256 one.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};

use crate::{Bundle, Certificate, Error, Identity, Purpose};

/// Nodes' clocks differ.
const BACKDATING: Duration = Duration::from_secs(300);

/// What a certificate is to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// etcd takes this for the user's name.
    pub common_name: Option<String>,
    pub names: BTreeSet<String>,
    pub purposes: Vec<Purpose>,
}

/// Hexadecimal digits, from the system's secure source.
pub fn random_text(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    rustls::crypto::aws_lc_rs::default_provider()
        .secure_random
        .fill(&mut random)
        .expect("the system has randomness");
    hex::encode(random)
}

fn params(
    common_name: Option<&str>,
    names: Vec<String>,
    now: Timestamp,
    until: Timestamp,
) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::OrganizationName, "etcd-operator");
    if let Some(name) = common_name {
        params.distinguished_name.push(DnType::CommonName, name);
    }
    params.not_before = (SystemTime::from(now) - BACKDATING).into();
    params.not_after = SystemTime::from(until).into();
    params.serial_number = Some(random_text(8).into_bytes().into());
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

fn authority_params(
    name: &str,
    now: Timestamp,
    until: Timestamp,
) -> Result<CertificateParams, Error> {
    let mut params = params(Some(name), vec![], now, until)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![
        KeyUsagePurpose::KeyCertSign,
        KeyUsagePurpose::DigitalSignature,
    ];
    Ok(params)
}

impl Identity {
    fn of(certificate: &rcgen::Certificate, key: &KeyPair) -> Result<Self, Error> {
        Self::new(
            Bundle(vec![Certificate::new(certificate.der().clone())?]),
            key.serialize_pem().as_bytes(),
        )
    }

    fn issuer(&self) -> Result<Issuer<'static, KeyPair>, Error> {
        Ok(Issuer::from_ca_cert_der(
            &self.leaf().0,
            KeyPair::from_pem(self.key_pem())?,
        )?)
    }

    /// A new CA. Its name gains a random ending, so that no verifier takes it for the one before.
    pub fn authority(name: &str, now: Timestamp, until: Timestamp) -> Result<Self, Error> {
        let (key, name) = (KeyPair::generate()?, format!("{name} {}", random_text(4)));
        Self::of(
            &authority_params(&name, now, until)?.self_signed(&key)?,
            &key,
        )
    }

    /// Signs as a CA. Nothing outlasts its CA.
    pub fn issue(
        &self,
        request: &Request,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Self, Error> {
        let (names, until) = (
            request.names.iter().cloned().collect(),
            until.min(self.leaf().not_after()),
        );
        let mut params = params(request.common_name.as_deref(), names, now, until)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        let usage = |purpose: &Purpose| match purpose {
            Purpose::Server => ExtendedKeyUsagePurpose::ServerAuth,
            Purpose::Client => ExtendedKeyUsagePurpose::ClientAuth,
        };
        params.extended_key_usages = request.purposes.iter().map(usage).collect();
        let key = KeyPair::generate()?;
        Self::of(&params.signed_by(&key, &self.issuer()?)?, &key)
    }

    /// Signs another CA, so that those who trust only this one accept that one's leaves, until this one expires.
    pub fn vouch_for(&self, successor: &Self, now: Timestamp) -> Result<Certificate, Error> {
        let name = successor
            .leaf()
            .common_name()
            .ok_or(Error::BadCertificate)?;
        let params = authority_params(&name, now, self.leaf().not_after())?;
        Certificate::new(
            params
                .signed_by(&KeyPair::from_pem(successor.key_pem())?, &self.issuer()?)?
                .der()
                .clone(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hours: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + hours * 3600).unwrap()
    }

    fn server(authority: &Identity) -> Identity {
        let names = ["*.a.ns.svc", "10.0.0.1", "fd00::1"]
            .map(String::from)
            .into();
        authority
            .issue(
                &Request {
                    common_name: None,
                    names,
                    purposes: vec![Purpose::Server],
                },
                at(0),
                at(99),
            )
            .unwrap()
    }

    #[test]
    fn a_leaf_says_what_was_asked_and_ends_with_its_ca() {
        let issued = server(&Identity::authority("a", at(0), at(10)).unwrap());
        let leaf = issued.leaf();
        assert_eq!((leaf.not_after(), leaf.common_name()), (at(10), None));
        assert!(
            ["m.a.ns.svc", "10.0.0.1", "fd00::1"]
                .iter()
                .all(|host| leaf.covers(host))
        );
        assert!(!leaf.covers("a.ns.svc") && !leaf.covers("x.m.a.ns.svc"));
        assert!(leaf.serves(Purpose::Server) && !leaf.serves(Purpose::Client));
    }

    #[test]
    fn an_old_ca_vouches_for_the_new_ones_leaves_only_through_the_bridge() {
        let [old, new] = [0, 1].map(|_| Identity::authority("a", at(0), at(10)).unwrap());
        let (leaf, bridge) = (
            server(&new),
            Bundle(vec![old.vouch_for(&new, at(0)).unwrap()]),
        );
        assert_eq!(new.chain().anchors_of(leaf.chain()), *new.chain());
        assert_eq!(old.chain().anchors_of(leaf.chain()), Bundle::default());
        assert_eq!(
            old.chain().anchors_of(leaf.followed_by(&bridge).chain()),
            *old.chain()
        );
    }

    #[test]
    fn files_are_read_as_people_save_them_and_a_wrong_key_is_named() {
        let [one, other] = [0, 1].map(|_| Identity::authority("a", at(0), at(10)).unwrap());
        let saved = |pem: &str| format!("\u{feff}{}\r\n", pem.replace('\n', "\r\n")).into_bytes();
        let chain = Bundle::read(&saved(&one.chain().pem())).unwrap();
        assert_eq!(
            Identity::new(chain.clone(), &saved(one.key_pem()))
                .unwrap()
                .key_pem(),
            one.key_pem()
        );
        assert!(matches!(
            Identity::new(chain.clone(), other.key_pem().as_bytes()),
            Err(Error::KeyMismatch)
        ));
        assert!(matches!(
            Identity::new(chain, b"hunter2"),
            Err(Error::NoKey)
        ));
        assert!(matches!(
            Bundle::read(one.key_pem().as_bytes()),
            Err(Error::NoCertificate)
        ));
    }
}
