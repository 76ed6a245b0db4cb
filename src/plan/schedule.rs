//! When a test runs.

use std::fmt;

use croner::{
    Cron,
    parser::{CronParser, Seconds, Year},
};
use jiff::Timestamp;
use jiff1::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;

use super::{Invalid, invalid, within};
use crate::api::MAX_HISTORY;

/// The fields that are no part of a test's identity. They decode alone, so that they hold also for a spec that is
/// wrong elsewhere.
#[derive(Clone, Debug)]
pub struct Scheduling {
    pub schedule: Option<Schedule>,
    pub suspend: bool,
    pub history_limit: usize,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    text: String,
    cron: Cron,
    zone: TimeZone,
}

impl Default for Scheduling {
    fn default() -> Self {
        Self { schedule: None, suspend: false, history_limit: 10 }
    }
}

impl Scheduling {
    pub fn new(spec: &Value) -> Result<Self, Invalid> {
        let history_limit =
            Option::<u32>::deserialize(&spec["historyLimit"]).or_else(|error| invalid("historyLimit", error))?;
        within("historyLimit", history_limit, 1..=MAX_HISTORY)?;
        let schedule = match (spec["schedule"].as_str(), spec["timeZone"].as_str()) {
            (Some(text), zone) => Some(Schedule::new(text.trim(), zone.map_or("UTC", str::trim))?),
            (None, Some(_)) => return invalid("timeZone", "has no effect without schedule"),
            (None, None) => None,
        };
        let history_limit = history_limit.map_or(Self::default().history_limit, |limit| limit as usize);
        Ok(Self { schedule, suspend: spec["suspend"] == true, history_limit })
    }
}

impl Schedule {
    fn new(text: &str, zone: &str) -> Result<Self, Invalid> {
        let zone = TimeZone::get(zone)
            .or_else(|_| invalid("timeZone", format!("{zone:?} is not a zone such as Europe/Paris")))?;
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let cron = parser.parse(text).or_else(|_| {
            invalid("schedule", format!("must be five cron fields (minute 0-59, hour 0-23, day, month, weekday) such as \"*/10 * * * *\", not {text:?}; a time zone goes in timeZone"))
        })?;
        let schedule = Self { text: text.to_owned(), cron, zone };
        match schedule.next_after(Timestamp::UNIX_EPOCH) {
            Some(_) => Ok(schedule),
            None => invalid("schedule", "names no time that ever comes"),
        }
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let after = jiff1::Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        Timestamp::from_second(self.cron.find_next_occurrence(&after, false).ok()?.timestamp().as_second()).ok()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.text, self.zone.iana_name().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_follows_its_zone_across_a_change_of_the_clocks() {
        let schedule = Schedule::new("30 2 * * *", "Europe/Paris").unwrap();
        let next = |after: &str| schedule.next_after(after.parse().unwrap()).unwrap().to_string();
        assert_eq!(next("2027-01-02T01:30:00.5Z"), "2027-01-03T01:30:00Z");
        assert_eq!(next("2027-07-01T00:00:00Z"), "2027-07-01T00:30:00Z");
        // In October half past two comes twice, and runs once.
        assert_eq!(next("2027-10-31T00:30:00Z"), "2027-11-01T01:30:00Z");
        assert!(Schedule::new("@daily", "utc").is_ok());
        for (text, zone) in [("* * * *", "UTC"), ("0 * * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("@daily", "Paris")] {
            assert!(Schedule::new(text, zone).is_err(), "{text} {zone}");
        }
    }
}
