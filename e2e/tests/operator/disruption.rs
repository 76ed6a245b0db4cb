//! Brokers in pods, broken under load. The scenarios share one Kafka, so they are one test and take turns.
//! `e2e.sh` runs that test beside the others, in the second process.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use kafkatest::{
    api::{CANCEL_ANNOTATION, DisruptionStatus, FINISH_ANNOTATION, Injection, Reason, Status, text},
    operator::TestName,
};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::network;
use crate::support::{
    Expect, attempt,
    broker_pods::BrokerPods,
    cuts::Cuttable,
    drain_cleaner::DrainCleaner,
    eventually, is_full_suite,
    plain_producer::{longest_wait, prompt_config},
    short_or_full,
    space::{Space, block_on, kubectl, signal_found},
    succeed, unique, until, with_enough_time, yaml,
};

pub const LOAD: &str = "load: {rate: 300, recordSize: 100}";

type Scenario = fn(&BrokerPods);

#[test]
fn a_kafka_in_pods_is_broken_safely_and_the_cost_is_measured() {
    let pods = BrokerPods::start();
    let scenarios: [(&str, Scenario); _] = [
        ("refusals", what_is_not_safe_is_refused_with_nothing_touched),
        ("stall", a_roll_and_a_crash_lose_nothing_and_stall_as_another_client_finds),
        ("loss", a_crash_under_acks_1_loses_records_and_has_an_rpo),
        ("spike", three_workers_in_one_group_go_through_a_leaders_crash_during_a_spike),
        ("sweep", an_operator_that_is_cut_at_every_write_injects_once),
        ("undo", a_freeze_ends_with_no_operator_and_tests_take_turns),
        ("quota", a_quota_on_cpu_limits_is_named_at_once_and_met_by_the_installs_pod_options),
        ("drain", an_eviction_that_drain_cleaner_defers_is_awaited_or_withdrawn),
        ("delay", network::a_delay_measures_as_long_as_it_was_asked_to_be),
        ("partition", network::a_leader_cut_off_from_all_but_clients_loses_records_only_at_acks_1),
        ("drop", network::dropped_packets_are_counted_and_lose_no_record),
        ("network-refusals", network::a_network_fault_that_is_not_allowed_or_possible_is_refused),
        ("heal", network::the_network_heals_with_no_operator_and_no_agent),
        ("network-sweep", network::an_operator_that_is_cut_at_every_write_adds_each_agent_once),
    ];
    let only = std::env::var("KAFKATEST_SCENARIO").unwrap_or(short_or_full("refusals,loss,delay", "").into());
    let wanted: Vec<_> = only.split_terminator(',').collect();
    assert!(wanted.iter().all(|name| scenarios.iter().any(|(known, _)| known == name)), "no such scenario: {only}");
    for (name, scenario) in scenarios.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)) {
        let began = Instant::now();
        scenario(&pods);
        pods.await_health();
        assert_eq!(pods.litter(), "");
        println!("{name}: {:.0?}", began.elapsed());
    }
}

/// With the chart's operator, under the chart's RBAC.
pub fn install(grants: impl FnOnce(&Space) -> Value) -> Space {
    let space = Space::empty();
    let mut helm = space.helm_install(&format!("watchNamespaces={{{}}},crd.install=false,replicas=1", space.name));
    succeed(helm.arg("--set-json").arg(format!("disruptions={}", grants(&space))));
    space
}

pub fn injections(status: &Status) -> Vec<Injection> {
    status.run.clone().and_then(|run| run.disruptions).unwrap_or_default().injections
}

fn says(status: &Status, words: &str) -> bool {
    status.message.as_ref().is_some_and(|message| message.contains(words))
}

