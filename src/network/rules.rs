//! The ruleset of one fault, for one address family. Pure.
//!
//! Each direction has a base chain that sorts TCP packets by role, and for each selected role a chain that counts its
//! packets and impairs them.

use std::{collections::BTreeSet, net::IpAddr};

use super::{
    netlink::Request,
    nftables::{Expression, Family, Table},
    queue::QueueNumbers,
};
use crate::{
    api::{Direction, Peer},
    plan::{disruptions::Impairment, network_agent::AgentRequest},
};

/// The set of protocols that the rules apply to. It holds TCP while the fault is in force, and is empty otherwise.
pub const IN_FORCE: &str = "in-force";
/// Counts the packets of every selected role.
pub const SELECTED: &str = "selected";

const HEALTH_PROBE: &str = "health-probe";
const PLAIN_BROKERS: &str = "plain-brokers";
const COMBINED_BROKERS: &str = "combined-brokers";
const CLIENT_PORTS: &str = "client-ports";
const TCP_PROBE_PORTS: &str = "tcp-probe-ports";

/// Marks our copy of an outgoing packet. All agents use the same mark, so that none copies another's copy.
const COPY_MARK: u32 = 0x6b74_0000;
const LOOPBACK_INDEX: u32 = 1;
const SYN: u8 = 0x02;
const PSH: u8 = 0x08;
const MILLION: u32 = 1_000_000;

/// Counts a role's packets that carry data.
pub fn data_counter(role: Peer) -> String {
    format!("{role:?}")
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    In,
    Out,
}

pub struct Ruleset<'a> {
    pub table: &'a Table,
    pub request: &'a AgentRequest,
    pub listening_ports: &'a BTreeSet<u16>,
    pub queues: QueueNumbers,
}

