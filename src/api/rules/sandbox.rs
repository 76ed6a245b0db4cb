//! Rules on a test whose cluster is a sandbox.

use super::{
    condition::{Condition::*, has_any},
    rule::{Rule, Scope, Why::*},
    uses::has_workers,
};

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule {
            scope: Scope::Spec,
            field: "readFrom.cluster",
            refuses: Has("readFrom.cluster.sandbox"),
            message: "cannot be a sandbox, since nothing would copy the records to it: give bootstrapServers or strimzi",
            why: Contradiction("No mirror can reach a sandbox."),
            example: "topic: {name: a}, readFrom: {cluster: {sandbox: {}}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "readFrom",
            refuses: Has("cluster.sandbox") & Has("readFrom"),
            message: "cannot be used with cluster.sandbox, since nothing would copy the records from it",
            why: Contradiction("No mirror can reach a sandbox."),
            example: "cluster: {sandbox: {}}, topic: {name: a}, readFrom: {topic: b}",
        },
        Rule {
            scope: Scope::Spec,
            field: "load.workers",
            refuses: Has("cluster.sandbox") & has_workers(),
            message: "must be 1 with cluster.sandbox, which only the runner that starts it can reach",
            why: Contradiction("A sandbox listens on loopback."),
            example: "cluster: {sandbox: {}}, load: {workers: 2}",
        },
        Rule {
            scope: Scope::Spec,
            field: "cluster",
            refuses: Has("cluster.sandbox") & has_any(["cluster.tls", "cluster.sasl"]),
            message: "a sandbox has only plaintext listeners on loopback: remove tls and sasl",
            why: NotBuilt,
            example: "cluster: {sandbox: {}, tls: {}}",
        },
        Rule {
            scope: Scope::Spec,
            field: "cluster",
            refuses: Has("cluster.sandbox") & has_any(["cluster.bootstrapServers", "cluster.strimzi"]),
            message: "set only one of bootstrapServers, strimzi and sandbox",
            why: Contradiction("A test has one cluster."),
            example: "cluster: {sandbox: {}, bootstrapServers: a}",
        },
    ]
}
