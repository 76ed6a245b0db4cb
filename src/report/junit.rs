//! Runs as JUnit XML: a case for the verdict, and one for each invariant and threshold.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::Value;

use super::{facts, terminal};
use crate::{
    api::{DisruptionStatus, Fault, Reason, Report, Thresholds, Verdict, Violation, text},
    judge,
};

/// These are limits on the invariants, and so have no case of their own.
const ALLOWANCES: [&str; 7] =
    ["maxBrokersDown", "minBrokers", "maxLost", "maxDuplicated", "maxReordered", "maxCorrupted", "maxUnacknowledged"];

pub fn document(reports: &[Report]) -> anyhow::Result<String> {
    let mut all = quick_junit::Report::new("kafkatest");
    all.add_test_suites(reports.iter().map(suite));
    // Jenkins' schema does not allow this count on the root.
    Ok(all.to_string()?.replacen(&format!(" skipped=\"{}\"", all.skipped), "", 1))
}

fn status(kind: NonSuccessKind, reason: Reason, words: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(reason.to_string()).set_message(text::line(words, 2_000));
    status
}

/// What was not decided is skipped, and never passed.
fn judged(violation: Option<&Violation>, is_decided: bool) -> TestCaseStatus {
    match violation {
        Some(violation) => status(NonSuccessKind::Failure, violation.invariant, &violation.to_string()),
        None if is_decided => TestCaseStatus::success(),
        None => TestCaseStatus::skipped(),
    }
}

fn suite(report: &Report) -> TestSuite {
    let (figures, reason, name) = (&report.outcome.figures, report.outcome.cause.reason, text::line(&report.test, 300));
    let plan = figures.details.as_ref().map(|it| &it.plan).or(report.spec.as_ref()).unwrap_or(&Value::Null);
    let verdict = match report.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed => status(NonSuccessKind::Failure, reason, &facts::message(report)),
        Verdict::Inconclusive => status(NonSuccessKind::Error, reason, &facts::message(report)),
    };
    let mut cases = vec![("verdict".to_owned(), verdict)];

    let limits: Thresholds = serde_json::from_value(plan["thresholds"].clone()).unwrap_or_default();
    let is_accounted = figures
        .records
        .is_some_and(|it| it.acked > 0 && it.verified + it.superseded + it.lost + it.corrupted >= it.acked);
    let applies = |invariant: &Reason| match invariant {
        Reason::TornTransaction | Reason::AbortedRead | Reason::UncommittedRead => figures.transactions.is_some(),
        Reason::NotFenced | Reason::HangingTransaction => figures.transactions.is_some(),
        Reason::ModelMismatch => figures.model.is_some(),
        _ => invariant.is_integrity() || matches!(invariant, Reason::ClusterDegraded | Reason::Unavailable),
    };
    for invariant in super::reference::reasons().into_iter().map(|(reason, _)| reason).filter(applies) {
        let first = figures.violations.iter().find(|it| it.invariant == invariant);
        let is_over = judge::over_limit(&limits, &figures.violations, invariant).is_some();
        let is_judged = match invariant {
            _ if reason == Reason::TopicChanged => false,
            Reason::Unavailable => {
                report.verdict == Verdict::Passed
                    || reason.verdict() == Verdict::Failed && reason.severity() > invariant.severity()
            }
            Reason::ClusterDegraded => {
                figures.replication.is_some()
                    && (report.verdict == Verdict::Passed
                        || report.verdict == Verdict::Failed && reason.severity() > Reason::Unavailable.severity())
            }
            Reason::ReplicaDiverged => figures.replication.is_some_and(|it| it.replicas_read > 1),
            Reason::NotFenced => figures.faults.iter().flat_map(|it| &it.log).any(|it| it.fault == Fault::Conflict),
            // These are checked last, and only if nothing graver was found.
            Reason::CommittedOffsetWrong => {
                (report.verdict == Verdict::Passed || report.verdict == Verdict::Failed && !reason.is_integrity())
                    && (report.run.group.is_some() || report.run.input.is_some())
            }
            _ => true,
        };
        let is_clients = reason == Reason::ClientResent && invariant == Reason::Duplicates;
        let case = judged(first.filter(|_| is_over && !is_clients), is_accounted && is_judged && !is_clients);
        cases.push((format!("no {invariant}"), case));
    }

    let mut thresholds = Vec::new();
    fields("thresholds".into(), &plan["thresholds"], &mut thresholds);
    for (index, step) in plan["disruptions"].as_array().into_iter().flatten().enumerate() {
        fields(format!("disruptions[{index}].thresholds"), &step["thresholds"], &mut thresholds);
    }
    let is_decided = report.verdict == Verdict::Passed
        || report.verdict == Verdict::Failed
            && report.run.disruptions.as_ref().is_none_or(DisruptionStatus::is_complete)
            && figures.details.as_ref().is_some_and(|it| it.is_speed_decided);
    let regression = report
        .spec
        .as_ref()
        .and_then(|spec| spec.pointer("/thresholds/regression"))
        .map(|_| "thresholds.regression".to_owned());
    for field in thresholds.into_iter().chain(regression) {
        let violation = figures.violations.iter().find(|it| it.threshold.as_ref() == Some(&field));
        let is_gated = field != "thresholds.regression" || report.outcome.cause.message.contains("within the baseline");
        cases.push((field, judged(violation, is_decided && is_gated)));
    }

    let mut suite = TestSuite::new(&name);
    suite.add_test_cases(cases.into_iter().map(|(case, status)| {
        let mut case = TestCase::new(case, status);
        case.set_classname(format!("kafkatest.{name}"));
        case
    }));
    suite.time = report
        .run
        .started_at
        .zip(report.run.finished_at)
        .and_then(|(from, to)| to.duration_since(from).try_into().ok());
    suite.set_system_out(terminal::summary(report));
    suite
}

/// The path of each limit that is set.
fn fields(path: String, value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(limits) => {
            let own = limits.iter().filter(|(name, _)| !ALLOWANCES.contains(&name.as_str()) && *name != "regression");
            own.for_each(|(name, limit)| fields(format!("{path}.{name}"), limit, found));
        }
        Value::Null => {}
        _ => found.push(path),
    }
}
