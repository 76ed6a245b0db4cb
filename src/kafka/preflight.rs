//! One attempt to reach a cluster. When it fails, this names the layer that failed, within seconds.

use std::{thread, time::Duration};

use super::{Admin, BrokerClient, Clients, Cluster, librdkafka::AdminClient, probe};
use crate::api::{Cause, ClusterFacts, Reason};

const ATTEMPT: Duration = Duration::from_millis(1_500);
const MAX_PROBES: usize = 64;

pub fn check_connection(cluster: &Cluster, admin: &mut AdminClient, topic: &str) -> Result<ClusterFacts, Cause> {
    let Ok(brokers) = admin.brokers(topic, ATTEMPT) else {
        let known = cluster.addresses();
        let cause = diagnose(cluster, &cluster.access.servers.split(',').collect::<Vec<_>>());
        // Of a name's addresses, librdkafka stays with a frozen one for longer than the preflight lasts.
        if cluster.addresses() != known {
            admin.reconnect();
        }
        return Err(cause);
    };
    check_listeners(&brokers)?;
    cluster.start_from(&brokers);
    let addresses: Vec<_> = brokers.iter().map(|(_, address)| address.as_str()).collect();
    admin.describe_cluster(ATTEMPT * 2).map_err(|_| diagnose(cluster, &addresses))
}

fn check_listeners(brokers: &[(i32, String)]) -> Result<(), Cause> {
    let addresses: Vec<_> = brokers.iter().map(|(_, address)| address.as_str()).collect();
    let answers = each(&addresses, |address| probe::connect(address).map(drop));
    let Some(((id, _), Err(cause))) = brokers.iter().zip(answers).find(|(_, answer)| answer.is_err()) else {
        return Ok(());
    };
    let message = format!("broker {id} advertises an address that cannot be reached from here: {}", cause.message);
    Err(Reason::AdvertisedListenerUnreachable.because(message + "; use a listener that is meant for this network"))
}

fn each<T: Send>(addresses: &[&str], probe: impl Fn(&str) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let probes: Vec<_> = addresses.iter().take(MAX_PROBES).map(|address| scope.spawn(|| probe(address))).collect();
        probes.into_iter().map(|probe| probe.join().expect("a probe panicked")).collect()
    })
}

/// Why none of these serves the client. The address that got furthest says the most. The cluster learns of any
/// brokers that they name.
fn diagnose(cluster: &Cluster, addresses: &[&str]) -> Cause {
    if let Some(words) = cluster.login_refusal() {
        let has_none = words.contains("not valid in current SASL state");
        let cure = if has_none {
            "this listener takes no login: remove sasl, or use another port"
        } else {
            "check the mechanism and the credentials under sasl"
        };
        return Reason::AuthenticationFailed.because(format!("{words}; {cure}"));
    }
    let trouble = cluster.latest_error().map(|trouble| format!(": {trouble}")).unwrap_or_default();
    let cause = |(address, probed): (&&str, Result<(), Cause>)| match probed {
        Err(cause) => cause,
        Ok(()) => Reason::Unreachable
            .because(format!("{address} greets the client, but does not describe its cluster{trouble}")),
    };
    // librdkafka lets go of a bootstrap broker as soon as it hears of an advertised one, so it cannot say this.
    let probe = |address: &str| {
        probe::check(address, &cluster.access)?;
        // Each try takes the name's next address.
        let survey = || BrokerClient::open(&cluster.access, address).and_then(|mut it| it.brokers());
        let brokers = survey().or_else(|_| survey()).unwrap_or_default();
        check_listeners(&brokers).map(|()| cluster.start_from(&brokers))
    };
    let causes = addresses.iter().zip(each(addresses, probe)).map(cause);
    causes
        .max_by_key(|cause| cause.reason.connection_depth())
        .unwrap_or(Reason::Unreachable.because("the cluster lists no broker"))
}
