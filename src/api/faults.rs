//! Faults on the client's side of the wire: what a user asks for, and what fired.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::HumanDuration;

pub const MAX_ONCE: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Fault {
    CommitUnknown,
    Conflict,
    TransactionTooOld,
    ReadError,
}

/// What the engine counts. How many requests one takes depends on timing; how many of these there are does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Produce,
    Begin,
    Commit,
    Abort,
    Read,
    Audit,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.sweep) || !self.sweep || !(has(self.preset) || has(self.rates) || has(self.once))",
    "message": "a sweep chooses its own faults: remove preset, rates and once",
}]))]
pub struct FaultsSpec {
    /// The same seed gives the same faults, and the same operations in a Model test. Default: a new one, which the
    /// status reports.
    pub seed: Option<u32>,
    /// `None`; `RetryHeavy`, 5% of CommitUnknown and Conflict; `RetryVeryHeavy`, 20% of both; or `All`, 5% of every
    /// fault but 2% of TransactionTooOld. Faults that need transactions are left out of a test that has none.
    pub preset: Option<FaultPreset>,
    /// The chance of each fault at each operation that it can strike, from 0 to 0.5, over the preset's.
    #[serde(default)]
    pub rates: FaultRates,
    /// Up to 100 faults that fire once, each at a named point.
    #[serde(default)]
    #[schemars(length(max = MAX_ONCE))]
    pub once: Vec<OnceSpec>,
    /// Run the load once with no fault, and then once for each fault at each point that it can strike.
    #[serde(default)]
    pub sweep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum FaultPreset {
    None,
    RetryHeavy,
    RetryVeryHeavy,
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct FaultRates {
    /// The broker applies a `produce`, `commit` or `abort`, and its answer is thrown away.
    #[schemars(range(min = 0, max = 0.5))]
    pub commit_unknown: Option<f64>,
    /// Just before a `commit`, a second producer takes the transactional id and fences the first.
    #[schemars(range(min = 0, max = 0.5))]
    pub conflict: Option<f64>,
    /// The transaction of a `begin` is held past its timeout, until the broker aborts it.
    #[schemars(range(min = 0, max = 0.5))]
    pub transaction_too_old: Option<f64>,
    /// At a `read` or the `audit`, the next fetch fails.
    #[schemars(range(min = 0, max = 0.5))]
    pub read_error: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OnceSpec {
    /// `CommitUnknown`, `Conflict`, `TransactionTooOld` or `ReadError`.
    pub fault: Fault,
    /// `produce`, `begin`, `commit`, `abort`, `read` or `audit`; one that this fault can strike.
    pub operation: Operation,
    /// Which of those operations, from 1. Default: 1.
    #[schemars(range(min = 1))]
    pub occurrence: Option<u64>,
    /// For ReadError: fail only fetches from the brokers that lead these partitions. Default: all.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub partitions: Vec<u32>,
    /// For ReadError: how long. Default: 500ms.
    pub duration: Option<HumanDuration>,
    /// For ReadError: reads never work again, so the run cannot pass.
    #[serde(default)]
    pub forever: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct FaultFigures {
    /// Set `spec.faults.seed` to this to repeat the run.
    pub seed: u32,
    /// How many faults fired.
    pub fired: u64,
    /// The first of them: 20 in the status, and 1,000 in the report.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<FiredFault>,
    /// What a sweep covered.
    pub sweep: Option<SweepFigures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FiredFault {
    /// Which fault.
    pub fault: Fault,
    /// At which operation.
    pub operation: Operation,
    /// At which occurrence of it.
    pub occurrence: u64,
    /// When it had taken effect, by the runner's clock.
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SweepFigures {
    /// How often each operation occurs in the load.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub operations: BTreeMap<Operation, u64>,
    /// The cuts planned: each fault at each point that it can strike.
    pub cuts: u64,
    /// Those that the run recovered from.
    pub recovered: u64,
}

impl std::fmt::Display for FiredFault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} at {} {}", self.fault, self.operation, self.occurrence)
    }
}
