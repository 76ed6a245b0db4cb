//! Creates a run's topic or opens an existing one, and finds where the run starts in it.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    suitability,
    topic::{self, SETUP, Topic},
};
use crate::{
    api::{Cause, LeftoverKind, Mechanism, Reason, text::counted},
    engine::{
        admins::Admins,
        cluster_watch::history::History,
        context::{Context, denied, needing},
        environment::Target,
    },
    judge::degraded::{BrokerHealth, DEFAULT_REPLICAS},
    kafka::{Admin, Clients, Error, ErrorKind, NewTopic},
    plan::{
        Plan, TopicPlan,
        acls::{AclOperation, Resource},
        names,
    },
};

/// What the run's own topic retains in all, and the least that it retains of one partition.
const RETAINED_BYTES: u64 = 8 << 30;
const RETAINED_PARTITION_BYTES: u64 = 16 << 20;

#[derive(PartialEq)]
enum Creation {
    /// For a check of a named topic, this means that the cluster would create it.
    Created,
    Existed,
}

/// A topic that the run writes. `None` if a check has found that a named topic can be created, and has not created it.
pub fn prepare(
    context: &Context,
    admins: &mut Admins,
    brokers: &BrokerHealth,
    name: &str,
    asked: &TopicPlan,
) -> Result<Option<Topic>, Cause> {
    context.control.show(Reason::Preparing, format!("preparing topic {name}"));
    let admin = admins.of(context.cluster);
    let found = context
        .retry(admin, SETUP, &format!("look for topic {name}"), |admin, timeout| topic::find(admin, name, timeout))
        .map_err(needing(AclOperation::Describe, Resource::Topic, name))?;
    let is_own = asked.name.is_none();
    // Of several workers, whichever comes first creates the topic.
    if found.is_some() && is_own && context.target == Target::Real && context.worker.of == 1 {
        return Err(Reason::RunnerFailed.because("the run's topic exists already, so its pod has started twice"));
    }
    let creation = if found.is_some() { Creation::Existed } else { create(context, admin, brokers, name, asked)? };
    if context.only_checks && !is_own && creation == Creation::Created {
        return Ok(None);
    }
    let is_new = is_own || creation == Creation::Created;
    let mut topic = open(context, admin, context.cluster, name, &[AclOperation::Read, AclOperation::Write])?;
    if topic.config.is_none() && (context.plan.needs_topic_settings() || is_own) {
        return Err(denied(AclOperation::DescribeConfigs, Resource::Topic, name));
    }
    suitability::check_workload(&topic, context.plan)?;
    if !is_new && context.target == Target::Real {
        suitability::check_spec(&topic, asked)?;
    }
    suitability::check_record_size(&topic, context.plan)?;
    topic.start_here(context, admins)?;
    if !is_new && !asked.allow_foreign_records {
        suitability::check_unused(&topic, context, admins)?;
    }
    Ok(Some(topic))
}

/// The topic that `readFrom` names. A mirror may take a while to create it.
pub fn open_mirrored(context: &Context, admins: &mut Admins, name: &str) -> Result<Topic, Cause> {
    context.control.show(Reason::Preparing, format!("looking for topic {name}"));
    let cluster = context.read_cluster;
    let mut topic = open(context, admins.of(cluster), cluster, name, &[AclOperation::Read]).map_err(|mut cause| {
        if cause.reason == Reason::TopicUnavailable {
            cause.message += "; readFrom.topic must exist, or be made by the mirror within a minute";
        }
        cause
    })?;
    if topic.config.is_none() && context.plan.load.record.keys.is_some() {
        return Err(denied(AclOperation::DescribeConfigs, Resource::Topic, name));
    }
    suitability::check_workload(&topic, context.plan)?;
    topic.start_here(context, admins)?;
    Ok(topic)
}

