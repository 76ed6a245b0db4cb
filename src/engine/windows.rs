//! Audits during the load, where retention would otherwise take records before the audit has read them.
//!
//! A window is a quarter of what the topic keeps, and is read when the next is complete. So the second read comes well
//! after the live one, and well before retention.

use std::{
    cell::LazyCell,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use super::{audit::Audit, context::Patience, send::Shared};
use crate::kafka::{Admin, OffsetSpec};

const WINDOWS_KEPT: u32 = 4;
const LOOK: Duration = Duration::from_millis(500);

/// Returns once `over` is raised and the thread is unparked. Trouble here decides nothing: the last read meets it too, if it lasts.
pub fn keep_ahead(Shared { context, site, enough, .. }: Shared, audit: &mut Audit, over: &AtomicBool) {
    let (plan, topic) = (context.plan, &site.topic);
    let (time, bytes) = topic.retention();
    let (time, records) = (
        time.map(|time| time / WINDOWS_KEPT),
        bytes.map(|bytes| plan.load.record.fitting(bytes / u64::from(WINDOWS_KEPT))),
    );
    let (mut admin, partitions) =
        (LazyCell::new(|| Admin::new(&context.cluster)), topic.partitions().collect::<Vec<_>>());
    let (mut marked_at, mut marked, mut look) = (Instant::now(), topic.starts.clone(), Patience::new(LOOK));
    while !over.load(Relaxed) {
        let is_old = time.is_some_and(|time| marked_at.elapsed() >= time);
        if !look.is_over() || !is_old && records.is_none() {
            thread::park_timeout(if look.is_over() { LOOK / 5 } else { look.left() });
            continue;
        }
        look = Patience::new(LOOK);
        let Ok(ends) = admin.at(&topic.cluster).offsets(&topic.name, &partitions, OffsetSpec::HighWatermark, LOOK * 4)
        else {
            admin.forget();
            continue;
        };
        let longest = ends.iter().zip(&marked).map(|(end, marked)| end.abs_diff(*marked)).max();
        if is_old || records.is_some_and(|records| longest >= Some(records)) {
            marked_at = Instant::now();
            let passed_over = audit.read_window(&mut admin, std::mem::replace(&mut marked, ends), over);
            // Days more of load could not make the run pass.
            if passed_over == Ok(true)
                && plan.read_from().is_none()
                && plan.thresholds.max_lost.or(plan.thresholds.max_corrupted).is_none()
            {
                enough.store(true, Relaxed);
            }
        }
    }
}
