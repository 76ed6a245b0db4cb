//! Gathers what the retention rule needs to know when the head of a partition is gone.

use std::{sync::Mutex, time::Duration};

use jiff::Timestamp;

use super::{context::Context, topic::Topic};
use crate::check::{Ledger, retention::Deletion};

/// The most that a record's key, framing and batch header add to its value and headers.
const RECORD_OVERHEAD: u64 = 256;

/// Whether retention can explain that the partition holds only these offsets. Where that cannot be known, it can.
pub fn is_explained(
    context: &Context,
    topic: &Topic,
    ledger: &Mutex<Ledger>,
    partition: i32,
    remaining: std::ops::Range<i64>,
) -> bool {
    let plan = context.plan;
    // Compaction moves a log's start too.
    let Some(retention) = topic.history().retention.filter(|_| plan.model().is_none()) else { return true };
    let (acked_at, sent) = match plan.read_from() {
        Some(_) => (None, 0),
        None => {
            let ledger = ledger.lock().unwrap();
            (ledger.acked_below(partition, remaining.start), ledger.sent_to(partition))
        }
    };
    let written_at = acked_at.unwrap_or(context.wall_time(0));
    let age = Duration::try_from(Timestamp::now().duration_since(written_at)).unwrap_or_default();

    // Retention counts the records above the high watermark too.
    let start = topic.starts[partition as usize];
    let log_end = remaining.end.max(start.saturating_add_unsigned(sent));
    let offsets = (log_end - remaining.start).max(0) as u64;
    let others = log_end.abs_diff(start).saturating_sub(sent).min(offsets);
    let own_bytes = offsets.saturating_mul(plan.load.record.largest() as u64 + RECORD_OVERHEAD);
    let remaining_bytes = own_bytes.saturating_add(others.saturating_mul(topic.batch_limit().unwrap_or(u64::MAX)));
    // A record's timestamp is from when the client took it, up to a delivery timeout before its acknowledgement.
    retention.explains(Deletion { age: age + plan.producer.delivery_timeout, remaining_bytes })
}
