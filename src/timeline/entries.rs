//! Groups events into entries, and chooses among entries where there is no room for all.

use jiff::{SignedDuration, Timestamp};

use crate::api::{EventKind, TimelineEntry, TimelineEvent};

/// An event this soon after another belongs with it. The runner polls every 2 s.
const GAP: SignedDuration = SignedDuration::from_secs(3);
const MAX_EVENTS: usize = 8;

/// When the entry's last event was last seen.
pub(super) fn end_of(entry: &TimelineEntry) -> Option<Timestamp> {
    entry.events.iter().map(|event| event.until.unwrap_or(event.at)).max()
}

/// A note is an entry by itself. A disruption begins an entry, which takes the changes until its recovery.
pub(super) fn group(mut events: Vec<TimelineEvent>) -> Vec<TimelineEntry> {
    // A quick poll can show a disruption's effect before the disruption is recorded.
    events.sort_by_key(|event| match event.kind {
        EventKind::Disruption => (event.since.unwrap_or(event.at), event.kind),
        _ => (event.at, event.kind),
    });
    let mut entries: Vec<TimelineEntry> = Vec::new();
    for event in events {
        let has_room = |entry: &&mut TimelineEntry| {
            entry.events.len() < MAX_EVENTS && end_of(entry).is_some_and(|end| event.at.duration_since(end) <= GAP)
        };
        let latest = entries.iter_mut().rfind(|entry| entry.events[0].kind != EventKind::Note);
        match latest.filter(has_room) {
            Some(entry) if event.kind.is_observed() => entry.events.push(event),
            _ => entries.push(TimelineEntry { events: vec![event], ..TimelineEntry::default() }),
        }
    }
    entries
}

/// The entries to keep and those to leave out, each in their order. Every note and disruption is kept, and `limit`
/// other entries: first those of an outage, and then those with the slowest acknowledgement.
pub fn most_notable(entries: &[TimelineEntry], limit: usize) -> (Vec<&TimelineEntry>, Vec<&TimelineEntry>) {
    let is_observed = |entry: &TimelineEntry| entry.events.iter().all(|event| event.kind.is_observed());
    let mut ranked: Vec<_> = (0..entries.len()).filter(|&index| is_observed(&entries[index])).collect();
    ranked.sort_by_key(|&index| std::cmp::Reverse(notability(&entries[index])));
    let mut is_kept = vec![true; entries.len()];
    for index in ranked.into_iter().skip(limit) {
        is_kept[index] = false;
    }
    let those = |kept: bool| entries.iter().zip(&is_kept).filter(move |(_, is)| **is == kept).map(|(entry, _)| entry);
    (those(true).collect(), those(false).collect())
}

fn notability(entry: &TimelineEntry) -> (bool, u64) {
    use EventKind::{
        BrokerAbsent, BrokerReturned, LeadersLost, LeadersRestored, MetadataAvailable, MetadataUnavailable,
    };
    let is_of_outage = |event: &TimelineEvent| {
        matches!(
            event.kind,
            BrokerAbsent | BrokerReturned | LeadersLost | LeadersRestored | MetadataUnavailable | MetadataAvailable
        )
    };
    let slowest_ms = entry.during.and_then(|during| during.ack_max_ms).unwrap_or_default();
    (entry.events.iter().any(is_of_outage), slowest_ms as u64)
}