fn what_is_not_safe_is_refused_with_nothing_touched(pods: &BrokerPods) {
    let (lives, here, crash) =
        (pods.lives(), pods.cluster(), "disruptions: [{action: Crash, after: 1s, target: {broker: 0}}]");
    let space = Space::new("");
    space
        .apply("test", &format!("{here}, {crash}"))
        .finished()
        .expect(Reason::DisruptionRefused, "may not disrupt any cluster");
    let account = format!("--as=system:serviceaccount:{}:operator-kafkatest", space.name);
    for right in ["delete pods", "create pods --subresource=eviction", "create pods --subresource=exec", "create jobs"]
    {
        assert!(attempt(&mut kubectl(&format!("-n {} auth can-i {right} {account}", pods.namespace))).is_err());
    }

    let grants = ["", "name: theirs, from: [another]", "name: wide, selector: team=kafkatest"];
    let space = install(|space| json!(grants.map(|fields| pods.grant(space, fields))));
    // By default a short patience also shortens the load, which then limits how long the probe may take to start.
    let load = "load: {rate: 300, recordSize: 100, duration: 20m}";
    let apply =
        |spec: &str, options: &str| space.apply("test", &format!("{spec}, {load}, disruptionOptions: {{{options}}}"));
    let run = |spec: &str, options: &str| apply(spec, options).settled();
    let usual = format!("{here}, {crash}");
    run(&usual, "cluster: theirs").expect(Reason::DisruptionRefused, "may not disrupt cluster \"theirs\"");
    run(&usual, "dryRun: false").expect(Reason::InvalidSpec, "spec.disruptionOptions.cluster");
    run(&format!("{usual}, topic: {{replicationFactor: 2}}"), "cluster: lab")
        .expect(Reason::DisruptionRefused, "below its min.insync.replicas of 2");
    run(crash, "cluster: lab").expect(Reason::DisruptionRefused, "is another");
    // Each of the other cases starts a runner, a health probe and a clean-up Job too.
    if !is_full_suite() {
        return assert_eq!(pods.lives(), lives);
    }

    // The refusal names the first problem at that moment, which on a busy machine can be a slow broker.
    let bystander = "bystander, which is not a broker";
    let wide = |seconds| run(&usual, &format!("cluster: wide, patience: {seconds}s"));
    with_enough_time([5, 60], wide, |status| says(status, bystander)).expect(Reason::DisruptionRefused, bystander);
    run(&usual, "cluster: lab").expect(Reason::DisruptionRefused, "first process");
    let steps = "disruptions: [{action: Roll}, {action: CrashZone, target: {zone: zone-2}}, {action: Evict, target: {coordinator: Group}}, {action: Evict, target: {coordinator: Transaction}}]";
    let dry =
        run(&format!("{here}, {steps}, producer: {{transactions: {{records: 10}}}}"), "cluster: lab, dryRun: true");
    assert_eq!(dry.expect(Reason::DryRun, "CrashZone of broker 2 (pod kafka-2)").figures.disruptions.len(), 6);

    let topic = pods.kafka().topic(&[&[0, 1]], &[("min.insync.replicas", "1")]);
    let degraded =
        format!("{usual}, topic: {{name: {topic}}}, consumer: {{assign: true}}, thresholds: {{maxBrokersDown: 1}}");
    signal_found(&pods.process(2), Signal::STOP);
    until("broker 2 to be missed", || pods.health().is_some_and(|(brokers, _)| brokers == 2));
    let refuse = |seconds| {
        let test = apply(&degraded, &format!("cluster: lab, patience: {seconds}s"));
        let is_named = |status: &Status| says(status, "broker 2 is not in sync");
        let status =
            test.wait("the safety check to name the broker", |status| is_named(status) || status.verdict.is_some());
        (is_named(&status), seconds, test.settled())
    };
    let (was_named, seconds, status) = with_enough_time([20, 50], refuse, |(was_named, ..)| *was_named);
    signal_found(&pods.process(2), Signal::CONT);
    status.expect(Reason::DisruptionRefused, &format!("waited {}", text::duration(Duration::from_secs(seconds))));
    assert!(was_named, "{:?}", status.message);
    block_on(pods.kafka().admin().delete_topics(&[&topic], &Default::default())).unwrap();
    assert_eq!(pods.lives(), lives);
}

