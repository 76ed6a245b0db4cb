//! A fault sweep's cases, from the trace of a load with no faults, and the checks that each case ran as planned. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::faults::{InjectionPoint, ScheduledFault, faults_of};
use crate::api::Operation;

pub const MAX_CASES: usize = 200;

/// A client whose operations happen in sequence. Different actors' operations have no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Actor {
    Writer(u32),
    Processor,
    Auditor,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TraceEvent {
    Began(InjectionPoint),
    /// The fault at this point has taken effect.
    Fired(InjectionPoint),
}

pub type Trace = [(Actor, TraceEvent)];

fn points(trace: &Trace) -> BTreeSet<InjectionPoint> {
    trace
        .iter()
        .filter_map(|(_, event)| if let TraceEvent::Began(point) = event { Some(*point) } else { None })
        .collect()
}

pub fn operations(baseline: &Trace) -> BTreeMap<Operation, u64> {
    let mut counts = BTreeMap::new();
    for point in points(baseline) {
        *counts.entry(point.operation).or_default() += 1;
    }
    counts
}

/// Each fault at each point that it applies to.
pub fn cases(baseline: &Trace) -> Vec<ScheduledFault> {
    let at =
        |point: InjectionPoint| faults_of(point.operation).iter().map(move |&fault| ScheduledFault::new(fault, point));
    points(baseline).into_iter().flat_map(at).collect()
}

/// `Err` unless `done` has every case that the baseline calls for.
pub fn check_coverage(baseline: &Trace, done: &[ScheduledFault]) -> Result<(), String> {
    for (_, event) in baseline {
        let TraceEvent::Began(point) = event else { continue };
        let is_done = |fault: &&_| done.iter().any(|case| (case.point, case.fault) == (*point, **fault));
        if let Some(fault) = faults_of(point.operation).iter().find(|fault| !is_done(fault)) {
            return Err(format!("{fault:?} at {point} was never injected"));
        }
    }
    Ok(())
}

/// `Err` unless the actor repeated the baseline's operations up to the injection point, and the fault fired before
/// the actor began another. Otherwise the fault was injected somewhere else than the report would say.
pub fn check_case(baseline: &Trace, injected_at: InjectionPoint, trace: &Trace) -> Result<(), String> {
    let &(actor, _) = baseline
        .iter()
        .find(|(_, event)| *event == TraceEvent::Began(injected_at))
        .ok_or("the baseline has no such point")?;
    let events =
        |trace: &Trace| trace.iter().filter(|(who, _)| *who == actor).map(|&(_, event)| event).collect::<Vec<_>>();
    let expected = events(baseline);
    let actual = events(trace);
    let prefix = expected.iter().take_while(|&&event| event != TraceEvent::Began(injected_at)).count() + 1;
    if actual.get(..prefix) != expected.get(..prefix) {
        return Err("the operations before the fault were not those of the baseline".into());
    }
    for &event in &actual[prefix..] {
        match event {
            TraceEvent::Fired(point) if point == injected_at => return Ok(()),
            // A transaction that is to grow too old must first hold its records.
            TraceEvent::Began(point)
                if injected_at.operation == Operation::Begin
                    && matches!(point.operation, Operation::Produce | Operation::Read) => {}
            TraceEvent::Began(point) => {
                return Err(format!("{point} began after the injection point, before the fault had fired"));
            }
            TraceEvent::Fired(_) => {}
        }
    }
    Err("its fault never fired".into())
}

#[cfg(test)]
mod tests {
    use Operation::{Commit, Produce};

    use super::*;

    const A: Actor = Actor::Writer(0);
    const B: Actor = Actor::Writer(1);

    const fn point(operation: Operation, occurrence: u64) -> InjectionPoint {
        InjectionPoint { operation, occurrence }
    }

    const fn began(actor: Actor, operation: Operation, occurrence: u64) -> (Actor, TraceEvent) {
        (actor, TraceEvent::Began(point(operation, occurrence)))
    }

    const BASELINE: [(Actor, TraceEvent); 4] =
        [began(A, Produce, 1), began(B, Produce, 2), began(A, Commit, 1), began(B, Commit, 2)];

    #[test]
    fn reordering_independent_operations_moves_no_case() {
        let [a1, b1, a2, b2] = BASELINE;
        for reordered in [[a1, a2, b1, b2], [b1, b2, a1, a2], [b1, a1, b2, a2]] {
            assert_eq!(cases(&reordered), cases(&BASELINE));
        }
        assert_eq!(cases(&BASELINE).len(), 6);
        assert_eq!(
            check_case(&BASELINE, point(Commit, 1), &[b1, b2, a1, a2, (A, TraceEvent::Fired(point(Commit, 1)))]),
            Ok(())
        );
    }

    #[test]
    fn a_planner_that_drops_a_case_is_rejected() {
        assert_eq!(check_coverage(&BASELINE, &cases(&BASELINE)), Ok(()));
        for dropped in 0..6 {
            let mut done = cases(&BASELINE);
            let dropped = done.remove(dropped);
            assert_eq!(check_coverage(&BASELINE, &done), Err(format!("{dropped} was never injected")));
        }
    }

    #[test]
    fn work_that_starts_after_its_injection_point_and_a_different_past_are_rejected() {
        let [a1, _, a2, _] = BASELINE;
        let injected_at = point(Produce, 1);
        let fired = (A, TraceEvent::Fired(injected_at));
        assert_eq!(check_case(&BASELINE, injected_at, &[a1, fired, a2]), Ok(()));
        assert!(check_case(&BASELINE, injected_at, &[a1, a2, fired]).unwrap_err().contains("commit 1 began after"));
        assert!(check_case(&BASELINE, injected_at, &[a1]).unwrap_err().contains("never fired"));
        assert!(check_case(&BASELINE, point(Commit, 1), &[a2]).unwrap_err().contains("before the fault"));
    }
}
