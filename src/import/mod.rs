//! Converts the test definitions of other tools to KafkaTests. Nothing here does I/O.

pub mod kates;
