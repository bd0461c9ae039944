//! A directory keeps the stores' contract, both in the Pod that mounts it and from another.

use async_trait::async_trait;
use etcd_operator_pki::{Identity, Purpose, Request, client_config, server_config};
use etcd_operator_store::{
    Store,
    backend::{
        Directory, Fault,
        remote::{Locator, Remote, SERVER_NAME, Whereabouts, serve},
    },
};
use jiff::{SignedDuration, Timestamp};
use tokio::net::TcpListener;

use crate::{
    clauses::each_keeps_the_contract,
    support::{LOOPBACK, listing_error},
};

struct Known(Whereabouts);

#[async_trait]
impl Locator for Known {
    async fn locate(&self) -> Result<Whereabouts, Fault> {
        Ok(self.0.clone())
    }
}

fn new_ca() -> Identity {
    let now = Timestamp::now();
    Identity::authority("volume", now, now + SignedDuration::from_hours(1)).unwrap()
}

fn leaf_of(ca: &Identity) -> Identity {
    let request = Request {
        common_name: None,
        names: [SERVER_NAME.to_owned()].into(),
        purposes: vec![Purpose::Server, Purpose::Client],
    };
    ca.issue(&request, Timestamp::now(), Timestamp::MAX)
        .unwrap()
}

#[tokio::test]
async fn a_mounted_directory() {
    let root = tempfile::tempdir().unwrap();
    let directory = Directory::new(root.path().into());
    each_keeps_the_contract(|key| Store::on(Box::new(directory.clone()), "claim", key)).await;
}

#[tokio::test]
async fn a_directory_in_another_pod_that_lets_no_stranger_in() {
    let root = tempfile::tempdir().unwrap();
    let ca = new_ca();
    let listener = TcpListener::bind((LOOPBACK, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    let tls = server_config(&leaf_of(&ca), ca.chain()).unwrap();
    tokio::spawn(serve(listener, tls, Directory::new(root.path().into())));
    let store_as = |signer: &Identity, key: &str| {
        let tls = client_config(&leaf_of(signer), ca.chain()).unwrap();
        let remote = Remote::new(Box::new(Known(Whereabouts { address, tls })));
        Store::on(Box::new(remote), "claim", key)
    };

    each_keeps_the_contract(|key| store_as(&ca, key)).await;
    let why = listing_error(&store_as(&new_ca(), "team/etcd")).await;
    assert!(why.contains("the volume's Pod"), "{why}");
}
