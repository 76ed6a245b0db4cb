//! Runs on one Kafka cluster take turns. The operator never connects to Kafka, so it knows a cluster by its addresses.

use std::{collections::BTreeSet, net::Ipv4Addr};

use crate::{
    api::{QueueEntry, Run, text::counted},
    operator::{cache::QueuedRun, test_object::TestName},
    plan::Plan,
};

/// A load within both of these rates disturbs no other run, and never waits.
const SMALL_RECORDS_PER_SECOND: f64 = 100.0;
const SMALL_BYTES_PER_SECOND: u64 = 1 << 20;
const MAX_ADDRESSES: usize = 16;
/// How many of the tests ahead a message names.
const MAX_NAMED: usize = 3;

pub struct Wait {
    pub message: String,
    /// How many of the runs ahead are waiting too.
    pub queued_ahead: usize,
}

/// `None` for a run that is too small to queue, or whose cluster is its own.
pub fn entry(plan: &Plan, namespace: &str, cluster_id: Option<&str>) -> Option<QueueEntry> {
    if plan.sandbox.is_some() {
        return None;
    }
    let peak = peak_rate(plan);
    let disrupts =
        plan.disruptions.as_ref().is_some_and(|disruptions| disruptions.needs_pods() && !disruptions.dry_run);
    let exclusive = plan.trials().is_some() || peak.is_none() || disrupts;
    let is_small = |rate| rate <= SMALL_RECORDS_PER_SECOND && plan.load.record.bytes(rate) <= SMALL_BYTES_PER_SECOND;
    if !exclusive && peak.is_some_and(is_small) {
        return None;
    }
    let servers = plan.connection.servers.split(',');
    let addresses: BTreeSet<_> = servers.map(|server| canonical_address(server, namespace)).collect();
    let id = cluster_id.filter(|id| !id.is_empty()).map(|id| format!("id {id}"));
    Some(QueueEntry { cluster: addresses.into_iter().take(MAX_ADDRESSES).chain(id).collect(), exclusive })
}

/// In records a second. `None` if any stage is unlimited.
fn peak_rate(plan: &Plan) -> Option<f64> {
    plan.load.stages.iter().try_fold(0.0, |peak: f64, stage| stage.rates.map(|(from, to)| peak.max(from).max(to)))
}

fn canonical_address(server: &str, namespace: &str) -> String {
    let (host, port) = server.rsplit_once(':').unwrap_or_default();
    let host = host.trim_end_matches('.').to_lowercase();
    // `kafka.a.svc.cluster.local` is `kafka.a`.
    match host.trim_end_matches(".cluster.local").trim_end_matches(".svc") {
        // `kafka` is a different Service in each namespace.
        service if !service.contains(['.', '[']) => format!("{service}.{namespace}"),
        // One IP address may serve several clusters, whereas the ports of one name are listeners of one cluster.
        ip if ip.starts_with('[') || ip.parse::<Ipv4Addr>().is_ok() => format!("{ip}:{port}"),
        name => name.to_owned(),
    }
}

/// `None` if it is the run's turn. The runs that wait ahead of it count as running, so that none is overtaken.
pub fn wait(test: &TestName, run: &Run, queue: &[QueuedRun], limit: usize) -> Option<Wait> {
    let entry = run.queue_entry.as_ref()?;
    let is_ahead = |other: &QueuedRun| other.admitted || (other.created_at, &other.test) < (run.created_at, test);
    let shares_cluster = |other: &QueuedRun| other.entry.cluster.iter().any(|name| entry.cluster.contains(name));
    let mut ahead: Vec<_> =
        queue.iter().filter(|other| other.test != *test && shares_cluster(other) && is_ahead(other)).collect();
    ahead.sort_by_key(|other| (!other.admitted, other.created_at, &other.test));

    let why = if ahead.is_empty() {
        return None;
    } else if entry.exclusive {
        "this run needs the Kafka cluster to itself".to_owned()
    } else if ahead.iter().any(|other| other.entry.exclusive) {
        "another run needs the Kafka cluster to itself".to_owned()
    } else if ahead.len() >= limit {
        format!("the Kafka cluster takes {} at a time", counted(limit as u64, "run"))
    } else {
        return None;
    };

    // The names of tests in other namespaces are not disclosed.
    let in_namespace = ahead.iter().filter(|other| other.test.namespace == test.namespace);
    let mut names: Vec<_> = in_namespace.take(MAX_NAMED).map(|other| other.test.name.clone()).collect();
    let unnamed = ahead.len() - names.len();
    if unnamed > 0 {
        names.push(counted(unnamed as u64, "other run"));
    }
    let queued_ahead = ahead.iter().filter(|other| !other.admitted).count();
    Some(Wait { message: format!("{why}; ahead of it: {}", names.join(", ")), queued_ahead })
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
        let names = |servers: &str, namespace| entry(&at(servers, ""), namespace, None).unwrap().cluster;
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
                queue_entry: entry(&at("kafka.x:1", spec), "n", None),
                number: 1,
                created_at: Timestamp::from_second(index as i64).ok(),
                admitted_at: (index == 0).then_some(Timestamp::UNIX_EPOCH),
                ..Run::default()
            };
            let runs: Vec<_> = specs.iter().enumerate().map(run).collect();
            let queue: Vec<_> =
                runs.iter().enumerate().filter_map(|(index, run)| QueuedRun::of(name(index), run)).collect();
            (1..runs.len())
                .map(|index| wait(&name(index), &runs[index], &queue, 2).map(|wait| wait.message))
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
