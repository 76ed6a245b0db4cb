//! A plan's rights, in the forms that grant them.

use serde_json::{Value, json};

use crate::{
    api::text::quoted,
    plan::acls::{AclOperation, Resource, Right},
};

/// One line of `kafka-acls.sh` flags for each resource.
pub fn flags(rights: &[Right], principal: &str) -> String {
    let line = |Right { resource, name, is_prefix, acts }: &Right| {
        let operations: String = acts.iter().map(|act| format!(" --operation {act:?}")).collect();
        let pattern = if *is_prefix { " --resource-pattern-type prefixed" } else { "" };
        let resource = resource.to_string().replace(' ', "-");
        format!(
            "--add --allow-principal {}{operations} --{resource} {}{pattern}\n",
            quoted(&format!("User:{principal}")),
            quoted(name)
        )
    };
    rights.iter().map(line).collect()
}

pub fn kafka_user(rights: &[Right], name: &str, kafka: &str) -> Value {
    let acl = |Right { resource, name, is_prefix, acts }: &Right| {
        let kind = if *resource == Resource::TransactionalId { "transactionalId".into() } else { resource.to_string() };
        json!({
            "resource": {"type": kind, "name": name, "patternType": if *is_prefix { "prefix" } else { "literal" }},
            "operations": acts.iter().map(|act| format!("{act:?}")).collect::<Vec<_>>(),
        })
    };
    json!({
        "apiVersion": "kafka.strimzi.io/v1",
        "kind": "KafkaUser",
        "metadata": {"name": name, "labels": {"strimzi.io/cluster": kafka}},
        "spec": {"authentication": {"type": "scram-sha-512"}, "authorization": {"type": "simple", "acls": rights.iter().map(acl).collect::<Vec<_>>()}},
    })
}

/// For Amazon MSK, where no action includes another.
pub fn iam_policy(rights: &[Right]) -> Value {
    let statement = |actions: &[&str], resource: &str, name: &str| {
        let actions: Vec<_> = actions.iter().map(|action| format!("kafka-cluster:{action}")).collect();
        json!({"Effect": "Allow", "Action": actions, "Resource": format!("arn:aws:kafka:REGION:ACCOUNT:{resource}/CLUSTER/UUID{name}")})
    };
    let of_right = |right: &Right| {
        let (resource, describe) = match right.resource {
            Resource::Topic => ("topic", "DescribeTopic"),
            Resource::Group => ("group", "DescribeGroup"),
            Resource::TransactionalId => ("transactional-id", "DescribeTransactionalId"),
        };
        let action = |act: &AclOperation| match (right.resource, act) {
            (_, AclOperation::Describe) => describe,
            (Resource::Group, AclOperation::Delete) => "DeleteGroup",
            (Resource::Group, _) => "AlterGroup",
            (Resource::TransactionalId, _) => "AlterTransactionalId",
            (_, AclOperation::Read) => "ReadData",
            (_, AclOperation::Write) => "WriteData",
            (_, AclOperation::Create) => "CreateTopic",
            (_, AclOperation::Delete) => "DeleteTopic",
            (_, AclOperation::DescribeConfigs) => "DescribeTopicDynamicConfiguration",
        };
        // To IAM these are wildcards, unless they are written as variables.
        let name = right.name.replace('$', "${$}").replace('*', "${*}").replace('?', "${?}");
        let actions: Vec<_> = [AclOperation::Describe].iter().chain(&right.acts).map(action).collect();
        statement(&actions, resource, &format!("/{name}{}", if right.is_prefix { "*" } else { "" }))
    };
    let connect = statement(&["Connect", "WriteDataIdempotently"], "cluster", "");
    json!({"Version": "2012-10-17", "Statement": ([connect].into_iter().chain(rights.iter().map(of_right)).collect::<Vec<_>>())})
}
