//! Audits during the load, where retention would otherwise delete records before the audit has read them.
//!
//! A window is a quarter of what the topic retains, and is read when the next is complete. So the audit comes well
//! after the consumers, and well before retention.

use std::time::Duration;

use super::leaders::Audit;
use crate::{
    clock::Signal,
    engine::{admins::Admins, load::Load},
    kafka::OffsetSpec,
};

const WINDOWS_RETAINED: u32 = 4;
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// Returns once `load_done` is raised. An error here decides nothing: if it lasts, the last read meets it too.
pub fn audit_during_load(load: Load, audit: &mut Audit, load_done: &Signal) {
    let Load { context, topics, stop_early, .. } = load;
    let plan = context.plan;
    let topic = &topics.read;
    let window_time = topic.retention_time().map(|time| time / WINDOWS_RETAINED);
    let window_records =
        topic.retention_bytes().map(|bytes| plan.load.record.fitting(bytes / u64::from(WINDOWS_RETAINED)));
    let tolerates_loss = plan.thresholds.max_lost.or(plan.thresholds.max_corrupted).is_some();
    let mut admins = Admins::default();
    let mut window_began = context.clock.now();
    let mut window_starts = topic.starts.clone();
    loop {
        context.clock.wait(load_done, CHECK_INTERVAL);
        if load_done.is_raised() {
            return;
        }
        let is_old = window_time.is_some_and(|time| context.clock.now() - window_began >= time);
        if !is_old && window_records.is_none() {
            continue;
        }
        let Some(ends) = topic.try_offsets(&mut admins, OffsetSpec::HighWatermark) else {
            admins.of(&topic.cluster).reconnect();
            continue;
        };
        let longest = ends.iter().zip(&window_starts).map(|(end, start)| end.abs_diff(*start)).max();
        if is_old || window_records.is_some_and(|records| longest >= Some(records)) {
            window_began = context.clock.now();
            let previous_window_ends = std::mem::replace(&mut window_starts, ends);
            let lacks_records = audit.read_window(&mut admins, previous_window_ends, load_done) == Ok(true);
            // Days more of load could not make the run pass.
            if lacks_records && !topics.is_mirrored() && !tolerates_loss {
                stop_early.raise();
            }
        }
    }
}
