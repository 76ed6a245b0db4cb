//! Tests of the decisions about a canary, with no API server.

mod deployment;
mod health;
mod violations;
mod world;
