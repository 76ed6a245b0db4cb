//! Finds the layer at which a connection to one address fails: DNS, TCP, TLS, Kafka's protocol or a missing login.
//! A client sees most of these only as a closed connection.

use std::{
    fmt::Display,
    io::{self, Read, Write},
};

use super::{
    auth::{Credentials, Tls, TlsError},
    socket,
};
use crate::api::{Cause, Reason};

/// ApiVersions, version 0, to which every broker responds before any login.
const API_VERSIONS_REQUEST: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 7, 0xff, 0xff];
/// Metadata, version 1, of no topic. A broker that needs a login closes the connection at this request.
const METADATA_REQUEST: [u8; 18] = [0, 0, 0, 14, 0, 3, 0, 1, 0, 0, 0, 8, 0xff, 0xff, 0, 0, 0, 0];
const TLS_ALERT: [u8; 2] = [0x15, 0x03];

/// The length of a Kafka response and the first three bytes of its correlation id, or a whole TLS alert.
#[derive(Clone, Copy)]
struct ResponseStart([u8; 7]);

impl ResponseStart {
    fn is_kafka(self) -> bool {
        self.0[0] == 0 && self.0[4..] == [0; 3]
    }

    fn unread_bytes(self) -> u64 {
        let [a, b, c, d, ..] = self.0;
        u64::from(u32::from_be_bytes([a, b, c, d])).saturating_sub(3)
    }
}

/// `Ok` if a broker responds at the address, as far as can be seen without logging in. No password is sent.
pub fn check(address: &str, credentials: &Credentials) -> Result<(), Cause> {
    match &credentials.tls {
        None => check_plaintext(address, credentials),
        Some(tls) => check_tls(address, credentials, tls),
    }
}

fn check_plaintext(address: &str, credentials: &Credentials) -> Result<(), Cause> {
    let mut stream = socket::connect(address)?;
    let start = request_api_versions(&mut stream).map_err(|error| no_response(address, error))?;
    if start.is_kafka() {
        check_login_is_optional(address, credentials, &mut stream, start)
    } else if start.0.starts_with(&TLS_ALERT) {
        Err(mismatch(address, "uses TLS, and the test does not: add tls to its cluster"))
    } else {
        Err(mismatch(address, "does not speak Kafka's protocol: check the port"))
    }
}

fn check_tls(address: &str, credentials: &Credentials, tls: &Tls) -> Result<(), Cause> {
    // Under TLS 1.3 a broker rejects the client's certificate after the handshake, so a request must follow it.
    let result = tls
        .handshake(address, socket::connect(address)?)
        .and_then(|mut stream| Ok((request_api_versions(&mut stream)?, stream)));
    let error = match result {
        Ok((start, mut stream)) => return check_login_is_optional(address, credentials, &mut stream, start),
        Err(error) => error,
    };
    let (reason, fix) = match error {
        TlsError::HostnameMismatch(_) => (Reason::HostnameMismatch, "connect to a name that is in the certificate"),
        TlsError::Untrusted(_) => (
            Reason::CertificateUntrusted,
            "set tls.ca, or the truststore of --command-config, to the root that signed the brokers' certificates",
        ),
        TlsError::ClientCertificateRefused(_) => {
            (Reason::ClientCertificateRefused, "set tls.certificate and tls.key to a pair that the brokers trust")
        }
        TlsError::Other(error) => {
            if request_api_versions(&mut socket::connect(address)?).is_ok_and(ResponseStart::is_kafka) {
                return Err(mismatch(address, "does not use TLS, and the test does: remove tls, or use another port"));
            }
            return Err(no_response(address, error));
        }
    };
    Err(reason.because(format!("{address}: {error}; {fix}")))
}

fn request_api_versions(stream: &mut (impl Read + Write)) -> io::Result<ResponseStart> {
    let mut start = [0; 7];
    stream.write_all(&API_VERSIONS_REQUEST)?;
    stream.read_exact(&mut start)?;
    Ok(ResponseStart(start))
}

/// Fails if the test has no login and the broker needs one. The broker has begun to respond to ApiVersions.
fn check_login_is_optional(
    address: &str,
    credentials: &Credentials,
    stream: &mut (impl Read + Write),
    start: ResponseStart,
) -> Result<(), Cause> {
    let mut request_metadata = || {
        io::copy(&mut stream.take(start.unread_bytes()), &mut io::sink())?;
        stream.write_all(&METADATA_REQUEST)?;
        stream.read_exact(&mut [0])
    };
    if credentials.sasl.is_none() && request_metadata().is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock) {
        return Err(Reason::AuthenticationFailed.because(format!(
            "{address} responds to ApiVersions and then closes the connection, so it needs a login or is a \
             controller: add sasl to the cluster, or use a broker's port"
        )));
    }
    Ok(())
}

fn mismatch(address: &str, problem: &str) -> Cause {
    Reason::ProtocolMismatch.because(format!("{address} {problem}"))
}

fn no_response(address: &str, error: impl Display) -> Cause {
    Reason::Unreachable.because(format!("{address} accepts connections, but no broker responds: {error}"))
}
