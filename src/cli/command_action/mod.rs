//! The `Command` action of `kafkatest run`.
//!
//! Each target of an injection gets an executor: a second `kafkatest` process, in a session of its own, that runs the
//! step's `command` and then its `undo`. The executor undoes at once when its standard input closes. So one mechanism
//! serves a released `overlap`, Ctrl-C, a closed terminal, a panic, and SIGKILL of the run.

mod backend;
pub mod executor;

pub use backend::{CommandBackend, Permissions};
