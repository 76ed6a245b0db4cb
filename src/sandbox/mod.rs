//! A real Apache Kafka that a run starts, owns and may destroy.

pub mod proxy;
