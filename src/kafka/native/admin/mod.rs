//! Administration: topics, partitions, offsets, groups, and the first contact with a cluster.

mod brokers;
mod client;
mod configs;
mod groups;
mod listeners;
mod partitions;
mod pool;
mod preflight;
#[cfg(test)]
mod tests;
mod topics;
mod version;

pub use client::NativeAdmin;
