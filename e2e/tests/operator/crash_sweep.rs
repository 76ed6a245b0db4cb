//! The operator is killed before and after each of its durable writes, and a new one must reach the same end.

use std::{sync::Mutex, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kafkatest::{
    api::{Reason, Status},
    operator::{TestName, archive::Archive},
};
use serde_json::{Value, json};

use crate::support::{
    Expect, NOWHERE,
    concurrency::{heavy, on_threads},
    cuts::{Bug, Cut, Cuttable},
    eventually, short_or_full,
    space::{Space, Test},
    unique, until, yaml,
};

const LANES: usize = 5;
const SMALL: &str = "topic: {partitions: 1, replicationFactor: 1}, pod: {resources: {requests: {cpu: 10m}}}";

struct Played {
    writes: Vec<String>,
    cut_at: Option<usize>,
    end: Value,
}

fn is_settled(status: &Status) -> bool {
    status.verdict.is_some() && status.run.as_ref().is_some_and(|run| run.settled.is_some())
}

fn play(space: &Space, scenario: &str, cut: Option<Cut>, bug: Option<Bug>) -> Played {
    let name = unique(scenario);
    let operator = Cuttable::start(TestName { namespace: space.name.clone(), name: name.clone() }, cut, bug);
    let (test, brief) = (space.test(&name), format!("{SMALL}, load: {{records: 10}}"));
    let wait = |what: &str, holds: &dyn Fn(&Status) -> bool| {
        eventually(&format!("{what} of {name}"), || {
            operator.revive();
            test.status().filter(holds)
        })
    };
    let start_endless = || {
        space.apply(&name, &format!("{SMALL}, load: {{rate: 5, duration: 10m}}, historyLimit: 1"));
        wait("records", &|status| status.records().acked > 0);
    };
    match scenario {
        "pass" => drop(space.apply(&name, &brief)),
        "fail" => drop(space.apply(
            &name,
            &format!(
                "{brief}, producer: {{config: {{enable.idempotence: false}}}}, \
                 faults: {{seed: 1, once: [{{fault: CommitUnknown, operation: produce}}]}}"
            ),
        )),
        "edit" => {
            start_endless();
            space.apply(&name, &format!("{brief}, historyLimit: 1"));
        }
        "reap" => {
            space.apply(&name, NOWHERE);
            wait("the pod to be unschedulable", &|status| status.reason == Some(Reason::Unschedulable));
            wait("the reaper", &|status| {
                if status.verdict.is_none() {
                    operator.step(true, Timestamp::now() + Duration::from_secs(7_200));
                }
                status.verdict.is_some()
            });
        }
        "scheduled" => {
            space.apply(&name, &format!("{brief}, schedule: '0 * * * *'"));
            let time = wait("the schedule", &|_| true).scheduling.unwrap().next_run_at.unwrap();
            wait("the run", &|status| {
                operator.step(false, time);
                status.run.is_some()
            });
        }
        _ => start_endless(),
    }
    let mut end = if scenario == "delete" { json!({}) } else { end_state(&test, wait("the end", &is_settled)) };
    test.delete();
    operator.revive();
    test.await_no_children();
    let (writes, cut_at) = operator.writes();
    end["jobs"] = json!(["create Job", "release Job"].map(|write| writes.iter().filter(|made| *made == write).count()));
    Played { writes, cut_at, end }
}

fn end_state(test: &Test, status: Status) -> Value {
    let jobs = test.children::<Job>().len();
    until("its pods to go", || jobs > 0 || test.children::<Pod>().is_empty());
    let report = |map: &ConfigMap| {
        Archive::from_config_map(map).unwrap().report.map(|report| (report.run.number, report.outcome.cause.reason))
    };
    json!({
        "verdict": (status.phase, status.verdict, status.reason, status.records()),
        "conditions": status.conditions.iter().map(|condition| (&condition.type_, &condition.status)).collect::<Vec<_>>(),
        "history": status.history.iter().map(|past| (past.number, past.reason)).collect::<Vec<_>>(),
        "leftovers": status.leftovers.iter().map(|leftover| leftover.evidence).collect::<Vec<_>>(),
        "reports": test.children().iter().map(report).collect::<Vec<_>>(),
        "jobsLeft": jobs,
    })
}

fn cuts(writes: &[String]) -> Vec<Cut> {
    let at = |index: usize| {
        let occurrence = writes[..=index].iter().filter(|write| **write == writes[index]).count();
        [false, true].map(|after| Cut { write: writes[index].clone(), occurrence, after })
    };
    (0..writes.len()).flat_map(at).collect()
}

/// Returns the baseline's writes, and what went wrong at the cuts that `wanted` picks.
fn sweep(scenario: &str, bug: Option<Bug>, wanted: impl Fn(&Cut) -> bool) -> (Vec<String>, Vec<String>) {
    let _permit = heavy();
    let baseline = play(&Space::empty(), scenario, None, bug);
    let cuts = Mutex::new(cuts(&baseline.writes).into_iter().filter(wanted).collect::<Vec<_>>());
    let faults = Mutex::new(Vec::new());
    let lane = || {
        let space = std::cell::LazyCell::new(Space::empty);
        for cut in std::iter::from_fn(|| cuts.lock().unwrap().pop()) {
            let Played { writes, cut_at, end } = play(&space, scenario, Some(cut.clone()), bug);
            let fault = match cut_at {
                None => "it was never cut".to_owned(),
                Some(count) if baseline.writes.get(..count) != Some(&writes[..count]) => {
                    format!("its writes were {writes:?}")
                }
                Some(_) if end != baseline.end => format!("it ended as {end}, not {}", baseline.end),
                Some(_) => continue,
            };
            faults.lock().unwrap().push(format!("{cut:?}: {fault}"));
        }
    };
    on_threads(LANES, lane);
    (baseline.writes, faults.into_inner().unwrap())
}

#[test]
fn every_scenario_has_the_reviewed_writes_and_recovers_from_a_cut_at_each() {
    let reviewed = yaml(include_str!("transitions.yaml"));
    assert_eq!(reviewed.as_object().unwrap().len(), 6);
    for (scenario, expected) in reviewed.as_object().unwrap() {
        let (writes, faults) = sweep(scenario, None, |_| short_or_full(scenario == "pass", true));
        assert_eq!((&json!(writes), faults), (expected, Vec::new()), "{scenario}");
    }
}

#[test]
fn random_job_names_and_a_job_deleted_before_its_report_are_each_caught() {
    for (bug, write, after) in
        [(Bug::RandomJobNames, "create Job", true), (Bug::DeleteJobBeforeReport, "store report", false)]
    {
        let (_, faults) = sweep("pass", Some(bug), |cut| (cut.write.as_str(), cut.after) == (write, after));
        assert!(faults.len() == 1 && faults[0].contains("it ended as"), "{bug:?}: {faults:?}");
    }
}
