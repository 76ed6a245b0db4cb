//! `disruptionOptions.random` becomes steps, which depend only on the seed and the spec.
//!
//! The steps are put in the spec, and then planned like any that a person wrote. So the same steps under
//! `disruptions` give the same plan.

mod draw;
mod schedule;
#[cfg(test)]
mod tests;

pub use schedule::RandomSchedule;
