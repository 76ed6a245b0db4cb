//! Stages and the types. How exact their figures are is for `make accuracy`.

use std::{
    sync::{
        Once,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use kafka_protocol::{ResponseError, messages::ProduceRequest};
use kafkatest::api::{Reason, Status};
use rdkafka::consumer::Consumer;

use crate::support::{
    Expect, cli,
    concurrency::heavy,
    eventually,
    kafka::{Kafka, WAIT},
    lab_host, relay,
    space::Space,
    with_enough_time,
};

fn stages(status: &Status) -> Vec<(&str, u64)> {
    status.figures.stages.iter().map(|stage| (stage.name.as_str(), stage.acked)).collect()
}

#[test]
fn each_stage_has_its_own_records_and_the_report_has_the_series_and_the_plan() {
    let (space, typed) = (
        Space::new(""),
        "{name: warm, rate: 100, duration: 1s, warmUp: true}, {rate: 100, rampTo: 900, duration: 2s}, {name: bytes, rate: 200KiB/s, duration: 2s}, {rate: 1, duration: 8s}",
    );
    let status = space.apply("test", &format!("load: {{stages: [{typed}]}}")).finished();
    assert_eq!(stages(status.expect_pass(1_508)), [("warm", 100), ("stage 2", 1_000), ("bytes", 400), ("stage 4", 8)]);
    assert_eq!(status.figures.brokers.iter().map(|broker| broker.acked).sum::<u64>(), 1_508);

    let details = space.report(&status).outcome.figures.details.unwrap();
    let sums = details.series.iter().fold([0; 3], |[a, b, c], it| [a + it.sent, b + it.acked, c + it.delivered]);
    assert_eq!((sums, details.series.last().unwrap().lag, details.partitions.len()), ([1_508; 3], 0, 6));
    assert_eq!(details.plan["load"]["stages"][2]["rate"], 200);
}

#[test]
fn a_stall_that_begins_in_the_warm_up_counts_from_its_end() {
    let first = Once::new();
    let relay = relay::start(move |call| {
        call.answer(|call, request: ProduceRequest| {
            first.call_once(|| std::thread::sleep(Duration::from_secs(10)));
            call.ask(&request)
        })
    });
    let stages = "{rate: 100, duration: 1s, warmUp: true}, {rate: 100, duration: 1s}";
    cli::run(&format!("{relay}, topic: {{partitions: 1}}, load: {{stages: [{stages}]}}, thresholds: {{maxStall: 2s}}"))
        .expect(Reason::StallTooLong, "partition 0");
}

#[test]
fn an_outage_at_the_end_of_an_unlimited_load_lowers_its_throughput() {
    let _permit = heavy();
    let run = |seconds: u64| {
        let has_written = AtomicBool::new(false);
        let relay = relay::start(move |call| {
            call.answer(|call, request: ProduceRequest| {
                if !has_written.load(Relaxed) {
                    let answer = call.ask(&request)?;
                    has_written.store(answer.responses[0].partition_responses[0].error_code == 0, Relaxed);
                    return Ok(answer);
                }
                Ok(relay::refusal(&request, ResponseError::NotEnoughReplicas))
            })
        });
        let status = cli::run(&format!(
            "{relay}, topic: {{partitions: 1}}, load: {{rate: unlimited, duration: {seconds}s}}, \
             producer: {{config: {{delivery.timeout.ms: {}}}}}, thresholds: {{maxUnacknowledged: 1000000}}",
            seconds * 625
        ));
        (status, seconds)
    };
    let (status, seconds) = with_enough_time([8, 32], run, |(status, _)| status.records().acked > 0);
    let rate = status.expect(Reason::Verified, "unacknowledged").figures.throughput.unwrap().records_per_second;
    assert!(rate <= status.records().acked / seconds + 1, "{rate}");
}

#[test]
fn each_single_load_type_adds_its_own_figure() {
    let runs = ["RoundTrip", "Spike", "Endurance"]
        .map(|kind| cli::start(&format!("type: {kind}, load: {{duration: 6s, rate: 20}}")));
    // A stall at the end of the pause adds to the backlog, and adds less at a lower rate.
    let volume = with_enough_time(
        [6, 60],
        |seconds| cli::run(&format!("type: Volume, load: {{duration: {seconds}s, rate: {}}}", 120 / seconds)),
        |status| status.figures.catch_up.is_some_and(|catch_up| catch_up.backlog <= 61),
    );
    let [round_trip, spike, endurance] = runs.map(cli::CliRun::finished);
    assert!(round_trip.expect(Reason::Verified, "").figures.latency.unwrap().end_to_end.is_some());
    assert_eq!(stages(spike.expect(Reason::Verified, "the burst"))[..2], [("baseline", 40), ("burst", 200)]);
    assert!(endurance.expect(Reason::Verified, "").figures.drift.is_some());
    let catch_up = volume.expect(Reason::Verified, "caught up").figures.catch_up.unwrap();
    assert!((1..=61).contains(&catch_up.backlog), "{catch_up:?}");
    assert_eq!(volume.figures.stages[0].latency.unwrap().end_to_end, None);
}

#[test]
fn a_search_backs_off_from_a_quota_and_names_it() {
    let _permit = heavy();
    let id = Kafka::shared().client_with_quota(20_000);
    let mut run = cli::start(&format!(
        "type: Stress, topic: {{partitions: 1}}, load: {{rate: 400, duration: 30s}}, producer: {{config: {{client.id: {id}}}}}"
    ));
    run.await_log("trying 200 a second");
    run.signal(rustix::process::Signal::INT);
    let first = run.finished().figures.stages.remove(0);
    assert!(first.distress.as_ref().is_some_and(|words| words.contains("a quota") && words.contains(&id)), "{first:?}");
    assert!(first.acked < 6_000, "it went on after it was throttled: {first:?}");
}

#[test]
fn tune_runs_every_combination_and_checks_every_record() {
    let tune = "tune: {producer: {compression.type: [none, zstd]}, consumer: {fetch.min.bytes: [1, 2]}, repeats: 2}";
    let run = |seconds| {
        let topic = Kafka::shared().plain_topic(1, &[]);
        cli::run(&format!(
            "type: Tune, topic: {{name: {topic}}}, load: {{duration: {seconds}s, maxBytes: 4800Ki}}, {tune}"
        ))
    };
    let status = with_enough_time([2, 20], run, |status| status.records().sent >= 4_800);
    assert_eq!(status.expect_pass(4_800).figures.tune.as_ref().unwrap().ranking.len(), 4);
    assert_eq!(stages(&status)[3], ("compression.type=zstd fetch.min.bytes=2", 500));
    assert_eq!((status.figures.stages.len(), status.figures.offsets[0].end), (8, Some(4_800)));
}

#[test]
fn one_slow_broker_is_named() {
    let topic = Kafka::shared().topic(&[&[1], &[2], &[3]], &[]);
    let relay = relay::start(|call| call.delay_writes(&[1], Duration::from_secs(10)));
    let spec =
        format!("topic: {{name: {topic}}}, load: {{records: 3, rate: 1}}, thresholds: {{maxAckLatency: {{max: 3s}}}}");
    let status = cli::run(&format!("{relay}, {spec}"));
    assert_eq!(status.expect(Reason::AckLatencyTooHigh, "bottleneck: broker 2").figures.brokers[0].id, 2);
}

#[test]
fn a_runner_that_its_cpu_limit_holds_back_is_inconclusive_and_says_what_to_raise() {
    let _permit = heavy();
    let spec = "load: {rate: 400000, recordSize: 100, duration: 3s}, thresholds: {minThroughput: 390000}, pod: {resources: {limits: {cpu: 200m}}}";
    Space::new("").apply("test", spec).finished().expect(Reason::GeneratorLimited, "spec.pod.resources.limits.cpu");
}

#[test]
fn a_cluster_that_stalls_at_the_end_cannot_hide_the_records_that_it_held_up() {
    let relay = relay::start(|call| call.delay_writes(&[0], Duration::from_secs(10)));
    let spec = "topic: {partitions: 1}, load: {rate: 1000, duration: 2s}, producer: {config: {queue.buffering.max.messages: 10, linger.ms: 500}}";
    let status = cli::run(&format!("{relay}, {spec}, thresholds: {{maxAckLatency: {{p50: 3s}}}}"));
    let unsent = status.expect(Reason::AckLatencyTooHigh, "").figures.throughput.unwrap().unsent_records.unwrap();
    assert!(unsent > 1_900 && unsent + status.records().sent == 2_000);
}

#[test]
fn a_soak_outlives_its_topics_retention_and_still_finds_loss_from_its_first_seconds() {
    let kafka = Kafka::shared();
    let hide =
        || relay::start(|call| call.edit_records(|_, records| records.retain(|it| !(100..103).contains(&it.offset))));
    let start = |more: String| {
        let topic = kafka.plain_topic(1, &[("retention.ms", "30000"), ("segment.ms", "1000")]);
        (
            cli::start(&format!(
                "type: Endurance, topic: {{name: {topic}}}, load: {{rate: 200, duration: 50s}}, {more}"
            )),
            topic,
        )
    };
    let runs = [String::new(), format!("{}, thresholds: {{maxLost: 2}}", hide()), hide()].map(start);
    let [(clean, _), (lossy, topic), (cut_short, _)] = runs.map(|(run, topic)| (run.finished(), topic));
    assert_eq!(clean.expect(Reason::Verified, "").records().verified, clean.records().sent);
    assert_eq!(lossy.expect(Reason::DataLoss, "offsets 100-102").records().lost, 3);
    // Unless the lab's quick retention checks are missing, the evidence is long gone from the topic.
    let watermarks =
        eventually("the topic's offsets", || kafka.consumer("none").fetch_watermarks(&topic, 0, WAIT).ok());
    assert!(lab_host().is_none() || watermarks.0 > 103);
    assert!(cut_short.expect(Reason::DataLoss, "offsets 100-102").records().sent < 8_000);
    cut_short.expect(Reason::DataLoss, "since the audit had found records missing");
}
