//! The forms that a staging Pod may take, so that whatever admits the members admits it too.
//!
//! LimitRanges and admission policies cannot be read reliably, so the API server is asked: each
//! shape is tried in turn, until one is not refused.

use std::collections::BTreeMap;

use etcd_operator_api::quantity;
use k8s_openapi::{
    api::core::v1::ResourceRequirements, apimachinery::pkg::api::resource::Quantity,
};

/// One way to render a staging Pod.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    /// What its containers ask for.
    pub sizing: Sizing,
    /// It has all of the members' labels, as a policy may demand. They are left out if possible,
    /// because the members' anti-affinity may select by them.
    pub has_all_labels: bool,
}

/// How a staging Pod's resources follow from a member's. Two of its containers run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sizing {
    /// etcd has a member's, and the helpers ask for little. This fits on most nodes.
    #[default]
    SmallHelpers,
    /// Each container has a member's, which passes any rule for containers.
    AsMembers,
    /// Each has half, which passes any rule for the sum of a Pod.
    Halves,
}

impl Shape {
    /// The least intrusive comes first.
    pub fn all() -> impl Iterator<Item = Self> {
        [false, true].into_iter().flat_map(|has_all_labels| {
            [Sizing::SmallHelpers, Sizing::AsMembers, Sizing::Halves].map(|sizing| Self {
                sizing,
                has_all_labels,
            })
        })
    }

    /// Whether it differs from a member the least. Its refusal is the one worth reporting.
    pub fn is_like_a_member(self) -> bool {
        self.has_all_labels && self.sizing == Sizing::AsMembers
    }

    /// Whether the Pod gets this label of the members.
    pub fn inherits_label(self, key: &str) -> bool {
        self.has_all_labels || etcd_operator_api::metadata::is_for_platform(key)
    }
}

impl Sizing {
    /// For the containers that run etcd and its tools.
    pub fn of_etcd(self, members: &ResourceRequirements) -> ResourceRequirements {
        match self {
            Self::SmallHelpers | Self::AsMembers => members.clone(),
            Self::Halves => halved(members),
        }
    }

    /// For the containers that download and serve.
    pub fn of_helper(self, members: &ResourceRequirements) -> ResourceRequirements {
        match self {
            Self::SmallHelpers => small(),
            Self::AsMembers | Self::Halves => self.of_etcd(members),
        }
    }
}

fn small() -> ResourceRequirements {
    let amounts = |cpu: &str, memory: &str| {
        BTreeMap::from([
            ("cpu".into(), Quantity(cpu.into())),
            ("memory".into(), Quantity(memory.into())),
        ])
    };
    ResourceRequirements {
        requests: Some(amounts("100m", "64Mi")),
        limits: Some(amounts("1", "1Gi")),
        claims: None,
    }
}

fn halved(resources: &ResourceRequirements) -> ResourceRequirements {
    let mut halved = resources.clone();
    for amounts in halved.requests.iter_mut().chain(&mut halved.limits) {
        for amount in amounts.values_mut() {
            if let Some(half) = quantity::halved(&amount.0) {
                amount.0 = half;
            }
        }
    }
    halved
}
