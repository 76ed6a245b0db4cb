//! `kafkatest run`

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::command_action::{CommandBackend, Permissions};
use super::shared::{
    embedded,
    finish_request::{FinishRequests, ended_by_itself},
    hold::hold,
    live,
    local::{Input, Test},
    output::Output,
    process::{LogFormat, print, print_stderr, start_logging, to_yaml},
    sandbox_options::WORKERS_NOTE,
    supervise::Supervisor,
};
use crate::{
    api::{Action, Assignment, Outcome, Reason, Report, Run, SCHEDULING_FIELDS},
    engine::{self, Control, Environment, Target},
    kafka::EmbeddedBroker,
    plan::{Connection, Plan},
    report::{self, Format},
    sandbox, timeline,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// Run on a broker inside this process: a first try that needs no Kafka, and proves nothing about one
    #[arg(long, conflicts_with_all = ["bootstrap_servers", "command_config", "sandbox", "kafka_home"])]
    embedded: bool,
    /// After the verdict, print the sandbox's address and keep it running until Enter, Ctrl-C or the end of standard input
    #[arg(long, conflicts_with = "dry_run")]
    hold: bool,
    /// Print each test's plan, with every default and the bytes that it would write, and connect to nothing
    #[arg(long, conflicts_with = "save")]
    dry_run: bool,
    #[command(flatten)]
    permissions: Permissions,
}

pub fn main(options: &Options) -> anyhow::Result<u8> {
    start_logging(LogFormat::Text, "error");
    let mut finish = FinishRequests::listen()?;
    let mut tests = options.input.read(options.embedded.then_some("embedded"))?;
    if options.dry_run {
        ensure!(
            matches!(options.output.output, Format::Text | Format::Yaml | Format::Json),
            "--dry-run prints yaml or json"
        );
        let plans = tests.iter().map(|test| json!({"name": test.manifest.name, "plan": test.plan.describe()}));
        let text = match options.output.output {
            Format::Json => plans.map(|plan| report::json(&plan)).collect::<String>(),
            _ => plans.map(|plan| to_yaml(&plan)).collect::<Result<Vec<_>, _>>()?.join("---\n"),
        };
        print(&text)?;
        return Ok(0);
    }
    for test in &mut tests {
        prepare(test, options).with_context(|| test.manifest.title())?;
    }
    if options.hold {
        ensure!(matches!(&tests[..], [test] if test.plan.sandbox.is_some()), "--hold needs one test, on a sandbox");
        ensure!(!options.input.is_standard_input(), "--hold waits on standard input, so give the test as a FILE");
    }
    let mut held = None;
    let mut supervisor = Supervisor::new()?;
    let mut writer = options.output.writer();
    for test in tests {
        let title = test.manifest.title();
        let report = run(test, options, &mut supervisor, &mut finish).with_context(|| title.clone());
        let report = report.map(|(report, cluster)| {
            held = cluster.zip(report.run.topic.clone());
            report
        });
        let was_signalled = finish.end_test();
        let is_late = |report: &Report| was_signalled && ended_by_itself(Some(report.verdict), &report.outcome.figures);
        if report.as_ref().is_ok_and(is_late) {
            writer
                .add(Err(anyhow!("{title}: the load had ended by itself before SIGUSR1: set a longer load.duration")));
        }
        writer.add(report);
    }
    let exit_code = writer.finish();
    if let Some((cluster, topic)) = held {
        hold(cluster, &topic, &mut supervisor);
    }
    exit_code
}

fn prepare(test: &mut Test, options: &Options) -> anyhow::Result<()> {
    check_disruptions(&test.plan, options)?;
    if std::mem::replace(&mut test.plan.load.workers, 1) > 1 {
        print_stderr(WORKERS_NOTE);
    }
    for field in ["pod", "thresholds/regression"].into_iter().chain(SCHEDULING_FIELDS) {
        if test.manifest.resource["spec"].pointer(&format!("/{field}")).is_some() {
            print_stderr(&format!(
                "note: spec.{} is left out, since only the operator has a use for it",
                field.replace('/', ".")
            ));
        }
    }
    if options.embedded { embedded::partitions(&test.plan).map(drop) } else { options.input.check_access(test) }
}

