//! Network actions: when the operator adds, begins and ends an agent, and what it makes of the agent's reports.

use std::time::Duration;

use serde_json::{Value, from_value, json};

use super::{
    disruptions::{DISRUPTED, confirm, count, expect_ending, loading, status},
    world::World,
};
use crate::{
    api::{
        CANCEL_ANNOTATION, Peer, Reason,
        network::{AgentReport, AgentStage},
    },
    operator::{observe::Role, resources::network_agent},
};

const ISOLATE: &str = "action: Isolate, from: [Brokers, Controllers]";
const DELAY: &str = "action: Delay, delay: 100ms";
const DROP: &str = "action: DropPackets, percent: 1";

fn spec(step: &str) -> String {
    format!("disruptions: [{{{step}, after: 1s, duration: 20s}}]")
}

/// The agent has been added to the pod of broker 1.
fn injected(step: &str) -> World {
    let mut world = loading(World::new(&spec(step)));
    world.after(1, Role::Controller);
    confirm(&mut world, 0, DISRUPTED);
    assert_eq!(count(&world, "AddAgent"), 1, "{:?}", status(&world).ending);
    world
}

/// Shows the agent in this state, for one reconcile.
fn show_agent(world: &mut World, state: Value, report: Option<AgentReport>) {
    let name = network_agent::name(world.run(), 1);
    let container =
        json!({"name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    let namespace = world.broker_namespace();
    namespace.brokers[1].status.as_mut().unwrap().ephemeral_container_statuses =
        from_value(json!([container])).unwrap();
    namespace.agent_reports = report.map(|report| ((1, 1), report)).into_iter().collect();
    world.step(Role::Controller);
}

fn running() -> Value {
    json!({"running": {}})
}

fn exited(code: i32, log: &str) -> Value {
    json!({"terminated": {"exitCode": code, "message": log}})
}

/// 1,000 packets of Brokers and Controllers were hit as asked.
fn report(stage: AgentStage) -> AgentReport {
    AgentReport {
        source: Default::default(),
        stage,
        lasted: Duration::from_secs(20),
        selected: 1_000,
        with_data: [(Peer::Brokers, 500), (Peer::Controllers, 40)].into(),
        dropped: 10,
        delayed: 1_000,
        total_delay: Duration::from_secs(101),
        missed: 0,
    }
}

#[test]
fn an_agent_is_begun_once_ready_and_its_fault_is_over_only_with_its_last_report() {
    let mut world = injected(DELAY);
    show_agent(&mut world, running(), None);
    assert_eq!(count(&world, "CommandAgent"), 0);
    show_agent(&mut world, running(), Some(AgentReport::default()));
    let early = AgentReport { lasted: Duration::from_secs(1), ..report(AgentStage::InForce) };
    show_agent(&mut world, running(), Some(early));
    world.after(30, Role::Controller);
    let injection = &status(&world).injections[0];
    assert!(injection.confirmed_at.is_some() && injection.recovered_at.is_none());

    show_agent(&mut world, exited(0, ""), Some(report(AgentStage::Ended)));
    let injection = &status(&world).injections[0];
    let proof = "in 20 s of traffic between broker 1 and Brokers and Controllers, the agent held 1,000 packets for 101 ms on average";
    assert_eq!((injection.proof.as_deref(), injection.recovered_at.is_some()), (Some(proof), true));
    assert_eq!([count(&world, "AddAgent"), count(&world, "CommandAgent")], [1, 1]);
}

#[test]
fn a_fault_that_missed_is_ineffective_even_if_it_was_confirmed_at_first() {
    let ended = || report(AgentStage::Ended);
    let cases = [
        (ISOLATE, AgentReport { with_data: [(Peer::Controllers, 9)].into(), ..ended() }, "no data with Brokers"),
        (DELAY, AgentReport { with_data: [].into(), ..ended() }, "no data with Brokers, Controllers or Clients"),
        (DELAY, AgentReport { missed: 11, ..ended() }, "11 of 1,000 packets passed with no delay"),
        (DELAY, AgentReport { total_delay: Duration::from_secs(123), ..ended() }, "for 123 ms on average"),
        (DELAY, AgentReport { delayed: 0, ..ended() }, "held no packet"),
        (DROP, AgentReport { dropped: 0, ..ended() }, "dropped none of 1,000 packets"),
    ];
    for (step, last_report, words) in cases {
        let mut world = injected(step);
        show_agent(&mut world, running(), Some(report(AgentStage::InForce)));
        assert!(status(&world).injections[0].proof.is_some());
        show_agent(&mut world, exited(0, ""), Some(last_report));
        expect_ending(&world, Reason::DisruptionIneffective, words);
    }
}

#[test]
fn an_agent_that_gives_up_dies_or_never_starts_ends_the_disruptions() {
    let mut world = injected(ISOLATE);
    show_agent(&mut world, exited(3, "error: the node's kernel refused the rules\n"), None);
    expect_ending(&world, Reason::DisruptionRefused, "gave up: the node's kernel refused the rules");

    let mut world = injected(ISOLATE);
    show_agent(&mut world, exited(137, ""), Some(report(AgentStage::InForce)));
    expect_ending(&world, Reason::DisruptionIneffective, "ended with code 137");

    let mut world = injected(ISOLATE);
    show_agent(&mut world, json!({"waiting": {"reason": "ImagePullBackOff"}}), None);
    assert_eq!(status(&world).ending, None);
    world.after(71, Role::Controller);
    expect_ending(&world, Reason::DisruptionRefused, "has not started: ImagePullBackOff");
}

#[test]
fn a_cancel_ends_the_fault_even_if_the_broker_has_restarted() {
    let mut world = injected(ISOLATE);
    show_agent(&mut world, running(), Some(report(AgentStage::InForce)));
    let containers = world.broker_namespace().brokers[1].status.as_mut().unwrap().container_statuses.as_mut();
    containers.unwrap()[0].container_id = Some("second".into());
    world.observed.test.metadata.annotations = Some([(CANCEL_ANNOTATION.into(), "1".into())].into());
    world.rest(Role::Controller);
    assert_eq!(count(&world, "CommandAgent"), 1);
}

#[test]
fn a_fault_that_could_hit_a_node_or_stall_a_leader_is_refused() {
    let cases = [
        (ISOLATE, true, "has hostNetwork"),
        ("action: Isolate, from: [Clients]", false, "add Controllers to from"),
        ("action: Delay, delay: 2s", false, "lower delay to 1s"),
        ("action: DropPackets, percent: 11, from: [Brokers]", false, "lower percent to 10"),
    ];
    for (step, host_network, words) in cases {
        let mut world = loading(World::new(&spec(step)));
        world.broker_namespace().brokers[1].spec.as_mut().unwrap().host_network = Some(host_network);
        world.after(1, Role::Controller);
        expect_ending(&world, Reason::DisruptionRefused, words);
        assert_eq!(count(&world, "AddAgent"), 0);
    }
}
