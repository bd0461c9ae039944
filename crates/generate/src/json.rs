//! Short ways to read and edit untyped JSON, in which what is absent counts as empty.

use serde_json::Value;

/// The string, or an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The entries of a list, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Like [`items`], to edit them.
pub fn items_mut(value: &mut Value) -> &mut [Value] {
    value
        .as_array_mut()
        .map(Vec::as_mut_slice)
        .unwrap_or_default()
}

/// Sets the fields of `more` in `object`, if both are objects.
pub fn extend(object: &mut Value, more: Value) {
    if let Value::Object(fields) = object
        && let Value::Object(more) = more
    {
        fields.extend(more);
    }
}
