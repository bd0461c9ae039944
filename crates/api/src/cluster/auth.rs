//! `spec.auth`: etcd's users and roles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// etcd's administrator, and the role that makes one.
pub const ROOT: &str = "root";
/// A DNS label, since a user's name becomes part of its Secret's.
const NAME: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

/// etcd's authentication, and the users and roles that the operator keeps in it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthPolicy {
    /// Default: true. Only `false` turns authentication off; removing `auth` leaves it as it is.
    pub enabled: Option<bool>,
    /// A Secret whose `password` is root's. Default: one is generated. Needed if authentication is
    /// on already.
    pub root_password_secret: Option<String>,
    /// Each gets the Secret `<cluster>-etcd-user-<name>`, with all that a client needs.
    pub users: Option<Vec<User>>,
    /// Sets of permissions that users share.
    pub roles: Option<Vec<Role>>,
}

/// An etcd user.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    /// Lower-case letters, digits and dashes.
    #[schemars(pattern(NAME), length(max = 63))]
    pub name: String,
    /// `Password` (the default), or `Certificate`, which needs `spec.TLS`.
    pub authentication: Option<Authentication>,
    /// A Secret whose `password` is this user's. Default: one is generated.
    pub password_secret: Option<String>,
    /// Names from `roles`, or `root`.
    pub roles: Option<Vec<String>>,
    /// Permissions of this user alone.
    pub permissions: Option<Vec<Permission>>,
}

/// How a user proves who it is.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum Authentication {
    /// With the password in its Secret.
    #[default]
    Password,
    /// With a client certificate whose common name is the user's name.
    Certificate,
}

/// A named set of permissions.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Role {
    /// Lower-case letters, digits and dashes.
    #[schemars(pattern(NAME), length(max = 63))]
    pub name: String,
    /// What the role may do.
    pub permissions: Vec<Permission>,
}

/// Access to the keys under a prefix.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Permission {
    /// Covers every key that starts with this. `""` covers all keys.
    pub prefix: String,
    /// `Read`, `Write` or `ReadWrite`.
    pub access: Access,
}

/// What a permission allows.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum Access {
    /// To get and to watch.
    #[default]
    Read,
    /// To put and to delete.
    Write,
    /// Both.
    ReadWrite,
}

impl AuthPolicy {
    /// True unless `enabled` is set to false.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The declared users. Root is never among them.
    pub fn users(&self) -> &[User] {
        self.users.as_deref().unwrap_or_default()
    }

    /// The declared roles, or none if the field is unset.
    pub fn roles(&self) -> &[Role] {
        self.roles.as_deref().unwrap_or_default()
    }
}

impl User {
    /// Whether it logs in by certificate, and so needs no password.
    pub fn uses_certificate(&self) -> bool {
        self.authentication == Some(Authentication::Certificate)
    }
}
