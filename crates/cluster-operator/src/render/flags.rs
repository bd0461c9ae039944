//! etcd's command line. The bootstrap settings are not here: they come from the ConfigMap, as environment.

use etcd_operator_api::{
    cluster::{AutoCompaction, MAX_LEARNERS, QUOTA_FLAG},
    names::{CLIENT_PORT, METRICS_PORT, PEER_PORT, scheme},
    quantity,
    security::literal,
    version::Version,
};

use super::secret;
use crate::model::{Desired, Member, SNAPSHOT_COUNT, SNAPSHOT_COUNT_FLAG, Settings};

pub const VOLUME_PATH: &str = "/var/etcd";
/// Below the volume's root, which may hold `lost+found`.
pub const DATA_PATH: &str = "/var/etcd/data";
pub const METRICS_FLAG: &str = "listen-metrics-urls";

pub fn flags(want: &Desired, member: &Member, settings: &Settings) -> Vec<String> {
    let (security, tls) = (&settings.security, settings.security.has_client_tls());
    // The headless Service names voters only.
    let subdomain = if member.standing {
        String::new()
    } else {
        format!(".{}", want.name)
    };
    let host = format!(
        "{}{subdomain}.{}.svc{}",
        member.name,
        want.namespace,
        settings.domain()
    );
    // To Go, 0.0.0.0 means every address of both IP families.
    let listen = |port, tls| format!("{}://0.0.0.0:{port}", scheme(tls));
    let client_listeners = [tls]
        .into_iter()
        .chain(security.accept_plaintext.then_some(false));
    let users_metrics = settings
        .user_sets(METRICS_FLAG)
        .unwrap_or_default()
        .split(',')
        .map(str::trim);
    let users_metrics =
        users_metrics.filter(|url| !url.is_empty() && !url.ends_with(&format!(":{METRICS_PORT}")));
    let mut flags = vec![
        ("name", member.name.clone()),
        ("data-dir", DATA_PATH.to_owned()),
        ("initial-cluster-token", member.token.clone()),
        ("initial-advertise-peer-urls", member.peer_url.clone()),
        (
            "advertise-client-urls",
            format!("{}://{host}:{CLIENT_PORT}", scheme(tls)),
        ),
        (
            "listen-peer-urls",
            listen(PEER_PORT, member.tls_peer_host().is_some()),
        ),
        (
            "listen-client-urls",
            client_listeners
                .map(|tls| listen(CLIENT_PORT, tls))
                .collect::<Vec<_>>()
                .join(","),
        ),
    ];
    if member.version.has_metrics_port() {
        let urls: Vec<_> = users_metrics
            .map(str::to_owned)
            .chain([listen(METRICS_PORT, false)])
            .collect();
        flags.push((METRICS_FLAG, urls.join(",")));
    }
    if member.version.allows_many_learners() {
        // Must be equal on all members, so it does not follow `spec.learners`. One more for a joiner.
        flags.push(("max-learners", (MAX_LEARNERS + 1).to_string()));
    }
    if settings.user_sets("pre-vote").is_none() && !member.version.is_legacy() {
        // Off by default in 3.4, where a returning member would depose a healthy leader.
        flags.push(("pre-vote", "true".to_owned()));
    }
    if settings.user_sets(SNAPSHOT_COUNT_FLAG).is_none() {
        // The planner counts on this to clear the log on the way to 3.6.
        flags.push((SNAPSHOT_COUNT_FLAG, SNAPSHOT_COUNT.to_string()));
    }
    if let Some(bytes) = settings
        .etcd
        .quota_backend_bytes
        .as_ref()
        .and_then(|amount| quantity::bytes(&amount.0))
    {
        flags.push((QUOTA_FLAG, bytes.to_string()));
    }
    if ["auto-compaction-mode", "auto-compaction-retention"]
        .iter()
        .all(|flag| settings.user_sets(flag).is_none())
    {
        flags.extend(compaction(
            member.version,
            settings.etcd.auto_compaction.as_ref(),
        ));
    }
    let protection = secret::flags(want, member, security);
    flags.extend(
        protection
            .iter()
            .map(|(flag, value)| (flag.as_str(), value.clone())),
    );
    let extra = settings
        .etcd
        .extra_args
        .iter()
        .flatten()
        .filter(|(flag, _)| *flag != METRICS_FLAG);
    flags.extend(extra.map(|(flag, value)| (flag.as_str(), value.clone())));
    flags
        .into_iter()
        .map(|(flag, value)| literal(&format!("--{flag}={value}")))
        .collect()
}

fn compaction(version: Version, policy: Option<&AutoCompaction>) -> Vec<(&'static str, String)> {
    let retention = policy.map_or("1h", |it| &it.retention);
    if !version.has_compaction_modes() {
        let hours =
            quantity::duration(retention).map(|span| span.as_secs().div_ceil(3600).to_string());
        return vec![(
            "auto-compaction-retention",
            hours.unwrap_or_else(|| retention.to_owned()),
        )];
    }
    let mode = policy
        .and_then(|it| it.mode.as_deref())
        .unwrap_or("periodic");
    vec![
        ("auto-compaction-mode", mode.to_owned()),
        ("auto-compaction-retention", retention.to_owned()),
    ]
}
