//! Faults in the test's own clients: what a user asks for, and what fired.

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
    DelayedRequest,
}

impl Fault {
    pub const ALL: [Self; 5] =
        [Self::CommitUnknown, Self::Conflict, Self::TransactionTooOld, Self::ReadError, Self::DelayedRequest];

    pub fn can_fire_at(self, operation: Operation) -> bool {
        match self {
            Self::DelayedRequest => matches!(operation, Operation::Produce | Operation::Commit | Operation::Abort),
            _ => operation.faults().contains(&self),
        }
    }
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

impl Operation {
    pub const ALL: [Self; 6] = [Self::Produce, Self::Begin, Self::Commit, Self::Abort, Self::Read, Self::Audit];

    /// The faults that a rate or a sweep can inject at this operation. Their order decides what a seed fires.
    pub fn faults(self) -> &'static [Fault] {
        match self {
            Self::Produce | Self::Abort => &[Fault::CommitUnknown],
            Self::Begin => &[Fault::TransactionTooOld],
            Self::Commit => &[Fault::CommitUnknown, Fault::Conflict],
            Self::Read | Self::Audit => &[Fault::ReadError],
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FaultsSpec {
    /// The seed that decides where faults fire, and the operations of a Model test. The same seed repeats them.
    /// Default: a new seed, which the status reports.
    pub seed: Option<u32>,
    /// A ready-made set of fault rates: `None`; `RetryHeavy`, 5% of CommitUnknown and Conflict; `RetryVeryHeavy`, 20%
    /// of both; or `All`, 5% of CommitUnknown, Conflict and ReadError and 2% of TransactionTooOld. Faults that need
    /// transactions are left out of a test that has none.
    pub preset: Option<FaultPreset>,
    /// The chance of each fault, from 0 to 0.5, at each operation where it can fire. A rate here overrides that of
    /// `preset`.
    #[serde(default)]
    pub rates: FaultRates,
    /// Up to 100 faults that each fire once, at a given occurrence of an operation.
    #[serde(default)]
    #[schemars(length(max = MAX_ONCE))]
    pub once: Vec<OnceSpec>,
    /// If true, the load runs once with no fault, and then once for each fault but DelayedRequest at each point
    /// where it can fire.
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
    /// The chance that the broker applies a `produce`, `commit` or `abort`, and its response is dropped.
    #[schemars(range(min = 0, max = 0.5))]
    pub commit_unknown: Option<f64>,
    /// The chance that, just before a `commit`, a second producer takes the transactional id and fences the first.
    #[schemars(range(min = 0, max = 0.5))]
    pub conflict: Option<f64>,
    /// The chance, at each `begin`, that the transaction is held open past its timeout, until the broker aborts it.
    #[schemars(range(min = 0, max = 0.5))]
    pub transaction_too_old: Option<f64>,
    /// The chance, at each `read` or `audit`, that the next fetch fails.
    #[schemars(range(min = 0, max = 0.5))]
    pub read_error: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OnceSpec {
    /// The fault to inject: `CommitUnknown`, `Conflict`, `TransactionTooOld`, `ReadError` or `DelayedRequest`.
    pub fault: Fault,
    /// The operation at which the fault fires: `produce`, `commit` or `abort` for CommitUnknown and DelayedRequest,
    /// `commit` for Conflict, `begin` for TransactionTooOld, and `read` or `audit` for ReadError.
    pub operation: Operation,
    /// The occurrence of `operation` at which the fault fires, counted from 1. Default: 1.
    #[schemars(range(min = 1))]
    pub occurrence: Option<u64>,
    /// A ReadError fails only fetches from the brokers that lead these partitions. Default: all partitions.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub partitions: Vec<u32>,
    /// How long a ReadError lasts. Default: 500ms. For a DelayedRequest, how long the client's retries are lost, unless
    /// it gives up sooner. Default: the first retry passes.
    pub duration: Option<HumanDuration>,
    /// If true, reads never work again after this ReadError, so the run cannot pass.
    #[serde(default)]
    pub forever: bool,
    /// If true, the client's next produce request reaches the broker before the one that this DelayedRequest holds, and
    /// before any retry. It needs a connection without TLS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overtaken: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct FaultFigures {
    /// The run's seed. Set `spec.faults.seed` to it to repeat the run.
    pub seed: u32,
    /// How many faults fired.
    pub fired: u64,
    /// The first faults that fired: 20 in the status, and 1,000 in the report.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<FiredFault>,
    /// What the fault sweep covered.
    pub sweep: Option<SweepFigures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FiredFault {
    /// The fault that fired.
    pub fault: Fault,
    /// The operation at which the fault fired.
    pub operation: Operation,
    /// The occurrence of `operation` at which the fault fired, counted from 1.
    pub occurrence: u64,
    /// When the fault had taken effect, by the runner's clock.
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SweepFigures {
    /// How often each operation occurs in the load.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub operations: BTreeMap<Operation, u64>,
    /// The number of cases planned: one for each fault at each point where it can fire.
    pub cuts: u64,
    /// The number of cases in which the run recovered from the fault.
    pub recovered: u64,
}

impl std::fmt::Display for FiredFault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} at {} {}", self.fault, self.operation, self.occurrence)
    }
}
