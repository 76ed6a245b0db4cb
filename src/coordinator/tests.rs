use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::{
    api::{Command, Figures, Mark, Progress, Reason, Step, Violation},
    judge::{Evidence, tests::step},
    plan::{Plan, tests::plan},
};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn two_workers() -> Plan {
    plan("load: {workers: 2}")
}

fn running(reports: usize, last_command: Option<Command>) -> WorkerState {
    WorkerState::Running { reports: vec![Evidence::default(); reports], last_command }
}

fn clean() -> Evidence {
    step(Step::Whole, 1_000, Duration::from_secs(1))
}

#[test]
fn an_order_waits_for_every_worker_and_is_the_same_for_all() {
    let plan = two_workers();
    assert_eq!(next_commands(&plan, &[running(1, None), running(0, None)], NOW), []);
    let commands = next_commands(&plan, &[running(1, None), running(1, None)], NOW);
    let order = commands[0].1;
    assert!(matches!(order, Command::Step(order) if order.step == Step::Whole && order.start_at > NOW));
    assert_eq!(commands, [(0, order), (1, order)]);

    let later = NOW + Duration::from_secs(2);
    assert_eq!(next_commands(&plan, &[running(1, Some(order)), running(1, None)], later), [(1, order)]);
    let mark = Some(Command::Mark(Mark::default()));
    assert_eq!(next_commands(&plan, &[running(1, mark), running(1, Some(order))], later), []);
    assert_eq!(next_commands(&plan, &[running(1, mark), running(1, mark)], later), []);
}

#[test]
fn a_worker_that_fails_ends_the_load_of_the_others_and_so_does_one_that_leaves_a_disruption() {
    let plan = two_workers();
    let marked = running(1, Some(Command::Mark(Mark::default())));
    let died = WorkerState::Ended(Box::new(Reason::PodDeleted.because("").into()));
    assert_eq!(next_commands(&plan, &[died, marked.clone()], NOW), [(1, Command::Finish)]);
    let workers = [WorkerState::Ended(Box::new(clean())), marked];
    assert_eq!(next_commands(&plan, &workers, NOW), []);
    let disrupted = crate::plan::tests::plan("load: {workers: 2}\ndisruptions: [{action: Crash}]");
    assert_eq!(next_commands(&disrupted, &workers, NOW), [(1, Command::Finish)]);
}

#[test]
fn one_workers_violation_fails_the_run_and_its_error_names_it() {
    let plan = two_workers();
    let passed = verdict(&plan, vec![clean(), clean()], None);
    assert_eq!((passed.cause.reason, passed.figures.records.unwrap().verified), (Reason::Verified, 2_000));

    let mut lossy = clean();
    lossy.audit.violations.push(Violation::new(Reason::DataLoss, "", ""));
    let died = || Evidence::from(Reason::PodDeleted.because("its pod is gone"));
    assert_eq!(verdict(&plan, vec![died(), lossy], None).cause.reason, Reason::DataLoss);
    assert_eq!(verdict(&plan, vec![clean(), died()], None).cause.message, "worker 1: its pod is gone");
}

#[test]
fn a_run_is_in_a_phase_only_once_every_worker_is() {
    let in_phase = |phase_index| Progress {
        maintenance: Vec::new(),
        cause: Reason::Producing.because(""),
        figures: Figures::default(),
        phase_index,
        warning: None,
    };
    let phase = |first, second| combined_progress(&[Some(&in_phase(first)), Some(&in_phase(second))]).phase_index;
    assert_eq!([phase(Some(1), Some(1)), phase(Some(1), Some(0)), phase(Some(1), None)], [Some(1), Some(0), None]);
    assert_eq!(combined_progress(&[Some(&in_phase(Some(1))), None]).phase_index, None);
}

#[test]
fn evidence_crosses_the_wire_whole_and_what_cannot_be_read_never_passes() {
    let encoded = wire::encode(&clean());
    assert_eq!(wire::encode(&wire::decode(&encoded)), encoded);
    let mut newer = encoded.clone();
    newer["format"] = json!(3);
    let mut partial = encoded;
    partial["evidence"].as_object_mut().unwrap().remove("audit");
    for unreadable in [newer, partial, json!({})] {
        assert_eq!(wire::decode(&unreadable).error.unwrap().reason, Reason::RunnerFailed);
    }
}

#[test]
fn the_evidence_of_released_workers_gives_their_verdict() {
    let stored = include_str!("../../tests/stored/260b633/worker-evidence.json");
    let mut workers: Vec<serde_json::Value> = serde_json::from_str(stored).unwrap();
    let judge = |workers: &[_]| verdict(&two_workers(), workers.iter().map(wire::decode).collect(), None);
    let passed = judge(&workers);
    assert_eq!((passed.cause.reason, passed.figures.records.unwrap().verified), (Reason::Verified, 100));
    assert_eq!(passed.figures.brokers[0].acked, 100);

    workers[1]["proof"]["violations"] = json!([Violation::new(Reason::Duplicates, "", "")]);
    assert_eq!(judge(&workers).cause.reason, Reason::Duplicates);
    workers[1]["new_epoch"] = json!("a timeout");
    assert_eq!(judge(&workers).cause.reason, Reason::ClientResent);
}
