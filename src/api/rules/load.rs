//! Rules on the load, and on the thresholds that depend on it.

use serde_json::Value;

use super::{
    condition::{Condition, Condition::*, any_item, has_any, is_one_of, items},
    rule::{Rule, Scope, Why::*},
    uses::{has_trials, is_type},
};
use crate::api::{Goal, MAX_STAGES, TestType::*};

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule {
            scope: Scope::Spec,
            field: "load.stages",
            refuses: Has("load.stages") & has_trials(),
            message: "this type makes its own stages: remove them, or use type: Load",
            why: Contradiction("A search or a Tune test chooses the rate and length of each trial."),
            example: "type: Stress, load: {stages: [{rate: 10, duration: 1m}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.stages",
            refuses: Has("load.stages") & is_type([Model]),
            message: "do not work with type: Model: set load.rate instead",
            why: Contradiction("A Model test pauses for each comparison, so its rate cannot follow a schedule."),
            example: "type: Model, load: {stages: [{rate: 10, duration: 1m}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.stages",
            refuses: Has("load.stages")
                & has_any(["load.records", "load.duration", "load.rate", "load.maxRate", "load.maxBytes"]),
            message: "stages set the rate and the length: remove load.records, duration, rate, maxRate and maxBytes",
            why: NoEffect,
            example: "load: {rate: 5, stages: [{rate: 10, duration: 1m}]}",
        },
        Rule {
            scope: Scope::Each("load.stages"),
            field: "rampTo",
            refuses: Has("rampTo") & (is_unlimited("rate") | is_unlimited("rampTo")),
            message: "a ramp needs a number at each end, not unlimited",
            why: Contradiction("No straight line leads to or from an unlimited rate."),
            example: "load: {stages: [{rate: 1, rampTo: unlimited, duration: 1s}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.stages",
            refuses: HasItems("load.stages") & (warms_up_late() | !any_item("load.stages", !IsTrue("warmUp"))),
            message: "only the first stages may have warmUp, and a stage without it must follow them",
            why: Contradiction("A warm-up comes before the stages that are measured."),
            example: "load: {stages: [{rate: 10, duration: 1m}, {rate: 1, duration: 1s, warmUp: true}]}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.maxRate",
            refuses: Has("load.maxRate") & !is_type([Stress, Capacity, Spike]),
            message: "has no effect except for Stress, Capacity and Spike",
            why: NoEffect,
            example: "load: {maxRate: 50000}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.maxRate",
            refuses: is_unlimited("load.maxRate"),
            message: "must be a number: remove it, or use load.stages",
            why: Contradiction("An unlimited rate is no upper limit."),
            example: "type: Spike, load: {maxRate: unlimited}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.maxRate",
            refuses: Reaches("load.rate", "load.maxRate"),
            message: "must be above load.rate",
            why: Contradiction("The load rises from the one rate to the other."),
            example: "type: Spike, load: {rate: 100, maxRate: 100}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.rate",
            refuses: is_unlimited("load.rate") & is_type([Stress, Capacity, Spike, Volume]),
            message: "must be a number for Stress, Capacity, Spike and Volume",
            why: Contradiction("These types derive their other rates, or the size of their backlog, from this rate."),
            example: "type: Stress, load: {rate: unlimited}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.records",
            refuses: Has("load.records") & is_type([Stress, Capacity, Spike, Volume, Tune]),
            message: "has no effect for this type: set load.duration or load.maxBytes",
            why: NoEffect,
            example: "type: Spike, load: {records: 1000}",
        },
        Rule {
            scope: Scope::Spec,
            field: "tune.goal",
            refuses: is_one_of("tune.goal", [Goal::Throughput]) & has_fixed_rate(),
            message: "Throughput needs an unlimited load.rate",
            why: Contradiction("At a fixed rate, every combination has the same throughput."),
            example: "type: Tune, tune: {goal: Throughput}, load: {rate: 100}",
        },
        Rule {
            scope: Scope::Spec,
            field: "tune.goal",
            refuses: is_one_of("tune.goal", [Goal::AckLatency, Goal::EndToEndLatency]) & !has_fixed_rate(),
            message: "latency compares only at one rate: set load.rate",
            why: Contradiction("At an unlimited rate, each combination is measured under a different load."),
            example: "type: Tune, tune: {goal: AckLatency}",
        },
        Rule {
            scope: Scope::Spec,
            field: "thresholds.minThroughput",
            refuses: Reaches("thresholds.minThroughput", "load.rate") & !is_type([Stress, Capacity, Spike]),
            message: "must be below load.rate, which is the most that the run will send",
            why: Contradiction("The run could never pass."),
            example: "load: {rate: 10}, thresholds: {minThroughput: 20}",
        },
        Rule {
            scope: Scope::Spec,
            field: "thresholds.minThroughput",
            refuses: Reaches("thresholds.minThroughput", "load.maxRate"),
            message: "must be below load.maxRate, which is the most that the run will send",
            why: Contradiction("The run could never pass."),
            example: "type: Capacity, load: {maxRate: 5000}, thresholds: {minThroughput: 5000}",
        },
        Rule {
            scope: Scope::Spec,
            field: "thresholds.maxEndToEndLatency",
            refuses: Has("thresholds.maxEndToEndLatency") & HasItems("load.stages") & !has_stage_with_latency(),
            message: "cannot be measured while every stage has pauseConsumers or warmUp: add a stage with neither",
            why: Contradiction("No record would have an end-to-end latency."),
            example: "load: {stages: [{rate: 10, duration: 1m, pauseConsumers: true}]}, thresholds: \
                      {maxEndToEndLatency: {p99: 1s}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "thresholds.regression.pinnedRun",
            refuses: Has("thresholds.regression.pinnedRun")
                & has_any(["thresholds.regression.runs", "thresholds.regression.acceptRun"]),
            message: "is the whole baseline: remove runs and acceptRun",
            why: NoEffect,
            example: "thresholds: {regression: {pinnedRun: 1, runs: 3}}",
        },
    ]
}

fn is_unlimited(rate: &'static str) -> Condition {
    is_one_of(rate, ["unlimited", "Unlimited"])
}

fn has_fixed_rate() -> Condition {
    Has("load.rate") & !is_unlimited("load.rate")
}

fn has_stage_with_latency() -> Condition {
    any_item("load.stages", !(IsTrue("pauseConsumers") | IsTrue("warmUp")))
}

/// A warm-up stage follows a stage that is measured.
fn warms_up_late() -> Condition {
    fn holds(spec: &Value) -> bool {
        !items(spec, "load.stages").is_sorted_by_key(|stage| stage["warmUp"] != true)
    }
    let warms_up = |index: &str| format!("(has(self.load.stages[{index}].warmUp) && self.load.stages[{index}].warmUp)");
    let indexes: Vec<_> = (1..MAX_STAGES).collect();
    let cel =
        format!("{indexes:?}.exists(i, i < size(self.load.stages) && {} && !{})", warms_up("i"), warms_up("i - 1"));
    Custom { cel, holds }
}
