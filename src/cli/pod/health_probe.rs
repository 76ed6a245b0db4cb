//! The health probe's pod. It writes snapshots of the cluster to its log, for the safety check of a disruption.

use std::time::{Duration, Instant};

use super::events::{self, EventWriter};
use crate::{
    api::{Reason, SECRETS_FOLDER, events::Body, survey::ProbeRequest},
    cli::shared::supervise::Supervisor,
    engine::{Control, HealthProbe},
    kafka::auth::Credentials,
    plan::Connection,
};

/// The probe ends once the run's topic has been gone for this long, which is how it learns of a deleted test.
const TOPIC_TIMEOUT: Duration = Duration::from_secs(120);

pub fn main() -> anyhow::Result<u8> {
    let request: ProbeRequest = events::assignment()?;
    let credentials = Credentials::load(&Connection::new("cluster", &request.cluster)?, Some(SECRETS_FOLDER.as_ref()));
    let probe = HealthProbe::new(request.subject, credentials.map_err(anyhow::Error::msg)?);
    let mut events = EventWriter::new();
    let watch = |control: &Control| {
        let mut topic_seen_at = Instant::now();
        probe.watch(|snapshot| {
            if snapshot.has_topic {
                topic_seen_at = Instant::now();
            }
            _ = events.emit(Body::ClusterSnapshot(snapshot));
            control.stopped().is_none() && topic_seen_at.elapsed() < TOPIC_TIMEOUT
        });
        Reason::Cancelled.because("the run is over")
    };
    Supervisor::new()?.run(watch, |_| {});
    Ok(0)
}
