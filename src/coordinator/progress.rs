//! The progress of a run, from that of its workers.

use crate::api::{Figures, Progress, Reason, Records, Throughput, text::counted};

/// From each worker's latest progress, if it has reported any. Counts and rates add up; percentiles do not, and wait
/// for the end. The run is in a phase of its disruptions only once every worker is.
pub fn combined_progress(workers: &[Option<&Progress>]) -> Progress {
    if let [Some(only)] = workers {
        return (*only).clone();
    }
    let mut reason = Reason::Auditing;
    let mut records = Records::default();
    let mut throughput = Throughput::default();
    let mut warning = None;
    let mut cluster = None;
    for progress in workers.iter().flatten() {
        reason = std::cmp::min_by_key(reason, progress.cause.reason, |reason| reason.progress_order());
        records += progress.figures.records.unwrap_or_default();
        let of_worker = progress.figures.throughput.unwrap_or_default();
        throughput.records_per_second += of_worker.records_per_second;
        throughput.bytes_per_second += of_worker.bytes_per_second;
        warning = warning.or(progress.warning.clone());
        cluster = cluster.or(progress.figures.cluster.clone());
    }
    let mut message = format!("{} workers: {} acknowledged", workers.len(), counted(records.acked, "record"));
    if let Some(warning) = &warning {
        message += &format!("; {warning}");
    }
    let throughput = (records.acked > 0).then_some(throughput);
    Progress {
        cause: reason.because(message),
        figures: Figures { cluster, records: Some(records), throughput, ..Figures::default() },
        // `None`, for a worker whose load is not running, is below every phase.
        phase_index: workers.iter().map(|progress| progress.and_then(|progress| progress.phase_index)).min().flatten(),
        warning,
    }
}
