use jiff::Timestamp;

use super::*;
use crate::{
    api::{PartitionOffsets, Step},
    judge::{
        LoadStats, LostRecords, Stall, judge,
        tests::{step, table},
    },
    plan::tests::plan,
};

fn injected() -> Injection {
    Injection { injected_at: Some(Timestamp::UNIX_EPOCH), isr_recovery_ms: Some(5_000), ..Injection::default() }
}

fn status(injections: Vec<Injection>, ending: Option<Reason>) -> DisruptionStatus {
    DisruptionStatus { injections, ending: ending.map(|reason| reason.because("")), ..DisruptionStatus::default() }
}

/// Two disruptions in 50 s at 100 records a second. The second stalls writes for 4 s and loses 30 records.
fn evidence(status: DisruptionStatus) -> Evidence {
    let phase = |index: u64| {
        let ack_stall = Stall { length: Duration::from_secs(if index == 3 { 4 } else { 0 }), partition: 0 };
        let mut stats = LoadStats { sent: 1_000, ack_stall, ..LoadStats::default() };
        stats.ack.record(1_000 * (index + 1), 1_000);
        LoadPhase { step: 0, at: Duration::from_secs(10 * index), stats, peak_lag: Some(10 * index) }
    };
    Evidence {
        phases: (0..5).map(phase).collect(),
        losses: vec![LostRecords {
            partition: 0,
            count: 30,
            acked_at: Duration::from_millis(29_900),
            load_share: None,
        }],
        offsets: vec![PartitionOffsets { acked: 5_000, ..PartitionOffsets::default() }],
        disruptions: Some(status),
        ..step(Step::Whole, 5_000, Duration::from_secs(50))
    }
}

fn completed() -> Evidence {
    evidence(status(vec![injected(), injected()], Some(Reason::Verified)))
}

fn with_threshold(threshold: &str) -> Plan {
    plan(&format!("disruptions: [{{action: Crash, repeat: 2, thresholds: {{{threshold}}}}}]"))
}

#[test]
fn each_threshold_is_missed_by_the_disruption_that_exceeds_it() {
    for (threshold, message) in [
        ("maxProduceStall: 3s", "during disruption 2, writes to partition 0 stalled for 4 s"),
        ("maxRpo: 200ms", "during disruption 2, the RPO was 300 ms"),
        ("maxLag: 20", "during disruption 2, the lag reached 40 records"),
        ("maxLatencyDuring: {p99: 3ms}", "during disruption 2, ack latency p99 was 4 ms"),
        ("maxLatencyAfter: {p99: 4ms}", "after disruption 2, ack latency p99 was 5 ms"),
        ("maxConsumeStall: 1h", "during disruption 1, a stall could not be measured"),
        ("maxIsrRecovery: 4999ms", "during disruption 1, a broker was out of sync for 5 s"),
    ] {
        let cause = judge(&with_threshold(threshold), &completed()).cause;
        assert!(cause.message.starts_with(message), "{cause:?}");
    }
}

#[test]
fn the_rpo_in_a_topic_that_has_grown_goes_by_the_partitions_rate_at_the_loss() {
    // The partition is new. It has taken only 100 records, but at half of the load's 100 a second.
    let mut evidence = completed();
    evidence.offsets[0].acked = 100;
    evidence.offsets.push(PartitionOffsets { partition: 1, acked: 4_900, ..PartitionOffsets::default() });
    evidence.losses[0].load_share = Some(0.5);
    let cause = judge(&with_threshold("maxRpo: 200ms"), &evidence).cause;
    assert!(cause.message.starts_with("during disruption 2, the RPO was 600 ms"), "{cause:?}");
}

#[test]
fn percentiles_that_include_the_wait_for_a_deferred_restart_can_fail_and_cannot_pass() {
    let reason = |limit: &str, deferred| {
        let status = status(vec![Injection { deferred, ..injected() }, injected()], Some(Reason::Verified));
        judge(&with_threshold(&format!("maxLatencyDuring: {{{limit}}}")), &evidence(status)).cause.reason
    };
    assert_eq!([reason("p99: 1s", None), reason("max: 1s", Some(true))], [Reason::Verified; 2]);
    assert_eq!(reason("p99: 1s", Some(true)), Reason::NotMeasured);
    assert_eq!(reason("p99: 1ms", Some(true)), Reason::AckLatencyTooHigh);
}

