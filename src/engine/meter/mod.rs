//! All that one load measures. A record counts in the stage in which it was due, whenever it comes back.

mod discount;

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use super::{
    backlog::Backlog,
    blame::{Departures, LONG_WAIT_US, Leadership, LongWait},
    context::Context,
    flight::Parcel,
    pauses::{Awaited, Interruption, Pauses, Wait},
    recent::{self, Waiting},
    send::WAKING_US,
    site::Site,
    stretches::Stretches,
};
use crate::{
    check::SendOutcome,
    judge::{Breakdown, CaughtUp, LoadPhase, LoadStats, Saturation, Stall, Throttle},
};

/// Times in microseconds, each with the number of records that it holds for.
pub type Times = Vec<(u64, u64)>;

pub struct Meter<'a> {
    context: &'a Context<'a>,
    starts: Vec<Duration>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stages: Vec<LoadStats>,
    breakdown: Breakdown,
    backlog: Backlog,
    stretches: Stretches,
    loading: bool,
    finished_early: bool,
    waits: Times,
    /// For each partition that is written.
    waiting: Vec<Waiting>,
    leaders: Vec<Leadership>,
    /// Not yet charged to a broker, since the ISR change that explains one shows later.
    long_waits: VecDeque<LongWait>,
    pauses: Pauses,
    /// Not yet discounted, since the monitor learns of an interruption only after it has ended.
    undiscounted: VecDeque<Measurement>,
    /// For each stage, the shortest wait of a send that failed.
    shortest_failures_us: Vec<u64>,
    token_outage: Option<String>,
}

/// A wait, and where it was entered.
struct Measurement {
    awaited: Awaited,
    wait: Wait,
    /// Whether it entered the latencies.
    is_timed: bool,
    /// For a failed send, when the client took it.
    failed_since_us: Option<u64>,
    stall: Option<Stall>,
    stage: usize,
    stretch: Option<usize>,
}

