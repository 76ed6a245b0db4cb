//! Our own client, on `kafka-protocol`'s messages: Produce, Fetch and administration. It joins no groups and has no
//! transactions.
//!
//! The producer and the readers do all their reading and writing on the caller's thread, without blocking. Only
//! connecting and looking up leaders have threads of their own, so that one dead broker holds up no other.

mod admin;
mod batch;
mod broker_client;
mod broker_connection;
mod codec;
mod connection;
mod cursor;
mod errors;
mod follower;
pub mod idle;
mod leader_pool;
mod login;
mod metadata;
mod producer;
mod queue;
mod reader;
#[cfg(test)]
mod tests;

pub use admin::NativeAdmin;
pub use broker_client::BrokerClient;
pub use follower::FollowerReader;
pub use producer::NativeProducer;
pub use reader::NativeReader;
