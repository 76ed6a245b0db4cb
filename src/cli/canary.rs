//! `kafkatest canary`

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, ensure};

use super::shared::{
    canary_host::Host,
    connection_options::{ConnectionOptions, Overrides},
    exit_code,
    manifest::{self, Kind, Manifest},
    process::{LogFormat, start_logging},
};
use crate::{
    clock::SystemClock,
    engine::Canary,
    plan::{CanaryPlan, Connection},
};

#[derive(clap::Args)]
pub struct Options {
    /// A YAML or JSON file with one KafkaCanary; - reads standard input [default: a canary with every default]
    file: Option<PathBuf>,
    /// Serve /metrics and /healthz here; 0.0.0.0:8080 lets other machines scrape them
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = listen_address)]
    listen: SocketAddr,
    #[command(flatten)]
    connection: ConnectionOptions,
    /// The format of the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

fn listen_address(typed: &str) -> Result<SocketAddr, &'static str> {
    let address = typed.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    address.ok_or("give 127.0.0.1:PORT for this machine alone, or 0.0.0.0:PORT for every network")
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
    let verdict = Host { canary, listen: options.listen, connection: &connection, secrets }.run(drop).await?;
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
