//! The binary with outputs that are closed or full. These tests use the embedded broker, and need no lab.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_kafkatest");
const SAVED_REPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/260b633/report-passed.json");

/// A folder whose `tests.yaml` has two brief tests. Their `pod` field makes `run` print a note.
fn folder_with_tests() -> TempDir {
    let manifest = |name: &str| {
        format!(
            "apiVersion: kafkatest.dev/v1alpha1\nkind: KafkaTest\nmetadata: {{name: {name}}}\n\
             spec: {{load: {{records: 100}}, pod: {{labels: {{a: b}}}}}}\n"
        )
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tests.yaml"), [manifest("first"), manifest("second")].join("---\n")).unwrap();
    folder
}

fn run_in(folder: &TempDir) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(folder).args(["run", "--embedded", "tests.yaml"]);
    command
}

fn closed_pipe() -> Stdio {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    writer.into()
}

fn assert_both_tests_are_in(folder: &TempDir, file: &str) {
    let saved = fs::read_to_string(folder.path().join(file)).unwrap();
    assert!(saved.contains("first: Passed") && saved.contains("second: Passed"), "{saved}");
}

#[test]
fn a_closed_stderr_stops_no_run() {
    let folder = folder_with_tests();
    let mut command = run_in(&folder);
    command.args(["--save", "report.txt"]).env("RUST_LOG", "trace").stdout(closed_pipe()).stderr(closed_pipe());
    assert_eq!(command.status().unwrap().code(), Some(0));
    assert_both_tests_are_in(&folder, "report.txt");
}

#[test]
fn a_closed_stderr_does_not_change_the_exit_code_of_an_error() {
    let status = Command::new(BINARY).args(["run", "no-such-file.yaml"]).stderr(closed_pipe()).status().unwrap();
    assert_eq!(status.code(), Some(2));
}

#[test]
#[cfg(target_os = "linux")]
fn failed_outputs_are_all_named_and_cost_no_other_output_or_test() {
    // Text is printed after each test, and JUnit after the last.
    for format in ["text", "junit"] {
        let folder = folder_with_tests();
        symlink("no-such-folder/report.json", folder.path().join("broken.json")).unwrap();
        let mut command = run_in(&folder);
        command.args(["-o", format, "--save", "broken.json", "--save", "report.txt"]);
        let output = command.stdout(File::options().write(true).open("/dev/full").unwrap()).output().unwrap();

        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{stderr}");
        assert_eq!(stderr.matches("error: cannot write to standard output").count(), 1, "{stderr}");
        assert!(stderr.contains("broken.json"), "{stderr}");
        assert_both_tests_are_in(&folder, "report.txt");
    }
}

#[test]
fn a_save_that_fails_midway_leaves_the_earlier_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("report.json");
    fs::write(&saved, "the earlier report").unwrap();
    // With its signal ignored, a limit on file size fails a write midway, as a full disk does.
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh", BINARY, "report", SAVED_REPORT, "--save"]);
    let output = command.arg(&saved).output().unwrap();

    assert_eq!(output.status.code(), Some(2));
    assert_eq!(fs::read_to_string(&saved).unwrap(), "the earlier report");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a temporary file was left");
}

#[test]
fn a_kafka_user_is_printed_for_either_version_of_strimzis_api() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/config/samples/strimzi.yaml");
    let [v1, v1beta2] = ["--print-acls=strimzi", "--print-acls=strimzi-v1beta2"].map(|option| {
        String::from_utf8(Command::new(BINARY).args(["check", sample, option]).output().unwrap().stdout).unwrap()
    });
    assert!(v1.contains("kafka.strimzi.io/v1\n") && v1.contains("operations"), "{v1}");
    assert_eq!(v1beta2, v1.replace("kafka.strimzi.io/v1\n", "kafka.strimzi.io/v1beta2\n"));
}
