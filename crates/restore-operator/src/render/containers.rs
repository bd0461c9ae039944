//! The containers of a staging Pod, and the volumes that they share.
//!
//! ```text
//! download  →  load  →  etcd, and serve beside it
//! ```
//!
//! An EtcdKeyRestore's Pod has just `keys`.

use etcd_operator_api::{
    cluster::variable_of,
    image,
    names::{STAGING_KEY, STAGING_PORT},
    restore::StagingPod,
    security::{self, literal},
};
use k8s_openapi::api::core::v1::{
    Container, EmptyDirVolumeSource, EnvVar, KeyToPath, PersistentVolumeClaimVolumeSource,
    ResourceRequirements, SecretVolumeSource, Volume, VolumeMount,
};

use super::{
    install::{CA_BUNDLE_KEY, Install},
    shape::{Shape, Sizing},
};
use crate::{
    decide::{keys::ClusterAccess, model::Order},
    helper::protocol::{Work, container},
};

// Each volume is mounted at `/NAME`.
/// The snapshot, the log, and the scratch etcd's data.
const WORK_VOLUME: &str = "work";
/// The store's credentials.
const STORE_VOLUME: &str = "store";
/// The private keys of an encrypted backup.
const BACKUP_KEYS_VOLUME: &str = "keys";
/// The Pod's own Secret, with its one-time key.
const STAGING_KEY_VOLUME: &str = "key";
/// The install's CAs, from the Pod's own Secret, without the one-time key.
const TRUST_VOLUME: &str = "trust";
/// The claim that the backup is on, or room for a file that is sent.
const BACKUP_VOLUME: &str = "volume";
/// The cluster's client certificate.
const CLIENT_VOLUME: &str = "client";
/// The password of the cluster's root.
const ROOT_VOLUME: &str = "root";

const SNAPSHOT_FILE: &str = "/work/snapshot";
const SCRATCH_URL: &str = "http://127.0.0.1:2379";
/// The scratch cluster's one member. `snapshot restore` and etcd must agree on it.
const SCRATCH_MEMBER_FLAGS: [&str; 4] = [
    "--data-dir=/work/data",
    "--name=scratch",
    "--initial-cluster=scratch=http://127.0.0.1:2380",
    "--initial-advertise-peer-urls=http://127.0.0.1:2380",
];

/// Builds them for one Pod.
pub struct Containers<'a> {
    /// Also the name of the Pod's Secret.
    pub pod_name: &'a str,
    /// What to stage, and with which etcd.
    pub order: &'a Order,
    /// Where the helpers' image and the proxy come from.
    pub install: &'a Install,
    /// The restore's own `spec.pod`, which goes before what the members have.
    pub settings: &'a StagingPod,
    /// How the resources follow from the members'.
    pub sizing: Sizing,
}

impl<'a> Containers<'a> {
    pub fn new(
        pod_name: &'a str,
        order: &'a Order,
        install: &'a Install,
        settings: &'a StagingPod,
        shape: Shape,
    ) -> Self {
        Self {
            pod_name,
            order,
            install,
            settings,
            sizing: shape.sizing,
        }
    }

    /// The first init container, and the only one with the store's credentials.
    pub fn download(&self) -> Container {
        self.reading_backup(container::DOWNLOAD, &[], &[])
    }

    /// Reads the backup too, and is a client of the cluster.
    pub fn keys(&self, work: &Work, cluster: Option<&ClusterAccess>) -> Container {
        let work = serde_json::to_string(work).expect("it serialises");
        let mut arguments = vec![
            format!("--work={work}"),
            format!("--key-file={}", staging_key_file()),
            format!("--client-dir=/{CLIENT_VOLUME}"),
            format!("--root-dir=/{ROOT_VOLUME}"),
        ];
        if let Some(cluster) = cluster {
            arguments.push(format!("--endpoint={}", cluster.endpoint));
            arguments.push(format!("--server-name={}", cluster.server_name));
        }
        let volumes = [STAGING_KEY_VOLUME, CLIENT_VOLUME, ROOT_VOLUME];
        self.reading_backup(container::KEYS, &arguments, &volumes)
    }

