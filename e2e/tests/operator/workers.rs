//! One run on several pods.

use std::time::Duration;

use kafkatest::api::{FINISH_ANNOTATION, Reason, Status};
use kube::ResourceExt;
use rustix::process::Signal;

use crate::support::{
    Expect,
    concurrency::heavy,
    kafka::Kafka,
    needs, relay,
    space::{Space, Test},
    succeed, with_enough_time,
};

const ENDLESS: &str = "load: {workers: 3, rate: 30, duration: 10m, recordSize: 100}";

/// Records flow as soon as one worker has its order, and another may get it much later.
fn all_producing(test: &Test) -> Status {
    test.wait("every worker to produce", |status| {
        status.reason == Some(Reason::Producing) && status.records().acked > 0
    })
}

#[test]
fn three_workers_add_up_exactly_and_leave_nothing() {
    let _permit = heavy();
    let (space, kafka) = (Space::new(""), Kafka::shared());
    let topic = kafka.plain_topic(7, &[]);
    let own = space.apply("own", "load: {workers: 3, records: 1001}");
    let named = space.apply("named", &format!("topic: {{name: {topic}}}, load: {{workers: 3, records: 7003, keys: {{count: 50}}}}, consumer: {{groups: 2}}"));
    let status = named.settled();
    let offsets = &status.expect_pass(7_003).figures.offsets;
    assert_eq!(offsets.iter().map(|partition| partition.verified as i64).collect::<Vec<_>>(), kafka.ends(&topic));
    let status = own.settled();
    assert_eq!(status.expect_pass(1_001).leftovers, []);
    crate::support::until("the topic to go", || {
        !kafka.topics().contains(status.run.as_ref().unwrap().topic.as_ref().unwrap())
    });
}

#[test]
fn workers_combine_with_faults_and_transactions_with_exactly_once_and_with_a_model() {
    let _permit = heavy();
    let space = Space::new("");
    let load = "load: {workers: 2, records: 400, recordSize: 100}";
    // Even occurrences are the second worker's.
    let faults = "faults: {once: [{fault: Conflict, operation: commit, occurrence: 2}]}";
    let faulty = space.apply("faulty", &format!("{load}, producer: {{transactions: {{records: 50}}}}, {faults}"));
    let processed =
        space.apply("processed", &format!("{load}, producer: {{transactions: {{records: 50, exactlyOnce: true}}}}"));
    let keyed =
        space.apply("keyed", &format!("type: Model, {load}, model: {{keys: 20, writers: 1, verifyEvery: 100}}"));
    let status = keyed.settled();
    let model = status.expect(Reason::Verified, "matched the model").figures.model.unwrap();
    assert_eq!((model.operations, model.verifications), (400, 2));
    let status = faulty.settled();
    let records = status.expect(Reason::Verified, "under 1 fault").records();
    assert_eq!((records.verified, records.aborted), (350, 50));
    assert_eq!(processed.settled().expect_pass(400).leftovers, []);
}

#[test]
fn loss_and_slowness_in_one_workers_share_are_found_and_percentiles_are_of_the_pool() {
    // Only the lab's pods can reach the relay.
    needs::lab();
    let _permit = heavy();
    let (space, topic) = (Space::new(""), Kafka::shared().topic(&[&[1], &[2], &[3]], &[]));
    let hide = relay::start(|call| {
        call.edit_records(|partition, records| {
            records.retain(|record| partition != 3 || !(7..10).contains(&record.offset))
        })
    });
    let lossy = space.apply("lossy", &format!("{hide}, load: {{workers: 3, records: 600}}"));
    let slow = |seconds: u64| {
        let relay = relay::start(move |call| call.delay_writes(&[2], Duration::from_secs(seconds)));
        let load = "load: {workers: 3, records: 30, rate: unlimited}, producer: {config: {linger.ms: 500}}";
        let status = space.apply("slow", &format!("{relay}, topic: {{name: {topic}}}, {load}")).finished();
        (status.expect_pass(30).figures.latency.unwrap().ack.unwrap(), seconds as f64 * 1e3)
    };
    let (ack, delay_ms) = with_enough_time([9, 24], slow, |(ack, delay_ms)| ack.p50_ms < delay_ms / 3.0);
    // A mean of the workers' percentiles would be above a third of the delay for the median, and below the delay for the rest.
    assert!(ack.p50_ms < delay_ms / 3.0 && ack.p95_ms > delay_ms, "{ack:?}");

    let status = lossy.settled();
    assert_eq!(status.expect(Reason::DataLoss, "partition 3, offsets 7-9").records().verified, 597);
    assert!(status.leftovers.len() == 1 && status.leftovers[0].evidence);
}

#[test]
fn workers_go_through_trials_together() {
    let space = Space::new("");
    let run = |seconds| {
        let topic = Kafka::shared().plain_topic(2, &[]);
        let tune = "type: Tune, tune: {producer: {linger.ms: [1, 2]}, repeats: 2}";
        let load = format!("load: {{workers: 2, duration: {seconds}s, maxBytes: 2400Ki}}");
        (space.apply("test", &format!("topic: {{name: {topic}}}, {tune}, {load}")).finished(), topic)
    };
    let (status, topic) = with_enough_time([2, 20], run, |(status, _)| status.records().sent >= 2_400);
    // On a busy machine a pod may get its order late, which the run then rightly says.
    assert!([Some(Reason::Verified), Some(Reason::WorkersOutOfStep)].contains(&status.reason), "{:?}", status.message);
    assert_eq!(status.figures.stages.iter().map(|stage| stage.acked).collect::<Vec<_>>(), [500; 4]);
    assert_eq!((status.records().verified, Kafka::shared().ends(&topic)), (2_400, vec![1_200; 2]));
}

#[test]
fn a_worker_that_dies_is_inconclusive_with_the_figures_of_the_others() {
    let _permit = heavy();
    let space = Space::new("");
    let (deleted, killed) = (space.apply("deleted", ENDLESS), space.apply("killed", ENDLESS));
    let job = all_producing(&deleted).run.unwrap().job.unwrap();
    let pod = space.runner_pods().into_iter().find(|pod| pod.name_any().starts_with(&format!("{job}-1-"))).unwrap();
    succeed(&mut space.kubectl(&format!("delete pod {} --wait=false", pod.name_any())));
    assert!(deleted.finished().expect(Reason::PodDeleted, "worker 1: ").records().verified > 0);
    all_producing(&killed);
    killed.signal_runner(Signal::KILL);
    let status = killed.settled();
    let offsets = &status.expect(Reason::RunnerFailed, "exit code 137").figures.offsets;
    assert!(
        offsets.len() == 4
            && offsets.iter().all(|partition| partition.verified == partition.acked)
            && status.leftovers.is_empty()
    );
}

#[test]
fn the_finish_annotation_ends_every_workers_load() {
    let space = Space::new("");
    let test = space.apply("test", ENDLESS);
    all_producing(&test);
    test.annotate(FINISH_ANNOTATION, "1");
    assert_eq!(test.finished().expect(Reason::Verified, "finished early").figures.offsets.len(), 6);
}
