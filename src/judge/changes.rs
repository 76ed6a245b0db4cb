//! Changes that someone made to a topic during the run, and the failures that each change can explain.
//!
//! A failure that a change can explain is not proof against Kafka, so the run is Inconclusive. Other failures stand.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::api::{Cause, Reason};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TopicChange {
    Setting {
        topic: String,
        name: String,
        from: String,
        to: String,
    },
    /// The run neither writes nor reads the new partitions. With `behind_mirror`, a mirror may have written to them.
    PartitionsAdded {
        topic: String,
        from: usize,
        to: usize,
        behind_mirror: bool,
    },
}

impl TopicChange {
    pub fn explains(&self, reason: Reason) -> bool {
        use Reason::*;
        let is_slowness = matches!(
            reason,
            StallTooLong | ThroughputTooLow | AckLatencyTooHigh | EndToEndLatencyTooHigh | LagTooHigh | Regression
        );
        match self {
            Self::PartitionsAdded { behind_mirror, .. } => {
                *behind_mirror && matches!(reason, DataLoss | MirrorIncomplete)
            }
            Self::Setting { name, from, to, .. } => match name.as_str() {
                "cleanup.policy" => matches!(
                    reason,
                    DataLoss
                        | TornTransaction
                        | ModelMismatch
                        | VanishedRecords
                        | SkippedRecords
                        | ReplicaDiverged
                        | Unavailable
                        | RecordsRejected
                        | RecordsExpired
                ),
                "delete.retention.ms" => matches!(reason, ModelMismatch | ReplicaDiverged),
                "retention.ms" | "retention.bytes" => reason == RecordsExpired,
                "min.insync.replicas" => {
                    let was_raised = to.parse::<u32>().ok() > from.parse().ok();
                    was_raised && (reason == Unavailable || is_slowness)
                }
                "max.message.bytes" => matches!(reason, Unavailable | RecordsRejected) || is_slowness,
                "flush.messages" | "flush.ms" | "compression.type" => is_slowness,
                _ => false,
            },
        }
    }
}

impl fmt::Display for TopicChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Setting { topic, name, from, to } => {
                write!(f, "{name} of topic {topic} was changed from {from} to {to} during the run")
            }
            Self::PartitionsAdded { topic, from, to, .. } if to - from == 1 => {
                write!(f, "partition {from} of topic {topic} was added during the run and not tested")
            }
            Self::PartitionsAdded { topic, from, to, .. } => {
                write!(f, "partitions {from} to {} of topic {topic} were added during the run and not tested", to - 1)
            }
        }
    }
}

/// Replaces the cause with `TopicChanged` if one of the changes can explain it.
pub fn excuse(changes: &[TopicChange], cause: Cause) -> Cause {
    match changes.iter().find(|change| change.explains(cause.reason)) {
        Some(change) => Reason::TopicChanged.because(format!("{}; but {change}", cause.message)),
        None => cause,
    }
}
