//! What happened to the cluster during a run, and how the load fared around each event.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// Only a report has one. The judge never sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Timeline {
    pub entries: Vec<TimelineEntry>,
    /// How many events of each kind were left out, to keep the report small.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub omitted: BTreeMap<EventKind, u64>,
}

/// Events that belong together, such as a broker's absence and the leader moves that follow it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TimelineEntry {
    /// Counts from 1.
    pub number: usize,
    pub events: Vec<TimelineEvent>,
    pub before: Option<PeriodFigures>,
    pub during: Option<PeriodFigures>,
    pub after: Option<PeriodFigures>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineEvent {
    pub kind: EventKind,
    /// When it was first seen.
    pub at: Timestamp,
    /// The earliest that it can have begun, which for a change is the last poll that did not show it.
    pub since: Option<Timestamp>,
    /// When it was last seen, if it went on for a while.
    pub until: Option<Timestamp>,
    pub message: String,
    /// Only on an event that stands for others: how many of its kind the runner has left out so far.
    pub omitted: Option<u64>,
}

impl TimelineEvent {
    pub fn new(kind: EventKind, at: Timestamp, message: String) -> Self {
        Self { kind, at, since: None, until: None, message, omitted: None }
    }
}

/// Events of the same moment are listed in this order, in which causes come before their effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum EventKind {
    Note,
    Disruption,
    MetadataUnavailable,
    MetadataAvailable,
    BrokerAbsent,
    BrokerReturned,
    BrokerAdded,
    PartitionsAdded,
    ReassignmentStarted,
    ReassignmentFinished,
    ReassignmentCancelled,
    ReplicasReordered,
    LeadersLost,
    LeadersRestored,
    LeadersMoved,
    IsrShrank,
    IsrExpanded,
}

impl EventKind {
    /// Whether the runner saw it in the cluster's metadata. Notes and disruptions are the user's own.
    pub fn is_observed(self) -> bool {
        !matches!(self, Self::Note | Self::Disruption)
    }
}

/// The load over some whole samples of the time series.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PeriodFigures {
    /// From the start of the load.
    pub at_seconds: f64,
    pub seconds: f64,
    /// Absent if the period is only the sample in which the load ended.
    pub records_per_second: Option<u64>,
    /// An estimate, from the samples' latency bands.
    pub ack_p99_ms: Option<f64>,
    /// No stall that ended in the period was longer than this.
    pub ack_max_ms: Option<f64>,
    pub failed_sends: u64,
}
