//! Hosts the sequence of disruptions beside workers in the same process, as `kafkatest run` does.

use std::time::Duration;

use super::control::Control;
use crate::{
    api::{Command, DisruptionStatus, events::Subject},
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
                disruption::Advance { effects: disruption::undo_for_audit(&mut status, backend, now), activity: None }
            }
        };
        for effect in next.effects {
            match effect {
                Effect::Mark(mark) => command_all(Command::Mark(mark)),
                effect => backend.carry_out(effect),
            }
        }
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

    disruption::undo(&status, backend).into_iter().for_each(|effect| backend.carry_out(effect));
    backend.await_undone();
    for (number, injection) in (1..).zip(&mut status.injections) {
        injection.commands = backend.commands(number);
        status.ending = disruption::failed_command(injection).or(status.ending.take());
    }
    status
}
