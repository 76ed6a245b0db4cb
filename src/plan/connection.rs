//! How to reach a cluster: its addresses, and where its credentials are. Nothing is read here.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use super::{Invalid, invalid};
use crate::api::{ClusterSpec, Mechanism, OauthSpec, SaslSpec, SourceSpec, StrimziSpec, TlsSpec, rules};

#[derive(Clone, PartialEq)]
pub enum Source {
    Secret { name: String, key: String },
    File(PathBuf),
    Variable(String),
    Text(String),
}

/// Says where it is, and never what it holds.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Secret { name, key } => write!(f, "key {key} of Secret {name}"),
            Self::File(path) => write!(f, "file {}", path.display()),
            Self::Variable(name) => write!(f, "environment variable {name}"),
            Self::Text(_) => f.write_str("the text given"),
        }
    }
}

/// A password that may be absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Password {
    /// The manifest's field or the file's property that sets it, for messages.
    pub field: String,
    pub source: Option<Source>,
}

/// A truststore or a keystore, in JKS, PKCS12 or PEM.
#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    /// The manifest's field or the file's property that names it, for messages.
    pub field: String,
    pub source: Source,
    pub password: Password,
}

/// The certificates that a server's chain may end at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trust {
    pub pem: Vec<Source>,
    pub store: Option<Store>,
}

impl Trust {
    /// With no certificates of its own, a connection trusts the system's roots.
    pub fn is_system(&self) -> bool {
        self.pem.is_empty() && self.store.is_none()
    }
}

/// The client's certificate and key, for mutual TLS.
#[derive(Clone, Debug, PartialEq)]
pub enum Identity {
    Pem { certificate: Source, key: Source },
    Store(Store),
}

