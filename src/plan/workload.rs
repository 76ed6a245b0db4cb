//! The workload key: a hash that is the same for two plans whose figures can be compared.
//!
//! Baselines, histories and saved reports store this key, so the document that is hashed is a storage format. If it
//! changes for an existing spec, that test's regression gate starts learning again. So:
//!
//! - It is built from the plan's typed values, field by field. A new field of the spec stays out until it is added here.
//! - It shares no code with what people read. Its names and its encodings of sizes and durations are frozen.
//! - A field that is added must be null at its default. It is then pruned, and existing keys stay as they are.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    ClientProperties, Connection, Plan, SandboxPlan, Stage, Trials,
    choice::NATIVE_PROPERTIES,
    disruptions::{Disruption, Impairment},
    faults::ScheduledFault,
    trials::Combination,
};
use crate::api::{Client, HumanDuration, LatencyLimits, events::digest};

/// Raise this when a change makes new figures unlike old ones, so that no baseline spans it.
const METHOD: u32 = 1;
/// The frozen encoding of a size that cannot be known in advance.
const UNKNOWN_SIZE: &str = "what the cluster takes in the time given";

impl Plan {
    /// The same for two plans whose figures can be compared.
    pub fn workload_key(&self) -> String {
        let mut document = json!({
            "type": self.test_type,
            "writesAtMost": self.planned_bytes().map_or(UNKNOWN_SIZE.to_owned(), size),
            "writesAtMostBytes": self.planned_bytes(),
            "shortenedByMaxBytes": self.load.is_shortened,
            "cluster": self.sandbox.as_ref().map_or_else(|| cluster(&self.connection), sandbox),
            "prefix": self.prefix,
            "client": self.client.kind,
            "readFrom": read_from(self),
            "topic": {
                "name": self.topic.name,
                "partitions": self.topic.partitions,
                "replicationFactor": self.topic.replication_factor,
                "config": self.topic.config,
            },
            "load": load(self),
            "producer": producer(self),
            "consumer": {
                "assign": self.reads_by_assignment(),
                "group": self.consumer.group,
                "groups": self.consumer.groups,
                "count": self.consumer.count,
                "config": client_config(self.client.kind, &self.consumer.properties),
            },
            "model": model(self),
            "tune": tune(self),
            "faults": {
                "seed": self.faults.seed,
                "rates": self.faults.rates,
                "sweep": self.is_sweep(),
                "once": self.faults.once.iter().map(scheduled).collect::<Value>(),
            },
            "disruptions": self.disruptions.iter().flat_map(|plan| &plan.steps).map(disruption).collect::<Value>(),
            "disruptionOptions": disruption_options(self),
        });
        prune(&mut document);
        // The format has these three even when they are null.
        document["thresholds"] = search_limits(self);
        document["pod"] = pod_resources(self);
        document["timeout"] = Value::Null;
        document.sort_all_objects();
        digest(&format!("{METHOD} {document}"))
    }
}

/// Strimzi's resources are named and not resolved, so that a new address or certificate makes no new workload.
fn cluster(connection: &Connection) -> Value {
    if let Some(strimzi) = &connection.strimzi {
        return json!({"strimzi": {"kafka": strimzi.kafka, "listener": strimzi.listener, "user": strimzi.user}});
    }
    let mechanism = connection.sasl.as_ref().map(|sasl| sasl.mechanism);
    json!({"bootstrapServers": connection.servers, "protocol": connection.protocol(), "mechanism": mechanism})
}

fn sandbox(sandbox: &SandboxPlan) -> Value {
    json!({"sandbox": {
        "version": sandbox.version,
        "brokers": sandbox.brokers,
        "controllers": sandbox.controllers,
        "config": sandbox.config,
        "features": sandbox.features,
    }})
}

fn read_from(plan: &Plan) -> Option<Value> {
    let mirror = plan.read_from()?;
    Some(json!({
        "cluster": mirror.connection.as_ref().map(cluster),
        "topic": mirror.topic,
        "patience": duration(mirror.patience),
    }))
}

fn load(plan: &Plan) -> Value {
    let record = &plan.load.record;
    let mut load = json!({
        "maxRate": plan.load.max_rate.map(number),
        "workers": plan.load.workers,
        "recordSize": record.min_size,
        "maxRecordSize": (record.max_size > record.min_size).then_some(record.max_size),
        "compressibility": number(record.compressibility),
        "keys": record.keys.map(|keys| json!({"count": keys.count, "distribution": keys.distribution})),
        "headers": record.headers,
    });
    if plan.trials().is_some() {
        load["firstTrial"] = stage(&Stage { name: String::new(), ..plan.load.stages[0].clone() });
    } else {
        load["stages"] = plan.load.stages.iter().map(stage).collect();
    }
    load
}

