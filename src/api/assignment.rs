//! A runner's assignment, and the commands that the operator sends to a runner.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Baseline, Leftover, Run};

/// The environment variable that carries a pod's [`Assignment`].
pub const ASSIGNMENT_VARIABLE: &str = "KAFKATEST_ASSIGNMENT";
/// The pod annotation that carries a [`Command`], and the file in which the runner sees it.
pub const COMMAND_ANNOTATION: &str = "kafkatest.dev/command";
pub const COMMAND_FOLDER: &str = "/etc/kafkatest";
pub const COMMAND_FILE: &str = "command";
/// Where a runner finds each Secret, as a folder of its keys.
pub const SECRETS_FOLDER: &str = "/var/run/kafkatest";

/// Everything that a runner needs to know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assignment {
    pub run_id: String,
    pub topic: String,
    /// The consumer groups. Empty if the consumers assign their own partitions.
    pub groups: Vec<String>,
    /// An exactly-once test's input topic, and its processor's group.
    pub input: Option<String>,
    pub spec: Value,
    /// What earlier runs of the test left behind, for this run to remove.
    pub leftovers: Vec<Leftover>,
    pub baseline: Option<Baseline>,
    /// The folder that has a subfolder for each Secret.
    pub secrets: Option<std::path::PathBuf>,
}

impl Assignment {
    pub fn new(run: &Run, spec: &Value, leftovers: Vec<Leftover>) -> Self {
        Self {
            run_id: run.id.clone(),
            topic: run.topic.clone().unwrap_or_default(),
            groups: run.groups().cloned().collect(),
            input: run.input.clone(),
            spec: run.resolve(spec),
            leftovers,
            baseline: None,
            secrets: None,
        }
    }

    /// The run's topic, and with exactly-once its input.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        [self.topic.as_str()].into_iter().chain(self.input.as_deref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Command {
    Cancel,
    Finish,
    Step(Order),
    Mark(super::Mark),
}

impl Command {
    pub fn to_text(self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn from_text(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

/// Tells each worker what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    /// Counts from 1.
    pub number: usize,
    pub step: Step,
    pub issued_at: Timestamp,
    /// When the step's load begins. Only these two times pass between the clocks of several pods.
    pub start_at: Timestamp,
}

/// One load and its audit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// The plan's whole load.
    Whole,
    /// A trial at this rate, in records a second.
    Probe(u64),
    /// A longer trial, which confirms this rate.
    Confirm(u64),
    /// A trial of a Tune test's settings with this index.
    Combination(usize),
    /// The load again, with the fault of a fault sweep that has this index.
    SweepCase(usize),
}
