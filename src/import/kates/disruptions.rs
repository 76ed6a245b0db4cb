//! Converts the fault of a Kates resilience file, or the steps of a disruption plan, to `spec.disruptions`.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{
    fields::Fields,
    imported::{ImportedTest, spec_duration},
};
use crate::api::{Action, Direction, MAX_DISRUPTIONS};

const DEFAULT_FAULT_SECONDS: f64 = 30.0;
const MAX_FAULT_SECONDS: f64 = 600.0;
const DEFAULT_LATENCY_MILLIS: f64 = 100.0;
/// Kates has no type for packet loss. A fault with no type runs the Litmus experiment that it names.
const PACKET_LOSS_EXPERIMENT: &str = "pod-network-loss";
/// Litmus' default.
const DEFAULT_LOSS_PERCENT: f64 = 100.0;
/// This `targetPartition` stays in `leaderOf` until the number of partitions is known.
const EVERY_PARTITION: i64 = -1;
/// A `targetLabel` that has one of these words is taken to select brokers.
const BROKER_LABEL_WORDS: [&str; 3] = ["kafka", "broker", "strimzi"];

enum Converted {
    Disruption(Value),
    /// A description of a fault that has no equivalent.
    Unsupported(String),
}

/// Fails if the scenario has faults and none of them has an equivalent.
pub fn read(test: &mut ImportedTest, scenario: &mut Fields) -> anyhow::Result<Vec<Value>> {
    let mut faults = Vec::new();
    if scenario.has("chaosSpec") {
        let fault = scenario.object(&["chaosSpec"])?;
        let steady_seconds = scenario.positive(&["steadyStateSec"])?;
        let timeout = scenario.positive(&["maxRecoveryWaitSec"])?.map(|seconds| spec_duration(seconds * 1e3));
        test.set_if_some("disruptionOptions/patience", timeout);
        faults.push(read_fault(test, fault, steady_seconds)?);
    }
    for mut step in scenario.objects("steps")? {
        let fault = step.object(&["faultSpec"])?;
        faults.push(read_fault(test, fault, step.positive(&["steadyStateSec"])?)?);
        if step.boolean("requireRecovery")? == Some(false) {
            test.note("requireRecovery: false is left out: each disruption waits for the cluster to recover");
        }
        // The name needs no note: reports name a disruption by its action and target.
        step.text(&["name"])?;
        step.note_unread(&mut test.notes);
    }

    let mut disruptions = Vec::new();
    let mut unsupported = Vec::new();
    for fault in faults {
        match fault {
            Converted::Disruption(disruption) => disruptions.push(disruption),
            Converted::Unsupported(description) => unsupported.push(description),
        }
    }
    ensure!(
        unsupported.is_empty() || !disruptions.is_empty(),
        "{} has no equivalent: run that fault with your own chaos tool during a Load test, and end the load with kafkatest finish",
        unsupported.join(" and ")
    );
    for description in unsupported {
        test.note(format!("the step with {description} has no equivalent, and is left out"));
    }
    if disruptions.iter().any(|disruption| disruption["action"] != json!(Action::MoveLeaders)) {
        test.note("any targetLabel is left out: an administrator selects the pods, in the chart's disruptions value");
    }
    Ok(disruptions)
}

/// Replaces each disruption that targets every partition with one for each partition. Call this once the topic is read.
pub fn expand_every_partition(test: &mut ImportedTest) {
    let Some(disruptions) = test.spec["disruptions"].as_array().cloned() else { return };
    let targets_all = |disruption: &Value| disruption["target"]["leaderOf"] == EVERY_PARTITION;
    let to_expand = disruptions.iter().filter(|disruption| targets_all(disruption)).count();
    if to_expand == 0 {
        return;
    }
    let partitions = test.spec["topic"]["partitions"].as_u64().unwrap_or_default() as usize;
    let room = MAX_DISRUPTIONS.saturating_sub(disruptions.len() - to_expand) / to_expand;
    let covered = partitions.min(room).max(1);
    test.note(if covered < partitions {
        format!(
            "targetPartition: -1 covers only the first {covered} of {partitions} partitions, since a test has at most {MAX_DISRUPTIONS} disruptions"
        )
    } else {
        "targetPartition: -1 becomes one disruption for each partition's leader, one after another".to_owned()
    });

    let mut expanded = Vec::new();
    for mut disruption in disruptions {
        if !targets_all(&disruption) {
            expanded.push(disruption);
            continue;
        }
        for partition in 0..covered {
            disruption["target"]["leaderOf"] = json!(partition);
            expanded.push(disruption.clone());
        }
    }
    test.set("disruptions", expanded);
}

/// A test cannot move the leaders of a topic that it did not create. Call this once the topic is read.
pub fn drop_topic_name_if_leaders_move(test: &mut ImportedTest) {
    let mut disruptions = test.spec["disruptions"].as_array().into_iter().flatten();
    if disruptions.any(|disruption| disruption["action"] == json!(Action::MoveLeaders))
        && let Some(name) = test.spec["topic"].as_object_mut().and_then(|topic| topic.remove("name"))
    {
        test.note(format!("topic: {name} is left out, since MoveLeaders touches only a topic that the run creates"));
    }
}

