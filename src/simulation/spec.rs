//! Random specs with small loads. Features are chosen independently, and a spec that the plan refuses is discarded, so
//! every combination that is allowed is covered.

use serde_json::{Value, json};

use super::{
    brokers::{DO_NOTHING, FAIL, STOP},
    random::Random,
};
use crate::{kafka::fake::CONSUMER_ID, plan::Plan};

const TYPES: [(u64, &str); 10] = [
    (56, "Integrity"),
    (8, "Load"),
    (2, "RoundTrip"),
    (2, "Spike"),
    (2, "Endurance"),
    (3, "Volume"),
    (1, "Stress"),
    (1, "Capacity"),
    (1, "Tune"),
    (24, "Model"),
];

/// A spec with only what every simulated run needs.
pub fn base() -> Value {
    json!({
        "cluster": {"bootstrapServers": "kafka.invalid:9092"},
        "consumer": {"config": {"client.id": CONSUMER_ID}},
        "load": {"recordSize": 64},
    })
}

/// The share of the specs that have disruptions, in percent.
const WITH_DISRUPTIONS: u64 = 20;

pub fn random_spec(random: &mut Random, seed: u64, brokers: u64) -> (Value, Plan) {
    // It is decided once, since the plan refuses so many of these specs that they would otherwise be rare.
    let has_disruptions = seed % 100 < WITH_DISRUPTIONS;
    loop {
        let mut spec = base();
        let test_type = random.weighted(&TYPES);
        spec["type"] = json!(test_type);
        add_faults(&mut spec, random);
        add_load(&mut spec, random, test_type);
        add_records(&mut spec, random);
        add_topic(&mut spec, random, brokers);
        add_producer(&mut spec, random);
        add_consumer(&mut spec, random);
        add_thresholds(&mut spec, random, brokers);
        if has_disruptions {
            add_disruptions(&mut spec, random);
        }
        if let Ok(plan) = Plan::new(&spec) {
            return (spec, plan);
        }
    }
}

fn add_disruptions(spec: &mut Value, random: &mut Random) {
    let steps: Vec<_> = (0..random.weighted(&[(5, 1), (3, 2), (1, 3)])).map(|_| random_step(random)).collect();
    spec["disruptions"] = json!(steps);
    spec["disruptionOptions"] = json!({"patience": "20s"});
    spec["consumer"]["config"]["session.timeout.ms"] = json!(1_000);
    if random.percent(25) {
        spec["consumer"]["group"] = json!("named");
        spec["load"]["workers"] = json!(2);
    }
    // Most loads go on until the last step is over. The others may end in the middle of one.
    let load = spec["load"].as_object_mut().expect("the base has a load");
    if load.contains_key("records") && random.percent(85) {
        load.remove("records");
        load.insert("rate".to_owned(), json!(random.number(20..=40)));
    }
    if let Some(keys) = load.get_mut("keys").filter(|_| random.percent(80)) {
        keys["count"] = json!(100);
    }
}

fn random_step(random: &mut Random) -> Value {
    let mut step = match random.number(1..=6) {
        1 => json!({"action": "AddPartitions", "count": random.number(1..=3)}),
        2 => json!({"action": "RestartConsumers", "clean": random.percent(50)}),
        3 => json!({"action": "MoveLeaders"}),
        4 => json!({"action": "Reassign"}),
        _ => random_broker_step(random),
    };
    step["after"] = json!(format!("{}ms", random.number(1..=400)));
    step["repeat"] = json!(random.weighted(&[(5, 1), (1, 2)]));
    step["overlap"] = json!(random.percent(25));
    if step["overlap"] == true {
        step["duration"].take();
    }
    step
}

