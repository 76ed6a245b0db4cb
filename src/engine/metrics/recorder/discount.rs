//! Records the runner's own part in each wait, once the monitor has measured that part.

use std::time::Duration;

use super::{Measurement, Recorder, State};
use crate::{
    engine::metrics::pauses::{Awaited, Pauses},
    judge::{LoadStats, Stall},
};

impl Recorder<'_> {
    /// Whether any wait can decide the verdict. Failed sends always can.
    pub fn discounts_waits(&self) -> bool {
        self.context.plan.judges_speed() || self.context.plan.disruptions.is_some()
    }

    pub fn pauses(&self, add: impl FnOnce(&mut Pauses)) {
        add(&mut self.state().pauses);
    }

    /// Sends that have not ended, and deliveries that are owed.
    pub fn backlog(&self) -> u64 {
        let State { stages, backlog, .. } = &*self.state();
        let in_flight: u64 = stages.iter().map(|stats| stats.sent.saturating_sub(stats.settled())).sum();
        in_flight + backlog.owed.saturating_sub(backlog.delivered)
    }

    pub fn note_token_outage(&self, error: String) {
        self.state().token_outage = Some(error);
    }

    /// Discounts the waits that ended before this time.
    pub fn discount_until(&self, until_us: u64) {
        let State { stages, phases, pauses, undiscounted, token_outage, .. } = &mut *self.state();
        while let Some(measured) = undiscounted.pop_front_if(|measured| measured.wait.ended_us < until_us) {
            let Measurement { awaited, wait, is_timed, failed_since_us, stall, stage, phase, stall_phase } = measured;
            let net_stall: fn(&mut LoadStats) -> &mut Stall = match awaited {
                Awaited::Ack => |stats| &mut stats.excused.get_or_insert_default().ack_stall,
                Awaited::Delivery => |stats| &mut stats.excused.get_or_insert_default().delivery_stall,
            };
            if let Some(stall) = stall {
                let stall = Stall { length: pauses.net_stall(awaited, stall.length, wait.ended_us), ..stall };
                self.charge(stages, stage, net_stall, stall, wait.ended_us);
                if let Some(longest) = stall_phase.map(|index| net_stall(&mut phases.all[index].stats)) {
                    *longest = stall.max(*longest);
                }
            }
            let is_excused = failed_since_us.is_some_and(|since_us| pauses.explains_failure(since_us..wait.ended_us));
            for stats in [&mut stages[stage]].into_iter().chain(phase.map(|index| &mut phases.all[index].stats)) {
                let excused = stats.excused.get_or_insert_default();
                if is_excused {
                    excused.failed += wait.count;
                }
                if excused.token_outage.is_none() {
                    excused.token_outage.clone_from(token_outage);
                }
                if is_timed {
                    let discount = if awaited == Awaited::Ack { &mut excused.ack } else { &mut excused.end_to_end };
                    pauses.discount(awaited, wait, discount);
                }
            }
        }
        if until_us == u64::MAX {
            let ended = stages.iter().map(|stats| stats.ended).max().unwrap_or_default();
            let stages_ends = self.starts.iter().copied().skip(1).chain([ended]);
            for ((stats, &from), to) in stages.iter_mut().zip(&self.starts).zip(stages_ends) {
                self.enter_interruptions(pauses, stats, from..to.min(ended));
            }
            let phase_ends: Vec<_> = phases.all.iter().skip(1).map(|next| next.at).chain([ended]).collect();
            for (phase, to) in phases.all.iter_mut().zip(phase_ends) {
                self.enter_interruptions(pauses, &mut phase.stats, phase.at..to);
            }
        }
    }

    /// `span` counts from the load's start.
    fn enter_interruptions(&self, pauses: &Pauses, stats: &mut LoadStats, span: std::ops::Range<Duration>) {
        let at = |time: Duration| self.context.load_began_us() + time.as_micros() as u64;
        if let Some(excused) = &mut stats.excused {
            excused.write_time = pauses.interrupted(Awaited::Ack, at(span.start)..at(span.end));
            excused.read_time = pauses.interrupted(Awaited::Delivery, at(span.start)..at(span.end));
        }
    }
}
