//! Names in Kafka. A run's own topic and group are `TEST-RUNID-EXPIRY` after a prefix, and only such names are ever deleted.

use std::time::Duration;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use super::{Invalid, Plan, invalid};
use crate::api::{Coordinator, Run, survey::ProbeSubject};

const DEFAULT_PREFIX: &str = "kafkatest-";
const EXPIRY_FORMAT: &str = "%Y%m%dT%H%MZ";
/// How long past its timeout a run's leftovers are safe from other runs.
pub const KEEP: Duration = Duration::from_secs(7 * 24 * 3600);

/// A run that starts `now`, with its names in Kafka.
pub fn name_run(run: Run, plan: &Plan, test: &str, now: Timestamp) -> Run {
    let expiry = (now + plan.timeout + KEEP).strftime(EXPIRY_FORMAT);
    let workers = (plan.load.workers > 1).then_some(plan.load.workers);
    let in_groups = !plan.reads_by_assignment();
    let groups = if in_groups { plan.consumer.groups } else { 0 };
    let own = |part: &str| format!("{}{}{part}-{}-{expiry}", plan.prefix, label(test, 40), run.id);
    Run {
        topic: Some(plan.topic.name.clone().unwrap_or_else(|| own(""))),
        group: in_groups.then(|| plan.consumer.group.clone().unwrap_or_else(|| own(""))),
        more_groups: (2..=groups).map(|number| own(&format!("-{number}"))).collect(),
        workers,
        input: plan.is_exactly_once().then(|| own("-input")),
        bootstrap_servers: plan.sandbox.is_none().then(|| plan.connection.servers.clone()),
        sandbox: plan.sandbox.is_some().then_some(true),
        random_seed: plan.random_schedule.as_ref().map(|schedule| schedule.seed),
        timeout_seconds: Some(plan.timeout.as_secs()),
        ..run.clone()
    }
}

/// The start of each name that this canary gives a topic or a group. `id` is 16 hexadecimal digits.
pub fn canary_stem(prefix: &str, canary: &str, id: &str) -> String {
    format!("{prefix}canary-{}-{id}-", label(canary, 40))
}

pub fn with_expiry(stem: &str, expiry: Timestamp) -> String {
    format!("{stem}{}", expiry.strftime(EXPIRY_FORMAT))
}

/// Includes the run's id, which no field can set, so no test can inject a fault into someone else's producer.
pub fn transactional_id(plan: &Plan, run_id: &str, worker: u32, writer: u32) -> String {
    format!("{}{run_id}-{worker}-{writer}", plan.prefix)
}

pub(super) fn prefix(asked: Option<String>) -> Result<String, Invalid> {
    let prefix = asked.unwrap_or(DEFAULT_PREFIX.to_owned());
    match check_topic(&format!("{prefix}x")) {
        Err(problem) => invalid("cluster.prefix", problem),
        Ok(()) if !(1..=100).contains(&prefix.len()) => invalid("cluster.prefix", "must have 1 to 100 characters"),
        Ok(()) => Ok(prefix),
    }
}

/// The start of a test's name, fit for any name in Kafka or Kubernetes.
pub fn label(test: &str, limit: usize) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let label: String = test.chars().take(limit).map(plain).collect();
    label.trim_matches('-').to_owned()
}

/// When a run's own topic or group expires. `None` for every other name.
pub fn expiry(name: &str) -> Option<Timestamp> {
    let mut parts = name.rsplitn(3, '-');
    let expiry = parts.next()?;
    let run_id = parts.next()?;
    let _test = parts.next()?;
    let is_run_id = run_id.len() == 16 && run_id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_run_id {
        return None;
    }
    let expiry = DateTime::strptime(EXPIRY_FORMAT, expiry).ok()?;
    TimeZone::UTC.to_timestamp(expiry).ok()
}

pub(super) fn check_topic(name: &str) -> Result<(), &'static str> {
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) || matches!(name, "." | "..") {
        return Err("may hold only letters, digits, '.', '_' and '-'");
    }
    if name.starts_with("__") {
        return Err("names that start with two underscores are reserved for internal topics: choose another");
    }
    check_group(name)
}

pub(super) fn check_group(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || name.len() > 249 || name.contains(char::is_control) {
        return Err("must be one line of 1 to 249 bytes");
    }
    match expiry(name) {
        Some(_) => Err("has the form of a run's own name, which later runs delete: choose another"),
        None => Ok(()),
    }
}

/// What the health probe must look up to find the targets of a run's disruptions.
pub fn probe_subject(plan: &Plan, run_id: &str, topic: &str, group: Option<&String>) -> ProbeSubject {
    let steps = || plan.disruptions.iter().flat_map(|disruptions| &disruptions.steps);
    let needs = |kind| steps().any(|step| step.target.coordinator == Some(kind) || step.target.follower_of.is_some());
    let partitions = |step: &super::disruptions::Disruption| {
        [step.target.leader_of, step.target.follower_of, step.when.in_sync.map(|_| 0)]
    };
    ProbeSubject {
        topic: topic.to_owned(),
        group: group.filter(|_| needs(Coordinator::Group)).cloned(),
        transactional_id: (needs(Coordinator::Transaction) && plan.producer.transactions.is_some())
            .then(|| transactional_id(plan, run_id, 0, 0)),
        partitions: steps().flat_map(partitions).flatten().collect(),
        has_several_targets: steps().any(|step| step.overlap || step.target.brokers.is_some()),
    }
}
