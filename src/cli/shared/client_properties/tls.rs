//! A file's TLS settings, under Java's names and librdkafka's.

use std::{fs, path::Path};

use anyhow::{Context, bail, ensure};
use regex_lite::Regex;

use super::properties::Properties;
use crate::plan::connection::{Identity, Source, Tls, Trust, Verification};

pub fn take(properties: &mut Properties, notes: &mut Vec<String>) -> anyhow::Result<Tls> {
    let mut trust = java_trust(properties, "ssl.truststore")?;
    trust.pem.extend(librdkafka_trust(properties, "ssl.ca")?);
    let verification = verification(properties)?;
    if verification == Verification::Nothing {
        notes.push("enable.ssl.certificate.verification is false, so anyone can pose as a broker".into());
    }
    let key_password = properties.take_password("ssl.key.password");
    Ok(Tls { trust, identity: identity(properties)?, key_password, verification })
}

/// `prefix` is, for example, `ssl.truststore`.
pub fn java_trust(properties: &mut Properties, prefix: &str) -> anyhow::Result<Trust> {
    let pem = Vec::from_iter(inline_pem(properties, &format!("{prefix}.certificates")));
    Ok(Trust { pem, store: properties.take_store(prefix)? })
}

/// `prefix` is `ssl.ca` or `https.ca`. The location is a file, a directory, or `probe` for the system's roots.
pub fn librdkafka_trust(properties: &mut Properties, prefix: &str) -> anyhow::Result<Vec<Source>> {
    let mut sources = Vec::from_iter(inline_pem(properties, &format!("{prefix}.pem")));
    let name = format!("{prefix}.location");
    match properties.take(&name).as_deref() {
        None | Some("probe") => {}
        Some(path) if Path::new(path).is_dir() => sources.extend(hashed_files(path).context(name)?),
        Some(path) => sources.push(Source::File(path.into())),
    }
    Ok(sources)
}

/// OpenSSL trusts only those files of a directory that are named by their subject's hash.
fn hashed_files(directory: &str) -> anyhow::Result<Vec<Source>> {
    let hashed = Regex::new(r"^[0-9a-f]{8}\.\d+$").expect("the pattern is valid");
    let entries = fs::read_dir(directory).with_context(|| format!("cannot read {directory}"))?.flatten();
    let paths = entries.filter(|entry| hashed.is_match(&entry.file_name().to_string_lossy())).map(|entry| entry.path());
    let files: Vec<_> = paths.filter(|path| path.is_file()).map(Source::File).collect();
    ensure!(!files.is_empty(), "{directory} has no certificate named by its hash: run openssl rehash on it");
    Ok(files)
}

fn identity(properties: &mut Properties) -> anyhow::Result<Option<Identity>> {
    let mut pem = |java_text: &str, librdkafka_prefix: &str| {
        inline_pem(properties, java_text)
            .or_else(|| inline_pem(properties, &format!("{librdkafka_prefix}.pem")))
            .or_else(|| properties.take_file(&format!("{librdkafka_prefix}.location")))
    };
    let certificate = pem("ssl.keystore.certificate.chain", "ssl.certificate");
    let key = pem("ssl.keystore.key", "ssl.key");
    // librdkafka loads the keystore last, so the keystore wins. Java refuses to have both.
    match (properties.take_store("ssl.keystore")?, certificate, key) {
        (Some(store), ..) => Ok(Some(Identity::Store(store))),
        (None, Some(certificate), Some(key)) => Ok(Some(Identity::Pem { certificate, key })),
        (None, None, None) => Ok(None),
        (None, Some(_), None) => bail!("the client's certificate has no key: set ssl.keystore.key or ssl.key.location"),
        (None, None, Some(_)) => {
            bail!("the client's key has no certificate: set ssl.keystore.certificate.chain or ssl.certificate.location")
        }
    }
}

fn verification(properties: &mut Properties) -> anyhow::Result<Verification> {
    let algorithm = properties.take_even_if_empty("ssl.endpoint.identification.algorithm");
    let if_verified = match algorithm.map(|algorithm| algorithm.to_lowercase()).as_deref() {
        None | Some("https") => Verification::ChainAndHostname,
        Some("" | "none") => Verification::Chain,
        Some(_) => bail!("ssl.endpoint.identification.algorithm: must be https, none or empty"),
    };
    let is_verified = properties.take_bool("enable.ssl.certificate.verification")?.unwrap_or(true);
    Ok(if is_verified { if_verified } else { Verification::Nothing })
}

fn inline_pem(properties: &mut Properties, name: &str) -> Option<Source> {
    properties.take(name).map(|pem| Source::Text(restore_line_breaks(&pem)))
}

/// A property's value is one line, and PEM needs its line breaks. Text with no such block is left as it is.
fn restore_line_breaks(pem: &str) -> String {
    let block = Regex::new(r"(-----BEGIN [^-]+-----)([^-]*)(-----END [^-]+-----)").expect("the pattern is valid");
    let lines = |found: &regex_lite::Captures| {
        let body: Vec<_> = found[2].bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let body: Vec<_> = body.chunks(64).map(String::from_utf8_lossy).collect();
        format!("\n{}\n{}\n{}\n", &found[1], body.join("\n"), &found[3])
    };
    block.replace_all(&pem.replace("\\n", "\n"), lines).into_owned()
}