    fn reading_backup(
        &self,
        name: &str,
        own_arguments: &[String],
        own_volumes: &[&str],
    ) -> Container {
        let wanted = serde_json::to_string(&self.order.wanted).expect("it serialises");
        let secret_dir = format!("--secret-dir=/{STORE_VOLUME}");
        let keys_dir = format!("--keys-dir=/{BACKUP_KEYS_VOLUME}");
        let ca_bundle = format!("--ca-bundle=/{TRUST_VOLUME}/{CA_BUNDLE_KEY}");
        let mut arguments = vec![
            "--wanted",
            &wanted,
            "--pod",
            self.pod_name,
            &secret_dir,
            &keys_dir,
        ];
        if self.install.has_ca_bundle {
            arguments.push(&ca_bundle);
        }
        arguments.extend(own_arguments.iter().map(String::as_str));
        let own_variables = self.settings.env.clone().unwrap_or_default();
        let mut variables = self.install.proxy.clone();
        variables.retain(|inherited| own_variables.iter().all(|own| own.name != inherited.name));
        variables.extend(own_variables);
        let mut volumes = vec![WORK_VOLUME, STORE_VOLUME, BACKUP_KEYS_VOLUME, TRUST_VOLUME];
        if self.backup_volume().is_some() {
            volumes.push(BACKUP_VOLUME);
        }
        Container {
            env: Some(variables),
            volume_mounts: Some(mounts(&[&volumes[..], own_volumes].concat())),
            ..self.helper(name, &arguments)
        }
    }

    /// The second init container, which turns the snapshot into a data directory.
    pub fn load(&self) -> Container {
        let version = self.order.version;
        let command = [
            &version.restore_tool(),
            "snapshot",
            "restore",
            SNAPSHOT_FILE,
        ];
        Container {
            env: version.tool_environment().map(|variable| vec![variable]),
            ..self.with_etcd_image(container::LOAD, &command)
        }
    }

    /// The etcd that opens the backup. It listens inside the Pod only.
    pub fn scratch_etcd(&self) -> Container {
        let command = [
            "/usr/local/bin/etcd",
            &format!("--listen-client-urls={SCRATCH_URL}"),
            &format!("--advertise-client-urls={SCRATCH_URL}"),
            "--listen-peer-urls=http://127.0.0.1:2380",
            // No quota, so that a backup of any size opens without an alarm.
            "--quota-backend-bytes=-1",
            "--heartbeat-interval=10",
            "--election-timeout=100",
        ];
        Container {
            env: Some(self.scratch_environment()),
            ..self.with_etcd_image(container::ETCD, &command)
        }
    }

    /// Checks what the scratch etcd has opened, and serves the proof and the snapshot.
    pub fn serve(&self) -> Container {
        let arguments = [
            "--pod",
            self.pod_name,
            "--etcd",
            SCRATCH_URL,
            &format!("--key-file={}", staging_key_file()),
            &format!("--signs-tokens={}", self.etcd_signs_tokens()),
            &format!("--listen-addr=0.0.0.0:{STAGING_PORT}"),
        ];
        self.helper(container::SERVE, &arguments)
    }

    /// Always the same five, and the backup's if it is on one. One that has no Secret is empty.
    pub fn volumes(&self) -> Vec<Volume> {
        let wanted = &self.order.wanted;
        let own_secret = SecretVolumeSource {
            secret_name: Some(self.pod_name.to_owned()),
            optional: Some(false),
            ..Default::default()
        };
        let trust = if self.install.has_ca_bundle {
            secret_volume(TRUST_VOLUME, only_ca_bundle(own_secret.clone()))
        } else {
            empty_volume(TRUST_VOLUME)
        };
        let mut volumes = vec![
            empty_volume(WORK_VOLUME),
            users_secret_volume(STORE_VOLUME, wanted.location.secret()),
            users_secret_volume(BACKUP_KEYS_VOLUME, wanted.encryption_secret.as_deref()),
            secret_volume(STAGING_KEY_VOLUME, own_secret),
            trust,
        ];
        volumes.extend(self.backup_volume());
        volumes
    }

    /// It is mounted for writing, so that the Pod can keep the backup from being pruned.
    fn backup_volume(&self) -> Option<Volume> {
        let wanted = &self.order.wanted;
        let claim = wanted.location.claim()?;
        if wanted.upload.is_some() {
            return Some(empty_volume(BACKUP_VOLUME));
        }
        let source = PersistentVolumeClaimVolumeSource {
            claim_name: claim.to_owned(),
            read_only: None,
        };
        Some(Volume {
            name: BACKUP_VOLUME.to_owned(),
            persistent_volume_claim: Some(source),
            ..Default::default()
        })
    }

