//! Fits a plan to the in-process broker, or says why it does not fit.

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;

use crate::{kafka::EmbeddedBroker, plan::Plan};

/// The broker lives in our memory.
const MAX_PARTITIONS: u64 = 256;
/// The overhead of a record that is alone in its batch.
const FRAMING_BYTES: u64 = 80;

/// Enough partitions to keep every record until the audit.
pub fn partitions(plan: &Plan) -> anyhow::Result<u32> {
    let topic = &plan.topic;
    if !topic.config.is_empty() || topic.replication_factor.is_some_and(|replicas| replicas > 1) {
        bail!(
            "spec.topic: the embedded broker has no replicas and no topic settings; remove replicationFactor and config"
        );
    }
    ensure!(plan.model().is_none(), "spec.type: the embedded broker does not compact, so it cannot run a Model test");
    ensure!(
        plan.producer.transactions.is_none(),
        "spec.producer.transactions: the embedded broker shows aborted records"
    );
    ensure!(!plan.is_sweep(), "spec.faults.sweep: needs a real cluster");
    ensure!(plan.read_from().is_none(), "spec.readFrom: needs a real cluster");
    ensure!(plan.trials().is_none(), "spec.type: this type measures a real cluster");
    ensure!(
        plan.load.record.keys.is_none(),
        "spec.load.keys: the embedded broker needs an even load on its partitions"
    );
    let records =
        plan.load.planned_records().context("spec.load.records: is needed with --embedded at an unlimited rate")?;
    let record_bytes = plan.load.record.largest() as u64 + FRAMING_BYTES;
    ensure!(record_bytes <= 1 << 20, "spec.load.recordSize: must be below 1Mi with --embedded");
    // Partitions take turns, so one may get a little more than its share.
    let needed = records.div_ceil(EmbeddedBroker::PARTITION_BYTES * 3 / 4 / record_bytes);
    let partitions = topic.partitions.map_or(needed.max(2).max(plan.consumer.count.into()), u64::from);
    let kept = ByteSize(EmbeddedBroker::PARTITION_BYTES);
    let bytes = ByteSize(records.saturating_mul(record_bytes));
    ensure!(
        needed.max(partitions) <= MAX_PARTITIONS,
        "spec.load: the embedded broker has at most {MAX_PARTITIONS} partitions of {kept}, and this load is {bytes}; send less"
    );
    ensure!(
        partitions >= needed,
        "spec.topic.partitions: the embedded broker keeps {kept} of each, so this load needs {needed}"
    );
    Ok(partitions as u32)
}
