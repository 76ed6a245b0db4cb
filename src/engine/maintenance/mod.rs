//! Maintenance under load, on the run's own topic and group. Each action has a file.

mod add_partitions;
mod move_leaders;
mod moves;
mod placement;
pub mod readiness;
mod reassign;
mod restart_consumers;
mod task;
mod unclean_election;

use std::time::Duration;

use task::Task;

use super::{admins::Admins, load::Load, threads};
use crate::{
    api::{Action, Cause, MaintenanceStage, Reason},
    clock::{self, Signal},
    kafka::PartitionFacts,
};

const MARK_INTERVAL: Duration = Duration::from_millis(50);
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(2);

/// Carries out each injection that a mark asks for, once, on a thread of its own. Returns when `load_done` is raised and
/// all of them have ended.
pub fn serve(load: Load, load_done: &Signal) {
    let context = load.context;
    let Some(plan) = &context.plan.disruptions else { return };
    let mut latest = 0;
    let mut phase = 0;
    clock::scope(context.clock, |threads| {
        while !load_done.is_raised() {
            let mark = context.control.latest_mark();
            if let Some(number) = mark.maintenance.filter(|&number| number > latest) {
                latest = number;
                if std::mem::replace(&mut phase, mark.phase_index) != mark.phase_index {
                    context.control.forget_maintenance();
                }
                let task = Task { load, step: &plan.steps[mark.step], number, load_done };
                threads::spawn(threads, "maintenance", context.control, move || {
                    if let Err(cause) = run(&task) {
                        task.report(|report| report.failure = Some(cause));
                    }
                });
            }
            context.clock.wait(load_done, MARK_INTERVAL);
        }
    });
}

fn run(task: &Task) -> Result<(), Cause> {
    if !task.step.follows_held_step {
        await_in_sync(task)?;
    }
    task.report(|report| report.awaiting = "Kafka to respond".into());
    task.reach(MaintenanceStage::Begun);
    let proof = carry_out(task)?;
    task.report(|report| report.proof = proof);
    task.reach(MaintenanceStage::Complete);
    await_in_sync(task)?;
    task.reach(MaintenanceStage::Recovered);
    Ok(())
}

/// Returns the proof, unless this worker has no part in the action.
fn carry_out(task: &Task) -> Result<Option<String>, Cause> {
    let is_first_worker = task.load.context.worker.index == 0;
    match task.step.action {
        Action::MoveLeaders | Action::Reassign if !is_first_worker => Ok(None),
        Action::MoveLeaders if !task.step.clean => unclean_election::carry_out(task).map(Some),
        Action::MoveLeaders => move_leaders::carry_out(task).map(Some),
        Action::Reassign => reassign::carry_out(task).map(Some),
        Action::AddPartitions => add_partitions::carry_out(task).map(Some),
        Action::RestartConsumers => restart_consumers::carry_out(task).map(Some),
        other => Err(Reason::DisruptionRefused.because(format!("a runner cannot carry out {other:?}"))),
    }
}

fn await_in_sync(task: &Task) -> Result<(), Cause> {
    let Load { context, topics, .. } = task.load;
    let mut admins = Admins::default();
    let is_in_sync =
        |partition: &PartitionFacts| partition.leader.is_some() && partition.in_sync.len() >= partition.replicas.len();
    for topic in topics.own(context) {
        task.wait_until("every replica of the run's topic to be in sync", || {
            let admin = admins.of(&topic.cluster);
            let facts = admin.describe_topic(&topic.name, DESCRIBE_TIMEOUT).inspect_err(|_| admin.reconnect());
            Ok(facts.is_ok_and(|facts| facts.partitions.iter().all(is_in_sync)).then_some(()))
        })?;
    }
    Ok(())
}
