//! Makes CAs and certificates. Every key is a fresh P-256 one.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};

use crate::{
    bundle::Bundle,
    certificate::{Certificate, Purpose},
    error::Error,
    identity::Identity,
};

/// A new certificate is valid from this long ago, since nodes' clocks differ.
const BACKDATING: Duration = Duration::from_secs(300);

/// What a certificate is to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// etcd takes this for the user's name.
    pub common_name: Option<String>,
    /// DNS names, which may start with `*.`, and IP addresses.
    pub names: BTreeSet<String>,
    /// Its extended key usages. With none, it serves any purpose.
    pub purposes: Vec<Purpose>,
}

/// This many bytes from the system's secure source, each as two hexadecimal digits.
pub fn random_text(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    rustls::crypto::aws_lc_rs::default_provider()
        .secure_random
        .fill(&mut random)
        .expect("the system has randomness");
    hex::encode(random)
}

/// What every certificate that is issued here has.
fn base_params(
    common_name: Option<&str>,
    names: Vec<String>,
    now: Timestamp,
    until: Timestamp,
) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = subject(common_name);
    params.not_before = (SystemTime::from(now) - BACKDATING).into();
    params.not_after = SystemTime::from(until).into();
    params.serial_number = Some(random_text(8).into_bytes().into());
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

fn subject(common_name: Option<&str>) -> DistinguishedName {
    let mut subject = DistinguishedName::new();
    subject.push(DnType::OrganizationName, "etcd-operator");
    if let Some(name) = common_name {
        subject.push(DnType::CommonName, name);
    }
    subject
}

fn authority_params(
    name: &str,
    now: Timestamp,
    until: Timestamp,
) -> Result<CertificateParams, Error> {
    let mut params = base_params(Some(name), vec![], now, until)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![
        KeyUsagePurpose::KeyCertSign,
        KeyUsagePurpose::DigitalSignature,
    ];
    Ok(params)
}

fn leaf_params(
    request: &Request,
    now: Timestamp,
    until: Timestamp,
) -> Result<CertificateParams, Error> {
    let names = request.names.iter().cloned().collect();
    let mut params = base_params(request.common_name.as_deref(), names, now, until)?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    let usage = |purpose: &Purpose| match purpose {
        Purpose::Server => ExtendedKeyUsagePurpose::ServerAuth,
        Purpose::Client => ExtendedKeyUsagePurpose::ClientAuth,
    };
    params.extended_key_usages = request.purposes.iter().map(usage).collect();
    Ok(params)
}

/// rcgen's default is P-384, with which handshakes take a third of a large fleet's CPU.
fn new_key() -> Result<KeyPair, Error> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

impl Identity {
    /// A new CA. Its name gains a random ending, so that no verifier takes it for the one before.
    pub fn authority(name: &str, now: Timestamp, until: Timestamp) -> Result<Self, Error> {
        let key = new_key()?;
        let unique_name = format!("{name} {}", random_text(4));
        let certificate = authority_params(&unique_name, now, until)?.self_signed(&key)?;
        Self::from_issued(&certificate, &key)
    }

    /// Signs as a CA. Nothing outlasts its CA.
    pub fn issue(
        &self,
        request: &Request,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Self, Error> {
        let until = until.min(self.leaf().not_after());
        let params = leaf_params(request, now, until)?;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.as_issuer()?)?;
        Self::from_issued(&certificate, &key)
    }

    /// Cross-signs another CA, so that those who trust only this one accept that one's leaves,
    /// until this one expires.
    pub fn vouch_for(&self, successor: &Self, now: Timestamp) -> Result<Certificate, Error> {
        let Some(name) = successor.leaf().common_name() else {
            return Err(Error::BadCertificate);
        };
        let params = authority_params(&name, now, self.leaf().not_after())?;
        let successor_key = KeyPair::from_pem(successor.key_pem())?;
        let certificate = params.signed_by(&successor_key, &self.as_issuer()?)?;
        Certificate::new(certificate.der().clone())
    }

