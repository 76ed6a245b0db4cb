//! The fewest Kafka ACLs that a plan needs.

use std::fmt;

use super::Plan;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Topic,
    Group,
    TransactionalId,
}

/// Read, Write and Delete each include Describe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AclOperation {
    Describe,
    Read,
    Write,
    Create,
    Delete,
    DescribeConfigs,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Right {
    pub resource: Resource,
    pub name: String,
    pub is_prefix: bool,
    pub acts: Vec<AclOperation>,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Topic => "topic",
            Self::Group => "group",
            Self::TransactionalId => "transactional id",
        })
    }
}

/// How a message names a missing ACL.
pub fn needs(act: AclOperation, resource: Resource, name: &str) -> String {
    let grant = super::names::expiry(name)
        .map(|_| ", a name that changes with each run: kafkatest check --print-acls grants its prefix");
    format!("it needs {act:?} on {resource} {name}{}", grant.unwrap_or_default())
}

impl Plan {
    /// Whether its verdict could be wrong without the topic's settings: they are to be compared, or records have keys
    /// that compaction may remove.
    pub fn needs_topic_settings(&self) -> bool {
        self.model().is_some() || self.load.record.keys.is_some() || !self.topic.config.is_empty()
    }

    /// The ACLs on the cluster that the test writes to. A named topic is taken to exist.
    pub fn rights(&self) -> Vec<Right> {
        use AclOperation::{Create, Delete, DescribeConfigs, Read, Write};
        let own = |resource, acts: &[AclOperation]| Right {
            resource,
            name: self.prefix.clone(),
            is_prefix: true,
            acts: acts.to_vec(),
        };
        let named = |resource, name: &String, acts: &[AclOperation]| Right {
            name: name.clone(),
            is_prefix: false,
            ..own(resource, acts)
        };
        let has_own_group = !self.reads_by_assignment() && (self.consumer.group.is_none() || self.consumer.groups > 1);
        let on_named: &[_] = if self.needs_topic_settings() { &[Read, Write, DescribeConfigs] } else { &[Read, Write] };
        let rights = [
            self.topic.name.as_ref().map(|name| named(Resource::Topic, name, on_named)),
            (self.topic.name.is_none() || self.is_exactly_once())
                .then(|| own(Resource::Topic, &[Read, Write, Create, Delete, DescribeConfigs])),
            self.consumer.group.as_ref().map(|name| named(Resource::Group, name, &[Read])),
            (has_own_group || self.is_exactly_once()).then(|| own(Resource::Group, &[Read, Delete])),
            self.producer.transactions.map(|_| own(Resource::TransactionalId, &[Write])),
            self.rights_to_read().filter(|_| self.read_from().is_some_and(|mirror| mirror.connection.is_none())),
        ];
        rights.into_iter().flatten().collect()
    }

    /// The ACL on the topic that `readFrom` reads.
    pub fn rights_to_read(&self) -> Option<Right> {
        let acts = if self.load.record.keys.is_some() {
            vec![AclOperation::Read, AclOperation::DescribeConfigs]
        } else {
            vec![AclOperation::Read]
        };
        Some(Right { resource: Resource::Topic, name: self.read_from()?.topic.clone(), is_prefix: false, acts })
    }
}
