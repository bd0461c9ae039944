//! The spec, checked and with its defaults filled in.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{
    EtcdCluster,
    cluster::{
        AutoCompaction, EtcdClusterSpec, EtcdPolicy, MAX_LEARNERS, MAX_SIZE, OWNED_FLAGS,
        PodPolicy, QUOTA_FLAG, RecoveryPolicy,
    },
    digest, names, quantity,
    version::Version,
};
use k8s_openapi::{
    api::core::v1::PersistentVolumeClaimSpec, apimachinery::pkg::api::resource::Quantity,
};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use super::{Protection, Security, Storage};

pub const DEFAULT_CLAIM_BYTES: u64 = 10 << 30;
pub const SNAPSHOT_COUNT_FLAG: &str = "snapshot-count";
/// etcd's default from 3.6 on.
pub const SNAPSHOT_COUNT: u64 = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Desired {
    pub name: String,
    pub namespace: String,
    pub generation: i64,
    pub size: usize,
    pub learners: usize,
    pub version: Option<Version>,
    pub settings: Arc<Settings>,
    pub settings_digest: String,
    /// `None` leaves it to the pinned default.
    pub storage: Option<Storage>,
    pub retain: bool,
    pub paused: bool,
    pub failover_after: Duration,
    pub recover_automatically_after: Option<Duration>,
    /// The cluster ID that the user has agreed to recover.
    pub recover_on_request: Option<u64>,
    pub defragment: Option<FreeSpace>,
    pub hash_check_interval: Duration,
    pub restore_from: Option<String>,
    pub has_auth: bool,
    pub has_network_policy: bool,
    pub protection: Protection,
    /// A field that the spec sets, and that etcd before 3.4 cannot honour.
    pub beyond_legacy: Option<&'static str>,
    /// With this set the other fields are not to be acted on, and members are only kept running.
    pub problem: Option<String>,
}

/// What a member's Pod is made from, apart from its version. A Pod is rolled when the digest of this changes.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Settings {
    pub repository: String,
    pub pod: PodPolicy,
    pub etcd: EtcdPolicy,
    #[serde(default, skip_serializing_if = "Security::is_off")]
    pub security: Security,
}

#[derive(Clone, Copy, Debug)]
pub struct FreeSpace {
    pub percent: u64,
    pub bytes: u64,
}

/// Keeps the first thing found wrong.
#[derive(Default)]
struct Checker(Option<String>);

impl Checker {
    fn require(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        if !holds {
            self.0.get_or_insert_with(problem);
        }
    }

    fn count(&mut self, field: &str, count: i32, most: i32) -> usize {
        self.require((0..=most).contains(&count), || {
            format!("spec.{field} must be from 0 to {most}")
        });
        count.clamp(0, most) as usize
    }

    fn duration(&mut self, field: &str, text: Option<&String>, default_seconds: u64) -> Duration {
        let parsed = text.map(|text| quantity::duration(text));
        self.require(parsed != Some(None), || {
            format!("spec.{field} must be a duration such as 5m")
        });
        parsed
            .flatten()
            .unwrap_or(Duration::from_secs(default_seconds))
    }

    fn bytes(&mut self, field: &str, amount: Option<&Quantity>, default: u64) -> u64 {
        let parsed =
            amount.map(|amount| quantity::bytes(&amount.0).filter(|bytes| *bytes >= 1 << 20));
        self.require(parsed != Some(None), || {
            format!("spec.{field} must be a size of at least 1Mi, such as 8Gi")
        });
        parsed.flatten().unwrap_or(default)
    }
}

