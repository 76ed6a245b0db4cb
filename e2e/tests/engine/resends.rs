//! A new producer epoch excuses duplicates only of the records that were in flight when it began.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kafka_protocol::{ResponseError, messages::ProduceRequest};
use kafkatest::api::{Reason, Status};

use crate::support::{
    Expect, cli,
    relay::{self, BASE_SEQUENCE, PRODUCER_ID},
    with_enough_time,
};

const ONE_BY_ONE: &str = "config: {batch.num.messages: 1, max.in.flight.requests.per.connection: 1}";

/// The load's second record is stored and then reported as refused, so librdkafka sends it again under a new epoch.
/// The relay itself stores a second copy of the record at offset `repeated`.
fn with_new_epoch(repeated: Option<i64>, spec: &str) -> Status {
    let has_refused = AtomicBool::new(false);
    let relay = relay::start(move |call| {
        call.answer(|call, mut request: ProduceRequest| {
            let response = call.ask(&request)?;
            let (mut batch, written) =
                (relay::first_batch(&request).to_vec(), relay::written_offsets(&request, &response));
            if relay::is_transactional(&batch) {
                return Ok(response);
            }
            if written.contains(&1) && !has_refused.swap(true, Relaxed) {
                return Ok(relay::refusal(&request, ResponseError::UnknownProducerId));
            }
            if repeated.is_some_and(|offset| written.contains(&offset)) {
                // With no producer id, epoch or sequence, the broker cannot tell that it is a copy.
                batch[PRODUCER_ID.start..BASE_SEQUENCE.end].fill(0xff);
                relay::reseal(&mut batch);
                request.topic_data[0].partition_data[0].records = Some(batch.into());
                call.ask(&request)?;
            }
            Ok(response)
        })
    });
    cli::run(&format!("{relay}, client: Librdkafka, topic: {{partitions: 1, replicationFactor: 1}}, {spec}"))
}

#[test]
fn a_later_duplicate_is_still_kafkas() {
    let run = |seconds: u64| {
        let spec = format!("load: {{records: {}, rate: 5}}, producer: {{{ONE_BY_ONE}}}", 5 * seconds);
        // One resent record comes before it, so this is the load's last.
        (with_new_epoch(Some(5 * seconds as i64), &spec), 5 * seconds + 1)
    };
    // On a busy machine the last record can be in flight already when the epoch changes.
    let (status, copy_at) = with_enough_time([4, 40], run, |(status, _)| status.reason != Some(Reason::ClientResent));
    let duplicates = status.expect(Reason::Duplicates, "").violation(Reason::Duplicates);
    assert_eq!((duplicates.count, duplicates.offsets.as_ref()), (Some(1), Some(&copy_at.to_string())));
    assert_eq!(status.violation(Reason::ClientResent).offsets.as_deref(), Some("2"));
}

#[test]
fn a_resend_into_an_exactly_once_processors_input_is_not_kafkas() {
    let producer = format!("producer: {{{ONE_BY_ONE}, transactions: {{records: 2, exactlyOnce: true}}}}");
    let status = with_new_epoch(None, &format!("load: {{records: 4, rate: 5}}, {producer}"));
    assert_eq!(status.expect(Reason::ClientResent, "").violation(Reason::ClientResent).count, Some(1));
}
