//! Seeded choices.

use std::{ops::RangeInclusive, time::Duration};

pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn percent(&mut self, chance: u64) -> bool {
        self.0.u64(..100) < chance
    }

    pub fn number(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.0.u64(range)
    }

    pub fn millis(&mut self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.number(range))
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    /// Each choice comes with its weight.
    pub fn weighted<T: Clone>(&mut self, choices: &[(u64, T)]) -> T {
        let mut roll = self.0.u64(..choices.iter().map(|(weight, _)| weight).sum::<u64>());
        for (weight, choice) in choices {
            if roll < *weight {
                return choice.clone();
            }
            roll -= weight;
        }
        unreachable!("the roll is below the sum of the weights")
    }
}
