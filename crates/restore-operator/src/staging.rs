//! The staging Pod: it downloads the backup, starts a scratch etcd on it, and serves the result to the founders.

use std::collections::BTreeMap;

use age::secrecy::ExposeSecret;
use etcd_operator_api::{
    EtcdRestore,
    cluster::{PodPolicy, variable_of},
    names::{RESTORE_LABEL, STAGING_FOR_LABEL, STAGING_KEY, STAGING_PORT},
    security::{self, literal},
    version::Version,
};
use k8s_openapi::{
    api::core::v1::{
        Container, EnvVar, KeyToPath, Pod, PodSpec, ResourceRequirements, Secret,
        SecretVolumeSource, Volume, VolumeMount,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use kube::{Resource, ResourceExt};

use crate::helper::Wanted;

pub const SELECTOR: &str = "app.kubernetes.io/managed-by=etcd-restore-operator";
pub const RUN_ANNOTATION: &str = "etcd.database.coreos.com/run";
const SNAPSHOT: &str = "/work/snapshot";
const DATA_DIR: &str = "--data-dir=/work/data";
const SCRATCH_URL: &str = "http://127.0.0.1:2379";
/// The scratch cluster's one member. `snapshot restore` and etcd must agree on it.
const IDENTITY: [&str; 3] = [
    "--name=scratch",
    "--initial-cluster=scratch=http://127.0.0.1:2380",
    "--initial-advertise-peer-urls=http://127.0.0.1:2380",
];

/// The key, in a staging Secret, of the install's CAs.
const CA_BUNDLE_KEY: &str = "ca.crt";
const PROXY_VARIABLES: [&str; 6] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
];

/// What every staging Pod takes from the operator that makes it.
pub struct Install {
    pub image: String,
    pub proxy: Vec<EnvVar>,
    pub has_ca_bundle: bool,
}

impl Install {
    pub fn from_environment(image: String, has_ca_bundle: bool) -> Self {
        let variable = |name: &str| {
            let value = std::env::var(name).ok()?;
            Some(EnvVar {
                name: name.to_owned(),
                value: Some(literal(&value)),
                value_from: None,
            })
        };
        Self {
            image,
            proxy: PROXY_VARIABLES.into_iter().filter_map(variable).collect(),
            has_ca_bundle,
        }
    }
}

/// What to stage, and with which etcd.
#[derive(Debug, PartialEq)]
pub struct Order {
    pub wanted: Wanted,
    /// The one that the founders will run.
    pub version: Version,
    pub repository: String,
    pub members: PodPolicy,
}

pub fn pod(restore: &EtcdRestore, order: Order, name: &str, install: &Install) -> Pod {
    let Order {
        wanted,
        version,
        repository,
        members,
    } = order;
    let container = |name: &str, image: &str, command: &[&str], volumes: &[&str]| Container {
        name: name.to_owned(),
        image: Some(image.to_owned()),
        command: Some(command.iter().map(|word| literal(word)).collect()),
        resources: members.resources.clone(),
        security_context: Some(security::container_context()),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        volume_mounts: Some(volumes.iter().map(|volume| mount(volume)).collect()),
        ..Default::default()
    };
    let helper = |name, arguments: &[&str], secrets: &[&str]| {
        let command = [
            &[
                "/usr/local/bin/etcd-restore-operator",
                name,
                "--file",
                SNAPSHOT,
            ],
            arguments,
        ]
        .concat();
        // Where members name resources a quota may demand them, but twice a member's would fit on no node.
        let resources = members.resources.as_ref().map(|_| helper_resources());
        Container {
            resources,
            ..container(
                name,
                &install.image,
                &command,
                &[&["work"], secrets].concat(),
            )
        }
    };
    let etcd = |name, command: &[&str]| {
        let command = [command, &[DATA_DIR], &IDENTITY].concat();
        let env = version.tool_environment().map(|variable| vec![variable]);
        Container {
            env,
            ..container(
                name,
                &version.image(&repository),
                &command,
                &["work", "key"],
            )
        }
    };

    let json = serde_json::to_string(&wanted).expect("it serialises");
    let ca_bundle = format!("--ca-bundle=/trust/{CA_BUNDLE_KEY}");
    let mut download = vec![
        "--wanted",
        &json,
        "--pod",
        name,
        "--secret-dir=/store",
        "--keys-dir=/keys",
    ];
    download.extend(install.has_ca_bundle.then_some(ca_bundle.as_str()));
    let download = Container {
        env: Some(install.proxy.clone()),
        ..helper("download", &download, &["store", "keys", "trust"])
    };
    let (key_file, address) = (
        format!("--key-file=/key/{STAGING_KEY}"),
        format!("--listen-addr=0.0.0.0:{STAGING_PORT}"),
    );
    let scratch = [
        "/usr/local/bin/etcd",
        &format!("--listen-client-urls={SCRATCH_URL}"),
        &format!("--advertise-client-urls={SCRATCH_URL}"),
        "--listen-peer-urls=http://127.0.0.1:2380",
        // No quota, so that a backup of any size opens without an alarm.
        "--quota-backend-bytes=-1",
        "--heartbeat-interval=10",
        "--election-timeout=100",
    ];
    let signs_tokens = format!("--signs-tokens={}", !version.is_legacy());
    let settings = restore.spec.pod.clone().unwrap_or_default();
    let spec = PodSpec {
        init_containers: Some(vec![
            download,
            etcd(
                "load",
                &[&version.restore_tool(), "snapshot", "restore", SNAPSHOT],
            ),
        ]),
        containers: vec![
            helper(
                "serve",
                &[
                    "--pod",
                    name,
                    "--etcd",
                    SCRATCH_URL,
                    &key_file,
                    &signs_tokens,
                    &address,
                ],
                &["key"],
            ),
            Container {
                env: Some(scratch_environment(version)),
                ..etcd("etcd", &scratch)
            },
        ],
        volumes: Some(vec![
            Volume {
                name: "work".into(),
                empty_dir: Some(Default::default()),
                ..Default::default()
            },
            // Optional, so that a missing Secret fails the download with a message and does not hang the Pod.
            secret_volume("store", wanted.location.secret(), true),
            secret_volume("keys", wanted.encryption_secret.as_deref(), true),
            secret_volume("key", Some(name), false),
            trust_volume(install.has_ca_bundle.then_some(name)),
        ]),
        restart_policy: Some("Never".into()),
        termination_grace_period_seconds: Some(1),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        security_context: Some(security::pod_context(members.security_context.as_ref())),
        service_account_name: settings
            .service_account_name
            .or(members.service_account_name),
        node_selector: members.node_selector,
        tolerations: members.tolerations,
        priority_class_name: members.priority_class_name,
        image_pull_secrets: members.image_pull_secrets,
        ..Default::default()
    };
    let metadata = ObjectMeta {
        name: Some(name.to_owned()),
        labels: Some(
            settings
                .labels
                .into_iter()
                .flatten()
                .chain(labels(restore))
                .collect(),
        ),
        annotations: Some([(RUN_ANNOTATION.to_owned(), restore.run())].into()),
        owner_references: Some(restore.controller_owner_ref(&()).into_iter().collect()),
        ..Default::default()
    };
    Pod {
        metadata,
        spec: Some(spec),
        status: None,
    }
}

/// As variables, which a version that lacks them ignores.
fn scratch_environment(version: Version) -> Vec<EnvVar> {
    let tokens = etcd_operator_etcd::token_flag(&format!("/key/{STAGING_KEY}"));
    // One revision is one transaction, however large.
    let settings = [
        ("unsafe-no-fsync", "true"),
        ("max-txn-ops", "100000000"),
        ("max-request-bytes", "1073741824"),
    ];
    let settings = settings
        .into_iter()
        .chain((!version.is_legacy()).then_some(("auth-token", &*tokens)));
    // On one thread etcd takes a replay's requests in the order that they were sent, which halves its work.
    let variables = settings
        .map(|(flag, value)| (variable_of(flag), value))
        .chain([("GOMAXPROCS".into(), "1")]);
    variables
        .map(|(name, value)| EnvVar {
            name,
            value: Some(value.into()),
            value_from: None,
        })
        .collect()
}

/// A fresh one-time key. The Pod owns it, so the operator needs no right to read or delete Secrets.
pub fn key(restore: &EtcdRestore, pod: &Pod, ca_bundle: Option<String>) -> Secret {
    let identity = age::pq::Identity::generate()
        .to_string()
        .expose_secret()
        .to_owned();
    let metadata = ObjectMeta {
        name: pod.metadata.name.clone(),
        labels: Some(labels(restore)),
        owner_references: Some(pod.owner_ref(&()).into_iter().collect()),
        ..Default::default()
    };
    let mut entries = BTreeMap::from([(STAGING_KEY.to_owned(), identity)]);
    entries.extend(ca_bundle.map(|pem| (CA_BUNDLE_KEY.to_owned(), pem)));
    Secret {
        metadata,
        string_data: Some(entries),
        immutable: Some(true),
        ..Default::default()
    }
}

/// Not the cluster's labels, which would put the Pod into its Services and anti-affinity.
fn labels(restore: &EtcdRestore) -> BTreeMap<String, String> {
    let ours = SELECTOR
        .split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()));
    ours.into_iter()
        .chain([
            (RESTORE_LABEL.to_owned(), restore.name_any()),
            (
                STAGING_FOR_LABEL.to_owned(),
                restore.spec.etcd_cluster.name.clone(),
            ),
        ])
        .collect()
}

