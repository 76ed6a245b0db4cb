//! A spec and its preset become a plan: every default filled in, every field checked. Pure.
//!
//! The schema refuses what it can at `kubectl apply`; all of that is checked here too, for `kafkatest run`.

pub mod acls;
pub mod choice;
mod clients;
mod conflicts;
pub mod connection;
mod describe;
pub mod disruptions;
pub mod faults;
mod load;
mod mirror;
mod model;
pub mod names;
mod presets;
mod records;
pub mod schedule;
mod shape;
pub mod spread;
pub mod sweep;
#[cfg(test)]
pub(crate) mod tests;
pub mod trials;
mod workload;

use std::{collections::BTreeMap, fmt::Display, ops::RangeInclusive, time::Duration};

pub use clients::{Acks, ClientProperties, ConsumerPlan, Isolation, ProducerPlan, TransactionPlan};
use conflicts::{check_pod, check_thresholds};
pub use connection::Connection;
use faults::FaultPlan;
pub use load::{LoadPlan, Stage, seconds_for};
pub use mirror::MirrorPlan;
pub use model::ModelPlan;
pub use records::RecordPlan;
use serde_json::Value;
pub use shape::{Steps, Topology, Workload};
pub use trials::Trials;

use crate::api::{
    Assignment, AuditedReplicas, Baseline, Client, HumanDuration, MAX_PARTITIONS, Operation, PodOptions, Spec,
    TestType, Thresholds, TopicSpec,
};

const MAX_TIMEOUT: Duration = Duration::from_secs(100 * 24 * 3600);

/// A spec that cannot run. The text starts with the field, and says the cure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

fn invalid<T>(field: &str, problem: impl Display) -> Result<T, Invalid> {
    Err(Invalid(format!("spec.{field}: {problem}")))
}

fn within<T: PartialOrd + Display>(field: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<(), Invalid> {
    match value {
        Some(value) if !range.contains(&value) => {
            invalid(field, format!("must be from {} to {}, not {value}", range.start(), range.end()))
        }
        _ => Ok(()),
    }
}

/// Refuses the first of these that holds: a condition, the field, and the problem.
fn first_conflict<const N: usize>(conflicts: [(bool, &str, &str); N]) -> Result<(), Invalid> {
    conflicts.into_iter().find(|(conflict, ..)| *conflict).map_or(Ok(()), |(_, field, problem)| invalid(field, problem))
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub test_type: TestType,
    pub connection: Connection,
    pub client: choice::ClientChoice,
    /// Of the run's own names in Kafka.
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
    pub fn new(spec: &Value) -> Result<Self, Invalid> {
        let (spec, scheduling) = (Spec::decode(spec).map_err(Invalid)?, schedule::Scheduling::new(spec));
        scheduling?;
        let disruptions = disruptions::DisruptionPlan::new(&spec)?;
        let load = LoadPlan::new(&spec, disruptions.as_ref())?;
        let model = ModelPlan::new(spec.test_type, spec.model.clone())?;
        if model.is_some() && spec.producer.count.is_some() {
            return invalid("producer.count", "a Model test has its own: set model.writers");
        }
        let topic = TopicPlan::new(spec.topic.clone(), model.is_some())?;
        let producer = ProducerPlan::new(&spec.producer, spec.test_type, &load)?;
        let consumer = ConsumerPlan::new(&spec.consumer, &topic)?;
        let trials = Trials::new(&spec, &load, &topic)?;
        let faults = FaultPlan::new(spec.faults.clone(), &operations(&producer, model.is_some()))?;
        let searches = matches!(trials, Some(Trials::Search { .. }));
        let client =
            choice::ClientChoice::new(&spec, searches || load.stages.iter().any(|stage| stage.rates.is_none()))?;
        spec.pod.as_ref().map(check_pod).transpose()?;
        let halting = !faults.is_empty() || producer.transactions.is_some() || model.is_some();
        let default_replicas = if trials.is_some() { AuditedReplicas::Leader } else { AuditedReplicas::All };
        let topology = Topology::new(&spec, &topic)?;
        let plan = Self {
            audited_replicas: spec.audit.replicas.unwrap_or(default_replicas),
            test_type: spec.test_type,
            connection: Connection::new("cluster", &spec.cluster)?,
            prefix: names::prefix(spec.cluster.prefix)?,
            topology,
            workload: model.map_or(Workload::Append, Workload::Keyed),
            timeout: timeout(spec.timeout, &load, trials.as_ref(), halting)?,
            thresholds: if searches { trials::with_search_defaults(spec.thresholds) } else { spec.thresholds },
            consumer,
            steps: match trials {
                Some(trials) => Steps::Trials(trials),
                None if spec.faults.sweep => Steps::FaultSweep,
                None => Steps::SingleLoad,
            },
            baseline: None,
            client,
            pod: spec.pod,
            topic,
            load,
            producer,
            faults,
            disruptions,
        };
        let (rate, field) =
            if searches { (plan.load.max_rate, "load.maxRate") } else { (plan.load.rate(), "load.rate") };
        check_thresholds(&plan.thresholds, (rate.map(|rate| rate * plan.committed_share()), field))?;
        plan.check_combinations()?;
        plan.check_targets()?;
        plan.check_time_for_disruptions()?;
        Ok(plan)
    }

    pub fn assigned(assignment: &Assignment) -> Result<Self, Invalid> {
        Ok(Self { baseline: assignment.baseline.clone(), ..Self::new(&assignment.spec)? })
    }

    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        [&self.connection].into_iter().chain(self.read_from().into_iter().filter_map(|it| it.connection.as_ref()))
    }

    /// Whether the consumer is assigned its partitions, and joins no group. Workers share a group only if it is named.
    pub fn reads_by_assignment(&self) -> bool {
        self.consumer.assign
            || self.client.kind == Client::Native
            || self.read_from().is_some()
            || (self.load.workers > 1 && self.consumer.group.is_none())
    }

    /// With transactions, the audit reads only what is committed, whatever the live read does.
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
}

