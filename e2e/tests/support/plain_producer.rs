//! A producer that shares no code with the runner, to compare stalls with.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use rdkafka::{
    ClientConfig,
    producer::{BaseProducer, BaseRecord, Producer},
};

/// With these, a client finds a new leader as soon as there is one.
const PROMPT: [(&str, &str); 2] = [("retry.backoff.max.ms", "200"), ("reconnect.backoff.max.ms", "200")];

/// The same settings, as the YAML of a `producer.config`.
pub fn prompt_config() -> String {
    format!("{{{}}}", PROMPT.map(|(name, value)| format!("{name}: {value}")).join(", "))
}

/// The longest that a plain producer waited for an acknowledgement from this partition.
pub fn longest_wait(mut config: ClientConfig, topic: &str, partition: i32, stop: &AtomicBool) -> Duration {
    let producer: BaseProducer =
        PROMPT.iter().fold(&mut config, |config, (name, value)| config.set(*name, *value)).create().unwrap();
    let wait = || {
        let began = Instant::now();
        producer.send(BaseRecord::<(), _>::to(topic).partition(partition).payload("ping")).unwrap();
        while producer.in_flight_count() > 0 {
            producer.poll(Duration::from_millis(20));
        }
        began.elapsed()
    };
    std::iter::repeat_with(wait).take_while(|_| !stop.load(Relaxed)).max().unwrap()
}