fn check_disruptions(plan: &Plan, options: &Options) -> anyhow::Result<()> {
    let Some(disruptions) = &plan.disruptions else { return Ok(()) };
    if let Some((index, action)) = disruptions.find(Action::needs_pods).filter(|_| plan.sandbox.is_none()) {
        bail!(
            "spec.disruptions[{index}].action: only the operator carries out {action:?}, on brokers in pods; use \
             kafkatest submit, --sandbox, or action: Command"
        );
    }
    ensure!(!options.embedded, "spec.disruptions: need a real cluster, and not --embedded");
    // A dry run of the disruptions runs no program.
    if let Some((index, _)) = disruptions
        .find(|action| action == Action::Command)
        .filter(|_| !options.permissions.allow_commands && !disruptions.dry_run)
    {
        bail!(
            "spec.disruptions[{index}].action: Command runs a program on this machine; read it, and give --allow-commands"
        );
    }
    Ok(())
}

fn run_engine(
    plan: &Plan,
    assignment: &Assignment,
    environment: &Environment,
    options: &Options,
    control: &Control,
) -> Outcome {
    if !plan.has_action(Action::Command) {
        return engine::run(plan, assignment, environment, control);
    }
    match CommandBackend::start(plan, assignment, &options.permissions) {
        Ok(mut backend) => engine::run_disrupted(plan, assignment, environment, &mut backend, control),
        Err(cause) => cause.into(),
    }
}

/// Also returns the sandbox, if it is to be held.
fn run(
    mut test: Test,
    options: &Options,
    supervisor: &mut Supervisor,
    finish: &mut FinishRequests,
) -> anyhow::Result<(Report, Option<sandbox::Cluster>)> {
    let (mut run, assignment) = options.input.begin(&test);
    let name = test.manifest.name;
    let mut target = Target::Real;
    let mut _broker = None;
    if options.embedded {
        let broker = EmbeddedBroker::start()?;
        // The embedded broker holds every fetch for the whole wait, even once records have come.
        test.plan.consumer.properties.default_to("fetch.wait.max.ms", 5);
        broker.create_topic(&assignment.topic, embedded::partitions(&test.plan)?)?;
        test.plan.connection = Connection { servers: broker.address(), ..Connection::default() };
        target = Target::Embedded;
        _broker = Some(broker);
    }

    let plan = &test.plan;
    let installation = options.input.sandbox.installation(plan)?;
    let mut held = None;
    let bar = live::bar(&name);
    let began = std::time::Instant::now();
    let mut waits = live::LongWaits::default();
    let mut timeline_events = Vec::new();
    let show = |control: &Control| {
        timeline_events.extend(live::show_timeline(&bar, control));
        let hint = finish.poll(control);
        if !bar.is_hidden() {
            live::show_hint(&bar, hint.as_deref());
            live::show(&bar, Some(plan), &control.progress(), began.elapsed());
        } else if let Some(hint) = hint {
            finish.announce(control, &hint);
        } else if let Some(note) = waits.note(&control.progress(), began.elapsed()) {
            super::shared::process::print_stderr(&note);
        }
    };
    let mut outcome: Outcome = if supervisor.interrupted {
        Reason::Interrupted.because("not started, since an earlier test was interrupted").into()
    } else if let Some(installation) = &installation {
        let on_sandbox = |control: &Control| {
            let (outcome, cluster) = sandbox::run_and_hold(plan, &assignment, installation, control);
            held = cluster.filter(|_| options.hold);
            outcome
        };
        supervisor.run(on_sandbox, show)
    } else {
        match Environment::new(plan, &assignment, target) {
            Ok(environment) => {
                supervisor.run(|control| run_engine(plan, &assignment, &environment, options, control), show)
            }
            Err(cause) => cause.into(),
        }
    };
    bar.finish_and_clear();
    outcome.figures.timeline = timeline::build(timeline_events, &outcome.figures);
    if target == Target::Embedded {
        outcome.cause.message.insert_str(0, "on the embedded broker, not a real cluster: ");
    }

    if plan.sandbox.is_some() {
        run.bootstrap_servers = held.as_ref().map(sandbox::Cluster::bootstrap_servers);
    }
    let run = Run { finished_at: Some(Timestamp::now()), ..run };
    let spec = Some(test.manifest.resource["spec"].take());
    Ok((Report { test: name, run, verdict: outcome.verdict(), outcome, spec }, held))
}
