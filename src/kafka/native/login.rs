//! SASL.

use std::{io, time::Duration};

use kafka_protocol::messages::{SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};

use super::connection::Connection;
use crate::kafka::access::Login;

/// Returns how long the login lasts, if not for ever.
pub fn log_in(connection: &mut Connection, login: &Login) -> io::Result<Option<Duration>> {
    let mechanism = if let Login::Password { mechanism, .. } = login { mechanism } else { "OAUTHBEARER" };
    if connection.call(&SaslHandshakeRequest::default().with_mechanism(mechanism.into()), 1..=1)?.error_code != 0 {
        return Err(refused(format!("the broker does not take {mechanism}")));
    }
    let mut say = |words: Vec<u8>| match connection
        .call(&SaslAuthenticateRequest::default().with_auth_bytes(words.into()), 0..=2)?
    {
        answer @ SaslAuthenticateResponse { error_code: 0, .. } => Ok(answer),
        answer => Err(refused(answer.error_message.unwrap_or_default())),
    };
    let mut last = SaslAuthenticateResponse::default();
    match login {
        Login::Token(tokens) => {
            let extensions: String =
                tokens.extensions().iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
            last =
                say(format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", tokens.get().map_err(refused)?.value).into())?;
            if !last.auth_bytes.is_empty() {
                return Err(refused(String::from_utf8_lossy(&last.auth_bytes)));
            }
        }
        // Kafka compares a password as it was typed, and the library would normalise it first.
        Login::Password { mechanism: "PLAIN", username, password } => {
            last = say(format!("\0{username}\0{password}").into())?
        }
        Login::Password { username, password, .. } => {
            let client = SASLClient::new(
                SASLConfig::with_credentials(None, username.clone(), password.clone()).map_err(refused)?,
            );
            let mut session =
                client.start_suggested(&[Mechname::parse(mechanism.as_bytes()).map_err(refused)?]).map_err(refused)?;
            let (mut heard, mut words) = (None, Vec::new());
            while session.step(heard, &mut words).map_err(refused)?.is_running() {
                last = say(std::mem::take(&mut words))?;
                heard = Some(&last.auth_bytes[..]);
            }
        }
    }
    Ok(u64::try_from(last.session_lifetime_ms).ok().filter(|&ms| ms > 0).map(Duration::from_millis))
}

fn refused(words: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, format!("SASL authentication failed: {words}"))
}
