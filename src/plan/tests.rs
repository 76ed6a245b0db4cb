use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::*;

/// A spec from the YAML of everything but its cluster, unless the YAML begins with a sandbox.
pub fn spec(yaml: &str) -> Value {
    let cluster = if yaml.starts_with("cluster: {sandbox") { "" } else { "cluster: {bootstrapServers: 'kafka:9092'}" };
    serde_saphyr::from_str(&format!("{cluster}\n{yaml}")).unwrap()
}

pub fn plan(yaml: &str) -> Plan {
    Plan::new(&spec(yaml)).unwrap()
}

#[test]
fn the_smallest_spec_is_a_safe_integrity_test() {
    let plan = plan("");
    let load = &plan.load;
    assert_eq!((load.planned_records(), load.rate(), load.record.max_size), (Some(100_000), Some(20_000.0), 1024));
    assert_eq!((plan.producer.acks, plan.producer.idempotent), (Acks::All, true));
}

#[test]
fn presets_bound_the_bytes_that_large_records_or_no_rate_would_write() {
    let large = plan("load: {recordSize: 1Mi}").load;
    assert_eq!((large.planned_records(), large.rate()), (Some(1024), Some(19.0)));
    assert_eq!(plan("type: Load\nload: {rate: unlimited}").load.planned_records(), Some(1 << 20));
    for fast in [
        "type: Spike\nload: {rate: 1000000}",
        "type: Volume\nload: {rate: 5GB/s}",
        "type: Load\nload: {duration: 1d, maxBytes: 1Gi}",
    ] {
        assert!((1 << 29..=1 << 30).contains(&plan(fast).planned_bytes().unwrap()), "{fast}");
    }
}

#[test]
fn every_type_needs_nothing_but_its_name_and_has_a_ceiling() {
    for (name, minutes, gib) in [
        ("RoundTrip", 1, 1),
        ("Stress", 1, 32),
        ("Spike", 1, 1),
        ("Endurance", 60, 4),
        ("Volume", 1, 1),
        ("Capacity", 1, 32),
        ("Tune", 1, 16),
    ] {
        let plan = plan(&format!("type: {name}"));
        assert!(
            plan.load.length().unwrap().as_secs() <= minutes * 60 && plan.planned_bytes().unwrap() <= gib << 30,
            "{name}"
        );
        assert_eq!(plan.describe()["writesAtMostBytes"], plan.planned_bytes().unwrap());
    }
    assert_eq!(plan("type: RoundTrip").producer.properties.get("linger.ms"), Some("0"));
}

#[test]
fn a_rate_in_bytes_follows_the_mean_record() {
    let load = plan("load: {rate: 3MiB/s, recordSize: 1Mi, maxRecordSize: 3Mi, duration: 10s}").load;
    assert_eq!((load.rate(), load.planned_records()), (Some(1.5), Some(15)));
}

#[test]
fn an_end_that_the_user_gives_replaces_the_presets() {
    assert_eq!(plan("load: {duration: 1h}").load.planned_records(), Some(72_000_000));
    assert_eq!(plan("type: Load\nload: {records: 6000000}").load.length(), Some(Duration::from_secs(600)));
}

#[test]
fn workers_and_read_from_combine_with_other_features() {
    const MIRROR: &str = "topic: {name: a}\nreadFrom: {topic: b}";
    for feature in ["disruptions: [{action: Crash}]", "faults: {preset: All}", MIRROR] {
        let plan = plan(&format!("load: {{workers: 3}}\n{feature}"));
        assert!(plan.is_coordinated() && plan.reads_by_assignment(), "{feature}");
    }
    assert!(plan("load: {workers: 3}\nproducer: {transactions: {exactlyOnce: true}}").is_exactly_once());
    assert!(!plan("load: {workers: 3}\nconsumer: {group: shared}").reads_by_assignment());
    let mirrored = plan(&format!("{MIRROR}\nproducer: {{transactions: {{}}}}\nfaults: {{preset: All}}"));
    assert!(mirrored.read_from().is_some() && mirrored.load_transactions().is_some() && !mirrored.is_coordinated());
}

