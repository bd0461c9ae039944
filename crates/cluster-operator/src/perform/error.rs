//! Tells the failures that go away by themselves from those that someone must look at.

use etcd_operator_etcd::Error as EtcdError;
use etcd_operator_pass::Failure;
use etcd_operator_runtime::report::explain;

/// How the Eviction API says that the PodDisruptionBudget does not agree yet.
const TOO_MANY_REQUESTS: u16 = 429;

/// An error, as a pass is told of it.
pub fn failure_of(error: &anyhow::Error) -> Failure {
    let failure = Failure {
        is_transient: is_transient(error),
        message: explain(error),
    };
    if failure.is_transient {
        tracing::debug!("not yet: {}", failure.message);
    }
    failure
}

/// Whether it only means that the world moved on, or that a safety check elsewhere says "not yet".
pub fn is_transient(error: &anyhow::Error) -> bool {
    if let Some(kube::Error::Api(refusal)) = error.downcast_ref() {
        return refusal.is_conflict()
            || refusal.is_already_exists()
            || refusal.is_not_found()
            || refusal.code == TOO_MANY_REQUESTS;
    }
    matches!(error.downcast_ref(), Some(EtcdError::TooEarly(_)))
}
