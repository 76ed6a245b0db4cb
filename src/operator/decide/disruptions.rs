//! Hosts [`crate::disruption`]. For brokers in pods, it holds the Lease, runs the health probe, and turns the sequence's
//! effects into writes.

use std::time::Duration;

use kube::ResourceExt;

use super::draft::Draft;
use crate::{
    api::{Command, DisruptionStatus, Outcome, Reason, Run, events::Subject, time::since},
    disruption::{self, Effect, Load, NoBrokers, Obstacle},
    judge,
    operator::{
        archive::Archive,
        broker_pods::{BrokerNamespace, BrokerWrite, PodsBackend, lease},
        grant::Grant,
        observe::Runner,
        resources::{disruption_jobs, run_jobs},
    },
    plan::{Plan, disruptions::DisruptionPlan},
};

/// No watch covers the brokers' namespace.
const INTERVAL: Duration = Duration::from_secs(1);

/// A run that will touch brokers is admitted only with the Lease. It waits for another holder without limit, but for a
/// Lease that cannot be read or written only as long as its `patience`.
pub fn acquire_lease(draft: &mut Draft, plan: &Plan) -> Result<(), Obstacle> {
    let Some(steps) = plan.coordinated_disruptions().filter(|steps| needs_lease(steps)) else { return Ok(()) };
    let observed = draft.observed;
    let problem = match (&observed.failed_broker_write, &observed.broker_namespace) {
        (Some(obstacle), _) => Some(obstacle.clone()),
        (None, Some(Err(why))) => Some(Obstacle::Temporary(why.clone())),
        (None, _) => None,
    };
    let blocked_since = &mut draft.run.disruptions.get_or_insert_default().lease_blocked_since;
    match problem {
        None => *blocked_since = None,
        Some(Obstacle::Temporary(_)) if since(*blocked_since, draft.now) <= steps.patience => {
            blocked_since.get_or_insert(draft.now);
        }
        Some(Obstacle::Temporary(why) | Obstacle::Permanent(why)) => return Err(Obstacle::Permanent(why)),
    }
    hold_lease(draft).map_err(Obstacle::Temporary)
}

fn needs_lease(steps: &DisruptionPlan) -> bool {
    steps.needs_pods() && !steps.dry_run
}

/// Takes the sequence's next step. Returns what it is doing, for the status.
pub fn advance(draft: &mut Draft, archive: &mut Archive) -> Option<String> {
    let mut status = draft.run.disruptions.clone()?;
    let plan = run_jobs::plan_of(draft.observed.job.as_ref()?)?;
    draft.requeue_within(INTERVAL);
    let steps = plan.disruptions.as_ref()?;
    let lease = if needs_lease(steps) { hold_lease(draft) } else { Ok(()) };
    let is_commanded = draft.user_command().is_some();
    if !is_commanded && disruption::must_finish_load(steps, &status) {
        draft.command_all(Command::Finish);
    }
    // The progress of a runner that has died would go on showing its last phase.
    let goes_on = !is_commanded && status.ending.is_none() && draft.observed.runners.iter().all(Runner::is_running);
    let progress = archive.latest_progress().filter(|_| goes_on);
    let activity = match progress.map(Load::of) {
        Some(load) if steps.needs_pods() && (load.is_some() || status.injections.is_empty()) => {
            advance_on_pods(draft, &plan, &mut status, lease, load)
        }
        Some(Some(load)) => {
            let next = disruption::advance(steps, &mut status, &NoBrokers, load, draft.now);
            for effect in next.effects {
                if let Effect::Mark(mark) = effect {
                    draft.command_all(Command::Mark(mark));
                }
            }
            next.activity
        }
        _ => {
            undo_for_audit(draft, &mut status);
            None
        }
    };
    for (at, message) in disruption::timeline(&status) {
        archive.note(at, Subject::Disruption, message);
    }
    draft.run.disruptions = Some(status);
    activity
}

fn undo_for_audit(draft: &mut Draft, status: &mut DisruptionStatus) {
    let (Some(grant), Ok(_)) = (grant(draft), broker_namespace(draft)) else { return };
    let run = draft.run.clone();
    let backend = backend(draft, grant, &run);
    for effect in disruption::undo_for_audit(status, &backend, draft.now) {
        add_writes(draft, &backend, effect);
    }
}

/// `load` is `None` until every runner's load runs.
fn advance_on_pods(
    draft: &mut Draft,
    plan: &Plan,
    status: &mut DisruptionStatus,
    lease: Result<(), String>,
    load: Option<Load>,
) -> Option<String> {
    let Some(grant) = grant(draft) else {
        status.ending = Some(Reason::DisruptionRefused.because("the install no longer allows this disruption"));
        return None;
    };
    if let Some(why) = broker_namespace(draft).ok().and_then(BrokerNamespace::permanent_refusal) {
        let message = format!("namespace {} refuses a pod that the disruptions need: {why}", grant.namespace);
        status.ending = Some(Reason::DisruptionRefused.because(message));
        return None;
    }
    let load = load?;

    let run = draft.run.clone();
    let has_hit_brokers = status.injections.iter().any(|injection| !injection.targets.is_empty());
    if !has_hit_brokers && broker_namespace(draft).is_ok_and(|namespace| !namespace.has_probe_job) {
        let probe = disruption_jobs::probe(grant, &run, plan, draft.settings);
        draft.decision.broker_writes.push(BrokerWrite::CreateJob(Box::new(probe)));
    }
    let backend = PodsBackend {
        namespace: lease.and(broker_namespace(draft)),
        // The refusal must come before the load ends by itself, or the verdict would not say what the probe lacks.
        probe_timeout: draft.settings.start_timeout.min(plan.load.length().unwrap_or(plan.timeout) / 2),
        ..backend(draft, grant, &run)
    };
    let next = disruption::advance(plan.disruptions.as_ref()?, status, &backend, load, draft.now);
    for effect in next.effects {
        add_writes(draft, &backend, effect);
    }
    if status.ending.is_none() {
        draft.decision.broker_writes.extend(backend.begin_agents());
    }
    next.activity
}

