//! `AddPartitions` and `RestartConsumers`. A relay shows what the clients really sent, and keeps the topic from the
//! clean-up so that it can be read afterwards.

use std::{
    collections::BTreeSet,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use bytes::Bytes;
use kafka_protocol::{
    ResponseError,
    messages::{
        ConsumerGroupHeartbeatRequest, CreatePartitionsRequest, CreatePartitionsResponse, DeleteTopicsRequest,
        DeleteTopicsResponse, LeaveGroupRequest, OffsetFetchRequest, SyncGroupRequest,
        create_partitions_response::CreatePartitionsTopicResult, delete_topics_response::DeletableTopicResult,
    },
};
use kafkatest::{
    api::{Assignment, Reason, Run, Status},
    clock::Signal,
    coordinator::{self, WorkerState},
    disruption::NoBrokers,
    engine::{self, Control, Environment, Target},
    plan::{Plan, names, spread::Worker},
};
use rdkafka::Message;

use crate::support::{
    Expect, cli, eventually,
    kafka::Kafka,
    manifest, on_both_clients,
    relay::{self, Call},
    unique,
};

const GROW: &str = "topic: {partitions: 2}, disruptions: [{action: AddPartitions, count: 3, after: 1s}]";
const LOAD: &str = "load: {rate: 200, recordSize: 100}";

fn keep_topic(call: &mut Call) -> Option<io::Result<Bytes>> {
    call.answer(|_, request: DeleteTopicsRequest| {
        let deleted = DeletableTopicResult::default().with_name(request.topic_names.first().cloned());
        Ok(DeleteTopicsResponse::default().with_responses(vec![deleted]))
    })
}

/// Passes, and an ordinary consumer finds as many records in each of five partitions as the run has verified.
fn expect_growth(spec: &str) -> Status {
    let status = cli::run(&format!("{}, {spec}", relay::start(keep_topic)));
    status.expect(Reason::Verified, "");
    assert_eq!(status.figures.not_ruled_out, None);
    assert_eq!(status.figures.replication.unwrap().replicas_read, 3);
    let mut found = [0; 5];
    for record in Kafka::shared().read(status.run.as_ref().unwrap().topic.as_ref().unwrap()) {
        found[record.partition() as usize] += 1;
    }
    let verified: Vec<_> = status.figures.offsets.iter().map(|offsets| offsets.verified).collect();
    assert!(verified == found && !found.contains(&0), "it verified {verified:?} of {found:?}");
    status
}

fn new_partitions_are_written_consumed_and_verified() {
    let load = "load: {rate: 200, recordSize: 100, keys: {count: 100}}, consumer: {count: 2}";
    let run = |seconds| expect_growth(&format!("{}, {load}", GROW.replace("1s", &format!("{seconds}s"))));
    let has_delivered =
        |status: &Status| status.figures.disruptions[0].impact.after.as_ref().is_some_and(|it| it.end_to_end.is_some());
    let status = crate::support::with_enough_time([1, 10], run, has_delivered);
    assert!(has_delivered(&status), "{:?}", status.figures.disruptions);
}

#[test]
fn new_partitions_get_committed_records_although_every_other_transaction_aborts() {
    let transactions = "producer: {transactions: {records: 15, abortPercent: 50}}";
    expect_growth(&format!("{GROW}, {LOAD}, {transactions}, consumer: {{config: {{group.protocol: consumer}}}}"));
}

#[test]
fn both_topics_of_an_exactly_once_test_grow() {
    expect_growth(&format!(
        "{GROW}, {LOAD}, producer: {{transactions: {{exactlyOnce: true}}}}, consumer: {{assign: true}}"
    ));
}

#[test]
fn a_loss_in_a_new_partition_fails_the_run() {
    let relay = relay::start(|call| {
        call.edit_records(|partition, records| records.retain(|record| partition != 4 || record.offset > 0))
    });
    let status = cli::run(&format!("{relay}, {GROW}, {LOAD}, client: Native"));
    let lost = status.expect(Reason::DataLoss, "").violation(Reason::DataLoss);
    assert_eq!((lost.partition, lost.count), (Some(4), Some(1)));
}

#[test]
fn a_cluster_that_refuses_new_partitions_is_quoted() {
    let relay = relay::start(|call| {
        call.answer(|_, request: CreatePartitionsRequest| {
            let refusal = CreatePartitionsTopicResult::default()
                .with_name(request.topics[0].name.clone())
                .with_error_code(ResponseError::PolicyViolation.code())
                .with_error_message(Some("two partitions are enough".into()));
            Ok(CreatePartitionsResponse::default().with_results(vec![refusal]))
        })
    });
    let status = cli::run(&format!("{relay}, {GROW}, {LOAD}, client: Native"));
    status.expect(Reason::DisruptionRefused, "two partitions are enough");
    assert_eq!(status.figures.offsets.len(), 2);
}

/// What the group's coordinator was sent.
#[derive(Default)]
struct Membership {
    joined: BTreeSet<String>,
    leaves: usize,
}

/// Restarts two consumers, and returns the run's status and how many members had joined and left by its end.
fn restart(clean: bool, config: &str) -> (Status, usize, usize) {
    let membership = Arc::new(Mutex::new(Membership::default()));
    let seen = membership.clone();
    let relay = relay::start(move |call| {
        let mut seen = seen.lock().unwrap();
        seen.joined.extend(call.request::<SyncGroupRequest>().map(|sync| sync.member_id.to_string()));
        seen.leaves += usize::from(call.request::<LeaveGroupRequest>().is_some());
        if let Some(heartbeat) = call.request::<ConsumerGroupHeartbeatRequest>() {
            seen.joined.insert(heartbeat.member_id.to_string());
            seen.leaves += usize::from(heartbeat.member_epoch == -1);
        }
        None
    });
    let status = cli::run(&format!(
        "{relay}, {LOAD}, topic: {{partitions: 4}}, consumer: {{count: 2, config: {{{config}}}}},
         disruptions: [{{action: RestartConsumers, clean: {clean}, after: 1s}}]"
    ));
    let records = status.expect(Reason::Verified, "").records();
    assert_eq!((records.verified, records.duplicated, records.reordered), (records.sent, 0, 0));
    let membership = membership.lock().unwrap();
    (status, membership.joined.len(), membership.leaves)
}

fn proof(status: &Status) -> String {
    status.figures.disruptions[0].proof.clone().unwrap()
}

fn expect_clean_restart(config: &str) {
    let (status, joined, leaves) = restart(true, config);
    assert_eq!((joined, leaves), (4, 4));
    assert!(proof(&status).ends_with("repeated 0 records"), "{}", proof(&status));
}

/// Only the two members of the run's end leave. The others hold their partitions until their sessions expire.
fn expect_unclean_restart(config: &str, session_ms: f64) {
    let (status, joined, leaves) = restart(false, config);
    assert_eq!((joined, leaves), (4, 2));
    assert!(
        status.figures.disruptions[0].impact.consume_stall_ms > Some(session_ms / 2.0),
        "{:?}",
        status.figures.disruptions
    );
}

#[test]
fn classic_members_that_restart_cleanly_repeat_nothing() {
    expect_clean_restart("");
}

#[test]
fn consumer_protocol_members_that_restart_cleanly_repeat_nothing() {
    expect_clean_restart("group.protocol: consumer");
}

#[test]
fn classic_members_that_crash_are_replaced_when_their_sessions_expire() {
    expect_unclean_restart("session.timeout.ms: 6000", 6_000.0);
}

#[test]
fn consumer_protocol_members_that_crash_are_replaced_when_their_sessions_expire() {
    expect_unclean_restart("group.protocol: consumer", 45_000.0);
}

#[test]
fn an_offset_that_is_wrong_only_at_a_restart_fails_the_run() {
    let has_lied = AtomicBool::new(false);
    let relay = relay::start(move |call| {
        call.answer(|call, request: OffsetFetchRequest| {
            let mut response = call.ask(&request)?;
            let first = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions).next();
            if let Some(first) = first.filter(|_| !has_lied.swap(true, Relaxed)) {
                first.committed_offset += 1_000;
            }
            Ok(response)
        })
    });
    let status = cli::run(&format!("{relay}, {LOAD}, disruptions: [{{action: RestartConsumers, after: 1s}}]"));
    assert_eq!(status.expect(Reason::CommittedOffsetWrong, "").figures.violations.len(), 1);
}

