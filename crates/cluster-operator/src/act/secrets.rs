//! Writes Secrets and Certificates. One that the operator did not make is never overwritten.

use anyhow::anyhow;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, Patch},
};

use super::{Actor, merge, only, post};
use crate::{observe::Change, render::secret::certificate_kind};

impl Actor<'_> {
    /// Tries every change, so that one that is refused stops no renewal.
    pub async fn change_secrets(&self) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        for change in &self.sight.changes {
            outcome = outcome.and(self.change(change).await);
        }
        outcome
    }

    async fn change(&self, change: &Change) -> anyhow::Result<()> {
        let (secrets, namespace) = (self.api::<Secret>(), &self.sight.seen.desired.namespace);
        let certificates = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            namespace,
            &certificate_kind(),
        );
        let created = |kind: &str, name: String, result: kube::Result<()>| match result {
            Err(kube::Error::Api(refusal)) if refusal.is_already_exists() => Err(anyhow!(
                "the {kind} {name} is not this cluster's: remove it, or rename the cluster"
            )),
            result => Ok(result?),
        };
        match change {
            Change::PutSecret(secret) if secret.resource_version().is_none() => created(
                "Secret",
                secret.name_any(),
                secrets.create(&post(), secret).await.map(drop),
            ),
            Change::PutSecret(secret) => Ok(secrets
                .replace(&secret.name_any(), &post(), secret)
                .await
                .map(drop)?),
            Change::DeleteSecret(secret) => self.delete::<Secret>(secret).await,
            Change::PutCertificate {
                wanted,
                exists: false,
            } => created(
                "Certificate",
                wanted.name_any(),
                certificates.create(&post(), wanted).await.map(drop),
            ),
            Change::PutCertificate {
                wanted,
                exists: true,
            } => {
                let mut wanted = wanted.clone();
                // A merge keeps what it does not name, and a field that the spec has dropped must go.
                for field in ["kind", "group"] {
                    wanted.data["spec"]["issuerRef"][field] =
                        wanted.data["spec"]["issuerRef"][field].take();
                }
                Ok(certificates
                    .patch(&wanted.name_any(), &merge(), &Patch::Merge(&wanted))
                    .await
                    .map(drop)?)
            }
            Change::DeleteCertificate(found) => Ok(certificates
                .delete(&found.name_any(), &only(&**found))
                .await
                .map(drop)?),
        }
    }
}
