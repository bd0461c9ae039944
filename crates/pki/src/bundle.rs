//! Several certificates in one PEM file, and which of them vouch for a chain.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::{
    certificate::Certificate,
    encoding::{to_pem, without_byte_order_mark},
    error::Error,
};

/// A chain, leaf first, or a set of trusted certificates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle(pub Vec<Certificate>);

impl Bundle {
    /// Reads every certificate of a PEM file, and skips all else in it. There must be at least one.
    pub fn read(pem: &[u8]) -> Result<Self, Error> {
        let mut certificates = Vec::new();
        for block in CertificateDer::pem_slice_iter(without_byte_order_mark(pem)) {
            let der = block.map_err(|_| Error::BadCertificate)?;
            certificates.push(Certificate::new(der)?);
        }
        if certificates.is_empty() {
            return Err(Error::NoCertificate);
        }
        Ok(Self(certificates))
    }

    /// Its file, which is the same however the one that it was read from was laid out.
    pub fn pem(&self) -> String {
        self.0
            .iter()
            .map(|certificate| to_pem("CERTIFICATE", certificate.der()))
            .collect()
    }

    /// The [`Certificate::fingerprint`] of each, for comparing bundles whatever their order.
    pub fn fingerprints(&self) -> BTreeSet<String> {
        self.0.iter().map(Certificate::fingerprint).collect()
    }

    /// Those that have not expired. One that is not valid yet is kept.
    pub fn unexpired(&self, now: Timestamp) -> Self {
        self.filtered(|certificate| now <= certificate.not_after())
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

    /// Those of these trusted certificates that vouch for a chain's leaf. A trusted leaf vouches
    /// for itself.
    pub fn anchors_of(&self, chain: &Self) -> Self {
        let path = chain.path_from_leaf();
        self.filtered(|anchor| {
            path.iter()
                .any(|link| *link == anchor || link.is_signed_by(anchor))
        })
    }

    /// The leaf, its signer, that one's signer, and so on as far as this chain has them.
    fn path_from_leaf(&self) -> Vec<&Certificate> {
        std::iter::successors(self.0.first(), |link| self.signer_of(link))
            // Two CAs that have signed each other would make it endless.
            .take(self.0.len())
            .collect()
    }

    fn signer_of(&self, link: &Certificate) -> Option<&Certificate> {
        self.0
            .iter()
            .find(|other| *other != link && link.is_signed_by(other))
    }

    fn filtered(&self, keep: impl Fn(&Certificate) -> bool) -> Self {
        let kept = self.0.iter().filter(|certificate| keep(certificate));
        Self(kept.cloned().collect())
    }

    /// The form that rustls takes.
    pub(crate) fn ders(&self) -> Vec<CertificateDer<'static>> {
        self.0.iter().map(Certificate::der).cloned().collect()
    }
}
