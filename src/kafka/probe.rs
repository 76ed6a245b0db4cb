//! Finds the layer at which a new connection to one address fails: DNS, TCP, TLS or Kafka's protocol. A client sees
//! most of these only as a closed connection.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
};

use openssl::ssl::{self, ErrorCode, SslConnector, SslMethod, SslVerifyMode};

use super::{
    auth::{Credentials, Tls, TlsError},
    socket,
};
use crate::api::{Cause, Reason};

/// ApiVersions, version 0, to which every broker responds before any login.
const API_VERSIONS_REQUEST: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 7, 0xff, 0xff];
const TLS_ALERT: [u8; 2] = [0x15, 0x03];
/// OpenSSL's `SSL_R_UNEXPECTED_EOF_WHILE_READING`.
const TLS_UNEXPECTED_EOF: i32 = 294;

/// The length of a Kafka response and the first three bytes of its correlation id, or a whole TLS alert.
#[derive(Clone, Copy)]
struct ResponseStart([u8; 7]);

impl ResponseStart {
    fn is_kafka(self) -> bool {
        self.0[0] == 0 && self.0[4..] == [0; 3]
    }
}

/// `Ok` if a broker responds on this new connection to the address. The reason is `Unreachable` only if nothing
/// responds and the connection stays open, as with a frozen broker. No password is sent.
pub fn check(address: &str, socket: TcpStream, credentials: &Credentials) -> Result<(), Cause> {
    match &credentials.tls {
        None => check_plaintext(address, socket),
        Some(tls) => check_tls(address, socket, tls),
    }
}

fn check_plaintext(address: &str, mut socket: TcpStream) -> Result<(), Cause> {
    let needs_tls = || {
        mismatch(
            address,
            "uses TLS, and the test does not: add tls to spec.cluster, or use --command-config with security.protocol SSL or SASL_SSL",
        )
    };
    match request_api_versions(&mut socket) {
        Ok(start) if start.is_kafka() => Ok(()),
        Ok(start) if start.0.starts_with(&TLS_ALERT) => Err(needs_tls()),
        Ok(_) => Err(mismatch(address, "does not speak Kafka's protocol: check the port")),
        // A proxy that terminates TLS may close the connection with no alert.
        Err(error) if is_closed(&error) && completes_tls_handshake(address) => Err(needs_tls()),
        Err(error) => Err(no_response(address, &error)),
    }
}

/// Nothing is sent after the handshake, so the certificate does not matter.
fn completes_tls_handshake(address: &str) -> bool {
    let (Ok(mut connector), Ok(socket)) = (SslConnector::builder(SslMethod::tls_client()), socket::connect(address))
    else {
        return false;
    };
    connector.set_verify(SslVerifyMode::NONE);
    connector.build().connect(socket::host(address), socket).is_ok()
}

fn check_tls(address: &str, socket: TcpStream, tls: &Tls) -> Result<(), Cause> {
    // Under TLS 1.3 a broker rejects the client's certificate after the handshake, so a request must follow it.
    let result = tls.handshake(address, socket).and_then(|mut stream| Ok(request_api_versions(&mut stream)?));
    let Err(error) = result else { return Ok(()) };
    let (reason, fix) = match error {
        TlsError::HostnameMismatch(_) => (Reason::HostnameMismatch, "connect to a name that is in the certificate"),
        TlsError::Untrusted(problem) if problem.contains("expired") || problem.contains("not yet valid") => {
            (Reason::CertificateUntrusted, "renew that certificate or its issuer's, or correct this machine's clock")
        }
        TlsError::Untrusted(_) => (
            Reason::CertificateUntrusted,
            "put the issuer of the brokers' certificates in tls.ca, tls.truststore or the truststore of --command-config",
        ),
        TlsError::ClientCertificateRefused(_) if tls.identity().is_none() => (
            Reason::ClientCertificateRefused,
            "the test has no client certificate, so set tls.certificate and tls.key, tls.keystore, or ssl.keystore.location",
        ),
        TlsError::ClientCertificateRefused(_) => (
            Reason::ClientCertificateRefused,
            "set tls.certificate and tls.key, or a keystore, to a key that the brokers trust",
        ),
        TlsError::Other(error) if is_timeout(&error) => return Err(no_response(address, &error)),
        TlsError::Other(error) => {
            if request_api_versions(&mut socket::connect(address)?).is_ok_and(ResponseStart::is_kafka) {
                return Err(mismatch(
                    address,
                    "does not use TLS, and the test does: remove tls or change security.protocol, or use another port",
                ));
            }
            if is_closed(&error) {
                return Err(no_response(address, &error));
            }
            return Err(mismatch(address, &format!("refuses the TLS handshake: {error}")));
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

fn mismatch(address: &str, problem: &str) -> Cause {
    Reason::ProtocolMismatch.because(format!("{address} {problem}"))
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock)
}

/// Whether the other end has closed the connection, with no TLS alert.
pub fn is_closed(error: &io::Error) -> bool {
    let Some(tls_error) = error.get_ref().and_then(|inner| inner.downcast_ref::<ssl::Error>()) else {
        return matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe);
    };
    let mut reasons = tls_error.ssl_error().into_iter().flat_map(|stack| stack.errors());
    matches!(tls_error.code(), ErrorCode::SYSCALL | ErrorCode::ZERO_RETURN)
        || reasons.any(|reason| reason.reason_code() == TLS_UNEXPECTED_EOF)
}

fn no_response(address: &str, error: &io::Error) -> Cause {
    if is_closed(error) {
        return Reason::ConnectionsDropped.because(format!(
            "{address} accepts a new connection and closes it with no response: look at the broker's limits on \
             connections, such as max.connections.per.ip, and at any proxy in front of the broker"
        ));
    }
    let error = if is_timeout(error) { "timed out".to_owned() } else { error.to_string() };
    Reason::Unreachable.because(format!("{address} accepts connections, but no broker responds: {error}"))
}
