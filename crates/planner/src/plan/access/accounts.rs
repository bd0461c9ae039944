//! Sets etcd's users and roles.

use crate::{
    model::{AccountsPause, Reason, Subject},
    plan::{
        decision::{Decision, Write},
        view::{Quorum, View},
    },
};

/// Sets them once every member has the present token key. Before that, the operator has only root's
/// password, which this may change.
pub fn set(view: &View) -> Option<Decision> {
    let token_key = &view.want.settings.security.token_key;
    if !view.holds_for_every_member(|security| security.token_key == *token_key) {
        return None;
    }
    if view.seen.accounts_pause == Some(AccountsPause::InRecheck) {
        return None;
    }
    set_through(view, view.quorum?)
}

/// Sets them, unless that was lately done. Also asked of founders, so that none serves a client
/// with authentication off or with a backup's old passwords.
pub fn set_through(view: &View, quorum: Quorum) -> Option<Decision> {
    let digest = view.want.protection.accounts?;
    let cluster_id = quorum.report.status.cluster_id;
    if view.seen.accounts_set == Some((cluster_id, digest)) {
        return None;
    }
    if let Some(why) = view.seen.refused.get(&Subject::Accounts) {
        return Some(Decision::wait(Reason::Refused, why));
    }
    if view.seen.accounts_pause.is_some() {
        return Some(Decision::wait(
            Reason::RollingOut,
            "setting the users, a few at a time",
        ));
    }
    Some(Write::set_accounts(quorum).quietly())
}

/// Whether the users of `spec.auth` cannot all be set. A restore then waits, or it would bring back
/// the backup's.
pub fn are_in_doubt(view: &View) -> bool {
    view.want.has_auth && view.want.protection.hold.is_some()
}
