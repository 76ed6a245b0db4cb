//! The fewest Kafka ACLs that a plan needs.

use std::fmt;

use super::Plan;
use crate::api::Action;

/// The name that Kafka's ACLs give to every cluster.
pub const CLUSTER_NAME: &str = "kafka-cluster";
/// The wildcard of Kafka's ACLs. No topic can have this name.
pub const EVERY_TOPIC: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Topic,
    Group,
    TransactionalId,
    Cluster,
}

/// Read, Write, Delete and Alter each include Describe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AclOperation {
    Describe,
    Read,
    Write,
    Create,
    Delete,
    Alter,
    DescribeConfigs,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Acl {
    pub resource: Resource,
    pub name: String,
    pub is_prefix: bool,
    pub operations: Vec<AclOperation>,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Topic => "topic",
            Self::Group => "group",
            Self::TransactionalId => "transactional id",
            Self::Cluster => "cluster",
        })
    }
}

/// How a message names a missing ACL.
pub fn needs(operation: AclOperation, resource: Resource, name: &str) -> String {
    if resource == Resource::Cluster {
        return format!("it needs {operation:?} on the cluster");
    }
    let mut message = format!("it needs {operation:?} on {resource} {name}");
    if super::names::expiry(name).is_some() {
        message += ", a name that changes with each run: kafkatest check --print-acls grants its prefix";
    }
    message
}

impl Plan {
    /// Whether the verdict could be wrong without the topic's settings: the spec sets some, or records have keys
    /// that compaction may remove.
    pub fn needs_topic_settings(&self) -> bool {
        self.model().is_some() || self.load.record.keys.is_some() || !self.topic.config.is_empty()
    }

    /// The ACLs on the cluster that the test writes to. A named topic is assumed to exist.
    pub fn acls(&self) -> Vec<Acl> {
        use AclOperation::{Alter, Create, Delete, Describe, DescribeConfigs, Read, Write};
        let own = |resource, operations: &[AclOperation]| Acl {
            resource,
            name: self.prefix.clone(),
            is_prefix: true,
            operations: operations.to_vec(),
        };
        let named = |resource, name: &str, operations: &[AclOperation]| Acl {
            name: name.to_owned(),
            is_prefix: false,
            ..own(resource, operations)
        };
        let has_own_group = !self.reads_by_assignment() && (self.consumer.group.is_none() || self.consumer.groups > 1);
        let on_named: &[_] = if self.needs_topic_settings() { &[Read, Write, DescribeConfigs] } else { &[Read, Write] };
        let mut acls = Vec::new();
        if let Some(name) = &self.topic.name {
            acls.push(named(Resource::Topic, name, on_named));
        }
        if self.topic.name.is_none() || self.is_exactly_once() {
            let mut acl = own(Resource::Topic, &[Read, Write, Create, Delete, DescribeConfigs]);
            if self.has_action(Action::AddPartitions) {
                acl.operations.push(Alter);
            }
            acls.push(acl);
        }
        if let Some(name) = &self.consumer.group {
            acls.push(named(Resource::Group, name, &[Read]));
        }
        if has_own_group || self.is_exactly_once() {
            acls.push(own(Resource::Group, &[Read, Delete]));
        }
        if self.producer.transactions.is_some() {
            acls.push(own(Resource::TransactionalId, &[Write]));
        }
        if self.has_action(Action::MoveLeaders) || self.has_action(Action::Reassign) {
            acls.push(named(Resource::Cluster, CLUSTER_NAME, &[Alter]));
        }
        // For the safety check, which cannot protect a topic that it does not see.
        if self.has_action(Action::Command) {
            acls.push(named(Resource::Cluster, CLUSTER_NAME, &[Describe]));
            acls.push(named(Resource::Topic, EVERY_TOPIC, &[Describe, DescribeConfigs]));
        }
        if self.read_from().is_some_and(|mirror| mirror.connection.is_none()) {
            acls.extend(self.read_from_acl());
        }
        acls
    }

    /// The ACL on the topic that `readFrom` reads.
    pub fn read_from_acl(&self) -> Option<Acl> {
        let operations = if self.load.record.keys.is_some() {
            vec![AclOperation::Read, AclOperation::DescribeConfigs]
        } else {
            vec![AclOperation::Read]
        };
        Some(Acl { resource: Resource::Topic, name: self.read_from()?.topic.clone(), is_prefix: false, operations })
    }
}
