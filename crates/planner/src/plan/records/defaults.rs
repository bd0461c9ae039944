//! Pins in the ledger what the spec may leave unsaid: the size to wake up to, and the storage.

use crate::{
    model::{DEFAULT_CLAIM_BYTES, QUOTAS_PER_VOLUME, Storage},
    plan::{
        decision::{Decision, Write},
        view::View,
    },
};

pub fn pin(view: &View) -> Option<Decision> {
    if view.want.problem.is_some() {
        return None;
    }
    let is_resized = view.want.size != 0 && view.want.size != view.header.size;
    let storage = storage_to_pin(view);
    if !is_resized && storage.is_none() {
        return None;
    }
    let write = Write::record(view, |ledger| {
        let header = ledger.header_mut();
        if is_resized {
            header.size = view.want.size;
        }
        if storage.is_some() {
            header.default_storage = storage;
        }
    });
    Some(write.quietly())
}

/// The new default storage, if the spec names none and the pinned one is missing or will not do.
fn storage_to_pin(view: &View) -> Option<Storage> {
    if view.want.storage.is_some() {
        return None;
    }
    let pvc_in_use = view
        .voters()
        .map(|voter| &voter.record.storage)
        .find(|storage| **storage != Storage::Ephemeral);
    match (&view.header.default_storage, pvc_in_use) {
        // Leaving the PVCs out of the spec is no request to give them up.
        (None | Some(Storage::Ephemeral), Some(pvc)) => Some(pvc.clone()),
        (None, None) => Some(usual_storage(view)),
        (Some(_), _) => None,
    }
}

fn usual_storage(view: &View) -> Storage {
    if !view.seen.has_default_class {
        return Storage::Ephemeral;
    }
    let needed = view
        .want
        .settings
        .quota_bytes()
        .saturating_mul(QUOTAS_PER_VOLUME);
    Storage::Claim {
        class: None,
        bytes: needed.max(DEFAULT_CLAIM_BYTES),
        options: String::new(),
    }
}
