//! Runs on one Kafka cluster take turns. The operator never connects to Kafka, so it knows a cluster by its names.

use std::collections::BTreeSet;

use crate::{
    api::{QueueEntry, Run, text::counted},
    operator::{TestName, peers::Peer},
    plan::Plan,
};

/// A load within both of these disturbs nothing, and never waits.
const CANARY_RECORDS: f64 = 100.0;
const CANARY_BYTES: u64 = 1 << 20;
const MAX_ADDRESSES: usize = 16;
const NAMED: usize = 3;

pub fn seat(plan: &Plan, namespace: &str, cluster_id: Option<&str>) -> Option<QueueEntry> {
    let peak =
        plan.load.stages.iter().try_fold(0.0, |peak: f64, stage| stage.rates.map(|(from, to)| peak.max(from).max(to)));
    let exclusive =
        plan.trials().is_some() || peak.is_none() || plan.disruptions.as_ref().is_some_and(|it| !it.dry_run);
    if !exclusive && peak.is_some_and(|peak| peak <= CANARY_RECORDS && plan.load.record.bytes(peak) <= CANARY_BYTES) {
        return None;
    }
    let address = |typed: &str| {
        let (host, port) = typed.rsplit_once(':').unwrap_or_default();
        let host = host.trim_end_matches('.').to_lowercase();
        // `kafka` is another Service in each namespace, and `kafka.a.svc.cluster.local` is `kafka.a`.
        match host.trim_end_matches(".cluster.local").trim_end_matches(".svc") {
            service if !service.contains(['.', '[']) => format!("{service}.{namespace}"),
            // Ports of one name are listeners of one cluster, but one address may serve several.
            address if address.starts_with('[') || address.parse::<std::net::Ipv4Addr>().is_ok() => {
                format!("{address}:{port}")
            }
            name => name.to_owned(),
        }
    };
    let addresses: BTreeSet<_> = plan.connection.servers.split(',').map(address).collect();
    let id = cluster_id.filter(|id| !id.is_empty()).map(|id| format!("id {id}"));
    Some(QueueEntry { cluster: addresses.into_iter().take(MAX_ADDRESSES).chain(id).collect(), exclusive })
}

/// What the run waits for, and how many wait ahead of it. Those count as if they ran, so none is overtaken.
pub fn waits_for(test: &TestName, run: &Run, peers: &[Peer], limit: usize) -> Option<(String, usize)> {
    let seat = run.seat.as_ref()?;
    let is_ahead = |peer: &Peer| peer.admitted || (peer.created_at, &peer.test) < (run.created_at, test);
    let shares = |peer: &Peer| peer.seat.cluster.iter().any(|name| seat.cluster.contains(name));
    let mut ahead: Vec<_> = peers.iter().filter(|peer| peer.test != *test && shares(peer) && is_ahead(peer)).collect();
    ahead.sort_by_key(|peer| (!peer.admitted, peer.created_at, &peer.test));
    let why = match ahead.iter().any(|peer| peer.seat.exclusive) {
        _ if ahead.is_empty() => return None,
        _ if seat.exclusive => "this run needs the Kafka cluster to itself".to_owned(),
        true => "another run needs the Kafka cluster to itself".to_owned(),
        false if ahead.len() >= limit => format!("the Kafka cluster takes {} at a time", counted(limit as u64, "run")),
        false => return None,
    };
    // Another namespace's names are not for this one's readers.
    let near = ahead.iter().filter(|peer| peer.test.namespace == test.namespace).take(NAMED);
    let mut names: Vec<_> = near.map(|peer| peer.test.name.clone()).collect();
    names.extend(
        Some((ahead.len() - names.len()) as u64)
            .filter(|&others| others > 0)
            .map(|others| counted(others, "other run")),
    );
    Some((format!("{why}; ahead of it: {}", names.join(", ")), ahead.iter().filter(|peer| !peer.admitted).count()))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::plan::tests::plan;

    fn at(servers: &str, spec: &str) -> Plan {
        let mut plan = plan(spec);
        plan.connection.servers = servers.into();
        plan
    }

    #[test]
    fn a_cluster_is_known_by_any_spelling_of_its_service() {
        let names = |servers: &str, namespace| seat(&at(servers, ""), namespace, None).unwrap().cluster;
        assert_eq!(names("kafka:9092", "a"), names("Kafka.a.svc.cluster.local.:9093", "b"));
        assert_ne!(names("kafka:9092", "a"), names("kafka:9092", "b"));
        assert_ne!(names("10.0.0.1:9092", "a"), names("10.0.0.1:9093", "a"));
    }

    #[test]
    fn runs_go_in_order_up_to_the_limit_and_some_go_alone_or_at_once() {
        let name = |index: usize| TestName {
            namespace: if index == 0 { "other" } else { "n" }.into(),
            name: format!("t{index}"),
        };
        // The first is running, and the others wait in this order.
        let waits = |specs: &[&str]| {
            let run = |(index, spec): (usize, &&str)| Run {
                seat: seat(&at("kafka.x:1", spec), "n", None),
                created_at: Timestamp::from_second(index as i64).ok(),
                admitted_at: (index == 0).then_some(Timestamp::UNIX_EPOCH),
                ..Run::default()
            };
            let runs: Vec<_> = specs.iter().enumerate().map(run).collect();
            let peers: Vec<_> = runs.iter().enumerate().filter_map(|(index, run)| Peer::of(name(index), run)).collect();
            (1..runs.len())
                .map(|index| waits_for(&name(index), &runs[index], &peers, 2).map(|it| it.0))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            waits(&["", "", ""]),
            [None, Some("the Kafka cluster takes 2 runs at a time; ahead of it: t1, 1 other run".into())]
        );
        let waiting: Vec<_> =
            waits(&["", "type: Capacity", "", "type: RoundTrip"]).iter().map(Option::is_some).collect();
        assert_eq!(waiting, [true, true, false]);
        assert!(waits(&["load: {rate: unlimited}", ""])[0].is_some());
    }
}
