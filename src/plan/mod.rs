//! A spec and its preset become a plan: every default filled in, every field checked. Pure.
//!
//! The rules across fields are in [`rules`], which the CRD shares. They are checked first, and the rest of this module
//! relies on them. What the schema says of single fields is checked here again, for `kafkatest run`.

pub mod acls;
mod canary;
pub mod choice;
mod clients;
mod conflicts;
pub mod connection;
mod describe;
pub mod disruptions;
mod error;
pub mod faults;
mod load;
mod mirror;
mod model;
pub mod names;
pub mod network_agent;
mod presets;
mod random;
mod records;
#[cfg(test)]
mod rule_tests;
pub mod sandbox;
pub mod schedule;
mod shape;
pub mod spread;
pub mod sweep;
#[cfg(test)]
pub(crate) mod tests;
pub mod trials;
mod workload;

use std::{collections::BTreeMap, time::Duration};

pub use canary::CanaryPlan;
pub use clients::{Acks, ClientProperties, ConsumerPlan, Isolation, ProducerPlan, TransactionPlan};
pub use connection::Connection;
pub use error::Invalid;
pub(crate) use error::{invalid, within};
use faults::FaultPlan;
pub use load::{LoadPlan, Stage, seconds_for};
pub use mirror::MirrorPlan;
pub use model::ModelPlan;
pub use random::RandomSchedule;
pub use records::RecordPlan;
pub use sandbox::SandboxPlan;
use serde_json::Value;
pub use shape::{Steps, Topology, Workload};
pub use trials::Trials;

use crate::api::{
    Assignment, AuditedReplicas, Baseline, Client, HumanDuration, MAX_PARTITIONS, PodOptions, Spec, TestType,
    Thresholds, TopicSpec, rules, text,
};

const MAX_TIMEOUT: Duration = Duration::from_secs(100 * 24 * 3600);

#[derive(Clone, Debug)]
pub struct Plan {
    pub test_type: TestType,
    pub connection: Connection,
    /// The Kafka to start. `connection` has no address until then.
    pub sandbox: Option<SandboxPlan>,
    pub client: choice::ClientChoice,
    /// What the run's own names in Kafka start with.
    pub prefix: String,
    pub topology: Topology,
    pub workload: Workload,
    pub steps: Steps,
    pub topic: TopicPlan,
    pub load: LoadPlan,
    pub producer: ProducerPlan,
    pub consumer: ConsumerPlan,
    pub audited_replicas: AuditedReplicas,
    pub faults: FaultPlan,
    pub disruptions: Option<disruptions::DisruptionPlan>,
    /// What generated the disruptions, if the spec did not list them.
    pub random_schedule: Option<RandomSchedule>,
    pub thresholds: Thresholds,
    /// For `thresholds.regression`. Only the operator has one to give.
    pub baseline: Option<Baseline>,
    pub timeout: Duration,
    pub pod: Option<PodOptions>,
}

/// What is `None` here depends on the cluster.
#[derive(Clone, Debug)]
pub struct TopicPlan {
    pub name: Option<String>,
    pub partitions: Option<u32>,
    pub replication_factor: Option<u32>,
    pub allow_foreign_records: bool,
    pub config: BTreeMap<String, String>,
}

impl Plan {
    pub fn new(typed: &Value) -> Result<Self, Invalid> {
        let mut spec = Spec::decode(typed).map_err(Invalid)?;
        schedule::Scheduling::new(typed)?;
        rules::check(&spec).map_err(Invalid)?;

        let random_schedule = RandomSchedule::expand(&mut spec)?;
        let disruptions = disruptions::DisruptionPlan::new(&spec)?;
        let load = LoadPlan::new(&spec, disruptions.as_ref())?;
        let workload = Workload::new(&spec)?;
        let topic = TopicPlan::new(spec.topic.clone(), workload)?;
        let producer = ProducerPlan::new(&spec.producer, spec.test_type, &load)?;
        let consumer = ConsumerPlan::new(&spec.consumer)?;
        let steps = Steps::new(&spec, &load)?;

        let is_search = matches!(steps, Steps::Trials(Trials::Search { .. }));
        let has_unlimited_stage = load.stages.iter().any(|stage| stage.rates.is_none());
        let preferred_client = if is_search || has_unlimited_stage { Client::Native } else { Client::Librdkafka };
        let default_replicas = match steps {
            Steps::Trials(_) => AuditedReplicas::Leader,
            Steps::SingleLoad | Steps::FaultSweep => AuditedReplicas::All,
        };
        let mut plan = Self {
            test_type: spec.test_type,
            connection: Connection::new("cluster", &spec.cluster)?,
            sandbox: spec
                .cluster
                .sandbox
                .as_ref()
                .map(|sandbox| SandboxPlan::new(sandbox, &spec.disruptions))
                .transpose()?,
            client: choice::ClientChoice::new(&spec, preferred_client),
            topology: Topology::new(&spec)?,
            faults: FaultPlan::new(&spec)?,
            prefix: names::prefix(spec.cluster.prefix)?,
            audited_replicas: spec.audit.replicas.unwrap_or(default_replicas),
            thresholds: if is_search { trials::with_search_defaults(spec.thresholds) } else { spec.thresholds },
            baseline: None,
            timeout: MAX_TIMEOUT,
            pod: spec.pod,
            workload,
            steps,
            topic,
            load,
            producer,
            consumer,
            disruptions,
            random_schedule,
        };
        plan.timeout = match spec.timeout {
            Some(HumanDuration(asked)) => plan.checked_timeout(asked)?,
            None => plan.default_timeout(),
        };
        plan.check_conflicts()?;
        Ok(plan)
    }

