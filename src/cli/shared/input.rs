//! Reads a file that is named on the command line. `-` is standard input.

use std::{fs::File, io::Read, path::Path};

use anyhow::Context;

use crate::api::text;

const MAX_MIB: u64 = 4;

/// The path as a message shows it.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    read_up_to(path, MAX_MIB)
}

pub fn read_up_to(path: &Path, max_mib: u64) -> anyhow::Result<String> {
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| format!("cannot open {}", name(path)))?)
    };
    text::decode(source, max_mib).with_context(|| format!("cannot read {}", name(path)))
}
