//! How one custom resource names another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Another object in the same namespace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Reference {
    /// The object's name.
    pub name: String,
}
