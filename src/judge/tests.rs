use std::time::Duration;

use super::*;
use crate::{api::Verdict, check::PartitionFindings, plan::tests::plan};

/// 1,000 records in a second, each acknowledged in 10 ms and delivered in 20 ms.
fn clean() -> Evidence {
    let records = Records { sent: 1_000, acked: 1_000, verified: 1_000, ..Records::default() };
    let partitions = vec![PartitionFindings { acked: 1_000, verified: 1_000, missing: 0 }];
    let mut evidence =
        Evidence { findings: Some(Findings { records, partitions, ..Findings::default() }), ..Evidence::default() };
    evidence.sending = Sending { sent: 1_000, elapsed: Duration::from_secs(1), ..Sending::default() };
    evidence.sending.latency.record(10_000, 1_000);
    evidence.receiving.latency.record(20_000, 1_000);
    evidence
}

fn with(change: impl FnOnce(&mut Evidence)) -> Evidence {
    let mut evidence = clean();
    change(&mut evidence);
    evidence
}

fn findings(evidence: &mut Evidence) -> &mut Findings {
    evidence.findings.as_mut().unwrap()
}

fn violate(evidence: &mut Evidence, invariant: Reason, count: u64) {
    let violation = Violation::new(invariant, "", "some records");
    findings(evidence).violations.push(Violation { count: Some(count), partition: Some(0), ..violation });
}

fn reason(yaml: &str, evidence: &Evidence) -> Reason {
    judge(&plan(yaml), evidence).cause.reason
}

#[test]
fn each_threshold_passes_on_one_side_and_fails_on_the_other() {
    let evidence = with(|evidence| evidence.receiving.stall.length = Duration::from_secs(2));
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
    let late = with(|evidence| evidence.sending.lateness.record(4_000, 1_000));
    assert_eq!(reason("thresholds: {maxAckLatency: {p99: 7ms}}", &late), Reason::GeneratorLimited);
    assert_eq!(reason("thresholds: {maxAckLatency: {p99: 5ms}}", &late), Reason::AckLatencyTooHigh);
    let saturated = with(|evidence| evidence.sending.generator_limited = true);
    assert_eq!(reason("thresholds: {minThroughput: 2000}", &saturated), Reason::GeneratorLimited);
}

#[test]
fn the_gravest_violation_past_its_limit_gives_the_reason_and_names_weak_settings() {
    let evidence = with(|evidence| {
        violate(evidence, Reason::DataLoss, 3);
        violate(evidence, Reason::Duplicates, 5);
        evidence.weak_settings = vec!["acks=1".into()];
    });
    let cause = judge(&plan(""), &evidence).cause;
    assert!(cause.reason == Reason::DataLoss && cause.message.contains("acks=1"), "{cause:?}");
    assert_eq!(reason("thresholds: {maxLost: 3, maxDuplicated: 4}", &evidence), Reason::Duplicates);
    assert_eq!(reason("thresholds: {maxLost: 3, maxDuplicated: 5}", &evidence), Reason::Verified);
}

#[test]
fn an_unfinished_audit_is_inconclusive_unless_it_proved_an_integrity_violation() {
    let mut evidence = with(|evidence| {
        evidence.halt = Some(Reason::AuditIncomplete.because(""));
        evidence.sending.failed = 9;
    });
    assert_eq!(reason("thresholds: {minThroughput: 5000}", &evidence), Reason::AuditIncomplete);
    violate(&mut evidence, Reason::Duplicates, 1);
    assert_eq!(reason("", &evidence), Reason::Duplicates);
    evidence.halt = Some(Reason::TopicChanged.because(""));
    assert_eq!(reason("", &evidence), Reason::TopicChanged);
}

#[test]
fn nothing_passes_with_a_record_unaccounted_for() {
    for (evidence, expected) in [
        (with(|evidence| findings(evidence).partitions[0].missing = 1), Reason::AuditIncomplete),
        (with(|evidence| findings(evidence).records.expired = 1), Reason::RecordsExpired),
        (with(|evidence| findings(evidence).overflowed = true), Reason::TooManyAnomalies),
        (with(|evidence| evidence.sending.failed = 1), Reason::Unavailable),
        (with(|evidence| evidence.unfired = Some(String::new())), Reason::FaultNotFired),
        (with(|evidence| findings(evidence).records = Records::default()), Reason::NothingAcknowledged),
        (
            with(|evidence| evidence.live_halt = Some(Reason::LiveReadIncomplete.because(""))),
            Reason::LiveReadIncomplete,
        ),
    ] {
        assert_eq!(reason("", &evidence), expected);
    }
    assert_eq!(reason("producer: {config: {acks: 0}}", &clean()), Reason::NothingAcknowledged);
    let unmeasured = with(|evidence| evidence.receiving = Receiving::default());
    assert_eq!(reason("thresholds: {maxEndToEndLatency: {p99: 1h}}", &unmeasured).verdict(), Verdict::Inconclusive);
}
