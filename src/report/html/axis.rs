//! A chart's axis: its range, its ticks, and where a value falls on it.

use jiff::Timestamp;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// The seconds between two ticks of a clock axis.
const CLOCK_STEPS: [i64; 19] = [
    1,
    2,
    5,
    10,
    15,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
];
/// More clock times than this do not fit on a phone.
const MAX_CLOCK_TICKS: f64 = 4.0;
/// The lowest latency that a logarithmic axis shows.
const MIN_LATENCY_MS: f64 = 0.01;

#[derive(Clone, Copy)]
enum Scale {
    Linear,
    Logarithmic,
}

pub struct Tick {
    pub value: f64,
    pub label: String,
}

pub struct Axis {
    low: f64,
    pub high: f64,
    scale: Scale,
    pub ticks: Vec<Tick>,
    /// What the legend says about the ticks.
    pub note: Option<&'static str>,
}

impl Axis {
    /// From zero to at least `max`, in about four steps of 1, 2 or 5 times a power of ten.
    pub fn linear(max: f64) -> Self {
        let rough_step = max.max(1e-3) / 4.0;
        let magnitude = 10f64.powf(rough_step.log10().floor());
        let round_steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * magnitude);
        let step = round_steps.into_iter().find(|&step| step >= rough_step).unwrap_or(magnitude);
        let steps = (max / step).ceil().max(1.0) as u32;
        let values = (0..=steps).map(|index| f64::from(index) * step);
        let ticks = values.map(|value| Tick { value, label: abbreviate(value) }).collect();
        Self { low: 0.0, high: f64::from(steps) * step, scale: Scale::Linear, ticks, note: None }
    }

    /// A logarithmic axis over the powers of ten that enclose these milliseconds.
    pub fn latency(values: impl Iterator<Item = f64>) -> Self {
        let mut min = f64::MAX;
        let mut max = MIN_LATENCY_MS;
        for value in values {
            min = min.min(value.max(MIN_LATENCY_MS));
            max = max.max(value);
        }
        let low_power = min.min(max).log10().floor() as i32;
        let high_power = (max.log10().ceil() as i32).max(low_power + 1);
        let tick = |power| {
            let value = 10f64.powi(power);
            let label = if value < 1e3 {
                format!("{} ms", abbreviate(value))
            } else {
                format!("{} s", abbreviate(value / 1e3))
            };
            Tick { value, label }
        };
        let ticks = (low_power..=high_power).map(tick).collect();
        Self { low: 10f64.powi(low_power), high: 10f64.powi(high_power), scale: Scale::Logarithmic, ticks, note: None }
    }

    /// Seconds since the load began, labelled with round clock times in UTC.
    pub fn clock(began_at: Timestamp, seconds: f64) -> Self {
        let fits = |step: &i64| seconds <= MAX_CLOCK_TICKS * *step as f64;
        let step = CLOCK_STEPS.into_iter().find(fits).unwrap_or((seconds / MAX_CLOCK_TICKS) as i64 / DAY * DAY + DAY);
        let format = match step {
            ..MINUTE => "%H:%M:%S",
            _ if step <= 2 * HOUR => "%H:%M",
            _ if step < DAY => "%a %H:%M",
            _ => "%b %-d",
        };
        let ticks = (began_at.as_second() / step..)
            .map_while(|index| Timestamp::from_second(index * step).ok())
            .map(|at| Tick { value: at.duration_since(began_at).as_secs_f64(), label: at.strftime(format).to_string() })
            .skip_while(|tick| tick.value < 0.0)
            .take_while(|tick| tick.value <= seconds)
            .collect();
        Self { low: 0.0, high: seconds, scale: Scale::Linear, ticks, note: Some("times in UTC") }
    }

    /// Seconds since the load began, labelled in the largest unit that fits more than three times.
    pub fn elapsed(seconds: f64) -> Self {
        let units = [(86_400.0, "d"), (3_600.0, "h"), (60.0, "min")];
        let (unit, symbol) = units.into_iter().find(|(unit, _)| seconds > 3.0 * unit).unwrap_or((1.0, "s"));
        let ticks = Self::linear(seconds / unit)
            .ticks
            .into_iter()
            .map(|tick| Tick { value: tick.value * unit, label: format!("{} {symbol}", tick.label) })
            .filter(|tick| tick.value <= seconds)
            .collect();
        Self { low: 0.0, high: seconds, scale: Scale::Linear, ticks, note: None }
    }

    /// Percentiles, by their number of nines: 1 is 90%, 2 is 99%, and 3 is 99.9%.
    pub fn percentiles(max_nines: f64) -> Self {
        let tick = |nines: usize| {
            let percent = 100.0 - 100.0 / 10f64.powi(nines as i32);
            let decimals = nines.saturating_sub(2);
            Tick { value: nines as f64, label: format!("{percent:.decimals$}%") }
        };
        let last = max_nines as usize;
        let ticks = (0..=last).step_by(1 + last / 5).map(tick).collect();
        Self { low: 0.0, high: max_nines, scale: Scale::Linear, ticks, note: None }
    }

    /// The position of a value on a horizontal axis, in percent of the chart's width.
    pub fn left(&self, value: f64) -> f64 {
        let scaled = |value: f64| match self.scale {
            Scale::Linear => value,
            Scale::Logarithmic => value.max(self.low).log10(),
        };
        let fraction = (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low));
        two_decimals(fraction.clamp(0.0, 1.0) * 100.0)
    }

    /// The position of a value on a vertical axis, in percent of the chart's height from its top.
    pub fn top(&self, value: f64) -> f64 {
        two_decimals(100.0 - self.left(value))
    }
}

pub fn two_decimals(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

/// `20000` as `20k`.
fn abbreviate(number: f64) -> String {
    let (unit, suffix) = [(1e6, "M"), (1e3, "k")].into_iter().find(|(unit, _)| number >= *unit).unwrap_or((1.0, ""));
    format!("{}{suffix}", (number / unit * 1e3).round() / 1e3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_axis_has_ticks_at_round_times() {
        let axis = |seconds| Axis::clock("2027-01-08T09:20:32.5Z".parse().unwrap(), seconds);
        let labels = |seconds| axis(seconds).ticks.into_iter().map(|tick| tick.label).collect::<Vec<_>>();
        assert_eq!(labels(30.0), ["09:20:40", "09:20:50", "09:21:00"]);
        assert_eq!(axis(30.0).left(axis(30.0).ticks[0].value), 25.0);
        assert_eq!(labels(360.0), ["09:22", "09:24", "09:26"]);
        assert_eq!(labels(86_400.0), ["Fri 12:00", "Fri 18:00", "Sat 00:00", "Sat 06:00"]);
        assert_eq!(labels(30.0 * 86_400.0).len(), 4);
    }
}
