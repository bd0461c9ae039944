//! Which keys are of interest.

use serde::{Deserialize, Serialize};

/// A set of keys.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Scope {
    /// Every key.
    All,
    /// Just this one.
    Key(Vec<u8>),
    /// Those that start with any of these.
    Prefixes(Vec<Vec<u8>>),
}

impl Scope {
    /// Whether the key is in the set.
    pub fn contains(&self, key: &[u8]) -> bool {
        match self {
            Self::All => true,
            Self::Key(only) => key == only,
            Self::Prefixes(prefixes) => prefixes.iter().any(|prefix| key.starts_with(prefix)),
        }
    }
}
