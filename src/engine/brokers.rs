//! Waits for a cluster's brokers to be up, before the load and after the audit.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use super::{
    Target,
    context::{Context, OUTAGE_PATIENCE},
    site::Site,
};
use crate::{
    api::{Cause, HumanDuration, Reason, Thresholds},
    judge::{
        Evidence,
        degraded::{BrokerHealth, Needs, Outages, Snapshot},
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
    let read =
        Needs { topics: plan.read_from().into_iter().map(|it| (it.topic.clone(), None)).collect(), ..Needs::default() };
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
        let (context, began, mut outages, mut has_waited) = (self.context, Instant::now(), Outages::default(), false);
        let mut what = "list the brokers and replicas".to_owned();
        loop {
            let (now, limit) = (began.elapsed(), (self.no_answer, OUTAGE_PATIENCE));
            let (health, may_be_reassigning) =
                context.ask(admin.at(cluster), limit, &what, |admin, wait| look(admin, cluster, needs, wait))?;
            let Some(mut violation) = health.violation(thresholds, when) else {
                evidence.remarks.extend(health.remarks());
                return Ok(Checked { health, has_waited });
            };
            if outages.have_lasted(&health, thresholds, now, self.patience) {
                if may_be_reassigning {
                    let needs = "to tell that from a reassignment, the run needs Describe on the cluster";
                    return Err(Reason::AccessDenied.because(format!("{}; {needs}", violation.actual)));
                }
                if has_waited {
                    violation.actual += &format!(" (for {})", HumanDuration(self.patience));
                }
                return Err(evidence.degraded.insert(violation).cause());
            }
            let doing = format!("waiting for the cluster to recover: {}", violation.actual);
            if !std::mem::replace(&mut has_waited, true) {
                tracing::warn!("{doing}");
            }
            context.control.show(self.step, &doing);
            what = format!("see the cluster recover: {}", violation.actual);
            thread::sleep(INTERVAL);
        }
    }
}

/// Also returns whether the brokers that seem down may only be the targets of a reassignment that the run may not see.
fn look(admin: &mut Admin, cluster: &Cluster, needs: &Needs, wait: Duration) -> Result<(BrokerHealth, bool), Error> {
    let (layout, addresses) = admin.layout(wait)?;
    let mut snapshot = Snapshot { layout, ..Snapshot::default() };
    // Not every service answers these questions, and the metadata alone shows each broker that holds a replica.
    let mut survey = addresses.iter().take(2).find_map(|(_, address)| Survey::open(&cluster.access, address).ok());
    snapshot.fenced = survey.as_mut().and_then(|survey| survey.fenced_brokers().ok()).unwrap_or_default();
    let health = BrokerHealth::new(&snapshot, needs);
    let is_listed = |broker| snapshot.layout.brokers.contains_key(broker);
    if !health.down.keys().any(is_listed) {
        return Ok((health, false));
    }
    let is_only_out_of_sync = health.down.keys().all(is_listed);
    match survey.map(|mut survey| survey.adding_replicas()) {
        Some(Ok(adding)) => Ok((BrokerHealth::new(&Snapshot { adding, ..snapshot }, needs), false)),
        _ => Ok((health, is_only_out_of_sync && needs.topics.values().any(Option::is_none))),
    }
}
