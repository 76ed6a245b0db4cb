//! Reads the passwords, keys and certificates that a plan refers to. Every client of a run is made from the result.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    sync::Arc,
};

use super::{certificates, source::SourceReader, tls::Tls, tokens::Tokens};
use crate::{
    api::Mechanism,
    plan::{
        Connection,
        connection::{self, Verification},
    },
};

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
        let reader = SourceReader { secrets };
        Ok(Self {
            servers: connection.servers.clone(),
            tls: connection.tls.as_ref().map(|tls| load_tls(tls, reader)).transpose()?,
            sasl: connection.sasl.as_ref().map(|sasl| load_sasl(sasl, reader)).transpose()?,
        })
    }

    /// Changes when the content of any of the connection's sources does. It is much cheaper than [`Self::load`].
    pub fn fingerprint(connection: &Connection, secrets: Option<&Path>) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (source, _) in connection.sources() {
            SourceReader { secrets }.bytes(source).hash(&mut hasher);
        }
        hasher.finish()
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

fn load_tls(tls: &connection::Tls, reader: SourceReader) -> Result<Tls, String> {
    let trusted = certificates::trusted(&tls.trust, reader)?;
    if trusted.is_empty() && tls.verification != Verification::Nothing {
        return Err("the system has no root certificates: check SSL_CERT_FILE and SSL_CERT_DIR, or set tls.ca".into());
    }
    Tls::new(&trusted, certificates::identities(tls, reader)?, tls.verification)
        .map_err(|error| format!("OpenSSL refuses the TLS settings: {error}"))
}

fn load_sasl(sasl: &connection::Sasl, reader: SourceReader) -> Result<Sasl, String> {
    let login = match &sasl.login {
        Some((name, secret)) => Some((reader.text(name)?, reader.text(secret)?)),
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
        Mechanism::MskIam => Sasl::Token(Tokens::msk(sasl.aws.clone().unwrap_or_default(), login)),
        Mechanism::OauthBearer => {
            let oauth = sasl.oauth.clone().unwrap_or_default();
            let trusted = certificates::trusted(&oauth.trust, reader)?;
            Sasl::Token(Tokens::oidc(oauth, &trusted, login.unwrap_or_default()))
        }
    })
}
