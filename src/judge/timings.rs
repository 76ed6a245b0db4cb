//! Histograms of times in microseconds.
//!
//! They have no upper limit, and they merge without loss, also after they have been serialised.

use std::{collections::BTreeMap, time::Duration};

use hdrhistogram::{
    Histogram,
    serialization::{Deserializer, Serializer, V2DeflateSerializer},
};
use serde::{Deserialize, Serialize};
use serde_with::{base64::Base64, serde_as};

use crate::api::Percentiles;

/// A histogram that is exact to `DIGITS` significant digits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Packed", into = "Packed")]
pub struct Timings<const DIGITS: u8 = 3>(Histogram<u64>);

/// A histogram that is small enough to keep thousands of them.
pub type CoarseTimings = Timings<1>;

#[serde_as]
#[derive(Serialize, Deserialize)]
struct Packed(#[serde_as(as = "Base64")] Vec<u8>);

impl<const DIGITS: u8> From<Timings<DIGITS>> for Packed {
    fn from(timings: Timings<DIGITS>) -> Self {
        let mut bytes = Vec::new();
        V2DeflateSerializer::new().serialize(&timings.0, &mut bytes).expect("writing to a Vec cannot fail");
        Self(bytes)
    }
}

impl<const DIGITS: u8> TryFrom<Packed> for Timings<DIGITS> {
    type Error = hdrhistogram::serialization::DeserializeError;

    fn try_from(Packed(bytes): Packed) -> Result<Self, Self::Error> {
        let mut histogram = Deserializer::new().deserialize(&mut bytes.as_slice())?;
        histogram.auto(true);
        Ok(Self(histogram))
    }
}

impl<const DIGITS: u8> Default for Timings<DIGITS> {
    fn default() -> Self {
        Self(Histogram::new(DIGITS).expect("the histogram supports this many digits"))
    }
}

/// Milliseconds, rounded to two decimals, for a numeric field. Messages use `api::text::duration`.
pub fn millis(time: Duration) -> f64 {
    (time.as_micros() as f64 / 10.0).round() / 100.0
}

/// Seconds, with three decimals, for a numeric field.
pub fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1e3
}

impl<const DIGITS: u8> Timings<DIGITS> {
    #[inline]
    pub fn record(&mut self, micros: u64, count: u64) {
        self.0.record_n(micros, count).expect("the histogram grows as needed");
    }

    /// Records pairs of a time and its count. Consecutive times that fall in the same bucket are recorded at once.
    pub fn record_all(&mut self, times: &[(u64, u64)]) {
        let mut rest = times;
        while let Some(&(first, _)) = rest.first() {
            let bucket = self.0.lowest_equivalent(first)..=self.0.highest_equivalent(first);
            let in_bucket = rest.iter().take_while(|(time, _)| bucket.contains(time)).count();
            let (same_bucket, after) = rest.split_at(in_bucket);
            self.record(first, same_bucket.iter().map(|(_, count)| count).sum());
            rest = after;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }

    /// The times that were recorded since `earlier`, which must be an older copy of this histogram.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut recent = self.0.clone();
        recent.subtract(&earlier.0).expect("a histogram keeps all that it has recorded");
        Self(recent)
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// How many of the recorded times are above this limit, with the same rounding as [`Self::at`].
    pub fn count_above(&self, limit: Duration) -> u64 {
        let above = self.0.iter_recorded().filter(|bucket| u128::from(bucket.value_iterated_to()) > limit.as_micros());
        above.map(|bucket| bucket.count_at_value()).sum()
    }

    pub fn mean_micros(&self) -> f64 {
        self.0.mean()
    }

    /// The time at this quantile, or `None` if nothing was recorded.
    pub fn at(&self, quantile: f64) -> Option<Duration> {
        (!self.0.is_empty()).then(|| Duration::from_micros(self.0.value_at_quantile(quantile)))
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let at = |quantile| self.at(quantile).map(millis);
        Some(Percentiles {
            p50_ms: at(0.5)?,
            p95_ms: at(0.95)?,
            p99_ms: at(0.99)?,
            p999_ms: at(0.999)?,
            max_ms: at(1.0)?,
        })
    }

    /// The counts in bands for a heatmap. Band `n` starts at 2^(n/2) microseconds.
    pub fn bands(&self) -> Vec<(u32, u64)> {
        let mut bands = BTreeMap::new();
        for bucket in self.0.iter_recorded() {
            let band = u128::from(bucket.value_iterated_to().max(1)).pow(2).ilog2();
            *bands.entry(band).or_default() += bucket.count_at_value();
        }
        bands.into_iter().collect()
    }

    /// Pairs of a quantile and its time in milliseconds, for a chart. There are eight from 0 to 0.9, eight more to 0.99,
    /// and so on, as far as the number of samples allows.
    pub fn curve(&self) -> Vec<(f64, f64)> {
        let tails =
            (0..).map(|step| 0.1f64.powf(f64::from(step) / 8.0)).take_while(|tail| tail * self.count() as f64 >= 1.0);
        tails
            .map(|tail| 1.0 - tail)
            .chain([1.0])
            .filter_map(|quantile| Some((quantile, millis(self.at(quantile)?))))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_percentiles_are_those_of_the_pooled_samples() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut merged = <Timings>::default();
        let mut pool = Vec::new();
        for (count, slowest) in [(9_000, 5_000), (900, 400_000), (100, 500_000_000)] {
            let mut samples: Vec<_> = (0..count).map(|_| (random.u64(1..slowest), 1)).collect();
            samples.sort();
            let mut worker = <Timings>::default();
            worker.record_all(&samples);
            merged.merge(&serde_json::from_value(serde_json::json!(worker)).unwrap());
            pool.extend(samples);
        }
        pool.sort();
        for rank in [5_000, 9_500, 9_900, 9_990, 10_000] {
            let found = merged.at(rank as f64 / 1e4).unwrap().as_micros() as u64;
            let (exact, _) = pool[rank - 1];
            assert!((exact..=exact + exact / 1_000).contains(&found), "{found} for {exact}");
        }
        assert!(merged.count() == 10_000 && merged.at(1.0) > Some(Duration::from_secs(400)));
    }
}
