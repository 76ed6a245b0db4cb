//! `--command-config`: reads the connection from a `client.properties`, with Java's or librdkafka's property names.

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

const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];

/// The properties that have not been used yet.
struct Properties(BTreeMap<String, String>);

/// The options of a `sasl.jaas.config` line.
type JaasOptions = BTreeMap<String, String>;

/// Returns the connection, and the names of the properties that it does not use. No error contains a credential.
pub fn read(path: &Path) -> anyhow::Result<(Connection, Vec<String>)> {
    parse(&super::input::read(path)?).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> anyhow::Result<(Connection, Vec<String>)> {
    let parsed = java_properties::read(escape_non_ascii(text).as_bytes())
        .map_err(|error| anyhow::anyhow!("line {} is not a property", error.line_number().unwrap_or(0)))?;
    let mut properties = Properties(parsed.into_iter().map(|(name, value)| (name, value.trim().to_owned())).collect());
    let is_secured = properties.0.keys().any(|name| name.starts_with("sasl.") || name.starts_with("ssl."));
    ensure!(
        !is_secured || properties.0.contains_key("security.protocol"),
        "security.protocol: is missing, so the sasl and ssl properties would have no effect; set it, for example to SASL_SSL"
    );
    let protocol = properties.take("security.protocol").unwrap_or("PLAINTEXT".into()).to_uppercase();
    ensure!(
        PROTOCOLS.contains(&protocol.as_str()),
        "security.protocol: must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"
    );

    let mut connection = Connection::default();
    if protocol.ends_with("SSL") {
        connection.tls = Some(properties.tls()?);
    }
    if protocol.starts_with("SASL") {
        connection.sasl = Some(properties.sasl()?);
    }
    if let Some(servers) = properties.take("bootstrap.servers") {
        connection.set_servers(&servers).map_err(|problem| anyhow::anyhow!("bootstrap.servers: {problem}"))?;
    }
    // A line with no `=` may be the rest of a secret, so only names that look like property names are returned.
    let unused = properties.0.into_keys().filter(|name| is_property_name(name)).collect();
    Ok((connection, unused))
}

/// The properties format is Latin-1 with `\uXXXX` escapes, but editors save UTF-8.
fn escape_non_ascii(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}

fn is_property_name(name: &str) -> bool {
    name.contains('.') && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'.')
}

