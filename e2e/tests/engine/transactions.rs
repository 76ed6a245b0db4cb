//! Transactions on real Kafka, with nothing wrong.

use kafkatest::api::{Reason, Transactions};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::{
    Expect, cli,
    kafka::{Kafka, LONG_WAIT},
    space::Space,
    unique, until, with_enough_time,
};

#[test]
fn committed_records_are_all_there_and_aborted_ones_are_not_under_either_isolation() {
    let kafka = Kafka::shared();
    for isolation in ["read_committed", "read_uncommitted"] {
        let topic = kafka.plain_topic(4, &[]);
        let status = cli::run(&format!(
            "topic: {{name: {topic}}}, load: {{records: 1005, rate: unlimited}}, consumer: {{config: {{isolation.level: {isolation}}}}},
             producer: {{transactions: {{records: 50, abortPercent: 20}}}}"
        ));
        let records = status.expect(Reason::Verified, "").records();
        assert_eq!((records.sent, records.verified, records.aborted, records.unknown), (1_005, 805, 200, 0));
        assert_eq!(status.figures.transactions, Some(Transactions { committed: 17, aborted: 4, unknown: 0 }));
        assert_eq!(kafka.read(&topic).len(), 805);
    }
}

#[test]
fn an_exactly_once_processor_repeats_aborted_work_and_leaves_nothing() {
    let (space, kafka) = (Space::new(""), Kafka::shared());
    let spec = "load: {records: 1005}, producer: {transactions: {records: 50, abortPercent: 20, exactlyOnce: true}}";
    let status = space.apply("test", spec).settled();
    assert_eq!(
        status.expect_pass(1_005).figures.transactions,
        Some(Transactions { committed: 21, aborted: 5, unknown: 0 })
    );
    kafka.expect_nothing_left(&status);
    let input = status.run.unwrap().input.unwrap();
    until("the input to go", || !kafka.topics().contains(&input) && !kafka.groups().contains(&input));
}

#[test]
fn a_transaction_that_a_stranger_leaves_open_is_inconclusive_before_or_during_the_load() {
    let kafka = Kafka::shared();
    let stranger = || {
        let mut config = kafka.config();
        config.set("transactional.id", unique("stranger")).set("transaction.timeout.ms", "600000");
        let stranger: BaseProducer = config.create().unwrap();
        stranger.init_transactions(LONG_WAIT).unwrap();
        stranger
    };
    let open_in = |stranger: &BaseProducer, topic: &str| {
        stranger.begin_transaction().unwrap();
        stranger.send(BaseRecord::<(), _>::to(topic).payload("open")).unwrap();
        stranger.flush(LONG_WAIT).unwrap();
    };
    let run = |seconds: u64| {
        let start = |topic| {
            let load = format!("load: {{rate: 100, duration: {seconds}s}}, timeout: {}s", 2 * seconds);
            cli::start(&format!("topic: {{name: {topic}, allowForeignRecords: true}}, {load}"))
        };
        let topics = [(); 2].map(|()| kafka.plain_topic(1, &[]));
        let (before, during) = (stranger(), stranger());
        open_in(&before, &topics[0]);
        let runs = topics.each_ref().map(start);
        // A run that timed out before its load prints its result instead.
        until("the load", || runs[1].stderr().contains("Producing") || !runs[1].stdout().is_empty());
        open_in(&during, &topics[1]);
        let was_during_load = kafka.ends(&topics[1])[0] < 100 * seconds as i64;
        (runs.map(cli::CliRun::finished), was_during_load)
    };
    let (statuses, _) = with_enough_time([10, 50], run, |(statuses, was_during_load)| {
        *was_during_load && statuses.iter().all(|status| status.reason != Some(Reason::DeadlineExceeded))
    });
    for status in statuses {
        assert_eq!(status.expect(Reason::OpenTransaction, "of partition 0").records().lost, 0);
    }
}
