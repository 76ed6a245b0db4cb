//! Bad input, through kubectl and through the CLI.

use kafkatest::{
    api::{
        Reason,
        rules::{PLAN_ONLY, RULES},
    },
    plan::Plan,
};
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::support::{
    BRIEF, Expect,
    cli::CliRun,
    manifest,
    space::{Space, block_on},
};

#[test]
fn a_bad_manifest_is_refused_at_apply_and_by_the_cli_with_its_field() {
    let space = Space::empty();
    for (spec, field, fix) in [
        ("load: {recrods: 5}", "spec.load.recrods", "unknown field"),
        ("load: {records: -5}", "spec.load.records", "1"),
        ("load: {recordSize: 10}", "spec.load.recordSize", "48 bytes"),
        ("load: {rate: fast}", "spec.load.rate", "unlimited"),
        ("load: {stages: [{rate: fast, duration: 1s}]}", "spec.load.stages[0].rate", "nlimited"),
        ("load: {stages: [{rate: 1, rampTo: 0, duration: 1s}]}", "spec.load.stages[0].rampTo", "1"),
        ("load: {duration: '60'}", "spec.load.duration", "90s"),
        ("load: {workers: 101}", "spec.load.workers", "1"),
        ("type: Smoke", "spec.type", "Integrity"),
        ("producer: {config: {acks: 1, plugin.library.paths: /x.so}}", "spec.producer.config", "linger.ms"),
        ("consumer: {config: {sasl.kerberos.kinit.cmd: id}}", "spec.consumer.config", "fetch.min.bytes"),
        ("load: {rate: 10}, thresholds: {minThroughput: 20}", "thresholds.minThroughput", "load.rate"),
        ("pod: {image: mine}", "spec.pod.image", "unknown field"),
    ] {
        let resource = manifest("bad", spec);
        let mut run = CliRun::start(&[], &resource.to_string());
        assert_eq!(run.exit_code(), Some(2), "{spec}");
        for response in [space.kubectl_apply(&resource).unwrap_err(), run.stderr()] {
            assert!(response.contains(field) && response.contains(fix), "{spec}: {response}");
        }
    }
}

/// The unit tests evaluate the same rules with a CEL library. This shows that the API server agrees with that library.
#[test]
fn the_api_server_refuses_each_rules_example_in_the_plans_words() {
    let space = Space::empty();
    let tests = space.tests();
    let params = PatchParams::apply("e2e").dry_run().validation_strict();
    let dry_run = |resource: &Value| {
        block_on(tests.patch("example", &params, &Patch::Apply(resource))).map_err(|error| error.to_string())
    };
    let command = dry_run(&manifest("example", "disruptions: [{action: Command, command: [reboot]}]")).unwrap_err();
    assert!(command.contains("spec.disruptions[0].action") && command.contains("--allow-commands"), "{command}");
    for rule in RULES.iter() {
        let resource = manifest("example", rule.example);
        let in_plan = Plan::new(&resource["spec"]).unwrap_err().0;
        let (field, message) = in_plan.split_once(": ").unwrap();
        let at_apply = dry_run(&resource).expect_err(rule.example);
        assert!(at_apply.contains(&format!("{field}: ")) && at_apply.contains(message), "{in_plan}\n{at_apply}");
    }
    for rule in PLAN_ONLY {
        dry_run(&manifest("example", rule.example)).expect(rule.example);
    }
}

#[test]
fn values_as_people_type_them_and_the_longest_name_run() {
    let space = Space::new("");
    let servers = crate::support::kafka::Kafka::shared().servers.replace(',', ", PLAINTEXT://");
    let spec = format!(
        "cluster: {{bootstrapServers: '{servers}'}}, topic: {{config: {{min.insync.replicas: 2}}}}, thresholds: null, rerun: 1.4,
         load: {{records: 600, recordSize: 1Ki, rate: unlimited, duration: 1h30m, compressibility: 0.5}},
         producer: {{config: {{acks: -1, enable.idempotence: true, max.request.size: '2000000', compression.type: zstd}}}},
         pod: {{resources: {{requests: {{cpu: 0.1}}}}, labels: {{team: data}}}}"
    );
    let name = format!("{}.{}", "a".repeat(29), "b".repeat(223));
    space.kubectl_apply(&manifest(&name, &spec)).unwrap();
    space.test(&name).finished().expect_pass(600);
}

#[test]
fn resources_that_do_not_decode_or_cannot_run_stop_no_other() {
    let space = Space::empty();
    space.apply("broken-status", BRIEF);
    let nonsense = Patch::Merge(json!({"status": {"reason": "FromTheFuture"}}));
    block_on(space.tests().patch_status("broken-status", &PatchParams::default(), &nonsense)).unwrap();
    let bad = [
        ("producer: {config: {acks: {nested: true}}}", "spec.producer.config.acks"),
        ("load: {duration: 3 fortnights}", "spec.load.duration"),
        ("load: {recordSize: 0.01Ki}", "48 bytes"),
        ("pod: {serviceAccountName: default}", "allowedServiceAccounts"),
        ("pod: {labels: {team: not a label}}", "spec.pod"),
        ("pod: {resources: {limits: {memory: lots}}}", "spec.pod"),
    ];
    let tests: Vec<_> =
        bad.iter().enumerate().map(|(index, (spec, _))| space.apply(&format!("bad-{index}"), spec)).collect();
    let _operator = space.local_operator("");
    space.apply("good", BRIEF).finished().expect_pass(600);
    for (test, (_, words)) in tests.iter().zip(bad) {
        test.finished().expect(Reason::InvalidSpec, words);
    }
    space.apply("bad-0", BRIEF).finished().expect_pass(600);
}
