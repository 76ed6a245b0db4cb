//! The searches and the ranking, against clusters whose limits are known.

use std::time::Duration;

use super::{
    tests::{speed, step},
    *,
};
use crate::{api::Capacity, plan::tests::plan};
use crate::{api::Reason, coordinator::next_step};

/// Runs every step. `cluster` gets each trial's number and its clean evidence, and may spoil that.
fn run(yaml: &str, mut cluster: impl FnMut(usize, Step, &mut LoadStats)) -> Outcome {
    let (plan, mut evidence) = (plan(yaml), Evidence::default());
    while let Some(next) = next_step(&plan, &evidence) {
        let load = plan.for_step(next).load;
        let mut trial = step(next, load.planned_records().unwrap(), load.length().unwrap());
        cluster(evidence.steps.len(), next, speed(&mut trial));
        let measured = speed(&mut trial).clone();
        trial.steps[0].stages.resize(load.stages.len(), measured);
        evidence.add_step(trial);
        assert!(evidence.steps.len() <= 200, "it never ends");
    }
    let outcome = judge(&plan, &evidence);
    assert!(!plan.is_search() || plan.load.record.bytes(evidence.audit.records.sent as f64) <= plan.load.ceiling_bytes);
    outcome
}

#[test]
fn a_search_keeps_to_the_lower_limit_on_bytes_that_a_worker_reports() {
    const LIMIT: u64 = 1 << 30;
    let (plan, mut evidence) = (plan("type: Capacity"), Evidence::default());
    while let Some(next) = next_step(&plan, &evidence) {
        let load = plan.for_step(next).load;
        let trial = step(next, load.planned_records().unwrap(), load.length().unwrap());
        evidence.add_step(Evidence { ceiling_bytes: Some(LIMIT), ..trial }.brief());
    }
    assert!((LIMIT / 4..=LIMIT).contains(&plan.load.record.bytes(evidence.audit.records.sent as f64)));
    assert!(judge(&plan, &evidence).figures.capacity.unwrap().limited_by.contains("maxBytes"));
}

fn rate(step: Step) -> u64 {
    let (Step::Probe(rate) | Step::Confirm(rate)) = step else { unreachable!() };
    rate
}

fn limit(most: u64) -> impl Fn(usize, Step, &mut LoadStats) {
    move |_, step, speed| {
        if rate(step) > most {
            speed.ack.record(5_000_000, speed.acked);
        }
    }
}

fn found(outcome: &Outcome) -> (u64, bool) {
    let Capacity { records_per_second, at_least, .. } =
        outcome.figures.capacity.as_ref().or(outcome.figures.knee.as_ref()).unwrap();
    (*records_per_second, at_least.is_some())
}

#[test]
fn a_search_ends_just_below_any_limit_and_never_tries_more_than_twice_that() {
    for (kind, most) in [
        ("Capacity", 40),
        ("Capacity", 1_000),
        ("Capacity", 1_100),
        ("Capacity", 77_777),
        ("Stress", 999),
        ("Stress", 31_000),
    ] {
        let outcome = run(&format!("type: {kind}"), limit(most));
        let (rate, at_least) = found(&outcome);
        assert!(rate <= most && rate * 100 >= most * 95 && !at_least, "{rate} for {most}");
        assert!(outcome.figures.stages.iter().all(|stage| stage.rate.unwrap() <= (2 * most).max(1_000) as f64));
        assert_eq!(outcome.cause.reason, Reason::Verified);
    }
}

#[test]
fn a_gate_is_decided_at_its_own_rate() {
    for (least, expected) in [(10_100, Reason::Verified), (10_101, Reason::ThroughputTooLow)] {
        assert_eq!(
            run(&format!("type: Capacity\nthresholds: {{minThroughput: {least}}}"), limit(10_100)).cause.reason,
            expected
        );
    }
}