impl Desired {
    pub fn of(cluster: &EtcdCluster) -> Self {
        let (spec, mut check) = (&cluster.spec, Checker::default());
        let settings = Settings::of(spec);
        settings.check(&mut check);

        let text = spec.version.as_deref().filter(|text| !text.is_empty());
        let version = text
            .map(|text| text.parse().and_then(Version::supported))
            .transpose()
            .unwrap_or_else(|error| {
                check.require(false, || format!("spec.version: {error}"));
                None
            });
        let learners = check.count("learners", spec.learners.unwrap_or(0), MAX_LEARNERS);
        check.require(learners == 0 || version.is_none_or(Version::allows_many_learners), || {
            "spec.learners needs etcd 3.6 or later: raise spec.version, or set spec.learners to 0".into()
        });

        let recovery = spec.quorum_recovery.clone().unwrap_or_default();
        let recover_after = check.duration("quorumRecovery.after", recovery.after.as_ref(), 300);
        let maintenance = spec.maintenance.clone().unwrap_or_default();
        let defragment = maintenance.defragment.unwrap_or_default();
        let free_space = FreeSpace {
            percent: defragment.min_free_percent.unwrap_or(50).clamp(10, 95) as u64,
            bytes: check.bytes(
                "maintenance.defragment.minFreeBytes",
                defragment.min_free_bytes.as_ref(),
                100 << 20,
            ),
        };
        let agreed = cluster.annotations().get(names::RECOVER_QUORUM_ANNOTATION);
        let is_issued = spec
            .tls
            .as_ref()
            .is_some_and(|tls| tls.auto.is_some() || tls.cert_manager.is_some());
        let beyond_legacy = spec
            .auth
            .as_ref()
            .map(|_| "auth")
            .or(is_issued.then_some("TLS.auto or TLS.certManager"));
        let mut desired = Self {
            name: cluster.name_any(),
            namespace: cluster.namespace().unwrap_or_default(),
            generation: cluster.metadata.generation.unwrap_or(0),
            size: check.count("size", spec.size, MAX_SIZE),
            learners,
            version,
            settings_digest: digest(&settings),
            settings: Arc::new(settings),
            storage: storage(spec, &mut check),
            retain: spec.storage.as_ref().and_then(|storage| storage.retain) == Some(true),
            paused: spec.paused == Some(true),
            failover_after: check.duration(
                "failover.after",
                spec.failover.as_ref().and_then(|it| it.after.as_ref()),
                300,
            ),
            recover_automatically_after: (recovery.policy == Some(RecoveryPolicy::Automatic))
                .then_some(recover_after),
            recover_on_request: agreed.and_then(|id| u64::from_str_radix(id.trim(), 16).ok()),
            defragment: defragment
                .enabled
                .unwrap_or(spec.size >= 3)
                .then_some(free_space),
            hash_check_interval: check.duration(
                "maintenance.hashCheckInterval",
                maintenance.hash_check_interval.as_ref(),
                6 * 3600,
            ),
            restore_from: spec.restore_from.clone().filter(|name| !name.is_empty()),
            has_auth: spec.auth.as_ref().is_some_and(|auth| auth.is_enabled()),
            has_network_policy: spec.network_policy.is_some(),
            protection: Protection::default(),
            beyond_legacy,
            problem: check.0,
        };
        version
            .into_iter()
            .for_each(|version| desired.check_against(version));
        desired
    }

    /// Refuses what this version, which the spec names or the cluster runs, cannot do.
    pub fn check_against(&mut self, version: Version) {
        let counts_revisions = self
            .settings
            .etcd
            .auto_compaction
            .as_ref()
            .is_some_and(AutoCompaction::counts_revisions);
        let lacking = match self.beyond_legacy.filter(|_| version.is_legacy()) {
            Some(field) => Some((field, "3.4")),
            None => (counts_revisions && !version.has_compaction_modes())
                .then_some(("etcd.autoCompaction.mode", "3.3")),
        };
        self.problem = self.problem.take().or(lacking.map(|(field, least)| {
            format!("spec.{field} needs etcd {least} or later: leave it out until the cluster has left {version}")
        }));
    }

    /// Adds what the spec alone cannot say, because it lies in Secrets.
    pub fn protect(&mut self, security: Security, protection: Protection) {
        Arc::make_mut(&mut self.settings).security = security;
        (self.settings_digest, self.protection) = (digest(&self.settings), protection);
    }

    /// The name of a Service in the cluster's namespace.
    pub fn host(&self, service: &str) -> String {
        format!("{service}.{}.svc{}", self.namespace, self.settings.domain())
    }

    /// The name of a member under the headless Service.
    pub fn headless_host(&self, member: &str) -> String {
        self.host(&format!("{member}.{}", self.name))
    }

