//! Times in microseconds, with no upper limit. They merge with no loss, also after crossing a pod's log.

use std::time::Duration;

use hdrhistogram::{
    Histogram,
    serialization::{Deserializer, Serializer, V2DeflateSerializer},
};
use serde::{Deserialize, Serialize};
use serde_with::{base64::Base64, serde_as};

use crate::api::Percentiles;

/// Exact to this many figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Packed", into = "Packed")]
pub struct Timings<const FIGURES: u8 = 3>(Histogram<u64>);

/// Small enough to keep thousands.
pub type Sketch = Timings<1>;

#[serde_as]
#[derive(Serialize, Deserialize)]
struct Packed(#[serde_as(as = "Base64")] Vec<u8>);

impl<const FIGURES: u8> From<Timings<FIGURES>> for Packed {
    fn from(timings: Timings<FIGURES>) -> Self {
        let mut bytes = Vec::new();
        V2DeflateSerializer::new().serialize(&timings.0, &mut bytes).expect("memory takes every write");
        Self(bytes)
    }
}

impl<const FIGURES: u8> TryFrom<Packed> for Timings<FIGURES> {
    type Error = hdrhistogram::serialization::DeserializeError;

    fn try_from(Packed(bytes): Packed) -> Result<Self, Self::Error> {
        let mut histogram = Deserializer::new().deserialize(&mut bytes.as_slice())?;
        histogram.auto(true);
        Ok(Self(histogram))
    }
}

impl<const FIGURES: u8> Default for Timings<FIGURES> {
    fn default() -> Self {
        Self(Histogram::new(FIGURES).expect("these figures are within its range"))
    }
}

pub fn millis(time: Duration) -> f64 {
    (time.as_micros() as f64 / 10.0).round() / 100.0
}

pub fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1e3
}

impl<const FIGURES: u8> Timings<FIGURES> {
    #[inline]
    pub fn record(&mut self, micros: u64, count: u64) {
        self.0.record_n(micros, count).expect("the histogram grows as needed");
    }

    /// Times and their counts. Neighbours that fall in one bucket cost one entry.
    pub fn record_all(&mut self, times: &[(u64, u64)]) {
        let mut rest = times;
        while let Some(&(first, _)) = rest.first() {
            let bucket = self.0.lowest_equivalent(first)..=self.0.highest_equivalent(first);
            let (alike, after) = rest.split_at(rest.iter().take_while(|(time, _)| bucket.contains(time)).count());
            self.record(first, alike.iter().map(|(_, count)| count).sum());
            rest = after;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }

    /// Without the times of `earlier`, which is a copy of this from before.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut recent = self.0.clone();
        recent.subtract(&earlier.0).expect("a histogram keeps all that it has recorded");
        Self(recent)
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// How many times [`Self::at`] would report as above this limit.
    pub fn count_above(&self, limit: Duration) -> u64 {
        let above = self.0.iter_recorded().filter(|step| u128::from(step.value_iterated_to()) > limit.as_micros());
        above.map(|step| step.count_at_value()).sum()
    }

    pub fn mean_micros(&self) -> f64 {
        self.0.mean()
    }

    /// `None` if nothing was measured.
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

    /// Counts in bands of half an octave.
    pub fn bands(&self) -> Vec<(u32, u64)> {
        let mut bands = std::collections::BTreeMap::new();
        for step in self.0.iter_recorded() {
            *bands.entry(u128::from(step.value_iterated_to().max(1)).pow(2).ilog2()).or_default() +=
                step.count_at_value();
        }
        bands.into_iter().collect()
    }

    /// Quantiles and their milliseconds, eight for each nine, as far as the samples reach.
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
        let (mut random, mut merged, mut pool) = (fastrand::Rng::with_seed(1), <Timings>::default(), Vec::new());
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
            let (found, exact) = (merged.at(rank as f64 / 1e4).unwrap().as_micros() as u64, pool[rank - 1].0);
            assert!((exact..=exact + exact / 1_000).contains(&found), "{found} for {exact}");
        }
        assert!(merged.count() == 10_000 && merged.at(1.0) > Some(Duration::from_secs(400)));
    }
}
