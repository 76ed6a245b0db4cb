//! Leader moves and reassignments under load. What happened is read from Kafka, and not through the product.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kafka_protocol::{
    ResponseError,
    messages::{
        AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse, ApiKey, ApiVersionsRequest, BrokerId,
        DeleteTopicsRequest, DeleteTopicsResponse, ListPartitionReassignmentsRequest,
        delete_topics_response::DeletableTopicResult,
    },
};
use kafkatest::{
    api::{Assignment, Leftover, LeftoverKind, Reason, Run, Status},
    engine::{Environment, Target, cleanup},
    plan::Plan,
};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Expect, ROOT,
    brokers::Brokers,
    cli::{self, CliRun},
    concurrency::heavy,
    eventually,
    kafka::{Kafka, WAIT, header_field},
    manifest, on_both_clients, relay, unique, until, with_enough_time, yaml,
};

/// Each partition's leader and replicas.
type Layout = Vec<(i32, Vec<i32>)>;

/// The topics that start with this prefix, in the order of their names, once every partition has a leader.
fn layout(kafka: &Kafka, prefix: &str) -> Option<Layout> {
    let metadata = kafka.admin().inner().fetch_metadata(None, WAIT).ok()?;
    let mut partitions = Vec::new();
    for topic in metadata.topics().iter().filter(|topic| topic.name().starts_with(prefix)) {
        partitions.extend(topic.partitions().iter().map(|it| (topic.name(), it.id(), it.leader(), it.replicas())));
    }
    partitions.sort();
    let layout: Layout = partitions.into_iter().map(|(.., leader, replicas)| (leader, replicas.to_vec())).collect();
    layout.iter().all(|(leader, _)| *leader >= 0).then_some(layout)
}

/// Runs one step on topics that have this many partitions in all, and returns their layout before it and after it.
fn around(action: &str, partitions: usize, rest: &str) -> (Status, Layout, Layout) {
    let kafka = Kafka::shared();
    let run = |seconds| {
        let prefix = unique("prefix") + ".";
        let cluster = format!("cluster: {{bootstrapServers: '{}', prefix: {prefix}}}", kafka.servers);
        let step = format!("{{action: {action}, after: {seconds}s}}");
        let mut run = cli::start(&format!("{cluster}, load: {{rate: 200}}, disruptions: [{step}], {rest}"));
        let mut readings = Vec::new();
        until("the run to end", || {
            let began = Timestamp::now();
            let whole = layout(&kafka, &prefix).filter(|layout| layout.len() == partitions);
            readings.extend(whole.map(|layout| (began..Timestamp::now(), layout)));
            run.has_ended()
        });
        let status = run.finished();
        let step = &status.expect(Reason::Verified, "").figures.disruptions[0];
        let before = readings.first().filter(|(time, _)| Some(time.end) < step.selected_at);
        let after = readings.last().filter(|(time, _)| Some(time.start) > step.recovered_at);
        let layouts = before.zip(after).map(|((_, before), (_, after))| (before.clone(), after.clone()));
        (status, layouts)
    };
    let (status, layouts) = with_enough_time([2, 20], run, |(_, layouts)| layouts.is_some());
    let (before, after) = layouts.expect("the layouts were read in time");
    kafka.expect_nothing_left(&status);
    (status, before, after)
}

fn proof(status: &Status) -> &str {
    status.figures.disruptions[0].proof.as_ref().unwrap()
}

fn set(replicas: &[i32]) -> BTreeSet<i32> {
    replicas.iter().copied().collect()
}

fn every_partition_gets_another_leader() {
    let (status, before, after) = around("MoveLeaders", 4, "topic: {partitions: 4}");
    for ((old_leader, old), (leader, replicas)) in before.iter().zip(&after) {
        assert!(leader != old_leader && *leader == replicas[0] && set(old) == set(replicas), "{before:?} {after:?}");
    }
    let first = format!("partition 0 went from broker {} to {}", before[0].0, after[0].0);
    assert_eq!(proof(&status), format!("4 partitions got another leader ({first})"));
}

fn replicas_move_to_the_broker_that_has_none() {
    let (status, before, after) = around("Reassign", 4, "topic: {partitions: 4, replicationFactor: 2}");
    for ((old_leader, _), (_, replicas)) in before.iter().zip(&after) {
        assert!(replicas.len() == 2 && !replicas.contains(old_leader), "{before:?} {after:?}");
    }
    let first = format!("partition 0 went from {:?} to {:?}", before[0].1, after[0].1);
    assert_eq!(proof(&status), format!("4 replicas of 4 partitions moved to other brokers ({first})"));
    assert_eq!(status.figures.replication.unwrap().replicas_read, 2);
}

on_both_clients!(every_partition_gets_another_leader, replicas_move_to_the_broker_that_has_none);

#[test]
fn both_topics_of_an_exactly_once_run_are_reassigned() {
    let rest = "topic: {partitions: 2, replicationFactor: 1}, producer: {transactions: {exactlyOnce: true}}";
    let (_, before, after) = around("Reassign", 4, rest);
    assert!(before.iter().zip(&after).all(|(old, new)| old.1 != new.1 && new.1.len() == 1), "{before:?} {after:?}");
}

