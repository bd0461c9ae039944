//! The original's leader election, which is an annotation on an Endpoints object.

use std::{sync::Arc, thread, time::Duration};

use serde_json::json;

use crate::{Namespace, target};

const RENEW_EVERY: Duration = Duration::from_secs(3);

/// Renewed for as long as this lives. The Endpoints stay behind, as the original's do.
pub struct Lock {
    _held: Arc<()>,
}

impl Lock {
    /// Makes it look as if the original operator of this name were running in the namespace.
    pub fn hold(space: &Namespace, operator: &'static str) -> Self {
        let namespace = space.name.clone();
        renew(&namespace, operator).unwrap();

        let held = Arc::new(());
        let holders = Arc::downgrade(&held);
        thread::spawn(move || {
            while holders.strong_count() > 0 {
                // Fails once the namespace is being deleted.
                let _ = renew(&namespace, operator);
                thread::sleep(RENEW_EVERY);
            }
        });
        Self { _held: held }
    }
}

fn renew(namespace: &str, operator: &str) -> Result<String, String> {
    let record = json!({
        "holderIdentity": "original",
        "leaseDurationSeconds": 15,
        "renewTime": format!("{:.0}", jiff::Timestamp::now()),
    });
    let endpoints = json!({
        "apiVersion": "v1",
        "kind": "Endpoints",
        "metadata": {
            "name": operator,
            "annotations": {"control-plane.alpha.kubernetes.io/leader": record.to_string()},
        },
    });
    let arguments = ["-n", namespace, "apply", "--server-side", "-f", "-"];
    target::try_run("kubectl", &arguments, &endpoints.to_string())
}
