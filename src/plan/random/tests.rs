use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};

use super::{
    RandomSchedule,
    draw::ACTIONS,
    schedule::{expected_length, injections},
};
use crate::{
    api::{Action, DisruptionSpec, MAX_INJECTIONS, Peer, Spec},
    plan::{Plan, tests::spec},
};

/// A sandbox's fields, and the rest of a spec.
const TESTS: [(&str, &str); 10] = [
    ("", ""),
    ("controllers: 2", "consumer: {assign: true}"),
    ("controllers: 3", "producer: {transactions: {}}"),
    ("brokers: 4", "topic: {partitions: 1}"),
    ("brokers: 9, controllers: 5", "client: Native"),
    ("config: {broker.session.timeout.ms: 9000, log.flush.offset.checkpoint.interval.ms: 1}", "topic: {name: orders}"),
    ("", "topic: {replicationFactor: 1}"),
    ("", "load: {keys: {count: 3}, rate: unlimited}"),
    ("", "type: Model, load: {records: 900000}"),
    ("", "producer: {transactions: {exactlyOnce: true}}"),
];

fn random((sandbox, rest): (&str, &str), options: &str) -> Value {
    let mut spec = spec(&format!("cluster: {{sandbox: {{{sandbox}}}}}\ndisruptionOptions: {{random: {{{options}}}}}"));
    spec.as_object_mut()
        .unwrap()
        .extend(serde_saphyr::from_str::<serde_json::Map<_, _>>(&format!("{{{rest}}}")).unwrap());
    spec
}

fn steps(spec: &Value) -> Vec<DisruptionSpec> {
    let mut spec = Spec::decode(spec).unwrap();
    RandomSchedule::expand(&mut spec).unwrap().unwrap();
    spec.disruptions
}

fn hits_controller(step: &DisruptionSpec) -> bool {
    step.target.as_ref().is_some_and(|target| target.controller.is_some())
}

fn is_failure(step: &DisruptionSpec) -> bool {
    !step.action.is_maintenance() && step.action != Action::Delay
}

fn check_survivable(steps: &[DisruptionSpec], plan: &Plan) {
    let sandbox = plan.sandbox.as_ref().unwrap();
    for together in steps.chunk_by(|step, _| step.overlap) {
        let (controllers, brokers): (Vec<_>, Vec<_>) =
            together.iter().filter(|step| is_failure(step)).partition(|step| hits_controller(step));
        let spare_controllers = if sandbox.controllers == 1 { 1 } else { (sandbox.controllers as usize - 1) / 2 };
        assert!(brokers.len() <= 1 && controllers.len() <= spare_controllers, "{together:?}");
        let loses_disk = together.iter().any(|step| matches!(step.action, Action::PowerLoss | Action::WipeDisk));
        assert!(controllers.is_empty() || !loses_disk, "{together:?}");
    }
    for step in steps.iter().filter(|step| step.action == Action::CrashZone) {
        let zone = step.target.as_ref().unwrap().zone.as_deref();
        assert_eq!(sandbox.broker_ids().filter(|&id| Some(crate::plan::sandbox::rack(id)) == zone).count(), 1);
    }
}

fn check_confirmable(steps: &[DisruptionSpec], plan: &Plan) {
    let sandbox = plan.sandbox.as_ref().unwrap();
    for step in steps {
        if step.action == Action::Freeze && !step.overlap {
            assert!(step.duration.unwrap().0 >= sandbox.session_timeout() + Duration::from_secs(2), "{step:?}");
        }
        if step.from.iter().flatten().any(|&peer| peer == Peer::Clients) {
            assert!(step.target.as_ref().unwrap().leader_of.is_some(), "{step:?}");
        }
        let holds_the_only_controller = step.overlap && is_failure(step) && hits_controller(step);
        assert!(!holds_the_only_controller || sandbox.controllers > 1, "{step:?}");
    }
}

#[test]
fn every_schedule_is_valid_survivable_confirmable_and_about_as_long_as_asked() {
    let (mut actions, mut fields) = (BTreeSet::new(), BTreeSet::new());
    for (seed, test) in (0..300).zip(TESTS.into_iter().cycle()) {
        let seconds = [20, 60, 600][seed % 3];
        let mut spec = random(test, &format!("seed: {seed}, duration: {seconds}s"));
        let (steps, plan) = (steps(&spec), Plan::new(&spec).unwrap());
        check_survivable(&steps, &plan);
        check_confirmable(&steps, &plan);

        let brokers = plan.sandbox.as_ref().unwrap().brokers;
        assert!(steps.iter().map(|step| injections(step, brokers)).sum::<u32>() as usize <= MAX_INJECTIONS);
        let length = expected_length(&steps, brokers).as_secs();
        let is_one_draw = steps.chunk_by(|step, _| step.overlap).count() == 1;
        assert!((length <= seconds || is_one_draw) && length + 30 >= seconds, "{length} s for {spec}");

        // As a person's steps, they meet every rule.
        spec["disruptionOptions"].take();
        spec["disruptions"] = json!(steps);
        assert_eq!(Plan::new(&spec).unwrap().workload_key(), plan.workload_key());

        for step in &steps {
            actions.insert(format!("{:?}", step.action));
            fields.extend(
                step.target.iter().flat_map(|target| json!(target).as_object().unwrap().clone()).map(|(name, _)| name),
            );
            fields.extend(step.overlap.then(|| "overlap".to_owned()));
        }
    }
    assert_eq!(actions.len(), ACTIONS.len());
    assert!(fields.iter().eq(["broker", "controller", "coordinator", "followerOf", "leaderOf", "overlap", "zone"]));
}

#[test]
fn the_steps_depend_on_the_seed_and_not_on_the_order_of_the_actions() {
    let drawn = |options| json!(steps(&random(TESTS[0], options)));
    let first = drawn("seed: 7, actions: [Crash, Freeze]");
    assert_eq!(first, drawn("seed: 7, actions: [Freeze, Crash, Crash]"));
    assert_ne!(first, drawn("seed: 8, actions: [Crash, Freeze]"));
    assert!(first.as_array().unwrap().iter().all(|step| step["action"] == "Crash" || step["action"] == "Freeze"));
}

#[test]
fn what_cannot_be_drawn_is_refused_with_its_fix() {
    let cases = [
        (("", ""), "duration: 11m", "duration: must be from 20s to 10m, since a run has at most 16 steps"),
        (("", ""), "actions: []", "random.actions: "),
        (("", ""), "actions: [Crash, Upgrade]", "actions: remove Upgrade: it is never drawn"),
        (("", ""), "actions: [Command]", "actions: remove Command"),
        (("", "consumer: {assign: true}"), "actions: [RestartConsumers]", "RestartConsumers needs a group"),
        (("brokers: 6", ""), "actions: [CrashZone]", "each zone has several brokers"),
        (("", "type: Spike"), "duration: 2m", "spec.load: takes 60 s, and the random schedule about 2 min"),
    ];
    for (test, options, words) in cases {
        let error = Plan::new(&random(test, options)).unwrap_err().0;
        assert!(error.contains(words), "{options}: {error}");
    }
}
