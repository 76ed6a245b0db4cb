//! The progress of a run, from that of its workers.

use std::collections::BTreeSet;

use crate::api::{
    Figures, MaintenanceReport, Progress, Reason, Records, Throughput,
    text::{self, counted},
};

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
        maintenance: combined_maintenance(workers),
        warning,
    }
}

/// An injection has come as far as its slowest worker, and has failed if any worker's part has.
fn combined_maintenance(workers: &[Option<&Progress>]) -> Vec<MaintenanceReport> {
    let all = || workers.iter().flatten().flat_map(|progress| &progress.maintenance);
    let numbers: BTreeSet<_> = all().map(|report| report.number).collect();
    let combine = |number| {
        let reports: Vec<_> = all().filter(|report| report.number == number).collect();
        let slowest = reports.iter().min_by_key(|report| report.stage).filter(|_| reports.len() == workers.len());
        let proofs: BTreeSet<_> = reports.iter().filter_map(|report| report.proof.as_deref()).collect();
        MaintenanceReport {
            number,
            stage: slowest.map(|report| report.stage).unwrap_or_default(),
            awaiting: slowest.map_or("every worker to begin".into(), |report| report.awaiting.clone()),
            proof: (!proofs.is_empty()).then(|| text::line(&Vec::from_iter(proofs).join("; "), 300)),
            failure: reports.iter().find_map(|report| report.failure.clone()),
        }
    };
    numbers.into_iter().map(combine).collect()
}
