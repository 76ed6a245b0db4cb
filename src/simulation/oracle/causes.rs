//! The reasons other than integrity for which a run may, or must, not pass.

use std::{collections::BTreeMap, time::Duration};

use super::history::{Header, History};
use crate::{
    api::{HumanDuration, LatencyLimits, Reason},
    kafka::fake::{Event, Origin, Removal, Settings},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    No,
    /// The run's own measurement decides.
    Possible,
    Certain,
}

fn certainty(is_certain: bool, is_possible: bool) -> Certainty {
    match (is_certain, is_possible) {
        (true, _) => Certainty::Certain,
        (false, true) => Certainty::Possible,
        (false, false) => Certainty::No,
    }
}

/// The runner's figures have three significant digits, and it sees an event a few steps after the cluster does.
const TOLERANCE: f64 = 1.02;

pub fn causes(history: &History, settings: &Settings) -> Vec<(Reason, Certainty)> {
    let (plan, thresholds) = (history.plan, &history.plan.thresholds);
    let (brokers, lost) = (settings.brokers as u32, history.lost_brokers());
    let is_degraded = lost > thresholds.max_brokers_down.unwrap_or(0) || Some(brokers - lost) < thresholds.min_brokers;
    let is_cut_off = history.is_cut_off();
    let is_disturbed = !history.cluster.journal.events.is_empty() || history.was_paused || history.was_finished;
    let undelivered = history.acked().count() - history.owed().len();
    let has_stopped_mirror = history.has_event(|event| *event == Event::StopMirrors);
    let has_begun = !history.load.is_empty();
    // At a search's lower rates, records wait too long for their transaction to fill.
    let has_transactions = plan.producer.transactions.is_some();
    let may_end_trials =
        plan.is_search() && (is_disturbed || has_transactions) || plan.trials().is_some() && history.was_finished;
    // No delivery is timed until a consumer that was paused has caught up.
    let may_time_no_delivery =
        thresholds.max_end_to_end_latency.is_some() && plan.load.stages.iter().any(|stage| stage.pause_consumers);
    let has_no_ack = history.acked().next().is_none();
    let may_lack_figure = may_time_no_delivery || history.was_finished || has_no_ack && plan.judges_speed();
    let mut causes = vec![
        (Reason::ClusterDegraded, certainty(is_degraded, false)),
        (Reason::Unavailable, unavailable(history)),
        (Reason::TooFewBrokers, certainty(plan.topic.replication_factor > Some(brokers), false)),
        (Reason::NothingAcknowledged, certainty(has_begun && has_no_ack, history.was_finished && !has_begun)),
        (Reason::RecordsExpired, expired(history)),
        (
            Reason::MirrorIncomplete,
            certainty(
                has_stopped_mirror && undelivered > 0,
                has_stopped_mirror || is_cut_off || history.has_mirror_missed_marker(),
            ),
        ),
        (Reason::AuditIncomplete, certainty(false, is_cut_off || history.has_input_expired())),
        (Reason::NotMeasured, certainty(false, may_lack_figure)),
        (Reason::Cancelled, certainty(false, history.was_cancelled)),
        (Reason::OpenTransaction, certainty(false, is_cut_off && has_transactions)),
        (Reason::LiveReadIncomplete, certainty(false, is_cut_off)),
        (Reason::FaultNotFired, unfired(history)),
        (Reason::SweepUnsound, certainty(false, plan.is_sweep() && is_disturbed)),
        (Reason::SearchUnfinished, certainty(false, may_end_trials)),
        (Reason::GeneratorLimited, certainty(false, history.was_paused)),
        (
            Reason::WorkersOutOfStep,
            certainty(false, (history.was_paused || history.was_finished) && plan.load.workers > 1),
        ),
    ];
    if has_begun {
        causes.extend(speed(history, settings));
    }
    if history.was_cancelled {
        causes.iter_mut().for_each(|(_, certainty)| *certainty = Certainty::Possible.min(*certainty));
    }
    causes.retain(|(_, certainty)| *certainty != Certainty::No);
    causes
}

fn unavailable(history: &History) -> Certainty {
    let plan = history.plan;
    let allowed = plan.thresholds.max_unacknowledged.unwrap_or(0) as usize;
    let (mut certain, mut possible) = (0, 0);
    for &id in &history.load {
        let (is_certain, is_possible) = match history.transaction(id) {
            None => (history.record(id).has_failed, history.record(id).has_failed),
            // One that failed may have been planned as an abort.
            Some(transaction) => (transaction.is_unanswered, transaction.has_timed_out),
        };
        certain += usize::from(is_certain);
        possible += usize::from(is_possible);
    }
    let has_excuse = history.was_paused || !plan.faults.is_empty() || plan.is_search();
    certainty(certain > allowed && !has_excuse, possible > allowed)
}

