//! Certificates as users make them, without the product's code.

use std::fs;

use crate::target;

pub struct Pair {
    pub certificate: String,
    pub key: String,
}

fn make(steps: &[String], signer: Option<&Pair>) -> Pair {
    let directory = tempfile::tempdir().unwrap();
    let at = |file: &str| directory.path().join(file);
    for (file, text) in signer
        .iter()
        .flat_map(|it| [("ca.crt", &it.certificate), ("ca.key", &it.key)])
    {
        fs::write(at(file), text).unwrap();
    }
    for step in steps {
        target::run(&format!(
            "openssl {}",
            step.replace('@', &format!("{}/", directory.path().display()))
        ));
    }
    Pair {
        certificate: fs::read_to_string(at("crt")).unwrap(),
        key: fs::read_to_string(at("key")).unwrap(),
    }
}

impl Pair {
    /// `extensions` are separated by spaces, such as `subjectAltName=DNS:a extendedKeyUsage=serverAuth`.
    pub fn self_signed(name: &str, extensions: &str) -> Self {
        make(
            &[format!(
                "req -x509 -days 30 -out @crt {}",
                request(name, extensions)
            )],
            None,
        )
    }

    /// With no extensions, older versions of openssl make a version 1 certificate. With `days` -1 it has expired.
    pub fn sign(&self, name: &str, extensions: &str, days: i32) -> Self {
        let sign = format!(
            "x509 -req -in @csr -CA @ca.crt -CAkey @ca.key -copy_extensions copy -days {days} -out @crt"
        );
        make(
            &[format!("req -out @csr {}", request(name, extensions)), sign],
            Some(self),
        )
    }
}

fn request(name: &str, extensions: &str) -> String {
    let extensions: String = extensions
        .split_whitespace()
        .map(|extension| format!(" -addext {extension}"))
        .collect();
    format!("-newkey rsa:2048 -nodes -keyout @key -subj /CN={name}{extensions}")
}
