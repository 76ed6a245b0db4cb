//! Converts the fault of a Kates resilience file, or the steps of a disruption plan, to `spec.disruptions`.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{
    fields::Fields,
    imported::{ImportedTest, spec_duration},
};
use crate::api::{Action, MAX_DISRUPTIONS};

const DEFAULT_FREEZE_SECONDS: f64 = 30.0;
const MAX_FREEZE_SECONDS: f64 = 600.0;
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
    if !disruptions.is_empty() {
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

fn read_fault(test: &mut ImportedTest, mut fault: Fields, steady_seconds: Option<f64>) -> anyhow::Result<Converted> {
    let kind = fault.constant("disruptionType")?.context("disruptionType: is required, such as POD_KILL")?;
    if let Some(label) = fault.text(&["targetLabel"])?
        && !BROKER_LABEL_WORDS.iter().any(|word| label.contains(word))
    {
        return Ok(Converted::Unsupported(format!("{kind} of pods that are not brokers ({label})")));
    }
    if kind != "ROLLING_RESTART" && fault.boolean("targetAll")? == Some(true) {
        return Ok(Converted::Unsupported(format!("{kind} of all pods at once")));
    }
    let action = match kind.as_str() {
        "ROLLING_RESTART" => Action::Roll,
        "POD_DELETE" => Action::Evict,
        "POD_KILL" | "LEADER_ELECTION" => {
            test.note(format!("{kind} becomes Crash, a real SIGKILL; Kates deletes the pod, which is a clean stop"));
            Action::Crash
        }
        "NETWORK_PARTITION" => {
            test.note(format!("{kind} becomes Freeze, which looks the same to the other brokers"));
            Action::Freeze
        }
        _ => return Ok(Converted::Unsupported(kind)),
    };
    test.set_name_if_empty(fault.text(&["experimentName"])?);

    let mut disruption = json!({"action": action});
    let wait_seconds = steady_seconds.unwrap_or(0.0) + fault.positive(&["delayBeforeSec"])?.unwrap_or(0.0);
    if wait_seconds > 0.0 {
        disruption["after"] = json!(spec_duration(wait_seconds * 1e3));
    }
    if action == Action::Freeze {
        let seconds = fault.positive(&["chaosDurationSec"])?.unwrap_or(DEFAULT_FREEZE_SECONDS);
        if seconds > MAX_FREEZE_SECONDS {
            test.note(format!("chaosDurationSec: {seconds} is lowered to {MAX_FREEZE_SECONDS}, the longest freeze"));
        }
        disruption["duration"] = json!(spec_duration(seconds.min(MAX_FREEZE_SECONDS) * 1e3));
    }
    if action != Action::Roll {
        disruption["target"] = read_target(test, &mut fault, &kind)?;
    }
    fault.note_unread(&mut test.notes);
    Ok(Converted::Disruption(disruption))
}

fn read_target(test: &mut ImportedTest, fault: &mut Fields, kind: &str) -> anyhow::Result<Value> {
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
    let topic = fault.text(&["targetTopic"])?;
    if let Some(topic) = &topic {
        test.note(format!("targetTopic: {topic} becomes the run's own topic, since that is where the load is"));
    }
    if topic.is_some() || kind == "LEADER_ELECTION" {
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
