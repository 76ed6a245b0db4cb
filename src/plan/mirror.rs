//! Where a test with `readFrom` reads its records.

use std::time::Duration;

use super::{Connection, Invalid, invalid, names};
use crate::api::ReadFromSpec;

#[derive(Clone, Debug)]
pub struct MirrorPlan {
    /// `None` for the cluster that is written to.
    pub connection: Option<Connection>,
    pub topic: String,
    pub patience: Duration,
}

impl MirrorPlan {
    pub(super) fn new(spec: &ReadFromSpec, written_topic: &str) -> Result<Self, Invalid> {
        let topic = spec.topic.as_deref().unwrap_or(written_topic).to_owned();
        names::check_topic(&topic).or_else(|problem| invalid("readFrom.topic", problem))?;
        let connection =
            spec.cluster.as_ref().map(|cluster| Connection::new("readFrom.cluster", cluster)).transpose()?;
        Ok(Self { connection, topic, patience: spec.patience.map_or(Duration::from_secs(120), |timeout| timeout.0) })
    }
}
