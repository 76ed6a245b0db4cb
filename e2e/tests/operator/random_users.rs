//! Seeded users act on tests at random while the operator's calls fail at random. A plain model says what must exist.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use k8s_openapi::api::batch::v1::Job;
use kafkatest::api::{CANCEL_ANNOTATION, Reason, Status, Verdict};
use kube::{Api, ResourceExt, api::DeleteParams};
use serde_json::{Value, json};

use crate::support::{
    NOWHERE,
    concurrency::{heavy, on_threads},
    eventually,
    space::{Space, Test, block_on, client},
    until,
    wire::{self, Answer, Call},
};

const AT_ONCE: usize = 10;
const ACTIONS: usize = 7;
const FAULT_RATE: f64 = 0.06;

/// What the wire has seen of one seed's test.
struct Watch {
    random: fastrand::Rng,
    log: Vec<String>,
    /// By the test's uid and the run's number.
    verdicts: BTreeMap<(String, u32), Reason>,
    /// Writes that may take effect only once.
    once: BTreeMap<String, u32>,
    broken: Vec<String>,
}

type Watches = Arc<Mutex<BTreeMap<u64, Watch>>>;

impl Watch {
    fn new(seed: u64) -> Self {
        let (log, verdicts, once, broken) = Default::default();
        Self { random: fastrand::Rng::with_seed(!seed), log, verdicts, once, broken }
    }

    /// A write has taken effect.
    fn check(&mut self, call: &Call) {
        let body = call.json();
        let once = match (call.head.method.as_str(), call.target().0) {
            ("POST", "jobs") if body["spec"]["suspend"] == true => format!("create {}", body["metadata"]["labels"]),
            ("PATCH", "jobs") => format!("release {}", body["metadata"]["uid"]),
            (_, "kafkatests") => return self.check_status(&body),
            _ => return,
        };
        let count = self.once.entry(once.clone()).or_default();
        *count += 1;
        if *count > 1 {
            self.broken.push(format!("{once} took effect twice"));
        }
    }

    fn check_status(&mut self, test: &Value) {
        let status: Status = serde_json::from_value(test["status"].clone()).unwrap();
        let shown: Vec<_> =
            status.conditions.iter().map(|condition| format!("{}={}", condition.type_, condition.status)).collect();
        let expected = match status.verdict {
            None => "Ready=Unknown Reconciling=True Finished=False",
            Some(Verdict::Passed) => "Ready=True Finished=True",
            Some(_) => "Ready=False Stalled=True Finished=True",
        };
        if shown.join(" ") != expected || test["metadata"]["generation"] != status.observed_generation {
            self.broken.push(format!("the conditions {shown:?} do not fit {:?}", status.verdict));
        }
        for past in &status.history {
            let first = *self.verdicts.entry((test["metadata"]["uid"].to_string(), past.number)).or_insert(past.reason);
            if first != past.reason {
                self.broken.push(format!("run {} went from {first} to {}", past.number, past.reason));
            }
        }
    }
}

