//! Tune: every combination runs in turn, several times over, and is ranked by its median.

use super::{Evidence, LoadStats, thresholds, timings::millis};
use crate::{
    api::{Goal, Ranked, Step, Tuning},
    plan::{Plan, trials::TunePlan},
};

/// Medians closer than this share are a tie, as are combinations whose repeats overlap.
const TIE: f64 = 0.1;
/// So are latencies closer than this, which is the client's own timer.
const TIE_MS: f64 = 1.0;

pub fn next(plan: &Plan, tune: &TunePlan, evidence: &Evidence) -> Option<Step> {
    let done = evidence.steps.iter().filter(|step| step.is_whole(plan.load.workers)).count();
    (done < tune.combinations.len() * tune.repeats).then(|| Step::Combination(done % tune.combinations.len()))
}

/// The ranking, and the best combination's median repeat. `None` unless every trial ran.
pub fn rank<'a>(plan: &Plan, tune: &TunePlan, evidence: &'a Evidence) -> Option<(Tuning, &'a LoadStats)> {
    if next(plan, tune, evidence).is_some() {
        return None;
    }
    let score = |speed: &LoadStats| match tune.goal {
        Goal::Throughput => Some(speed.records_per_second().unwrap_or_default().round()),
        Goal::AckLatency => speed.ack.at(0.99).map(millis),
        Goal::EndToEndLatency => speed.end_to_end.at(0.99).map(millis),
    };
    let mut entries = Vec::new();
    for (index, combination) in tune.combinations.iter().enumerate() {
        let repeats = evidence.steps.iter().filter(|step| step.step == Step::Combination(index));
        let repeats = repeats.map(|step| step.stages.last().and_then(|speed| Some((score(speed)?, speed))));
        let mut repeats = repeats.collect::<Option<Vec<_>>>()?;
        repeats.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Of two in the middle, the worse.
        let (score, median) = repeats[(repeats.len() - usize::from(tune.goal == Goal::Throughput)) / 2];
        let ranked = Ranked {
            rank: 1,
            settings: combination.settings.clone(),
            score,
            low: repeats[0].0,
            high: repeats[repeats.len() - 1].0,
            missed: thresholds::misses(&plan.thresholds, median).first().map(thresholds::Miss::words),
            generator_limited: median.strain.limited.then_some(true),
        };
        entries.push((ranked, median));
    }
    let cost = |entry: &Ranked| if tune.goal == Goal::Throughput { -entry.score } else { entry.score };
    entries.sort_by(|(a, _), (b, _)| a.missed.is_some().cmp(&b.missed.is_some()).then(cost(a).total_cmp(&cost(b))));
    let best = entries[0].1;
    let (mut ranking, mut head): (Vec<_>, _) = (entries.into_iter().map(|(ranked, _)| ranked).collect(), 0);
    for index in 1..ranking.len() {
        if !ranking[head..index].iter().all(|better| ties(better, &ranking[index], tune.goal)) {
            head = index;
        }
        ranking[index].rank = head as u32 + 1;
    }
    Some((Tuning { goal: tune.goal, ranking }, best))
}

fn ties(a: &Ranked, b: &Ranked, goal: Goal) -> bool {
    let margin = (a.score.max(b.score) * TIE).max(if goal == Goal::Throughput { 0.0 } else { TIE_MS });
    a.missed.is_some() == b.missed.is_some()
        && ((a.score - b.score).abs() <= margin || a.low <= b.high && b.low <= a.high)
}

pub fn remark(Tuning { ranking, .. }: &Tuning) -> String {
    let best: Vec<_> = ranking.iter().filter(|entry| entry.rank == 1).map(|entry| entry.settings.as_str()).collect();
    match best[..] {
        [only] => format!("{only} is best"),
        _ if best.len() == ranking.len() => "all combinations tie".to_owned(),
        _ => format!("{} combinations tie for best, led by {}", best.len(), best[0]),
    }
}
