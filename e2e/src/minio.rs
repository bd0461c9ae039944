//! A MinIO of a test's own, with the bucket `backups`, that can be stopped and started again.

use std::{
    fs,
    net::{IpAddr, SocketAddr},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    daemon::{Daemon, free_address, tool},
    eventually,
    openssl::Pair,
    target,
};

pub const KEY_ID: &str = "own-access";
pub const KEY: &str = "own-secret";

pub struct Minio {
    process: Option<Daemon>,
    directory: TempDir,
    pub address: SocketAddr,
    /// If it serves TLS.
    pub ca: Option<String>,
}

impl Minio {
    pub async fn new(ip: IpAddr, with_tls: bool) -> Self {
        let (directory, ca) = (
            tempfile::tempdir().unwrap(),
            with_tls.then(|| Pair::self_signed("private", "")),
        );
        fs::create_dir_all(directory.path().join("data/backups")).unwrap();
        if let Some(ca) = &ca {
            let own = ca.sign("minio", &format!("subjectAltName=IP:{ip}"), 1);
            fs::write(directory.path().join("public.crt"), own.certificate).unwrap();
            fs::write(directory.path().join("private.key"), own.key).unwrap();
        }
        let mut minio = Self {
            process: None,
            directory,
            address: free_address(ip),
            ca: ca.map(|it| it.certificate),
        };
        minio.start().await;
        minio
    }

    pub async fn start(&mut self) {
        let (home, address) = (self.directory.path().display(), self.address);
        let settings = format!(
            "MINIO_ROOT_USER={KEY_ID} MINIO_ROOT_PASSWORD={KEY} MINIO_UPDATE=off MINIO_BROWSER=off"
        );
        let line = format!(
            "env {settings} {} server --address {address} --certs-dir {home} {home}/data",
            tool("conda/bin/minio")
        );
        self.process = Some(Daemon::start(&line).listening_at(address).await);
        let scheme = if self.ca.is_some() { "https" } else { "http" };
        eventually("MinIO", async || {
            target::try_line(&format!(
                "curl -fsk {scheme}://{address}/minio/health/cluster"
            ))
            .ok()
        })
        .await;
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// The entries of its Secret.
    pub fn secret(&self) -> Value {
        let mut entries = json!({"credentials": format!("[default]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {KEY}\n")});
        self.ca.iter().for_each(|ca| entries["ca.crt"] = json!(ca));
        entries
    }

    /// A `spec.s3` that uses the Secret `own`. With TLS its endpoint has no scheme.
    pub fn location(&self, key: &str) -> Value {
        let endpoint = format!(
            "{}{}",
            if self.ca.is_some() { "" } else { "http://" },
            self.address
        );
        json!({"path": format!("backups/{key}"), "awsSecret": "own", "endpoint": endpoint, "forcePathStyle": true})
    }
}
