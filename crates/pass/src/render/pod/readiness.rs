//! A member's readiness probe.
//!
//! There is no liveness probe. It would kill a member that is defragmenting, catching up or waiting
//! for its peers.

use etcd_operator_api::{
    names::{CLIENT_PORT, METRICS_PORT, scheme},
    version::Version,
};
use etcd_operator_planner::model::Security;
use k8s_openapi::{
    api::core::v1::{ExecAction, HTTPGetAction, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::parts;
use crate::secret_layout::{Holder, TLS_PATH};

pub fn probe(version: Version, security: &Security) -> Probe {
    let mut probe = Probe {
        period_seconds: Some(2),
        timeout_seconds: Some(3),
        failure_threshold: Some(3),
        ..Probe::default()
    };
    if version.is_legacy() {
        probe.exec = Some(ask_status(security.has_client_tls()));
    } else {
        probe.http_get = Some(HTTPGetAction {
            path: Some(version.readiness_path().into()),
            port: IntOrString::Int(METRICS_PORT.into()),
            ..HTTPGetAction::default()
        });
    }
    probe
}

/// Passes once the member has reached a quorum and caught up, even in a full database.
fn ask_status(has_tls: bool) -> ExecAction {
    let endpoint = format!("--endpoints={}://localhost:{CLIENT_PORT}", scheme(has_tls));
    let mut command = parts::words(&["/usr/local/bin/etcdctl", "endpoint", "status", &endpoint]);
    if has_tls {
        let keys = Holder::Client.keys();
        command.extend([
            format!("--cert={TLS_PATH}/{}", keys.certificate),
            format!("--key={TLS_PATH}/{}", keys.private_key),
            format!("--cacert={TLS_PATH}/{}", keys.trust),
        ]);
    }
    ExecAction {
        command: Some(command),
    }
}
