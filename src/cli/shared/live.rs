//! What standard error shows of a run in progress: the timeline's events, and a bar on a terminal or elsewhere a note on
//! each long wait.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::process::print_stderr;
use crate::{
    api::{Progress, Reason, TimelineEvent, events::Subject, text},
    engine::Control,
    plan::Plan,
    report::{timeline, units},
};

const LONG_WAIT: Duration = Duration::from_secs(10);

/// Finds the waits that a reader of a CI log would otherwise take for a hang.
#[derive(Default)]
pub struct LongWaits {
    /// The latest progress message, and when it first came.
    message: String,
    since: Duration,
    is_noted: bool,
}

impl LongWaits {
    /// Returns a note, once, when a message from before or after the load has not changed for a while.
    pub fn note(&mut self, Progress { cause, .. }: &Progress, elapsed: Duration) -> Option<String> {
        if cause.message != self.message {
            *self = Self { message: cause.message.clone(), since: elapsed, is_noted: false };
        }
        if self.is_noted || cause.reason == Reason::Producing || elapsed < self.since + LONG_WAIT {
            return None;
        }
        self.is_noted = true;
        Some(format!("note: {}", text::line(&self.message, text::MESSAGE_LIMIT)))
    }
}

pub fn bar(name: &str) -> ProgressBar {
    ProgressBar::new(100).with_style(style("")).with_prefix(text::line(name, 16))
}

/// Shows a line below the bar, or none. `hint` must have no braces.
pub fn show_hint(bar: &ProgressBar, hint: Option<&str>) {
    bar.set_style(style(&hint.map(|hint| format!("\n{hint}")).unwrap_or_default()));
}

fn style(below: &str) -> ProgressStyle {
    let template = format!("{{prefix}} {{elapsed:>3}} [{{bar:12}}] {{wide_msg}}{below}");
    ProgressStyle::with_template(&template).expect("the template is valid").progress_chars("=> ")
}

/// The progress message, followed during the load by the recent rate and latency.
pub fn message(progress: &Progress) -> String {
    let mut message = progress.cause.message.clone();
    if let Some(speed) = speed(progress) {
        message += &format!("; now {speed}");
    }
    text::line(&message, text::MESSAGE_LIMIT)
}

/// The recent rate and latency, during the load.
pub fn speed(Progress { cause, figures, .. }: &Progress) -> Option<String> {
    let throughput = figures.throughput.filter(|_| cause.reason == Reason::Producing)?;
    let mut speed = format!("{}/s", text::count(throughput.records_per_second));
    if let Some(ack) = figures.latency.and_then(|latency| latency.ack) {
        speed += &format!(", ack p99 {}", units::duration(Some(ack.p99_ms)));
    }
    Some(speed)
}

/// Prints the disruptions and the changes in the cluster since the last call, and returns those changes.
pub fn show_timeline(bar: &ProgressBar, control: &Control) -> Vec<TimelineEvent> {
    let print = |at: Timestamp, line: String| bar.suspend(|| print_stderr(&format!("{at:.0} {line}")));
    for notice in control.take_notices().iter().filter(|notice| notice.about == Subject::Disruption) {
        print(Timestamp::now(), text::line(&notice.message, text::MESSAGE_LIMIT));
    }
    let events = control.take_timeline_events();
    for event in &events {
        print(event.at, timeline::describe(event));
    }
    events
}

pub fn show(bar: &ProgressBar, plan: Option<&Plan>, progress: &Progress, elapsed: Duration) {
    let position = match plan {
        Some(plan) if plan.trials().is_none() && plan.disruptions.is_none() => {
            percent_done(plan, progress, elapsed).max(bar.position())
        }
        // The length of the run is unknown, so the bar fills again and again.
        _ => (elapsed.as_secs() * 10) % 110,
    };
    bar.set_elapsed(elapsed);
    bar.set_position(position);
    bar.set_message(message(progress));
}

fn percent_done(Plan { load, .. }: &Plan, progress: &Progress, elapsed: Duration) -> u64 {
    if progress.cause.reason == Reason::Auditing {
        return 100;
    }
    let records = progress.figures.records.unwrap_or_default();
    let completed = records.acked + records.unknown + records.aborted;
    let by_count = load.planned_records().map_or(0.0, |planned| completed as f64 / planned as f64);
    let by_time = match load.length() {
        Some(length) if load.rate().is_none() => elapsed.div_duration_f64(length),
        _ => 0.0,
    };
    (by_count.max(by_time) * 100.0) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_is_noted_once_and_the_load_never() {
        let mut waits = LongWaits::default();
        let mut note = |reason: Reason, message: &str, seconds| {
            let progress = Progress {
                cause: reason.because(message),
                figures: Default::default(),
                phase_index: None,
                maintenance: Vec::new(),
                warning: None,
            };
            waits.note(&progress, Duration::from_secs(seconds))
        };
        let notes = [5, 14, 15, 60].map(|seconds| note(Reason::Preparing, "waiting for broker 2", seconds));
        assert_eq!(notes, [None, None, Some("note: waiting for broker 2".to_owned()), None]);
        assert_eq!([61, 99].map(|seconds| note(Reason::Producing, "0 sent", seconds)), [None, None]);
    }
}
