//! All that one run meets: its spec, its cluster, and what happens to the cluster and to the runner.
//!
//! A scenario has any number of events that a healthy cluster may have, and at most one defect. With two defects, one
//! can hide the other, and no count would be exact.

use std::{ops::Range, time::Duration};

use serde_json::{Value, json};

use super::{random::Random, spec};
use crate::{
    api::{Baseline, Command},
    check::record,
    kafka::fake::{Event, Replicas, Settings},
    plan::{Isolation, Plan},
};

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub spec: Value,
    /// For `thresholds.regression`.
    pub baseline: Option<Baseline>,
    pub settings: Settings,
    /// Each with the number of records that are written first, or `None` for the start of the run.
    pub events: Vec<(Option<u64>, Event)>,
    /// When the runner is stopped, as by SIGSTOP.
    pub pause: Option<Range<Duration>>,
    /// The user's request to finish or to cancel the run, and its time.
    pub command: Option<(Duration, Command)>,
    /// For `readFrom`: the destination's partitions, and how far behind it is.
    pub mirror: (u32, Duration),
}

/// Gives a record a sequence that was never sent, and a checksum to match.
fn forge(key: &[u8], value: &[u8]) -> Vec<u8> {
    let mut value = value.to_vec();
    // A copy of a marker would be another marker.
    if value[16..20] == record::WriterId::MARKER.0.to_le_bytes() {
        value[16..20].fill(0);
    }
    value[24..32].copy_from_slice(&1_000_000u64.to_le_bytes());
    let body_hash = record::body_hash(&value);
    record::seal(key, &mut value, body_hash);
    value
}

impl Scenario {
    /// Three brokers to which nothing happens. `yaml` holds the spec's fields.
    pub fn healthy(yaml: &str) -> Self {
        let mut spec = spec::base();
        merge(&mut spec, serde_saphyr::from_str(yaml).unwrap());
        let settings = Settings { forge, ..Settings::default() };
        Self {
            seed: 0,
            spec,
            baseline: None,
            settings,
            events: Vec::new(),
            pause: None,
            command: None,
            mirror: (2, Duration::ZERO),
        }
    }

    pub fn with(mut self, after_records: Option<u64>, event: Event) -> Self {
        self.events.push((after_records, event));
        self
    }

    pub fn random(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let brokers = random.weighted(&[(1, 1), (1, 2), (7, 3), (1, 4)]);
        let (mut spec, plan) = spec::random_spec(random, seed, brokers);
        let is_slow = plan.is_search() || random.percent(4);
        let settings = Settings {
            brokers: brokers as i32,
            latency: random.millis(1..=8),
            records_per_second: if is_slow { random.number(50..=120) as u32 } else { 100_000 },
            forge,
        };

        let mut events: Vec<_> =
            (0..random.weighted(&[(4, 0), (4, 1), (2, 2), (1, 3)])).map(|_| ordinary_event(random, brokers)).collect();
        if brokers > 1 && random.percent(2) {
            events.push(Event::StopBroker(random.number(1..=brokers) as i32, Duration::MAX));
            spec["thresholds"]["maxBrokersDown"] = json!(random.number(0..=1));
        } else if random.percent(55) && !has_short_retention(&plan) {
            events.push(defect(random, &plan));
        }
        // A load that ends with its last step sends about this many records.
        let records = if plan.loads_until_recovery() { 80 } else { plan.load.planned_records().unwrap_or(20) };
        let timed = |event| {
            let is_at_start = matches!(event, Event::StopBroker(..)) && random.percent(20);
            ((!is_at_start).then(|| random.number(0..=records * 3 / 4)), event)
        };
        let events = events.into_iter().map(timed).collect();

        // Several workers begin their load 4 s after the order.
        let load_start = Duration::from_secs(if plan.load.workers > 1 { 4 } else { 0 });
        let pause = random.percent(5).then(|| {
            let start = load_start + random.millis(50..=600);
            start..start + random.millis(100..=5_000)
        });
        let command = random
            .percent(6)
            .then(|| (load_start + random.millis(0..=600), random.one_of(&[Command::Finish, Command::Cancel])));
        let partitions = plan.topic.partitions.filter(|_| random.percent(60));
        let mirror = (
            partitions.unwrap_or(random.number(3..=6) as u32).max(plan.load.workers * plan.consumer.count),
            random.millis(0..=1_000),
        );
        let baseline = plan
            .thresholds
            .regression
            .map(|_| Baseline { min_throughput: Some(random.number(10..=150)), ..Baseline::default() });
        Self { seed, spec, baseline, settings, events, pause, command, mirror }
    }
}

