//! The Model type, on a topic that Kafka really compacts.

use kafkatest::api::{Fault, Reason};
use rdkafka::{
    Message,
    producer::{BaseProducer, BaseRecord, Producer},
};

use crate::support::{
    Expect, cli, eventually,
    kafka::{Kafka, LONG_WAIT},
    relay, with_enough_time,
};

const SMALL: &str = "type: Model, model: {keys: 40, verifyEvery: 1000, weights: {deleteAll: 10}}";

#[test]
fn the_model_holds_under_every_fault_while_the_cleaner_runs() {
    for (producer, kinds) in [("{transactions: {records: 20, abortPercent: 10}}", 4), ("{}", 2)] {
        let run = |seconds: u64| {
            let load = format!("load: {{records: 4000, rate: {}}}", 4_000 / seconds);
            cli::run(&format!("{SMALL}, producer: {producer}, {load}, faults: {{preset: All, seed: 3}}"))
        };
        let status = with_enough_time([10, 50], run, |status| {
            !status.message.as_ref().unwrap().contains("compaction was not seen to run")
        });
        let model = status.expect(Reason::Verified, "compaction ran").figures.model.unwrap();
        assert_eq!((model.operations, model.verifications), (4_000, 4));
        let log = &status.figures.faults.as_ref().unwrap().log;
        assert_eq!(log.iter().map(|fired| fired.fault).collect::<std::collections::BTreeSet<Fault>>().len(), kinds);
    }
}

#[test]
fn the_report_says_when_compaction_was_not_seen_to_run() {
    let status = cli::run(&format!("{SMALL}, topic: {{config: {{segment.ms: 3600000}}}}, load: {{records: 500}}"));
    assert!(!status.expect(Reason::Verified, "compaction was not seen to run").figures.model.unwrap().compaction_ran);
}

#[test]
fn a_stranger_who_overwrites_one_key_is_found() {
    let kafka = Kafka::shared();
    let topic = kafka.plain_topic(1, &[("cleanup.policy", "compact")]);
    // Each key is put once, so nothing of the run's own can cover the stranger's write.
    let model = "model: {keys: 100000, verifyEvery: 200, weights: {overwrite: 0, deleteExisting: 0, deleteMissing: 0, deleteAll: 0}}";
    let run =
        cli::start(&format!("type: Model, {model}, topic: {{name: {topic}}}, load: {{rate: 200, duration: 10m}}"));
    let key =
        eventually("a key", || (kafka.ends(&topic)[0] > 0).then(|| kafka.read(&topic)[0].key().unwrap().to_vec()));
    let stranger: BaseProducer = kafka.config().create().unwrap();
    stranger.send(BaseRecord::to(&topic).key(&key).payload("mine now")).unwrap();
    stranger.flush(LONG_WAIT).unwrap();

    let (status, key) = (run.finished(), String::from_utf8(key).unwrap());
    let [violation] = &status.expect(Reason::ModelMismatch, &key).figures.violations[..] else { panic!("{status:?}") };
    assert_eq!(
        (violation.key.as_ref(), violation.actual.as_str()),
        (Some(&key), &*format!("key {key} has a value that this run did not write"))
    );
    assert!(violation.expected.starts_with("the value of operation "), "{violation:?}");
}

#[test]
fn a_hidden_delete_brings_a_value_back_and_is_found() {
    let relay = relay::start(|call| call.edit_records(|_, records| records.retain(|it| it.value.is_some())));
    let status = cli::run(&format!(
        "{relay}, {SMALL}, topic: {{config: {{segment.ms: 3600000}}}}, load: {{records: 500}}, faults: {{seed: 1}}"
    ));
    status
        .expect(Reason::ModelMismatch, "has an outdated value")
        .expect(Reason::ModelMismatch, "expected no value, after the delete");
}
