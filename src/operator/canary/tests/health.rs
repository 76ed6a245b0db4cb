use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::world::{World, healthy, yaml};
use crate::api::{CanaryState, DownBroker, Reason};

const STARTING: &str = "Starting Ready=Unknown Reconciling=True Available=Unknown";
const SILENT: &str = "RunnerSilent Ready=False Stalled=True Available=Unknown";

fn down(ids: impl IntoIterator<Item = i32>) -> CanaryState {
    let down_brokers = ids.into_iter().map(|id| DownBroker { id, message: "timed out".into() }).collect();
    CanaryState { down_brokers, ..healthy() }
}

#[test]
fn brokers_that_go_down_and_come_back_are_named_once() {
    let mut world = World::running();
    world.report(down([2]));
    assert_eq!(world.summary(), "BrokerDown Ready=False Stalled=True Available=False");
    assert_eq!((world.message(), world.status().brokers_up.as_deref()), ("broker 2 is down: timed out", Some("2/3")));
    assert_eq!(world.events, ["BrokerDown"]);
    assert_eq!((world.reconcile(), world.events.len()), (0, 0));

    world.report(down([2, 3]));
    assert_eq!((world.message(), world.events.len()), ("brokers 2, 3 are down", 1));
    world.report(CanaryState { problem: Some(Reason::Unreachable.because("no broker responded")), ..down(1..=3) });
    assert_eq!(world.events, ["Unreachable"]);
    world.report(down([3]));
    assert_eq!(world.events, ["BrokerDown", "BrokerUp", "BrokerUp"]);

    // Broker 3 was removed, and did not come back.
    world.report(CanaryState { brokers: vec![1, 2], ..healthy() });
    assert_eq!(world.events, ["Healthy"]);
    world.report(CanaryState { unavailable_partitions: vec![0], ..healthy() });
    assert_eq!(world.message(), "partition 0 is not acknowledging writes");
}

#[test]
fn the_status_of_a_huge_cluster_is_bounded() {
    let mut world = World::running();
    let ids = || (0..5_000).collect();
    world.report(CanaryState { brokers: ids(), unavailable_partitions: ids(), ..down(0..4_000) });
    assert!(world.message().ends_with("19 and 3980 more are down"), "{}", world.message());
    assert!(serde_json::to_string(world.status()).unwrap().len() < 8_000);
}

#[test]
fn a_pod_that_is_going_gone_outdated_or_restarted_is_not_shown_as_healthy() {
    let changes: [fn(&mut World); 4] = [
        |world| world.pod().pod.metadata.deletion_timestamp = Some(Time(jiff::Timestamp::MAX)),
        |world| world.observed.pods.clear(),
        |world| world.edit("cluster: {bootstrapServers: other}"),
        |world| {
            world.set_container("{ready: true, restartCount: 1, state: {running: {}}}");
            world.pod().state = Ok(None);
        },
    ];
    for change in changes {
        let mut world = World::running();
        change(&mut world);
        world.reconcile();
        assert_eq!((world.summary().as_str(), &world.status().brokers_up), (STARTING, &None));
    }
}

#[test]
fn a_rotated_log_changes_nothing_and_a_lasting_silence_does() {
    for (log, timeout) in [(Ok(None), 70), (Err("no route to the node".to_owned()), 15)] {
        let mut world = World::running();
        world.pod().state = log;
        world.observed.silence = Duration::from_secs(timeout - 1);
        assert_eq!(world.reconcile(), 0);
        world.observed.silence = Duration::from_secs(timeout);
        world.reconcile();
        assert_eq!((world.summary().as_str(), world.events.len()), (SILENT, 1));

        // A new operator has not timed the silence yet.
        world.observed.silence = Duration::ZERO;
        assert_eq!(world.reconcile(), 0);
    }
}

#[test]
fn a_pod_that_cannot_run_says_why() {
    for (container, reason, words) in [
        ("state: {waiting: {reason: ErrImagePull, message: not found}}", "ImageUnavailable", "not found"),
        ("state: {terminated: {exitCode: 137, reason: OOMKilled}}", "OutOfMemory", "limits.memory"),
        ("{state: {waiting: {}}, lastState: {terminated: {exitCode: 3, message: bad}}}", "RunnerFailed", "bad"),
        ("state: {running: {startedAt: '1969-01-01T00:00:00Z'}}", "RunnerSilent", "readiness probe"),
    ] {
        let mut world = World::running();
        world.set_container(container);
        world.reconcile();
        assert_eq!(world.summary(), format!("{reason} Ready=False Stalled=True Available=Unknown"));
        assert!(world.message().contains(words), "{}", world.message());
    }

    let mut world = World::running();
    let unschedulable = yaml("conditions: [{type: PodScheduled, status: 'False', message: no node}]");
    world.pod().pod.status = serde_json::from_value(unschedulable).unwrap();
    world.reconcile();
    assert_eq!(world.summary(), "Unschedulable Ready=Unknown Reconciling=True Available=Unknown");
    world.now += world.settings.start_timeout;
    world.reconcile();
    assert_eq!(world.summary(), "Unschedulable Ready=False Stalled=True Available=Unknown");

    world.observed.pods.clear();
    let refused = yaml("conditions: [{type: ReplicaFailure, status: 'True', message: exceeded quota}]");
    world.deployment().status = serde_json::from_value(refused).unwrap();
    world.reconcile();
    assert_eq!((world.status().reason.as_deref(), world.message()), (Some("NoPod"), "exceeded quota"));
}
