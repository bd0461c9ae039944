//! The conditions that warn of trouble to come, in a cluster that may well be Ready.
//!
//! Their messages hold no figure that changes with each write, or status would never be at rest.

use etcd_operator_api::{
    condition::{Condition, SPREAD, SUFFICIENT_CAPACITY},
    quantity,
    reason::{CapacityReason, SpreadReason},
};
use etcd_operator_planner::{
    model::QUOTAS_PER_VOLUME,
    plan::{Crowding, View},
};

pub fn not_spread(view: &View) -> Option<Condition> {
    let (reason, place) = match view.crowding()? {
        Crowding::Node(node) => (SpreadReason::SharedNode, format!("node {node}")),
        Crowding::Zone(zone) => (SpreadReason::SharedZone, format!("zone {zone}")),
    };
    let message = format!(
        "the loss of the {place} would end the quorum. {}",
        outlook(view)
    );
    Some(Condition::new(SPREAD, false, reason, message))
}

fn outlook(view: &View) -> String {
    let Some(place) = view.better_place() else {
        return "No better node is open to the members: add one, or uncordon one".to_owned();
    };
    let by_hand = format!(
        "kubectl etcd rebuild {} --node {}",
        place.voter, place.nodes[0]
    );
    if let Some(failure) = view.failure_of_move(&place) {
        format!("A move was given up, because {failure}. Once that is mended: {by_hand}")
    } else if view.course.base.is_legacy() {
        format!("To move a member: {by_hand}")
    } else if view.rebalances() {
        "A member is moved once the cluster is whole and idle".to_owned()
    } else {
        format!("Set spec.placement.rebalance to true, or: {by_hand}")
    }
}

pub fn insufficient_capacity(view: &View) -> Option<Condition> {
    too_little_memory(view)
        .or_else(|| too_small_volume(view))
        .or_else(|| at_growth_limit(view))
}

fn too_little_memory(view: &View) -> Option<Condition> {
    let limits = view.want.settings.pod.resources.as_ref()?.limits.as_ref()?;
    let limit = &limits.get("memory")?.0;
    if view.data_bytes()? < quantity::bytes(limit)? / 2 {
        return None;
    }
    let message = format!(
        "the data takes over half of the members' memory limit of {limit}, so they may be killed. \
         Raise spec.pod.resources.limits.memory"
    );
    Some(insufficient(CapacityReason::MemoryTooSmall, message))
}

fn too_small_volume(view: &View) -> Option<Condition> {
    let volume = view.volume_bytes()?;
    if !view.quota_overfills(volume) {
        return None;
    }
    let quota = view.want.settings.quota_bytes();
    let needed = quantity::text(quota.saturating_mul(QUOTAS_PER_VOLUME));
    let remedy = match view.want.grow_up_to {
        None => format!("Ask for {needed} in spec.pod.persistentVolumeClaimSpec"),
        Some(limit) if view.quota_overfills(limit) => {
            format!("Raise spec.storage.autoGrow.upTo to {needed}")
        }
        Some(_) => "Wait for the claims to grow".to_owned(),
    };
    let message = format!(
        "a volume of {} can fill before the quota of {} is reached. {remedy}, or lower \
         spec.etcd.quotaBackendBytes",
        quantity::text(volume),
        quantity::text(quota),
    );
    Some(insufficient(CapacityReason::VolumeTooSmall, message))
}

fn at_growth_limit(view: &View) -> Option<Condition> {
    let quota = view.want.settings.quota_bytes();
    if view.largest_quota()? > quota || !view.is_half_full() {
        return None;
    }
    let message = format!(
        "the data takes over half of the quota of {}, which cannot grow further. Raise \
         spec.storage.autoGrow.upTo, or delete keys",
        quantity::text(quota)
    );
    Some(insufficient(CapacityReason::GrowthLimitReached, message))
}

fn insufficient(reason: CapacityReason, message: String) -> Condition {
    Condition::new(SUFFICIENT_CAPACITY, false, reason, message)
}
