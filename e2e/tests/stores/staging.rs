//! The steps of a staging Pod, as processes.

use std::{fs, path::Path, time::Duration};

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

use crate::{LOOPBACK, entries};

pub struct Etcd {
    _process: Daemon,
    pub url: String,
    pub client: Client,
}

/// The flags of a lone member in `home`.
fn identity(home: &Path) -> (String, String) {
    let peer = format!("http://{}", free_address(LOOPBACK));
    (
        format!(
            "--data-dir {}/data --name one --initial-cluster one={peer} --initial-advertise-peer-urls {peer}",
            home.display()
        ),
        peer,
    )
}

impl Etcd {
    pub async fn fresh(version: &str, home: &Path) -> Self {
        Self::start(
            version,
            identity(home),
            format!("http://{}", free_address(LOOPBACK)),
            "",
        )
        .await
    }

    async fn start(
        version: &str,
        (identity, peer): (String, String),
        url: String,
        more: &str,
    ) -> Self {
        let flags = format!(
            "{identity} --listen-peer-urls {peer} --listen-client-urls {url} --advertise-client-urls {url} {more}"
        );
        let line = format!(
            "{} {flags} --unsafe-no-fsync --heartbeat-interval 10 --election-timeout 100",
            tool(&format!("etcd/{version}/etcd"))
        );
        let process = Daemon::start(&line)
            .listening_at(url[7..].parse().unwrap())
            .await;
        Self {
            _process: process,
            client: Client::connect([&url], None).await.unwrap(),
            url,
        }
    }
}

pub struct Staged {
    pub etcd: Etcd,
    pub revision: i64,
    _home: TempDir,
}

/// `secrets` has the entries of the store's Secret, and of the one with the private keys.
pub async fn stage(
    version: &str,
    location: &Location,
    secrets: [&Value; 2],
    target: Target,
) -> Result<Staged, String> {
    let home = tempfile::tempdir().unwrap();
    let (at, helper) = (
        home.path().display(),
        format!("{}/etcd-restore-operator", setting("E2E_BINARIES")),
    );
    for (directory, secret) in ["store", "keys", "once"]
        .into_iter()
        .zip(secrets.into_iter().chain([&age::key_pair("-pq")]))
    {
        fs::create_dir(home.path().join(directory)).unwrap();
        entries(secret).iter().for_each(|(key, value)| {
            fs::write(home.path().join(directory).join(key), value).unwrap()
        });
    }
    let once = fs::read_to_string(format!("{at}/once/identity")).unwrap();
    fs::write(format!("{at}/key"), once.lines().last().unwrap()).unwrap();
    let wanted = json!({"location": location, "target": target, "encryption_secret": "keys"});
    target::try_line(&format!(
        "{helper} download --wanted {wanted} --pod a --secret-dir {at}/store --keys-dir {at}/keys --file {at}/snapshot"
    ))?;

    let (identity, restore_tool) = (
        identity(home.path()),
        version.parse::<Version>().unwrap().restore_tool(),
    );
    target::run(&format!(
        "{} snapshot restore {at}/snapshot {}",
        restore_tool.replace("/usr/local/bin", &tool(&format!("etcd/{version}"))),
        identity.0
    ));
    let (url, address) = (
        format!("http://{}", free_address(LOOPBACK)),
        free_address(LOOPBACK),
    );
    let serve = Daemon::start(&format!(
        "{helper} serve --pod a --etcd {url} --file {at}/snapshot --key-file {at}/key --listen-addr {address}"
    ));
    let token = etcd_operator_etcd::token_flag(&format!("{at}/key"));
    let etcd = Etcd::start(
        version,
        identity,
        url,
        &format!("--max-txn-ops 100000000 --max-request-bytes 1073741824 --auth-token {token}"),
    )
    .await;
    let proof = eventually("the proof", async || match serve.log() {
        failure if !failure.is_empty() => Some(Err(failure)),
        _ => http::get_text(&format!("http://{address}/proof"), Duration::from_secs(5))
            .await
            .ok()
            .map(Ok),
    });
    let revision = serde_json::from_str::<Value>(&proof.await?).unwrap()["revision"]
        .as_i64()
        .unwrap();
    Ok(Staged {
        etcd,
        revision,
        _home: home,
    })
}
