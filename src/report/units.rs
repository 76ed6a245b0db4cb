//! Formats the numbers in reports. A figure that was not measured is a dash.

use std::time::Duration;

use crate::api::text;

pub const NOT_MEASURED: &str = "-";

pub fn count(number: Option<u64>) -> String {
    number.map_or(NOT_MEASURED.into(), text::count)
}

/// Milliseconds without a unit, for a column whose header has the unit: `41.5`, `1,204`.
pub fn millis(millis: Option<f64>) -> String {
    match millis {
        None => NOT_MEASURED.into(),
        Some(millis) if millis < 1_000.0 => format!("{millis:.1}"),
        Some(millis) => text::count(millis.round() as u64),
    }
}

/// Milliseconds with a unit that suits their size: `1.4 ms`, `850 ms`, `60.9 s`.
pub fn duration(millis: Option<f64>) -> String {
    let duration = millis.and_then(|millis| Duration::try_from_secs_f64(millis / 1e3).ok());
    duration.map_or(NOT_MEASURED.into(), text::duration)
}

pub fn time(at: jiff::Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}
