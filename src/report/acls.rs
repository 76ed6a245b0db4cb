//! Prints the ACLs that a plan needs: as `kafka-acls.sh` flags, a Strimzi KafkaUser, or an IAM policy.

use serde_json::{Value, json};

use crate::{
    api::text::quoted,
    plan::acls::{Acl, AclOperation, Resource},
};

/// One line of `kafka-acls.sh` flags for each resource.
pub fn flags(acls: &[Acl], principal: &str) -> String {
    let principal = quoted(&format!("User:{principal}"));
    let line = |acl: &Acl| {
        let operations: String = acl.operations.iter().map(|operation| format!(" --operation {operation:?}")).collect();
        let resource = match acl.resource {
            Resource::Topic => "--topic",
            Resource::Group => "--group",
            Resource::TransactionalId => "--transactional-id",
        };
        let pattern = if acl.is_prefix { " --resource-pattern-type prefixed" } else { "" };
        format!("--add --allow-principal {principal}{operations} {resource} {}{pattern}\n", quoted(&acl.name))
    };
    acls.iter().map(line).collect()
}

/// A KafkaUser called `name`, for the Strimzi cluster `kafka`. Its fields are the same in each `version` of the API.
pub fn kafka_user(acls: &[Acl], name: &str, kafka: &str, version: &str) -> Value {
    let rule = |acl: &Acl| {
        let resource_type = match acl.resource {
            Resource::Topic => "topic",
            Resource::Group => "group",
            Resource::TransactionalId => "transactionalId",
        };
        let pattern_type = if acl.is_prefix { "prefix" } else { "literal" };
        let operations: Vec<_> = acl.operations.iter().map(|operation| format!("{operation:?}")).collect();
        json!({
            "resource": {"type": resource_type, "name": acl.name, "patternType": pattern_type},
            "operations": operations,
        })
    };
    let rules: Vec<_> = acls.iter().map(rule).collect();
    json!({
        "apiVersion": format!("kafka.strimzi.io/{version}"),
        "kind": "KafkaUser",
        "metadata": {"name": name, "labels": {"strimzi.io/cluster": kafka}},
        "spec": {"authentication": {"type": "scram-sha-512"}, "authorization": {"type": "simple", "acls": rules}},
    })
}

/// A policy for Amazon MSK. No IAM action implies another, so each statement also lists Describe.
pub fn iam_policy(acls: &[Acl]) -> Value {
    let mut statements = vec![iam_statement(&["Connect", "WriteDataIdempotently"], "cluster", "")];
    for acl in acls {
        let resource_type = match acl.resource {
            Resource::Topic => "topic",
            Resource::Group => "group",
            Resource::TransactionalId => "transactional-id",
        };
        let mut actions = vec![iam_action(acl.resource, AclOperation::Describe)];
        actions.extend(acl.operations.iter().map(|&operation| iam_action(acl.resource, operation)));
        // IAM treats these characters as special unless they are written as policy variables.
        let name = acl.name.replace('$', "${$}").replace('*', "${*}").replace('?', "${?}");
        let wildcard = if acl.is_prefix { "*" } else { "" };
        statements.push(iam_statement(&actions, resource_type, &format!("/{name}{wildcard}")));
    }
    json!({"Version": "2012-10-17", "Statement": statements})
}

fn iam_statement(actions: &[&str], resource_type: &str, path: &str) -> Value {
    let actions: Vec<_> = actions.iter().map(|action| format!("kafka-cluster:{action}")).collect();
    let arn = format!("arn:aws:kafka:REGION:ACCOUNT:{resource_type}/CLUSTER/UUID{path}");
    json!({"Effect": "Allow", "Action": actions, "Resource": arn})
}

fn iam_action(resource: Resource, operation: AclOperation) -> &'static str {
    match (resource, operation) {
        (Resource::Topic, AclOperation::Describe) => "DescribeTopic",
        (Resource::Topic, AclOperation::Read) => "ReadData",
        (Resource::Topic, AclOperation::Write) => "WriteData",
        (Resource::Topic, AclOperation::Create) => "CreateTopic",
        (Resource::Topic, AclOperation::Delete) => "DeleteTopic",
        (Resource::Topic, AclOperation::DescribeConfigs) => "DescribeTopicDynamicConfiguration",
        (Resource::Group, AclOperation::Describe) => "DescribeGroup",
        (Resource::Group, AclOperation::Delete) => "DeleteGroup",
        (Resource::Group, _) => "AlterGroup",
        (Resource::TransactionalId, AclOperation::Describe) => "DescribeTransactionalId",
        (Resource::TransactionalId, _) => "AlterTransactionalId",
    }
}
