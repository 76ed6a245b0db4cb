//! The seeded runs, and the tests of the simulation itself.

use std::{
    collections::BTreeMap,
    fmt::Write,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use super::{
    host::{self, Finished},
    oracle::{self, INTEGRITY},
    scenario::Scenario,
};
use crate::api::{Action, Reason};

/// The reasons for Failed that need neither a violation of integrity nor a disruption.
const OTHER_FAILURES: [Reason; 7] = [
    Reason::ClusterDegraded,
    Reason::Unavailable,
    Reason::StallTooLong,
    Reason::ThroughputTooLow,
    Reason::AckLatencyTooHigh,
    Reason::EndToEndLatencyTooHigh,
    Reason::Regression,
];
/// With fewer seeds than this, a rare reason may not come up.
const SEEDS_FOR_EVERY_REASON: u64 = 5_000;

/// Maintenance, the network actions, and `Command`.
const SIMULATED_ACTIONS: usize = Action::MAINTENANCE.len() + Action::NETWORK.len() + 1;

#[derive(Default)]
struct Summary {
    reasons: BTreeMap<String, u64>,
    /// For each action, how many times it was completed.
    injections: BTreeMap<String, u64>,
    /// By seed.
    objections: BTreeMap<u64, String>,
}

impl Summary {
    fn of(seeds: Range<u64>, threads: usize) -> Self {
        let (summary, next) = (Mutex::new(Self::default()), AtomicU64::new(seeds.start));
        let run_seeds = || {
            for seed in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&seed| seed < seeds.end) {
                let run = host::run(Scenario::random(seed));
                summary.lock().unwrap().add(&run, oracle::objections(&run));
            }
        };
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(run_seeds))));
        summary.into_inner().unwrap()
    }

    fn add(&mut self, run: &Finished, objections: Vec<String>) {
        let reason = run.outcome.as_ref().map_or("a hang".to_owned(), |outcome| outcome.cause.reason.to_string());
        if !objections.is_empty() {
            let events = &run.kafka.cluster().journal.events;
            self.objections.insert(run.scenario.seed, format!("{reason} after {events:?}: {}", objections.join("; ")));
        }
        *self.reasons.entry(reason).or_default() += 1;
        let injections = run.outcome.iter().flat_map(|outcome| &outcome.figures.disruptions);
        for injection in injections.filter(|injection| injection.recovered_at.is_some()) {
            *self.injections.entry(format!("{:?}", injection.action)).or_default() += 1;
        }
    }

    fn assert_no_objections(&self) {
        let lines: Vec<_> = self.objections.iter().map(|(seed, text)| format!("SEED={seed}: {text}")).collect();
        assert!(lines.is_empty(), "the oracle objects to {} runs:\n{}", lines.len(), lines.join("\n"));
    }
}

/// All of a run, for comparing two and for a person to read.
fn transcript(run: &Finished) -> String {
    let (cluster, scenario) = (run.kafka.cluster(), &run.scenario);
    let mut text = format!("spec: {}\n{:?}\n", scenario.spec, Scenario { spec: ().into(), ..scenario.clone() });
    for (id, record) in cluster.journal.records.iter().enumerate() {
        writeln!(text, "record {id}: {record}").unwrap();
    }
    for (id, transaction) in cluster.journal.transactions.iter().enumerate() {
        writeln!(text, "transaction {id}: {transaction:?}").unwrap();
    }
    for (name, topic) in cluster.topics.iter().chain(&cluster.deleted_topics) {
        for (number, partition) in topic.partitions.iter().enumerate() {
            writeln!(text, "{name} {number}: {}", partition.leader().log).unwrap();
        }
    }
    writeln!(text, "events: {:?}\nsteps: {}", cluster.journal.events, run.steps).unwrap();
    match run.outcome.clone() {
        Ok(mut outcome) => {
            outcome.figures.details = None;
            text + &serde_json::json!(outcome).to_string()
        }
        Err(hang) => text + &hang.to_string(),
    }
}

fn number_from(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

#[test]
fn the_oracle_agrees_with_200_runs() {
    Summary::of(0..200, 1).assert_no_objections();
}

#[test]
#[ignore = "takes minutes: make simulate"]
fn simulate() {
    if let Some(seed) = number_from("KAFKATEST_SEED") {
        let run = host::run(Scenario::random(seed));
        println!("{}", transcript(&run));
        return assert_eq!(oracle::objections(&run), [""; 0]);
    }
    let seeds = number_from("KAFKATEST_SEEDS").unwrap_or(10_000);
    let summary = Summary::of(0..seeds, thread::available_parallelism().map_or(1, usize::from));
    summary.reasons.iter().for_each(|(reason, runs)| println!("{runs:>7} {reason}"));
    summary.injections.iter().for_each(|(action, times)| println!("{times:>7} times {action}"));
    summary.assert_no_objections();
    let reasons = INTEGRITY.into_iter().chain(OTHER_FAILURES).filter(|_| seeds >= SEEDS_FOR_EVERY_REASON);
    let unseen: Vec<_> = reasons.filter(|reason| !summary.reasons.contains_key(&reason.to_string())).collect();
    assert!(unseen.is_empty(), "no run failed for {unseen:?}");
    assert!(seeds < SEEDS_FOR_EVERY_REASON || summary.injections.len() == SIMULATED_ACTIONS);
}

#[test]
fn a_seed_replays_exactly() {
    let transcripts = || (0..8).map(|seed| transcript(&host::run(Scenario::random(seed)))).collect::<Vec<_>>();
    let first = transcripts();
    assert_eq!(first, transcripts());
    assert_ne!(first[0], first[1]);
}
