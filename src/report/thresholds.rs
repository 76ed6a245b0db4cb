//! A threshold's row in words.

use super::units::{self, NOT_MEASURED};
use crate::api::{
    ThresholdResult, ThresholdRow, ThresholdUnit,
    text::{self, counted},
};

pub const MISSED: &str = "missed";

/// The threshold's name, its limit, the measured value and the result.
pub fn cells(row: &ThresholdRow) -> [String; 4] {
    let mut name = row.threshold.clone();
    if let Some(of) = &row.of {
        name += &format!(" ({of})");
    }
    if let Some(number) = row.disruption {
        name += &format!(" (disruption {number})");
    }
    let is_minimum = row.unit == ThresholdUnit::RecordsPerSecond || row.threshold == "thresholds.minBrokers";
    let limit = quantity(row.unit, row.limit);
    let mut measured = row.measured.map_or(NOT_MEASURED.to_owned(), |value| quantity(row.unit, value));
    // Rounding must not make a miss look equal to its limit.
    if row.result == ThresholdResult::Missed && row.unit == ThresholdUnit::Milliseconds && measured == limit {
        measured = format!("just over {measured}");
    }
    let result = match row.result {
        ThresholdResult::Met => "met".to_owned(),
        ThresholdResult::Missed => MISSED.to_owned(),
        ThresholdResult::NotJudged => format!("not judged: {}", row.why.as_deref().unwrap_or_default()),
    };
    [name, format!("{} {limit}", if is_minimum { "at least" } else { "at most" }), measured, result]
}

pub fn line(row: &ThresholdRow) -> String {
    let [name, limit, measured, result] = cells(row);
    text::line(&format!("{name}: {limit}, measured {measured}, {result}"), 1_000)
}

fn quantity(unit: ThresholdUnit, value: f64) -> String {
    match unit {
        ThresholdUnit::Milliseconds => units::duration(Some(value)),
        ThresholdUnit::RecordsPerSecond => format!("{}/s", counted(value as u64, "record")),
        ThresholdUnit::Records => counted(value as u64, "record"),
        ThresholdUnit::Brokers => counted(value as u64, "broker"),
    }
}
