//! How the cluster's events and a user's notes get into a run's archive and its report.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use super::world::{World, inconclusive, progress};
use crate::{
    api::{Details, EventKind, Figures, Percentiles, Reason, Sample, TimelineEvent, Verdict, events::Body},
    operator::{
        archive::Archive,
        observe::{Role, Runner},
    },
    timeline::{self, notes},
};

fn add_note(world: &mut World, text: &str) {
    let run_id = world.run().id.clone();
    let annotations = world.observed.test.annotations_mut();
    let added = notes::add(annotations, &run_id, world.now, text).unwrap();
    annotations.extend(added.into_iter().map(|(key, value)| (key, value.unwrap())));
}

fn report_absence(world: &mut World, runner: usize) {
    let event = TimelineEvent::new(EventKind::BrokerAbsent, world.now, "absent".into());
    world.append(runner, json!({"timeline": event}));
}

fn reported(world: &World) -> Vec<String> {
    let timeline = world.observed.archive.report.clone().unwrap().outcome.figures.timeline.unwrap();
    timeline.entries.into_iter().flat_map(|entry| entry.events).map(|event| event.message).collect()
}

#[test]
fn notes_from_while_the_operator_was_down_and_the_changes_outlive_the_runner() {
    let mut world = World::running("");
    add_note(&mut world, "first");
    add_note(&mut world, "second");
    report_absence(&mut world, 0);
    world.after(5, Role::Controller);
    assert_eq!(world.observed.archive.timeline_events().count(), 3);

    add_note(&mut world, "last");
    *world.runner() = Runner::default();
    world.rest(Role::Controller);
    assert_eq!(world.outcome(), inconclusive(Reason::PodDeleted));
    assert_eq!(reported(&world), ["first", "second", "absent", "last"]);
    assert_eq!(world.status().figures.timeline, None);
}

#[test]
fn a_change_that_every_worker_sees_appears_once() {
    let mut world = World::new("load: {workers: 2}");
    (0..2).for_each(|worker| world.append(worker, json!({"progress": progress(1)})));
    world.container(json!({"running": {"startedAt": world.now}}));
    world.order_load();
    (0..2).for_each(|worker| report_absence(&mut world, worker));
    (0..2).for_each(|worker| world.end_worker(worker, None));
    assert_eq!((world.status().verdict, reported(&world)), (Some(Verdict::Passed), vec!["absent".to_owned()]));
}

/// A runner reports at most 1,000 events.
#[test]
fn the_largest_timeline_takes_an_eighth_of_a_config_map_and_displaces_no_progress() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut archive = Archive::default();
    let at = |seconds: u64| Timestamp::UNIX_EPOCH + Duration::from_secs(seconds);
    for index in 0..1_000 {
        let mut time = || at(index / 5 * 12_000) + Duration::from_millis(random.u64(..2_000));
        let (since, first, until) = (Some(time()), time(), Some(time()));
        let [count, from, to] = [10_000, 50, 50].map(|limit| random.u32(..limit));
        let message = format!("leaders of {count} partitions moved from broker {from} to broker {to}");
        let event = TimelineEvent { since, until, ..TimelineEvent::new(EventKind::LeadersMoved, first, message) };
        archive.push(first, Body::Timeline(event));
    }
    let mut note = |index: u64| {
        let text = (0..notes::MAX_NOTE_BYTES).map(|_| random.alphanumeric()).collect();
        TimelineEvent::new(EventKind::Note, at(index * 9_000), text)
    };
    archive.add_user_notes((0..150).map(&mut note).collect());
    assert_eq!(archive.timeline_events().count(), 1_000 + notes::MAX_NOTES);

    let mut sample = |index: u32| {
        let ack = Some(Percentiles {
            p99_ms: random.u32(..999).into(),
            max_ms: random.u32(..9_999).into(),
            ..Default::default()
        });
        Sample {
            at_seconds: f64::from(index) * 4_096.0,
            acked: random.u64(1..1 << 30),
            ack,
            bands: vec![(20, 1)],
            ..Sample::default()
        }
    };
    let series = (0..600).map(&mut sample).collect();
    let details = Details { began_at: Some(at(0)), sample_seconds: 4_096.0, series, ..Details::default() };
    let figures = Figures { details: Some(Box::new(details)), ..Figures::default() };
    let timeline = timeline::build(archive.timeline_events().cloned(), &figures);
    let report =
        json!({"test": "t", "run": {}, "verdict": "Passed", "reason": "Verified", "message": "", "timeline": timeline});
    archive.report = Some(serde_json::from_value(report).unwrap());
    let bytes: usize =
        archive.to_config_map(Default::default()).binary_data.unwrap().values().map(|it| it.0.len()).sum();
    assert!(bytes < (1 << 20) / 8, "{bytes}");

    (0..5_000).for_each(|acked| archive.push(at(0), Body::Progress(progress(acked))));
    assert_eq!(archive.latest_progress(), Some(&progress(4_999)));
}
