//! Safe wrappers of the C calls that no crate wraps. This is the only module with `unsafe`.
//!
//! The `rdkafka` crate's own clients have no batch calls and drop the partition from errors, so the producer and the
//! consumer use librdkafka's C interface. No raw pointer leaves this module, and ownership is in the types:
//!
//! ```text
//! Client <── Queue <── Event, MessageBatch <── Message
//!    ^────── Topic, MockCluster
//! ```
//!
//! A queue, topic or mock cluster holds a reference count on its client. Everything to their right borrows its owner.
#![allow(unsafe_code)]
#![deny(clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc)]

mod callbacks;
mod client;
mod consumer;
mod error;
mod message;
mod mock;
mod producer;
mod queue;
mod raw;
mod system;
mod tls;

pub use callbacks::{Callbacks, OauthToken};
pub use client::{Client, OptionalCallbacks};
pub use error::{ClientError, Code};
pub use message::Message;
pub use mock::MockCluster;
pub use producer::{Header, Topic};
pub use queue::{DeliveryReport, Event, Queue};
pub use raw::c_string;
pub use system::{exit_now, replace_socket, set_low_water_mark};
pub use tls::{on_certificate_request, trust_partial_chains};
