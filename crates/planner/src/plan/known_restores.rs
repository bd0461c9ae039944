//! A restore is for a moment. The cluster notes each one before it may be staged, so that an object which Velero or a
//! GitOps tool creates again, long after the first has ended, can be told from a new request.

use etcd_operator_api::cluster::KnownRestore;

use super::View;
use crate::model::Step;

/// Every claim carries the list, so it is bounded. Only restores whose objects are gone are forgotten.
const MOST_REMEMBERED: usize = 100;

pub fn take_note(view: &View) -> Option<Step> {
    let asked = &view.seen.asked_restores;
    let awaits_seed = view.header.history.is_none() && view.want.restore_from.is_some();
    let news = asked
        .iter()
        .find(|restore| is_news(restore, &view.header.known_restores, awaits_seed))?;
    let record = view.record(|ledger| {
        let known = &mut ledger.header_mut().known_restores;
        known.retain(|restore| restore.fingerprint != news.fingerprint);
        known.push(news.clone());
        let is_gone = |restore: &KnownRestore| {
            asked
                .iter()
                .all(|present| present.fingerprint != restore.fingerprint)
        };
        if known.len() > MOST_REMEMBERED
            && let Some(oldest) = known.iter().position(is_gone)
        {
            known.remove(oldest);
        }
    });
    Some(record.quietly())
}

/// A cluster that waits for its first data has nothing to lose, so there a new object takes the old one's place.
fn is_news(asked: &KnownRestore, known: &[KnownRestore], awaits_seed: bool) -> bool {
    match known
        .iter()
        .find(|restore| restore.fingerprint == asked.fingerprint)
    {
        None => true,
        Some(first) if first.uid == asked.uid => asked.failed_generation > first.failed_generation,
        Some(_) => awaits_seed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restore(uid: &str, failed_generation: Option<i64>) -> KnownRestore {
        KnownRestore {
            fingerprint: "same".into(),
            uid: uid.into(),
            failed_generation,
        }
    }

    #[test]
    fn the_first_object_keeps_the_restore_and_its_failure_outlasts_its_status() {
        let known = [restore("first", Some(1))];
        assert!(is_news(&restore("first", None), &[], false));
        assert!(is_news(&restore("first", Some(2)), &known, false));
        assert!(!is_news(&restore("first", None), &known, false));
        assert!(!is_news(&restore("copy", None), &known, false));
        assert!(is_news(&restore("copy", None), &known, true));
    }
}
