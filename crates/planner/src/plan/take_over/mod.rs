//! Takes over an etcd that someone else runs: our members join it, get their votes and the
//! leadership, and the outsiders are removed.
//!
//! These rules come before `lifecycle`, which would found a new cluster, or take the outsiders'
//! absence for a lost majority. They always answer while a take-over is wanted or under way.

pub mod advance;
pub mod begin;
mod checks;
pub mod progress;
pub mod withdraw;

use super::{
    decision::{Decision, Write},
    view::View,
};

/// The finalizer is there before anything is added, and until the last outsider has gone.
pub fn keep_finalizer(view: &View) -> Option<Decision> {
    let is_needed = view.header.ongoing_take_over().is_some();
    if view.seen.has_finalizer == is_needed {
        return None;
    }
    // Nothing waits for it to go.
    let write = Write::set_finalizer(is_needed);
    (is_needed || !write.is_refused(view.seen)).then(|| write.quietly())
}
