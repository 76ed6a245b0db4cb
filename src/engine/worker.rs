//! The one loop of every run: set up, and then carry out each step that the coordinator orders.

use std::{
    panic::{self, AssertUnwindSafe},
    time::Duration,
};

use super::{
    admins::Admins,
    cleanup,
    cluster_watch::brokers,
    context::Context,
    control::Control,
    disruptions::{self, LocalBackend},
    environment::{Environment, Target},
    maintenance::readiness,
    setup::{preflight, run_topics::RunTopics, test_write},
    step,
    threads::{self, panicked},
};
use crate::{
    api::{Assignment, Cause, Figures, Order, Outcome, Reason, Step},
    clock::{self, Signal},
    coordinator,
    disruption::NoBrokers,
    judge::Evidence,
    plan::{Plan, spread::Worker},
};

const ORDER_POLL: Duration = Duration::from_millis(20);

/// The whole of a run in one process: the load, the verdict and the clean-up.
pub fn run(plan: &Plan, assignment: &Assignment, environment: &Environment, control: &Control) -> Outcome {
    run_disrupted(plan, assignment, environment, &mut NoBrokers, control)
}

/// As [`run`], with a backend for the steps that hit brokers.
pub fn run_disrupted(
    plan: &Plan,
    assignment: &Assignment,
    environment: &Environment,
    backend: &mut dyn LocalBackend,
    control: &Control,
) -> Outcome {
    let context = Context::new(plan, assignment, Worker::LONE, environment, control);
    let mut admins = Admins::default();
    let ended = Signal::default();
    let (evidence, disruptions) = clock::scope(context.clock, |threads| {
        let (clock, ended) = (context.clock, &ended);
        let host = plan.disruptions.as_ref().map(|steps| {
            threads::spawn(threads, "disruptions", control, move || {
                disruptions::host(steps, backend, &[control], clock, ended)
            })
        });
        let evidence = gather(&context, &mut admins, run_steps);
        ended.raise();
        (evidence, host.and_then(|host| host.join().ok()))
    });
    // A bug in the judge must not skip the clean-up either.
    let verdict =
        panic::catch_unwind(AssertUnwindSafe(|| coordinator::verdict(plan, vec![evidence], disruptions.as_ref())));
    let outcome = verdict.unwrap_or_else(|_| panicked().into());
    clean_up(&context, &mut admins, outcome)
}

/// One worker's part of a run that the operator coordinates. The operator also gets the verdict and cleans up.
pub fn work(
    plan: &Plan,
    assignment: &Assignment,
    worker: Worker,
    environment: &Environment,
    control: &Control,
) -> Evidence {
    let context = Context::new(plan, assignment, worker, environment, control);
    gather(&context, &mut Admins::default(), run_steps)
}

/// Does all that a run does before its load, tries a write, and cleans up.
pub fn check(plan: &Plan, assignment: &Assignment, environment: &Environment, control: &Control) -> Outcome {
    let mut context = Context::new(plan, assignment, Worker::LONE, environment, control);
    context.only_checks = true;
    let mut admins = Admins::default();
    let evidence = gather(&context, &mut admins, |context, admins, evidence| {
        match set_up(context, admins, evidence)? {
            Some(topics) => {
                evidence.add_step(step::run(context, admins, &topics, None));
                if evidence.error.is_none() {
                    let written = test_write::check(context, admins, topics.written());
                    context.check_cancelled("writing to the topic").and(written)?;
                    readiness::check(context, admins.of(context.cluster), topics.written())?;
                }
            }
            None => {
                let topic = &assignment.topic;
                evidence.remarks.insert(format!("the cluster would create topic {topic}, so its use was not checked"));
            }
        }
        Ok(())
    });
    clean_up(&context, &mut admins, coordinator::readiness(evidence))
}

