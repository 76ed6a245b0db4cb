//! A lone runner's run, from its Job to its clean-up.

use serde_json::{Value, json};

use super::world::{World, inconclusive};
use crate::{
    api::{CANCEL_ANNOTATION, Command, FINISH_ANNOTATION, Outcome, Phase, Reason, Verdict, events::Body},
    operator::observe::{Log, Rejection, Role, Runner},
};

#[test]
fn a_run_makes_one_job_stores_its_report_and_comes_to_rest() {
    let mut world = World::running("");
    assert_eq!((world.status().phase, world.status().figures.records.unwrap().acked), (Some(Phase::Running), 7));
    world.end(Reason::Verified);
    assert_eq!(world.outcome(), (Some(Verdict::Passed), Some(Reason::Verified)));
    assert_eq!(world.done, ["CreateJob", "ReleaseJob", "StoreArchive", "StoreArchive", "DeleteJob"]);
    assert_eq!(world.status().run.as_ref().unwrap().settled, Some(true));
}

#[test]
fn an_edit_resets_the_verdict_in_the_write_that_observes_it() {
    let mut world = World::running("");
    world.end(Reason::Verified);
    world.edit("rerun: 2");
    world.step(Role::Controller);
    assert_eq!((world.status().verdict, world.status().run.as_ref().unwrap().number), (None, 2));
}

#[test]
fn an_edited_run_gives_no_verdict_and_the_next_waits_for_it() {
    let mut world = World::running("");
    world.edit("rerun: 2");
    world.rest(Role::Controller);
    assert_eq!((world.command(0), world.status().run.as_ref().unwrap().number), (Some(Command::Cancel), 1));
    world.edit("");
    world.end(Reason::Verified);
    assert_eq!((world.status().verdict, world.status().run.as_ref().unwrap().number), (None, 2));
    assert_eq!(world.status().history[0].number, 1);
}

#[test]
fn annotations_steer_only_the_run_that_they_name() {
    for (key, run, command) in [
        (CANCEL_ANNOTATION, "1", Some(Command::Cancel)),
        (FINISH_ANNOTATION, "1", Some(Command::Finish)),
        (CANCEL_ANNOTATION, "2", None),
    ] {
        let mut world = World::running("");
        world.observed.test.metadata.annotations = Some([(key.into(), run.into())].into());
        world.rest(Role::Controller);
        assert_eq!(world.command(0), command);
    }
}

#[test]
fn a_deleted_job_is_not_made_again() {
    let mut world = World::running("");
    world.observed.job = None;
    world.runner().pod = None;
    world.rest(Role::Controller);
    assert_eq!(world.outcome(), inconclusive(Reason::JobDeleted));
    assert!(world.observed.job.is_none() && world.observed.cleanup_job.is_some());
    assert_eq!(world.status().leftovers.len(), 2);
}

#[test]
fn only_the_reaper_ends_a_silent_run_and_it_keeps_the_figures() {
    let mut world = World::running("");
    world.after(100, Role::Reaper);
    world.after(100, Role::Controller);
    assert_eq!(world.status().verdict, None);
    world.after(0, Role::Reaper);
    assert_eq!(
        (world.outcome(), world.status().figures.records.unwrap().acked),
        (inconclusive(Reason::RunnerSilent), 7)
    );
}

#[test]
fn an_unreadable_log_is_not_silence_and_the_deadline_is_the_plans() {
    let mut world = World::running("load: {duration: 3d}");
    world.runner().log = Log::Unreadable("no kubelet".into());
    world.after(4 * 24 * 3600, Role::Reaper);
    assert_eq!(world.status().verdict, None);
    world.after(6 * 24 * 3600, Role::Reaper);
    assert_eq!(world.outcome(), inconclusive(Reason::DeadlineExceeded));
}

