//! Divides a disrupted load into phases, which alternate: steady, disrupted, steady again. Pure.

use std::time::Duration;

use crate::{
    api::{DisruptionPhase, Mark},
    judge::LoadPhase,
};

/// Empty for a load that is not disrupted.
#[derive(Default)]
pub struct Phases(pub Vec<LoadPhase>);

impl Phases {
    /// Begins the phase that the mark names, if it is the next. Returns the index of the present phase.
    pub fn follow(&mut self, mark: Mark, now: Duration) -> usize {
        if self.0.is_empty() {
            self.0.push(LoadPhase { step: mark.step, ..LoadPhase::default() });
        } else if mark.phase_index == self.0.len() {
            self.0.push(LoadPhase { step: mark.step, at: now, ..LoadPhase::default() });
        }
        self.0.len() - 1
    }

    /// The phase that a record counts in, if it was scheduled at this time and has come back now. A record that was
    /// still waiting when a disruption began counts in that disruption.
    pub fn index_of(&self, scheduled: Duration) -> Option<usize> {
        let index = self.0.partition_point(|phase| phase.at <= scheduled).checked_sub(1)?;
        let counts_in = match DisruptionPhase::from_index(index) {
            DisruptionPhase::Steady { completed } => DisruptionPhase::Disrupted { number: completed + 1 },
            disrupted => disrupted,
        };
        Some(counts_in.index().min(self.0.len() - 1))
    }

    pub fn of(&mut self, scheduled: Duration) -> Option<&mut LoadPhase> {
        self.index_of(scheduled).map(|index| &mut self.0[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_counts_in_the_disruption_that_it_lived_through() {
        let mut phases = Phases::default();
        let mut begin_and_place = |index, scheduled| {
            phases.follow(Mark { phase_index: index, ..Mark::default() }, Duration::from_secs(10 * index as u64));
            phases.of(Duration::from_secs(scheduled)).unwrap().at.as_secs() / 10
        };
        let cases = [(0, 5), (1, 5), (1, 15), (2, 15), (2, 25), (3, 25)];
        assert_eq!(cases.map(|(index, scheduled)| begin_and_place(index, scheduled)), [0, 1, 1, 1, 2, 3]);
    }
}
