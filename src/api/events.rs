//! A runner's events, and how they cross its pod's log.
//!
//! The log also holds lines for people, and a container runtime may split and interleave long lines. So an event
//! travels as short lines, `@kafkatest SEQ DIGEST PIECE`, and counts only once its pieces add up to the digest.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Outcome, Progress, TimelineEvent};

const TAG: &str = "@kafkatest";
/// With its prefix, a piece stays below the 4,096 bytes that a pipe writes whole.
const PIECE_BYTES: usize = 3_800;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Counts from 1.
    pub seq: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Body {
    Progress(Progress),
    Notice(Notice),
    /// A change in the cluster, or a user's note.
    Timeline(TimelineEvent),
    Result(Outcome),
    /// A worker is ready for its next order. Holds a summary of the evidence from its last step.
    Ready(serde_json::Value),
    /// A worker has ended. Holds all of its evidence.
    Evidence(serde_json::Value),
    /// From the health probe.
    #[serde(rename = "sighting")]
    ClusterSnapshot(super::survey::ClusterSnapshot),
    /// From a network agent.
    AgentReport(super::network::AgentReport),
    /// From a canary, when its state changes, at intervals, and as it stops.
    Canary(super::CanaryState),
}

/// Something that happened once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub about: Subject,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Stage,
    Fault,
    Disruption,
    Violation,
}

/// The time between progress events. It grows with the run's age, so that a month's run writes fewer than 5,000
/// and the kubelet never rotates its log.
pub fn progress_interval(age: Duration) -> Duration {
    (age / 500).max(Duration::from_secs(1))
}

/// A short fingerprint, in hexadecimal.
pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

impl Event {
    pub fn to_lines(&self) -> Vec<String> {
        let json = serde_json::to_string(self).expect("an event is plain data");
        let digest = digest(&json);
        let mut rest = json.as_str();
        let mut lines = Vec::new();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            lines.push(format!("{TAG} {} {digest} {piece}\n", self.seq));
            rest = after;
        }
        lines
    }
}

/// The whole events in a log that come after `cursor`.
pub fn read_log(log: &str, cursor: u64) -> Vec<Event> {
    let pieces: Vec<_> = log.lines().filter_map(piece).filter(|&(seq, ..)| seq > cursor).collect();
    let event = |pieces: &[(u64, &str, &str)]| {
        let json: String = pieces.iter().map(|&(.., text)| text).collect();
        let (_, expected_digest, _) = pieces[0];
        if digest(&json) != expected_digest {
            return None;
        }
        serde_json::from_str(&json).ok()
    };
    pieces.chunk_by(|(seq, ..), (next_seq, ..)| seq == next_seq).filter_map(event).collect()
}

fn piece(line: &str) -> Option<(u64, &str, &str)> {
    let mut words = line.strip_prefix(TAG)?.strip_prefix(' ')?.splitn(3, ' ');
    Some((words.next()?.parse().ok()?, words.next()?, words.next()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;

    fn event(seq: u64, message: &str) -> Event {
        Event { seq, at: Timestamp::UNIX_EPOCH, body: Body::Result(Reason::DataLoss.because(message).into()) }
    }

    #[test]
    fn events_survive_foreign_lines_between_their_pieces() {
        let events = [event(1, "short"), event(2, &"long é ".repeat(5_000))];
        let log = events.iter().flat_map(Event::to_lines).collect::<Vec<_>>().join("a line for people\n");
        assert_eq!(read_log(&log, 0), events);
        assert_eq!(read_log(&log, 1), events[1..]);
    }

    #[test]
    fn a_cut_or_altered_event_is_not_believed() {
        let mut lines = event(1, &"x".repeat(10_000)).to_lines();
        assert_eq!(read_log(&lines.concat().replace("DataLoss", "Verified"), 0), []);
        lines.remove(1);
        assert_eq!(read_log(&lines.concat(), 0), []);
    }
}
