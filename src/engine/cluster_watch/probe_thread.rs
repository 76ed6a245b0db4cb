//! A health probe on a thread of this process, on the test's own connection.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use super::health_probe::HealthProbe;
use crate::{
    api::{Assignment, Cause, Reason, survey::ClusterSnapshot},
    kafka::auth::Credentials,
    plan::{Plan, names},
};

/// An older snapshot is ignored.
const MAX_SNAPSHOT_AGE: Duration = Duration::from_secs(3);

pub struct ProbeThread {
    /// The thread writes this, and ends once it is the only owner.
    latest: Arc<Mutex<Option<(Instant, ClusterSnapshot)>>>,
    snapshot: Option<(Instant, ClusterSnapshot)>,
}

impl ProbeThread {
    pub fn start(plan: &Plan, assignment: &Assignment) -> Result<Self, Cause> {
        let credentials = Credentials::load(&plan.connection, assignment.secrets.as_deref())
            .map_err(|problem| Reason::CredentialsUnusable.because(problem))?;
        let subject = names::probe_subject(plan, &assignment.run_id, &assignment.topic, assignment.groups.first());
        let latest = Arc::new(Mutex::new(None));
        let shared = latest.clone();
        thread::spawn(move || {
            HealthProbe::new(subject, credentials).watch(|snapshot| {
                *shared.lock().unwrap() = Some((Instant::now(), snapshot));
                Arc::strong_count(&shared) > 1
            });
        });
        Ok(Self { latest, snapshot: None })
    }

    /// Takes in the latest snapshot.
    pub fn observe(&mut self) {
        if let Some(latest) = self.latest.lock().unwrap().take() {
            self.snapshot = Some(latest);
        }
    }

    /// The snapshot that was taken in last, however old it is.
    pub fn last(&self) -> Option<&ClusterSnapshot> {
        self.snapshot.as_ref().map(|(_, snapshot)| snapshot)
    }

    pub fn recent(&self) -> Result<&ClusterSnapshot, String> {
        match &self.snapshot {
            Some((at, snapshot)) if at.elapsed() < MAX_SNAPSHOT_AGE => Ok(snapshot),
            _ => Err("the cluster has not answered the health probe".into()),
        }
    }
}
