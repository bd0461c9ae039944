//! How a container gets its certificates and the key that signs tokens.

use etcd_operator_planner::model::{Desired, Security};
use k8s_openapi::api::core::v1::{KeyToPath, SecretVolumeSource, Volume, VolumeMount};

use super::parts;
use crate::secret_layout::{Holder, TLS_PATH, TOKEN_KEY, TOKEN_PATH, keyring_secret, token_secret};

/// Volumes for the Pod, and their mounts for one container.
#[derive(Default)]
pub struct MountedSecrets {
    pub volumes: Vec<Volume>,
    pub mounts: Vec<VolumeMount>,
}

/// Those of these certificates that are in use, and the token key if there is one.
pub fn mounted_secrets(
    desired: &Desired,
    volume_prefix: &str,
    holders: &[Holder],
    security: &Security,
) -> MountedSecrets {
    let is_in_use = |holder: &&Holder| match holder {
        Holder::Peer => security.has_peer_tls(),
        Holder::Server | Holder::Client => security.has_client_tls(),
    };
    let tls_keys: Vec<&str> = holders
        .iter()
        .filter(is_in_use)
        .flat_map(|holder| holder.keys().all())
        .collect();

    let mut mounted = MountedSecrets::default();
    if !tls_keys.is_empty() {
        let volume = format!("{volume_prefix}-tls");
        mounted.add(volume, keyring_secret(&desired.name), &tls_keys, TLS_PATH);
    }
    if security.token_key.is_some() {
        let volume = format!("{volume_prefix}-token");
        mounted.add(
            volume,
            token_secret(&desired.name),
            &[TOKEN_KEY],
            TOKEN_PATH,
        );
    }
    mounted
}

impl MountedSecrets {
    fn add(&mut self, volume: String, secret: String, keys: &[&str], path: &str) {
        let file = |key: &&str| KeyToPath {
            key: (*key).to_owned(),
            path: (*key).to_owned(),
            // The default mode, since a platform may assign any user and no group.
            mode: None,
        };
        let source = SecretVolumeSource {
            secret_name: Some(secret),
            items: Some(keys.iter().map(file).collect()),
            ..SecretVolumeSource::default()
        };
        self.mounts.push(parts::read_only_mount(&volume, path));
        self.volumes.push(Volume {
            name: volume,
            secret: Some(source),
            ..Volume::default()
        });
    }
}
