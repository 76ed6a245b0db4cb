//! A run whose brokers are in the runner's own pod.

use serde_json::{Value, json};

use super::world::{World, inconclusive};
use crate::{
    api::{CANCEL_ANNOTATION, Command, FINISH_ANNOTATION, Injection, Outcome, Reason, Verdict, events::Body},
    operator::{observe::Role, resources::run_jobs},
};

const DISRUPTED: &str = "cluster: {sandbox: {version: 3.9.1}}
disruptions: [{action: Isolate, duration: 9s}, {action: Reassign}, {action: Upgrade, version: 4.4.0}]";

fn pod(yaml: &str) -> Value {
    json!(World::new(yaml).observed.job.unwrap().spec.unwrap().template.spec)
}

#[test]
fn the_operator_leaves_the_disruptions_to_the_runner_and_shows_its_result() {
    let mut world = World::running(DISRUPTED);
    assert_eq!((&world.run().queue_entry, &world.run().disruptions), (&None, &None));
    world.after(600, Role::Controller);
    assert_eq!(world.command(0), None);

    let mut outcome = Outcome::from(Reason::Verified.because("so it went"));
    outcome.figures.disruptions.push(Injection { proof: Some("it was cut off".into()), ..Injection::default() });
    world.report(2, Body::Result(outcome.clone()));
    world.container(json!({"terminated": {"exitCode": 0}}));
    assert_eq!(world.outcome(), (Some(Verdict::Passed), Some(Reason::Verified)));
    assert_eq!(world.status().figures.disruptions, outcome.figures.disruptions);
    world.done.retain(|write| write != "StoreArchive");
    assert_eq!(world.done, ["CreateJob", "ReleaseJob", "DeleteJob"]);
    assert_eq!(world.run().settled, Some(true));
}

#[test]
fn a_runner_that_is_killed_leaves_nothing_to_clean_up() {
    let mut world = World::running(DISRUPTED);
    world.container(json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}}));
    assert_eq!(world.outcome(), inconclusive(Reason::OutOfMemory));
    assert!(world.observed.archive.report.as_ref().unwrap().outcome.leftovers.is_empty());
    assert!(world.status().leftovers.is_empty() && world.observed.cleanup_job.is_none());
    assert_eq!(world.run().settled, Some(true));
}

#[test]
fn a_sandbox_that_is_stopped_for_no_known_cause_is_told_of_its_disk_limit() {
    for (spec, is_told) in [(DISRUPTED, true), ("", false)] {
        let mut world = World::running(spec);
        world.end(Reason::Interrupted);
        assert_eq!(world.status().message.as_ref().unwrap().contains("sandbox.diskLimit, 10.0 GiB"), is_told);
    }
}

#[test]
fn cancel_and_finish_reach_the_runner() {
    for (annotation, command) in [(CANCEL_ANNOTATION, Command::Cancel), (FINISH_ANNOTATION, Command::Finish)] {
        let mut world = World::running(DISRUPTED);
        world.observed.test.metadata.annotations = Some([(annotation.into(), "1".into())].into());
        world.rest(Role::Controller);
        assert_eq!(world.command(0), Some(command));
    }
}

#[test]
fn a_version_with_no_image_names_the_value_to_set_and_a_command_stays_refused() {
    let upgrade =
        |version| format!("cluster: {{sandbox: {{}}}}\ndisruptions: [{{action: Upgrade, version: {version}}}]");
    let cases = [
        (
            "cluster: {sandbox: {version: 3.6.1}}".to_owned(),
            "add \"3.6.1\" to the chart's sandbox.images, which lists 3.9.1, 4.4.0, 4.5.0",
        ),
        (upgrade("4.6.0"), "spec.disruptions[0].version: the install has no image for Kafka 4.6.0"),
        (upgrade("4.5.0"), "one image for both 4.4.0 and 4.5.0"),
        (
            "cluster: {sandbox: {}}\ndisruptions: [{action: Command, command: [a]}]".into(),
            "Command is not for a resource",
        ),
    ];
    for (spec, words) in cases {
        let world = World::new(&spec);
        assert_eq!(world.outcome(), inconclusive(Reason::InvalidSpec), "{spec}");
        assert!(world.status().message.as_ref().unwrap().contains(words), "{:?}", world.status().message);
        assert!(world.done.is_empty());
    }
}

#[test]
fn the_pod_differs_from_any_runners_only_in_its_image_its_size_and_a_limited_folder() {
    let without_assignment = |yaml| {
        let mut pod = pod(yaml);
        pod["containers"][0]["env"][0].take();
        pod
    };
    let mut expected = without_assignment("");
    let scratch = json!({"name": "scratch", "emptyDir": {"sizeLimit": "10737418240"}});
    expected["volumes"].as_array_mut().unwrap().push(scratch);
    let container = &mut expected["containers"][0];
    container["volumeMounts"].as_array_mut().unwrap().push(json!({"name": "scratch", "mountPath": "/tmp"}));
    container["image"] = json!("sandbox:both");
    container["resources"] = json!({"requests": {"cpu": "900m", "memory": "1664Mi"}, "limits": {"memory": "3072Mi"}});
    assert_eq!(without_assignment(DISRUPTED), expected);

    let resources = |yaml| pod(yaml)["containers"][0]["resources"].take();
    assert_eq!(resources("cluster: {sandbox: {brokers: 5, controllers: 3}}")["requests"]["memory"], "3200Mi");
    assert_eq!(resources("cluster: {sandbox: {}}\npod: {resources: {requests: {cpu: 4}}}")["requests"]["cpu"], "4");
}

#[test]
fn each_run_of_a_random_schedule_has_its_own_seed_and_the_runner_gets_that_seed() {
    let seeds = [1, 2].map(|rerun| {
        let world =
            World::new(&format!("cluster: {{sandbox: {{}}}}\ndisruptionOptions: {{random: {{}}}}\nrerun: {rerun}"));
        let plan = run_jobs::plan_of(world.observed.job.as_ref().unwrap()).unwrap();
        assert_eq!(world.run().workload, Some(plan.workload_key()));
        assert_eq!(world.run().random_seed, Some(plan.random_schedule.unwrap().seed));
        world.run().random_seed
    });
    assert_ne!(seeds[0], seeds[1]);
}
