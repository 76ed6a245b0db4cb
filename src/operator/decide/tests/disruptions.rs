//! The operator as the host of the disruption sequence: the Lease, the health probe, and the brokers' pods.

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, from_value, json};

use super::world::{World, inconclusive};
use crate::{
    api::{
        CANCEL_ANNOTATION, Command, DisruptionPhase, DisruptionStatus, Mark, Reason, Verdict,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    operator::{
        broker_pods::{BrokerNamespace, lease},
        observe::{Role, Runner},
    },
};

const CRASH: &str = "disruptions: [{action: Crash, after: 1s}]";
const DISRUPTED: DisruptionPhase = DisruptionPhase::Disrupted { number: 1 };
const RECOVERED: DisruptionPhase = DisruptionPhase::Steady { completed: 1 };

/// Brokers 0, 1 and 2 are pods k-0, k-1 and k-2. Broker 1 leads partition 0.
fn start_brokers(world: &mut World) {
    let broker = |id: i32| BrokerSnapshot { id, host: format!("k-{id}.all.kafka.svc"), ..BrokerSnapshot::default() };
    let namespace = world.broker_namespace();
    namespace.brokers = (0..3).map(|id| broker_pod(id, "first", Value::Null)).collect();
    namespace.snapshot = Some(ClusterSnapshot {
        cluster_id: "id".into(),
        has_topic: true,
        brokers: (0..3).map(broker).collect(),
        leaders: vec![(0, 1)],
        ..ClusterSnapshot::default()
    });
}

fn broker_pod(id: i32, container_id: &str, last_state: Value) -> Pod {
    let container = json!({
        "name": "kafka", "containerID": container_id, "image": "", "imageID": "", "ready": true, "restartCount": 0,
        "state": {"running": {}}, "lastState": last_state,
    });
    let pod = json!({
        "metadata": {"name": format!("k-{id}"), "namespace": "kafka", "uid": format!("uid-{id}")},
        "spec": {"subdomain": "all", "containers": []},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]},
    });
    from_value(pod).unwrap()
}

/// Broker 1 has been killed and restarted, and was out of sync for 4 s.
fn restart_leader(world: &mut World) {
    let namespace = world.broker_namespace();
    namespace.brokers[1] = broker_pod(1, "second", json!({"terminated": {"containerID": "first", "exitCode": 137}}));
    namespace.snapshot.as_mut().unwrap().brokers[1].out_ms = 4_000;
    world.after(1, Role::Controller);
}

fn status(world: &World) -> &DisruptionStatus {
    world.run().disruptions.as_ref().unwrap()
}

fn count(world: &World, write: &str) -> usize {
    world.done.iter().filter(|done| *done == write).count()
}

fn mark(phase: DisruptionPhase) -> Option<Command> {
    Some(Command::Mark(Mark::new(phase, 0)))
}

/// Appends progress to a runner's log, as any release writes it.
fn confirm(world: &mut World, runner: usize, phase: DisruptionPhase) {
    let progress = json!({
        "reason": "Producing", "message": "producing", "stretch": phase.index(),
        "cluster": {"id": "id", "brokers": 3}, "records": {"sent": 7, "acked": 7},
    });
    world.append(runner, json!({"progress": progress}));
    world.rest(Role::Controller);
}

/// Every runner has begun its load, and the first disruption is due in a second.
fn loading(mut world: World) -> World {
    start_brokers(&mut world);
    world.container(json!({"running": {"startedAt": world.now}}));
    world.order_load();
    for runner in 0..world.observed.runners.len() {
        confirm(&mut world, runner, DisruptionPhase::Steady { completed: 0 });
    }
    world
}

#[test]
fn a_run_waits_for_the_lease_of_another_and_is_refused_if_it_cannot_read_it() {
    let mut world = World::new("schedule: '0 * * * *'");
    world.broker_namespace().lease = Some(lease::build("other".into(), None, world.now));
    world.edit(CRASH);
    world.after(59, Role::Controller);
    assert_eq!((world.status().reason, &world.observed.job), (Some(Reason::Queued), &None));

    world.observed.broker_namespace = Some(Err("forbidden".into()));
    world.after(0, Role::Controller);
    world.after(300, Role::Controller);
    assert_eq!(world.status().verdict, None);
    world.after(1, Role::Controller);
    assert_eq!(world.outcome(), inconclusive(Reason::DisruptionRefused));
}

#[test]
fn a_crash_is_confirmed_although_the_kubelet_has_forgotten_the_exit_code() {
    let mut world = loading(World::new(CRASH));
    world.after(1, Role::Controller);
    confirm(&mut world, 0, DISRUPTED);
    let namespace = world.broker_namespace();
    namespace.brokers[1] = broker_pod(1, "second", Value::Null);
    namespace.snapshot.as_mut().unwrap().brokers[1].out_ms = 4_000;
    world.after(1, Role::Controller);
    assert!(status(&world).injections[0].proof.as_ref().unwrap().contains("broker 1 was restarted"));
}

#[test]
fn pods_that_do_not_match_the_brokers_hold_a_disruption_back() {
    type Change = fn(&mut BrokerNamespace);
    let cases: [(Change, &str); 4] = [
        (|namespace| namespace.brokers[0].metadata.namespace = Some("other".into()), "not one of the pods"),
        (|namespace| namespace.brokers.push(broker_pod(3, "first", Value::Null)), "k-3, which is not a broker"),
        (|namespace| namespace.brokers[2].status = None, "k-2 is not Ready"),
        (|namespace| namespace.snapshot = None, "the health probe has not reported"),
    ];
    for (change, words) in cases {
        let mut world = loading(World::new(CRASH));
        change(world.broker_namespace());
        world.after(1, Role::Controller);
        let message = world.status().message.as_ref().unwrap();
        assert!(message.contains(words), "{message}");
        assert_ne!(world.command(0), mark(DISRUPTED));
    }
}