#[test]
fn the_lag_of_paused_consumers_is_not_measured() {
    let mut evidence = completed();
    evidence.phases[3].peak_lag = None;
    assert_eq!(judge(&with_threshold("maxLag: 20"), &evidence).cause.reason, Reason::NotMeasured);
}

#[test]
fn a_run_passes_only_if_every_disruption_recovered() {
    let plan = with_threshold("maxIsrRecovery: 5s");
    let reason = |ending| judge(&plan, &evidence(status(vec![injected()], ending))).cause.reason;
    assert_eq!(reason(Some(Reason::Verified)), Reason::Verified);
    assert_eq!(reason(None), Reason::DisruptionIneffective);
    assert_eq!(reason(Some(Reason::NotRecovered)), Reason::NotRecovered);
    assert_eq!(
        judge(&plan, &Evidence { disruptions: None, ..completed() }).cause.reason,
        Reason::DisruptionIneffective
    );

    let mut lossy = evidence(status(vec![injected()], Some(Reason::NotRecovered)));
    lossy.audit.violations.push(Violation::new(Reason::DataLoss, "", ""));
    assert_eq!(judge(&plan, &lossy).cause.reason, Reason::DataLoss);
}

#[test]
fn a_disruption_that_was_refused_fails_no_run_and_hides_no_other_miss() {
    let refused = evidence(status(vec![injected(), Injection::default()], Some(Reason::DisruptionRefused)));
    assert_eq!(judge(&with_threshold("maxProduceStall: 3s"), &refused).cause.reason, Reason::DisruptionRefused);
    assert_eq!(judge(&with_threshold("maxLag: 19"), &refused).cause.reason, Reason::LagTooHigh);
}

#[test]
fn the_rpo_of_a_varying_load_follows_its_rate_at_the_time_of_the_loss() {
    let rpo_ms = |load: &str, acked_at_ms| {
        let mut evidence = completed();
        evidence.losses[0].acked_at = Duration::from_millis(acked_at_ms);
        let plan = plan(&format!("type: Load\nload: {load}\ndisruptions: [{{action: Crash, after: 10s, repeat: 2}}]"));
        judge(&plan, &evidence).figures.disruptions[1].impact.rpo_ms.unwrap()
    };
    let stages = "{stages: [{rate: 10, duration: 30s}, {rate: 300, duration: 20s}]}";
    assert_eq!(
        [rpo_ms(stages, 25_000), rpo_ms(stages, 29_000), rpo_ms(stages, 31_000)].map(f64::round),
        [3_000.0, 1_067.0, 100.0]
    );
    assert_eq!(rpo_ms("{rate: unlimited}", 25_000), 300.0);
}

#[test]
fn the_outcome_of_a_runner_that_judged_alone_passes_only_if_every_disruption_recovered_in_time() {
    let reason = |threshold, ending, outcome: Outcome| {
        complete(Some(&with_threshold(threshold)), &status(vec![injected()], ending), outcome).cause.reason
    };
    let passed = || Reason::Verified.because("").into();
    assert_eq!(reason("maxIsrRecovery: 5s", Some(Reason::Verified), passed()), Reason::Verified);
    assert_eq!(reason("maxIsrRecovery: 4s", Some(Reason::Verified), passed()), Reason::RecoveryTooSlow);
    assert_eq!(reason("", None, passed()), Reason::DisruptionIneffective);
    for (number, expected) in [(1, Reason::StallTooLong), (2, Reason::DisruptionRefused)] {
        let stall = Violation { disruption: Some(number), ..Violation::new(Reason::StallTooLong, "", "") };
        let outcome = Outcome {
            figures: Figures { violations: vec![stall.clone()], ..Figures::default() },
            ..stall.cause().into()
        };
        assert_eq!(reason("", Some(Reason::DisruptionRefused), outcome), expected);
    }
}

#[test]
fn the_table_has_a_row_for_each_disruption_and_for_a_step_that_never_ran() {
    let field = "disruptions[0].maxProduceStall";
    let rows = table(&with_threshold("maxProduceStall: 3s"), &completed());
    assert_eq!(rows, [format!("{field} 0/3000 Met"), format!("{field} 4000/3000 Missed")]);
    let refused = evidence(status(Vec::new(), Some(Reason::DisruptionRefused)));
    assert_eq!(table(&with_threshold("maxProduceStall: 3s"), &refused), [format!("{field} -/3000 NotJudged")]);
}
