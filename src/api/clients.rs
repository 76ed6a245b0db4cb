//! The fields that choose and configure the Kafka clients.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Properties, properties};

pub const MAX_PRODUCERS: u32 = 16;
pub const MAX_GROUPS: u32 = 8;
pub const MAX_CONSUMERS: u32 = 32;
pub const MAX_TRANSACTION_RECORDS: u64 = 100_000;
pub const MAX_ABORT_PERCENT: u64 = 90;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Client {
    #[default]
    Auto,
    Librdkafka,
    Native,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [properties::rule(properties::PRODUCER)]))]
pub struct ProducerSpec {
    /// The number of producers in each worker, which share the worker's rate. Default: 1, or with the Native client one
    /// for every two cores.
    #[schemars(range(min = 1, max = MAX_PRODUCERS))]
    pub count: Option<u32>,
    /// Producer properties, by their librdkafka or Java names. The reference lists those that are allowed. Default:
    /// `acks: all`, with idempotence.
    #[serde(default)]
    pub config: Properties,
    /// Sends the records in transactions, under a transactional id of the run's own. A record counts as acknowledged
    /// when its transaction is committed. The default rate is then at most 20 transactions a second.
    pub transactions: Option<TransactionsSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "fields such as {records: 100}, or {} for the defaults"
)]
pub struct TransactionsSpec {
    /// The number of records in each transaction, up to 100,000, spread over up to three partitions. Default: 100.
    #[schemars(range(min = 1, max = MAX_TRANSACTION_RECORDS))]
    pub records: Option<u64>,
    /// The percentage of transactions that are aborted on purpose, up to 90. Their records must never be read. Default:
    /// 0.
    #[schemars(range(max = MAX_ABORT_PERCENT))]
    pub abort_percent: Option<u64>,
    /// If true, the load goes to an input topic of the run's own. A processor consumes it, transforms it and produces
    /// it to `topic`, committing its offsets in each transaction. The output must hold each input record exactly once.
    #[serde(default)]
    pub exactly_once: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [properties::rule(properties::CONSUMER)]))]
pub struct ConsumerSpec {
    /// A consumer group to use and keep. It resumes from its committed offsets, and several workers share it. A group
    /// that an application uses is refused. Default: a group of the run's own, which the run removes; with several
    /// workers, no group.
    #[schemars(length(min = 1, max = 249))]
    pub group: Option<String>,
    /// If true, the consumer is assigned its partitions and joins no group, so it needs no ACL on a group.
    #[serde(default)]
    pub assign: bool,
    /// The number of consumer groups, each of which reads every record. All but the first are the run's own. Default:
    /// 1.
    #[schemars(range(min = 1, max = MAX_GROUPS))]
    pub groups: Option<u32>,
    /// The number of members of each group in each worker, at most the worker's number of partitions. Default: 1, or
    /// with the Native client one for every two cores, divided among the groups.
    #[schemars(range(min = 1, max = MAX_CONSUMERS))]
    pub count: Option<u32>,
    /// Consumer properties, by their librdkafka or Java names. The reference lists those that are allowed.
    #[serde(default)]
    pub config: Properties,
}
