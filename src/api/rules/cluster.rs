//! Rules on a cluster's TLS and SASL settings.

use super::{
    condition::{Condition, Condition::*, is_one_of},
    rule::{Rule, Scope, Why::*},
};
use crate::api::Mechanism;

pub(super) fn rules() -> Vec<Rule> {
    vec![
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: Has("tls.ca") & Has("tls.caPem"),
            message: "set ca or caPem, not both",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, tls: {ca: {secret: s, key: k}, caPem: x}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: only_one(Has("tls.certificate"), Has("tls.key")),
            message: "mutual TLS needs both certificate and key",
            why: Contradiction("The client could not authenticate."),
            example: "cluster: {bootstrapServers: a, tls: {key: {secret: s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: Has("tls.truststore") & (Has("tls.ca") | Has("tls.caPem")),
            message: "set truststore or a PEM ca, not both",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, tls: {truststore: {secret: s, key: k}, caPem: x}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: Has("tls.keystore") & Has("tls.key"),
            message: "set keystore, or certificate and key, not both",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, tls: {keystore: {secret: s, key: k}, certificate: {secret: s, \
                      key: k}, key: {secret: s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: Has("tls.truststorePassword") & !Has("tls.truststore"),
            message: "truststorePassword has no effect without truststore",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, tls: {truststorePassword: {secret: s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: Has("tls.keystorePassword") & !Has("tls.keystore"),
            message: "keystorePassword has no effect without keystore",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, tls: {keystorePassword: {secret: s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "tls",
            refuses: Has("tls.keyPassword") & !Has("tls.key") & !Has("tls.keystore"),
            message: "keyPassword has no effect without key or keystore",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, tls: {keyPassword: {secret: s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "sasl",
            refuses: HasUntyped("sasl.username") & Has("sasl.usernameFrom"),
            message: "set username or usernameFrom, not both",
            why: NoEffect,
            example: "cluster: {bootstrapServers: a, sasl: {mechanism: PLAIN, username: a, usernameFrom: {secret: s, \
                      key: k}, password: {secret: s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "sasl",
            refuses: only_one(HasUntyped("sasl.username") | Has("sasl.usernameFrom"), Has("sasl.password")),
            message: "needs both username and password",
            why: Contradiction("The client could not log in."),
            example: "cluster: {bootstrapServers: a, sasl: {mechanism: PLAIN, username: a}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "sasl",
            refuses: Has("sasl") & !Has("sasl.password") & !uses(Mechanism::MskIam),
            message: "needs a username and a password",
            why: Contradiction("The client could not log in."),
            example: "cluster: {bootstrapServers: a, sasl: {mechanism: PLAIN}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "sasl",
            refuses: only_one(uses(Mechanism::OauthBearer), Has("sasl.oauth")),
            message: "OAUTHBEARER needs oauth.tokenEndpoint, and no other mechanism takes oauth",
            why: Contradiction("The client could not get a token, or would not use it."),
            example: "cluster: {bootstrapServers: a, sasl: {mechanism: OAUTHBEARER, username: a, password: {secret: \
                      s, key: k}}}",
        },
        Rule {
            scope: Scope::Cluster,
            field: "sasl",
            refuses: only_one(uses(Mechanism::MskIam), Has("sasl.region")),
            message: "AWS_MSK_IAM needs a region, and no other mechanism takes one",
            why: Contradiction("Only an IAM token is signed for a region."),
            example: "cluster: {bootstrapServers: a, sasl: {mechanism: AWS_MSK_IAM}}",
        },
    ]
}

fn uses(mechanism: Mechanism) -> Condition {
    is_one_of("sasl.mechanism", [mechanism])
}

fn only_one(first: Condition, second: Condition) -> Condition {
    (first.clone() & !second.clone()) | (second & !first)
}
