//! `--command-config`: the connection in a `client.properties`, as Kafka's own tools and librdkafka take it.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use regex_lite::Regex;

use crate::{
    api::Mechanism,
    plan::{
        Connection,
        connection::{Oauth, Sasl, Source, Tls},
    },
};

/// Each is taken out as it is used, so that the rest can be named.
struct Properties(BTreeMap<String, String>);

/// Returns the connection, and the names of the properties that it left out. No error repeats a value.
pub fn read(path: &Path) -> anyhow::Result<(Connection, Vec<String>)> {
    parse(&super::input::read(path)?).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> anyhow::Result<(Connection, Vec<String>)> {
    // The format is Latin-1 with escapes, and people save UTF-8.
    let escaped: String = text
        .encode_utf16()
        .map(|unit| {
            u8::try_from(unit)
                .ok()
                .filter(u8::is_ascii)
                .map_or(format!("\\u{unit:04x}"), |byte| char::from(byte).into())
        })
        .collect();
    let read = java_properties::read(escaped.as_bytes())
        .map_err(|error| anyhow::anyhow!("line {} is not a property", error.line_number().unwrap_or(0)))?;
    let mut properties = Properties(read.into_iter().map(|(name, value)| (name, value.trim().to_owned())).collect());
    let is_secured = properties.0.keys().any(|name| name.starts_with("sasl.") || name.starts_with("ssl."));
    ensure!(
        !is_secured || properties.0.contains_key("security.protocol"),
        "security.protocol: is missing, so the sasl and ssl properties would have no effect; set it, such as to SASL_SSL"
    );
    let protocol = properties.take("security.protocol").unwrap_or("PLAINTEXT".into()).to_uppercase();
    ensure!(
        ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].contains(&protocol.as_str()),
        "security.protocol: must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"
    );
    let tls = protocol.ends_with("SSL").then(|| properties.tls()).transpose()?;
    let sasl = protocol.starts_with("SASL").then(|| properties.sasl()).transpose()?;
    let mut connection = Connection { tls, sasl, ..Connection::default() };
    if let Some(servers) = properties.take("bootstrap.servers") {
        connection.set_servers(&servers).map_err(|problem| anyhow::anyhow!("bootstrap.servers: {problem}"))?;
    }
    // A line with no `=` may be the rest of a secret, so only names that look like a property's are shown.
    let is_name = |name: &String| {
        name.contains('.') && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.')
    };
    Ok((connection, properties.0.into_keys().filter(is_name).collect()))
}

impl Properties {
    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// The first of these: a property with the text, and one with a file.
    fn source(&mut self, texts: &[&str], file: &str) -> Option<Source> {
        let text = texts.iter().find_map(|name| self.take(name)).map(|pem| Source::Text(unfold(&pem)));
        text.or(self.take(file).map(|path| Source::File(path.into())))
    }

    /// Java's `truststore` or `keystore`, which must be PEM.
    fn store(&mut self, which: &str) -> anyhow::Result<Option<Source>> {
        let kind = self.take(&format!("ssl.{which}.type")).unwrap_or("JKS".into());
        let Some(path) = self.take(&format!("ssl.{which}.location")) else { return Ok(None) };
        let (file, only) = (crate::api::text::quoted(&path), if which == "truststore" { "-nokeys" } else { "-nodes" });
        ensure!(
            kind.eq_ignore_ascii_case("PEM"),
            "ssl.{which}.location: a JKS or PKCS12 store cannot be read. Convert it:\n  \
             keytool -importkeystore -srckeystore {file} -destkeystore {which}.p12 -deststoretype PKCS12\n  \
             openssl pkcs12 -in {which}.p12 {only} -out {which}.pem\n\
             and set ssl.{which}.type=PEM and ssl.{which}.location={which}.pem"
        );
        Ok(Some(Source::File(path.into())))
    }

    fn tls(&mut self) -> anyhow::Result<Tls> {
        let (trusted, both) = (self.store("truststore")?, self.store("keystore")?);
        let certificate = self
            .source(&["ssl.keystore.certificate.chain", "ssl.certificate.pem"], "ssl.certificate.location")
            .or(both.clone());
        let key = self.source(&["ssl.keystore.key", "ssl.key.pem"], "ssl.key.location").or(both);
        ensure!(certificate.is_some() == key.is_some(), "mutual TLS needs both a certificate and its key");
        Ok(Tls {
            ca: self.source(&["ssl.truststore.certificates", "ssl.ca.pem"], "ssl.ca.location").or(trusted),
            identity: certificate.zip(key),
            key_password: self.take("ssl.key.password").filter(|it| !it.is_empty()).map(Source::Text),
            skip_hostname_check: self
                .take("ssl.endpoint.identification.algorithm")
                .is_some_and(|it| it.is_empty() || it == "none"),
        })
    }

