//! Waits for a cluster's brokers to be up, before the load and after the audit.

use std::{io, sync::Arc, thread, time::Duration};

use super::{
    Target,
    context::{Context, OUTAGE_PATIENCE, Patience},
    site::Site,
};
use crate::{
    api::{Cause, Reason, Thresholds},
    judge::{
        Evidence,
        degraded::{BrokerHealth, Needs, Snapshot},
    },
    kafka::{Admin, Cluster, Error, Survey},
};

const ATTEMPT: Duration = Duration::from_secs(5);
const INTERVAL: Duration = Duration::from_millis(500);

/// What the last look showed of the cluster that the run writes to.
#[derive(Default)]
pub struct Checked {
    pub health: BrokerHealth,
    /// Whether any cluster was degraded at first.
    pub has_waited: bool,
}

/// `Err` with `ClusterDegraded` also leaves its violation in the evidence.
pub fn before_load(context: &Context, admin: &mut Admin, evidence: &mut Evidence) -> Result<Checked, Cause> {
    let plan = context.plan;
    let written = Needs {
        topics: [(context.assignment.topic.clone(), None)].into(),
        default_replicas: plan.topic.replication_factor.is_none() && plan.topic.name.is_none(),
    };
    let read = Needs { topics: plan.read_from.iter().map(|it| (it.topic.clone(), None)).collect(), ..Needs::default() };
    let patience = if context.only_checks { Duration::ZERO } else { OUTAGE_PATIENCE };
    let check =
        Check { context, when: "before the load", step: Reason::Preparing, no_answer: Reason::Unreachable, patience };
    check.both_clusters(admin, (written, read), evidence)
}

pub fn after_audit(
    context: &Context,
    admin: &mut Admin,
    site: &Site,
    evidence: &mut Evidence,
) -> Result<Checked, Cause> {
    let (mut written, mut read) = (Needs::default(), Needs::default());
    for topic in site.topics() {
        let needs = if Arc::ptr_eq(&topic.cluster.access, &context.cluster.access) { &mut written } else { &mut read };
        needs.topics.insert(topic.name.clone(), Some(topic.replicas));
    }
    let (when, patience) = ("after the audit", OUTAGE_PATIENCE);
    let check = Check { context, when, step: Reason::Auditing, no_answer: Reason::AuditIncomplete, patience };
    check.both_clusters(admin, (written, read), evidence)
}

/// Whether the cluster answers a request for its metadata now.
pub fn is_answering(admin: &mut Admin) -> bool {
    admin.layout(ATTEMPT).is_ok()
}

struct Check<'a> {
    context: &'a Context<'a>,
    when: &'a str,
    /// The progress to show while waiting.
    step: Reason,
    /// The reason if the cluster does not say which brokers it has.
    no_answer: Reason,
    patience: Duration,
}

impl Check<'_> {
    fn both_clusters(
        &self,
        admin: &mut Admin,
        (mut written, read): (Needs, Needs),
        evidence: &mut Evidence,
    ) -> Result<Checked, Cause> {
        let Context { cluster, read_cluster, plan, target, .. } = self.context;
        if *target == Target::Embedded {
            return Ok(Checked::default());
        }
        if Arc::ptr_eq(&cluster.access, &read_cluster.access) {
            written.topics.extend(read.topics);
            return self.one_cluster(admin, (cluster, self.when), &written, &plan.thresholds, evidence);
        }
        let checked = self.one_cluster(admin, (cluster, self.when), &written, &plan.thresholds, evidence)?;
        let (when, thresholds) =
            (format!("{} in readFrom.cluster", self.when), Thresholds { min_brokers: None, ..plan.thresholds.clone() });
        let other = self.one_cluster(admin, (read_cluster, &when), &read, &thresholds, evidence)?;
        Ok(Checked { has_waited: checked.has_waited || other.has_waited, ..checked })
    }

    fn one_cluster(
        &self,
        admin: &mut Admin,
        (cluster, when): (&Cluster, &str),
        needs: &Needs,
        thresholds: &Thresholds,
        evidence: &mut Evidence,
    ) -> Result<Checked, Cause> {
        let (context, patience, mut has_waited) = (self.context, Patience::new(self.patience), false);
        loop {
            // Only a look that began after the whole wait can fail the run.
            let is_last = patience.is_over();
            let limit = (self.no_answer, OUTAGE_PATIENCE);
            let health = context.ask(admin.at(cluster), limit, "list the brokers and replicas", |admin, wait| {
                look(admin, cluster, needs, wait)
            })?;
            let Some(violation) = health.violation(thresholds, when) else {
                evidence.remarks.extend(health.remarks());
                return Ok(Checked { health, has_waited });
            };
            if is_last {
                return Err(evidence.degraded.insert(violation).cause());
            }
            let doing = format!("waiting for the cluster to recover: {}", violation.actual);
            if !std::mem::replace(&mut has_waited, true) {
                tracing::warn!("{doing}");
            }
            context.control.show(self.step, &doing);
            context.go_on(&doing)?;
            thread::sleep(INTERVAL);
        }
    }
}

fn look(admin: &mut Admin, cluster: &Cluster, needs: &Needs, wait: Duration) -> Result<BrokerHealth, Error> {
    let (layout, addresses) = admin.layout(wait)?;
    let mut snapshot = Snapshot { layout, ..Snapshot::default() };
    // Not every service answers these, and the metadata alone shows each broker that holds a replica.
    _ = addresses.iter().take(2).find(|(_, address)| add_details(&mut snapshot, cluster, address, needs).is_ok());
    Ok(BrokerHealth::new(&snapshot, needs))
}

fn add_details(snapshot: &mut Snapshot, cluster: &Cluster, address: &str, needs: &Needs) -> io::Result<()> {
    let mut survey = Survey::open(&cluster.access, address)?;
    snapshot.fenced = survey.fenced_brokers()?;
    let mut partitions = snapshot.layout.partitions().filter(|(topic, _)| needs.topics.contains_key(&topic.name));
    if partitions.any(|(_, replicas)| replicas.in_sync.len() < replicas.all.len()) {
        snapshot.adding = survey.adding_replicas()?;
    }
    Ok(())
}