#[test]
fn disruptions_end_only_an_open_ended_load() {
    let disrupted = |yaml: &str| plan(&format!("disruptions: [{{action: Crash}}]\n{yaml}"));
    for yaml in ["", "type: Load\nload: {duration: 1h}", "load: {rate: unlimited, duration: 1h}"] {
        let plan = disrupted(yaml);
        assert!(plan.disruptions.as_ref().unwrap().ends_load && plan.planned_bytes() <= Some(32 << 30), "{yaml}");
        assert!(plan.planned_bytes().is_some(), "{yaml}");
    }
    for yaml in [
        "type: Spike",
        "type: Endurance",
        "type: Volume",
        "load: {records: 100000, rate: 1000}",
        "load: {stages: [{rate: 10, duration: 1m}]}",
    ] {
        let with_disruptions = disrupted(yaml);
        assert!(!with_disruptions.disruptions.unwrap().ends_load, "{yaml}");
        assert_eq!(with_disruptions.load, plan(yaml).load, "{yaml}");
    }
    let too_short = Plan::new(&spec("type: Spike\ndisruptions: [{action: Crash, repeat: 4}]")).unwrap_err().0;
    assert!(too_short.starts_with("spec.load: takes 60 s, and the disruptions need more than 60 s"), "{too_short}");
}

#[test]
fn the_timeout_follows_the_plan() {
    assert!(plan("load: {duration: 3d}").timeout > Duration::from_secs(3 * 24 * 3600));
}

#[test]
fn addresses_are_read_as_people_type_them() {
    let bootstrap_servers = |typed| {
        let mut connection = Connection::default();
        connection.set_servers(typed).map(|()| connection.servers)
    };
    let read = |typed| bootstrap_servers(typed).unwrap();
    assert_eq!(read("PLAINTEXT://a:1, b:2 ,\n c,"), "a:1,b:2,c:9092");
    assert_eq!(read("[::1]:9093,[::1]"), "[::1]:9093,[::1]:9092");
    for bad in ["", " , ", "a:b", "a:0", "a:70000", "SASL_SSL://a:1", "a:1;b:2", ":9092"] {
        assert!(bootstrap_servers(bad).is_err(), "{bad}");
    }
}

#[test]
fn java_names_and_loose_values_work() {
    let plan = plan(
        "producer: {config: {acks: 1, max.request.size: '2000000', buffer.memory: 33554432, compression.type: LZ4}}
consumer: {config: {fetch.max.wait.ms: 20}}",
    );
    let producer = &plan.producer.properties;
    assert_eq!((plan.producer.acks, plan.producer.idempotent), (Acks::Leader, false));
    assert_eq!(producer.get("message.max.bytes"), Some("2000000"));
    assert_eq!(producer.get("queue.buffering.max.kbytes"), Some("32768"));
    assert_eq!(producer.get("compression.type"), Some("lz4"));
    assert_eq!(plan.consumer.properties.get("fetch.wait.max.ms"), Some("20"));
}

