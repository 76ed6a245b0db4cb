//! How a run is going, and the report of a finished run.

use kube::Resource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cause, Figures, KafkaTest, Outcome, PastRun, Run, Status, Verdict};

/// How far a run has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    #[serde(flatten)]
    pub cause: Cause,
    #[serde(flatten)]
    pub figures: Figures,
    /// While a disrupted load runs, the [index](super::DisruptionPhase::index) of the phase that the load is in.
    #[serde(rename = "stretch", skip_serializing_if = "Option::is_none")]
    pub phase_index: Option<usize>,
    /// The maintenance of that phase.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub maintenance: Vec<super::MaintenanceReport>,
    /// A stall that is going on, or a threshold that the load has missed so far. The message includes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Progress {
    /// Whether the two differ in anything that the sequence of disruptions waits for.
    pub fn has_advanced_from(&self, earlier: &Self) -> bool {
        let state = |report: &super::MaintenanceReport| (report.number, report.stage, report.failure.is_some());
        self.phase_index != earlier.phase_index
            || self.maintenance.iter().map(state).ne(earlier.maintenance.iter().map(state))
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
    /// A report with only what the status holds. `None` if the status has no verdict.
    pub fn of_status(test: &str, spec: Option<Value>, status: Status) -> Option<Self> {
        let cause = status.reason?.because(status.message?);
        let outcome = Outcome { cause, figures: status.figures, leftovers: status.leftovers };
        Some(Self { test: test.to_owned(), run: status.run?, verdict: status.verdict?, outcome, spec })
    }

    /// The test as a resource, whose status has all figures and leftovers, untruncated.
    pub fn resource(&self) -> Value {
        let mut status = Status { observed_generation: 1, run: Some(self.run.clone()), ..Status::default() };
        status.show_outcome(&self.outcome, self.run.finished_at.unwrap_or_default());
        let status =
            Status { figures: self.outcome.figures.clone(), leftovers: self.outcome.leftovers.clone(), ..status };
        let mut metadata = serde_json::json!({"name": self.test});
        if !self.run.labels.is_empty() {
            metadata["labels"] = serde_json::json!(self.run.labels);
        }
        serde_json::json!({
            "apiVersion": KafkaTest::api_version(&()),
            "kind": KafkaTest::kind(&()),
            "metadata": metadata,
            "spec": self.spec,
            "status": status,
        })
    }

    /// A report of release 0.1.0 has `rerun` only in its spec.
    pub fn rerun(&self) -> Option<String> {
        self.run.rerun.clone().or_else(|| Run::rerun_in(self.spec.as_ref()?))
    }

    pub fn past(&self) -> PastRun {
        let past = PastRun::new(&self.run, &self.outcome, self.run.finished_at.unwrap_or_default());
        PastRun { rerun: self.rerun(), ..past }
    }
}
