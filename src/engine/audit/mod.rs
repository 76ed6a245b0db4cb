//! The audit: a second, fresh read of everything that the run wrote, from the [`leaders`] and then their followers.

mod followers;
mod hanging;
pub mod leaders;
pub mod markers;
mod replica_scan;
mod retention;
mod scans;
pub mod windows;
