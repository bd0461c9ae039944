//! When a recurring backup or drill is due. A slot depends on the spec alone, so no restart can
//! move one.

use std::str::FromStr;

use croner::{Cron, errors::CronError};
use jiff::{Timestamp, tz::TimeZone};

/// An endless series of slots, each at a whole second.
#[derive(Clone, Debug)]
pub enum Schedule {
    /// At a fixed interval.
    Every {
        /// The interval, which is at least 1.
        seconds: i64,
        /// The seconds from the start of 1970 to the first slot.
        offset: i64,
    },
    /// At the times of a cron expression, in a time zone.
    Cron(Box<Cron>, TimeZone),
}

/// Why a spec's schedule cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    /// The expression, and what is wrong with it.
    #[error("{0:?} is no cron schedule, such as \"0 * * * *\": {1}")]
    Cron(String, String),
    /// The IANA database has no zone of this name.
    #[error("{0:?} is no time zone, such as Europe/Paris")]
    Zone(String),
}

impl Schedule {
    /// A slot every so many seconds. The name spreads out the slots of backups that have the same
    /// interval.
    pub fn every(seconds: i64, name: &str) -> Self {
        let seconds = seconds.max(1);
        let scatter = i64::from_str_radix(&crate::digest(&name)[..12], 16).unwrap_or(0);
        Self::Every {
            seconds,
            offset: scatter % seconds,
        }
    }

    /// Reads a cron expression, whose times are in UTC unless a zone is named.
    pub fn cron(text: &str, zone: Option<&str>) -> Result<Self, ScheduleError> {
        let zone = match zone {
            Some(name) => TimeZone::get(name).map_err(|_| ScheduleError::Zone(name.to_owned()))?,
            None => TimeZone::UTC,
        };
        let bad_cron = |why: CronError| ScheduleError::Cron(text.to_owned(), why.to_string());
        let cron = Cron::from_str(text).map_err(bad_cron)?;
        // Refuses one that never comes, such as the 30th of February.
        let epoch = Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC);
        cron.find_next_occurrence(&epoch, false).map_err(bad_cron)?;
        Ok(Self::Cron(Box::new(cron), zone))
    }

    /// The first slot after this moment, or [`Timestamp::MAX`] if there is none.
    pub fn after(&self, moment: Timestamp) -> Timestamp {
        self.after_second(moment.as_second())
            .unwrap_or(Timestamp::MAX)
    }

    fn after_second(&self, second: i64) -> Option<Timestamp> {
        match self {
            Self::Every { seconds, offset } => {
                let last_slot = second - (second - offset).rem_euclid(*seconds);
                Timestamp::from_second(last_slot.saturating_add(*seconds)).ok()
            }
            Self::Cron(cron, zone) => {
                let local = Timestamp::from_second(second).ok()?.to_zoned(zone.clone());
                let next = cron.find_next_occurrence(&local, false).ok()?;
                Some(next.timestamp())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots(schedule: &Schedule, from: &str, count: usize) -> Vec<String> {
        let all = std::iter::successors(from.parse().ok(), |last| Some(schedule.after(*last)));
        all.skip(1)
            .take(count)
            .map(|slot| slot.to_string())
            .collect()
    }

    #[test]
    fn an_interval_keeps_its_slots_wherever_it_is_asked_from() {
        let hourly = Schedule::every(3600, "team/a");
        let first = slots(&hourly, "2030-01-01T00:00:00Z", 2);
        assert_eq!(slots(&hourly, &first[0].replace('Z', ".9Z"), 1), first[1..]);
        assert_eq!(first[0][13..], first[1][13..]);
        assert_ne!(
            first,
            slots(&Schedule::every(3600, "team/b"), "2030-01-01T00:00:00Z", 2)
        );
        assert_eq!(
            Schedule::every(i64::MAX, "a").after(Timestamp::MAX),
            Timestamp::MAX
        );
    }

    #[test]
    fn a_change_of_the_clocks_neither_skips_nor_doubles_a_nightly_slot() {
        let nightly = Schedule::cron("30 2 * * *", Some("Europe/Paris")).unwrap();
        let spring = slots(&nightly, "2030-03-30T12:00:00Z", 2);
        let autumn = slots(&nightly, "2030-10-26T12:00:00Z", 2);
        assert_eq!(spring, ["2030-03-31T01:00:00Z", "2030-04-01T00:30:00Z"]);
        assert_eq!(autumn, ["2030-10-27T00:30:00Z", "2030-10-28T01:30:00Z"]);
    }

    #[test]
    fn a_wrong_schedule_or_zone_is_named() {
        for (text, zone) in [
            ("daily", None),
            ("0 0 30 2 *", None),
            ("@daily", Some("Mars/Olympus")),
        ] {
            let message = Schedule::cron(text, zone).unwrap_err().to_string();
            assert!(message.contains(zone.unwrap_or(text)), "{message}");
        }
    }
}
