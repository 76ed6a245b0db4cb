//! `spec.readFrom`

use std::time::Duration;

use super::{Connection, Invalid, TopicPlan, first_conflict, invalid, names};
use crate::api::ReadFromSpec;

#[derive(Clone, Debug)]
pub struct MirrorPlan {
    /// `None` for the cluster that is written to.
    pub connection: Option<Connection>,
    pub topic: String,
    pub patience: Duration,
}

impl MirrorPlan {
    pub(super) fn new(spec: &ReadFromSpec, written: &TopicPlan) -> Result<Self, Invalid> {
        let Some(name) = &written.name else {
            return invalid("topic.name", "is needed with readFrom: name the topic that is mirrored");
        };
        let topic = spec.topic.as_ref().unwrap_or(name).clone();
        names::check_topic(&topic).or_else(|problem| invalid("readFrom.topic", problem))?;
        first_conflict([
            (spec.cluster.is_none() && topic == *name, "readFrom", "needs another cluster, another topic, or both"),
            (
                spec.cluster.as_ref().is_some_and(|it| it.prefix.is_some()),
                "readFrom.cluster.prefix",
                "has no effect, since nothing is made there",
            ),
        ])?;
        let connection =
            spec.cluster.as_ref().map(|cluster| Connection::new("readFrom.cluster", cluster)).transpose()?;
        Ok(Self { connection, topic, patience: spec.patience.map_or(Duration::from_secs(120), |span| span.0) })
    }
}
