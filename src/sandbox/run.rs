//! A whole run on a sandbox: starts the cluster, runs the engine on it, and adds the sandbox's facts to the outcome.

use std::{sync::mpsc, thread};

use super::{
    backend::SandboxBackend,
    cluster::Cluster,
    installation::Installation,
    overload, saved_logs,
    watch::{self, Watch},
};
use crate::{
    api::{Action, Assignment, Cause, Outcome, Reason, SandboxFacts, Verdict},
    engine::{self, Control, Environment, ProbeThread, Target},
    plan::{Plan, SandboxPlan},
};

const CAVEAT: &str = "all on one machine, so a sandbox's speed is not a cluster's";

/// What is done on the cluster once it serves. The plan has the cluster's address.
type Work = fn(&Cluster, &Plan, &Assignment, &Environment, &Control) -> Outcome;

/// For a runner's pod, which never runs a `Command`. The plan must have a sandbox. Nothing of it is left afterwards.
pub fn run(plan: &Plan, assignment: &Assignment, installation: &Installation, control: &Control) -> Outcome {
    if plan.has_action(Action::Command) {
        return Reason::DisruptionRefused.because("only kafkatest run carries out a Command").into();
    }
    run_and_hold(plan, assignment, installation, control).0
}

/// For `kafkatest run`. A cluster that has served is returned, with the run's topic on it.
pub fn run_and_hold(
    plan: &Plan,
    assignment: &Assignment,
    installation: &Installation,
    control: &Control,
) -> (Outcome, Option<Cluster>) {
    on_sandbox(plan, assignment, installation, control, run_engine)
}

/// Starts the sandbox, and does all that a run does before its load.
pub fn check(plan: &Plan, assignment: &Assignment, installation: &Installation, control: &Control) -> Outcome {
    let check: Work = |_, plan, assignment, environment, control| engine::check(plan, assignment, environment, control);
    on_sandbox(plan, assignment, installation, control, check).0
}

fn run_engine(
    cluster: &Cluster,
    plan: &Plan,
    assignment: &Assignment,
    environment: &Environment,
    control: &Control,
) -> Outcome {
    let Some(disruptions) = &plan.disruptions else { return engine::run(plan, assignment, environment, control) };
    let probe = match ProbeThread::start(plan, assignment) {
        Ok(probe) => probe,
        Err(cause) => return cause.into(),
    };
    thread::scope(|threads| {
        let mut backend = SandboxBackend::new(cluster, &disruptions.steps, probe, threads);
        engine::run_disrupted(plan, assignment, environment, &mut backend, control)
    })
}

fn on_sandbox(
    plan: &Plan,
    assignment: &Assignment,
    installation: &Installation,
    control: &Control,
    work: Work,
) -> (Outcome, Option<Cluster>) {
    let sandbox = plan.sandbox.as_ref().expect("only a plan with a sandbox is run here");
    let mut cluster = match Cluster::prepare(sandbox, installation, control) {
        Ok(cluster) => cluster,
        Err(cause) => return (cause.into(), None),
    };
    let launched = cluster.launch(sandbox, control);
    let has_served = launched.is_ok();
    let outcome = launched.and_then(|()| watched(&cluster, plan, assignment, control, work));
    let mut outcome = outcome.unwrap_or_else(Outcome::from);
    if outcome.cause.reason.is_speed() {
        outcome.cause.message += "; in a sandbox that depends on this machine, and on what else runs on it";
    }
    let has_passed = outcome.verdict() == Verdict::Passed;
    let logs = (!has_passed).then(|| saved_logs::save(&cluster, installation, &assignment.run_id));
    outcome.figures.sandbox = Some(facts(sandbox, &cluster, logs));
    (outcome, has_served.then_some(cluster))
}

/// Does the work, and stops it if the machine fails the sandbox.
fn watched(
    cluster: &Cluster,
    plan: &Plan,
    assignment: &Assignment,
    control: &Control,
    work: Work,
) -> Result<Outcome, Cause> {
    let mut plan = plan.clone();
    plan.connection.servers = cluster.bootstrap_servers();
    let environment = Environment::new(&plan, assignment, Target::Real)?;
    let watch = Watch::new(cluster);
    thread::scope(|scope| {
        let (working, has_ended) = mpsc::channel::<()>();
        let watcher = scope.spawn(move || {
            let mut peak_load = 0.0_f64;
            loop {
                peak_load = peak_load.max(overload::load_per_core().unwrap_or(0.0));
                let is_last = has_ended.recv_timeout(watch::INTERVAL) != Err(mpsc::RecvTimeoutError::Timeout);
                let trouble = watch.trouble().inspect(|trouble| control.stop(trouble.clone()));
                if is_last || trouble.is_some() {
                    return (trouble, peak_load);
                }
            }
        });
        let mut outcome = work(cluster, &plan, assignment, &environment, control);
        drop(working);
        let (trouble, peak_load) = watcher.join().map_err(|_| engine::panicked())?;
        if plan.disruptions.is_some() {
            overload::account_for(peak_load, &mut outcome);
        }
        if let Some(trouble) = trouble {
            watch::account_for(trouble, &mut outcome);
        }
        Ok(outcome)
    })
}

fn facts(plan: &SandboxPlan, cluster: &Cluster, logs: Option<String>) -> SandboxFacts {
    SandboxFacts {
        version: plan.version.to_string(),
        brokers: plan.brokers,
        controllers: plan.controllers,
        caveat: CAVEAT.to_owned(),
        config: plan.config.clone(),
        features: plan.features.clone(),
        adjustments: cluster.adjustments().clone(),
        warnings: if logs.is_some() { saved_logs::warnings(cluster) } else { Vec::new() },
        logs,
    }
}
