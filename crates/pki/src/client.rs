//! The TLS settings of a client of etcd.

use std::sync::Arc;

use jiff::Timestamp;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};

use crate::{Bundle, Certificate, Error, Identity, Purpose};

pub fn client_config(identity: &Identity, trust: &Bundle) -> Result<Arc<ClientConfig>, Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trust.0.iter().map(|certificate| certificate.0.clone()));
    let chains =
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
    let verifier = Verifier {
        chains: chains.map_err(|_| Error::BadCertificate)?,
        trust: trust.clone(),
    };
    // rustls' shorter way refuses the version 1 certificates that `openssl x509 -req` makes.
    let own = CertifiedKey::new(
        identity.chain().0.iter().map(|it| it.0.clone()).collect(),
        identity.key.clone(),
    );
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own)));
    Ok(Arc::new(config))
}

/// rustls' own checks, but a server's certificate may be the trusted one, or be marked as a CA, as Go allows.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trust: Bundle,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        links: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let read = |der: &CertificateDer| {
            Certificate::new(der.clone().into_owned()).map_err(|_| CertificateError::BadEncoding)
        };
        let own = read(leaf)?;
        if !own.fields().is_ca() && !self.trust.0.contains(&own) {
            return self.chains.verify_server_cert(leaf, links, name, ocsp, now);
        }
        let now = Timestamp::from_second(now.as_secs().cast_signed()).unwrap_or(Timestamp::MAX);
        if !(own.not_before()..=own.not_after()).contains(&now) {
            return Err(CertificateError::Expired.into());
        }
        let chain = Bundle(
            [leaf]
                .into_iter()
                .chain(links)
                .map(read)
                .collect::<Result<_, _>>()?,
        );
        if !own.serves(Purpose::Server)
            || self
                .trust
                .unexpired(now)
                .anchors_of(&chain.unexpired(now))
                .0
                .is_empty()
        {
            return Err(CertificateError::UnknownIssuer.into());
        }
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name)
            .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