/// What is checked of a broker's certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verification {
    #[default]
    ChainAndHostname,
    Chain,
    /// Only a librdkafka file can ask for this.
    Nothing,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tls {
    pub trust: Trust,
    pub identity: Option<Identity>,
    pub key_password: Password,
    pub verification: Verification,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sasl {
    pub mechanism: Mechanism,
    /// A name and its secret.
    pub login: Option<(Source, Source)>,
    pub oauth: Option<Oauth>,
    pub aws: Option<Aws>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Oauth {
    pub token_endpoint: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    pub extensions: BTreeMap<String, String>,
    pub trust: Trust,
    pub login_encoding: LoginEncoding,
}

/// How an OAuth client's id and secret are written in the `Authorization` header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LoginEncoding {
    /// As RFC 6749 asks.
    #[default]
    Form,
    /// As Java and librdkafka do by default.
    Verbatim,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aws {
    pub region: String,
    /// A profile in the user's AWS files.
    pub profile: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Connection {
    /// `host:port`, with commas between. Empty until Strimzi's resources have been read, or the sandbox runs.
    pub servers: String,
    pub strimzi: Option<StrimziSpec>,
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

impl Connection {
    pub fn new(field: &str, spec: &ClusterSpec) -> Result<Self, Invalid> {
        rules::check_cluster(&format!("spec.{field}"), spec).map_err(Invalid)?;
        let tls = spec.tls.as_ref().map(|tls| Tls::new(&format!("{field}.tls"), tls)).transpose()?;
        let sasl = spec.sasl.as_ref().map(|sasl| Sasl::new(&format!("{field}.sasl"), sasl)).transpose()?;
        let mut connection = Self { servers: String::new(), strimzi: spec.strimzi.clone(), tls, sasl };
        if connection.sasl.as_ref().is_some_and(|sasl| sasl.mechanism == Mechanism::MskIam) {
            connection.tls.get_or_insert_default();
        }
        let names = spec.strimzi.iter().flat_map(|strimzi| [&strimzi.kafka].into_iter().chain(&strimzi.user));
        if let Some(name) = names.into_iter().find(|name| !is_name(name)) {
            return invalid(&format!("{field}.strimzi"), format!("{name:?} is not the name of a resource"));
        }
        match &spec.bootstrap_servers {
            Some(typed) => connection
                .set_servers(typed)
                .or_else(|problem| invalid(&format!("{field}.bootstrapServers"), problem))?,
            None if spec.strimzi.is_none() && spec.sandbox.is_none() => {
                return invalid(field, "needs bootstrapServers, such as kafka:9092, or strimzi, or sandbox: {}");
            }
            None => {}
        }
        Ok(connection)
    }

    /// As Kafka names it.
    pub fn protocol(&self) -> &'static str {
        match (self.sasl.is_some(), self.tls.is_some()) {
            (false, false) => "PLAINTEXT",
            (false, true) => "SSL",
            (true, false) => "SASL_PLAINTEXT",
            (true, true) => "SASL_SSL",
        }
    }

    /// `SSL://` and `SASL_SSL://` before an address switch TLS on.
    pub fn set_servers(&mut self, typed: &str) -> Result<(), String> {
        let mut servers = Vec::new();
        for typed in typed.split(|c: char| c == ',' || c.is_whitespace()).filter(|server| !server.is_empty()) {
            if typed.contains('@') {
                return Err("has a login in an address: give only host:port, and the login under sasl".into());
            }
            let (scheme, address) = typed.split_once("://").unwrap_or(("", typed));
            if ["SSL", "SASL_SSL"].contains(&scheme.to_uppercase().as_str()) {
                self.tls.get_or_insert_default();
            }
            if !scheme.is_empty() && !scheme.eq_ignore_ascii_case(self.protocol()) {
                return Err(format!(
                    "starts with {scheme:?}, but tls and sasl make this connection {}",
                    self.protocol()
                ));
            }
            let (host, port) = match address.rsplit_once(':') {
                Some(host_and_port) if !address.ends_with(']') => host_and_port,
                _ => (address, "9092"),
            };
            let ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
            match port.parse::<u16>() {
                Ok(port @ 1..) if is_name(host) || ipv6.is_some_and(|ip| ip.parse::<std::net::Ipv6Addr>().is_ok()) => {
                    servers.push(format!("{host}:{port}"))
                }
                _ => return Err(format!("{typed:?} is not a host:port, such as kafka:9092")),
            }
        }
        self.servers = servers.join(",");
        if servers.is_empty() { Err("needs at least one host:port, such as kafka:9092".into()) } else { Ok(()) }
    }

    /// Each with whether it is only PEM certificates to trust, which are no secret. A truststore may hold keys.
    pub fn sources(&self) -> Vec<(&Source, bool)> {
        let oauth = self.sasl.iter().flat_map(|sasl| &sasl.oauth);
        let trusts = self.tls.iter().map(|tls| &tls.trust).chain(oauth.map(|oauth| &oauth.trust));
        let mut certificates = Vec::new();
        let mut stores = Vec::new();
        let mut secrets = Vec::new();
        for trust in trusts {
            certificates.extend(&trust.pem);
            stores.extend(&trust.store);
        }
        if let Some(tls) = &self.tls {
            match &tls.identity {
                Some(Identity::Pem { certificate, key }) => secrets.extend([certificate, key]),
                Some(Identity::Store(store)) => stores.push(store),
                None => {}
            }
            secrets.extend(&tls.key_password.source);
        }
        for store in stores {
            secrets.push(&store.source);
            secrets.extend(&store.password.source);
        }
        if let Some((name, secret)) = self.sasl.as_ref().and_then(|sasl| sasl.login.as_ref()) {
            secrets.extend([name, secret]);
        }
        let certificates = certificates.into_iter().map(|certificate| (certificate, true));
        certificates.chain(secrets.into_iter().map(|secret| (secret, false))).collect()
    }
}

/// Safe as one part of a path or a URL.
fn is_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with("..")
        && name != "."
        && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
}

fn source(field: &str, name: &str, spec: &Option<SourceSpec>) -> Result<Option<Source>, Invalid> {
    let Some(SourceSpec { secret, key, file, env }) = spec.clone() else { return Ok(None) };
    Ok(Some(match (secret, key, file, env) {
        (Some(name), Some(key), None, None) if is_name(&name) && is_name(&key) => Source::Secret { name, key },
        (None, None, Some(file), None) => Source::File(file.into()),
        (None, None, None, Some(variable)) => Source::Variable(variable),
        _ => {
            return invalid(
                &format!("{field}.{name}"),
                "must be one of {secret: NAME, key: KEY}, {file: PATH} and {env: NAME}",
            );
        }
    }))
}

fn password(field: &str, name: &str, spec: &Option<SourceSpec>) -> Result<Password, Invalid> {
    Ok(Password { field: format!("{field}.{name}"), source: source(field, name, spec)? })
}

fn store(field: &str, name: &str, spec: &Option<SourceSpec>, password: Password) -> Result<Option<Store>, Invalid> {
    Ok(source(field, name, spec)?.map(|source| Store { field: format!("{field}.{name}"), source, password }))
}

impl Tls {
    fn new(field: &str, spec: &TlsSpec) -> Result<Self, Invalid> {
        let ca = source(field, "ca", &spec.ca)?.or(spec.ca_pem.clone().map(Source::Text));
        let truststore_password = password(field, "truststorePassword", &spec.truststore_password)?;
        let truststore = store(field, "truststore", &spec.truststore, truststore_password)?;
        let keystore_password = password(field, "keystorePassword", &spec.keystore_password)?;
        let keystore = store(field, "keystore", &spec.keystore, keystore_password)?;
        let pair = source(field, "certificate", &spec.certificate)?.zip(source(field, "key", &spec.key)?);
        let pair = pair.map(|(certificate, key)| Identity::Pem { certificate, key });
        Ok(Self {
            trust: Trust { pem: Vec::from_iter(ca), store: truststore },
            identity: pair.or(keystore.map(Identity::Store)),
            key_password: password(field, "keyPassword", &spec.key_password)?,
            verification: if spec.skip_hostname_check { Verification::Chain } else { Verification::ChainAndHostname },
        })
    }
}

impl Sasl {
    fn new(field: &str, spec: &SaslSpec) -> Result<Self, Invalid> {
        let name = source(field, "usernameFrom", &spec.username_from)?
            .or(spec.username.clone().map(|name| Source::Text(name.0)));
        let password = source(field, "password", &spec.password)?;
        let oauth = spec.oauth.clone().map(|oauth| {
            let trust = Trust { pem: Vec::from_iter(source(field, "oauth.ca", &oauth.ca)?), store: None };
            let OauthSpec { token_endpoint, scope, audience, extensions, .. } = oauth;
            let token_endpoint = token_endpoint.trim().to_owned();
            Ok(Oauth { token_endpoint, scope, audience, extensions, trust, login_encoding: LoginEncoding::Form })
        });
        let sasl = Self {
            mechanism: spec.mechanism,
            login: name.zip(password),
            oauth: oauth.transpose()?,
            aws: spec.region.clone().map(|region| Aws { region, profile: None }),
        };
        sasl.check().map_or(Ok(sasl.clone()), |problem| invalid(field, problem))
    }

    /// What is wrong with these settings. They may come from a client properties file, which no rule has seen.
    pub fn check(&self) -> Option<&'static str> {
        let is_oauth = self.mechanism == Mechanism::OauthBearer;
        let is_iam = self.mechanism == Mechanism::MskIam;
        let is_url = |url: &str| {
            ["https://", "http://"]
                .iter()
                .filter_map(|scheme| url.strip_prefix(scheme))
                .any(|rest| !rest.split('/').next().unwrap_or_default().contains('@'))
        };
        let problems = [
            (self.login.is_none() && !is_iam, "needs a username and a password"),
            (
                self.oauth.is_some() != is_oauth,
                "OAUTHBEARER needs oauth.tokenEndpoint, and no other mechanism takes oauth",
            ),
            (
                self.oauth.as_ref().is_some_and(|oauth| !is_url(&oauth.token_endpoint)),
                "oauth.tokenEndpoint must be an https or http URL with no login in it",
            ),
            (
                self.oauth
                    .iter()
                    .flat_map(|oauth| &oauth.extensions)
                    .any(|(key, value)| format!("{key}{value}").contains(char::is_control)),
                "oauth.extensions must be plain text",
            ),
            (self.aws.is_some() != is_iam, "AWS_MSK_IAM needs a region, and no other mechanism takes one"),
            (
                self.aws.as_ref().is_some_and(|aws| !is_name(&aws.region) || aws.region.contains('.')),
                "region must be a name such as eu-west-1",
            ),
        ];
        problems.into_iter().find(|(is_wrong, _)| *is_wrong).map(|(_, problem)| problem)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_store_and_password_is_mounted_and_counts_as_a_secret() {
        let fields = ["keyPassword", "keystore", "keystorePassword", "truststore", "truststorePassword"];
        let tls = BTreeMap::from(fields.map(|field| (field, json!({"secret": "s", "key": field}))));
        let spec = serde_json::from_value(json!({"bootstrapServers": "a", "tls": tls})).unwrap();
        let connection = Connection::new("cluster", &spec).unwrap();
        for field in fields {
            let source = Source::Secret { name: "s".into(), key: field.into() };
            assert!(connection.sources().contains(&(&source, false)), "{field}");
        }
    }
}
