//! One injection of maintenance in one runner: how it waits, and how it reports its progress.

use std::time::Duration;

use crate::{
    api::{Cause, MaintenanceReport, MaintenanceStage, Reason},
    clock::Signal,
    engine::load::Load,
    kafka::{Admin, Error, ErrorKind},
    plan::disruptions::Disruption,
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Task<'a> {
    pub load: Load<'a>,
    pub step: &'a Disruption,
    /// The injection's number.
    pub(super) number: usize,
    pub(super) load_done: &'a Signal,
}

impl Task<'_> {
    /// Kafka has accepted the operation, so a step that overlaps with it may begin.
    pub fn took_effect(&self) {
        self.reach(MaintenanceStage::Accepted);
    }

    /// Calls `poll` until it has a result. `what` follows "waiting for". The wait ends with the load, which the sequence
    /// ends when `disruptionOptions.patience` runs out.
    pub fn wait_until<T>(&self, what: &str, mut poll: impl FnMut() -> Result<Option<T>, Cause>) -> Result<T, Cause> {
        let context = self.load.context;
        self.report(|report| report.awaiting = what.to_owned());
        loop {
            context.check_cancelled(&format!("waiting for {what}"))?;
            if self.load_done.is_raised() {
                return Err(Reason::DisruptionIneffective.because(format!("the load ended while waiting for {what}")));
            }
            if let Some(result) = poll()? {
                return Ok(result);
            }
            context.clock.wait(self.load_done, POLL_INTERVAL);
        }
    }

    /// Repeats `attempt` until it has a result, or Kafka refuses it. `what` follows "waiting for", and `acl` says what
    /// the run needs if it is denied.
    pub fn retry<T>(
        &self,
        admin: &mut dyn Admin,
        what: &str,
        acl: &str,
        mut attempt: impl FnMut(&mut dyn Admin) -> Result<Option<T>, Error>,
    ) -> Result<T, Cause> {
        self.wait_until(what, || match attempt(admin) {
            Ok(result) => Ok(result),
            Err(error) if error.is_final() => {
                let fix = if error.kind == ErrorKind::Denied { format!("; {acl}") } else { String::new() };
                Err(Reason::DisruptionRefused.because(format!("Kafka refused {:?}: {error}{fix}", self.step.action)))
            }
            Err(error) => {
                self.report(|report| report.awaiting = format!("{what} (last error: {error})"));
                admin.reconnect();
                Ok(None)
            }
        })
    }

    pub(super) fn reach(&self, stage: MaintenanceStage) {
        self.report(|report| report.stage = report.stage.max(stage));
    }

    pub(super) fn report(&self, change: impl FnOnce(&mut MaintenanceReport)) {
        self.load.context.control.report_maintenance(self.number, change);
    }
}
