//! A restore is for a moment. The cluster notes each one before it may be staged, so that an object
//! which Velero or a GitOps tool creates again, long after the first has ended, can be told from a
//! new request.

use etcd_operator_api::cluster::KnownRestore;

use crate::plan::{
    decision::{Decision, Write},
    view::View,
};

/// Every PVC carries the list, so it is bounded. Only restores whose objects are gone are
/// forgotten.
const MOST_REMEMBERED: usize = 100;

pub fn take_note(view: &View) -> Option<Decision> {
    let asked = &view.seen.asked_restores;
    let awaits_first_data = view.header.history.is_none() && view.want.restore_from.is_some();
    let news = asked
        .iter()
        .find(|restore| is_news(restore, &view.header.known_restores, awaits_first_data))?;
    let write = Write::record(view, |ledger| {
        let known = &mut ledger.header_mut().known_restores;
        known.retain(|restore| restore.fingerprint != news.fingerprint);
        known.push(news.clone());
        if known.len() > MOST_REMEMBERED {
            forget_oldest_that_is_gone(known, asked);
        }
    });
    Some(write.quietly())
}

/// A cluster that waits for its first data has nothing to lose, so there a new object takes the old
/// one's place.
fn is_news(asked: &KnownRestore, known: &[KnownRestore], awaits_first_data: bool) -> bool {
    match find_same(asked, known) {
        None => true,
        Some(first) if first.uid == asked.uid => asked.failed_generation > first.failed_generation,
        Some(_) => awaits_first_data,
    }
}

fn forget_oldest_that_is_gone(known: &mut Vec<KnownRestore>, asked: &[KnownRestore]) {
    let is_gone = |restore: &KnownRestore| find_same(restore, asked).is_none();
    if let Some(oldest) = known.iter().position(is_gone) {
        known.remove(oldest);
    }
}

fn find_same<'a>(restore: &KnownRestore, among: &'a [KnownRestore]) -> Option<&'a KnownRestore> {
    among
        .iter()
        .find(|other| other.fingerprint == restore.fingerprint)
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