    /// Those, and the cluster's credentials.
    pub fn volumes_with_credentials(&self, cluster: Option<&ClusterAccess>) -> Vec<Volume> {
        let client_secret = cluster.and_then(|cluster| cluster.client_secret.as_deref());
        let root_secret = cluster.and_then(|cluster| cluster.root_secret.as_deref());
        let mut volumes = self.volumes();
        volumes.push(users_secret_volume(CLIENT_VOLUME, client_secret));
        volumes.push(users_secret_volume(ROOT_VOLUME, root_secret));
        volumes
    }

    /// Runs this program's subcommand of the container's own name.
    fn helper(&self, name: &str, arguments: &[&str]) -> Container {
        let mut command = vec![
            "/usr/local/bin/etcd-restore-operator",
            name,
            "--file",
            SNAPSHOT_FILE,
        ];
        command.extend(arguments);
        Container {
            resources: self.resources(Sizing::of_helper),
            ..base_container(name, &self.install.image, &command)
        }
    }

    fn resources(
        &self,
        derive: fn(Sizing, &ResourceRequirements) -> ResourceRequirements,
    ) -> Option<ResourceRequirements> {
        if self.settings.resources.is_some() {
            return self.settings.resources.clone();
        }
        Some(derive(self.sizing, self.order.members.resources.as_ref()?))
    }

    fn with_etcd_image(&self, name: &str, command: &[&str]) -> Container {
        let image = image::of_etcd(
            self.order.version,
            &self.order.repository,
            self.order.image.as_ref(),
        );
        let command = [command, &SCRATCH_MEMBER_FLAGS].concat();
        Container {
            resources: self.resources(Sizing::of_etcd),
            ..base_container(name, &image, &command)
        }
    }

    /// As variables, which a version that lacks them ignores.
    fn scratch_environment(&self) -> Vec<EnvVar> {
        let flag = |flag: &str, value: &str| variable(&variable_of(flag), value);
        let mut variables = vec![flag("unsafe-no-fsync", "true")];
        if self.etcd_signs_tokens() {
            let token_options = etcd_operator_etcd::token_flag(&staging_key_file());
            variables.push(flag("auth-token", &token_options));
        }
        variables
    }

    fn etcd_signs_tokens(&self) -> bool {
        !self.order.version.is_legacy()
    }
}

fn base_container(name: &str, image: &str, command: &[&str]) -> Container {
    Container {
        name: name.to_owned(),
        image: Some(image.to_owned()),
        command: Some(command.iter().map(|word| literal(word)).collect()),
        security_context: Some(security::container_context()),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        volume_mounts: Some(mounts(&[WORK_VOLUME, STAGING_KEY_VOLUME])),
        ..Default::default()
    }
}

fn staging_key_file() -> String {
    format!("/{STAGING_KEY_VOLUME}/{STAGING_KEY}")
}

fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar {
        name: name.to_owned(),
        value: Some(value.to_owned()),
        value_from: None,
    }
}

fn mounts(volumes: &[&str]) -> Vec<VolumeMount> {
    let mount = |volume: &str| VolumeMount {
        name: volume.to_owned(),
        mount_path: format!("/{volume}"),
        ..Default::default()
    };
    volumes.iter().copied().map(mount).collect()
}

fn users_secret_volume(name: &str, secret_name: Option<&str>) -> Volume {
    let Some(secret_name) = secret_name else {
        return empty_volume(name);
    };
    let source = SecretVolumeSource {
        secret_name: Some(secret_name.to_owned()),
        // So that a missing Secret fails the download with a message, and does not hang the Pod.
        optional: Some(true),
        ..Default::default()
    };
    secret_volume(name, source)
}

fn only_ca_bundle(source: SecretVolumeSource) -> SecretVolumeSource {
    let item = KeyToPath {
        key: CA_BUNDLE_KEY.into(),
        path: CA_BUNDLE_KEY.into(),
        mode: None,
    };
    SecretVolumeSource {
        items: Some(vec![item]),
        ..source
    }
}

fn secret_volume(name: &str, source: SecretVolumeSource) -> Volume {
    Volume {
        name: name.to_owned(),
        secret: Some(source),
        ..Default::default()
    }
}

fn empty_volume(name: &str) -> Volume {
    Volume {
        name: name.to_owned(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Default::default()
    }
}
