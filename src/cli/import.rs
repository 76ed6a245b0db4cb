//! `kafkatest import`: converts a Kates file to KafkaTests, and prints them.

use std::path::PathBuf;

use anyhow::Context;
use kube::Resource;
use serde_json::json;

use super::shared::{
    exit_code, input, manifest,
    process::{print, print_stderr, to_yaml},
};
use crate::{
    api::{KafkaTest, text},
    import::kates::{self, ImportedTest},
    plan::Connection,
};

#[derive(clap::Args)]
pub struct Options {
    /// A Kates scenario, resilience or disruption file, in YAML or JSON; - reads standard input
    file: PathBuf,
    /// The cluster to test, since a Kates file does not name one
    #[arg(long, alias = "bootstrap-server", value_name = "HOST:PORT,...")]
    bootstrap_servers: String,
}

pub fn main(Options { file, bootstrap_servers }: &Options) -> anyhow::Result<u8> {
    Connection::default()
        .set_servers(bootstrap_servers)
        .map_err(|problem| anyhow::anyhow!("--bootstrap-servers: {problem}"))?;
    let text = input::read(file)?;
    let default_name = file.file_stem().unwrap_or_default().to_string_lossy();
    let tests = manifest::documents(&text)
        .and_then(|documents| kates::import(documents, &default_name, bootstrap_servers))
        .with_context(|| file.display().to_string())?;
    let documents = tests.iter().map(document).collect::<anyhow::Result<Vec<_>>>()?;
    print(&documents.join("---\n"))?;
    Ok(exit_code::SUCCESS)
}

/// A test's manifest, with its notes as comments above it. The notes are also printed to standard error.
fn document(ImportedTest { name, spec, notes }: &ImportedTest) -> anyhow::Result<String> {
    let mut document = String::new();
    for note in notes {
        // To YAML 1.1 these two characters are line breaks, which would end the comment.
        let note = text::line(&note.replace(['\u{2028}', '\u{2029}'], " "), 400);
        print_stderr(&format!("note: {name}: {note}"));
        document += &format!("# {note}\n");
    }
    let resource = json!({
        "apiVersion": KafkaTest::api_version(&()),
        "kind": KafkaTest::kind(&()),
        "metadata": {"name": name},
        "spec": spec,
    });
    Ok(document + &to_yaml(&resource)?)
}
