//! Runs as JUnit XML: a test case for the verdict, and one for each invariant and each speed threshold.
//!
//! A check that the run did not make is skipped. It is never reported as passed.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::Value;

use super::{facts, reference, terminal, thresholds};
use crate::{
    api::{Fault, Figures, Reason, Report, ThresholdResult, Thresholds, Verdict, Violation, text},
    judge,
};

/// Thresholds that are part of an invariant's test case, and so have no case of their own.
const INVARIANT_LIMITS: [&str; 7] =
    ["maxBrokersDown", "minBrokers", "maxLost", "maxDuplicated", "maxReordered", "maxCorrupted", "maxUnacknowledged"];
const REGRESSION_GATE: &str = "thresholds.regression";

pub fn document(reports: &[Report]) -> anyhow::Result<String> {
    let mut document = quick_junit::Report::new("kafkatest");
    document.add_test_suites(reports.iter().map(suite));
    // Jenkins' schema does not allow this attribute on the root element.
    Ok(document.to_string()?.replacen(&format!(" skipped=\"{}\"", document.skipped), "", 1))
}

fn suite(report: &Report) -> TestSuite {
    let name = text::line(&report.test, 300);
    let spec = facts::effective_spec(report).unwrap_or(&Value::Null);
    let mut cases = vec![verdict_case(report)];
    cases.extend(invariant_cases(report, spec));
    cases.extend(threshold_cases(report, spec));
    for case in &mut cases {
        case.set_classname(format!("kafkatest.{name}"));
    }

    let mut suite = TestSuite::new(&name);
    suite.add_test_cases(cases);
    if let (Some(started_at), Some(finished_at)) = (report.run.started_at, report.run.finished_at) {
        suite.time = finished_at.duration_since(started_at).try_into().ok();
    }
    let labels = report.run.labels.iter().map(|(name, value)| (format!("label.{name}"), value.clone()));
    let release = [("rerun", report.rerun()), ("kafkaVersion", report.run.kafka_version_with(&report.outcome.figures))];
    let release = release.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    suite.add_properties(release.chain(labels).map(|(name, value)| (text::line(&name, 400), text::line(&value, 400))));
    suite.set_system_out(terminal::summary(report));
    suite
}

fn non_success(kind: NonSuccessKind, reason: Reason, message: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(reason.to_string()).set_message(text::line(message, 2_000));
    status
}

fn failure(violation: &Violation) -> TestCaseStatus {
    non_success(NonSuccessKind::Failure, violation.invariant, &violation.to_string())
}

fn verdict_case(report: &Report) -> TestCase {
    let reason = report.outcome.cause.reason;
    let status = match report.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed => non_success(NonSuccessKind::Failure, reason, &facts::message(report)),
        Verdict::Inconclusive => non_success(NonSuccessKind::Error, reason, &facts::message(report)),
    };
    TestCase::new("verdict", status)
}

fn invariant_cases(report: &Report, spec: &Value) -> Vec<TestCase> {
    let figures = &report.outcome.figures;
    let limits: Thresholds = serde_json::from_value(spec["thresholds"].clone()).unwrap_or_default();
    let case = |invariant: Reason| {
        let first_violation = figures.violations.iter().find(|violation| violation.invariant == invariant);
        let is_over_limit = judge::over_limit(&limits, &figures.violations, invariant).is_some();
        let is_client_resend = invariant == Reason::Duplicates && report.outcome.cause.reason == Reason::ClientResent;
        let status = match first_violation {
            _ if is_client_resend => TestCaseStatus::skipped(),
            Some(violation) if is_over_limit => failure(violation),
            _ if figures.records.is_some_and(|records| records.is_audit_complete())
                && was_checked(report, invariant) =>
            {
                TestCaseStatus::success()
            }
            _ => TestCaseStatus::skipped(),
        };
        TestCase::new(format!("no {invariant}"), status)
    };
    let reasons = reference::reasons().into_iter().map(|(reason, _)| reason);
    reasons.filter(|&reason| is_invariant_of(figures, reason)).map(case).collect()
}

