//! How to reach a Kafka cluster, and log in to it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HumanDuration, SandboxSpec, Scalar};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "fields such as {bootstrapServers: ADDRESS} or {sandbox: {}}"
)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.sandbox) || has(self.bootstrapServers) != has(self.strimzi)",
    "message": "set one of bootstrapServers, strimzi and sandbox",
}]))]
pub struct ClusterSpec {
    /// The brokers to connect to first, as `host:port` with commas between. The port defaults to 9092.
    #[schemars(length(min = 1, max = 4096))]
    pub bootstrap_servers: Option<String>,
    /// Takes the address, the trusted certificates and the credentials from Strimzi's resources in the test's
    /// namespace.
    pub strimzi: Option<StrimziSpec>,
    /// Starts a disposable Apache Kafka for each run, as processes beside the runner, and tests that. `{}` is three
    /// brokers of Kafka 4.4.0.
    pub sandbox: Option<SandboxSpec>,
    /// Connects with TLS. `{}` trusts the system's root certificates.
    pub tls: Option<TlsSpec>,
    /// Logs in with SASL.
    pub sasl: Option<SaslSpec>,
    /// What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`.
    #[schemars(length(min = 1, max = 100), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StrimziSpec {
    /// The name of the Kafka resource. The run waits until that resource is Ready at its current generation.
    #[schemars(length(min = 1, max = 253))]
    pub kafka: String,
    /// The name of one of the Kafka resource's listeners.
    #[schemars(length(min = 1, max = 63))]
    pub listener: String,
    /// The name of a KafkaUser, for a listener with `tls` or `scram-sha-512` authentication.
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
    /// The name of a Secret in the test's namespace. It must match the install's `allowedSecrets`.
    #[schemars(length(min = 1, max = 253))]
    pub secret: Option<String>,
    /// The key in the Secret that holds the value.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
    /// A file that holds the value, in place of a Secret. Only `kafkatest run` accepts this.
    pub file: Option<String>,
    /// An environment variable that holds the value, in place of a Secret. Only `kafkatest run` accepts this.
    pub env: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "fields such as ca, or {} to trust the system's roots"
)]
pub struct TlsSpec {
    /// The certificates to trust, in PEM: roots, intermediates or the brokers' own. They may be in any Secret of the
    /// namespace. Default: the system's roots.
    pub ca: Option<SourceSpec>,
    /// The certificates to trust, written out in PEM, in place of `ca`.
    #[schemars(length(max = 65536))]
    pub ca_pem: Option<String>,
    /// A JKS or PKCS12 store of the certificates to trust, in place of `ca`.
    pub truststore: Option<SourceSpec>,
    /// The truststore's password. A JKS truststore can be read without it.
    pub truststore_password: Option<SourceSpec>,
    /// The client's certificate and its chain, in PEM, for mutual TLS.
    pub certificate: Option<SourceSpec>,
    /// The private key of the client's certificate, in PEM.
    pub key: Option<SourceSpec>,
    /// A JKS or PKCS12 store with the client's key and certificate, in place of `certificate` and `key`.
    pub keystore: Option<SourceSpec>,
    /// The keystore's password.
    pub keystore_password: Option<SourceSpec>,
    /// The password of an encrypted `key`, or of the key in a JKS keystore if it differs from `keystorePassword`.
    pub key_password: Option<SourceSpec>,
    /// If true, a trusted certificate is accepted even if it does not name the broker. Anyone who has such a
    /// certificate can then pose as the broker.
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
    /// The SASL mechanism: `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`.
    pub mechanism: Mechanism,
    /// A number or a string: the user, the OAuth client id, or the AWS access key id.
    pub username: Option<Scalar>,
    /// The user, the OAuth client id, or the AWS access key id, read from a Secret in place of `username`.
    pub username_from: Option<SourceSpec>,
    /// The password, the OAuth client secret, or the AWS secret access key. With `AWS_MSK_IAM` and no username or
    /// password, the pod's own AWS identity is used.
    pub password: Option<SourceSpec>,
    /// Where `OAUTHBEARER` gets its tokens, with the username and password as client credentials.
    pub oauth: Option<OauthSpec>,
    /// The cluster's AWS region, for `AWS_MSK_IAM`.
    #[schemars(length(min = 1, max = 40))]
    pub region: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OauthSpec {
    /// The URL at which the OAuth provider issues tokens.
    #[schemars(length(min = 1, max = 2048))]
    pub token_endpoint: String,
    /// The scope to request for the token.
    pub scope: Option<String>,
    /// The audience to request for the token.
    pub audience: Option<String>,
    /// SASL extensions, such as Confluent Cloud's `logicalCluster`.
    #[serde(default)]
    pub extensions: BTreeMap<String, String>,
    /// The root certificates to trust for `tokenEndpoint`, in PEM. Default: the system's roots.
    pub ca: Option<SourceSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReadFromSpec {
    /// The cluster to read from, with the same fields as `spec.cluster`. Default: the cluster that is written to.
    pub cluster: Option<ClusterSpec>,
    /// The topic to read from. It must exist, and is never written to. Default: `topic.name`.
    #[schemars(length(min = 1, max = 249), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub topic: Option<String>,
    /// How long to wait after the load when none of the missing records arrives. Default: 2m.
    pub patience: Option<HumanDuration>,
}
