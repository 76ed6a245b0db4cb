//! Resolves a broker's address and opens a TCP connection to it.

use std::{
    io,
    net::{SocketAddr, TcpStream, ToSocketAddrs},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use crate::api::{Cause, Reason};

const TIMEOUT: Duration = Duration::from_millis(1_500);
/// How many of a name's IP addresses one call tries.
const MAX_ATTEMPTS: usize = 2;

pub fn address(host: &str, port: i32) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// The name or IP address in `host:port`, without the brackets of IPv6.
pub fn host(address: &str) -> &str {
    address.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']'])
}

/// Reads of the socket have the same timeout as connecting has.
pub fn connect(address: &str) -> Result<TcpStream, Cause> {
    let mut resolved: Vec<SocketAddr> = address
        .to_socket_addrs()
        .map_err(|error| Reason::NameNotResolved.because(format!("{address} is not in DNS: {error}")))?
        .collect();
    rotate(&mut resolved);
    connect_to_first(&resolved)
        .map_err(|error| Reason::Unreachable.because(format!("no TCP connection to {address}: {error}")))
}

fn connect_to_first(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut last_error = io::ErrorKind::NotFound.into();
    for address in addresses.iter().take(MAX_ATTEMPTS) {
        match TcpStream::connect_timeout(address, TIMEOUT) {
            Ok(stream) => return stream.set_read_timeout(Some(TIMEOUT)).map(|()| stream),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

/// One name may stand for all brokers, and a frozen broker still accepts connections. So each call puts another
/// address first, of the family that the resolver prefers.
fn rotate(addresses: &mut [SocketAddr]) {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    if let Some(preferred) = addresses.chunk_by_mut(|a, b| a.is_ipv4() == b.is_ipv4()).next()
        && preferred.len() > 1
    {
        preferred.sort();
        preferred.rotate_left(CALLS.fetch_add(1, Relaxed) % preferred.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_of_the_preferred_family_comes_first_in_turn() {
        let all: [SocketAddr; 4] =
            ["10.0.0.3:1", "10.0.0.1:1", "10.0.0.2:1", "[::1]:1"].map(|address| address.parse().unwrap());
        let mut firsts = [all; 3].map(|mut addresses| {
            rotate(&mut addresses);
            addresses[0]
        });
        firsts.sort();
        assert_eq!(firsts, [all[1], all[2], all[0]]);
    }
}
