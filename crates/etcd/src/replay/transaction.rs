//! Turns a logged revision into the one transaction that repeats it. No I/O.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use etcd_client::{
    Compare, CompareOp, DeleteOptions, PutOptions, Txn, TxnOp, TxnOpResponse, TxnResponse,
};

use crate::{
    error::Error,
    revision::{Change, Revision},
};

/// The first of the pending revisions, and as many more as can be in flight with it, up to `window`
/// in all.
pub fn next_batch(pending: &[Revision], window: usize) -> &[Revision] {
    let can_be_followed = pending
        .iter()
        .take(window - 1)
        .take_while(|revision| just_after(revision).is_some())
        .count();
    &pending[..pending.len().min(can_be_followed + 1)]
}

/// Repeats `revision`, on the condition that etcd has applied `previous`, if that is given.
pub fn repeating(revision: &Revision, previous: Option<&Revision>) -> Txn {
    let condition = previous.and_then(just_after);
    Txn::new()
        .when(Vec::from_iter(condition))
        .and_then(operations(&revision.changes))
}

/// What holds just after this revision, and at no time before. One that ends with a deletion leaves
/// no such mark.
fn just_after(revision: &Revision) -> Option<Compare> {
    let last = revision.changes.last()?;
    if last.is_deletion() {
        return None;
    }
    Some(Compare::mod_revision(
        last.key.clone(),
        CompareOp::Equal,
        revision.number,
    ))
}

/// One operation for each change, unless a key changes twice.
///
/// etcd allows that only in the two ways used here: in nested transactions, and by a put after a
/// deletion of everything from a key on.
fn operations(changes: &[Change]) -> Vec<TxnOp> {
    if !has_repeated_key(changes) {
        return changes.iter().map(operation).collect();
    }
    let nest = |step| {
        let operation = match step {
            Step::Apply(change) => operation(change),
            Step::DeleteFrom(key) => {
                TxnOp::delete(key.clone(), Some(DeleteOptions::new().with_from_key()))
            }
        };
        TxnOp::txn(Txn::new().and_then([operation]))
    };
    steps(changes).into_iter().map(nest).collect()
}

fn has_repeated_key(changes: &[Change]) -> bool {
    let mut seen = HashSet::new();
    changes.iter().any(|change| !seen.insert(&change.key))
}

fn operation(change: &Change) -> TxnOp {
    let key = change.key.clone();
    match &change.value {
        Some(value) => {
            let options = PutOptions::new().with_lease(change.lease);
            TxnOp::put(key, value.clone(), Some(options))
        }
        None => TxnOp::delete(key, None),
    }
}

/// One nested transaction, in a revision that changes a key twice.
#[derive(Debug, PartialEq)]
enum Step<'a> {
    Apply(&'a Change),
    /// Deletes this key, and every key that sorts after it.
    DeleteFrom(&'a Bytes),
}

/// Only a deletion of everything from a key on can be followed by a put of what it deleted. So a
/// key that is put again was deleted by one, and so were the ascending keys that were deleted next.
fn steps(changes: &[Change]) -> Vec<Step<'_>> {
    let mut last_put_at = HashMap::new();
    for (position, change) in changes.iter().enumerate() {
        if !change.is_deletion() {
            last_put_at.insert(&change.key, position);
        }
    }
    let mut steps = Vec::new();
    // The last key that a `DeleteFrom` has accounted for, while its run of deletions goes on.
    let mut deleted_through: Option<&Bytes> = None;
    for (position, change) in changes.iter().enumerate() {
        let key = &change.key;
        let continues_run = deleted_through.is_some_and(|last| last < key);
        let is_put_later = last_put_at.get(key).is_some_and(|put| *put > position);
        if change.is_deletion() && continues_run {
            deleted_through = Some(key);
        } else if change.is_deletion() && is_put_later {
            steps.push(Step::DeleteFrom(key));
            deleted_through = Some(key);
        } else {
            steps.push(Step::Apply(change));
            deleted_through = None;
        }
    }
    steps
}

/// Fails unless the transaction took the logged revision, and found every key that it was to
/// delete.
pub fn check(revision: &Revision, answer: &TxnResponse) -> Result<(), Error> {
    let logged_number = revision.number;
    let logged_deletions = revision
        .changes
        .iter()
        .filter(|change| change.is_deletion())
        .count() as i64;
    let number = answer.header().map_or(0, |header| header.revision());
    let deletions = count_deletions(answer);
    if number == logged_number && deletions == logged_deletions {
        return Ok(());
    }
    Err(Error::Other(format!(
        "revision {logged_number} with {logged_deletions} deletions came out as revision {number} \
         with {deletions}, so the log does not continue this snapshot"
    )))
}

fn count_deletions(answer: &TxnResponse) -> i64 {
    let count = |response| match response {
        TxnOpResponse::Delete(deletion) => deletion.deleted(),
        TxnOpResponse::Txn(nested) => count_deletions(&nested),
        _ => 0,
    };
    answer.op_responses().into_iter().map(count).sum()
}

