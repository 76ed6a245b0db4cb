//! What each strike cost. The runner measures and judges the load's side, and the operator adds the cluster's.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Evidence, Stretch,
    thresholds::{Miss, misses, stalled},
    timings::{millis, seconds},
};
use crate::{
    api::{
        Campaign, Cause, Cost, Figures, LatencyLimits, Outcome, Reason, Span, Strike, Thresholds, Verdict, Violation,
        text::{count, counted},
    },
    plan::Plan,
};

/// Fills in each strike's cost, and returns the thresholds that it missed.
pub(super) fn measure(plan: &Plan, evidence: &Evidence, figures: &mut Figures) -> Vec<Miss> {
    let (stretches, mut all) = (&evidence.stretches, Vec::new());
    for (index, during) in stretches.iter().enumerate().skip(1).step_by(2) {
        let Some(step) = plan.disruptions.as_ref().and_then(|it| it.steps.get(during.step)) else { continue };
        let (speed, after, limits) = (&during.speed, stretches.get(index + 1), &step.thresholds);
        // Consumers can stall for longer than the cluster does.
        let (rpo, peak_lag) = (rpo(evidence, index), &during.peak_lag.max(after.map_or(0, |it| it.peak_lag)));
        let cost = Cost {
            at_seconds: Some(seconds(during.at)),
            seconds: after.map(|after| seconds(after.at - during.at)),
            produce_stall_ms: speed.ack.at(1.0).map(|_| millis(speed.ack_stall.length)),
            consume_stall_ms: speed.end_to_end.at(1.0).map(|_| millis(speed.delivery_stall.length)),
            rpo_ms: rpo.map(millis),
            peak_lag: Some(*peak_lag),
            before: stretches[index - 1].speed.latency(),
            during: speed.latency(),
            after: after.and_then(|after| after.speed.latency()),
        };
        let latency = |limits: &Option<LatencyLimits>, stretch: &Stretch| {
            misses(&Thresholds { max_ack_latency: limits.clone(), ..Thresholds::default() }, &stretch.speed)
        };
        let mut missed = latency(&limits.max_latency_during, during);
        missed.extend(stalled(
            ("thresholds.maxProduceStall", limits.max_produce_stall),
            speed.ack_stall,
            "acknowledged",
            speed,
        ));
        missed.extend(stalled(
            ("thresholds.maxConsumeStall", limits.max_consume_stall),
            speed.delivery_stall,
            "delivered",
            speed,
        ));
        missed.extend(limits.max_rpo.zip(rpo).filter(|(limit, rpo)| *rpo > limit.0).map(|(limit, rpo)| {
            let actual = format!("the RPO was {}ms", millis(rpo));
            Miss::Kafkas(
                Violation::new(Reason::RpoTooHigh, format!("at most {limit}"), actual)
                    .of_threshold("thresholds.maxRpo"),
            )
        }));
        missed.extend(limits.max_lag.filter(|limit| peak_lag > limit).map(|limit| {
            let actual = format!("the lag reached {}", counted(*peak_lag, "record"));
            Miss::Kafkas(
                Violation::new(Reason::LagTooHigh, format!("at most {}", count(limit)), actual)
                    .of_threshold("thresholds.maxLag"),
            )
        }));
        let stalls =
            [(limits.max_produce_stall, cost.produce_stall_ms), (limits.max_consume_stall, cost.consume_stall_ms)];
        missed.extend(
            stalls.iter().any(|(limit, ms)| limit.is_some() && ms.is_none()).then(|| Miss::unmeasured("a stall")),
        );
        let (number, later) =
            (index.div_ceil(2), after.into_iter().flat_map(|after| latency(&limits.max_latency_after, after)));
        all.extend(
            missed.into_iter().map(|miss| miss.at(&format!("in strike {number}"), during.step, "maxLatencyDuring")),
        );
        all.extend(later.map(|miss| miss.at(&format!("after strike {number}"), during.step, "maxLatencyAfter")));
        figures.disruptions.push(Strike { step: during.step, action: step.action, cost, ..Strike::default() });
    }
    all
}