/// Turns an error or a panic in `work` into evidence.
fn gather(
    context: &Context,
    admins: &mut Admins,
    work: impl FnOnce(&Context, &mut Admins, &mut Evidence) -> Result<(), Cause>,
) -> Evidence {
    let cpu_before = context.machine.cpu_usage().time;
    let mut evidence = Evidence::default();
    let worked = panic::catch_unwind(AssertUnwindSafe(|| work(context, admins, &mut evidence)));
    if let Err(cause) = worked.unwrap_or_else(|_| Err(panicked())) {
        evidence.error.get_or_insert(cause);
    }
    context.finish_watching();
    evidence.began_at = context.first_load_at();
    evidence.cpu_time = Some(context.machine.cpu_usage().time.saturating_sub(cpu_before));
    evidence
}

fn clean_up(context: &Context, admins: &mut Admins, outcome: Outcome) -> Outcome {
    // Such a cluster is removed whole.
    if context.target == Target::Embedded || context.plan.sandbox.is_some() {
        return outcome;
    }
    context.control.show(Reason::CleaningUp, "removing the run's topic and group");
    cleanup::after_run(context, admins.of(context.cluster), outcome)
}

/// `None` if a check has found that the topic can be created, and so has nothing to go on with.
fn set_up(context: &Context, admins: &mut Admins, evidence: &mut Evidence) -> Result<Option<RunTopics>, Cause> {
    let mut cluster = preflight::reach(context, admins, context.cluster)?;
    evidence.cluster = Some(cluster.clone());
    context.control.show_figures(Figures { cluster: evidence.cluster.clone(), ..Figures::default() });
    if context.plan.read_from().is_some() {
        preflight::reach(context, admins, context.read_cluster)?;
    }
    let health = brokers::before_load(context, admins, evidence)?.health;
    // A broker may have come back in the meantime.
    cluster.brokers = cluster.brokers.max(health.listed);
    evidence.cluster = Some(cluster);
    let topics = RunTopics::prepare(context, admins, &health)?;
    for remark in topics.iter().flat_map(RunTopics::all).flat_map(|topic| &topic.remarks) {
        if evidence.remarks.insert(remark.clone()) {
            tracing::warn!("{remark}");
        }
    }
    Ok(topics)
}

fn run_steps(context: &Context, admins: &mut Admins, evidence: &mut Evidence) -> Result<(), Cause> {
    let Some(mut topics) = set_up(context, admins, evidence)? else { return Ok(()) };
    let mut report = Evidence::default();
    while let Some(order) = next_order(context, evidence, report)? {
        let plan = context.plan.with_ceiling(topics.ceiling_bytes()).for_step(order.step);
        let plan = plan.on_cores(context.machine.cores(), topics.first_partitions.len());
        let step_context = context.for_step(&plan, coordinator::faults_of(&plan, order.step, evidence));
        let started = if order.number > 1 { topics.start_again(&step_context, admins) } else { Ok(()) };
        let step = started.map_or_else(Evidence::from, |()| step::run(&step_context, admins, &topics, Some(order)));
        report = step.brief();
        match order.step {
            Step::SweepCase(_) => evidence.sweep_cases.push(step),
            _ => evidence.add_step(step),
        }
    }
    Ok(())
}

/// `None` if there will be no more. `report` is the evidence of the last step alone.
fn next_order(context: &Context, evidence: &Evidence, report: Evidence) -> Result<Option<Order>, Cause> {
    // The only worker has all the evidence, and so can ask the coordinator itself.
    if context.worker.of == 1 {
        return Ok(coordinator::next_order(context.plan, evidence, context.clock.wall_time()));
    }
    if !coordinator::may_continue(context.plan, evidence) {
        return Ok(None);
    }
    context.control.report(report);
    context.control.show(Reason::Preparing, "waiting for the other workers");
    while !context.control.should_finish() {
        context.check_cancelled("waiting for the other workers")?;
        match context.control.latest_order() {
            Some(order) if order.number == evidence.steps.len() + 1 => return Ok(Some(order)),
            _ => context.clock.sleep(ORDER_POLL),
        }
    }
    Ok(None)
}
