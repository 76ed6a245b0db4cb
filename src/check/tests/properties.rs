//! The checker on random histories with several partitions, transactions, retention and rewinds.
//!
//! The seed is fixed, so every run tries the same cases. A failing history is shrunk to a few steps.

use std::{cell::RefCell, collections::HashSet};

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};

use super::{
    LARGE, counts,
    history::{Ending, Entry, Fault, History, PARTITIONS, Step},
    oracle::expected_counts,
};
use crate::{
    api::{Reason, Records},
    check::Bounds,
};

fn runner() -> TestRunner {
    let rng_seed = RngSeed::Fixed(1);
    TestRunner::new(ProptestConfig { cases: 500, rng_seed, failure_persistence: None, ..ProptestConfig::default() })
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use Ending::*;
    let send = |endings: &'static [Ending]| {
        (0..2u32, 0..PARTITIONS, select(endings)).prop_map(|(writer, partition, ending)| Step::Send {
            writer,
            partition,
            ending,
        })
    };
    let transaction = (vec(0..PARTITIONS, 1..5), select(&[Acked, Aborted, UnknownButWritten, UnknownAndNotWritten]));
    let foreign = (0..PARTITIONS, select(&[Entry::OtherTest, Entry::Unrecognised]));
    let step = prop_oneof![
        60 => send(&[Acked]),
        15 => send(&[AckedWithoutOffset, UnknownButWritten, UnknownAndNotWritten]),
        15 => transaction.prop_map(|(partitions, ending)| Step::Transaction { partitions, ending }),
        6 => foreign.prop_map(|(partition, entry)| Step::Foreign { partition, entry }),
        2 => (0..PARTITIONS).prop_map(|partition| Step::Expire { partition }),
        2 => (0..PARTITIONS, 0..20i64).prop_map(|(partition, distance)| Step::Rewind { partition, distance }),
    ];
    vec(step, 0..120)
}

fn faults() -> impl Strategy<Value = Vec<(Fault, usize)>> {
    let fault = select(&[
        Fault::Lose,
        Fault::Duplicate,
        Fault::SwapWithFirst,
        Fault::Damage,
        Fault::AddPhantom,
        Fault::MoveToNextPartition,
        Fault::SkipInConsumer,
        Fault::ShowAbortedToAudit,
        Fault::ShowAbortedToConsumer,
    ]);
    vec((fault, 0..1_000usize), 1..10)
}

#[test]
fn a_legal_history_has_no_violation_however_few_offsets_are_kept() {
    let result = runner().run(&(steps(), 4..40usize), |(steps, spans)| {
        let findings = History::new(&steps).examine(Bounds { spans, ..LARGE });
        prop_assert_eq!(findings.violations, []);
        let Records { acked, verified, expired, .. } = findings.records;
        prop_assert_eq!(verified + expired, acked);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn the_checker_agrees_with_a_naive_checker() {
    let violated = RefCell::new(HashSet::new());
    let result = runner().run(&(steps(), faults()), |(steps, faults)| {
        let mut history = History::new(&steps);
        faults.into_iter().for_each(|(fault, choice)| history.inject(fault, choice));
        let expected = expected_counts(&history);
        violated.borrow_mut().extend(expected.keys().copied());
        prop_assert_eq!(counts(&history.examine(LARGE)), expected);
        Ok(())
    });
    result.unwrap();

    // Agreement says nothing about an invariant that no case violated.
    let all = [
        Reason::DataLoss,
        Reason::Corruption,
        Reason::TornTransaction,
        Reason::AbortedRead,
        Reason::VanishedRecords,
        Reason::PhantomRecords,
        Reason::WrongPartition,
        Reason::Duplicates,
        Reason::Reordering,
        Reason::InconsistentOffsets,
        Reason::SkippedRecords,
    ];
    assert_eq!(violated.into_inner(), all.into());
}
