//! Connects to one member at its Pod's own address.

use std::net::SocketAddr;

use etcd_operator_api::names::{CLIENT_PORT, scheme};
use etcd_operator_etcd::{Access, Client, Error};
use etcd_operator_planner::model::PodState;

/// In the way that the member's Pod was started, which may not be how the spec has it now.
pub async fn connect(pod: &PodState, access: &Access) -> Result<Client, Error> {
    let Some(ip) = pod.ip else {
        return Err(Error::Other("the member has no address".into()));
    };
    let scheme = scheme(pod.security.has_client_tls());
    let url = format!("{scheme}://{}", SocketAddr::new(ip, CLIENT_PORT));
    let mut access = access.clone();
    // A member with etcd's default tokens takes one of ours for a forgery.
    if pod.security.token_key.is_none() {
        access.token_key = None;
    }
    Client::new(&url, &access).await
}
