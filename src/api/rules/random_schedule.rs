//! Rules on `disruptionOptions.random`.

use serde_json::json;

use super::{
    condition::Condition::*,
    rule::{Rule, Scope, Why::*},
    uses::has_trials,
};

const RANDOM: &str = "disruptionOptions.random";

pub(super) fn rules() -> Vec<Rule> {
    let rule = |refuses, message, why, example| Rule {
        scope: Scope::Spec,
        field: RANDOM,
        refuses: Has(RANDOM) & refuses,
        message,
        why,
        example,
    };
    vec![
        rule(
            !Has("cluster.sandbox"),
            "needs cluster.sandbox, or kafkatest run --sandbox",
            Contradiction("Only a sandbox may be hit by steps that nobody has read."),
            "disruptionOptions: {random: {}}",
        ),
        rule(
            HasItems("disruptions"),
            "generates the disruptions: remove one of the two",
            Contradiction("A test has one list of steps."),
            "cluster: {sandbox: {}}, disruptionOptions: {random: {}}, disruptions: [{action: Crash}]",
        ),
        rule(
            Has("cluster.sandbox.brokers") & !IsAbove("cluster.sandbox.brokers", json!(2)),
            "needs at least 3 brokers in cluster.sandbox",
            Contradiction("The steps are those that three replicas must survive."),
            "cluster: {sandbox: {brokers: 2}}, disruptionOptions: {random: {}}",
        ),
        rule(
            has_trials() | IsTrue("faults.sweep"),
            "would distort the trials of this type, or the cases of faults.sweep: use type: Load, with no sweep",
            Contradiction("Trials and cases are compared with one another, and a disruption would change only one."),
            "cluster: {sandbox: {}}, type: Capacity, disruptionOptions: {random: {}}",
        ),
        rule(
            Has("thresholds.regression") & !Has("disruptionOptions.random.seed"),
            "needs a seed with thresholds.regression",
            Contradiction("Runs with different steps share no baseline."),
            "cluster: {sandbox: {}}, thresholds: {regression: {}}, disruptionOptions: {random: {}}",
        ),
    ]
}
