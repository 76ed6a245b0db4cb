//! The run's topic: making it or vetting it, and finding where the run starts in it.
//!
//! A topic that the run did not create is only ever read here.

use std::{collections::BTreeMap, thread, time::Duration};

use super::{
    Target,
    context::{Context, Patience, SETUP_PATIENCE},
};
use crate::{
    api::{Cause, LeftoverKind, MAX_PARTITIONS, Reason, text::count},
    check::record::Reading,
    kafka::{Admin, Edge, Error, ErrorKind, Read, TopicFacts},
    plan::{Acks, Isolation, Plan, TopicPlan, names},
};

const SETUP: (Reason, Duration) = (Reason::TopicUnavailable, SETUP_PATIENCE);
const GLANCE: Duration = Duration::from_secs(2);
/// How many of a partition's newest offsets must hold tests' records.
const NEWEST_OFFSETS: i64 = 10;
/// The framing of a batch that holds one record.
const BATCH_OVERHEAD: u64 = 80;
/// What the run's own topic keeps, in all, and the least that it keeps of a partition.
const RETAINED_BYTES: u64 = 8 << 30;
const RETAINED_EACH: u64 = 16 << 20;

pub struct Topic {
    pub name: String,
    id: String,
    config: BTreeMap<String, String>,
    replicas: usize,
    /// As they were at the start.
    pub leaders: Vec<Option<i32>>,
    /// Each partition's end before the first send.
    pub starts: Vec<i64>,
}

impl Topic {
    pub fn prepare(
        context: &Context,
        admin: &mut Admin,
        brokers: usize,
        name: &str,
        asked: &TopicPlan,
    ) -> Result<Self, Cause> {
        context.control.show(Reason::Preparing, format!("preparing topic {name}"));
        let exists = context.ask(admin, SETUP, &format!("look for topic {name}"), |admin, wait| {
            describe(admin, name, wait).map(|facts| facts.is_some())
        })?;
        // Of several workers, whichever comes first makes it.
        let is_own = asked.name.is_none();
        if exists && is_own && context.target == Target::Real && context.worker.of == 1 {
            return Err(Reason::RunnerFailed.because("the run's topic exists already, so its pod has started twice"));
        }
        let created = !exists && create(context, admin, brokers, name, asked)? || is_own;

        let facts = context
            .ask(admin, SETUP, &format!("describe topic {name}"), |admin, wait| admin.describe_topic(name, wait))?;
        let config = match context.target {
            Target::Real => {
                context.ask(admin, SETUP, &format!("read the settings of topic {name}"), |admin, wait| {
                    admin.topic_config(name, wait)
                })?
            }
            Target::Embedded => BTreeMap::new(),
        };
        let replicas = facts.partitions.iter().map(|partition| partition.replicas).min().unwrap_or(0);
        let leaders = facts.partitions.iter().map(|partition| partition.leader).collect();
        let mut topic = Self {
            name: name.to_owned(),
            id: facts.id,
            config,
            replicas,
            leaders,
            starts: vec![0; facts.partitions.len()],
        };
        if let Some(problem) = topic.mismatch(context.plan, asked, created || context.target == Target::Embedded) {
            return Err(Reason::TopicMismatch.because(format!("topic {name} {problem}")));
        }
        topic.check_record_size(context.plan)?;
        topic.start_here(context, admin)?;
        if !created && !asked.allow_foreign_records {
            topic.check_unused(context, admin)?;
        }
        Ok(topic)
    }

    pub fn start_here(&mut self, context: &Context, admin: &mut Admin) -> Result<(), Cause> {
        self.starts = self.edges(context, admin, Edge::End, SETUP)?;
        Ok(())
    }

    pub fn partitions(&self) -> std::ops::Range<i32> {
        0..self.starts.len() as i32
    }

    /// One edge of every partition.
    pub fn edges(
        &self,
        context: &Context,
        admin: &mut Admin,
        edge: Edge,
        limit: (Reason, Duration),
    ) -> Result<Vec<i64>, Cause> {
        let (name, partitions) = (self.name.as_str(), self.partitions().collect::<Vec<_>>());
        let what = format!("read the offsets of topic {name}");
        context.ask(admin, limit, &what, |admin, wait| admin.offsets(name, &partitions, edge, wait))
    }

    fn number(&self, setting: &str) -> Option<u64> {
        self.config.get(setting)?.parse().ok()
    }

    /// The largest batch of records that the topic takes.
    pub fn batch_limit(&self) -> Option<u64> {
        self.number("max.message.bytes")
    }

    /// How long it keeps a record, and how many bytes of a partition.
    pub fn retention(&self) -> (Option<Duration>, Option<u64>) {
        (self.number("retention.ms").map(Duration::from_millis), self.number("retention.bytes"))
    }