#[test]
fn a_cancelled_run_resumes_its_frozen_broker_and_releases_the_lease() {
    let mut world = loading(World::new("disruptions: [{action: Freeze, after: 1s, duration: 1m}]"));
    world.after(1, Role::Controller);
    confirm(&mut world, 0, DISRUPTED);
    assert_eq!(count(&world, "Exec"), 1);

    world.observed.test.metadata.annotations = Some([(CANCEL_ANNOTATION.into(), "1".into())].into());
    world.rest(Role::Controller);
    assert_eq!(world.command(0), Some(Command::Cancel));
    *world.runner() = Runner::default();
    world.rest(Role::Controller);
    assert_eq!([count(&world, "Exec"), count(&world, "DeleteJobs"), count(&world, "ReleaseLease")], [2, 1, 1]);
}

#[test]
fn a_mark_goes_to_every_worker_and_each_must_confirm_it() {
    let mut world = loading(World::new(&format!("{CRASH}\nload: {{workers: 3}}")));
    world.after(1, Role::Controller);
    assert_eq!([0, 1, 2].map(|worker| world.command(worker)), [mark(DISRUPTED); 3]);
    confirm(&mut world, 0, DISRUPTED);
    confirm(&mut world, 1, DISRUPTED);
    world.after(10, Role::Controller);
    assert_eq!(status(&world).injections, []);
    confirm(&mut world, 2, DISRUPTED);
    assert_eq!(count(&world, "Exec"), 1);

    restart_leader(&mut world);
    (0..3).for_each(|worker| confirm(&mut world, worker, RECOVERED));
    world.after(1, Role::Controller);
    assert_eq!([0, 1, 2].map(|worker| world.command(worker)), [Some(Command::Finish); 3]);
    (0..3).for_each(|worker| world.end_worker(worker, None));
    assert_eq!(world.outcome(), (Some(Verdict::Passed), Some(Reason::Verified)));
    assert_eq!(world.status().figures.disruptions[0].isr_recovery_ms, Some(4_000));
}

#[test]
fn nothing_is_injected_once_a_worker_has_died() {
    let mut world = loading(World::new(&format!("{CRASH}\nload: {{workers: 2}}")));
    world.after(1, Role::Controller);
    confirm(&mut world, 0, DISRUPTED);
    world.set_container(0, &json!({"terminated": {"exitCode": 137}}));
    confirm(&mut world, 1, DISRUPTED);
    assert_eq!((count(&world, "Exec"), world.command(1)), (0, Some(Command::Finish)));
}

#[test]
fn a_single_workers_clean_evidence_passes_only_if_the_disruptions_were_completed() {
    let mut world = loading(World::new(CRASH));
    assert_eq!(world.command(0), None);
    world.end_worker(0, None);
    assert_eq!(world.outcome(), inconclusive(Reason::DisruptionIneffective));
    assert!(world.observed.cleanup_job.is_some());
}

/// The released operator gave a run with disruptions a lone runner, which judges the load by itself.
#[test]
fn a_released_runner_that_is_being_disrupted_during_an_upgrade_ends_with_its_verdict() {
    for (max_recovery, expected) in [("5s", Reason::Verified), ("3s", Reason::RecoveryTooSlow)] {
        let spec =
            format!("disruptions: [{{action: Crash, after: 1s, thresholds: {{maxIsrRecovery: {max_recovery}}}}}]");
        let mut world = World::new(&spec);
        start_brokers(&mut world);
        world.set_container(0, &json!({"running": {"startedAt": world.now}}));
        let victim = json!({"broker": 1, "pod": "k-1", "uid": "uid-1", "container": "first", "outMs": 0});
        let strike =
            json!({"step": 0, "action": "Crash", "victims": [victim], "aimedAt": world.now, "struckAt": world.now});
        let mut stored = json!(world.run());
        stored["workers"] = Value::Null;
        stored["campaign"] = json!({"cluster": "k", "strikes": [strike]});
        world.observed.test.status.run = from_value(stored).unwrap();

        confirm(&mut world, 0, DISRUPTED);
        restart_leader(&mut world);
        assert_eq!(world.command(0).unwrap().to_text(), r#"{"mark":{"step":0,"stretch":2}}"#);
        confirm(&mut world, 0, RECOVERED);
        world.after(1, Role::Controller);
        assert!(status(&world).is_complete());
        assert_eq!(world.command(0), Some(Command::Finish));

        let measured = json!([{"step": 0, "action": "Crash", "produceStallMs": 1500.0}]);
        world.append(0, json!({"result": {"reason": "Verified", "message": "7 records", "disruptions": measured}}));
        world.container(json!({"terminated": {"exitCode": 0}}));
        assert_eq!(world.outcome(), (Some(expected.verdict()), Some(expected)));
        assert_ne!(world.status().verdict, Some(Verdict::Inconclusive));
        let injection = &world.status().figures.disruptions[0];
        assert_eq!((injection.impact.produce_stall_ms, injection.isr_recovery_ms), (Some(1_500.0), Some(4_000)));
        assert_eq!(count(&world, "Exec"), 0);
    }
}