    pub fn assigned(assignment: &Assignment) -> Result<Self, Invalid> {
        Ok(Self { baseline: assignment.baseline.clone(), ..Self::new(&assignment.spec)? })
    }

    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        [&self.connection].into_iter().chain(self.read_from().and_then(|mirror| mirror.connection.as_ref()))
    }

    /// Whether the consumer is assigned its partitions, and joins no group. Workers share a group only if it is named.
    pub fn reads_by_assignment(&self) -> bool {
        self.consumer.assign
            || self.client.kind == Client::Native
            || self.read_from().is_some()
            || (self.load.workers > 1 && self.consumer.group.is_none())
    }

    /// With transactions, the audit reads only what is committed, whatever the consumer does.
    pub fn audit_isolation(&self) -> Isolation {
        self.producer.transactions.map_or(self.consumer.isolation, |_| Isolation::Committed)
    }

    /// Whether the verdict depends on the speed of the whole load.
    pub fn judges_speed(&self) -> bool {
        self.trials().is_some() || self.thresholds.speed_limits() > 0 || self.baseline.is_some()
    }

    /// Concurrent producers.
    pub fn writers(&self) -> u32 {
        self.model().map_or(self.producer.count, |model| model.writers)
    }

    /// Whether anything in the run depends on the seed.
    pub fn is_seeded(&self) -> bool {
        self.model().is_some() || !self.faults.is_empty()
    }

    fn default_timeout(&self) -> Duration {
        // Such a load waits for commits, faults or comparisons as it goes.
        let waits = !self.faults.is_empty() || self.producer.transactions.is_some() || self.model().is_some();
        let slowest_rate = if waits { 100 } else { 1_000 };
        let slack = Duration::from_secs(if waits { 3_600 } else { 600 });
        let one_load = self.load.slowest_length(slowest_rate).min(MAX_TIMEOUT);
        let all_loads = self.trials().map_or(one_load, |trials| trials.longest(one_load));
        (all_loads * 3 + slack).min(MAX_TIMEOUT)
    }

    fn checked_timeout(&self, asked: Duration) -> Result<Duration, Invalid> {
        if asked > MAX_TIMEOUT {
            return invalid("timeout", "must be at most 100 days");
        }
        match self.load.certain_length() {
            Some(length) if asked <= length => {
                invalid("timeout", format!("must be longer than the load, which takes {}", text::duration(length)))
            }
            _ => Ok(asked),
        }
    }
}

impl TopicPlan {
    fn new(topic: TopicSpec, workload: Workload) -> Result<Self, Invalid> {
        within("topic.partitions", topic.partitions, 1..=MAX_PARTITIONS)?;
        within("topic.replicationFactor", topic.replication_factor, 1..=32_767)?;
        if let Some(name) = &topic.name {
            names::check_topic(name).or_else(|problem| invalid("topic.name", problem))?;
        }
        let config: BTreeMap<_, _> = topic.config.into_iter().map(|(key, value)| (key, value.0)).collect();
        if config.iter().any(|(key, value)| key.contains('\0') || value.contains('\0')) {
            return invalid("topic.config", "must not hold a NUL character");
        }
        let policy = match workload {
            Workload::Append => "delete",
            Workload::Keyed(_) => "compact",
        };
        if config.get("cleanup.policy").is_some_and(|asked| asked != policy) {
            return invalid("topic.config", "cleanup.policy must be compact for type Model, and delete for the others");
        }
        let TopicSpec { name, partitions, replication_factor, allow_foreign_records, .. } = topic;
        Ok(Self { name, partitions, replication_factor, allow_foreign_records, config })
    }
}
