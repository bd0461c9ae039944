//! Whether a log keeps up, and when it gives up on a stall so that a snapshot can step in.

use super::{Log, TOLERATED_LAG};
use crate::machine::{step::Task, timers::Timers};

impl Log {
    /// Why it is not keeping up. The words stay the same while the cause does, since status shows
    /// them.
    pub fn trouble(&self, timers: &mut Timers) -> Option<String> {
        if let Some(why) = &self.writes.failure {
            return Some(format!("cannot write the log: {why}"));
        }
        let allowed = TOLERATED_LAG + self.policy.flush_every;
        let late_at = self.probes.late_at(self.stored.revision, allowed);
        let is_behind = late_at.is_some_and(|late_at| timers.has_reached(late_at));
        let is_out_of_touch = timers.has_reached(self.probes.last_answer_at() + TOLERATED_LAG);
        if !is_behind && !is_out_of_touch {
            return None;
        }
        if let Some(why) = &self.reads.failure {
            return Some(format!("cannot follow etcd: {why}"));
        }
        let message = if is_behind {
            "the log lags: etcd has had changes for over ten seconds that are not stored"
        } else {
            "cannot follow etcd: it has not answered for ten seconds"
        };
        Some(message.to_owned())
    }

    /// Ends the log in a gap if the store or etcd answers, and yet has held it up for too long.
    pub(super) fn give_up_on_stall(&mut self, timers: &mut Timers, orders: &mut Vec<Task>) {
        self.give_up_on_store(timers, orders);
        if self.is_open() {
            self.give_up_on_etcd(timers, orders);
        }
    }

    fn give_up_on_store(&mut self, timers: &mut Timers, orders: &mut Vec<Task>) {
        let Some(since) = self.writes.rejected_since else {
            return;
        };
        if timers.has_reached(since + self.stall_limit) {
            self.writes.rejected_since = None;
            let why = self.writes.failure.as_deref().unwrap_or_default();
            let cause = format!("the store did not take them: {why}");
            self.abandon(self.tentative_gap(cause), orders);
        }
    }

    /// Halfway to the limit, a new watch is tried.
    fn give_up_on_etcd(&mut self, timers: &mut Timers, orders: &mut Vec<Task>) {
        let Some(since) = self.reads.starved_since else {
            return;
        };
        if timers.has_reached(since + self.stall_limit) {
            let cause = match &self.reads.failure {
                Some(why) => format!("etcd did not send them: {why}"),
                None => "etcd did not send them".to_owned(),
            };
            self.end(self.tentative_gap(cause), orders);
        } else if !self.reads.has_reconnected && timers.has_reached(since + self.stall_limit / 2) {
            self.reads.has_reconnected = true;
            self.hang_up(orders);
        }
    }
}
