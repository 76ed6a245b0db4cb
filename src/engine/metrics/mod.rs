//! Latencies, rates and stalls, and the part of them that the runner itself caused.

mod backlog;
pub mod blame;
pub mod monitor;
mod pauses;
mod phases;
pub mod progress;
mod recent;
pub mod recorder;
pub mod starvation;