fn random_broker_step(random: &mut Random) -> Value {
    let from = [&["Brokers", "Controllers"][..], &["Brokers"], &["Clients"], &["Clients"], &["Controllers"]];
    let from = random.one_of(&from);
    let program = random.weighted(&[(8, STOP), (1, DO_NOTHING), (1, FAIL)]);
    let mut step = match random.number(1..=6) {
        1 | 2 => json!({"action": "Command", "command": [program], "undo": ["start"]}),
        3 | 4 => json!({"action": "Isolate", "from": from}),
        5 => json!({"action": "Delay", "from": from, "delay": format!("{}ms", random.number(1..=80))}),
        _ => json!({"action": "DropPackets", "from": from, "percent": 5}),
    };
    step["target"] = match random.number(1..=4) {
        1 => json!({"leaderOf": 0}),
        2 => json!({"controller": "Active"}),
        3 => json!({"brokers": [1, random.number(2..=3)]}),
        _ => json!({"random": random.number(0..=9)}),
    };
    step["duration"] = json!(format!("{}ms", random.number(400..=2_500)));
    if random.percent(40) {
        step["thresholds"] = json!({"maxProduceStall": "1s"});
    }
    step
}

fn add_faults(spec: &mut Value, random: &mut Random) {
    let once = [
        ("CommitUnknown", "produce"),
        ("CommitUnknown", "commit"),
        ("CommitUnknown", "abort"),
        ("Conflict", "commit"),
        ("Conflict", "commit"),
        ("TransactionTooOld", "begin"),
        ("ReadError", "read"),
        ("ReadError", "audit"),
    ];
    spec["faults"] = match random.number(1..=100) {
        1..=12 => json!({"preset": random.one_of(&["RetryHeavy", "RetryVeryHeavy", "All"])}),
        13..=30 => {
            let (fault, operation) = random.one_of(&once);
            let occurrence = if operation == "audit" { 1 } else { random.number(1..=3) };
            json!({"once": [{"fault": fault, "operation": operation, "occurrence": occurrence}]})
        }
        31..=32 => json!({"sweep": true}),
        _ => return,
    };
}

fn add_load(spec: &mut Value, random: &mut Random, test_type: &str) {
    let is_sweep = spec["faults"]["sweep"] == true;
    let load = &mut spec["load"];
    match test_type {
        "Stress" | "Capacity" => {
            load["rate"] = json!(40);
            load["maxRate"] = json!(random.one_of(&[60, 400]));
            load["duration"] = json!("500ms");
        }
        "Spike" | "Volume" | "Endurance" | "Tune" => {
            load["rate"] = json!(random.number(20..=40));
            load["duration"] = json!(format!("{}ms", random.number(400..=1_000)));
        }
        _ if is_sweep => load["records"] = json!(random.number(2..=4)),
        "Load" if random.percent(70) => {
            let stages: Vec<_> = (0..random.number(2..=3)).map(|index| random_stage(random, index)).collect();
            load["stages"] = json!(stages);
        }
        _ => {
            load["records"] = json!(random.number(12..=60));
            load["rate"] = random.one_of(&[json!(50), json!(200), json!(200), json!(1_000), json!("unlimited")]);
        }
    }
    if random.percent(12) {
        load["workers"] = json!(random.number(2..=3));
    }
    if test_type == "Tune" {
        spec["tune"] = json!({"producer": {"linger.ms": [0, 10]}, "repeats": random.number(1..=2)});
    }
    if test_type == "Model" {
        let (keys, writers, verify_every) = (random.number(4..=20), random.number(1..=2), random.number(15..=60));
        spec["model"] = json!({"keys": keys, "writers": writers, "verifyEvery": verify_every});
    }
}

fn random_stage(random: &mut Random, index: u64) -> Value {
    let mut stage = json!({"rate": random.number(20..=100), "duration": format!("{}ms", random.number(200..=500))});
    if random.percent(30) {
        stage["rampTo"] = json!(random.number(20..=100));
    }
    stage["warmUp"] = json!(index == 0 && random.percent(30));
    stage["pauseConsumers"] = json!(random.percent(20));
    stage
}

