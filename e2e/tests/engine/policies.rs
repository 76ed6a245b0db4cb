//! Topic policies. The relay applies them, in front of real Kafka, as each service documents its rules.

use std::collections::BTreeMap;

use kafka_protocol::{
    ResponseError,
    messages::{
        CreateTopicsRequest, CreateTopicsResponse, create_topics_request::CreatableTopic,
        create_topics_response::CreatableTopicResult,
    },
};
use kafkatest::api::{Reason, Status};

use crate::support::{
    BRIEF, Expect, cli,
    concurrency::{heavy, map_bounded},
    kafka::Kafka,
    relay, short_or_full, with_enough_time,
};

/// Gives its objection to a topic, if it has one.
type Policy = fn(&CreatableTopic) -> Option<String>;

fn settings(topic: &CreatableTopic) -> BTreeMap<&str, &str> {
    topic.configs.iter().map(|setting| (setting.name.as_str(), setting.value.as_deref().unwrap())).collect()
}

fn allow_only(topic: &CreatableTopic, allowed: &str) -> Option<String> {
    let is_refused = |name: &&str| !allowed.split_whitespace().any(|allowed| allowed == *name);
    settings(topic).into_keys().find(is_refused).map(|name| format!("{name} is not configurable"))
}

fn require_three_replicas(topic: &CreatableTopic) -> Option<String> {
    (![3, -1].contains(&topic.replication_factor)).then(|| "the replication factor must be 3".to_owned())
}

fn require_at_least(topic: &CreatableTopic, name: &str, minimum: u64) -> Option<String> {
    (settings(topic).get(name)?.parse::<u64>().unwrap() < minimum).then(|| format!("{name} must be at least {minimum}"))
}

fn msk_serverless(topic: &CreatableTopic) -> Option<String> {
    allow_only(topic, "cleanup.policy compression.type max.message.bytes retention.bytes retention.ms")
}

fn msk_express(topic: &CreatableTopic) -> Option<String> {
    let allowed = "cleanup.policy compression.type delete.retention.ms max.compaction.lag.ms max.message.bytes \
                   min.compaction.lag.ms retention.bytes retention.ms";
    allow_only(topic, allowed).or_else(|| require_three_replicas(topic))
}

fn confluent_cloud(topic: &CreatableTopic) -> Option<String> {
    let allowed = "cleanup.policy delete.retention.ms max.compaction.lag.ms max.message.bytes min.compaction.lag.ms \
                   min.insync.replicas retention.bytes retention.ms segment.bytes segment.ms";
    allow_only(topic, allowed)
        .or_else(|| require_three_replicas(topic))
        .or_else(|| require_at_least(topic, "segment.bytes", 52_428_800))
        .or_else(|| require_at_least(topic, "segment.ms", 600_000))
}

/// The start of a spec for a cluster with this policy, which is not asked about a validation unless `validates`.
fn behind(policy: Policy, validates: bool) -> String {
    relay::start(move |call| {
        call.answer(|call, request: CreateTopicsRequest| {
            let topic = &request.topics[0];
            let Some(words) = policy(topic).filter(|_| validates || !request.validate_only) else {
                return call.ask(&request);
            };
            let refusal = CreatableTopicResult::default()
                .with_name(topic.name.clone())
                .with_error_code(ResponseError::PolicyViolation.code())
                .with_error_message(Some(words.into()));
            Ok(CreateTopicsResponse::default().with_topics(vec![refusal]))
        })
    })
}

/// A short run of this type. A search still asks for the topic that its default would.
fn short_run(cluster: &str, test_type: &str) -> Status {
    let run = |seconds: u64| {
        let rest = match test_type {
            "Model" => "model: {keys: 20, verifyEvery: 100}, load: {records: 200}".to_owned(),
            "Stress" | "Capacity" => format!("load: {{rate: 50, maxRate: 52, duration: {seconds}s}}"),
            "Tune" => format!(
                "load: {{rate: 50, duration: {seconds}s}}, tune: {{producer: {{linger.ms: [0, 5]}}, repeats: 2}}"
            ),
            _ => format!("load: {{rate: 20, duration: {}s}}", 3 * seconds),
        };
        cli::run(&format!("{cluster}, type: {test_type}, {rest}"))
    };
    with_enough_time([1, 10], run, |status| status.reason == Some(Reason::Verified))
}

