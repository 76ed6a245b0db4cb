//! The line between a run and whoever steers and watches it.

use std::sync::{
    Mutex, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use crate::{
    api::{
        Cause, Figures, Mark, Order, Progress, Reason,
        events::{Notice, Subject},
    },
    judge::Evidence,
};

#[derive(Debug)]
pub struct Control {
    stop: OnceLock<Cause>,
    finish: AtomicBool,
    progress: Mutex<Progress>,
    /// For one of several workers: its latest order, and what it has to report before the next.
    order: Mutex<Option<Order>>,
    ready: Mutex<Option<Evidence>>,
    mark: Mutex<Mark>,
    notices: Mutex<Vec<Notice>>,
}

impl Default for Control {
    fn default() -> Self {
        let progress = Progress {
            cause: Reason::Preparing.because("connecting"),
            figures: Figures::default(),
            stretch: None,
            warning: None,
        };
        let (stop, finish, order, ready, mark, notices) = Default::default();
        Self { stop, finish, progress: Mutex::new(progress), order, ready, mark, notices }
    }
}

impl Control {
    /// Ends the run with no audit. It still cleans up.
    pub fn stop(&self, cause: Cause) {
        self.stop.get_or_init(|| cause);
    }

    /// Ends the load. The run goes on to its audit and verdict.
    pub fn finish(&self) {
        self.finish.store(true, Ordering::Relaxed);
    }

    pub fn order(&self, order: Order) {
        *self.order.lock().unwrap() = Some(order);
    }

    pub fn mark(&self, mark: Mark) {
        *self.mark.lock().unwrap() = mark;
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock().unwrap())
    }

    pub(super) fn notice(&self, about: Subject, message: String) {
        self.notices.lock().unwrap().push(Notice { about, message });
    }

    pub(super) fn latest_mark(&self) -> Mark {
        *self.mark.lock().unwrap()
    }

    pub(super) fn show_stretch(&self, stretch: Option<usize>) {
        self.progress.lock().unwrap().stretch = stretch;
    }

    pub(super) fn show_warning(&self, warning: Option<String>) {
        self.progress.lock().unwrap().warning = warning;
    }

    pub fn take_ready(&self) -> Option<Evidence> {
        self.ready.lock().unwrap().take()
    }

    pub(super) fn report_ready(&self, evidence: Evidence) {
        *self.ready.lock().unwrap() = Some(evidence);
    }

    pub(super) fn latest_order(&self) -> Option<Order> {
        *self.order.lock().unwrap()
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap().clone()
    }

    pub fn stopped(&self) -> Option<&Cause> {
        self.stop.get()
    }

    pub(super) fn should_finish(&self) -> bool {
        self.finish.load(Ordering::Relaxed)
    }

    pub(super) fn show(&self, step: Reason, message: impl Into<String>) {
        let cause = &mut self.progress.lock().unwrap().cause;
        let before = std::mem::replace(cause, step.because(message));
        // What comes before a colon names the stage or the trial.
        if before.reason != step
            || before.message.split_once(": ").map(|it| it.0) != cause.message.split_once(": ").map(|it| it.0)
                && step == Reason::Producing
        {
            tracing::info!("{step}: {}", cause.message);
        }
    }

    pub(super) fn show_figures(&self, figures: Figures) {
        let shown = &mut self.progress.lock().unwrap().figures;
        *shown = Figures { cluster: figures.cluster.clone().or(shown.cluster.take()), ..figures };
    }
}