fn add_records(spec: &mut Value, random: &mut Random) {
    let load = &mut spec["load"];
    if random.percent(20) {
        load["maxRecordSize"] = json!(200);
    }
    if random.percent(20) {
        load["keys"] = json!({"count": random.number(1..=20), "distribution": random.one_of(&["Uniform", "Skewed"])});
    }
    if random.percent(10) {
        load["headers"] = json!({"team": "payments"});
    }
}

fn add_topic(spec: &mut Value, random: &mut Random, brokers: u64) {
    spec["topic"] = json!({"config": {}});
    let topic = &mut spec["topic"];
    if random.percent(90) {
        topic["partitions"] = json!(random.number(1..=4));
    }
    if random.percent(20) {
        topic["replicationFactor"] = json!(random.number(1..=brokers.max(2)));
    }
    if random.percent(40) {
        topic["config"]["min.insync.replicas"] = json!(brokers.min(2));
    }
    match random.number(1..=100) {
        1..=4 => topic["config"]["retention.ms"] = json!(random.number(200..=2_000)),
        5..=8 => topic["config"]["retention.bytes"] = json!(random.number(1_000..=6_000)),
        _ => {}
    }
    let is_mirrored = random.percent(12);
    if is_mirrored || random.percent(10) {
        topic["name"] = json!("named");
    }
    if is_mirrored {
        spec["readFrom"] = json!({"topic": "mirrored", "patience": "6s"});
    }
    if random.percent(15) {
        spec["audit"] = json!({"replicas": random.one_of(&["All", "Leader"])});
    }
}

fn add_producer(spec: &mut Value, random: &mut Random) {
    if random.percent(15) {
        spec["client"] = json!("Native");
    }
    spec["producer"] = json!({"config": {"delivery.timeout.ms": random.one_of(&[1_500, 4_000, 8_000])}});
    let producer = &mut spec["producer"];
    if random.percent(20) {
        producer["count"] = json!(2);
    }
    match random.number(1..=100) {
        1..=8 => producer["config"]["acks"] = json!(1),
        9..=10 => producer["config"]["acks"] = json!(0),
        11..=18 => producer["config"]["enable.idempotence"] = json!(false),
        _ => {}
    }
    if random.percent(50) {
        producer["transactions"] = json!({
            "records": random.number(2..=12),
            "abortPercent": random.one_of(&[0, 30, 50]),
            "exactlyOnce": random.percent(30),
        });
    }
}

fn add_consumer(spec: &mut Value, random: &mut Random) {
    let consumer = &mut spec["consumer"];
    match random.number(1..=10) {
        1 => consumer["assign"] = json!(true),
        2 => consumer["group"] = json!("named"),
        _ => {}
    }
    if random.percent(15) {
        consumer["groups"] = json!(2);
    }
    if random.percent(20) {
        consumer["count"] = json!(2);
    }
    if random.percent(12) {
        consumer["config"]["isolation.level"] = json!("read_uncommitted");
    }
}

fn add_thresholds(spec: &mut Value, random: &mut Random, brokers: u64) {
    let limit = json!(format!("{}ms", random.number(300..=1_500)));
    let choices = [
        (8, "maxLost", json!(random.number(1..=6))),
        (12, "maxDuplicated", json!(random.number(1..=30))),
        (6, "maxReordered", json!(random.number(1..=6))),
        (6, "maxCorrupted", json!(random.number(1..=6))),
        (20, "maxUnacknowledged", json!(random.number(1..=60))),
        (10, "maxAckLatency", json!({random.one_of(&["max", "p99"]): limit})),
        (10, "maxEndToEndLatency", json!({random.one_of(&["max", "p99"]): limit})),
        (10, "maxStall", limit),
        (10, "minThroughput", json!(random.number(10..=150))),
        (4, "regression", json!({})),
        (2, "minBrokers", json!(brokers)),
    ];
    spec["thresholds"] = json!({});
    for (chance, field, value) in choices {
        if random.percent(chance) {
            spec["thresholds"][field] = value;
        }
    }
}
