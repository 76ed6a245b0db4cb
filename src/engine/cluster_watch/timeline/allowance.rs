//! Limits a run's events, so that the runner's log and the report stay small.
//!
//! Each kind has its own allowance, so an ISR that flaps for days cannot crowd out a broker's absence. The allowance
//! grows with time, so a long run still has events from its last days.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::api::{EventKind, TimelineEvent, text::counted};

const AT_FIRST: u64 = 100;
const ONE_MORE_EVERY: SignedDuration = SignedDuration::from_hours(12);
/// For all kinds together. With these, a month's report of 10,000 partitions still fits its ConfigMap.
const IN_ALL: u64 = 1_000;

#[derive(Default)]
pub struct Allowance(BTreeMap<EventKind, Usage>);

struct Usage {
    first_at: Timestamp,
    admitted: u64,
    omitted: u64,
}

impl Allowance {
    /// Past the allowance, it returns a count in place of the 1st, 10th, 100th... event that is left out.
    pub fn admit(&mut self, event: TimelineEvent) -> Option<TimelineEvent> {
        let has_room = self.0.values().map(|usage| usage.admitted).sum::<u64>() < IN_ALL;
        let usage = self.0.entry(event.kind).or_insert(Usage { first_at: event.at, admitted: 0, omitted: 0 });
        let earned = event.at.duration_since(usage.first_at).div_duration_f64(ONE_MORE_EVERY) as u64;
        if has_room && usage.admitted < AT_FIRST + earned {
            usage.admitted += 1;
            return Some(event);
        }
        usage.omitted += 1;
        (usage.omitted == 10u64.pow(usage.omitted.ilog10())).then(|| count_of(event.kind, usage.omitted, event.at))
    }

    /// For each kind, how many events were left out in all.
    pub fn totals(&self, now: Timestamp) -> impl Iterator<Item = TimelineEvent> {
        let over = self.0.iter().filter(|(_, usage)| usage.omitted > 0);
        over.map(move |(&kind, usage)| count_of(kind, usage.omitted, now))
    }
}

fn count_of(kind: EventKind, omitted: u64, at: Timestamp) -> TimelineEvent {
    let message = format!("too many to list: {} left out so far", counted(omitted, &format!("{kind:?} event")));
    TimelineEvent { omitted: Some(omitted), ..TimelineEvent::new(kind, at, message) }
}
