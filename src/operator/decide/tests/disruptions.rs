//! The operator as the host of the disruption sequence: the Lease, the health probe, and the brokers' pods.

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, from_value, json};

use super::world::{World, inconclusive};
use crate::{
    api::{
        CANCEL_ANNOTATION, Command, DisruptionPhase, DisruptionStatus, Mark, Reason, Verdict,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    disruption::Obstacle,
    operator::{
        broker_pods::{BrokerNamespace, lease},
        observe::{Role, Runner},
        pod_refusal::PodRefusal,
    },
};

const CRASH: &str = "disruptions: [{action: Crash, after: 1s}]";
pub const DISRUPTED: DisruptionPhase = DisruptionPhase::Disrupted { number: 1 };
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

/// As Strimzi's Drain Cleaner does.
fn mark_for_roll(pod: &mut Pod) {
    pod.metadata.annotations = Some([("strimzi.io/manual-rolling-update".into(), "true".into())].into());
}

pub fn status(world: &World) -> &DisruptionStatus {
    world.run().disruptions.as_ref().unwrap()
}

pub fn count(world: &World, write: &str) -> usize {
    world.done.iter().filter(|done| *done == write).count()
}

fn mark(phase: DisruptionPhase) -> Option<Command> {
    Some(Command::Mark(Mark::new(phase, 0)))
}

/// Appends progress to a runner's log, as any release writes it.
pub fn confirm(world: &mut World, runner: usize, phase: DisruptionPhase) {
    let progress = json!({
        "reason": "Producing", "message": "producing", "stretch": phase.index(),
        "cluster": {"id": "id", "brokers": 3}, "records": {"sent": 7, "acked": 7},
    });
    world.append(runner, json!({"progress": progress}));
    world.rest(Role::Controller);
}

/// Every runner has begun its load, and the first disruption is due in a second.
pub fn loading(mut world: World) -> World {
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
    let cases: [(Change, &str); 5] = [
        (|namespace| mark_for_roll(&mut namespace.brokers[0]), "Strimzi is about to roll pod k-0"),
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

/// The eviction of broker 1 has been refused, and its pod marked for a roll.
fn deferred_by_drain_cleaner() -> World {
    let mut world = loading(World::new("disruptions: [{action: Evict, after: 1s}]"));
    world.after(1, Role::Controller);
    world.observed.failed_broker_write =
        Some(Obstacle::Temporary("The pod will be rolled by the Strimzi Cluster Operator".into()));
    confirm(&mut world, 0, DISRUPTED);
    world.observed.failed_broker_write = None;
    mark_for_roll(&mut world.broker_namespace().brokers[1]);
    world.after(1, Role::Controller);
    world
}

pub fn expect_ending(world: &World, reason: Reason, words: &str) {
    let ending = status(world).ending.as_ref().unwrap();
    assert!(ending.reason == reason && ending.message.contains(words), "{ending:?}");
}

#[test]
fn an_eviction_that_drain_cleaner_defers_is_awaited_past_strimzis_reconciliation() {
    let mut world = deferred_by_drain_cleaner();
    world.after(125, Role::Controller);
    assert!(world.status().message.as_ref().unwrap().contains("Strimzi rolls the pod"));

    let namespace = world.broker_namespace();
    namespace.brokers[1] = broker_pod(1, "second", Value::Null);
    namespace.brokers[1].metadata.uid = Some("replacement".into());
    namespace.snapshot.as_mut().unwrap().brokers[1].out_ms = 4_000;
    world.after(1, Role::Controller);
    confirm(&mut world, 0, RECOVERED);
    world.after(1, Role::Controller);
    expect_ending(&world, Reason::Verified, "recovered from 1 disruption");
    assert_eq!([count(&world, "Evict"), count(&world, "WithdrawRoll")], [0, 0]);
    assert_eq!(status(&world).injections[0].deferred, Some(true));
}

#[test]
fn a_deferred_eviction_is_withdrawn_if_it_becomes_unsafe_or_late_or_the_run_ends() {
    let mut unsafe_now = deferred_by_drain_cleaner();
    unsafe_now.broker_namespace().snapshot.as_mut().unwrap().brokers[1].outage = Some("hurt".into());
    unsafe_now.after(1, Role::Controller);
    expect_ending(&unsafe_now, Reason::DisruptionRefused, "was withdrawn: it would hurt");

    let mut late = deferred_by_drain_cleaner();
    late.after(301, Role::Controller);
    expect_ending(&late, Reason::DisruptionIneffective, "had not begun after 5 min");

    let mut ended = deferred_by_drain_cleaner();
    *ended.runner() = Runner::default();
    ended.rest(Role::Controller);
    assert_eq!([unsafe_now, late, ended].map(|world| count(&world, "WithdrawRoll")), [1; 3]);
}

#[test]
fn a_broker_is_matched_to_its_pod_by_any_spelling_of_either_address() {
    for (host, is_matched) in
        [("10.0.0.1", true), ("fd00:0:0:0:0:0:0:A", true), ("[fd00::a]", true), ("fd00::b", false)]
    {
        let mut world = loading(World::new(CRASH));
        let namespace = world.broker_namespace();
        namespace.brokers[1].status.as_mut().unwrap().pod_ips =
            from_value(json!([{"ip": "10.0.0.1"}, {"ip": "fd00::a"}])).unwrap();
        namespace.snapshot.as_mut().unwrap().brokers[1].host = host.into();
        world.after(1, Role::Controller);
        assert_eq!(world.command(0) == mark(DISRUPTED), is_matched, "{host}");
    }
}

#[test]
fn a_quota_that_refuses_the_probe_ends_the_disruptions_at_once_unless_it_is_only_used_up() {
    let refused = |message: &str| {
        let mut world = loading(World::new(CRASH));
        let job = format!("kafkatest-{}-probe", world.run().id);
        let namespace = world.broker_namespace();
        namespace.snapshot = None;
        namespace.pod_refusals.insert(job, PodRefusal(message.into()));
        world.after(1, Role::Controller);
        world
    };
    let world = refused("failed quota: q: must specify limits.cpu for: runner");
    expect_ending(&world, Reason::DisruptionRefused, "limits.cpu for: runner; set that in pod.resources");
    let world = refused("exceeded quota: q");
    assert!(status(&world).ending.is_none() && world.status().message.as_ref().unwrap().contains("exceeded quota"));
}

#[test]
fn maintenance_needs_no_grant_and_a_command_is_refused() {
    let mut world = World::new("disruptions: [{action: Reassign, after: 1s}]");
    world.container(json!({"running": {"startedAt": world.now}}));
    confirm(&mut world, 0, DisruptionPhase::Steady { completed: 0 });
    world.after(1, Role::Controller);
    confirm(&mut world, 0, DISRUPTED);
    world.after(1, Role::Controller);
    let command = world.observed.pods().next().and_then(crate::operator::pod_status::command);
    assert_eq!(command, Some(Command::Mark(Mark { maintenance: Some(1), ..Mark::new(DISRUPTED, 0) })));
    assert_eq!((status(&world).cluster.as_str(), count(&world, "AcquireLease")), ("", 0));

    let world = World::new("disruptions: [{action: Command, command: [reboot]}]");
    assert_eq!((world.outcome(), &world.observed.job), (inconclusive(Reason::InvalidSpec), &None));
}

#[test]
fn a_freeze_is_undone_once_when_the_load_is_finished_early() {
    let mut world = loading(World::new("disruptions: [{action: Freeze, after: 1s, duration: 10m}]"));
    world.after(1, Role::Controller);
    confirm(&mut world, 0, DISRUPTED);
    world.after(1, Role::Controller);
    assert_eq!(count(&world, "Exec"), 1);
    world.observed.test.metadata.annotations = Some([(crate::api::FINISH_ANNOTATION.into(), "1".into())].into());
    (0..3).for_each(|_| world.after(1, Role::Controller));
    assert_eq!(count(&world, "Exec"), 2);
}