fn stage(stage: &Stage) -> Value {
    let in_whole_millis = |length: Duration| Duration::from_millis(length.as_millis().max(1) as u64);
    json!({
        "name": stage.name,
        "records": stage.planned_records(),
        "duration": stage.length().map(in_whole_millis).map(duration),
        "rate": stage.rates.map_or(json!("unlimited"), |(from, _)| number(from)),
        "rampTo": stage.rates.filter(|(from, to)| from != to).map(|(_, to)| number(to)),
        "warmUp": stage.warm_up,
        "pauseConsumers": stage.pause_consumers,
    })
}

fn producer(plan: &Plan) -> Value {
    let transactions = plan.producer.transactions.map(|transactions| {
        json!({
            "records": transactions.records,
            "abortPercent": transactions.abort_percent,
            "exactlyOnce": plan.is_exactly_once(),
        })
    });
    json!({
        "count": plan.writers(),
        "config": client_config(plan.client.kind, &plan.producer.properties),
        "transactions": transactions,
    })
}

/// The properties that this client acts on.
fn client_config(client: Client, properties: &ClientProperties) -> Value {
    properties
        .iter()
        .filter(|(name, _)| client != Client::Native || NATIVE_PROPERTIES.contains(name))
        .map(|(name, value)| (name, json!(value)))
        .collect()
}

fn model(plan: &Plan) -> Option<Value> {
    let model = plan.model()?;
    Some(json!({
        "keys": model.keys,
        "writers": model.writers,
        "verifyEvery": model.verify_every,
        "weights": {
            "putNew": model.weights.put_new,
            "overwrite": model.weights.overwrite,
            "deleteExisting": model.weights.delete_existing,
            "deleteMissing": model.weights.delete_missing,
            "deleteAll": model.weights.delete_all,
        },
    }))
}

fn tune(plan: &Plan) -> Option<Value> {
    let Some(Trials::Tune(tune)) = plan.trials() else { return None };
    let combinations: Vec<_> = tune.combinations.iter().map(combination).collect();
    Some(json!({"combinations": combinations, "repeats": tune.repeats, "goal": tune.goal}))
}

fn combination(combination: &Combination) -> String {
    let pairs: Vec<_> = combination.properties.iter().map(|(name, value)| format!("{name}={}", value.0)).collect();
    pairs.join(" ")
}

/// The fault and the operation are spelled as in the spec.
fn scheduled(scheduled: &ScheduledFault) -> String {
    let fault = json!(scheduled.fault);
    let operation = json!(scheduled.point.operation);
    let occurrence = scheduled.point.occurrence;
    format!("{} at {} {occurrence}", fault.as_str().unwrap_or_default(), operation.as_str().unwrap_or_default())
}

fn disruption(step: &Disruption) -> Value {
    let target = json!({
        "leaderOf": step.target.leader_of,
        "followerOf": step.target.follower_of,
        "coordinator": step.target.coordinator,
        "broker": step.target.broker,
        "brokers": step.target.brokers,
        "controller": step.target.controller,
        "random": step.target.random,
        "zone": step.target.zone,
    });
    let thresholds = &step.thresholds;
    let impairment = step.network.map(|network| match network.impairment {
        Impairment::Cut => "cut".to_owned(),
        Impairment::Delay(delay) => duration(delay),
        Impairment::Drop { percent } => format!("{percent}%"),
    });
    let peers = step.network.map(|network| [network.from.brokers, network.from.controllers, network.from.clients]);
    json!({
        "action": step.action,
        "target": step.action.has_target().then_some(target),
        "overlap": step.overlap.then_some(true),
        "count": (step.count > 0).then_some(step.count),
        "unclean": (!step.clean).then_some(true),
        "commands": step.commands.as_ref().map(|commands| json!([commands.command, commands.undo])),
        "network": step.network.map(|network| json!([impairment, peers, network.direction])),
        "version": step.version,
        "after": duration(step.after),
        "when": {
            "acknowledged": step.when.acknowledged,
            "elapsed": limit(step.when.elapsed),
            "inSync": step.when.in_sync,
            "request": step.when.request,
        },
        "duration": (!step.duration.is_zero()).then(|| duration(step.duration)),
        "repeat": step.repeat,
        "thresholds": {
            "maxProduceStall": limit(thresholds.max_produce_stall),
            "maxConsumeStall": limit(thresholds.max_consume_stall),
            "maxRpo": limit(thresholds.max_rpo),
            "maxIsrRecovery": limit(thresholds.max_isr_recovery),
            "maxLag": thresholds.max_lag,
            "maxLatencyDuring": thresholds.max_latency_during.as_ref().map(latency_limits),
            "maxLatencyAfter": thresholds.max_latency_after.as_ref().map(latency_limits),
        },
    })
}

fn disruption_options(plan: &Plan) -> Option<Value> {
    let options = plan.disruptions.as_ref()?;
    Some(json!({"cluster": options.cluster, "dryRun": options.dry_run, "patience": duration(options.patience)}))
}

