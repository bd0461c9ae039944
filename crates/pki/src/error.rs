//! What can be wrong with a certificate or a key.

/// Each message completes a sentence that names the file, as in "tls.key in the Secret x ...".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is empty, is not PEM, or has only other kinds of block.
    #[error("holds no PEM certificate")]
    NoCertificate,
    /// A `CERTIFICATE` block is damaged, or is not one that can serve here.
    #[error("holds a certificate that cannot be read")]
    BadCertificate,
    /// The file has no private key, or one that is encrypted, too short or of another algorithm.
    #[error("holds no unencrypted PEM key of RSA (2048 bits or more), ECDSA or Ed25519")]
    NoKey,
    /// The private key does not go with the first certificate of the chain.
    #[error("is not the key of its certificate")]
    KeyMismatch,
    /// A certificate could not be made, as for a name that is not ASCII.
    #[error("cannot be issued: {0}")]
    Issue(#[from] rcgen::Error),
    /// rustls refused the client's settings.
    #[error("cannot be used for TLS: {0}")]
    Tls(#[from] rustls::Error),
}
