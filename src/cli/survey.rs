//! What the guard's probe runs.

use std::time::{Duration, Instant};

use super::{
    runner::{EventWriter, assigned},
    supervise::Supervisor,
};
use crate::{
    api::{Reason, SECRETS_FOLDER, events::Body, survey::ProbeRequest},
    engine::{Control, HealthProbe},
    kafka::access::Credentials,
    plan::Connection,
};

const PROBE_PATIENCE: Duration = Duration::from_secs(120);

/// It ends when the run's topic has gone, which is how it learns of a deleted test.
pub fn main() -> anyhow::Result<u8> {
    let inquiry: ProbeRequest = serde_json::from_str(&assigned()?)?;
    let access = Credentials::load(&Connection::new("cluster", &inquiry.cluster)?, Some(SECRETS_FOLDER.as_ref()));
    let (mut lookout, mut events) =
        (HealthProbe::new(inquiry, access.map_err(anyhow::Error::msg)?), EventWriter::new());
    let watch = |control: &Control| {
        let mut topic_seen_at = Instant::now();
        while control.stopped().is_none() && topic_seen_at.elapsed() < PROBE_PATIENCE {
            let (began, sighting) = (Instant::now(), lookout.look());
            if sighting.has_topic {
                topic_seen_at = began;
            }
            _ = events.emit(Body::ClusterSnapshot(sighting));
            // Describing a large cluster is work for its brokers.
            std::thread::sleep((began.elapsed() * 4).clamp(Duration::from_millis(250), Duration::from_secs(1)));
        }
        Reason::Cancelled.because("the run is over")
    };
    Supervisor::new()?.run(watch, |_| {});
    Ok(0)
}
