//! Converts a Kates test's `validate` or `sla` block to `thresholds`.

use anyhow::ensure;

use super::{
    fields::Fields,
    imported::{ImportedTest, spec_duration},
    workload::Load,
};
use crate::api::MAX_RECORDS;

/// How Kates expresses a limit on a number of records.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Records,
    Percent,
}

/// Kates' field, our field, and the unit of Kates' value.
const RECORD_LIMITS: [(&str, &str, Unit); 5] = [
    ("maxOutOfOrder", "maxReordered", Unit::Records),
    ("maxCrcFailures", "maxCorrupted", Unit::Records),
    ("maxDataLossPercent", "maxLost", Unit::Percent),
    ("maxDuplicatePercent", "maxDuplicated", Unit::Percent),
    // Kates never checks this limit. Its examples write a percentage (5.0), and its templates what looks like a
    // fraction (0.001). A percentage is the stricter reading of either.
    ("maxErrorRate", "maxUnacknowledged", Unit::Percent),
];

pub fn read(test: &mut ImportedTest, mut block: Fields, load: &mut Load) -> anyhow::Result<()> {
    read_latency(test, &mut block)?;
    read_throughput(test, &mut block, load)?;
    read_recovery(test, &mut block)?;
    read_record_limits(test, &mut block, load.records)?;
    block.note_unread(&mut test.notes);
    Ok(())
}

fn read_latency(test: &mut ImportedTest, block: &mut Fields) -> anyhow::Result<()> {
    let latency = if test.spec["type"] == "RoundTrip" { "maxEndToEndLatency" } else { "maxAckLatency" };
    for (kates_field, percentile) in [("maxP99LatencyMs", "p99"), ("maxP999LatencyMs", "p999")] {
        let limit = block.positive(&[kates_field])?.map(spec_duration);
        test.set_if_some(&format!("thresholds/{latency}/{percentile}"), limit);
    }
    if let Some(mean) = block.positive(&["maxAvgLatencyMs"])? {
        test.note(format!(
            "maxAvgLatencyMs: {mean} is left out, since thresholds are percentiles; thresholds.{latency}.p50 is the closest"
        ));
    }
    Ok(())
}

fn read_throughput(test: &mut ImportedTest, block: &mut Fields, load: &mut Load) -> anyhow::Result<()> {
    let Some(mut minimum) = block.positive(&["minThroughputRecPerSec"])?.map(f64::ceil) else { return Ok(()) };
    if load.chosen_rate.is_some_and(|rate| minimum >= rate as f64) {
        let rate = (minimum * 1.25) as u64;
        load.chosen_rate = Some(rate);
        test.set("load/rate", rate);
    }
    if test.spec["load"]["rate"].as_f64() == Some(minimum) {
        test.note("minThroughputRecPerSec is lowered by 1%, since throughput is always just below the send rate");
        minimum = (minimum * 0.99).floor();
    }
    test.set("thresholds/minThroughput", minimum as u64);
    Ok(())
}

fn read_recovery(test: &mut ImportedTest, block: &mut Fields) -> anyhow::Result<()> {
    test.set_if_some("thresholds/maxStall", block.positive(&["maxRtoMs"])?.map(spec_duration));
    let Some(rpo) = block.positive(&["maxRpoMs"])? else { return Ok(()) };
    match test.spec.get_mut("disruptions").and_then(|disruptions| disruptions.as_array_mut()) {
        Some(disruptions) => {
            for disruption in disruptions {
                disruption["thresholds"]["maxRpo"] = spec_duration(rpo).into();
            }
        }
        None => test.note(format!("maxRpoMs: {rpo} is left out, since only a disruption has an RPO")),
    }
    Ok(())
}

fn read_record_limits(test: &mut ImportedTest, block: &mut Fields, total_records: Option<f64>) -> anyhow::Result<()> {
    for (kates_field, field, unit) in RECORD_LIMITS {
        let Some(limit) = block.number(&[kates_field])?.filter(|&limit| limit != 0.0) else { continue };
        let path = format!("thresholds/{field}");
        if limit < 0.0 {
            test.note(format!("{kates_field} is switched off, so thresholds.{field} allows any number"));
            test.set(&path, MAX_RECORDS);
            continue;
        }
        ensure!(
            unit != Unit::Percent || limit <= 100.0,
            "{kates_field}: must be a percentage of at most 100, and not {limit}"
        );
        if kates_field == "maxErrorRate" {
            test.note(format!("maxErrorRate: {limit} is read as a percentage, {limit}%, and not as a fraction"));
        }
        let records = match unit {
            Unit::Records => Some(limit),
            Unit::Percent => total_records.map(|total| limit * total / 100.0),
        };
        match records {
            // The small addition keeps a floating-point error from rounding a whole number down.
            Some(records) => test.set(&path, (records + 1e-6) as u64),
            None => test.note(format!(
                "{kates_field}: {limit} is left out, since the number of records is not known; thresholds.{field} is 0 unless you set it"
            )),
        }
    }
    Ok(())
}
