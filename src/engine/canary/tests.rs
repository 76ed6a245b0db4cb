//! The canary on the in-memory Kafka, in simulated time.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::Canary;
use crate::{
    api::{CanaryState, Reason},
    clock::{
        self, Clock,
        simulated::{Limits, SimulatedClock},
    },
    kafka::{
        Error, ErrorKind, NewTopic,
        fake::{Event, FakeKafka, Removal, Replicas, Settings},
    },
    plan::CanaryPlan,
};

const HOUR: u64 = 3_600;
const DAY: u64 = 24 * HOUR;

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

struct Lab {
    clock: Arc<SimulatedClock>,
    kafka: FakeKafka,
}

struct Running<'a> {
    lab: &'a Lab,
    canary: &'a Canary,
}

impl Lab {
    fn new(seed: u64) -> Self {
        let clock = SimulatedClock::new(seed, Limits { time: seconds(31 * DAY), steps: u64::MAX });
        Self { kafka: FakeKafka::new(clock.clone(), Settings::default()), clock }
    }

    /// Runs a canary with these fields for as long as the script takes. Returns its state once it has stopped.
    fn run(&self, fields: &str, script: impl FnOnce(&Running)) -> CanaryState {
        struct StopOnDrop<'a>(&'a Canary);
        impl Drop for StopOnDrop<'_> {
            fn drop(&mut self) {
                self.0.stop();
            }
        }
        let spec = serde_saphyr::from_str(&format!("{{cluster: {{bootstrapServers: kafka}}, {fields}}}")).unwrap();
        let canary = Canary::new(CanaryPlan::new(&spec).unwrap(), "prod", "uid", self.clock.clone());
        let both = || {
            clock::scope(&*self.clock, |threads| {
                let _stop = StopOnDrop(&canary);
                threads.spawn("canary", || canary.run(&self.kafka));
                let running = Running { lab: self, canary: &canary };
                running.pass(5);
                script(&running);
            })
        };
        self.clock.run(both).unwrap();
        canary.state()
    }

    fn topics(&self) -> Vec<String> {
        self.kafka.cluster().topics.keys().cloned().collect()
    }

    /// The canary's acknowledged records that their partition's leader no longer has, although retention kept them.
    fn lost(&self, topic: &str) -> u64 {
        let cluster = self.kafka.cluster();
        let logs = cluster.topics[topic].partitions.iter().map(|partition| &partition.leader().log);
        let stored = logs.flat_map(|log| &log.batches).flat_map(|batch| &batch.records);
        let kept: Vec<_> =
            stored.filter(|record| record.removal != Some(Removal::Lost)).map(|record| &record.value).collect();
        // Markers have keys.
        let acked =
            cluster.journal.records.iter().filter(|record| record.acked_offset.is_some() && record.key.is_empty());
        acked.filter(|record| !kept.contains(&&record.value)).count() as u64
    }
}

impl Running<'_> {
    fn pass(&self, count: u64) {
        self.lab.clock.sleep(seconds(count));
    }

    fn state(&self) -> CanaryState {
        self.canary.state()
    }

    fn topic(&self) -> String {
        self.state().topic.unwrap()
    }

    fn start(&self, event: Event) {
        self.lab.kafka.cluster().start(&self.topic(), event);
    }

    fn down(&self) -> Vec<i32> {
        self.state().down_brokers.iter().map(|down| down.id).collect()
    }

    fn series(&self) -> BTreeMap<String, f64> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode_registry(&mut text, self.canary.registry()).unwrap();
        let samples = text.lines().filter_map(|line| line.strip_prefix("kafkatest_canary_")?.rsplit_once(' '));
        samples.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
    }

    /// Of the series whose name and labels hold all of these words.
    fn sum(&self, words: &str) -> u64 {
        let mut series = self.series();
        series.retain(|name, _| words.split(' ').all(|word| name.contains(word)));
        assert!(!series.is_empty(), "no series has {words}");
        series.values().sum::<f64>() as u64
    }
}

fn violations(state: &CanaryState) -> Vec<(Reason, u64)> {
    state.violations.iter().map(|found| (found.violation.invariant, found.violation.count.unwrap())).collect()
}

