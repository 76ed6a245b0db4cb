//! The load's figures before, during and after each entry, from whole samples of the time series.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;

use super::entries::end_of;
use crate::api::{Details, EventKind, PeriodFigures, Sample, TimelineEntry, TimelineEvent};

/// How far `before` and `after` reach. Each has at least one sample, however long that is.
const CONTEXT_SECONDS: f64 = 30.0;
/// `during` reaches at least this far past an entry's last event, since clients notice a change a moment later.
const SETTLING_SECONDS: f64 = 1.0;

struct Series<'a> {
    /// Up to the end of the load. Later samples have only the consumers' last deliveries.
    samples: &'a [Sample],
    seconds: f64,
    began_at: Timestamp,
}

pub(super) fn measure(entries: &mut [TimelineEntry], details: &Details) {
    let Some(series) = Series::new(details) else { return };
    let changes: Vec<_> = entries.iter().filter(|entry| !is_note(entry)).map(|entry| series.disturbed(entry)).collect();
    let context = (CONTEXT_SECONDS / series.seconds).ceil() as usize;
    for entry in entries {
        let during = series.during(entry, start_of);
        if during.is_empty() {
            continue;
        }
        let mut start = during.start.saturating_sub(context);
        let mut end = during.end.saturating_add(context).min(series.samples.len());
        // A change is compared with the load without its neighbours. What follows a note is often its very subject.
        if !is_note(entry) {
            let earlier = changes.iter().filter(|other| other.start < during.start);
            start = earlier.map(|other| other.end).fold(start, usize::max);
            let later = changes.iter().filter(|other| other.end > during.end);
            end = later.map(|other| other.start).fold(end, usize::min);
        }
        entry.before = series.figures(start..during.start);
        entry.after = series.figures(during.end..end);
        entry.during = series.figures(during);
    }
}

fn is_note(entry: &TimelineEntry) -> bool {
    entry.events[0].kind == EventKind::Note
}

fn start_of(event: &TimelineEvent) -> Timestamp {
    event.since.unwrap_or(event.at)
}

impl<'a> Series<'a> {
    fn new(details: &'a Details) -> Option<Self> {
        let last = details.series.iter().rposition(|sample| sample.sent + sample.acked + sample.errors > 0)?;
        let series =
            Self { samples: &details.series[..=last], seconds: details.sample_seconds, began_at: details.began_at? };
        (series.seconds > 0.0).then_some(series)
    }

    /// The samples that overlap this time, in seconds from the start of the load.
    fn covering(&self, from: f64, to: f64) -> Range<usize> {
        let index = |position: f64| (position as usize).min(self.samples.len());
        index((from / self.seconds).floor())..index((to / self.seconds).ceil())
    }

    /// The samples that other entries' `before` and `after` leave out. A reassignment may copy for hours, so only its
    /// end counts.
    fn disturbed(&self, entry: &TimelineEntry) -> Range<usize> {
        self.during(
            entry,
            |event| if event.kind == EventKind::ReassignmentFinished { event.at } else { start_of(event) },
        )
    }

    /// The entry's own samples, and those of the waits that it was part of. Kafka's metadata shows a dead broker only
    /// after its session has timed out, by when writes have been stalled for seconds.
    fn during(&self, entry: &TimelineEntry, start: fn(&TimelineEvent) -> Timestamp) -> Range<usize> {
        let seconds = |time: Option<Timestamp>| time.map_or(0.0, |at| at.duration_since(self.began_at).as_secs_f64());
        let from = seconds(entry.events.iter().map(start).min());
        let to = seconds(end_of(entry)) + SETTLING_SECONDS;
        let own = self.covering(from, to);
        if own.is_empty() || is_note(entry) {
            return own;
        }
        let mut during = own.clone();
        for (index, sample) in self.samples.iter().enumerate().skip(own.start) {
            let waited = sample.ack.map_or(0.0, |ack| ack.max_ms / 1e3);
            // The sample's slowest record was scheduled before this.
            let waiting_since = sample.at_seconds + self.seconds - waited;
            if waited > self.seconds.max(SETTLING_SECONDS) && waiting_since < to {
                during.start = during.start.min(self.covering(waiting_since - self.seconds, to).start);
                during.end = during.end.max(index + 1);
            }
        }
        during
    }

    fn figures(&self, period: Range<usize>) -> Option<PeriodFigures> {
        let samples = self.samples.get(period.clone())?;
        // The load ends partway through its last sample, which would look like a drop in throughput.
        let whole = if period.end == self.samples.len() { samples.split_last()?.1 } else { samples };
        let acked: u64 = whole.iter().map(|sample| sample.acked).sum();
        let rate = acked as f64 / (whole.len() as f64 * self.seconds);
        Some(PeriodFigures {
            at_seconds: samples.first()?.at_seconds,
            seconds: samples.len() as f64 * self.seconds,
            records_per_second: (!whole.is_empty()).then_some(rate.round() as u64),
            ack_p99_ms: ack_p99_ms(samples),
            ack_max_ms: samples.iter().filter_map(|sample| Some(sample.ack?.max_ms)).reduce(f64::max),
            failed_sends: samples.iter().map(|sample| sample.errors).sum(),
        })
    }
}

/// The middle of the band that holds the 99th percentile. The true value also lies between the samples' own.
fn ack_p99_ms(samples: &[Sample]) -> Option<f64> {
    let mut bands = BTreeMap::<u32, u64>::new();
    for &(band, count) in samples.iter().flat_map(|sample| &sample.bands) {
        *bands.entry(band).or_default() += count;
    }
    let rank = (bands.values().sum::<u64>() * 99).div_ceil(100);
    let mut so_far = 0;
    let (band, _) = bands.into_iter().find(|(_, count)| {
        so_far += count;
        so_far >= rank
    })?;
    let middle_ms = 2f64.powf((f64::from(band) + 0.5) / 2.0) / 1e3;
    let of_samples = || samples.iter().filter_map(|sample| Some(sample.ack?.p99_ms));
    let estimate = middle_ms.max(of_samples().reduce(f64::min)?).min(of_samples().reduce(f64::max)?);
    Some((estimate * 100.0).round() / 100.0)
}
