//! Steps that are held while later ones are carried out.

use super::*;
use crate::api::{MaintenanceStage, survey::PartitionRedundancy};

const HOLD_10: &str = "{action: Freeze, target: {broker: 10}, overlap: true}";
const HOLD_11: &str = "{action: Freeze, target: {broker: 11}, overlap: true}";
const CRASH_12: &str = "{action: Crash, target: {broker: 12}}";

/// A frozen broker stays down until it is resumed, and any other for 5 s.
fn run(host: &mut Host) {
    while host.status.ending.is_none() {
        assert!(host.seconds < 1_000, "it is stuck at {:?}", host.status);
        host.tick();
        let frozen = host.status.injections.iter().filter(|injection| {
            injection.action == Action::Freeze && injection.injected_at.is_some() && injection.undone_at.is_none()
        });
        host.cluster.down_for.extend(frozen.map(|injection| (injection.targets[0].broker, 2)));
        for report in &mut host.maintenance {
            report.stage = MaintenanceStage::Recovered;
        }
    }
}

fn host(steps: &[&str], max_brokers: usize) -> Host {
    let mut host = Host::new(&steps.join(", "));
    host.cluster.max_brokers = max_brokers;
    host
}

#[test]
fn held_steps_share_one_phase_and_are_undone_last_first() {
    let mut host = host(&[HOLD_10, HOLD_11, CRASH_12, CRASH], 3);
    run(&mut host);
    host.expect_ending(Reason::Verified, "4 disruptions");
    let overlap = ["mark 1", "Pause(600s) 10", "Pause(600s) 11", "Kill 12", "undo 11", "undo 10", "mark 2"];
    assert_eq!(host.effects, [&overlap[..], &["mark 3", "Kill 11", "mark 4"]].concat());
    let injections = &host.status.injections;
    assert_eq!(Vec::from_iter(injections.iter().map(|it| it.overlapping.is_some())), [false, true, true, false]);
    assert!(injections[2].injected_at < Some(injections[0].injected_at.unwrap() + Duration::from_secs(10)));
    assert!(injections.iter().all(|injection| injection.proof.is_some() && injection.isr_recovery_ms > Some(0)));
}

#[test]
fn a_step_is_held_through_every_repeat_of_the_next_and_through_maintenance() {
    let mut host = self::host(&[HOLD_10, "{action: Crash, target: {broker: 12}, repeat: 2}"], 2);
    run(&mut host);
    assert_eq!(host.injected(), ["Pause(600s) 10", "Kill 12", "Kill 12", "undo 10"]);
    assert_eq!(host.status.injections[1].isr_recovery_ms, Some(5_000));

    let mut host = self::host(&[HOLD_10, "{action: MoveLeaders}"], 1);
    run(&mut host);
    host.expect_ending(Reason::Verified, "");
    assert_eq!(host.injected(), ["Pause(600s) 10", "maintain 2", "undo 10"]);
}

#[test]
fn held_steps_count_together_against_the_limits() {
    let mut host = self::host(&[HOLD_10, CRASH_12], 1);
    run(&mut host);
    host.expect_ending(Reason::DisruptionRefused, "brokers 10 and 12 with the held steps, and maxBrokers is 1");
    let now = Timestamp::from_second(host.seconds).unwrap();
    let undone = undo_for_audit(&mut host.status, &host.cluster, now);
    assert!(matches!(undone[..], [Effect::Undo { number: 1, .. }]), "{undone:?}");
    assert_eq!(undo_for_audit(&mut host.status, &host.cluster, now), []);

    let partition = PartitionRedundancy { topic: "t".into(), partition: 0, in_sync: vec![10, 11, 12], min_isr: 2 };
    for steps in [&[HOLD_10, CRASH_12][..], &["{action: Crash, target: {brokers: [10, 12]}}"]] {
        for (redundancy, words) in [
            (Some(Redundancy { voters: None, partitions: vec![partition.clone()] }), "with 1 in sync"),
            (None, "cannot rule out"),
        ] {
            let mut host = self::host(steps, 2);
            host.cluster.snapshot.redundancy = redundancy;
            run(&mut host);
            host.expect_ending(Reason::DisruptionRefused, words);
            assert!(!host.injected().contains(&"Kill 12"));
        }
    }
}

#[test]
fn a_held_step_that_is_over_before_the_next_begins_is_ineffective() {
    for held in ["{action: Freeze, duration: 2s, overlap: true}", "{action: Crash, overlap: true}"] {
        let mut host = host(&[held, CRASH_12], 2);
        host.cluster.downtime = 1;
        host.expect_ending(Reason::DisruptionIneffective, "was over before the step that it should overlap began");
        assert_eq!(host.injected().len(), 1);
    }
}

#[test]
fn a_held_broker_that_is_back_in_sync_has_lapsed_while_its_step_is_still_in_force() {
    let mut host = host(&[HOLD_10, CRASH_12], 2);
    host.cluster.downtime = 1;
    host.expect_ending(Reason::DisruptionIneffective, "was over before");
}

#[test]
fn a_held_step_hides_neither_a_silent_broker_nor_a_step_with_no_effect() {
    let mut host = self::host(&[HOLD_10, CRASH_12], 2);
    host.run_until(|status| status.injections.iter().any(|injection| injection.injected_at.is_some()));
    host.cluster.snapshot.brokers[1].is_silent = true;
    run(&mut host);
    host.expect_ending(Reason::DisruptionRefused, "broker 11 does not answer");

    let mut host = self::host(&[HOLD_10, "{action: Freeze, target: {broker: 10}, duration: 1s}"], 2);
    run(&mut host);
    host.expect_ending(Reason::DisruptionRefused, "could not show this step's effect");
}

#[test]
fn a_repeat_waits_for_its_target_although_a_held_step_has_the_same_one() {
    let mut host = host(&[HOLD_10, "{action: Crash, target: {broker: 10}, repeat: 2}"], 3);
    host.cluster.downtime = 20;
    host.run_until(|status| status.injections.get(1).is_some_and(|crash| crash.confirmed_at.is_some()));
    (0..10).for_each(|_| host.tick());
    assert_eq!((host.injected(), &host.status.ending), (vec!["Pause(600s) 10", "Kill 10"], &None));
}
