//! The rules across fields that the API server cannot check. `kubectl apply` accepts such a spec, and its run ends at
//! once as `InvalidSpec`. The checks themselves are in `plan`.

#[derive(Clone, Copy, Debug)]
pub struct PlanOnlyRule {
    /// The field that the example's error names.
    pub field: &'static str,
    pub requirement: &'static str,
    /// The fields of a spec that breaks the rule, as the inside of a YAML map.
    pub example: &'static str,
}

pub const PLAN_ONLY: &[PlanOnlyRule] = &[
    // These need the type's defaults, or arithmetic on durations and sizes as people type them.
    PlanOnlyRule {
        field: "load",
        requirement: "The load takes at most 30 days.",
        example: "load: {records: 100000000, rate: 1}",
    },
    PlanOnlyRule {
        field: "load",
        requirement: "A load with an end of its own lasts longer than its disruptions must.",
        example: "type: Spike, disruptions: [{action: Crash, repeat: 4}]",
    },
    PlanOnlyRule {
        field: "load.maxRate",
        requirement: "The highest rate is above `load.rate`, also where that is a default or in bytes.",
        example: "type: Spike, load: {maxRate: 10}",
    },
    PlanOnlyRule {
        field: "load.maxRecordSize",
        requirement: "The largest record is at least `load.recordSize`.",
        example: "load: {maxRecordSize: 100}",
    },
    PlanOnlyRule {
        field: "load.maxBytes",
        requirement: "A search may write at least four times its first trial.",
        example: "type: Capacity, load: {maxBytes: 1Mi}",
    },
    PlanOnlyRule {
        field: "load.stages",
        requirement: "A Spike has a stage before its fastest one, and a stage after it.",
        example: "type: Spike, load: {stages: [{rate: 10, duration: 1m}]}",
    },
    PlanOnlyRule {
        field: "thresholds.minThroughput",
        requirement: "The threshold is below the load's rate, also where that is a default or in bytes.",
        example: "thresholds: {minThroughput: 30000}",
    },
    PlanOnlyRule {
        field: "producer.transactions.records",
        requirement: "A transaction fills within the latency and stall thresholds, and within half of its timeout.",
        example: "producer: {transactions: {}}, load: {rate: 1}",
    },
    PlanOnlyRule {
        field: "producer.transactions.records",
        requirement: "With `exactlyOnce`, a transaction holds at most 64 MiB.",
        example: "producer: {transactions: {exactlyOnce: true}}, load: {recordSize: 1Mi}",
    },
    PlanOnlyRule {
        field: "timeout",
        requirement: "The timeout is longer than the load.",
        example: "load: {duration: 1m}, timeout: 30s",
    },
    // These need the values in a map that takes strings, numbers and booleans alike. CEL cannot read them.
    PlanOnlyRule {
        field: "producer.config",
        requirement: "The properties agree with one another and with the record size.",
        example: "producer: {config: {acks: 1, enable.idempotence: true}}",
    },
    PlanOnlyRule {
        field: "consumer.config",
        requirement: "The properties agree with one another.",
        example: "consumer: {config: {group.protocol: consumer, session.timeout.ms: 9000}}",
    },
    PlanOnlyRule {
        field: "producer.transactions",
        requirement: "Transactions need an idempotent producer.",
        example: "producer: {config: {acks: 1}, transactions: {}}",
    },
    PlanOnlyRule {
        field: "producer.config",
        requirement: "Trials need acknowledgements to measure, so not `acks: 0`.",
        example: "type: Stress, producer: {config: {acks: 0}}",
    },
    PlanOnlyRule {
        field: "faults",
        requirement: "Faults need responses to drop, so not `acks: 0`.",
        example: "faults: {preset: All}, producer: {config: {acks: 0}}",
    },
    PlanOnlyRule {
        field: "consumer.config",
        requirement: "Workers that share a group use the classic protocol and the range assignor.",
        example: "load: {workers: 2}, consumer: {group: a, config: {group.protocol: consumer}}",
    },
    PlanOnlyRule {
        field: "topic.config",
        requirement: "`cleanup.policy` is `compact` for a Model test, and `delete` for the others.",
        example: "topic: {config: {cleanup.policy: compact}}",
    },
    PlanOnlyRule {
        field: "tune",
        requirement: "There are 2 to 32 combinations, each is valid, and none repeats a property of `config`.",
        example: "type: Tune, tune: {producer: {linger.ms: [1]}}",
    },
];
