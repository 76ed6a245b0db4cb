//! A Kates test's `validate` or `sla` block.

use super::{Imported, fields::Fields, span, workload::OUR_RATE};
use crate::api::MAX_RECORDS;

impl Imported {
    /// `records` is how many the test sends.
    pub(super) fn read_gates(&mut self, mut gates: Fields, records: Option<f64>) -> anyhow::Result<()> {
        let latency = if self.spec["type"] == "RoundTrip" { "maxEndToEndLatency" } else { "maxAckLatency" };
        for (gate, percentile) in [("maxP99LatencyMs", "p99"), ("maxP999LatencyMs", "p999")] {
            self.set(&format!("thresholds/{latency}/{percentile}"), gates.positive(&[gate])?.map(span));
        }
        if let Some(mean) = gates.positive(&["maxAvgLatencyMs"])? {
            self.note(format!("maxAvgLatencyMs: {mean} is left out, since only percentiles are gated; thresholds.{latency}.p50 is the nearest"));
        }
        let mut least = gates.positive(&["minThroughputRecPerSec"])?.map(f64::ceil);
        let is_our_rate = self.notes.iter().any(|note| note == OUR_RATE);
        if let Some(least) = least.filter(|&it| is_our_rate && Some(it) >= self.spec["load"]["rate"].as_f64()) {
            self.notes.retain(|note| note != OUR_RATE);
            self.note("the rate is 25% above minThroughputRecPerSec, since a disruption needs a steady load");
            self.set("load/rate", Some((least * 1.25) as u64));
        }
        if least.is_some() && least == self.spec["load"]["rate"].as_f64() {
            self.note(
                "minThroughputRecPerSec is lowered by 1%, since a run can only come near the rate that it sends at",
            );
            least = least.map(|it| (it * 0.99).floor());
        }
        self.set("thresholds/minThroughput", least.map(|it| it as u64));
        self.set("thresholds/maxStall", gates.positive(&["maxRtoMs"])?.map(span));
        if let Some(rpo) = gates.positive(&["maxRpoMs"])? {
            match self.spec.get_mut("disruptions").and_then(|steps| steps.as_array_mut()) {
                Some(steps) => steps.iter_mut().for_each(|step| step["thresholds"]["maxRpo"] = span(rpo).into()),
                None => self.note(format!("maxRpoMs: {rpo} is left out, since only a disruption has an RPO")),
            }
        }
        for (gate, field, unit) in [
            ("maxOutOfOrder", "maxReordered", Some(1.0)),
            ("maxCrcFailures", "maxCorrupted", Some(1.0)),
            ("maxDataLossPercent", "maxLost", records.map(|it| it / 100.0)),
            ("maxDuplicatePercent", "maxDuplicated", records.map(|it| it / 100.0)),
            ("maxErrorRate", "maxUnacknowledged", records),
        ] {
            let allowed = match (gates.number(&[gate])?.filter(|&it| it != 0.0), unit) {
                (Some(share), _) if gate == "maxErrorRate" && share > 1.0 => {
                    anyhow::bail!("maxErrorRate: is a fraction, such as 0.01 for 1%, and not {share}")
                }
                (Some(..0.0), _) => {
                    self.note(format!("{gate} is switched off, so thresholds.{field} allows any number"));
                    Some(MAX_RECORDS)
                }
                (Some(share), Some(unit)) => Some((share * unit + 1e-6) as u64),
                (Some(share), None) => {
                    self.note(format!("{gate}: {share} is left out, since the number of records is not known; thresholds.{field} is 0 unless you set it"));
                    None
                }
                (None, _) => None,
            };
            self.set(&format!("thresholds/{field}"), allowed);
        }
        gates.close(&mut self.notes);
        Ok(())
    }
}