    pub fn weak_settings(&self, plan: &Plan) -> Vec<String> {
        let settings = [
            (plan.producer.acks == Acks::None, "acks=0"),
            (plan.producer.acks == Acks::Leader, "acks=1"),
            (!plan.producer.idempotent, "enable.idempotence=false"),
            (
                self.config.get("unclean.leader.election.enable").is_some_and(|on| on == "true"),
                "unclean.leader.election.enable=true",
            ),
            (self.number("min.insync.replicas") == Some(1), "min.insync.replicas=1"),
            (self.replicas == 1, "a replication factor of 1"),
        ];
        settings.into_iter().filter(|&(weak, _)| weak).map(|(_, setting)| setting.to_owned()).collect()
    }

    fn mismatch(&self, plan: &Plan, asked: &TopicPlan, made_to_order: bool) -> Option<String> {
        let partitions = self.starts.len();
        if partitions > MAX_PARTITIONS as usize {
            return Some(format!("has more than the limit of {} partitions", count(MAX_PARTITIONS.into())));
        }
        if (plan.consumer.count * plan.load.workers) as usize > partitions {
            return Some(format!(
                "has {partitions} partitions, fewer than spec.consumer.count times spec.load.workers"
            ));
        }
        match (self.config.get("cleanup.policy").map_or("delete", String::as_str), plan.model) {
            ("compact", Some(_)) => {}
            (_, Some(_)) => return Some("must have cleanup.policy: compact for a Model test".to_owned()),
            (policy, None) if policy.contains("compact") => {
                return Some("is compacted, which only type Model allows".to_owned());
            }
            _ => {}
        }
        let shape = [
            ("partitions", asked.partitions, partitions),
            ("replicationFactor", asked.replication_factor, self.replicas),
        ];
        let shape = shape
            .into_iter()
            .filter_map(|(field, asked, actual)| Some((field, asked?.to_string(), actual.to_string())));
        let actual = |name: &str| self.config.get(name).map_or("no such setting", String::as_str).to_owned();
        let config = asked.config.iter().map(|(name, asked)| (name.as_str(), asked.clone(), actual(name)));
        let same = |a: &str, b: &str| a.eq_ignore_ascii_case(b) || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a));
        let (what, asked, actual) =
            shape.chain(config).find(|(_, asked, actual)| !made_to_order && !same(asked, actual))?;
        Some(format!("has {what}: {actual}, but spec.topic asks for {asked}; it is never altered, so change the spec"))
    }

    fn check_record_size(&self, plan: &Plan) -> Result<(), Cause> {
        let compressed = plan.producer.properties.get("compression.type").is_some_and(|codec| codec != "none");
        match self.batch_limit() {
            Some(limit) if !compressed && plan.load.record.largest() as u64 + BATCH_OVERHEAD > limit => {
                Err(Reason::RecordsRejected.because(format!(
                    "records of {} bytes do not fit the topic's max.message.bytes of {}: lower spec.load.recordSize, \
                     or raise that setting",
                    count(plan.load.record.largest() as u64),
                    count(limit)
                )))
            }
            _ => Ok(()),
        }
    }

    /// Our records would poison the consumers of someone else's topic.
    fn check_unused(&self, context: &Context, admin: &mut Admin) -> Result<(), Cause> {
        let oldest = self.edges(context, admin, Edge::Start, SETUP)?;
        let from = self.partitions().zip(self.starts.iter().zip(oldest)).filter(|&(_, (&end, oldest))| oldest < end);
        let from: Vec<_> =
            from.map(|(partition, (end, oldest))| (partition, oldest.max(end - NEWEST_OFFSETS))).collect();
        if from.is_empty() {
            return Ok(());
        }
        let what = format!("read the newest records of topic {}", self.name.as_str());
        let reader = context.cluster.reader(self.name.as_str(), &from, &Isolation::Uncommitted.properties());
        let mut reader = reader.map_err(|error| context.failed(SETUP.0, &what, &error))?;
        let mut unread: BTreeMap<_, _> = from.into_iter().collect();
        let (patience, mut foreign) = (Patience::new(SETUP_PATIENCE), None);
        while !unread.is_empty() && foreign.is_none() {
            context.go_on(&format!("trying to {what}"))?;
            if patience.is_over() {
                return Err(SETUP.0.because(context.explain(format!("could not {what}"))));
            }
            reader.poll(Duration::from_millis(100), &mut |partition, read| match read {
                Read::Records(records) => {
                    if records
                        .iter()
                        .any(|record| context.author.read(record.key, record.value) == Reading::Unrecognised)
                    {
                        foreign = Some(partition);
                    }
                    if records.iter().any(|record| record.offset + 1 >= self.starts[partition as usize]) {
                        unread.remove(&partition);
                    }
                }
                Read::End(_) | Read::Displaced => drop(unread.remove(&partition)),
            });
        }
        foreign.map_or(Ok(()), |partition| {
            Err(Reason::TopicInUse.because(format!(
                "the newest records in partition {partition} of topic {} are not a test's, so its consumers would \
                 receive ours: use another topic, or set spec.topic.allowForeignRecords",
                self.name.as_str()
            )))
        })
    }

    /// `Err` if the topic is gone or is another one. A cluster that does not answer proves neither.
    pub fn check_unchanged(&self, admin: &mut Admin) -> Result<(), Cause> {
        let name = self.name.as_str();
        // One broker's word is not enough: it may be behind.
        for _ in 0..3 {
            admin.forget();
            match describe(admin, name, GLANCE) {
                Ok(Some(facts)) if facts.id != self.id => {
                    return Err(
                        Reason::TopicChanged.because(format!("topic {name} was deleted and made again during the run"))
                    );
                }
                Ok(None) => thread::sleep(Duration::from_millis(300)),
                Ok(Some(_)) | Err(_) => return Ok(()),
            }
        }
        Err(Reason::TopicChanged.because(format!("topic {name} was deleted during the run")))
    }

    /// A transaction that stays open in the topic, and so holds `read_committed` readers back.
    pub fn open_transaction(&self, admin: &mut Admin) -> Option<Cause> {
        let partitions: Vec<_> = self.partitions().collect();
        let mut edge = |edge| admin.offsets(&self.name, &partitions, edge, GLANCE).ok();
        let (ends, before) = (edge(Edge::End)?, edge(Edge::Stable)?);
        thread::sleep(Duration::from_secs(1));
        let stable = edge(Edge::Stable)?;
        let held = (0..ends.len()).find(|&index| stable[index] == before[index] && stable[index] < ends[index])?;
        Some(Reason::OpenTransaction.because(format!(
            "a transaction that is open at offset {} of partition {held} of topic {} keeps readers from what follows it",
            stable[held], self.name
        )))
    }

    /// Why the topic turns writes away, if its state shows it. The client only says that it timed out.
    pub fn diagnose(&self, admin: &mut Admin) -> Option<String> {
        let facts = admin.describe_topic(self.name.as_str(), GLANCE).ok()?;
        let needed = self.number("min.insync.replicas").unwrap_or(1) as usize;
        facts.partitions.iter().enumerate().find_map(|(number, partition)| match partition.leader {
            None => Some(format!("partition {number} has no leader")),
            Some(_) if partition.in_sync < needed => Some(format!(
                "partition {number} has {} of {} replicas in sync, below min.insync.replicas={needed}",
                partition.in_sync, partition.replicas
            )),
            Some(_) => None,
        })
    }
}

