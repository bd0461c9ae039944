//! How the AWS SDK reaches the network: through any proxy, under private CAs, and with a limit on
//! what it holds.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use aws_sdk_s3::{
    config::{
        ConfigBag, Intercept, RuntimeComponents, SharedHttpClient,
        interceptors::BeforeDeserializationInterceptorContextMut,
    },
    error::BoxError,
    primitives::SdkBody,
};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::{
    Connector,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::{
    http::{HttpConnectorSettings, SharedHttpConnector, http_client_fn},
    orchestrator::Metadata,
};
use http_body_util::Limited;

use super::limits::{CONNECT_LIMIT, LARGEST_ANSWER};

/// Each connector holds its own copy of the public CAs, so those of one trust are shared, up to
/// this many.
const MOST_SHARED: usize = 16;
static SHARED: Mutex<BTreeMap<Option<String>, SharedHttpConnector>> = Mutex::new(BTreeMap::new());

/// A connector that trusts these CAs, in PEM, beside the public ones.
pub fn connector(private_ca: Option<&str>) -> SharedHttpConnector {
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    if shared.len() > MOST_SHARED {
        shared.clear();
    }
    shared
        .entry(private_ca.map(str::to_owned))
        .or_insert_with(|| build(private_ca))
        .clone()
}

/// An HTTP client for the SDK that sends everything through this connector.
pub fn client_of(connector: SharedHttpConnector) -> SharedHttpClient {
    http_client_fn(move |_settings, _components| connector.clone())
}

fn build(private_ca: Option<&str>) -> SharedHttpConnector {
    let mut trust = TrustStore::default();
    if let Some(pem) = private_ca {
        trust = trust.with_pem_certificate(pem);
    }
    let context = TlsContext::builder()
        .with_trust_store(trust)
        .build()
        .expect("a trust store is all that it needs");
    let settings = HttpConnectorSettings::builder()
        .connect_timeout(CONNECT_LIMIT)
        .build();
    let connector = Connector::builder()
        .connector_settings(settings)
        .sleep_impl(TokioSleep::new())
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(context)
        .build();
    SharedHttpConnector::new(connector)
}

/// Limits the size of answers, since the SDK reads every one whole but an object's contents.
#[derive(Debug)]
pub struct LimitAnswers;

impl Intercept for LimitAnswers {
    fn name(&self) -> &'static str {
        "LimitAnswers"
    }

    fn modify_before_deserialization(
        &self,
        context: &mut BeforeDeserializationInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let response = context.response_mut();
        let is_download = config
            .load::<Metadata>()
            .is_some_and(|operation| operation.name() == "GetObject");
        if !is_download || !response.status().is_success() {
            let body = response.take_body();
            *response.body_mut() = SdkBody::from_body_1_x(Limited::new(body, LARGEST_ANSWER));
        }
        Ok(())
    }
}
