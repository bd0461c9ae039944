//! When a recurring backup or drill is due. A slot depends on the spec alone, so no restart can move one.

use std::str::FromStr;

use jiff::{Timestamp, tz::TimeZone};

#[derive(Clone, Debug)]
pub enum Schedule {
    Every { seconds: i64, offset: i64 },
    Cron(Box<croner::Cron>, TimeZone),
}

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    #[error("{0:?} is no cron schedule, such as \"0 * * * *\": {1}")]
    Cron(String, String),
    #[error("{0:?} is no time zone, such as Europe/Paris")]
    Zone(String),
}

impl Schedule {
    /// The name spreads out the slots of backups that have the same interval.
    pub fn every(seconds: i64, name: &str) -> Self {
        let scatter = i64::from_str_radix(&crate::digest(&name)[..12], 16).unwrap_or(0);
        Self::Every {
            seconds: seconds.max(1),
            offset: scatter % seconds.max(1),
        }
    }

    pub fn cron(text: &str, zone: Option<&str>) -> Result<Self, ScheduleError> {
        let bad =
            |why: croner::errors::CronError| ScheduleError::Cron(text.to_owned(), why.to_string());
        let zone = zone
            .map(|name| TimeZone::get(name).map_err(|_| ScheduleError::Zone(name.to_owned())))
            .transpose()?;
        let cron = croner::Cron::from_str(text).map_err(bad)?;
        // Such as the 30th of February.
        cron.find_next_occurrence(&Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC), false)
            .map_err(bad)?;
        Ok(Self::Cron(Box::new(cron), zone.unwrap_or(TimeZone::UTC)))
    }

    /// The first slot after this moment.
    pub fn after(&self, moment: Timestamp) -> Timestamp {
        let second = moment.as_second();
        match self {
            Self::Every { seconds, offset } => Timestamp::from_second(
                (second - (second - offset).rem_euclid(*seconds)).saturating_add(*seconds),
            )
            .ok(),
            Self::Cron(cron, zone) => Timestamp::from_second(second)
                .ok()
                .and_then(|whole| {
                    cron.find_next_occurrence(&whole.to_zoned(zone.clone()), false)
                        .ok()
                })
                .map(|next| next.timestamp()),
        }
        .unwrap_or(Timestamp::MAX)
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
        let (spring, autumn) = (
            slots(&nightly, "2030-03-30T12:00:00Z", 2),
            slots(&nightly, "2030-10-26T12:00:00Z", 2),
        );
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
            assert!(
                Schedule::cron(text, zone)
                    .unwrap_err()
                    .to_string()
                    .contains(zone.unwrap_or(text))
            );
        }
    }
}