#[test]
fn a_bad_spec_is_refused_by_its_field() {
    for (yaml, start) in [
        ("load: {recrods: 5}", "spec.load.recrods: unknown field"),
        ("load: {records: -5}", "spec.load.records: "),
        ("load: {records: 0}", "spec.load.records: must be from 1"),
        ("load: {recordSize: 10}", "spec.load.recordSize: must be from 48"),
        ("load: {duration: 31d}", "spec.load: would take more"),
        ("load: {workers: 101}", "spec.load.workers: must be from 1 to 100"),
        ("load: {workers: 4}\ntopic: {partitions: 3}", "spec.topic.partitions: must be at least"),
        ("load: {workers: 2}\nfaults: {sweep: true}", "spec.load.workers: must be 1"),
        ("topic: {partitions: 10001}", "spec.topic.partitions: must be from 1 to 10000"),
        ("load: {recordSize: 101Mi}", "spec.load.recordSize: must be from 48"),
        ("load: {maxRecordSize: 100}", "spec.load.maxRecordSize: must be at least"),
        ("load: {rate: 5, stages: [{rate: 1, duration: 1s}]}", "spec.load.stages: stages set the rate and the length"),
        ("load: {stages: [{rate: 1, duration: 20d}, {rate: 1, duration: 20d}]}", "spec.load: would take more"),
        ("load: {stages: [{rate: 1, duration: 1s, warmUp: true}]}", "spec.load.stages: only the first"),
        ("load: {stages: [{rate: 1, rampTo: unlimited, duration: 1s}]}", "spec.load.stages[0].rampTo: "),
        ("load: {maxRate: 50000}", "spec.load.maxRate: has no effect"),
        ("type: Spike\nload: {stages: [{rate: 1, duration: 1s}]}", "spec.load.stages: a Spike needs"),
        ("type: Capacity\nload: {maxBytes: 1Mi}", "spec.load.maxBytes: must be at least"),
        ("type: Tune\ntune: {producer: {acks: [1, 7]}}", "spec.tune: with acks=7: "),
        ("type: Tune\ntune: {producer: {linger.ms: [1]}}", "spec.tune: must list from 2"),
        ("tune: {}", "spec.tune: has no effect"),
        ("load: {duration: 1m}\ntimeout: 30s", "spec.timeout: must be longer"),
        ("topic: {allowForeignRecords: true}", "spec.topic.allowForeignRecords: has no effect"),
        ("topic: {name: __consumer_offsets}", "spec.topic.name: "),
        ("topic: {config: {cleanup.policy: compact}}", "spec.topic.config: cleanup.policy"),
        ("topic: {partitions: 2}\nconsumer: {count: 3}", "spec.consumer.count: must be at most"),
        ("producer: {config: {plugin.library.paths: x}}", "spec.producer.config: \"plugin.library.paths\" is not"),
        ("producer: {config: {acks: 2}}", "spec.producer.config: acks must be one of"),
        ("producer: {config: {acks: 1, request.required.acks: all}}", "spec.producer.config: acks is set twice"),
        ("producer: {config: {acks: 1, enable.idempotence: true}}", "spec.producer.config: enable.idempotence"),
        ("consumer: {config: {auto.offset.reset: earliest}}", "spec.consumer.config: "),
        ("thresholds: {minThroughput: 30000}", "spec.thresholds.minThroughput: must be below"),
        ("thresholds: {maxAckLatency: {}}", "spec.thresholds.maxAckLatency: needs"),
        ("producer: {config: {transactional.id: payments}}", "spec.producer.config: \"transactional.id\" is not"),
        ("producer: {config: {transaction.timeout.ms: 5000}}", "spec.producer.config: transaction.timeout.ms has no"),
        ("producer: {config: {acks: 1}, transactions: {}}", "spec.producer.transactions: need"),
        (
            "type: Capacity\nproducer: {transactions: {}}\nthresholds: {maxAckLatency: {p99: 50ms}}",
            "spec.producer.transactions.records: ",
        ),
        (
            "producer: {transactions: {exactlyOnce: true}}\nload: {rate: 100}\nthresholds: {maxEndToEndLatency: {p99: 500ms}}",
            "spec.producer.transactions.records: ",
        ),
        (
            "producer: {transactions: {}}\nload: {stages: [{rate: 1, rampTo: 1000, duration: 1m}]}\nthresholds: {maxStall: 2s}",
            "spec.producer.transactions.records: ",
        ),
        (
            "producer: {transactions: {}}\nload: {rate: 100}\ndisruptions: [{action: Crash, thresholds: {maxLatencyAfter: {p99: 500ms}}}]",
            "spec.producer.transactions.records: ",
        ),
        ("producer: {transactions: {}}\nload: {rate: 1}", "spec.producer.transactions.records: "),
        ("faults: {rates: {Conflict: 0.1}}", "spec.faults.rates: Conflict and"),
        ("faults: {once: [{fault: ReadError, operation: produce}]}", "spec.faults.once[0].operation: "),
        ("faults: {sweep: true, preset: All}", "spec.faults.sweep: "),
        ("faults: {seed: 7}", "spec.faults.seed: has no effect"),
        ("thresholds: {maxAckLatency: {p99: , max: 1s}}", "spec.thresholds.maxAckLatency.p99: is blank"),
        ("model: {keys: 5}", "spec.model: has no effect"),
        ("pod: {annotations: {kafkatest.dev/command: finish}}", "spec.pod.annotations: "),
    ] {
        let error = Plan::new(&spec(yaml)).unwrap_err().0;
        assert!(error.starts_with(start), "{yaml}: {error}");
    }
}