    /// A Service's client port.
    pub fn service_url(&self, service: &str, tls: bool) -> String {
        format!(
            "{}://{}:{}",
            names::scheme(tls),
            self.host(service),
            names::CLIENT_PORT
        )
    }
}

fn storage(spec: &EtcdClusterSpec, check: &mut Checker) -> Option<Storage> {
    if spec.storage.as_ref().and_then(|storage| storage.ephemeral) == Some(true) {
        return Some(Storage::Ephemeral);
    }
    let mut claim = spec.pod.as_ref()?.persistent_volume_claim_spec.clone()?;
    let requests = claim
        .resources
        .take()
        .and_then(|resources| resources.requests)
        .unwrap_or_default();
    let field = "pod.persistentVolumeClaimSpec.resources.requests.storage";
    let (bytes, class) = (
        check.bytes(field, requests.get("storage"), DEFAULT_CLAIM_BYTES),
        claim.storage_class_name.take(),
    );
    // Spelling out a default must not replace every volume.
    claim
        .access_modes
        .take_if(|modes| modes.is_empty() || *modes == ["ReadWriteOnce"]);
    claim.volume_mode.take_if(|mode| mode == "Filesystem");
    let options = if claim == PersistentVolumeClaimSpec::default() {
        String::new()
    } else {
        digest(&claim)
    };
    Some(Storage::Claim {
        class,
        bytes,
        options,
    })
}

impl Settings {
    fn of(spec: &EtcdClusterSpec) -> Self {
        let mut pod = spec.pod.clone().unwrap_or_default();
        // None of these reaches a Pod, so none may restart one.
        (
            pod.persistent_volume_claim_spec,
            pod.busybox_image,
            pod.dns_timeout_in_second,
        ) = (None, None, None);
        pod.cluster_domain.take_if(|domain| domain.is_empty());
        pod.anti_affinity.take_if(|required| !*required);
        pod.resources
            .take_if(|resources| *resources == Default::default());
        Self {
            repository: spec.repository().to_owned(),
            pod,
            etcd: spec.etcd.clone().unwrap_or_default(),
            security: Security::default(),
        }
    }

    fn check(&self, check: &mut Checker) {
        check.bytes(
            "etcd.quotaBackendBytes",
            self.etcd.quota_backend_bytes.as_ref(),
            0,
        );
        for flag in OWNED_FLAGS {
            check.require(self.user_sets(flag).is_none(), || {
                format!("the operator owns etcd's --{flag}: remove it from spec.etcd.extraArgs and spec.pod.etcdEnv")
            });
        }
        for flag in self.etcd.extra_args.iter().flat_map(|flags| flags.keys()) {
            let plain = flag.chars().all(|letter| {
                letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-'
            });
            check.require(plain && flag.starts_with(|first| first != '-'), || {
                format!("spec.etcd.extraArgs: write {flag:?} as a flag's name without dashes, such as snapshot-count")
            });
            check.require(self.pod.variable(flag).is_none(), || {
                format!("etcd refuses --{flag} in both spec.etcd.extraArgs and spec.pod.etcdEnv: keep one")
            });
        }
        let fields = [
            (
                QUOTA_FLAG,
                "quotaBackendBytes",
                self.etcd.quota_backend_bytes.is_some(),
            ),
            (
                "auto-compaction-mode",
                "autoCompaction",
                self.etcd.auto_compaction.is_some(),
            ),
            (
                "auto-compaction-retention",
                "autoCompaction",
                self.etcd.auto_compaction.is_some(),
            ),
        ];
        for (flag, field, set) in fields {
            check.require(!set || self.user_sets(flag).is_none(), || {
                format!("spec.etcd.{field} sets --{flag}: remove it from spec.etcd.extraArgs and spec.pod.etcdEnv")
            });
        }
    }

    pub fn user_sets(&self, flag: &str) -> Option<&str> {
        self.etcd.given(&self.pod, flag)
    }

    pub fn quota_bytes(&self) -> u64 {
        self.etcd.quota_bytes(&self.pod)
    }

    /// What follows `.svc` in a host name: nothing, or a domain with its leading dot.
    pub fn domain(&self) -> String {
        self.pod
            .cluster_domain
            .as_ref()
            .map(|domain| format!(".{}", domain.trim_matches('.')))
            .unwrap_or_default()
    }
}
