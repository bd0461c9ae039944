//! `spec.storage.autoGrow`: raises the PVCs, and then the quota, before the data fills them.
//!
//! This only records the sizes. They are then rolled out as an edit of the spec would be.

use etcd_operator_api::{quantity, reason::ClusterEvent};

use crate::{
    model::{Growth, Measurement, QUOTAS_PER_VOLUME, Reason, Storage},
    plan::{
        decision::{Decision, Write},
        view::View,
    },
};

/// Each raise restarts the members, so a small quota does more than double.
const LEAST_RAISE: u64 = 1 << 30;

pub fn raise(view: &View) -> Option<Decision> {
    let largest_quota = view.largest_quota()?;
    let now = Measurement {
        at: view.seen.now,
        bytes: view.data_bytes()?,
    };
    let Some(growth) = &view.header.growth else {
        let first = Growth {
            measured: now,
            ..Growth::default()
        };
        return Some(record(view, first).quietly());
    };
    if let Some(decision) = fit_pvcs_to_quota(view, growth) {
        return Some(decision);
    }
    let quota = view.want.settings.quota_bytes();
    let next_quota = quota
        .saturating_add(quota.max(LEAST_RAISE))
        .min(largest_quota);
    if !view.is_time_to_grow() || next_quota <= quota {
        return None;
    }
    let needed = next_quota * QUOTAS_PER_VOLUME;
    if view.volume_bytes()? < needed {
        return raise_pvcs(view, growth, needed);
    }
    let raised = Growth {
        quota_bytes: next_quota,
        measured: now,
        measured_before: Some(growth.measured),
        ..growth.clone()
    };
    // The spec follows the ledger only from the next look on.
    if growth.quota_bytes >= next_quota {
        return None;
    }
    let size = quantity::text(next_quota);
    let note = Reason::RollingOut.because(format!("raising the quota to {size}"));
    Some(record(view, raised).announcing(ClusterEvent::CapacityRaised, note))
}

/// Under a quota that the user has raised, the volumes could fill before it is time to grow.
fn fit_pvcs_to_quota(view: &View, growth: &Growth) -> Option<Decision> {
    let volume = view.volume_bytes()?;
    let quota = view.want.settings.quota_bytes();
    let needed = quota.saturating_mul(QUOTAS_PER_VOLUME);
    let allowed = needed.min(view.want.grow_up_to?);
    if !view.quota_overfills(volume) || allowed <= volume {
        return None;
    }
    raise_pvcs(view, growth, allowed)
}

/// `None` once that has been asked for. The quota waits until every volume has the size.
fn raise_pvcs(view: &View, growth: &Growth, claim_bytes: u64) -> Option<Decision> {
    if growth.claim_bytes >= claim_bytes {
        return None;
    }
    let raised = Growth {
        claim_bytes,
        ..growth.clone()
    };
    let size = quantity::text(claim_bytes);
    let note = Reason::ExpandingVolume.because(format!("raising the claims to {size}"));
    Some(record(view, raised).announcing(ClusterEvent::CapacityRaised, note))
}

fn record(view: &View, growth: Growth) -> Write {
    Write::record(view, |ledger| {
        let header = ledger.header_mut();
        if let Some(Storage::Claim { bytes, .. }) = &mut header.default_storage {
            *bytes = growth.claim_bytes.max(*bytes);
        }
        header.growth = Some(growth);
    })
}