#[test]
fn a_bad_connection_is_refused_by_its_field_and_a_typed_password_is_not_repeated() {
    for (cluster, start) in [
        ("sasl: {mechanism: PLAIN, username: a, password: hunter2}", "spec.cluster.sasl.password: "),
        ("sasl: {mechanism: PLAIN, username: a, password: 7654321}", "spec.cluster.sasl.password: "),
        ("sasl: {mechanism: PLAIN, username: a}", "spec.cluster.sasl: needs both"),
        ("sasl: {mechanism: AWS_MSK_IAM}", "spec.cluster.sasl: AWS_MSK_IAM needs a region"),
        ("tls: {key: {env: KEY}}", "spec.cluster.tls: mutual TLS needs"),
        ("tls: {ca: {secret: .., key: token}}", "spec.cluster.tls.ca: must be one of"),
        ("prefix: a/b", "spec.cluster.prefix: "),
    ] {
        let error =
            Plan::new(&serde_saphyr::from_str(&format!("cluster: {{bootstrapServers: a, {cluster}}}")).unwrap())
                .unwrap_err()
                .0;
        assert!(
            error.starts_with(start) && !error.contains("hunter2") && !error.contains("7654321"),
            "{cluster}: {error}"
        );
    }
}

#[test]
fn only_a_runs_own_names_have_an_expiry() {
    let now: Timestamp = "2027-01-02T03:04:00Z".parse().unwrap();
    let run = crate::api::Run { id: "0123456789abcdef".into(), ..Default::default() };
    let run = names::name_run(run, &plan("timeout: 1h"), &"a.b".repeat(80), now);
    let (topic, group) = (run.topic.unwrap(), run.group.unwrap());
    assert_eq!(names::expiry(&topic), "2027-01-09T04:04:00Z".parse().ok());
    assert!(topic == group && topic.len() < 100);
    assert!(Plan::new(&spec(&format!("topic: {{name: {topic}}}"))).is_err());
    for other in ["orders", "kafkatest-orders", "kafkatest-a-b-20200101T0000Z"] {
        assert_eq!(names::expiry(other), None, "{other}");
    }
}

#[test]
fn what_a_sandbox_is_too_small_for_is_refused() {
    for (fields, words) in [
        ("topic: {replicationFactor: 2}", "at most cluster.sandbox.brokers"),
        ("disruptions: [{action: Crash, target: {broker: 0}}]", "no broker 0"),
        ("disruptions: [{action: Crash, target: {brokers: [1, 2]}}]", "no broker 2"),
        ("disruptions: [{action: CrashZone, target: {zone: a}}]", "use zone-a"),
        ("disruptions: [{action: Crash, target: {followerOf: 0}}]", "two or more replicas"),
    ] {
        let spec = format!("{{cluster: {{sandbox: {{brokers: 1}}}}, {fields}}}");
        let error = Plan::new(&serde_saphyr::from_str(&spec).unwrap()).unwrap_err().0;
        assert!(error.contains(words), "{error}");
    }
}
