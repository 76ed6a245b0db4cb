//! One writer's operations in a Model test. They depend only on the seed, and never on what became of earlier ones.

use crate::plan::ModelPlan;

/// A key, and whether it is put or deleted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Put(u32),
    Delete(u32),
}

pub struct Operations {
    random: fastrand::Rng,
    weights: [u64; 5],
    /// The writer's keys. The first `present` are meant to have a value.
    keys: Vec<u32>,
    present: usize,
}

impl Operations {
    pub fn new(model: &ModelPlan, seed: u32, writer: u32) -> Self {
        let weights = model.weights;
        let weights =
            [weights.put_new, weights.overwrite, weights.delete_existing, weights.delete_missing, weights.delete_all];
        Self {
            random: fastrand::Rng::with_seed(u64::from(seed) << 16 | u64::from(writer)),
            weights: weights.map(u64::from),
            keys: (writer..model.keys).step_by(model.writers as usize).collect(),
            present: 0,
        }
    }

    /// The changes of the next operation; at least one.
    pub fn next(&mut self) -> Vec<Change> {
        let (any_present, any_absent) = (self.present > 0, self.present < self.keys.len());
        let possible = [any_absent, any_present, any_present, any_absent, any_present];
        let weights = std::array::from_fn::<_, 5, _>(|kind| self.weights[kind] * u64::from(possible[kind]));
        let mut roll = self.random.u64(..weights.iter().sum::<u64>().max(1));
        let kind = weights.iter().position(|&weight| roll.checked_sub(weight).map(|rest| roll = rest).is_none());
        let (present, absent) = (0..self.present, self.present..self.keys.len());
        match kind {
            Some(0) => {
                self.keys.swap(self.present, self.random.usize(absent));
                self.present += 1;
                vec![Change::Put(self.keys[self.present - 1])]
            }
            // With every key present and no other weight, this is all that is left to do.
            Some(1) | None => vec![Change::Put(self.keys[self.random.usize(present)])],
            Some(2) => {
                self.present -= 1;
                self.keys.swap(self.present, self.random.usize(present));
                vec![Change::Delete(self.keys[self.present])]
            }
            Some(3) => vec![Change::Delete(self.keys[self.random.usize(absent)])],
            Some(_) => self.keys[..std::mem::take(&mut self.present)].iter().map(|&key| Change::Delete(key)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::plan::tests::plan;

    fn operations(seed: u32) -> Vec<Vec<Change>> {
        let mut operations = Operations::new(&plan("type: Model\nmodel: {keys: 100}").model().unwrap(), seed, 1);
        (0..5_000).map(|_| operations.next()).collect()
    }

    #[test]
    fn the_same_seed_gives_the_same_operations() {
        assert!(operations(7) == operations(7) && operations(7) != operations(8));
    }

    #[test]
    fn every_kind_of_operation_occurs_and_only_on_the_writers_own_keys() {
        let (mut present, mut kinds) = (BTreeSet::new(), BTreeSet::new());
        for changes in operations(7) {
            for &change in &changes {
                let (Change::Put(key) | Change::Delete(key)) = change;
                assert!(key % 4 == 1 && key < 100);
                kinds.insert(match change {
                    Change::Put(_) if present.insert(key) => "put new",
                    Change::Put(_) => "overwrite",
                    Change::Delete(_) if !present.remove(&key) => "delete missing",
                    Change::Delete(_) if changes.len() > 1 => "delete all",
                    Change::Delete(_) => "delete existing",
                });
            }
            assert!(changes.len() == 1 || present.is_empty());
        }
        assert_eq!(kinds.len(), 5);
    }
}
