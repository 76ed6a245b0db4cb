//! The Model test's fields and figures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MAX_KEYS: u32 = 100_000;
pub const MAX_WRITERS: u32 = 16;
pub const MAX_VERIFY_EVERY: u64 = 1_000_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelSpec {
    /// The number of different keys of each worker. Default: 1,000.
    #[schemars(range(min = 1, max = MAX_KEYS))]
    pub keys: Option<u32>,
    /// The number of concurrent writers in each worker, each with a share of its keys. Default: 4.
    #[schemars(range(min = 1, max = MAX_WRITERS))]
    pub writers: Option<u32>,
    /// The number of a worker's operations between one comparison of the topic with the model and the next. Default:
    /// 5,000, or with `disruptions`, whose load must not pause for a comparison, 1,000,000.
    #[schemars(range(min = 1, max = MAX_VERIFY_EVERY))]
    pub verify_every: Option<u64>,
    /// How often each operation is chosen, relative to the others.
    #[serde(default)]
    pub weights: Weights,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Weights {
    /// The weight of putting a key that has no value. Default: 400.
    #[schemars(range(min = 1))]
    pub put_new: u32,
    /// The weight of putting a key that already has a value. Default: 400.
    pub overwrite: u32,
    /// The weight of deleting a key that has a value. Default: 150.
    pub delete_existing: u32,
    /// The weight of deleting a key that has no value. Default: 49.
    pub delete_missing: u32,
    /// The weight of deleting all of one writer's keys. Default: 1.
    pub delete_all: u32,
}

impl Default for Weights {
    fn default() -> Self {
        Self { put_new: 400, overwrite: 400, delete_existing: 150, delete_missing: 49, delete_all: 1 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelFigures {
    /// The number of operations carried out. An operation that deletes all of a writer's keys sends many records.
    pub operations: u64,
    /// The number of times that the whole topic was compared with the model.
    pub verifications: u64,
    /// Whether Kafka's log cleaner had removed any of the run's values by the last comparison.
    pub compaction_ran: bool,
}
