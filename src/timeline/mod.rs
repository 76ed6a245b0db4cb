//! Builds a run's timeline. Pure.
//!
//! ```text
//! the runner's polls ──> events ─┐
//! the user's notes ──────────────┼──> entries ──> figures, from the time series
//! the run's disruptions ─────────┘
//! ```
//!
//! The host of a run collects the events as they come, and adds the timeline to a finished outcome. So the timeline
//! cannot change a verdict, and it outlives a runner that is killed.

mod entries;
pub mod notes;
mod periods;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

pub use entries::most_notable;

use crate::api::{EventKind, Figures, Injection, Timeline, TimelineEvent};

/// The most entries in a report, apart from those of notes and disruptions.
const MAX_OBSERVED_ENTRIES: usize = 200;

/// `None` if nothing happened. `events` are the runner's and the notes, in any order.
pub fn build(events: impl IntoIterator<Item = TimelineEvent>, figures: &Figures) -> Option<Box<Timeline>> {
    let mut omitted = BTreeMap::new();
    let mut listed = Vec::new();
    for event in events {
        match event.omitted {
            Some(count) => {
                let so_far: &mut u64 = omitted.entry(event.kind).or_default();
                *so_far = count.max(*so_far);
            }
            None => listed.push(event),
        }
    }
    let disruptions = (1..).zip(&figures.disruptions);
    listed.extend(disruptions.filter_map(|(number, injection)| disruption_event(number, injection, figures)));

    let mut all = entries::group(listed);
    if let Some(details) = &figures.details {
        periods::measure(&mut all, details);
    }
    let (kept, dropped) = most_notable(&all, MAX_OBSERVED_ENTRIES);
    for event in dropped.iter().flat_map(|entry| &entry.events) {
        *omitted.entry(event.kind).or_default() += 1;
    }
    let mut entries: Vec<_> = kept.into_iter().cloned().collect();
    for (number, entry) in (1..).zip(&mut entries) {
        entry.number = number;
    }
    (!entries.is_empty()).then(|| Box::new(Timeline { entries, omitted }))
}

/// `None` for a disruption that was not carried out.
fn disruption_event(number: usize, injection: &Injection, figures: &Figures) -> Option<TimelineEvent> {
    let at = injection.injected_at?;
    // A disruption is recorded only after it was carried out, so the start of its phase is the safer bound.
    let phase_began_at = || {
        let load_began_at = figures.details.as_ref()?.began_at?;
        load_began_at.checked_add(Duration::try_from_secs_f64(injection.impact.at_seconds?).ok()?).ok()
    };
    let message = format!("disruption {number}: {}", injection.title());
    Some(TimelineEvent {
        since: phase_began_at().filter(|&began_at| began_at < at),
        until: injection.recovered_at,
        ..TimelineEvent::new(EventKind::Disruption, at, message)
    })
}
