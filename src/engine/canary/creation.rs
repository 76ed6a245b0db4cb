//! Creates a topic for the canary, or opens one that exists.

use std::time::Duration;

use super::{
    context::{Canary, REQUEST_TIMEOUT, native},
    coverage::Brokers,
    topic::Topic,
};
use crate::{
    api::{Cause, Reason, text::count},
    clock::Deadline,
    engine::{
        context::{denied, needing},
        setup::{
            defaults::{Choices, OptionalSetting, TopicRequest},
            newest_records::NewestRecords,
            policy::{self, Creation},
        },
    },
    judge::degraded::DEFAULT_REPLICAS,
    kafka::{Admin, Clients, Error, ErrorKind, OffsetSpec, TopicFacts},
    plan::{
        TopicPlan,
        acls::{AclOperation, Resource},
    },
};

/// The most partitions that the canary writes to.
pub const MAX_PARTITIONS: usize = 1_000;
/// How long a new topic may take to have leaders.
const OPEN_TIMEOUT: Duration = Duration::from_secs(15);
const HOUR_MS: u64 = 3_600_000;

struct CanaryChoices<'a> {
    asked: &'a TopicPlan,
    brokers: &'a Brokers,
}

impl Choices for CanaryChoices<'_> {
    /// Where the cluster insists on placing the replicas, twice as many partitions make it likely that each broker
    /// leads one.
    fn minimal(&self) -> Vec<TopicRequest> {
        let Brokers { leaders, down, draining } = self.brokers;
        let request = |partitions: usize, available: usize| TopicRequest {
            partitions: partitions.clamp(1, MAX_PARTITIONS) as u32,
            replication_factor: self.asked.replication_factor.or(Some(available.min(DEFAULT_REPLICAS) as u32)),
            replicas: Vec::new(),
            config: self.asked.config.clone(),
        };
        let mut placed = request(leaders.len(), leaders.len() + down.len());
        let factor = placed.replication_factor.unwrap_or_default() as usize;
        placed.replicas = self.brokers.place(factor);
        let is_whole = placed.replicas.first().is_some_and(|replicas| replicas.len() == factor);
        let live = leaders.len() + draining.len();
        is_whole.then_some(placed).into_iter().chain([request(2 * live, live), request(live, live)]).collect()
    }

    fn optional_settings(&self, _: u32) -> Vec<OptionalSetting> {
        let hours = |counts: &[u64]| counts.iter().map(|count| (count * HOUR_MS).to_string()).collect();
        let settings = [
            OptionalSetting { name: "cleanup.policy", values: vec!["delete".into()] },
            OptionalSetting { name: "retention.ms", values: hours(&[6, 24]) },
            // Retention removes only whole segments. Confluent Cloud wants them to span four hours.
            OptionalSetting { name: "segment.ms", values: hours(&[1, 4]) },
        ];
        settings.into_iter().filter(|setting| !self.asked.config.contains_key(setting.name)).collect()
    }
}

fn failed(what: &str, name: &str, error: &Error) -> Cause {
    let reason = if error.kind == ErrorKind::Denied { Reason::AccessDenied } else { Reason::TopicUnavailable };
    reason.because(format!("could not {what} topic {name}: {error}"))
}

pub struct Opener<'a> {
    pub canary: &'a Canary,
    pub cluster: &'a dyn Clients,
    pub admin: &'a mut dyn Admin,
    pub name: &'a str,
}

impl Opener<'_> {
    /// Creates the topic unless it exists. Also returns whether it did. `group` is the same as the name of a topic that
    /// is the canary's own.
    pub fn open(&mut self, brokers: &Brokers, group: &str) -> Result<(Topic, bool), Cause> {
        let name = self.name;
        let is_new = match self.admin.describe_topic(name, REQUEST_TIMEOUT) {
            Ok(_) => false,
            Err(error) if error.kind == ErrorKind::NotFound => self.create(brokers)?,
            Err(error) => {
                return Err(needing(AclOperation::Describe, Resource::Topic, name)(failed("describe", name, &error)));
            }
        };
        let facts = self.await_metadata()?;
        if facts.partitions.len() > MAX_PARTITIONS {
            return Err(Reason::TopicMismatch.because(format!(
                "topic {name} has more than {} partitions: name one with a partition for each broker",
                count(MAX_PARTITIONS as u64)
            )));
        }
        let ends = match is_new {
            true => vec![Some(0); facts.partitions.len()],
            false if name == group => vec![None; facts.partitions.len()],
            false => self.check_unused(&facts)?.into_iter().map(Some).collect(),
        };
        Ok((Topic::new(name.to_owned(), group.to_owned(), self.canary.id, facts, ends), is_new))
    }

    /// Returns false if someone else was first.
    fn create(&mut self, brokers: &Brokers) -> Result<bool, Cause> {
        let name = self.name;
        let choices = CanaryChoices { asked: &self.canary.plan.topic, brokers };
        let mut send = |request: &TopicRequest, validate_only| match self
            .admin
            .create_topic(&request.named(name, validate_only), 2 * REQUEST_TIMEOUT)
        {
            Err(error) if !matches!(error.kind, ErrorKind::Exists | ErrorKind::Rejected) => {
                Err(needing(AclOperation::Create, Resource::Topic, name)(failed("create", name, &error)))
            }
            response => Ok(response),
        };
        let Creation::Created(accepted) = policy::create(&choices, name, &mut send)? else { return Ok(false) };
        accepted.remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
        Ok(true)
    }

    fn await_metadata(&mut self) -> Result<TopicFacts, Cause> {
        let deadline = Deadline::new(&*self.canary.clock, OPEN_TIMEOUT);
        loop {
            match self.admin.describe_topic(self.name, REQUEST_TIMEOUT) {
                Ok(facts) => return Ok(facts),
                Err(error) if deadline.has_passed() || self.canary.stop.is_raised() => {
                    return Err(failed("describe", self.name, &error));
                }
                Err(_) => self.canary.clock.sleep(OPEN_TIMEOUT / 100),
            }
        }
    }

    /// Refuses a named topic that an application uses. Returns the end offsets.
    fn check_unused(&mut self, facts: &TopicFacts) -> Result<Vec<i64>, Cause> {
        let name = self.name;
        let partitions: Vec<_> = (0..facts.partitions.len() as i32).collect();
        let cannot_read = |error: Error| failed("read the newest records of", name, &error);
        let mut offsets = |spec| self.admin.offsets(name, &partitions, spec, REQUEST_TIMEOUT).map_err(cannot_read);
        let (starts, ends) = (offsets(OffsetSpec::Earliest)?, offsets(OffsetSpec::HighWatermark)?);
        let logs = starts.into_iter().zip(&ends).map(|(start, &end)| start..end).collect();
        let mut newest = NewestRecords::new(self.cluster, name, logs, &native()).map_err(cannot_read)?;
        let deadline = Deadline::new(&*self.canary.clock, OPEN_TIMEOUT);
        while !newest.poll() {
            if deadline.has_passed() || self.canary.stop.is_raised() {
                return Err(match facts.denied.first() {
                    Some(&operation) => denied(operation, Resource::Topic, name),
                    None => cannot_read(Error::new(ErrorKind::Transient, "no response in time")),
                });
            }
        }
        match newest.partition_in_use {
            None => Ok(ends),
            Some(partition) => Err(Reason::TopicInUse.because(format!(
                "the newest records in partition {partition} of topic {name} are an application's, and its consumers \
                 would receive the canary's: name another topic"
            ))),
        }
    }
}
