//! Digests, by which stored records tell whether a value has changed.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// A short digest of a value's JSON form.
///
/// Digests are stored, so a type that is digested must leave unset fields out: then adding a field
/// changes none.
pub fn digest(value: &impl Serialize) -> String {
    let mut json = serde_json::to_value(value).expect("API types serialise");
    json.sort_all_objects();
    hex::encode(&Sha256::digest(json.to_string())[..8])
}
