//! Azurite and a GCS emulator of a test's own, each with the container or bucket `backups`.

use std::net::{IpAddr, SocketAddr};

use serde_json::{Value, json};

use crate::{
    daemon::{Daemon, free_address, tool},
    target,
};

const AZURE_KEY: &str = "a2V5LW9mLXRoZS10ZXN0cw==";

/// Runs for as long as this lives.
pub struct Emulator {
    _process: Daemon,
    pub address: SocketAddr,
    /// As a spec has it.
    pub storage_type: &'static str,
}

impl Emulator {
    /// Its account is `own`.
    pub async fn azure(ip: IpAddr) -> Self {
        let address = free_address(ip);
        let flags = "--inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent";
        let program = format!(
            "{} {}",
            tool("stores/bin/node"),
            tool("stores/bin/azurite-blob")
        );
        let line = format!(
            "env AZURITE_ACCOUNTS=own:{AZURE_KEY} {program} --blobHost {ip} --blobPort {} {flags}",
            address.port()
        );
        let process = Daemon::start(&line).listening_at(address).await;
        let script = format!(
            "from azure.storage.blob import BlobServiceClient as Client\n\
             account = {{'account_name': 'own', 'account_key': '{AZURE_KEY}'}}\n\
             Client('http://{address}/own', account).create_container('backups')"
        );
        target::try_run(&tool("stores/bin/python"), &["-c", &script], "").unwrap();
        Self {
            _process: process,
            address,
            storage_type: "ABS",
        }
    }

    pub async fn google(ip: IpAddr) -> Self {
        let address = free_address(ip);
        let flags = format!(
            "--host {ip} --port {} --in-memory --default-bucket backups --quiet",
            address.port()
        );
        let process = Daemon::start(&format!(
            "{} start {flags}",
            tool("stores/bin/gcp-storage-emulator")
        ));
        Self {
            _process: process.listening_at(address).await,
            address,
            storage_type: "GCS",
        }
    }

    /// The entries of its Secret.
    pub fn secret(&self) -> Value {
        match self.storage_type {
            "ABS" => json!({"storage-account": "own\n", "storage-key": AZURE_KEY}),
            _ => json!({"access-token": "token"}),
        }
    }

    /// Its block of a spec, which uses the Secret `own`.
    pub fn location(&self, key: &str) -> Value {
        let path = format!("backups/{key}");
        match self.storage_type {
            "ABS" => {
                json!({"path": path, "absSecret": "own", "endpoint": format!("http://{}/own", self.address)})
            }
            _ => {
                json!({"path": path, "gcpSecret": "own", "endpoint": format!("http://{}", self.address)})
            }
        }
    }
}
