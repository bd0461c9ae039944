//! The third step of a founding: the founders are seen to serve one cluster ID at the expected
//! revision, and are sealed.

use std::time::Duration;

use super::{undo, wording};
use crate::{
    model::{Founding, Loss, Source},
    plan::{
        access::accounts,
        decision::{Decision, Write},
        safety,
        view::{MemberView, Quorum, View},
    },
};

/// After this an empty cluster is founded without the founders that have not started, if the rest
/// are a majority.
const STRAGGLER_PATIENCE: Duration = Duration::from_secs(60);

/// `None` while the founders cannot be proven yet.
pub fn prove(view: &View, founding: &Founding) -> Option<Decision> {
    let quorum = Quorum::among(&view.founders)?;
    if !enough_founders_serve(view, founding, quorum) {
        return None;
    }
    let revision = quorum.report.status.revision;
    let expected = founding.least_revision;
    if revision < expected {
        let why = format!("the founders serve revision {revision}, below the {expected} expected");
        return Some(undo::fail(view, founding, &why));
    }

    // A survivor has the present users already, and its recovery must not wait.
    if !founding.source.is_survivor() {
        if accounts::are_in_doubt(view) {
            return None;
        }
        if let Some(decision) = accounts::set_through(view, quorum) {
            // Founders that predate `spec.auth` have no token key, and are undone instead.
            let is_outdated =
                |founder: &MemberView| founder.record.settings != view.want.settings_digest;
            if decision.is_wait() || view.founders.iter().any(is_outdated) {
                return None;
            }
            return Some(decision);
        }
    }
    Some(seal(view, founding, quorum))
}

fn serves_with(quorum: Quorum, founder: &MemberView) -> bool {
    let cluster_id = founder.report.map(|report| report.status.cluster_id);
    founder.healthy && cluster_id == Some(quorum.report.status.cluster_id)
}

fn enough_founders_serve(view: &View, founding: &Founding, quorum: Quorum) -> bool {
    let founders = view.founders.iter();
    let serving = founders
        .filter(|founder| serves_with(quorum, founder))
        .count();
    if serving == view.founders.len() {
        return true;
    }
    founding.source == Source::Nothing
        && view.since(founding.started_at) >= STRAGGLER_PATIENCE
        && serving >= safety::majority(founding.founders)
}

fn seal(view: &View, founding: &Founding, quorum: Quorum) -> Decision {
    let write = Write::record(view, |ledger| {
        for founder in &view.founders {
            let id = quorum.peer_of(founder.record).map(|peer| peer.id);
            let is_straggler = !serves_with(quorum, founder);
            ledger.change(
                |record| record.name == founder.name(),
                |record| {
                    record.id = id;
                    record.condemned = is_straggler.then_some(Loss::MissedFounding);
                },
            );
        }
        ledger.header_mut().founding = Some(Founding {
            proven: Some(quorum.report.status.cluster_id),
            ..founding.clone()
        });
    });
    write.saying(wording::reason(founding).because("the founders are proven"))
}
