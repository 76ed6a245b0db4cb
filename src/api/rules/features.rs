//! Rules on which features combine: types, workers, groups and `readFrom`.

use serde_json::Value;

use super::{
    condition::{Condition, Condition::*, field},
    rule::{Rule, Scope, Why::*},
    uses::{has_workers, is_type, reads_by_assignment},
};
use crate::api::TestType::{Model, Tune};

const EXACTLY_ONCE: &str = "producer.transactions.exactlyOnce";

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule {
            scope: Scope::Spec,
            field: "model",
            refuses: Has("model") & !is_type([Model]),
            message: "has no effect without type: Model",
            why: NoEffect,
            example: "model: {keys: 5}",
        },
        Rule {
            scope: Scope::Spec,
            field: "tune",
            refuses: Has("tune") & !is_type([Tune]),
            message: "has no effect without type: Tune",
            why: NoEffect,
            example: "tune: {}",
        },
        Rule {
            scope: Scope::Spec,
            field: "timeZone",
            refuses: Has("timeZone") & !Has("schedule"),
            message: "has no effect without schedule",
            why: NoEffect,
            example: "timeZone: UTC",
        },
        Rule {
            scope: Scope::Spec,
            field: "topic.allowForeignRecords",
            refuses: IsTrue("topic.allowForeignRecords") & !Has("topic.name"),
            message: "has no effect without topic.name: set that, or remove it",
            why: NoEffect,
            example: "topic: {allowForeignRecords: true}",
        },
        Rule {
            scope: Scope::Spec,
            field: "producer.config",
            refuses: HasAnyKey("producer.config", vec!["transaction.timeout.ms"]) & !Has("producer.transactions"),
            message: "transaction.timeout.ms has no effect without producer.transactions",
            why: NoEffect,
            example: "producer: {config: {transaction.timeout.ms: 5000}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "tune.producer",
            refuses: HasAnyKey("tune.producer", vec!["transaction.timeout.ms"]) & !Has("producer.transactions"),
            message: "transaction.timeout.ms has no effect without producer.transactions",
            why: NoEffect,
            example: "type: Tune, tune: {producer: {transaction.timeout.ms: [5000, 9000]}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "producer.count",
            refuses: is_type([Model]) & Has("producer.count"),
            message: "a Model test has its own: set model.writers",
            why: NoEffect,
            example: "type: Model, producer: {count: 2}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.keys",
            refuses: is_type([Model]) & Has("load.keys"),
            message: "a Model test has its own: set model.keys",
            why: NoEffect,
            example: "type: Model, load: {keys: {count: 5}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "thresholds.maxLost",
            refuses: is_type([Model]) & Has("thresholds.maxLost"),
            message: "has no effect on a Model test, where every key must match",
            why: NoEffect,
            example: "type: Model, thresholds: {maxLost: 1}",
        },
        Rule {
            scope: Scope::Spec,
            field: "model.writers",
            refuses: Exceeds("model.writers", "model.keys"),
            message: "must be at most model.keys",
            why: Contradiction("Each writer owns some of the keys."),
            example: "type: Model, model: {keys: 2, writers: 3}",
        },
        Rule {
            scope: Scope::Spec,
            field: "producer.transactions.exactlyOnce",
            refuses: is_type([Model]) & IsTrue(EXACTLY_ONCE),
            message: "does not work with type: Model",
            why: NotBuilt,
            example: "type: Model, producer: {transactions: {exactlyOnce: true}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "consumer.count",
            refuses: Exceeds("consumer.count", "topic.partitions"),
            message: "must be at most topic.partitions",
            why: Contradiction("A consumer with no partition reads nothing."),
            example: "topic: {partitions: 2}, consumer: {count: 3}",
        },
        Rule {
            scope: Scope::Spec,
            field: "topic.partitions",
            refuses: Has("topic.partitions") & has_workers() & has_more_consumers_than_partitions(),
            message: "must be at least load.workers times consumer.count",
            why: Contradiction("Each consumer of each worker needs a partition."),
            example: "load: {workers: 2}, consumer: {count: 2}, topic: {partitions: 3}",
        },
        Rule {
            scope: Scope::Spec,
            field: "consumer.group",
            refuses: Has("consumer.group") & IsTrue("consumer.assign"),
            message: "has no effect with consumer.assign, which reads in no group",
            why: NoEffect,
            example: "consumer: {group: a, assign: true}",
        },
        Rule {
            scope: Scope::Spec,
            field: "consumer.group",
            refuses: Has("consumer.group") & Has("readFrom"),
            message: "does not work with readFrom, which reads in no group",
            why: Contradiction("A run writes nothing to a destination, which may be a standby, and a group would."),
            example: "topic: {name: a}, readFrom: {topic: b}, consumer: {group: a}",
        },
        Rule {
            scope: Scope::Spec,
            field: "consumer.config",
            refuses: HasAnyKey("consumer.config", vec!["group.protocol"]) & reads_by_assignment(),
            message: "group.protocol has no effect on a test that reads in no group: one with assign, readFrom, the \
                      Native client, or several workers and no consumer.group",
            why: NoEffect,
            example: "load: {workers: 2}, consumer: {config: {group.protocol: classic}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "topic.name",
            refuses: Has("readFrom") & !Has("topic.name"),
            message: "is needed with readFrom: name the topic that is mirrored",
            why: Contradiction("Nothing mirrors a topic whose name changes with each run."),
            example: "readFrom: {topic: b}",
        },
        Rule {
            scope: Scope::Spec,
            field: "readFrom",
            refuses: Has("readFrom") & !Has("readFrom.cluster") & (!Has("readFrom.topic") | reads_the_written_topic()),
            message: "needs another cluster, another topic, or both",
            why: NoEffect,
            example: "topic: {name: a}, readFrom: {topic: a}",
        },
        Rule {
            scope: Scope::Spec,
            field: "readFrom.cluster.prefix",
            refuses: Has("readFrom.cluster.prefix"),
            message: "has no effect, since nothing is created on that cluster",
            why: NoEffect,
            example: "topic: {name: a}, readFrom: {cluster: {bootstrapServers: b, prefix: c}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "readFrom",
            refuses: Has("readFrom") & is_type([Model]),
            message: "does not work with type: Model",
            why: NotBuilt,
            example: "type: Model, topic: {name: a}, readFrom: {topic: b}",
        },
        Rule {
            scope: Scope::Spec,
            field: "readFrom",
            refuses: Has("readFrom") & IsTrue(EXACTLY_ONCE),
            message: "does not work with producer.transactions.exactlyOnce",
            why: NotBuilt,
            example: "topic: {name: a}, readFrom: {topic: b}, producer: {transactions: {exactlyOnce: true}}",
        },
    ]
}

fn has_more_consumers_than_partitions() -> Condition {
    fn holds(spec: &Value) -> bool {
        let number = |path| field(spec, path).as_u64().unwrap_or(1);
        number("load.workers") * number("consumer.count") > number("topic.partitions")
    }
    let cel = "self.load.workers * (has(self.consumer) && has(self.consumer.count) ? self.consumer.count : 1) \
               > self.topic.partitions";
    Custom { cel: cel.into(), holds }
}

fn reads_the_written_topic() -> Condition {
    let holds = |spec: &Value| field(spec, "readFrom.topic") == field(spec, "topic.name");
    Has("topic.name") & Custom { cel: "self.readFrom.topic == self.topic.name".into(), holds }
}