impl<'a> Meter<'a> {
    pub fn new(context: &'a Context<'a>, site: &Site) -> Self {
        let (starts, leaders) = (context.plan.load.starts(), &site.written().leaders);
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

    /// Enters a stall that ends now. What lies past the warm-up counts, although its records were due in it.
    fn charge(
        &self,
        stages: &mut [LoadStats],
        stage: usize,
        of: fn(&mut LoadStats) -> &mut Stall,
        stall: Stall,
        now_us: u64,
    ) {
        let mut enter = |stage: usize, length| {
            let longest = of(&mut stages[stage]);
            *longest = Stall { length, ..stall }.max(*longest);
        };
        enter(stage, stall.length);
        let counted = self.context.plan.load.stages.iter().take_while(|stage| stage.warm_up).count();
        if stage < counted {
            enter(
                counted,
                stall.length.min(self.context.since_load_began(now_us).saturating_sub(self.starts[counted])),
            );
        }
    }

    pub fn set_loading(&self, loading: bool) {
        let mut state = self.state();
        (state.loading, state.finished_early) = (loading, self.context.control.should_finish());
    }

    /// Whether a finish came before the load had ended. One that comes during the audit has cut nothing short.
    pub fn finished_early(&self) -> bool {
        self.state().finished_early
    }

    /// A writer has been through a stage, or would have been until this time.
    pub fn staged(&self, stage: usize, until_us: u64, strain: Saturation) {
        let speed = &mut self.state().stages[stage];
        speed.ended = speed.ended.max(self.context.since_load_began(until_us));
        speed.strain.merge(strain);
    }

    /// The client has taken these. `late_us` is the runner's own part in their wait so far.
    pub fn sent(&self, parcel: &Parcel, late_us: u64) {
        let (mut state, stage, count) = (self.state(), self.stage_at(parcel.due.first_us), parcel.due.count);
        let speed = &mut state.stages[stage];
        (speed.sent, speed.began) = (speed.sent + count, Some(self.starts[stage]));
        speed.lateness.record(late_us, count);
        state.waiting[parcel.stream.partition as usize].add(count, parcel.sent_us);
        if late_us > WAKING_US && self.discounts_waits() {
            state.pauses.add_long(Interruption::Writes, parcel.due.first_us..parcel.due.first_us + late_us);
        }
        state.breakdown.series.slot(self.context.since_first_load(parcel.sent_us)).sent += count;
        if let Some(LoadPhase { speed, .. }) = state.stretches.of(self.context.since_load_began(parcel.due.first_us)) {
            speed.sent += count;
            speed.lateness.record(late_us, count);
        }
    }

    /// Records that the load's end left unsent have waited at least this long. Leaving them out would hide a stall.
    pub fn unsent(&self, stage: usize, waits: &Times, now_us: u64) {
        let State { stages, undiscounted, .. } = &mut *self.state();
        for &(waited_us, count) in waits.iter().filter(|_| self.discounts_waits()) {
            let wait =
                Wait { first_due_us: now_us - waited_us, last_due_us: now_us - waited_us, count, ended_us: now_us };
            undiscounted.extend([Awaited::Ack, Awaited::Delivery].map(|awaited| Measurement {
                awaited,
                wait,
                is_timed: true,
                failed_since_us: None,
                stall: None,
                stage,
                stretch: None,
            }));
        }
        let speed = &mut stages[stage];
        speed.unsent += waits.iter().map(|(_, count)| count).sum::<u64>();
        speed.ack.record_all(waits);
        speed.end_to_end.record_all(waits);
    }

    /// These are no longer in flight.
    pub fn landed(&self, parcel: &Parcel, is_acknowledged: bool, now_us: u64) {
        self.state().waiting[parcel.stream.partition as usize].remove(parcel.due.count, is_acknowledged, now_us);
    }

    /// The client has reported on these. `broker` is negative if they never got as far as one.
    pub fn answered(&self, parcel: &Parcel, broker: i32, taken: bool, now_us: u64) {
        let State { breakdown: Breakdown { brokers, partitions, .. }, leaders, long_waits, .. } = &mut *self.state();
        let (partition, count, waited_us) =
            (parcel.stream.partition, parcel.due.count, now_us.saturating_sub(parcel.sent_us));
        let (leadership, is_long) = (&mut leaders[partition as usize], waited_us > LONG_WAIT_US);
        if taken && broker >= 0 {
            leadership.acknowledged_by(broker, now_us);
        }
        if is_long {
            let leader = leadership.at(parcel.sent_us);
            long_waits.push_back(LongWait { partition, span_us: parcel.sent_us..now_us, count, leader });
        }
        let broker = (broker >= 0).then(|| (brokers.entry(broker).or_default(), !is_long));
        for (place, is_charged) in broker.into_iter().chain([(partitions.entry(partition).or_default(), true)]) {
            *(if taken { &mut place.acked } else { &mut place.errors }) += count;
            if is_charged {
                place.latency.record(waited_us, count);
            }
        }
    }

    /// Charges each long wait that ended before this time to the broker that was waited for.
    pub fn charge_long_waits(&self, departures: &Departures, before_us: u64) {
        let State { breakdown, long_waits, .. } = &mut *self.state();
        while let Some(wait) = long_waits.pop_front_if(|wait| wait.span_us.end < before_us) {
            let (Some(broker), waited_us) = (wait.broker(departures), wait.span_us.end - wait.span_us.start) else {
                continue;
            };
            breakdown.brokers.entry(broker).or_default().latency.record(waited_us, wait.count);
            let longest = &mut breakdown.partitions.entry(wait.partition).or_default().longest_wait;
            *longest = (*longest).max(Some((Duration::from_micros(waited_us), broker)));
        }
    }

    /// `failure` is why they were not acknowledged, where that is the cluster's doing.
    pub fn settled(&self, parcel: &Parcel, fate: SendOutcome, failure: Option<&str>, stall: Stall, now_us: u64) {
        let (context, count) = (self.context, parcel.due.count);
        let State { stages, breakdown, backlog, waits, stretches, undiscounted, shortest_failures_us, .. } =
            &mut *self.state();
        let stage = self.stage_at(parcel.due.first_us);
        self.charge(stages, stage, |speed| &mut speed.ack_stall, stall, now_us);
        let speed = &mut stages[stage];
        let slot = breakdown.series.slot(context.since_first_load(now_us));
        match fate {
            SendOutcome::Acked => {
                parcel.waits(now_us, waits);
                speed.ack.record_all(waits);
                slot.ack.record_all(waits);
                (speed.acked, speed.ended) = (speed.acked + count, speed.ended.max(context.since_load_began(now_us)));
                backlog.owed += count * u64::from(context.plan.consumer.groups);
            }
            SendOutcome::Aborted => (speed.aborted, slot.dropped) = (speed.aborted + count, slot.dropped + count),
            SendOutcome::Unknown => (speed.unknown, slot.dropped) = (speed.unknown + count, slot.dropped + count),
        }
        if let Some(failure) = failure {
            (speed.failed, slot.errors) = (speed.failed + count, slot.errors + count);
            speed.failure.get_or_insert_with(|| failure.to_owned());
            // Leaving these out would make a cluster look faster the more sends it fails.
            parcel.waits(now_us, waits);
            speed.ack.record_all(waits);
            shortest_failures_us[stage] = shortest_failures_us[stage].min(waits[waits.len() - 1].0);
        }
        let is_timed = fate == SendOutcome::Acked || failure.is_some();
        if self.discounts_waits() || failure.is_some() {
            let (first_due_us, last_due_us) = (parcel.due.first_us, parcel.due.time_of(count - 1));
            undiscounted.push_back(Measurement {
                awaited: Awaited::Ack,
                wait: Wait { first_due_us, last_due_us, count, ended_us: now_us },
                is_timed,
                failed_since_us: failure.map(|_| parcel.sent_us),
                stall: Some(stall),
                stage,
                stretch: stretches.index_of(context.since_load_began(first_due_us)),
            });
        }
        if let Some(LoadPhase { speed, peak_lag, .. }) = stretches.of(context.since_load_began(parcel.due.first_us)) {
            speed.ack_stall = speed.ack_stall.max(stall);
            *peak_lag = (backlog.owed.saturating_sub(backlog.delivered) / u64::from(context.plan.consumer.groups))
                .max(*peak_lag);
            if is_timed {
                speed.ack.record_all(waits);
            }
        }
    }

    /// The live read has received records that were due at these times.
    pub fn delivered(&self, due: &Times, stall: Stall, now_us: u64) {
        let State { stages, breakdown, backlog, waits, stretches, undiscounted, .. } = &mut *self.state();
        let (slot, excused_until_us) =
            (breakdown.series.slot(self.context.since_first_load(now_us)), backlog.excused_until_us());
        let began_us = self.context.load_began_us();
        let mut rest = due.as_slice();
        while let Some(&(first_us, _)) = rest.first() {
            let stage = self.stage_at(first_us);
            let edge = |stage| {
                self.starts
                    .get(stage)
                    .map_or(u64::MAX, |start: &Duration| began_us + start.as_nanos().div_ceil(1_000) as u64)
            };
            let span = if stage == 0 { 0 } else { edge(stage) }..edge(stage + 1);
            let (alike, after) =
                rest.split_at(1 + rest[1..].iter().take_while(|(due_us, _)| span.contains(due_us)).count());
            let (speed, count) = (&mut stages[stage], alike.iter().map(|(_, count)| count).sum::<u64>());
            (speed.delivered, slot.delivered, backlog.delivered) =
                (speed.delivered + count, slot.delivered + count, backlog.delivered + count);
            speed.last_delivery = self.context.since_load_began(now_us);
            // A poll that began before the pause can still bring its first records.
            let is_paused = self.context.plan.load.stages[stage].pause_consumers;
            let counted = alike.iter().filter(|(due_us, _)| *due_us >= excused_until_us && !is_paused);
            waits.clear();
            waits.extend(counted.map(|&(due_us, count)| (now_us.saturating_sub(due_us), count)));
            speed.end_to_end.record_all(waits);
            slot.end_to_end.record_all(waits);
            let ends_stall = due[0].0 >= excused_until_us && rest.len() == due.len();
            if ends_stall {
                self.charge(stages, stage, |speed| &mut speed.delivery_stall, stall, now_us);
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
                    stall: ends_stall.then_some(stall),
                    stage,
                    stretch: stretches.index_of(self.context.since_load_began(first_us)),
                });
            }
            if let Some(LoadPhase { speed, .. }) = stretches.of(self.context.since_load_began(first_us)) {
                speed.end_to_end.record_all(waits);
                speed.delivery_stall = speed.delivery_stall.max(stall);
            }
            rest = after;
        }
    }

    /// Takes up the operator's latest mark, and returns the stretch that the load is in.
    pub fn stretch(&self) -> Option<usize> {
        let (context, now) = (self.context, self.context.since_load_began(self.context.now_us()));
        context.plan.disruptions.as_ref().map(|_| self.state().stretches.follow(context.control.latest_mark(), now))
    }

    pub fn stretches(&self) -> Vec<LoadPhase> {
        self.state().stretches.0.clone()
    }

    /// Whether the live read is to hold off now.
    pub fn pauses_reads(&self) -> bool {
        let (now_us, mut state) = (self.context.now_us(), self.state());
        let paused = state.loading && self.context.plan.load.stages[self.stage_at(now_us)].pause_consumers;
        state.backlog.advance(paused, now_us);
        paused
    }

    /// Enters what the clients have been told to wait. Returns whether there was any.
    pub fn note_throttles(&self) -> bool {
        let throttles = self.context.cluster.take_throttles();
        let speed = &mut self.state().stages[self.stage_at(self.context.now_us())];
        for throttled in &throttles {
            let Throttle { writes, reads } = speed.throttles.entry(throttled.broker).or_default();
            *(if throttled.writing { writes } else { reads }) += throttled.time;
        }
        !throttles.is_empty()
    }

    pub fn explain_failures(&self, diagnosis: &str) {
        let mut state = self.state();
        let failures = state.stages.iter_mut().filter_map(|speed| speed.failure.as_mut());
        failures
            .filter(|failure| !failure.contains(diagnosis))
            .for_each(|failure| *failure += &format!("; {diagnosis}"));
    }

    /// Sums a count over the stages.
    pub fn count(&self, of: fn(&LoadStats) -> u64) -> u64 {
        self.state().stages.iter().map(of).sum()
    }

    pub fn total(&self) -> LoadStats {
        LoadStats::merged(&self.state().stages)
    }

    /// The stages that the thresholds are about, as one.
    pub fn judged(&self) -> LoadStats {
        let state = self.state();
        let stages = state.stages.iter().zip(&self.context.plan.load.stages);
        LoadStats::merged(stages.filter(|(_, stage)| !stage.warm_up).map(|(speed, _)| speed))
    }

    /// Adds the sends that have not ended, and returns the longest stall that is going on.
    pub fn add_waiting(&self, speed: &mut LoadStats) -> Stall {
        recent::add_waiting(speed, &self.state().waiting, self.context.now_us())
    }

    pub fn into_parts(self) -> (Vec<LoadStats>, Breakdown, Option<CaughtUp>) {
        let (now_us, groups) = (self.context.now_us(), u64::from(self.context.plan.consumer.groups));
        let State { mut stages, breakdown, mut backlog, shortest_failures_us, .. } = self.state.into_inner().unwrap();
        backlog.advance(false, now_us);
        // A failed send that never arrived has taken at least as long as it took to fail.
        for (speed, shortest_us) in stages.iter_mut().zip(shortest_failures_us) {
            let arrived = speed.delivered.saturating_sub(speed.acked * groups);
            match (speed.unexcused_failures() * groups).saturating_sub(arrived) {
                0 => {}
                undelivered => speed.end_to_end.record(shortest_us, undelivered),
            }
        }
        (stages, breakdown, backlog.caught_up)
    }
}
