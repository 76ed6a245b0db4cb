//! `make accuracy`: how exact the figures are. These are timed, so they run alone, optimised, and outside CI.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use kafkatest::{
    api::{Percentiles, Reason, Status},
    plan::SandboxPlan,
};

use crate::support::{
    Expect,
    brokers::{self, Brokers, tool},
    cli,
    kafka::Kafka,
    space::Space,
};

fn ack(status: &Status) -> Percentiles {
    status.figures.latency.unwrap().ack.unwrap()
}

/// A steady run whose one broker is frozen for a while, 5 s in.
fn frozen(load: &str, producer: &str, freeze: Duration) -> Status {
    let mut brokers = Brokers::take();
    let topic = brokers.kafka.topic(&[&[1]], &[]);
    let mut run = cli::start(&format!(
        "{}, topic: {{name: {topic}}}, load: {{{load}}}, producer: {{config: {{{producer}}}}}",
        brokers.cluster()
    ));
    run.await_log("Producing");
    thread::sleep(Duration::from_secs(5));
    brokers.freeze(&[1]);
    thread::sleep(freeze);
    brokers.thaw();
    run.finished()
}

#[test]
#[ignore = "timed"]
fn a_freeze_shows_in_every_record_that_it_held_up() {
    for queue in [100_000, 200] {
        let status = frozen(
            "rate: 2000, duration: 20s",
            &format!("queue.buffering.max.messages: {queue}"),
            Duration::from_secs(2),
        );
        let ack = ack(status.expect_pass(40_000));
        println!("2 s frozen, a queue of {queue}: {ack:?}");
        assert!((900.0..1_400.0).contains(&ack.p95_ms) && (1_950.0..2_400.0).contains(&ack.max_ms));
    }
    let status = frozen("rate: 2000, duration: 90s", "", Duration::from_secs(72));
    println!("72 s frozen: {:?}", ack(status.expect_pass(180_000)));
    assert!(ack(&status).max_ms > 72_000.0 && ack(&status).p50_ms > 25_000.0);
}

#[test]
#[ignore = "timed"]
fn a_rate_is_met_within_one_percent() {
    for rate in [10, 1_000, 200_000] {
        let status = cli::run(&format!("load: {{rate: {rate}, duration: 20s, recordSize: 100}}"));
        let reached = status.expect_pass(20 * rate).figures.throughput.unwrap().records_per_second;
        println!("{rate} a second asked: {reached}");
        assert!(reached.abs_diff(rate) * 100 <= rate);
    }
}

/// The number that ends just before `after`, in a tool's last line that has it.
fn number_before(output: &str, after: &str) -> f64 {
    output.rsplit_once(after).unwrap().0.split_whitespace().last().unwrap().parse().unwrap()
}

#[test]
#[ignore = "timed"]
fn latency_agrees_with_kafkas_own_tools() {
    let kafka = Kafka::shared();
    let target = || format!("--bootstrap-server {} --topic {}", kafka.servers, kafka.topic(&[&[1, 2, 3]], &[]));
    let ours = |spec: &str| cli::run(&format!("topic: {{partitions: 1}}, {spec}")).figures.latency.unwrap();

    let output = tool(
        "org.apache.kafka.tools.EndToEndLatency",
        &format!("{} --num-records 10000 --producer-acks all --record-size 1024", target()),
    );
    let theirs = number_before(output.split_once("Avg latency:").unwrap().1, " ms\n");
    let median = ours("type: RoundTrip").end_to_end.unwrap().p50_ms;
    println!(
        "end to end: our median {median} ms; EndToEndLatency: {}",
        output.split_once("Avg").unwrap().1.replace('\n', "; ")
    );
    // That tool cuts its percentiles to whole milliseconds, so its mean is the finer figure.
    assert!((median - theirs).abs() <= 1.0);

    for linger in [0, 20] {
        let settings = format!("--command-property acks=all linger.ms={linger} batch.size=1000000");
        let output = tool(
            "org.apache.kafka.tools.ProducerPerformance",
            &format!("{} --num-records 10000 --record-size 1024 --throughput 500 {settings}", target()),
        );
        let theirs = number_before(&output, " ms 50th");
        let median =
            ours(&format!("load: {{records: 10000, rate: 500}}, producer: {{config: {{linger.ms: {linger}}}}}"))
                .ack
                .unwrap()
                .p50_ms;
        println!("ack at linger.ms={linger}: our median {median} ms, ProducerPerformance's {theirs} ms");
        assert!((median - theirs).abs() <= 1.0 + theirs * 0.1);
    }
}

