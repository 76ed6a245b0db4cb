use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use super::world::{World, healthy};
use crate::api::{ACKNOWLEDGE_ANNOTATION, CanaryState, CanaryViolation, Reason, Violation, text::MESSAGE_LIMIT};

/// A state with a violation at each of these seconds.
fn found(seconds: impl IntoIterator<Item = i64>) -> CanaryState {
    let violation = |second| CanaryViolation {
        found_at: Timestamp::from_second(second).unwrap(),
        topic: "t".into(),
        violation: Violation::new(Reason::DataLoss, "all records", "3 records are missing"),
    };
    CanaryState { violations: seconds.into_iter().map(violation).collect(), ..healthy() }
}

fn acknowledge(world: &mut World, value: &str) {
    world.observed.canary.annotations_mut().insert(ACKNOWLEDGE_ANNOTATION.into(), value.into());
    world.reconcile();
}

fn numbers(world: &World) -> Vec<u64> {
    world.status().violations.iter().map(|listed| listed.number).collect()
}

#[test]
fn a_violation_is_copied_once_and_stays_until_it_is_acknowledged() {
    let mut world = World::running();
    world.report(found([1]));
    assert_eq!(world.summary(), "DataLoss Ready=False Stalled=True Available=True");
    assert_eq!(world.events, ["DataLoss"]);
    let command = "kubectl -n n annotate --overwrite kafkacanary prod kafkatest.dev/acknowledge=1";
    assert!(world.message().ends_with(command), "{}", world.message());
    assert_eq!(world.reconcile(), 0);

    // The container restarts, the spec is refused, and the pod is replaced.
    world.pod().state_before_restart = Some(found([1]));
    world.report(healthy());
    world.edit("cluster: {}");
    world.observed.pods.clear();
    world.edit("cluster: {bootstrapServers: other}");
    world.add_pod();
    world.report(found([2]));
    assert_eq!((numbers(&world), world.status().unacknowledged_violations), (vec![1, 2], Some(2)));

    acknowledge(&mut world, "1");
    assert_eq!((numbers(&world), world.status().unacknowledged_violations), (vec![2], Some(1)));
    acknowledge(&mut world, " 2\n");
    assert_eq!(world.summary(), "Healthy Ready=True Available=True");
    world.observed.canary.annotations_mut().clear();
    assert_eq!(world.reconcile(), 0);
}

#[test]
fn no_annotation_hides_a_violation_that_comes_after_it() {
    for value in ["0", "1", "2", "3", "999", "18446744073709551615", "-1", "all", ""] {
        let mut world = World::running();
        acknowledge(&mut world, value);
        for count in 1..=4 {
            world.report(found(1..=count));
            world.reconcile();
            assert_eq!(world.status().unacknowledged_violations, Some(count as u32), "{value}");
        }
        let newest = numbers(&world)[3].to_string();
        acknowledge(&mut world, &newest);
        assert_eq!(world.status().unacknowledged_violations, Some(0), "{value}");
    }
    let mut world = World::running();
    world.report(found([1]));
    acknowledge(&mut world, "999");
    assert!(world.message().starts_with("the acknowledge annotation names no violation"), "{}", world.message());
}

#[test]
fn the_last_words_of_a_pod_or_a_container_count() {
    let mut world = World::running();
    world.pod().pod.metadata.deletion_timestamp = Some(Time(world.now));
    world.pod().state = Ok(Some(found([1])));
    world.add_pod();
    world.pod().state_before_restart = Some(found([2]));
    world.report(found([3]));
    assert_eq!(numbers(&world), [1, 2, 3]);
}

#[test]
fn endless_violations_are_each_counted_once_in_a_bounded_status() {
    let mut world = World::running();
    world.pod().state_before_restart = Some(found([0]));
    for newest in 1..=300 {
        world.report(found((newest - 15).max(1)..=newest));
    }
    assert_eq!(world.status().unacknowledged_violations, Some(301));
    assert_eq!(numbers(&world), (286..=301).collect::<Vec<_>>());
    assert!(serde_json::to_string(world.status()).unwrap().len() < 8_000);
    acknowledge(&mut world, "299");
    assert_eq!(world.status().unacknowledged_violations, Some(2));
}

#[test]
fn the_command_fits_in_the_message_with_the_longest_names() {
    let mut world = World::new("cluster: {bootstrapServers: a}");
    world.observed.canary.metadata.name = Some("a".repeat(253));
    world.observed.canary.metadata.namespace = Some("n".repeat(63));
    world.start();
    let mut state = found([1]);
    state.violations[0].violation.actual = "x".repeat(5_000);
    world.report(state);
    assert!(world.message().ends_with("acknowledge=1") && world.message().len() <= MESSAGE_LIMIT);
}