#[test]
fn a_gate_is_not_met_by_aborted_records_or_by_a_trial_that_was_slowly_falling_behind() {
    let halved = "type: Capacity\nproducer: {transactions: {abortPercent: 50}}\nthresholds: {minThroughput: 4000}";
    assert_eq!(
        [7_999, 8_000].map(|most| run(halved, limit(most)).cause.reason),
        [Reason::ThroughputTooLow, Reason::Verified]
    );
    let manages = |most: u64| {
        let cluster =
            |_, _, speed: &mut LoadStats| speed.ended = speed.ended.max(Duration::from_secs(speed.sent) / most as u32);
        run("type: Stress\nthresholds: {minThroughput: 40000}", cluster).cause.reason
    };
    assert_eq!([38_500, 40_000].map(manages), [Reason::ThroughputTooLow, Reason::Verified]);
}

#[test]
fn one_hiccup_is_not_taken_for_the_limit() {
    let outcome =
        run("type: Capacity", |number, step, speed| limit(if number == 2 { 0 } else { 50_000 })(number, step, speed));
    assert_eq!(found(&outcome), (50_000, false));
}

#[test]
fn a_rate_that_holds_only_briefly_is_not_the_capacity() {
    let cluster = |long| {
        move |number, step, speed: &mut LoadStats| {
            limit(if let Step::Confirm(_) = step { long } else { 20_000 })(number, step, speed)
        }
    };
    assert_eq!(found(&run("type: Capacity", cluster(18_000))), (17_100, false));
    assert_eq!(run("type: Capacity", cluster(100)).cause.reason, Reason::SearchUnfinished);
}

#[test]
fn a_ceiling_or_the_runner_gives_at_least_and_fails_no_gate() {
    let gate = "type: Capacity\nthresholds: {minThroughput: 900000}";
    let by_ceiling = run(gate, limit(u64::MAX));
    assert_eq!((found(&by_ceiling), by_ceiling.cause.reason), ((256_000, true), Reason::SearchUnfinished));
    assert_eq!(found(&run("type: Stress\nload: {maxRate: 3000}", limit(u64::MAX))), (3_000, true));
    let by_runner = run(gate, |number, step, speed| {
        limit(8_000)(number, step, speed);
        speed.strain.limited = rate(step) > 8_000;
    });
    assert_eq!((found(&by_runner), by_runner.cause.reason), ((8_000, true), Reason::GeneratorLimited));
}

#[test]
fn a_search_backs_off_from_failed_sends_unless_the_cluster_takes_nothing() {
    let failing_above_8_000 = |acked_share: u64| {
        run("type: Stress", move |_, step, speed| {
            if rate(step) > 8_000 {
                speed.acked = speed.sent * acked_share / 100;
                speed.failed = speed.sent - speed.acked;
            }
        })
    };
    let overloaded = failing_above_8_000(50);
    assert_eq!((found(&overloaded), overloaded.cause.reason), ((8_000, false), Reason::Verified));
    assert_eq!(failing_above_8_000(0).cause.reason, Reason::Unavailable);
}

#[test]
fn a_cluster_that_holds_no_rate_fails() {
    assert!(run("type: Stress", limit(0)).cause.message.starts_with("no rate held"));
    assert_eq!(run("type: Stress\nproducer: {transactions: {}}", limit(0)).cause.reason, Reason::SearchUnfinished);
}

#[test]
fn tune_ranks_by_the_median_and_calls_close_or_overlapping_results_a_tie() {
    let times = [[100, 101, 102], [30, 31, 900], [104, 105, 106], [400, 410, 420], [60, 61, 62]];
    let outcome = run("type: Tune\ntune: {producer: {linger.ms: [0, 1, 2, 3, 4]}}", |number, _, speed| {
        speed.ended = Duration::from_millis(times[number % 5][number / 5]);
    });
    let ranks: Vec<_> =
        outcome.figures.tune.unwrap().ranking.into_iter().map(|it| format!("{} {}", it.rank, it.settings)).collect();
    assert_eq!(ranks, ["1 linger.ms=1", "1 linger.ms=4", "3 linger.ms=0", "3 linger.ms=2", "5 linger.ms=3"]);
}
