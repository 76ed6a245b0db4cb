//! Prints the ACLs that a plan needs: as `kafka-acls.sh` flags, a Strimzi KafkaUser, or an IAM policy.

use serde_json::{Value, json};

use crate::{
    api::text::quoted,
    plan::acls::{Acl, AclOperation, EVERY_TOPIC, Resource},
};

/// One line of `kafka-acls.sh` flags for each resource.
pub fn flags(acls: &[Acl], principal: &str) -> String {
    let principal = quoted(&format!("User:{principal}"));
    let line = |acl: &Acl| {
        let operations: String = acl.operations.iter().map(|operation| format!(" --operation {operation:?}")).collect();
        let name = quoted(&acl.name);
        let resource = match acl.resource {
            Resource::Topic => format!("--topic {name}"),
            Resource::Group => format!("--group {name}"),
            Resource::TransactionalId => format!("--transactional-id {name}"),
            Resource::Cluster => "--cluster".to_owned(),
        };
        let pattern = if acl.is_prefix { " --resource-pattern-type prefixed" } else { "" };
        format!("--add --allow-principal {principal}{operations} {resource}{pattern}\n")
    };
    acls.iter().map(line).collect()
}

/// A KafkaUser called `name`, for the Strimzi cluster `kafka`. Its fields are the same in each `version` of the API.
pub fn kafka_user(acls: &[Acl], name: &str, kafka: &str, version: &str) -> Value {
    let rule = |acl: &Acl| {
        let pattern_type = if acl.is_prefix { "prefix" } else { "literal" };
        let named = |resource_type| json!({"type": resource_type, "name": acl.name, "patternType": pattern_type});
        let resource = match acl.resource {
            Resource::Topic => named("topic"),
            Resource::Group => named("group"),
            Resource::TransactionalId => named("transactionalId"),
            Resource::Cluster => json!({"type": "cluster"}),
        };
        let operations: Vec<_> = acl.operations.iter().map(|operation| format!("{operation:?}")).collect();
        json!({"resource": resource, "operations": operations})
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
            Resource::Cluster => "cluster",
        };
        let mut actions = vec![iam_action(acl.resource, AclOperation::Describe)];
        actions.extend(acl.operations.iter().map(|&operation| iam_action(acl.resource, operation)));
        actions.dedup();
        // IAM treats these characters as special unless they are written as policy variables.
        let name = acl.name.replace('$', "${$}").replace('*', "${*}").replace('?', "${?}");
        let wildcard = if acl.is_prefix { "*" } else { "" };
        let path = match acl.resource {
            Resource::Cluster => String::new(),
            Resource::Topic if acl.name == EVERY_TOPIC => "/*".to_owned(),
            _ => format!("/{name}{wildcard}"),
        };
        statements.push(iam_statement(&actions, resource_type, &path));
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
        (Resource::Topic, AclOperation::Alter) => "AlterTopic",
        (Resource::Topic, AclOperation::DescribeConfigs) => "DescribeTopicDynamicConfiguration",
        (Resource::Group, AclOperation::Describe) => "DescribeGroup",
        (Resource::Group, AclOperation::Delete) => "DeleteGroup",
        (Resource::Group, _) => "AlterGroup",
        (Resource::TransactionalId, AclOperation::Describe) => "DescribeTransactionalId",
        (Resource::TransactionalId, _) => "AlterTransactionalId",
        (Resource::Cluster, AclOperation::Describe) => "DescribeCluster",
        (Resource::Cluster, _) => "AlterCluster",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;

    fn acls_of(actions: &[&str]) -> Vec<Acl> {
        let steps: Vec<_> = actions.iter().map(|action| json!({"action": action})).collect();
        Plan::new(&json!({"cluster": {"bootstrapServers": "kafka:9092"}, "disruptions": steps})).unwrap().acls()
    }

    #[test]
    fn each_maintenance_action_adds_only_the_acl_that_it_needs() {
        let plain = flags(&acls_of(&["Crash"]), "me");
        assert!(!plain.contains("Alter"));
        assert_eq!(flags(&acls_of(&["RestartConsumers"]), "me"), plain);
        let on_topic = plain.replace(" --topic", " --operation Alter --topic");
        assert_eq!(flags(&acls_of(&["AddPartitions"]), "me"), on_topic);
        let on_cluster = plain + "--add --allow-principal 'User:me' --operation Alter --cluster\n";
        for actions in [&["MoveLeaders"][..], &["Reassign"], &["MoveLeaders", "Reassign"]] {
            assert_eq!(flags(&acls_of(actions), "me"), on_cluster);
        }
    }

    #[test]
    fn a_command_needs_to_see_every_topic_for_its_safety_check() {
        let step = json!({"action": "Command", "command": ["reboot"]});
        let plan = Plan::new(&json!({"cluster": {"bootstrapServers": "kafka:9092"}, "disruptions": [step]})).unwrap();
        let flags = flags(&plan.acls(), "me");
        assert!(
            flags.contains("Describe --cluster") && flags.contains("Describe --operation DescribeConfigs --topic '*'"),
            "{flags}"
        );
        assert!(iam_policy(&plan.acls()).to_string().contains("topic/CLUSTER/UUID/*"));
    }

    #[test]
    fn the_cluster_has_no_name_in_a_kafka_user_or_an_iam_policy() {
        let acls = acls_of(&["Reassign"]);
        let user = kafka_user(&acls, "me", "kafka", "v1");
        let rule = json!({"resource": {"type": "cluster"}, "operations": ["Alter"]});
        assert_eq!(user["spec"]["authorization"]["acls"][2], rule);
        let statement = json!({
            "Effect": "Allow",
            "Action": ["kafka-cluster:DescribeCluster", "kafka-cluster:AlterCluster"],
            "Resource": "arn:aws:kafka:REGION:ACCOUNT:cluster/CLUSTER/UUID",
        });
        assert_eq!(iam_policy(&acls)["Statement"][3], statement);
    }
}
