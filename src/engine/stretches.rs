//! Measures a disrupted load in stretches: the calm, a strike, the calm again. Pure.

use std::time::Duration;

use crate::{api::Mark, judge::LoadPhase};

/// Empty for a load that is not disrupted.
#[derive(Default)]
pub struct Stretches(pub Vec<LoadPhase>);

impl Stretches {
    /// Begins the stretch that the mark names, if it is the next. Returns the present one.
    pub fn follow(&mut self, mark: Mark, now: Duration) -> usize {
        if self.0.is_empty() || mark.stretch == self.0.len() {
            let at = if self.0.is_empty() { Duration::ZERO } else { now };
            self.0.push(LoadPhase { step: mark.step, at, ..LoadPhase::default() });
        }
        self.0.len() - 1
    }

    /// Where a record counts that was due then and has come back now. One that a strike held up counts in the strike.
    pub fn index_of(&self, due: Duration) -> Option<usize> {
        let index = self.0.partition_point(|stretch| stretch.at <= due).checked_sub(1)?;
        Some((index | 1).min(self.0.len() - 1))
    }

    pub fn of(&mut self, due: Duration) -> Option<&mut LoadPhase> {
        self.index_of(due).map(|index| &mut self.0[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_counts_in_the_strike_that_it_lived_through() {
        let (mut stretches, second) = (Stretches::default(), Duration::from_secs);
        let mut begin_and_place = |stretch, due| {
            stretches.follow(Mark { stretch, step: 0 }, second(10 * stretch as u64));
            stretches.of(second(due)).unwrap().at.as_secs() / 10
        };
        let placed =
            [(0, 5), (1, 5), (1, 15), (2, 15), (2, 25), (3, 25)].map(|(stretch, due)| begin_and_place(stretch, due));
        assert_eq!(placed, [0, 1, 1, 1, 2, 3]);
    }
}
