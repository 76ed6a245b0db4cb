//! All that one load measures. A record counts in the stage in which it was scheduled, whenever it completes.

mod discount;

use std::{
    collections::{BTreeMap, VecDeque},
    convert::identity,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use super::{
    backlog::Backlog,
    blame::{Departures, LONG_WAIT_US, Leadership, LongWait},
    pauses::{Awaited, Interruption, Pauses, Wait},
    phases::Phases,
    recent::{self, Waiting},
};
use crate::{
    api::{events::Subject, text},
    check::SendOutcome,
    engine::{
        context::Context,
        produce::{
            in_flight::SentRange,
            pace::{Times, WAKING_US},
        },
        setup::run_topics::RunTopics,
    },
    judge::{Breakdown, CaughtUp, LoadPhase, LoadStats, Saturation, Stall, Throttle},
};

/// All that a load has measured.
pub struct Measurements {
    pub has_begun: bool,
    /// Whether the load was told to finish before its end. A finish during the audit has cut nothing short.
    pub finished_early: bool,
    pub load_stopped: Option<String>,
    pub stages: Vec<LoadStats>,
    pub phases: Vec<LoadPhase>,
    pub breakdown: Breakdown,
    pub catch_up: Option<CaughtUp>,
}

pub struct Recorder<'a> {
    context: &'a Context<'a>,
    starts: Vec<Duration>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stages: Vec<LoadStats>,
    breakdown: Breakdown,
    backlog: Backlog,
    phases: Phases,
    /// By the first partition that each `AddPartitions` step added.
    opened_us: BTreeMap<i32, u64>,
    has_begun: bool,
    is_loading: bool,
    finished_early: bool,
    load_stopped: Option<String>,
    waits: Times,
    /// For each partition that is written.
    waiting: Vec<Waiting>,
    leaders: Vec<Leadership>,
    /// Not yet charged to a broker, since the ISR change that explains a long wait shows later.
    long_waits: VecDeque<LongWait>,
    pauses: Pauses,
    /// Not yet discounted, since the monitor learns of an interruption only after it has ended.
    undiscounted: VecDeque<Measurement>,
    /// For each stage, the shortest wait of a send that failed.
    shortest_failures_us: Vec<u64>,
    token_outage: Option<String>,
}

