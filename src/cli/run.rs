//! `kafkatest run`

use anyhow::Context;
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use serde_json::json;

use super::{
    LogFormat, embedded,
    local::{Input, Test},
    supervise::Supervisor,
};
use crate::{
    api::{Outcome, Reason, Run, SCHEDULING_FIELDS, Status, text},
    engine::{self, Control, Target},
    kafka::EmbeddedBroker,
    plan::{Connection, Plan},
    report::terminal,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Print each resource with its status, instead of a summary
    #[arg(long, short, value_name = "FORMAT")]
    output: Option<Format>,
    /// Run on a broker inside this process: a first try that needs no Kafka, and proves nothing about one
    #[arg(long, conflicts_with_all = ["bootstrap_servers", "command_config"])]
    embedded: bool,
    /// Print each test's plan, with every default and the bytes that it would write, and connect to nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Yaml,
}

impl Format {
    fn show(self, document: &serde_json::Value, first: bool) -> anyhow::Result<String> {
        Ok(match self {
            Self::Json => format!("{document:#}\n"),
            Self::Yaml => format!("{}{}", if first { "" } else { "---\n" }, super::to_yaml(document)?),
        })
    }
}

pub fn main(options: &Options) -> anyhow::Result<u8> {
    super::start_logging(LogFormat::Text, "error");
    let mut tests = options.input.read(options.embedded.then_some("embedded"))?;
    if options.dry_run {
        let plan = |(index, test): (usize, &Test)| {
            options
                .output
                .unwrap_or(Format::Yaml)
                .show(&json!({"name": test.manifest.name, "plan": test.plan.describe()}), index == 0)
        };
        return tests.iter().enumerate().map(plan).try_for_each(|text| super::print(&text?)).map(|()| 0);
    }
    for test in &mut tests {
        prepare(test, options).with_context(|| test.context())?;
    }
    let mut supervisor = Supervisor::new()?;
    let mut verdicts = Vec::new();
    for mut test in tests {
        let status = run(&mut test, options, &mut supervisor)?;
        let mut resource = test.manifest.resource;
        resource["status"] = json!(status);
        let first = verdicts.is_empty();
        super::print(&match options.output {
            Some(format) => format.show(&resource, first)?,
            None => {
                let status = Status { figures: status.figures.clone().for_status(), ..status.clone() };
                format!("{}{}", if first { "" } else { "\n" }, terminal::summary(&test.manifest.name, &status))
            }
        })?;
        verdicts.extend(status.verdict);
    }
    Ok(super::exit_code(verdicts))
}

fn prepare(test: &mut Test, options: &Options) -> anyhow::Result<()> {
    anyhow::ensure!(
        test.plan.disruptions.is_none(),
        "spec.disruptions: only the operator breaks brokers; use kafkatest submit"
    );
    if std::mem::replace(&mut test.plan.load.workers, 1) > 1 {
        eprintln!("note: spec.load.workers is left out, so this one process sends the whole load");
    }
    for field in ["pod", "thresholds/regression"].into_iter().chain(SCHEDULING_FIELDS) {
        if test.manifest.resource["spec"].pointer(&format!("/{field}")).is_some() {
            eprintln!("note: spec.{} is left out, since only the operator has a use for it", field.replace('/', "."));
        }
    }
    if options.embedded { embedded::partitions(&test.plan).map(drop) } else { options.input.check_access(test) }
}

fn run(test: &mut Test, options: &Options, supervisor: &mut Supervisor) -> anyhow::Result<Status> {
    let ((run, assignment), name) = (options.input.begin(test), &test.manifest.name);
    let (mut target, mut _broker) = (Target::Real, None);
    if options.embedded {
        let broker = EmbeddedBroker::start()?;
        // It holds every fetch for the whole wait, even once records have come.
        test.plan.consumer.properties.default_to("fetch.wait.max.ms", 5);
        broker.create_topic(&assignment.topic, embedded::partitions(&test.plan)?)?;
        test.plan.connection = Connection { servers: broker.address(), ..Connection::default() };
        (target, _broker) = (Target::Embedded, Some(broker));
    }

    let (plan, bar) = (&test.plan, progress_bar(name));
    let mut outcome: Outcome = match supervisor.interrupted {
        true => Reason::Interrupted.because("not started, since an earlier test was interrupted").into(),
        false => supervisor
            .run(|control| engine::run(plan, &assignment, target, control), |control| show(&bar, plan, control)),
    };
    bar.finish_and_clear();
    if target == Target::Embedded {
        outcome.cause.message.insert_str(0, "on the embedded broker, not a real cluster: ");
    }

    let now = Timestamp::now();
    let run = Run { finished_at: Some(now), ..run };
    let observed_generation = test.manifest.resource["metadata"]["generation"].as_i64().unwrap_or(1);
    let mut status = Status { observed_generation, run: Some(run), ..Status::default() };
    status.show_outcome(&outcome, now);
    // There is no report to hold the rest, so nothing is cut.
    Ok(Status { figures: outcome.figures, leftovers: outcome.leftovers, ..status })
}

/// It draws only on a terminal.
fn progress_bar(name: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} {elapsed:>3} [{bar:12}] {wide_msg}").expect("the template is valid");
    ProgressBar::new(100).with_style(style.progress_chars("=> ")).with_prefix(text::line(name, 16))
}

fn show(bar: &ProgressBar, plan: &Plan, control: &Control) {
    let progress = control.progress();
    let records = progress.figures.records.unwrap_or_default();
    let ended = (records.acked + records.unknown + records.aborted) as f64;
    let by_count = plan.load.planned_records().map_or(0.0, |planned| ended / planned as f64);
    let by_time = plan
        .load
        .length()
        .filter(|_| plan.load.rate().is_none())
        .map_or(0.0, |time| bar.elapsed().div_duration_f64(time));
    // The number of trials is not known, so for them the bar only shows life.
    let (loaded, so_far) = (progress.cause.reason == Reason::Auditing, bar.position());
    bar.set_position(match plan.trials {
        Some(_) => (bar.elapsed().as_secs() * 10) % 110,
        None if loaded => 100,
        None => ((by_count.max(by_time) * 100.0) as u64).max(so_far),
    });
    let mut message = progress.cause.message.clone();
    if let Some(throughput) = progress.figures.throughput.filter(|_| progress.cause.reason == Reason::Producing) {
        message += &format!(", {}/s", text::count(throughput.records_per_second));
        message.extend(
            progress.figures.latency.and_then(|latency| latency.ack).map(|ack| format!(", p99 {} ms", ack.p99_ms)),
        );
    }
    bar.set_message(text::line(&message, 300));
}
