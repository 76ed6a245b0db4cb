//! Makes a run's topic or vets it, and finds where the run starts in it.
//!
//! A topic that the run did not create is only ever read here.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Target,
    context::{Context, Patience, SETUP_PATIENCE, denied, needing},
    history::History,
    topic::{SETUP, Topic, describe},
};
use crate::{
    api::{
        Cause, LeftoverKind, MAX_PARTITIONS, Mechanism, Reason,
        text::{count, counted},
    },
    check::record::Reading,
    judge::degraded::{BrokerHealth, DEFAULT_REPLICAS},
    kafka::{Admin, Cluster, Error, ErrorKind, OffsetSpec, Read},
    plan::{
        Isolation, Plan, TopicPlan,
        acls::{AclOperation, Resource},
        names,
    },
};

/// How many of a partition's newest offsets must hold tests' records.
const NEWEST_OFFSETS: i64 = 10;
/// The framing of a batch that holds one record.
const BATCH_OVERHEAD: u64 = 80;
/// What the run's own topic keeps, in all, and the least that it keeps of a partition.
const RETAINED_BYTES: u64 = 8 << 30;
const RETAINED_EACH: u64 = 16 << 20;

/// A topic that the run writes and reads.
pub fn prepare(
    context: &Context,
    admin: &mut Admin,
    brokers: &BrokerHealth,
    name: &str,
    asked: &TopicPlan,
) -> Result<Topic, Cause> {
    context.control.show(Reason::Preparing, format!("preparing topic {name}"));
    let found = context.ask(admin, SETUP, &format!("look for topic {name}"), |admin, wait| describe(admin, name, wait));
    let (exists, is_own) =
        (found.map_err(needing(AclOperation::Describe, Resource::Topic, name))?.is_some(), asked.name.is_none());
    // Of several workers, whichever comes first makes it.
    if exists && is_own && context.target == Target::Real && context.worker.of == 1 {
        return Err(Reason::RunnerFailed.because("the run's topic exists already, so its pod has started twice"));
    }
    let made_with = if exists { None } else { create(context, admin, brokers, name, asked)? };
    if context.only_checks && !is_own && made_with.is_some() {
        return Err(Reason::Verified
            .because(format!("the cluster would create topic {name}; what needs that topic was not checked")));
    }
    let created = made_with.is_some() || is_own;
    let mut topic = open(context, admin, &context.cluster, name, &[AclOperation::Read, AclOperation::Write])?;
    if topic.config.is_none() && (context.plan.needs_topic_settings() || is_own) {
        return Err(denied(AclOperation::DescribeConfigs, Resource::Topic, name));
    }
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

/// The topic that `readFrom` names. A mirror may take a while to make it.
pub fn open_mirrored(context: &Context, admin: &mut Admin, name: &str) -> Result<Topic, Cause> {
    context.control.show(Reason::Preparing, format!("looking for topic {name}"));
    let explained = |cause: Cause| match cause.reason {
        Reason::TopicUnavailable => cause
            .reason
            .because(cause.message + "; readFrom.topic must exist, or be made by the mirror within a minute"),
        _ => cause,
    };
    let mut topic = open(context, admin, &context.read_cluster, name, &[AclOperation::Read]).map_err(explained)?;
    if topic.config.is_none() && context.plan.load.record.keys.is_some() {
        return Err(denied(AclOperation::DescribeConfigs, Resource::Topic, name));
    }
    let as_it_is =
        TopicPlan { partitions: None, replication_factor: None, config: BTreeMap::new(), ..context.plan.topic.clone() };
    if let Some(problem) = topic.mismatch(context.plan, &as_it_is, true) {
        return Err(Reason::TopicMismatch.because(format!("topic {name} {problem}")));
    }
    topic.start_here(context, admin).map(|()| topic)
}

fn open(
    context: &Context,
    admin: &mut Admin,
    cluster: &Cluster,
    name: &str,
    acts: &[AclOperation],
) -> Result<Topic, Cause> {
    let admin = admin.at(cluster);
    let facts =
        context.ask(admin, SETUP, &format!("describe topic {name}"), |admin, wait| admin.describe_topic(name, wait));
    let facts = facts.map_err(needing(AclOperation::Describe, Resource::Topic, name))?;
    // IAM has actions of its own, so only a real request tells what it allows.
    let has_acls =
        !context.plan.connections().any(|it| it.sasl.as_ref().is_some_and(|sasl| sasl.mechanism == Mechanism::MskIam));
    if let Some(&act) = acts.iter().find(|act| has_acls && facts.denied.contains(act)) {
        return Err(denied(act, Resource::Topic, name));
    }
    let config = match context.target {
        Target::Embedded => Some(BTreeMap::new()),
        Target::Real => context.ask(admin, SETUP, &format!("read the settings of topic {name}"), |admin, wait| {
            match admin.topic_config(name, wait) {
                Err(error) if error.is_final() => Ok(None),
                answer => answer.map(Some),
            }
        })?,
    };
    Ok(Topic {
        cluster: cluster.clone(),
        name: name.to_owned(),
        history: History::new(&facts, config.as_ref(), context.now_us()).into(),
        config,
        replicas: facts.partitions.iter().map(|partition| partition.replicas).min().unwrap_or(0),
        leaders: facts.partitions.iter().map(|partition| partition.leader).collect(),
        starts: vec![0; facts.partitions.len()],
        id: facts.id,
    })
}

impl Topic {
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
        match (self.setting("cleanup.policy").unwrap_or("delete"), plan.model()) {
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
        let actual = |name: &str| self.setting(name).unwrap_or("no such setting").to_owned();
        let config = asked.config.iter().map(|(name, asked)| (name.as_str(), asked.clone(), actual(name)));
        let same = |a: &str, b: &str| a.eq_ignore_ascii_case(b) || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a));
        let (what, asked, actual) =
            shape.chain(config).find(|(_, asked, actual)| !made_to_order && !same(asked, actual))?;
        Some(format!("has {what}: {actual}, but spec.topic asks for {asked}; it is never altered, so change the spec"))
    }

    fn check_record_size(&self, plan: &Plan) -> Result<(), Cause> {
        match self.batch_limit() {
            Some(limit)
                if !plan.producer.compresses() && plan.load.record.largest() as u64 + BATCH_OVERHEAD > limit =>
            {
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
        let oldest = self.edges(context, admin, OffsetSpec::Earliest, SETUP)?;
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
                Read::Denied(_) => {}
                // Nothing shows that a batch which cannot be read is a test's.
                Read::Damaged(_) | Read::Undecodable => foreign = Some(partition),
                Read::End(_) | Read::OffsetOutOfRange => drop(unread.remove(&partition)),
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
}

/// Returns the settings that it was made with, or `None` if it turned out to exist.
fn create(
    context: &Context,
    admin: &mut Admin,
    health: &BrokerHealth,
    name: &str,
    asked: &TopicPlan,
) -> Result<Option<BTreeMap<String, String>>, Cause> {
    // Kafka places a replica on a broker that is down only if it has to.
    let (brokers, registered) = (health.listed as u32, (health.up + health.down.len()) as u32);
    let partitions = asked.partitions.unwrap_or(
        (2 * brokers)
            .max(context.plan.consumer.count)
            .next_multiple_of(context.worker.of)
            .max(context.plan.consumer.count * context.worker.of),
    );
    // Kafka lowers a min ISR that is above the replication factor, and a broker that is down must not cause that.
    let min_isr = asked.config.get("min.insync.replicas").and_then(|minimum| minimum.parse().ok()).unwrap_or(1);
    let default_replicas = brokers.min(DEFAULT_REPLICAS as u32).max(registered.min(min_isr));
    let shape = (partitions, asked.replication_factor.unwrap_or(default_replicas));
    if shape.1 > registered {
        let message = format!(
            "spec.topic.replicationFactor is {}, but the cluster has {}: lower it",
            shape.1,
            counted(registered.into(), "broker")
        );
        return Err(Reason::TooFewBrokers.because(message));
    }
    let mut config = asked.config.clone();
    // The log cleaner leaves the newest segment alone, and waits for half of a log to be new.
    let defaults: &[_] = match context.plan.model() {
        Some(_) => &[("cleanup.policy", "compact"), ("segment.ms", "1000"), ("min.cleanable.dirty.ratio", "0.01")],
        None => &[("cleanup.policy", "delete")],
    };
    for &(setting, value) in defaults {
        config.entry(setting.into()).or_insert(value.into());
    }
    if asked.name.is_none() {
        config.entry("retention.ms".into()).or_insert((context.plan.timeout + names::KEEP).as_millis().to_string());
        // Some managed services refuse these settings, so a load that cannot pass the bound goes without them.
        if context.plan.model().is_none() && context.plan.planned_bytes().is_none_or(|bytes| bytes > RETAINED_BYTES) {
            let each = (RETAINED_BYTES / u64::from(partitions))
                .max(RETAINED_EACH)
                .max(16 * context.plan.load.record.largest() as u64);
            config.entry("retention.bytes".into()).or_insert(each.to_string());
            config.entry("segment.bytes".into()).or_insert((each / 4).min(1 << 30).to_string());
        }
    }
    context
        .ask(admin, SETUP, &format!("create topic {name}"), |admin, wait| {
            let answer = admin.create_topic(name, shape, &config, context.only_checks && asked.name.is_some(), wait);
            let refused = answer.as_ref().is_err_and(Error::is_final);
            if asked.name.is_none() && !refused {
                context.may_have_made(LeftoverKind::Topic, name);
            }
            match answer {
                Err(error) if error.kind == ErrorKind::Exists => Ok(None),
                answer => answer.map(|()| Some(config.clone())),
            }
        })
        .map_err(needing(AclOperation::Create, Resource::Topic, name))
}
