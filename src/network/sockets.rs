//! The ports of the TCP sockets in the agent's network namespace.

use std::{collections::BTreeSet, fs, io};

const LISTEN_STATE: &str = "0A";

#[derive(Debug, Default, PartialEq)]
pub struct Ports {
    pub listening: BTreeSet<u16>,
    /// The far ends of connections.
    pub remote: BTreeSet<u16>,
}

impl Ports {
    pub fn read() -> io::Result<Self> {
        // Java's sockets are IPv6 sockets even for IPv4, unless the kernel has no IPv6 and so no such file.
        let ipv6 = fs::read_to_string("/proc/thread-self/net/tcp6").unwrap_or_default();
        Ok(Self::parse(&(fs::read_to_string("/proc/thread-self/net/tcp")? + &ipv6)))
    }

    fn parse(table: &str) -> Self {
        let port = |address: &str| u16::from_str_radix(address.split_once(':')?.1, 16).ok();
        let mut ports = Self::default();
        for line in table.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, local, _, LISTEN_STATE, ..] => ports.listening.extend(port(local)),
                [_, _, remote, ..] => ports.remote.extend(port(remote)),
                _ => {}
            }
        }
        ports
    }
}
