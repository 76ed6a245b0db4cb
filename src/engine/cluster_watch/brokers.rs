//! Waits for a cluster's brokers to be up, before the load and after the audit.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use crate::{
    api::{Cause, HumanDuration, Reason, Thresholds},
    engine::{
        admins::Admins,
        context::{Context, OUTAGE_TIMEOUT, RetryLimit},
        environment::Target,
        setup::run_topics::RunTopics,
    },
    judge::{
        Evidence,
        degraded::{BrokerHealth, Needs, Outages, Snapshot},
    },
    kafka::{Admin, Clients, Error},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const INTERVAL: Duration = Duration::from_millis(500);

/// What the last check showed of the cluster that the run writes to.
#[derive(Default)]
pub struct Checked {
    pub health: BrokerHealth,
    /// Whether any cluster was degraded at first.
    pub has_waited: bool,
}

/// `Err` with `ClusterDegraded` also leaves its violation in the evidence.
pub fn before_load(context: &Context, admins: &mut Admins, evidence: &mut Evidence) -> Result<Checked, Cause> {
    let plan = context.plan;
    let written = Needs {
        topics: [(context.assignment.topic.clone(), None)].into(),
        default_replicas: plan.topic.replication_factor.is_none() && plan.topic.name.is_none(),
    };
    let read = Needs {
        topics: plan.read_from().map(|mirror| (mirror.topic.clone(), None)).into_iter().collect(),
        ..Needs::default()
    };
    let check = Check {
        context,
        when: "before the load",
        progress: Reason::Preparing,
        no_response: Reason::Unreachable,
        timeout: if context.only_checks { Duration::ZERO } else { OUTAGE_TIMEOUT },
    };
    check.both_clusters(admins, written, read, evidence)
}

pub fn after_audit(
    context: &Context,
    admins: &mut Admins,
    topics: &RunTopics,
    evidence: &mut Evidence,
) -> Result<Checked, Cause> {
    let mut written = Needs::default();
    let mut read = Needs::default();
    for topic in topics.all() {
        let needs = if Arc::ptr_eq(&topic.cluster, context.cluster) { &mut written } else { &mut read };
        needs.topics.insert(topic.name.clone(), Some(topic.replicas));
    }
    let check = Check {
        context,
        when: "after the audit",
        progress: Reason::Auditing,
        no_response: Reason::AuditIncomplete,
        timeout: OUTAGE_TIMEOUT,
    };
    let checked = check.both_clusters(admins, written, read, evidence)?;
    evidence.broker_counts.is_complete = context.target != Target::Embedded;
    Ok(checked)
}

/// Whether the cluster responds to a request for its metadata now.
pub fn responds(context: &Context, admins: &mut Admins) -> bool {
    admins.of(context.cluster).layout(REQUEST_TIMEOUT).is_ok()
}

#[derive(Clone, Copy)]
struct Check<'a> {
    context: &'a Context<'a>,
    when: &'a str,
    /// The reason to show while waiting.
    progress: Reason,
    /// The reason if the cluster does not say which brokers it has.
    no_response: Reason,
    timeout: Duration,
}

