//! Azurite and a GCS emulator of a test's own, each with the container or bucket `backups`.

use std::net::{IpAddr, SocketAddr};

use serde_json::{Value, json};

use crate::{
    daemon::{Daemon, free_address, tool},
    target,
};

const AZURE_KEY: &str = "a2V5LW9mLXRoZS10ZXN0cw==";

/// An in-memory object store that runs for as long as this lives.
pub struct Emulator {
    _process: Daemon,
    /// Where it serves plain HTTP.
    pub address: SocketAddr,
    /// `ABS` or `GCS`, as a spec has it.
    pub storage_type: &'static str,
}

impl Emulator {
    /// Starts Azurite, for Azure Blob Storage. Its account is `own`.
    pub async fn azure(ip: IpAddr) -> Self {
        let address = free_address(ip);
        let port = address.port();
        let node = tool("stores/bin/node");
        let azurite = tool("stores/bin/azurite-blob");
        let line = format!(
            "env AZURITE_ACCOUNTS=own:{AZURE_KEY} {node} {azurite} \
             --blobHost {ip} --blobPort {port} \
             --inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent"
        );
        let process = Daemon::start(&line).listening_at(address).await;

        let create_container = format!(
            "from azure.storage.blob import BlobServiceClient as Client\n\
             account = {{'account_name': 'own', 'account_key': '{AZURE_KEY}'}}\n\
             Client('http://{address}/own', account).create_container('backups')"
        );
        target::try_run(&tool("stores/bin/python"), &["-c", &create_container], "").unwrap();
        Self {
            _process: process,
            address,
            storage_type: "ABS",
        }
    }

    /// Starts an emulator of Google Cloud Storage.
    pub async fn google(ip: IpAddr) -> Self {
        let address = free_address(ip);
        let port = address.port();
        let program = tool("stores/bin/gcp-storage-emulator");
        let line = format!(
            "{program} start --host {ip} --port {port} --in-memory --default-bucket backups --quiet"
        );
        let process = Daemon::start(&line).listening_at(address).await;
        Self {
            _process: process,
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
        let url = format!("http://{}", self.address);
        match self.storage_type {
            "ABS" => json!({"path": path, "absSecret": "own", "endpoint": format!("{url}/own")}),
            _ => json!({"path": path, "gcpSecret": "own", "endpoint": url}),
        }
    }
}
