//! A new run, and its wait for a turn. Its names are chosen and stored before anything is created under them.

use std::time::Duration;

use kube::ResourceExt;

use super::{disruptions, draft::Draft, ending, queue, schedule::Trigger, strimzi};
use crate::{
    api::{Action, CLUSTERS, Cause, DisruptionStatus, Figures, Phase, Reason, Run, crd::NO_COMMANDS, events::digest},
    disruption::Obstacle,
    operator::{
        grant::{Grant, NO_NETWORK},
        resources::run_jobs,
    },
    plan::{Plan, names},
};

/// How often a queued run checks for its turn.
const NEAR_FRONT_INTERVAL: Duration = Duration::from_secs(1);
const FURTHER_BACK_INTERVAL: Duration = Duration::from_secs(10);
const STRIMZI_INTERVAL: Duration = Duration::from_secs(3);

/// A cluster that the test's previous run connected to.
struct KnownCluster<'a> {
    bootstrap_servers: &'a str,
    id: &'a str,
}

pub fn begin(draft: &mut Draft, trigger: Trigger) {
    let test = &draft.observed.test;
    let number = draft.run.number + 1;
    let spec_hash = draft.schedule_status.spec_hash.clone();
    let test_uid = test.metadata.uid.as_deref().unwrap_or_default();
    let run = Run {
        number,
        id: digest(&format!("{test_uid} {number} {spec_hash} {}", draft.now)),
        spec_hash: Some(spec_hash),
        scheduled: (trigger == Trigger::Schedule).then_some(true),
        created_at: Some(draft.now),
        ..Run::default()
    };
    let run = run.of_release(&test.spec, test.labels());
    let previous = std::mem::replace(&mut draft.run, run);
    if let Err(cause) = validate(draft) {
        return refuse(draft, cause);
    }
    let job = run_jobs::name(test, number);
    draft.run.report = Some(format!("{job}-report"));
    draft.run.job = Some(job);

    let known = previous.bootstrap_servers.as_deref().zip(test.status.figures.cluster.as_ref());
    try_to_admit(draft, known.map(|(bootstrap_servers, cluster)| KnownCluster { bootstrap_servers, id: &cluster.id }));
}

/// A queued run can also end: it can be cancelled, or reaped while it waits for Strimzi.
pub fn wait(draft: &mut Draft) {
    if !ending::adopt_stored_report(draft) && !ending::end_if_over(draft, &draft.observed.archive, None) {
        try_to_admit(draft, None);
    }
}

/// Checks that the install allows the spec, and records the baseline, grant and workload that follow from it.
fn validate(draft: &mut Draft) -> Result<(), Cause> {
    let plan = valid_plan(draft)?;
    ending::update_baseline(draft, &plan).map_err(|invalid| Reason::InvalidSpec.because(invalid.0))?;
    if let Some((index, _)) = plan.disruptions.as_ref().and_then(|all| all.find(|action| action == Action::Command)) {
        return Err(Reason::InvalidSpec.because(format!("spec.disruptions[{index}].action: {NO_COMMANDS}")));
    }
    if let Some(disruptions) = plan.coordinated_disruptions() {
        let mut status = DisruptionStatus::default();
        if disruptions.needs_pods() {
            let namespace = draft.observed.test.namespace();
            let grant = Grant::choose(&draft.settings.grants, namespace, disruptions.cluster.as_ref())?;
            if let Some((index, _)) = disruptions.find(Action::is_network).filter(|_| grant.network.is_none()) {
                return Err(
                    Reason::DisruptionRefused.because(format!("disruptions[{index}] was refused: {NO_NETWORK}"))
                );
            }
            status.cluster = grant.name.clone();
        }
        draft.run.disruptions = Some(status);
    }
    draft.run.workload = Some(plan.workload_key());
    Ok(())
}

fn valid_plan(draft: &Draft) -> Result<Plan, Cause> {
    draft.plan().map_err(|invalid| Reason::InvalidSpec.because(invalid.0))
}

/// Ends a run that has created nothing.
fn refuse(draft: &mut Draft, cause: Cause) {
    draft.run.settled = Some(true);
    draft.run.job = None;
    draft.run.report = None;
    ending::record_outcome(draft, &cause.into(), draft.now);
}

fn try_to_admit(draft: &mut Draft, known: Option<KnownCluster>) {
    let test = &draft.observed.test;
    if draft.scheduling.suspend {
        draft.run.queue_entry = None;
        draft.run.awaits_kafka_since = None;
        return show_pending(draft, Reason::Suspended.because("spec.suspend is true"));
    }

    let plan = match resolve_strimzi(draft).and_then(|()| valid_plan(draft)) {
        Ok(plan) => plan,
        Err(cause) if cause.reason == Reason::WaitingForKafka => {
            draft.run.queue_entry = None;
            draft.run.awaits_kafka_since.get_or_insert(draft.now);
            draft.requeue_within(STRIMZI_INTERVAL);
            return show_pending(draft, cause);
        }
        Err(cause) => return refuse(draft, cause),
    };
    draft.run.awaits_kafka_since = None;

    if draft.run.queue_entry.is_none() {
        let known = known.filter(|known| known.bootstrap_servers == plan.connection.servers);
        draft.run.queue_entry = queue::entry(&plan, test.namespace(), known.map(|known| known.id));
    }
    let limit = draft.settings.runs_per_cluster;
    if let Some(wait) = queue::wait(&test.full_name(), &draft.run, &draft.observed.queue, limit) {
        let is_near_front = wait.queued_ahead < limit.max(3);
        draft.requeue_within(if is_near_front { NEAR_FRONT_INTERVAL } else { FURTHER_BACK_INTERVAL });
        return show_pending(draft, Reason::Queued.because(wait.message));
    }

    match disruptions::acquire_lease(draft, &plan) {
        Ok(()) => {}
        Err(Obstacle::Permanent(why)) => return refuse(draft, Reason::DisruptionRefused.because(why)),
        Err(Obstacle::Temporary(why)) => {
            draft.requeue_within(NEAR_FRONT_INTERVAL);
            return show_pending(draft, Reason::Queued.because(why));
        }
    }

    // The names of its topic and groups end in an expiry time, so they are chosen only now.
    draft.run = names::name_run(draft.run.clone(), &plan, test.name(), draft.now);
    draft.run.admitted_at = Some(draft.now);
    show_pending(draft, Reason::Starting.because("starting the runner"));
}

/// This is repeated while the run waits, because Kafka may begin an upgrade meanwhile.
fn resolve_strimzi(draft: &mut Draft) -> Result<(), Cause> {
    let [(cluster_under_test, _), ..] = CLUSTERS;
    draft.run.connections.clear();
    for (key, pointer) in CLUSTERS {
        let mut cluster = draft.observed.test.spec.pointer(pointer).cloned().unwrap_or_default();
        let Ok(reference) = serde_json::from_value(cluster["strimzi"].clone()) else { continue };
        let version = strimzi::resolve(&mut cluster, &reference, &draft.observed.strimzi)?;
        if key == cluster_under_test {
            draft.run.kafka_version = version;
        }
        draft.run.connections.insert(key.into(), cluster.to_string());
    }
    Ok(())
}

fn show_pending(draft: &mut Draft, cause: Cause) {
    draft.show_run(Phase::Pending, cause, Figures::default());
}
