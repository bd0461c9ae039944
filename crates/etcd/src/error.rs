use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("etcd did not answer within {0:?}")]
    Timeout(Duration),
    /// Says nothing about the member's health.
    #[error("etcd has authentication on, and refused the call: {0}")]
    Denied(String),
    /// etcd's own safety checks say "not yet".
    #[error("{0}")]
    TooEarly(String),
    #[error("{0}")]
    Other(String),
}

const DENIALS: [&str; 5] = [
    "authentication failed",
    "user name is empty",
    "permission denied",
    "invalid auth token",
    "user name not found",
];
const TOO_EARLY: [&str; 4] = [
    "unhealthy cluster",
    "in sync with leader",
    "not enough started members",
    "not leader",
];

impl Error {
    /// The size of the message, if the call failed because that was above its limit.
    pub fn oversized_message(&self) -> Option<usize> {
        let Self::Other(text) = self else { return None };
        text.split_once("message length too large: found ")?
            .1
            .split(' ')
            .next()?
            .parse()
            .ok()
    }

    pub(crate) fn other(cause: impl ToString) -> Self {
        Self::Other(cause.to_string())
    }
}

impl From<etcd_client::Error> for Error {
    fn from(error: etcd_client::Error) -> Self {
        let etcd_client::Error::GRpcStatus(status) = error else {
            return Self::Other(error.to_string());
        };
        // etcd uses one code for several causes, and changes codes between versions; the texts are stable.
        let mut text = status.message().to_owned();
        if DENIALS.iter().any(|denial| text.contains(denial)) {
            return Self::Denied(text);
        }
        if TOO_EARLY.iter().any(|refusal| text.contains(refusal)) {
            return Self::TooEarly(text);
        }
        if let Some(root) =
            std::iter::successors(std::error::Error::source(&status), |cause| cause.source()).last()
        {
            text = format!("{text}: {root}");
        }
        Self::Other(text)
    }
}
