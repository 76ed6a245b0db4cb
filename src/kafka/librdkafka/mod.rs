//! The producer, the consumer and the embedded broker on librdkafka, through the safe wrappers in [`super::ffi`].

mod config;
mod consumer;
mod embedded;
mod handle;
mod interceptor;
mod producer;
mod relay;

pub use consumer::BatchConsumer;
pub use embedded::EmbeddedBroker;
pub use producer::BatchProducer;
#[cfg(test)]
mod tls_tests;
