//! A MinIO of a test's own, with the bucket `backups`, that can be stopped and started again.

use std::{
    fs,
    net::{IpAddr, SocketAddr},
    path::Path,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    daemon::{Daemon, free_address, tool},
    eventually,
    openssl::Pair,
    target,
};

/// The access key ID of its root user.
pub const KEY_ID: &str = "own-access";
/// The secret access key of its root user.
pub const KEY: &str = "own-secret";

/// A server whose process and objects last for as long as this lives.
pub struct Minio {
    /// `None` while it is stopped.
    process: Option<Daemon>,
    directory: TempDir,
    /// Where it listens, after a restart too.
    pub address: SocketAddr,
    /// The certificate of its private CA, if it serves TLS.
    pub ca: Option<String>,
}

impl Minio {
    /// Starts one on a free port of `ip`, and waits until it is healthy.
    pub async fn new(ip: IpAddr, with_tls: bool) -> Self {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir_all(directory.path().join("data/backups")).unwrap();
        let ca = if with_tls {
            Some(write_certificate(directory.path(), ip))
        } else {
            None
        };
        let mut minio = Self {
            process: None,
            directory,
            address: free_address(ip),
            ca,
        };
        minio.start().await;
        minio
    }

    /// Starts it again after [`Minio::stop`], and waits until it is healthy.
    pub async fn start(&mut self) {
        let program = tool("conda/bin/minio");
        let home = self.directory.path().display();
        let address = self.address;
        let settings = format!(
            "MINIO_ROOT_USER={KEY_ID} MINIO_ROOT_PASSWORD={KEY} MINIO_UPDATE=off MINIO_BROWSER=off"
        );
        let line = format!(
            "env {settings} {program} server --address {address} --certs-dir {home} {home}/data"
        );
        self.process = Some(Daemon::start(&line).listening_at(address).await);

        let scheme = if self.ca.is_some() { "https" } else { "http" };
        let health_check = format!("curl -fsk {scheme}://{address}/minio/health/cluster");
        eventually("MinIO", async || target::try_line(&health_check).ok()).await;
    }

    /// Ends its process, and keeps its objects.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// The entries of its Secret.
    pub fn secret(&self) -> Value {
        let credentials =
            format!("[default]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {KEY}\n");
        let mut entries = json!({"credentials": credentials});
        if let Some(ca) = &self.ca {
            entries["ca.crt"] = json!(ca);
        }
        entries
    }

    /// A `spec.s3` that uses the Secret `own`. With TLS its endpoint has no scheme.
    pub fn location(&self, key: &str) -> Value {
        let endpoint = if self.ca.is_some() {
            self.address.to_string()
        } else {
            format!("http://{}", self.address)
        };
        json!({
            "path": format!("backups/{key}"),
            "awsSecret": "own",
            "endpoint": endpoint,
            "forcePathStyle": true,
        })
    }
}

/// Puts a server certificate where MinIO looks for one, and returns that of the CA that signed it.
fn write_certificate(directory: &Path, ip: IpAddr) -> String {
    let ca = Pair::self_signed("private", "");
    let server = ca.sign("minio", &format!("subjectAltName=IP:{ip}"), 1);
    fs::write(directory.join("public.crt"), server.certificate).unwrap();
    fs::write(directory.join("private.key"), server.key).unwrap();
    ca.certificate
}
