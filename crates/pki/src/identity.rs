use std::{fmt, sync::Arc};

use rustls::{
    crypto::aws_lc_rs::sign::any_supported_type,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::SigningKey,
};

use crate::{Bundle, Certificate, Error, to_pem, without_mark};

/// A certificate chain, and the key that is known to match its leaf.
#[derive(Clone)]
pub struct Identity {
    chain: Bundle,
    key_pem: String,
    pub(crate) key: Arc<dyn SigningKey>,
}

impl Identity {
    pub fn new(chain: Bundle, key_pem: &[u8]) -> Result<Self, Error> {
        let der = PrivateKeyDer::from_pem_slice(without_mark(key_pem)).map_err(|_| Error::NoKey)?;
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

    pub fn leaf(&self) -> &Certificate {
        &self.chain.0[0]
    }

    pub fn chain(&self) -> &Bundle {
        &self.chain
    }

    pub fn key_pem(&self) -> &str {
        &self.key_pem
    }

    /// The same leaf, followed by these certificates.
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
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identity({})", self.leaf().fingerprint())
    }
}
