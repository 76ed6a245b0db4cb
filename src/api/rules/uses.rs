//! Conditions on which features a spec uses, for the rules of several files.

use serde_json::json;

use super::condition::{Condition, Condition::*, any_item, is_one_of};
use crate::api::{Client, Coordinator, TestType};

pub const FAULT_RATES: [&str; 4] =
    ["faults.rates.CommitUnknown", "faults.rates.Conflict", "faults.rates.TransactionTooOld", "faults.rates.ReadError"];

pub fn is_type(types: impl IntoIterator<Item = TestType>) -> Condition {
    is_one_of("type", types)
}

pub fn has_trials() -> Condition {
    is_type([TestType::Stress, TestType::Capacity, TestType::Tune])
}

pub fn has_workers() -> Condition {
    IsAbove("load.workers", json!(1))
}

pub fn targets_coordinator(coordinator: Coordinator) -> Condition {
    any_item("disruptions", is_one_of("target.coordinator", [coordinator]))
}

/// `client: Auto` is left out: it never chooses the Native client for a spec that asks anything of a group.
pub fn reads_by_assignment() -> Condition {
    IsTrue("consumer.assign")
        | Has("readFrom")
        | is_one_of("client", [Client::Native])
        | (has_workers() & !Has("consumer.group"))
}
