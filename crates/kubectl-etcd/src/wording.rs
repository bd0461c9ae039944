//! The only code that depends on the wording of an operator's message.
//!
//! Each function stands in for a field that status lacks. Everything else reads reasons and phases.

/// Whether the cluster operator has given up on a quorum recovery.
///
/// The reason is then `QuorumLost`, just as while a recovery waits to start, and `status.restore`
/// tells only of restores.
pub fn says_recovery_failed(ready_message: &str) -> bool {
    ready_message.starts_with("the recovery failed")
}

/// The offer of a recovery, without the `kubectl annotate` command that would accept it.
///
/// Only the message names the survivor and its revision. `status.recovery` does so afterwards.
pub fn recovery_offer(ready_message: &str) -> &str {
    match ready_message.rsplit_once(": kubectl") {
        Some((offer, _command)) => offer,
        None => ready_message,
    }
}

/// A restore's failure, with the flag in place of the field that chooses a lineage.
///
/// The reason `Ambiguous` says that one must be chosen, but only the message lists them.
pub fn with_lineage_flag(ready_message: &str) -> String {
    ready_message.replace("Set spec.lineage to", "Give --lineage with")
}
