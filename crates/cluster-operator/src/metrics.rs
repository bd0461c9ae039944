//! Each cluster's state, for Prometheus. No label names a member, so replacing members adds no series.

use etcd_operator_api::{cluster::EtcdClusterStatus, condition};
use etcd_operator_etcd::Status;
use etcd_operator_runtime::queue::Key;
use prometheus::{IntGaugeVec, register_int_gauge_vec};

use crate::plan::View;

type Reading = fn(&View, &EtcdClusterStatus) -> Option<i64>;

const OF_EACH: [(&str, &str, Reading); 10] = [
    (
        "ready",
        "1 while the cluster is healthy and matches its spec",
        |_, status| holds(status, condition::READY),
    ),
    ("available", "1 while a quorum serves", |_, status| {
        holds(status, condition::AVAILABLE)
    }),
    (
        "healthy_members",
        "Members that answer and have caught up",
        |_, it| Some(it.members.ready.len() as i64),
    ),
    (
        "voters",
        "Voting members, unless the cluster hibernates",
        |view, status| {
            Some(if view.header.history.is_some() {
                status.size.into()
            } else {
                0
            })
        },
    ),
    ("healthy_voters", "Those that are healthy", |view, _| {
        Some(view.voters().filter(|it| it.healthy).count() as i64)
    }),
    (
        "db_size_bytes",
        "The largest member's database file",
        |view, _| most(view, |it| it.db_bytes),
    ),
    (
        "db_size_in_use_bytes",
        "What of it holds data",
        |view, _| most(view, |it| it.db_bytes_in_use),
    ),
    (
        "quota_bytes",
        "The size at which writes are refused",
        |view, _| view.want.settings.quota_bytes().try_into().ok(),
    ),
    ("alarms", "The alarms that etcd has raised", |view, _| {
        most(view, |it| it.alarms.len() as u64)
    }),
    (
        "certificate_expiry_timestamp_seconds",
        "When the first certificate in use expires",
        |_, status| {
            Some(
                status
                    .certificate_expiry
                    .as_ref()?
                    .parse::<jiff::Timestamp>()
                    .ok()?
                    .as_second(),
            )
        },
    ),
];

fn holds(status: &EtcdClusterStatus, type_: &str) -> Option<i64> {
    Some(
        condition::find(&status.conditions, type_)
            .is_some_and(|it| it.holds())
            .into(),
    )
}

fn most(view: &View, of: fn(&Status) -> u64) -> Option<i64> {
    view.members
        .iter()
        .filter_map(|member| Some(of(&member.report?.status)))
        .max()?
        .try_into()
        .ok()
}

pub struct Metrics(Vec<(IntGaugeVec, Reading)>);

impl Metrics {
    pub fn register() -> prometheus::Result<Self> {
        let register = |(name, help, reading): (&str, &str, Reading)| {
            Ok((
                register_int_gauge_vec!(
                    format!("etcd_operator_cluster_{name}"),
                    help,
                    &["namespace", "name"]
                )?,
                reading,
            ))
        };
        OF_EACH
            .into_iter()
            .map(register)
            .collect::<prometheus::Result<_>>()
            .map(Self)
    }

    pub fn set(&self, key: &Key, view: &View, status: &EtcdClusterStatus) {
        self.0
            .iter()
            .for_each(|(gauge, reading)| key.set_gauge(gauge, reading(view, status)));
    }

    pub fn forget(&self, key: &Key) {
        self.0
            .iter()
            .for_each(|(gauge, _)| key.set_gauge(gauge, None));
    }
}
