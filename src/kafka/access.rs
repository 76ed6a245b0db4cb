//! A connection with its credentials read: what every client of a run is made from.

use std::{fmt, path::Path, sync::Arc};

use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::tokens::Tokens;
use crate::{
    api::{Mechanism, text},
    plan::{Connection, connection::Source},
};

const MAX_MIB: u64 = 1;

#[derive(Default)]
pub struct Tls {
    /// In PEM. `None` for the system's.
    pub roots: Option<String>,
    pub identity: Option<(String, String)>,
    pub key_password: Option<String>,
    pub skip_hostname_check: bool,
}

pub enum Login {
    Password { mechanism: &'static str, username: String, password: String },
    Token(Arc<Tokens>),
}

#[derive(Default)]
pub struct Credentials {
    pub servers: String,
    pub tls: Option<(Tls, openssl::ssl::SslConnector)>,
    pub login: Option<Login>,
}

impl Credentials {
    /// Why there is no valid token now, if there was one before.
    pub fn token_outage(&self) -> Option<String> {
        if let Some(Login::Token(tokens)) = &self.login { tokens.outage() } else { None }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.servers)
    }
}

/// Editors and `echo` end a file with a line break, and some begin it with a byte order mark. Neither is meant.
fn read(source: &Source, secrets: Option<&Path>) -> Result<String, String> {
    let from_file = |path: &Path| {
        text::decode(std::fs::File::open(path)?, MAX_MIB).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => {
                std::io::Error::other("it is not text; certificates and keys must be in PEM")
            }
            _ => error,
        })
    };
    let text = match (source, secrets) {
        (Source::Secret { name, key }, Some(folder)) => {
            from_file(&folder.join(name).join(key)).map_err(|error| match error.kind() {
                std::io::ErrorKind::NotFound => {
                    "there is no such Secret in the test's namespace, or it has no such key".into()
                }
                _ => error.to_string(),
            })
        }
        (Source::Secret { .. }, None) => {
            Err("only a pod has Secrets: use file or env, --secrets or --command-config".into())
        }
        (Source::File(path), _) => from_file(path).map_err(|error| error.to_string()),
        (Source::Variable(name), _) => std::env::var(name).map_err(|_| "it is not set".into()),
        (Source::Text(text), _) => Ok(text.clone()),
    };
    let text = text.map_err(|error| format!("cannot read {source:?}: {error}"))?;
    let text = text.trim_end_matches(['\r', '\n']);
    if text.is_empty() || text.contains('\0') {
        Err(format!("{source:?} is empty, or is not text"))
    } else {
        Ok(text.to_owned())
    }
}

/// The given roots, or the system's.
pub fn roots(pem: Option<&str>) -> Vec<CertificateDer<'static>> {
    match pem {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    }
}

impl Credentials {
    /// `secrets` holds a folder for each Secret. An error says where a credential is, and never what it holds.
    pub fn load(connection: &Connection, secrets: Option<&Path>) -> Result<Self, String> {
        let text = |source: &Source| read(source, secrets);
        let certificates = |source: &Source| match text(source)? {
            pem if roots(Some(&pem)).is_empty() => Err(format!("{source:?} holds no certificate in PEM")),
            pem => Ok(pem),
        };
        let tls = connection.tls.as_ref().map(|tls| {
            let identity = tls
                .identity
                .as_ref()
                .map(|(certificate, key)| Ok::<_, String>((certificates(certificate)?, text(key)?)));
            let tls = Tls {
                roots: tls.ca.as_ref().map(certificates).transpose()?,
                identity: identity.transpose()?,
                key_password: tls.key_password.as_ref().map(text).transpose()?,
                skip_hostname_check: tls.skip_hostname_check,
            };
            let unusable =
                |_| "tls.key must be the certificate's key in PEM, with tls.keyPassword if it is encrypted".to_owned();
            super::tls::connector(&tls).map(|connector| (tls, connector)).map_err(unusable)
        });
        let login = connection.sasl.as_ref().map(|sasl| {
            let login =
                sasl.login.as_ref().map(|(name, secret)| Ok::<_, String>((text(name)?, text(secret)?))).transpose()?;
            let with_password = |mechanism| {
                let (username, password) = login.clone().unwrap_or_default();
                Login::Password { mechanism, username, password }
            };
            Ok::<_, String>(match sasl.mechanism {
                Mechanism::Plain => with_password("PLAIN"),
                Mechanism::Scram256 => with_password("SCRAM-SHA-256"),
                Mechanism::Scram512 => with_password("SCRAM-SHA-512"),
                Mechanism::MskIam => Login::Token(Tokens::of_msk(sasl.region.clone().unwrap_or_default(), login)),
                Mechanism::OauthBearer => {
                    let oauth = sasl.oauth.clone().unwrap_or_default();
                    let roots = oauth.ca.as_ref().map(certificates).transpose()?;
                    Login::Token(Tokens::of_oidc(oauth, roots.as_deref(), login.unwrap_or_default()))
                }
            })
        });
        Ok(Self { servers: connection.servers.clone(), tls: tls.transpose()?, login: login.transpose()? })
    }

    /// Words from a broker or a client, less any credential that they repeat.
    pub fn scrub(&self, words: &str) -> String {
        match &self.login {
            Some(Login::Password { password, .. }) if password.len() > 3 => words.replace(password, "***"),
            Some(Login::Token(tokens)) => tokens.scrub(words),
            _ => words.to_owned(),
        }
    }
}
