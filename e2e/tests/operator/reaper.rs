//! Runs that are stuck, and runners that die.

use std::time::Duration;

use jiff::Timestamp;
use kafkatest::{
    api::{Phase, Reason},
    operator::{Operator, TestName},
};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    BRIEF, ENDLESS, Expect, NOWHERE,
    kafka::Kafka,
    space::{Space, await_no_runners, block_on, client},
    succeed, until,
    wire::settings,
};

#[test]
fn with_the_reaper_off_a_stuck_run_stays_until_one_sweep_ends_it() {
    let space = Space::new("reaper.interval=off,reaper.startTimeout=1s");
    let stuck = space.apply("stuck", NOWHERE);
    stuck.wait("the scheduler's answer", |status| status.reason == Some(Reason::Unschedulable));
    // A whole run later, its start timeout is long past.
    space.apply("other", "load: {records: 30, rate: 10}").finished().expect_pass(30);
    assert_eq!(stuck.status().unwrap().phase, Some(Phase::Pending));

    let tests = ["stuck", "other"].map(|name| TestName { namespace: space.name.clone(), name: name.into() });
    let sweep = |hours: u64| {
        block_on(async {
            Operator::new(client(), settings())
                .reap(&tests, Timestamp::now() + Duration::from_secs(hours * 3_600))
                .await
        })
    };
    sweep(0);
    assert_eq!(stuck.status().unwrap().verdict, None);
    sweep(2);
    stuck.status().unwrap().expect(Reason::Unschedulable, "node");
    space.test("other").status().unwrap().expect_pass(30);
    await_no_runners(&space);
}

#[test]
fn the_reaper_ends_an_unschedulable_pod_and_a_job_that_a_quota_leaves_without_one() {
    let space = Space::new("reaper.interval=1s,reaper.startTimeout=17m");
    let quota = json!({"hard": {"requests.ephemeral-storage": "1Mi"}});
    space
        .kubectl_apply(
            &json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small"}, "spec": quota}),
        )
        .unwrap();
    until("the quota to count", || {
        succeed(&mut space.kubectl("get quota small -o jsonpath={.status.used}")).contains("storage")
    });
    let tests = [
        space.apply("nowhere", NOWHERE),
        space.apply("greedy", "pod: {resources: {requests: {ephemeral-storage: 1Gi}}}"),
    ];
    for (test, (reason, words)) in
        tests.iter().zip([(Reason::Unschedulable, "didn't match"), (Reason::NoPod, "exceeded quota")])
    {
        test.stuck(reason, words);
        test.expire_start_timeout();
        assert_eq!(test.settled().expect(reason, words).expect(reason, "within 17 min").leftovers, []);
    }
    await_no_runners(&space);
}

#[test]
fn a_quota_on_cpu_limits_ends_a_run_that_sets_none_with_no_reaper() {
    let space = Space::empty();
    let _operator = space.local_operator("--reaper-interval=off");
    succeed(&mut space.kubectl("create quota cpu --hard=limits.cpu=4"));
    until("the quota to count", || {
        succeed(&mut space.kubectl("get quota cpu -o jsonpath={.status.used}")).contains("cpu")
    });
    let words = "must specify limits.cpu for: runner; set that in spec.pod.resources";
    assert_eq!(space.apply("test", BRIEF).settled().expect(Reason::NoPod, words).leftovers, []);
    let limited = format!("{BRIEF}, pod: {{resources: {{requests: {{cpu: 100m}}, limits: {{cpu: 1}}}}}}");
    space.apply("test", &limited).finished().expect_pass(600);
}

#[test]
fn the_reaper_ends_a_run_whose_image_is_missing() {
    let space = Space::empty();
    let image = "--runner-image=localhost/no-such:image --runner-image-pull-policy=Never";
    let _operator = space.local_operator(&format!("{image} --reaper-interval=1s"));
    let test = space.apply("test", BRIEF);
    test.stuck(Reason::ImageUnavailable, "no-such");
    test.expire_start_timeout();
    test.settled().expect(Reason::ImageUnavailable, "no-such");
    await_no_runners(&space);
}

#[test]
fn the_reaper_ends_a_frozen_runner_keeps_its_figures_and_leaves_nothing() {
    let space = Space::new("reaper.interval=1s");
    let test = space.apply("frozen", ENDLESS);
    test.signal_runner(Signal::STOP);
    // Only now, because a runner that is starting on a busy machine can be silent for as long.
    succeed(&mut space.helm("upgrade kafkatest charts/kafkatest --reuse-values --set reaper.silenceTimeout=5s"));
    let status = test.finished();
    assert!(status.expect(Reason::RunnerSilent, "more than 5 s").records().acked > 0);
    assert_eq!(space.report(&status).outcome.leftovers.len(), 2);
    Kafka::shared().expect_nothing_left(&test.settled());
    await_no_runners(&space);
}

#[test]
fn an_oom_kill_and_a_deleted_job_or_pod_are_reported_with_no_reaper() {
    let space = Space::new("reaper.interval=off");
    // It queues records for longer than its memory lasts.
    let hoarder = "load: {rate: unlimited, records: 900, recordSize: 500Ki}, pod: {resources: {limits: {memory: 64Mi}}},
        producer: {config: {linger.ms: 20000, batch.size: 900000000, max.request.size: 900000000, buffer.memory: 900000000}}";
    let tests = [space.apply("oom", hoarder), space.apply("job", ENDLESS), space.apply("pod", ENDLESS)];
    succeed(&mut space.kubectl(&format!("delete job --wait=false {}", tests[1].producing().run.unwrap().job.unwrap())));
    succeed(&mut space.kubectl(&format!("delete pod --wait=false {}", tests[2].producing().run.unwrap().pod.unwrap())));
    for (test, reason) in tests.iter().zip([Reason::OutOfMemory, Reason::JobDeleted, Reason::PodDeleted]) {
        let status = test.settled();
        assert_eq!(status.expect(reason, "").run.as_ref().unwrap().number, 1);
        Kafka::shared().expect_nothing_left(&status);
    }
    await_no_runners(&space);
}
