//! The identity that a cloud gives this process's own Pod. The clouds' libraries fetch, renew and
//! retry it.

use std::path::PathBuf;

use aws_config::{
    default_provider::credentials::DefaultCredentialsChain,
    provider_config::ProviderConfig,
    web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider},
};
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use aws_sdk_s3::{config::Region, error::ConnectorError};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector},
    orchestrator::HttpRequest,
};
use tokio::sync::OnceCell;

use super::s3_http;

const SESSION_NAME: &str = "etcd-operator";
const DEFAULT_STS_REGION: &str = "us-east-1";
const DEFAULT_GCE_METADATA_HOST: &str = "metadata.google.internal";

/// What this process lends to a location that has no credentials of its own. The default lends
/// nothing.
#[derive(Clone, Debug, Default)]
pub struct Ambient {
    /// The ARN of an IAM role. With `aws_token_file`, it makes a web identity.
    pub aws_role: Option<String>,
    /// The projected ServiceAccount token that proves the web identity.
    pub aws_token_file: Option<PathBuf>,
    /// The region of STS, and the first guess at a bucket's if its Secret names none.
    pub aws_region: Option<String>,
    /// Where that web identity is traded for keys. Default: the region's STS.
    pub aws_sts_url: Option<String>,
    /// Without a web identity, use the AWS SDK's usual chain, which has EKS Pod Identity and
    /// instance roles.
    pub has_aws_chain: bool,
    /// The host of Google's metadata server, which gives out the Pod's tokens.
    pub gce_metadata_host: Option<String>,
    /// The identity for Azure Blob Storage, where the Secret has no `storage-key`.
    pub azure: Option<AzureIdentity>,
    /// CAs to trust for every store, in PEM, beside the public ones and those of its Secret.
    pub ca_bundle: Option<String>,
}

/// What AKS's workload identity webhook gives a Pod.
#[derive(Clone, Debug)]
pub struct AzureIdentity {
    /// The application or managed identity that the Pod acts as.
    pub client_id: String,
    /// The Microsoft Entra tenant that it belongs to.
    pub tenant_id: String,
    /// The path of the projected ServiceAccount token.
    pub token_file: String,
    /// Where that token is traded. Default: the public cloud's login service.
    pub authority_host: Option<String>,
}

impl AzureIdentity {
    fn from_environment() -> Option<Self> {
        let authority_host = variable("AZURE_AUTHORITY_HOST");
        Some(Self {
            client_id: variable("AZURE_CLIENT_ID")?,
            tenant_id: variable("AZURE_TENANT_ID")?,
            token_file: variable("AZURE_FEDERATED_TOKEN_FILE")?,
            authority_host: authority_host.map(|url| url.trim_end_matches('/').to_owned()),
        })
    }
}

/// An environment variable. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Ambient {
    /// Every identity that the Pod has.
    pub fn from_environment() -> Self {
        let gce_metadata_host =
            variable("GCE_METADATA_HOST").unwrap_or(DEFAULT_GCE_METADATA_HOST.into());
        Self {
            aws_role: variable("AWS_ROLE_ARN"),
            aws_token_file: variable("AWS_WEB_IDENTITY_TOKEN_FILE").map(PathBuf::from),
            aws_region: variable("AWS_REGION"),
            aws_sts_url: variable("AWS_ENDPOINT_URL_STS"),
            has_aws_chain: true,
            gce_metadata_host: Some(gce_metadata_host),
            azure: AzureIdentity::from_environment(),
            ca_bundle: None,
        }
    }

    /// Leaves only AWS's identity. Google's and Azure's tokens are themselves sent, and would serve
    /// whoever runs the endpoint for anything.
    pub fn without_bearer_tokens(self) -> Self {
        Self {
            gce_metadata_host: None,
            azure: None,
            ..self
        }
    }

    /// The Pod's AWS identity. No Secret has a say in it, so whoever writes one cannot steer where
    /// the Pod's token goes.
    pub(super) fn aws(&self) -> Option<SharedCredentialsProvider> {
        let region = Region::new(self.aws_region.clone().unwrap_or(DEFAULT_STS_REGION.into()));
        let mut connector = s3_http::connector(self.ca_bundle.as_deref());
        let config = ProviderConfig::without_region().with_region(Some(region.clone()));

        if let Some(web_identity) = self.aws_web_identity() {
            if let Some(url) = self.aws_sts_url.clone() {
                connector = SharedHttpConnector::new(ToUrl { url, connector });
            }
            let provider = WebIdentityTokenCredentialsProvider::builder()
                .static_configuration(web_identity)
                .configure(&config.with_http_client(s3_http::client_of(connector)))
                .build();
            return Some(SharedCredentialsProvider::new(provider));
        }
        if !self.has_aws_chain {
            return None;
        }
        let chain = LazyChain {
            config: config.with_http_client(s3_http::client_of(connector)),
            region,
            built: OnceCell::new(),
        };
        Some(SharedCredentialsProvider::new(chain))
    }

    fn aws_web_identity(&self) -> Option<StaticConfiguration> {
        Some(StaticConfiguration {
            role_arn: self.aws_role.clone()?,
            web_identity_token_file: self.aws_token_file.clone()?,
            session_name: SESSION_NAME.into(),
        })
    }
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
            let chain = self.built.get_or_init(build).await;
            chain.provide_credentials().await
        })
    }
}

/// Sends every request to one URL. The SDK takes the address of STS from the process's environment
/// only, and [`Ambient`] may have another.
#[derive(Debug)]
struct ToUrl {
    url: String,
    connector: SharedHttpConnector,
}

impl HttpConnector for ToUrl {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        match request.set_uri(self.url.as_str()) {
            Ok(()) => self.connector.call(request),
            Err(error) => HttpConnectorFuture::ready(Err(ConnectorError::user(error.into()))),
        }
    }
}
