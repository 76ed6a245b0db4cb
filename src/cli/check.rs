//! `kafkatest check`

use std::time::Instant;

use anyhow::Context;
use clap::ValueEnum;

use super::shared::{
    exit_code,
    live::LongWaits,
    local::{Input, Test},
    process::{LogFormat, print, print_stderr, start_logging, to_yaml},
    supervise::Supervisor,
};
use crate::{
    api::{Outcome, Verdict, text},
    engine::{self, Control, Environment, Target},
    plan::{acls::Resource, connection::Source},
    report::acls,
    sandbox,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Connect to nothing, and print the fewest ACLs that the tests need
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "flags")]
    print_acls: Option<Form>,
    /// The principal of the printed ACLs [default: the test's SASL user, or else kafkatest]
    #[arg(long, value_name = "NAME", requires = "print_acls")]
    principal: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// For kafka-acls.sh
    Flags,
    /// A Strimzi KafkaUser
    Strimzi,
    /// A KafkaUser for Strimzi before 0.49, which lacks the v1 API
    StrimziV1beta2,
    /// A policy for Amazon MSK
    Iam,
}

pub fn main(options: &Options) -> anyhow::Result<u8> {
    start_logging(LogFormat::Text, "error");
    let mut tests = options.input.read(None)?;
    if let Some(form) = options.print_acls {
        let sasl_user = tests.iter().find_map(|test| match test.plan.connection.sasl.as_ref()?.login.as_ref()? {
            (Source::Text(name), _) => Some(name),
            _ => None,
        });
        let principal = options
            .principal
            .as_ref()
            .or(sasl_user)
            .map_or("kafkatest", |name| name.strip_prefix("User:").unwrap_or(name));
        return print_acls(&tests, form, principal).map(|()| 0);
    }
    for test in &tests {
        options.input.check_access(test).with_context(|| test.manifest.title())?;
    }
    let mut supervisor = Supervisor::new()?;
    let mut verdicts = Vec::new();
    for test in &mut tests {
        test.plan.load.workers = 1;
        let (_, assignment) = options.input.begin(test);
        let installation = options.input.sandbox.installation(&test.plan)?;
        let check = |control: &Control| match &installation {
            Some(installation) => sandbox::check(&test.plan, &assignment, installation, control),
            None => match Environment::new(&test.plan, &assignment, Target::Real) {
                Ok(environment) => engine::check(&test.plan, &assignment, &environment, control),
                Err(cause) => cause.into(),
            },
        };
        let (mut waits, began) = (LongWaits::default(), Instant::now());
        let outcome: Outcome = supervisor.run(check, |control| {
            waits.note(&control.progress(), began.elapsed()).iter().for_each(|note| print_stderr(note))
        });
        let readiness = if outcome.verdict() == Verdict::Passed {
            "ready".to_owned()
        } else {
            format!("not ready ({})", outcome.cause.reason)
        };
        let not_ruled_out =
            outcome.figures.not_ruled_out.as_ref().map(|what| format!("  not ruled out: {what}\n")).unwrap_or_default();
        print(&format!(
            "{}: {readiness}\n  {}\n{not_ruled_out}",
            text::line(&test.manifest.name, 300),
            text::line(&outcome.cause.message, 2_000)
        ))?;
        if let Some(logs) = outcome.figures.sandbox.as_ref().and_then(|sandbox| sandbox.logs.as_ref()) {
            print(&format!("  Kafka's logs: {logs}\n"))?;
        }
        verdicts.push(outcome.verdict());
        if supervisor.interrupted {
            break;
        }
    }
    Ok(exit_code::of_verdicts(verdicts))
}

fn print_acls(tests: &[Test], form: Form, principal: &str) -> anyhow::Result<()> {
    let mut needed = Vec::new();
    for Test { plan, .. } in tests {
        let new: Vec<_> = plan.acls().into_iter().filter(|acl| !needed.contains(acl)).collect();
        needed.extend(new);
        if plan.connections().count() > 1
            && let Some(acl) = plan.read_from_acl()
        {
            print_stderr(&format!(
                "note: on the cluster of readFrom it needs {:?} on topic {}",
                acl.operations, acl.name
            ));
        }
    }
    if needed.iter().any(|acl| acl.resource == Resource::Cluster) {
        print_stderr(
            "note: MoveLeaders and Reassign need Alter on the cluster, which also lets its holder change ACLs and \
             reassign any topic",
        );
    }
    let strimzi = tests.iter().find_map(|test| test.plan.connection.strimzi.as_ref());
    let kafka = strimzi.map_or("my-cluster", |strimzi| &strimzi.kafka);
    print(&match form {
        Form::Flags => acls::flags(&needed, principal),
        Form::Strimzi => to_yaml(&acls::kafka_user(&needed, principal, kafka, "v1"))?,
        Form::StrimziV1beta2 => to_yaml(&acls::kafka_user(&needed, principal, kafka, "v1beta2"))?,
        Form::Iam => format!("{:#}\n", acls::iam_policy(&needed)),
    })
}
