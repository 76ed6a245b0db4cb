//! Telling a local run to stop its load, and go on to its audit and verdict: by a key, or by SIGUSR1.
//!
//! A request is for the test that is running, and the file's later tests run as usual. A script sends the signal after
//! the operation that the load was to span. So a signal that comes before or after the load must not let the script pass.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{keyboard::Keyboard, process::print_stderr};
use crate::{
    api::{Command, Figures, Reason, Verdict},
    engine::Control,
};

const KEY: u8 = b'f';

pub struct FinishRequests {
    is_signalled: Arc<AtomicBool>,
    keyboard: Option<Keyboard>,
    test: TestState,
}

#[derive(Default)]
struct TestState {
    has_load_begun: bool,
    is_announced: bool,
    is_finishing: bool,
    was_signalled: bool,
}

/// Whether a run that was told to finish passed on a load that had already ended. Such a load may have ended before the
/// operation that it was meant to span, so its pass must not count.
pub fn ended_by_itself(verdict: Option<Verdict>, figures: &Figures) -> bool {
    verdict == Some(Verdict::Passed) && figures.finished_early.is_none()
}

impl FinishRequests {
    /// Until this is called, SIGUSR1 kills the process.
    pub fn listen() -> std::io::Result<Self> {
        let is_signalled = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(signal_hook::consts::SIGUSR1, is_signalled.clone())?;
        Ok(Self { is_signalled, keyboard: Keyboard::open(), test: TestState::default() })
    }

    /// Passes any request on to the run. Returns what the live view should say about finishing.
    pub fn poll(&mut self, control: &Control) -> Option<String> {
        let progress = control.progress();
        let is_loading = progress.cause.reason == Reason::Producing && control.stopped().is_none();
        // A signal came at some time since the last poll, so it is in time only if the load had begun by then.
        let is_in_time = self.test.has_load_begun;
        self.test.has_load_begun |= progress.figures.records.is_some_and(|records| records.sent > 0)
            || progress.cause.reason == Reason::Auditing;
        let mut keys = None;
        if let Some(keyboard) = &self.keyboard {
            if is_loading && self.test.has_load_begun { keys = keyboard.read() } else { keyboard.release() }
        }

        let is_signalled = self.is_signalled.swap(false, Ordering::Relaxed);
        self.test.was_signalled |= is_signalled;
        if is_signalled && !is_in_time {
            control.stop(Reason::Interrupted.because("told to finish by SIGUSR1 before the load had begun"));
        } else if is_signalled || keys.as_ref().is_some_and(|keys| keys.eq_ignore_ascii_case(&[KEY])) {
            self.test.is_finishing = true;
            control.command(Command::Finish);
        }

        if !is_loading || !self.test.has_load_begun {
            None
        } else if self.test.is_finishing {
            Some("stopping the load; the audit follows".to_owned())
        } else if keys.is_some() {
            Some(format!("press {} to stop the load and get a verdict; Ctrl-C gives none", KEY as char))
        } else {
            Some(format!("kill -USR1 {} stops the load and gives a verdict", std::process::id()))
        }
    }

    /// For a log with no live view: says once that a request is now in time, which is when Kafka has acknowledged a record.
    pub fn announce(&mut self, control: &Control, hint: &str) {
        let has_acks = control.progress().figures.records.is_some_and(|records| records.acked > 0);
        if has_acks && !std::mem::replace(&mut self.test.is_announced, true) {
            print_stderr(&format!("the load has begun; {hint}"));
        }
    }

    /// Restores the terminal. Returns whether the test that has ended got the signal.
    pub fn end_test(&mut self) -> bool {
        self.keyboard.iter().for_each(Keyboard::release);
        std::mem::take(&mut self.test).was_signalled | self.is_signalled.swap(false, Ordering::Relaxed)
    }
}
