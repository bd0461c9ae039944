//! Certificates as users make them, without the product's code.

use std::fs;

use crate::target;

/// A certificate with its RSA key.
pub struct Pair {
    /// In PEM.
    pub certificate: String,
    /// The private key, in PEM and not encrypted.
    pub key: String,
}

impl Pair {
    /// A certificate for the common name `name`, which can also serve as a CA.
    ///
    /// `extensions` are separated by spaces, such as
    /// `subjectAltName=DNS:a extendedKeyUsage=serverAuth`.
    pub fn self_signed(name: &str, extensions: &str) -> Self {
        let flags = request_flags(name, extensions);
        let self_sign = format!("req -x509 -days 30 -out @crt {flags}");
        run_openssl(&[self_sign], None)
    }

    /// A new certificate that has this one as its CA.
    ///
    /// With no extensions, older versions of openssl make a version 1 certificate. With `days` -1
    /// it has expired.
    pub fn sign(&self, name: &str, extensions: &str, days: i32) -> Self {
        let flags = request_flags(name, extensions);
        let request = format!("req -out @csr {flags}");
        let sign = format!(
            "x509 -req -in @csr -CA @ca.crt -CAkey @ca.key -copy_extensions copy -days {days} \
             -out @crt"
        );
        run_openssl(&[request, sign], Some(self))
    }
}

fn request_flags(name: &str, extensions: &str) -> String {
    let extensions: String = extensions
        .split_whitespace()
        .map(|extension| format!(" -addext {extension}"))
        .collect();
    format!("-newkey rsa:2048 -nodes -keyout @key -subj /CN={name}{extensions}")
}

/// Runs openssl commands, in which `@` stands for a temporary directory. They find the signer in
/// `@ca.crt` and `@ca.key`, and leave the new pair in `@crt` and `@key`.
fn run_openssl(commands: &[String], signer: Option<&Pair>) -> Pair {
    let directory = tempfile::tempdir().unwrap();
    let path = |file: &str| directory.path().join(file);
    if let Some(signer) = signer {
        fs::write(path("ca.crt"), &signer.certificate).unwrap();
        fs::write(path("ca.key"), &signer.key).unwrap();
    }
    let prefix = format!("{}/", directory.path().display());
    for command in commands {
        target::run(&format!("openssl {}", command.replace('@', &prefix)));
    }
    Pair {
        certificate: fs::read_to_string(path("crt")).unwrap(),
        key: fs::read_to_string(path("key")).unwrap(),
    }
}