fn expired(history: &History) -> Certainty {
    let batches = history.partitions.iter().flat_map(|partition| &partition.leader().log.batches);
    let stored = batches.flat_map(|batch| &batch.records).filter(|stored| stored.removal == Some(Removal::Expired));
    let ids = stored.filter_map(|stored| if let Origin::Sent(id) = stored.origin { Some(id) } else { None });
    let acked: Vec<_> = ids.filter(|id| history.sources.contains_key(id) && history.is_acked(*id)).collect();
    certainty(acked.iter().any(|&id| history.record(id).read_from.is_empty()), !acked.is_empty())
}

fn unfired(history: &History) -> Certainty {
    let (faults, journal) = (&history.plan.faults, &history.cluster.journal);
    if faults.is_empty() || history.load.is_empty() && !history.was_finished {
        return Certainty::No;
    }
    // After a timeout the runner also fences its own producer, and that is no fault.
    let ended = journal.transactions.iter().filter(|transaction| transaction.was_fenced || transaction.has_expired);
    let at_most = journal.cut_writes + journal.cut_fetches + ended.clone().count() as u64;
    let on_purpose = ended.filter(|transaction| !transaction.has_timed_out).count() as u64;
    let at_least = journal.cut_writes + journal.cut_fetches.min(1) + on_purpose;
    let needed = faults.once.len() as u64 + u64::from(!faults.rates.is_empty());
    let has_timeouts = journal.transactions.iter().any(|transaction| transaction.has_timed_out);
    certainty(at_most < needed, at_least < needed || history.plan.is_sweep() && (has_timeouts || history.was_finished))
}

/// The least and the most that the longest wait of one kind can be measured as.
#[derive(Clone, Copy, Default)]
struct Longest {
    at_least: Duration,
    at_most: Duration,
}

impl Longest {
    fn add(&mut self, at_least: Duration, at_most: Duration) {
        self.at_least = self.at_least.max(at_least);
        self.at_most = self.at_most.max(at_most);
    }

    fn exceeds(self, limit: Option<HumanDuration>) -> Certainty {
        limit.map_or(Certainty::No, |HumanDuration(limit)| {
            certainty(self.at_least > limit.mul_f64(TOLERANCE), self.at_most.mul_f64(TOLERANCE) > limit)
        })
    }

    /// The longest wait decides only the limit on the maximum.
    fn exceeds_any(self, limits: &Option<LatencyLimits>) -> Certainty {
        let each = limits.iter().flat_map(LatencyLimits::quantiles).map(|(_, quantile, limit)| {
            self.exceeds(Some(limit)).min(if quantile == 1.0 { Certainty::Certain } else { Certainty::Possible })
        });
        each.max().unwrap_or(Certainty::No)
    }
}

/// The longest waits for an acknowledgement and for a delivery, and the longest stall of acknowledgements.
fn waits(history: &History) -> [Longest; 3] {
    let [mut ack, mut delivery, mut stall] = [Longest::default(); 3];
    let mut progress_at = BTreeMap::new();
    let mut settled: Vec<_> = history.load.iter().filter_map(|&id| Some((history.settled_at(id)?, id))).collect();
    settled.sort();
    let first_scheduled = history.load.iter().filter_map(|&id| scheduled_at(history, id)).min().unwrap_or_default();
    for (settled_at, id) in settled {
        let record = history.record(id);
        let scheduled_at = scheduled_at(history, id).unwrap_or(first_scheduled);
        let waited = if history.is_acked(id) { settled_at - record.sent_at } else { Duration::ZERO };
        ack.add(waited, settled_at.saturating_sub(scheduled_at));
        let since = progress_at.insert(record.partition, settled_at).unwrap_or_default();
        stall.add(waited.min(settled_at - since), Duration::ZERO);
    }
    for (&id, &source) in &history.sources {
        let (Some(scheduled_at), Some(last)) = (scheduled_at(history, source), history.record(id).consumed.last())
        else {
            continue;
        };
        // A record that arrives twice, or after a later one, may not be timed.
        let is_timed = history.record(id).consumed.len() == 1 && id == source && is_delivered_in_order(history);
        let waited = if is_timed { last.at - history.record(source).sent_at } else { Duration::ZERO };
        delivery.add(waited, last.at.saturating_sub(scheduled_at));
    }
    // Records that failed or were never sent count in the deliveries too, and failures end no stall.
    delivery.at_most = delivery.at_most.max(ack.at_most);
    let failures = history.load.iter().filter(|&&id| history.record(id).has_failed || !history.is_acked(id)).count();
    let has_timeouts = unavailable_at_all(history) && failures > 0;
    stall.at_most = if has_timeouts { Duration::from_secs(3_600) } else { delivery.at_most };
    [ack, delivery, stall]
}

