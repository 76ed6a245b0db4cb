//! When runs begin: schedules, `suspend`, `rerun` and the queue.

use serde_json::json;

use super::world::{World, inconclusive, progress};
use crate::{
    api::{Phase, Reason, Verdict, events::Body},
    operator::{TestName, cache::QueuedRun, observe::Role},
    plan::names,
};

const HOURLY: &str = "schedule: '0 * * * *'";

#[test]
fn a_scheduled_test_is_ready_until_its_time_and_keeps_its_verdict_between_and_during_runs() {
    let mut world = World::new(HOURLY);
    world.tick(3_599);
    world.after(1, Role::Controller);
    assert_eq!((world.runs(), world.is_ready(), world.status().reason), (0, true, Some(Reason::Scheduled)));
    for failures in 1..=2 {
        let conditions = world.status().conditions.clone();
        world.tick(if failures == 1 { 0 } else { 3_600 });
        world.container(json!({"running": {"startedAt": world.now}}));
        assert_eq!(world.status().phase, Some(Phase::Running));
        assert!(if failures == 1 { world.is_ready() } else { world.status().conditions == conditions });
        world.end(Reason::DataLoss);
        assert_eq!((world.is_ready(), world.status().consecutive_failures), (false, Some(failures)));
    }
    world.tick(3_600);
    world.end(Reason::Verified);
    assert_eq!((world.status().consecutive_failures, world.status().last_passed_at), (None, Some(world.now)));
}

#[test]
fn missed_times_make_one_run_and_times_during_a_run_make_none() {
    let mut world = World::new(HOURLY);
    world.tick(10 * 3_600);
    world.tick(2 * 3_600 + 5);
    world.end(Reason::Verified);
    world.tick(5);
    assert_eq!(world.runs(), 1);
    world.tick(3_600);
    assert_eq!(world.runs(), 2);
}

#[test]
fn a_scheduled_test_runs_for_a_new_rerun_but_not_for_another_edit() {
    let mut world = World::new(&format!("{HOURLY}\nrerun: 1"));
    world.edit(&format!("{HOURLY}\nrerun: 1\ntype: Load"));
    world.rest(Role::Controller);
    assert_eq!((world.runs(), world.is_ready()), (0, true));
    world.edit("schedule: soon\nrerun: 2");
    world.rest(Role::Controller);
    assert_eq!(world.outcome(), inconclusive(Reason::InvalidSpec));
    world.edit(&format!("{HOURLY}\nrerun: 2"));
    world.rest(Role::Controller);
    assert_eq!((world.runs(), world.is_ready(), world.status().verdict), (2, false, None));
}

#[test]
fn a_test_whose_schedule_is_removed_is_not_ready_until_it_has_run() {
    for seconds in [0, 3_600] {
        let mut world = World::new(HOURLY);
        world.tick(seconds);
        world.edit("");
        world.step(Role::Controller);
        assert_eq!((world.runs(), world.is_ready()), (1, false));
    }
}

#[test]
fn scheduling_fields_start_and_stop_no_run_and_suspend_holds_back_the_next() {
    let mut world = World::running("");
    world.edit(&format!("{HOURLY}\nsuspend: true\nhistoryLimit: 1"));
    world.end(Reason::Verified);
    world.tick(7_200);
    assert_eq!((world.runs(), world.status().verdict), (1, Some(Verdict::Passed)));
    world.edit("suspend: true\nrerun: 2");
    world.rest(Role::Controller);
    assert_eq!((world.runs(), world.is_ready(), world.status().reason), (1, false, Some(Reason::Suspended)));
    world.edit("rerun: 2");
    world.rest(Role::Controller);
    assert_eq!(world.runs(), 2);
}

#[test]
fn a_queued_run_has_no_job_and_spends_no_deadline() {
    let mut world = World::running("");
    let other = TestName { namespace: "n".into(), name: "other".into() };
    world.observed.queue.extend(QueuedRun::of(other, world.status().run.clone().as_ref().unwrap()));
    world.end(Reason::Verified);
    world.edit("rerun: 2");
    world.after(30 * 24 * 3_600, Role::Reaper);
    world.after(30 * 24 * 3_600, Role::Reaper);
    assert_eq!((world.status().reason, &world.observed.job), (Some(Reason::Queued), &None));
    world.observed.queue.clear();
    world.after(0, Role::Reaper);
    let topic = world.status().run.as_ref().unwrap().topic.as_ref().unwrap();
    assert!(world.observed.job.is_some() && names::expiry(topic) > Some(world.now) && world.status().verdict.is_none());
}

#[test]
fn a_scheduled_tests_first_run_shows_its_progress_and_stays_ready() {
    let mut world = World::new(HOURLY);
    world.tick(3_600);
    world.container(json!({"running": {"startedAt": world.now}}));
    world.report(1, Body::Progress(progress(500)));
    world.rest(Role::Controller);
    let status = world.status();
    assert_eq!((status.reason, &status.message), (Some(Reason::Producing), &world.run().message));
    assert_eq!((status.figures.records.unwrap().acked, status.verdict, world.is_ready()), (500, None, true));
}

#[test]
fn a_run_and_the_history_keep_the_release_that_was_tested() {
    let mut world = World::running("rerun: v1");
    world.end(Reason::Verified);
    world.observed.test.metadata.labels = Some([("team".to_owned(), "payments".to_owned())].into());
    world.edit("rerun: v2");
    world.rest(Role::Controller);
    assert_eq!((world.run().rerun.as_deref(), world.run().labels["team"].as_str()), (Some("v2"), "payments"));
    assert_eq!(world.status().history[0].rerun.as_deref(), Some("v1"));
}