fn a_roll_and_a_crash_lose_nothing_and_stall_as_another_client_finds(pods: &BrokerPods) {
    let space = install(|space| json!([pods.grant(space, "signals: node")]));
    let config = prompt_config();
    for (action, count) in [("Roll", 3), ("Crash", 1)] {
        let (kafka, lives, stop) = (pods.kafka(), pods.lives(), AtomicBool::new(false));
        let topic = kafka.topic(&[&[0, 1, 2], &[1, 2, 0], &[2, 0, 1]], &[]);
        let spec = format!(
            "{}, {LOAD}, topic: {{name: {topic}, allowForeignRecords: true}}, producer: {{config: {config}}}, \
             disruptions: [{{action: {action}, after: 2s, thresholds: {{maxProduceStall: 2m, maxIsrRecovery: 5m}}}}]",
            pods.cluster()
        );
        let (status, theirs) = thread::scope(|scope| {
            let waits = [0, 1, 2].map(|partition| {
                let (kafka, topic, stop) = (&kafka, &topic, &stop);
                scope.spawn(move || longest_wait(kafka.config(), topic, partition, stop))
            });
            let test = space.apply(&action.to_lowercase(), &spec);
            let status = scope.spawn(move || {
                (1..count).for_each(|done| {
                    drop(
                        test.wait("a disruption", |status| injections(status).len() > done || status.verdict.is_some()),
                    )
                });
                test.settled()
            });
            let status = status.join();
            stop.store(true, Relaxed);
            (status.unwrap(), waits.map(|wait| wait.join().unwrap()).into_iter().max().unwrap().as_secs_f64() * 1e3)
        });
        status
            .expect_pass(status.records().sent)
            .expect(Reason::Verified, &format!("recovered from {count} disruption"));
        let all = &status.figures.disruptions;
        let ours = all.iter().map(|injection| injection.impact.produce_stall_ms.unwrap()).fold(0.0, f64::max);
        println!("{action}: a stall of {ours} ms, and {theirs:.0} ms for another client; {}", json!(all));
        // A graceful move takes a few of the clients' retries, so there they differ by those.
        assert!((ours - theirs).abs() <= (0.2 * theirs).max(1_000.0));
        assert!(
            all.iter().all(|injection| injection.isr_recovery_ms > Some(if action == "Crash" { 4_000 } else { 0 })
                && injection.impact.rpo_ms == Some(0.0)
                && injection.impact.after.is_some())
        );
        let unclean = ["kafka-0", "kafka-1", "kafka-2"].map(|pod| pods.log(pod).contains("no clean shutdown file"));
        let replaced: Vec<_> = pods.lives().iter().zip(&lives).map(|(now, then)| now.0 != then.0).collect();
        assert_eq!((unclean, replaced), ([action == "Crash", false, false], vec![action == "Roll"; 3]));
    }
}

