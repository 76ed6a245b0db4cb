use super::*;

fn read(yaml: &str) -> anyhow::Result<Vec<ImportedTest>> {
    import(serde_saphyr::from_multiple(yaml).unwrap(), "file", "k:1")
}

fn one(yaml: &str) -> ImportedTest {
    read(yaml).unwrap().remove(0)
}

fn refusal(yaml: &str) -> String {
    format!("{:#}", read(yaml).err().unwrap())
}

#[test]
fn both_vocabularies_make_the_same_test() {
    let file = one(
        "scenarios: [{name: My Gate, type: load, spec: {records: 5e4, recordSizeBytes: 512, durationSeconds: 60, targetThroughput: '2000', parallelProducers: 2, acks: -1}}]",
    );
    let api = one(
        "{name: My Gate, type: LOAD, spec: {numRecords: 50000, recordSize: 512, durationMs: 60000, throughput: 2000, numProducers: 2, acks: all}}",
    );
    assert_eq!((&file.name, &file.spec, file.notes.len()), (&"my-gate".to_owned(), &api.spec, 1));
    assert_eq!(file.spec["load"], json!({"records": 50_000, "recordSize": 512, "duration": "1m", "rate": 2_000}));
    assert!(refusal("{type: LOAD, spec: {records: 1, numRecords: 2}}").contains("spec.numRecords and spec.records"));
    assert!(refusal("{type: LOAD, spec: {records: '1,000'}}").contains("spec.records: must be a plain number"));
}

#[test]
fn every_type_becomes_a_test_that_can_run_or_is_refused_by_name() {
    for kind in [
        "LOAD",
        "STRESS",
        "SPIKE",
        "ENDURANCE",
        "VOLUME",
        "CAPACITY",
        "round-trip",
        "INTEGRITY",
        "TUNE_ACKS",
        "TUNE_BATCHING",
        "TUNE_COMPRESSION",
    ] {
        let spec = "{records: 1000, durationSeconds: 60, targetThroughput: 500, consumerGroup: g, fetchMaxWaitMs: 9, numConsumers: 64}";
        for spec in ["{}", spec] {
            assert!(
                Plan::new(&one(&format!("{{type: {kind}, spec: {spec}, validate: {{maxP99LatencyMs: 50}}}}")).spec)
                    .is_ok()
            );
        }
    }
    for kind in ["TUNE_PARTITIONS", "TUNE_REPLICATION", "INTEGRATION_CDC", "LAOD"] {
        assert!(refusal(&format!("type: {kind}")).contains(kind));
    }
}

#[test]
fn gates_become_thresholds_and_the_rest_is_named() {
    let gates = "maxP99LatencyMs: 12.5, minThroughputRecPerSec: 900, maxDataLossPercent: 0.1, maxErrorRate: 1.0, maxRtoMs: 0, maxAvgLatencyMs: 5, perTask: true";
    let test =
        one(&format!("{{type: INTEGRITY, spec: {{records: 10000, lingerMS: 3}}, validate: {{{gates}}}, colour: red}}"));
    assert_eq!(
        test.spec["thresholds"],
        json!({"maxAckLatency": {"p99": "12ms500us"}, "minThroughput": 900, "maxLost": 10, "maxUnacknowledged": 100})
    );
    let named = |field| test.notes.iter().any(|note| note.starts_with(field));
    assert!(
        ["spec.lingerMS", "maxAvgLatencyMs", "validate.perTask", "colour", "maxErrorRate"].into_iter().all(named)
            && test.notes.len() == 5
    );
}

#[test]
fn an_error_rate_is_a_percentage_and_a_note_says_so() {
    let file = |kind, rate| format!("{{type: {kind}, spec: {{records: 1000000}}, validate: {{maxErrorRate: {rate}}}}}");
    for (rate, records) in [("0.001", 10), ("1", 10_000), ("5", 50_000)] {
        let test = one(&file("LOAD", rate));
        assert_eq!(test.spec["thresholds"], json!({"maxUnacknowledged": records}));
        assert_eq!(
            test.notes,
            [format!("maxErrorRate: {rate} is read as a percentage, {rate}%, and not as a fraction")]
        );
    }
    // A search sends no fixed number of records, so it keeps the default of none.
    assert_eq!(one(&file("STRESS", "5.0")).spec["thresholds"], Value::Null);
    assert!(refusal(&file("LOAD", "101")).contains("maxErrorRate: must be a percentage"));
}

#[test]
fn a_target_partition_of_minus_one_is_every_partition() {
    let step = |partition: &i32| {
        format!("{{faultSpec: {{disruptionType: POD_KILL, targetTopic: t, targetPartition: {partition}}}}}")
    };
    let plan = |partitions, targets: &[i32]| {
        let steps = targets.iter().map(step).collect::<Vec<_>>().join(", ");
        format!("{{spec: {{partitions: {partitions}}}, sla: {{maxRpoMs: 1000}}, steps: [{steps}]}}")
    };
    let leaders = |test: &ImportedTest| -> Vec<u64> {
        let disruptions = test.spec["disruptions"].as_array().unwrap();
        assert!(disruptions.iter().all(|disruption| disruption["thresholds"]["maxRpo"] == "1s"));
        disruptions.iter().map(|disruption| disruption["target"]["leaderOf"].as_u64().unwrap()).collect()
    };
    assert_eq!(leaders(&one(&plan(4, &[2, -1, 1]))), [2, 0, 1, 2, 3, 1]);

    let too_many = one(&plan(24, &[-1, 20, -1]));
    assert_eq!(leaders(&too_many), [0, 1, 2, 3, 4, 5, 6, 20, 0, 1, 2, 3, 4, 5, 6]);
    assert!(too_many.notes.iter().any(|note| note.contains("only the first 7 of 24 partitions")));
    assert!(refusal(&plan(4, &[-2])).contains("targetPartition: must be a partition, or -1"));
}

