//! Replaces `${PROVIDER:PATH:KEY}` as Kafka's own config providers do.
//!
//! Java leaves a placeholder that it cannot resolve in the value, and then logs in with it. Here that is an error.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use regex_lite::Regex;

use super::{
    properties::Environment,
    syntax::{self, Entries, Syntax},
};
use crate::{api::text, cli::shared::input};

const PROVIDERS: &str = "config.providers";
/// A placeholder in any other property is never used, so it need not be resolved.
const CONNECTION_PREFIXES: [&str; 6] = ["bootstrap.", "metadata.broker.", "security.", "sasl.", "ssl.", "https."];

/// Also trims each value, as both Java and librdkafka do, and removes the providers' own properties.
pub fn resolve(entries: Entries, syntax: Syntax, environment: &Environment) -> anyhow::Result<Entries> {
    let (settings, mut entries): (Entries, Entries) =
        entries.into_iter().partition(|(name, _)| name.starts_with(PROVIDERS));
    let providers = Providers { settings: settings.into_iter().collect(), environment };
    for (name, value) in &mut entries {
        if CONNECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            if syntax == Syntax::Java {
                *value = providers.replace(value).context(name.clone())?;
            }
            ensure!(!is_template(value.trim()), "{name}: holds a placeholder that nothing fills in; write the value");
        }
        *value = value.trim().to_owned();
    }
    Ok(entries)
}

/// Whether the value, or a quoted part of it, is still `${NAME}` or `{{ NAME }}`.
fn is_template(value: &str) -> bool {
    let pattern = r#"(^|=\s*["'])(\$\{[\w.:/-]+\}|\{\{\s*[\w.-]+\s*\}\})($|["'])"#;
    Regex::new(pattern).expect("the pattern is valid").is_match(value)
}

struct Providers<'a> {
    settings: BTreeMap<String, String>,
    environment: &'a Environment,
}

impl Providers<'_> {
    fn replace(&self, value: &str) -> anyhow::Result<String> {
        let placeholder = Regex::new(r"\$\{([\w.-]+):(?:([^}]*?):)?([^}]*)\}").expect("the pattern is valid");
        let mut replaced = String::new();
        let mut copied_up_to = 0;
        for found in placeholder.captures_iter(value) {
            let range = found.get(0).expect("a match has a range").range();
            let (provider, path, key) = (&found[1], found.get(2).map_or("", |path| path.as_str()), &found[3]);
            replaced += &value[copied_up_to..range.start];
            replaced += &self.look_up(provider, path, key).with_context(|| format!("config provider {provider}"))?;
            copied_up_to = range.end;
        }
        Ok(replaced + &value[copied_up_to..])
    }

    fn look_up(&self, provider: &str, path: &str, key: &str) -> anyhow::Result<String> {
        let declared = self.settings.get(PROVIDERS).map_or("", String::as_str);
        ensure!(declared.split(',').any(|name| name.trim() == provider), "is not listed in {PROVIDERS}");
        let class =
            self.setting(provider, "class").with_context(|| format!("{PROVIDERS}.{provider}.class is missing"))?;
        match class.strip_prefix("org.apache.kafka.common.config.provider.").unwrap_or(class) {
            "EnvVarConfigProvider" | "io.strimzi.kafka.EnvVarConfigProvider" => self.variable(provider, key),
            "FileConfigProvider" => {
                self.check_allowed(provider, Path::new(path))?;
                let entries = syntax::parse_java(&input::read(Path::new(path))?).context(path.to_owned())?;
                let value = entries.into_iter().rfind(|(name, _)| name == key).map(|(_, value)| value);
                value.with_context(|| format!("{path} has no property {key}"))
            }
            "DirectoryConfigProvider" => {
                ensure!(Path::new(key).file_name().is_some_and(|name| name == key), "{key:?} is not a file's name");
                self.check_allowed(provider, Path::new(path))?;
                Ok(input::read(&Path::new(path).join(key))?.trim_end_matches(['\r', '\n']).to_owned())
            }
            _ => bail!(
                "{} is not supported; use Kafka's EnvVarConfigProvider, FileConfigProvider or DirectoryConfigProvider",
                text::line(class, 200)
            ),
        }
    }

    fn variable(&self, provider: &str, name: &str) -> anyhow::Result<String> {
        if let Some(pattern) = self.setting(provider, "param.allowlist.pattern") {
            let allowed = Regex::new(&format!("^(?:{pattern})$")).context("allowlist.pattern cannot be read")?;
            ensure!(allowed.is_match(name), "allowlist.pattern does not allow {name}");
        }
        self.environment.get(name).cloned().with_context(|| format!("environment variable {name} is not set"))
    }

    fn check_allowed(&self, provider: &str, path: &Path) -> anyhow::Result<()> {
        let Some(allowed) = self.setting(provider, "param.allowed.paths") else { return Ok(()) };
        let real_path = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        let mut allowed = allowed.split(',').filter_map(|allowed| Path::new(allowed.trim()).canonicalize().ok());
        ensure!(allowed.any(|allowed| real_path.starts_with(allowed)), "{} is not in allowed.paths", path.display());
        Ok(())
    }

    fn setting(&self, provider: &str, name: &str) -> Option<&str> {
        let value = self.settings.get(&format!("{PROVIDERS}.{provider}.{name}"));
        value.map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}
