//! What every format says about a run in words.

use bytesize::ByteSize;

use crate::api::{
    Leftover, Records, Replication, Report, STATUS_VIOLATIONS, Transactions, Violation,
    text::{self, count, counted, quoted},
};

/// Such as `smoke: Passed (Verified)`.
pub fn headline(report: &Report) -> String {
    format!("{}: {} ({})", text::line(&report.test, 300), report.verdict, report.outcome.cause.reason)
}

pub fn message(report: &Report) -> String {
    text::line(&report.outcome.cause.message, 2_000)
}

/// The first of them, and how many more there are.
pub fn violations(report: &Report) -> (&[Violation], usize) {
    let figures = &report.outcome.figures;
    let (first, rest) = figures.violations.split_at(figures.violations.len().min(STATUS_VIOLATIONS));
    (first, rest.len() + figures.violations_omitted.unwrap_or(0))
}

/// A command that shows the log around a violation's first offset.
pub fn spot(report: &Report, violation: &Violation) -> Option<String> {
    let mut numbers = violation.offsets.as_ref()?.split(|c: char| !c.is_ascii_digit());
    let offset: i64 = numbers.find_map(|number| number.parse().ok())?;
    let mirror = report.outcome.figures.details.as_ref().map(|it| &it.plan["readFrom"]);
    let servers =
        mirror.and_then(|it| it["cluster"]["bootstrapServers"].as_str()).or(report.run.bootstrap_servers.as_deref())?;
    let topic = mirror.and_then(|it| it["topic"].as_str()).or(report.run.topic.as_deref())?;
    let command = format!(
        "kafka-console-consumer.sh --bootstrap-server {} --topic {} --partition {} --offset {} --max-messages 10 --timeout-ms 10000 \
         --property print.offset=true --property print.timestamp=true --property print.value=false",
        quoted(servers),
        quoted(topic),
        violation.partition?,
        (offset - 2).max(0)
    );
    Some(text::line(&command, 5_000))
}

/// Each with its label. None holds a line break or an escape.
pub fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let figures = &report.outcome.figures;
    let mut facts = Vec::new();
    facts.extend(figures.cluster.as_ref().map(|cluster| match cluster.embedded {
        Some(true) => ("cluster", "the embedded broker, which says nothing about a real cluster".to_owned()),
        _ => ("cluster", format!("{}, {}", cluster.id, counted(cluster.brokers as u64, "broker"))),
    }));
    facts.extend(figures.client.map(|client| ("client", format!("{client:?}"))));
    let partitions = (figures.offsets.len() + figures.offsets_omitted.unwrap_or(0)) as u64;
    let topic = report.run.topic.as_ref().filter(|_| partitions > 0);
    facts.extend(topic.map(|topic| ("topic", format!("{topic}, {}", counted(partitions, "partition")))));
    facts.extend(figures.replication.map(|Replication { factor, min_in_sync_replicas, replicas_read }| {
        let min_isr = min_in_sync_replicas.map_or("unknown".to_owned(), |minimum| minimum.to_string());
        (
            "replicas",
            format!(
                "replication factor {factor}, min ISR {min_isr}, {} audited",
                counted(replicas_read as u64, "replica")
            ),
        )
    }));
    facts.extend(figures.records.map(|records| ("records", records_line(records))));
    facts.extend(figures.transactions.map(|Transactions { committed, aborted, unknown }| {
        (
            "transactions",
            format!("{} committed, {} aborted, {} unknown", count(committed), count(aborted), count(unknown)),
        )
    }));
    facts.extend(figures.model.map(|model| {
        (
            "model",
            format!("{}, compared {}", counted(model.operations, "operation"), counted(model.verifications, "time")),
        )
    }));
    facts.extend(figures.faults.as_ref().map(|faults| {
        let first = faults.log.iter().take(3).map(ToString::to_string);
        let first = first
            .chain((faults.fired > 3).then(|| "and more in -o json".to_owned()))
            .map(|fired| format!(", {fired}"))
            .collect::<String>();
        ("faults", format!("seed {}; {} fired{}", faults.seed, count(faults.fired), first.replacen(',', ":", 1)))
    }));
    facts.extend(figures.throughput.map(|throughput| {
        let (records, bytes) = (count(throughput.records_per_second), ByteSize(throughput.bytes_per_second));
        ("throughput", format!("{records} records/s, {bytes}/s"))
    }));
    facts.extend(
        figures
            .latency
            .and_then(|latency| latency.longest_stall_ms)
            .map(|ms| ("stall", format!("at most {ms} ms, of writes or reads"))),
    );
    facts.extend(figures.bottleneck.clone().map(|bottleneck| ("bottleneck", bottleneck)));
    facts.extend(figures.not_ruled_out.clone().map(|what| ("not ruled out", what)));
    for (label, found) in [("capacity", &figures.capacity), ("knee", &figures.knee)] {
        facts.extend(found.as_ref().map(|it| {
            let least = it.at_least.map_or("", |_| "at least ");
            (label, format!("{least}{} records/s, {}/s", count(it.records_per_second), ByteSize(it.bytes_per_second)))
        }));
    }
    facts.extend(figures.spike.map(|spike| {
        let recovery =
            spike.recovery_seconds.map_or("did not recover".to_owned(), |seconds| format!("recovered in {seconds} s"));
        ("spike", format!("{recovery}; the backlog peaked at {}", counted(spike.peak_backlog, "record")))
    }));
    facts.extend(figures.drift.map(|drift| {
        let parts = [
            ("throughput", Some(drift.throughput_percent)),
            ("ack p99", drift.ack_p99_percent),
            ("end-to-end p99", drift.end_to_end_p99_percent),
        ];
        (
            "drift",
            parts
                .into_iter()
                .filter_map(|(what, percent)| Some(format!("{what} {:+}%", percent?)))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }));
    facts.extend(figures.catch_up.map(|it| {
        (
            "catch-up",
            format!(
                "{} behind, read in {} s at {}/s",
                counted(it.backlog, "record"),
                it.seconds,
                ByteSize(it.bytes_per_second)
            ),
        )
    }));
    for Leftover { kind, name, evidence, .. } in &report.outcome.leftovers {
        if *evidence {
            facts.push(("left", format!("{kind:?} {name} (kept as evidence)")));
        } else if report.is_cleanup_pending() {
            facts.push(("clean-up", format!("{kind:?} {name} (removal is pending)")));
        } else {
            facts.push(("left", format!("{kind:?} {name} (could not be removed)")));
        }
    }
    facts.into_iter().map(|(label, fact)| (label, text::line(&fact, 1_000))).collect()
}

fn records_line(records: Records) -> String {
    let Records {
        sent,
        acked,
        unknown,
        aborted,
        verified,
        lost,
        duplicated,
        reordered,
        corrupted,
        superseded,
        expired,
        foreign,
    } = records;
    let always = [(sent, "sent"), (acked, "acknowledged"), (verified, "verified"), (lost, "lost")];
    let unusual = [
        (unknown, "unacknowledged"),
        (aborted, "aborted"),
        (superseded, "superseded"),
        (duplicated, "duplicated"),
        (reordered, "reordered"),
        (corrupted, "corrupted"),
        (expired, "expired"),
        (foreign, "of other writers"),
    ];
    let parts = always.into_iter().chain(unusual.into_iter().filter(|&(number, _)| number > 0));
    parts.map(|(number, what)| format!("{} {what}", count(number))).collect::<Vec<_>>().join(", ")
}
