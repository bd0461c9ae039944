//! One validation rule, and the forms of it that several kinds use.

use crate::{
    names::{OPERATORS, PREFIX},
    version::DEFAULT_VERSION,
};

/// The [`Rule::field`] that stands for the whole object, which alone can see `metadata.name`.
pub const WHOLE_OBJECT: &str = "";

/// One entry of `x-kubernetes-validations`. It is checked only if its field is set.
pub struct Rule {
    /// Dotted, from the object's root.
    pub field: String,
    /// In CEL, where `self` is the field. The object is refused unless this is true.
    pub expression: String,
    /// What the user is told then.
    pub message: String,
}

/// A rule with a message of any form.
pub fn rule(field: &str, expression: impl ToString, message: impl ToString) -> Rule {
    Rule {
        field: field.to_owned(),
        expression: expression.to_string(),
        message: message.to_string(),
    }
}

/// A rule whose message is the field, the word "must", and the requirement.
pub fn must(field: &str, expression: impl ToString, requirement: &str) -> Rule {
    rule(field, expression, format!("{field} must {requirement}"))
}

/// A number from `least` to `most`, both included.
pub fn between(field: &str, least: i32, most: i32) -> Rule {
    must(
        field,
        format!("self >= {least} && self <= {most}"),
        &format!("be from {least} to {most}"),
    )
}

/// A number from `least` on.
pub fn at_least(field: &str, least: i32) -> Rule {
    must(
        field,
        format!("self >= {least}"),
        &format!("be {least} or more"),
    )
}

/// A duration in whole hours, minutes and seconds.
pub fn duration(field: &str) -> Rule {
    must(
        field,
        "self.matches('^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$') && self != ''",
        "be a duration such as 90s, 5m or 1h30m, with days given in hours",
    )
}

/// Labels that cannot be mistaken for those by which the operators select Pods.
pub fn unreserved_labels(field: &str) -> Rule {
    must(
        field,
        format!(
            "self.all(key, key != 'app' && !key.startsWith('etcd_') \
             && !key.startsWith('{PREFIX}'))"
        ),
        &format!(
            "not use the reserved key app, nor one that starts with etcd_ or {PREFIX}: rename the \
             label"
        ),
    )
}

/// Keeps whoever writes a spec from running a Pod with an operator's rights.
pub fn not_an_operators_account(field: &str) -> Rule {
    must(
        field,
        format!("!(self in {OPERATORS:?})"),
        "not be an operator's ServiceAccount: use one of your own",
    )
}

/// `spec.version` is a release of etcd that the operators know how to run.
pub fn etcd_version() -> Rule {
    must(
        "spec.version",
        "self == '' || self.matches('^v*3[.][1-7]([.][0-9]{1,4})?$')",
        &format!("be an etcd release up to 3.7, such as {DEFAULT_VERSION}"),
    )
}

/// `spec.repository` is an image's name without its tag.
pub fn etcd_repository() -> Rule {
    must(
        "spec.repository",
        "!self.matches('[@ ]|/[^/]*:[^/]*$')",
        "have no tag or digest: spec.version gives the tag",
    )
}