fn read_fault(test: &mut ImportedTest, mut fault: Fields, steady_seconds: Option<f64>) -> anyhow::Result<Converted> {
    let name = fault.text(&["experimentName"])?;
    let kind = fault.constant("disruptionType")?.or(name.clone().filter(|name| name == PACKET_LOSS_EXPERIMENT));
    let kind = kind.context("disruptionType: is required, such as POD_KILL")?;
    if let Some(label) = fault.text(&["targetLabel"])?
        && !BROKER_LABEL_WORDS.iter().any(|word| label.contains(word))
    {
        return Ok(Converted::Unsupported(format!("{kind} of pods that are not brokers ({label})")));
    }
    if kind != "ROLLING_RESTART" && fault.boolean("targetAll")? == Some(true) {
        return Ok(Converted::Unsupported(format!("{kind} of all pods at once")));
    }
    let (action, mut disruption) = match kind.as_str() {
        "ROLLING_RESTART" => (Action::Roll, json!({})),
        "POD_DELETE" => (Action::Evict, json!({})),
        "POD_KILL" => {
            test.note(format!("{kind} becomes Crash, a real SIGKILL; Kates deletes the pod, which is a clean stop"));
            (Action::Crash, json!({}))
        }
        "LEADER_ELECTION" => {
            test.note(format!(
                "{kind} becomes MoveLeaders, a preferred election for every partition; Kates deletes a broker's pod, \
                 for which there is Evict"
            ));
            (Action::MoveLeaders, json!({}))
        }
        "NETWORK_PARTITION" => (Action::Isolate, json!({})),
        // Litmus delays and drops only the packets that leave a pod.
        "NETWORK_LATENCY" => {
            let delay = spec_duration(fault.positive(&["networkLatencyMs"])?.unwrap_or(DEFAULT_LATENCY_MILLIS));
            (Action::Delay, json!({"delay": delay, "direction": Direction::Out}))
        }
        PACKET_LOSS_EXPERIMENT => {
            let mut variables = fault.object(&["envOverrides"])?;
            let percent = variables.number(&["NETWORK_PACKET_LOSS_PERCENTAGE"])?.unwrap_or(DEFAULT_LOSS_PERCENT);
            variables.note_unread(&mut test.notes);
            (Action::DropPackets, json!({"percent": percent, "direction": Direction::Out}))
        }
        _ => return Ok(Converted::Unsupported(kind)),
    };
    test.set_name_if_empty(name);

    disruption["action"] = json!(action);
    let wait_seconds = steady_seconds.unwrap_or(0.0) + fault.positive(&["delayBeforeSec"])?.unwrap_or(0.0);
    if wait_seconds > 0.0 {
        disruption["after"] = json!(spec_duration(wait_seconds * 1e3));
    }
    if action.is_network() {
        disruption["duration"] = json!(read_duration(test, &mut fault)?);
    }
    if action.has_target() {
        disruption["target"] = read_target(test, &mut fault)?;
    }
    fault.note_unread(&mut test.notes);
    Ok(Converted::Disruption(disruption))
}

fn read_duration(test: &mut ImportedTest, fault: &mut Fields) -> anyhow::Result<String> {
    let seconds = fault.positive(&["chaosDurationSec"])?.unwrap_or(DEFAULT_FAULT_SECONDS);
    if seconds > MAX_FAULT_SECONDS {
        test.note(format!("chaosDurationSec: {seconds} is lowered to {MAX_FAULT_SECONDS}, the longest disruption"));
    }
    Ok(spec_duration(seconds.min(MAX_FAULT_SECONDS) * 1e3))
}

fn read_target(test: &mut ImportedTest, fault: &mut Fields) -> anyhow::Result<Value> {
    if let Some(id) = fault.integer(&["targetBrokerId"])?.filter(|&id| id >= 0) {
        return Ok(json!({"broker": id}));
    }
    if let Some(pod) = fault.text(&["targetPod"])? {
        let ordinal = pod.rsplit('-').next().and_then(|suffix| suffix.parse::<u32>().ok());
        let id =
            ordinal.with_context(|| format!("targetPod: {pod:?} does not end in a broker's id; use targetBrokerId"))?;
        test.note(format!("targetPod: {pod} is taken to be broker {id}, as in Strimzi"));
        return Ok(json!({"broker": id}));
    }
    if let Some(topic) = fault.text(&["targetTopic"])? {
        test.note(format!("targetTopic: {topic} becomes the run's own topic, since that is where the load is"));
        let partition = fault.integer(&["targetPartition"])?.unwrap_or(0);
        ensure!(
            partition >= EVERY_PARTITION,
            "targetPartition: must be a partition, or {EVERY_PARTITION} for every partition, and not {partition}"
        );
        Ok(json!({"leaderOf": partition}))
    } else {
        Ok(json!({"random": 1}))
    }
}
