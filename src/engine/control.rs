//! How a run's host gives it commands and reads its progress, from another thread.

use std::sync::{
    Mutex, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use crate::{
    api::{
        Cause, Command, Figures, MaintenanceReport, Mark, Order, Progress, Reason, TimelineEvent,
        events::{Notice, Subject},
    },
    judge::Evidence,
};

#[derive(Debug)]
pub struct Control {
    stop: OnceLock<Cause>,
    finish: AtomicBool,
    /// Whether a disruption that this process hosts is in force, or is being undone.
    is_disrupting: AtomicBool,
    order: Mutex<Option<Order>>,
    mark: Mutex<Mark>,
    progress: Mutex<Progress>,
    /// The stage or trial that the log has last named.
    logged_stage: Mutex<Option<String>>,
    /// The evidence of a worker's last step, until the host takes it.
    report: Mutex<Option<Evidence>>,
    notices: Mutex<Vec<Notice>>,
    disruption_activity: Mutex<Option<String>>,
    timeline_events: Mutex<Vec<TimelineEvent>>,
}

impl Default for Control {
    fn default() -> Self {
        let cause = Reason::Preparing.because("connecting");
        Self {
            stop: OnceLock::new(),
            finish: AtomicBool::new(false),
            is_disrupting: AtomicBool::new(false),
            order: Mutex::default(),
            mark: Mutex::default(),
            progress: Mutex::new(Progress {
                cause,
                figures: Figures::default(),
                phase_index: None,
                maintenance: Vec::new(),
                warning: None,
            }),
            logged_stage: Mutex::default(),
            report: Mutex::default(),
            notices: Mutex::default(),
            disruption_activity: Mutex::default(),
            timeline_events: Mutex::default(),
        }
    }
}

/// For the host.
impl Control {
    /// Giving the same command again changes nothing.
    pub fn command(&self, command: Command) {
        match command {
            Command::Cancel => self.stop(Reason::Cancelled.because("the run was cancelled")),
            Command::Finish => self.finish.store(true, Ordering::Relaxed),
            Command::Step(order) => *self.order.lock().unwrap() = Some(order),
            Command::Mark(mark) => *self.mark.lock().unwrap() = mark,
        }
    }

    /// Ends the run with no audit. It still cleans up.
    pub fn stop(&self, cause: Cause) {
        self.stop.get_or_init(|| cause);
    }

    /// Shows what the host does before it starts the engine.
    pub fn show_preparation(&self, message: String) {
        self.show(Reason::Preparing, message);
    }

    pub fn stopped(&self) -> Option<&Cause> {
        self.stop.get()
    }

    pub fn progress(&self) -> Progress {
        let mut progress = self.progress.lock().unwrap().clone();
        if let Some(activity) = &*self.disruption_activity.lock().unwrap() {
            progress.cause.message += &format!("; {activity}");
        }
        progress
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock().unwrap())
    }

    /// The changes in the cluster since the last call.
    pub fn take_timeline_events(&self) -> Vec<TimelineEvent> {
        std::mem::take(&mut self.timeline_events.lock().unwrap())
    }

    /// One of several workers reports each time that it is ready for an order.
    pub fn take_report(&self) -> Option<Evidence> {
        self.report.lock().unwrap().take()
    }
}

/// For the engine.
impl Control {
    /// Whether to end the load, and go on to the audit.
    pub(super) fn should_finish(&self) -> bool {
        self.finish.load(Ordering::Relaxed)
    }

    pub(super) fn set_disrupting(&self, is_disrupting: bool) {
        self.is_disrupting.store(is_disrupting, Ordering::Relaxed);
    }

    pub(super) fn is_disrupting(&self) -> bool {
        self.is_disrupting.load(Ordering::Relaxed)
    }

    pub(super) fn latest_order(&self) -> Option<Order> {
        *self.order.lock().unwrap()
    }

    pub(super) fn latest_mark(&self) -> Mark {
        *self.mark.lock().unwrap()
    }

    pub(super) fn report(&self, evidence: Evidence) {
        *self.report.lock().unwrap() = Some(evidence);
    }

    pub(super) fn notice(&self, about: Subject, message: String) {
        self.notices.lock().unwrap().push(Notice { about, message });
    }

    pub(super) fn add_timeline_events(&self, events: Vec<TimelineEvent>) {
        self.timeline_events.lock().unwrap().extend(events);
    }

    /// Shows what the run is doing, and logs it when the reason changes.
    pub(super) fn show(&self, reason: Reason, message: impl Into<String>) {
        let cause = &mut self.progress.lock().unwrap().cause;
        let before = std::mem::replace(cause, reason.because(message));
        if before.reason != reason {
            tracing::info!("{reason}: {}", cause.message);
        }
    }

    /// Shows the load's progress, and logs it also when a stage or a trial begins.
    pub(super) fn show_load(&self, stage: Option<String>, message: String) {
        let message = match &stage {
            Some(stage) => format!("{stage}: {message}"),
            None => message,
        };
        let is_new_stage = std::mem::replace(&mut *self.logged_stage.lock().unwrap(), stage.clone()) != stage;
        if is_new_stage && self.progress.lock().unwrap().cause.reason == Reason::Producing {
            tracing::info!("{}: {message}", Reason::Producing);
        }
        self.show(Reason::Producing, message);
    }

    pub(super) fn show_phase(&self, index: Option<usize>) {
        self.progress.lock().unwrap().phase_index = index;
    }

    pub(super) fn report_maintenance(&self, number: usize, change: impl FnOnce(&mut MaintenanceReport)) {
        let reports = &mut self.progress.lock().unwrap().maintenance;
        let index = reports.iter().position(|report| report.number == number).unwrap_or_else(|| {
            reports.push(MaintenanceReport { number, ..MaintenanceReport::default() });
            reports.len() - 1
        });
        change(&mut reports[index]);
    }

    pub(super) fn forget_maintenance(&self) {
        self.progress.lock().unwrap().maintenance.clear();
    }

    /// What a sequence of disruptions in this process is doing.
    pub(super) fn show_disruption(&self, activity: Option<String>) {
        *self.disruption_activity.lock().unwrap() = activity;
    }

    pub(super) fn show_warning(&self, warning: Option<String>) {
        self.progress.lock().unwrap().warning = warning;
    }

    /// The cluster's facts stay, unless `figures` has new ones.
    pub(super) fn show_figures(&self, figures: Figures) {
        let shown = &mut self.progress.lock().unwrap().figures;
        *shown = Figures { cluster: figures.cluster.clone().or(shown.cluster.take()), ..figures };
    }
}