/// Whether this kind of run can violate the invariant at all.
fn is_invariant_of(figures: &Figures, reason: Reason) -> bool {
    match reason {
        Reason::TornTransaction
        | Reason::AbortedRead
        | Reason::UncommittedRead
        | Reason::NotFenced
        | Reason::HangingTransaction => figures.transactions.is_some(),
        Reason::ModelMismatch => figures.model.is_some(),
        Reason::ClusterDegraded | Reason::Unavailable => true,
        _ => reason.is_integrity(),
    }
}

/// Whether the run got as far as this check. A run that fails one check does not make the later ones.
fn was_checked(report: &Report, invariant: Reason) -> bool {
    let figures = &report.outcome.figures;
    let reason = report.outcome.cause.reason;
    if reason == Reason::TopicChanged {
        return false;
    }
    let passed_integrity = report.verdict != Verdict::Inconclusive && !reason.is_integrity();
    let passed_availability = passed_integrity && !matches!(reason, Reason::ClusterDegraded | Reason::Unavailable);
    match invariant {
        Reason::Unavailable => passed_availability,
        Reason::ClusterDegraded => passed_availability && figures.replication.is_some(),
        Reason::ReplicaDiverged => figures.replication.is_some_and(|replication| replication.replicas_read > 1),
        Reason::NotFenced => {
            figures.faults.iter().flat_map(|faults| &faults.log).any(|fired| fired.fault == Fault::Conflict)
        }
        Reason::CommittedOffsetWrong => passed_integrity && (report.run.group.is_some() || report.run.input.is_some()),
        _ => true,
    }
}

fn threshold_cases(report: &Report, spec: &Value) -> Vec<TestCase> {
    let figures = &report.outcome.figures;
    let mut fields = threshold_fields("thresholds", &spec["thresholds"]);
    for (index, disruption) in spec["disruptions"].as_array().into_iter().flatten().enumerate() {
        fields.extend(threshold_fields(&format!("disruptions[{index}].thresholds"), &disruption["thresholds"]));
    }
    if report.spec.as_ref().is_some_and(|spec| spec.pointer("/thresholds/regression").is_some()) {
        fields.push(REGRESSION_GATE.to_owned());
    }

    let has_baseline = figures.details.as_ref().is_some_and(|details| details.has_baseline);
    let case = |field: String| {
        let violation = figures.violations.iter().find(|violation| violation.threshold.as_ref() == Some(&field));
        let worst = figures.thresholds.iter().filter(|row| row.threshold == field).map(|row| row.result).min();
        let status = match violation {
            Some(violation) => failure(violation),
            None if worst == Some(ThresholdResult::Met) => TestCaseStatus::success(),
            None if worst.is_some() => TestCaseStatus::skipped(),
            // A report of release 0.1.0 has no table of thresholds.
            None if field == REGRESSION_GATE && !has_baseline => TestCaseStatus::skipped(),
            None if judge::was_speed_judged(&report.outcome, report.run.disruptions.as_ref()) => {
                TestCaseStatus::success()
            }
            None => TestCaseStatus::skipped(),
        };
        let mut case = TestCase::new(&field, status);
        add_measurements(&mut case, figures, &field);
        case
    };
    fields.into_iter().map(case).collect()
}

/// Such as `thresholds.maxStall: at most 5 s, measured 1.2 s, met`, for each of the field's rows.
fn add_measurements(case: &mut TestCase, figures: &Figures, field: &str) {
    let lines: Vec<_> = figures.thresholds.iter().filter(|row| row.threshold == field).map(thresholds::line).collect();
    if !lines.is_empty() {
        case.set_system_out(lines.join("\n"));
    }
}

/// The path of each speed threshold that is set under `path`, such as `thresholds.maxAckLatency.p99`.
fn threshold_fields(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(children) => children
            .iter()
            .filter(|(name, _)| !INVARIANT_LIMITS.contains(&name.as_str()) && *name != "regression")
            .flat_map(|(name, child)| threshold_fields(&format!("{path}.{name}"), child))
            .collect(),
        _ => vec![path.to_owned()],
    }
}
