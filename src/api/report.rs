//! What the operator hands a runner, and what comes back.

use jiff::Timestamp;
use kube::Resource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Baseline, Cause, Figures, KafkaTest, Leftover, PastRun, Run, Status, Verdict, text};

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
    /// One for each group of the live read, or none if it reads by assignment.
    pub groups: Vec<String>,
    /// An exactly-once test's input topic, and its processor's group.
    pub input: Option<String>,
    pub spec: Value,
    /// What earlier runs of the test left behind, for this one to remove.
    pub leftovers: Vec<Leftover>,
    pub baseline: Option<Baseline>,
    /// It holds a folder for each Secret.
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
    /// When its load begins. Only these two times pass between the clocks of several pods.
    pub start_at: Timestamp,
}

/// One load and its audit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// All that the plan has.
    Whole,
    /// A trial of so many records a second.
    Probe(u64),
    /// A longer one.
    Confirm(u64),
    /// A trial of a Tune test's settings with this index.
    Combination(usize),
}

/// How far a run has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    #[serde(flatten)]
    pub cause: Cause,
    #[serde(flatten)]
    pub figures: Figures,
    /// While a disrupted load runs: the stretch that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stretch: Option<usize>,
}

/// How a run ended. A failed test is one of these, not an error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub cause: Cause,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(default)]
    pub leftovers: Vec<Leftover>,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        self.cause.reason.verdict()
    }

    /// The verdict and the counts, small enough for a termination message.
    pub fn brief(&self) -> Self {
        let cause = self.cause.reason.because(text::line(&self.cause.message, 400));
        Self {
            cause,
            figures: Figures { not_ruled_out: None, ..self.figures.brief() },
            leftovers: self.leftovers.clone(),
        }
    }
}

impl From<Cause> for Outcome {
    fn from(cause: Cause) -> Self {
        Self { cause, figures: Figures::default(), leftovers: Vec::new() }
    }
}

/// The whole of a finished run, as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub test: String,
    pub run: Run,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Absent if the test had changed by the time that the run ended.
    pub spec: Option<Value>,
}

impl Report {
    /// Of a status that has a verdict. It holds no more than that does.
    pub fn of_status(test: &str, spec: Option<Value>, status: Status) -> Option<Self> {
        let cause = status.reason?.because(status.message?);
        let outcome = Outcome { cause, figures: status.figures, leftovers: status.leftovers };
        Some(Self { test: test.to_owned(), run: status.run?, verdict: status.verdict?, outcome, spec })
    }

    /// The test with its status. Nothing is cut from that.
    pub fn resource(&self) -> Value {
        let mut status = Status { observed_generation: 1, run: Some(self.run.clone()), ..Status::default() };
        status.show_outcome(&self.outcome, self.run.finished_at.unwrap_or_default());
        let status =
            Status { figures: self.outcome.figures.clone(), leftovers: self.outcome.leftovers.clone(), ..status };
        serde_json::json!({
            "apiVersion": KafkaTest::api_version(&()),
            "kind": KafkaTest::kind(&()),
            "metadata": {"name": self.test},
            "spec": self.spec,
            "status": status,
        })
    }

    pub fn past(&self) -> PastRun {
        PastRun::new(&self.run, &self.outcome, self.run.finished_at.unwrap_or_default())
    }
}
