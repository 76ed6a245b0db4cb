//! The backend for disruptions of brokers that run in pods: the reads and writes in the brokers' namespace.
//!
//! What to do next, and whether it is safe, is decided in [`crate::disruption`].

mod agent_calls;
mod agents;
mod backend;
pub mod lease;
mod namespace;
mod peer_map;
mod writes;

pub use backend::PodsBackend;
pub use namespace::BrokerNamespace;
pub use writes::BrokerWrite;
