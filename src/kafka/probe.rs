//! Finds the layer at which a connection to one address fails. A client only says that it was disconnected.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpStream, ToSocketAddrs},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use super::{
    access::Credentials,
    tls::{self, Refusal},
};
use crate::api::{Cause, Reason};

const WAIT: Duration = Duration::from_millis(1_500);
/// ApiVersions, version 0, which every broker answers before any login.
const GREETING: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 7, 0xff, 0xff];
/// Metadata, version 1, of no topic. A broker that wants a login hangs up at this.
const QUESTION: [u8; 18] = [0, 0, 0, 14, 0, 3, 0, 1, 0, 0, 0, 8, 0xff, 0xff, 0, 0, 0, 0];
const TLS_ALERT: [u8; 2] = [0x15, 0x03];

pub fn connect(address: &str) -> Result<TcpStream, Cause> {
    let mut found: Vec<SocketAddr> = address
        .to_socket_addrs()
        .map_err(|error| Reason::NameNotResolved.because(format!("{address} is not in DNS: {error}")))?
        .collect();
    take_turns(&mut found);
    let mut attempts = found.iter().take(2).map(|found| TcpStream::connect_timeout(found, WAIT));
    let stream = attempts
        .next()
        .unwrap_or(Err(io::ErrorKind::NotFound.into()))
        .or_else(|error| attempts.next().unwrap_or(Err(error)));
    let stream = stream.and_then(|stream| stream.set_read_timeout(Some(WAIT)).map(|()| stream));
    stream.map_err(|error| Reason::Unreachable.because(format!("no TCP connection to {address}: {error}")))
}

/// One name may stand for all brokers, and a frozen one still accepts connections. So each call begins with another
/// address, of the family that the resolver prefers.
fn take_turns(found: &mut [SocketAddr]) {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    if let Some(preferred) = found.chunk_by_mut(|a, b| a.is_ipv4() == b.is_ipv4()).next().filter(|it| it.len() > 1) {
        preferred.sort();
        preferred.rotate_left(TURN.fetch_add(1, Relaxed) % preferred.len());
    }
}

/// The start of the answer.
fn greet(stream: &mut (impl Read + Write)) -> io::Result<[u8; 7]> {
    let mut answer = [0; 7];
    stream.write_all(&GREETING).and_then(|()| stream.read_exact(&mut answer)).map(|()| answer)
}

/// For a broker that has begun to answer the greeting.
fn check_login(
    address: &str,
    access: &Credentials,
    stream: &mut (impl Read + Write),
    answer: [u8; 7],
) -> Result<(), Cause> {
    let length = u32::from_be_bytes(*answer.first_chunk().expect("it starts with its length"));
    let mut ask = || {
        io::copy(&mut stream.take(u64::from(length).saturating_sub(3)), &mut io::sink())?;
        stream.write_all(&QUESTION).and_then(|()| stream.read_exact(&mut [0]))
    };
    match access.login.is_none() && ask().is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock) {
        true => Err(Reason::AuthenticationFailed.because(format!(
            "{address} greets the client and then hangs up, so it wants a login, or is a controller: add sasl to the cluster, or use a broker's port"
        ))),
        false => Ok(()),
    }
}

fn is_kafka(answer: [u8; 7]) -> bool {
    answer[0] == 0 && answer[4..] == [0; 3]
}

/// `Ok` if a broker answers there, as far as can be seen without logging in. No password is sent.
pub fn check(address: &str, access: &Credentials) -> Result<(), Cause> {
    let mismatch = |words| Reason::ProtocolMismatch.because(format!("{address} {words}"));
    let silent = |error: &dyn std::fmt::Display| {
        Reason::Unreachable.because(format!("{address} takes connections, but no broker answers: {error}"))
    };
    let Some((settings, connector)) = &access.tls else {
        let mut stream = connect(address)?;
        return match greet(&mut stream) {
            Ok(answer) if is_kafka(answer) => check_login(address, access, &mut stream, answer),
            Ok(answer) if answer.starts_with(&TLS_ALERT) => {
                Err(mismatch("speaks TLS, and the test does not: add tls to its cluster"))
            }
            Ok(_) => Err(mismatch("does not speak Kafka's protocol: check the port")),
            Err(error) => Err(silent(&error)),
        };
    };
    let greeted = tls::handshake(settings, connector, address, connect(address)?)
        .and_then(|mut stream| Ok((greet(&mut stream)?, stream)));
    let error = match greeted {
        Ok((answer, mut stream)) => return check_login(address, access, &mut stream, answer),
        Err(error) => error,
    };
    let says = |words: [&str; 2]| words.iter().all(|word| error.to_string().contains(word));
    let (reason, cure) = match error {
        Refusal::Misnamed => (Reason::HostnameMismatch, "dial a name that the certificate has"),
        Refusal::Untrusted(_) => (
            Reason::CertificateUntrusted,
            "set tls.ca, or the truststore of --command-config, to the root that signed the brokers' certificates",
        ),
        _ if says(["alert", "certificate"]) || says(["alert", "unknown ca"]) => {
            (Reason::ClientCertificateRefused, "set tls.certificate and tls.key to a pair that the brokers trust")
        }
        _ if greet(&mut connect(address)?).is_ok_and(is_kafka) => {
            return Err(mismatch("does not speak TLS, and the test does: remove tls, or use another port"));
        }
        _ => return Err(silent(&error)),
    };
    Err(reason.because(format!("{address}: {error}; {cure}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_of_the_preferred_family_comes_first_in_turn() {
        let all: [SocketAddr; 4] = ["10.0.0.3:1", "10.0.0.1:1", "10.0.0.2:1", "[::1]:1"].map(|it| it.parse().unwrap());
        let mut firsts = [all; 3].map(|mut found| {
            take_turns(&mut found);
            found[0]
        });
        firsts.sort();
        assert_eq!(firsts, [all[1], all[2], all[0]]);
    }
}