/// A search's latency limits decide what it finds. No other threshold of a test changes its figures.
fn search_limits(plan: &Plan) -> Value {
    if !plan.is_search() {
        return Value::Null;
    }
    let ack = plan.thresholds.max_ack_latency.as_ref().map(latency_limits);
    let end_to_end = plan.thresholds.max_end_to_end_latency.as_ref().map(latency_limits);
    json!([ack, end_to_end, limit(plan.thresholds.max_stall)])
}

fn latency_limits(limits: &LatencyLimits) -> Value {
    json!({
        "p50": limit(limits.p50),
        "p95": limit(limits.p95),
        "p99": limit(limits.p99),
        "p999": limit(limits.p999),
        "max": limit(limits.max),
    })
}

fn pod_resources(plan: &Plan) -> Value {
    match plan.pod.as_ref().and_then(|pod| pod.resources.as_ref()) {
        Some(resources) => json!({"requests": resources.requests, "limits": resources.limits}),
        None => Value::Null,
    }
}

fn limit(limit: Option<HumanDuration>) -> Option<String> {
    limit.map(|limit| duration(limit.0))
}

/// The frozen encoding of a duration, such as `2days1h500ms`.
fn duration(duration: Duration) -> String {
    const SECOND: u128 = 1_000_000_000;
    // Each unit has its length in nanoseconds, its singular and its plural.
    const UNITS: [(u128, &str, &str); 9] = [
        (31_557_600 * SECOND, "year", "years"),
        (2_630_016 * SECOND, "month", "months"),
        (86_400 * SECOND, "day", "days"),
        (3_600 * SECOND, "h", "h"),
        (60 * SECOND, "m", "m"),
        (SECOND, "s", "s"),
        (1_000_000, "ms", "ms"),
        (1_000, "us", "us"),
        (1, "ns", "ns"),
    ];
    if duration.is_zero() {
        return "0s".to_owned();
    }
    let mut encoded = String::new();
    let mut rest = duration.as_nanos();
    for (length, singular, plural) in UNITS {
        match rest / length {
            0 => {}
            1 => encoded += &format!("1{singular}"),
            count => encoded += &format!("{count}{plural}"),
        }
        rest %= length;
    }
    encoded
}

/// The frozen encoding of a size, such as `97.7 MiB`.
fn size(bytes: u64) -> String {
    if bytes < 1024 {
        return format!("{bytes} B");
    }
    let mut value = bytes as f64 / 1024.0;
    for unit in ["KiB", "MiB", "GiB", "TiB", "PiB"] {
        // A value that would round to 1024.0 takes the next unit.
        if value < 1023.95 {
            return format!("{value:.1} {unit}");
        }
        value /= 1024.0;
    }
    format!("{value:.1} EiB")
}

/// A whole number is encoded as an integer, and any other to three decimal places.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 { json!(value as u64) } else { json!((value * 1e3).round() / 1e3) }
}

/// Drops the fields that are null, false or empty.
fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => {
            fields.values_mut().for_each(prune);
            fields.retain(|_, field| ![Value::Null, json!(false), json!(""), json!([]), json!({})].contains(field));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Steps, tests::plan};

    #[test]
    fn every_key_is_the_one_that_released_versions_stored() {
        let pinned: Vec<Value> = serde_saphyr::from_str(include_str!("../../tests/stored/workloads.yaml")).unwrap();
        for case in pinned {
            let plan = Plan::new(&case["spec"]).unwrap();
            assert_eq!(plan.workload_key(), case["key"], "{}", case["spec"]);
        }
    }

    #[test]
    fn the_label_of_a_combination_is_not_part_of_the_key() {
        let original = plan("type: Tune");
        let mut reworded = original.clone();
        let Steps::Trials(Trials::Tune(tune)) = &mut reworded.steps else { panic!("a Tune test has combinations") };
        tune.combinations[0].settings = "no linger, uncompressed".to_owned();
        assert_eq!(reworded.workload_key(), original.workload_key());
    }

    #[test]
    fn thresholds_and_the_timeout_are_not_part_of_the_key_but_the_load_is() {
        let key = plan("").workload_key();
        assert_eq!(plan("rerun: 2\ntimeout: 1h\nthresholds: {maxLost: 1, maxStall: 3s}").workload_key(), key);
        assert_ne!(plan("load: {rate: 20001}").workload_key(), key);
    }

    #[test]
    fn the_encodings_are_frozen() {
        assert_eq!(duration(Duration::ZERO), "0s");
        assert_eq!(duration(Duration::new(34_364_077, 2_003_004)), "1year1month2days1h1m1s2ms3us4ns");
        let sizes = [1_023, 1_024, 1_048_524, 1_048_525, 102_400_000, u64::MAX].map(size);
        assert_eq!(sizes, ["1023 B", "1.0 KiB", "1023.9 KiB", "1.0 MiB", "97.7 MiB", "16.0 EiB"]);
    }
}
