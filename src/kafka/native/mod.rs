//! The boundary on our own sockets: Produce and Fetch, and a few questions. It has no groups and no transactions.
//!
//! A client does all its reading and writing on its caller's thread, without blocking. Only connecting and looking
//! for leaders have threads of their own, so that one dead broker holds up no other.

mod batch;
mod codec;
mod connection;
mod cursor;
mod follower;
mod login;
mod producer;
mod queue;
mod reader;
mod routes;
mod survey;
#[cfg(test)]
mod tests;

pub use follower::FollowerReader;
pub use producer::NativeProducer;
pub use reader::NativeReader;
pub use survey::BrokerClient;

fn malformed(what: impl ToString) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, what.to_string())
}
