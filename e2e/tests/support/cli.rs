//! `kafkatest run`, as a process.

use std::{
    fs,
    io::Write,
    process::{Child, Command, Stdio},
};

use kafkatest::api::{Status, Verdict};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{BINARY, eventually, manifest, until};

pub struct CliRun {
    child: Child,
    output: TempDir,
}

pub fn run(spec: &str) -> Status {
    start(spec).finished()
}

/// What `kafkatest check` prints.
pub fn check(spec: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, manifest("cli", spec).to_string()).unwrap();
    let output = Command::new(BINARY).arg("check").arg(file.path()).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(printed.starts_with("cli: ready"), output.status.success(), "{printed}");
    printed
}

/// With the Secrets of the secured Kafka.
pub fn start_secured(spec: &str) -> CliRun {
    CliRun::start(&["-o", "json", &super::secured::SECURED.option()], &manifest("cli", spec).to_string())
}

pub fn start(spec: &str) -> CliRun {
    CliRun::start(&["-o", "json"], &manifest("cli", spec).to_string())
}

impl CliRun {
    pub fn start(options: &[&str], input: &str) -> Self {
        let mut run = Self::spawn(Command::new(BINARY).args(["run", "-"]).args(options).stdin(Stdio::piped()));
        run.child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        run
    }

    pub fn spawn(command: &mut Command) -> Self {
        let output = TempDir::new().unwrap();
        let file = |name| fs::File::create(output.path().join(name)).unwrap();
        let child = command.env("RUST_LOG", "info").stdout(file("out")).stderr(file("err")).spawn().unwrap();
        Self { child, output }
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(self.output.path().join("out")).unwrap()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.output.path().join("err")).unwrap()
    }

    /// Waits for these words in its log.
    #[track_caller]
    pub fn await_log(&mut self, words: &str) {
        until(words, || {
            let ended = self.has_ended();
            let found = self.stderr().contains(words);
            assert!(found || !ended, "it ended without {words:?}: {}", self.stdout());
            found
        });
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for it to end, and returns the most memory that it was seen to hold.
    pub fn peak_mib(&mut self) -> u64 {
        let (path, mut peak_kib) = (format!("/proc/{}/status", self.child.id()), 0);
        until("the run to end", || {
            let status = fs::read_to_string(&path).unwrap_or_default();
            if let Some(line) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
                peak_kib = line.trim_end_matches("kB").trim().parse().unwrap();
            }
            self.has_ended()
        });
        peak_kib / 1024
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the run to end", || self.child.try_wait().unwrap()).code()
    }

    /// From the report that it has printed.
    #[track_caller]
    pub fn status(&self) -> Status {
        let resource: Value =
            serde_json::from_str(&self.stdout()).unwrap_or_else(|_| panic!("no report: {}", self.stderr()));
        serde_json::from_value(resource["status"].clone()).unwrap()
    }

    /// Also checks that the exit code is the verdict's.
    #[track_caller]
    pub fn finished(mut self) -> Status {
        let code = self.exit_code();
        let status = self.status();
        let expected = [(Verdict::Passed, 0), (Verdict::Failed, 1), (Verdict::Inconclusive, 3)];
        assert!(expected.contains(&(status.verdict.unwrap(), code.unwrap())), "exit {code:?} for {:?}", status.verdict);
        status
    }
}

impl Drop for CliRun {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("the run's log:\n{}", self.stderr());
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
