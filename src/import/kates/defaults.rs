//! Kates' test types, and the settings that Kates uses where a file has none.
//!
//! The import writes these settings out, because a file's thresholds were chosen against them.

use anyhow::bail;
use serde_json::{Value, json};

use crate::api::TestType;

pub struct Defaults {
    pub test_type: TestType,
    pub records: i64,
    pub seconds: f64,
    /// `None` is unlimited.
    pub rate: Option<i64>,
    pub record_size: i64,
    pub partitions: i64,
    pub acks: &'static str,
    pub batch_size: i64,
    pub linger_ms: i64,
    pub compression: &'static str,
    /// For a Tune test: the producer properties to vary, each with its values.
    pub tuned: Option<Value>,
}

const LOAD: Defaults = Defaults {
    test_type: TestType::Load,
    records: 1_000_000,
    seconds: 600.0,
    rate: None,
    record_size: 1024,
    partitions: 3,
    acks: "all",
    batch_size: 65_536,
    linger_ms: 5,
    compression: "lz4",
    tuned: None,
};

pub fn of_type(kates_type: &str) -> anyhow::Result<Defaults> {
    let tune = |properties| Defaults { test_type: TestType::Tune, tuned: Some(properties), ..LOAD };
    Ok(match kates_type {
        "LOAD" => LOAD,
        "INTEGRITY" => Defaults { test_type: TestType::Integrity, ..LOAD },
        "ENDURANCE" => Defaults {
            test_type: TestType::Endurance,
            records: 10_000_000,
            rate: Some(5_000),
            seconds: 3_600.0,
            ..LOAD
        },
        "ROUND_TRIP" | "ROUNDTRIP" => Defaults {
            test_type: TestType::RoundTrip,
            records: 500_000,
            rate: Some(10_000),
            batch_size: 16_384,
            linger_ms: 0,
            compression: "none",
            ..LOAD
        },
        "STRESS" => Defaults { test_type: TestType::Stress, partitions: 6, batch_size: 131_072, linger_ms: 10, ..LOAD },
        "CAPACITY" => {
            Defaults { test_type: TestType::Capacity, partitions: 12, batch_size: 131_072, linger_ms: 10, ..LOAD }
        }
        "SPIKE" => Defaults {
            test_type: TestType::Spike,
            acks: "1",
            batch_size: 131_072,
            linger_ms: 0,
            compression: "none",
            ..LOAD
        },
        "VOLUME" => Defaults {
            test_type: TestType::Volume,
            partitions: 6,
            record_size: 10_240,
            batch_size: 262_144,
            linger_ms: 50,
            ..LOAD
        },
        "TUNE_ACKS" => tune(json!({"acks": ["1", "all"]})),
        "TUNE_BATCHING" => tune(json!({"batch.size": [16_384, 65_536, 262_144], "linger.ms": [0, 5, 20]})),
        "TUNE_COMPRESSION" => tune(json!({"compression.type": ["none", "snappy", "lz4", "zstd", "gzip"]})),
        "TUNE_PARTITIONS" | "TUNE_REPLICATION" => bail!(
            "type: {kates_type} has no equivalent, since Tune varies only client settings; run a Load test for each topic, and compare them"
        ),
        "INTEGRATION_CDC" => {
            bail!("type: {kates_type} has no equivalent; spec.readFrom checks a pipeline from topic to topic")
        }
        _ => bail!("type: {kates_type} is not one of Kates' types, such as LOAD or INTEGRITY"),
    })
}
