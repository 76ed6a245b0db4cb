//! Hosts the sequence of disruptions beside workers in the same process, as `kafkatest run` does.

use std::time::Duration;

use super::{context::Context, control::Control};
use crate::{
    api::{Cause, Command, DisruptionStatus, Reason, events::Subject},
    clock::{Clock, Signal},
    coordinator,
    disruption::{self, Backend, Effect, Load, NoBrokers},
    plan::disruptions::DisruptionPlan,
};

const INTERVAL: Duration = Duration::from_millis(100);

/// A backend that also carries its effects out.
pub trait LocalBackend: Backend + Send {
    /// Takes in what has happened since the last call.
    fn observe(&mut self) {}
    fn carry_out(&mut self, _effect: Effect) {}
    /// Returns once all that was undone is over.
    fn await_undone(&mut self) {}
}

impl LocalBackend for NoBrokers {}

/// For a worker whose load has ended. A broker that a slow `undo` is still starting must not count as down.
pub(super) fn await_undone(context: &Context) -> Result<(), Cause> {
    while context.control.is_disrupting() {
        context.control.show(Reason::Auditing, "waiting for a disruption to be undone");
        context.check_cancelled("waiting for a disruption to be undone")?;
        context.clock.sleep(INTERVAL);
    }
    Ok(())
}

/// Returns the record of the disruptions, once `workers_ended` is raised and nothing is in force.
pub fn host(
    plan: &DisruptionPlan,
    backend: &mut dyn LocalBackend,
    workers: &[&Control],
    clock: &dyn Clock,
    workers_ended: &Signal,
) -> DisruptionStatus {
    let mut status = DisruptionStatus::default();
    let mut announced = Vec::new();
    let command_all = |command| workers.iter().for_each(|worker| worker.command(command));
    while !workers_ended.is_raised() {
        clock.wait(workers_ended, INTERVAL);
        backend.observe();
        let now = clock.wall_time();
        let of_workers: Vec<_> = workers.iter().map(|worker| worker.progress()).collect();
        let progress = coordinator::combined_progress(&of_workers.iter().map(Some).collect::<Vec<_>>());
        let is_ending = status.ending.is_some()
            || workers.iter().any(|worker| worker.should_finish() || worker.stopped().is_some());
        let next = match Load::of(&progress).filter(|_| !is_ending) {
            Some(load) => disruption::advance(plan, &mut status, backend, load, now),
            None => {
                let mut effects = disruption::undo_for_audit(&mut status, backend, now);
                effects.push(Effect::ReleaseRequest);
                disruption::Advance { effects, activity: None }
            }
        };
        for effect in next.effects {
            match effect {
                Effect::Mark(mark) => command_all(Command::Mark(mark)),
                effect => backend.carry_out(effect),
            }
        }
        let mut injections = (1..).zip(&status.injections);
        let is_disrupting = injections
            .any(|(number, injection)| injection.targets.iter().any(|target| backend.is_holding(number, target)));
        workers.iter().for_each(|worker| worker.set_disrupting(is_disrupting));
        if disruption::must_finish_load(plan, &status) {
            command_all(Command::Finish);
        }
        workers[0].show_disruption(next.activity);
        for (_, message) in disruption::timeline(&status) {
            if !announced.contains(&message) {
                workers[0].notice(Subject::Disruption, message.clone());
                announced.push(message);
            }
        }
    }

    if workers[0].is_disrupting() {
        workers[0].notice(Subject::Disruption, "waiting for the undo to end".to_owned());
    }
    disruption::undo(&status, backend).into_iter().for_each(|effect| backend.carry_out(effect));
    backend.await_undone();
    for (number, injection) in (1..).zip(&mut status.injections) {
        injection.commands = backend.commands(number);
        status.ending = disruption::failed_command(injection).or(status.ending.take());
    }
    status
}
