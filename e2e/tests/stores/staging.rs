//! The steps of a staging Pod, as processes.

use std::{fs, net::SocketAddr, path::Path, time::Duration};

use etcd_operator_api::location::Location;
use etcd_operator_e2e::{
    age,
    daemon::{Daemon, free_address},
    eventually,
    lone_etcd::Etcd,
    target::{self, setting},
};
use etcd_operator_runtime::http;
use etcd_operator_store::Target;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{LOOPBACK, entries};

/// What a staging Pod is given to read a backup with.
pub struct Backup<'a> {
    /// The store, and the path in it.
    pub location: &'a Location,
    /// The entries of the store's Secret.
    pub credentials: &'a Value,
    /// The entries of the Secret with the private keys.
    pub age_keys: &'a Value,
}

/// A backup that has been restored into a scratch etcd.
pub struct Staged {
    /// Still running, so that a test can read what it holds.
    pub etcd: Etcd,
    /// The revision that the helper says it has reached.
    pub revision: i64,
    _home: TempDir,
}

/// The program that a staging Pod runs beside etcd.
pub fn helper() -> String {
    format!("{}/etcd-restore-operator", setting("E2E_BINARIES"))
}

/// Downloads a snapshot, merges its log up to the target, and proves the result with this version
/// of etcd. The error is what the helper printed.
pub async fn stage(version: &str, backup: &Backup<'_>, target: Target) -> Result<Staged, String> {
    let directory = tempfile::tempdir().unwrap();
    let home = directory.path().display();
    let helper = helper();
    mount_secrets(directory.path(), backup);

    let wanted = json!({
        "location": backup.location,
        "target": target,
        "encryption_secret": "keys",
    });
    target::try_line(&format!(
        "{helper} download --wanted {wanted} --pod a \
         --secret-dir {home}/store --keys-dir {home}/keys --file {home}/snapshot"
    ))?;

    let token = etcd_operator_etcd::token_flag(&format!("{home}/key"));
    let snapshot = directory.path().join("snapshot");
    let variables = format!("ETCD_AUTH_TOKEN={token}");
    let etcd = Etcd::restored(version, &snapshot, directory.path(), &variables).await;
    let helper_address = free_address(LOOPBACK);
    let serving_helper = Daemon::start(&format!(
        "{helper} serve --pod a --etcd {} \
         --file {home}/snapshot --key-file {home}/key --listen-addr {helper_address}",
        etcd.url
    ));

    let proof = wait_for_proof(&serving_helper, helper_address).await?;
    Ok(Staged {
        etcd,
        revision: proof["revision"].as_i64().unwrap(),
        _home: directory,
    })
}

/// Writes the files that the Pod has from Secrets: `store/`, `keys/`, and a one-time `key`.
fn mount_secrets(home: &Path, backup: &Backup<'_>) {
    let one_time_keys = age::key_pair("-pq");
    mount(&home.join("store"), backup.credentials);
    mount(&home.join("keys"), backup.age_keys);
    mount(&home.join("once"), &one_time_keys);
    // The lines before the key are comments.
    let identity = fs::read_to_string(home.join("once/identity")).unwrap();
    fs::write(home.join("key"), identity.lines().last().unwrap()).unwrap();
}

fn mount(directory: &Path, secret: &Value) {
    fs::create_dir(directory).unwrap();
    for (key, value) in entries(secret) {
        fs::write(directory.join(key), value).unwrap();
    }
}

/// The helper prints nothing unless it fails.
async fn wait_for_proof(helper: &Daemon, address: SocketAddr) -> Result<Value, String> {
    let url = format!("http://{address}/proof");
    let outcome = eventually("the proof", async || {
        let failure = helper.log();
        if !failure.is_empty() {
            return Some(Err(failure));
        }
        let proof = http::get_text(&url, Duration::from_secs(5)).await.ok()?;
        Some(Ok(proof))
    });
    let proof = outcome.await?;
    Ok(serde_json::from_str(&proof).unwrap())
}
