//! From what was observed to what to do. Pure.
//!
//! A run goes through these steps, each durable before the next begins:
//!
//! 1. It falls due ([`agenda`]), and is recorded in the status, with its names once it has its turn ([`begin`]).
//! 2. Its Job is created suspended, recorded, and released; its events and then its report are stored ([`follow`]).
//! 3. Its Job is deleted, and a clean-up Job runs if it left anything ([`settle`]). Only then may the next run begin.

mod agenda;
mod aim;
mod begin;
mod campaign;
mod crew;
mod ending;
mod follow;
mod queue;
mod settle;
#[cfg(test)]
mod stored_tests;
mod strimzi;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{batch::v1::Job, core::v1::ConfigMap};
use wildmatch::WildMatch;

use super::{Role, Settings, disrupt::Act, observe::Observed};
use crate::{
    api::{Cause, Command, Figures, Outcome, PastRun, Phase, Run, ScheduleStatus, Status, Verdict, text},
    judge::regression,
    plan::{Connection, Invalid, Plan, connection::Source, names, schedule::Scheduling},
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
    /// In the brokers' namespace. They come first, and one that fails has the step decided again.
    pub acts: Vec<Act>,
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
    scheduling: Scheduling,
    /// These become `status.agenda` and `status.run`.
    agenda: ScheduleStatus,
    run: Run,
    decision: Decision,
}

pub(super) fn decide(observed: &Observed, settings: &Settings, role: Role, now: Timestamp) -> Decision {
    let test = &observed.test;
    let mut status = test.status.clone();
    status.observe(test.metadata.generation.unwrap_or_default());
    let run = status.run.take().unwrap_or(Run { settled: Some(true), ..Run::default() });
    let (agenda, scheduling) = (status.agenda.take().unwrap_or_default(), Scheduling::new(&test.spec));
    // A mistake in those fields must not cost any history.
    let scheduling = scheduling.unwrap_or(Scheduling { history_limit: usize::MAX, ..Scheduling::default() });
    let mut step = Step {
        observed,
        settings,
        role,
        now,
        scheduling,
        agenda,
        run,
        decision: Decision { status, ..Decision::default() },
    };

    let superseded = step.take_in_spec();
    match (step.run.settled, step.run.finished_at) {
        (Some(_), _) => step.begin_if_due(),
        // On its own, so that it is durable before the run is cancelled for it.
        _ if superseded => {}
        (None, None) => step.follow(),
        (None, Some(_)) => step.settle(),
    }
    step.forget_old_runs();
    step.decision.status.agenda = Some(step.agenda);
    step.decision.status.run = Some(step.run).filter(|run| run.number > 0);
    step.decision
}

impl Step<'_> {
    fn effect(&mut self, effect: Effect) {
        self.decision.effects.push(effect);
    }

    fn wake_within(&mut self, time: Duration) {
        self.decision.wake = Some(self.decision.wake.map_or(time, |sooner| sooner.min(time)));
    }

    /// The plan of the test as it stands, with what the run has found of Strimzi's.
    fn plan(&self) -> Result<Plan, Invalid> {
        let spec = &self.observed.test.spec;
        self.allowed(&if self.run.superseded.or(self.run.settled).is_none() {
            self.run.resolve(spec)
        } else {
            spec.clone()
        })
    }

    /// The plan of a spec, if this install lets it run.
    fn allowed(&self, spec: &serde_json::Value) -> Result<Plan, Invalid> {
        let (plan, settings) = (Plan::new(spec)?, self.settings);
        let check = |what: &str, name: &String, value: &str, allowed: &[String]| match allowed
            .iter()
            .any(|it| WildMatch::new(it).matches(name))
        {
            true => Ok(()),
            false => Err(Invalid(format!("{what} {name:?} is not among the install's {value}, {allowed:?}"))),
        };
        for account in plan.pod.iter().filter_map(|pod| pod.service_account_name.as_ref()) {
            check(
                "spec.pod.serviceAccountName:",
                account,
                "allowedServiceAccounts",
                &settings.allowed_service_accounts,
            )?;
        }
        for (source, is_root) in plan.connections().flat_map(Connection::sources) {
            match source {
                Source::Secret { name, .. } if !is_root => {
                    check("spec.cluster: Secret", name, "allowedSecrets", &settings.allowed_secrets)?
                }
                Source::File(_) | Source::Variable(_) => {
                    return Err(Invalid("spec.cluster: a pod takes credentials only from Secrets".into()));
                }
                _ => {}
            }
        }
        Ok(plan)
    }

    /// Shows a run that has not ended. A scheduled one leaves the last verdict standing.
    fn show_run(&mut self, phase: Phase, cause: Cause, figures: Figures) {
        let status = &mut self.decision.status;
        match (self.run.superseded, self.run.scheduled) {
            (Some(_), _) => {}
            (None, Some(_)) => {
                status.phase = Some(phase);
                (self.run.reason, self.run.message) =
                    (Some(cause.reason), Some(text::line(&cause.message, text::MESSAGE_LIMIT)));
            }
            (None, None) => {
                status.figures = figures;
                status.show_unfinished(phase, &cause, self.now);
            }
        }
    }

    /// Copies a run's final outcome into the status. Its leftovers replace those of its cluster.
    fn conclude(&mut self, outcome: &Outcome, finished_at: Timestamp) {
        (self.run.finished_at, self.run.reason, self.run.message) = (Some(finished_at), None, None);
        let (run, status, verdict) = (&self.run, &mut self.decision.status, outcome.verdict());
        if run.superseded.is_none() {
            status.show_outcome(outcome, self.now);
            let one_more = |count: Option<u32>| Some(count.unwrap_or(0) + 1);
            (status.consecutive_failures, status.consecutive_inconclusive) = match verdict {
                Verdict::Passed => (None, None),
                Verdict::Failed => (one_more(status.consecutive_failures), None),
                Verdict::Inconclusive => (status.consecutive_failures, one_more(status.consecutive_inconclusive)),
            };
            status.last_passed_at = (verdict == Verdict::Passed).then_some(finished_at).or(status.last_passed_at);
        }
        status.history.insert(0, PastRun::new(run, outcome, finished_at));
        self.replace_leftovers(&outcome.leftovers);
        // At once, so that the status shows the limits that the next run will be held to.
        if let Ok(plan) = self.plan() {
            _ = self.learn(&plan);
        }
    }

    fn learn(&mut self, plan: &Plan) -> Result<(), Invalid> {
        let status = &mut self.decision.status;
        status.baseline = regression::learn(plan, status.baseline.as_ref(), &status.history)?;
        Ok(())
    }

    fn forget_old_runs(&mut self) {
        let history = &mut self.decision.status.history;
        let forgotten = history.split_off(history.len().min(self.scheduling.history_limit));
        self.decision.effects.extend(forgotten.into_iter().filter_map(|past| past.report.map(Effect::DeleteArchive)));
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
