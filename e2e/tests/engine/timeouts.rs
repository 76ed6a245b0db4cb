//! Sends that wait or time out: how they enter the figures, the progress messages and a search.

use std::sync::{Arc, Mutex, OnceLock};

use kafka_protocol::{ResponseError, messages::ProduceRequest};
use kafkatest::api::{Reason, Verdict};

use crate::support::{
    Expect, cli,
    concurrency::heavy,
    kafka::Kafka,
    on_both_clients,
    relay::{self, PRODUCER_ID},
    with_enough_time,
};

fn sends_that_fail_count_in_the_ack_latency() {
    let topic = Kafka::shared().topic(&[&[1], &[2]], &[]);
    let relay = relay::start(|call| {
        call.answer(|call, request: ProduceRequest| match request.topic_data[0].partition_data[0].index {
            0 => call.ask(&request),
            _ => Ok(relay::refusal(&request, ResponseError::NotEnoughReplicas)),
        })
    });
    let status = cli::run(&format!(
        "{relay}, topic: {{name: {topic}}}, load: {{records: 40, rate: 100}}, producer: {{config: {{delivery.timeout.ms: 7000}}}},
         thresholds: {{maxUnacknowledged: 40, maxAckLatency: {{max: 2s}}}}"
    ));
    assert!(status.expect(Reason::AckLatencyTooHigh, "").records().unknown > 0);
    assert!(status.figures.latency.unwrap().ack.unwrap().max_ms > 6_000.0);
}

fn a_stall_and_the_threshold_that_it_misses_are_shown_while_it_lasts() {
    let was_shown = Arc::new(OnceLock::new());
    let gate = was_shown.clone();
    let relay = relay::start(move |call| call.after_writing(20, || *gate.wait()));
    let mut run = cli::start(&format!(
        "{relay}, topic: {{partitions: 1}}, load: {{records: 200, rate: 100}}, thresholds: {{maxStall: 1s}}"
    ));
    run.await_log("has acknowledged nothing for");
    run.await_log("so far");
    was_shown.set(()).unwrap();
    run.finished().expect(Reason::StallTooLong, "partition 0");
}

fn a_search_backs_off_from_a_trial_whose_sends_time_out() {
    let _permit = heavy();
    let run = |seconds: u64| {
        // Each trial has a producer of its own, and the second one overloads the cluster after its first write.
        let producers = Mutex::new(Vec::new());
        let relay = relay::start(move |call| {
            call.answer(|call, request: ProduceRequest| {
                let producer = relay::first_batch(&request).slice(PRODUCER_ID);
                let is_overloaded = {
                    let mut producers = producers.lock().unwrap();
                    let is_new = !producers.contains(&producer);
                    if is_new {
                        producers.push(producer.clone());
                    }
                    !is_new && producers.get(1) == Some(&producer)
                };
                if is_overloaded {
                    Ok(relay::refusal(&request, ResponseError::RequestTimedOut))
                } else {
                    call.ask(&request)
                }
            })
        });
        cli::run(&format!(
            "{relay}, type: Capacity, topic: {{partitions: 1, replicationFactor: 1}}, load: {{rate: 100, maxRate: 104, duration: {seconds}s}},
             producer: {{config: {{delivery.timeout.ms: {}}}}}",
            seconds * 1_000
        ))
    };
    // A busy machine can make every short trial overrun.
    let status = with_enough_time([1, 10], run, |status| status.verdict == Some(Verdict::Passed));
    assert!(status.expect(Reason::Verified, "").records().unknown > 0);
    assert!(status.figures.stages[1].distress.is_some() && status.figures.capacity.is_some());
}

on_both_clients!(
    sends_that_fail_count_in_the_ack_latency,
    a_stall_and_the_threshold_that_it_misses_are_shown_while_it_lasts,
    a_search_backs_off_from_a_trial_whose_sends_time_out,
);
