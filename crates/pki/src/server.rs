//! The TLS settings of a server that takes only clients with a certificate.

use std::sync::Arc;

use rustls::{
    RootCertStore, ServerConfig,
    server::WebPkiClientVerifier,
    sign::{CertifiedKey, SingleCertAndKey},
};

use crate::{bundle::Bundle, error::Error, identity::Identity};

/// Mutual TLS that shows `identity`, and accepts the clients that `trust` vouches for.
pub fn server_config(identity: &Identity, trust: &Bundle) -> Result<Arc<ServerConfig>, Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trust.ders());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .map_err(|_| Error::BadCertificate)?;
    let own = CertifiedKey::new(identity.chain().ders(), identity.key.clone());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(own)));
    Ok(Arc::new(config))
}
