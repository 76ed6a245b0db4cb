//! Reads the passwords, keys and certificates that a plan refers to. Every client of a run is made from the result.

use std::{fmt, fs::File, io, path::Path, sync::Arc};

use super::{
    tls::{self, Tls, TlsSettings},
    tokens::Tokens,
};
use crate::{
    api::{Mechanism, text},
    plan::{
        Connection,
        connection::{self, Source},
    },
};

const MAX_FILE_MIB: u64 = 1;
/// Redacting a shorter password would garble messages, and so give the password away.
const MIN_REDACTED_LENGTH: usize = 4;

#[derive(Default)]
pub struct Credentials {
    /// The bootstrap addresses, separated by commas.
    pub servers: String,
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

pub enum Sasl {
    Password { mechanism: &'static str, username: String, password: String },
    Token(Arc<Tokens>),
}

impl Sasl {
    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Password { mechanism, .. } => mechanism,
            Self::Token(_) => "OAUTHBEARER",
        }
    }
}

impl Credentials {
    /// `secrets` holds a folder for each Secret. An error says where a credential is, and never what it holds.
    pub fn load(connection: &Connection, secrets: Option<&Path>) -> Result<Self, String> {
        Ok(Self {
            servers: connection.servers.clone(),
            tls: connection.tls.as_ref().map(|tls| load_tls(tls, secrets)).transpose()?,
            sasl: connection.sasl.as_ref().map(|sasl| load_sasl(sasl, secrets)).transpose()?,
        })
    }

    pub fn bootstrap_addresses(&self) -> Vec<String> {
        self.servers.split(',').map(str::to_owned).collect()
    }

    pub fn tokens(&self) -> Option<&Tokens> {
        match &self.sasl {
            Some(Sasl::Token(tokens)) => Some(tokens),
            _ => None,
        }
    }

    /// Removes any credential that a broker's or a client's message repeats.
    pub fn redact(&self, message: &str) -> String {
        match &self.sasl {
            Some(Sasl::Password { password, .. }) if password.len() >= MIN_REDACTED_LENGTH => {
                message.replace(password, "***")
            }
            Some(Sasl::Token(tokens)) => tokens.redact(message),
            _ => message.to_owned(),
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.servers)
    }
}

fn load_tls(tls: &connection::Tls, secrets: Option<&Path>) -> Result<Tls, String> {
    let identity = match &tls.identity {
        Some((certificate, key)) => Some((read_certificates(certificate, secrets)?, read(key, secrets)?)),
        None => None,
    };
    let settings = TlsSettings {
        roots: tls.ca.as_ref().map(|ca| read_certificates(ca, secrets)).transpose()?,
        identity,
        key_password: tls.key_password.as_ref().map(|password| read(password, secrets)).transpose()?,
        skip_hostname_check: tls.skip_hostname_check,
    };
    Tls::new(settings)
        .map_err(|_| "tls.key must be the certificate's key in PEM, with tls.keyPassword if it is encrypted".to_owned())
}

fn load_sasl(sasl: &connection::Sasl, secrets: Option<&Path>) -> Result<Sasl, String> {
    let login = match &sasl.login {
        Some((name, secret)) => Some((read(name, secrets)?, read(secret, secrets)?)),
        None => None,
    };
    let with_password = |mechanism| {
        let (username, password) = login.clone().unwrap_or_default();
        Sasl::Password { mechanism, username, password }
    };
    Ok(match sasl.mechanism {
        Mechanism::Plain => with_password("PLAIN"),
        Mechanism::Scram256 => with_password("SCRAM-SHA-256"),
        Mechanism::Scram512 => with_password("SCRAM-SHA-512"),
        Mechanism::MskIam => Sasl::Token(Tokens::msk(sasl.region.clone().unwrap_or_default(), login)),
        Mechanism::OauthBearer => {
            let oauth = sasl.oauth.clone().unwrap_or_default();
            let roots = oauth.ca.as_ref().map(|ca| read_certificates(ca, secrets)).transpose()?;
            Sasl::Token(Tokens::oidc(oauth, roots.as_deref(), login.unwrap_or_default()))
        }
    })
}

fn read_certificates(source: &Source, secrets: Option<&Path>) -> Result<String, String> {
    let pem = read(source, secrets)?;
    if tls::roots(Some(&pem)).is_empty() {
        return Err(format!("{source:?} holds no certificate in PEM"));
    }
    Ok(pem)
}

/// Drops the final line break that editors and `echo` add, and a byte order mark.
fn read(source: &Source, secrets: Option<&Path>) -> Result<String, String> {
    let content = match (source, secrets) {
        (Source::Secret { name, key }, Some(folder)) => read_file(&folder.join(name).join(key)).map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                "there is no such Secret in the test's namespace, or it has no such key".to_owned()
            } else {
                error.to_string()
            }
        }),
        (Source::Secret { .. }, None) => {
            Err("only a pod has Secrets: use file or env, --secrets or --command-config".to_owned())
        }
        (Source::File(path), _) => read_file(path).map_err(|error| error.to_string()),
        (Source::Variable(name), _) => std::env::var(name).map_err(|_| "it is not set".to_owned()),
        (Source::Text(content), _) => Ok(content.clone()),
    };
    let content = content.map_err(|error| format!("cannot read {source:?}: {error}"))?;
    let content = content.trim_end_matches(['\r', '\n']);
    if content.is_empty() || content.contains('\0') {
        return Err(format!("{source:?} is empty, or is not text"));
    }
    Ok(content.to_owned())
}

fn read_file(path: &Path) -> io::Result<String> {
    text::decode(File::open(path)?, MAX_FILE_MIB).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => io::Error::other("it is not text; certificates and keys must be in PEM"),
        _ => error,
    })
}
