//! Watching the cluster itself: brokers that are down, and changes to the run's topics.

pub mod brokers;
mod controllers;
pub mod health_probe;
pub mod history;
pub mod topics;
