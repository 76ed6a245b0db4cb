//! A Kates resilience run's fault, or a disruption plan's steps.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{Imported, fields::Fields, span};

impl Imported {
    /// Returns `spec.disruptions`. A file whose faults all lack an equivalent is refused.
    pub(super) fn read_chaos(&mut self, entry: &mut Fields) -> anyhow::Result<Vec<Value>> {
        let (mut steps, mut lacking) = (Vec::new(), Vec::new());
        if entry.has("chaosSpec") {
            let (fault, calm) = (entry.part(&["chaosSpec"])?, entry.positive(&["steadyStateSec"])?);
            self.set("disruptionOptions/patience", entry.positive(&["maxRecoveryWaitSec"])?.map(|it| span(it * 1e3)));
            self.read_fault(fault, calm)?.map_or_else(|kind| lacking.push(kind), |step| steps.push(step));
        }
        for mut step in entry.parts("steps")? {
            let (fault, calm) = (step.part(&["faultSpec"])?, step.positive(&["steadyStateSec"])?);
            self.read_fault(fault, calm)?.map_or_else(|kind| lacking.push(kind), |step| steps.push(step));
            if step.flag("requireRecovery")? == Some(false) {
                self.note("requireRecovery: false is left out: each strike waits for the cluster to recover");
            }
            // Strikes are named by what they hit.
            step.text(&["name"])?;
            step.close(&mut self.notes);
        }
        ensure!(
            lacking.is_empty() || !steps.is_empty(),
            "{} has no equivalent: run that fault with your own chaos tool around a Load test, and end the load with kafkatest finish",
            lacking.join(" and ")
        );
        self.notes
            .extend(lacking.iter().map(|kind| format!("the step with {kind} has no equivalent, and is left out")));
        if !steps.is_empty() {
            self.note("any targetLabel is left out: which pods may be hit is the administrator's choice, in the install's disruptions");
        }
        Ok(steps)
    }

    /// The inner error names a fault that we lack.
    fn read_fault(&mut self, mut fault: Fields, calm: Option<f64>) -> anyhow::Result<Result<Value, String>> {
        let kind = fault.word("disruptionType")?.context("disruptionType: is required, such as POD_KILL")?;
        let stranger = fault
            .text(&["targetLabel"])?
            .filter(|label| !["kafka", "broker", "strimzi"].iter().any(|word| label.contains(word)));
        let action = match kind.as_str() {
            _ if stranger.is_some() => {
                return Ok(Err(format!("{kind} of pods that are not brokers ({})", stranger.unwrap_or_default())));
            }
            "ROLLING_RESTART" => "Roll",
            _ if fault.flag("targetAll")? == Some(true) => return Ok(Err(format!("{kind} of all pods at once"))),
            "POD_KILL" | "LEADER_ELECTION" => "Crash",
            "POD_DELETE" => "Evict",
            "NETWORK_PARTITION" => "Freeze",
            _ => return Ok(Err(kind)),
        };
        match action {
            "Crash" => {
                self.note(format!("{kind} becomes Crash, a real SIGKILL; Kates deletes the pod, which is a clean stop"))
            }
            "Freeze" => self.note(format!("{kind} becomes Freeze, which looks the same to the other brokers")),
            _ => {}
        }
        let name = fault.text(&["experimentName"])?;
        self.name = name.filter(|_| self.name.is_empty()).unwrap_or(self.name.clone());
        let mut step = json!({"action": action});
        if let Some(seconds) = calm.into_iter().chain(fault.positive(&["delayBeforeSec"])?).reduce(|a, b| a + b) {
            step["after"] = json!(span(seconds * 1e3));
        }
        if action == "Freeze" {
            let seconds = fault.positive(&["chaosDurationSec"])?.unwrap_or(30.0);
            (seconds > 600.0)
                .then(|| self.note(format!("chaosDurationSec: {seconds} is lowered to 600, the longest freeze")));
            step["duration"] = json!(span(seconds.min(600.0) * 1e3));
        }
        if action != "Roll" {
            step["target"] = self.read_target(&mut fault, kind == "LEADER_ELECTION")?;
        }
        fault.close(&mut self.notes);
        Ok(Ok(step))
    }

    fn read_target(&mut self, fault: &mut Fields, wants_leader: bool) -> anyhow::Result<Value> {
        if let Some(id) = fault.whole(&["targetBrokerId"])?.filter(|&id| id >= 0) {
            return Ok(json!({"broker": id}));
        }
        if let Some(pod) = fault.text(&["targetPod"])? {
            let id: u32 = pod
                .rsplit('-')
                .next()
                .and_then(|it| it.parse().ok())
                .with_context(|| format!("targetPod: {pod:?} does not end in a broker's id; use targetBrokerId"))?;
            self.note(format!("targetPod: {pod} is taken to be broker {id}, as in Strimzi"));
            return Ok(json!({"broker": id}));
        }
        let topic = fault.text(&["targetTopic"])?;
        topic.as_ref().inspect(|topic| {
            self.note(format!("targetTopic: {topic} becomes the run's own topic, since that is where the load is"))
        });
        Ok(match topic.is_some() || wants_leader {
            true => json!({"leaderOf": fault.whole(&["targetPartition"])?.unwrap_or(0)}),
            false => json!({"random": 1}),
        })
    }
}