#[cfg(test)]
mod tests {
    use etcd_client::proto::{
        PbDeleteResponse, PbResponseHeader, PbResponseOp, PbTargetUnion, PbTxnOpRequest,
        PbTxnOpResponse, PbTxnRequest, PbTxnResponse,
    };

    use super::*;
    use crate::revision::examples::{delete, put, put_with_lease, revision};

    /// The operations of a request, in words.
    fn describe(request: &PbTxnRequest) -> Vec<String> {
        let text = String::from_utf8_lossy;
        let mut words = Vec::new();
        for operation in &request.success {
            words.push(match operation.request.as_ref().unwrap() {
                PbTxnOpRequest::RequestPut(put) => {
                    format!("put {} lease {}", text(&put.key), put.lease)
                }
                PbTxnOpRequest::RequestDeleteRange(range) if range.range_end == [0] => {
                    format!("delete from {}", text(&range.key))
                }
                PbTxnOpRequest::RequestDeleteRange(range) => format!("delete {}", text(&range.key)),
                PbTxnOpRequest::RequestTxn(nested) => format!("({})", describe(nested).join(", ")),
                other => panic!("a replay does not send {other:?}"),
            });
        }
        words
    }

    fn operations_for(changes: &[Change]) -> Vec<String> {
        describe(&repeating(&revision(5, changes), None).into())
    }

    fn answer(number: i64, response: PbTxnOpResponse) -> PbTxnResponse {
        PbTxnResponse {
            header: Some(PbResponseHeader {
                revision: number,
                ..Default::default()
            }),
            succeeded: true,
            responses: vec![PbResponseOp {
                response: Some(response),
            }],
        }
    }

    fn deleted(count: i64) -> PbTxnOpResponse {
        PbTxnOpResponse::ResponseDeleteRange(PbDeleteResponse {
            deleted: count,
            ..Default::default()
        })
    }

    #[test]
    fn changes_of_different_keys_are_repeated_as_they_are() {
        assert_eq!(
            operations_for(&[put_with_lease("b", 7), delete("a")]),
            ["put b lease 7", "delete a"]
        );
    }

    #[test]
    fn a_key_that_is_put_and_then_deleted_needs_nested_transactions() {
        assert_eq!(
            operations_for(&[put("a"), delete("a")]),
            ["(put a lease 0)", "(delete a)"]
        );
    }

    #[test]
    fn a_key_that_is_put_again_is_deleted_with_all_that_follow_it() {
        assert_eq!(
            operations_for(&[delete("a"), delete("b"), delete("c"), put("b")]),
            ["(delete a)", "(delete from b)", "(put b lease 0)"]
        );
    }

    #[test]
    fn a_run_of_deletions_ends_at_a_lower_key_or_a_put() {
        assert_eq!(
            operations_for(&[delete("b"), delete("a"), put("b")]),
            ["(delete from b)", "(delete a)", "(put b lease 0)"]
        );
        assert_eq!(
            operations_for(&[delete("b"), put("c"), delete("c"), put("b")]),
            [
                "(delete from b)",
                "(put c lease 0)",
                "(delete c)",
                "(put b lease 0)"
            ]
        );
    }

    #[test]
    fn a_revision_is_conditional_on_the_last_put_of_the_one_before() {
        let first = revision(5, [put("a"), put("b")]);
        let second = revision(6, [put("c")]);
        assert_eq!(PbTxnRequest::from(repeating(&first, None)).compare, []);

        let conditions = PbTxnRequest::from(repeating(&second, Some(&first))).compare;
        assert_eq!(conditions.len(), 1);
        assert_eq!(conditions[0].key, b"b");
        assert_eq!(conditions[0].result, CompareOp::Equal as i32);
        assert_eq!(
            conditions[0].target_union,
            Some(PbTargetUnion::ModRevision(5))
        );
    }

    #[test]
    fn a_batch_ends_with_the_window_or_with_a_revision_that_leaves_no_mark() {
        let pending = [
            revision(5, [put("a")]),
            revision(6, [put("b")]),
            revision(7, [put("c"), delete("a")]),
            revision(8, [put("d")]),
        ];
        assert_eq!(next_batch(&pending, 1), &pending[..1]);
        assert_eq!(next_batch(&pending, 2), &pending[..2]);
        assert_eq!(next_batch(&pending, 64), &pending[..3]);
        assert_eq!(next_batch(&pending[3..], 64), &pending[3..]);
    }

    #[test]
    fn an_answer_must_have_the_logged_revision_and_deletions() {
        let logged = revision(5, [delete("a"), delete("b")]);
        let check_answer = |answer| check(&logged, &TxnResponse(answer));
        assert!(check_answer(answer(5, deleted(2))).is_ok());
        assert!(check_answer(answer(6, deleted(2))).is_err());
        assert_eq!(
            check_answer(answer(5, deleted(1))).unwrap_err().to_string(),
            "revision 5 with 2 deletions came out as revision 5 with 1, so the log does not \
             continue this snapshot"
        );
    }

    #[test]
    fn deletions_in_nested_transactions_count() {
        let nested = PbTxnOpResponse::ResponseTxn(answer(0, deleted(3)));
        assert_eq!(count_deletions(&TxnResponse(answer(5, nested))), 3);
    }
}
