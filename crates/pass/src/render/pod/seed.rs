//! The init containers that load a founder's data.
//!
//! kubelet runs them again after a node restart, when they must do nothing. So each is given
//! `$(SEALED)` from the ConfigMap. etcd's own tools know no such thing, and take it as `--help=true`.

use etcd_operator_api::{names::STAGING_KEY, restore::Staged};
use etcd_operator_planner::model::{Desired, Founding, Ledger, Member, Security, Source};
use k8s_openapi::api::core::v1::{Container, SecretVolumeSource, Volume, VolumeMount};

use super::{
    parts::{self, DATA_VOLUME, VOLUME_PATH},
    tls,
};
use crate::{install::Install, render::config_map::BootstrapKeys, secret_layout::Holder};

/// Holds the source: an emptyDir, or the survivor's PVC.
pub const SEED_VOLUME: &str = "seed";
/// The container whose failure a retry in the same Pod cannot mend.
pub const LOAD_CONTAINER: &str = "load";
const FETCH_CONTAINER: &str = "fetch";
const SEED_PATH: &str = "/seed";
const KEY_VOLUME: &str = "seed-key";
const KEY_PATH: &str = "/seed-key";
const SNAPSHOT: &str = "/seed/snapshot.db";
const HELP_IF_SEALED: &str = "--help=$(SEALED)";
const SKIP_IF_SEALED: &str = "--skip=$(SEALED)";

/// A founder must stream from a secured survivor, which only the operator's own image can do.
#[derive(Debug, thiserror::Error)]
#[error("this recovery needs the operator to be started with --image")]
pub struct MissingImage;

/// A member of a founding that has not been proven yet.
pub struct Founder<'a> {
    pub install: &'a Install,
    pub desired: &'a Desired,
    pub ledger: &'a Ledger,
    pub founding: &'a Founding,
    pub member: &'a Member,
}

/// What a founder's Pod has beyond a member's.
pub struct Seed {
    pub containers: Vec<Container>,
    pub volumes: Vec<Volume>,
}

