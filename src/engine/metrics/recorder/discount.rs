//! Records the runner's own part in each wait, once the monitor has measured that part.

use std::time::Duration;

use super::{Measurement, Recorder, State};
use crate::{
    engine::metrics::{
        pauses::{Awaited, Pauses},
        phases::Phases,
    },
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
            let Measurement { awaited, wait, is_timed, failed_since_us, stall, stage, phase } = measured;
            if let Some((stall, _)) = stall {
                let net = |length| pauses.net_stall(awaited, length, wait.ended_us);
                self.charge(stages, stage, longest_net_stall(awaited), stall, wait.ended_us, net);
            }
            add_net_stall(phases, pauses, &measured, self.context.since_load_began(wait.ended_us));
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

fn longest_net_stall(awaited: Awaited) -> fn(&mut LoadStats) -> &mut Stall {
    match awaited {
        Awaited::Ack => |stats| &mut stats.excused.get_or_insert_default().ack_stall,
        Awaited::Delivery => |stats| &mut stats.excused.get_or_insert_default().delivery_stall,
    }
}

/// Each phase that has a part of the stall gets that part again, less the runner's pauses in it.
fn add_net_stall(phases: &mut Phases, pauses: &Pauses, measured: &Measurement, ended: Duration) {
    if let Some((stall, scheduled)) = measured.stall {
        let net = |length| pauses.net_stall(measured.awaited, length, measured.wait.ended_us);
        phases.add_stall(longest_net_stall(measured.awaited), scheduled, stall, ended, net);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::{
        api::Mark,
        engine::metrics::pauses::{Interruption, Wait},
    };

    /// The net stall of each of four phases of 10 s, of which the second and the fourth are disrupted. Times are seconds.
    fn net_stalls(stalled: Range<u64>, paused: Range<u64>) -> Vec<u64> {
        let (seconds, micros) = (Duration::from_secs, |seconds: u64| seconds * 1_000_000);
        let mut phases = Phases::default();
        for phase_index in 0..4 {
            phases.follow(Mark { phase_index, ..Mark::default() }, seconds(10 * phase_index as u64), || Duration::ZERO);
        }
        let mut pauses = Pauses::default();
        pauses.add_long(Interruption::Stopped, micros(paused.start)..micros(paused.end));
        let due_us = micros(stalled.start);
        let stall = Stall { length: seconds(stalled.end - stalled.start), ..Stall::default() };
        let measured = Measurement {
            awaited: Awaited::Ack,
            wait: Wait { first_due_us: due_us, last_due_us: due_us, count: 1, ended_us: micros(stalled.end) },
            is_timed: true,
            failed_since_us: None,
            stall: Some((stall, seconds(stalled.start))),
            stage: 0,
            phase: None,
        };
        add_net_stall(&mut phases, &pauses, &measured, seconds(stalled.end));
        let net_stall = longest_net_stall(Awaited::Ack);
        phases.all.iter_mut().map(|phase| net_stall(&mut phase.stats).length.as_secs()).collect()
    }

    #[test]
    fn a_net_stall_counts_in_each_disruption_that_it_lasts_into_less_the_pauses_in_that_part() {
        assert_eq!(net_stalls(15..40, 0..0), [0, 25, 0, 10]);
        assert_eq!(net_stalls(15..40, 15..25), [0, 15, 0, 10]);
        assert_eq!(net_stalls(15..40, 32..40), [0, 17, 0, 2]);
    }

    #[test]
    fn a_stall_that_is_discounted_after_a_disruption_has_begun_stays_in_its_steady_phase() {
        assert_eq!(net_stalls(22..29, 22..24), [0, 0, 5, 0]);
    }
}