#[test]
#[ignore = "timed"]
fn capacity_and_the_knee_find_a_quota() {
    const QUOTA: u64 = 3_000_000;
    let start = |kind| {
        let id = Kafka::shared().client_with_quota(QUOTA);
        cli::start(&format!("type: {kind}, topic: {{partitions: 1}}, producer: {{config: {{client.id: {id}}}}}"))
    };
    for status in ["Capacity", "Stress"].map(start).map(cli::CliRun::finished) {
        let figures = &status.expect(Reason::Verified, "a quota").figures;
        let found = figures.capacity.as_ref().or(figures.knee.as_ref()).unwrap();
        println!("a quota of {QUOTA} B/s, after {} trials: {found:?}", figures.stages.len());
        assert!(found.bytes_per_second.abs_diff(QUOTA) * 10 <= QUOTA && found.at_least.is_none());
    }
}

#[test]
#[ignore = "timed"]
fn tune_ranks_the_plainly_worse_last_and_calls_a_tie_a_tie() {
    let tune = "tune: {producer: {batch.num.messages: [1, 10000], metadata.max.age.ms: [300000, 300001]}}";
    let status = cli::run(&format!(
        "type: Tune, load: {{duration: 3s}}, producer: {{config: {{queue.buffering.max.messages: 4000}}}}, {tune}"
    ));
    let ranking = &status.expect(Reason::Verified, "tie").figures.tune.as_ref().unwrap().ranking;
    ranking.iter().for_each(|entry| println!("{entry:?}"));
    let ranks: Vec<_> = ranking.iter().map(|entry| (entry.rank, entry.settings.contains("messages=1 "))).collect();
    assert_eq!(ranks, [(1, false), (1, false), (3, true), (3, true)]);
}

#[test]
#[ignore = "large"]
fn two_thousand_partitions_fit_the_default_pod() {
    let space = Space::new("");
    let status = space
        .apply("test", "topic: {partitions: 2000, replicationFactor: 1}, load: {records: 2000000, rate: unlimited}")
        .settled();
    assert_eq!(space.report(status.expect_pass(2_000_000)).outcome.figures.offsets.len(), 2_000);
}

#[test]
#[ignore = "timed"]
fn regression_gate_fails_a_run_that_a_quota_slows_and_none_of_ten_unchanged_ones() {
    let (space, id) = (Space::new(""), crate::support::unique("client"));
    let spec = format!(
        "topic: {{partitions: 1}}, load: {{records: 10000, rate: 1000}}, producer: {{config: {{client.id: {id}}}}}, thresholds: {{regression: {{}}}}"
    );
    let run = |rerun| space.apply("gate", &format!("{spec}, rerun: {rerun}")).settled();
    (0..15).for_each(|rerun| {
        run(rerun).expect(Reason::Verified, if rerun < 5 { "learning" } else { "within the baseline" });
    });
    Kafka::shared().set_quota(&id, 680_000);
    let slowed = run(15);
    println!("{}", slowed.expect(Reason::Regression, "a quota").message.as_ref().unwrap());
}

#[test]
#[ignore = "timed"]
fn sandbox_starts_within_20_seconds_and_2_gib() {
    let began = Instant::now();
    let cluster = brokers::start_sandbox(&SandboxPlan::new(&Default::default(), &[]).unwrap());
    let ready_after = began.elapsed();
    let figure = |file: &str, parse: &dyn Fn(&str) -> u64| -> u64 {
        let read = |id| fs::read_to_string(format!("/proc/{}/{file}", cluster.pid(id).unwrap())).unwrap();
        cluster.nodes().into_iter().map(|id| parse(&read(id))).sum()
    };
    let ticks = figure("stat", &|stat| stat.split(' ').skip(13).take(2).map(|it| it.parse::<u64>().unwrap()).sum());

    let servers = cluster.bootstrap_servers();
    let mut run =
        cli::start(&format!("cluster: {{bootstrapServers: '{servers}'}}, load: {{rate: unlimited, maxBytes: 1Gi}}"));
    let runner_mib = run.peak_mib();
    run.finished().expect(Reason::Verified, "");
    let peak_kib =
        |status: &str| status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let nodes_mib = figure("status", &peak_kib) / 1024;
    println!(
        "ready after {ready_after:?} and {ticks} clock ticks; at most {nodes_mib} MiB, and {runner_mib} for the runner"
    );
    assert!(ready_after < Duration::from_secs(20) && nodes_mib + runner_mib < 2048);
}

/// The shared Kafka has the same version and JVM options, and no proxy.
#[test]
#[ignore = "timed"]
fn sandbox_proxy_adds_under_2_ms_to_the_median() {
    let load =
        "type: RoundTrip, load: {stages: [{rate: 200, duration: 20s, warmUp: true}, {rate: 100, duration: 20s}]}";
    let [direct, proxied] = ["", "cluster: {sandbox: {}},"]
        .map(|cluster| ack(cli::run(&format!("{cluster} {load}")).expect(Reason::Verified, "")).p50_ms);
    println!("a median of {direct} ms without the proxy, and {proxied} ms with it");
    assert!(proxied - direct < 2.0);
}
