//! Watching the cluster itself: brokers that are down, changes to the run's topics, and the events of the timeline.

pub mod brokers;
mod controllers;
pub mod health_probe;
pub mod history;
pub mod probe_thread;
pub mod timeline;
pub mod topics;
