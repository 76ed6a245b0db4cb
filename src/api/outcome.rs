//! How a run ended, and what it left in Kafka.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Cause, Figures, Verdict, text};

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

    /// Whether someone may want to inspect the run's topic. It shows nothing about a run that was only too slow.
    pub fn needs_topic_as_evidence(&self) -> bool {
        let has_bad_records = self.figures.violations.iter().any(|violation| violation.invariant.is_integrity());
        self.verdict() == Verdict::Failed && (has_bad_records || !self.cause.reason.is_speed())
    }

    /// The verdict and the counts, small enough for a termination message.
    pub fn brief(&self) -> Self {
        let cause = self.cause.reason.because(text::line(&self.cause.message, 400));
        Self {
            cause,
            figures: Figures { not_ruled_out: None, ..self.figures.brief() },
            leftovers: self.leftovers.iter().map(|leftover| Leftover { error: None, ..leftover.clone() }).collect(),
        }
    }
}

impl From<Cause> for Outcome {
    fn from(cause: Cause) -> Self {
        Self { cause, figures: Figures::default(), leftovers: Vec::new() }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    /// `Topic` or `Group`.
    pub kind: LeftoverKind,
    /// The name of the topic or group. It ends in the time (UTC) after which any run on that cluster deletes it.
    pub name: String,
    /// The bootstrap servers of the cluster that holds it.
    pub bootstrap_servers: Option<String>,
    /// True for the topic that a Failed run kept on purpose. A run that was only too slow keeps none.
    #[serde(default)]
    pub evidence: bool,
    /// Why the last attempt to remove it failed.
    pub error: Option<String>,
}

impl Leftover {
    pub fn new(kind: LeftoverKind, name: String) -> Self {
        Self { kind, name, bootstrap_servers: None, evidence: false, error: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum LeftoverKind {
    Topic,
    Group,
}
