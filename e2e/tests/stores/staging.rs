//! The steps of a staging Pod, as processes.

use std::{fs, net::SocketAddr, path::Path, time::Duration};

use etcd_client::Client;
use etcd_operator_api::{location::Location, version::Version};
use etcd_operator_e2e::{
    age,
    daemon::{Daemon, free_address, tool},
    eventually,
    target::{self, setting},
};
use etcd_operator_runtime::http;
use etcd_operator_store::Target;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{LOOPBACK, entries};

/// A real etcd of one member, which runs for as long as this lives.
pub struct Etcd {
    _process: Daemon,
    /// Where it serves clients.
    pub url: String,
    /// A stock client of it.
    pub client: Client,
}

/// Who a lone member is, which etcd and its restore tool must be told alike.
struct Identity {
    flags: String,
    peer_url: String,
}

impl Identity {
    fn new(home: &Path) -> Self {
        let peer_url = format!("http://{}", free_address(LOOPBACK));
        let flags = format!(
            "--data-dir {}/data --name one --initial-cluster one={peer_url} \
             --initial-advertise-peer-urls {peer_url}",
            home.display()
        );
        Self { flags, peer_url }
    }
}

impl Etcd {
    /// Starts an empty one, with its data under `home`.
    pub async fn fresh(version: &str, home: &Path) -> Self {
        let identity = Identity::new(home);
        Self::start(version, &identity, free_address(LOOPBACK), "").await
    }

    async fn start(
        version: &str,
        identity: &Identity,
        address: SocketAddr,
        more_flags: &str,
    ) -> Self {
        let program = tool(&format!("etcd/{version}/etcd"));
        let Identity { flags, peer_url } = identity;
        let url = format!("http://{address}");
        let line = format!(
            "{program} {flags} --listen-peer-urls {peer_url} \
             --listen-client-urls {url} --advertise-client-urls {url} {more_flags} \
             --unsafe-no-fsync --heartbeat-interval 10 --election-timeout 100"
        );
        let process = Daemon::start(&line).listening_at(address).await;
        Self {
            _process: process,
            client: Client::connect([&url], None).await.unwrap(),
            url,
        }
    }
}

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

/// Downloads a snapshot, restores it with this version of etcd, and replays the log up to the
/// target. The error is what the helper printed.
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

    let identity = Identity::new(directory.path());
    target::run(&format!(
        "{} snapshot restore {home}/snapshot {}",
        restore_tool(version),
        identity.flags
    ));

    let etcd_address = free_address(LOOPBACK);
    let helper_address = free_address(LOOPBACK);
    let serving_helper = Daemon::start(&format!(
        "{helper} serve --pod a --etcd http://{etcd_address} \
         --file {home}/snapshot --key-file {home}/key --listen-addr {helper_address}"
    ));
    let token = etcd_operator_etcd::token_flag(&format!("{home}/key"));
    let flags =
        format!("--max-txn-ops 100000000 --max-request-bytes 1073741824 --auth-token {token}");
    let etcd = Etcd::start(version, &identity, etcd_address, &flags).await;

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

/// The local copy of the program that a Pod would run from this version's image.
fn restore_tool(version: &str) -> String {
    let in_image = version.parse::<Version>().unwrap().restore_tool();
    in_image.replace("/usr/local/bin", &tool(&format!("etcd/{version}")))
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
