//! A real etcd of one member, of any version, on the loopback address.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::Path,
};

use etcd_client::Client;
use etcd_operator_api::version::Version;
use futures::TryStreamExt;

use crate::{
    daemon::{Daemon, free_address, tool},
    history, target,
};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// It runs for as long as this lives.
pub struct Etcd {
    _process: Daemon,
    /// Where it serves clients.
    pub url: String,
    /// A stock client of it.
    pub client: Client,
}

impl Etcd {
    /// Starts an empty one, with its data under `home`.
    pub async fn fresh(version: &str, home: &Path) -> Self {
        let mut etcd = Self::start(version, &Identity::new(home), "").await;
        // It listens before it has elected itself.
        history::revision(&mut etcd.client).await;
        etcd
    }

    /// Starts one on a snapshot, which that version's own tool restores under `home`. `variables`
    /// are more settings, as `NAME=value` with spaces between.
    pub async fn restored(version: &str, snapshot: &Path, home: &Path, variables: &str) -> Self {
        let identity = Identity::new(home);
        let in_image = version.parse::<Version>().unwrap().restore_tool();
        let restore_tool = in_image.replace("/usr/local/bin", &tool(&format!("etcd/{version}")));
        target::run(&format!(
            "env ETCDCTL_API=3 {restore_tool} snapshot restore {} {}",
            snapshot.display(),
            identity.flags
        ));
        Self::start(version, &identity, variables).await
    }

    /// Settings go as variables, which a version that lacks them ignores.
    async fn start(version: &str, identity: &Identity, variables: &str) -> Self {
        let program = tool(&format!("etcd/{version}/etcd"));
        let Identity { flags, peer_url } = identity;
        let address = free_address(LOOPBACK);
        let url = format!("http://{address}");
        let line = format!(
            "env ETCD_UNSAFE_NO_FSYNC=true {variables} {program} {flags} \
             --listen-peer-urls {peer_url} --listen-client-urls {url} \
             --advertise-client-urls {url} --heartbeat-interval 10 --election-timeout 100"
        );
        let process = Daemon::start(&line).listening_at(address).await;
        Self {
            _process: process,
            client: Client::connect([&url], None).await.unwrap(),
            url,
        }
    }
}

/// A whole snapshot, with its checksum.
pub async fn read_snapshot(reader: &mut etcd_operator_etcd::Client) -> Vec<u8> {
    let stream = reader.snapshot().await.unwrap();
    let chunks: Vec<_> = stream.try_collect().await.unwrap();
    chunks.concat()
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
