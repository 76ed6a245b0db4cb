//! A run in progress, on one line of a terminal. It draws nowhere else.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    api::{Progress, Reason, text},
    plan::Plan,
};

pub fn bar(name: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} {elapsed:>3} [{bar:12}] {wide_msg}").expect("the template is valid");
    ProgressBar::new(100).with_style(style.progress_chars("=> ")).with_prefix(text::line(name, 16))
}

/// With the recent rate and latency.
pub fn words(Progress { cause, figures, .. }: &Progress) -> String {
    let mut words = cause.message.clone();
    if let Some(throughput) = figures.throughput.filter(|_| cause.reason == Reason::Producing) {
        words += &format!("; now {}/s", text::count(throughput.records_per_second));
        words.extend(figures.latency.and_then(|latency| latency.ack).map(|ack| format!(", p99 {} ms", ack.p99_ms)));
    }
    text::line(&words, text::MESSAGE_LIMIT)
}

pub fn show(bar: &ProgressBar, plan: Option<&Plan>, progress: &Progress, age: Duration) {
    let records = progress.figures.records.unwrap_or_default();
    let ended = (records.acked + records.unknown + records.aborted) as f64;
    bar.set_elapsed(age);
    bar.set_position(match plan.filter(|plan| plan.trials().is_none() && plan.disruptions.is_none()) {
        // Its length is not known, so the bar only shows life.
        None => (age.as_secs() * 10) % 110,
        Some(_) if progress.cause.reason == Reason::Auditing => 100,
        Some(Plan { load, .. }) => {
            let by_count = load.planned_records().map_or(0.0, |planned| ended / planned as f64);
            let by_time =
                load.length().filter(|_| load.rate().is_none()).map_or(0.0, |time| age.div_duration_f64(time));
            ((by_count.max(by_time) * 100.0) as u64).max(bar.position())
        }
    });
    bar.set_message(words(progress));
}
