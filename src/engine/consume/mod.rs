//! The consumers, which read the load while it is written, as an application would.

pub mod commits;
pub mod consumers;
pub mod group;
pub mod member;
pub mod partitions;
