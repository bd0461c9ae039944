//! A member's readiness probe. There is no liveness probe: it would kill a member that is defragmenting, catching up
//! or waiting for its peers.

use etcd_operator_api::{
    names::{CLIENT_PORT, METRICS_PORT, scheme},
    version::Version,
};
use k8s_openapi::{
    api::core::v1::{ExecAction, HTTPGetAction, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::secret::TLS_PATH;
use crate::{model::Security, security::Use};

pub fn probe(version: Version, security: &Security) -> Probe {
    let timing = Probe {
        period_seconds: Some(2),
        timeout_seconds: Some(3),
        failure_threshold: Some(3),
        ..Default::default()
    };
    if version.is_legacy() {
        return Probe {
            exec: Some(ask_status(security.has_client_tls())),
            ..timing
        };
    }
    let (path, port) = (
        Some(version.readiness_path().into()),
        IntOrString::Int(METRICS_PORT.into()),
    );
    Probe {
        http_get: Some(HTTPGetAction {
            path,
            port,
            ..Default::default()
        }),
        ..timing
    }
}

/// Passes once the member has reached a quorum and caught up, even in a full database.
fn ask_status(tls: bool) -> ExecAction {
    let endpoint = format!("--endpoints={}://localhost:{CLIENT_PORT}", scheme(tls));
    let files = ["cert", "key", "cacert"]
        .into_iter()
        .zip(Use::Client.keys())
        .filter(|_| tls);
    let words = ["/usr/local/bin/etcdctl", "endpoint", "status", &endpoint].map(str::to_owned);
    ExecAction {
        command: Some(
            words
                .into_iter()
                .chain(files.map(|(flag, key)| format!("--{flag}={TLS_PATH}/{key}")))
                .collect(),
        ),
    }
}
