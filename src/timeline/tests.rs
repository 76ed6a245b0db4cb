use jiff::Timestamp;

use super::*;
use crate::api::{Details, Percentiles, PeriodFigures, Sample};

fn second(number: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + number).unwrap()
}

/// As the runner reports it, from polls that are 2 s apart.
fn seen(kind: EventKind, at: i64) -> TimelineEvent {
    TimelineEvent { since: Some(second(at - 2)), ..TimelineEvent::new(kind, second(at), format!("{kind:?}")) }
}

fn note(at: i64) -> TimelineEvent {
    TimelineEvent::new(EventKind::Note, second(at), "Note".into())
}

/// A sample for each second, from its count of acknowledgements and the latency that they all had.
fn load(seconds: i64, of_second: impl Fn(i64) -> (u64, f64)) -> Figures {
    let sample = |at: i64| {
        let (acked, millis) = of_second(at);
        Sample {
            at_seconds: at as f64,
            sent: 100,
            acked,
            ack: Some(Percentiles { p99_ms: millis, max_ms: millis, ..Percentiles::default() }),
            bands: vec![((2.0 * (millis * 1e3).log2()) as u32, acked)],
            ..Sample::default()
        }
    };
    let series = (0..seconds).map(sample).collect();
    let details = Details { began_at: Some(second(0)), sample_seconds: 1.0, series, ..Details::default() };
    Figures { details: Some(Box::new(details)), ..Figures::default() }
}

fn messages(timeline: &Timeline) -> Vec<Vec<&str>> {
    timeline.entries.iter().map(|entry| entry.events.iter().map(|event| event.message.as_str()).collect()).collect()
}

/// Its start, its end, its rate and its slowest acknowledgement.
fn brief(period: Option<PeriodFigures>) -> (f64, f64, u64, f64) {
    let PeriodFigures { at_seconds, seconds, records_per_second, ack_max_ms, .. } = period.unwrap();
    (at_seconds, at_seconds + seconds, records_per_second.unwrap(), ack_max_ms.unwrap())
}

#[test]
fn a_stall_that_began_before_the_metadata_showed_its_cause_counts_as_during() {
    // A broker dies at 50 s, and is fenced at 59 s. Its partitions' records are acknowledged at 63 s.
    let figures = load(200, |at| match at {
        50..63 => (60, 5.0),
        63 => (620, 13_500.0),
        _ => (100, 5.0),
    });
    let events =
        [seen(EventKind::LeadersMoved, 60), seen(EventKind::BrokerAbsent, 60), seen(EventKind::BrokerReturned, 82)];
    let timeline = build(events, &figures).unwrap();
    assert_eq!(messages(&timeline), [vec!["BrokerAbsent", "LeadersMoved"], vec!["BrokerReturned"]]);
    let [absence, comeback] = &timeline.entries[..] else { panic!() };
    assert_eq!(brief(absence.before), (19.0, 49.0, 100, 5.0));
    assert_eq!(brief(absence.during), (49.0, 64.0, 100, 13_500.0));
    assert_eq!(brief(absence.after), (64.0, 80.0, 100, 5.0));
    assert_eq!((comeback.before, brief(comeback.after)), (absence.after, (83.0, 113.0, 100, 5.0)));
    assert_eq!(absence.before.unwrap().ack_p99_ms, Some(5.0));
    assert!((13_500.0 / 1.2..=13_500.0).contains(&absence.during.unwrap().ack_p99_ms.unwrap()));
}

#[test]
fn a_disruption_takes_its_effects_and_a_note_stands_alone() {
    let mut figures = load(100, |_| (100, 5.0));
    let crash = serde_json::json!({"struckAt": second(22), "recoveredAt": second(50), "atSeconds": 20.0});
    figures.disruptions = vec![serde_json::from_value(crash).unwrap(), Injection::default()];
    let kinds = [(EventKind::BrokerAbsent, 21), (EventKind::IsrExpanded, 52), (EventKind::LeadersMoved, 70)];
    let timeline =
        build(kinds.map(|(kind, at)| seen(kind, at)).into_iter().chain([note(30), note(500)]), &figures).unwrap();
    let title = format!("disruption 1: {}", figures.disruptions[0].title());
    let expected =
        [vec![title.as_str(), "BrokerAbsent", "IsrExpanded"], vec!["Note"], vec!["LeadersMoved"], vec!["Note"]];
    assert_eq!(messages(&timeline), expected);
    assert_eq!(brief(timeline.entries[1].after), (31.0, 61.0, 100, 5.0));
    // The load had ended by the last note.
    assert_eq!((timeline.entries[3].before, timeline.entries[3].during), (None, None));
}

#[test]
fn the_stall_at_the_end_of_a_reassignment_is_not_in_the_figures_of_its_start() {
    let figures = load(100, |at| (100, if at == 60 { 5_000.0 } else { 5.0 }));
    let finished = TimelineEvent { since: Some(second(38)), ..seen(EventKind::ReassignmentFinished, 60) };
    let timeline = build([seen(EventKind::ReassignmentStarted, 40), finished], &figures).unwrap();
    assert_eq!(brief(timeline.entries[0].after), (41.0, 55.0, 100, 5.0));
    assert_eq!(brief(timeline.entries[1].during), (38.0, 61.0, 100, 5_000.0));
    assert_eq!(timeline.entries[1].before, timeline.entries[0].before);
}

#[test]
fn the_sample_in_which_the_load_ended_lowers_no_rate() {
    let timeline = build([note(5)], &load(10, |at| (if at == 9 { 3 } else { 100 }, 5.0))).unwrap();
    assert_eq!(brief(timeline.entries[0].after), (6.0, 10.0, 100, 5.0));
}

#[test]
fn past_the_limit_notes_outages_and_the_slowest_entries_stay_and_the_rest_is_counted() {
    let figures = load(3_010, |at| (100, if at == 2_990 { 900.0 } else { 5.0 }));
    let mut events: Vec<_> = (1..300).map(|index| seen(EventKind::IsrShrank, index * 10)).collect();
    events.extend([seen(EventKind::BrokerAbsent, 3_000), note(3_005)]);
    events.extend([1, 10, 17].map(|count| TimelineEvent { omitted: Some(count), ..seen(EventKind::IsrShrank, 3_000) }));
    let timeline = build(events, &figures).unwrap();
    assert_eq!(timeline.omitted, [(EventKind::IsrShrank, 17 + 100)].into());
    let last: Vec<_> = timeline.entries[198..].iter().map(|entry| (entry.number, entry.events[0].at)).collect();
    assert_eq!(last, [(199, second(2_990)), (200, second(3_000)), (201, second(3_005))]);
}

#[test]
fn a_run_with_no_time_series_keeps_its_events_and_a_quiet_run_has_no_timeline() {
    let timeline = build([seen(EventKind::BrokerAbsent, 9)], &Figures::default()).unwrap();
    assert_eq!((messages(&timeline), timeline.entries[0].during), (vec![vec!["BrokerAbsent"]], None));
    assert_eq!(build([], &load(10, |_| (100, 5.0))), None);
}