#[test]
fn a_healthy_cluster_has_every_record_verified_a_steady_state_and_nothing_left() {
    let lab = Lab::new(1);
    lab.run("", |canary| {
        let first = canary.state();
        assert_eq!((first.brokers.as_slice(), first.has_started, &first.problem), ([1, 2, 3].as_slice(), true, &None));
        canary.pass(120);
        assert_eq!(canary.state(), first);
        for broker in ["\"1\"", "\"2\"", "\"3\""] {
            let of_broker = |words| canary.sum(&format!("{words} broker={broker}"));
            assert_eq!((of_broker("broker_up"), of_broker("led_partitions"), of_broker("late_")), (1, 1, 0));
            assert_eq!((of_broker("produced acked"), of_broker("consumed")), (125, 125));
            assert_eq!(of_broker("verified"), 120);
        }
        assert_eq!((canary.sum("\"failed\""), canary.sum("violations")), (0, 0));
        assert!(canary.sum("commits ok") > 20);
    });
    assert!(lab.topics().is_empty() && lab.kafka.cluster().groups.is_empty());
}

#[test]
fn each_kind_of_damage_is_reported_once_with_its_count_and_the_topic_is_kept() {
    for (event, expected) in [
        (Event::DropBatch(Replicas::All), (Reason::DataLoss, 1)),
        (Event::Misroute, (Reason::DataLoss, 1)),
        (Event::Truncate(3), (Reason::DataLoss, 3)),
        // These reach back past several audits.
        (Event::Truncate(90), (Reason::DataLoss, 90)),
        (Event::DeleteEarly, (Reason::DataLoss, 105)),
        (Event::CorruptValue(Replicas::All), (Reason::Corruption, 1)),
        (Event::CorruptBatch(Replicas::All), (Reason::Corruption, 1)),
        (Event::Duplicate, (Reason::Duplicates, 1)),
        (Event::AcknowledgeWrongOffset, (Reason::InconsistentOffsets, 1)),
    ] {
        let lab = Lab::new(2);
        let state = lab.run("", |canary| {
            canary.pass(100);
            canary.start(event);
            canary.pass(35);
            assert_eq!(violations(&canary.state()), [expected], "{event:?}");
            let consumed = canary.sum("consumed");
            canary.pass(100);
            assert_eq!(canary.sum(&format!("violations {}", expected.0)), expected.1, "{event:?}");
            assert_eq!(canary.sum("consumed") - consumed, 300, "{event:?}");
        });
        lab.run("", |_| {});
        assert_eq!((violations(&state), lab.topics()), (vec![expected], vec![state.topic.unwrap()]), "{event:?}");
    }
}

#[test]
fn a_loss_of_only_verified_records_is_found_at_the_next_audit_with_its_offsets() {
    Lab::new(3).run("interval: 20s", |canary| {
        canary.pass(150);
        canary.start(Event::Truncate(4));
        canary.pass(35);
        let [found] = canary.state().violations.try_into().unwrap();
        assert_eq!((found.violation.offsets.as_deref(), found.violation.broker), (Some("4-7"), Some(1)));
    });
}

#[test]
fn records_that_overtake_another_are_a_reordering() {
    let state = Lab::new(4).run("interval: 100ms", |canary| {
        canary.start(Event::Reorder);
        canary.pass(35);
    });
    assert_eq!(violations(&state), [(Reason::Reordering, 1)]);
}

#[test]
fn records_delayed_by_a_minute_are_late_and_not_lost() {
    for event in [Event::StallReads(seconds(60)), Event::StallWrites(seconds(60))] {
        let state = Lab::new(5).run("deliveryTimeout: 2m", |canary| {
            canary.start(event);
            canary.pass(58);
            if matches!(event, Event::StallReads(_)) {
                assert!(canary.sum("oldest_unseen broker=\"1\"") > 50);
            }
            canary.pass(62);
            assert!((3 * 54..=3 * 56).contains(&canary.sum("late_")), "{event:?}: {}", canary.sum("late_"));
            assert_eq!((canary.sum("consumed"), canary.sum("produced failed")), (375, 0));
        });
        assert_eq!((state.violation_count, state.down_brokers, state.problem), (0, Vec::new(), None));
    }
}

