//! Feeds `decide` a small world, applies its effects to that world, and checks the conditions after every step.

use serde_json::{Value, from_value, json};

use super::*;
use crate::{
    api::{
        CANCEL_ANNOTATION, FINISH_ANNOTATION, Progress, Reason, Records, Verdict,
        events::{Body, Event},
    },
    operator::{
        archive::Archive,
        job,
        observe::{Log, Refusal},
    },
    plan::tests::spec,
};

pub(super) fn settings() -> Settings {
    Settings {
        runner_image: "image".into(),
        pull_policy: None,
        pull_secrets: Vec::new(),
        allowed_service_accounts: vec!["kafkatest*".into()],
        allowed_secrets: vec!["kafkatest*".into()],
        kafka_timeout: Duration::from_secs(7_200),
        start_timeout: Duration::from_secs(300),
        silence_timeout: Duration::from_secs(120),
        runs_per_cluster: 1,
        grants: Vec::new(),
    }
}

struct World {
    observed: Observed,
    now: Timestamp,
    done: Vec<String>,
}

impl World {
    fn new(yaml: &str) -> Self {
        let test =
            json!({"metadata": {"name": "a.test", "namespace": "n", "uid": "u", "generation": 1}, "spec": spec(yaml)});
        let observed = Observed { test: from_value(test).unwrap(), ..Observed::default() };
        let mut world = Self { observed, now: "2027-01-01T00:00:00Z".parse().unwrap(), done: Vec::new() };
        world.rest(Role::Controller);
        world
    }

    fn running(yaml: &str) -> Self {
        let mut world = Self::new(yaml);
        let figures = Figures { records: Some(Records { acked: 7, ..Records::default() }), ..Figures::default() };
        world.say(
            1,
            Body::Progress(Progress { cause: Reason::Producing.because("7"), figures, stretch: None, warning: None }),
        );
        world.container(json!({"running": {"startedAt": world.now}}));
        world
    }

    fn status(&self) -> &Status {
        &self.observed.test.status
    }

    fn outcome(&self) -> (Option<Verdict>, Option<Reason>) {
        (self.status().verdict, self.status().reason)
    }

    fn container(&mut self, state: Value) {
        let container = json!({"name": job::CONTAINER, "image": "", "imageID": "", "ready": true, "restartCount": 0, "state": state});
        self.observed.pod =
            from_value(json!({"metadata": {"name": "pod"}, "status": {"containerStatuses": [container]}})).unwrap();
        self.rest(Role::Controller);
    }

    fn say(&mut self, seq: u64, body: Body) {
        self.observed.log = Log::Read(Event { seq, at: self.now, body }.to_lines().concat());
    }

    fn end(&mut self, reason: Reason) {
        self.say(2, Body::Result(reason.because("so it went").into()));
        self.container(json!({"terminated": {"exitCode": 0}}));
    }

    fn edit(&mut self, yaml: &str) {
        self.observed.test.spec = spec(yaml);
        *self.observed.test.metadata.generation.as_mut().unwrap() += 1;
    }

    fn after(&mut self, seconds: u64, role: Role) {
        self.now += Duration::from_secs(seconds);
        self.rest(role);
    }

    fn rest(&mut self, role: Role) {
        assert!((0..20).any(|_| !self.step(role)), "it never comes to rest");
    }

    /// Returns whether anything changed.
    fn step(&mut self, role: Role) -> bool {
        let decision = decide(&self.observed, &settings(), role, self.now);
        let changed = !decision.effects.is_empty() || decision.status != *self.status();
        decision.effects.into_iter().for_each(|effect| self.apply(effect));
        if decision.status.run.as_ref().map(|run| run.number) != self.status().run.as_ref().map(|run| run.number) {
            (self.observed.archive, self.observed.log, self.observed.pod) = Default::default();
        }
        self.observed.test.status = decision.status;
        self.check_conditions();
        changed
    }

    fn apply(&mut self, effect: Effect) {
        let observed = &mut self.observed;
        self.done.push(format!("{effect:?}").split([' ', '(']).next().unwrap().to_owned());
        match effect {
            Effect::CreateJob(mut job) => {
                job.metadata.uid = Some("job-uid".into());
                let cleans_up = job.metadata.name.as_ref().unwrap().ends_with("cleanup");
                *(if cleans_up { &mut observed.cleanup_job } else { &mut observed.job }) = Some(*job);
            }
            Effect::ReleaseJob { at, .. } => {
                assert!(
                    observed.test.status.run.as_ref().unwrap().job_uid.is_some(),
                    "released before it was recorded"
                );
                let annotations = observed.job.as_mut().unwrap().metadata.annotations.as_mut().unwrap();
                annotations.insert(job::RELEASED_ANNOTATION.into(), at.to_string());
            }
            Effect::DeleteJob(_) => {
                assert!(observed.archive.report.is_some(), "deleted before the report was stored");
                (observed.job, observed.cleanup_job) = (None, None);
            }
            Effect::Command { command, .. } => {
                let annotations = [(crate::api::COMMAND_ANNOTATION.into(), command.to_text())];
                observed.pod.as_mut().unwrap().metadata.annotations = Some(annotations.into());
            }
            Effect::StoreArchive(map) => observed.archive = Archive::from_config_map(&map).unwrap(),
            Effect::DeleteArchive(_) => {}
        }
    }

