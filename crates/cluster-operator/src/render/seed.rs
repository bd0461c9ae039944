//! The init containers that load a founder's data.
//!
//! kubelet runs them again after a node restart, when they must do nothing. So each is given `$(SEALED)` from the
//! ConfigMap, and etcd's own tools, which know no such thing, take it as `--help=true`.

use anyhow::Context;
use etcd_operator_api::names::STAGING_KEY;
use k8s_openapi::api::core::v1::{Container, PodSpec, SecretVolumeSource, Volume, VolumeMount};

use super::{
    Install, bootstrap_keys,
    flags::{DATA_PATH, VOLUME_PATH},
    pod::{DATA_VOLUME, container, from_ledger, mount, volume},
    secret,
};
use crate::{
    model::{Desired, Founding, Ledger, Member, Source},
    security::Use,
};

/// Holds the source: an emptyDir, or the survivor's claim.
pub const SEED_VOLUME: &str = "seed";
/// The container whose failure a retry in the same Pod cannot mend.
pub const LOAD_CONTAINER: &str = "load";
const KEY_VOLUME: &str = "seed-key";
const SNAPSHOT: &str = "/seed/snapshot.db";
const UNLESS_SEALED: &str = "--help=$(SEALED)";

pub fn add(
    pod: &mut PodSpec,
    install: &Install,
    want: &Desired,
    ledger: &Ledger,
    founding: &Founding,
    member: &Member,
) -> anyhow::Result<()> {
    let settings = &ledger.settings_of(member);
    let [.., sealed] = bootstrap_keys(member);
    let step = |name: &str, command: &[&str], mounts: Vec<VolumeMount>| Container {
        env: Some(
            [from_ledger(want, "SEALED", sealed.clone())]
                .into_iter()
                .chain(member.version.tool_environment())
                .collect(),
        ),
        volume_mounts: Some(mounts),
        ..container(
            name,
            member,
            settings,
            command.iter().map(|word| (*word).to_owned()).collect(),
        )
    };
    let load = |file: &str, more: &[&str]| {
        let tool = member.version.restore_tool();
        let identity = identity_flags(founding, member);
        let command = [&*tool, "snapshot", "restore", file, UNLESS_SEALED]
            .into_iter()
            .chain(more.iter().copied());
        let command: Vec<_> = command.chain(identity.iter().map(String::as_str)).collect();
        let source = VolumeMount {
            read_only: Some(true),
            ..mount(SEED_VOLUME, "/seed")
        };
        step(
            LOAD_CONTAINER,
            &command,
            vec![source, mount(DATA_VOLUME, VOLUME_PATH)],
        )
    };
    let scratch = || mount(SEED_VOLUME, "/seed");
    let (containers, volumes) = match &founding.source {
        Source::Nothing => return Ok(()),
        Source::Snapshot { staged, .. } => {
            let helper = |name, arguments: &[&str], mounts| {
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
                Container {
                    image: Some(staged.image.clone()),
                    ..step(name, &command, mounts)
                }
            };
            let key_file = format!("/seed-key/{STAGING_KEY}");
            let arguments = [
                "--skip=$(SEALED)",
                "--url",
                &staged.url,
                "--sha256",
                &staged.sha256,
                "--key-file",
                &key_file,
            ];
            let fetch = helper(
                "fetch",
                &arguments,
                vec![scratch(), mount(KEY_VOLUME, "/seed-key")],
            );
            // Optional, because the Secret goes when the restore ends and the Pod must still be able to restart.
            let key = SecretVolumeSource {
                secret_name: Some(staged.key_secret.clone()),
                optional: Some(true),
                ..Default::default()
            };
            let key = Volume {
                name: KEY_VOLUME.into(),
                secret: Some(key),
                ..Default::default()
            };
            (
                vec![
                    fetch,
                    load(SNAPSHOT, &[]),
                    helper("discard", &[], vec![scratch()]),
                ],
                vec![volume(SEED_VOLUME, None), key],
            )
        }
        // A database file taken from a data directory has no checksum at its end.
        Source::Survivor {
            kept,
            from_claim: true,
        } => (
            vec![load("/seed/data/member/snap/db", &["--skip-hash-check"])],
            vec![volume(SEED_VOLUME, Some(&kept.survivor))],
        ),
        Source::Survivor {
            kept,
            from_claim: false,
        } => {
            let security = ledger
                .member(&kept.survivor)
                .map(|it| ledger.settings_of(it))
                .unwrap_or_default()
                .security
                .clone();
            let (url, name) = (
                want.service_url(&kept.survivor, security.has_client_tls()),
                want.headless_host(&kept.survivor),
            );
            let (mut volumes, mut mounts): (Vec<_>, Vec<_>) =
                secret::volumes(want, "seed", &[Use::Client], &security)
                    .into_iter()
                    .unzip();
            let is_open = volumes.is_empty();
            volumes.push(volume(SEED_VOLUME, None));
            mounts.push(scratch());
            let fetch = if is_open {
                step(
                    "fetch",
                    &[
                        "/usr/local/bin/etcdctl",
                        "snapshot",
                        "save",
                        SNAPSHOT,
                        UNLESS_SEALED,
                        "--endpoints",
                        &url,
                    ],
                    mounts,
                )
            } else {
                let image = install
                    .image
                    .clone()
                    .context("this recovery needs the operator to be started with --image")?;
                let save = [
                    "/usr/local/bin/etcd-operator",
                    "save",
                    "--skip=$(SEALED)",
                    "--file",
                    SNAPSHOT,
                    "--url",
                    &url,
                    "--server-name",
                    &name,
                ];
                Container {
                    image: Some(image),
                    ..step("fetch", &save, mounts)
                }
            };
            (vec![fetch, load(SNAPSHOT, &[])], volumes)
        }
    };
    pod.init_containers = Some(containers);
    pod.volumes.get_or_insert_default().extend(volumes);
    Ok(())
}

fn identity_flags(founding: &Founding, member: &Member) -> Vec<String> {
    let mut flags = vec![
        format!("--data-dir={DATA_PATH}"),
        format!("--name={}", member.name),
        format!("--initial-advertise-peer-urls={}", member.peer_url),
        format!("--initial-cluster={}", founding.peers),
        format!("--initial-cluster-token={}", founding.token),
    ];
    if founding.bump > 0 {
        flags.extend([
            format!("--bump-revision={}", founding.bump),
            "--mark-compacted".to_owned(),
        ]);
    }
    flags
}
