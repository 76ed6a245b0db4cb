//! A real Apache Kafka that a run starts, owns and may destroy.
//!
//! ```text
//! run ─> installation ─> workspace ─> cluster ─> engine ─> saved logs
//!        Java and jars   a folder     nodes behind the proxy
//! ```

mod backend;
mod cluster;
mod faults;
mod folder;
mod injection;
mod installation;
mod overload;
pub mod power_loss;
pub mod proxy;
mod run;
mod saved_logs;
mod waiting;
mod watch;
mod workspace;

pub use cluster::Cluster;
pub use installation::{IMAGE_FOLDER, Installation, KafkaHome};
pub use run::{check, run, run_and_hold};
