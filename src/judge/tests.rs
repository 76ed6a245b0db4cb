use std::time::Duration;

use super::*;
use crate::{
    api::{Baseline, Reason, Records, ThresholdRow, Verdict, Violation},
    plan::tests::plan,
};

/// So many records in so long, each acknowledged in 10 ms and delivered in 20 ms.
pub fn step(step: Step, records: u64, elapsed: Duration) -> Evidence {
    let mut speed = LoadStats {
        sent: records,
        acked: records,
        began: Some(Duration::ZERO),
        ended: elapsed,
        ..LoadStats::default()
    };
    speed.ack.record(10_000, records);
    speed.end_to_end.record(20_000, records);
    let (at, finished_early, gave_up, throttled, catch_up) = Default::default();
    let measured =
        StepResult { step, at, stages: vec![speed], workers: 1, finished_early, gave_up, throttled, catch_up };
    let records = Records { sent: records, acked: records, verified: records, ..Records::default() };
    Evidence { steps: vec![measured], audit: AuditResult { records, ..AuditResult::default() }, ..Evidence::default() }
}

fn clean() -> Evidence {
    step(Step::Whole, 1_000, Duration::from_secs(1))
}

pub fn speed(evidence: &mut Evidence) -> &mut LoadStats {
    &mut evidence.steps[0].stages[0]
}

fn with(change: impl FnOnce(&mut Evidence)) -> Evidence {
    let mut evidence = clean();
    change(&mut evidence);
    evidence
}

fn violate(evidence: &mut Evidence, invariant: Reason, count: u64) {
    let violation = Violation::new(invariant, "", "some records");
    evidence.audit.violations.push(Violation { count: Some(count), partition: Some(0), ..violation });
}

fn reason(yaml: &str, evidence: &Evidence) -> Reason {
    judge(&plan(yaml), evidence).cause.reason
}

#[test]
fn each_threshold_passes_on_one_side_and_fails_on_the_other() {
    let evidence = with(|evidence| speed(evidence).delivery_stall.length = Duration::from_secs(2));
    for (met, missed, expected) in [
        ("minThroughput: 1000", "minThroughput: 1001", Reason::ThroughputTooLow),
        ("maxAckLatency: {p99: 11ms}", "maxAckLatency: {p99: 9ms}", Reason::AckLatencyTooHigh),
        ("maxEndToEndLatency: {max: 21ms}", "maxEndToEndLatency: {p50: 19ms}", Reason::EndToEndLatencyTooHigh),
        ("maxStall: 2s", "maxStall: 1s", Reason::StallTooLong),
    ] {
        assert_eq!(reason(&format!("thresholds: {{{met}}}"), &evidence), Reason::Verified);
        assert_eq!(reason(&format!("thresholds: {{{missed}}}"), &evidence), expected);
        assert_eq!(expected.verdict(), Verdict::Failed);
    }
}

#[test]
fn a_miss_that_the_runner_explains_is_inconclusive() {
    let excused = |count, net_us| {
        with(|evidence| {
            let discount = &mut speed(evidence).excused.get_or_insert_default().ack;
            discount.measured.record(10_000, count);
            discount.net.record(net_us, count);
        })
    };
    let gate = "thresholds: {maxAckLatency: {p99: 7ms}}";
    assert_eq!(reason(gate, &excused(990, 6_000)), Reason::GeneratorLimited);
    assert_eq!(reason(gate, &excused(989, 6_000)), Reason::AckLatencyTooHigh);
    assert_eq!(reason(gate, &excused(1_000, 8_000)), Reason::AckLatencyTooHigh);
    let paused =
        with(|evidence| speed(evidence).excused.get_or_insert_default().write_time = Duration::from_millis(500));
    assert_eq!(reason("thresholds: {minThroughput: 2000}", &paused), Reason::GeneratorLimited);
    assert_eq!(reason("thresholds: {minThroughput: 2001}", &paused), Reason::ThroughputTooLow);
    let saturated = with(|evidence| speed(evidence).strain.limited = true);
    assert_eq!(reason("thresholds: {minThroughput: 2000}", &saturated), Reason::GeneratorLimited);
}

