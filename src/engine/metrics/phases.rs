//! Divides a disrupted load into phases, which alternate: steady, disrupted, steady again. Pure.

use std::time::Duration;

use crate::{
    api::{DisruptionPhase, Mark},
    judge::{LoadPhase, LoadStats, Stall},
};

/// A stall that outlasts the cluster's recovery by more than this counts in the time after the disruption.
const MAX_CLIENT_RECOVERY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Phases {
    /// Empty for a load that is not disrupted.
    pub all: Vec<LoadPhase>,
    /// When the mark of a recovery came, until its phase begins.
    recovered_at: Option<Duration>,
}

impl Phases {
    /// Begins the phase that the mark names, if it is the next. Returns the index of the present phase.
    ///
    /// A client may still be backing off when the cluster has recovered. So a steady phase begins only once the stalls
    /// that were going on at its mark have ended. `longest_stall` gives the longest one that is going on now.
    pub fn follow(&mut self, mark: Mark, now: Duration, longest_stall: impl FnOnce() -> Duration) -> usize {
        if self.all.is_empty() {
            self.all.push(LoadPhase { step: mark.step, ..LoadPhase::default() });
        } else if mark.phase_index == self.all.len() {
            if matches!(mark.phase(), DisruptionPhase::Steady { .. }) {
                let since_mark = now.saturating_sub(*self.recovered_at.get_or_insert(now));
                if since_mark < longest_stall().min(MAX_CLIENT_RECOVERY) {
                    return self.all.len() - 1;
                }
            }
            self.recovered_at = None;
            self.all.push(LoadPhase { step: mark.step, at: now, ..LoadPhase::default() });
        }
        self.all.len() - 1
    }

    /// The phase that a record counts in, if it was scheduled at this time and has come back now. A record that was
    /// still waiting when a disruption began counts in that disruption.
    pub fn index_of(&self, scheduled: Duration) -> Option<usize> {
        let index = self.all.partition_point(|phase| phase.at <= scheduled).checked_sub(1)?;
        let counts_in = match DisruptionPhase::from_index(index) {
            DisruptionPhase::Steady { completed } => DisruptionPhase::Disrupted { number: completed + 1 },
            disrupted => disrupted,
        };
        Some(counts_in.index().min(self.all.len() - 1))
    }

    /// Counts a stall that ended at this time in the phase in which it began, and its rest in each later disruption that
    /// it has lasted into. `counted` is given the length of such a last part of the stall, and says how much of it counts.
    pub fn add_stall(
        &mut self,
        longest: fn(&mut LoadStats) -> &mut Stall,
        scheduled: Duration,
        stall: Stall,
        ended: Duration,
        counted: impl Fn(Duration) -> Duration,
    ) {
        // A load that is behind may have scheduled the record much earlier than the stall began.
        let Some(first) = self.index_of(scheduled.max(ended.saturating_sub(stall.length))) else { return };
        // More phases may have begun since the stall ended.
        let last = self.all.partition_point(|phase| phase.at < ended).saturating_sub(1);
        let first = first.min(last);
        for (index, phase) in (first..).zip(&mut self.all[first..=last]) {
            let length = match DisruptionPhase::from_index(index) {
                _ if index == first => stall.length,
                DisruptionPhase::Disrupted { .. } => stall.length.min(ended.saturating_sub(phase.at)),
                DisruptionPhase::Steady { .. } => continue,
            };
            let longest = longest(&mut phase.stats);
            *longest = (*longest).max(Stall { length: counted(length), ..stall });
        }
    }

    pub fn of(&mut self, scheduled: Duration) -> Option<&mut LoadPhase> {
        self.index_of(scheduled).map(|index| &mut self.all[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disruption_lasts_until_the_stall_that_it_caused_has_ended() {
        let mut phases = Phases::default();
        let mut follow = |phase_index, now, stall| {
            phases.follow(Mark { phase_index, ..Mark::default() }, Duration::from_secs(now), || {
                Duration::from_secs(stall)
            })
        };
        assert_eq!(
            [follow(0, 0, 0), follow(1, 1, 0), follow(2, 5, 3), follow(2, 7, 5), follow(2, 8, 1)],
            [0, 1, 1, 1, 2]
        );
        assert_eq!([follow(3, 9, 1), follow(4, 10, 1), follow(4, 39, 30), follow(4, 40, 31)], [3, 3, 3, 4]);
    }

    #[test]
    fn a_stall_counts_in_the_disruptions_that_it_overlaps_however_old_its_record_is() {
        let seconds = Duration::from_secs;
        for (length, expected) in [(8, [0, 0, 0, 8]), (25, [0, 25, 0, 10])] {
            let mut phases = Phases::default();
            for phase_index in 0..4 {
                phases.follow(Mark { phase_index, ..Mark::default() }, seconds(10 * phase_index as u64), || {
                    Duration::ZERO
                });
            }
            let stall = Stall { length: seconds(length), ..Stall::default() };
            phases.add_stall(|stats| &mut stats.ack_stall, seconds(11), stall, seconds(40), std::convert::identity);
            assert_eq!(Vec::from_iter(phases.all.iter().map(|phase| phase.stats.ack_stall.length.as_secs())), expected);
        }
    }

    #[test]
    fn a_record_counts_in_the_disruption_that_it_lived_through() {
        let mut phases = Phases::default();
        let mut begin_and_place = |index, scheduled| {
            phases.follow(
                Mark { phase_index: index, ..Mark::default() },
                Duration::from_secs(10 * index as u64),
                || Duration::ZERO,
            );
            phases.of(Duration::from_secs(scheduled)).unwrap().at.as_secs() / 10
        };
        let cases = [(0, 5), (1, 5), (1, 15), (2, 15), (2, 25), (3, 25)];
        assert_eq!(cases.map(|(index, scheduled)| begin_and_place(index, scheduled)), [0, 1, 1, 1, 2, 3]);
    }
}
