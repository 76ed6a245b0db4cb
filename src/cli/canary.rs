//! `kafkatest canary`

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};

use super::shared::{
    canary_host::Host,
    connection_options::{ConnectionOptions, Overrides},
    exit_code,
    manifest::{self, Kind, Manifest},
    process::{LogFormat, start_logging},
};
use crate::{
    api::{Verdict, text},
    clock::SystemClock,
    engine::Canary,
    plan::{CanaryPlan, Connection},
};

#[derive(clap::Args)]
pub struct Options {
    /// A YAML or JSON file with one KafkaCanary; - reads standard input [default: a canary with every default]
    file: Option<PathBuf>,
    /// Serve /metrics and /healthz here; 0.0.0.0:8080 lets other machines scrape them
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    #[command(flatten)]
    connection: ConnectionOptions,
    /// The format of the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

pub async fn main(options: &Options) -> anyhow::Result<u8> {
    let overrides = options.connection.read(None)?;
    overrides.print_notes();
    let manifest = read_manifest(options, &overrides)?;
    let plan = plan(&manifest, &overrides).with_context(|| manifest.title())?;
    options.connection.load(&plan.connection).with_context(|| manifest.title())?;

    start_logging(options.log_format, "info");
    // Two canaries that run at the same time differ in one of these.
    let uid = format!("{} {:?} {}", manifest.name, rustix::system::uname().nodename(), options.listen);
    let first = plan.connection.clone();
    let canary = Arc::new(Canary::new(plan, &manifest.name, &uid, SystemClock::shared()));
    let can_read_again = options.connection.can_read_again();
    let connection = || if can_read_again { read_again(options, &manifest, &first) } else { Ok(first.clone()) };
    let secrets = options.connection.secrets.as_deref();
    Host { canary: canary.clone(), listen: options.listen, connection: &connection, secrets }.run(drop).await?;

    let state = canary.state();
    let (violations, lost) =
        (text::counted(state.violation_count, "violation"), text::counted(state.lost_records, "record"));
    tracing::info!("stopped, with {violations} found and {lost} lost");
    let verdict = match (state.violation_count, state.has_started) {
        (1.., _) => Verdict::Failed,
        (0, true) => Verdict::Passed,
        (0, false) => Verdict::Inconclusive,
    };
    Ok(exit_code::of_verdicts([verdict]))
}

/// A file that is being written may be empty for a moment, and must not switch TLS or the login off.
fn read_again(options: &Options, manifest: &Manifest, first: &Connection) -> anyhow::Result<Connection> {
    let connection = plan(manifest, &options.connection.read(None)?)?.connection;
    ensure!(
        (connection.protocol(), &connection.servers) == (first.protocol(), &first.servers),
        "--command-config now has another address or security.protocol: restart the canary to use them"
    );
    Ok(connection)
}

fn read_manifest(options: &Options, overrides: &Overrides) -> anyhow::Result<Manifest> {
    let Some(file) = &options.file else {
        ensure!(
            overrides.servers.is_some(),
            "no cluster to watch: give --bootstrap-servers HOST:PORT, or a FILE with a KafkaCanary"
        );
        return Ok(Manifest::empty(Kind::Canary));
    };
    let mut manifests = manifest::read(file, Kind::Canary)?;
    let count = manifests.len();
    ensure!(count == 1, "{}: has {count} KafkaCanaries, and a process runs one: give each a file", file.display());
    Ok(manifests.remove(0))
}

fn plan(manifest: &Manifest, overrides: &Overrides) -> anyhow::Result<CanaryPlan> {
    let mut spec = manifest.resource["spec"].clone();
    let given = overrides.apply(&mut spec["cluster"])?;
    let mut plan = CanaryPlan::new(&spec)?;
    if let Some(given) = given {
        plan.connection = Connection { servers: plan.connection.servers, ..given };
    }
    Ok(plan)
}
