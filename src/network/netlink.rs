//! A netlink socket to netfilter, and the messages that nftables and NFQUEUE have in common.

use std::{io, os::fd::OwnedFd, time::Duration};

use netlink_packet_core::{
    DecodeError, EmitWriter, Emitable, EncodeError, NLA_F_NESTED, NLM_F_REQUEST, NetlinkDeserializable, NetlinkHeader,
    NetlinkMessage, NetlinkMessagePayload, NetlinkPayload, Nla, NlasIterator,
};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    net::{self, AddressFamily, RecvFlags, SendFlags, SocketType, sockopt},
};

/// Holds the notices of tens of thousands of queued packets.
const SOCKET_BUFFER_BYTES: usize = 16 << 20;
/// The kernel's largest datagram, for a reader that offers this much.
const DATAGRAM_BYTES: usize = 32 << 10;
/// The size of `struct nfgenmsg`.
const NETFILTER_HEADER_BYTES: usize = 4;

#[derive(Clone)]
pub enum Attribute {
    Bytes(u16, Vec<u8>),
    Nested(u16, Vec<Attribute>),
}

impl Attribute {
    pub fn number(kind: u16, value: u32) -> Self {
        Self::Bytes(kind, value.to_be_bytes().into())
    }

    pub fn text(kind: u16, value: &str) -> Self {
        Self::Bytes(kind, [value.as_bytes(), &[0]].concat())
    }
}

impl Nla for Attribute {
    fn kind(&self) -> u16 {
        match self {
            Self::Bytes(kind, _) => *kind,
            Self::Nested(kind, _) => kind | NLA_F_NESTED,
        }
    }

    fn emit_value(&self, out: &mut EmitWriter<'_>) -> Result<(), EncodeError> {
        match self {
            Self::Bytes(_, bytes) => out.append(bytes),
            Self::Nested(_, attributes) => attributes.emit_nested(out)?,
        }
        Ok(())
    }
}

pub struct Request {
    pub subsystem: i32,
    pub operation: i32,
    pub flags: u16,
    pub family: u8,
    /// A queue's number, or the subsystem of a batch.
    pub resource: u16,
    pub attributes: Vec<Attribute>,
}

impl NetlinkMessagePayload for &Request {
    fn message_type(&self) -> u16 {
        (self.subsystem << 8 | self.operation) as u16
    }
}

impl Emitable for &Request {
    fn emit_value(&self, out: &mut EmitWriter<'_>) -> Result<(), EncodeError> {
        out.append(&[self.family, libc::NFNETLINK_V0 as u8]);
        out.append(&self.resource.to_be_bytes());
        self.attributes.emit_nested(out)
    }
}

/// A message from the kernel.
pub struct Reply {
    pub resource: u16,
    attributes: Vec<u8>,
}

impl NetlinkDeserializable for Reply {
    fn deserialize(_header: &NetlinkHeader, payload: &[u8]) -> Result<Self, DecodeError> {
        let (header, attributes) =
            payload.split_first_chunk::<NETFILTER_HEADER_BYTES>().ok_or("the message has no netfilter header")?;
        Ok(Self { resource: u16::from_be_bytes([header[2], header[3]]), attributes: attributes.into() })
    }
}

impl Reply {
    /// The first bytes of the attribute at the end of a path through nested attributes.
    pub fn field<const N: usize>(&self, path: &[u16]) -> io::Result<[u8; N]> {
        let value = path.iter().try_fold(&self.attributes[..], |attributes, &kind| {
            let mut attributes = NlasIterator::new(attributes).ok()?;
            Some(attributes.find(|attribute| attribute.kind_bare() == kind)?.value())
        });
        let bytes = value.and_then(<[u8]>::first_chunk).copied();
        bytes.ok_or_else(|| io::Error::other(format!("the kernel's message lacks attribute {path:?}")))
    }
}

pub struct Socket {
    socket: OwnedFd,
    datagram: Vec<u8>,
}

impl Socket {
    pub fn open() -> io::Result<Self> {
        let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, Some(net::netlink::NETFILTER))?;
        // A pod in a user namespace may not do this. With the default size, more packets are reported as missed.
        _ = sockopt::set_socket_recv_buffer_size_force(&socket, SOCKET_BUFFER_BYTES);
        Ok(Self { socket, datagram: vec![0; DATAGRAM_BYTES] })
    }

    /// Sends the requests as one datagram. The kernel has carried them out when this returns.
    pub fn send(&self, requests: &[Request]) -> io::Result<()> {
        let mut datagram = Vec::new();
        for request in requests {
            let mut message = NetlinkMessage::from(request);
            message.header.flags = NLM_F_REQUEST | request.flags;
            message.emit(&mut datagram).map_err(io::Error::other)?;
        }
        net::send(&self.socket, &datagram, SendFlags::empty())?;
        Ok(())
    }

    /// Sends the requests, and returns the replies or the first error. No other messages may be on their way.
    pub fn call(&mut self, requests: &[Request]) -> io::Result<Vec<Reply>> {
        self.send(requests)?;
        std::iter::from_fn(|| self.receive().transpose()).collect()
    }

    /// The next message, if one has arrived. Each that we ask for has a datagram of its own.
    pub fn receive(&mut self) -> io::Result<Option<Reply>> {
        let length = loop {
            match net::recv(&self.socket, &mut self.datagram[..], RecvFlags::DONTWAIT) {
                Ok((length, _)) => break length,
                Err(Errno::AGAIN) => return Ok(None),
                // The buffer has overflowed, and the kernel has let those packets pass.
                Err(Errno::NOBUFS) => {}
                Err(errno) => return Err(errno.into()),
            }
        };
        match NetlinkMessage::deserialize(&self.datagram[..length]).map_err(io::Error::other)?.payload {
            NetlinkPayload::InnerMessage(reply) => Ok(Some(reply)),
            NetlinkPayload::Error(error) => Err(error.to_io()),
            _ => Err(io::Error::other("the kernel sent an unexpected netlink message")),
        }
    }

    /// Returns once a message has arrived, or after the timeout.
    pub fn wait(&self, timeout: Duration) -> io::Result<()> {
        let timeout = timeout.try_into().map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }
}
