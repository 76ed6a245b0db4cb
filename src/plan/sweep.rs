//! A sweep's cuts, from the trace of a run with no faults, and the checks that keep a sweep honest. Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::faults::{InjectionPoint, ScheduledFault, faults_of};
use crate::api::Operation;

pub const MAX_CUTS: usize = 200;

/// Whose operations come one after another. Between actors there is no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    Writer(u32),
    Processor,
    Auditor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Began(InjectionPoint),
    /// The fault at this point has taken effect.
    Fired(InjectionPoint),
}

pub type Trace = [(Actor, Mark)];

fn points(trace: &Trace) -> BTreeSet<InjectionPoint> {
    trace.iter().filter_map(|(_, mark)| if let Mark::Began(point) = mark { Some(*point) } else { None }).collect()
}

pub fn operations(baseline: &Trace) -> BTreeMap<Operation, u64> {
    points(baseline).into_iter().fold(BTreeMap::new(), |mut counts, point| {
        *counts.entry(point.operation).or_default() += 1;
        counts
    })
}

/// Each fault at each point that it can strike.
pub fn cuts(baseline: &Trace) -> Vec<ScheduledFault> {
    let at =
        |point: InjectionPoint| faults_of(point.operation).iter().map(move |&fault| ScheduledFault::new(fault, point));
    points(baseline).into_iter().flat_map(at).collect()
}

/// `Err` unless `made` has every cut that the baseline calls for.
pub fn check_coverage(baseline: &Trace, made: &[ScheduledFault]) -> Result<(), String> {
    for (_, mark) in baseline {
        let Mark::Began(point) = mark else { continue };
        let is_made = |fault: &&_| made.iter().any(|shot| (shot.point, shot.fault) == (*point, **fault));
        if let Some(fault) = faults_of(point.operation).iter().find(|fault| !is_made(fault)) {
            return Err(format!("{fault:?} at {point} was never cut"));
        }
    }
    Ok(())
}

/// `Err` unless the cut's actor did just what it did in the baseline up to the cut, and the fault fired before it
/// went on to its next operation of that kind. Otherwise the run was cut somewhere else than it says.
pub fn check_cut(baseline: &Trace, cut: InjectionPoint, trace: &Trace) -> Result<(), String> {
    let &(actor, _) =
        baseline.iter().find(|(_, mark)| *mark == Mark::Began(cut)).ok_or("the baseline has no such point")?;
    let marks =
        |trace: &Trace| trace.iter().filter(|(who, _)| *who == actor).map(|&(_, mark)| mark).collect::<Vec<_>>();
    let (expected, actual) = (marks(baseline), marks(trace));
    let prefix = expected.iter().take_while(|&&mark| mark != Mark::Began(cut)).count() + 1;
    if actual.get(..prefix) != expected.get(..prefix) {
        return Err("the operations before the cut were not those of the baseline".into());
    }
    for &mark in &actual[prefix..] {
        match mark {
            Mark::Fired(point) if point == cut => return Ok(()),
            // A transaction that is to grow too old must first hold its records.
            Mark::Began(point)
                if cut.operation == Operation::Begin
                    && matches!(point.operation, Operation::Produce | Operation::Read) => {}
            Mark::Began(point) => return Err(format!("{point} began after the cut, before its fault had fired")),
            Mark::Fired(_) => {}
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

    const fn began(actor: Actor, operation: Operation, occurrence: u64) -> (Actor, Mark) {
        (actor, Mark::Began(point(operation, occurrence)))
    }

    const BASELINE: [(Actor, Mark); 4] =
        [began(A, Produce, 1), began(B, Produce, 2), began(A, Commit, 1), began(B, Commit, 2)];

    #[test]
    fn reordering_independent_operations_moves_no_cut() {
        let [a1, b1, a2, b2] = BASELINE;
        for reordered in [[a1, a2, b1, b2], [b1, b2, a1, a2], [b1, a1, b2, a2]] {
            assert_eq!(cuts(&reordered), cuts(&BASELINE));
        }
        assert_eq!(cuts(&BASELINE).len(), 6);
        assert_eq!(
            check_cut(&BASELINE, point(Commit, 1), &[b1, b2, a1, a2, (A, Mark::Fired(point(Commit, 1)))]),
            Ok(())
        );
    }

    #[test]
    fn a_planner_that_drops_a_cut_is_rejected() {
        assert_eq!(check_coverage(&BASELINE, &cuts(&BASELINE)), Ok(()));
        for dropped in 0..6 {
            let mut made = cuts(&BASELINE);
            let dropped = made.remove(dropped);
            assert_eq!(check_coverage(&BASELINE, &made), Err(format!("{dropped} was never cut")));
        }
    }

    #[test]
    fn work_that_starts_after_its_cut_and_a_different_past_are_rejected() {
        let ([a1, _, a2, _], cut) = (BASELINE, point(Produce, 1));
        let fired = (A, Mark::Fired(cut));
        assert_eq!(check_cut(&BASELINE, cut, &[a1, fired, a2]), Ok(()));
        assert!(check_cut(&BASELINE, cut, &[a1, a2, fired]).unwrap_err().contains("commit 1 began after"));
        assert!(check_cut(&BASELINE, cut, &[a1]).unwrap_err().contains("never fired"));
        assert!(check_cut(&BASELINE, point(Commit, 1), &[a2]).unwrap_err().contains("before the cut"));
    }
}
