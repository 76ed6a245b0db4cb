//! `kafkatest canary`, as a process.

use std::{fs, process::Command};

use tempfile::NamedTempFile;

use super::{BINARY, cli::CliRun, eventually, free_address, manifest, until};

pub struct Canary {
    pub process: CliRun,
    pub address: String,
    _manifest: NamedTempFile,
}

impl Canary {
    /// Returns once it serves its metrics.
    pub fn start(spec: &str, options: &[&str]) -> Self {
        let (file, address) = (NamedTempFile::new().unwrap(), free_address());
        let mut resource = manifest("prod", spec);
        resource["kind"] = "KafkaCanary".into();
        fs::write(&file, resource.to_string()).unwrap();
        let mut command = Command::new(BINARY);
        let mut process =
            CliRun::spawn(command.arg("canary").arg(file.path()).args(["--listen", &address]).args(options));
        process.await_log("serving");
        Self { process, address, _manifest: file }
    }

    /// Each sample whose name starts with the first of these words, and whose labels hold the others.
    pub fn samples(&self, words: &str) -> Vec<(String, f64)> {
        let mut response = ureq::get(format!("http://{}/metrics", self.address)).call().unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        let prefix = format!("kafkatest_canary_{}", words.split(' ').next().unwrap());
        let lines =
            text.lines().filter(|line| line.starts_with(&prefix) && words.split(' ').all(|word| line.contains(word)));
        let samples = lines.filter_map(|line| line.rsplit_once(' '));
        samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
    }

    pub fn sum(&self, words: &str) -> u64 {
        self.samples(words).iter().map(|(_, value)| *value as u64).sum()
    }

    /// Waits until these counters have risen by this much.
    #[track_caller]
    pub fn await_more(&self, words: &str, count: u64) {
        let before = self.sum(words);
        until(words, || self.sum(words) >= before + count);
    }

    pub fn down_brokers(&self) -> Vec<String> {
        let down = self.samples("broker_up").into_iter().filter(|(_, value)| *value == 0.0);
        down.map(|(series, _)| series.split('"').nth(1).unwrap().to_owned()).collect()
    }

    /// The latest that it has opened.
    pub fn topic(&self) -> String {
        eventually("a topic", || {
            Some(self.process.stderr().rsplit_once("writing to topic ")?.1.lines().next()?.to_owned())
        })
    }

    /// Returns its exit code.
    pub fn stop(&mut self) -> i32 {
        self.process.signal(rustix::process::Signal::TERM);
        self.process.exit_code().unwrap()
    }
}
