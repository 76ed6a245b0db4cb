//! Decides what a run's workers do next, merges their evidence, and gets the one verdict. Pure.
//!
//! Every run is one or more workers. The coordinator keeps no state, so its host may restart at any time:
//!
//! - The only worker of a run calls [`next_order`] itself after each step.
//! - For several workers, the host reads each one's [`WorkerState`], calls [`next_commands`], and delivers the result.
//! - When all workers have ended, the host calls [`verdict`]. The CLI and a runner with no disruptions do that in
//!   their own process. For any other run the operator does, on evidence that has come to it through [`wire`].

mod commands;
mod outcome;
mod progress;
mod steps;
#[cfg(test)]
mod tests;
pub mod wire;

pub use commands::{WorkerState, next_commands};
pub use outcome::{leftovers, readiness, verdict};
pub use progress::combined_progress;
pub use steps::{faults_of, may_continue, next_order, next_step};
