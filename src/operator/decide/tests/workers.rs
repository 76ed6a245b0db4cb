//! The operator as the host of the coordinator.

use serde_json::json;

use super::world::{World, inconclusive, progress};
use crate::{
    api::{Command, Reason, Verdict},
    operator::observe::{Role, Runner},
};

fn report_progress(world: &mut World, worker: usize, acked: u64) {
    world.append(worker, json!({"progress": progress(acked)}));
}

fn two_workers() -> World {
    let mut world = World::new("load: {workers: 2}");
    report_progress(&mut world, 0, 1);
    report_progress(&mut world, 1, 2);
    world.container(json!({"running": {"startedAt": world.now}}));
    assert_eq!(world.command(0), None);
    world.order_load();
    assert!(matches!(world.command(0), Some(Command::Step(_))) && world.command(0) == world.command(1));
    world
}

#[test]
fn one_workers_violation_fails_the_run_once_all_have_ended_and_keeps_the_topic() {
    let mut world = two_workers();
    world.append(1, json!({"notice": {"about": "Violation", "message": "a gap"}}));
    world.end_worker(1, Some(Reason::DataLoss));
    assert_eq!(world.status().verdict, None);
    world.end_worker(0, None);
    assert_eq!(world.outcome(), (Some(Verdict::Failed), Some(Reason::DataLoss)));
    assert!(world.status().leftovers.iter().any(|leftover| leftover.evidence));
    assert_eq!(json!(world.observed.archive.events).to_string().matches("worker 1: a gap").count(), 1);
}

#[test]
fn a_kept_topic_alone_needs_a_clean_up_job_only_if_it_may_have_a_reassignment() {
    for (action, needs_job) in [("Reassign", true), ("MoveLeaders", false)] {
        let mut world = World::new(&format!("consumer: {{assign: true}}\ndisruptions: [{{action: {action}}}]"));
        world.container(json!({"running": {"startedAt": world.now}}));
        world.order_load();
        world.end_worker(0, Some(Reason::DataLoss));
        assert_eq!(world.outcome(), (Some(Verdict::Failed), Some(Reason::DataLoss)));
        assert_eq!(world.observed.cleanup_job.is_some(), needs_job);
    }
}

#[test]
fn a_worker_whose_pod_is_gone_ends_the_load_and_the_others_figures_stand() {
    let mut world = two_workers();
    world.observed.runners[1] = Runner::default();
    world.rest(Role::Controller);
    assert_eq!(world.command(0), Some(Command::Finish));
    world.end_worker(0, None);
    assert_eq!(world.outcome(), inconclusive(Reason::PodDeleted));
    assert_eq!(world.status().figures.records.unwrap().verified, 1_000);
}

#[test]
fn progress_adds_up_and_one_silent_worker_has_the_run_reaped() {
    let mut world = two_workers();
    report_progress(&mut world, 0, 10);
    report_progress(&mut world, 1, 20);
    world.after(100, Role::Reaper);
    assert_eq!((world.status().verdict, world.status().figures.records.unwrap().acked), (None, 30));
    report_progress(&mut world, 0, 11);
    world.after(200, Role::Reaper);
    assert_eq!(world.outcome(), inconclusive(Reason::RunnerSilent));
}