/// The test hosts the workers on threads, where the operator would have pods.
#[test]
fn workers_that_share_a_group_take_new_partitions_in_turn_and_restart_as_static_members() {
    let steps = "[{action: AddPartitions, count: 3, after: 1s}, {action: RestartConsumers, clean: false, after: 1s},
                  {action: RestartConsumers, after: 1s}]";
    let spec = format!(
        "topic: {{partitions: 2}}, load: {{rate: 200, recordSize: 100, workers: 2}}, consumer: {{group: {}}},
         disruptions: {steps}",
        unique("group")
    );
    let spec = &manifest("workers", &spec)["spec"];
    let plan = &Plan::new(spec).unwrap();
    let run = Run { number: 1, id: format!("{:016x}", fastrand::u64(..)), ..Run::default() };
    let assignment = &Assignment::new(&names::name_run(run, plan, "workers", jiff::Timestamp::now()), spec, Vec::new());
    let environment = &Environment::new(plan, assignment, Target::Real).unwrap();
    let (controls, ended) = ([&Control::default(), &Control::default()], &Signal::default());
    let outcome = thread::scope(|threads| {
        let _ended = ended.raise_on_drop();
        let workers = [0, 1].map(|index| {
            let control = controls[index as usize];
            threads.spawn(move || engine::work(plan, assignment, Worker { index, of: 2 }, environment, control))
        });
        let steps = plan.disruptions.as_ref().unwrap();
        let host = threads
            .spawn(move || engine::disruptions::host(steps, &mut NoBrokers, &controls, &*environment.clock, ended));
        let ready = controls.map(|control| WorkerState::Running {
            reports: vec![eventually("a worker to be ready", || control.take_report())],
            last_command: None,
        });
        for (index, command) in coordinator::next_commands(plan, &ready, jiff::Timestamp::now()) {
            controls[index].command(command);
        }
        let evidence = workers.map(|worker| worker.join().unwrap());
        ended.raise();
        coordinator::verdict(plan, evidence.into(), Some(&host.join().unwrap()))
    });
    assert_eq!(outcome.cause.reason, Reason::Verified, "{}", outcome.cause.message);
    let kafka = Kafka::shared();
    let ends = kafka.ends(&assignment.topic);
    let verified: Vec<_> = outcome.figures.offsets.iter().map(|offsets| offsets.verified as i64).collect();
    assert!(verified == ends && ends.len() == 5 && !ends.contains(&0), "it verified {verified:?} of {ends:?}");
    assert_eq!(kafka.committed(&assignment.groups[0], &assignment.topic), Vec::from_iter(ends.into_iter().map(Some)));
}

on_both_clients!(new_partitions_are_written_consumed_and_verified);