#[test]
fn the_gravest_violation_past_its_limit_gives_the_reason_and_names_weak_settings() {
    let evidence = with(|evidence| {
        violate(evidence, Reason::DataLoss, 3);
        violate(evidence, Reason::Duplicates, 5);
        evidence.unsafe_settings = vec!["acks=1".into()];
    });
    let cause = judge(&plan(""), &evidence).cause;
    assert!(cause.reason == Reason::DataLoss && cause.message.contains("acks=1"), "{cause:?}");
    assert_eq!(reason("thresholds: {maxLost: 3, maxDuplicated: 4}", &evidence), Reason::Duplicates);
    assert_eq!(reason("thresholds: {maxLost: 3, maxDuplicated: 5}", &evidence), Reason::Verified);
}

#[test]
fn aborted_records_behind_a_mirror_point_to_its_isolation_level_and_to_no_other_setting() {
    let evidence = with(|evidence| {
        violate(evidence, Reason::AbortedRead, 3);
        evidence.unsafe_settings = vec!["min.insync.replicas=1".into()];
    });
    let message = judge(&plan("topic: {name: a}\nreadFrom: {topic: b}"), &evidence).cause.message;
    assert!(message.contains("isolation.level") && !message.contains("min.insync.replicas"), "{message}");
}

#[test]
fn an_unfinished_audit_is_inconclusive_unless_it_proved_an_integrity_violation() {
    let mut evidence = with(|evidence| {
        evidence.error = Some(Reason::AuditIncomplete.because(""));
        speed(evidence).failed = 9;
    });
    assert_eq!(reason("thresholds: {minThroughput: 5000}", &evidence), Reason::AuditIncomplete);
    violate(&mut evidence, Reason::Duplicates, 1);
    assert_eq!(reason("", &evidence), Reason::Duplicates);
    evidence.error = Some(Reason::TopicChanged.because(""));
    assert_eq!(reason("", &evidence), Reason::TopicChanged);
}

#[test]
fn nothing_passes_with_a_record_unaccounted_for() {
    for (evidence, expected) in [
        (with(|evidence| evidence.audit.missing = 1), Reason::AuditIncomplete),
        (with(|evidence| evidence.audit.records.expired = 1), Reason::RecordsExpired),
        (with(|evidence| evidence.audit.overflowed = true), Reason::TooManyAnomalies),
        (with(|evidence| speed(evidence).failed = 1), Reason::Unavailable),
        (with(|evidence| evidence.audit.records = Records::default()), Reason::NothingAcknowledged),
        (
            with(|evidence| evidence.consumer_error = Some(Reason::LiveReadIncomplete.because(""))),
            Reason::LiveReadIncomplete,
        ),
    ] {
        assert_eq!(reason("", &evidence), expected);
    }
    assert_eq!(reason("producer: {config: {acks: 0}}", &clean()), Reason::NothingAcknowledged);
    let unmeasured = with(|evidence| speed(evidence).end_to_end.clone_from(&LoadStats::default().end_to_end));
    assert_eq!(reason("thresholds: {maxEndToEndLatency: {p99: 1h}}", &unmeasured).verdict(), Verdict::Inconclusive);
}

#[test]
fn workers_that_did_not_begin_together_prove_nothing_about_speed() {
    let skewed = with(|evidence| evidence.skew = Duration::from_secs(3));
    for thresholds in ["minThroughput: 10", "minThroughput: 5000"] {
        assert_eq!(reason(&format!("thresholds: {{{thresholds}}}"), &skewed), Reason::WorkersOutOfStep);
    }
    assert_eq!(reason("", &skewed), Reason::Verified);
}

