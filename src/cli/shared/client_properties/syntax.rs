//! Splits a file into properties, by Java's rules or by kcat's. They differ in what a backslash means.

use std::{fs, io, path::Path};

use anyhow::{Context, anyhow, ensure};
use java_properties::PropertiesIter;
use regex_lite::Regex;

use crate::{api::text, cli::shared::input};

/// The starts of property names that only librdkafka and kcat have.
const LIBRDKAFKA_ONLY: [&str; 19] = [
    "metadata.broker.list",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.extensions",
    "ssl.ca.",
    "ssl.certificate.",
    "ssl.crl.",
    "ssl.key.location",
    "ssl.key.pem",
    "https.ca.",
    "enable.ssl.",
    "api.version.",
    "broker.address.",
    "topic.",
    "kcat.",
];
/// The starts of property names that only Java has.
const JAVA_ONLY: [&str; 9] = [
    "config.providers",
    "sasl.jaas.",
    "sasl.login.",
    "sasl.client.",
    "ssl.truststore.",
    "ssl.keystore.type",
    "ssl.keystore.key",
    "ssl.keystore.certificate.",
    "ssl.enabled.",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Java,
    Kcat,
}

/// Names and values, in the file's order.
pub type Entries = Vec<(String, String)>;

/// Editors save Unicode, but Java's own encoding for properties is Latin-1.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    input::read(path).or_else(|error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::InvalidData) if path.is_file() => {
            let bytes = fs::read(path)?;
            if bytes.contains(&0) { Err(error) } else { Ok(bytes.into_iter().map(char::from).collect()) }
        }
        _ => Err(error),
    })
}

/// A file is kcat's if it has one of librdkafka's own properties, and neither one of Java's nor a continued line.
pub fn parse(text: &str) -> anyhow::Result<(Syntax, Entries)> {
    let lines: Vec<_> = lines(text).map(|(_, line)| line).collect();
    let has_continuation = lines.windows(2).any(|pair| pair[0].ends_with('\\') && kcat_entry(pair[1]).is_none());
    if has_any(text, &LIBRDKAFKA_ONLY) && !has_any(text, &JAVA_ONLY) && !has_continuation {
        Ok((Syntax::Kcat, parse_kcat(text)?))
    } else {
        Ok((Syntax::Java, parse_java(text)?))
    }
}

/// Refuses values that come from a slip in the file. A later error would quote them, and so could show a password.
pub fn check_values(entries: &Entries) -> anyhow::Result<()> {
    let secret_property = Regex::new(r"(\.password|\.secret|\.jaas\.config)\s*=").expect("the pattern is valid");
    let lost_backslash = Regex::new(r"^[A-Za-z]:[^\\/]|[\t\n\r\f]").expect("the pattern is valid");
    for (name, value) in entries.iter().filter(|(name, _)| name != "sasl.jaas.config") {
        let name = text::line(name, 80);
        ensure!(
            !secret_property.is_match(value),
            "{name}: has another property in its value; put each on its own line"
        );
        ensure!(
            !name.ends_with(".location") || !lost_backslash.is_match(value.trim()),
            "{name}: a backslash in a path must be written twice, or as a slash"
        );
    }
    Ok(())
}

/// A note, if the file could be either tool's and the two would read a password differently.
pub fn ambiguity(text: &str) -> Option<String> {
    if has_any(text, &LIBRDKAFKA_ONLY) || has_any(text, &JAVA_ONLY) {
        return None;
    }
    let mut entries = lines(text).filter_map(|(_, line)| kcat_entry(line));
    let (name, _) = entries.find(|(name, value)| name.ends_with(".password") && value.contains('\\'))?;
    Some(format!(
        "the backslash in {name} is read as Java's escape; for kcat's rules, write metadata.broker.list in place of \
         bootstrap.servers"
    ))
}

pub fn parse_java(text: &str) -> anyhow::Result<Entries> {
    let mut entries = Entries::new();
    PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
        .read_into(|name, value| entries.push((name, value)))
        .map_err(|error| {
            anyhow!("line {} is not a property: a backslash must be written twice", error.line_number().unwrap_or(0))
        })?;
    Ok(entries)
}

fn parse_kcat(text: &str) -> anyhow::Result<Entries> {
    lines(text)
        .map(|(number, line)| kcat_entry(line).with_context(|| format!("line {number} is not NAME=VALUE")))
        .collect()
}

/// kcat drops a backslash only before `:` and `=`.
fn kcat_entry(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_name.then(|| (name.to_owned(), value.replace("\\:", ":").replace("\\=", "=")))
}

fn has_any(text: &str, name_starts: &[&str]) -> bool {
    let mut names = lines(text).filter_map(|(_, line)| Some(kcat_entry(line)?.0));
    names.any(|name| name_starts.iter().any(|start| name.starts_with(start)))
}

/// The lines that are neither blank nor comments, each with its number.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    (1..).zip(text.split(line_end).map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}
