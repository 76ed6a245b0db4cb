//! The command line. Each command has a file.

mod atomic_file;
mod attach;
mod check;
mod client_properties;
mod cluster;
mod embedded;
mod import;
mod input;
mod live;
mod local;
mod manifest;
mod mcp;
mod operator;
mod output;
mod recall;
mod run;
mod runner;
mod signal;
mod steer;
mod supervise;
mod survey;

use std::io::{IsTerminal, Write};

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use tracing_subscriber::EnvFilter;

use crate::{
    api::{CANCEL_ANNOTATION, FINISH_ANNOTATION, Verdict, crd},
    report::reference,
};

const BAD_USAGE: u8 = 2;
const INCONCLUSIVE: u8 = 3;

/// Does this Kafka cluster keep every record that it acknowledged, at the speed you need?
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 Passed, 1 Failed, 2 bad usage, an invalid manifest or a failed output, 3 Inconclusive."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the KafkaTests in a file here, with no Kubernetes
    Run(run::Options),
    /// See that the tests in a file can connect and have their rights, and send nothing
    Check(check::Options),
    /// Apply the KafkaTests in a file to a Kubernetes cluster
    Submit(steer::Submit),
    /// Show a run's events, live or finished; the exit code is its verdict
    Attach(attach::Options),
    /// Print finished runs, as text, JSON, JUnit, Markdown, CSV or HTML
    Report(recall::Reports),
    /// Set runs side by side with the noise band, or show a test's trend
    Compare(recall::Comparison),
    /// Run a test again
    Rerun(steer::Steer),
    /// End the load of a test's run now, and have it audited and judged
    Finish(steer::Steer),
    /// Stop a test's run, with no verdict on Kafka
    Cancel(steer::Steer),
    /// Turn a Kates file into KafkaTests
    Import(import::Options),
    /// Serve runs to an assistant, read-only, by MCP on standard input and output
    Mcp(cluster::Place),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Run the controller and its timers, in a pod or with KUBECONFIG
    Operator(operator::Options),
    /// Print the CustomResourceDefinition
    Crd,
    /// Print the reference of fields, reasons and client properties
    Reference,
    /// What a run's pod runs
    #[command(hide = true)]
    Runner,
    /// What a clean-up Job's pod runs
    #[command(hide = true)]
    Cleanup,
    /// What the guard's probe runs
    #[command(hide = true)]
    Survey,
    /// What a pod on a broker's node runs
    #[command(hide = true)]
    Signal(signal::Options),
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn main() -> ! {
    let result = match Cli::parse().command {
        Command::Run(options) => run::main(&options),
        Command::Check(options) => check::main(&options),
        Command::Submit(options) => block_on(steer::submit(&options)),
        Command::Attach(options) => block_on(attach::main(&options)),
        Command::Report(options) => block_on(recall::report(&options)),
        Command::Compare(options) => block_on(recall::compare(&options)),
        Command::Import(options) => import::main(&options),
        Command::Mcp(place) => block_on(mcp::main(place)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kafkatest", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        Command::Rerun(options) => block_on(steer::rerun(&options)),
        Command::Finish(options) => block_on(steer::annotate(&options, FINISH_ANNOTATION)),
        Command::Cancel(options) => block_on(steer::annotate(&options, CANCEL_ANNOTATION)),
        Command::Operator(options) => operator::main(options),
        Command::Crd => to_yaml(&crd::definition()).and_then(|yaml| print(&yaml)).map(|()| 0),
        Command::Reference => print(&reference::page()).map(|()| 0),
        Command::Runner => runner::run(),
        Command::Cleanup => runner::clean_up(),
        Command::Survey => survey::main(),
        Command::Signal(options) => signal::main(&options),
    };
    let code = result.unwrap_or_else(|error| {
        let lines: Vec<_> = format!("{error:#}").lines().map(|line| line.replace(char::is_control, " ")).collect();
        print_stderr(&format!("error: {}", lines.join("\n")));
        BAD_USAGE
    });
    crate::kafka::exit_now(code)
}

/// Failed outweighs Inconclusive.
fn exit_code(verdicts: impl IntoIterator<Item = Verdict>) -> u8 {
    let verdicts: Vec<_> = verdicts.into_iter().collect();
    if verdicts.contains(&Verdict::Failed) {
        1
    } else {
        INCONCLUSIVE * u8::from(verdicts.contains(&Verdict::Inconclusive))
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<u8>>) -> anyhow::Result<u8> {
    runtime()?.block_on(command)
}

/// A reader that has had enough, such as `head`, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

/// Prints a line to standard error. A failure is ignored, since there is nowhere left to report it.
fn print_stderr(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}

fn to_yaml(value: &serde_json::Value) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// Logs go to standard error. `RUST_LOG` replaces `level`.
fn start_logging(format: LogFormat, level: &str) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(level));
    // The subscriber would report a failed write with `eprintln!`, which panics if standard error is closed.
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