/// A wait, and the stage and phase that it counts in.
struct Measurement {
    awaited: Awaited,
    wait: Wait,
    /// Whether the wait counts in the latencies.
    is_timed: bool,
    /// For a failed send, when the client accepted the records.
    failed_since_us: Option<u64>,
    /// The stall that ended with the wait, and when the record that ended it was scheduled.
    stall: Option<(Stall, Duration)>,
    stage: usize,
    phase: Option<usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(context: &'a Context<'a>, topics: &RunTopics) -> Self {
        let starts = context.plan.load.starts();
        let mut leaders = topics.written().leaders.clone();
        leaders.resize(topics.written().planned_partitions().len(), None);
        let state = State {
            stages: vec![LoadStats::default(); starts.len()],
            shortest_failures_us: vec![u64::MAX; starts.len()],
            waiting: vec![Waiting::default(); leaders.len()],
            leaders: leaders.iter().copied().map(Leadership::new).collect(),
            ..State::default()
        };
        Self { context, state: Mutex::new(state), starts }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn stage_at(&self, micros: u64) -> usize {
        let time = self.context.since_load_began(micros);
        self.starts.partition_point(|&start| start <= time) - 1
    }

    /// Records a stall that ends now. The part after the warm-up counts, even for records scheduled during the warm-up.
    /// `counted` is as for [`Phases::add_stall`].
    fn charge(
        &self,
        stages: &mut [LoadStats],
        stage: usize,
        of: fn(&mut LoadStats) -> &mut Stall,
        stall: Stall,
        now_us: u64,
        counted: impl Fn(Duration) -> Duration,
    ) {
        let mut enter = |stage: usize, length| {
            let longest = of(&mut stages[stage]);
            *longest = Stall { length: counted(length), ..stall }.max(*longest);
        };
        enter(stage, stall.length);
        let after_warm_up = self.context.plan.load.stages.iter().take_while(|stage| stage.warm_up).count();
        if stage < after_warm_up {
            enter(
                after_warm_up,
                stall.length.min(self.context.since_load_began(now_us).saturating_sub(self.starts[after_warm_up])),
            );
        }
    }

    pub fn begin_round(&self) {
        let mut state = self.state();
        state.has_begun = true;
        state.is_loading = true;
    }

    pub fn end_round(&self) {
        let mut state = self.state();
        state.is_loading = false;
        state.finished_early = self.context.control.should_finish();
    }

    /// Records and announces, once, that the runner stops the load before its end.
    pub fn load_stopped(&self, why: &str) {
        let mut state = self.state();
        if state.load_stopped.is_none() {
            let elapsed = text::duration(self.context.since_load_began(self.context.now_us()));
            let message = state.load_stopped.insert(format!("the load was stopped after {elapsed}, since {why}"));
            tracing::warn!("{message}");
            self.context.control.notice(Subject::Violation, message.clone());
        }
    }

    /// Records until when a writer offered a stage's load, and whether the runner was saturated.
    pub fn stage_ended(&self, stage: usize, until_us: u64, saturation: Saturation) {
        let stats = &mut self.state().stages[stage];
        stats.ended = stats.ended.max(self.context.since_load_began(until_us));
        stats.strain.merge(saturation);
    }

    /// The client has taken these records. `late_us` is the runner's own part in their wait so far.
    pub fn sent(&self, range: &SentRange, late_us: u64) {
        let mut state = self.state();
        let stage = self.stage_at(range.due.first_us);
        let count = range.due.count;
        let stats = &mut state.stages[stage];
        stats.sent += count;
        stats.began = Some(self.starts[stage]);
        stats.lateness.record(late_us, count);
        state.waiting[range.stream.partition as usize].add(count, range.sent_us);
        if late_us > WAKING_US && self.discounts_waits() {
            state.pauses.add_long(Interruption::Writes, range.due.first_us..range.due.first_us + late_us);
        }
        state.breakdown.series.slot(self.context.since_first_load(range.sent_us)).sent += count;
        if let Some(LoadPhase { stats, .. }) = state.phases.of(self.context.since_load_began(range.due.first_us)) {
            stats.sent += count;
            stats.lateness.record(late_us, count);
        }
    }

    /// Records that the load's end left unsent have waited at least this long. Leaving them out would hide a stall.
    pub fn unsent(&self, stage: usize, waits: &Times, now_us: u64) {
        let State { stages, undiscounted, .. } = &mut *self.state();
        if self.discounts_waits() {
            for &(waited_us, count) in waits {
                let wait =
                    Wait { first_due_us: now_us - waited_us, last_due_us: now_us - waited_us, count, ended_us: now_us };
                undiscounted.extend([Awaited::Ack, Awaited::Delivery].map(|awaited| Measurement {
                    awaited,
                    wait,
                    is_timed: true,
                    failed_since_us: None,
                    stall: None,
                    stage,
                    phase: None,
                }));
            }
        }
        let stats = &mut stages[stage];
        stats.unsent += waits.iter().map(|(_, count)| count).sum::<u64>();
        stats.ack.record_all(waits);
        stats.end_to_end.record_all(waits);
    }

    /// These records are no longer in flight.
    pub fn completed(&self, range: &SentRange, is_acknowledged: bool, now_us: u64) {
        self.state().waiting[range.stream.partition as usize].remove(range.due.count, is_acknowledged, now_us);
    }

    /// The client has reported on these records. `broker` is negative if they never reached a broker.
    pub fn responded(&self, range: &SentRange, broker: i32, is_acked: bool, now_us: u64) {
        let State { breakdown: Breakdown { brokers, partitions, .. }, leaders, long_waits, .. } = &mut *self.state();
        let partition = range.stream.partition;
        let count = range.due.count;
        let waited_us = now_us.saturating_sub(range.sent_us);
        let leadership = &mut leaders[partition as usize];
        let is_long = waited_us > LONG_WAIT_US;
        if is_acked && broker >= 0 {
            leadership.acknowledged_by(broker, now_us);
        }
        if is_long {
            let leader = leadership.at(range.sent_us);
            long_waits.push_back(LongWait { partition, span_us: range.sent_us..now_us, count, leader });
        }
        if broker >= 0 {
            let of_broker = brokers.entry(broker).or_default();
            if is_acked {
                of_broker.acked += count;
            } else {
                of_broker.errors += count;
            }
            if !is_long {
                of_broker.latency.record(waited_us, count);
            }
        }
        let of_partition = partitions.entry(partition).or_default();
        if is_acked {
            of_partition.acked += count;
        } else {
            of_partition.errors += count;
        }
        of_partition.latency.record(waited_us, count);
    }

    /// Charges each long wait that ended before this time to the broker that was waited for.
    pub fn charge_long_waits(&self, departures: &Departures, before_us: u64) {
        let State { breakdown, long_waits, .. } = &mut *self.state();
        while let Some(wait) = long_waits.pop_front_if(|wait| wait.span_us.end < before_us) {
            let Some(broker) = wait.broker(departures) else { continue };
            let waited_us = wait.span_us.end - wait.span_us.start;
            breakdown.brokers.entry(broker).or_default().latency.record(waited_us, wait.count);
            let longest = &mut breakdown.partitions.entry(wait.partition).or_default().longest_wait;
            *longest = (*longest).max(Some((Duration::from_micros(waited_us), broker)));
        }
    }

    /// `failure` is why the records were not acknowledged, if the cluster is at fault.
    pub fn settled(&self, range: &SentRange, outcome: SendOutcome, failure: Option<&str>, stall: Stall, now_us: u64) {
        let context = self.context;
        let count = range.due.count;
        let State { stages, breakdown, backlog, waits, phases, undiscounted, shortest_failures_us, .. } =
            &mut *self.state();
        let stage = self.stage_at(range.due.first_us);
        self.charge(stages, stage, |stats| &mut stats.ack_stall, stall, now_us, identity);
        let stats = &mut stages[stage];
        let slot = breakdown.series.slot(context.since_first_load(now_us));
        match outcome {
            SendOutcome::Acked => {
                range.waits(now_us, waits);
                stats.ack.record_all(waits);
                slot.ack.record_all(waits);
                stats.acked += count;
                stats.ended = stats.ended.max(context.since_load_began(now_us));
                backlog.owed += count * u64::from(context.plan.consumer.groups);
            }
            SendOutcome::Aborted => {
                stats.aborted += count;
                slot.dropped += count;
            }
            SendOutcome::Unknown => {
                stats.unknown += count;
                slot.dropped += count;
            }
        }
        if let Some(failure) = failure {
            stats.failed += count;
            slot.errors += count;
            stats.failure.get_or_insert_with(|| failure.to_owned());
            // Leaving failed sends out would make a cluster look faster the more sends it fails.
            range.waits(now_us, waits);
            stats.ack.record_all(waits);
            shortest_failures_us[stage] = shortest_failures_us[stage].min(waits[waits.len() - 1].0);
        }
        let (scheduled, now) = (context.since_load_began(range.due.first_us), context.since_load_began(now_us));
        phases.add_stall(|stats| &mut stats.ack_stall, scheduled, stall, now, identity);
        let is_timed = outcome == SendOutcome::Acked || failure.is_some();
        if self.discounts_waits() || failure.is_some() {
            let first_due_us = range.due.first_us;
            let last_due_us = range.due.time_of(count - 1);
            undiscounted.push_back(Measurement {
                awaited: Awaited::Ack,
                wait: Wait { first_due_us, last_due_us, count, ended_us: now_us },
                is_timed,
                failed_since_us: failure.map(|_| range.sent_us),
                stall: Some((stall, scheduled)),
                stage,
                phase: phases.index_of(scheduled),
            });
        }
        if let Some(LoadPhase { stats, peak_lag, .. }) = phases.of(scheduled) {
            // The lag of consumers that the plan has paused says nothing about Kafka.
            if backlog.excused_until_us() <= now_us {
                let lag = backlog.owed.saturating_sub(backlog.delivered) / u64::from(context.plan.consumer.groups);
                *peak_lag = Some(lag).max(*peak_lag);
            }
            if is_timed {
                stats.ack.record_all(waits);
            }
        }
    }

    /// A consumer has received records that were scheduled for these times.
    pub fn delivered(&self, due: &Times, stall: Stall, now_us: u64) {
        let State { stages, breakdown, backlog, waits, phases, undiscounted, .. } = &mut *self.state();
        let slot = breakdown.series.slot(self.context.since_first_load(now_us));
        let excused_until_us = backlog.excused_until_us();
        let began_us = self.context.load_began_us();
        let mut rest = due.as_slice();
        while let Some(&(first_us, _)) = rest.first() {
            let stage = self.stage_at(first_us);
            let start_of = |stage| {
                self.starts
                    .get(stage)
                    .map_or(u64::MAX, |start: &Duration| began_us + start.as_nanos().div_ceil(1_000) as u64)
            };
            let span = if stage == 0 { 0 } else { start_of(stage) }..start_of(stage + 1);
            let (in_stage, after) =
                rest.split_at(1 + rest[1..].iter().take_while(|(due_us, _)| span.contains(due_us)).count());
            let stats = &mut stages[stage];
            let count = in_stage.iter().map(|(_, count)| count).sum::<u64>();
            stats.delivered += count;
            slot.delivered += count;
            backlog.delivered += count;
            stats.last_delivery = self.context.since_load_began(now_us);
            // A poll that began before the pause can still bring its first records.
            let is_paused = self.context.plan.load.stages[stage].pause_consumers;
            let counted = in_stage.iter().filter(|(due_us, _)| *due_us >= excused_until_us && !is_paused);
            waits.clear();
            waits.extend(counted.map(|&(due_us, count)| (now_us.saturating_sub(due_us), count)));
            stats.end_to_end.record_all(waits);
            slot.end_to_end.record_all(waits);
            let ends_stall = due[0].0 >= excused_until_us && rest.len() == due.len();
            let (scheduled, now) = (self.context.since_load_began(first_us), self.context.since_load_began(now_us));
            if ends_stall {
                self.charge(stages, stage, |stats| &mut stats.delivery_stall, stall, now_us, identity);
                phases.add_stall(|stats| &mut stats.delivery_stall, scheduled, stall, now, identity);
            }
            if self.discounts_waits() {
                let due_times = waits.iter().map(|&(waited_us, _)| now_us - waited_us);
                let wait = Wait {
                    first_due_us: due_times.clone().min().unwrap_or(now_us),
                    last_due_us: due_times.max().unwrap_or(now_us),
                    count: waits.iter().map(|(_, count)| count).sum(),
                    ended_us: now_us,
                };
                undiscounted.push_back(Measurement {
                    awaited: Awaited::Delivery,
                    wait,
                    is_timed: true,
                    failed_since_us: None,
                    stall: ends_stall.then_some((stall, scheduled)),
                    stage,
                    phase: phases.index_of(scheduled),
                });
            }
            if let Some(LoadPhase { stats, .. }) = phases.of(scheduled) {
                stats.end_to_end.record_all(waits);
            }
            rest = after;
        }
    }

    /// Follows the latest mark, and returns the index of the phase that a disrupted load is in.
    pub fn follow_mark(&self) -> Option<usize> {
        let context = self.context;
        let now = context.since_load_began(context.now_us());
        context.plan.disruptions.as_ref()?;
        let State { phases, waiting, .. } = &mut *self.state();
        let stall = || recent::longest_stall(waiting, context.now_us()).length;
        Some(phases.follow(context.control.latest_mark(), now, stall))
    }

    /// The load is about to use the partitions from this number on.
    pub fn open_partitions(&self, first: i32) {
        self.state().opened_us.insert(first, self.context.now_us());
    }

    /// When the load began to use a partition that the run has added. 0 for any other.
    pub fn opened_us(&self, partition: i32) -> u64 {
        self.state().opened_us.range(..=partition).next_back().map_or(0, |(_, &at_us)| at_us)
    }

    /// Whether the consumers are to pause now.
    pub fn pauses_consumers(&self) -> bool {
        let now_us = self.context.now_us();
        let mut state = self.state();
        let paused = state.is_loading && self.context.plan.load.stages[self.stage_at(now_us)].pause_consumers;
        state.backlog.advance(paused, now_us);
        paused
    }

    /// Records the throttle times that brokers gave the clients. Returns whether any client was throttled.
    pub fn note_throttles(&self) -> bool {
        let throttles = self.context.cluster.take_throttles();
        let stats = &mut self.state().stages[self.stage_at(self.context.now_us())];
        for throttled in &throttles {
            let Throttle { writes, reads } = stats.throttles.entry(throttled.broker).or_default();
            if throttled.writing {
                *writes += throttled.time;
            } else {
                *reads += throttled.time;
            }
        }
        !throttles.is_empty()
    }

    pub fn explain_failures(&self, diagnosis: &str) {
        let mut state = self.state();
        let failures = state.stages.iter_mut().filter_map(|stats| stats.failure.as_mut());
        for failure in failures {
            if !failure.contains(diagnosis) {
                *failure += &format!("; {diagnosis}");
            }
        }
    }

    /// Sums a count over the stages.
    pub fn count(&self, of: fn(&LoadStats) -> u64) -> u64 {
        self.state().stages.iter().map(of).sum()
    }

    pub fn total(&self) -> LoadStats {
        LoadStats::merged(&self.state().stages)
    }

    /// The stages that the thresholds are about, merged.
    pub fn after_warm_up(&self) -> LoadStats {
        let state = self.state();
        let stages = state.stages.iter().zip(&self.context.plan.load.stages);
        LoadStats::merged(stages.filter(|(_, stage)| !stage.warm_up).map(|(stats, _)| stats))
    }

    /// Adds the sends that have not ended, and returns the longest stall that is going on.
    pub fn add_waiting(&self, stats: &mut LoadStats) -> Stall {
        recent::add_waiting(stats, &self.state().waiting, self.context.now_us())
    }

    pub fn finish(&self) -> Measurements {
        let groups = u64::from(self.context.plan.consumer.groups);
        let State {
            mut stages,
            phases,
            breakdown,
            mut backlog,
            shortest_failures_us,
            has_begun,
            finished_early,
            load_stopped,
            ..
        } = std::mem::take(&mut *self.state());
        backlog.advance(false, self.context.now_us());
        // A failed send that never arrived has taken at least as long as it took to fail.
        for (stats, shortest_us) in stages.iter_mut().zip(shortest_failures_us) {
            let arrived = stats.delivered.saturating_sub(stats.acked * groups);
            let undelivered = (stats.unexcused_failures() * groups).saturating_sub(arrived);
            if undelivered > 0 {
                stats.end_to_end.record(shortest_us, undelivered);
            }
        }
        Measurements {
            has_begun,
            finished_early,
            load_stopped,
            stages,
            phases: phases.all,
            breakdown,
            catch_up: backlog.caught_up,
        }
    }
}
