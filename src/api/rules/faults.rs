//! Rules on client-side faults.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    condition::{Condition, Condition::*, any_item, field, has_any, is_one_of, items},
    rule::{Rule, Scope, Why::*},
    uses::{FAULT_RATES, has_trials, has_workers, is_type},
};
use crate::api::{Fault, FaultPreset, Operation, TestType::*};

const SPEED_THRESHOLDS: [&str; 5] = [
    "thresholds.minThroughput",
    "thresholds.maxAckLatency",
    "thresholds.maxEndToEndLatency",
    "thresholds.maxStall",
    "thresholds.regression",
];

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule {
            scope: Scope::Spec,
            field: "faults.seed",
            refuses: Has("faults.seed") & !(chooses_faults() | IsTrue("faults.sweep") | is_type([Model])),
            message: "has no effect without faults or type: Model",
            why: NoEffect,
            example: "faults: {seed: 7}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults",
            refuses: chooses_faults() & has_trials(),
            message: "would distort this type's trials: use type: Load",
            why: Contradiction("Trials are compared with one another, and faults would slow some and not others."),
            example: "type: Capacity, faults: {preset: All}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.sweep",
            refuses: IsTrue("faults.sweep") & !is_type([Integrity, Load, Model]),
            message: "works only with types Integrity, Load and Model",
            why: Contradiction("The other types measure speed, and a sweep sends only a few records for each case."),
            example: "type: Spike, faults: {sweep: true}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.sweep",
            refuses: IsTrue("faults.sweep") & (Has("faults.preset") | has_rate(FAULT_RATES) | HasItems("faults.once")),
            message: "a sweep chooses its own faults: remove preset, rates and once",
            why: Contradiction("Each case of a sweep has exactly one fault."),
            example: "faults: {sweep: true, preset: All}",
        },
        Rule {
            scope: Scope::Spec,
            field: "thresholds",
            refuses: IsTrue("faults.sweep") & has_any(SPEED_THRESHOLDS),
            message: "a sweep measures no speed: remove the thresholds on speed",
            why: NoEffect,
            example: "faults: {sweep: true}, thresholds: {maxStall: 1s}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load",
            refuses: IsTrue("faults.sweep") & has_any(["load.duration", "load.stages"]),
            message: "a sweep needs a fixed number of records: set load.records, and no duration or stages",
            why: Contradiction(
                "Each case must repeat the same operations, and a load that ends by the clock does not.",
            ),
            example: "faults: {sweep: true}, load: {duration: 1s}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.workers",
            refuses: IsTrue("faults.sweep") & has_workers(),
            message: "must be 1 with faults.sweep",
            why: Contradiction("Each case has exactly one fault, and each worker would inject its own."),
            example: "faults: {sweep: true}, load: {workers: 2}",
        },
        Rule {
            scope: Scope::Spec,
            field: "readFrom",
            refuses: IsTrue("faults.sweep") & Has("readFrom"),
            message: "does not work with faults.sweep",
            why: Contradiction("Each case must repeat the same operations, and a mirror sets its own pace."),
            example: "faults: {sweep: true}, topic: {name: a}, readFrom: {topic: b}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.rates",
            refuses: has_rate(["faults.rates.Conflict", "faults.rates.TransactionTooOld"])
                & !Has("producer.transactions"),
            message: "Conflict and TransactionTooOld need producer.transactions",
            why: NoEffect,
            example: "faults: {rates: {Conflict: 0.1}}",
        },
        Rule {
            scope: Scope::Each("faults.once"),
            field: "operation",
            refuses: is_at_wrong_operation(),
            message: "CommitUnknown and DelayedRequest fire at produce, commit or abort; Conflict at commit; \
                      TransactionTooOld at begin; ReadError at read or audit",
            why: Contradiction("The fault cannot happen in that operation."),
            example: "faults: {once: [{fault: ReadError, operation: produce}]}",
        },
        Rule {
            scope: Scope::Each("faults.once"),
            field: "",
            refuses: !is_one_of("fault", [Fault::ReadError]) & (HasItems("partitions") | IsTrue("forever")),
            message: "partitions and forever are only for ReadError",
            why: NoEffect,
            example: "faults: {once: [{fault: CommitUnknown, operation: produce, forever: true}]}",
        },
        Rule {
            scope: Scope::Each("faults.once"),
            field: "duration",
            refuses: Has("duration") & !is_one_of("fault", [Fault::ReadError, Fault::DelayedRequest]),
            message: "is only for ReadError and DelayedRequest",
            why: NoEffect,
            example: "faults: {once: [{fault: CommitUnknown, operation: produce, duration: 1s}]}",
        },
        Rule {
            scope: Scope::Each("faults.once"),
            field: "overtaken",
            refuses: IsTrue("overtaken") & !is_delay_at(Operation::Produce),
            message: "is only for DelayedRequest at produce",
            why: NoEffect,
            example: "faults: {once: [{fault: CommitUnknown, operation: produce, overtaken: true}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: any_item("faults.once", IsTrue("overtaken")) & Has("cluster.tls"),
            message: "overtaken does not work with TLS: remove it, or use a listener without TLS",
            why: Contradiction("TLS refuses a connection's bytes in any other order than they were sent in."),
            example: "cluster: {bootstrapServers: a, tls: {}}, faults: {once: [{fault: DelayedRequest, operation: \
                      produce, overtaken: true}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: any_item("faults.once", is_delay_at(Operation::Commit))
                & Has("producer.transactions")
                & !IsAbove("producer.transactions.abortPercent", json!(0)),
            message: "a delayed commit is delivered before a later abort: set producer.transactions.abortPercent",
            why: Contradiction("The fault would never fire."),
            example: "producer: {transactions: {}}, faults: {once: [{fault: DelayedRequest, operation: commit}]}",
        },
        Rule {
            scope: Scope::Each("faults.once"),
            field: "",
            refuses: Has("duration") & IsTrue("forever"),
            message: "set duration or forever, not both",
            why: NoEffect,
            example: "faults: {once: [{fault: ReadError, operation: read, duration: 1s, forever: true}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: fires_once_at([Operation::Begin, Operation::Commit]) & !Has("producer.transactions"),
            message: "a fault at begin or commit needs producer.transactions",
            why: Contradiction("The fault would never fire."),
            example: "faults: {once: [{fault: Conflict, operation: commit}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: fires_once_at([Operation::Abort]) & !IsAbove("producer.transactions.abortPercent", json!(0)),
            message: "a fault at abort needs producer.transactions.abortPercent",
            why: Contradiction("The fault would never fire."),
            example: "producer: {transactions: {}}, faults: {once: [{fault: CommitUnknown, operation: abort}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: fires_once_at([Operation::Audit]) & is_type([Model]),
            message: "a fault at audit does not work with type: Model",
            why: Contradiction("A Model test compares through a client with no faults, so it would never fire."),
            example: "type: Model, faults: {once: [{fault: ReadError, operation: audit}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: HasItems("faults.once") & Has("topic.partitions") & names_missing_partition(),
            message: "names a partition that the topic does not have: they count from 0",
            why: Contradiction("The fault would never fire."),
            example: "topic: {partitions: 2}, faults: {once: [{fault: ReadError, operation: read, partitions: \
                      [2]}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.once",
            refuses: HasItems("faults.once") & repeats_injection_point(),
            message: "has two faults at the same occurrence of one operation: choose another occurrence",
            why: Contradiction("An injection point takes one fault."),
            example: "faults: {once: [{fault: ReadError, operation: read}, {fault: ReadError, operation: read, \
                      occurrence: 1}]}",
        },
    ]
}