impl Check<'_> {
    fn both_clusters(
        &self,
        admins: &mut Admins,
        mut written: Needs,
        read: Needs,
        evidence: &mut Evidence,
    ) -> Result<Checked, Cause> {
        let Context { cluster, read_cluster, plan, target, .. } = self.context;
        if *target == Target::Embedded {
            return Ok(Checked::default());
        }
        if Arc::ptr_eq(cluster, read_cluster) {
            written.topics.extend(read.topics);
            return self.one_cluster(admins, cluster, &written, &plan.thresholds, evidence);
        }
        let checked = self.one_cluster(admins, cluster, &written, &plan.thresholds, evidence)?;
        let of_destination = Check { when: &format!("{} in readFrom.cluster", self.when), ..*self };
        let thresholds = Thresholds { min_brokers: None, ..plan.thresholds.clone() };
        let destination = of_destination.one_cluster(admins, read_cluster, &read, &thresholds, evidence)?;
        Ok(Checked { has_waited: checked.has_waited || destination.has_waited, ..checked })
    }

    fn one_cluster(
        &self,
        admins: &mut Admins,
        cluster: &Arc<dyn Clients>,
        needs: &Needs,
        thresholds: &Thresholds,
        evidence: &mut Evidence,
    ) -> Result<Checked, Cause> {
        let context = self.context;
        let limit = RetryLimit { timeout: OUTAGE_TIMEOUT, reason: self.no_response };
        let began = context.clock.now();
        let mut outages = Outages::default();
        let mut has_waited = false;
        let mut what = "list the brokers and replicas".to_owned();
        loop {
            let waited = context.clock.now() - began;
            let Observation { health, may_be_reassigning } =
                context.retry(admins.of(cluster), limit, &what, |admin, timeout| {
                    observe(admin, &**cluster, needs, timeout)
                })?;
            let Some(mut violation) = health.violation(thresholds, self.when) else {
                evidence.remarks.extend(health.remarks());
                evidence.broker_counts.add(&health, thresholds);
                return Ok(Checked { health, has_waited });
            };
            if outages.have_lasted(&health, thresholds, waited, self.timeout) {
                if may_be_reassigning {
                    let needs = "to tell that from a reassignment, the run needs Describe on the cluster";
                    return Err(Reason::AccessDenied.because(format!("{}; {needs}", violation.actual)));
                }
                if has_waited {
                    violation.actual += &format!(" (for {})", HumanDuration(self.timeout));
                }
                evidence.broker_counts.add(&health, thresholds);
                return Err(evidence.degraded.insert(violation).cause());
            }
            let doing = format!("waiting for the cluster to recover: {}", violation.actual);
            if !has_waited {
                tracing::warn!("{doing}");
                has_waited = true;
            }
            context.control.show(self.progress, &doing);
            what = format!("see the cluster recover: {}", violation.actual);
            context.clock.sleep(INTERVAL);
        }
    }
}

struct Observation {
    health: BrokerHealth,
    /// Whether the brokers that seem down may only be the targets of a reassignment that the run may not list.
    may_be_reassigning: bool,
}

fn observe(
    admin: &mut dyn Admin,
    cluster: &dyn Clients,
    needs: &Needs,
    timeout: Duration,
) -> Result<Observation, Error> {
    let (layout, addresses) = admin.layout(timeout)?;
    // Not every service supports these requests, and the metadata alone shows each broker that holds a replica.
    let broker = addresses.iter().take(2).find_map(|(_, address)| cluster.broker_admin(address).ok());
    let registered = broker.and_then(|mut broker| broker.registered_brokers().ok()?).unwrap_or_default();
    let fenced = registered.into_iter().filter(|&(_, is_fenced)| is_fenced).map(|(id, _)| id).collect();
    let snapshot = Snapshot { layout, fenced, ..Snapshot::default() };
    let health = BrokerHealth::new(&snapshot, needs);
    let is_listed = |broker| snapshot.layout.brokers.contains_key(broker);
    if !health.down.keys().any(is_listed) {
        return Ok(Observation { health, may_be_reassigning: false });
    }
    let is_only_out_of_sync = health.down.keys().all(is_listed);
    if let Ok(reassignments) = admin.reassignments(timeout) {
        let mut adding = BTreeSet::new();
        for pending in reassignments {
            adding.extend(pending.adding.iter().map(|&broker| (pending.topic.clone(), pending.partition, broker)));
        }
        let health = BrokerHealth::new(&Snapshot { adding, ..snapshot }, needs);
        return Ok(Observation { health, may_be_reassigning: false });
    }
    Ok(Observation { health, may_be_reassigning: is_only_out_of_sync && needs.topics.values().any(Option::is_none) })
}