fn a_crash_under_acks_1_loses_records_and_has_an_rpo(pods: &BrokerPods) {
    let space = install(|space| json!([pods.grant(space, "")]));
    let run = |steps: &str| {
        let topic = pods.kafka().topic(&[&[1, 2, 0]], &[]);
        let spec = format!(
            "{}, load: {{rate: {}, recordSize: 100}}, topic: {{name: {topic}}}, producer: {{config: {{acks: 1, linger.ms: 0}}}}, \
             disruptions: [{steps}], thresholds: {{maxDuplicated: 100000, maxReordered: 100000}}",
            pods.cluster(),
            short_or_full(300, 2_000)
        );
        space.apply("loss", &spec).settled()
    };
    let (once, twice) = ("{action: Crash, after: 2s}", "{action: Crash, after: 2s}, {action: CrashZone, after: 2s}");
    let mut status = run(short_or_full(once, twice));
    // A crash loses nothing if the followers have just fetched.
    if status.reason == Some(Reason::Verified) {
        status = run(&format!("{twice}, {twice}"));
    }
    status.expect(Reason::DataLoss, "acks=1").expect(Reason::DataLoss, "the RPO was");
    let rpo_ms: f64 = status.figures.disruptions.iter().map(|injection| injection.impact.rpo_ms.unwrap()).sum();
    println!("{}", status.message.as_ref().unwrap());
    assert!(status.figures.disruptions.iter().all(|injection| injection.proof.is_some()));
    assert!(succeed(&mut space.cli("compare loss")).contains("longest write stall"));
    // A busy machine does not reach the rate asked.
    let records_per_ms = status.figures.throughput.unwrap().records_per_second as f64 / 1e3;
    assert!((rpo_ms * records_per_ms / status.records().lost as f64 - 1.0).abs() < 0.1, "{rpo_ms}");
}

fn three_workers_in_one_group_go_through_a_leaders_crash_during_a_spike(pods: &BrokerPods) {
    let space = install(|space| json!([pods.grant(space, "")]));
    let topic = pods.kafka().topic(&[&[1, 2, 0], &[2, 0, 1], &[0, 1, 2]], &[]);
    let group = unique("group");
    // The burst is long enough for the health probe to start on a busy machine. The test ends the last stage.
    let stages = "{name: baseline, rate: 90, duration: 3s}, {name: burst, rate: 900, duration: 40s}, \
                  {name: recovery, rate: 90, duration: 10m}";
    let spec = format!(
        "{}, type: Spike, topic: {{name: {topic}}}, load: {{workers: 3, recordSize: 100, stages: [{stages}]}}, \
         consumer: {{group: {group}}}, disruptions: [{{action: Crash, after: 4s, target: {{leaderOf: 0}}}}]",
        pods.cluster()
    );
    let test = space.apply("spike", &spec);
    let ending = |status: &Status| status.run.clone()?.disruptions?.ending;
    test.wait("the recovery", |status| ending(status).is_some() || status.verdict.is_some());
    test.annotate(FINISH_ANNOTATION, "1");

    let status = test.settled();
    status.expect_pass(status.records().sent).expect(Reason::Verified, "recovered from 1 disruption");
    let run = status.run.as_ref().unwrap();
    assert_eq!((run.workers, run.group.as_ref(), status.history.len()), (Some(3), Some(&group), 1));
    assert!(run.disruptions.as_ref().is_some_and(DisruptionStatus::is_complete));
    let [crash] = &status.figures.disruptions[..] else { panic!("{:?}", status.figures.disruptions) };
    println!("{}", json!(crash));
    assert_eq!((crash.targets[0].broker, crash.impact.rpo_ms), (1, Some(0.0)));
    assert!((3.0..43.0).contains(&crash.impact.at_seconds.unwrap()), "the crash missed the burst");
    // Writes to the partition wait for the broker's session of 5 s to end.
    assert!(crash.impact.produce_stall_ms > Some(2_000.0) && crash.impact.consume_stall_ms > Some(2_000.0));
    assert!(crash.isr_recovery_ms > Some(4_000) && crash.impact.before.is_some() && crash.impact.during.is_some());
}

