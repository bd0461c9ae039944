//! Reads a cluster's Secrets and Certificates. Only the Secrets that the operator made are cached.

use etcd_operator_api::names::CLUSTER_LABEL;
use etcd_operator_pass::{
    Look,
    describe::Secrets,
    render::secret::{MANAGED_SELECTOR, certificate_kind},
    security::given_secrets,
};
use etcd_operator_runtime::{
    cache::{Freshness, is_object_name},
    queue::Key,
};
use futures::future::try_join_all;
use kube::{
    Api,
    api::{DynamicObject, ListParams},
};

use super::Reader;

const NOT_FOUND: u16 = 404;

impl Reader {
    pub(super) async fn read_secrets(
        &self,
        key: &Key,
        freshness: Freshness,
        look: &mut Look,
    ) -> kube::Result<()> {
        let api = self.caches.secrets.api(&key.namespace);
        let mut names = given_secrets(&look.cluster);
        names.retain(|name| is_object_name(name));
        let (own, given) = tokio::try_join!(
            self.caches.secrets.list(key, freshness),
            try_join_all(names.iter().map(|name| api.get_opt(name))),
        )?;
        let secrets = Secrets {
            own,
            given: given.into_iter().flatten().collect(),
        };

        let mut settlement = look.settle_secrets(secrets, &self.install, &self.mint);
        if settlement.needs_certificates(look) {
            match self.list_certificates(key).await {
                Ok(found) => settlement.add_certificates(look, found),
                Err(kube::Error::Api(refusal)) if refusal.code == NOT_FOUND => {
                    settlement.lack_cert_manager()
                }
                Err(error) => return Err(error),
            }
        }
        look.add_secrets(settlement);
        Ok(())
    }

    async fn list_certificates(&self, key: &Key) -> kube::Result<Vec<DynamicObject>> {
        let api = Api::namespaced_with(self.client.clone(), &key.namespace, &certificate_kind());
        let selector = format!("{MANAGED_SELECTOR},{CLUSTER_LABEL}={}", key.name);
        let list = api.list(&ListParams::default().labels(&selector)).await?;
        Ok(list.items)
    }
}
