//! The identity that a cloud gives this process's own Pod. The clouds' libraries fetch, renew and retry it.

use std::path::PathBuf;

use aws_config::{
    default_provider::credentials::DefaultCredentialsChain,
    provider_config::ProviderConfig,
    web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider},
};
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use aws_sdk_s3::config::{Region, SharedHttpClient};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::HttpRequest,
};
use tokio::sync::OnceCell;

use super::s3_http;

const SESSION_NAME: &str = "etcd-operator";
const DEFAULT_STS_REGION: &str = "us-east-1";

/// What this process lends to a location that has no credentials of its own. The default lends nothing.
#[derive(Clone, Debug, Default)]
pub struct Ambient {
    /// With `aws_token_file`, a web identity.
    pub aws_role: Option<String>,
    pub aws_token_file: Option<PathBuf>,
    pub aws_region: Option<String>,
    /// Where that web identity is traded for keys. Default: the region's STS.
    pub aws_sts_url: Option<String>,
    /// Without a web identity, use the AWS SDK's usual chain, which has EKS Pod Identity and instance roles.
    pub has_aws_chain: bool,
    pub gce_metadata_host: Option<String>,
    pub azure: Option<AzureIdentity>,
    /// CAs to trust for every store, in PEM, beside the public ones and those of its Secret.
    pub ca_bundle: Option<String>,
}

/// What AKS's workload identity webhook gives a Pod.
#[derive(Clone, Debug)]
pub struct AzureIdentity {
    pub client_id: String,
    pub tenant_id: String,
    pub token_file: String,
    pub authority_host: Option<String>,
}

impl Ambient {
    /// Every identity that the Pod has.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let azure = || {
            Some(AzureIdentity {
                client_id: variable("AZURE_CLIENT_ID")?,
                tenant_id: variable("AZURE_TENANT_ID")?,
                token_file: variable("AZURE_FEDERATED_TOKEN_FILE")?,
                authority_host: variable("AZURE_AUTHORITY_HOST")
                    .map(|url| url.trim_end_matches('/').to_owned()),
            })
        };
        Self {
            aws_role: variable("AWS_ROLE_ARN"),
            aws_token_file: variable("AWS_WEB_IDENTITY_TOKEN_FILE").map(PathBuf::from),
            aws_region: variable("AWS_REGION"),
            aws_sts_url: variable("AWS_ENDPOINT_URL_STS"),
            has_aws_chain: true,
            gce_metadata_host: variable("GCE_METADATA_HOST")
                .or(Some("metadata.google.internal".into())),
            azure: azure(),
            ca_bundle: None,
        }
    }

    /// Google's and Azure's tokens are themselves sent, and would serve whoever runs the endpoint for anything.
    pub fn without_bearer_tokens(self) -> Self {
        Self {
            gce_metadata_host: None,
            azure: None,
            ..self
        }
    }

    /// No Secret has a say in it, so whoever writes one cannot steer where the Pod's token goes.
    pub(super) fn aws(&self) -> Option<SharedCredentialsProvider> {
        let region = Region::new(self.aws_region.clone().unwrap_or(DEFAULT_STS_REGION.into()));
        let connector = s3_http::connector(self.ca_bundle.as_deref());
        let config = ProviderConfig::without_region().with_region(Some(region.clone()));
        let Some((role_arn, web_identity_token_file)) =
            self.aws_role.clone().zip(self.aws_token_file.clone())
        else {
            let chain = LazyChain {
                config: config.with_http_client(client_of(connector)),
                region,
                built: OnceCell::new(),
            };
            return self
                .has_aws_chain
                .then(|| SharedCredentialsProvider::new(chain));
        };
        let connector = match self.aws_sts_url.clone() {
            Some(url) => SharedHttpConnector::new(ToUrl { url, connector }),
            None => connector,
        };
        let identity = StaticConfiguration {
            web_identity_token_file,
            role_arn,
            session_name: SESSION_NAME.into(),
        };
        let builder = WebIdentityTokenCredentialsProvider::builder().static_configuration(identity);
        Some(SharedCredentialsProvider::new(
            builder
                .configure(&config.with_http_client(client_of(connector)))
                .build(),
        ))
    }
}

pub(super) fn client_of(connector: SharedHttpConnector) -> SharedHttpClient {
    http_client_fn(move |_, _| connector.clone())
}

/// The SDK builds its chain asynchronously, and a store is opened without waiting.
#[derive(Debug)]
struct LazyChain {
    config: ProviderConfig,
    region: Region,
    built: OnceCell<DefaultCredentialsChain>,
}

impl ProvideCredentials for LazyChain {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        let build = || {
            DefaultCredentialsChain::builder()
                .configure(self.config.clone())
                .region(self.region.clone())
                .build()
        };
        future::ProvideCredentials::new(async move {
            self.built
                .get_or_init(build)
                .await
                .provide_credentials()
                .await
        })
    }
}

/// The SDK takes the address of STS from the process's environment only, and [`Ambient`] may have another.
#[derive(Debug)]
struct ToUrl {
    url: String,
    connector: SharedHttpConnector,
}

impl HttpConnector for ToUrl {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        match request.set_uri(self.url.as_str()) {
            Ok(()) => self.connector.call(request),
            Err(error) => HttpConnectorFuture::ready(Err(aws_sdk_s3::error::ConnectorError::user(
                error.into(),
            ))),
        }
    }
}
