//! What a certificate says, judged as Go judges it, since etcd is what must accept it.

use std::{collections::BTreeSet, net::IpAddr};

use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use sha2::{Digest, Sha256};
use x509_parser::prelude::{ASN1Time, GeneralName, X509Certificate, X509Version};

use crate::error::Error;

/// An X.509 certificate that is known to parse. It may have expired, and nobody need trust it.
#[derive(Clone, Debug, PartialEq)]
pub struct Certificate(CertificateDer<'static>);

/// An extended key usage: the end of a connection at which a certificate may be shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// `serverAuth`, for accepting connections.
    Server,
    /// `clientAuth`, for making them. etcd's peers need both.
    Client,
}

impl Certificate {
    /// Reads one as a server presents it.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        Self::new(der.to_vec().into())
    }

    pub(crate) fn new(der: CertificateDer<'static>) -> Result<Self, Error> {
        x509_parser::parse_x509_certificate(&der).map_err(|_| Error::BadCertificate)?;
        Ok(Self(der))
    }

    pub(crate) fn der(&self) -> &CertificateDer<'static> {
        &self.0
    }

    /// Parses it again, since the parsed form borrows from the bytes and cannot be kept with them.
    pub(crate) fn fields(&self) -> X509Certificate<'_> {
        let (_rest, fields) =
            x509_parser::parse_x509_certificate(&self.0).expect("it was parsed when it was made");
        fields
    }

    /// The first 16 hexadecimal digits of its SHA-256.
    pub fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(&self.0)[..8])
    }

    /// The first moment at which it is valid.
    pub fn not_before(&self) -> Timestamp {
        timestamp(self.fields().validity().not_before)
    }

    /// The last moment at which it is valid.
    pub fn not_after(&self) -> Timestamp {
        timestamp(self.fields().validity().not_after)
    }

    /// The first CN of its subject, which etcd takes for the name of a user.
    pub fn common_name(&self) -> Option<String> {
        let fields = self.fields();
        let attribute = fields.subject().iter_common_name().next()?;
        attribute.as_str().ok().map(str::to_owned)
    }

    /// The DNS names, in lower case, and the IP addresses among its subject alternative names.
    pub fn names(&self) -> BTreeSet<String> {
        let fields = self.fields();
        let Ok(Some(extension)) = fields.subject_alternative_name() else {
            return BTreeSet::new();
        };
        let names = &extension.value.general_names;
        names.iter().filter_map(host_in).collect()
    }

    /// Whether it names this host, itself or by a wildcard for its first label.
    pub fn covers(&self, host: &str) -> bool {
        let names = self.names();
        if names.contains(host) {
            return true;
        }
        match host.split_once('.') {
            Some((_first_label, parent)) => names.contains(&format!("*.{parent}")),
            None => false,
        }
    }

    /// Whether its extended key usage allows this purpose. Without that extension, it allows any.
    pub fn serves(&self, purpose: Purpose) -> bool {
        let fields = self.fields();
        let Ok(Some(extension)) = fields.extended_key_usage() else {
            return true;
        };
        let usage = extension.value;
        match purpose {
            Purpose::Server => usage.any || usage.server_auth,
            Purpose::Client => usage.any || usage.client_auth,
        }
    }

    /// Whether `issuer` may sign, and has signed this one directly. Dates are not looked at.
    pub fn is_signed_by(&self, issuer: &Self) -> bool {
        let own = self.fields();
        let issuer = issuer.fields();
        // Version 1 has no extensions, so it cannot say that it is a CA.
        let may_sign = issuer.is_ca() || issuer.version() == X509Version::V1;
        may_sign
            && own.issuer().as_raw() == issuer.subject().as_raw()
            && own.verify_signature(Some(issuer.public_key())).is_ok()
    }
}

fn timestamp(time: ASN1Time) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}

/// `None` for a name that is no host, such as an email address.
fn host_in(name: &GeneralName) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_lowercase()),
        GeneralName::IPAddress(octets) => Some(ip_address(octets)?.to_string()),
        _ => None,
    }
}

fn ip_address(octets: &[u8]) -> Option<IpAddr> {
    if let Ok(v4) = <[u8; 4]>::try_from(octets) {
        return Some(v4.into());
    }
    let v6 = <[u8; 16]>::try_from(octets).ok()?;
    Some(v6.into())
}
