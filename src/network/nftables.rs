//! The few parts of nftables that the agent uses, as netlink requests.
//!
//! The numbers of attributes are those of `linux/netfilter/nf_tables.h`, which the `libc` crate lacks. Each expression's
//! doc comment lists its attributes in order from 1.

use std::{io, time::Duration};

use netlink_packet_core::{NLM_F_APPEND, NLM_F_CREATE, NLM_F_EXCL};

use super::netlink::{
    Attribute::{self, Bytes, Nested},
    Request, Socket,
};

const NFT_TABLE_F_OWNER: u32 = 2;
const NFT_OBJECT_COUNTER: u32 = 1;
const NFTA_LIST_ELEM: u16 = 1;
const NFTA_DATA_VALUE: u16 = 1;
const NFTA_DATA_VERDICT: u16 = 2;
const NFTA_SET_ELEM_KEY: u16 = 1;
const NFTA_SET_ELEM_TIMEOUT: u16 = 4;
const NFTA_SET_ELEM_LIST_ELEMENTS: u16 = 3;
const NFTA_OBJ_TYPE: u16 = 3;
const NFTA_OBJ_DATA: u16 = 4;
const NFTA_COUNTER_PACKETS: u16 = 2;
const NFQ_FLAG_BYPASS: u16 = 1;
/// Every expression here reads or writes this one register.
const REGISTER: u32 = libc::NFT_REG_1 as u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Ipv4,
    Ipv6,
}

/// A rule is a list of these. It ends at the first that does not match.
#[derive(Clone)]
pub struct Expression(Attribute);

impl Expression {
    fn new(name: &str, attributes: Vec<Attribute>) -> Self {
        Self(Nested(NFTA_LIST_ELEM, vec![Attribute::text(1, name), Nested(2, attributes)]))
    }

    /// For an expression whose attributes are all numbers, and count from 1.
    fn of_numbers(name: &str, numbers: &[u32]) -> Self {
        Self::new(name, (1..).zip(numbers).map(|(kind, &number)| Attribute::number(kind, number)).collect())
    }

    /// Destination register, key.
    pub fn load_meta(key: i32) -> Self {
        Self::of_numbers("meta", &[REGISTER, key as u32])
    }

    /// Destination register (unused), key, source register.
    pub fn store_meta(key: i32) -> Self {
        Self::new("meta", vec![Attribute::number(2, key as u32), Attribute::number(3, REGISTER)])
    }

    /// Destination register, header, offset, length.
    pub fn load_header(header: i32, offset: u32, length: u32) -> Self {
        Self::of_numbers("payload", &[REGISTER, header as u32, offset, length])
    }

    /// Destination register, data.
    pub fn load_value(value: &[u8]) -> Self {
        Self::new("immediate", vec![Attribute::number(1, REGISTER), data(2, value)])
    }

    /// Destination register, modulus, type. Then the number is made big-endian, since a comparison is of bytes: source
    /// register, destination register, operation, length, size.
    pub fn load_random(modulus: u32) -> [Self; 2] {
        [
            Self::of_numbers("numgen", &[REGISTER, modulus, libc::NFT_NG_RANDOM as u32]),
            Self::of_numbers("byteorder", &[REGISTER, REGISTER, libc::NFT_BYTEORDER_HTON as u32, 4, 4]),
        ]
    }

    /// Keeps these bits of one byte. Source register, destination register, length, mask, xor.
    pub fn mask(bits: u8) -> Self {
        let mut attributes =
            [(1, REGISTER), (2, REGISTER), (3, 1)].map(|(kind, n)| Attribute::number(kind, n)).to_vec();
        attributes.extend([data(4, &[bits]), data(5, &[0])]);
        Self::new("bitwise", attributes)
    }

    /// Source register, operator, data.
    pub fn compare(operator: i32, value: &[u8]) -> Self {
        Self::new("cmp", vec![Attribute::number(1, REGISTER), Attribute::number(2, operator as u32), data(3, value)])
    }

    /// Set, source register.
    pub fn is_in(set: &str) -> Self {
        Self::new("lookup", vec![Attribute::text(1, set), Attribute::number(2, REGISTER)])
    }

    /// Object type, name.
    pub fn count(counter: &str) -> Self {
        Self::new("objref", vec![Attribute::number(1, NFT_OBJECT_COUNTER), Attribute::text(2, counter)])
    }

    /// Sends a copy of the packet towards the address in the register.
    pub fn duplicate() -> Self {
        Self::of_numbers("dup", &[REGISTER])
    }

    /// iptables' NFQUEUE target, which more kernels have than nftables' own `queue`. Name, revision, `xt_NFQ_info_v3`.
    pub fn queue(number: u16) -> Self {
        let (queues, padding) = (1, 0);
        let options = [number, queues, NFQ_FLAG_BYPASS, padding].map(u16::to_ne_bytes).concat();
        Self::new("target", vec![Attribute::text(1, "NFQUEUE"), Attribute::number(2, 3), Bytes(3, options)])
    }

    pub fn accept() -> Self {
        Self::verdict(vec![Attribute::number(1, libc::NF_ACCEPT as u32)])
    }

    pub fn drop() -> Self {
        Self::verdict(vec![Attribute::number(1, libc::NF_DROP as u32)])
    }

    /// A packet that reaches the end of that chain is accepted.
    pub fn goto(chain: &str) -> Self {
        Self::verdict(vec![Attribute::number(1, libc::NFT_GOTO as u32), Attribute::text(2, chain)])
    }

