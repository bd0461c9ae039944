//! A certificate together with its private key.

use std::{fmt, sync::Arc};

use rustls::{
    crypto::aws_lc_rs::sign::any_supported_type,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::SigningKey,
};

use crate::{
    bundle::Bundle,
    certificate::Certificate,
    encoding::{to_pem, without_byte_order_mark},
    error::Error,
};

/// A certificate chain, and the key that is known to match its leaf.
///
/// Two are equal if their chains are. Its `Debug` form shows no key.
#[derive(Clone)]
pub struct Identity {
    chain: Bundle,
    key_pem: String,
    pub(crate) key: Arc<dyn SigningKey>,
}

impl Identity {
    /// Pairs a chain with the first private key of a PEM file, which must be its leaf's.
    pub fn new(chain: Bundle, key_pem: &[u8]) -> Result<Self, Error> {
        let key_pem = without_byte_order_mark(key_pem);
        let der = PrivateKeyDer::from_pem_slice(key_pem).map_err(|_| Error::NoKey)?;
        let key = any_supported_type(&der).map_err(|_| Error::NoKey)?;
        let leaf = chain.0.first().ok_or(Error::NoCertificate)?;
        if key.public_key().as_deref() != Some(leaf.fields().public_key().raw) {
            return Err(Error::KeyMismatch);
        }
        let label = match der {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        Ok(Self {
            chain,
            key_pem: to_pem(label, der.secret_der()),
            key,
        })
    }

    /// The certificate that the key belongs to.
    pub fn leaf(&self) -> &Certificate {
        &self.chain.0[0]
    }

    /// The leaf, and then the intermediates that are shown with it.
    pub fn chain(&self) -> &Bundle {
        &self.chain
    }

    /// The private key as one PEM block, without whatever else its file held.
    pub fn key_pem(&self) -> &str {
        &self.key_pem
    }

    /// The same leaf, followed by these certificates in place of its own intermediates.
    pub fn followed_by(self, links: &Bundle) -> Self {
        Self {
            chain: Bundle(vec![self.leaf().clone()]).with(links),
            ..self
        }
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.chain == other.chain
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Identity({})", self.leaf().fingerprint())
    }
}
