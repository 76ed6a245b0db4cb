//! Rules on disruptions.

use serde_json::Value;

use super::{
    condition::{Condition, Condition::*, field, is_one_of, items},
    rule::{Rule, Scope, Why::*},
    uses::{has_trials, is_type, reads_by_assignment, targets_coordinator},
};
use crate::api::{Action, Coordinator, MAX_DISRUPTIONS, MAX_INJECTIONS, TestType::Model};

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule {
            scope: Scope::Spec,
            field: "disruptionOptions",
            refuses: Has("disruptionOptions") & !HasItems("disruptions"),
            message: "has no effect without disruptions",
            why: NoEffect,
            example: "disruptionOptions: {dryRun: true}",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & has_trials(),
            message: "would distort this type's trials: use type: Load",
            why: Contradiction("Trials are compared with one another, and a disruption would slow only one of them."),
            example: "type: Capacity, disruptions: [{action: Crash}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & is_type([Model]),
            message: "do not work with type: Model",
            why: Contradiction("Compaction hides the loss of an overwritten value, so the RPO would be too low."),
            example: "type: Model, disruptions: [{action: Crash}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.sweep",
            refuses: HasItems("disruptions") & IsTrue("faults.sweep"),
            message: "does not work with disruptions",
            why: Contradiction("Each case must repeat the same operations, and a disruption changes them."),
            example: "faults: {sweep: true}, disruptions: [{action: Crash}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & has_too_many_injections(),
            message: "must be carried out at most 100 times in all: lower repeat",
            why: Contradiction("The test's status records each time, and has room for 100."),
            example: "disruptions: [&step {action: Crash, repeat: 10}, *step, *step, *step, *step, *step, *step, \
                      *step, *step, *step, *step]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "target",
            refuses: Has("target") & is_one_of("action", [Action::Roll]),
            message: "has no effect on a Roll, which restarts every broker",
            why: NoEffect,
            example: "disruptions: [{action: Roll, target: {broker: 1}}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "target.zone",
            refuses: Has("target.zone") & !is_one_of("action", [Action::CrashZone]),
            message: "is only for CrashZone",
            why: Contradiction("The other actions act on one broker."),
            example: "disruptions: [{action: Crash, target: {zone: a}}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "duration",
            refuses: !Has("duration") & is_one_of("action", [Action::Freeze]),
            message: "is needed for Freeze",
            why: Contradiction("The broker would never be resumed."),
            example: "disruptions: [{action: Freeze}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "duration",
            refuses: Has("duration") & !is_one_of("action", [Action::Freeze]),
            message: "is only for Freeze",
            why: NoEffect,
            example: "disruptions: [{action: Crash, duration: 1s}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & Has("topic.partitions") & targets_missing_partition(),
            message: "target.leaderOf must be below topic.partitions",
            why: Contradiction("The target does not exist."),
            example: "topic: {partitions: 2}, disruptions: [{action: Crash, target: {leaderOf: 2}}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: targets_coordinator(Coordinator::Group) & reads_by_assignment(),
            message: "target.coordinator: Group needs a group, and this test reads in no group",
            why: Contradiction("The target does not exist."),
            example: "consumer: {assign: true}, disruptions: [{action: Crash, target: {coordinator: Group}}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: targets_coordinator(Coordinator::Transaction) & !Has("producer.transactions"),
            message: "target.coordinator: Transaction needs producer.transactions",
            why: Contradiction("The target does not exist."),
            example: "disruptions: [{action: Crash, target: {coordinator: Transaction}}]",
        },
    ]
}

fn has_too_many_injections() -> Condition {
    fn holds(spec: &Value) -> bool {
        let repeats = items(spec, "disruptions").iter().map(|step| step["repeat"].as_u64().unwrap_or(1));
        repeats.sum::<u64>() > MAX_INJECTIONS as u64
    }
    let repeats = (0..MAX_DISRUPTIONS).map(|index| {
        let repeat = format!("self.disruptions[{index}].repeat");
        format!("(size(self.disruptions) <= {index} ? 0 : has({repeat}) ? {repeat} : 1)")
    });
    Custom { cel: format!("{} > {MAX_INJECTIONS}", repeats.collect::<Vec<_>>().join(" + ")), holds }
}

fn targets_missing_partition() -> Condition {
    fn holds(spec: &Value) -> bool {
        let partitions = field(spec, "topic.partitions").as_u64();
        items(spec, "disruptions").iter().any(|step| field(step, "target.leaderOf").as_u64() >= partitions)
    }
    let cel = "self.disruptions.exists(step, has(step.target) && has(step.target.leaderOf) \
               && step.target.leaderOf >= self.topic.partitions)";
    Custom { cel: cel.into(), holds }
}