fn merge(into: &mut Value, more: Value) {
    match more {
        Value::Object(fields) => fields.into_iter().for_each(|(name, field)| merge(&mut into[name], field)),
        other => *into = other,
    }
}

/// A record that retention may take at any moment cannot be proved lost or damaged.
fn has_short_retention(plan: &Plan) -> bool {
    plan.topic.config.keys().any(|setting| setting.starts_with("retention."))
}

/// These break none of Kafka's guarantees. They can still exceed a timeout or a threshold.
fn ordinary_event(random: &mut Random, brokers: u64) -> Event {
    let broker = random.number(1..=brokers) as i32;
    let length = random.weighted(&[(3, 50..=400), (2, 400..=3_000), (1, 3_000..=5_000)]);
    let length = random.millis(length);
    random.weighted(&[
        (6, Event::MoveLeaders),
        (6, Event::StopBroker(broker, length)),
        (6, Event::LagFollower(broker, length)),
        (1, Event::RefuseFollowerReads(broker, length)),
        (4, Event::StallWrites(length)),
        (3, Event::StallReads(length)),
        (4, Event::Rebalance),
        (2, Event::WriteForeignRecord),
        (4, Event::LoseResponse),
        (2, Event::ResendUnderNewEpoch),
    ])
}

/// One that this plan gives a chance to happen.
fn defect(random: &mut Random, plan: &Plan) -> Event {
    let replicas = random.one_of(&[Replicas::All, Replicas::All, Replicas::OneFollower]);
    let mut choices = vec![
        (2, Event::DropBatch(Replicas::All)),
        (3, Event::DropBatch(Replicas::OneFollower)),
        (3, Event::Truncate(random.number(1..=4) as usize)),
        (3, Event::Duplicate),
        (2, Event::CorruptValue(replicas)),
        (2, Event::CorruptBatch(replicas)),
        (3, Event::Forge),
        (3, Event::SkipRead),
        (3, Event::RepeatRead),
        (1, Event::ReplaceTopic),
    ];
    let mut add = |applies: bool, weight: u64, event: Event| choices.extend(applies.then_some((weight, event)));
    let (is_model, is_mirrored) = (plan.model().is_some(), plan.read_from().is_some());
    let has_transactions = plan.producer.transactions.is_some() && !is_mirrored;
    let has_faults = !plan.faults.is_empty();
    add(is_model, 8, Event::DropTombstone);
    // Compaction may remove any older value, so a Model test cannot tell where one went.
    add(!is_model, 2, Event::DeleteEarly);
    // To a worker, a record in another worker's partition is simply lost.
    add(!is_model && !is_mirrored && plan.load.workers == 1, 4, Event::Misroute);
    add(is_mirrored, 4, Event::StopMirrors);
    add(!is_mirrored, 5, Event::Reorder);
    add(!is_mirrored && !has_faults, 4, Event::AcknowledgeWrongOffset);
    add(!is_mirrored && !has_transactions, 6, Event::DropUnacknowledged);
    add(!plan.reads_by_assignment(), 3, Event::StoreWrongOffsets);
    add(has_transactions, 8, Event::ExposeAborted(replicas));
    add(has_transactions, 8, Event::TearTransaction);
    add(has_transactions && !has_faults, 3, Event::HangTransaction);
    add(has_transactions && has_faults, 40, Event::SkipFencing);
    add(plan.is_exactly_once(), 6, Event::DropTransactionOffsets);
    let awaits_commits = plan.load_transactions().is_some() && plan.consumer.isolation == Isolation::Committed;
    add(awaits_commits && !is_mirrored, 10, Event::ReadUncommitted);
    random.weighted(&choices)
}
