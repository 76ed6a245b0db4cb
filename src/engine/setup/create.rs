//! Creates a run's topic or opens an existing one, and finds where the run starts in it.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    defaults::{Defaults, TopicRequest},
    policy::{self, Accepted, Creation},
    size_limit::{self, Retained},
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
    judge::degraded::BrokerHealth,
    kafka::{Admin, Clients, Error, ErrorKind},
    plan::{
        TopicPlan,
        acls::{AclOperation, Resource},
    },
};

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
    let created = if let Creation::Created(accepted) = creation { Some(accepted) } else { None };
    if context.only_checks && !is_own && created.is_some() {
        return Ok(None);
    }
    let is_new = is_own || created.is_some();
    let mut topic = open(context, admin, context.cluster, name, &[AclOperation::Read, AclOperation::Write])?;
    if topic.config.is_none() && (context.plan.needs_topic_settings() || is_own) {
        return Err(denied(AclOperation::DescribeConfigs, Resource::Topic, name));
    }
    suitability::check_workload(&topic, context.plan)?;
    if context.target == Target::Real {
        suitability::check_spec(&topic, asked, is_new)?;
        if let Some(Accepted { request, remarks }) = created {
            let fewest = Defaults { plan: context.plan, asked, brokers }.fewest_replicas();
            if request.replication_factor.is_none() && topic.lists_replicas() && topic.replicas < fewest {
                return Err(Reason::TopicMismatch.because(format!(
                    "{}; that gives only {}, so set spec.topic.replicationFactor if you accept so few",
                    remarks[0],
                    counted(topic.replicas as u64, "replica")
                )));
            }
            topic.remarks = remarks;
            topic.remarks.extend(suitability::settings_not_applied(&topic, &request.config));
        }
        if is_own {
            limit_size(&mut topic, context)?;
        }
    }
    suitability::check_record_size(&topic, context.plan)?;
    topic.start_here(context, admins)?;
    if !is_new && !asked.allow_foreign_records {
        suitability::check_unused(&topic, context, admins)?;
    }
    Ok(Some(topic))
}

fn limit_size(topic: &mut Topic, context: &Context) -> Result<(), Cause> {
    let retained = Retained {
        partitions: topic.starts.len() as u32,
        retention_bytes: topic.retention_bytes(),
        segment_bytes: topic.number("segment.bytes"),
    };
    if let Some(fallback) = size_limit::fallback(context.plan, &retained)? {
        topic.ceiling_bytes = fallback.ceiling_bytes;
        topic.remarks.push(fallback.remark);
    }
    Ok(())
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
    context.watch_topic(cluster, name, Ok(&facts));
    Ok(Topic {
        cluster: cluster.clone(),
        name: name.to_owned(),
        history: History::new(&facts, config.as_ref(), context.now_us()).into(),
        config,
        replicas: facts.partitions.iter().map(|partition| partition.replicas.len()).min().unwrap_or(0),
        leaders: facts.partitions.iter().map(|partition| partition.leader).collect(),
        starts: vec![0; facts.partitions.len()],
        partition_count: facts.partitions.len().into(),
        id: facts.id,
        remarks: Vec::new(),
        ceiling_bytes: None,
    })
}

fn create(
    context: &Context,
    admin: &mut dyn Admin,
    health: &BrokerHealth,
    name: &str,
    asked: &TopicPlan,
) -> Result<Creation, Cause> {
    if let Some(factor) = asked.replication_factor.filter(|&factor| factor as usize > health.registered()) {
        let brokers = counted(health.registered() as u64, "broker");
        let message = format!("spec.topic.replicationFactor is {factor}, but the cluster has {brokers}: lower it");
        return Err(Reason::TooFewBrokers.because(message));
    }
    let defaults = Defaults { plan: context.plan, asked, brokers: health };
    let mut creator = Creator { context, admin, name, is_own: asked.name.is_none() };
    // A check only validates a named topic.
    let only_validates = context.only_checks && !creator.is_own;
    policy::create(&defaults, name, &mut |request, validate_only| {
        creator.send(request, validate_only || only_validates)
    })
}

struct Creator<'a> {
    context: &'a Context<'a>,
    admin: &'a mut dyn Admin,
    name: &'a str,
    is_own: bool,
}

impl Creator<'_> {
    /// The inner error is `Exists` or `Rejected`.
    fn send(&mut self, request: &TopicRequest, validate_only: bool) -> Result<Result<(), Error>, Cause> {
        let Self { context, name, is_own, .. } = *self;
        let topic = request.named(name, validate_only);
        let response = context.retry(self.admin, SETUP, &format!("create topic {name}"), |admin, timeout| {
            let response = admin.create_topic(&topic, timeout);
            if is_own && !validate_only && !response.as_ref().is_err_and(Error::is_final) {
                context.may_have_created(LeftoverKind::Topic, name);
            }
            match response {
                Err(error) if !matches!(error.kind, ErrorKind::Exists | ErrorKind::Rejected) => Err(error),
                response => Ok(response),
            }
        });
        response.map_err(needing(AclOperation::Create, Resource::Topic, name))
    }
}
