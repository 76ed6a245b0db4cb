//! The Tune test: chooses the next combination of settings to try, and ranks the combinations.
//!
//! The combinations take turns, so a slow change in the cluster affects them equally. Each is ranked by the median of
//! its repeats, and a combination that misses a threshold ranks below all that do not.

use super::{evidence::Evidence, miss::Miss, speed::LoadStats, thresholds, timings::millis};
use crate::{
    api::{Goal, Ranked, Step, Tuning},
    plan::{Plan, trials::TunePlan},
};

/// Two combinations tie if their medians differ by at most this fraction, or if the ranges of their repeats overlap.
const TIE_FRACTION: f64 = 0.1;
/// Latencies also tie if they differ by at most this much, which is the resolution of the client's timer.
const TIE_MS: f64 = 1.0;

pub fn next(plan: &Plan, tune: &TunePlan, evidence: &Evidence) -> Option<Step> {
    let done = evidence.steps.iter().filter(|step| step.is_whole(plan.load.workers)).count();
    (done < tune.combinations.len() * tune.repeats).then(|| Step::Combination(done % tune.combinations.len()))
}

/// The ranking, and the median repeat of the best combination. `None` unless every trial ran and has a score.
pub fn rank<'a>(plan: &Plan, tune: &TunePlan, evidence: &'a Evidence) -> Option<(Tuning, &'a LoadStats)> {
    if next(plan, tune, evidence).is_some() {
        return None;
    }
    let summaries = (0..tune.combinations.len()).map(|index| summarise(plan, tune, evidence, index));
    let mut entries = summaries.collect::<Option<Vec<_>>>()?;
    let cost = |entry: &Ranked| if tune.goal == Goal::Throughput { -entry.score } else { entry.score };
    entries.sort_by(|(a, _), (b, _)| a.missed.is_some().cmp(&b.missed.is_some()).then(cost(a).total_cmp(&cost(b))));
    let (_, best) = entries[0];

    // Neighbours share a rank as long as each of them ties with all the others.
    let mut ranking: Vec<_> = entries.into_iter().map(|(ranked, _)| ranked).collect();
    let mut first_of_tie = 0;
    for index in 1..ranking.len() {
        if !ranking[first_of_tie..index].iter().all(|better| ties(better, &ranking[index], tune.goal)) {
            first_of_tie = index;
        }
        ranking[index].rank = first_of_tie as u32 + 1;
    }
    Some((Tuning { goal: tune.goal, ranking }, best))
}

/// One combination's entry in the ranking, with its median repeat.
fn summarise<'a>(
    plan: &Plan,
    tune: &TunePlan,
    evidence: &'a Evidence,
    index: usize,
) -> Option<(Ranked, &'a LoadStats)> {
    let mut repeats = Vec::new();
    for step in evidence.steps.iter().filter(|step| step.step == Step::Combination(index)) {
        let stats = step.stages.last()?;
        repeats.push((score(tune.goal, stats)?, stats));
    }
    repeats.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    // With an even number of repeats, the median is the worse of the middle two.
    let middle = if tune.goal == Goal::Throughput { (repeats.len() - 1) / 2 } else { repeats.len() / 2 };
    let (score, median) = repeats[middle];
    let ranked = Ranked {
        rank: 1,
        settings: tune.combinations[index].settings.clone(),
        score,
        low: repeats[0].0,
        high: repeats[repeats.len() - 1].0,
        missed: thresholds::compare(plan.min_throughput(), &plan.thresholds, median).misses.first().map(Miss::message),
        generator_limited: median.strain.limited.then_some(true),
    };
    Some((ranked, median))
}

fn score(goal: Goal, stats: &LoadStats) -> Option<f64> {
    match goal {
        Goal::Throughput => Some(stats.records_per_second().unwrap_or_default().round()),
        Goal::AckLatency => stats.ack.at(0.99).map(millis),
        Goal::EndToEndLatency => stats.end_to_end.at(0.99).map(millis),
    }
}

fn ties(a: &Ranked, b: &Ranked, goal: Goal) -> bool {
    let least_margin = if goal == Goal::Throughput { 0.0 } else { TIE_MS };
    let margin = (a.score.max(b.score) * TIE_FRACTION).max(least_margin);
    let are_close = (a.score - b.score).abs() <= margin;
    let overlap = a.low <= b.high && b.low <= a.high;
    a.missed.is_some() == b.missed.is_some() && (are_close || overlap)
}

/// The result, for the message of a run that passed.
pub fn remark(Tuning { ranking, .. }: &Tuning) -> String {
    let best: Vec<_> = ranking.iter().filter(|entry| entry.rank == 1).map(|entry| entry.settings.as_str()).collect();
    match best[..] {
        [only] => format!("{only} is best"),
        _ if best.len() == ranking.len() => "all combinations tie".to_owned(),
        _ => format!("{} combinations tie for best, led by {}", best.len(), best[0]),
    }
}