impl Founder<'_> {
    /// `None` for a cluster that starts empty.
    pub fn seed(&self) -> Result<Option<Seed>, MissingImage> {
        let seed = match &self.founding.source {
            Source::Nothing => return Ok(None),
            Source::Snapshot { staged, .. } => self.fetch_from_staging(staged),
            Source::Survivor { kept, from_claim } if *from_claim => self.copy_pvc(&kept.survivor),
            Source::Survivor { kept, .. } => self.stream_from(&kept.survivor)?,
        };
        Ok(Some(seed))
    }

    fn fetch_from_staging(&self, staged: &Staged) -> Seed {
        let helper = |subcommand: &str, arguments: &[&str], mounts: Vec<VolumeMount>| {
            let program = "/usr/local/bin/etcd-restore-operator";
            let mut command = parts::words(&[program, subcommand, "--file", SNAPSHOT]);
            command.extend(parts::words(arguments));
            Container {
                image: Some(staged.image.clone()),
                ..self.container(subcommand, command, mounts)
            }
        };
        let key_file = format!("{KEY_PATH}/{STAGING_KEY}");
        let mut arguments = vec![
            SKIP_IF_SEALED,
            "--url",
            &staged.url,
            "--sha256",
            &staged.sha256,
            "--key-file",
            &key_file,
        ];
        let bump_flag = self.bump_flag();
        if !self.member.version.can_bump_revision() {
            arguments.extend(bump_flag.as_deref());
        }
        let mounts = vec![seed_mount(), parts::mount(KEY_VOLUME, KEY_PATH)];
        let fetch = helper(FETCH_CONTAINER, &arguments, mounts);
        let discard = helper("discard", &[], vec![seed_mount()]);
        Seed {
            containers: vec![fetch, self.load(SNAPSHOT, &[]), discard],
            volumes: vec![parts::empty_dir(SEED_VOLUME), key_volume(staged)],
        }
    }

    fn copy_pvc(&self, survivor: &str) -> Seed {
        let database = format!("{}/member/snap/db", self.ledger.data_directory(survivor));
        // A database file taken from a data directory has no checksum at its end.
        let load_from =
            |root: &str| self.load(&format!("{root}/{database}"), &["--skip-hash-check"]);
        let survivors_pvc = self.ledger.pvc_name(survivor);
        if survivors_pvc != self.ledger.pvc_name(&self.member.name) {
            return Seed {
                containers: vec![load_from(SEED_PATH)],
                volumes: vec![parts::pvc_volume(SEED_VOLUME, survivors_pvc)],
            };
        }
        // kubelet cannot mount one PVC as two volumes.
        let load = Container {
            volume_mounts: Some(vec![parts::mount(DATA_VOLUME, VOLUME_PATH)]),
            ..load_from(VOLUME_PATH)
        };
        Seed {
            containers: vec![load],
            volumes: Vec::new(),
        }
    }

    fn stream_from(&self, survivor: &str) -> Result<Seed, MissingImage> {
        let security = match self.ledger.member(survivor) {
            Some(member) => self.ledger.settings_of(member).security.clone(),
            None => Security::default(),
        };
        let url = self
            .desired
            .service_url(survivor, security.has_client_tls());
        let secrets = tls::mounted_secrets(self.desired, "seed", &[Holder::Client], &security);
        let is_secured = !secrets.volumes.is_empty();
        let mut volumes = secrets.volumes;
        volumes.push(parts::empty_dir(SEED_VOLUME));
        let mut mounts = secrets.mounts;
        mounts.push(seed_mount());

        let fetch = if is_secured {
            self.save_with_operator(survivor, &url, mounts)?
        } else {
            self.save_with_etcdctl(&url, mounts)
        };
        Ok(Seed {
            containers: vec![fetch, self.load(SNAPSHOT, &[])],
            volumes,
        })
    }

    fn save_with_etcdctl(&self, url: &str, mounts: Vec<VolumeMount>) -> Container {
        let command = parts::words(&[
            "/usr/local/bin/etcdctl",
            "snapshot",
            "save",
            SNAPSHOT,
            HELP_IF_SEALED,
            "--endpoints",
            url,
        ]);
        self.container(FETCH_CONTAINER, command, mounts)
    }

    /// etcdctl can log in only through a quorum, which is what a survivor lacks.
    fn save_with_operator(
        &self,
        survivor: &str,
        url: &str,
        mounts: Vec<VolumeMount>,
    ) -> Result<Container, MissingImage> {
        let image = self.install.image.clone().ok_or(MissingImage)?;
        let command = parts::words(&[
            "/usr/local/bin/etcd-operator",
            "save",
            SKIP_IF_SEALED,
            "--file",
            SNAPSHOT,
            "--url",
            url,
            "--server-name",
            &self.desired.headless_host(survivor),
        ]);
        Ok(Container {
            image: Some(image),
            ..self.container(FETCH_CONTAINER, command, mounts)
        })
    }

    /// Makes the member's data directory from a database file.
    fn load(&self, file: &str, extra_flags: &[&str]) -> Container {
        let tool = self.member.version.restore_tool();
        let mut command = parts::words(&[&tool, "snapshot", "restore", file, HELP_IF_SEALED]);
        command.extend(parts::words(extra_flags));
        command.extend([
            format!(
                "--data-dir={}",
                parts::data_path(self.ledger, &self.member.name)
            ),
            format!("--name={}", self.member.name),
            format!("--initial-advertise-peer-urls={}", self.member.peer_url),
            format!("--initial-cluster={}", self.founding.peers),
            format!("--initial-cluster-token={}", self.founding.token),
        ]);
        if let Some(bump_flag) = self.bump_flag()
            && self.member.version.can_bump_revision()
        {
            command.push(bump_flag);
            command.push("--mark-compacted".to_owned());
        }
        let mounts = vec![
            parts::read_only_mount(SEED_VOLUME, SEED_PATH),
            parts::mount(DATA_VOLUME, VOLUME_PATH),
        ];
        self.container(LOAD_CONTAINER, command, mounts)
    }

    /// For etcd's tool, or for our own `fetch` where that is too old.
    fn bump_flag(&self) -> Option<String> {
        let bump = self.founding.bump;
        (bump > 0).then(|| format!("--bump-revision={bump}"))
    }

    fn container(&self, name: &str, command: Vec<String>, mounts: Vec<VolumeMount>) -> Container {
        let sealed_key = BootstrapKeys::of(self.member).sealed;
        let mut variables = vec![parts::from_config_map(self.desired, "SEALED", sealed_key)];
        variables.extend(self.member.version.tool_environment());
        let settings = self.ledger.settings_of(self.member);
        Container {
            env: Some(variables),
            volume_mounts: Some(mounts),
            ..parts::container(name, self.member, &settings, command)
        }
    }
}

fn seed_mount() -> VolumeMount {
    parts::mount(SEED_VOLUME, SEED_PATH)
}

fn key_volume(staged: &Staged) -> Volume {
    let source = SecretVolumeSource {
        secret_name: Some(staged.key_secret.clone()),
        // The Secret goes when the restore ends, and the Pod must still be able to restart.
        optional: Some(true),
        ..SecretVolumeSource::default()
    };
    Volume {
        name: KEY_VOLUME.into(),
        secret: Some(source),
        ..Volume::default()
    }
}