    /// A verdict's attributes are its code and its chain.
    fn verdict(verdict: Vec<Attribute>) -> Self {
        let register = Attribute::number(1, libc::NFT_REG_VERDICT as u32);
        Self::new("immediate", vec![register, Nested(2, vec![Nested(NFTA_DATA_VERDICT, verdict)])])
    }
}

fn data(kind: u16, value: &[u8]) -> Attribute {
    Nested(kind, vec![Bytes(NFTA_DATA_VALUE, value.into())])
}

/// Builds the requests about one table. In each, attribute 1 is the table's name.
pub struct Table {
    pub family: Family,
    pub name: String,
}

impl Table {
    /// The kernel removes the table when the socket that created it is closed.
    pub fn create(&self) -> Request {
        self.request(libc::NFT_MSG_NEWTABLE, NLM_F_CREATE | NLM_F_EXCL, [Attribute::number(2, NFT_TABLE_F_OWNER)])
    }

    pub fn add_chain(&self, chain: &str) -> Request {
        self.request(libc::NFT_MSG_NEWCHAIN, NLM_F_CREATE, [Attribute::text(3, chain)])
    }

    /// A chain that every packet at this hook goes through, and that accepts by default.
    pub fn add_base_chain(&self, chain: &str, hook: i32, priority: i32) -> Request {
        let hook = Nested(4, vec![Attribute::number(1, hook as u32), Attribute::number(2, priority as u32)]);
        let attributes = [Attribute::text(3, chain), hook, Attribute::text(7, "filter")];
        self.request(libc::NFT_MSG_NEWCHAIN, NLM_F_CREATE, attributes)
    }

    pub fn add_rule(&self, chain: &str, rule: Vec<Expression>) -> Request {
        let expressions = Nested(4, rule.into_iter().map(|expression| expression.0).collect());
        self.request(libc::NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND, [Attribute::text(2, chain), expressions])
    }

    /// Name, flags, key type (which only `nft` reads), key length; and an id, which the kernel requires.
    pub fn add_set(&self, set: &str, key_length: u32) -> Request {
        let flags = Attribute::number(3, libc::NFT_SET_TIMEOUT as u32);
        let attributes = [Attribute::text(2, set), flags, Attribute::number(5, key_length), Attribute::number(10, 0)];
        self.request(libc::NFT_MSG_NEWSET, NLM_F_CREATE, attributes)
    }

    pub fn add_elements(&self, set: &str, keys: &[Vec<u8>], timeout: Option<Duration>) -> Request {
        let timeout = timeout.map(|time| Bytes(NFTA_SET_ELEM_TIMEOUT, (time.as_millis() as u64).to_be_bytes().into()));
        let element = |key: &Vec<u8>| {
            Nested(NFTA_LIST_ELEM, [data(NFTA_SET_ELEM_KEY, key)].into_iter().chain(timeout.clone()).collect())
        };
        let elements = Nested(NFTA_SET_ELEM_LIST_ELEMENTS, keys.iter().map(element).collect());
        self.request(libc::NFT_MSG_NEWSETELEM, NLM_F_CREATE, [Attribute::text(2, set), elements])
    }

    pub fn flush_set(&self, set: &str) -> Request {
        self.request(libc::NFT_MSG_DELSETELEM, 0, [Attribute::text(2, set)])
    }

    pub fn add_counter(&self, counter: &str) -> Request {
        let kind = Attribute::number(NFTA_OBJ_TYPE, NFT_OBJECT_COUNTER);
        let attributes = [Attribute::text(2, counter), kind, Nested(NFTA_OBJ_DATA, Vec::new())];
        self.request(libc::NFT_MSG_NEWOBJ, NLM_F_CREATE, attributes)
    }

    pub fn read_counter(&self, socket: &mut Socket, counter: &str) -> io::Result<u64> {
        let attributes = [Attribute::text(2, counter), Attribute::number(NFTA_OBJ_TYPE, NFT_OBJECT_COUNTER)];
        let reply = socket.call(&[self.request(libc::NFT_MSG_GETOBJ, 0, attributes)])?.pop();
        let reply = reply.ok_or_else(|| io::Error::other("the kernel did not send a counter"))?;
        Ok(u64::from_be_bytes(reply.field(&[NFTA_OBJ_DATA, NFTA_COUNTER_PACKETS])?))
    }

    fn request(&self, operation: i32, flags: u16, attributes: impl IntoIterator<Item = Attribute>) -> Request {
        let family = match self.family {
            Family::Ipv4 => libc::NFPROTO_IPV4,
            Family::Ipv6 => libc::NFPROTO_IPV6,
        };
        let attributes = [Attribute::text(1, &self.name)].into_iter().chain(attributes).collect();
        Request {
            subsystem: libc::NFNL_SUBSYS_NFTABLES,
            operation,
            flags,
            family: family as u8,
            resource: 0,
            attributes,
        }
    }
}

/// Makes all of the changes, or none.
pub fn commit(socket: &mut Socket, changes: impl IntoIterator<Item = Request>) -> io::Result<()> {
    let resource = libc::NFNL_SUBSYS_NFTABLES as u16;
    let bound = |operation| Request { subsystem: 0, operation, flags: 0, family: 0, resource, attributes: Vec::new() };
    let mut batch = vec![bound(libc::NFNL_MSG_BATCH_BEGIN)];
    batch.extend(changes);
    batch.push(bound(libc::NFNL_MSG_BATCH_END));
    socket.call(&batch).map(drop)
}