impl Properties {
    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// The value of the first of these properties that is set.
    fn take_first(&mut self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.take(name))
    }

    /// PEM from a property that holds the text, or else from a property that names a file.
    fn pem(&mut self, text_properties: &[&str], file_property: &str) -> Option<Source> {
        let text = self.take_first(text_properties).map(|pem| Source::Text(restore_line_breaks(&pem)));
        let file = self.take(file_property).map(|path| Source::File(path.into()));
        text.or(file)
    }

    /// Java's `truststore` or `keystore`, which must be PEM.
    fn java_store(&mut self, store: &str) -> anyhow::Result<Option<Source>> {
        let store_type = self.take(&format!("ssl.{store}.type")).unwrap_or("JKS".into());
        let Some(path) = self.take(&format!("ssl.{store}.location")) else { return Ok(None) };
        let file = crate::api::text::quoted(&path);
        let key_flag = if store == "truststore" { "-nokeys" } else { "-nodes" };
        ensure!(
            store_type.eq_ignore_ascii_case("PEM"),
            "ssl.{store}.location: a JKS or PKCS12 store cannot be read. Convert it:\n  \
             keytool -importkeystore -srckeystore {file} -destkeystore {store}.p12 -deststoretype PKCS12\n  \
             openssl pkcs12 -in {store}.p12 {key_flag} -out {store}.pem\n\
             and set ssl.{store}.type=PEM and ssl.{store}.location={store}.pem"
        );
        Ok(Some(Source::File(path.into())))
    }

    fn tls(&mut self) -> anyhow::Result<Tls> {
        let truststore = self.java_store("truststore")?;
        let keystore = self.java_store("keystore")?;
        let certificate = self
            .pem(&["ssl.keystore.certificate.chain", "ssl.certificate.pem"], "ssl.certificate.location")
            .or(keystore.clone());
        let key = self.pem(&["ssl.keystore.key", "ssl.key.pem"], "ssl.key.location").or(keystore);
        ensure!(certificate.is_some() == key.is_some(), "mutual TLS needs both a certificate and its key");
        Ok(Tls {
            ca: self.pem(&["ssl.truststore.certificates", "ssl.ca.pem"], "ssl.ca.location").or(truststore),
            identity: certificate.zip(key),
            key_password: self.take("ssl.key.password").filter(|password| !password.is_empty()).map(Source::Text),
            skip_hostname_check: self
                .take("ssl.endpoint.identification.algorithm")
                .is_some_and(|algorithm| algorithm.is_empty() || algorithm == "none"),
        })
    }

    fn sasl(&mut self) -> anyhow::Result<Sasl> {
        let mechanism = self.mechanism()?;
        let jaas = jaas_options(&self.take("sasl.jaas.config").unwrap_or_default());
        ensure!(
            !jaas.keys().any(|option| option.starts_with("aws") && option != "awsDebugCreds"),
            "sasl.jaas.config: the aws options are not supported; use environment variables such as AWS_PROFILE"
        );
        let login = self.login(mechanism, &jaas);
        let oauth = self.oauth(&jaas);
        let region = match mechanism {
            Mechanism::MskIam => Some(std::env::var("AWS_REGION").context("AWS_MSK_IAM needs AWS_REGION to be set")?),
            _ => None,
        };
        let sasl = Sasl { mechanism, login, oauth, region };
        if let Some(problem) = sasl.check() {
            bail!("sasl: {problem}");
        }
        Ok(sasl)
    }

    fn mechanism(&mut self) -> anyhow::Result<Mechanism> {
        let name = self.take("sasl.mechanism").or(self.take("sasl.mechanisms")).unwrap_or_default().to_uppercase();
        let Ok(mechanism) = serde_json::from_value(name.into()) else {
            bail!("sasl.mechanism: must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM");
        };
        let handlers =
            [self.take("sasl.login.callback.handler.class"), self.take("sasl.client.callback.handler.class")];
        let is_msk = handlers.iter().flatten().any(|class| class.contains("msk"));
        Ok(if is_msk { Mechanism::MskIam } else { mechanism })
    }

    /// The user name and password, or the OAuth client's id and secret.
    fn login(&mut self, mechanism: Mechanism, jaas: &JaasOptions) -> Option<(Source, Source)> {
        let mut find = |properties: &[&str], jaas_option: &str| {
            self.take_first(properties).or(jaas.get(jaas_option).cloned()).map(Source::Text)
        };
        if mechanism == Mechanism::OauthBearer {
            let id = find(&["sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id"], "clientId");
            let secret = find(
                &["sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"],
                "clientSecret",
            );
            id.zip(secret)
        } else {
            find(&["sasl.username"], "username").zip(find(&["sasl.password"], "password"))
        }
    }

    fn oauth(&mut self, jaas: &JaasOptions) -> Option<Oauth> {
        // librdkafka needs this property for OIDC. Here the token endpoint is enough.
        self.take("sasl.oauthbearer.method");
        let token_endpoint = self.take("sasl.oauthbearer.token.endpoint.url")?;
        let listed = self.take("sasl.oauthbearer.extensions").unwrap_or_default();
        let from_property = listed.split(',').filter_map(|pair| pair.split_once('='));
        let from_jaas = jaas.iter().filter_map(|(key, value)| Some((key.strip_prefix("extension_")?, value.as_str())));
        let extensions = from_property
            .chain(from_jaas)
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
            .collect();
        let scope = self.take("sasl.oauthbearer.scope").or(jaas.get("scope").cloned());
        let ca = self.take("https.ca.location").map(|path| Source::File(path.into()));
        Some(Oauth { token_endpoint, scope, audience: None, extensions, ca })
    }
}

/// A value may be in double quotes, single quotes or none.
fn jaas_options(line: &str) -> JaasOptions {
    let option = Regex::new(r#"([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))"#)
        .expect("the pattern is valid");
    let escape = Regex::new(r"\\(.)").expect("the pattern is valid");
    let value = |found: &regex_lite::Captures| {
        found.iter().skip(2).flatten().map(|part| escape.replace_all(part.as_str(), "$1")).collect()
    };
    option.captures_iter(line).map(|found| (found[1].to_owned(), value(&found))).collect()
}

/// The properties format joins continuation lines, and PEM needs its line breaks.
fn restore_line_breaks(pem: &str) -> String {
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
