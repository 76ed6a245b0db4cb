//! Tells a network agent who its pod's peers are, from the pods' addresses and probes. Pure.

use std::net::IpAddr;

use k8s_openapi::{
    api::core::v1::{Container, Pod, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};

use crate::plan::network_agent::PeerMap;

/// The pods around a target.
pub struct Surroundings<'a> {
    pub plain_brokers: Vec<&'a Pod>,
    pub combined_brokers: Vec<&'a Pod>,
    pub health_probe: Option<&'a Pod>,
    pub controller_port: u16,
}

pub fn of(target: &Pod, surroundings: &Surroundings) -> PeerMap {
    let Surroundings { plain_brokers, combined_brokers, health_probe, controller_port } = surroundings;
    let mut peers = PeerMap {
        own: addresses(&[target]),
        is_controller: plain_brokers.iter().all(|broker| broker.metadata.uid != target.metadata.uid),
        controller_port: *controller_port,
        plain_brokers: addresses(plain_brokers),
        combined_brokers: addresses(combined_brokers),
        health_probe: addresses(health_probe.as_slice()),
        ..PeerMap::default()
    };
    // A sidecar may be an init container.
    let containers = target.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers));
    for container in containers {
        let probes = [&container.startup_probe, &container.readiness_probe, &container.liveness_probe];
        for Probe { tcp_socket, http_get, grpc, .. } in probes.into_iter().flatten() {
            peers.tcp_probe_ports.extend(tcp_socket.as_ref().and_then(|tcp| port_number(container, &tcp.port)));
            peers.http_probe_ports.extend(http_get.as_ref().and_then(|http| port_number(container, &http.port)));
            peers.http_probe_ports.extend(grpc.as_ref().and_then(|grpc| u16::try_from(grpc.port).ok()));
        }
    }
    peers
}

fn addresses(pods: &[&Pod]) -> Vec<IpAddr> {
    let addresses = pods.iter().filter_map(|pod| pod.status.as_ref()?.pod_ips.as_ref()).flatten();
    addresses.filter_map(|address| address.ip.parse().ok()).collect()
}

fn port_number(container: &Container, port: &IntOrString) -> Option<u16> {
    let number = match port {
        IntOrString::Int(number) => *number,
        IntOrString::String(name) => {
            container.ports.iter().flatten().find(|port| port.name.as_ref() == Some(name))?.container_port
        }
    };
    number.try_into().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(uid: &str, ips: &[&str], spec: serde_json::Value) -> Pod {
        let ips: Vec<_> = ips.iter().map(|ip| json!({"ip": ip})).collect();
        serde_json::from_value(json!({"metadata": {"uid": uid}, "spec": spec, "status": {"podIPs": ips}})).unwrap()
    }

    #[test]
    fn it_has_the_addresses_of_both_families_and_the_probe_ports_of_every_container() {
        let spec = json!({
            "containers": [{
                "name": "kafka", "ports": [{"name": "client", "containerPort": 9092}],
                "livenessProbe": {"tcpSocket": {"port": "client"}}, "readinessProbe": {"exec": {"command": ["true"]}},
            }],
            "initContainers": [{
                "name": "proxy", "startupProbe": {"httpGet": {"port": 15021}}, "livenessProbe": {"grpc": {"port": 7000}},
            }],
        });
        let plain = pod("a", &["10.0.0.1", "fd00::1"], spec);
        let [combined, probe] = [("b", "fd00::2"), ("c", "10.0.0.3")].map(|(uid, ip)| pod(uid, &[ip], json!(null)));
        let surroundings = Surroundings {
            plain_brokers: vec![&plain],
            combined_brokers: vec![&combined],
            health_probe: Some(&probe),
            controller_port: 9093,
        };
        let parse = |ips: &[&str]| ips.iter().map(|ip| ip.parse().unwrap()).collect::<Vec<IpAddr>>();
        let expected = PeerMap {
            own: parse(&["10.0.0.1", "fd00::1"]),
            is_controller: false,
            controller_port: 9093,
            plain_brokers: parse(&["10.0.0.1", "fd00::1"]),
            combined_brokers: parse(&["fd00::2"]),
            health_probe: parse(&["10.0.0.3"]),
            http_probe_ports: vec![15021, 7000],
            tcp_probe_ports: vec![9092],
        };
        assert_eq!(of(&plain, &surroundings), expected);
        assert!(of(&combined, &surroundings).is_controller);
    }
}
