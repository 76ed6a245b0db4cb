//! What released versions stored, in `tests/stored`, must keep working after an upgrade.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::ValueEnum;
use flate2::read::GzDecoder;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use super::world::settings;
use crate::{
    api::{Assignment, PastRun, Reason, RegressionSpec, Report, Run, Status},
    judge::{LoadStats, compare, regression},
    operator::{
        archive::Archive,
        decide::decide,
        observe::{Observed, Role},
        test_object::Test,
    },
    plan::Plan,
    report::Format,
};

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn releases() -> Vec<PathBuf> {
    let mut releases = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored"));
    releases.retain(|path| path.is_dir());
    assert!(!releases.is_empty());
    releases
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn items<T: DeserializeOwned>(release: &Path, file: &str) -> Vec<T> {
    from_value(read(&release.join(file))["items"].take()).unwrap()
}

fn test_named(release: &Path, name: &str) -> Test {
    items::<Test>(release, "kafkatests.json").into_iter().find(|test| test.name() == name).unwrap()
}

/// The stored report of a test's latest run.
fn report_of(release: &Path, test: &Test) -> Report {
    let maps = items::<ConfigMap>(release, "configmaps.json");
    let map = maps.iter().find(|map| map.metadata.name == test.status.history[0].report).unwrap();
    Archive::report_in(map).unwrap().unwrap()
}

fn a_day_after(test: &Test) -> Timestamp {
    test.status.history[0].finished_at + Duration::from_secs(24 * 3600)
}

/// Every stored value must be encoded again as it was. A later version may add fields, and leaves out the `lost: 0` of
/// records that were not audited.
fn assert_kept(stored: &Value, encoded: &Value, path: &str) {
    match (stored, encoded) {
        (Value::Object(fields), Value::Object(_)) => {
            let is_unaudited = stored["lost"] == 0 && stored["verified"] == 0;
            for (name, field) in fields.iter().filter(|(name, _)| !(is_unaudited && *name == "lost")) {
                assert_kept(field, &encoded[name], &format!("{path}.{name}"));
            }
        }
        (Value::Array(stored), Value::Array(encoded)) => {
            assert_eq!(stored.len(), encoded.len(), "{path}");
            for (index, (stored, encoded)) in stored.iter().zip(encoded).enumerate() {
                assert_kept(stored, encoded, &format!("{path}[{index}]"));
            }
        }
        // The API server stores 2.0 as 2.
        (Value::Number(stored), Value::Number(encoded)) => assert_eq!(stored.as_f64(), encoded.as_f64(), "{path}"),
        _ => assert_eq!(stored, encoded, "{path}"),
    }
}

fn assert_renders(report: &Report) {
    for format in Format::value_variants() {
        let rendered = format.render(std::slice::from_ref(report)).unwrap();
        assert!(rendered.contains(&report.test), "{} as {format:?}", report.test);
    }
}

fn text(report: &Report) -> String {
    Format::Text.render(std::slice::from_ref(report)).unwrap()
}

#[test]
fn stored_tests_open_whole() {
    for release in releases() {
        for stored in items::<Value>(&release, "kafkatests.json") {
            let test: Test = from_value(stored.clone()).unwrap();
            assert_kept(&stored, &json!(test), test.name());
            assert_renders(&Report::of_status(test.name(), Some(test.spec.clone()), test.status.clone()).unwrap());
        }
    }
}

#[test]
fn stored_config_maps_open_whole() {
    let unpack = |map: &ConfigMap, key: &str| -> Value {
        let packed = &map.binary_data.as_ref().unwrap()[key];
        serde_json::from_reader(GzDecoder::new(packed.0.as_slice())).unwrap()
    };
    for release in releases() {
        for stored in items::<ConfigMap>(&release, "configmaps.json") {
            let name = stored.metadata.name.as_ref().unwrap();
            let archive = Archive::from_config_map(&stored).unwrap();
            let encoded = archive.to_config_map(stored.metadata.clone());
            assert_eq!(encoded.data, stored.data, "{name}");
            for key in stored.binary_data.as_ref().unwrap().keys() {
                assert_kept(&unpack(&stored, key), &unpack(&encoded, key), &format!("{name}/{key}"));
            }
            assert_renders(&archive.report.unwrap());
        }
    }
}

#[test]
fn saved_reports_open_whole() {
    for release in releases() {
        let mut files = entries(&release);
        files.retain(|path| path.file_name().unwrap().to_string_lossy().starts_with("report-"));
        assert!(!files.is_empty());
        for file in files {
            let saved = read(&file);
            let test: Test = from_value(saved.clone()).unwrap();
            let report = Report::of_status(test.name(), Some(test.spec.clone()), test.status.clone()).unwrap();
            assert_kept(&saved, &report.resource(), &file.display().to_string());
            assert_renders(&report);
        }
    }
}

#[test]
fn an_upgrade_starts_no_run_and_writes_nothing() {
    for release in releases() {
        for test in items::<Test>(&release, "kafkatests.json") {
            let observed = Observed { test: test.clone(), ..Observed::default() };
            for role in [Role::Controller, Role::Scheduler, Role::Reaper] {
                let decision = decide(&observed, &settings(), role, a_day_after(&test));
                assert_eq!(decision.effects, [], "{}", test.name());
                assert!(decision.broker_writes.is_empty(), "{}", test.name());
                assert_eq!(decision.status, test.status, "{}", test.name());
            }
        }
    }
}

#[test]
fn stored_runs_keep_their_workload() {
    for release in releases() {
        for test in items::<Test>(&release, "kafkatests.json") {
            let workload = Plan::new(&test.spec).unwrap().workload_key();
            assert_eq!(test.status.history[0].workload, Some(workload), "{}", test.name());
        }
    }
}

/// The status once the operator has begun a run of `gated` with this change to its spec.
fn gated_after_edit(release: &Path, pointer: &str, value: Value) -> Test {
    let mut test = test_named(release, "gated");
    *test.spec.pointer_mut(pointer).unwrap() = value;
    let observed = Observed { test: test.clone(), ..Observed::default() };
    let status = decide(&observed, &settings(), Role::Controller, a_day_after(&test)).status;
    assert_eq!(status.run.as_ref().unwrap().number, test.status.history[0].number + 1);
    Test { status, ..test }
}

#[test]
fn a_stored_baseline_still_gates_the_next_run() {
    for release in releases() {
        let stored = test_named(&release, "gated").status.baseline.unwrap();
        let test = gated_after_edit(&release, "/rerun", json!("after the upgrade"));
        assert_eq!(test.status.baseline.as_ref(), Some(&stored));

        let run = test.status.run.as_ref().unwrap();
        let assignment =
            Assignment { baseline: test.status.baseline.clone(), ..Assignment::new(run, &test.spec, Vec::new()) };
        let plan = Plan::assigned(&assignment).unwrap();
        let too_slow = stored.min_throughput.unwrap() / 2;
        let mut speed = LoadStats {
            sent: too_slow,
            acked: too_slow,
            began: Some(Duration::ZERO),
            ended: Duration::from_secs(1),
            ..LoadStats::default()
        };
        speed.ack.record(10_000, too_slow);
        speed.end_to_end.record(20_000, too_slow);
        let (comparisons, _) = regression::compare(&plan, &speed, false);
        assert_eq!(comparisons.misses.len(), 1);

        // `compare` places the new run against the stored ones, with the baseline or with only the history.
        let past = PastRun::new(run, &Reason::Regression.because("").into(), a_day_after(&test));
        for baseline in [Some(&stored), None] {
            let assessment = compare::assess(&past, &test.status.history, baseline, RegressionSpec::default());
            assert!(assessment.band_runs.starts_with(&[1, 2, 3]));
        }
    }
}

#[test]
fn a_stored_baseline_does_not_gate_another_workload() {
    for release in releases() {
        let test = gated_after_edit(&release, "/load/rate", json!(101));
        assert_eq!(test.status.baseline.unwrap().runs, []);
    }
}

#[test]
fn a_topic_that_the_cleanup_job_removed_is_not_in_the_report() {
    for release in releases() {
        let test = test_named(&release, "workers");
        let mut report = report_of(&release, &test);
        assert_eq!(report.outcome.leftovers.len(), 1);
        report.update_leftovers(&test.status);
        assert_eq!(report.outcome.leftovers, []);
    }
}

#[test]
fn a_topic_is_left_behind_only_once_its_cleanup_has_failed() {
    for release in releases() {
        let test = test_named(&release, "workers");
        let stored = report_of(&release, &test);
        assert!(text(&stored).contains("(removal is pending)"));

        let shown_with = |latest: Run| {
            let status =
                Status { run: Some(latest), leftovers: stored.outcome.leftovers.clone(), ..test.status.clone() };
            let mut report = stored.clone();
            report.update_leftovers(&status);
            text(&report)
        };
        let settled = test.status.run.clone().unwrap();
        let cleaning_up = Run { cleanup_done: None, settled: None, ..settled.clone() };
        let superseded = Run { superseded: Some(true), ..settled.clone() };
        let elsewhere = Run { number: 2, bootstrap_servers: Some("other:9092".into()), ..cleaning_up.clone() };
        assert!(shown_with(cleaning_up).contains("(removal is pending)"));
        assert!(shown_with(superseded).contains("(removal is pending)"));
        assert!(shown_with(elsewhere).contains("(could not be removed)"));
        assert!(shown_with(settled).contains("(could not be removed)"));
    }
}

#[test]
fn a_topic_that_was_kept_as_evidence_stays_in_the_report() {
    for release in releases() {
        let test = test_named(&release, "duplicates");
        let mut report = report_of(&release, &test);
        report.update_leftovers(&test.status);
        assert!(text(&report).contains("(kept as evidence)"));
    }
}