#[test]
fn a_rolling_restart_names_each_broker_in_turn_and_is_not_taken_for_scaling() {
    Lab::new(6).run("", |canary| {
        let topic = canary.topic();
        for broker in 1..=3 {
            canary.start(Event::StopBroker(broker, seconds(90)));
            canary.pass(10);
            assert_eq!((canary.down(), canary.sum("broker_up")), (vec![broker], 2));
            canary.pass(120);
            assert!(canary.down().is_empty());
        }
        assert_eq!((canary.topic(), canary.sum("violations"), canary.sum("produced failed")), (topic, 0, 0));
        // This Kafka never gives leadership back.
        canary.pass(HOUR);
        assert_eq!(canary.sum("replacements BrokersChanged"), 1);
        assert!(canary.series().iter().all(|(name, value)| !name.contains("led_partitions") || *value == 1.0));
    });
}

#[test]
fn a_fourth_broker_is_covered_also_where_the_cluster_places_all_replicas() {
    for refusal in [None, Some(Error::new(ErrorKind::Rejected, "a policy allows no assignment"))] {
        let lab = Lab::new(7);
        lab.kafka.cluster().maintenance_refusal = refusal;
        lab.run("", |canary| {
            let (topic, series) = (canary.topic(), canary.series().len());
            canary.start(Event::StopBroker(4, Duration::ZERO));
            canary.pass(70);
            assert!(canary.sum("produced acked broker=\"4\"") > 30 && canary.sum("verified broker=\"4\"") > 0);
            assert!(lab.topics() == [canary.topic()] && canary.topic() != topic);
            assert_eq!((canary.sum("unverified_records"), canary.sum("violations")), (0, 0));
            // 12 buckets, and the same whether a broker leads one partition or two.
            assert_eq!(canary.series().len() - series, 10 + 3 * (12 + 3));
        });
        assert_eq!(lab.kafka.cluster().journal.reassignments, 0);
    }
}

#[test]
fn a_broker_that_is_drained_gets_no_new_replica_and_stops_counting_once_it_is_gone() {
    let lab = Lab::new(8);
    lab.run("topic: {replicationFactor: 2}", |canary| {
        let topic = canary.topic();
        lab.kafka.cluster().reassign(&topic, &[(1, vec![2, 1]), (2, vec![1, 2])].into()).unwrap();
        canary.pass(900);
        assert_eq!((canary.topic(), canary.state().brokers), (topic, vec![1, 2, 3]));
        canary.start(Event::StopBroker(3, Duration::MAX));
        canary.pass(15);
        assert_eq!((canary.down(), canary.state().brokers), (vec![], vec![1, 2]));
        assert!(canary.series().keys().all(|name| !name.contains("broker=\"3\"")));
    });
}

#[test]
fn a_dead_broker_stays_down_across_a_restart_of_the_canary_until_it_is_ignored() {
    let lab = Lab::new(9);
    let first = lab.run("", |canary| {
        canary.start(Event::StopBroker(3, Duration::MAX));
        canary.pass(900);
        assert_eq!(canary.down(), [3]);
    });
    let second = lab.run("", |canary| canary.pass(60));
    assert_eq!((&second.topic, &second.down_brokers), (&first.topic, &first.down_brokers));
    assert!(second.has_started && second.violation_count == 0);
    lab.run("ignoreBrokers: [3]", |canary| {
        canary.pass(60);
        assert_eq!((canary.down(), canary.sum("partitions") - canary.sum("led_partitions")), (vec![], 2));
    });
    assert!(lab.topics().is_empty());
}

#[test]
fn a_canary_that_ignores_every_broker_says_so() {
    let problem = Lab::new(14).run("ignoreBrokers: [1, 2, 3]", |_| {}).problem.unwrap();
    assert!(problem.message.starts_with("spec.ignoreBrokers"), "{problem:?}");
}