/// Adds the record of the disruptions to an outcome that did not come from the coordinator.
pub fn complete(draft: &Draft, outcome: Outcome) -> Outcome {
    let Some(status) = &draft.run.disruptions else { return outcome };
    let plan = draft.observed.job.as_ref().and_then(run_jobs::plan_of).or_else(|| draft.plan().ok());
    judge::disruptions::complete(plan.as_ref(), status, outcome)
}

/// For a run that has ended: deletes its Jobs, undoes a freeze or a deferred roll, and releases the Lease. This is tried only once,
/// because each of those also ends by itself.
pub fn release(draft: &mut Draft) {
    let Some(status) = draft.run.disruptions.as_mut().filter(|status| status.released.is_none()) else { return };
    status.released = Some(true);
    let run = draft.run.clone();
    draft.decision.broker_writes.push(BrokerWrite::DeleteJobs { run_id: run.id.clone() });

    let (Some(grant), Ok(namespace)) = (grant(draft), broker_namespace(draft)) else { return };
    let backend = backend(draft, grant, &run);
    for undo in run.disruptions.iter().flat_map(|status| disruption::undo(status, &backend)) {
        add_writes(draft, &backend, undo);
    }
    if let Some(held) = &namespace.lease
        && lease::holder(held) == Some(&lease_identity(draft))
    {
        draft.decision.broker_writes.push(BrokerWrite::ReleaseLease { version: held.resource_version() });
    }
}

fn add_writes(draft: &mut Draft, backend: &PodsBackend, effect: Effect) {
    let writes = &mut draft.decision.broker_writes;
    match effect {
        Effect::Inject { number, operation, targets, not_after, .. } => {
            writes.extend(targets.iter().filter_map(|target| backend.inject(number, operation, target, not_after)));
        }
        Effect::Undo { number, action, targets } => {
            writes.extend(targets.iter().filter_map(|target| backend.undo(number, action, target)));
        }
        Effect::Withdraw { targets } => {
            writes.extend(
                targets.into_iter().map(|target| BrokerWrite::WithdrawRoll { pod: target.pod, uid: target.uid }),
            );
        }
        Effect::Mark(mark) => draft.command_all(Command::Mark(mark)),
        Effect::HoldRequest(_) | Effect::ReleaseRequest => {}
    }
}

/// Takes or renews the Lease, or says why not. This write comes before the others, which are not made if it fails.
fn hold_lease(draft: &mut Draft) -> Result<(), String> {
    let current = broker_namespace(draft)?.lease.as_ref();
    let identity = lease_identity(draft);
    if let Some(current) = current
        && let (Some(holder), Some(age)) = (lease::holder(current), lease::age(current, draft.now))
    {
        if holder != identity {
            return Err("another test holds the Lease to disrupt this cluster".into());
        }
        if age < lease::RENEW_AFTER {
            return Ok(());
        }
    }
    if let Some(obstacle) = &draft.observed.failed_broker_write {
        return Err(obstacle.message().to_owned());
    }
    let renewed = lease::build(identity, current.and_then(ResourceExt::resource_version), draft.now);
    draft.decision.broker_writes.push(BrokerWrite::AcquireLease(Box::new(renewed)));
    Ok(())
}

fn lease_identity(draft: &Draft) -> String {
    format!("{}/{}", draft.observed.test.namespace(), draft.run.job.as_deref().unwrap_or_default())
}

fn backend<'a>(draft: &Draft<'a>, grant: &'a Grant, run: &'a Run) -> PodsBackend<'a> {
    PodsBackend {
        settings: draft.settings,
        grant,
        run,
        namespace: broker_namespace(draft),
        failed_write: draft.observed.failed_broker_write.as_ref(),
        probe_timeout: draft.settings.start_timeout,
        now: draft.now,
    }
}

/// `None` if the administrator has withdrawn the run's grant.
fn grant<'a>(draft: &Draft<'a>) -> Option<&'a Grant> {
    let grant = draft.settings.grant(&draft.run.disruptions.as_ref()?.cluster)?;
    grant.allows(draft.observed.test.namespace()).then_some(grant)
}

fn broker_namespace<'a>(draft: &Draft<'a>) -> Result<&'a BrokerNamespace, String> {
    match &draft.observed.broker_namespace {
        Some(Ok(namespace)) => Ok(namespace),
        Some(Err(why)) => Err(why.clone()),
        None => Err("reading the brokers' namespace".into()),
    }
}
