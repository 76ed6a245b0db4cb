//! The operator: a controller for KafkaTests with its two timers, the reaper and the scheduler, and a controller for
//! KafkaCanaries.
//!
//! A reconcile is [`observe`] (reads), [`decide`] (pure) and [`apply`] (writes). The operator keeps nothing that the
//! API server does not have, so it may be killed between any two calls. It never connects to Kafka.

mod apply;
pub mod archive;
mod broker_pods;
mod cache;
mod canary;
mod controller;
mod decide;
mod error;
mod events;
pub mod exposition;
mod grant;
mod leader;
pub mod metrics;
mod observe;
mod pod_refusal;
mod pod_status;
mod reconcile;
mod resources;
mod run_state;
mod sandbox_settings;
mod server;
mod settings;
mod test_object;
mod version;

pub use canary::serve_canaries;
pub use controller::{Timers, serve};
pub use grant::Grant;
pub use leader::as_leader;
pub use reconcile::Operator;
pub use resources::metadata::RUN_LABEL;
pub use sandbox_settings::SandboxSettings;
pub use server::{listen, serve_http};
pub use settings::Settings;
pub use test_object::TestName;
pub use version::check_kubernetes_version;