#[test]
fn a_service_that_refuses_a_move_makes_the_run_inconclusive_with_its_words() {
    const WORDS: &str = "this service balances partitions itself";
    let with_policy = relay::start(|call| {
        call.answer(|_, _: AlterPartitionReassignmentsRequest| {
            let refusal = AlterPartitionReassignmentsResponse::default().with_error_message(Some(WORDS.into()));
            Ok(refusal.with_error_code(ResponseError::PolicyViolation.code()))
        })
    });
    let without_elections = relay::start(|call| {
        call.answer(|call, request: ApiVersionsRequest| {
            let mut response = call.ask(&request)?;
            response.api_keys.retain(|api| api.api_key != ApiKey::ElectLeaders as i16);
            Ok(response)
        })
    });
    let cases = [
        (with_policy, "Reassign", WORDS),
        (without_elections, "MoveLeaders", "supports no version of ElectLeaders"),
        ("topic: {replicationFactor: 1}".to_owned(), "MoveLeaders", "no follower to elect"),
    ];
    std::thread::scope(|threads| {
        for (start, action, words) in cases {
            threads.spawn(move || {
                let spec =
                    format!("{start}, consumer: {{assign: true}}, disruptions: [{{action: {action}, after: 1s}}]");
                cli::run(&spec).expect(Reason::DisruptionRefused, words);
                let printed = cli::check(&spec);
                assert!(printed.contains("(DisruptionRefused)") && printed.contains(words), "{printed}");
            });
        }
    });
}

/// A relay sends every replica to a broker that is frozen, so that the reassignment cannot complete, and refuses to
/// delete topics, so that they can be looked at afterwards.
#[test]
fn no_reassignment_outlives_its_run() {
    let mut brokers = Brokers::take();
    let kafka = Kafka { servers: brokers.kafka.servers.rsplit_once(',').unwrap().0.to_owned() };
    brokers.freeze(&[3]);
    until("broker 3 to be fenced", || {
        kafka.admin().inner().fetch_metadata(None, WAIT).is_ok_and(|metadata| metadata.brokers().len() == 2)
    });
    let cluster = relay::start_to(&kafka, |call| {
        let misdirected = call.answer(|call, mut request: AlterPartitionReassignmentsRequest| {
            let partitions = request.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            partitions.filter_map(|partition| partition.replicas.as_mut()).for_each(|target| target[0] = BrokerId(3));
            call.ask(&request)
        });
        misdirected.or_else(|| {
            call.answer(|_, _: DeleteTopicsRequest| {
                let result = DeletableTopicResult::default().with_error_code(ResponseError::PolicyViolation.code());
                Ok(DeleteTopicsResponse::default().with_responses(vec![result]))
            })
        })
    });
    let spec = |patience: &str| {
        format!(
            "{cluster}, topic: {{partitions: 2, replicationFactor: 1}}, consumer: {{assign: true}}, \
             thresholds: {{maxBrokersDown: 1}}, disruptions: [{{action: Reassign, after: 1s}}], \
             disruptionOptions: {{patience: {patience}}}"
        )
    };
    let being_reassigned = || {
        let request = ListPartitionReassignmentsRequest::default().with_topics(None);
        let response = relay::ask(kafka.servers.split(',').next().unwrap(), 0, &request);
        assert_eq!(response.error_code, 0);
        response.topics.first().map(|topic| topic.name.to_string())
    };
    let start = |patience| (cli::start(&spec(patience)), eventually("a reassignment", being_reassigned));

    let (giving_up, _) = start("10s");
    giving_up.finished().expect(Reason::NotRecovered, "the reassignment to complete");
    assert_eq!(being_reassigned(), None);

    let (stopped, _) = start("5m");
    stopped.signal(Signal::INT);
    stopped.finished().expect(Reason::Interrupted, "");
    assert_eq!(being_reassigned(), None);

    let (mut killed, topic) = start("5m");
    killed.signal(Signal::KILL);
    assert_eq!((killed.exit_code(), being_reassigned()), (None, Some(topic.clone())));
    let spec = &manifest("cli", &spec("5m"))["spec"];
    let kept = vec![Leftover { evidence: true, ..Leftover::new(LeftoverKind::Topic, topic.clone()) }];
    let assignment = Assignment::new(&Run { topic: Some(topic), ..Run::default() }, spec, kept.clone());
    let plan = Plan::new(spec).unwrap();
    let environment = Environment::new(&plan, &assignment, Target::Real).unwrap();
    assert_eq!(cleanup::after_workers(&plan, &assignment, &environment), kept);
    assert_eq!(being_reassigned(), None);
}

fn run_sample(name: &str) -> Status {
    let mut sample = yaml(&std::fs::read_to_string(format!("{ROOT}/config/samples/{name}.yaml")).unwrap());
    sample["spec"]["cluster"] = json!({"bootstrapServers": Kafka::shared().servers});
    CliRun::start(&["-o", "json"], &sample.to_string()).finished()
}

#[test]
fn preferred_elections_lose_records_at_acks_1_and_none_at_acks_all() {
    let _permit = heavy();
    let safe = run_sample("elections-acks-all");
    safe.expect_pass(safe.records().sent);
    assert_eq!(safe.figures.disruptions.iter().filter(|injection| injection.proof.is_some()).count(), 10);

    // A loss needs a record to arrive in the moment of an election, so it is likely and never certain.
    let mut runs = std::iter::repeat_with(|| run_sample("elections-acks-1")).take(3);
    let lossy = runs.find(|status| status.records().lost > 0).expect("180 leader changes lost nothing");
    let records = lossy.expect(Reason::DataLoss, "acks=1").records();
    let topic = lossy.run.as_ref().unwrap().topic.as_ref().unwrap();
    let of_load = Kafka::shared().read(topic).into_iter().filter(|record| header_field(record, 16..20) != [0xff; 4]);
    let present: BTreeSet<_> = of_load.map(|record| header_field(&record, 16..32)).collect();
    assert_eq!((records.acked, records.acked - present.len() as u64), (records.sent, records.lost));
}
