//! The spec without the change that waits, but with whatever of it cannot wait.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::digest;
use etcd_operator_etcd::Alarm;

use crate::{
    model::{CrashCause, Desired, Run, Settings, Shortage, Storage},
    plan::{
        safety::MayDeletePod,
        view::{MemberView, View},
    },
};

/// Certificates with less than this left, when the window next opens, are not waited with.
const CERTIFICATE_MARGIN: Duration = Duration::from_secs(7 * 86_400);
/// A Pod that is silent for less than this may only be starting.
const START_TIME: Duration = Duration::from_secs(300);
/// From this share of its quota on, a database counts as full.
const FULL_PERCENT: u64 = 80;

/// What the rules are shown.
pub struct Held {
    pub desired: Desired,
    /// It has a quota or certificates that the members must be restarted for.
    pub has_urgent_settings: bool,
    /// It has larger volumes that the members must be replaced for.
    pub has_urgent_storage: bool,
}

impl Held {
    pub fn of(view: &View) -> Self {
        let mut held = Self {
            desired: view.want.clone(),
            has_urgent_settings: false,
            has_urgent_storage: false,
        };
        // A refusal is to be shown now, and not when the window opens.
        if view.course.refusal.is_none() {
            held.desired.version = Some(view.course.base);
        }
        if let Some(founder) = view.founders.first() {
            // Any other settings would have the founding undone.
            held.keep_settings(view, founder, view.ledger.settings_of(founder.record));
            held.keep_storage(view, founder);
        } else if let Some(model) = typical_voter(view) {
            held.choose_settings(view, model);
            held.has_urgent_storage = needs_larger_volumes(view);
            if !held.has_urgent_storage {
                held.keep_storage(view, model);
            }
        }
        held
    }

    fn choose_settings(&mut self, view: &View, model: &MemberView) {
        let wanted = &*view.want.settings;
        let mut settings = Settings::clone(&view.ledger.settings_of(model.record));
        let lacks_them = |voter: &MemberView| lacks_better_settings(view, voter);
        if view.voters().any(lacks_them) || has_last_resort_failed(view) {
            return;
        }
        if needs_larger_quota(view) {
            self.has_urgent_settings = true;
            if !settings.take_quota_of(wanted) {
                return;
            }
        }
        if needs_new_security(view) {
            self.has_urgent_settings = true;
            settings.security = wanted.security.clone();
        }
        self.keep_settings(view, model, Arc::new(settings));
    }

    fn keep_settings(&mut self, view: &View, model: &MemberView, settings: Arc<Settings>) {
        let wanted = &view.want.settings.security;
        let protection = &mut self.desired.protection;
        if settings.security.has_peer_tls() != wanted.has_peer_tls() {
            protection.peers = view.want.address_of(model.record);
        }
        // Members without the token key would lock the operator out.
        if settings.security.token_key != wanted.token_key {
            protection.accounts = None;
        }
        self.desired.settings_digest = if settings == view.ledger.settings_of(model.record) {
            model.record.settings.clone()
        } else {
            digest(&*settings)
        };
        self.desired.settings = settings;
    }

    /// Growing a PVC in place disrupts nobody, and is not held back.
    fn keep_storage(&mut self, view: &View, model: &MemberView) {
        // A PVC's other options come from the spec, which no longer has the old ones.
        let can_be_made = match (&model.record.storage, view.storage()) {
            (Storage::Claim { options, .. }, Some(Storage::Claim { options: new, .. })) => {
                options == new
            }
            (Storage::Claim { options, .. }, _) => options.is_empty(),
            (Storage::Ephemeral, _) => true,
        };
        let is_founder = view.ledger.founding_of(model.record).is_some();
        if can_be_made && (is_founder || view.needs_new_volume(model)) {
            self.desired.storage = Some(model.record.storage.clone());
        }
    }
}

/// One with the settings that most voters have. In a tie, those that the change has not reached.
///
/// One that is down for another cause comes last, since it would not show that its settings are bad.
fn typical_voter<'a>(view: &'a View) -> Option<&'a MemberView<'a>> {
    let own = || view.voters().filter(|voter| !voter.record.adopted);
    own().max_by_key(|voter| {
        let alike = own().filter(|other| other.record.settings == voter.record.settings);
        let is_outdated = voter.record.settings != view.want.settings_digest;
        let can_vouch = !has_other_fault(voter);
        (
            can_vouch,
            alike.count(),
            is_outdated,
            view.needs_new_volume(voter),
        )
    })
}