/// The spec asks for faults other than by a sweep.
fn chooses_faults() -> Condition {
    let presets = [FaultPreset::RetryHeavy, FaultPreset::RetryVeryHeavy, FaultPreset::All];
    has_rate(FAULT_RATES) | is_one_of("faults.preset", presets) | HasItems("faults.once")
}

fn has_rate(rates: impl IntoIterator<Item = &'static str>) -> Condition {
    Any(rates.into_iter().map(|rate| IsAbove(rate, json!(0.0))).collect())
}

fn fires_once_at(operations: impl IntoIterator<Item = Operation>) -> Condition {
    any_item("faults.once", is_one_of("operation", operations))
}

fn is_delay_at(operation: Operation) -> Condition {
    is_one_of("fault", [Fault::DelayedRequest]) & is_one_of("operation", [operation])
}

fn is_at_wrong_operation() -> Condition {
    let is_wrong_for = |operation: Operation| {
        let possible = Fault::ALL.into_iter().filter(|fault| fault.can_fire_at(operation));
        is_one_of("operation", [operation]) & !is_one_of("fault", possible)
    };
    Any(Operation::ALL.map(is_wrong_for).to_vec())
}

fn names_missing_partition() -> Condition {
    fn holds(spec: &Value) -> bool {
        let mut named = items(spec, "faults.once").iter().flat_map(|once| items(once, "partitions"));
        named.any(|partition| partition.as_u64() >= field(spec, "topic.partitions").as_u64())
    }
    let cel = "self.faults.once.exists(once, has(once.partitions) \
               && once.partitions.exists(partition, partition >= self.topic.partitions))";
    Custom { cel: cel.into(), holds }
}

fn repeats_injection_point() -> Condition {
    fn holds(spec: &Value) -> bool {
        let faults = items(spec, "faults.once");
        let points = faults.iter().map(|once| (once["operation"].as_str(), once["occurrence"].as_u64().unwrap_or(1)));
        points.collect::<HashSet<_>>().len() < faults.len()
    }
    let cel = "!self.faults.once.all(a, self.faults.once.exists_one(b, a.operation == b.operation \
               && (has(a.occurrence) ? a.occurrence : 1) == (has(b.occurrence) ? b.occurrence : 1)))";
    Custom { cel: cel.into(), holds }
}
