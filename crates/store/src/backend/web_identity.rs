//! Trades a Pod's ServiceAccount token for AWS keys. The SDK asks again before they expire.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use aws_credential_types::provider::{ProvideCredentials, error::CredentialsError, future};
use aws_sdk_s3::config::Credentials;

use super::{Ambient, http_client};

#[derive(Debug)]
pub struct WebIdentity {
    role: String,
    token_file: PathBuf,
    url: String,
}

impl WebIdentity {
    pub fn of(ambient: &Ambient) -> Option<Self> {
        let regional = ambient.aws_region.as_ref().map(|region| {
            format!("https://sts.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" })
        });
        let url = ambient.aws_sts_url.clone().or(regional).unwrap_or("https://sts.amazonaws.com".into());
        Some(Self { role: ambient.aws_role.clone()?, token_file: ambient.aws_token_file.clone()?, url })
    }

    async fn assume(&self) -> anyhow::Result<Credentials> {
        // Read each time, since kubelet replaces it.
        let token = tokio::fs::read_to_string(&self.token_file).await.context("cannot read the web identity token")?;
        let form = [
            ("Action", "AssumeRoleWithWebIdentity"),
            ("Version", "2011-06-15"),
            ("RoleArn", &self.role),
            ("RoleSessionName", "etcd-operator"),
            ("WebIdentityToken", token.trim()),
        ];
        let response = http_client(None)?.post(&self.url).form(&form).send().await?;
        let (status, xml) = (response.status(), response.text().await?);
        // None of these values has a character that XML escapes.
        let field = |name: &str| Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.trim().to_owned());
        ensure!(
            status.is_success(),
            "STS refused the role {}: {}",
            self.role,
            field("Code").unwrap_or(status.to_string())
        );
        let required = |name| field(name).with_context(|| format!("the answer of STS has no {name}"));
        let expiry: jiff::Timestamp = required("Expiration")?.parse()?;
        Ok(Credentials::new(
            required("AccessKeyId")?,
            required("SecretAccessKey")?,
            field("SessionToken"),
            Some(expiry.into()),
            "STS",
        ))
    }
}

impl ProvideCredentials for WebIdentity {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            self.assume().await.map_err(|error| CredentialsError::provider_error(format!("{error:#}")))
        })
    }
}