    fn from_issued(certificate: &rcgen::Certificate, key: &KeyPair) -> Result<Self, Error> {
        let leaf = Certificate::new(certificate.der().clone())?;
        Self::new(Bundle(vec![leaf]), key.serialize_pem().as_bytes())
    }

    fn as_issuer(&self) -> Result<Issuer<'static, KeyPair>, Error> {
        let key = KeyPair::from_pem(self.key_pem())?;
        Ok(Issuer::from_ca_cert_der(self.leaf().der(), key)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hours: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + hours * 3600).unwrap()
    }

    /// A new CA, which expires at hour 10.
    fn authority() -> Identity {
        Identity::authority("a", at(0), at(10)).unwrap()
    }

    /// A server's certificate, which is asked to last until hour 99.
    fn server(authority: &Identity) -> Identity {
        let names = ["*.a.ns.svc", "10.0.0.1", "fd00::1"];
        let request = Request {
            common_name: None,
            names: names.map(String::from).into(),
            purposes: vec![Purpose::Server],
        };
        authority.issue(&request, at(0), at(99)).unwrap()
    }

    #[test]
    fn keys_are_p256_even_under_a_stored_ca_of_p384() {
        let is_p256 = |identity: &Identity| {
            let key = KeyPair::from_pem(identity.key_pem()).unwrap();
            key.algorithm() == &PKCS_ECDSA_P256_SHA256
        };
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
        let params = authority_params("old", at(0), at(10)).unwrap();
        let stored = Identity::from_issued(&params.self_signed(&key).unwrap(), &key).unwrap();

        let issued = server(&stored);
        assert!(is_p256(&issued) && issued.leaf().is_signed_by(stored.leaf()));
        let successor = authority();
        let vouched = stored.vouch_for(&successor, at(0)).unwrap();
        assert!(is_p256(&successor) && vouched.is_signed_by(stored.leaf()));
    }

    #[test]
    fn a_leaf_says_what_was_asked_and_ends_with_its_ca() {
        let issued = server(&authority());
        let leaf = issued.leaf();
        assert_eq!(leaf.not_after(), at(10));
        assert_eq!(leaf.common_name(), None);
        for host in ["m.a.ns.svc", "10.0.0.1", "fd00::1"] {
            assert!(leaf.covers(host), "{host}");
        }
        for host in ["a.ns.svc", "x.m.a.ns.svc"] {
            assert!(!leaf.covers(host), "{host}");
        }
        assert!(leaf.serves(Purpose::Server));
        assert!(!leaf.serves(Purpose::Client));
    }

    #[test]
    fn an_old_ca_vouches_for_the_new_ones_leaves_only_through_the_bridge() {
        let old = authority();
        let new = authority();
        let leaf = server(&new);
        assert_eq!(new.chain().anchors_of(leaf.chain()), *new.chain());
        assert_eq!(old.chain().anchors_of(leaf.chain()), Bundle::default());

        let bridge = Bundle(vec![old.vouch_for(&new, at(0)).unwrap()]);
        let bridged = leaf.followed_by(&bridge);
        assert_eq!(old.chain().anchors_of(bridged.chain()), *old.chain());
    }

    #[test]
    fn files_are_read_as_people_save_them_and_a_wrong_key_is_named() {
        let one = authority();
        let other = authority();
        let saved_on_windows = |pem: &str| format!("\u{feff}{}\r\n", pem.replace('\n', "\r\n"));
        let chain = Bundle::read(saved_on_windows(&one.chain().pem()).as_bytes()).unwrap();
        let with_key = |pem: &str| Identity::new(chain.clone(), pem.as_bytes());

        let reread = with_key(&saved_on_windows(one.key_pem())).unwrap();
        assert_eq!(reread.key_pem(), one.key_pem());
        assert!(matches!(with_key(other.key_pem()), Err(Error::KeyMismatch)));
        assert!(matches!(with_key("hunter2"), Err(Error::NoKey)));
        assert!(matches!(
            Bundle::read(one.key_pem().as_bytes()),
            Err(Error::NoCertificate)
        ));
    }
}