#[test]
fn warm_up_is_in_no_threshold_and_no_figure() {
    let mut evidence = clean();
    let mut cold = LoadStats { ended: Duration::from_secs(5), ..speed(&mut evidence).clone() };
    cold.ack.record(9_000_000, 500);
    (speed(&mut evidence).began, speed(&mut evidence).ended) = (Some(Duration::from_secs(5)), Duration::from_secs(6));
    evidence.steps[0].stages.insert(0, cold);
    let spec = |warm_up| {
        format!(
            "load: {{stages: [{{rate: 200, duration: 5s, warmUp: {warm_up}}}, {{rate: 1000, duration: 1s}}]}}\nthresholds: {{maxAckLatency: {{max: 1s}}}}"
        )
    };
    let outcome = judge(&plan(&spec(true)), &evidence);
    assert_eq!(
        (outcome.cause.reason, outcome.figures.throughput.unwrap().records_per_second),
        (Reason::Verified, 1_000)
    );
    assert_eq!(reason(&spec(false), &evidence), Reason::AckLatencyTooHigh);
}

#[test]
fn a_load_that_is_finished_early_is_not_judged_on_what_it_never_offered() {
    let finished = with(|evidence| evidence.steps[0].finished_early = true);
    let climb = "load: {stages: [{rate: 1000, duration: 1m}, {rate: 80000, duration: 2m}]}";
    for threshold in ["minThroughput: 45000", "regression: {}", "maxAckLatency: {p99: 1s}"] {
        assert_eq!(reason(&format!("{climb}\nthresholds: {{{threshold}}}"), &finished), Reason::NotMeasured);
    }
    assert_eq!(reason(climb, &finished), Reason::Verified);
    assert_eq!(reason("load: {rate: 80000}\nthresholds: {minThroughput: 45000}", &finished), Reason::ThroughputTooLow);
    let warming = "load: {stages: [{rate: 1000, duration: 1m, warmUp: true}, {rate: 1000, duration: 1m}]}";
    assert_eq!(reason(&format!("{warming}\nthresholds: {{maxStall: 5s}}"), &finished), Reason::NotMeasured);
}

#[test]
fn a_token_outage_excuses_only_the_sends_that_failed_during_it() {
    let excused = Excused { failed: 1, token_outage: Some("no token".into()), ..Excused::default() };
    let mut evidence = with(|evidence| speed(evidence).excused = Some(excused.into()));
    assert_eq!(reason("", &evidence), Reason::Verified);
    speed(&mut evidence).failed = 1;
    assert_eq!(reason("", &evidence), Reason::AuthenticationFailed);
    speed(&mut evidence).failed = 2;
    assert_eq!(reason("", &evidence), Reason::Unavailable);
}

#[test]
fn a_pause_of_the_runner_does_not_excuse_a_stall_at_another_time() {
    let outcome = |net_seconds| {
        let evidence = with(|evidence| {
            speed(evidence).ack_stall.length = Duration::from_secs(30);
            speed(evidence).excused.get_or_insert_default().ack_stall.length = Duration::from_secs(net_seconds);
        });
        judge(&plan("thresholds: {maxStall: 2s}"), &evidence).cause
    };
    assert_eq!(outcome(2).reason, Reason::GeneratorLimited);
    assert!(outcome(3).reason == Reason::StallTooLong && outcome(3).message.contains("for 3 s"));
}

#[test]
fn the_clients_own_copies_are_inconclusive_and_hide_no_failure() {
    let mut evidence = with(|evidence| violate(evidence, Reason::ClientResent, 2));
    assert_eq!(reason("", &evidence), Reason::ClientResent);
    assert_eq!(reason("thresholds: {maxDuplicated: 2}", &evidence), Reason::Verified);
    speed(&mut evidence).failed = 1;
    assert_eq!(reason("", &evidence), Reason::Unavailable);
    violate(&mut evidence, Reason::Duplicates, 1);
    assert_eq!(reason("", &evidence), Reason::Duplicates);
    assert_eq!(reason("thresholds: {maxDuplicated: 2, maxUnacknowledged: 1}", &evidence), Reason::ClientResent);
}

#[test]
fn lost_and_vanished_records_share_one_limit() {
    let evidence = with(|evidence| {
        violate(evidence, Reason::DataLoss, 3);
        violate(evidence, Reason::VanishedRecords, 3);
    });
    assert_eq!(reason("thresholds: {maxLost: 5}", &evidence), Reason::DataLoss);
    assert_eq!(reason("thresholds: {maxLost: 6}", &evidence), Reason::Verified);
}