#[test]
fn every_type_passes_under_the_policies_of_managed_services() {
    let _permit = heavy();
    let types =
        short_or_full("Capacity Model", "Integrity Load RoundTrip Stress Capacity Spike Endurance Volume Tune Model");
    let policies = short_or_full(&[msk_serverless as Policy][..], &[msk_serverless, msk_express, confluent_cloud]);
    for &policy in policies {
        let cluster = behind(policy, true);
        map_bounded(2, &Vec::from_iter(types.split(' ')), |test_type| {
            let printed = cli::check(&format!("{cluster}, type: {test_type}"));
            assert!(printed.starts_with("cli: ready"), "{test_type}: {printed}");
            let status = short_run(&cluster, test_type);
            status.expect(
                Reason::Verified,
                if *test_type == "Model" { "refused segment.ms=1000 (segment.ms " } else { "" },
            );
            Kafka::shared().expect_nothing_left(&status);
        });
    }
}

#[test]
fn check_says_what_the_run_does_in_place_of_a_refused_setting() {
    let _permit = heavy();
    let caps_retention: Policy = |topic| {
        let too_long = settings(topic).get("retention.ms").is_none_or(|ms| ms.parse::<u64>().unwrap() > 259_200_000);
        too_long.then(|| "retention.ms must be set, to at most three days".to_owned())
    };
    let no_size: Policy = |topic| allow_only(topic, "cleanup.policy retention.ms");
    let cases: [(Policy, bool, &str, &str); 7] = [
        (confluent_cloud, true, "type: Capacity, topic: {partitions: 41}", "so the topic has segment.bytes=52428800"),
        (
            caps_retention,
            true,
            BRIEF,
            "(retention.ms must be set, to at most three days), so the topic has retention.ms=86400000",
        ),
        (no_size, true, "type: Capacity", "so the trials may write only that much"),
        (
            no_size,
            true,
            "type: Load, load: {duration: 1d}",
            "(TopicMismatch)\n  the cluster does not let the run set retention.bytes",
        ),
        (msk_serverless, false, "type: Model", "is not configurable), so the topic has none of them"),
        (
            msk_serverless,
            true,
            "type: Capacity, topic: {config: {flush.ms: 1}}",
            "flush.ms is not configurable; change spec.topic.config",
        ),
        (msk_express, true, "topic: {replicationFactor: 2}", "the replication factor must be 3; change"),
    ];
    map_bounded(2, &cases, |&(policy, validates, spec, words)| {
        let printed = cli::check(&format!("{}, {spec}", behind(policy, validates)));
        assert!(printed.contains(words), "{spec}: {printed}");
    });
}

#[test]
fn a_run_does_not_pass_on_one_replica_because_more_were_refused() {
    let cluster = relay::start(|call| {
        call.answer(|call, mut request: CreateTopicsRequest| {
            let factor = &mut request.topics[0].replication_factor;
            // Kafka refuses the first, and the second is its own default.
            *factor = if *factor > 1 { 100 } else { 1 };
            call.ask(&request)
        })
    });
    let status = cli::run(&format!("{cluster}, {BRIEF}"));
    Kafka::shared().expect_nothing_left(status.expect(Reason::TopicMismatch, "that gives only 1 replica"));
}

#[test]
fn settings_that_a_service_accepts_and_does_not_apply_are_found() {
    let cluster = relay::start(|call| {
        call.answer(|call, mut request: CreateTopicsRequest| {
            request.topics[0].configs.retain(|setting| !["flush.ms", "segment.ms"].contains(&setting.name.as_str()));
            call.ask(&request)
        })
    });
    let status = cli::run(&format!("{cluster}, {BRIEF}, topic: {{config: {{flush.ms: 5}}}}"));
    Kafka::shared().expect_nothing_left(status.expect(Reason::TopicMismatch, "but spec.topic asks for 5"));
    let printed = cli::check(&format!("{cluster}, type: Model, topic: {{config: {{preallocate: 'FALSE'}}}}"));
    assert!(
        printed.starts_with("cli: ready") && printed.contains("changed the topic's segment.ms from 1000"),
        "{printed}"
    );
}
