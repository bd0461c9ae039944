//! Reads, checks and issues the certificates of an etcd cluster. No I/O, and no error holds key material.

mod certificate;
mod client;
mod identity;
mod issue;

pub use certificate::{Bundle, Certificate, Purpose};
pub use client::client_config;
pub use identity::Identity;
pub use issue::{Request, random_text};

/// Each completes a sentence that names the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("holds no PEM certificate")]
    NoCertificate,
    #[error("holds a certificate that cannot be read")]
    BadCertificate,
    #[error("holds no unencrypted PEM key of RSA (2048 bits or more), ECDSA or Ed25519")]
    NoKey,
    #[error("is not the key of its certificate")]
    KeyMismatch,
    #[error("cannot be issued: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot be used for TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// Drops the byte-order mark that some editors save.
fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(
        &pem::Pem::new(label, der),
        pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF),
    )
}
