//! The one boundary between the engine and Kafka. Everything crosses it in batches: a slice of records goes out, a
//! range is acknowledged, a slice of records comes in.
//!
//! `clients` has the traits that the engine uses, and `types` the values that they exchange. [`Cluster`] implements
//! the traits for a real cluster, on `librdkafka` and on `native`, our own client.

pub mod auth;
mod clients;
mod cluster;
mod codes;
mod context;
#[doc(hidden)]
pub mod fake;
mod ffi;
mod librdkafka;
mod native;
mod probe;
mod recent_errors;
mod socket;
mod types;

pub use clients::*;
pub use cluster::Cluster;
pub use ffi::exit_now;
pub use librdkafka::EmbeddedBroker;
pub use native::BrokerClient;
pub use types::*;
