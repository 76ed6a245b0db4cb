//! The statements about a run that the text, Markdown, HTML and JUnit formats share.

use bytesize::ByteSize;
use serde_json::Value;

use super::units;
use crate::api::{
    Capacity, Drift, FaultFigures, Figures, Leftover, Records, Replication, Report, STATUS_VIOLATIONS, Transactions,
    Violation,
    text::{self, count, counted, quoted},
};
use crate::plan::{Plan, names};

const LISTED_FAULTS: usize = 3;
/// How many records before a violation's first offset the inspect command starts.
const INSPECT_LEAD: i64 = 2;

/// A label and its text.
pub type Fact = (&'static str, String);

/// For example `smoke: Passed (Verified)`.
pub fn headline(report: &Report) -> String {
    format!("{}: {} ({})", text::line(&report.test, 300), report.verdict, report.outcome.cause.reason)
}

pub fn message(report: &Report) -> String {
    text::line(&report.outcome.cause.message, 2_000)
}

/// The spec with its defaults filled in, or else as it was written.
pub fn effective_spec(report: &Report) -> Option<&Value> {
    let plan = report.outcome.figures.details.as_ref().map(|details| &details.plan);
    plan.or(report.spec.as_ref())
}

/// The run's plan. That of a run that ended before it could describe its plan is made again from the spec.
pub fn plan(report: &Report) -> Option<Value> {
    match &report.outcome.figures.details {
        Some(details) => Some(details.plan.clone()),
        None => Some(Plan::new(&report.run.resolve(report.spec.as_ref()?)).ok()?.describe()),
    }
}

/// The violations to list, and how many more there are.
pub fn first_violations(report: &Report) -> (&[Violation], usize) {
    let figures = &report.outcome.figures;
    let (first, rest) = figures.violations.split_at(figures.violations.len().min(STATUS_VIOLATIONS));
    (first, rest.len() + figures.violations_omitted.unwrap_or(0))
}

pub fn violation_line(violation: &Violation) -> String {
    text::line(&violation.to_string(), 1_000)
}

/// The plan's `readFrom`, or null.
fn read_from(report: &Report) -> &Value {
    report.outcome.figures.details.as_ref().map_or(&Value::Null, |details| &details.plan["readFrom"])
}

/// A command that prints the records around a violation's first offset.
pub fn inspect_command(report: &Report, violation: &Violation) -> Option<String> {
    let mut numbers = violation.offsets.as_ref()?.split(|character: char| !character.is_ascii_digit());
    let first_offset: i64 = numbers.find_map(|number| number.parse().ok())?;
    let read_from = read_from(report);
    let servers = read_from["cluster"]["bootstrapServers"].as_str().or(report.run.bootstrap_servers.as_deref());
    // A sandbox that is gone has no address.
    let servers = servers.filter(|servers| !servers.is_empty())?;
    let topic = read_from["topic"].as_str().or(report.run.topic.as_deref())?;
    let command = format!(
        "kafka-console-consumer.sh --bootstrap-server {} --topic {} --partition {} --offset {} --max-messages 10 --timeout-ms 10000 \
         --property print.offset=true --property print.timestamp=true --property print.value=false",
        quoted(servers),
        quoted(topic),
        violation.partition?,
        (first_offset - INSPECT_LEAD).max(0)
    );
    Some(text::line(&command, 5_000))
}

/// Which release the run tested.
pub fn release(report: &Report) -> Vec<Fact> {
    let labels: Vec<_> = report.run.labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let facts = [
        ("rerun", report.rerun()),
        ("labels", (!labels.is_empty()).then(|| labels.join(", "))),
        ("Kafka", report.run.kafka_version_with(&report.outcome.figures)),
    ];
    facts.into_iter().filter_map(|(label, fact)| Some((label, text::line(&fact?, 1_000)))).collect()
}

/// When the run started and how long it took.
fn started(report: &Report) -> Option<Fact> {
    let (started_at, finished_at) = report.run.started_at.zip(report.run.finished_at)?;
    let length = text::duration(finished_at.duration_since(started_at).try_into().unwrap_or_default());
    Some(("started", format!("{}, and took {length}", units::time(started_at))))
}

/// The facts that head a report, and then all others.
pub fn with_release(report: &Report) -> Vec<Fact> {
    release(report).into_iter().chain(started(report)).chain(all(report)).collect()
}

/// What the run did and found. No text holds a line break or a control character.
pub fn all(report: &Report) -> Vec<Fact> {
    let figures = &report.outcome.figures;
    let mut facts = setup(report);
    facts.extend(counts(figures));
    facts.extend(speed(figures));
    facts.extend(workload_results(figures));
    facts.extend(report.outcome.leftovers.iter().map(|leftover| leftover_fact(report, leftover)));
    facts.into_iter().map(|(label, fact)| (label, text::line(&fact, 1_000))).collect()
}

fn setup(report: &Report) -> Vec<Fact> {
    let figures = &report.outcome.figures;
    let mut facts = Vec::new();
    if let Some(cluster) = &figures.cluster {
        if cluster.embedded == Some(true) {
            facts.push(("cluster", "the embedded broker, which says nothing about a real cluster".to_owned()));
        } else {
            let id = if cluster.id.is_empty() { "no cluster id" } else { &cluster.id };
            facts.push(("cluster", format!("{id}, {}", counted(cluster.brokers as u64, "broker"))));
        }
    }
    facts.extend(sandbox(figures));
    if let Some(client) = figures.client {
        facts.push(("client", format!("{client:?}")));
    }
    let partitions = figures.offsets.len() + figures.offsets_omitted.unwrap_or(0);
    if let Some(topic) = &report.run.topic
        && partitions > 0
    {
        facts.push(("topic", format!("{topic}, {}", counted(partitions as u64, "partition"))));
    }
    if let Some(topic) = read_from(report)["topic"].as_str() {
        facts.push(("read from", topic.to_owned()));
    }
    if let Some(Replication { factor, min_in_sync_replicas, replicas_read }) = figures.replication {
        let min_isr = match min_in_sync_replicas {
            Some(minimum) if (1..minimum).contains(&factor) => format!("{minimum} (above the replication factor)"),
            Some(minimum) => minimum.to_string(),
            None => "unknown".to_owned(),
        };
        let audited = counted(replicas_read as u64, "replica");
        let factor = if factor == 0 { "unknown".to_owned() } else { factor.to_string() };
        facts.push(("replicas", format!("replication factor {factor}, min ISR {min_isr}, {audited} audited")));
    }
    facts.extend(report.run.random_seed.map(|seed| ("random steps", format!("seed {seed}"))));
    facts
}

/// Empty for a run with no sandbox.
pub fn sandbox(figures: &Figures) -> Vec<Fact> {
    let Some(sandbox) = &figures.sandbox else { return Vec::new() };
    let nodes = format!(
        "Kafka {}, {} and {}; {}",
        sandbox.version,
        counted(sandbox.brokers.into(), "broker"),
        counted(sandbox.controllers.into(), "controller"),
        sandbox.caveat
    );
    let mut facts = vec![("sandbox", nodes)];
    let lists =
        [("settings", &sandbox.config), ("features", &sandbox.features), ("also changed", &sandbox.adjustments)];
    for (label, settings) in lists.into_iter().filter(|(_, settings)| !settings.is_empty()) {
        let pairs: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        facts.push((label, pairs.join(", ")));
    }
    facts.extend(sandbox.logs.clone().map(|logs| ("Kafka's logs", logs)));
    facts
}

fn counts(figures: &Figures) -> Vec<Fact> {
    let mut facts = Vec::new();
    if let Some(records) = &figures.records {
        facts.push(("records", records_line(records)));
    }
    if let Some(unsent) = figures.throughput.and_then(|throughput| throughput.unsent_records) {
        facts.push(("not sent", format!("{} still due when the load ended", counted(unsent, "record"))));
    }
    if let Some(Transactions { committed, aborted, unknown }) = figures.transactions {
        let line = format!("{} committed, {} aborted, {} unknown", count(committed), count(aborted), count(unknown));
        facts.push(("transactions", line));
    }
    if let Some(model) = figures.model {
        let operations = counted(model.operations, "operation");
        facts.push(("model", format!("{operations}, compared {}", counted(model.verifications, "time"))));
    }
    if let Some(faults) = &figures.faults {
        facts.push(("faults", faults_line(faults)));
    }
    facts
}

fn speed(figures: &Figures) -> Vec<Fact> {
    let mut facts = Vec::new();
    if let Some(throughput) = figures.throughput {
        facts.push(("throughput", rate(throughput.records_per_second, throughput.bytes_per_second)));
    }
    if let Some(millis) = figures.latency.and_then(|latency| latency.longest_stall_ms) {
        facts.push(("longest stall", units::duration(Some(millis))));
    }
    if let Some(bottleneck) = &figures.bottleneck {
        facts.push(("bottleneck", bottleneck.clone()));
    }
    if let Some(unchecked) = &figures.not_ruled_out {
        facts.push(("not ruled out", unchecked.clone()));
    }
    facts
}

/// The results that only one type of test has.
fn workload_results(figures: &Figures) -> Vec<Fact> {
    let mut facts = Vec::new();
    if let Some(capacity) = &figures.capacity {
        facts.push(("capacity", capacity_line(capacity)));
    }
    if let Some(knee) = &figures.knee {
        facts.push(("knee", capacity_line(knee)));
    }
    if let Some(spike) = figures.spike {
        let recovery = match spike.recovery_seconds {
            Some(seconds) => format!("recovered in {}", units::duration(Some(seconds * 1e3))),
            None => "did not recover".to_owned(),
        };
        facts.push((
            "spike",
            format!("{recovery}; the consumers were at most {} behind", counted(spike.peak_backlog, "record")),
        ));
    }
    if let Some(drift) = &figures.drift {
        facts.push(("drift", drift_line(drift)));
    }
    if let Some(catch_up) = figures.catch_up {
        let backlog = counted(catch_up.backlog, "record");
        let speed = if catch_up.seconds < 1.0 {
            "within a second".to_owned()
        } else {
            format!("in {} at {}/s", units::duration(Some(catch_up.seconds * 1e3)), ByteSize(catch_up.bytes_per_second))
        };
        facts.push(("catch-up", format!("{backlog} behind, read {speed}")));
    }
    facts
}

fn leftover_fact(report: &Report, Leftover { kind, name, evidence, error, .. }: &Leftover) -> Fact {
    if *evidence {
        let problem = error.as_ref().map(|error| format!("; {error}")).unwrap_or_default();
        let expiry = names::expiry(name).map(|at| format!("; the first run after {} removes it", units::time(at)));
        ("left behind", format!("{kind:?} {name} (kept as evidence{problem}){}", expiry.unwrap_or_default()))
    } else if report.is_cleanup_pending() {
        ("clean-up", format!("{kind:?} {name} (removal is pending)"))
    } else {
        let why = error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        ("left behind", format!("{kind:?} {name} (could not be removed{why})"))
    }
}

fn rate(records_per_second: u64, bytes_per_second: u64) -> String {
    format!("{} records/s, {}/s", count(records_per_second), ByteSize(bytes_per_second))
}

fn capacity_line(capacity: &Capacity) -> String {
    let qualifier = if capacity.at_least.is_some() { "at least " } else { "" };
    format!("{qualifier}{}", rate(capacity.records_per_second, capacity.bytes_per_second))
}

fn drift_line(drift: &Drift) -> String {
    let mut changes = vec![format!("throughput {:+}%", drift.throughput_percent)];
    changes.extend(drift.ack_p99_percent.map(|percent| format!("ack p99 {percent:+}%")));
    changes.extend(drift.end_to_end_p99_percent.map(|percent| format!("end-to-end p99 {percent:+}%")));
    changes.join(", ")
}

fn faults_line(faults: &FaultFigures) -> String {
    let summary = format!("seed {}; {} fired", faults.seed, count(faults.fired));
    let mut listed: Vec<_> = faults.log.iter().take(LISTED_FAULTS).map(ToString::to_string).collect();
    if faults.fired > LISTED_FAULTS as u64 {
        listed.push("and more in -o json".to_owned());
    }
    if listed.is_empty() { summary } else { format!("{summary}: {}", listed.join(", ")) }
}

fn records_line(records: &Records) -> String {
    let mut parts = vec![format!("{} sent", count(records.sent)), format!("{} acknowledged", count(records.acked))];
    let has_audit = records.unaudited() < records.acked;
    parts.push(if has_audit { format!("{} verified", count(records.verified)) } else { "none audited".to_owned() });
    parts.extend(records.known_lost().map(|lost| format!("{} lost", count(lost))));
    let shown_if_any = [
        (if has_audit { records.unaudited() } else { 0 }, "not audited"),
        (records.unknown, "unacknowledged"),
        (records.aborted, "aborted"),
        (records.superseded, "superseded"),
        (records.duplicated, "duplicated"),
        (records.reordered, "reordered"),
        (records.corrupted, "corrupted"),
        (records.expired, "expired"),
        (records.foreign, "from other producers"),
    ];
    for (number, label) in shown_if_any {
        if number > 0 {
            parts.push(format!("{} {label}", count(number)));
        }
    }
    parts.join(", ")
}