#[test]
fn a_degraded_cluster_ranks_below_integrity_and_above_an_unfinished_audit() {
    let mut evidence = with(|evidence| {
        evidence.degraded = Some(Violation::new(Reason::ClusterDegraded, "", ""));
        evidence.error = Some(Reason::AuditIncomplete.because(""));
    });
    assert_eq!(reason("", &evidence), Reason::ClusterDegraded);
    violate(&mut evidence, Reason::Duplicates, 1);
    assert_eq!(reason("", &evidence), Reason::Duplicates);
}

#[test]
fn a_changed_setting_excuses_only_what_it_can_explain() {
    let changed = |name: &str, from: &str, to: &str| {
        let change =
            changes::TopicChange::Setting { topic: "t".into(), name: name.into(), from: from.into(), to: to.into() };
        with(|evidence| evidence.changes.push(change))
    };
    let mut compacted = changed("cleanup.policy", "delete", "compact");
    assert!(judge(&plan(""), &compacted).cause.message.contains("was changed from delete to compact"));
    violate(&mut compacted, Reason::DataLoss, 1);
    assert_eq!(reason("", &compacted), Reason::TopicChanged);
    violate(&mut compacted, Reason::Duplicates, 1);
    assert_eq!(reason("", &compacted), Reason::Duplicates);
    for (to, expected) in [("3", Reason::TopicChanged), ("1", Reason::Unavailable)] {
        let mut evidence = changed("min.insync.replicas", "2", to);
        speed(&mut evidence).failed = 1;
        assert_eq!(reason("", &evidence), expected);
    }
}

#[test]
fn a_load_that_one_worker_never_began_meets_no_speed_threshold() {
    let gate = "load: {workers: 2}\nthresholds: {maxAckLatency: {p99: 1s}}";
    assert_eq!(reason(gate, &clean()), Reason::WorkersOutOfStep);
    assert_eq!(reason(gate, &with(|evidence| evidence.steps[0].workers = 2)), Reason::Verified);
}

#[test]
fn a_fault_that_fired_on_any_worker_has_fired() {
    let spec = "faults: {once: [{fault: CommitUnknown, operation: produce, occurrence: 2}]}";
    let mut evidence = with(|evidence| evidence.faults = Some(FaultEvidence::default()));
    assert_eq!(reason(spec, &evidence), Reason::FaultNotFired);
    let fired_once = [plan(spec).faults.once[0].point].into();
    evidence.add_worker(with(|other| other.faults = Some(FaultEvidence { fired_once, ..FaultEvidence::default() })));
    assert_eq!(reason(spec, &evidence), Reason::Verified);
}

/// Each row as its field, its measured value and its result.
pub fn table(plan: &Plan, evidence: &Evidence) -> Vec<String> {
    let line = |row: ThresholdRow| {
        let name = row.of.unwrap_or(row.threshold.replace("thresholds.", ""));
        let measured = row.measured.map_or("-".to_owned(), |value| value.round().to_string());
        format!("{name} {measured}/{} {:?}", row.limit, row.result)
    };
    judge(plan, evidence).figures.thresholds.into_iter().map(line).collect()
}

#[test]
fn the_table_has_each_threshold_beside_its_measured_value() {
    let plan = plan(
        "thresholds: {minThroughput: 900, maxAckLatency: {p50: 11ms, p99: 9ms}, maxStall: 1s, maxLost: 5, \
         maxUnacknowledged: 2, minBrokers: 3}",
    );
    let mut evidence = with(|evidence| {
        violate(evidence, Reason::DataLoss, 3);
        evidence.broker_counts = degraded::BrokerCounts { fewest_up: Some(4), most_down: Some(0), is_complete: true };
    });
    assert_eq!(
        table(&plan, &evidence),
        [
            "maxStall 0/1000 Met",
            "minThroughput 1000/900 Met",
            "maxAckLatency.p50 10/11 Met",
            "maxAckLatency.p99 10/9 Missed",
            "maxUnacknowledged 0/2 Met",
            "maxLost 3/5 Met",
            "minBrokers 4/3 Met",
        ]
    );

    // A run that loses records is not judged on its speed.
    violate(&mut evidence, Reason::VanishedRecords, 3);
    let rows = table(&plan, &evidence);
    assert!(rows[..4].iter().all(|row| row.ends_with("NotJudged")) && rows[5] == "maxLost 6/5 Missed", "{rows:?}");

    let unaudited = with(|evidence| {
        evidence.audit.records.verified = 0;
        evidence.error = Some(Reason::Interrupted.because(""));
    });
    let rows = table(&plan, &unaudited);
    assert!(rows.iter().all(|row| row.ends_with("NotJudged")) && rows[5] == "maxLost -/5 NotJudged", "{rows:?}");
}

