//! The errors that a run's clients meet and retry. Each is logged once, so that an outage cannot flood the log.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use crate::api::text;

const MAX_LOGGED: usize = 50;
const MAX_MESSAGE_LENGTH: usize = 300;
/// The cluster has probably recovered from an older error, which would mislead.
const RELEVANT_FOR: Duration = Duration::from_secs(150);

#[derive(Debug, Default)]
pub struct RecentErrors {
    logged: BTreeSet<String>,
    latest: Option<(Instant, String)>,
}

impl RecentErrors {
    pub fn record(&mut self, message: &str) {
        let message = text::line(message, MAX_MESSAGE_LENGTH);
        if self.logged.len() < MAX_LOGGED && self.logged.insert(message.clone()) {
            tracing::warn!("Kafka client: {message}");
        }
        self.latest = Some((Instant::now(), message));
    }

    pub fn latest(&self) -> Option<String> {
        let (recorded_at, message) = self.latest.as_ref()?;
        (recorded_at.elapsed() < RELEVANT_FOR).then(|| message.clone())
    }
}
