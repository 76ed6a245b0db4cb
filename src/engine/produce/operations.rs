//! One writer's operations in a Model test. They depend only on the seed, and never on earlier outcomes.

use crate::plan::ModelPlan;

/// A key, and whether it is put or deleted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Put(u32),
    Delete(u32),
}

#[derive(Clone, Copy)]
enum Kind {
    PutNew,
    Overwrite,
    DeleteExisting,
    DeleteMissing,
    DeleteAll,
}

pub struct Operations {
    random: fastrand::Rng,
    weights: [(Kind, u64); 5],
    /// The writer's keys. The first `present` are meant to have a value.
    keys: Vec<u32>,
    present: usize,
}

impl Operations {
    pub fn new(model: &ModelPlan, seed: u32, worker: u32, writer: u32) -> Self {
        let weights = model.weights;
        let weights = [
            (Kind::PutNew, weights.put_new),
            (Kind::Overwrite, weights.overwrite),
            (Kind::DeleteExisting, weights.delete_existing),
            (Kind::DeleteMissing, weights.delete_missing),
            (Kind::DeleteAll, weights.delete_all),
        ];
        Self {
            random: fastrand::Rng::with_seed(u64::from(worker) << 48 | u64::from(seed) << 16 | u64::from(writer)),
            weights: weights.map(|(kind, weight)| (kind, u64::from(weight))),
            keys: (writer..model.keys).step_by(model.writers as usize).collect(),
            present: 0,
        }
    }

    /// A weighted choice among the kinds that are possible now.
    fn choose_kind(&mut self) -> Kind {
        let is_possible = |kind| match kind {
            Kind::PutNew | Kind::DeleteMissing => self.present < self.keys.len(),
            Kind::Overwrite | Kind::DeleteExisting | Kind::DeleteAll => self.present > 0,
        };
        let weights = self.weights.map(|(kind, weight)| (kind, if is_possible(kind) { weight } else { 0 }));
        let total: u64 = weights.iter().map(|(_, weight)| weight).sum();
        let mut roll = self.random.u64(..total.max(1));
        for (kind, weight) in weights {
            if roll < weight {
                return kind;
            }
            roll -= weight;
        }
        // Every key is present, and no possible kind has a weight.
        Kind::Overwrite
    }

    /// The changes of the next operation. There is at least one change.
    pub fn next(&mut self) -> Vec<Change> {
        let kind = self.choose_kind();
        let present = 0..self.present;
        let absent = self.present..self.keys.len();
        match kind {
            Kind::PutNew => {
                self.keys.swap(self.present, self.random.usize(absent));
                self.present += 1;
                vec![Change::Put(self.keys[self.present - 1])]
            }
            Kind::Overwrite => vec![Change::Put(self.keys[self.random.usize(present)])],
            Kind::DeleteExisting => {
                self.present -= 1;
                self.keys.swap(self.present, self.random.usize(present));
                vec![Change::Delete(self.keys[self.present])]
            }
            Kind::DeleteMissing => vec![Change::Delete(self.keys[self.random.usize(absent)])],
            Kind::DeleteAll => {
                self.keys[..std::mem::take(&mut self.present)].iter().map(|&key| Change::Delete(key)).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::plan::tests::plan;

    fn operations(seed: u32) -> Vec<Vec<Change>> {
        let mut operations = Operations::new(&plan("type: Model\nmodel: {keys: 100}").model().unwrap(), seed, 0, 1);
        (0..5_000).map(|_| operations.next()).collect()
    }

    #[test]
    fn the_same_seed_gives_the_same_operations() {
        assert!(operations(7) == operations(7) && operations(7) != operations(8));
    }

    #[test]
    fn every_kind_of_operation_occurs_and_only_on_the_writers_own_keys() {
        let mut present = BTreeSet::new();
        let mut kinds = BTreeSet::new();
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
