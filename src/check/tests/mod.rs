//! Tests of the ledger, the scans and `examine` together, and the records that those tests use.

mod examples;
mod history;
mod oracle;
mod properties;

use std::collections::HashMap;

use jiff::Timestamp;

use super::{
    AckInfo, Bounds, Findings, Scan,
    record::{Header, RunIdentity, Stream, WriterId, body_hash},
};
use crate::api::Reason;

const IDENTITY: RunIdentity = RunIdentity { run: 7, incarnation: 1 };
/// Bounds that no test reaches.
const LARGE: Bounds = Bounds { spans: 10_000, anomalies: 10_000 };
const ACK: AckInfo = AckInfo { broker: 2, at: Timestamp::UNIX_EPOCH };

/// How many records violate each invariant.
type Counts = HashMap<Reason, u64>;

fn counts(findings: &Findings) -> Counts {
    let mut counts = Counts::new();
    for violation in &findings.violations {
        *counts.entry(violation.invariant).or_default() += violation.count.unwrap();
    }
    counts
}

fn value(identity: RunIdentity, stream: Stream, sequence: u64) -> Vec<u8> {
    let mut value = vec![9; 100];
    let hash = body_hash(&value);
    identity.stamp(&[], &mut value, Header { stream, sequence, due_us: 5 }, hash);
    value
}

fn read_marker(scan: &mut Scan, offset: i64) {
    let stream = Stream { writer_id: WriterId::MARKER, partition: 0 };
    scan.observe(offset, &[], Some(&value(IDENTITY, stream, 0)));
}