#[test]
fn phases_become_stages() {
    let phases = "[{phaseType: WARMUP, durationMs: 1000, targetThroughput: 10}, {name: up, phaseType: ramp, durationMs: 2000, targetThroughput: 50}, {phaseType: SPIKE, durationMs: 500}]";
    let stages = json!([
        {"name": "warmup", "rate": 10, "duration": "1s", "warmUp": true},
        {"name": "up", "rate": 10, "rampTo": 50, "duration": "2s"},
        {"name": "spike", "rate": "unlimited", "duration": "500ms"},
    ]);
    assert_eq!(one(&format!("scenario: {{baseSpec: {{acks: 1}}, phases: {phases}}}")).spec["load"]["stages"], stages);
}

#[test]
fn faults_become_disruptions_and_a_file_of_only_others_is_refused() {
    let run = |fault: &str| {
        format!(
            "{{testRequest: {{type: LOAD, spec: {{numRecords: 9}}}}, chaosSpec: {{{fault}}}, steadyStateSec: 20, probes: [a]}}"
        )
    };
    let test =
        one(&run("experimentName: cut, disruptionType: NETWORK_PARTITION, targetBrokerId: 2, delayBeforeSec: 5"));
    assert_eq!(
        test.spec["disruptions"],
        json!([{"action": "Isolate", "after": "25s", "duration": "30s", "target": {"broker": 2}}])
    );
    assert!(
        test.name == "cut"
            && ["probes", "testRequest.spec.numRecords"]
                .iter()
                .all(|field| test.notes.iter().any(|note| note.starts_with(field)))
    );
    assert!(refusal(&run("disruptionType: CPU_STRESS")).contains("CPU_STRESS has no equivalent"));

    let plan = one(
        "{sla: {maxRpoMs: 1000}, steps: [{faultSpec: {disruptionType: LEADER_ELECTION}}, {faultSpec: {disruptionType: DISK_FILL}}]}",
    );
    assert_eq!(plan.spec["disruptions"], json!([{"action": "MoveLeaders", "thresholds": {"maxRpo": "1s"}}]));
    assert!(plan.notes.iter().any(|note| note.contains("DISK_FILL")));
}

fn with_fault(spec: &str, fault: &str) -> String {
    format!("{{testRequest: {{type: LOAD, spec: {{{spec}}}}}, chaosSpec: {{{fault}}}}}")
}

#[test]
fn latency_and_packet_loss_act_on_what_leaves_the_broker() {
    let step = |fault: &str| one(&with_fault("", &format!("targetBrokerId: 1, {fault}"))).spec["disruptions"][0].take();
    let expected = |action: &str, field: &str, value: Value, duration: &str| json!({"action": action, field: value, "direction": "Out", "duration": duration, "target": {"broker": 1}});
    assert_eq!(step("disruptionType: NETWORK_LATENCY"), expected("Delay", "delay", json!("100ms"), "30s"));
    let slow = "disruptionType: NETWORK_LATENCY, networkLatencyMs: 200, chaosDurationSec: 900";
    assert_eq!(step(slow), expected("Delay", "delay", json!("200ms"), "10m"));
    let lossy = "experimentName: pod-network-loss, envOverrides: {NETWORK_PACKET_LOSS_PERCENTAGE: '5'}";
    assert_eq!(step(lossy), expected("DropPackets", "percent", json!(5.0), "30s"));
    assert!(refusal(&with_fault("", "experimentName: pod-cpu-hog")).contains("disruptionType: is required"));
}

#[test]
fn a_leader_election_moves_every_leader_of_a_topic_of_the_runs_own() {
    let test = one(&with_fault("topic: events", "disruptionType: LEADER_ELECTION, targetPartition: 2"));
    assert_eq!(test.spec["disruptions"], json!([{"action": "MoveLeaders"}]));
    assert_eq!(test.spec["topic"].get("name"), None);
    for start in ["LEADER_ELECTION becomes", "chaosSpec.targetPartition", "topic: \"events\" is left out"] {
        assert!(test.notes.iter().any(|note| note.starts_with(start)), "{start}: {:?}", test.notes);
    }
    assert_eq!(one(&with_fault("topic: events", "disruptionType: POD_KILL")).spec["topic"]["name"], "events");
}

#[test]
fn a_rate_that_the_import_chooses_is_above_the_throughput_threshold() {
    let plan = |sla: &str| one(&format!("{{sla: {{{sla}}}, steps: [{{faultSpec: {{disruptionType: POD_KILL}}}}]}}"));
    assert_eq!(plan("").spec["load"]["rate"], 1_000);
    let faster = plan("minThroughputRecPerSec: 4000");
    assert_eq!(faster.spec["load"]["rate"], 5_000);
    assert!(faster.notes.iter().any(|note| note.contains("5,000 records a second")), "{:?}", faster.notes);
}

#[test]
fn phases_and_a_fault_become_stages_and_a_disruption() {
    let phases = "[{durationSeconds: 60, targetThroughput: 10}, {durationSeconds: 60, targetThroughput: 50}]";
    let test = one(&format!("{{testRequest: {{phases: {phases}}}, chaosSpec: {{disruptionType: POD_KILL}}}}"));
    assert_eq!(test.spec["load"]["stages"][1]["rate"], 50);
    assert_eq!(test.spec["disruptions"][0]["action"], "Crash");
}
