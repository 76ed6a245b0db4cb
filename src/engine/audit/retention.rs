//! Gathers what the retention rule needs to know when the oldest records of a partition are gone.

use std::{ops::Range, time::Duration};

use crate::{check::retention::Deletion, engine::load::Load};

/// The most that a record's key, framing and batch header add to its value and headers.
const RECORD_OVERHEAD: u64 = 256;

/// Whether retention can explain that the partition holds only these offsets. Where that cannot be known, it can.
pub fn explains_deletion(load: Load, partition: i32, remaining: Range<i64>) -> bool {
    let Load { context, topics, ledger, .. } = load;
    let plan = context.plan;
    let topic = &topics.read;
    let Some(retention) = topic.history().retention else { return true };
    // Compaction moves a log's start too.
    if plan.model().is_some() {
        return true;
    }
    let (acked_at, sent) = if topics.is_mirrored() {
        (None, 0)
    } else {
        let ledger = ledger.lock().unwrap();
        (ledger.acked_below(partition, remaining.start), ledger.sent_to(partition))
    };
    let written_at = acked_at.unwrap_or(context.wall_time(0));
    let age = Duration::try_from(context.clock.wall_time().duration_since(written_at)).unwrap_or_default();

    // Retention counts the records above the high watermark too.
    let start = topic.starts[partition as usize];
    let log_end = remaining.end.max(start.saturating_add_unsigned(sent));
    let offsets = (log_end - remaining.start).max(0) as u64;
    let foreign = log_end.abs_diff(start).saturating_sub(sent).min(offsets);
    let own_bytes = offsets.saturating_mul(plan.load.record.largest() as u64 + RECORD_OVERHEAD);
    let remaining_bytes = own_bytes.saturating_add(foreign.saturating_mul(topic.batch_limit().unwrap_or(u64::MAX)));
    // A record's timestamp is from when the client took it, up to a delivery timeout before its acknowledgement.
    retention.explains(Deletion { age: age + plan.producer.delivery_timeout, remaining_bytes })
}