#[test]
fn records_that_a_changed_setting_removes_between_two_audits_are_unverified_and_not_lost() {
    for (name, value) in [("retention.ms", "1000"), ("cleanup.policy", "compact")] {
        let lab = Lab::new(15);
        let state = lab.run("probeInterval: 5m", |canary| {
            let set = |value: &str| {
                let mut cluster = lab.kafka.cluster();
                cluster.topics.get_mut(&canary.topic()).unwrap().config.insert(name.into(), value.into()).unwrap()
            };
            canary.pass(30);
            let before = set(value);
            canary.pass(7);
            set(&before);
            canary.pass(60);
            assert!(canary.sum("unverified_records") > 20, "{name}");
            assert_eq!(canary.sum("connections ok"), 3);
        });
        assert_eq!(state.violation_count, 0, "{name}: {state:?}");
    }
}

#[test]
fn a_size_limit_that_a_named_topic_is_far_from_explains_no_deletion() {
    let state = Lab::new(16).run("topic: {name: probes, config: {retention.bytes: 10000000000}}", |canary| {
        canary.start(Event::DeleteEarly);
        canary.pass(30);
    });
    assert_eq!(violations(&state), [(Reason::DataLoss, 5)]);
}

#[test]
fn only_the_dead_broker_is_down_whatever_that_does_to_writes() {
    let lab = Lab::new(17);
    let (replicas, config) = (&[vec![1, 2]], &BTreeMap::new());
    let probes =
        NewTopic { name: "probes", partitions: 1, replication_factor: None, replicas, config, validate_only: false };
    lab.kafka.cluster().create_topic(&probes).unwrap();
    for fields in [
        "topic: {name: probes}",
        "topic: {config: {min.insync.replicas: 3}}",
        "interval: 1m, topic: {replicationFactor: 1}",
    ] {
        lab.run(fields, |canary| {
            canary.start(Event::StopBroker(3, seconds(95)));
            canary.pass(90);
            assert_eq!(canary.down(), [3], "{fields}");
            canary.pass(6);
            for _ in 0..60 {
                canary.pass(1);
                assert!(canary.down().is_empty(), "{fields}");
            }
        });
    }
}

#[test]
fn a_broker_that_is_dead_before_the_start_is_down_although_no_topic_shows_it() {
    let lab = Lab::new(18);
    lab.kafka.cluster().start("", Event::StopBroker(3, Duration::MAX));
    lab.run("topic: {replicationFactor: 2}", |canary| assert_eq!(canary.down(), [3]));
}

#[test]
fn a_deleted_topic_is_replaced_and_is_no_loss() {
    for fields in ["", "topic: {name: probes}"] {
        for is_created_again in [true, false] {
            let lab = Lab::new(10);
            let state = lab.run(&format!("auditInterval: 1s, {fields}"), |canary| {
                canary.pass(41);
                if is_created_again {
                    canary.start(Event::ReplaceTopic);
                } else {
                    lab.kafka.cluster().topics.clear();
                }
                for _ in 0..30 {
                    canary.pass(1);
                    assert!(canary.down().is_empty());
                }
                let verified = canary.sum("verified broker");
                canary.pass(10);
                assert_eq!((canary.sum("verified broker") - verified, canary.sum("replacements Deleted")), (30, 1));
            });
            assert_eq!((state.violation_count, state.problem), (0, None));
            assert!(fields.is_empty() || lab.topics() == ["probes"]);
        }
    }
}

#[test]
fn an_outage_that_outlasts_retention_is_no_loss() {
    let state = Lab::new(11).run("topic: {config: {retention.ms: 1800000}}", |canary| {
        canary.pass(45);
        (1..=3).for_each(|broker| canary.start(Event::StopBroker(broker, seconds(HOUR))));
        canary.pass(20);
        assert_eq!((canary.sum("reachable"), canary.down()), (0, vec![1, 2, 3]));
        let during = canary.state();
        canary.pass(HOUR - 30);
        assert_eq!((canary.state(), during.problem.as_ref().unwrap().reason), (during.clone(), Reason::Unreachable));
        canary.pass(80);
        assert_eq!((canary.sum("reachable"), canary.sum("unverified_records")), (1, 3 * 20));
        assert!(canary.sum("produced failed") > 3 * (HOUR - 40) && canary.sum("oldest_unverified") < 35);
    });
    assert_eq!((state.violation_count, state.problem, state.down_brokers), (0, None, Vec::new()));
}