/// The operations that faults can strike in a test.
fn operations(producer: &ProducerPlan, is_model: bool) -> Vec<Operation> {
    let transactions = producer.transactions;
    let operations = [
        (Operation::Produce, true),
        (Operation::Begin, transactions.is_some()),
        (Operation::Commit, transactions.is_some()),
        (Operation::Abort, transactions.is_some_and(|transactions| transactions.abort_percent > 0)),
        (Operation::Read, true),
        // A Model test compares through a client that has no faults.
        (Operation::Audit, !is_model),
    ];
    operations.into_iter().filter(|&(_, present)| present).map(|(operation, _)| operation).collect()
}

impl TopicPlan {
    fn new(topic: TopicSpec, compacted: bool) -> Result<Self, Invalid> {
        within("topic.partitions", topic.partitions, 1..=MAX_PARTITIONS)?;
        within("topic.replicationFactor", topic.replication_factor, 1..=32_767)?;
        match &topic.name {
            Some(name) => names::check_topic(name).or_else(|problem| invalid("topic.name", problem))?,
            None if topic.allow_foreign_records => {
                return invalid(
                    "topic.allowForeignRecords",
                    "has no effect without topic.name: set that, or remove it",
                );
            }
            None => {}
        }
        let config: BTreeMap<_, _> = topic.config.into_iter().map(|(key, value)| (key, value.0)).collect();
        if config.iter().any(|(key, value)| key.contains('\0') || value.contains('\0')) {
            return invalid("topic.config", "must not hold a NUL character");
        }
        let policy = if compacted { "compact" } else { "delete" };
        if config.get("cleanup.policy").is_some_and(|asked| asked != policy) {
            return invalid("topic.config", "cleanup.policy must be compact for type Model, and delete for the others");
        }
        let TopicSpec { name, partitions, replication_factor, allow_foreign_records, .. } = topic;
        Ok(Self { name, partitions, replication_factor, allow_foreign_records, config })
    }
}

/// With `halting`, the load waits for commits, faults or comparisons as it goes.
fn timeout(
    asked: Option<HumanDuration>,
    load: &LoadPlan,
    trials: Option<&Trials>,
    halting: bool,
) -> Result<Duration, Invalid> {
    let Some(HumanDuration(asked)) = asked else {
        let (slowest_rate, slack) = if halting { (100, 3_600) } else { (1_000, 600) };
        let each = load.slowest_length(slowest_rate).min(MAX_TIMEOUT);
        let all = trials.map_or(each, |trials| trials.longest(each));
        return Ok((all * 3 + Duration::from_secs(slack)).min(MAX_TIMEOUT));
    };
    match load.length().filter(|_| load.stages.iter().all(|stage| stage.rates.is_some() || stage.records.is_none())) {
        _ if asked > MAX_TIMEOUT => invalid("timeout", "must be at most 100 days"),
        Some(length) if asked <= length => {
            invalid("timeout", format!("must be longer than the load, which takes {}", HumanDuration(length)))
        }
        _ => Ok(asked),
    }
}
