//! How to reach a Kafka cluster, and log in to it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HumanDuration, Scalar};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.bootstrapServers) != has(self.strimzi)",
    "message": "set one of bootstrapServers and strimzi",
}]))]
pub struct ClusterSpec {
    /// Brokers to start from, as `host:port` with commas between. The port defaults to 9092.
    #[schemars(length(min = 1, max = 4096))]
    pub bootstrap_servers: Option<String>,
    /// Take the address, the trust and the login from Strimzi's resources in the test's namespace.
    pub strimzi: Option<StrimziSpec>,
    /// Use TLS. `{}` trusts the system's roots.
    pub tls: Option<TlsSpec>,
    /// Log in with SASL.
    pub sasl: Option<SaslSpec>,
    /// What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`.
    #[schemars(length(min = 1, max = 100), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StrimziSpec {
    /// The Kafka resource. The run waits until it is Ready at its current generation.
    #[schemars(length(min = 1, max = 253))]
    pub kafka: String,
    /// The name of one of its listeners.
    #[schemars(length(min = 1, max = 63))]
    pub listener: String,
    /// A KafkaUser, for a listener with `tls` or `scram-sha-512` authentication.
    #[schemars(length(min = 1, max = 253))]
    pub user: Option<String>,
}

/// Where a credential is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a reference such as {secret: NAME, key: KEY}")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)",
    "message": "needs secret and key; file and env are only for kafkatest run",
}]))]
pub struct SourceSpec {
    /// A Secret in the test's namespace, whose name matches the install's `allowedSecrets`.
    #[schemars(length(min = 1, max = 253))]
    pub secret: Option<String>,
    /// The key in it.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
    /// For `kafkatest run`: a file instead.
    pub file: Option<String>,
    /// For `kafkatest run`: an environment variable instead.
    pub env: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "fields such as ca, or {} to trust the system's roots"
)]
pub struct TlsSpec {
    /// The roots to trust, in PEM. This may be in any Secret. Default: the system's.
    pub ca: Option<SourceSpec>,
    /// The same, written out.
    #[schemars(length(max = 65536))]
    pub ca_pem: Option<String>,
    /// For mutual TLS: the client's certificate and its chain, in PEM.
    pub certificate: Option<SourceSpec>,
    /// Its private key, in PEM.
    pub key: Option<SourceSpec>,
    /// That key's password, if it is encrypted.
    pub key_password: Option<SourceSpec>,
    /// Take a trusted certificate that does not name the broker. Anyone who has one can then pose as it.
    #[serde(default)]
    pub skip_hostname_check: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Mechanism {
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    Scram256,
    #[serde(rename = "SCRAM-SHA-512")]
    Scram512,
    #[serde(rename = "OAUTHBEARER")]
    OauthBearer,
    #[serde(rename = "AWS_MSK_IAM")]
    MskIam,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SaslSpec {
    /// `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`.
    pub mechanism: Mechanism,
    /// The user, the OAuth client id, or the AWS access key id.
    pub username: Option<Scalar>,
    /// The same, from a Secret.
    pub username_from: Option<SourceSpec>,
    /// The password, the OAuth client secret, or the AWS secret access key. With `AWS_MSK_IAM` and neither of these,
    /// the pod's own AWS identity is used.
    pub password: Option<SourceSpec>,
    /// For `OAUTHBEARER`: where to get tokens with those client credentials.
    pub oauth: Option<OauthSpec>,
    /// For `AWS_MSK_IAM`: the cluster's region.
    #[schemars(length(min = 1, max = 40))]
    pub region: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OauthSpec {
    /// The provider's token URL.
    #[schemars(length(min = 1, max = 2048))]
    pub token_endpoint: String,
    /// The scope to ask for.
    pub scope: Option<String>,
    /// The audience to ask for.
    pub audience: Option<String>,
    /// SASL extensions, such as Confluent Cloud's `logicalCluster`.
    #[serde(default)]
    pub extensions: BTreeMap<String, String>,
    /// The roots to trust for that URL, in PEM. Default: the system's.
    pub ca: Option<SourceSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReadFromSpec {
    /// As `spec.cluster`. Default: that cluster.
    pub cluster: Option<ClusterSpec>,
    /// A topic that exists, and is only read. Default: `topic.name`.
    #[schemars(length(min = 1, max = 249), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub topic: Option<String>,
    /// After the load, how long to wait when none of the missing records arrives. Default: 2m.
    pub patience: Option<HumanDuration>,
}
