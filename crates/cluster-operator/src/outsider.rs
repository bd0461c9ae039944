//! Connects to a member of the etcd of `spec.takeOver`, by a URL that is meant for its neighbours.

use etcd_operator_etcd::{Access, Client, Error};
use tokio::net::lookup_host;

/// A URL as the operator must dial it.
pub struct Route {
    pub url: String,
    pub access: Access,
}

impl Route {
    /// A short name such as `etcd-0.etcd` resolves only in the cluster's own namespace.
    pub async fn to(url: &str, namespace: &str, access: &Access) -> Self {
        let mut route = Self {
            url: url.to_owned(),
            access: access.clone(),
        };
        if let Some((scheme, address)) = url.split_once("://")
            && let Some((host, port)) = address.rsplit_once(':')
            && host.matches('.').count() < 2
            && !host.starts_with('[')
        {
            let qualified = format!("{host}.{namespace}.svc:{port}");
            if lookup_host(&qualified).await.is_ok() {
                route.url = format!("{scheme}://{qualified}");
                route.access.server_name = Some(host.to_owned());
            }
        }
        route
    }
}

pub async fn connect(url: &str, namespace: &str, access: &Access) -> Result<Client, Error> {
    let route = Route::to(url, namespace, access).await;
    Client::new(&route.url, &route.access).await
}