    fn sasl(&mut self) -> anyhow::Result<Sasl> {
        let name = self.take("sasl.mechanism").or(self.take("sasl.mechanisms")).unwrap_or_default().to_uppercase();
        let Ok(mut mechanism) = serde_json::from_value(name.into()) else {
            bail!("sasl.mechanism: must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM");
        };
        if ["sasl.login.callback.handler.class", "sasl.client.callback.handler.class"]
            .map(|it| self.take(it))
            .iter()
            .flatten()
            .any(|class| class.contains("msk"))
        {
            mechanism = Mechanism::MskIam;
        }
        let jaas = jaas_options(&self.take("sasl.jaas.config").unwrap_or_default());
        ensure!(
            !jaas.keys().any(|option| option.starts_with("aws") && option != "awsDebugCreds"),
            "sasl.jaas.config: its aws options are not read; use AWS_PROFILE and the like"
        );
        let mut first =
            |option: &str, names: &[&str]| names.iter().find_map(|name| self.take(name)).or(jaas.get(option).cloned());
        let (name, secret) = match mechanism {
            Mechanism::OauthBearer => (
                first("clientId", &["sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id"]),
                first(
                    "clientSecret",
                    &["sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"],
                ),
            ),
            _ => (first("username", &["sasl.username"]), first("password", &["sasl.password"])),
        };
        let oauth = first("", &["sasl.oauthbearer.token.endpoint.url"]).map(|token_endpoint| {
            let listed = first("", &["sasl.oauthbearer.extensions"]).unwrap_or_default();
            let in_jaas =
                jaas.iter().filter_map(|(key, value)| Some((key.strip_prefix("extension_")?, value.as_str())));
            let extensions = listed.split(',').filter_map(|pair| pair.split_once('=')).chain(in_jaas);
            let extensions = extensions.map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).collect();
            let ca = first("", &["https.ca.location"]).map(|path| Source::File(path.into()));
            Oauth { token_endpoint, scope: first("scope", &["sasl.oauthbearer.scope"]), audience: None, extensions, ca }
        });
        self.take("sasl.oauthbearer.method");
        let region = (mechanism == Mechanism::MskIam)
            .then(|| std::env::var("AWS_REGION").context("AWS_MSK_IAM needs AWS_REGION to be set"));
        let sasl = Sasl {
            mechanism,
            login: name.map(Source::Text).zip(secret.map(Source::Text)),
            oauth,
            region: region.transpose()?,
        };
        sasl.check().map_or(Ok(sasl.clone()), |problem| bail!("sasl: {problem}"))
    }
}

/// The options of a JAAS line, in either kind of quotes or none.
fn jaas_options(line: &str) -> BTreeMap<String, String> {
    let option = Regex::new(r#"([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))"#)
        .expect("the pattern is valid");
    let escape = Regex::new(r"\\(.)").expect("the pattern is valid");
    let value = |found: &regex_lite::Captures| {
        found.iter().skip(2).flatten().map(|part| escape.replace_all(part.as_str(), "$1")).collect()
    };
    option.captures_iter(line).map(|found| (found[1].to_owned(), value(&found))).collect()
}

/// A property's lines are joined, and PEM needs them apart again.
fn unfold(pem: &str) -> String {
    let block = Regex::new(r"(-----BEGIN [^-]+-----)([^-]*)(-----END [^-]+-----)").expect("the pattern is valid");
    let lines = |found: regex_lite::Captures| {
        let body: Vec<_> = found[2].bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let body: Vec<_> = body.chunks(64).map(String::from_utf8_lossy).collect();
        format!("{}\n{}\n{}\n", &found[1], body.join("\n"), &found[3])
    };
    block.captures_iter(pem).map(lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn login(text: &str) -> (Source, Source) {
        parse(text).unwrap().0.sasl.unwrap().login.unwrap()
    }

    #[test]
    fn a_login_is_read_however_it_is_written() {
        let start = "# mine\r\nsecurity.protocol = sasl_ssl \r\nsasl.mechanism: PLAIN\r\n";
        for rest in [
            "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\r\n  username=\"me\" \\\r\n  password=\"p; é'=x\";",
            "sasl.jaas.config=a.B required password='p; é\\\\'=x' username=me;",
            "sasl.username=me\nsasl.password=p; \\u00e9'=x",
        ] {
            assert!(
                login(&format!("{start}{rest}")) == (Source::Text("me".into()), Source::Text("p; é'=x".into())),
                "{rest}"
            );
        }
    }

    #[test]
    fn a_java_store_gets_the_commands_that_convert_it_and_other_properties_are_named() {
        let error = parse("security.protocol=SSL\nssl.truststore.location=/my store.jks").unwrap_err().to_string();
        assert!(error.contains("keytool -importkeystore -srckeystore '/my store.jks'"), "{error}");
        let (connection, left_out) = parse("bootstrap.servers=a\nlinger.ms=5\nHunter2").unwrap();
        assert_eq!((connection.servers.as_str(), left_out), ("a:9092", vec!["linger.ms".to_owned()]));
    }
}
