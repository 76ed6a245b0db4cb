//! From what was observed to what to do. Pure.
//!
//! A run goes through these steps, each durable before the next begins:
//!
//! 1. It is recorded in the status, with its names ([`begin`]).
//! 2. Its Job is created suspended, recorded, and released; its events and then its report are stored ([`follow`]).
//! 3. Its Job is deleted, and a clean-up Job runs if it left anything ([`settle`]). Only then may the next run begin.

mod begin;
mod crew;
mod ending;
mod follow;
mod settle;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{batch::v1::Job, core::v1::ConfigMap};
use wildmatch::WildMatch;

use super::{Role, Settings, observe::Observed};
use crate::{
    api::{Command, Figures, HISTORY_LIMIT, Outcome, PastRun, Phase, Reason, Run, Status, events::digest},
    plan::{Invalid, Plan, names},
};

const MAX_LEFTOVERS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    CreateJob(Box<Job>),
    ReleaseJob { name: String, uid: String, at: Timestamp },
    DeleteJob(String),
    Command { pod: String, command: Command },
    StoreArchive(Box<ConfigMap>),
    DeleteArchive(String),
}

#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// To be carried out before the status is written.
    pub effects: Vec<Effect>,
    pub status: Status,
    /// When to look again, even if nothing changes.
    pub wake: Option<Duration>,
    pub reaped: bool,
}

/// A decision in the making.
struct Step<'a> {
    observed: &'a Observed,
    settings: &'a Settings,
    role: Role,
    now: Timestamp,
    /// Becomes `status.run`.
    run: Run,
    decision: Decision,
}

pub(super) fn decide(observed: &Observed, settings: &Settings, role: Role, now: Timestamp) -> Decision {
    let test = &observed.test;
    let mut status = test.status.clone();
    status.observe(test.metadata.generation.unwrap_or_default());
    let run = status.run.take().unwrap_or(Run { settled: Some(true), ..Run::default() });
    let mut step = Step { observed, settings, role, now, run, decision: Decision { status, ..Decision::default() } };

    let hash = spec_hash(&test.spec);
    let changed = step.run.spec_hash.as_ref() != Some(&hash) || step.run.superseded.is_some();
    match (step.run.settled, step.run.finished_at) {
        (Some(_), _) if changed => step.begin(hash),
        (Some(_), _) => {}
        // On its own, so that it is durable before the run is cancelled for it.
        (None, _) if changed && step.run.superseded.is_none() => step.supersede(),
        (None, None) => step.follow(),
        (None, Some(_)) => step.settle(),
    }
    step.decision.status.run = Some(step.run);
    step.decision
}

fn spec_hash(spec: &serde_json::Value) -> String {
    let mut spec = spec.clone();
    spec.sort_all_objects();
    digest(&spec.to_string())
}

impl Step<'_> {
    fn effect(&mut self, effect: Effect) {
        self.decision.effects.push(effect);
    }

    fn wake_within(&mut self, time: Duration) {
        self.decision.wake = Some(self.decision.wake.map_or(time, |sooner| sooner.min(time)));
    }

    /// The plan of the test as it stands, if this install lets it run.
    fn plan(&self) -> Result<Plan, Invalid> {
        let plan = Plan::new(&self.observed.test.spec)?;
        let allowed = &self.settings.allowed_service_accounts;
        match plan.pod.as_ref().and_then(|pod| pod.service_account_name.as_ref()) {
            Some(account) if !allowed.iter().any(|pattern| WildMatch::new(pattern).matches(account)) => {
                Err(Invalid(format!(
                    "spec.pod.serviceAccountName: {account:?} is not among the install's allowedServiceAccounts, {allowed:?}"
                )))
            }
            _ => Ok(plan),
        }
    }

    /// From this write on, the old run no longer speaks for the test.
    fn supersede(&mut self) {
        self.run.superseded = Some(true);
        let cause =
            Reason::Starting.because(format!("the test has changed; waiting for run {} to stop", self.run.number));
        self.decision.status.figures = Figures::default();
        self.decision.status.show_unfinished(Phase::Pending, &cause, self.now);
    }

    /// Copies a run's final outcome into the status. Its leftovers replace those of its cluster.
    fn conclude(&mut self, outcome: &Outcome, finished_at: Timestamp) {
        self.run.finished_at = Some(finished_at);
        let (run, status) = (&self.run, &mut self.decision.status);
        if run.superseded.is_none() {
            status.show_outcome(outcome, self.now);
        }
        let Figures { records, throughput, latency, .. } = outcome.figures;
        let (verdict, reason, report) = (outcome.verdict(), outcome.cause.reason, run.report.clone());
        status.history.insert(
            0,
            PastRun { number: run.number, verdict, reason, finished_at, report, records, throughput, latency },
        );
        let forgotten = status.history.split_off(status.history.len().min(HISTORY_LIMIT));
        self.decision.effects.extend(forgotten.into_iter().filter_map(|past| past.report.map(Effect::DeleteArchive)));
        self.replace_leftovers(&outcome.leftovers);
    }

    fn replace_leftovers(&mut self, here: &[crate::api::Leftover]) {
        let (cluster, leftovers) = (&self.run.bootstrap_servers, &mut self.decision.status.leftovers);
        leftovers.retain(|leftover| leftover.bootstrap_servers != *cluster);
        leftovers.extend(
            here.iter().map(|leftover| crate::api::Leftover { bootstrap_servers: cluster.clone(), ..leftover.clone() }),
        );
        leftovers.retain(|leftover| names::expiry(&leftover.name).is_some_and(|expiry| expiry > self.now));
        leftovers.drain(..leftovers.len().saturating_sub(MAX_LEFTOVERS));
    }
}
