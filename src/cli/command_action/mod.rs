//! The `Command` action of `kafkatest run`.

mod backend;
pub mod executor;

pub use backend::{CommandBackend, Permissions};