fn describe(admin: &mut Admin, name: &str, wait: Duration) -> Result<Option<TopicFacts>, Error> {
    match admin.describe_topic(name, wait) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        answer => answer.map(Some),
    }
}

/// False if the topic turned out to exist.
fn create(context: &Context, admin: &mut Admin, brokers: usize, name: &str, asked: &TopicPlan) -> Result<bool, Cause> {
    let brokers = brokers as u32;
    let partitions = asked.partitions.unwrap_or(
        (2 * brokers)
            .max(context.plan.consumer.count)
            .next_multiple_of(context.worker.of)
            .max(context.plan.consumer.count * context.worker.of),
    );
    let shape = (partitions, asked.replication_factor.unwrap_or(brokers.min(3)));
    let mut config = asked.config.clone();
    // The log cleaner leaves the newest segment alone, and waits for half of a log to be new.
    let defaults: &[_] = match context.plan.model {
        Some(_) => &[("cleanup.policy", "compact"), ("segment.ms", "1000"), ("min.cleanable.dirty.ratio", "0.01")],
        None => &[("cleanup.policy", "delete")],
    };
    for &(setting, value) in defaults {
        config.entry(setting.into()).or_insert(value.into());
    }
    if asked.name.is_none() {
        config.entry("retention.ms".into()).or_insert((context.plan.timeout + names::KEEP).as_millis().to_string());
        // Some managed services refuse these settings, so a load that cannot pass the bound goes without them.
        if context.plan.model.is_none() && context.plan.planned_bytes().is_none_or(|bytes| bytes > RETAINED_BYTES) {
            let each = (RETAINED_BYTES / u64::from(partitions))
                .max(RETAINED_EACH)
                .max(16 * context.plan.load.record.largest() as u64);
            config.entry("retention.bytes".into()).or_insert(each.to_string());
            config.entry("segment.bytes".into()).or_insert((each / 4).min(1 << 30).to_string());
        }
    }
    context.ask(admin, SETUP, &format!("create topic {name}"), |admin, wait| {
        let answer = admin.create_topic(name, shape, &config, wait);
        let refused = answer.as_ref().is_err_and(Error::is_final);
        if asked.name.is_none() && !refused {
            context.may_have_made(LeftoverKind::Topic, name);
        }
        match answer {
            Err(error) if error.kind == ErrorKind::Exists => Ok(false),
            answer => answer.map(|()| true),
        }
    })
}
