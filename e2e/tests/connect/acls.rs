//! The least ACLs, on a Kafka whose authorizer is on.

use std::process::Command;

use kafkatest::{api::Reason, plan::Plan};

use crate::support::{
    BINARY, BRIEF, Expect, attempt,
    brokers::tool,
    cli,
    concurrency::{heavy, map_bounded},
    manifest, on_both_clients,
    secured::{SECURED, login},
    succeed,
};

fn spec(user: usize, rest: &str) -> String {
    let cluster = login("PLAIN", &format!("limited{user}"), "password").replacen("{", "{prefix: team-a., ", 1);
    format!("{cluster}, {BRIEF}, {rest}")
}

fn check(spec: &str, options: &[&str]) -> Command {
    let file = tempfile::NamedTempFile::new_in(&SECURED.secrets).unwrap().keep().unwrap().1;
    std::fs::write(&file, manifest("cli", spec).to_string()).unwrap();
    let mut command = Command::new(BINARY);
    command.args(["check", &SECURED.option()]).arg(file).args(options);
    command
}

#[test]
fn the_printed_acls_suffice_and_each_that_is_missing_is_named() {
    const WHOLE: &str = "producer: {transactions: {}}";
    let _permit = heavy();
    for flags in succeed(&mut check(&spec(0, WHOLE), &["--print-acls", "--principal=limited0"])).lines() {
        tool(
            "org.apache.kafka.tools.AclCommand",
            &format!("--bootstrap-server {} {}", SECURED.kafka.servers, flags.replace('\'', "")),
        );
    }
    let acls = Plan::new(&manifest("cli", &spec(0, WHOLE))["spec"]).unwrap().acls();
    let each = acls.iter().enumerate().flat_map(|(index, acl)| acl.operations.iter().map(move |&act| (index, act)));
    let grant_all_but = |(user, (index, act)): (usize, (usize, _))| {
        let mut fewer: Vec<_> = acls.clone();
        fewer[index].operations.retain(|&it| it != act);
        SECURED.grant(&format!("limited{user}"), &fewer);
        (spec(user, WHOLE), format!("it needs {act:?} on {} team-a.", fewer[index].resource))
    };
    let cases: Vec<_> = (1..).zip(each).map(grant_all_but).collect();
    assert_eq!(cases.len(), 8);
    SECURED.kafka.expect_nothing_left(cli::start_secured(&spec(0, WHOLE)).finished().expect_pass(600));
    let statuses = map_bounded(4, &cases, |(spec, _)| cli::start_secured(spec).finished());
    for (status, (_, words)) in statuses.into_iter().zip(cases) {
        // Clean-up that is denied changes no verdict.
        status.expect(if words.contains("Delete") { Reason::Verified } else { Reason::AccessDenied }, &words);
        assert!(!words.contains("Delete") || status.leftovers.len() == 1);
    }
    assert!(
        succeed(&mut check(&spec(0, WHOLE), &[])).contains("ready")
            && attempt(&mut check(&spec(2, WHOLE), &[])).is_err()
    );
    let growing = check(&spec(0, "disruptions: [{action: AddPartitions, after: 1ms}]"), &[]).output().unwrap().stdout;
    assert!(String::from_utf8(growing).unwrap().contains("it needs Alter on topic team-a."));
}

fn an_existing_topic_needs_only_read_and_write_and_no_group() {
    let _permit = heavy();
    let rest = format!("topic: {{name: {}}}, consumer: {{assign: true, count: 2}}", SECURED.kafka.plain_topic(2, &[]));
    let acls = Plan::new(&manifest("cli", &spec(10, &rest))["spec"]).unwrap().acls();
    assert_eq!(
        acls.iter().map(|acl| format!("{} {:?}", acl.resource, acl.operations)).collect::<Vec<_>>(),
        ["topic [Read, Write]"]
    );
    SECURED.grant("limited10", &acls);
    let status = cli::start_secured(&spec(10, &rest)).finished();
    assert!(status.expect_pass(600).figures.not_ruled_out.as_ref().unwrap().contains("DescribeConfigs"));
    // Compaction could then pass for loss.
    let keyed = spec(10, &rest).replace("records: 600", "records: 600, keys: {count: 5}");
    cli::start_secured(&keyed).finished().expect(Reason::AccessDenied, "DescribeConfigs");
}

on_both_clients!(an_existing_topic_needs_only_read_and_write_and_no_group,);
