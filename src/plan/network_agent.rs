//! What the operator asks of a network agent.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disruptions::NetworkFault;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentRequest {
    /// Names the agent's container, and its nftables tables.
    pub name: String,
    pub fault: NetworkFault,
    /// The agent does not begin after this time, since the safety check is then out of date.
    pub not_after: Timestamp,
    pub peers: PeerMap,
}

/// How to tell whom a packet of the target's pod is from, or for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerMap {
    /// The target's own addresses.
    pub own: Vec<IpAddr>,
    pub is_controller: bool,
    pub controller_port: u16,
    /// The brokers that are not controllers.
    pub plain_brokers: Vec<IpAddr>,
    /// The brokers that are also controllers.
    pub combined_brokers: Vec<IpAddr>,
    /// The health probe, whose traffic is never touched.
    pub health_probe: Vec<IpAddr>,
    /// The ports of the kubelet's HTTP and gRPC probes.
    pub http_probe_ports: Vec<u16>,
    /// The ports of the kubelet's TCP probes, which are usually Kafka's own.
    pub tcp_probe_ports: Vec<u16>,
}
