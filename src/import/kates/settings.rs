//! Converts a Kates test's topic, producer and consumer settings.

use super::{defaults::Defaults, fields::Fields, imported::ImportedTest};
use crate::api::{MAX_PRODUCERS, TestType};

const MAX_CONSUMERS: i64 = 32;
const RECORDS_PER_TRANSACTION: u32 = 100;

pub fn read(
    test: &mut ImportedTest,
    spec: &mut Fields,
    defaults: &Defaults,
    test_type: TestType,
) -> anyhow::Result<()> {
    let partitions = read_topic(test, spec, defaults)?;
    read_producer(test, spec, defaults, test_type)?;
    read_consumer(test, spec, partitions, test_type)
}

/// Returns the number of partitions.
fn read_topic(test: &mut ImportedTest, spec: &mut Fields, defaults: &Defaults) -> anyhow::Result<i64> {
    // The topic must have every partition whose leader a disruption targets.
    let disruptions = test.spec["disruptions"].as_array().into_iter().flatten();
    let targeted = disruptions.filter_map(|disruption| disruption["target"]["leaderOf"].as_i64());
    let default_partitions = targeted.map(|partition| partition + 1).fold(defaults.partitions, i64::max);
    let partitions = spec.integer(&["partitions"])?.unwrap_or(default_partitions);

    let replication_factor = spec.integer(&["replicationFactor"])?.unwrap_or(3);
    let min_isr = spec.integer(&["minInsyncReplicas"])?;
    if min_isr.is_none() && replication_factor < 2 {
        test.note("Kates' default min ISR of 2 is lowered to 1, since there is one replica");
    }
    test.set_if_some("topic/name", spec.text(&["topic"])?);
    test.set("topic/partitions", partitions);
    test.set("topic/replicationFactor", replication_factor);
    test.set("topic/config/min.insync.replicas", min_isr.unwrap_or(replication_factor.min(2)));
    Ok(partitions)
}

fn read_producer(
    test: &mut ImportedTest,
    spec: &mut Fields,
    defaults: &Defaults,
    test_type: TestType,
) -> anyhow::Result<()> {
    let acks = spec.text(&["acks"])?.unwrap_or(defaults.acks.into()).to_lowercase();
    let compression = spec.text(&["compressionType"])?.unwrap_or(defaults.compression.into()).to_lowercase();
    test.set("producer/config/acks", if acks == "-1" { "all" } else { &acks });
    test.set("producer/config/batch.size", spec.integer(&["batchSize"])?.unwrap_or(defaults.batch_size));
    test.set("producer/config/linger.ms", spec.integer(&["lingerMs"])?.unwrap_or(defaults.linger_ms));
    test.set("producer/config/compression.type", compression);
    test.set_if_some("producer/config/enable.idempotence", spec.boolean("enableIdempotence")?);
    if spec.boolean("enableTransactions")? == Some(true) {
        test.set("producer/transactions/records", RECORDS_PER_TRANSACTION);
    }
    if spec.boolean("enableCrc")? == Some(false) {
        test.note("enableCrc: false is left out, since every record is always checked");
    }
    if let Some(count) = spec.integer(&["numProducers", "parallelProducers"])?.filter(|&count| count != 1) {
        let allowed = limit_count(test, "numProducers", count, MAX_PRODUCERS.into());
        test.set("producer/count", allowed);
        if !matches!(test_type, TestType::Stress | TestType::Capacity) {
            test.note(format!("numProducers of {count} takes effect here, whereas Kates runs one producer"));
        }
    }
    Ok(())
}

fn read_consumer(
    test: &mut ImportedTest,
    spec: &mut Fields,
    partitions: i64,
    test_type: TestType,
) -> anyhow::Result<()> {
    if let Some(count) = spec.integer(&["numConsumers"])?.filter(|&count| count != 1) {
        let allowed = limit_count(test, "numConsumers", count, partitions.min(MAX_CONSUMERS));
        test.set("consumer/count", allowed);
        test.note(format!("numConsumers of {count} takes effect here, whereas Kates runs one consumer"));
    }
    // A named group would keep these types from using the faster Native client.
    if !matches!(test_type, TestType::Stress | TestType::Capacity | TestType::Tune) {
        test.set_if_some("consumer/group", spec.text(&["consumerGroup"])?);
    }
    test.set_if_some("consumer/config/fetch.min.bytes", spec.integer(&["fetchMinBytes"])?);
    test.set_if_some("consumer/config/fetch.max.wait.ms", spec.integer(&["fetchMaxWaitMs"])?);
    Ok(())
}

fn limit_count(test: &mut ImportedTest, field: &str, count: i64, max: i64) -> i64 {
    if count > max {
        test.note(format!("{field} of {count} is lowered to the maximum of {max}"));
    }
    count.min(max)
}
