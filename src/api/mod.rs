//! The types that users, the operator and the runner all see.

mod assignment;
mod canary;
mod canary_resource;
mod clients;
mod cluster;
pub mod crd;
mod disruption_options;
mod disruptions;
pub mod events;
mod faults;
mod figures;
mod injection;
mod leftovers;
mod load;
mod model;
pub mod network;
mod outcome;
pub mod properties;
mod reason;
mod regression;
mod report;
pub mod rules;
mod sandbox;
mod spec;
mod speed;
mod status;
pub mod survey;
pub mod text;
mod thresholds;
pub mod time;
mod timeline;
mod values;
mod workloads;

pub use assignment::*;
pub use canary::*;
pub use canary_resource::*;
pub use clients::*;
pub use cluster::*;
pub use disruption_options::*;
pub use disruptions::*;
pub use faults::*;
pub use figures::*;
pub use injection::*;
pub use load::*;
pub use model::*;
pub use outcome::*;
pub use reason::*;
pub use regression::*;
pub use report::*;
pub use sandbox::*;
pub use spec::*;
pub use speed::*;
pub use status::*;
pub use thresholds::*;
pub use timeline::*;
pub use values::*;
pub use workloads::*;

/// On a KafkaTest, naming a run by its number or id: stop it, with no verdict on Kafka.
pub const CANCEL_ANNOTATION: &str = "kafkatest.dev/cancel";
/// On a KafkaTest, naming a run by its number or id: end its load now, then audit and judge.
pub const FINISH_ANNOTATION: &str = "kafkatest.dev/finish";