async fn pass(watches: Watches, runs: Arc<Mutex<BTreeMap<String, u64>>>, mut call: Call) -> Answer {
    if call.query().contains("watch=true") {
        if fastrand::u8(..8) == 0 {
            return wire::answer(
                200,
                format!("{}\n", json!({"type": "ERROR", "object": wire::failure(410, "Expired")})),
            );
        }
        call.head.uri = call.head.uri.to_string().replace("timeoutSeconds=290", "timeoutSeconds=3").parse().unwrap();
        return call.send().await;
    }
    // Every name starts with its seed, and lists are by a run's id.
    let (body, (resource, name)) = (call.json(), call.target());
    let by_name =
        body["metadata"]["name"].as_str().unwrap_or(name).split('-').nth(1).and_then(|seed| seed.parse().ok());
    let by_run = || runs.lock().unwrap().get(call.query().rsplit("%3D").next()?).copied();
    let Some(seed) = by_name.or_else(by_run).filter(|_| resource != "events") else { return call.send().await };
    runs.lock().unwrap().extend(body["status"]["run"]["id"].as_str().map(|id| (id.to_owned(), seed)));

    let fault = {
        let mut watches = watches.lock().unwrap();
        let watch = watches.get_mut(&seed).unwrap();
        let kinds: &[_] = if call.is_write() { &["conflict", "commit unknown"] } else { &["read error"] };
        let fault = (watch.random.f64() < FAULT_RATE).then(|| *watch.random.choice(kinds).unwrap());
        watch.log.extend(fault.map(|fault| format!("{fault} at {} {resource}", call.head.method)));
        fault
    };
    let answer = match fault {
        Some("conflict") => return wire::answer(409, wire::failure(409, "Conflict")),
        Some("read error") => return wire::answer(500, wire::failure(500, "InternalError")),
        _ => call.clone().send().await?,
    };
    if call.is_write() && answer.status().is_success() {
        watches.lock().unwrap().get_mut(&seed).unwrap().check(&call);
    }
    if fault.is_some() { wire::answer(504, wire::failure(504, "Timeout")) } else { Ok(answer) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// A run is due, and `suspend` holds it back.
    Suspended,
    Stuck,
    Ended(Reason),
}

#[derive(Debug)]
struct Model {
    /// Where a run of the present spec gets to.
    fate: Stage,
    stage: Stage,
    suspended: bool,
    jobs_deleted: usize,
}

/// Waits for the cluster to agree with the model.
fn converge(test: &Test, model: &Model) -> Status {
    let status = eventually(&format!("{model:?}"), || {
        let status = test.status()?;
        let run = status.run.clone().unwrap_or_default();
        let agrees = match model.stage {
            Stage::Suspended => status.reason == Some(Reason::Suspended) && (run.number == 0 || run.settled.is_some()),
            Stage::Stuck => status.reason == Some(Reason::Unschedulable) && run.superseded.is_none(),
            Stage::Ended(_) => status.verdict.is_some(),
        };
        agrees.then_some(status)
    });
    let expected = if let Stage::Ended(reason) = model.stage { Some(reason) } else { None };
    assert_eq!(status.verdict.and(status.reason), expected, "{:?}", status.message);
    let absences = status.history.iter().filter(|past| matches!(past.reason, Reason::JobDeleted | Reason::PodDeleted));
    assert!(absences.count() <= model.jobs_deleted, "something was taken for absent: {:?}", status.history);
    let live = status.run.as_ref().and_then(|run| run.job.clone()).filter(|_| model.stage == Stage::Stuck);
    until("its Jobs to be the model's", || {
        test.children::<Job>().iter().map(Job::name_any).filter(|name| !name.ends_with("-cleanup")).eq(live.clone())
    });
    status
}

fn act(space: &Space, seed: u64, note: impl Fn(String)) {
    let (mut random, test, mut model) =
        (fastrand::Rng::with_seed(seed), space.test(&format!("seed-{seed}")), None::<Model>);
    for step in 0..ACTIONS {
        let action = if model.is_none() { 0 } else { random.u8(..8) };
        // Edits and deletes come at any moment. What the other actions do depends on how far the operator has come.
        let status = model.as_ref().filter(|_| action > 3 || random.bool()).map(|model| converge(&test, model));
        let run = status.and_then(|status| status.run).unwrap_or_default();
        match (action, &mut model) {
            (0..=2, model) => {
                let (spec, fate) = match random.u8(..12) {
                    0 => (
                        "load: {records: 5}, topic: {partitions: 1}, pod: {resources: {requests: {cpu: 10m}}}",
                        Stage::Ended(Reason::Verified),
                    ),
                    1 => ("pod: {serviceAccountName: admin}", Stage::Ended(Reason::InvalidSpec)),
                    _ => (NOWHERE, Stage::Stuck),
                };
                let (suspended, jobs_deleted) =
                    model.as_ref().map_or((false, 0), |model| (model.suspended, model.jobs_deleted));
                note(format!("apply {spec}"));
                space.apply(&test.name, &format!("{spec}, rerun: {step}, suspend: {suspended}"));
                *model = Some(Model {
                    fate,
                    stage: if suspended { Stage::Suspended } else { fate },
                    suspended,
                    jobs_deleted,
                });
            }
            (3, model) => {
                note("delete".into());
                test.delete();
                *model = None;
            }
            (4, Some(model)) if model.stage == Stage::Stuck => {
                note("delete the Job".into());
                block_on(
                    Api::<Job>::namespaced(client(), &space.name)
                        .delete(&run.job.unwrap(), &DeleteParams::background()),
                )
                .unwrap();
                (model.stage, model.jobs_deleted) = (Stage::Ended(Reason::JobDeleted), model.jobs_deleted + 1);
            }
            (5, Some(model)) if model.stage == Stage::Stuck => {
                note("cancel".into());
                test.annotate(CANCEL_ANNOTATION, &run.id);
                model.stage = Stage::Ended(Reason::Cancelled);
            }
            (_, Some(model)) => {
                model.suspended = !model.suspended;
                note(format!("suspend: {}", model.suspended));
                test.patch(json!({"spec": {"suspend": model.suspended}}));
                model.stage = if model.stage == Stage::Suspended { model.fate } else { model.stage };
            }
            (_, None) => unreachable!(),
        }
    }
    if let Some(model) = model {
        converge(&test, &model);
        test.delete();
    }
    test.await_no_children();
}

/// `KAFKATEST_SEEDS` is how many, and `KAFKATEST_FIRST_SEED` where they start.
#[test]
fn the_operator_agrees_with_the_model_whatever_users_do_and_whichever_calls_fail() {
    let _permit = heavy();
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let first = number("KAFKATEST_FIRST_SEED", 1);
    let end = first + number("KAFKATEST_SEEDS", crate::support::short_or_full(5, 50));
    let next = AtomicU64::new(first);
    let space = Space::empty();
    let watches = Watches::default();
    let runs = Arc::default();
    let failures = Mutex::new(Vec::new());
    let shared = watches.clone();
    let _operator = wire::start(&space.name, Vec::new(), move |call| pass(shared.clone(), Arc::clone(&runs), call));
    let lane = || {
        while let Some(seed) = Some(next.fetch_add(1, Relaxed)).filter(|&seed| seed < end) {
            watches.lock().unwrap().insert(seed, Watch::new(seed));
            let note = |action| watches.lock().unwrap().get_mut(&seed).unwrap().log.push(action);
            let acted = catch_unwind(AssertUnwindSafe(|| act(&space, seed, note)));
            let Watch { log, broken, .. } = &watches.lock().unwrap()[&seed];
            if acted.is_err() || !broken.is_empty() {
                failures.lock().unwrap().push(format!("seed {seed}: {broken:?}, after {log:#?}"));
            }
        }
    };
    on_threads(AT_ONCE, lane);
    let fired = |kind| {
        watches.lock().unwrap().values().flat_map(|watch| &watch.log).filter(|line| line.starts_with(kind)).count()
    };
    let fired = ["conflict", "commit unknown", "read error"].map(|kind| (kind, fired(kind)));
    println!("{fired:?}");
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(end - first < 20 || fired.iter().all(|(_, count)| *count > 0));
}
