//! `kafkatest import`

use std::path::PathBuf;

use anyhow::Context;
use kube::Resource;
use serde_json::json;

use super::manifest;
use crate::{
    api::{KafkaTest, text},
    kates::{self, Imported},
    plan::Connection,
};

#[derive(clap::Args)]
pub struct Options {
    /// A Kates scenario, resilience or disruption file, in YAML or JSON; - reads standard input
    file: PathBuf,
    /// The cluster to test, which Kates keeps in its own settings
    #[arg(long, alias = "bootstrap-server", value_name = "HOST:PORT,...")]
    bootstrap_servers: String,
}

pub fn main(Options { file, bootstrap_servers }: &Options) -> anyhow::Result<u8> {
    Connection::default()
        .set_servers(bootstrap_servers)
        .map_err(|problem| anyhow::anyhow!("--bootstrap-servers: {problem}"))?;
    let (text, name) = (super::input::read(file)?, file.file_stem().unwrap_or_default().to_string_lossy());
    let tests = manifest::documents(&text).and_then(|documents| kates::import(documents, &name, bootstrap_servers));
    let document = |Imported { name, spec, notes }| {
        let notes: Vec<_> =
            notes.iter().map(|note| text::line(&note.replace(['\u{2028}', '\u{2029}'], " "), 400)).collect();
        notes.iter().for_each(|note| super::print_stderr(&format!("note: {name}: {note}")));
        let resource = json!({"apiVersion": KafkaTest::api_version(&()), "kind": KafkaTest::kind(&()), "metadata": {"name": name}, "spec": spec});
        Ok(notes.iter().map(|note| format!("# {note}\n")).collect::<String>() + &super::to_yaml(&resource)?)
    };
    let documents = tests
        .with_context(|| file.display().to_string())?
        .into_iter()
        .map(document)
        .collect::<anyhow::Result<Vec<_>>>()?;
    super::print(&documents.join("---\n")).map(|()| 0)
}
