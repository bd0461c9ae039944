//! The keys with which a backup is encrypted, and a restore decrypts it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the age keys of a backup are.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Encryption {
    /// A Secret of age keys, one a line. A backup reads the public ones in `recipients`, and a
    /// restore `identity`.
    pub secret: String,
}