#[test]
fn the_reaper_takes_a_result_that_nobody_had_read() {
    let mut world = World::running("");
    world.report(2, Body::Result(Reason::DataLoss.because("").into()));
    world.after(100_000, Role::Reaper);
    assert_eq!(world.outcome(), (Some(Verdict::Failed), Some(Reason::DataLoss)));
}

#[test]
fn a_stored_report_is_final_even_if_the_status_missed_it() {
    let mut world = World::running("");
    let before = world.status().clone();
    world.end(Reason::Verified);
    world.observed.test.status = before;
    *world.runner() = Runner::default();
    world.after(100_000, Role::Reaper);
    assert_eq!(world.status().verdict, Some(Verdict::Passed));
}

#[test]
fn the_termination_message_stands_in_for_a_lost_log() {
    let mut world = World::running("");
    world.runner().log = Log::Unreadable("gone".into());
    let message = json!(Outcome::from(Reason::DataLoss.because("3 records"))).to_string();
    world.container(json!({"terminated": {"exitCode": 0, "message": message, "finishedAt": world.now}}));
    assert_eq!(world.status().verdict, None);
    world.after(30, Role::Controller);
    assert_eq!(world.status().reason, Some(Reason::DataLoss));
}

#[test]
fn a_spec_that_cannot_run_gets_no_job() {
    for yaml in ["load: {records: many}", "pod: {serviceAccountName: admin}"] {
        let world = World::new(yaml);
        assert_eq!((world.outcome(), world.done.len()), (inconclusive(Reason::InvalidSpec), 0), "{yaml}");
    }
    assert_eq!(World::new("pod: {serviceAccountName: kafkatest-runner}").status().verdict, None);
}

#[test]
fn a_job_that_is_refused_is_reaped_with_the_refusal() {
    let mut world = World::new("");
    (world.observed.job, world.observed.test.status.run.as_mut().unwrap().job_uid) = (None, None);
    world.observed.rejection = Some(Rejection::JobNotAdmitted("exceeded quota".into()));
    world.rest(Role::Controller);
    world.observed.rejection = None;
    world.after(301, Role::Reaper);
    assert_eq!(world.outcome(), inconclusive(Reason::NoPod));
    assert!(world.status().message.as_ref().unwrap().contains("exceeded quota") && world.status().leftovers.is_empty());
}

#[test]
fn history_and_reports_are_bounded() {
    let mut world = World::new("");
    for rerun in 0..12 {
        world.end(Reason::Verified);
        world.edit(&format!("rerun: {rerun}"));
        world.rest(Role::Controller);
    }
    assert_eq!(world.status().history.len(), 10);
    assert_eq!(world.done.iter().filter(|effect| *effect == "DeleteArchive").count(), 2);
}

#[test]
fn the_kubelet_expands_nothing_in_the_users_text() {
    let job = json!(World::new("rerun: $(HOME)").observed.job);
    let assignment = job.pointer("/spec/template/spec/containers/0/env/0/value").unwrap().as_str().unwrap();
    assert!(!assignment.contains('$'));
    assert_eq!(serde_json::from_str::<Value>(assignment).unwrap()["spec"]["rerun"], "$(HOME)");
}

#[test]
fn a_report_config_map_that_does_not_decode_is_rebuilt_and_the_run_gets_its_verdict() {
    let mut world = World::running("");
    let mut map = world.config_map.clone().unwrap();
    map.binary_data.as_mut().unwrap().values_mut().for_each(|bytes| bytes.0 = b"not gzip".to_vec());
    world.observed.set_archive(&map, &world.run().clone());
    assert!(world.observed.archive_error.is_some());

    world.rest(Role::Controller);
    assert_eq!(world.status().figures.records.unwrap().acked, 7);
    assert!(json!(world.observed.archive.events).to_string().contains("could not be read"));
    world.end(Reason::DataLoss);
    assert_eq!(world.outcome(), (Some(Verdict::Failed), Some(Reason::DataLoss)));
}
