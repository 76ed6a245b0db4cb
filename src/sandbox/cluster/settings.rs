//! Each node's properties: Kafka's defaults, then the sandbox's few changes, then the test's `config`. Pure.

use std::{collections::BTreeMap, net::SocketAddr};

use crate::{
    api::KafkaVersion,
    plan::{
        SandboxPlan,
        sandbox::{CHECKPOINT_INTERVAL, is_controller, rack},
    },
    sandbox::proxy::{Endpoint, Listener},
};

pub type Settings = BTreeMap<String, String>;

/// From this version on, a controller tells the others its own address.
const CONTROLLERS_ADVERTISE: KafkaVersion = KafkaVersion::new(3, 9, 0);

/// These make a failure, or the work that follows one, take seconds and not minutes.
const TIMERS: [(&str, u32); 9] = [
    ("broker.heartbeat.interval.ms", 500),
    ("broker.session.timeout.ms", 4_000),
    ("group.initial.rebalance.delay.ms", 0),
    ("log.cleaner.backoff.ms", 500),
    ("log.initial.task.delay.ms", 1_000),
    ("log.retention.check.interval.ms", 1_000),
    ("log.segment.delete.delay.ms", 1_000),
    ("replica.lag.time.max.ms", 6_000),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", 1_000),
];

/// A timeout, and the interval that must be well below it. A test that sets the interval gets Kafka's own timeout.
const TIMEOUTS: [(&str, &str); 2] = [
    ("broker.session.timeout.ms", "broker.heartbeat.interval.ms"),
    ("replica.lag.time.max.ms", "replica.fetch.wait.max.ms"),
];

/// These fit several nodes on one small machine.
const SIZES: [(&str, u32); 3] = [
    ("log.cleaner.dedupe.buffer.size", 16 << 20),
    ("offsets.topic.num.partitions", 3),
    ("transaction.state.log.num.partitions", 3),
];

/// The settings that the sandbox changes from Kafka's defaults, apart from those that the test sets itself.
pub fn adjustments(plan: &SandboxPlan) -> Settings {
    let mut settings = [TIMERS.as_slice(), &SIZES].concat();
    // Kafka's default ends a broker that a held step keeps from its controllers for a minute.
    settings.push(("initial.broker.registration.timeout.ms", 900_000));
    if plan.brokers < 3 {
        settings.push(("offsets.topic.replication.factor", plan.brokers));
        settings.push(("transaction.state.log.replication.factor", plan.brokers));
    }
    if plan.brokers < 2 {
        settings.push(("transaction.state.log.min.isr", 1));
    }
    if plan.has_power_loss {
        settings.push((CHECKPOINT_INTERVAL, 100));
    }
    let is_set = |name: &str| plan.config.contains_key(name);
    let is_overruled =
        |name: &str| is_set(name) || TIMEOUTS.iter().any(|&(timeout, interval)| timeout == name && is_set(interval));
    settings.retain(|(name, _)| !is_overruled(name));
    settings.into_iter().map(|(name, value)| (name.to_owned(), value.to_string())).collect()
}

/// In the order in which the node opens them.
pub fn listeners(node: i32) -> &'static [Listener] {
    if is_controller(node) { &[Listener::Controller] } else { &[Listener::Client, Listener::Broker] }
}

fn name(listener: Listener) -> &'static str {
    match listener {
        Listener::Client => "CLIENT",
        Listener::Broker => "BROKER",
        Listener::Controller => "CONTROLLER",
    }
}

/// Relative to the workspace.
pub fn data_folder(node: i32) -> String {
    format!("data-{node}")
}

/// What makes a node part of this cluster. `addresses` are the proxy's.
pub fn identity(node: i32, version: KafkaVersion, addresses: &BTreeMap<Endpoint, SocketAddr>) -> Settings {
    let each_listener = |address: &dyn Fn(Listener) -> String| {
        let listeners = listeners(node).iter().map(|&listener| format!("{}://{}", name(listener), address(listener)));
        listeners.collect::<Vec<_>>().join(",")
    };
    let controllers = addresses.iter().filter(|(endpoint, _)| endpoint.listener == Listener::Controller);
    let voters: Vec<_> = controllers.map(|(endpoint, address)| format!("{}@{address}", endpoint.node)).collect();
    let mut settings = vec![
        ("node.id", node.to_string()),
        ("process.roles", if is_controller(node) { "controller" } else { "broker" }.to_owned()),
        ("log.dirs", data_folder(node)),
        ("controller.quorum.voters", voters.join(",")),
        ("controller.listener.names", name(Listener::Controller).to_owned()),
        ("listener.security.protocol.map", "CLIENT:PLAINTEXT,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT".to_owned()),
        // The node takes free ports, and logs them.
        ("listeners", each_listener(&|_| "127.0.0.1:0".to_owned())),
    ];
    if !is_controller(node) || version >= CONTROLLERS_ADVERTISE {
        let advertised = each_listener(&|listener| addresses[&Endpoint { node, listener }].to_string());
        settings.push(("advertised.listeners", advertised));
    }
    if !is_controller(node) {
        settings.push(("inter.broker.listener.name", name(Listener::Broker).to_owned()));
        settings.push(("broker.rack", rack(node).to_owned()));
    }
    settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_shortened_timeout_gives_way_to_the_tests_own_setting_or_interval() {
        let config = json!({"broker.heartbeat.interval.ms": 5000, "log.cleaner.backoff.ms": 9});
        let ours = adjustments(&SandboxPlan::new(&from_value(json!({"config": config})).unwrap(), &[]).unwrap());
        let kept = ["broker.session.timeout.ms", "log.cleaner.backoff.ms", "replica.lag.time.max.ms"];
        assert_eq!(kept.map(|name| ours.contains_key(name)), [false, false, true]);
    }

    #[test]
    fn the_plan_knows_the_session_timeout_that_the_nodes_get() {
        const NAME: &str = "broker.session.timeout.ms";
        for config in [json!({}), json!({NAME: 7000}), json!({"broker.heartbeat.interval.ms": 1000})] {
            let plan = SandboxPlan::new(&from_value(json!({"config": config})).unwrap(), &[]).unwrap();
            let given = plan.config.get(NAME).cloned().or(adjustments(&plan).remove(NAME));
            assert_eq!(plan.session_timeout().as_millis().to_string(), given.unwrap_or("9000".into()));
        }
    }
}
