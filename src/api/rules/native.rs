//! What the Native client does not have. `client: Native` is refused with any of it, and `Auto` chooses librdkafka.

use serde_json::json;

use super::{
    condition::{Condition, Condition::*, any_item, has_any, is_one_of},
    rule::{Rule, Scope, Why},
    uses::{FAULT_RATES, is_type, targets_coordinator},
};
use crate::api::{
    Action, Client, Coordinator, Spec, TestType,
    properties::{self, CONSUMER, NATIVE_PROPERTIES, PRODUCER, Property},
};

/// A spec's use of something that only librdkafka has.
struct LibrdkafkaOnly {
    field: &'static str,
    is_used: Condition,
    message: &'static str,
    example: &'static str,
}

pub(super) fn rules() -> Vec<Rule> {
    let rule = |feature: LibrdkafkaOnly| Rule {
        scope: Scope::Spec,
        field: feature.field,
        refuses: is_one_of("client", [Client::Native]) & feature.is_used,
        message: feature.message,
        why: Why::NotBuilt,
        example: feature.example,
    };
    librdkafka_only().into_iter().map(rule).collect()
}

/// The first field that keeps a spec from running on the Native client.
pub fn librdkafka_only_field(spec: &Spec) -> Option<&'static str> {
    let spec = json!(spec);
    librdkafka_only().into_iter().find(|feature| feature.is_used.holds(&spec)).map(|feature| feature.field)
}

fn librdkafka_only() -> Vec<LibrdkafkaOnly> {
    let feature = |field, is_used, example| LibrdkafkaOnly {
        field,
        is_used,
        message: "the Native client does not have this: remove it, or set spec.client to Librdkafka",
        example,
    };
    let property_map = |field, own: &'static [Property], example| {
        let missing = properties::allowed(own).filter(|property| !NATIVE_PROPERTIES.contains(&property.name));
        LibrdkafkaOnly {
            field,
            is_used: HasAnyKey(field, missing.flat_map(Property::names).collect()),
            message: "holds a property that the Native client does not have (the reference marks those that it has): \
                      remove it, or set spec.client to Librdkafka",
            example,
        }
    };
    let sets_faults = has_any(["faults.seed", "faults.preset"])
        | has_any(FAULT_RATES)
        | HasItems("faults.once")
        | IsTrue("faults.sweep");
    vec![
        feature("type", is_type([TestType::Model]), "client: Native, type: Model"),
        feature("producer.transactions", Has("producer.transactions"), "client: Native, producer: {transactions: {}}"),
        feature("consumer.group", Has("consumer.group"), "client: Native, consumer: {group: a}"),
        feature("faults", sets_faults, "client: Native, faults: {preset: All}"),
        LibrdkafkaOnly {
            field: "disruptions",
            is_used: targets_coordinator(Coordinator::Group),
            message: "the Native client joins no group, so it has no group coordinator: set spec.client to Librdkafka",
            example: "client: Native, disruptions: [{action: Crash, target: {coordinator: Group}}]",
        },
        LibrdkafkaOnly {
            field: "disruptions",
            is_used: any_item("disruptions", is_one_of("action", [Action::RestartConsumers])),
            message: "the Native client joins no group, so RestartConsumers has no members to restart: set spec.client to \
                      Librdkafka",
            example: "client: Native, disruptions: [{action: RestartConsumers}]",
        },
        property_map("producer.config", PRODUCER, "client: Native, producer: {config: {compression.level: 1}}"),
        property_map("consumer.config", CONSUMER, "client: Native, consumer: {config: {client.rack: a}}"),
        property_map("tune.producer", PRODUCER, "client: Native, type: Tune, tune: {producer: {client.rack: [a, b]}}"),
        property_map("tune.consumer", CONSUMER, "client: Native, type: Tune, tune: {consumer: {client.rack: [a, b]}}"),
    ]
}
