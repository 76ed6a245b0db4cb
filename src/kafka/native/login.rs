//! Opens a connection and logs in on it with SASL.

use std::{
    io,
    time::{Duration, Instant},
};

use kafka_protocol::{
    ResponseError,
    messages::{SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest},
    protocol::StrBytes,
};
use openssl::{hash::MessageDigest, pkcs5::pbkdf2_hmac};
use rsasl::{
    callback::{Context, Request, SessionCallback, SessionData},
    mechanisms::scram::properties::{Iterations, Salt, SaltedPassword},
    prelude::{Mechname, SASLClient, SASLConfig, SessionError},
    property::AuthId,
};

use super::{connection::Connection, errors::LoginError};
use crate::kafka::{
    auth::{Credentials, Sasl, Tokens},
    codes::check_explained,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3);
/// Kafka allows 16,384. The login fails if a broker asks for more than this, which would keep a thread busy.
const MAX_SCRAM_ITERATIONS: u32 = 1_000_000;

pub fn connect(credentials: &Credentials, address: &str, client_id: StrBytes) -> io::Result<Connection> {
    connect_with_timeout(credentials, address, client_id, DEFAULT_TIMEOUT)
}

/// `timeout` is for each step of the TLS handshake and the login, and for each later call.
pub fn connect_with_timeout(
    credentials: &Credentials,
    address: &str,
    client_id: StrBytes,
    timeout: Duration,
) -> io::Result<Connection> {
    let mut connection = Connection::open(address, credentials.tls.as_ref(), client_id, timeout)?;
    if let Some(sasl) = &credentials.sasl {
        let began = Instant::now();
        let lifetime_ms = log_in(&mut connection, sasl)?.session_lifetime_ms;
        if lifetime_ms > 0 {
            connection.renew_at = began.checked_add(Duration::from_millis(lifetime_ms as u64) / 2);
        }
    }
    Ok(connection)
}

/// Returns the broker's last response.
fn log_in(connection: &mut Connection, sasl: &Sasl) -> io::Result<SaslAuthenticateResponse> {
    handshake(connection, sasl.mechanism())?;
    match sasl {
        Sasl::Token(tokens) => oauth_bearer(connection, tokens),
        // Kafka compares a password as it was typed, and `rsasl` would normalise it first.
        Sasl::Password { mechanism: "PLAIN", username, password } => {
            authenticate(connection, format!("\0{username}\0{password}").into())
        }
        Sasl::Password { mechanism, username, password } => scram(connection, mechanism, username, password),
    }
}

fn handshake(connection: &mut Connection, mechanism: &'static str) -> io::Result<()> {
    connection.version::<SaslHandshakeRequest>(1..=1).map_err(refused)?;
    let response = connection.call(&SaslHandshakeRequest::default().with_mechanism(mechanism.into()), 1..=1)?;
    match ResponseError::try_from_code(response.error_code) {
        None => Ok(()),
        Some(ResponseError::IllegalSaslState) => Err(LoginError::NotEnabled.into()),
        Some(_) => {
            let enabled: Vec<_> = response.mechanisms.iter().map(StrBytes::as_str).collect();
            Err(refused(format!("the broker does not accept {mechanism}, only {}", enabled.join(", "))))
        }
    }
}

/// The mechanisms of a listener that needs a login, and `None` for any other listener.
pub fn required_mechanisms(connection: &mut Connection) -> io::Result<Option<Vec<String>>> {
    let response = connection.call(&SaslHandshakeRequest::default(), 0..=1)?;
    let needs_login = response.error_code == ResponseError::UnsupportedSaslMechanism.code();
    Ok(needs_login.then(|| response.mechanisms.iter().map(ToString::to_string).collect()))
}

fn oauth_bearer(connection: &mut Connection, tokens: &Tokens) -> io::Result<SaslAuthenticateResponse> {
    let token = tokens.get().map_err(refused)?.value;
    let extensions: String = tokens.extensions().iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
    let response = authenticate(connection, format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01").into())?;
    // A broker rejects a token with a challenge that describes the error.
    if !response.auth_bytes.is_empty() {
        return Err(refused(String::from_utf8_lossy(&response.auth_bytes)));
    }
    Ok(response)
}

fn scram(
    connection: &mut Connection,
    mechanism: &str,
    username: &str,
    password: &str,
) -> io::Result<SaslAuthenticateResponse> {
    let digest = if mechanism == "SCRAM-SHA-512" { MessageDigest::sha512() } else { MessageDigest::sha256() };
    let login = ScramLogin { username: username.to_owned(), password: password.to_owned(), digest };
    let config = SASLConfig::builder().with_defaults().with_callback(login).map_err(refused)?;
    let mechanism = Mechname::parse(mechanism.as_bytes()).map_err(refused)?;
    let mut session = SASLClient::new(config).start_suggested(&[mechanism]).map_err(refused)?;
    let mut response = SaslAuthenticateResponse::default();
    let mut challenge = None;
    let mut message = Vec::new();
    while session.step(challenge, &mut message).map_err(refused)?.is_running() {
        response = authenticate(connection, std::mem::take(&mut message))?;
        challenge = Some(&response.auth_bytes[..]);
    }
    Ok(response)
}

/// Salts the password with OpenSSL. In an unoptimised build, `rsasl`'s own PBKDF2 would take most of a call's timeout.
struct ScramLogin {
    username: String,
    password: String,
    digest: MessageDigest,
}

impl SessionCallback for ScramLogin {
    fn callback(&self, _: &SessionData, context: &Context, request: &mut Request) -> Result<(), SessionError> {
        request.satisfy::<AuthId>(&self.username)?;
        if request.is::<SaltedPassword>()
            && let Some(salt) = context.get_ref::<Salt>()
            && let Some(&iterations) = context.get_ref::<Iterations>()
            && iterations <= MAX_SCRAM_ITERATIONS
        {
            let mut salted = vec![0; self.digest.size()];
            pbkdf2_hmac(self.password.as_bytes(), salt, iterations as usize, self.digest, &mut salted)
                .map_err(|error| SessionError::Boxed(error.into()))?;
            request.satisfy::<SaltedPassword>(&salted)?;
        }
        Ok(())
    }
}

fn authenticate(connection: &mut Connection, message: Vec<u8>) -> io::Result<SaslAuthenticateResponse> {
    match connection.call(&SaslAuthenticateRequest::default().with_auth_bytes(message.into()), 0..=2) {
        Ok(response) => match check_explained(response.error_code, response.error_message.as_deref()) {
            Ok(()) => Ok(response),
            Err(error) if error.text.contains("Too many connects") => Err(LoginError::RateLimited(error.text).into()),
            Err(error) => Err(refused(error)),
        },
        // Some services refuse a login without a response.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(refused(error)),
        Err(error) => Err(error),
    }
}

fn refused(reason: impl ToString) -> io::Error {
    LoginError::Refused(reason.to_string()).into()
}