fn an_operator_that_is_cut_at_every_write_injects_once(pods: &BrokerPods) {
    let reviewed = yaml(include_str!("disruption_writes.yaml"));
    // If broker 2 is the active controller, its session of 5 s begins again after an election.
    let freeze = "{action: Freeze, after: 1s, duration: 20s, target: {broker: 2}}";
    let by_exec = format!(
        "{{action: Evict, after: 1s, target: {{broker: 1}}}}, {{action: Crash, after: 1s, target: {{broker: 1}}}}, {freeze}"
    );
    for (signals, steps) in [("exec", by_exec.as_str()), ("node", freeze)] {
        let (space, before) = (Space::empty(), pods.lives());
        let name = TestName { namespace: space.name.clone(), name: "cut".into() };
        let operator = Cuttable::disrupting(name, &pods.grant(&space, &format!("signals: {signals}")));
        let test = space.apply("cut", &format!("{}, {LOAD}, disruptions: [{steps}]", pods.cluster()));
        let (mut freezes, mut was_frozen) = (0, false);
        let mut wait = |holds: &dyn Fn(&Status) -> bool| {
            eventually("the disruptions to go on", || {
                operator.revive();
                let is_frozen = pods.is_frozen(2);
                freezes += usize::from(is_frozen && !std::mem::replace(&mut was_frozen, is_frozen));
                was_frozen = is_frozen;
                test.status().filter(holds)
            })
        };
        wait(&|status| injections(status).len() > 1 || status.verdict.is_some());
        let status = wait(&|status| status.run.as_ref().is_some_and(|run| run.settled.is_some()));
        status.expect_pass(status.records().sent);
        let mut swept = operator.swept();
        // When that falls due depends on timing.
        assert!(swept.extract_if(.., |write| write == "renew Lease").count() == 1);
        assert_eq!(json!(swept), reviewed[signals]);
        let lives = pods.lives();
        assert_eq!(
            (&lives[0], lives[1].1, &lives[2], freezes, pods.is_frozen(2)),
            (&before[0], 1, &before[2], 1, false)
        );
    }
}

fn a_freeze_ends_with_no_operator_and_tests_take_turns(pods: &BrokerPods) {
    let freeze = |duration| {
        format!(
            "{}, {LOAD}, disruptions: [{{action: Freeze, after: 1s, duration: {duration}, target: {{broker: 2}}}}]",
            pods.cluster()
        )
    };
    for signals in ["exec", "node"] {
        let spaces = [Space::empty(), Space::empty()];
        let start = |space: &Space| {
            space.local_operator(&format!("--allow-disruption={}", pods.grant(space, &format!("signals: {signals}"))))
        };
        let [first_operator, _second_operator] = spaces.each_ref().map(start);
        let (first, second) = thread::scope(|scope| {
            // The freeze must end well within the brokers' session of 5 s, so a thread does nothing but watch for it.
            scope.spawn(move || {
                pods.await_freeze(2);
                drop(first_operator);
            });
            let first = spaces[0].apply("first", &freeze("2s"));
            first.wait("the first to have its turn", |status| {
                status.run.as_ref().is_some_and(|run| run.admitted_at.is_some())
            });
            (first, spaces[1].apply("second", &freeze("10m")))
        });
        until("the freeze to end by itself", || !pods.is_frozen(2));
        second.wait("the second to queue", |status| says(status, "holds the Lease"));

        let _first_operator = start(&spaces[0]);
        let first = first.settled();
        first.expect(Reason::DisruptionIneffective, "never left an ISR");
        let run = second
            .wait("its disruption", |status| injections(status).iter().any(|injection| injection.injected_at.is_some()))
            .run
            .unwrap();
        assert!(run.admitted_at > first.run.unwrap().finished_at);
        pods.await_freeze(2);
        second.annotate(CANCEL_ANNOTATION, "1");
        until("the cancel to end the freeze", || !pods.is_frozen(2));
        second.settled().expect(Reason::Cancelled, "");
        pods.await_health();
    }
}