fn open(
    context: &Context,
    admin: &mut dyn Admin,
    cluster: &Arc<dyn Clients>,
    name: &str,
    operations: &[AclOperation],
) -> Result<Topic, Cause> {
    let facts = context
        .retry(admin, SETUP, &format!("describe topic {name}"), |admin, timeout| admin.describe_topic(name, timeout))
        .map_err(needing(AclOperation::Describe, Resource::Topic, name))?;
    // IAM has actions of its own, so only a real request tells what it allows.
    let mut logins = context.plan.connections().filter_map(|connection| connection.sasl.as_ref());
    if !logins.any(|sasl| sasl.mechanism == Mechanism::MskIam)
        && let Some(&operation) = operations.iter().find(|operation| facts.denied.contains(operation))
    {
        return Err(denied(operation, Resource::Topic, name));
    }
    let config = match context.target {
        Target::Embedded => Some(BTreeMap::new()),
        Target::Real => {
            context.retry(admin, SETUP, &format!("read the settings of topic {name}"), |admin, timeout| match admin
                .topic_config(name, timeout)
            {
                Err(error) if error.is_final() => Ok(None),
                response => response.map(Some),
            })?
        }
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

fn create(
    context: &Context,
    admin: &mut dyn Admin,
    health: &BrokerHealth,
    name: &str,
    asked: &TopicPlan,
) -> Result<Creation, Cause> {
    // Kafka places a replica on a broker that is down only if it has to.
    let listed = health.listed as u32;
    let registered = (health.up + health.down.len()) as u32;
    let consumers = context.plan.consumer.count;
    let workers = context.worker.of;
    let partitions =
        asked.partitions.unwrap_or((2 * listed).max(consumers).next_multiple_of(workers).max(consumers * workers));
    // Kafka lowers a min ISR that is above the replication factor, and a broker that is down must not cause that.
    let min_isr = asked.config.get("min.insync.replicas").and_then(|minimum| minimum.parse().ok()).unwrap_or(1);
    let default_replicas = listed.min(DEFAULT_REPLICAS as u32).max(registered.min(min_isr));
    let replication_factor = asked.replication_factor.unwrap_or(default_replicas);
    if replication_factor > registered {
        let brokers = counted(registered.into(), "broker");
        let message =
            format!("spec.topic.replicationFactor is {replication_factor}, but the cluster has {brokers}: lower it");
        return Err(Reason::TooFewBrokers.because(message));
    }
    let is_own = asked.name.is_none();
    let config = &config_with_defaults(context.plan, asked, partitions);
    let topic =
        NewTopic { name, partitions, replication_factor, config, validate_only: context.only_checks && !is_own };
    let created = context.retry(admin, SETUP, &format!("create topic {name}"), |admin, timeout| {
        let response = admin.create_topic(&topic, timeout);
        if is_own && !response.as_ref().is_err_and(Error::is_final) {
            context.may_have_created(LeftoverKind::Topic, name);
        }
        match response {
            Err(error) if error.kind == ErrorKind::Exists => Ok(Creation::Existed),
            response => response.map(|()| Creation::Created),
        }
    });
    created.map_err(needing(AclOperation::Create, Resource::Topic, name))
}

fn config_with_defaults(plan: &Plan, asked: &TopicPlan, partitions: u32) -> BTreeMap<String, String> {
    let mut config = asked.config.clone();
    let mut default =
        |setting: &str, value: &dyn ToString| _ = config.entry(setting.into()).or_insert(value.to_string());
    let is_compacted = plan.model().is_some();
    default("cleanup.policy", if is_compacted { &"compact" } else { &"delete" });
    if is_compacted {
        // The log cleaner leaves the newest segment alone, and by default waits for half of a log to be new.
        default("segment.ms", &1_000);
        default("min.cleanable.dirty.ratio", &0.01);
    }
    if asked.name.is_none() {
        default("retention.ms", &(plan.timeout + names::KEEP).as_millis());
        // Some managed services refuse these settings, so a load that cannot reach the bound goes without them.
        if !is_compacted && plan.planned_bytes().is_none_or(|bytes| bytes > RETAINED_BYTES) {
            let bytes = (RETAINED_BYTES / u64::from(partitions))
                .max(RETAINED_PARTITION_BYTES)
                .max(16 * plan.load.record.largest() as u64);
            default("retention.bytes", &bytes);
            default("segment.bytes", &(bytes / 4).min(1 << 30));
        }
    }
    config
}
