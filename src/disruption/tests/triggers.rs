//! Steps that wait for a condition, and followers as targets.

use super::*;
use crate::plan::Plan;

fn in_sandbox(steps: &str) -> Host {
    let spec = format!("{{cluster: {{sandbox: {{}}}}, disruptions: [{steps}], disruptionOptions: {{patience: 30s}}}}");
    let mut host = Host::new(CRASH);
    host.plan = Plan::new(&serde_saphyr::from_str(&spec).unwrap()).unwrap().disruptions.unwrap();
    host.cluster.max_brokers = 3;
    host.cluster.snapshot.in_sync = vec![(0, vec![10, 11, 12])];
    host
}

fn run_for(host: &mut Host, seconds: u32) {
    (0..seconds).for_each(|_| host.tick());
}

#[test]
fn a_step_waits_for_its_records_until_patience_runs_out() {
    let mut host = in_sandbox("{action: Crash, after: 1s, when: {acknowledged: 2000}}");
    host.expect_ending(Reason::Verified, "1 disruption");
    // This load has 100 records a second, and the mark takes a second.
    assert_eq!(host.status.injections[0].selected_at.unwrap().as_second(), 21);

    let mut host = in_sandbox("{action: Crash, after: 1s, when: {acknowledged: 9000}}");
    host.expect_ending(Reason::DisruptionRefused, "3,100 of 9,000 records are acknowledged");
    assert!(host.effects.is_empty());
}

#[test]
fn a_request_is_held_until_its_step_has_taken_effect_and_never_serves_two_steps() {
    let first = "{action: Crash, target: {followerOf: 0}, after: 1s, when: {request: produce}, overlap: true}";
    let mut host = in_sandbox(&format!("{first}, {{action: Crash, when: {{request: produce}}}}"));
    host.cluster.downtime = 100;
    run_for(&mut host, 10);
    assert!(host.effects.is_empty());
    host.cluster.is_holding_request = true;
    run_for(&mut host, 10);
    assert_eq!(host.injected(), ["Kill 10", "release"]);
    host.cluster.is_holding_request = true;
    run_for(&mut host, 3);
    assert_eq!(host.injected(), ["Kill 10", "release", "Kill 11", "release"]);
}

#[test]
fn a_step_after_a_held_one_waits_for_the_isr_and_for_time() {
    let held = "{action: Freeze, target: {followerOf: 0}, after: 1s, overlap: true}";
    for (when, shrinks_to, is_carried_out) in
        [("inSync: 1", 2, false), ("inSync: 1", 1, true), ("elapsed: 1m", 1, false), ("elapsed: 9s", 1, true)]
    {
        let mut host = in_sandbox(&format!("{held}, {{action: Crash, when: {{{when}}}}}"));
        host.cluster.downtime = 100;
        run_for(&mut host, 10);
        assert_eq!(host.injected(), ["Pause(600s) 10"]);
        host.cluster.snapshot.in_sync[0].1.truncate(shrinks_to);
        run_for(&mut host, 10);
        assert_eq!(host.injected().contains(&"Kill 11"), is_carried_out, "{when}");
    }
}

#[test]
fn a_follower_that_is_no_coordinator_comes_first() {
    for (coordinator, isr, target) in [(10, vec![10, 11, 12], 12), (12, vec![10, 11, 12], 10), (10, vec![10, 11], 10)] {
        let mut host = in_sandbox("{action: Crash, target: {followerOf: 0}}");
        host.cluster.snapshot.transaction_coordinator = Some(coordinator);
        host.cluster.snapshot.in_sync = vec![(0, isr)];
        host.run_until_selected();
        assert_eq!(host.status.injections[0].targets[0].broker, target);
    }
    let mut host = in_sandbox("{action: Crash, target: {followerOf: 0}}");
    host.cluster.snapshot.in_sync = vec![(0, vec![11])];
    host.expect_ending(Reason::DisruptionRefused, "no follower in sync");
}
