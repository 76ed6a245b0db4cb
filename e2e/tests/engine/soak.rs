//! `make soak`: many seeded runs with random faults at acks=all, while brokers are killed. None may fail or hang.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
};

use kafka_protocol::messages::ProduceRequest;
use kafkatest::api::{Reason, Verdict};
use serde_json::json;

use crate::support::{brokers::Brokers, cli, relay, setting};

const AT_ONCE: usize = 20;

fn with_faults(seed: u32) -> String {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let transactions = format!("records: {}, abortPercent: {}", random.u32(20..200), random.u32(..30));
    let workload = match random.u8(..5) {
        0 => "load: {records: 3000, rate: 1000}".to_owned(),
        1 => format!("load: {{records: 1500, rate: 500}}, producer: {{transactions: {{{transactions}}}}}"),
        2 => format!(
            "load: {{records: 1500, rate: 500}}, producer: {{transactions: {{{transactions}, exactlyOnce: true}}}}"
        ),
        3 => "type: Model, model: {keys: 100, verifyEvery: 600}, load: {records: 1200, rate: 400}".to_owned(),
        _ => format!(
            "type: Model, model: {{keys: 100, writers: 2, verifyEvery: 600}}, load: {{records: 1200, rate: 400}}, producer: {{transactions: {{{transactions}}}}}"
        ),
    };
    let preset = random.choice(["RetryHeavy", "All"]).unwrap();
    format!(
        "{workload}, topic: {{partitions: 3, config: {{min.insync.replicas: 2}}}}, faults: {{seed: {seed}, preset: {preset}}}"
    )
}

/// The Native client has no faults of its own, so a relay cuts its connections.
fn on_native(seed: u32) -> String {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let load = format!("records: 8000, rate: 500, recordSize: {}", random.choice([100, 1024]).unwrap());
    let producer = format!(
        "count: {}, config: {{linger.ms: {}, batch.num.messages: {}}}",
        random.u8(1..3),
        random.u8(..20),
        random.u32(2..100)
    );
    format!(
        "client: Native, topic: {{partitions: {}, config: {{min.insync.replicas: 2}}}}, load: {{{load}}}, producer: {{{producer}}}",
        random.u8(1..7)
    )
}

#[test]
#[ignore = "it takes a long time: `make soak`"]
fn librdkafka_with_faults_and_broker_kills_never_fails_or_hangs() {
    soak(with_faults, Brokers::cluster);
}

#[test]
#[ignore = "it takes a long time: `make soak`"]
fn native_with_cut_connections_and_broker_kills_never_fails_or_hangs() {
    let cut = || Err(std::io::ErrorKind::ConnectionReset.into());
    soak(on_native, |brokers| {
        relay::start_to(&brokers.kafka, move |call| match fastrand::u8(..200) {
            0 => Some(cut()),
            // The broker has the write, and the client never hears so.
            1 => call.answer(|call, request: ProduceRequest| call.ask(&request)).map(|_| cut()),
            _ => None,
        })
    });
}

fn soak(spec: fn(u32) -> String, cluster: impl FnOnce(&Brokers) -> String) {
    let (seeds, next): (u32, _) = (setting("KAFKATEST_SEEDS").parse().unwrap(), AtomicU32::new(1));
    let (mut brokers, outcomes) = (Brokers::take(), Mutex::new(HashMap::<Reason, Vec<u32>>::new()));
    let (cluster, mut kills, broken) = (cluster(&brokers), 0, AtomicU32::new(0));
    thread::scope(|scope| {
        let work = || {
            while let Some(seed) = Some(next.fetch_add(1, Relaxed)).filter(|&seed| seed <= seeds) {
                let Ok(status) =
                    std::panic::catch_unwind(|| cli::start(&format!("{cluster}, {}", spec(seed))).finished())
                else {
                    println!("seed {seed} hung or crashed: {}", spec(seed));
                    broken.fetch_add(1, Relaxed);
                    continue;
                };
                if status.verdict != Some(Verdict::Passed) {
                    println!(
                        "seed {seed}: {}\n{}",
                        spec(seed),
                        json!((status.reason, &status.message, &status.figures.violations))
                    );
                }
                outcomes.lock().unwrap().entry(status.reason.unwrap()).or_default().push(seed);
            }
        };
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(work)).collect();
        while !workers.iter().all(|worker| worker.is_finished()) {
            brokers.kill(&[kills % 3 + 1]);
            brokers.heal();
            kills += 1;
            // With one broker always down, most of each run would be spent waiting for an election.
            thread::sleep(std::time::Duration::from_secs(12));
        }
    });
    let outcomes = outcomes.into_inner().unwrap();
    println!(
        "{kills} brokers killed; {:?}",
        outcomes.iter().map(|(reason, seeds)| (reason, seeds.len())).collect::<Vec<_>>()
    );
    assert_eq!(broken.into_inner(), 0, "runs hung or crashed");
    assert!(outcomes.keys().all(|reason| reason.verdict() != Verdict::Failed), "{outcomes:?}");
}
