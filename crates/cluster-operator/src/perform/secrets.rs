//! Writes Secrets and Certificates. One that the operator did not make is never overwritten.

use anyhow::anyhow;
use etcd_operator_pass::{Look, describe::SecretChange, render::secret::certificate_kind};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, Patch},
};

use super::requests::{Writer, if_same_uid, name_is_taken, patch_params, post_params};

/// Tries every change, so that one which is refused stops no renewal. Returns the first failure.
pub async fn change_all(client: &kube::Client, look: &Look) -> anyhow::Result<()> {
    let writer = Writer {
        client,
        cluster: &look.cluster,
    };
    let mut outcome = Ok(());
    for change in &look.secret_changes {
        let result = perform(&writer, change).await;
        outcome = outcome.and(result);
    }
    outcome
}

async fn perform(writer: &Writer<'_>, change: &SecretChange) -> anyhow::Result<()> {
    let certificates: Api<DynamicObject> = Api::namespaced_with(
        writer.client.clone(),
        writer.namespace(),
        &certificate_kind(),
    );
    match change {
        SecretChange::CreateSecret(secret) => {
            let created = writer.create(&**secret).await;
            created.map_err(|error| not_created("Secret", &secret.name_any(), error))?;
        }
        SecretChange::ReplaceSecret(secret) => writer.replace(&**secret).await?,
        SecretChange::DeleteSecret(secret) => writer.delete(&**secret).await?,
        SecretChange::CreateCertificate(wanted) => {
            let created = certificates.create(&post_params(), wanted).await;
            created.map_err(|error| not_created("Certificate", &wanted.name_any(), error))?;
        }
        SecretChange::PatchCertificate(patch) => {
            let name = patch.name_any();
            certificates
                .patch(&name, &patch_params(), &Patch::Merge(patch))
                .await?;
        }
        SecretChange::DeleteCertificate(found) => {
            let name = found.name_any();
            certificates.delete(&name, &if_same_uid(&**found)).await?;
        }
    }
    Ok(())
}

/// Ours would have been listed, so one that exists is someone else's.
fn not_created(kind: &str, name: &str, error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(refusal) if refusal.is_already_exists() => {
            anyhow!(name_is_taken(kind, name))
        }
        other => other.into(),
    }
}
