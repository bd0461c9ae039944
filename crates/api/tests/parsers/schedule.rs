//! Intervals and cron schedules.

use etcd_operator_api::schedule::Schedule;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use crate::cases::{for_each_seed, garbled, pick, word};

/// A moment from 2020 to 2040, and seldom at a whole second.
fn moment(rng: &mut Rng) -> Timestamp {
    Timestamp::from_millisecond(rng.i64(1_577_836_800_000..2_208_988_800_000)).unwrap()
}

#[test]
fn the_slots_of_an_interval_are_the_same_from_wherever_they_are_asked_for() {
    for_each_seed(1000, |rng| {
        let seconds = rng.i64(1..=1_000_000);
        let interval = SignedDuration::from_secs(seconds);
        let schedule = Schedule::every(seconds, &word(rng));
        let now = moment(rng);
        let slot = schedule.after(now);
        assert!(now < slot && slot <= now + interval, "{now} then {slot}");

        let before_the_next = slot + SignedDuration::from_millis(rng.i64(0..seconds * 1000));
        assert_eq!(schedule.after(before_the_next), slot + interval);
    });
}

#[test]
fn a_daily_schedule_is_next_due_within_a_day_at_its_local_time() {
    for_each_seed(500, |rng| {
        // None of these zones changes its clocks during these hours.
        let zone = pick(
            rng,
            &["UTC", "Europe/Paris", "America/New_York", "Asia/Kolkata"],
        );
        let hour = rng.i8(4..24);
        let minute = rng.i8(0..60);
        let schedule = Schedule::cron(&format!("{minute} {hour} * * *"), Some(zone)).unwrap();
        let now = moment(rng);
        let slot = schedule.after(now);
        let longest_day = SignedDuration::from_hours(25);
        assert!(now < slot && slot <= now + longest_day, "{now} then {slot}");

        let local = slot.to_zoned(TimeZone::get(zone).unwrap());
        assert_eq!(local.time(), jiff::civil::time(hour, minute, 0, 0));
    });
}

#[test]
fn the_next_slot_is_ahead_also_while_the_clocks_change() {
    let changes_in_paris = ["2030-03-31T01:00:00Z", "2030-10-27T01:00:00Z"];
    for_each_seed(500, |rng| {
        let text = pick(
            rng,
            &["* * * * *", "*/15 * * * *", "0 * * * *", "30 2 * * *"],
        );
        let schedule = Schedule::cron(text, Some("Europe/Paris")).unwrap();
        let change: Timestamp = pick(rng, &changes_in_paris).parse().unwrap();
        let now = change + SignedDuration::from_secs(rng.i64(-7200..7200));
        let slot = schedule.after(now);
        assert!(
            now < slot && slot < Timestamp::MAX,
            "{text}: {now} then {slot}"
        );
    });
}

#[test]
fn any_text_is_a_schedule_that_moves_on_or_is_quoted_in_the_error() {
    let examples = [
        "0 */6 * * *",
        "5,35 1-5 L * MON#2",
        "0 0 15W JAN ?",
        "@daily",
        "",
    ];
    for_each_seed(2000, |rng| {
        let text = garbled(rng, &examples);
        match Schedule::cron(&text, None) {
            Ok(schedule) => {
                let now = moment(rng);
                assert!(schedule.after(now) > now, "{text:?} at {now}");
            }
            Err(error) => assert!(error.to_string().starts_with(&format!("{text:?}"))),
        }
    });
}
