//! What every staging Pod takes from the operator that makes it.

use k8s_openapi::api::core::v1::EnvVar;

/// The variables that a staging Pod's download inherits, where the operator has them.
pub const PROXY_VARIABLES: [&str; 6] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
];

/// The key, in a staging Secret, of the install's CAs.
pub const CA_BUNDLE_KEY: &str = "ca.crt";

/// The settings of this install of the operator.
pub struct Install {
    /// The operator's own, which also holds the helpers.
    pub image: String,
    /// The registry that every image is pulled from, if there is one.
    pub image_mirror: Option<String>,
    /// Those of [`PROXY_VARIABLES`] that are set.
    pub proxy: Vec<EnvVar>,
    /// Whether it has CAs of its own for the stores.
    pub has_ca_bundle: bool,
}
