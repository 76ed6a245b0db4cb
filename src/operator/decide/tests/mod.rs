//! Tests of `decide`, with no API server.

mod disruptions;
mod jobs;
mod lifecycle;
mod network;
mod sandbox;
mod scheduling;
mod stored;
mod timeline;
mod workers;
pub mod world;
