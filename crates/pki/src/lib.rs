//! Reads, checks and issues the certificates of an etcd cluster.
//!
//! A [`Certificate`] is one X.509 certificate, a [`Bundle`] is a PEM file of them, and an
//! [`Identity`] is a chain with its private key. There is no I/O, and no error holds key material.

mod auto_tls;
mod bundle;
mod certificate;
mod client;
mod encoding;
mod error;
mod identity;
mod issue;
mod mint;
mod server;

pub use auto_tls::auto_tls_probe;
pub use bundle::Bundle;
pub use certificate::{Certificate, Purpose};
pub use client::{anonymous_config, client_config};
pub use error::Error;
pub use identity::Identity;
pub use issue::{Request, random_text};
pub use mint::{Mint, SystemMint};
pub use server::server_config;
