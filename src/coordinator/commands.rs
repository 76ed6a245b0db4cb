//! Keeps several workers in step: each order goes out once all of them are ready for it.

use jiff::Timestamp;

use super::steps::next_order;
use crate::{api::Command, judge::Evidence, plan::Plan};

#[derive(Clone, Debug)]
pub enum WorkerState {
    Running {
        /// What it has reported each time that it was ready for an order: at first nothing, and then each step.
        reports: Vec<Evidence>,
        last_command: Option<Command>,
    },
    /// With all its evidence. For a worker that died, that is only the cause.
    Ended(Box<Evidence>),
}

/// The commands that are due, each with its worker's index.
pub fn next_commands(plan: &Plan, workers: &[WorkerState], now: Timestamp) -> Vec<(usize, Command)> {
    // Then a worker that has ended by itself cannot take part in what remains.
    let ends_by_command = plan.trials().is_some() || plan.loads_until_recovery();
    let mut running = Vec::new();
    let mut must_finish = false;
    for (index, worker) in workers.iter().enumerate() {
        match worker {
            WorkerState::Running { reports, last_command } => {
                must_finish |= *last_command == Some(Command::Finish);
                running.push((index, reports, *last_command));
            }
            // The others still audit what they have sent, so their figures stand.
            WorkerState::Ended(evidence) => {
                must_finish |= evidence.error.is_some() || evidence.steps.is_empty() || ends_by_command;
            }
        }
    }
    let number = running.iter().map(|(_, reports, _)| reports.len()).min().unwrap_or(0);
    let is_this_order = |command: &Command| matches!(command, Command::Step(order) if order.number == number);
    let command = if must_finish {
        Command::Finish
    } else if number == 0 {
        return Vec::new();
    } else if let Some(given) = running.iter().filter_map(|(.., last_command)| *last_command).find(is_this_order) {
        // All must get the same start time, also if the host stopped halfway through delivering the order.
        given
    } else {
        let mut so_far = Evidence::default();
        for step in 1..number {
            let mut of_all = Evidence::default();
            running.iter().for_each(|(_, reports, _)| of_all.add_worker(reports[step].clone()));
            so_far.add_step(of_all);
        }
        next_order(plan, &so_far, now).map_or(Command::Finish, Command::Step)
    };
    let is_due = |reports: &[Evidence], last_command: Option<Command>| match last_command {
        Some(Command::Cancel) => false,
        _ if last_command == Some(command) => false,
        _ if command == Command::Finish => true,
        // A mark replaces the order of a load that has begun.
        Some(Command::Mark(_)) => false,
        _ => reports.len() == number,
    };
    let due = running.into_iter().filter(|(_, reports, last_command)| is_due(reports, *last_command));
    due.map(|(index, ..)| (index, command)).collect()
}
