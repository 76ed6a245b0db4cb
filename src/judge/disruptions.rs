//! What each strike cost. The runner measures and judges the load's side, and the operator adds the cluster's.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Evidence, LoadPhase,
    thresholds::{Latency, Miss, Period, Stalled, latency_misses, stalled},
    timings::{millis, seconds},
};
use crate::{
    api::{
        DisruptionImpact, DisruptionStatus, Figures, HumanDuration, Injection, Outcome, Reason, Verdict, Violation,
        text::{count, counted},
    },
    plan::{Plan, disruptions::Disruption},
};

/// Fills in each strike's cost, and returns the thresholds that it missed.
pub(super) fn measure(plan: &Plan, evidence: &Evidence, figures: &mut Figures) -> Vec<Miss> {
    let (stretches, mut all) = (&evidence.stretches, Vec::new());
    for (index, during) in stretches.iter().enumerate().skip(1).step_by(2) {
        let Some(step) = plan.disruptions.as_ref().and_then(|it| it.steps.get(during.step)) else { continue };
        let (speed, after, limits) = (&during.speed, stretches.get(index + 1), &step.thresholds);
        // Consumers can stall for longer than the cluster does.
        let (rpo, peak_lag) = (rpo(evidence, index), &during.peak_lag.max(after.map_or(0, |it| it.peak_lag)));
        let cost = DisruptionImpact {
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
        let latency = |limits, stretch: &LoadPhase| latency_misses(limits, Latency::Ack, &stretch.speed);
        let mut missed = latency(("thresholds.maxLatencyDuring", &limits.max_latency_during), during);
        missed.extend(stalled(("thresholds.maxProduceStall", limits.max_produce_stall), Stalled::Acks, speed));
        missed.extend(stalled(("thresholds.maxConsumeStall", limits.max_consume_stall), Stalled::Deliveries, speed));
        missed.extend(limits.max_rpo.zip(rpo).filter(|(limit, rpo)| *rpo > limit.0).map(|(limit, rpo)| {
            let actual = format!("the RPO was {}ms", millis(rpo));
            Miss::Cluster(
                Violation::new(Reason::RpoTooHigh, format!("at most {limit}"), actual)
                    .of_threshold("thresholds.maxRpo"),
            )
        }));
        missed.extend(limits.max_lag.filter(|limit| peak_lag > limit).map(|limit| {
            let actual = format!("the lag reached {}", counted(*peak_lag, "record"));
            let violation = Violation::new(Reason::LagTooHigh, format!("at most {}", count(limit)), actual);
            // Records pile up at the load's rate while the runner does not read.
            let excuses = [during].into_iter().chain(after).filter_map(|stretch| stretch.speed.excused.as_ref());
            let unread_for: Duration = excuses.map(|excused| excused.read_time).sum();
            let runners_part = (unread_for.as_secs_f64() * plan.load.rate().unwrap_or_default()) as u64;
            Miss::new(violation.of_threshold("thresholds.maxLag"), *peak_lag <= limit + runners_part)
        }));
        let stalls =
            [(limits.max_produce_stall, cost.produce_stall_ms), (limits.max_consume_stall, cost.consume_stall_ms)];
        missed.extend(
            stalls.iter().any(|(limit, ms)| limit.is_some() && ms.is_none()).then(|| Miss::unmeasured("a stall")),
        );
        let (number, later) = (
            index.div_ceil(2),
            after
                .into_iter()
                .flat_map(|after| latency(("thresholds.maxLatencyAfter", &limits.max_latency_after), after)),
        );
        all.extend(missed.into_iter().map(|miss| miss.of_disruption(Period::During, number, during.step)));
        all.extend(later.map(|miss| miss.of_disruption(Period::After, number, during.step)));
        figures.disruptions.push(Injection { step: during.step, action: step.action, cost, ..Injection::default() });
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
pub fn conclude(plan: Option<&Plan>, campaign: &DisruptionStatus, mut outcome: Outcome) -> Outcome {
    withdraw_unstruck(&mut outcome, campaign.injections.iter().filter(|it| it.injected_at.is_some()).count());
    let Outcome { figures, cause, .. } = &mut outcome;
    let mut costs = std::mem::take(&mut figures.disruptions).into_iter().map(|measured| measured.cost);
    let strikes = campaign.injections.iter().map(|strike| Injection {
        cost: costs.next().filter(|_| strike.injected_at.is_some()).unwrap_or_default(),
        ..strike.clone()
    });
    figures.disruptions = strikes.collect();

    let steps = plan.and_then(|plan| plan.disruptions.as_ref()).map_or(&[][..], |it| &it.steps);
    let slow: Vec<_> = (1..).zip(&figures.disruptions).filter_map(|strike| slow_recovery(steps, strike)).collect();
    let cut_short = Reason::DisruptionIneffective.because("the load ended before the last disruption had recovered");
    match (cause.reason.verdict(), slow.first(), &campaign.ending) {
        (Verdict::Failed, ..) => {
            let rpo_ms = figures.worst_cost(|it| it.rpo_ms).filter(|&ms| ms > 0.0);
            cause.message.extend(rpo_ms.map(|ms| format!("; the RPO was {ms}ms")));
        }
        (Verdict::Passed, Some(slow), _) => *cause = slow.cause(),
        (Verdict::Passed, None, Some(ending)) if campaign.is_complete() => {
            cause.message += &format!("; {}", ending.message);
            let stall_ms = figures.worst_cost(|it| it.produce_stall_ms);
            cause.message.extend(stall_ms.map(|ms| format!(", and writes stalled for at most {ms}ms")));
        }
        (Verdict::Passed, None, ending) => *cause = ending.clone().unwrap_or(cut_short),
        (Verdict::Inconclusive, _, Some(ending)) if !campaign.is_complete() => {
            cause.message += &format!("; {}", ending.message);
        }
        (Verdict::Inconclusive, ..) => {}
    }
    figures.violations.extend(slow);
    outcome
}

/// The runner may have been told of a strike that the guard then refused. What it found in that one is no evidence.
fn withdraw_unstruck(Outcome { figures, cause, .. }: &mut Outcome, struck: usize) {
    let is_unstruck = |violation: &Violation| violation.strike > Some(struck);
    let gravest_miss = |all: &[Violation]| all.iter().find(|it| !it.invariant.is_integrity()).cloned();
    let was_the_cause =
        gravest_miss(&figures.violations).is_some_and(|it| is_unstruck(&it) && it.invariant == cause.reason);
    figures.violations.retain(|violation| !is_unstruck(violation));
    if was_the_cause {
        // With no other miss, the campaign's own ending takes its place.
        *cause = gravest_miss(&figures.violations).map_or(Reason::Verified.because(""), |next| next.cause());
    }
}

fn slow_recovery(steps: &[Disruption], (number, strike): (usize, &Injection)) -> Option<Violation> {
    let limit = steps.get(strike.step)?.thresholds.max_isr_recovery?;
    let took = strike.isr_recovery_ms.map(Duration::from_millis).filter(|&took| took > limit.0)?;
    let actual = format!("in strike {number}, a broker was out of sync for {}", HumanDuration(took));
    let violation = Violation::new(Reason::RecoveryTooSlow, format!("at most {limit}"), actual)
        .of_threshold(format!("disruptions[{}].thresholds.maxIsrRecovery", strike.step));
    Some(Violation { strike: Some(number), ..violation })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{PartitionOffsets, Step},
        judge::{LoadStats, Measured, Stall},
        plan::tests::plan,
    };

    /// Two strikes in 50 s at 100 records a second. The second stalls writes for 4 s and loses 30 records.
    fn evidence() -> Evidence {
        let stretch = |index: u64| {
            let ack_stall = Stall { length: Duration::from_secs(if index == 3 { 4 } else { 0 }), partition: 0 };
            let mut speed = LoadStats { sent: 1_000, ack_stall, ..LoadStats::default() };
            speed.ack.record(1_000 * (index + 1), 1_000);
            LoadPhase { step: 0, at: Duration::from_secs(10 * index), speed, peak_lag: 10 * index }
        };
        let stages = vec![LoadStats { ended: Duration::from_secs(50), ..LoadStats::default() }];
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
            ("maxProduceStall: 3s", "during disruption 2, writes to partition 0 stalled for 4 s"),
            ("maxRpo: 200ms", "during disruption 2, the RPO was 300ms"),
            ("maxLag: 20", "during disruption 2, the lag reached 40 records"),
            ("maxLatencyDuring: {p99: 3ms}", "during disruption 2, ack latency p99 was 4 ms"),
            ("maxLatencyAfter: {p99: 4ms}", "after disruption 2, ack latency p99 was 5 ms"),
            ("maxConsumeStall: 1h", "during disruption 1, a stall could not be measured"),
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
            let strikes = vec![Injection { isr_recovery_ms: Some(out_ms), ..Injection::default() }];
            let campaign = DisruptionStatus {
                injections: strikes,
                ending: ending.map(|it| it.because("")),
                ..DisruptionStatus::default()
            };
            conclude(Some(&plan), &campaign, runners.because("").into()).cause.reason
        };
        assert_eq!(verdict(Reason::Verified, Some(Reason::Verified), 5_000), Reason::Verified);
        assert_eq!(verdict(Reason::Verified, Some(Reason::Verified), 5_001), Reason::RecoveryTooSlow);
        assert_eq!(verdict(Reason::Verified, None, 0), Reason::DisruptionIneffective);
        assert_eq!(verdict(Reason::Verified, Some(Reason::NotRecovered), 0), Reason::NotRecovered);
        assert_eq!(verdict(Reason::DataLoss, Some(Reason::NotRecovered), 0), Reason::DataLoss);
    }

    #[test]
    fn a_strike_that_was_refused_fails_no_run_and_hides_no_other_miss() {
        let struck = Injection { injected_at: Some(jiff::Timestamp::UNIX_EPOCH), ..Injection::default() };
        let ending = Some(Reason::DisruptionRefused.because(""));
        let campaign = DisruptionStatus { injections: vec![struck], ending, ..DisruptionStatus::default() };
        let verdict = |misses: &[(Reason, Option<usize>)]| {
            let violation = |&(reason, strike)| Violation { strike, ..Violation::new(reason, "", "") };
            let violations: Vec<_> = misses.iter().map(violation).collect();
            let cause = violations[0].cause();
            let outcome = Outcome { figures: Figures { violations, ..Figures::default() }, ..cause.into() };
            let outcome = conclude(None, &campaign, outcome);
            (outcome.cause.reason, outcome.figures.violations.len())
        };
        let (stall, refused_stall) = ((Reason::StallTooLong, Some(1)), (Reason::StallTooLong, Some(2)));
        assert_eq!(verdict(&[refused_stall]), (Reason::DisruptionRefused, 0));
        assert_eq!(verdict(&[stall, refused_stall]), (Reason::StallTooLong, 1));
        assert_eq!(verdict(&[refused_stall, (Reason::ThroughputTooLow, None)]), (Reason::ThroughputTooLow, 1));
        assert_eq!(verdict(&[(Reason::DataLoss, None), refused_stall]), (Reason::DataLoss, 1));
    }
}
