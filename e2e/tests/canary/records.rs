//! What happens to a canary's records and its topic, on the shared Kafka.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::executor::block_on;
use kafka_protocol::messages::{CreateTopicsRequest, FetchRequest};

use super::QUICK;
use crate::support::{canary::Canary, kafka::Kafka, relay, short_or_full, until};

/// Otherwise their queue would grow until every send failed.
#[test]
fn records_share_batches_where_a_write_takes_longer_than_the_interval() {
    let has_shared = Arc::new(AtomicBool::new(false));
    let shares = has_shared.clone();
    let cluster = relay::start(move |call| {
        shares.fetch_or(relay::batch_size(relay::first_batch(&call.request()?)) > 1, Relaxed);
        call.delay_writes(&[0, 1, 2], Duration::from_millis(300))
    });
    let mut canary = Canary::start(&format!("{cluster}, {QUICK}"), &[]);
    until("a batch of several records", || has_shared.load(Relaxed));
    canary.await_more("verified", 10);
    assert_eq!(canary.stop(), 0);
}

#[test]
fn delayed_records_are_late_a_deleted_topic_is_no_loss_and_deleted_records_are() {
    let is_delaying = Arc::new(AtomicBool::new(false));
    let delays = is_delaying.clone();
    // Like some services, it also refuses a topic with chosen replicas.
    let cluster = relay::start(move |call| {
        if call.request::<FetchRequest>().is_some() {
            until("the delay to end", || !delays.load(Relaxed));
        }
        call.request::<CreateTopicsRequest>().filter(|request| !request.topics[0].assignments.is_empty())?;
        call.answer(|call, mut request: CreateTopicsRequest| {
            request.topics[0].assignments[0].broker_ids.clear();
            call.ask(&request)
        })
    });
    let kafka = Kafka::shared();
    let mut canary = Canary::start(&format!("{cluster}, {QUICK}, lateAfter: 2s"), &[]);
    canary.await_more("verified", 10);
    assert!(canary.process.stderr().contains("the cluster refused"), "{}", canary.process.stderr());

    let (late_before, delay) = (canary.sum("late"), short_or_full(4, 60));
    is_delaying.store(true, Relaxed);
    until("the delay to pass", || canary.samples("oldest_unseen").iter().any(|(_, age)| *age > delay as f64));
    is_delaying.store(false, Relaxed);
    until("the audit to catch up", || canary.sum("oldest_unverified") < 2);
    until("the delayed records", || canary.sum("late") > late_before);
    println!("after a delay of {delay} s, {} records are late", canary.sum("late") - late_before);

    let first_topic = canary.topic();
    block_on(kafka.admin().delete_topics(&[&first_topic], &Default::default())).unwrap().remove(0).unwrap();
    until("a new topic", || canary.topic() != first_topic);
    let topic = canary.topic();
    until("records in the new topic", || kafka.topics().contains(&topic) && kafka.ends(&topic)[0] > 7);
    canary.await_more("commits ok", 1);
    assert_eq!((canary.sum("violations"), canary.sum("topic_replacements Deleted")), (0, 1));

    kafka.delete_records(&topic, 7);
    assert_eq!(canary.stop(), 1);
    let log = canary.process.stderr();
    assert!(log.contains("DataLoss") && log.contains("offsets 0-6") && log.contains("7 records lost"), "{log}");
    assert!(kafka.topics().contains(&topic) && !kafka.groups().contains(&topic));
}
