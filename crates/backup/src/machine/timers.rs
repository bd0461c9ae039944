//! How the machine waits without a clock of its own.

use std::time::Duration;

use jiff::Timestamp;

use crate::world::Now;

/// Says which deadlines have passed, and notes the earliest of the others.
///
/// To ask about a deadline is to be woken at it. So a condition asks last, once all else holds.
pub struct Timers {
    /// The moment that all of one step is decided at.
    pub now: Now,
    wake_at: Option<Duration>,
}

impl Timers {
    /// With no deadline noted yet.
    pub fn at(now: Now) -> Self {
        Self { now, wake_at: None }
    }

    /// How long the worker may sleep. `None` if only an event can bring more to do.
    pub fn until_next_deadline(&self) -> Option<Duration> {
        Some(self.wake_at?.saturating_sub(self.now.uptime))
    }

    /// Whether the uptime has reached the deadline. If not, the machine is asked again by then.
    pub(super) fn has_reached(&mut self, deadline: Duration) -> bool {
        if self.now.uptime >= deadline {
            return true;
        }
        if self.wake_at.is_none_or(|earliest| deadline < earliest) {
            self.wake_at = Some(deadline);
        }
        false
    }

    /// The same for a time on the wall clock.
    pub(super) fn has_reached_time(&mut self, time: Timestamp) -> bool {
        let wait = Duration::try_from(self.now.wall.duration_until(time)).unwrap_or_default();
        self.has_reached(self.now.uptime.saturating_add(wait))
    }
}
