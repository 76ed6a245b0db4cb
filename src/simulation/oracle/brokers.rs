//! What the steps that hit brokers add: the reasons for which one may not be completed, and what a pass says of them.

use std::time::Duration;

use super::history::History;
use crate::{
    api::Reason,
    kafka::fake::Event,
    plan::disruptions::{Disruption, Impairment},
    simulation::{
        brokers::{FAIL, MAX_BROKERS, has_no_effect},
        host::Finished,
    },
};

/// Writes stall for a whole cut from the clients, less the time until the next record and until the cut's first renewal.
const STALL_MARGIN: Duration = Duration::from_millis(700);

fn steps(run: &Finished) -> &[Disruption] {
    run.plan.disruptions.as_ref().map_or(&[], |plan| &plan.steps)
}

fn target_count(step: &Disruption) -> usize {
    if step.action.is_maintenance() { 0 } else { step.target.brokers.as_ref().map_or(1, Vec::len) }
}

/// Each of these is possible, and none is certain. `longest_wait` is the most that an acknowledgement can have waited.
pub fn causes(run: &Finished, history: &History, longest_wait: Duration) -> Vec<Reason> {
    let steps = steps(run);
    let hits_brokers = steps.iter().any(|step| target_count(step) > 0);
    let hits_too_many = |group: &[Disruption]| {
        group.iter().map(|step| target_count(step) * step.repeat as usize).sum::<usize>() > MAX_BROKERS
    };
    let may_exceed_limit = steps.split_inclusive(|step| !step.overlap).any(hits_too_many);
    let mut listed = steps.iter().flat_map(|step| step.target.brokers.iter().flatten());
    let names_absent_broker = listed.any(|&id| id as i32 > run.scenario.settings.brokers);
    // Maintenance may then wait for a broker that is held down until the maintenance has taken effect.
    let holds_broker = steps.iter().any(|step| step.overlap && target_count(step) > 0);
    let may_block = holds_broker && steps.iter().any(|step| step.action.is_maintenance());
    let has_failing_command = steps.iter().filter_map(|step| step.commands.as_ref()).any(|it| it.command[0] == FAIL);
    let lost_topic = history.has_event(|event| *event == Event::ReplaceTopic);
    let is_over_stall_limit =
        |step: &Disruption| step.thresholds.max_produce_stall.is_some_and(|limit| longest_wait > limit.0);
    let has_stall_limit = steps.iter().any(|step| step.thresholds.max_produce_stall.is_some());
    let possible = [
        (Reason::CommandFailed, has_failing_command),
        (Reason::DisruptionRefused, may_exceed_limit || names_absent_broker || holds_broker || lost_topic),
        (
            Reason::DisruptionIneffective,
            steps.iter().any(has_no_effect) || may_block || hits_brokers && history.was_paused,
        ),
        (Reason::NotRecovered, may_block),
        (Reason::StallTooLong, steps.iter().any(is_over_stall_limit)),
        (Reason::NotMeasured, has_stall_limit),
    ];
    possible.into_iter().filter_map(|(reason, is_possible)| is_possible.then_some(reason)).collect()
}

/// Whatever the verdict, nothing stays in force, and no more brokers are hit at once than is allowed.
pub fn objections(run: &Finished) -> Vec<String> {
    let mut objections = Vec::new();
    for fault in &run.faults {
        if fault.span.end > run.ended_at {
            objections.push(format!("it left {fault:?} in force"));
        }
        let mut hit: Vec<_> =
            run.faults.iter().filter(|it| it.span.contains(&fault.span.start)).map(|it| it.broker).collect();
        hit.sort_unstable();
        hit.dedup();
        if hit.len() > MAX_BROKERS {
            objections.push(format!("it hit brokers {hit:?} at once"));
        }
    }
    objections
}

/// A pass says that every step had its effect, that held steps overlapped with the next, and that no stall was too long.
pub fn objections_to_pass(run: &Finished, history: &History) -> Vec<String> {
    let mut objections = Vec::new();
    let injections = steps(run).iter().flat_map(|step| std::iter::repeat_n(step, step.repeat as usize));
    for (number, step) in (1..).zip(injections) {
        let of = |number| run.faults.iter().filter(move |fault| fault.number == number);
        if has_no_effect(step) || of(number).count() != target_count(step) {
            objections.push(format!("it passed, and injection {number} did not happen"));
        }
        if step.overlap && of(number).any(|held| of(number + 1).any(|next| !held.span.contains(&next.span.start))) {
            objections.push(format!("it passed, and injection {number} was over before the next began"));
        }
        let stalls_writes = step.network.is_some_and(|network| {
            network.impairment == Impairment::Cut && network.from.clients && !network.from.controllers
        });
        let limit = step.thresholds.max_produce_stall.filter(|_| stalls_writes && !history.was_paused);
        if limit.is_some_and(|limit| of(number).any(|cut| cut.span.end - cut.span.start > limit.0 + STALL_MARGIN)) {
            objections.push(format!("it passed, and injection {number} stalled writes for too long"));
        }
    }
    objections
}
