//! The command line. Each command is in the file with its name, and `shared` has the code that they have in common.

mod attach;
mod canary;
mod cancel;
mod check;
mod command_action;
mod compare;
mod finish;
mod import;
#[cfg(test)]
mod manual_tests;
mod mcp;
mod note;
mod operator;
mod pod;
mod report;
mod rerun;
mod run;
mod shared;
mod submit;

use clap::{CommandFactory, Parser, Subcommand};
use shared::{
    exit_code,
    kubernetes::KubeOptions,
    process::{block_on, print, print_stderr, to_yaml},
    test_options::TestOptions,
};

use crate::{api::crd, report::reference};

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
    /// Run the KafkaTests in a file on this machine, without Kubernetes
    Run(run::Options),
    /// Check the connection, login and ACLs of the tests in a file, without running their loads
    Check(check::Options),
    /// Watch every broker until stopped, serve Prometheus metrics, and prove any loss
    Canary(canary::Options),
    /// Apply the KafkaTests in a file to a Kubernetes cluster
    Submit(submit::Options),
    /// Follow a run's events, or replay those of a finished run, and exit with its verdict
    Attach(attach::Options),
    /// Print the reports of finished runs as text, JSON, YAML, JUnit, Markdown, CSV or HTML
    Report(report::Options),
    /// Compare several runs, or show the trend of one test
    Compare(compare::Options),
    /// Run a test again
    Rerun(TestOptions),
    /// Stop a run's load now; the run is then audited and gets a verdict
    Finish(TestOptions),
    /// Mark this moment in the timeline of a test's run in progress
    Note(note::Options),
    /// Stop a run without an audit; the run is Inconclusive
    Cancel(TestOptions),
    /// Convert a Kates file to KafkaTests
    Import(import::Options),
    /// Serve runs to an AI assistant, read-only, with MCP on standard input and output
    Mcp(KubeOptions),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Run the operator, in a pod or with KUBECONFIG
    Operator(operator::Options),
    /// Print the CustomResourceDefinitions
    Crd,
    /// Print the reference of fields, reasons and client properties
    Reference,
    /// The entry point of a runner's pod
    #[command(hide = true)]
    Runner,
    #[command(hide = true)]
    ExecuteStep,
    /// The entry point of a canary's pod
    #[command(hide = true)]
    CanaryRunner,
    /// The entry point of a clean-up Job's pod
    #[command(hide = true)]
    Cleanup,
    /// The entry point of the health probe's pod
    #[command(hide = true)]
    Survey,
    /// The entry point of the pod that signals a broker from its node
    #[command(hide = true)]
    Signal(pod::signal::Options),
    /// The entry point of the container that disturbs the network of a broker's pod
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    NetworkAgent,
}

pub fn main() -> ! {
    let code = dispatch(Cli::parse().command).unwrap_or_else(|error| {
        let lines: Vec<_> = format!("{error:#}").lines().map(|line| line.replace(char::is_control, " ")).collect();
        print_stderr(&format!("error: {}", lines.join("\n")));
        exit_code::ERROR
    });
    crate::kafka::exit_now(code)
}

/// Runs a command, and returns its exit code.
fn dispatch(command: Command) -> anyhow::Result<u8> {
    match command {
        Command::Run(options) => run::main(&options),
        Command::Check(options) => check::main(&options),
        Command::Canary(options) => block_on(canary::main(&options)),
        Command::Submit(options) => block_on(submit::main(&options)),
        Command::Attach(options) => block_on(attach::main(&options)),
        Command::Report(options) => block_on(report::main(&options)),
        Command::Compare(options) => block_on(compare::main(&options)),
        Command::Rerun(options) => block_on(rerun::main(&options)),
        Command::Finish(options) => block_on(finish::main(&options)),
        Command::Note(options) => block_on(note::main(&options)),
        Command::Cancel(options) => block_on(cancel::main(&options)),
        Command::Import(options) => import::main(&options),
        Command::Mcp(options) => block_on(mcp::main(options)),
        Command::Completions { shell } => print_document(&completion_script(shell)),
        Command::Operator(options) => operator::main(options),
        Command::Crd => {
            print_document(&[to_yaml(&crd::definition())?, to_yaml(&crd::canary_definition())?].join("---\n"))
        }
        Command::Reference => print_document(&reference::page()),
        Command::ExecuteStep => command_action::executor::main(),
        Command::Runner => pod::runner::run(),
        Command::CanaryRunner => block_on(pod::canary::main()),
        Command::Cleanup => pod::runner::clean_up(),
        Command::Survey => pod::health_probe::main(),
        Command::Signal(options) => pod::signal::main(&options),
        #[cfg(target_os = "linux")]
        Command::NetworkAgent => pod::network_agent::main(),
    }
}

fn print_document(text: &str) -> anyhow::Result<u8> {
    print(text)?;
    Ok(exit_code::SUCCESS)
}

fn completion_script(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kafkatest", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