impl Ruleset<'_> {
    pub fn build(&self) -> Vec<Request> {
        let Self { table, request, .. } = self;
        let mut changes = vec![table.create(), table.add_counter(SELECTED)];
        changes.extend(request.fault.from.roles().map(|role| table.add_counter(&data_counter(role))));
        for (set, key_length, keys) in self.sets() {
            changes.push(table.add_set(set, key_length));
            if !keys.is_empty() {
                changes.push(table.add_elements(set, &keys, None));
            }
        }

        let ways: &[Way] = match request.fault.direction {
            Direction::Both => &[Way::In, Way::Out],
            Direction::In => &[Way::In],
            Direction::Out => &[Way::Out],
        };
        for &way in ways {
            for role in request.fault.from.roles() {
                let chain = role_chain(way, role);
                changes.push(table.add_chain(&chain));
                changes.extend(self.impair(way, role).into_iter().map(|rule| table.add_rule(&chain, rule)));
            }
            let chain = format!("{way:?}");
            let (hook, priority) = self.hook(way);
            changes.push(table.add_base_chain(&chain, hook, priority));
            changes.extend(self.sort_by_role(way).into_iter().map(|rule| table.add_rule(&chain, rule)));
        }
        changes
    }

    /// Each set's name, the length of its keys, and its keys.
    fn sets(&self) -> [(&'static str, u32, Vec<Vec<u8>>); 6] {
        let peers = &self.request.peers;
        let addresses = |addresses: &[IpAddr]| {
            let key = |address: &IpAddr| match (address, self.table.family) {
                (IpAddr::V4(address), Family::Ipv4) => Some(address.octets().to_vec()),
                (IpAddr::V6(address), Family::Ipv6) => Some(address.octets().to_vec()),
                _ => None,
            };
            addresses.iter().filter_map(key).collect()
        };
        let port_key = |port: &u16| port.to_be_bytes().to_vec();
        let client_ports = self.listening_ports.iter().filter(|port| !peers.http_probe_ports.contains(port));
        let (_, address_length) = self.source_address_field();
        [
            (IN_FORCE, 1, Vec::new()),
            (HEALTH_PROBE, address_length, addresses(&peers.health_probe)),
            (PLAIN_BROKERS, address_length, addresses(&peers.plain_brokers)),
            (COMBINED_BROKERS, address_length, addresses(&peers.combined_brokers)),
            (CLIENT_PORTS, 2, client_ports.map(port_key).collect()),
            (TCP_PROBE_PORTS, 2, peers.tcp_probe_ports.iter().map(port_key).collect()),
        ]
    }

    /// These are outside any NAT in the pod, such as a service mesh's, and so see the addresses and ports on the wire.
    ///
    /// Where agents share a pod, a delay comes first. Otherwise a packet and its copy would each risk being dropped.
    fn hook(&self, way: Way) -> (i32, i32) {
        let order = if matches!(self.request.fault.impairment, Impairment::Delay(_)) { 0 } else { 1 };
        match way {
            Way::In => (libc::NF_INET_PRE_ROUTING, libc::NF_IP_PRI_RAW - 10 + order),
            Way::Out => (libc::NF_INET_POST_ROUTING, libc::NF_IP_PRI_NAT_SRC + 10 + order),
        }
    }

    /// The first rule that matches decides.
    fn sort_by_role(&self, way: Way) -> Vec<Vec<Expression>> {
        let peers = &self.request.peers;
        let (interface, local_port, remote_port) = match way {
            Way::In => (libc::NFT_META_IIF, tcp_field(2, 2), tcp_field(0, 2)),
            Way::Out => (libc::NFT_META_OIF, tcp_field(0, 2), tcp_field(2, 2)),
        };
        let rule = |matches: &[Expression], verdict: Expression| {
            let in_force = [Expression::load_meta(libc::NFT_META_L4PROTO), Expression::is_in(IN_FORCE)];
            [&in_force, matches, &[verdict]].concat()
        };
        let role = |role| {
            if self.request.fault.from.has(role) {
                Expression::goto(&role_chain(way, role))
            } else {
                Expression::accept()
            }
        };
        let peer_is_in = |set| [self.peer_address(way), Expression::is_in(set)];
        let is_controller_port = equals(&peers.controller_port.to_be_bytes());

        let mut rules = vec![
            rule(&[Expression::load_meta(interface), equals(&LOOPBACK_INDEX.to_ne_bytes())], Expression::accept()),
            rule(&peer_is_in(HEALTH_PROBE), Expression::accept()),
            rule(&peer_is_in(PLAIN_BROKERS), role(Peer::Brokers)),
            rule(&[remote_port, is_controller_port.clone()], role(Peer::Controllers)),
        ];
        if peers.is_controller {
            rules.push(rule(&[local_port.clone(), is_controller_port], role(Peer::Controllers)));
        }
        rules.push(rule(&peer_is_in(COMBINED_BROKERS), role(Peer::Brokers)));
        // The kubelet's address depends on the network plugin. But its TCP probe needs only the SYN and the SYN-ACK.
        let probe_handshake = [&[local_port.clone(), Expression::is_in(TCP_PROBE_PORTS)][..], &has_flag(SYN)].concat();
        rules.push(rule(&probe_handshake, Expression::accept()));
        rules.push(rule(&[local_port, Expression::is_in(CLIENT_PORTS)], role(Peer::Clients)));
        rules
    }

    fn impair(&self, way: Way, role: Peer) -> Vec<Vec<Expression>> {
        let mut rules = Vec::new();
        if way == Way::Out && matches!(self.request.fault.impairment, Impairment::Delay(_)) {
            rules.push(self.replace_by_copy());
        }
        rules.push([&has_flag(PSH)[..], &[Expression::count(&data_counter(role))]].concat());
        let treatment = match self.request.fault.impairment {
            Impairment::Cut => vec![Expression::drop()],
            Impairment::Delay(_) => vec![Expression::queue(self.queues.hold)],
            // TCP is told of a rule that drops its outgoing packet, and sends it again with no penalty. It is not told
            // of the agent's verdict.
            Impairment::Drop { percent } => {
                let per_million = (percent / 100.0 * f64::from(MILLION)).round() as u32;
                let is_chosen = Expression::compare(libc::NFT_CMP_LT, &per_million.to_be_bytes());
                [&Expression::load_random(MILLION)[..], &[is_chosen, Expression::queue(self.queues.discard)]].concat()
            }
        };
        rules.push([vec![Expression::count(SELECTED)], treatment].concat());
        rules
    }

    /// TCP lets each socket have only a few packets waiting in its own host (TCP small queues), so holding them would
    /// throttle the socket as well as delay it. A copy belongs to no socket. It goes through the same chains again.
    fn replace_by_copy(&self) -> Vec<Expression> {
        let mark = COPY_MARK.to_ne_bytes();
        vec![
            Expression::load_meta(libc::NFT_META_MARK),
            Expression::compare(libc::NFT_CMP_NEQ, &mark),
            Expression::load_value(&mark),
            Expression::store_meta(libc::NFT_META_MARK),
            self.peer_address(Way::Out),
            Expression::duplicate(),
            Expression::queue(self.queues.discard),
        ]
    }

    fn peer_address(&self, way: Way) -> Expression {
        let (source, length) = self.source_address_field();
        let offset = if way == Way::In { source } else { source + length };
        Expression::load_header(libc::NFT_PAYLOAD_NETWORK_HEADER, offset, length)
    }

    /// Its offset in the IP header, and its length. The destination address follows it.
    fn source_address_field(&self) -> (u32, u32) {
        match self.table.family {
            Family::Ipv4 => (12, 4),
            Family::Ipv6 => (8, 16),
        }
    }
}

fn role_chain(way: Way, role: Peer) -> String {
    format!("{way:?}-{role:?}")
}

fn tcp_field(offset: u32, length: u32) -> Expression {
    Expression::load_header(libc::NFT_PAYLOAD_TRANSPORT_HEADER, offset, length)
}

fn has_flag(flag: u8) -> [Expression; 3] {
    [tcp_field(13, 1), Expression::mask(flag), equals(&[flag])]
}

fn equals(value: &[u8]) -> Expression {
    Expression::compare(libc::NFT_CMP_EQ, value)
}