/// The load is steady, so a count of records is a length of time. A loss is the first strike's that had not recovered
/// when the records were acknowledged. `None` if the audit did not finish.
fn rpo(evidence: &Evidence, stretch: usize) -> Option<Duration> {
    let (stretches, mut lost) = (&evidence.stretches, BTreeMap::<_, u64>::new());
    for &(partition, count, at) in &evidence.losses {
        let acked_in = stretches.partition_point(|it| it.at <= at).saturating_sub(1);
        if (acked_in | 1).min(stretches.len() / 2 * 2 - 1) == stretch {
            *lost.entry(partition).or_default() += count;
        }
    }
    let length = evidence.total().elapsed();
    let ages = evidence
        .offsets
        .iter()
        .filter_map(|it| Some(length.mul_f64(*lost.get(&it.partition)? as f64 / it.acked.max(1) as f64)));
    ages.max().or((evidence.halt.is_none() && evidence.proof.missing == 0).then_some(Duration::ZERO))
}

/// Adds the operator's record to the runner's outcome. A pass stands only if every strike bit and was recovered from.
pub fn conclude(plan: Option<&Plan>, campaign: &Campaign, mut outcome: Outcome) -> Outcome {
    let costs = std::mem::take(&mut outcome.figures.disruptions);
    let mut costs = costs.into_iter().map(|measured| measured.cost);
    let strikes = campaign.strikes.iter().map(|strike| Strike {
        cost: costs.next().filter(|_| strike.struck_at.is_some()).unwrap_or_default(),
        ..strike.clone()
    });
    outcome.figures.disruptions = strikes.collect();
    let (figures, steps) =
        (&mut outcome.figures, plan.and_then(|plan| plan.disruptions.as_ref()).map_or(&[][..], |it| &it.steps));

    // The runner may have been told of a strike that the guard then refused.
    let unstruck = format!("in strike {},", campaign.strikes.iter().filter(|it| it.struck_at.is_some()).count() + 1);
    figures.violations.retain(|violation| !violation.actual.starts_with(&unstruck));
    if outcome.cause.message.starts_with(&unstruck) {
        outcome.cause.reason = Reason::Verified;
    }
    let first_new = figures.violations.len();
    for (number, strike) in (1..).zip(&figures.disruptions) {
        let limit = steps.get(strike.step).and_then(|step| step.thresholds.max_isr_recovery);
        if let Some((limit, took)) =
            limit.zip(strike.isr_recovery_ms.map(Duration::from_millis)).filter(|(limit, took)| *took > limit.0)
        {
            let actual = format!("in strike {number}, a broker was out of sync for {}", Span(took));
            figures.violations.push(
                Violation::new(Reason::RecoveryTooSlow, format!("at most {limit}"), actual)
                    .of_threshold(format!("disruptions[{}].thresholds.maxIsrRecovery", strike.step)),
            );
        }
    }
    let worst =
        |of: fn(&Cost) -> Option<f64>| figures.disruptions.iter().filter_map(|it| of(&it.cost)).reduce(f64::max);
    let ending = campaign.reason.zip(campaign.message.clone()).map(|(reason, message)| Cause { reason, message });
    let ending = ending
        .unwrap_or(Reason::DisruptionIneffective.because("the load ended before the last disruption had recovered"));
    let cause = &mut outcome.cause;
    match (cause.reason.verdict(), figures.violations.get(first_new)) {
        (Verdict::Failed, _) => {
            cause
                .message
                .extend(worst(|it| it.rpo_ms).filter(|&ms| ms > 0.0).map(|ms| format!("; the RPO was {ms}ms")));
        }
        (Verdict::Passed, Some(slow)) => {
            *cause = slow.invariant.because(format!("{}, expected {}", slow.actual, slow.expected))
        }
        (Verdict::Passed, None) if ending.reason == Reason::Verified => {
            cause.message += &format!("; {}", ending.message);
            cause
                .message
                .extend(worst(|it| it.produce_stall_ms).map(|ms| format!(", and writes stalled for at most {ms}ms")));
        }
        (Verdict::Passed, None) => *cause = ending,
        (Verdict::Inconclusive, _) => {
            cause
                .message
                .extend(campaign.reason.filter(|&it| it != Reason::Verified).map(|_| format!("; {}", ending.message)));
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{PartitionOffsets, Step},
        judge::{Measured, Speed, Stall},
        plan::tests::plan,
    };

    /// Two strikes in 50 s at 100 records a second. The second stalls writes for 4 s and loses 30 records.
    fn evidence() -> Evidence {
        let stretch = |index: u64| {
            let ack_stall = Stall { length: Duration::from_secs(if index == 3 { 4 } else { 0 }), partition: 0 };
            let mut speed = Speed { sent: 1_000, ack_stall, ..Speed::default() };
            speed.ack.record(1_000 * (index + 1), 1_000);
            Stretch { step: 0, at: Duration::from_secs(10 * index), speed, peak_lag: 10 * index }
        };
        let stages = vec![Speed { ended: Duration::from_secs(50), ..Speed::default() }];
        let (finished_early, gave_up, throttled, catch_up, at) = Default::default();
        Evidence {
            stretches: (0..5).map(stretch).collect(),
            losses: vec![(0, 30, Duration::from_millis(29_900))],
            offsets: vec![PartitionOffsets { acked: 5_000, ..PartitionOffsets::default() }],
            steps: vec![Measured {
                step: Step::Whole,
                at,
                stages,
                workers: 1,
                finished_early,
                gave_up,
                throttled,
                catch_up,
            }],
            ..Evidence::default()
        }
    }

    #[test]
    fn each_threshold_is_missed_by_the_strike_that_passes_it() {
        for (threshold, words) in [
            ("maxProduceStall: 3s", "in strike 2, partition 0 acknowledged nothing for 4000ms"),
            ("maxRpo: 200ms", "in strike 2, the RPO was 300ms"),
            ("maxLag: 20", "in strike 2, the lag reached 40 records"),
            ("maxLatencyDuring: {p99: 3ms}", "in strike 2, ack latency p99 was 4ms"),
            ("maxLatencyAfter: {p99: 4ms}", "after strike 2, ack latency p99 was 5ms"),
            ("maxConsumeStall: 1h", "in strike 1, a stall could not be measured"),
        ] {
            let plan = plan(&format!("disruptions: [{{action: Crash, repeat: 2, thresholds: {{{threshold}}}}}]"));
            let missed = measure(&plan, &evidence(), &mut Figures::default());
            assert!(missed[0].words().starts_with(words), "{}", missed[0].words());
        }
    }

    #[test]
    fn a_pass_stands_only_if_every_strike_recovered_in_time() {
        let plan = plan("disruptions: [{action: Crash, thresholds: {maxIsrRecovery: 5s}}]");
        let verdict = |runners: Reason, ending: Option<Reason>, out_ms| {
            let strikes = vec![Strike { isr_recovery_ms: Some(out_ms), ..Strike::default() }];
            let campaign = Campaign { strikes, reason: ending, message: Some(String::new()), ..Campaign::default() };
            conclude(Some(&plan), &campaign, runners.because("").into()).cause.reason
        };
        assert_eq!(verdict(Reason::Verified, Some(Reason::Verified), 5_000), Reason::Verified);
        assert_eq!(verdict(Reason::Verified, Some(Reason::Verified), 5_001), Reason::RecoveryTooSlow);
        assert_eq!(verdict(Reason::Verified, None, 0), Reason::DisruptionIneffective);
        assert_eq!(verdict(Reason::Verified, Some(Reason::NotRecovered), 0), Reason::NotRecovered);
        let refused =
            Campaign { reason: Some(Reason::DisruptionRefused), message: Some(String::new()), ..Campaign::default() };
        let stalled = Reason::StallTooLong.because("in strike 1, partition 0 acknowledged nothing");
        assert_eq!(conclude(Some(&plan), &refused, stalled.into()).cause.reason, Reason::DisruptionRefused);
        assert_eq!(verdict(Reason::DataLoss, Some(Reason::NotRecovered), 0), Reason::DataLoss);
    }
}
