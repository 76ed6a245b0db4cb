//! Verdicts, and every reason for one. Each doc comment is that reason's entry in the reference.
//!
//! The order of the variants is only the order of that page. What a reason means to the code is in `kind`.

mod kind;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Verdict {
    Passed,
    Failed,
    Inconclusive,
}

/// Why a run ended as it did, or what it is doing now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Reason {
    /// Every record was acknowledged and found intact on each in-sync replica that was read, no broker was down, and
    /// every threshold was met, all within the limits set.
    Verified,

    /// Acknowledged records are not in the log, although a marker written after them is. Look at the broker and the
    /// time in the violation, and at any unsafe setting that the message names.
    DataLoss,
    /// Records came back with other bytes than were sent, or in a batch that fails its CRC or cannot be decoded. Look at
    /// the brokers' disks, and at any proxy on the way.
    Corruption,
    /// A transaction whose outcome the client never learned is in the log in part. It must be there whole or not at all.
    TornTransaction,
    /// A `read_committed` reader was given records of an aborted transaction.
    AbortedRead,
    /// A `read_committed` reader was given records before their commit had been asked for.
    UncommittedRead,
    /// A key of a Model test has another value than its acknowledged writes allow. The violation has the key, and what
    /// was expected and found. Look at the log cleaner, and for other writers.
    ModelMismatch,
    /// Records that the consumer received are gone from the log, so consumers acted on data that no longer exists. Look
    /// for an unclean leader election.
    VanishedRecords,
    /// The log holds records of this run that it never sent. Look for something that rewrites records.
    PhantomRecords,
    /// Records are in another partition than they were sent to. Look at any proxy on the way.
    WrongPartition,
    /// The log holds records more than once. Retries do this unless the producer is idempotent.
    Duplicates,
    /// Records lie in the log after records that were sent later. Retries do this unless the producer is idempotent.
    Reordering,
    /// An offset holds a different record from the one that was acknowledged, or that the consumer received, at that
    /// offset. Look for replicas that have diverged.
    InconsistentOffsets,
    /// The consumer was not given records that are in the log. Look at the replica that served it, and at any proxy.
    SkippedRecords,
    /// The consumer was given an offset that it had already passed, with no rebalance between.
    ReadWentBack,
    /// An in-sync follower serves other records than the leader, so consumers will see them if it is elected. The
    /// violation names the broker.
    ReplicaDiverged,
    /// Kafka accepted the commit of a producer that a newer one with the same transactional id had fenced.
    NotFenced,
    /// The coordinator has ended one of the run's transactions, and a partition still holds it open, so
    /// `read_committed` consumers cannot get past it. `kafka-transactions.sh abort` ends it.
    HangingTransaction,
    /// A group's committed offset is neither the last commit that Kafka confirmed nor one of unknown outcome. Look at
    /// the group coordinator and `__consumer_offsets`.
    CommittedOffsetWrong,
    /// For two minutes, before the load or after the audit, more brokers were down than `thresholds.maxBrokersDown`
    /// allows, or fewer were up than `thresholds.minBrokers`. The message names them.
    ClusterDegraded,
    /// The cluster did not acknowledge writes within `delivery.timeout.ms`. The message has its last error. Look for
    /// partitions below `min.insync.replicas` or without a leader.
    Unavailable,
    /// `thresholds.maxStall`, or a disruption's `maxProduceStall` or `maxConsumeStall`, was exceeded.
    StallTooLong,
    /// `thresholds.minThroughput` was missed, or a search found no rate that the cluster sustained.
    ThroughputTooLow,
    /// `thresholds.maxAckLatency`, or a disruption's `maxLatencyDuring` or `maxLatencyAfter`, was exceeded.
    AckLatencyTooHigh,
    /// `thresholds.maxEndToEndLatency` was exceeded.
    EndToEndLatencyTooHigh,
    /// A disruption's `maxRpo` was exceeded. Use `acks: all`.
    RpoTooHigh,
    /// A disruption's `maxLag` was exceeded. Look at how long the consumer stalled during that disruption.
    LagTooHigh,
    /// A disruption's `maxIsrRecovery` was exceeded. Look at how long the broker takes to start and to catch up.
    RecoveryTooSlow,
    /// The run was slower than `status.baseline` allows. Find the cause, or accept the new level with
    /// `thresholds.regression.acceptRun`.
    Regression,

    /// The spec cannot run. The message names the field and how to fix it.
    InvalidSpec,
    /// A Secret, file or variable that the spec names is missing or does not hold what it should.
    CredentialsUnusable,
    /// Strimzi's Kafka or KafkaUser did not become Ready in time.
    KafkaNotReady,
    /// The sandbox did not start, or this machine could not keep it running, so nothing is known of Kafka. The message
    /// has the cause, such as a missing Java, a setting that Kafka refused, or a lack of memory or disk.
    SandboxFailed,
    /// No bootstrap name is in DNS. Check its spelling, and its namespace.
    NameNotResolved,
    /// No broker responded. Check the address in the message, and network policies.
    Unreachable,
    /// An address accepts connections and closes them, or its broker limits new ones. Look at the limits on connections,
    /// and at any proxy.
    ConnectionsDropped,
    /// The listener speaks another protocol than the test, such as TLS where the test has none. Add or remove
    /// `cluster.tls`, or use another port.
    ProtocolMismatch,
    /// The broker's certificate is not from a trusted root, or has expired. Set `cluster.tls.ca`.
    CertificateUntrusted,
    /// The broker's certificate does not name the host that the client connected to. Use a name that the certificate
    /// has.
    HostnameMismatch,
    /// The broker requires a client certificate, or rejects the one given. Check `cluster.tls.certificate`.
    ClientCertificateRefused,
    /// The SASL login failed or is missing, or no token could be obtained. The message has the error from the broker or
    /// the token provider.
    AuthenticationFailed,
    /// A bootstrap broker responded, but the address that a broker advertises cannot be reached, or leads to another
    /// broker. Use another listener, or fix `advertised.listeners`.
    AdvertisedListenerUnreachable,
    /// The replication factor is above the number of brokers. Lower `topic.replicationFactor`.
    TooFewBrokers,
    /// The cluster refused a request for lack of an ACL. Grant what the message names.
    AccessDenied,
    /// The topic could not be created, or its partitions did not get leaders. The message has the cluster's error.
    TopicUnavailable,
    /// The topic contradicts the spec. Change the spec or use another topic.
    TopicMismatch,
    /// The named topic's newest records are not a test's. Use another topic, or set `topic.allowForeignRecords`.
    TopicInUse,
    /// The topic was deleted or replaced during the run, or a change to its settings can explain what went wrong. Run
    /// again.
    TopicChanged,
    /// The named group has a live member, or offsets that a test did not commit. Use another group.
    GroupInUse,
    /// The cluster has no working group coordinator. The message says what is wrong with `__consumer_offsets`.
    GroupsUnavailable,
    /// The cluster rejected the records themselves, such as for their size. Change the load or the topic.
    RecordsRejected,
    /// No record was acknowledged, so nothing was proved. With `acks: 0`, no record ever is.
    NothingAcknowledged,
    /// The run lacks a figure that a threshold needs, such as when it was finished during its warm-up. Let it run longer.
    NotMeasured,
    /// There are duplicates, but only of records that the client sent again under a new producer epoch. Run again.
    ClientResent,
    /// The consumer could not join its group or could not catch up. The message has the last error.
    LiveReadIncomplete,
    /// The audit could not read to the end, or could not write the marker that tells missing records from lost ones.
    /// Run again when the cluster is healthy.
    AuditIncomplete,
    /// Records stopped arriving at `readFrom`, and the marker that would prove them lost did not arrive either. The
    /// message says how far the mirror got.
    MirrorIncomplete,
    /// An open transaction that is not known to be the run's holds `read_committed` readers back. End it, or wait for
    /// its timeout; `kafka-transactions.sh describe-producers` shows whose it is.
    OpenTransaction,
    /// No transaction could be started. The message has the broker's error, or what is wrong with
    /// `__transaction_state`.
    TransactionsUnavailable,
    /// A fault that was asked for never fired, so the run did not test it. Choose an earlier occurrence, a higher rate
    /// or a longer load.
    FaultNotFired,
    /// The safety check did not allow a disruption, and that step touched nothing. The message says why.
    DisruptionRefused,
    /// A disruption was not seen to take effect, or the load ended before the cluster had recovered from the last one.
    /// Freeze for longer, or make the load longer.
    DisruptionIneffective,
    /// The cluster was not healthy again within `disruptionOptions.patience`. Look at the broker in the message now.
    NotRecovered,
    /// A step's `command` or `undo` could not start, timed out, or exited with an error. The report has its output. If
    /// it was the `undo`, look at the broker in the message now.
    CommandFailed,
    /// `disruptionOptions.dryRun` is set. `status.disruptions` lists the brokers that would be disrupted.
    DryRun,
    /// A fault sweep case did not repeat the fault-free load up to its injection point, or the load needs too many
    /// cases. Send fewer records, on a quiet cluster.
    SweepUnsound,
    /// Retention removed records before the audit read them. Raise the topic's retention or lower the rate.
    RecordsExpired,
    /// There were more separate anomalies than the checker keeps. Run a shorter load to see them.
    TooManyAnomalies,
    /// A speed threshold was missed, or sends timed out, but the runner was paused or short of CPU at that time. Give it
    /// more CPU, or more workers.
    GeneratorLimited,
    /// A search or a Tune test ended before it had a result. The message says what to raise.
    SearchUnfinished,
    /// The workers did not start their load together, so its speed says nothing. Check the nodes' clocks and load.
    WorkersOutOfStep,
    /// The run exceeded its timeout. Raise `timeout`, or look at why the cluster was so slow.
    DeadlineExceeded,
    /// The run was cancelled by the annotation, or by an edit of the test.
    Cancelled,
    /// The runner was told to stop by a signal, such as Ctrl-C.
    Interrupted,
    /// The Job got no pod. Look at quotas and admission policies; the message has the error from Kubernetes.
    NoPod,
    /// No node could take the pod. Change `pod.resources` or its placement.
    Unschedulable,
    /// The runner's image could not be pulled. Check the install's `image` values and pull secrets.
    ImageUnavailable,
    /// The pod had a node, but its container did not start. The message has the kubelet's error.
    ContainerNotStarted,
    /// The runner stopped reporting, although its container runs. Look at its node.
    RunnerSilent,
    /// The runner exceeded its memory limit. Raise the limit in `pod.resources`.
    OutOfMemory,
    /// The runner ended without a result. The message has its exit code and its last output.
    RunnerFailed,
    /// Someone deleted the run's Job.
    JobDeleted,
    /// The run's pod was deleted or evicted.
    PodDeleted,

    /// The run has not started yet.
    Starting,
    /// The test has no verdict yet, and waits for its schedule.
    Scheduled,
    /// The test has no verdict yet, and `suspend` keeps it from running.
    Suspended,
    /// The run waits for other runs on the same Kafka cluster. Its timeout has not begun.
    Queued,
    /// The run waits for Strimzi's Kafka or KafkaUser to be Ready.
    WaitingForKafka,
    /// The runner is preparing the topic and joining its group.
    Preparing,
    /// The runner is sending records, and its consumer is reading them.
    Producing,
    /// The runner is reading the log again to check every record.
    Auditing,
    /// The runner is removing its topic and group.
    CleaningUp,
}

impl Reason {
    pub fn because(self, message: impl Into<String>) -> Cause {
        Cause { reason: self, message: message.into() }
    }
}

/// Why a run ended, or why it waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// The reason, as one word from the reference.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// A readable explanation of `reason`.
    pub message: String,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
