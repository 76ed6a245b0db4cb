//! The properties of a file that have not been used yet.

use std::collections::BTreeMap;

use anyhow::bail;

use super::syntax::Entries;
use crate::{
    api::text,
    plan::connection::{Password, Source, Store},
};

/// The process's environment variables.
pub type Environment = BTreeMap<String, String>;

pub struct Properties {
    /// A later line replaces an earlier line of the same name.
    values: BTreeMap<String, String>,
    /// Options of the JAAS line that nothing used.
    unused_options: Vec<String>,
    pub environment: Environment,
}

/// librdkafka's aliases, each with the name that is used for it here.
const ALIASES: [(&str, &str); 3] = [
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
    ("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
];

impl Properties {
    pub fn new(entries: Entries, environment: Environment) -> Self {
        let without_alias = |(name, value): (String, String)| match ALIASES.iter().find(|(alias, _)| *alias == name) {
            Some((_, name)) => (name.to_string(), value),
            None => (name, value),
        };
        Self { values: entries.into_iter().map(without_alias).collect(), unused_options: Vec::new(), environment }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// An empty value counts as none.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_even_if_empty(name).filter(|value| !value.is_empty())
    }

    pub fn take_even_if_empty(&mut self, name: &str) -> Option<String> {
        self.values.remove(name)
    }

    /// Each property whose name starts with `prefix`, by the rest of its name.
    pub fn take_prefixed(&mut self, prefix: &str) -> Entries {
        let found = self.values.extract_if(.., |name, _| name.starts_with(prefix));
        found.map(|(name, value)| (name[prefix.len()..].to_owned(), value)).collect()
    }

    /// Accepts librdkafka's spellings, which include Java's.
    pub fn take_bool(&mut self, name: &str) -> anyhow::Result<Option<bool>> {
        match self.take(name).map(|value| value.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "t" | "1") => Ok(Some(true)),
            Some("false" | "f" | "0") => Ok(Some(false)),
            Some(_) => bail!("{name}: must be true or false"),
        }
    }

    pub fn take_file(&mut self, name: &str) -> Option<Source> {
        self.take(name).map(|path| Source::File(path.into()))
    }

    pub fn take_password(&mut self, name: &str) -> Password {
        Password { field: name.to_owned(), source: self.take(name).map(Source::Text) }
    }

    /// `prefix` is, for example, `ssl.truststore`. The store's content decides its type.
    pub fn take_store(&mut self, prefix: &str) -> anyhow::Result<Option<Store>> {
        let field = format!("{prefix}.location");
        if let Some(kind) = self.take(&format!("{prefix}.type")).map(|kind| kind.to_uppercase())
            && !["JKS", "PKCS12", "PEM", "JCEKS"].contains(&kind.as_str())
        {
            bail!("{prefix}.type: {} is not supported; use JKS, PKCS12 or PEM", text::line(&kind, 40));
        }
        let Some(source) = self.take_file(&field) else { return Ok(None) };
        Ok(Some(Store { field, source, password: self.take_password(&format!("{prefix}.password")) }))
    }

    pub fn add_unused_options(&mut self, options: &Self) {
        self.unused_options.extend(options.names().map(|name| format!("{} in sasl.jaas.config", text::line(name, 80))));
    }

    /// A note that names what nothing has taken.
    pub fn unused(self) -> Option<String> {
        // A line that is no property may be the rest of a secret, so it is only counted.
        let (unused, others): (Vec<_>, Vec<_>) =
            self.values.into_iter().partition(|(name, value)| is_property_name(name) && !value.is_empty());
        let mut unused: Vec<_> = unused.into_iter().map(|(name, _)| name).collect();
        unused.extend(self.unused_options);
        if !others.is_empty() {
            unused.push(text::counted(others.len() as u64, "other line"));
        }
        (!unused.is_empty()).then(|| format!("only the connection is taken from it, and not {}", unused.join(", ")))
    }
}

fn is_property_name(name: &str) -> bool {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'.');
    (is_plain && name.contains('.')) || ["acks", "retries", "debug"].contains(&name)
}