fn helper_resources() -> ResourceRequirements {
    let amounts = |cpu: &str, memory: &str| {
        Some(
            [
                ("cpu".into(), Quantity(cpu.into())),
                ("memory".into(), Quantity(memory.into())),
            ]
            .into(),
        )
    };
    ResourceRequirements {
        requests: amounts("100m", "64Mi"),
        limits: amounts("1", "1Gi"),
        claims: None,
    }
}

fn mount(volume: &str) -> VolumeMount {
    VolumeMount {
        name: volume.to_owned(),
        mount_path: format!("/{volume}"),
        ..Default::default()
    }
}

/// The install's CAs, from the Pod's own Secret, without the one-time key.
fn trust_volume(secret: Option<&str>) -> Volume {
    let mut volume = secret_volume("trust", secret, false);
    if let Some(source) = &mut volume.secret {
        source.items = Some(vec![KeyToPath {
            key: CA_BUNDLE_KEY.into(),
            path: CA_BUNDLE_KEY.into(),
            mode: None,
        }]);
    }
    volume
}

/// Empty, without a Secret.
fn secret_volume(name: &str, secret: Option<&str>, optional: bool) -> Volume {
    let source = |secret: &str| SecretVolumeSource {
        secret_name: Some(secret.to_owned()),
        optional: Some(optional),
        ..Default::default()
    };
    Volume {
        name: name.to_owned(),
        secret: secret.map(source),
        empty_dir: secret.is_none().then(Default::default),
        ..Default::default()
    }
}
