//! A plan as people read it: in the spec's own words, with every default filled in.

use bytesize::ByteSize;
use serde_json::{Value, json};

use super::{ClientProperties, Connection, Plan, Stage, Trials, choice::NATIVE_PROPERTIES, disruptions::Disruption};
use crate::api::{Client, HumanDuration};

impl Plan {
    /// What depends on the cluster, such as the default number of partitions, is left out.
    pub fn describe(&self) -> Value {
        let Self { load, topic, .. } = self;
        let record = &load.record;
        let config = |properties: &ClientProperties| {
            properties
                .iter()
                .filter(|(name, _)| self.client.kind != Client::Native || NATIVE_PROPERTIES.contains(name))
                .map(|(name, value)| (name, json!(value)))
                .collect::<Value>()
        };
        let tune = match self.trials() {
            Some(Trials::Tune(tune)) => {
                let combinations: Vec<_> = tune.combinations.iter().map(|tried| &tried.settings).collect();
                json!({"combinations": combinations, "repeats": tune.repeats, "goal": tune.goal})
            }
            _ => Value::Null,
        };
        let (stages, trial) = match self.trials() {
            Some(_) => (Vec::new(), stage(&Stage { name: String::new(), ..load.stages[0].clone() })),
            None => (load.stages.iter().map(stage).collect(), Value::Null),
        };
        let faults = &self.faults;
        let mut plan = json!({
            "type": self.test_type,
            "writesAtMost": self.planned_bytes().map_or("what the cluster takes in the time given".into(), |bytes| ByteSize(bytes).to_string()),
            "writesAtMostBytes": self.planned_bytes(),
            "shortenedByMaxBytes": load.is_shortened,
            "timeout": HumanDuration(std::time::Duration::from_secs(self.timeout.as_secs())),
            "cluster": self.sandbox.as_ref().map_or_else(|| cluster(&self.connection), |sandbox| json!({"sandbox": sandbox})),
            "prefix": self.prefix,
            "client": self.client.kind,
            "readFrom": self.read_from().map(|mirror| json!({
                "cluster": mirror.connection.as_ref().map(cluster), "topic": mirror.topic, "patience": HumanDuration(mirror.patience),
            })),
            "topic": {"name": topic.name, "partitions": topic.partitions, "replicationFactor": topic.replication_factor, "config": topic.config},
            "load": {
                "stages": stages, "firstTrial": trial, "maxRate": load.max_rate.map(number), "workers": load.workers,
                "recordSize": record.min_size, "maxRecordSize": (record.max_size > record.min_size).then_some(record.max_size),
                "compressibility": number(record.compressibility), "keys": record.keys, "headers": record.headers,
            },
            "producer": {
                "count": self.writers(),
                "config": config(&self.producer.properties),
                "transactions": self.producer.transactions.map(|transactions| json!({
                    "records": transactions.records, "abortPercent": transactions.abort_percent, "exactlyOnce": self.is_exactly_once(),
                })),
            },
            "consumer": {
                "assign": self.reads_by_assignment(), "group": self.consumer.group, "groups": self.consumer.groups, "count": self.consumer.count,
                "config": config(&self.consumer.properties),
            },
            "audit": {"replicas": self.audited_replicas},
            "model": self.model(),
            "tune": tune,
            "faults": {
                "seed": faults.seed, "rates": faults.rates, "sweep": self.is_sweep(),
                "once": faults.once.iter().map(ToString::to_string).collect::<Vec<_>>(),
            },
            "disruptions": self.disruptions.iter().flat_map(|plan| &plan.steps).map(disruption).collect::<Vec<_>>(),
            "disruptionOptions": self.disruptions.as_ref().map(|options| json!({
                "cluster": options.cluster, "dryRun": options.dry_run, "patience": HumanDuration(options.patience),
                "random": self.random_schedule,
            })),
            "thresholds": self.thresholds,
        });
        prune(&mut plan);
        plan
    }
}

/// Strimzi's resources are named and not resolved.
fn cluster(connection: &Connection) -> Value {
    let mechanism = connection.sasl.as_ref().map(|sasl| sasl.mechanism);
    match &connection.strimzi {
        Some(strimzi) => json!({"strimzi": strimzi}),
        None => {
            json!({"bootstrapServers": connection.servers, "protocol": connection.protocol(), "mechanism": mechanism})
        }
    }
}

fn stage(stage: &Stage) -> Value {
    json!({
        "name": stage.name,
        "records": stage.planned_records(),
        "duration": stage.length().map(|length| HumanDuration(std::time::Duration::from_millis(length.as_millis().max(1) as u64))),
        "rate": stage.rates.map_or(json!("unlimited"), |(from, _)| number(from)),
        "rampTo": stage.rates.filter(|(from, to)| from != to).map(|(_, to)| number(to)),
        "warmUp": stage.warm_up,
        "pauseConsumers": stage.pause_consumers,
    })
}

fn disruption(step: &Disruption) -> Value {
    let mut fields = json!({
        "action": step.action, "target": step.action.has_target().then_some(&step.target), "after": HumanDuration(step.after),
        "duration": (!step.duration.is_zero()).then_some(HumanDuration(step.duration)), "repeat": step.repeat, "thresholds": step.thresholds,
    });
    for (name, value) in step.action_fields().as_object().into_iter().flatten() {
        fields[name] = value.clone();
    }
    fields
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 { json!(value as u64) } else { json!((value * 1e3).round() / 1e3) }
}

/// Drops what is absent, false or empty. `clean` is true by default, so its `false` stays.
fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => {
            fields.values_mut().for_each(prune);
            let empty = [Value::Null, json!(false), json!(""), json!([]), json!({})];
            fields.retain(|name, field| !empty.contains(field) || (name == "clean" && *field == false));
        }
        _ => {}
    }
}
