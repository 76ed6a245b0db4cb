//! What the tests share.

pub mod broker_pods;
pub mod brokers;
pub mod canary;
pub mod canary_resource;
pub mod cli;
pub mod concurrency;
pub mod cuts;
pub mod drain_cleaner;
pub mod https;
pub mod kafka;
pub mod needs;
pub mod plain_producer;
pub mod prometheus;
pub mod relay;
pub mod secured;
pub mod space;
pub mod wire;

use std::{
    process::{Command, Output},
    time::{Duration, Instant},
};

use kafkatest::api::{Client, Reason, Records, Status, Violation};
use serde_json::{Value, json};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const BINARY: &str = env!("CARGO_BIN_EXE_kafkatest");
/// Only a hang takes this long.
static PATIENCE: std::sync::LazyLock<Duration> = std::sync::LazyLock::new(|| {
    let is_long = std::env::args().any(|argument| argument == "--ignored");
    Duration::from_secs(if is_long { 900 } else { 300 })
});

/// The same limit as `eventually` has, for a kubectl or Helm command that waits.
pub fn timeout_option() -> String {
    format!("--timeout={}s", PATIENCE.as_secs())
}

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run these tests with `make e2e`"))
}

/// The node's address, if the tests run in the lab. A test that cannot do without the lab belongs in `needs.txt`.
pub fn lab_host() -> Option<String> {
    std::env::var("KAFKATEST_LAB_HOST").ok()
}

/// On loopback, for a process that is to listen there.
pub fn free_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// Names count up from a random start, since a few hundred random ones would collide now and then.
pub fn unique(name: &str) -> String {
    use std::sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    };
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..0xf0000)));
    format!("e2e-{name}-{:05x}", NEXT.fetch_add(1, Relaxed))
}

#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < *PATIENCE, "gave up waiting for {what}");
        // Most probes cost a request or a process, so a long wait probes less often.
        std::thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(100), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// For a test that needs a time in its spec to run out, where a slow machine can use that time up before the run has
/// reached the state under test.
///
/// Calls `run` with the short time, and again with the long one if `was_enough` says that the first was too short.
/// The caller asserts on the result, which is that of the last call.
pub fn with_enough_time<T>(
    [short, long]: [u64; 2],
    mut run: impl FnMut(u64) -> T,
    was_enough: impl Fn(&T) -> bool,
) -> T {
    let first = run(short);
    if was_enough(&first) {
        return first;
    }
    println!("{short} s was too short on this machine, so the run is repeated with {long} s");
    drop(first);
    run(long)
}

/// Standard output, or standard error if the command failed.
pub fn attempt(command: &mut Command) -> Result<String, String> {
    let Output { status, stdout, stderr } = command.current_dir(ROOT).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if status.success() { Ok(text(stdout)) } else { Err(text(stderr)) }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    attempt(command).unwrap_or_else(|error| panic!("{command:?} failed: {error}"))
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}"))
}

thread_local! {
    /// The `spec.client` of this thread's manifests.
    pub static CLIENT: std::cell::Cell<Option<Client>> = const { std::cell::Cell::new(None) };
}

/// How much of a long test to run: `short` in `make test`, and `full` in `make scenarios`.
pub fn short_or_full<T>(short: T, full: T) -> T {
    if is_full_suite() { full } else { short }
}

/// Only the full suite asserts bounds that a machine which is short of CPU can miss.
pub fn is_full_suite() -> bool {
    std::env::var_os("KAFKATEST_FULL").is_some()
}

/// Makes two tests of each of these functions, one on each client.
macro_rules! on_both_clients {
    ($($body:ident),+ $(,)?) => {$(
        mod $body {
            use kafkatest::api::Client;

            #[test]
            fn librdkafka() {
                crate::support::CLIENT.set(Some(Client::Librdkafka));
                super::$body();
            }

            #[test]
            fn native() {
                crate::support::CLIENT.set(Some(Client::Native));
                super::$body();
            }
        }
    )+};
}
pub(crate) use on_both_clients;

/// A KafkaTest from the YAML of its spec. Unless that names a cluster, it tests the shared one.
pub fn manifest(name: &str, spec: &str) -> Value {
    let mut spec = yaml(&format!("{{{spec}}}"));
    if spec["cluster"].is_null() {
        spec["cluster"] = json!({"bootstrapServers": setting("KAFKATEST_BOOTSTRAP_SERVERS")});
    }
    if let Some(client) = CLIENT.get() {
        spec["client"] = json!(client);
    }
    json!({"apiVersion": "kafkatest.dev/v1alpha1", "kind": "KafkaTest", "metadata": {"name": name}, "spec": spec})
}

/// A load that is over at once.
pub const BRIEF: &str = "load: {records: 600}";
/// A load that goes on until something stops it.
pub const ENDLESS: &str = "load: {rate: 20, duration: 10m, recordSize: 100}";

/// Misses its threshold by the time that its records linger, which is longer than a busy machine pauses a runner.
pub const DOOMED: &str =
    "load: {records: 600}, producer: {config: {linger.ms: 2000}}, thresholds: {maxAckLatency: {max: 1ms}}";
/// A run whose pod no node takes.
pub const NOWHERE: &str = "pod: {nodeSelector: {no-such: node}}";

pub trait Expect {
    fn records(&self) -> Records;
    /// Asserts the reason and its verdict, and that the message holds these words.
    fn expect(&self, reason: Reason, words: &str) -> &Self;
    /// Asserts that exactly this many records were sent, and all verified.
    fn expect_pass(&self, records: u64) -> &Self;
    /// The first violation of this invariant, which must be there.
    fn violation(&self, invariant: Reason) -> &Violation;
}

impl Expect for Status {
    fn records(&self) -> Records {
        self.figures.records.unwrap_or_default()
    }

    #[track_caller]
    fn expect(&self, reason: Reason, words: &str) -> &Self {
        let as_expected = self.reason == Some(reason) && self.verdict == Some(reason.verdict());
        let mut shown = Status { conditions: Vec::new(), history: Vec::new(), ..self.clone() };
        shown.figures.details = None;
        let shown = json!(shown);
        assert!(as_expected && self.message.as_ref().unwrap().contains(words), "expected {reason}, {words:?}: {shown}");
        self
    }

    #[track_caller]
    fn violation(&self, invariant: Reason) -> &Violation {
        let found = self.figures.violations.iter().find(|violation| violation.invariant == invariant);
        found.unwrap_or_else(|| panic!("no {invariant} in {:?}: {:?}", self.figures.violations, self.message))
    }

    #[track_caller]
    fn expect_pass(&self, records: u64) -> &Self {
        self.expect(Reason::Verified, "");
        let expected = Records { sent: records, acked: records, verified: records, ..Records::default() };
        assert!(CLIENT.get().is_none_or(|client| self.figures.client == Some(client)));
        assert_eq!(Records { foreign: 0, ..self.records() }, expected);
        self
    }
}