#[test]
fn a_named_topic_that_an_application_uses_gets_no_record() {
    let lab = Lab::new(12);
    let config = &BTreeMap::new();
    let orders = NewTopic {
        name: "orders",
        partitions: 1,
        replication_factor: Some(3),
        replicas: &[],
        config,
        validate_only: false,
    };
    lab.kafka.cluster().create_topic(&orders).unwrap();
    lab.run("topic: {name: orders}", |canary| {
        canary.start(Event::WriteForeignRecord);
        canary.pass(2);
    });
    let written = lab.kafka.cluster().journal.records.len();
    let state = lab.run("topic: {name: orders}", |canary| canary.pass(60));
    assert_eq!((state.problem.unwrap().reason, state.brokers.len()), (Reason::TopicInUse, 3));
    assert_eq!(lab.kafka.cluster().journal.records.len(), written);
}

/// Anything that Kafka allows, and with `truncates` also one loss.
fn random_run(seed: u64, truncates: bool) {
    let (lab, mut random) = (Lab::new(seed), fastrand::Rng::with_seed(seed));
    let (audit, timeout) = (random.u32(1..40), random.u32(1..40));
    let state = lab.run(&format!("auditInterval: {audit}s, deliveryTimeout: {timeout}s"), |canary| {
        let truncates_at = random.usize(..12);
        for step in 0..12 {
            let (broker, length) = (random.i32(1..=3), seconds(random.u64(1..40)));
            let events = [
                Event::MoveLeaders,
                Event::StopBroker(broker, length),
                Event::StopBroker(broker, length),
                Event::LagFollower(broker, length),
                Event::StallWrites(length),
                Event::StallReads(length),
                Event::LoseResponse,
                Event::ResendUnderNewEpoch,
                Event::DropUnacknowledged,
            ];
            canary.start(random.choice(events).unwrap());
            if truncates && step == truncates_at {
                canary.start(Event::Truncate(random.usize(1..60)));
            }
            lab.clock.sleep(Duration::from_millis(random.u64(..20_000)));
        }
        canary.pass(120);
        assert_eq!((canary.down(), canary.state().problem), (vec![], None), "seed {seed}");
        assert_eq!(canary.state().lost_records, lab.lost(&canary.topic()), "seed {seed}: {:?}", canary.state());
    });
    assert!(truncates || state.violation_count == 0, "seed {seed}: {state:?}");
}

#[test]
fn under_random_faults_exactly_the_lost_records_are_reported() {
    let seeds = std::env::var("KAFKATEST_SEEDS").ok().and_then(|seeds| seeds.parse().ok()).unwrap_or(16);
    (0..seeds).for_each(|seed| random_run(seed, seed % 2 == 0));
}

/// Without mapped code, whose pages the kernel may drop.
fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

/// The figure is the whole process's, with the in-memory Kafka, so the test must run alone.
#[test]
#[ignore = "long"]
fn memory_is_flat_over_thirty_days() {
    let lab = Lab::new(13);
    let mut days = Vec::new();
    let state = lab.run("topic: {config: {retention.ms: 7800000}}", |canary| {
        for hour in 1..=30 * 24 {
            canary.start(Event::StopBroker(hour % 3 + 1, seconds(60)));
            canary.pass(120);
            // Otherwise the canary would move to a new topic each hour, and so forget everything.
            lab.kafka.cluster().elect_preferred_leaders(&canary.topic(), &[0, 1, 2]).unwrap();
            canary.pass(HOUR - 120);
            lab.kafka.cluster().forget_past();
            if hour % 24 == 0 {
                days.push(resident_kib());
                println!("day {}: {} KiB, {} series", hour / 24, resident_kib(), canary.series().len());
            }
        }
        println!("{} records verified, {} topics replaced", canary.sum("verified broker"), canary.sum("replacements"));
        assert!(canary.sum("verified broker") > 3 * 30 * DAY - 200 && canary.sum("replacements") == 4);
    });
    assert_eq!(state.violation_count, 0);
    assert!(days[29] < days[2] + 1_024, "{days:?}");
}
