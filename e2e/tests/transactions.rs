//! Transactions on real Kafka, with nothing wrong.

use kafkatest::api::{Reason, Transactions};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::{
    Expect, cli,
    kafka::{Kafka, WAIT},
    space::Space,
    unique, until,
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
    let open_in = |topic: &str| {
        let stranger: BaseProducer = kafka.config().set("transactional.id", unique("stranger")).create().unwrap();
        stranger.init_transactions(WAIT * 6).and_then(|()| stranger.begin_transaction()).unwrap();
        stranger.send(BaseRecord::<(), _>::to(topic).payload("open")).unwrap();
        stranger.flush(WAIT * 6).unwrap();
        stranger
    };
    let start = |topic| {
        cli::start(&format!(
            "topic: {{name: {topic}, allowForeignRecords: true}}, load: {{rate: 100, duration: 10s}}, timeout: 20s"
        ))
    };
    let topics = [(); 2].map(|()| kafka.plain_topic(1, &[]));
    let _before = open_in(&topics[0]);
    let mut runs = topics.each_ref().map(start);
    runs[1].await_log("Producing");
    let _during = open_in(&topics[1]);
    for run in runs {
        assert_eq!(run.finished().expect(Reason::OpenTransaction, "of partition 0").records().lost, 0);
    }
}
