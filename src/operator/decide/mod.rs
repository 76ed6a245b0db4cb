//! From what was observed to what to do. Pure.
//!
//! A run goes through these steps, and each is stored before the next begins:
//!
//! 1. An edit or the schedule makes it due ([`schedule`]). It is recorded, and waits for its turn ([`admission`]).
//! 2. Its Job is created suspended, recorded, and released, and its events are stored ([`running`]).
//! 3. Its report is stored, and the status copies the verdict ([`ending`]).
//! 4. Its Job is deleted, and a clean-up Job runs if it left anything ([`cleanup`]). Then the next run may begin.

mod admission;
mod cleanup;
mod disruptions;
mod draft;
mod ending;
mod failure;
mod leftovers;
mod queue;
mod reaper;
mod runners;
mod running;
mod schedule;
pub mod strimzi;
#[cfg(test)]
pub mod tests;
mod workers;

use draft::Draft;
pub use draft::{Decision, Effect};
use jiff::Timestamp;
use schedule::SpecChange;

use super::{
    observe::{Observed, Role},
    run_state::RunState,
    settings::Settings,
};

pub fn decide(observed: &Observed, settings: &Settings, role: Role, now: Timestamp) -> Decision {
    let mut draft = Draft::new(observed, settings, role, now);
    let change = schedule::take_in_spec(&mut draft);
    match draft.state() {
        RunState::Settled => {
            if let Some(trigger) = schedule::take_due_run(&mut draft) {
                admission::begin(&mut draft, trigger);
            }
        }
        // That a run is superseded must be stored before the run is cancelled for it.
        _ if change == SpecChange::Edited => {}
        RunState::Queued => admission::wait(&mut draft),
        RunState::Starting | RunState::Running => running::follow(&mut draft),
        RunState::CleaningUp => cleanup::clean_up(&mut draft),
    }
    cleanup::trim_history(&mut draft);
    draft.finish()
}
