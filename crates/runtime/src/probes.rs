//! Serves kubelet's liveness and readiness probes, and Prometheus's metrics.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Context;

use crate::http::{self, Response, StatusCode};

/// What `/readyz` answers. It starts as not ready.
#[derive(Clone, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    /// From now on the probe succeeds.
    pub fn set_ready(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_ready(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Serves in the background, for as long as the process lives.
pub fn serve(address: SocketAddr) -> anyhow::Result<Readiness> {
    let listener = http::listen(address).with_context(|| format!("cannot listen on {address}"))?;
    let readiness = Readiness::default();
    let served = readiness.clone();
    tokio::spawn(http::serve(listener, move |path| respond(path, &served)));
    Ok(readiness)
}

fn respond(path: &str, readiness: &Readiness) -> Response {
    match path {
        "/metrics" => metrics(),
        "/readyz" if !readiness.is_ready() => {
            http::text(StatusCode::SERVICE_UNAVAILABLE, "starting")
        }
        "/readyz" | "/healthz" => http::text(StatusCode::OK, "ok"),
        _ => http::text(StatusCode::NOT_FOUND, "not found"),
    }
}

fn metrics() -> Response {
    match prometheus::TextEncoder::new().encode_to_string(&prometheus::gather()) {
        Ok(text) => http::text(StatusCode::OK, text),
        Err(error) => http::text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}
