//! The RPO of a disruption: how much of one partition's load is gone, as the time that it took to write.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    api::DisruptionPhase,
    judge::evidence::{Evidence, LostRecords},
    plan::{LoadPlan, Plan, seconds_for},
};

/// For the disrupted phase with this number. `None` if the audit did not finish, or if compaction may hide a loss.
pub fn of_disruption(plan: &Plan, evidence: &Evidence, number: usize) -> Option<Duration> {
    if plan.model().is_some() {
        return None;
    }
    let mut by_partition = BTreeMap::<_, LostRecords>::new();
    for loss in evidence.losses.iter().filter(|loss| disruption_of(evidence, loss) == number) {
        let all = by_partition.entry(loss.partition).or_insert(LostRecords { count: 0, ..*loss });
        all.count += loss.count;
        all.acked_at = all.acked_at.min(loss.acked_at);
    }
    let total = evidence.total();
    let all_acked: u64 = evidence.offsets.iter().map(|offsets| offsets.acked).sum();
    let lengths = evidence.offsets.iter().filter_map(|offsets| {
        let loss = by_partition.get(&offsets.partition)?;
        // What the partition would have acknowledged in the whole load, at its rate at the time of the loss.
        let acked = loss.load_share.map_or(offsets.acked as f64, |share| share * all_acked as f64);
        let share_lost = loss.count as f64 / acked.max(1.0);
        Some(if plan.load.stages.iter().any(|stage| stage.rates.is_none()) {
            // An unlimited load sends nothing during a stall, so its mean rate would be too low.
            let before = DisruptionPhase::Steady { completed: number - 1 }.index();
            let steady = &evidence.phases[before];
            let length = evidence.phases[before + 1].at.saturating_sub(steady.at);
            length.mul_f64(share_lost * total.sent as f64 / steady.stats.sent.max(1) as f64)
        } else if plan.load.varies() {
            let of_all_partitions = share_lost * all_acked as f64 / plan.committed_share();
            time_to_send(&plan.load, loss.acked_at, of_all_partitions)
        } else {
            total.elapsed().mul_f64(share_lost)
        })
    });
    let is_audited = evidence.error.is_none() && evidence.audit.missing == 0;
    lengths.max().or(is_audited.then_some(Duration::ZERO))
}

/// The number of the first disruption that had not recovered when the records were acknowledged, or else of the last.
fn disruption_of(evidence: &Evidence, loss: &LostRecords) -> usize {
    let index = evidence.phases.partition_point(|phase| phase.at <= loss.acked_at).saturating_sub(1);
    let last = match DisruptionPhase::from_index(evidence.phases.len().saturating_sub(1)) {
        DisruptionPhase::Steady { completed } => completed,
        DisruptionPhase::Disrupted { number } => number,
    };
    match DisruptionPhase::from_index(index) {
        DisruptionPhase::Steady { completed } => (completed + 1).min(last),
        DisruptionPhase::Disrupted { number } => number,
    }
}

/// How long the load's schedule takes to send so many records, from this time on.
fn time_to_send(load: &LoadPlan, from: Duration, mut records: f64) -> Duration {
    let mut seconds = 0.0;
    for (stage, start) in load.stages.iter().zip(load.starts()) {
        let (Some((first_rate, last_rate)), Some(length)) = (stage.rates, stage.length()) else { continue };
        let elapsed = from.saturating_sub(start).min(length).as_secs_f64();
        let remaining = length.as_secs_f64() - elapsed;
        let slope = (last_rate - first_rate) / length.as_secs_f64();
        let rate = first_rate + slope * elapsed;
        let scheduled = remaining * (rate + last_rate) / 2.0;
        if records <= scheduled {
            return Duration::from_secs_f64(seconds + seconds_for(records, rate, slope));
        }
        records -= scheduled;
        seconds += remaining;
    }
    Duration::from_secs_f64(seconds)
}