/// The most that a stall of acknowledgements can be measured as.
pub fn longest_stall(history: &History) -> Duration {
    let [.., stall] = waits(history);
    stall.at_most.mul_f64(TOLERANCE)
}

fn unavailable_at_all(history: &History) -> bool {
    let journal = &history.cluster.journal;
    journal.records.iter().any(|record| record.has_failed) || journal.transactions.iter().any(|own| own.has_timed_out)
}

fn is_delivered_in_order(history: &History) -> bool {
    !history.has_event(|event| {
        matches!(event, Event::Reorder | Event::Forge | Event::CorruptValue(_) | Event::Truncate(_) | Event::Misroute)
    })
}

fn scheduled_at(history: &History, id: usize) -> Option<Duration> {
    Header::of(history.record(id)).map(|header| header.scheduled_at)
}

fn speed(history: &History, settings: &Settings) -> Vec<(Reason, Certainty)> {
    let (plan, thresholds) = (history.plan, &history.plan.thresholds);
    let [ack, delivery, stall] = waits(history);
    let usual = plan.baseline.as_ref().and_then(|baseline| baseline.min_throughput);
    let misses = [
        (Reason::AckLatencyTooHigh, ack.exceeds_any(&thresholds.max_ack_latency)),
        (Reason::EndToEndLatencyTooHigh, delivery.exceeds_any(&thresholds.max_end_to_end_latency)),
        (Reason::StallTooLong, stall.exceeds(thresholds.max_stall)),
        (Reason::ThroughputTooLow, throughput_below(history, settings, plan.min_throughput())),
        (Reason::Regression, throughput_below(history, settings, usual)),
    ];
    // These leave some records out of the figures.
    let has_exempt_stage = plan.load.stages.iter().any(|stage| stage.warm_up || stage.pause_consumers);
    let is_partial = has_exempt_stage || plan.trials().is_some() || history.was_paused || history.was_finished;
    let most = if is_partial { Certainty::Possible } else { Certainty::Certain };
    misses.into_iter().map(|(reason, certainty)| (reason, certainty.min(most))).collect()
}

fn throughput_below(history: &History, settings: &Settings, least: Option<u64>) -> Certainty {
    let plan = history.plan;
    let least = least.unwrap_or(0) as f64;
    if plan.is_search() {
        let is_disturbed = !history.cluster.journal.events.is_empty() || history.was_paused;
        // A search settles somewhat below the limit, and a processor's writes take half of that.
        return certainty(false, is_disturbed || least * 3.0 > f64::from(settings.records_per_second));
    }
    let first_sent = history.record(history.load[0]).sent_at;
    let first_scheduled = history.load.iter().filter_map(|&id| scheduled_at(history, id)).min().unwrap_or(first_sent);
    let last_acked = history.acked().filter_map(|id| history.settled_at(id)).max().unwrap_or(first_sent);
    let last_settled = history.load.iter().filter_map(|&id| history.settled_at(id)).max().unwrap_or(first_sent);
    let longest = last_settled.saturating_sub(first_scheduled).max(plan.load.length().unwrap_or_default());
    let acked = history.acked().count() as f64;
    let (slowest, fastest) = (acked / longest.as_secs_f64(), acked / (last_acked - first_sent).as_secs_f64());
    // A Model test's clock stops for each comparison, and a warm-up may be the faster part of a load.
    let is_one_load = plan.model().is_none() && plan.trials().is_none() && !plan.load.stages[0].warm_up;
    let may_be_slow = slowest < least * TOLERANCE + 1.0 || plan.load.stages[0].warm_up || plan.trials().is_some();
    certainty(is_one_load && acked > 0.0 && fastest * TOLERANCE + 1.0 < least, least > 0.0 && may_be_slow)
}
