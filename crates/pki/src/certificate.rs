//! What a certificate says, judged as Go judges it, since etcd is what must accept it.

use std::{collections::BTreeSet, net::IpAddr};

use jiff::Timestamp;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use sha2::{Digest, Sha256};
use x509_parser::prelude::{ASN1Time, GeneralName, X509Certificate};

use crate::{Error, to_pem, without_mark};

#[derive(Clone, Debug, PartialEq)]
pub struct Certificate(pub(crate) CertificateDer<'static>);

/// A chain, leaf first, or a set of trusted certificates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle(pub Vec<Certificate>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Server,
    Client,
}

fn moment(time: ASN1Time) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}

impl Certificate {
    pub(crate) fn new(der: CertificateDer<'static>) -> Result<Self, Error> {
        x509_parser::parse_x509_certificate(&der).map_err(|_| Error::BadCertificate)?;
        Ok(Self(der))
    }

    pub(crate) fn fields(&self) -> X509Certificate<'_> {
        x509_parser::parse_x509_certificate(&self.0)
            .expect("it was parsed when it was made")
            .1
    }

    pub fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(&self.0)[..8])
    }

    pub fn not_before(&self) -> Timestamp {
        moment(self.fields().validity().not_before)
    }

    pub fn not_after(&self) -> Timestamp {
        moment(self.fields().validity().not_after)
    }

    pub fn common_name(&self) -> Option<String> {
        Some(
            self.fields()
                .subject()
                .iter_common_name()
                .next()?
                .as_str()
                .ok()?
                .to_owned(),
        )
    }

    /// Its DNS names and IP addresses.
    pub fn names(&self) -> BTreeSet<String> {
        let fields = self.fields();
        let names = fields
            .subject_alternative_name()
            .into_iter()
            .flatten()
            .flat_map(|it| &it.value.general_names);
        let text = |name: &GeneralName| match *name {
            GeneralName::DNSName(name) => Some(name.to_lowercase()),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                Some(
                    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
                        .ok()?
                        .to_string(),
                )
            }
            _ => None,
        };
        names.filter_map(text).collect()
    }

    pub fn covers(&self, host: &str) -> bool {
        let names = self.names();
        names.contains(host)
            || host
                .split_once('.')
                .is_some_and(|(_, parent)| names.contains(&format!("*.{parent}")))
    }

    pub fn serves(&self, purpose: Purpose) -> bool {
        self.fields()
            .extended_key_usage()
            .ok()
            .flatten()
            .is_none_or(|usage| {
                usage.value.any
                    || if purpose == Purpose::Server {
                        usage.value.server_auth
                    } else {
                        usage.value.client_auth
                    }
            })
    }

    pub fn is_signed_by(&self, issuer: &Self) -> bool {
        let (own, issuer) = (self.fields(), issuer.fields());
        let may_sign = issuer.is_ca() || issuer.version().0 == 0;
        may_sign
            && own.issuer().as_raw() == issuer.subject().as_raw()
            && own.verify_signature(Some(issuer.public_key())).is_ok()
    }
}

impl Bundle {
    pub fn read(pem: &[u8]) -> Result<Self, Error> {
        let blocks = CertificateDer::pem_slice_iter(without_mark(pem));
        let all: Vec<_> = blocks
            .map(|der| Certificate::new(der.map_err(|_| Error::BadCertificate)?))
            .collect::<Result<_, _>>()?;
        if all.is_empty() {
            Err(Error::NoCertificate)
        } else {
            Ok(Self(all))
        }
    }

    pub fn pem(&self) -> String {
        self.0
            .iter()
            .map(|certificate| to_pem("CERTIFICATE", &certificate.0))
            .collect()
    }

    pub fn fingerprints(&self) -> BTreeSet<String> {
        self.0.iter().map(Certificate::fingerprint).collect()
    }

    pub fn unexpired(&self, now: Timestamp) -> Self {
        Self(
            self.0
                .iter()
                .filter(|certificate| now <= certificate.not_after())
                .cloned()
                .collect(),
        )
    }

    /// These, and then those of `more` that are not among them.
    pub fn with(mut self, more: &Self) -> Self {
        for certificate in &more.0 {
            if !self.0.contains(certificate) {
                self.0.push(certificate.clone());
            }
        }
        self
    }

    /// Those of these trusted certificates that vouch for a chain's leaf. A trusted leaf vouches for itself.
    pub fn anchors_of(&self, chain: &Self) -> Self {
        let signer = |link: &&Certificate| {
            chain
                .0
                .iter()
                .find(|it| it != link && link.is_signed_by(it))
        };
        let path: Vec<_> = std::iter::successors(chain.0.first(), signer)
            .take(chain.0.len())
            .collect();
        let vouches = |anchor: &&Certificate| {
            path.iter()
                .any(|link| link == anchor || link.is_signed_by(anchor))
        };
        Self(self.0.iter().filter(vouches).cloned().collect())
    }
}
