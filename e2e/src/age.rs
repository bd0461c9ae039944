//! Keys from the stock `age-keygen`.

use serde_json::{Value, json};

use crate::target;

/// The entries of a Secret with a new key pair. `flags` may be `-pq`, for a post-quantum key.
pub fn key_pair(flags: &str) -> Value {
    let identity = target::run(&format!("age-keygen {flags}"));
    let recipients = target::try_run("age-keygen", &["-y"], &identity).unwrap();
    json!({"recipients": recipients, "identity": identity})
}
