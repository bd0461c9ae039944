//! How the AWS SDK reaches the network: through any proxy, under private CAs, and with a limit on what it holds.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use aws_sdk_s3::{
    config::{
        ConfigBag, Intercept, RuntimeComponents,
        interceptors::BeforeDeserializationInterceptorContextMut,
    },
    error::BoxError,
    primitives::SdkBody,
};
use aws_smithy_http_client::{
    Connector,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::{
    http::{HttpConnectorSettings, SharedHttpConnector},
    orchestrator::Metadata,
};
use http_body_util::Limited;

use super::{CONNECT_LIMIT, LARGEST_ANSWER};

/// Each connector holds its own copy of the public CAs, so those of one trust are shared, up to this many.
const MOST_SHARED: usize = 16;
static SHARED: Mutex<BTreeMap<Option<String>, SharedHttpConnector>> = Mutex::new(BTreeMap::new());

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

fn build(private_ca: Option<&str>) -> SharedHttpConnector {
    let trust = private_ca
        .into_iter()
        .fold(TrustStore::default(), TrustStore::with_pem_certificate);
    let context = TlsContext::builder()
        .with_trust_store(trust)
        .build()
        .expect("a trust store is all that it needs");
    let connector = Connector::builder()
        .connector_settings(
            HttpConnectorSettings::builder()
                .connect_timeout(CONNECT_LIMIT)
                .build(),
        )
        .sleep_impl(aws_smithy_async::rt::sleep::TokioSleep::new())
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(context)
        .build();
    SharedHttpConnector::new(connector)
}

/// The SDK reads every answer whole but an object's contents.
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
