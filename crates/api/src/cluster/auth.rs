use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// etcd's administrator, and the role that makes one.
pub const ROOT: &str = "root";
const NAME: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthPolicy {
    /// Default: true. Only `false` turns authentication off; removing `auth` leaves it as it is.
    pub enabled: Option<bool>,
    /// A Secret whose `password` is root's. Default: one is generated. Needed if authentication is on already.
    pub root_password_secret: Option<String>,
    /// Each gets the Secret `<cluster>-etcd-user-<name>`, with all that a client needs.
    pub users: Option<Vec<User>>,
    /// Sets of permissions that users share.
    pub roles: Option<Vec<Role>>,
}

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

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Authentication {
    #[default]
    Password,
    Certificate,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Role {
    /// Lower-case letters, digits and dashes.
    #[schemars(pattern(NAME), length(max = 63))]
    pub name: String,
    /// What the role may do.
    pub permissions: Vec<Permission>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Permission {
    /// Covers every key that starts with this. `""` covers all keys.
    pub prefix: String,
    /// `Read`, `Write` or `ReadWrite`.
    pub access: Access,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Access {
    #[default]
    Read,
    Write,
    ReadWrite,
}

impl AuthPolicy {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub fn users(&self) -> &[User] {
        self.users.as_deref().unwrap_or_default()
    }

    pub fn roles(&self) -> &[Role] {
        self.roles.as_deref().unwrap_or_default()
    }
}

impl User {
    pub fn uses_certificate(&self) -> bool {
        self.authentication == Some(Authentication::Certificate)
    }
}