#[test]
fn the_table_blames_the_cluster_for_no_miss_of_the_runners() {
    let saturated = with(|evidence| speed(evidence).strain.limited = true);
    assert_eq!(table(&plan("thresholds: {minThroughput: 2000}"), &saturated), ["minThroughput 1000/2000 NotJudged"]);
    let rows = judge(&plan("thresholds: {minThroughput: 2000, maxStall: 1s}"), &saturated).figures.thresholds;
    let whys: Vec<_> = rows.into_iter().filter_map(|row| row.why).collect();
    assert_eq!(whys, ["the run is Inconclusive", "the runner may have caused the miss"]);
}

#[test]
fn the_table_has_each_limit_of_a_baseline() {
    let mut plan = plan("thresholds: {regression: {}}");
    plan.baseline = Some(Baseline { min_throughput: Some(900), max_ack_ms: Some(5.0), ..Baseline::default() });
    let rows = table(&plan, &clean());
    assert!(rows[0] == "minThroughput 1000/900 Met" && rows[1].ends_with(" 10/5 Missed"), "{rows:?}");
}

#[test]
fn the_message_names_every_threshold_that_was_missed() {
    let plan = plan("thresholds: {minThroughput: 2000, maxAckLatency: {p99: 1ms}, maxEndToEndLatency: {max: 1ms}}");
    let message = judge(&plan, &clean()).cause.message;
    assert!(
        message.contains("; also missed: thresholds.maxAckLatency.p99, thresholds.maxEndToEndLatency.max"),
        "{message}"
    );
}

#[test]
fn a_minimum_throughput_may_be_in_bytes() {
    let gate = |minimum| format!("load: {{recordSize: 1Ki}}\nthresholds: {{minThroughput: {minimum}}}");
    assert_eq!(reason(&gate("1000KiB/s"), &clean()), Reason::Verified);
    assert_eq!(reason(&gate("1024001B/s"), &clean()), Reason::ThroughputTooLow);
}

#[test]
fn failed_sends_are_listed_beside_a_loss_with_why_the_load_stopped() {
    let evidence = with(|evidence| {
        violate(evidence, Reason::DataLoss, 3);
        speed(evidence).failed = 7;
        evidence.load_stopped = Some("the load was stopped after 50 s".into());
    });
    let Outcome { cause, figures, .. } = judge(&plan(""), &evidence);
    let invariants: Vec<_> = figures.violations.iter().map(|violation| violation.invariant).collect();
    assert_eq!(invariants, [Reason::DataLoss, Reason::Unavailable]);
    assert!(cause.reason == Reason::DataLoss && cause.message.ends_with("stopped after 50 s"), "{cause:?}");
}

#[test]
fn a_run_that_was_only_too_slow_keeps_no_topic() {
    let keeps = |spec: &str, evidence: &Evidence| judge(&plan(spec), evidence).needs_topic_as_evidence();
    let lossy = with(|evidence| violate(evidence, Reason::DataLoss, 3));
    assert!(!keeps("thresholds: {maxAckLatency: {p99: 1ms}}", &clean()));
    assert!(!keeps("thresholds: {maxLost: 3}", &lossy));
    assert!(keeps("thresholds: {maxAckLatency: {p99: 1ms}, maxLost: 3}", &lossy));
    assert!(keeps("", &lossy) && keeps("", &with(|evidence| speed(evidence).failed = 1)));
}