fn a_quota_on_cpu_limits_is_named_at_once_and_met_by_the_installs_pod_options(pods: &BrokerPods) {
    let in_namespace = |arguments: &str| succeed(&mut kubectl(&format!("-n {} {arguments}", pods.namespace)));
    in_namespace("create quota cpu --hard=limits.cpu=4");
    until("the quota to count", || in_namespace("get quota cpu -o jsonpath={.status.used}").contains("cpu"));
    let limited = "name: limited, signals: node, pod: {annotations: {team: a}, tolerations: [{key: kafka, operator: Exists}], \
                   resources: {requests: {cpu: 100m}, limits: {cpu: 1, memory: 512Mi}}}";
    let space = install(|space| json!([pods.grant(space, ""), pods.grant(space, limited)]));
    let apply = |cluster: &str| {
        let crash = "disruptions: [{action: Crash, after: 2s, target: {broker: 2}}]";
        space.apply(cluster, &format!("{}, {LOAD}, {crash}, disruptionOptions: {{cluster: {cluster}}}", pods.cluster()))
    };

    let refused = apply("lab").settled();
    refused.expect(Reason::DisruptionRefused, "must specify limits.cpu for: runner; set that in pod.resources");
    let run = refused.run.unwrap();
    println!("refused after {:#}", run.finished_at.unwrap().duration_since(run.started_at.unwrap()));

    let test = apply("limited");
    let made = eventually("the probe and the signal pod", || {
        let list = yaml(&in_namespace("get pods -l kafkatest.dev/disruption -o yaml"));
        list["items"].as_array().filter(|made| made.len() == 2).cloned()
    });
    for pod in made {
        let annotations = &pod["metadata"]["annotations"];
        assert_eq!([&annotations["team"], &annotations["karpenter.sh/do-not-disrupt"]], ["a", "true"]);
        assert_eq!(pod["spec"]["tolerations"][0]["operator"], "Exists");
    }
    test.settled().expect(Reason::Verified, "recovered from 1 disruption");
    in_namespace("delete quota cpu");
}

fn an_eviction_that_drain_cleaner_defers_is_awaited_or_withdrawn(pods: &BrokerPods) {
    let space = install(|space| json!([pods.grant(space, "")]));
    let drain_cleaner = DrainCleaner::start(&space, &pods.namespace);
    let evict = "disruptions: [{action: Evict, after: 2s, target: {broker: 1}}]";
    let deferred = |name: &str| {
        let test = space.apply(name, &format!("{}, {LOAD}, {evict}", pods.cluster()));
        let status = test.wait("the eviction", |status| says(status, "Strimzi rolls") || status.verdict.is_some());
        assert!(status.verdict.is_none() && drain_cleaner.is_marked("kafka-1"), "{:?}", status.message);
        (test, injections(&status)[0].selected_at.unwrap())
    };

    let (test, _) = deferred("cancelled");
    test.annotate(CANCEL_ANNOTATION, "1");
    test.settled().expect(Reason::Cancelled, "");
    assert!(!drain_cleaner.is_marked("kafka-1"));

    // Strimzi's next reconciliation comes after the minute for which a refused eviction is retried.
    let (test, selected_at) = deferred("rolled");
    until("Strimzi's reconciliation", || jiff::Timestamp::now() > selected_at + Duration::from_secs(65));
    drain_cleaner.roll("kafka-1");
    test.settled().expect(Reason::Verified, "recovered from 1 disruption");

    // The withdrawal survives an operator that is cut before it, and after it.
    let space = Space::empty();
    let name = TestName { namespace: space.name.clone(), name: "cut".into() };
    let operator = Cuttable::disrupting(name, &pods.grant(&space, ""));
    let test = space.apply("cut", &format!("{}, {LOAD}, {evict}", pods.cluster()));
    let wait = |what, holds: &dyn Fn(&Status) -> bool| {
        eventually(what, || {
            operator.revive();
            test.status().filter(holds)
        })
    };
    wait("the eviction", &|status| says(status, "Strimzi rolls") || status.verdict.is_some());
    assert!(drain_cleaner.is_marked("kafka-1"));
    test.annotate(CANCEL_ANNOTATION, "1");
    wait("the run to settle", &|status| status.run.as_ref().is_some_and(|run| run.settled.is_some()))
        .expect(Reason::Cancelled, "");
    assert!(operator.swept().contains(&"withdraw roll".to_owned()) && !drain_cleaner.is_marked("kafka-1"));
}