/// Whether the voter has a fault that no setting explains.
fn has_other_fault(voter: &MemberView) -> bool {
    voter.loss.is_some()
        || voter.run() == Some(&Run::Finished)
        || voter.node.is_unreachable_or_gone()
        || voter.cordoned_node.is_some()
        || voter.lacks(Shortage::VolumesNode)
}

/// Whether the voter cannot run with the settings that it has, so that the spec's are its repair.
fn lacks_better_settings(view: &View, voter: &MemberView) -> bool {
    if has_other_fault(voter) || voter.healthy {
        return false;
    }
    let lacks_means = match voter.run() {
        Some(Run::Crashed(crash)) => crash.cause == CrashCause::Environment,
        Some(Run::Unschedulable(_) | Run::CannotStart(_)) => true,
        _ => false,
    };
    let is_healthy_twin =
        |other: &MemberView| other.healthy && other.record.settings == voter.record.settings;
    // In a long outage, a member that has only just gone silent has been down for all that time.
    let silent_for = view.seen.clocks.down_alike_for(voter.name(), view.seen.now);
    let has_had_time = voter.pod.is_none() || voter.pod_age.min(silent_for) >= START_TIME;
    let is_silent = has_had_time && MayDeletePod::stuck(view, voter).is_some();
    let is_stuck = voter.is_failing() || is_silent;
    lacks_means || (is_stuck && !view.members.iter().any(is_healthy_twin))
}

/// Whether a restore or a recovery has failed, with no old members to go back to. Those can no longer
/// show whether their settings were the cause.
fn has_last_resort_failed(view: &View) -> bool {
    let has_lost_voter = view.voters().any(|voter| voter.loss.is_some());
    view.header.failure.is_some() && view.quorum.is_none() && has_lost_voter
}

fn is_full(view: &View, member: &MemberView) -> bool {
    let quota = view.ledger.settings_of(member.record).quota_bytes();
    let has_alarm = view
        .quorum
        .is_some_and(|quorum| quorum.has_alarm(Alarm::NoSpace));
    let mut reports = view.members.iter().filter_map(|member| member.report);
    has_alarm || reports.any(|report| report.status.db_bytes >= quota / 100 * FULL_PERCENT)
}

fn needs_larger_quota(view: &View) -> bool {
    let wanted = view.want.settings.quota_bytes();
    let growth = view.header.growth.as_ref();
    let has_grown = growth.is_some_and(|growth| growth.quota_bytes >= wanted);
    view.members.iter().any(|member| {
        let lacks_it = view.ledger.settings_of(member.record).quota_bytes() < wanted;
        lacks_it && (has_grown || is_full(view, member))
    })
}

fn needs_larger_volumes(view: &View) -> bool {
    let Some(Storage::Claim { bytes: wanted, .. }) = view.storage() else {
        return false;
    };
    let growth = view.header.growth.as_ref();
    let has_grown = growth.is_some_and(|growth| growth.claim_bytes >= *wanted);
    view.voters().any(|voter| {
        let lacks_it = voter.claim.is_some_and(|pvc| pvc.requested_bytes < *wanted);
        lacks_it && (has_grown || is_full(view, voter))
    })
}

fn needs_new_security(view: &View) -> bool {
    let wanted = &view.want.settings.security;
    if view.holds_for_every_member(|security| security == wanted) {
        return false;
    }
    let protection = &view.want.protection;
    let is_cut_off = |member: &MemberView| {
        let distrusts = member.pod.is_some_and(|pod| {
            pod.security.distrusts_peers(protection) || pod.security.distrusts_operator(protection)
        });
        distrusts || member.denies_operator()
    };
    // A restore sets the spec's users, which takes the spec's token key.
    expires_soon(view) || view.members.iter().any(is_cut_off) || !view.seen.restores.is_empty()
}

fn expires_soon(view: &View) -> bool {
    let now = view.seen.now;
    let opening = match &view.want.window {
        Some(Ok(window)) => window.closed_until(now).unwrap_or(now),
        _ => now,
    };
    let deadline = opening.saturating_add(CERTIFICATE_MARGIN);
    let expiry = view.want.protection.expiry;
    expiry.is_some_and(|expiry| deadline.is_ok_and(|deadline| expiry < deadline))
}
