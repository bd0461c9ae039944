//! The three Secrets that a user of the original made by hand for static TLS.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Login, Namespace, openssl::Pair};

/// Stores certificates as the original's documentation has them. Returns the spec's `TLS`, and a
/// client's way in.
pub fn certificates(space: &Namespace) -> (Value, Login) {
    let ca = Pair::self_signed("ca", "");
    let services = format!("{}.svc", space.name);
    let domain = crate::target::domain();
    let issue = |secret: &str, file_stem: &str, extensions: &str| {
        let pair = ca.sign(secret, extensions, 1);
        let entries = json!({
            format!("{file_stem}.crt"): pair.certificate,
            format!("{file_stem}.key"): pair.key,
            format!("{file_stem}-ca.crt"): ca.certificate,
        });
        space.secret(secret, entries);
        pair
    };

    let for_peers = format!("subjectAltName=DNS:*.main.{services},DNS:*.main.{services}.{domain}");
    issue("peer", "peer", &for_peers);
    let for_servers = format!(
        "subjectAltName=DNS:*.main.{services},DNS:main-client.{services},DNS:localhost \
         extendedKeyUsage=serverAuth"
    );
    issue("server", "server", &for_servers);
    let client = issue("operator", "etcd-client", "extendedKeyUsage=clientAuth");

    let tls = json!({
        "static": {
            "member": {"peerSecret": "peer", "serverSecret": "server"},
            "operatorSecret": "operator",
        },
    });
    let endpoints = format!("https://main-client.{services}:2379");
    let login = Login(BTreeMap::from([
        ("tls.crt".to_owned(), client.certificate),
        ("tls.key".to_owned(), client.key),
        ("ca.crt".to_owned(), ca.certificate),
        ("endpoints".to_owned(), endpoints),
    ]));
    (tls, login)
}
