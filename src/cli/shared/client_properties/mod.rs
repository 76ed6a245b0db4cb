//! `--command-config`: reads the connection from a Java `client.properties` or a kcat file, as its own tool would.
//!
//! Each part takes the properties that it understands, and a note names those that are left. No error or note
//! contains a credential.

mod address;
mod jaas;
mod placeholders;
mod properties;
mod sasl;
mod syntax;
#[cfg(test)]
mod tests;
mod tls;

use std::{env, path::Path};

use anyhow::{Context, ensure};

use self::properties::{Environment, Properties};
use crate::plan::Connection;

const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];

#[derive(Debug)]
pub struct ClientFile {
    /// Its `servers` are empty if neither the file nor the command line has an address.
    pub connection: Connection,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

/// `flag_servers` is the value of `--bootstrap-servers`, which replaces the file's address.
pub fn read(path: &Path, flag_servers: Option<&str>) -> anyhow::Result<ClientFile> {
    let environment =
        env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    parse(&syntax::read_text(path)?, flag_servers, environment.collect()).with_context(|| super::input::name(path))
}

fn parse(text: &str, flag_servers: Option<&str>, environment: Environment) -> anyhow::Result<ClientFile> {
    let (syntax, entries) = syntax::parse(text)?;
    syntax::check_values(&entries)?;
    let mut notes = Vec::from_iter(syntax::ambiguity(text));
    if entries.is_empty() {
        notes.push("the file has no properties, so the connection has no TLS and no login".into());
    }
    let entries = placeholders::resolve(entries, syntax, &environment)?;
    let (servers, entries) = address::take(entries, flag_servers, &mut notes)?;
    let mut properties = Properties::new(entries, environment);

    let is_secured = properties.names().any(|name| name.starts_with("sasl.") || name.starts_with("ssl."));
    let protocol = properties.take("security.protocol").map(|protocol| protocol.to_uppercase());
    ensure!(
        protocol.is_some() || !is_secured,
        "security.protocol: is missing, so the sasl and ssl properties would have no effect; set it, for example to SASL_SSL"
    );
    let has_protocol = protocol.is_some();
    let protocol = protocol.unwrap_or("PLAINTEXT".into());
    ensure!(
        PROTOCOLS.contains(&protocol.as_str()),
        "security.protocol: must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"
    );

    let mut connection = Connection::default();
    if protocol.ends_with("SSL") {
        connection.tls = Some(tls::take(&mut properties, &mut notes)?);
    }
    if protocol.starts_with("SASL") {
        let addresses = servers.as_ref().map(|servers| servers.list.as_str());
        connection.sasl = Some(sasl::take(&mut properties, addresses.unwrap_or_default())?);
    }
    if let Some(servers) = servers {
        // Java ignores whatever precedes `://`, and librdkafka requires it to match the protocol.
        let ignores_prefixes = syntax == syntax::Syntax::Java && has_protocol;
        let list = if ignores_prefixes { address::without_prefixes(&servers.list) } else { servers.list };
        connection.set_servers(&list).map_err(|problem| anyhow::anyhow!("{}: {problem}", servers.origin))?;
    }
    notes.extend(properties.unused());
    Ok(ClientFile { connection, notes })
}
