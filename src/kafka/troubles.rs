//! The errors that a run's clients meet and retry. They are folded, so that an outage cannot flood the log.

use std::{
    collections::BTreeSet,
    sync::Mutex,
    time::{Duration, Instant},
};

use crate::api::text;

const LOGGED_LIMIT: usize = 50;
/// An older error has probably been overcome, and would mislead.
const RELEVANT_FOR: Duration = Duration::from_secs(150);

#[derive(Debug, Default)]
pub struct RecentErrors(Mutex<Inner>);

#[derive(Debug, Default)]
struct Inner {
    logged: BTreeSet<String>,
    latest: Option<(Instant, String)>,
    login_refusal: Option<String>,
}

impl RecentErrors {
    pub fn note(&self, trouble: &str, is_login: bool) {
        // What follows is a time in state and a count of repeats, which differ each time.
        let trouble = text::line(trouble.split(" (after ").next().unwrap_or(trouble), 300);
        let mut inner = self.0.lock().unwrap();
        if inner.logged.len() < LOGGED_LIMIT && inner.logged.insert(trouble.clone()) {
            tracing::warn!("Kafka client: {trouble}");
        }
        if is_login {
            inner.login_refusal = Some(trouble.clone());
        }
        inner.latest = Some((Instant::now(), trouble));
    }

    pub fn login_refusal(&self) -> Option<String> {
        self.0.lock().unwrap().login_refusal.clone()
    }

    pub fn latest(&self) -> Option<String> {
        let latest = self.0.lock().unwrap().latest.clone();
        latest.filter(|(at, _)| at.elapsed() < RELEVANT_FOR).map(|(_, trouble)| trouble)
    }
}
