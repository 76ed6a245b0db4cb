//! `run` and `check` with no file.

use std::{fs, process::Command};

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_kafkatest");
const SMOKE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/samples/smoke.yaml");

fn plan(options: &[&str]) -> Value {
    let output = Command::new(BINARY).args(["run", "--dry-run", "-o", "json"]).args(options).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["plan"].take()
}

#[test]
fn an_address_alone_gives_the_plan_of_the_smallest_sample() {
    let properties = tempfile::NamedTempFile::new().unwrap();
    fs::write(&properties, "bootstrap.servers=kafka:9092\n").unwrap();
    let expected = plan(&[SMOKE]);
    assert_eq!(plan(&["--bootstrap-servers", "kafka:9092"]), expected);
    assert_eq!(plan(&["--command-config", properties.path().to_str().unwrap()]), expected);
    assert_eq!(plan(&["--embedded"]), plan(&["--embedded", SMOKE]));
}

#[test]
fn no_file_and_no_address_is_an_error_that_names_both() {
    let properties = tempfile::NamedTempFile::new().unwrap();
    fs::write(&properties, "security.protocol=SSL\n").unwrap();
    let without_address = ["run", "--command-config", properties.path().to_str().unwrap()];
    for arguments in [&["run"][..], &["check"], &without_address] {
        let output = Command::new(BINARY).args(arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2));
        assert!(error.contains("give --bootstrap-servers HOST:PORT, --sandbox, or a FILE"), "{error}");
    }
}