    fn check_conditions(&self) {
        let status = self.status();
        let conditions: Vec<_> = status.conditions.iter().map(|it| format!("{}={}", it.type_, it.status)).collect();
        let expected = match status.verdict {
            None if self.observed.test.spec["schedule"].is_string() && conditions.len() == 2 => {
                "Ready=True Finished=False"
            }
            None => "Ready=Unknown Reconciling=True Finished=False",
            Some(Verdict::Passed) => "Ready=True Finished=True",
            Some(_) => "Ready=False Stalled=True Finished=True",
        };
        assert_eq!(conditions.join(" "), expected);
        let is_scheduled = status.run.as_ref().is_some_and(|run| run.scheduled.is_some());
        assert!(is_scheduled || status.verdict.is_some() == (status.phase == Some(Phase::Finished)));
        let generation = self.observed.test.metadata.generation;
        assert!(
            Some(status.observed_generation) == generation
                && status.conditions.iter().all(|it| it.observed_generation == generation)
        );
    }

    fn runs(&self) -> u32 {
        self.status().run.as_ref().map_or(0, |run| run.number)
    }

    fn is_ready(&self) -> bool {
        self.status().conditions[0].status == "True"
    }

    /// The scheduler's timer fires, and the controller does the rest.
    fn tick(&mut self, seconds: u64) {
        self.after(seconds, Role::Scheduler);
        self.rest(Role::Controller);
    }

    fn command(&self) -> Option<&str> {
        Some(self.observed.pod.as_ref()?.metadata.annotations.as_ref()?.values().next()?.trim_matches('"'))
    }
}

const fn inconclusive(reason: Reason) -> (Option<Verdict>, Option<Reason>) {
    (Some(Verdict::Inconclusive), Some(reason))
}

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
fn an_edited_run_never_speaks_again_and_the_next_waits_for_it() {
    let mut world = World::running("");
    world.edit("rerun: 2");
    world.rest(Role::Controller);
    assert_eq!((world.command(), world.status().run.as_ref().unwrap().number), (Some("cancel"), 1));
    world.edit("");
    world.end(Reason::Verified);
    assert_eq!((world.status().verdict, world.status().run.as_ref().unwrap().number), (None, 2));
    assert_eq!(world.status().history[0].number, 1);
}

#[test]
fn annotations_steer_only_the_run_that_they_name() {
    for (key, run, command) in [
        (CANCEL_ANNOTATION, "1", Some("cancel")),
        (FINISH_ANNOTATION, "1", Some("finish")),
        (CANCEL_ANNOTATION, "2", None),
    ] {
        let mut world = World::running("");
        world.observed.test.metadata.annotations = Some([(key.into(), run.into())].into());
        world.rest(Role::Controller);
        assert_eq!(world.command(), command);
    }
}

#[test]
fn a_deleted_job_is_not_made_again() {
    let mut world = World::running("");
    (world.observed.job, world.observed.pod) = (None, None);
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
    world.observed.log = Log::Unreadable("no kubelet".into());
    world.after(4 * 24 * 3600, Role::Reaper);
    assert_eq!(world.status().verdict, None);
    world.after(6 * 24 * 3600, Role::Reaper);
    assert_eq!(world.outcome(), inconclusive(Reason::DeadlineExceeded));
}

#[test]
fn the_reaper_takes_a_result_that_nobody_had_read() {
    let mut world = World::running("");
    world.say(2, Body::Result(Reason::DataLoss.because("").into()));
    world.after(100_000, Role::Reaper);
    assert_eq!(world.outcome(), (Some(Verdict::Failed), Some(Reason::DataLoss)));
}

#[test]
fn a_stored_report_is_final_even_if_the_status_missed_it() {
    let mut world = World::running("");
    let before = world.status().clone();
    world.end(Reason::Verified);
    (world.observed.test.status, world.observed.pod, world.observed.log) = (before, None, Log::NotRead);
    world.after(100_000, Role::Reaper);
    assert_eq!(world.status().verdict, Some(Verdict::Passed));
}

#[test]
fn the_termination_message_stands_in_for_a_lost_log() {
    let mut world = World::running("");
    world.observed.log = Log::Unreadable("gone".into());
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
    world.observed.refusal = Some(Refusal::ForNow("exceeded quota".into()));
    world.rest(Role::Controller);
    world.observed.refusal = None;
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
        assert_eq!((world.status().phase, &world.status().conditions), (Some(Phase::Running), &conditions));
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
    let other = crate::operator::TestName { namespace: "n".into(), name: "other".into() };
    world.observed.peers.extend(crate::operator::peers::Peer::of(other, world.status().run.clone().as_ref().unwrap()));
    world.end(Reason::Verified);
    world.edit("rerun: 2");
    world.after(30 * 24 * 3_600, Role::Reaper);
    world.after(30 * 24 * 3_600, Role::Reaper);
    assert_eq!((world.status().reason, &world.observed.job), (Some(Reason::Queued), &None));
    world.observed.peers.clear();
    world.after(0, Role::Reaper);
    let topic = world.status().run.as_ref().unwrap().topic.as_ref().unwrap();
    assert!(world.observed.job.is_some() && names::expiry(topic) > Some(world.now) && world.status().verdict.is_none());
}
