//! The flags that say how to connect, in place of a manifest's own `cluster`.

use std::path::PathBuf;

use anyhow::ensure;
use serde_json::{Value, json};

use super::{client_properties, process::print_stderr};
use crate::{kafka::auth::Credentials, plan::Connection};

#[derive(clap::Args)]
pub struct ConnectionOptions {
    /// Use this cluster, whatever the file says
    #[arg(long, alias = "bootstrap-server", value_name = "HOST:PORT,...")]
    bootstrap_servers: Option<String>,
    /// Connect as this client.properties or kcat file says, whatever the manifest says
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Read each Secret that the manifest names from DIR/SECRET/KEY
    #[arg(long, value_name = "DIR")]
    pub secrets: Option<PathBuf>,
}

/// What the flags replace in a manifest.
pub struct Overrides {
    pub servers: Option<String>,
    /// From `--command-config`.
    pub connection: Option<Connection>,
    notes: Vec<String>,
}

impl ConnectionOptions {
    /// `fallback` is the address if no flag gives one.
    pub fn read(&self, fallback: Option<&str>) -> anyhow::Result<Overrides> {
        let flag = self.bootstrap_servers.as_deref();
        let file = self.command_config.as_deref().map(|path| client_properties::read(path, flag)).transpose()?;
        let (connection, notes) = file.map_or((None, Vec::new()), |file| (Some(file.connection), file.notes));
        let in_file = connection.as_ref().map(|given| given.servers.as_str()).filter(|servers| !servers.is_empty());
        Ok(Overrides { servers: in_file.or(flag).or(fallback).map(str::to_owned), connection, notes })
    }

    /// Whether there is a `--command-config` that may change. A pipe can be read only once.
    pub fn can_read_again(&self) -> bool {
        self.command_config.as_ref().is_some_and(|path| path.is_file())
    }

    /// Refuses a connection that cannot be made from here.
    pub fn load(&self, connection: &Connection) -> anyhow::Result<Credentials> {
        ensure!(
            connection.strimzi.is_none() || !connection.servers.is_empty(),
            "only the operator reads Strimzi's resources: give --bootstrap-servers and --command-config"
        );
        Credentials::load(connection, self.secrets.as_deref()).map_err(anyhow::Error::msg)
    }
}

impl Overrides {
    pub fn print_notes(&self) {
        self.notes.iter().for_each(|note| print_stderr(&format!("note: --command-config: {note}")));
    }

    /// Puts the address in a spec's `cluster`. Returns the TLS settings and the login that replace the spec's own.
    pub fn apply(&self, cluster: &mut Value) -> anyhow::Result<Option<Connection>> {
        let mut connection = self.connection.clone();
        if let Some(mut servers) = self.servers.as_deref()
            && (cluster.is_object() || cluster.is_null())
        {
            if let Some(connection) = &mut connection {
                connection.set_servers(servers).map_err(|problem| anyhow::anyhow!("--bootstrap-servers: {problem}"))?;
                servers = &connection.servers;
            }
            cluster["bootstrapServers"] = json!(servers);
            cluster.as_object_mut().map(|fields| fields.remove("sandbox"));
        }
        Ok(connection)
    }
}
